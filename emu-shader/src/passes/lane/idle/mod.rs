//! Follows the lanes that may go astray at a branch through its region, whichever way the wave goes.
//!
//! They must have no effect there. A value that they may leave with, but that depends on the way, is stained.

mod held;

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use self::held::Held;
use super::Subject;
use super::facts::Facts;
use super::taint::Stains;
use crate::ir::{Bdd, Block, Exit, Function, Value, flag, nature};
use crate::passes::regions::Loop;

/// Where more ways than this join, what each hands over is remembered.
const MANY_WAYS: usize = 8;
/// The booleans from before a branch that are remembered.
const RECENT: usize = 32;

#[derive(Default)]
pub(super) struct Idle {
    held: Vec<Held>,
    /// By block: the last search that reached it, and the last that ran it.
    marks: Vec<[u32; 2]>,
    search: u32,
    /// By block, the lanes that may reach it.
    reaching: Vec<Bdd>,
    /// By value, the last block that uses it.
    last_use: Vec<Block>,
    /// By value, the last block that computing it depends on: running others again does not change it.
    source: Vec<Block>,
    /// The values that are used after the region, and what they hold there.
    escaping: Vec<(Value, Held)>,
    /// What was handed to phis where many ways join, so that each way follows only its own selects.
    handed: FxHashMap<Value, Held>,
    /// Some booleans from before the branch, each after its search.
    recent: [(u32, Value, Held); RECENT],
    /// By branch: the lanes that were last followed from it, and which of `consulted` that depended on.
    followed: Vec<(Bdd, Range<u32>)>,
    /// Booleans, each with the lanes in which it was then thought to be wrong.
    consulted: Vec<(Value, Bdd)>,
}

pub(super) struct Lanes<'a> {
    idle: &'a mut Idle,
    subject: Subject<'a>,
    facts: &'a mut Facts,
    stains: &'a mut Stains,
    astray: Bdd,
    cause: Value,
    branch: Block,
    /// A compare that is taken to fail.
    failing: Value,
    /// Those of the lanes whose wave, or who alone, may end on the way.
    ending: Bdd,
    /// The ways that these lanes can take may meet sooner than all ways do: at the furthest block that they reach.
    may_meet_early: bool,
    furthest: Block,
}

impl Idle {
    pub fn reset(&mut self, function: &Function) {
        self.recent = Default::default();
        self.held.resize(function.value_count().max(self.held.len()), Held::NOTHING);
        self.marks.clear();
        self.marks.resize(function.blocks.len(), [0; 2]);
        self.search = 0;
        self.reaching.resize(function.blocks.len(), Bdd::FALSE);
        self.followed.clear();
        self.followed.resize(function.blocks.len(), (Bdd::FALSE, 0..0));
        self.consulted.clear();
        self.last_use.clear();
        self.source.clear();
    }

    /// Needed only to follow lanes round a loop.
    fn study_loops(&mut self, Subject { function, schedule, .. }: Subject<'_>) {
        if !self.last_use.is_empty() {
            return;
        }
        self.last_use.resize(function.value_count(), Block::ENTRY);
        self.source.resize(function.value_count(), Block::ENTRY);
        let (last_use, source) = (&mut self.last_use[..], &mut self.source[..]);
        let mut used = |value: Value, by: Block| last_use[value.index()] = last_use[value.index()].max(by);
        for block in function.block_ids() {
            for &phi in schedule.phis(block) {
                source[phi.index()] = block;
                function.args(phi).iter().zip(function.predecessors(block)).for_each(|(&arg, &from)| used(arg, from));
            }
            for &value in schedule.body(block) {
                let (inst, mut last) = (&function[value], Block::ENTRY);
                for &arg in function.args(value) {
                    used(arg, block);
                    last = last.max(source[arg.index()]);
                }
                let is_pure = !inst.has(flag::BOOL | flag::CHOICE)
                    && !inst.op.is(nature::WAVE | nature::READS | nature::EFFECT | nature::QUAD);
                source[value.index()] = if is_pure { last } else { block };
            }
            if let Exit::Branch(condition, _) = function[block].exit {
                used(condition, block);
            }
        }
    }

    pub fn lanes<'a>(
        &'a mut self,
        subject: Subject<'a>,
        facts: &'a mut Facts,
        stains: &'a mut Stains,
        astray: Bdd,
        cause: Value,
    ) -> Lanes<'a> {
        self.search += 1;
        Lanes {
            idle: self,
            subject,
            facts,
            stains,
            astray,
            cause,
            branch: Block::ENTRY,
            failing: Value::UNDEF,
            ending: Bdd::FALSE,
            may_meet_early: false,
            furthest: Block::ENTRY,
        }
    }
}

impl Lanes<'_> {
    /// `None` if the lanes may not be idle.
    pub fn follow(&mut self, branch: Block, budget: &mut usize) -> Option<()> {
        let (astray, (before, Range { start, end })) = (self.astray, self.idle.followed[branch.index()].clone());
        let is_same = |&(value, wrong): &(Value, Bdd)| self.stains.seen(self.facts, value, branch) == wrong;
        if astray != before || !self.idle.consulted[start as usize..end as usize].iter().all(is_same) {
            let start = self.idle.consulted.len() as u32;
            self.follow_anew(branch, budget)?;
            self.idle.followed[branch.index()] = (astray, start..self.idle.consulted.len() as u32);
        }
        Some(())
    }

    fn follow_anew(&mut self, branch: Block, budget: &mut usize) -> Option<()> {
        let region = &self.subject.regions.of[branch.index()];
        if region.start <= branch {
            self.idle.study_loops(self.subject);
        }
        self.branch = branch;
        self.may_meet_early = true;
        self.follow_to(region.meeting, budget)?;
        if self.ending == Bdd::FALSE {
            return Some(());
        }
        // A lane that may end on one way must have nothing left to do on the other.
        (self.astray, self.idle.search, self.may_meet_early) = (self.ending, self.idle.search + 1, false);
        self.follow_to(region.end, budget)
    }

    fn follow_to(&mut self, end: Block, budget: &mut usize) -> Option<()> {
        let Subject { function, schedule, regions, .. } = self.subject;
        let (branch, start) = (self.branch, regions.of[self.branch.index()].start);
        self.idle.escaping.clear();
        if start <= branch && end.index() < function.blocks.len() {
            let values = &schedule.all.values[schedule.all.before(start) as usize..schedule.all.before(end) as usize];
            *budget = budget.checked_sub(values.len())?;
            let escaping =
                values.iter().filter(|&&value| self.idle.last_use[value.index()] >= end && !function.is_planned(value));
            self.idle.escaping.extend(escaping.map(|&value| (value, Held::NOTHING)));
        }
        let met = self.walk(end, budget)?;
        if met < end {
            self.idle.escaping.clear();
        }
        let end = met;
        self.ends_without_looping(end)?;
        if self.idle.marks.get(end.index()).is_some_and(|marks| marks[0] == self.idle.search) {
            self.idle.escaping.extend(schedule.phis(end).iter().map(|&phi| (phi, self.idle.held[phi.index()])));
            let mut astray = self.astray;
            if start <= branch {
                // Lanes that go round again leave with other values for all that the loop computes.
                let first = self.subject.first_variable(start);
                let staying = self.facts.and(astray, !self.facts.path(end));
                let later = self.facts.bdds.exists(staying, first, &|_| true).unwrap_or(Bdd::TRUE);
                astray = self.facts.or(astray, later);
            }
            for &(value, _) in self.idle.escaping.iter().filter(|(_, held)| *held == Held::UNKNOWN) {
                let stain = &mut self.stains.of[value.index()];
                stain.after = (self.facts.or(stain.after.0, astray), stain.after.1.min(end));
                stain.cause = self.cause;
                self.stains.reach_data = true;
            }
        }
        Some(())
    }

    /// Follows the lanes through one round of a waterfall loop in which it is not their turn. `None` unless they
    /// do nothing and keep the loop going, so that only the round in which they are first counts.
    pub fn wait_for_turn(&mut self, around: Loop, compare: Value, budget: &mut usize) -> Option<()> {
        let Subject { function, schedule, .. } = self.subject;
        self.idle.study_loops(self.subject);
        (self.branch, self.failing) = (around.header, compare);
        self.idle.escaping.clear();
        let last = Block(around.end.0 - 1);
        self.walk(last, budget)?;
        let search = self.idle.search;
        if self.ending != Bdd::FALSE || self.idle.marks[around.end.index()][0] == search {
            return None;
        }
        self.run_block(last)?;
        for &phi in schedule.phis(around.header) {
            let next = self.held(function.arg(phi, 1));
            if next == Held::UNKNOWN || next != self.held(phi) {
                let stain = &mut self.stains.of[phi.index()];
                self.stains.changed |= stain.after != (Bdd::TRUE, around.header);
                (stain.after, stain.cause) = ((Bdd::TRUE, around.header), self.cause);
                self.stains.reach_data = true;
            }
        }
        Some(())
    }

    /// An idle lane's own votes must not take it round a loop before `end`: nothing says that it would ever leave.
    fn ends_without_looping(&mut self, end: Block) -> Option<()> {
        let function = self.subject.function;
        let mut ways: SmallVec<[(Block, Bdd); 4]> = smallvec![(self.branch, self.astray)];
        while let Some(first) = (0..ways.len()).min_by_key(|&way| ways[way].0) {
            let (from, here) = ways.swap_remove(first);
            for &to in function[from].exit.targets().iter().filter(|&&to| to < end) {
                let edge = self.facts.edge(function, from, to);
                let lanes = self.facts.and(here, edge);
                match ways.iter_mut().find(|(block, _)| *block == to) {
                    _ if lanes == Bdd::FALSE => {}
                    _ if to < from => return None,
                    Some((_, others)) => *others = self.facts.or(*others, lanes),
                    None => ways.push((to, lanes)),
                }
            }
        }
        Some(())
    }

    /// Runs the blocks that the lanes can reach from the branch, up to `end`. Returns where it stopped.
    fn walk(&mut self, end: Block, budget: &mut usize) -> Option<Block> {
        let schedule = self.subject.schedule;
        self.idle.handed.clear();
        self.idle.reaching[self.branch.index()] = self.astray;
        let mut block = self.leave(self.branch, end);
        while block < end {
            if self.may_meet_early && block == self.furthest && !self.inside_new_loop(block) {
                return Some(block);
            }
            *budget = budget.checked_sub(1)?;
            if self.idle.marks[block.index()][0] != self.idle.search {
                block.0 += 1;
                continue;
            }
            *budget = budget.checked_sub(schedule.body(block).len())?;
            self.run_block(block)?;
            block = self.leave(block, end);
            self.may_meet_early &= block > self.branch;
        }
        Some(end)
    }

    fn inside_new_loop(&self, block: Block) -> bool {
        self.subject.regions.around[block.index()].header > self.branch
    }

    /// Takes each way out of a block, and returns the block to look at next.
    fn leave(&mut self, from: Block, end: Block) -> Block {
        let Subject { function, schedule, .. } = self.subject;
        let mut next = Block(from.0 + 1);
        let (exit, here) = (function[from].exit, self.idle.reaching[from.index()]);
        let possible = match exit {
            Exit::Branch(condition, _) => self.may_be(condition),
            _ => [Bdd::TRUE; 2],
        };
        if exit == Exit::Return {
            self.ending = self.facts.or(self.ending, here);
        }
        for (&to, possible) in exit.targets().iter().zip(possible) {
            let lanes = self.facts.and(here, possible);
            if lanes == Bdd::FALSE {
                continue;
            }
            self.furthest = self.furthest.max(to);
            let reached = std::mem::replace(&mut self.idle.marks[to.index()][0], self.idle.search) == self.idle.search;
            let before = if reached { self.idle.reaching[to.index()] } else { Bdd::FALSE };
            self.idle.reaching[to.index()] = self.facts.or(before, lanes);
            let (ways, Some(edge)) = (function.predecessors(to), function.edge(from, to)) else { continue };
            let mut changed = self.idle.reaching[to.index()] != before;
            for &phi in schedule.phis(to) {
                let before = if reached { self.idle.held[phi.index()] } else { Held::NOTHING };
                if before == Held::UNKNOWN {
                    continue;
                }
                let incoming = self.held(function.arg(phi, edge));
                if ways.len() > MANY_WAYS {
                    self.idle.handed.insert(function.arg(phi, edge), incoming);
                }
                let now = before.join(incoming);
                self.idle.held[phi.index()] = now;
                changed |= now != before;
            }
            for index in 0..if to == end { self.idle.escaping.len() } else { 0 } {
                let (value, before) = self.idle.escaping[index];
                if before != Held::UNKNOWN {
                    self.idle.escaping[index].1 = before.join(self.held(value));
                }
            }
            if to < from && changed {
                self.idle.handed.clear();
                next = to;
            }
        }
        next
    }
}
