//! Lane masks: booleans, their 64-bit form, and the way from one to the other.
//!
//! A scalar register holds a mask as `Ballot`s. Reading it as a mask again gives the boolean back, so the ballots of
//! ordinary code are dead, and those of code that treats masks as data are exact.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{Bdd, Bdds, Builder, Inst, Merge, Op, Value, evaluate, flag};

/// How far a mask is followed back through phis and bitwise operations in one go.
const DEPTH: u32 = 12;
/// How many values are looked at to compute one for each lane.
const LANE_STEPS: u32 = 96;

/// A part of a register that gets a phi of its own when it is read through the register's phi.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Projection {
    /// This lane's bit of a mask with these halves.
    Bit([Value; 2]),
    /// One lane of a vector register, where compilers spill scalars.
    Lane(Value, u32),
}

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
    projections: FxHashMap<Projection, Value>,
    /// Projected phis that still lack their operands. A spilled mask's bit comes after the lanes that it is made of.
    unfinished: VecDeque<(Projection, Value)>,
}

impl Masks {
    pub fn reset(&mut self) {
        self.bdds.reset();
        (self.variables, self.present, self.launched) = (0, Value::TRUE, Value::TRUE);
        self.counts_lanes = false;
        self.projections.clear();
        self.unfinished.clear();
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

#[inline(always)]
fn evaluate_lanes(op: Op, [a, b, c]: &[[u32; 64]; 3]) -> [u32; 64] {
    let mut results = [0; 64];
    for (lane, result) in results.iter_mut().enumerate() {
        *result = evaluate(op, [a[lane], b[lane], c[lane]]).unwrap_or(0);
    }
    results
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

    /// The value in each lane of something computed from the lane's number alone.
    pub fn in_each_lane(&self, value: Value) -> Option<[u32; 64]> {
        self.in_each_lane_with(value, &|_| None)
    }

    /// The same, given some other values that it may depend on.
    pub fn in_each_lane_with(&self, value: Value, given: &dyn Fn(&Inst) -> Option<[u32; 64]>) -> Option<[u32; 64]> {
        self.by_lane(value, given, &mut { LANE_STEPS })
    }

    fn by_lane(&self, value: Value, given: &dyn Fn(&Inst) -> Option<[u32; 64]>, steps: &mut u32) -> Option<[u32; 64]> {
        let inst = &self[value];
        *steps = steps.checked_sub(1)?;
        match inst.op {
            Op::Const => return Some([inst.imm; 64]),
            Op::LaneId => return Some(std::array::from_fn(|lane| lane as u32 & (self.lanes - 1))),
            op if op == Op::Pushed || evaluate(op, [0; 3]).is_none() => return given(inst),
            _ => {}
        }
        let mut args = [[0; 64]; 3];
        for (values, &arg) in args.iter_mut().zip(self.args(value)) {
            *values = self.by_lane(arg, given, steps)?;
        }
        // Named one by one, the usual operations become vector code.
        Some(match inst.op {
            Op::And => evaluate_lanes(Op::And, &args),
            Op::Or => evaluate_lanes(Op::Or, &args),
            Op::Xor => evaluate_lanes(Op::Xor, &args),
            Op::Add => evaluate_lanes(Op::Add, &args),
            op => evaluate_lanes(op, &args),
        })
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

    #[inline]
    pub(super) fn fold_wave(&mut self, op: Op, imm: u32, args: &[Value]) -> Option<Value> {
        let (first, last) = (args[0], args[args.len() - 1]);
        let Masks { present, launched, .. } = self.masks;
        let uniform = self[first].has(flag::UNIFORM);
        match op {
            Op::Any | Op::QuadAny | Op::ReadLane | Op::Shuffle | Op::QuadShuffle if uniform => Some(first),
            Op::Any if self.within(launched, first) => Some(Value::TRUE),
            Op::Any if self.masks.counts_lanes && self.in_each_lane(first).is_some() => {
                self.in_each_lane(first).map(|lanes| Value::boolean(lanes.contains(&1)))
            }
            Op::Any => match self.match_op(first, Op::BoolAnd)? {
                // LLVM branches on a uniform condition as `exec & condition`.
                [a, b] | [b, a] if self[b].has(flag::UNIFORM) => {
                    let any = self.op(Op::Any, &[a]);
                    Some(self.both(any, b))
                }
                _ => None,
            },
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

    /// This lane's bit of a mask. In wave32 only the low half counts.
    #[inline]
    pub fn lane_bit(&mut self, [low, high]: [Value; 2]) -> Value {
        let (high, last) = if self.lanes == 64 { (high, 1) } else { (low, 0) };
        self.balloted([low, high], last).unwrap_or_else(|| self.project(Projection::Bit([low, high]), DEPTH))
    }

    /// The boolean whose ballot has these halves, of which the second has the number `last`.
    #[inline(always)]
    fn balloted(&self, halves: [Value; 2], last: u32) -> Option<Value> {
        let [low, high] = [&self[halves[0]], &self[halves[1]]];
        let whole = (low.op, low.imm, high.op, high.imm) == (Op::Ballot, 0, Op::Ballot, last);
        (whole && low.held[0] == high.held[0]).then_some(low.held[0])
    }

    fn project(&mut self, projection: Projection, depth: u32) -> Value {
        match projection {
            Projection::Bit(mask) => self.simple_bit(mask, depth).unwrap_or_else(|| self.make(Op::LaneBit, 0, &mask)),
            Projection::Lane(vector, lane) => self.simple_lane(vector, lane, depth),
        }
    }

    fn simple_bit(&mut self, [low, high]: [Value; 2], depth: u32) -> Option<Value> {
        let (op, wide) = (self[low].op, self.lanes == 64);
        if op != self[high].op {
            return None;
        }
        let part = |builder: &mut Self, index| {
            builder.project(Projection::Bit([builder.arg(low, index), builder.arg(high, index)]), depth / 2)
        };
        let same_first = || self.arg(low, 0) == self.arg(high, 0);
        Some(match op {
            Op::Undef => Value::FALSE,
            Op::Ballot => self.balloted([low, high], wide.into())?,
            Op::Const => {
                let bits = u64::from(self[low].imm) | if wide { u64::from(self[high].imm) << 32 } else { 0 };
                match bits.count_ones() {
                    0 => Value::FALSE,
                    count if count == self.lanes => Value::TRUE,
                    count if count == bits.trailing_ones() => {
                        let lane = self.lane_id();
                        self.ult(lane, count)
                    }
                    _ => return None,
                }
            }
            Op::Phi if self[low].block == self[high].block => {
                self.project_phi(Projection::Bit([low, high]), low, depth)
            }
            _ if depth == 0 => return None,
            Op::Select if same_first() => {
                let (set, clear) = (part(self, 1), part(self, 2));
                self.select(self.arg(low, 0), set, clear)
            }
            Op::Not => {
                let inner = part(self, 0);
                self.negate(inner)
            }
            Op::And | Op::Or | Op::Xor => {
                let parts = [part(self, 0), part(self, 1)];
                self.op([Op::BoolAnd, Op::BoolOr, Op::BoolXor][op as usize - Op::And as usize], &parts)
            }
            _ => return None,
        })
    }

    fn simple_lane(&mut self, mut vector: Value, lane: u32, depth: u32) -> Value {
        for _ in 0..4 * self.lanes {
            let Some([before, written, target]) = self.match_op(vector, Op::WriteLane) else { break };
            match self.as_const(target) {
                Some(target) if target == lane => return written,
                Some(_) => vector = before,
                None => break,
            }
        }
        match self[vector].op {
            _ if self[vector].has(flag::UNIFORM) => vector,
            Op::LaneId => self.constant(lane),
            Op::Phi => self.project_phi(Projection::Lane(vector, lane), vector, depth),
            _ => {
                let lane = self.constant(lane);
                self.make(Op::ReadLane, 0, &[vector, lane])
            }
        }
    }

    /// Says beforehand what a projection of a loop's phi is.
    pub fn assume(&mut self, projection: Projection, value: Value) {
        self.masks.projections.insert(projection, value);
    }

    /// Each projection that was made, with its value.
    pub fn projections(&self) -> impl Iterator<Item = (Projection, Value)> {
        self.masks.projections.iter().map(|(&projection, &value)| (projection, value))
    }

    fn project_phi(&mut self, projection: Projection, phi: Value, depth: u32) -> Value {
        if let Some(&known) = self.masks.projections.get(&projection) {
            return known;
        }
        let (here, block) = (self.block(), self[phi].block);
        let count = self.predecessors(block).len();
        let value = if depth == 0 || self.is_unfinished(projection) || matches!(self[block].merge, Merge::Loop(_)) {
            self.move_to(block);
            let blank = vec![Value::UNDEF; count];
            let value = match projection {
                Projection::Bit(_) => self.boolean_phi(flag::BOOL | flag::OPEN, &blank),
                Projection::Lane(..) => self.push_phi(flag::UNIFORM | flag::OPEN, u32::MAX, &blank),
            };
            self.masks.unfinished.push_back((projection, value));
            value
        } else {
            let args: smallvec::SmallVec<[Value; 4]> =
                (0..count).map(|edge| self.project_edge(projection, phi, edge, depth - 1)).collect();
            self.move_to(block);
            self.phi(&args)
        };
        self.move_to(here);
        self.assume(projection, value);
        value
    }

    fn is_unfinished(&self, projection: Projection) -> bool {
        let is_blank = |phi: Value| self.args(phi).iter().all(|&arg| arg == Value::UNDEF);
        matches!(projection, Projection::Bit(halves) if halves.into_iter().any(is_blank))
    }

    fn project_edge(&mut self, projection: Projection, phi: Value, edge: usize, depth: u32) -> Value {
        self.move_to(self.predecessors(self[phi].block)[edge]);
        let incoming = match projection {
            Projection::Bit(mask) => Projection::Bit(mask.map(|half| self.arg(half, edge))),
            Projection::Lane(vector, lane) => Projection::Lane(self.arg(vector, edge), lane),
        };
        self.project(incoming, depth)
    }

    /// Gives the projected phis their operands, once all loops are closed.
    pub fn finish_projections(&mut self) {
        while let Some((projection, phi)) = self.masks.unfinished.pop_front() {
            for edge in 0..self.args(phi).len() {
                self.args_mut(phi)[edge] = self.project_edge(projection, phi, edge, DEPTH);
            }
        }
    }
}
