//! What each boolean is when a lane runs alone, and what holds on the way to each block.
//!
//! Inside `if (m)` the mask `m` is true, and a loop's EXEC is true on every round. That undoes the guest's masking.

use rustc_hash::FxHashMap;

use super::{Subject, Vote};
use crate::ir::{Bdd, Bdds, Block, Exit, Function, Merge, Op, Value, flag};

/// After this many sweeps, nothing more is hoped of the phis of loops.
const SWEEPS: u32 = 6;
/// A phi of more ways is a variable of its own.
const MOST_WAYS: usize = 4;

#[derive(Default)]
pub struct Facts {
    pub bdds: Bdds,
    /// By boolean. A variable is one more than the position of its value among the notable ones.
    lane: Vec<Bdd>,
    path: Vec<Bdd>,
    /// The phis of loops that turned out to change.
    changing: Vec<bool>,
    quad_votes: FxHashMap<Value, Bdd>,
    /// Each `ReadFirst` that is compared with its own source, and that compare: the test of a waterfall loop.
    pub turns: Vec<(Value, Value)>,
}

impl Facts {
    #[inline]
    pub fn of(&self, boolean: Value) -> Bdd {
        self.lane[boolean.index()]
    }

    #[inline]
    pub fn path(&self, block: Block) -> Bdd {
        self.path[block.index()]
    }

    /// Both conditions, or where that is too costly, something that both imply.
    #[inline]
    pub fn and(&mut self, a: Bdd, b: Bdd) -> Bdd {
        self.bdds.and(a, b).unwrap_or(a)
    }

    /// Either condition, or where that is too costly, true.
    #[inline]
    pub fn or(&mut self, a: Bdd, b: Bdd) -> Bdd {
        self.bdds.or(a, b).unwrap_or(Bdd::TRUE)
    }

    /// What holds for a lane that goes from one block to another.
    pub fn edge(&mut self, function: &Function, from: Block, to: Block) -> Bdd {
        match function[from].exit {
            Exit::Branch(condition, [set, _]) => {
                self.and(self.path(from), if to == set { self.of(condition) } else { !self.of(condition) })
            }
            Exit::Unreachable => Bdd::FALSE,
            _ => self.path(from),
        }
    }

    /// The value of a boolean wherever `given` holds, if it has one.
    #[inline]
    pub fn decide(&mut self, boolean: Value, given: Bdd) -> Option<bool> {
        let function = self.of(boolean);
        if function.is_const() || function == given {
            return Some(function != Bdd::FALSE);
        }
        match self.bdds.and(given, function)? {
            common if common == given => Some(true),
            Bdd::FALSE => Some(false),
            _ => None,
        }
    }

    /// The same value wherever `given` holds, without the selects and booleans that it decides.
    #[inline]
    pub fn simplify(&mut self, function: &Function, mut value: Value, given: Bdd) -> Value {
        if function[value].has(flag::BOOL) {
            return self.decide(value, given).map_or(value, Value::boolean);
        }
        while let Some([condition, set, clear]) = function.match_op(value, Op::Select)
            && let Some(holds) = self.decide(condition, given)
        {
            value = if holds { set } else { clear };
        }
        value
    }

    /// The same as [`Self::simplify`], and without the joins that `given` decides.
    pub fn settle(&mut self, function: &Function, mut value: Value, given: Bdd) -> Value {
        loop {
            value = self.simplify(function, value, given);
            let inst = &function[value];
            if inst.op != Op::Phi || inst.has(flag::BOOL) || matches!(function[inst.block].merge, Merge::Loop(_)) {
                return value;
            }
            let mut ways = function.args(value).iter().zip(function.predecessors(inst.block)).filter(|&(_, &from)| {
                let edge = self.edge(function, from, inst.block);
                self.and(edge, given) != Bdd::FALSE
            });
            match (ways.next(), ways.next()) {
                (Some((&only, _)), None) => value = only,
                _ => return value,
            }
        }
    }

    pub(super) fn run(&mut self, subject: Subject<'_>, present: Value) {
        let count = subject.function.value_count();
        self.bdds.reset();
        self.lane.resize(count.max(self.lane.len()), Bdd::FALSE);
        self.lane[Value::TRUE.index()] = Bdd::TRUE;
        self.path.clear();
        self.path.resize(subject.function.blocks.len(), Bdd::TRUE);
        self.changing.clear();
        self.changing.resize(count, false);
        for sweep in 1.. {
            if sweep == SWEEPS {
                self.changing.fill(true);
            }
            if self.sweep(subject, present) {
                break;
            }
        }
    }

    /// Says whether all that was hoped of loops held.
    fn sweep(&mut self, subject: Subject<'_>, present: Value) -> bool {
        let Subject { function, schedule, .. } = subject;
        let mut held = true;
        self.quad_votes.clear();
        self.turns.clear();
        for block in function.block_ids().filter(|&block| function[block].exit != Exit::Unreachable) {
            self.enter(function, block);
            let values = (subject.first_variable(block)..).zip(schedule.notable.of(block));
            for (variable, &value) in values.filter(|&(_, &value)| function[value].has(flag::BOOL)) {
                let known = if value == present { Some(Bdd::TRUE) } else { self.boolean(subject, value, variable) };
                self.lane[value.index()] = known.unwrap_or_else(|| self.bdds.variable(variable));
            }
            if let Exit::Goto(header) = function[block].exit
                && header < block
            {
                for &phi in schedule.phis(header).iter().filter(|&&phi| function[phi].has(flag::BOOL)) {
                    if !self.changing[phi.index()]
                        && !self.agree(self.of(phi), self.of(function.arg(phi, 1)), self.path(block))
                    {
                        (self.changing[phi.index()], held) = (true, false);
                    }
                }
            }
        }
        held
    }

    fn enter(&mut self, function: &Function, block: Block) {
        let mut path = Some(if block == Block::ENTRY { Bdd::TRUE } else { Bdd::FALSE });
        for &from in function.predecessors(block).iter().filter(|&&from| from < block) {
            let edge = self.edge(function, from, block);
            path = path.and_then(|path| self.bdds.or(path, edge));
        }
        self.path[block.index()] = path.unwrap_or(self.path(function[block].dominator));
    }

    fn agree(&mut self, a: Bdd, b: Bdd, given: Bdd) -> bool {
        a == b || self.bdds.and(given, a).is_some_and(|one| self.bdds.and(given, b) == Some(one))
    }

    fn boolean(&mut self, subject: Subject<'_>, value: Value, variable: u32) -> Option<Bdd> {
        let function = subject.function;
        let arg = |index| self.lane[function.arg(value, index).index()];
        match function[value].op {
            Op::BoolAnd => self.bdds.and(arg(0), arg(1)),
            Op::BoolOr => self.bdds.or(arg(0), arg(1)),
            Op::BoolXor => self.bdds.xor(arg(0), arg(1)),
            Op::BoolNot => Some(!arg(0)),
            Op::Any | Op::QuadAny => match subject.votes[value.index()] {
                Vote::Quad if !arg(0).is_const() => {
                    let (own, quad) = (arg(0), self.bdds.variable(variable));
                    let vote = self.bdds.or(own, quad).unwrap_or(quad);
                    Some(*self.quad_votes.entry(function.arg(value, 0)).or_insert(vote))
                }
                Vote::Own | Vote::Quad | Vote::Alone => Some(arg(0)),
                Vote::Always => Some(Bdd::TRUE),
            },
            Op::Phi => self.phi(subject, value),
            Op::Eq => self.own_turn(function, value, variable),
            _ => None,
        }
    }

    /// A lane that runs alone is always the first of its mask.
    fn own_turn(&mut self, function: &Function, compare: Value, variable: u32) -> Option<Bdd> {
        let [own, first] = function.match_op(compare, Op::Eq)?;
        let [own, first] = if function[own].op == Op::ReadFirst { [first, own] } else { [own, first] };
        let [mask, source] = function.match_op(first, Op::ReadFirst)?;
        let active = self.and(self.path(function[compare].block), self.of(mask));
        if self.simplify(function, source, active) != self.simplify(function, own, active) {
            return None;
        }
        self.turns.push((first, compare));
        let otherwise = self.bdds.variable(variable);
        self.bdds.or(self.of(mask), otherwise)
    }

    fn phi(&mut self, Subject { function, schedule, .. }: Subject<'_>, phi: Value) -> Option<Bdd> {
        let (block, args) = (function[phi].block, function.args(phi));
        if let Merge::Loop(_) = function[block].merge {
            let entry = self.simplify(function, args[0], self.path(block));
            return (!self.changing[phi.index()]).then(|| self.of(entry));
        }
        let older = schedule.notable.through(function[block].dominator);
        // A flag often records which way a branch went.
        let way = match function[function[block].dominator].exit {
            Exit::Branch(condition, _) => self.of(condition),
            _ => Bdd::TRUE,
        };
        let [first, second, third] = [0, 1, 2].map(|edge| args.get(edge).map_or(Bdd::TRUE, |&arg| self.of(arg)));
        let candidates = [Bdd::TRUE, Bdd::FALSE, first, second, third, way, !way];
        let simple = (0..candidates.len()).filter(|&at| !candidates[..at].contains(&candidates[at])).find_map(|at| {
            let candidate = candidates[at];
            let fits = self.bdds.top(candidate) <= older
                && args.iter().zip(function.predecessors(block)).all(|(&arg, &from)| {
                    let edge = self.edge(function, from, block);
                    self.agree(candidate, self.of(arg), edge)
                });
            fits.then_some(candidate)
        });
        simple.or_else(|| self.by_ways(function, phi))
    }

    /// A phi as a choice between its operands. A variable of one way then counts only where a lane took that way.
    fn by_ways(&mut self, function: &Function, phi: Value) -> Option<Bdd> {
        let (block, args) = (function[phi].block, function.args(phi));
        let (mut chosen, mut earlier_ways) = (Bdd::FALSE, Bdd::FALSE);
        for (&arg, &from) in args.iter().zip(function.predecessors(block)) {
            let way = self.edge(function, from, block);
            // What holds on an edge may be too little to tell it from another.
            if args.len() > MOST_WAYS || !self.bdds.implies(way, !earlier_ways) {
                return None;
            }
            let (taken, passed) = (self.bdds.and(way, self.of(arg))?, self.bdds.and(!way, chosen)?);
            (chosen, earlier_ways) = (self.bdds.or(taken, passed)?, self.bdds.or(earlier_ways, way)?);
        }
        Some(chosen)
    }
}
