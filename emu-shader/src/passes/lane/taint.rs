//! For each value, the lanes in which running alone may give another result than running in the wave.
//!
//! Lane form is exact if no effect depends on such a result, and every lane that may go astray at a branch is idle.

use super::facts::Facts;
use super::idle::Idle;
use super::{Level, Subject, Variation, Vote};
use crate::ir::{Bdd, Block, Exit, Merge, Op, Value, flag, nature};
use crate::passes::Obstacle;
use crate::passes::absent::Absent;
use crate::stage::Shape;

pub(super) struct Setting<'a> {
    pub absent: &'a Absent,
    pub shape: Shape,
    /// Some operation reads other lanes in a way that lane form does not.
    pub crosses: bool,
    /// How many more values and blocks may be looked at.
    pub budget: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Stain {
    lanes: Bdd,
    /// The lanes that may have left a region with the wrong value, for users from the block on.
    pub after: (Bdd, Block),
    /// The operation to blame.
    pub cause: Value,
    /// For a vote: lanes that are elsewhere in lane form may take part in it.
    pub outsiders: bool,
}

const CLEAN: Stain =
    Stain { lanes: Bdd::FALSE, after: (Bdd::FALSE, Block(u32::MAX)), cause: Value::UNDEF, outsiders: false };

#[derive(Default)]
pub(super) struct Stains {
    pub of: Vec<Stain>,
    /// Something changed that an earlier block depends on.
    pub changed: bool,
    /// Something other than a boolean is stained, so any value may be.
    pub reach_data: bool,
}

impl Stains {
    /// The lanes in which a block may see a wrong value.
    #[inline]
    pub fn seen(&self, facts: &mut Facts, value: Value, from: Block) -> Bdd {
        let stain = &self.of[value.index()];
        if from < stain.after.1 { stain.lanes } else { facts.or(stain.lanes, stain.after.0) }
    }

    #[inline]
    fn may_be_wrong(&self, value: Value) -> bool {
        self.of[value.index()].cause != Value::UNDEF
    }
}

#[derive(Default)]
pub(super) struct Taint {
    stains: Stains,
    idle: Idle,
}

struct Walk<'a> {
    subject: Subject<'a>,
    facts: &'a mut Facts,
    variation: &'a Variation,
    setting: Setting<'a>,
    stains: &'a mut Stains,
    idle: &'a mut Idle,
}

impl Taint {
    pub fn run(
        &mut self,
        subject: Subject<'_>,
        facts: &mut Facts,
        variation: &Variation,
        setting: Setting<'_>,
    ) -> Result<(), Obstacle> {
        let Subject { function, schedule, .. } = subject;
        let in_empty_lanes =
            |effect: Value| function[effect].op.is(nature::MASKED) && !setting.absent.excludes(function.arg(effect, 0));
        if let Some(&effect) = function.effects.iter().find(|&&effect| in_empty_lanes(effect)) {
            return Err(Obstacle(effect, "it may run in lanes that were not launched"));
        } else if !setting.crosses {
            return Ok(());
        }
        self.stains.of.clear();
        self.stains.of.resize(function.value_count(), CLEAN);
        (self.stains.changed, self.stains.reach_data) = (true, false);
        self.idle.reset(function);
        let mut walk = Walk { subject, facts, variation, setting, stains: &mut self.stains, idle: &mut self.idle };
        while std::mem::take(&mut walk.stains.changed) {
            for block in function.block_ids().filter(|&block| function[block].exit != Exit::Unreachable) {
                schedule.phis(block).iter().for_each(|&phi| _ = walk.phi(phi));
                for &value in schedule.body(block) {
                    let inst = &function[value];
                    let is_exposed = walk.stains.reach_data || inst.is_logical();
                    if is_exposed
                        && (inst.listed().is_some() || inst.held.iter().any(|&arg| walk.stains.may_be_wrong(arg)))
                        || inst.op.is(nature::WAVE | nature::QUAD)
                    {
                        walk.value(value)?;
                    }
                }
                walk.exit(block)?;
            }
        }
        Ok(())
    }
}

impl Walk<'_> {
    /// The lanes among `given` in which a block may see a wrong value.
    fn wrong(&mut self, value: Value, from: Block, given: Bdd) -> Bdd {
        let lanes = self.stains.seen(self.facts, value, from);
        self.facts.and(lanes, given)
    }

    /// Says whether that is news.
    fn stain(&mut self, value: Value, lanes: Bdd, cause: Value) -> bool {
        let stain = &mut self.stains.of[value.index()];
        let (before, now) = (stain.lanes, self.facts.or(stain.lanes, lanes));
        if now != before {
            (stain.lanes, stain.cause) = (now, cause);
            self.stains.reach_data |= !self.subject.function[value].has(flag::BOOL);
        }
        now != before
    }

    #[inline(always)]
    fn phi(&mut self, phi: Value) -> bool {
        self.subject.function.args(phi).iter().any(|&arg| self.stains.may_be_wrong(arg)) && self.stained_phi(phi)
    }

    fn stained_phi(&mut self, phi: Value) -> bool {
        let function = self.subject.function;
        let (block, mut changed) = (function[phi].block, false);
        for (&arg, &from) in function.args(phi).iter().zip(function.predecessors(block)) {
            if self.stains.may_be_wrong(arg) {
                let edge = self.facts.edge(function, from, block);
                let mut lanes = self.wrong(arg, from, edge);
                if let Merge::Loop(_) = function[block].merge {
                    // The next round has other values for all that the loop computes.
                    let first = self.subject.first_variable(block);
                    lanes = self.facts.bdds.exists(lanes, first, &|_| true).unwrap_or(Bdd::TRUE);
                }
                changed |= self.stain(phi, lanes, self.stains.of[arg.index()].cause);
            }
        }
        changed
    }

    #[inline(never)]
    fn value(&mut self, value: Value) -> Result<(), Obstacle> {
        let function = self.subject.function;
        let suspect = function.args(value).iter().copied().find(|&arg| self.stains.may_be_wrong(arg));
        let (op, quad) = (function[value].op, self.setting.shape == Shape::Quad);
        if op.is(nature::WAVE) || !quad && matches!(op, Op::QuadAny | Op::QuadShuffle) {
            let lanes = self.crossing(value);
            self.stain(value, lanes, value);
        } else if suspect.is_some() {
            let (lanes, cause) = self.inherited(value);
            if lanes != Bdd::FALSE && op.is(nature::EFFECT) {
                return Err(Obstacle(cause, "its result in other lanes is used"));
            }
            let spreads = lanes != Bdd::FALSE
                && op.is(nature::QUAD)
                && (op != Op::QuadAny || self.subject.votes[value.index()] == Vote::Quad);
            self.stain(value, if spreads { Bdd::TRUE } else { lanes }, cause);
        }
        Ok(())
    }

    /// The lanes in which an operation takes a wrong result from its operands, and what is to blame.
    fn inherited(&mut self, value: Value) -> (Bdd, Value) {
        let function = self.subject.function;
        let (inst, args) = (&function[value], function.args(value));
        let (path, mut lanes, mut cause) = (self.facts.path(inst.block), Bdd::FALSE, Value::UNDEF);
        for (index, &arg) in args.iter().enumerate() {
            let matters = match (inst.op, index) {
                _ if !self.stains.may_be_wrong(arg) => continue,
                (Op::Select, 2) => !self.facts.of(args[0]),
                (op, 1..) if op == Op::Select || op.is(nature::MASKED) => self.facts.of(args[0]),
                (Op::BoolAnd | Op::BoolOr, _) => {
                    let (other, other_wrong) =
                        (self.facts.of(args[1 - index]), self.wrong(args[1 - index], inst.block, path));
                    self.facts.or(if inst.op == Op::BoolAnd { other } else { !other }, other_wrong)
                }
                _ => Bdd::TRUE,
            };
            let given = self.facts.and(path, matters);
            let wrong = self.wrong(arg, inst.block, given);
            if wrong != Bdd::FALSE {
                (lanes, cause) = (self.facts.or(lanes, wrong), self.stains.of[arg.index()].cause);
            }
        }
        (lanes, cause)
    }

    /// The lanes in which the lane's own value may not be the result of an operation that reads other lanes.
    fn crossing(&mut self, value: Value) -> Bdd {
        let Subject { function, schedule, votes, .. } = self.subject;
        let (inst, args) = (&function[value], function.args(value));
        if !matches!(inst.op, Op::Any | Op::ReadFirst) || !self.setting.absent.excludes(args[0]) {
            return Bdd::TRUE;
        }
        let (path, own) = (self.facts.path(inst.block), self.facts.of(args[0]));
        let wrong_mask = self.wrong(args[0], inst.block, path);
        let exact_mask = wrong_mask == Bdd::FALSE && !self.stains.of[value.index()].outsiders;
        if votes[value.index()] == Vote::Alone {
            return self.inherited(value).0;
        } else if inst.op == Op::ReadFirst {
            let active = self.facts.and(path, own);
            let uniform = inst.imm == 1
                || self.variation.seen(self.subject, self.facts, args[1], inst.block, active) != Level::Lane;
            let exact = self.wrong(args[1], inst.block, active) == Bdd::FALSE
                && (exact_mask && uniform || wrong_mask == Bdd::FALSE && self.is_waterfall(value, own).is_some());
            return if exact { !own } else { Bdd::TRUE };
        }
        match votes[value.index()] {
            Vote::Quad if exact_mask => Bdd::FALSE,
            Vote::Own if exact_mask => {
                // Another lane can only outvote this one if what they have in common allows it.
                let differs = |variable: u32| {
                    let value = schedule.notable.values[variable as usize - 1];
                    self.variation.level_from(self.subject, value, inst.block) == Level::Lane
                };
                let votes_yes = self.facts.and(own, path);
                let possible = self.facts.bdds.exists(votes_yes, 1, &differs).unwrap_or(Bdd::TRUE);
                self.facts.and(!own, possible)
            }
            _ => self.facts.or(!own, wrong_mask),
        }
    }

    /// Whether a `ReadFirst` serves the lanes of a loop in turn, each with its own value.
    fn is_waterfall(&mut self, first: Value, mask: Bdd) -> Option<()> {
        let Subject { function, schedule, regions, .. } = self.subject;
        let &(_, compare) = self.facts.turns.iter().find(|&&(read, _)| read == first)?;
        let around = regions.around[function[first].block.index()];
        // The lanes that wait must be known at the start of a round.
        let known =
            around.header != Block::ENTRY && self.facts.bdds.top(mask) <= schedule.notable.through(around.header);
        let waiting = self.facts.and(self.facts.path(around.header), mask);
        let mut lanes = self.idle.lanes(self.subject, self.facts, self.stains, waiting, first);
        known.then(|| lanes.wait_for_turn(around, compare, &mut self.setting.budget))?
    }

    fn exit(&mut self, block: Block) -> Result<(), Obstacle> {
        let Subject { function, schedule, .. } = self.subject;
        match function[block].exit {
            Exit::Branch(condition, _) if self.stains.may_be_wrong(condition) => {
                let (astray, cause) =
                    (self.wrong(condition, block, self.facts.path(block)), self.stains.of[condition.index()].cause);
                if astray == Bdd::FALSE {
                    return Ok(());
                }
                let mut lanes = self.idle.lanes(self.subject, self.facts, self.stains, astray, cause);
                if lanes.follow(block, &mut self.setting.budget).is_none() {
                    return Err(Obstacle(cause, "a branch on it decides for other lanes too"));
                }
            }
            Exit::Goto(header) if header < block => {
                for &phi in schedule.phis(header) {
                    self.stains.changed |= self.phi(phi);
                }
            }
            _ => {}
        }
        Ok(())
    }
}
