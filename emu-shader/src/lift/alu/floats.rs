//! Floats of three widths behind one interface. A half is computed as a single, which holds it exactly.

use emu_isa::Type;

use super::bits::Pair;
use crate::ir::{Builder, Class, IntoValue, Op, Value};

/// How many operations a sign is followed back through.
const SIGN_DEPTH: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Half,
    Single,
    Double,
}

impl Format {
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::F16 | Type::PkF16 => Self::Half,
            Type::F64 => Self::Double,
            _ => Self::Single,
        }
    }

    /// The sign's bit, in the highest dword like the fields below.
    pub fn sign(self) -> u32 {
        if self == Self::Half { 1 << 15 } else { 1 << 31 }
    }

    /// The exponent's lowest bit.
    pub fn least_normal(self) -> u32 {
        1 << [10, 23, 20][self as usize]
    }

    /// All bits of the exponent.
    pub fn infinity(self) -> u32 {
        self.sign() - self.least_normal()
    }

    pub fn bias(self) -> i32 {
        (self.infinity() / self.least_normal() / 2) as i32
    }

    /// The format that arithmetic is done in.
    pub fn computed(self) -> Self {
        if self == Self::Half { Self::Single } else { self }
    }
}

impl Builder {
    /// A number that orders floats by size as the highest dword does, with the low dword as its last bit.
    pub(super) fn magnitude(&mut self, format: Format, [low, high]: Pair) -> Value {
        let (size, sticky) = (self.and(high, format.sign() - 1), self.umin(low, 1));
        self.or(size, sticky)
    }

    /// The highest dword of a float, and the low one, with a denormal turned into a zero of its sign.
    pub(super) fn flush(&mut self, format: Format, bits: Pair) -> Pair {
        let (exponent, sign) = (self.and(bits[1], format.infinity()), self.and(bits[1], format.sign()));
        let tiny = self.eq(exponent, 0);
        self.select_pair(tiny, [Value::ZERO, sign], bits)
    }
}

/// Arithmetic in one format.
pub(super) struct Floats<'a> {
    pub b: &'a mut Builder,
    pub format: Format,
}

macro_rules! shorthands {
    ($($name:ident = $op:ident($($arg:ident),*);)*) => {$(
        #[inline]
        pub fn $name(&mut self, $($arg: Value),*) -> Value {
            self.op(Op::$op, &[$($arg),*])
        }
    )*};
}

impl Floats<'_> {
    #[inline]
    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        if self.format != Format::Double {
            return self.b.op(op, args);
        }
        self.b.op_with(if op.row().result == Class::B { Op::TestDoubles } else { Op::OnDoubles }, op as u32, args)
    }

    shorthands! {
        add = FAdd(a, b);
        sub = FSub(a, b);
        mul = FMul(a, b);
        min = FMin(a, b);
        abs = FAbs(a);
        neg = FNeg(a);
        eq = FEq(a, b);
        is_nan = IsNan(a);
    }

    #[inline]
    pub fn lt(&mut self, a: Value, b: Value) -> Value {
        self.ordered(Op::FLt, a, b)
    }

    #[inline]
    pub fn le(&mut self, a: Value, b: Value) -> Value {
        self.ordered(Op::FLe, a, b)
    }

    /// NVIDIA's driver forgets NaNs where a value's sign settles a comparison with a constant, as in `0 <= |x|`.
    #[inline]
    fn ordered(&mut self, op: Op, a: Value, b: Value) -> Value {
        let holds = self.op(op, &[a, b]);
        let settles = |bound: f64| bound > 0.0 || bound == 0.0 && op == Op::FLe;
        let signed = match [a, b].map(|value| self.as_number(value)) {
            [Some(least), None] if settles(-least) && self.may_have_sign(b, false, SIGN_DEPTH) => b,
            [None, Some(most)] if settles(most) && self.may_have_sign(a, true, SIGN_DEPTH) => a,
            _ => return holds,
        };
        let is_nan = self.is_nan(signed);
        self.b.without(holds, is_nan)
    }

    #[inline]
    fn as_number(&self, value: Value) -> Option<f64> {
        if self.format != Format::Double {
            return self.b.as_const(value).map(|bits| f32::from_bits(bits).into());
        }
        let [low, high] = self.b.match_op(value, Op::Double)?.map(|half| self.b.as_const(half).map(u64::from));
        Some(f64::from_bits(high? << 32 | low?))
    }

    /// Whether a driver may conclude that a value is never positive, or never negative.
    fn may_have_sign(&self, value: Value, negative: bool, depth: u32) -> bool {
        let inst = &self.b[value];
        let is = |op: Op| inst.op == op || inst.op == Op::OnDoubles && inst.imm == op as u32;
        let passes_on = [Op::FNeg, Op::FMin, Op::FMax, Op::Select, Op::FToD, Op::DToF].into_iter().any(is);
        let inherits = |&arg: &Value| self.may_have_sign(arg, negative != is(Op::FNeg), depth - 1);
        !negative && (is(Op::FAbs) || is(Op::Exp2)) || passes_on && depth > 0 && self.b.args(value).iter().any(inherits)
    }

    pub fn constant(&mut self, number: f64) -> Value {
        if self.format != Format::Double {
            return self.b.constant((number as f32).to_bits());
        }
        let bits = [0, 32].map(|shift| self.b.constant((number.to_bits() >> shift) as u32));
        self.join(bits)
    }

    /// An operation whose second operand is a constant.
    pub fn with(&mut self, op: Op, a: Value, number: f64) -> Value {
        let number = self.constant(number);
        self.op(op, &[a, number])
    }

    /// The number in place of a value where a condition holds.
    pub fn replace(&mut self, condition: Value, number: f64, otherwise: Value) -> Value {
        let number = self.constant(number);
        self.b.select(condition, number, otherwise)
    }

    /// The low and the highest dword of a value as it is computed. Only a double has a low one.
    pub fn split(&mut self, value: Value) -> Pair {
        if self.format == Format::Double {
            [0, 1].map(|half| self.b.extract(value, half))
        } else {
            [Value::ZERO, value]
        }
    }

    pub fn join(&mut self, bits: Pair) -> Value {
        if self.format == Format::Double { self.b.op(Op::Double, &bits) } else { bits[1] }
    }

    /// The biased exponent of a value as it is computed.
    pub fn exponent(&mut self, value: Value) -> Value {
        let (field, [_, high]) = (self.format.computed().infinity(), self.split(value));
        self.b.ubfe(high, field.trailing_zeros(), field.count_ones())
    }

    /// Rounds a double to even by adding 2^52. With 16 lanes, lavapipe's `RoundEven` leaves doubles as they are.
    pub fn round_by_sum(&mut self, value: Value) -> Value {
        let (size, no_fraction) = (self.abs(value), self.constant((1u64 << 52) as f64));
        let sum = self.add(size, no_fraction);
        let (whole, has_fraction) = (self.sub(sum, no_fraction), self.lt(size, no_fraction));
        let [_, sign] = self.split(value);
        let signed = self.with_sign(whole, sign);
        self.b.select(has_fraction, signed, value)
    }

    /// The size of one value with bit 31 of another as its sign.
    pub fn with_sign(&mut self, size: Value, sign: impl IntoValue) -> Value {
        let [low, high] = self.split(size);
        let high = self.b.blend(1 << 31, sign, high);
        self.join([low, high])
    }

    pub fn has_size(&mut self, value: Value, size: f64) -> Value {
        let value = if size == 0.0 { value } else { self.abs(value) };
        self.with(Op::FEq, value, size)
    }

    pub fn any_nan(&mut self, values: &[Value]) -> Value {
        values.iter().fold(Value::FALSE, |any, &value| {
            let is_nan = self.is_nan(value);
            self.b.either(any, is_nan)
        })
    }

    /// 2 to a power that gives a normal number.
    pub fn power_of_two(&mut self, power: Value) -> Value {
        let format = self.format.computed();
        let biased = self.b.add(power, format.bias() as u32);
        let high = self.b.mul(biased, format.least_normal());
        self.join([Value::ZERO, high])
    }

    /// A value times 2 to any power. The largest step comes last, so that only it can round.
    pub fn scale(&mut self, mut value: Value, power: Value) -> Value {
        let format = self.format.computed();
        let mut rest = power;
        let steps = [(); 3].map(|()| {
            let step = self.b.clamp_signed(rest, 1 - format.bias(), format.bias());
            rest = self.b.sub(rest, step);
            step
        });
        for step in steps.into_iter().rev().filter(|&step| step != Value::ZERO || step == power) {
            let factor = self.power_of_two(step);
            value = self.mul(value, factor);
        }
        value
    }

    /// The mantissa from 0.5 up to 1, and its power of two. A zero, infinity or NaN is its own, with a power of 0.
    pub fn take_apart(&mut self, value: Value) -> (Value, Value) {
        let format = self.format.computed();
        let exponent = self.exponent(value);
        let tiny = if self.format == Format::Half { Value::FALSE } else { self.b.eq(exponent, 0) };
        let raised = self.with(Op::FMul, value, 2f64.powi(64));
        let normal = self.b.select(tiny, raised, value);
        let (exponent, [low, high]) = (self.exponent(normal), self.split(normal));
        let half = format.bias() as u32 - 1;
        let (below, bias) = (self.b.sub(exponent, 1), self.b.select(tiny, half + 64, half));
        let (ordinary, power) = (self.b.ult(below, 2 * half + 2), self.b.sub(exponent, bias));
        let high = self.b.blend(format.infinity(), half * format.least_normal(), high);
        let mantissa = self.join([low, high]);
        (self.b.select(ordinary, mantissa, normal), self.b.select(ordinary, power, 0))
    }

    /// The sum, and what its rounding lost.
    fn add_with_error(&mut self, a: Value, b: Value) -> (Value, Value) {
        let sum = self.add(a, b);
        let from_b = self.sub(sum, a);
        let from_a = self.sub(sum, from_b);
        let (rest_of_a, rest_of_b) = (self.sub(a, from_a), self.sub(b, from_b));
        (sum, self.add(rest_of_a, rest_of_b))
    }

    /// The sum of three singles, rounded once, after Boldo and Melquiond.
    pub fn add_three(&mut self, [a, b, c]: [Value; 3]) -> Value {
        let (partial, first_error) = self.add_with_error(a, b);
        let (sum, second_error) = self.add_with_error(partial, c);
        let error = self.add_to_odd(first_error, second_error);
        // An infinite sum has a NaN as its error.
        let (inexact, corrected) = (self.with(Op::FLg, error, 0.0), self.add(sum, error));
        self.b.select(inexact, corrected, sum)
    }

    /// The sum, with its last bit set if it is inexact, so that rounding it again rounds as if once.
    pub fn add_to_odd(&mut self, a: Value, b: Value) -> Value {
        let (sum, error) = self.add_with_error(a, b);
        let (inexact, signs) = (self.with(Op::FLg, error, 0.0), self.b.xor(sum, error));
        let overshoot = self.b.shr(signs, 31);
        let truncated = self.b.sub(sum, overshoot);
        let odd = self.b.or(truncated, 1);
        self.b.select(inexact, odd, sum)
    }
}
