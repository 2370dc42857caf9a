//! Gives the host back the operation that a guest compiler had to expand, and drops guards that nothing can reach.

use std::f32::consts::TAU;

use emu_spirv::spv::BuiltIn;

use crate::ir::{Builder, Op, Value};

/// How far the bounds of a float are followed.
const DEPTH: u32 = 6;
/// Just below 2^32: scales a reciprocal to an integer that is never too large.
const RECIPROCAL_SCALE: u32 = 0x4f7f_fffe;

/// No framebuffer reaches this far.
const LAST_PIXEL: f32 = 65535.0;

/// The least and the greatest value of a float that is no NaN.
pub(super) type Bounds = [f32; 2];

impl Builder {
    fn as_float(&self, value: Value) -> Option<f32> {
        self.as_const(value).map(f32::from_bits)
    }

    /// `None` if the value may be a NaN.
    pub(super) fn bounds(&self, value: Value) -> Option<Bounds> {
        self.bounds_within(value, DEPTH)
    }

    fn bounds_within(&self, value: Value, depth: u32) -> Option<Bounds> {
        let depth = depth.checked_sub(1)?;
        let of = |index| self.bounds_within(self.arg(value, index), depth);
        let finite = |index| of(index).filter(|bounds| bounds.iter().all(|bound| bound.is_finite()));
        // Rounding keeps the order of results. A denormal may be flushed.
        let around = |ends: &[f32]| {
            let [least, most] = [f32::min, f32::max].map(|pick| ends.iter().copied().fold(ends[0], pick));
            let flushed =
                |end: f32, towards: fn(f32, f32) -> f32| if end.is_subnormal() { towards(end, 0.0) } else { end };
            Some([flushed(least, f32::min), flushed(most, f32::max)])
        };
        let products = |[a, b]: Bounds, [c, d]: Bounds| [a * c, a * d, b * c, b * d];
        match self[value].op {
            Op::Const => self.as_float(value).filter(|number| !number.is_nan()).and_then(|number| around(&[number])),
            Op::UToF | Op::SToF => Some(match self.possible_bits(self.arg(value, 0)) {
                bits @ 0x8000_0000.. if self[value].op == Op::SToF => [i32::MIN as f32, (bits & !(1 << 31)) as f32],
                bits => [0.0, bits as f32],
            }),
            Op::Extract if self[value].imm < 2 => {
                let vector = &self[self.arg(value, 0)];
                (vector.op == Op::Inputs && vector.imm == BuiltIn::FragCoord as u32).then_some([0.0, LAST_PIXEL])
            }
            Op::FClamp => Some([of(1)?[0], of(2)?[1]]),
            // A NaN gives the other operand, so one side is bounded even if only one operand is.
            Op::FMin | Op::FMax => {
                let (is_min, anything) = (self[value].op == Op::FMin, [f32::NEG_INFINITY, f32::INFINITY]);
                let pick = if is_min { f32::min } else { f32::max };
                match (of(0), of(1)) {
                    (Some(a), Some(b)) => Some([pick(a[0], b[0]), pick(a[1], b[1])]),
                    (known, None) | (None, known) => {
                        known.map(|known| [0, 1].map(|end| pick(known[end], anything[end])))
                    }
                }
            }
            Op::Select => around([of(1)?, of(2)?].as_flattened()),
            Op::FNeg => of(0).map(|[least, most]| [-most, -least]),
            Op::Floor => of(0).map(|bounds| bounds.map(f32::floor)),
            Op::Ceil => of(0).map(|bounds| bounds.map(f32::ceil)),
            Op::Trunc => of(0).map(|bounds| bounds.map(f32::trunc)),
            Op::RoundEven => of(0).map(|bounds| bounds.map(f32::round_ties_even)),
            Op::FAdd => finite(0).and_then(|a| finite(1).and_then(|b| around(&[a[0] + b[0], a[1] + b[1]]))),
            Op::FSub => finite(0).and_then(|a| finite(1).and_then(|b| around(&[a[0] - b[1], a[1] - b[0]]))),
            Op::FMul => around(&products(finite(0)?, finite(1)?)),
            Op::Fma | Op::FastFma => {
                let ([least, most], addend) = (around(&products(finite(0)?, finite(1)?))?, finite(2)?);
                around(&[least.next_down() + addend[0], most.next_up() + addend[1]])
            }
            _ => None,
        }
    }

    /// Truncates a float, with the hardware's saturation unless it is known to fit.
    pub(super) fn truncate(&mut self, x: Value, signed: bool) -> Value {
        let x = self.match_op(x, Op::Trunc).map_or(x, |[fractional]| fractional);
        let (lowest, beyond) = if signed { (i32::MIN as f32, 2f32.powi(31)) } else { (0.0, 2f32.powi(32)) };
        match self.bounds(x) {
            Some([least, most]) if least.trunc() >= lowest && most < beyond => {
                let whole = self.op(if signed { Op::FToS } else { Op::FToU }, &[x]);
                let bits = if least > -1.0 { u32::MAX.unbounded_shr((most as u32).leading_zeros()) } else { u32::MAX };
                self.bounded(whole, bits)
            }
            _ => self.op(if signed { Op::SaturateToS } else { Op::SaturateToU }, &[x]),
        }
    }

    /// The angle that was divided by a turn to give `turns`, give or take whole turns.
    pub(super) fn as_radians(&self, mut turns: Value) -> Option<Value> {
        let mut halves = 0;
        let is_half = |value| self.as_float(value).is_some_and(|number| number.abs() == 0.5);
        let is_scale = |value| self.as_float(value) == Some(1.0 / TAU);
        for _ in 0..DEPTH {
            match (self[turns].op, self.args(turns)) {
                (Op::Fract, &[x]) => turns = x,
                (Op::FAdd, &[x, offset]) if is_half(offset) => (turns, halves) = (x, halves + 1),
                (Op::FMul, &[x, scale]) if is_scale(scale) => return (halves % 2 == 0).then_some(x),
                (Op::Fma | Op::FastFma, &[x, scale, offset]) if is_scale(scale) && is_half(offset) => {
                    return (halves % 2 == 1).then_some(x);
                }
                _ => break,
            }
        }
        None
    }

    /// `a + b`, as a difference if that spares a negation.
    #[inline]
    pub(super) fn float_sum(&mut self, a: Value, b: Value) -> Value {
        match (self.match_op(a, Op::FNeg), self.match_op(b, Op::FNeg)) {
            (_, Some([b])) => self.float_difference(a, b),
            (Some([a]), _) => self.float_difference(b, a),
            _ => self.arithmetic(Op::FAdd, [a, b]),
        }
    }

    /// `a - b`, which across a quad may fold to a derivative.
    #[inline]
    pub(super) fn float_difference(&mut self, a: Value, b: Value) -> Value {
        if self[a].op == Op::QuadShuffle { self.fsub(a, b) } else { self.arithmetic(Op::FSub, [a, b]) }
    }

    /// The divisor, if a float is the scaled reciprocal with which an integer division starts.
    pub(super) fn estimated_divisor(&self, x: Value) -> Option<Value> {
        let (reciprocal, RECIPROCAL_SCALE) = self.match_const(x, Op::FMul)? else { return None };
        let [one, divisor] = self.match_op(reciprocal, Op::FDiv)?;
        let [divisor] = self.match_op(divisor, Op::UToF)?;
        (self.as_float(one) == Some(1.0)).then_some(divisor)
    }

    /// Whether a value is the first estimate of 2^32 over the divisor, after one step of Newton's method.
    fn is_refined_reciprocal(&self, value: Value, divisor: Value) -> bool {
        let negated = |value| self.match_op(value, Op::Sub).and_then(|[zero, x]| (zero == Value::ZERO).then_some(x));
        let refines = |estimate, step| {
            let [scaled] = self.match_op(estimate, Op::SaturateToU)?;
            let error = self.beside(step, Op::UMulHi, estimate)?;
            let factor = match negated(error) {
                Some(product) => self.beside(product, Op::Mul, estimate),
                None => negated(self.beside(error, Op::Mul, estimate)?),
            };
            Some(factor? == divisor && self.estimated_divisor(scaled)? == divisor)
        };
        self.match_op(value, Op::Add).is_some_and(|[a, b]| refines(a, b) == Some(true) || refines(b, a) == Some(true))
    }

    /// Takes apart `if remainder < divisor { base } else { base op step }`, as base, step, remainder and divisor.
    fn as_correction(&self, value: Value, op: Op) -> Option<[Value; 4]> {
        let (below, base, step) = match self.match_op(value, Op::Select) {
            Some([below, base, moved]) => {
                self.match_op(moved, op).and_then(|[from, step]| (from == base).then_some((below, base, step)))?
            }
            None => {
                let [a, b] = self.match_op(value, op)?;
                let stepped = |base, step| match self.match_op(step, Op::Select)? {
                    [below, Value::ZERO, step] => Some((below, base, step)),
                    _ => None,
                };
                stepped(a, b).or_else(|| stepped(b, a).filter(|_| op == Op::Add))?
            }
        };
        let [remainder, divisor] = self.match_op(below, Op::ULt)?;
        Some([base, step, remainder, divisor])
    }

    /// The value that a remainder had before one correction.
    fn before_correction(&self, remainder: Value, divisor: Value) -> Option<Value> {
        let found @ [base, ..] = self.as_correction(remainder, Op::Sub)?;
        (found == [base, divisor, base, divisor]).then_some(base)
    }

    /// A quotient or remainder, if the value is an estimate of it after both corrections. The estimate is at most
    /// two too low for any reciprocal within the manual's error.
    #[cold]
    pub(super) fn as_division(&mut self, value: Value) -> Option<Value> {
        let (op, [base, step, corrected, divisor]) =
            [Op::Sub, Op::Add].into_iter().find_map(|op| Some((op, self.as_correction(value, op)?)))?;
        let remainder = self.before_correction(corrected, divisor)?;
        let [dividend, product] = self.match_op(remainder, Op::Sub)?;
        let estimate = self.beside(product, Op::Mul, divisor)?;
        let finishes = match op {
            Op::Sub => [base, step] == [corrected, divisor],
            _ => self.as_const(step)? == 1 && self.as_correction(base, op)? == [estimate, step, remainder, divisor],
        };
        if !finishes || !self.is_refined_reciprocal(self.beside(estimate, Op::UMulHi, dividend)?, divisor) {
            return None;
        }
        // Over zero, the expansion leaves the dividend as the remainder, and counts two up from the one before it.
        let (by_zero, divisor) = (self.eq(divisor, 0), self.umax(divisor, 1));
        let (usual, over_zero) = if op == Op::Sub {
            (self.umod(dividend, divisor), dividend)
        } else {
            let nonzero = self.umax(dividend, 1);
            (self.udiv(dividend, divisor), self.add(nonzero, 1))
        };
        Some(self.select(by_zero, over_zero, usual))
    }
}
