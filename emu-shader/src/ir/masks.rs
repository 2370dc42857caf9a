//! Lane masks: booleans, their 64-bit form, and the way from one to the other.
//!
//! A scalar register holds a mask as `Ballot`s. Reading it as a mask again gives the boolean back, so the ballots of
//! ordinary code are dead, and those of code that treats masks as data are exact.

use super::{Bdd, Bdds, Builder, Op, Projection, Value, flag};

/// How far a mask is followed back through phis and bitwise operations in one go.
pub(super) const DEPTH: u32 = 12;

#[derive(Default)]
pub(super) struct Masks {
    bdds: Bdds,
    variables: u32,
    /// By function, the latest value that computes it.
    values: Vec<Value>,
    /// The lanes that run on some invocation, and those of them that EXEC starts with.
    present: Value,
    launched: Value,
    counts_lanes: bool,
}

impl Masks {
    pub fn reset(&mut self) {
        self.bdds.reset();
        (self.variables, self.present, self.launched) = (0, Value::TRUE, Value::TRUE);
        self.counts_lanes = false;
        self.forget_values();
    }

    fn forget_values(&mut self) {
        self.values.clear();
        self.values.extend([Value::FALSE, Value::TRUE]);
    }

    pub fn new_variable(&mut self) -> Bdd {
        self.variables += 1;
        self.bdds.variable(self.variables)
    }

    pub fn represent(&mut self, function: Bdd, value: Value) {
        if self.values.len() <= function.0 as usize {
            self.values.resize(2 * self.bdds.count(), Value::UNDEF);
        }
        self.values[function.0 as usize] = value;
    }
}

impl Builder {
    /// Says which lanes exist on the host, and which of them are live. Neither mask is ever empty.
    pub fn set_launch(&mut self, present: Value, launched: Value) {
        (self.masks.present, self.masks.launched) = (present, launched);
    }

    /// From now on decides each vote that depends on the lanes' numbers alone, as most do in a patch or a primitive.
    pub fn decide_votes_by_lane(&mut self) {
        self.masks.counts_lanes = true;
    }

    pub fn present(&self) -> Value {
        self.masks.present
    }

    pub fn launched(&self) -> Value {
        self.masks.launched
    }

    /// Stops offering the booleans so far in place of new ones, for a pass that rebuilds the function.
    pub fn forget_booleans(&mut self) {
        self.masks.forget_values();
    }

    #[inline]
    fn bdd(&self, value: Value) -> Bdd {
        if value == Value::UNDEF { Bdd::FALSE } else { Bdd(self[value].known) }
    }

    #[inline(always)]
    fn boolean(&mut self, op: Op, args: &[Value], function: Option<Bdd>) -> Value {
        let function = function.unwrap_or_else(|| self.masks.new_variable());
        if let Some(&same) = args.iter().find(|&&arg| arg != Value::UNDEF && self.bdd(arg) == function) {
            return same;
        }
        match self.masks.values.get(function.0 as usize).copied() {
            Some(value) if value != Value::UNDEF && self.make_available(value) => value,
            _ => {
                let value = self.push(op, self.describe(op, args).0, 0, function.0, args);
                self.masks.represent(function, value);
                value
            }
        }
    }

    pub(super) fn boolean_phi(&mut self, flags: u8, args: &[Value]) -> Value {
        let function = self.masks.new_variable();
        let value = self.push_phi(flags, function.0, args);
        self.masks.represent(function, value);
        value
    }

    #[inline]
    pub fn both(&mut self, a: Value, b: Value) -> Value {
        if a == Value::TRUE { b } else { self.conjunction(a, b) }
    }

    fn conjunction(&mut self, a: Value, b: Value) -> Value {
        let (x, y) = (self.bdd(a), self.bdd(b));
        let function = self.masks.bdds.and(x, y);
        self.boolean(Op::BoolAnd, &[a, b], function)
    }

    pub fn either(&mut self, a: Value, b: Value) -> Value {
        let (x, y) = (self.bdd(a), self.bdd(b));
        let function = self.masks.bdds.or(x, y);
        self.boolean(Op::BoolOr, &[a, b], function)
    }

    /// As [`Self::either`], for the masks of different lanes, whose joint diagram would be large and of no use.
    pub fn either_unrelated(&mut self, a: Value, b: Value) -> Value {
        let is_plain = a == b || self.bdd(a).is_const() || self.bdd(b).is_const();
        if is_plain { self.either(a, b) } else { self.make(Op::BoolOr, 0, &[a, b]) }
    }

    pub fn differ(&mut self, a: Value, b: Value) -> Value {
        // As "without", the result is seen to be empty wherever the larger mask is.
        if self.within(a, b) {
            return self.without(b, a);
        } else if self.within(b, a) {
            return self.without(a, b);
        }
        let (x, y) = (self.bdd(a), self.bdd(b));
        let function = self.masks.bdds.xor(x, y);
        self.boolean(Op::BoolXor, &[a, b], function)
    }

    pub fn negate(&mut self, a: Value) -> Value {
        self.boolean(Op::BoolNot, &[a], Some(!self.bdd(a)))
    }

    /// `a` and not `b`.
    pub fn without(&mut self, a: Value, b: Value) -> Value {
        let b = self.narrow_boolean(b, a);
        let opposite = self.negate(b);
        self.both(a, opposite)
    }

    /// Whether every lane of `inner` is known to be in `outer`.
    #[inline]
    pub fn within(&mut self, inner: Value, outer: Value) -> bool {
        inner == outer || self.is_within(inner, outer)
    }

    #[inline(never)]
    fn is_within(&mut self, inner: Value, outer: Value) -> bool {
        let (inner, outer) = (self.bdd(inner), self.bdd(outer));
        self.masks.bdds.implies(inner, outer)
    }

    /// A value that equals `value` in the lanes of `mask`, without the selects that the mask decides.
    #[inline(always)]
    pub fn narrow(&mut self, mut value: Value, mask: Value) -> Value {
        // Most were written under this very mask.
        if let Some([condition, set, _]) = self.match_op(value, Op::Select)
            && condition == mask
        {
            value = set;
        }
        if self[value].op != Op::Select || mask == Value::TRUE { value } else { self.narrow_select(value, mask) }
    }

    #[inline(never)]
    fn narrow_select(&mut self, mut value: Value, mask: Value) -> Value {
        for _ in 0..DEPTH {
            let Some([condition, set, clear]) = self.match_op(value, Op::Select) else { break };
            let (lanes, chosen) = (self.bdd(mask), self.bdd(condition));
            value = match self.masks.bdds.and(lanes, chosen) {
                Some(common) if common == lanes => set,
                Some(Bdd::FALSE) => clear,
                _ => break,
            };
        }
        value
    }

    /// A boolean that equals `value` in the lanes of `mask`.
    pub fn narrow_boolean(&mut self, value: Value, mask: Value) -> Value {
        match self.match_op(value, Op::BoolAnd) {
            Some([a, b]) if self.within(mask, a) => b,
            Some([a, b]) if self.within(mask, b) => a,
            _ => value,
        }
    }

    /// `new` in the lanes of `mask`, and `old` in the others.
    #[inline(always)]
    pub fn merge_lanes(&mut self, mask: Value, new: Value, mut old: Value) -> Value {
        if mask == Value::TRUE || old == Value::UNDEF {
            return new;
        }
        if let Some([earlier, _, before]) = self.match_op(old, Op::Select)
            && self.within(earlier, mask)
        {
            old = before;
        }
        if old == Value::UNDEF || old == new {
            new
        } else if mask == Value::FALSE {
            old
        } else {
            // Most of these are dead, so they are not worth numbering.
            let args = [mask, new, old];
            let (flags, known) = self.describe(Op::Select, &args);
            self.push(Op::Select, flags & !flag::PLANNED, 0, known, &args)
        }
    }

    pub fn lane_id(&mut self) -> Value {
        self.make(Op::LaneId, 0, &[])
    }

    pub fn any(&mut self, mask: Value) -> Value {
        self.apply(Op::Any, 0, &[mask])
    }

    /// A boolean as the two halves of a mask. In wave32 they are the same value.
    pub fn ballot(&mut self, mask: Value) -> [Value; 2] {
        let inst = &self[mask];
        if inst.has(flag::UNIFORM) || matches!(inst.op, Op::ULt | Op::LaneBit) {
            return [0, self.lanes / 64].map(|half| self.op_with(Op::Ballot, half, &[mask]));
        }
        // Nothing else folds, so the high half always follows the low one.
        let (count, low) = (self.value_count(), self.find_or_push(Op::Ballot, 0, &[mask]));
        if self.lanes == 64 && low.index() == count {
            self.push(Op::Ballot, self[low].flags, 1, u32::MAX, &[mask]);
        }
        [low, Value(low.0 + self.lanes / 64)]
    }

    /// Whether a mask has a bit set.
    pub fn nonzero(&mut self, mask: [Value; 2]) -> Value {
        if self[mask[0]].has(flag::MASK) {
            let lanes = self.lane_bit(mask);
            return self.any(lanes);
        }
        let bits = self.or(mask[0], mask[1]);
        self.ne(bits, 0)
    }

    /// LLVM branches on a uniform condition as `exec & condition`.
    fn any_without_uniform_parts(&mut self, whole: Value) -> Option<Value> {
        let (mut mask, mut conditions) = (whole, Value::TRUE);
        for _ in 0..DEPTH {
            match self.match_op(mask, Op::BoolAnd) {
                Some([rest, part] | [part, rest]) if self[part].has(flag::UNIFORM) => {
                    (mask, conditions) = (rest, self.both(conditions, part));
                }
                _ => break,
            }
        }
        (mask != whole).then(|| {
            let any = self.known_vote(mask).unwrap_or_else(|| self.make(Op::Any, 0, &[mask]));
            self.both(any, conditions)
        })
    }

    /// Whether a mask holds in any lane, if that takes no vote.
    fn known_vote(&mut self, mask: Value) -> Option<Value> {
        if self[mask].has(flag::UNIFORM) {
            Some(mask)
        } else if self.within(self.launched(), mask) {
            Some(Value::TRUE)
        } else {
            let lanes = self.masks.counts_lanes.then(|| self.in_each_lane(mask))??;
            Some(Value::boolean(lanes.contains(&1)))
        }
    }

    #[inline]
    pub(super) fn fold_wave(&mut self, op: Op, imm: u32, args: &[Value]) -> Option<Value> {
        let (first, last) = (args[0], args[args.len() - 1]);
        let Masks { present, launched, .. } = self.masks;
        let uniform = self[first].has(flag::UNIFORM);
        match op {
            Op::QuadAny | Op::ReadLane | Op::Shuffle | Op::QuadShuffle if uniform => Some(first),
            Op::Any => self.known_vote(first).or_else(|| self.any_without_uniform_parts(first)),
            Op::QuadAny if self[first].op == Op::QuadAny => Some(first),
            Op::QuadAny => self
                .match_const(present, Op::ULt)
                .and_then(|(_, count)| (count == 4 && (first == launched || first == present)).then_some(present)),
            Op::Ballot if uniform => Some(self.select(first, Value::ONES, Value::ZERO)),
            Op::Ballot => match self.match_const(first, Op::ULt) {
                Some((lane, count)) if self[lane].op == Op::LaneId => {
                    Some(self.constant((((1u64 << count) - 1) >> (32 * imm)) as u32))
                }
                _ => self.match_op::<2>(first, Op::LaneBit).map(|halves| halves[imm as usize]),
            },
            Op::ReadFirst => {
                let value = if self.within(launched, first) { self.narrow(last, first) } else { last };
                if self[value].has(flag::UNIFORM) {
                    return Some(value);
                }
                (value != last).then(|| self.make(op, imm, &[first, value]))
            }
            Op::ReadLane => self.as_const(last).map(|lane| self.project(Projection::Lane(first, lane), DEPTH)),
            Op::Shuffle if self[last].has(flag::UNIFORM) => Some(self.op(Op::ReadLane, args)),
            Op::Shuffle => (self[last].op == Op::LaneId).then_some(first),
            _ => None,
        }
    }
}
