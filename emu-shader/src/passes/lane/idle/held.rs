//! What each value is in the lanes being followed, and whether a block has an effect in them.

use super::{Lanes, RECENT};
use crate::ir::{Bdd, Block, Inst, Op, Value, flag, nature};

/// What a value is in the lanes being followed, in one word because it is compared so often.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Held(u32);

impl Held {
    pub const NOTHING: Self = Self(0);
    pub const UNKNOWN: Self = Self(1);

    /// What this value was at the branch.
    const fn earlier(value: Value) -> Self {
        Self(value.0 << 2 | 2)
    }

    /// A boolean that holds in these of the lanes.
    const fn lanes(lanes: Bdd) -> Self {
        Self(lanes.0 << 2 | 3)
    }

    fn as_earlier(self) -> Option<Value> {
        (self.0 & 3 == 2).then_some(Value(self.0 >> 2))
    }

    fn as_lanes(self) -> Option<Bdd> {
        (self.0 & 3 == 3).then_some(Bdd(self.0 >> 2))
    }

    pub fn join(self, other: Self) -> Self {
        if self == Self::NOTHING || self == other { other } else { Self::UNKNOWN }
    }
}

impl Lanes<'_> {
    /// The lanes for which a condition may be true, and those for which it may be false.
    pub(super) fn may_be(&mut self, condition: Value) -> [Bdd; 2] {
        let function = self.subject.function;
        let opposite = function.match_op(condition, Op::BoolNot);
        let [condition] = opposite.unwrap_or([condition]);
        let vote = function.match_op(condition, Op::Any);
        let [set, clear] = match (self.held(vote.map_or(condition, |[mask]| mask)).as_lanes(), vote) {
            (Some(lanes), None) => [lanes, !lanes],
            (Some(lanes), Some(_)) => [Bdd::TRUE, !lanes],
            _ => [Bdd::TRUE; 2],
        };
        if opposite.is_some() { [clear, set] } else { [set, clear] }
    }

    /// Whether a value is still what it was at the branch.
    #[inline(always)]
    fn is_earlier(&self, value: Value, inst: &Inst) -> bool {
        let block = self.idle.source.get(value.index()).unwrap_or(&inst.block);
        self.idle.marks[block.index()][1] != self.idle.search
            || inst.flags & (flag::PLANNED | flag::BOOL) == flag::PLANNED
    }

    #[inline(always)]
    pub(super) fn held(&mut self, value: Value) -> Held {
        let inst = &self.subject.function[value];
        match self.is_earlier(value, inst) {
            true if inst.has(flag::BOOL) => self.earlier_boolean(value),
            earlier if inst.op == Op::Select => self.selected(value, earlier),
            true => Held::earlier(value),
            false if inst.op == Op::Phi || inst.has(flag::BOOL) => self.idle.held[value.index()],
            false => Held::UNKNOWN,
        }
    }

    fn selected(&mut self, mut value: Value, mut earlier: bool) -> Held {
        let function = self.subject.function;
        let (all, none) = (Held::lanes(self.astray), Held::lanes(Bdd::FALSE));
        while let Some([condition, set, clear]) = function.match_op(value, Op::Select) {
            if !earlier
                && !self.idle.handed.is_empty()
                && let Some(&known) = self.idle.handed.get(&value)
            {
                return known;
            }
            let is_earlier = earlier || self.is_earlier(condition, &function[condition]);
            value = match if is_earlier { self.earlier_boolean(condition) } else { self.idle.held[condition.index()] } {
                lanes if lanes == all => set,
                lanes if lanes == none => clear,
                _ => break,
            };
            earlier = earlier || self.is_earlier(value, &function[value]);
        }
        match function[value].op {
            _ if earlier => Held::earlier(value),
            Op::Phi => self.idle.held[value.index()],
            _ => Held::UNKNOWN,
        }
    }

    #[inline(always)]
    fn earlier_boolean(&mut self, value: Value) -> Held {
        match self.idle.recent[value.index() % RECENT] {
            (search, known, held) if (search, known) == (self.idle.search, value) => held,
            _ => self.consult(value),
        }
    }

    fn consult(&mut self, value: Value) -> Held {
        let wrong = self.stains.seen(self.facts, value, self.branch);
        self.idle.consulted.push((value, wrong));
        let is_right = self.facts.and(wrong, self.astray) == Bdd::FALSE;
        let lanes = is_right.then(|| self.facts.bdds.and(self.facts.of(value), self.astray)).flatten();
        let held = lanes.map_or(Held::UNKNOWN, Held::lanes);
        self.idle.recent[value.index() % RECENT] = (self.idle.search, value, held);
        held
    }

    /// `None` if the block may have an effect.
    pub(super) fn run_block(&mut self, block: Block) -> Option<()> {
        self.idle.marks[block.index()][1] = self.idle.search;
        self.subject.schedule.notable.body(block).iter().try_for_each(|&value| self.run(value))
    }

    #[inline]
    fn run(&mut self, value: Value) -> Option<()> {
        let function = self.subject.function;
        let inst = &function[value];
        let is_vote = matches!(inst.op, Op::Any | Op::ReadFirst);
        if is_vote || inst.op.is(nature::EFFECT) {
            let is_off =
                (is_vote || inst.op.is(nature::MASKED)) && self.held(function.arg(value, 0)) == Held::lanes(Bdd::FALSE);
            if is_vote && !is_off {
                let was = std::mem::replace(&mut self.stains.of[value.index()].outsiders, true);
                self.stains.changed |= !was && inst.block <= self.branch;
            } else if !is_off {
                return None;
            }
        }
        self.idle.held[value.index()] = self.boolean(value).map_or(Held::UNKNOWN, Held::lanes);
        Some(())
    }

    #[inline]
    fn boolean(&mut self, value: Value) -> Option<Bdd> {
        let (function, all) = (self.subject.function, self.astray);
        let op = function[value].op;
        if value == self.failing {
            return Some(Bdd::FALSE);
        } else if let Some(sides) = function.match_op::<2>(value, Op::Eq) {
            let mut number = |side| function.as_const(self.held(side).as_earlier()?);
            return Some(if number(sides[0])? == number(sides[1])? { all } else { Bdd::FALSE });
        }
        let mut arg = |index: usize| self.held(function[value].held[index]).as_lanes();
        let (a, b) = match op {
            Op::BoolAnd | Op::BoolOr | Op::BoolXor => (arg(0), arg(1)),
            Op::BoolNot => (arg(0), Some(all)),
            Op::Any => return arg(0).filter(|&lanes| lanes == all),
            _ => return None,
        };
        match op {
            Op::BoolAnd if [a, b].contains(&Some(Bdd::FALSE)) => Some(Bdd::FALSE),
            Op::BoolOr if [a, b].contains(&Some(all)) => Some(all),
            Op::BoolAnd => self.facts.bdds.and(a?, b?),
            Op::BoolOr => self.facts.bdds.or(a?, b?),
            _ => self.facts.bdds.xor(a?, b?),
        }
    }
}
