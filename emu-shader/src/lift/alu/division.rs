//! The steps of a correctly rounded division, and of range reduction.
//!
//! The manual's pseudocode for the division steps does not give a right quotient. These rules are those of AMD's
//! simulator, which were checked on hardware.

use super::floats::{Floats, Format};
use crate::ir::{Op, Value};

/// The first 1,201 bits of 2/pi.
const TWO_OVER_PI: [u32; 38] = [
    0xa2f9_836e,
    0x4e44_1529,
    0xfc27_57d1,
    0xf534_ddc0,
    0xdb62_9599,
    0x3c43_9041,
    0xfe51_63ab,
    0xdebb_c561,
    0xb724_6e3a,
    0x424d_d2e0,
    0x0649_2eea,
    0x09d1_921c,
    0xfe1d_eb1c,
    0xb129_a73e,
    0xe882_35f5,
    0x2ebb_4484,
    0xe99c_7026,
    0xb45f_7e41,
    0x3991_d639,
    0x8353_39f4,
    0x9c84_5f8b,
    0xbdf9_283b,
    0x1ff8_97ff,
    0xde05_980f,
    0xef2f_118b,
    0x5a0a_6d1f,
    0x6d36_7ecf,
    0x27cb_09b7,
    0x4f46_3f66,
    0x9e5f_ea2d,
    0x7527_bac7,
    0xebe5_f17b,
    0x3d07_39f7,
    0x8a52_92ea,
    0x6bfb_5fb1,
    0x1f8d_5d08,
    0x5603_3046,
    0xfc7b_0000,
];

impl Floats<'_> {
    /// The power of two by which the steps scale.
    fn division_step(&self) -> i32 {
        if self.format == Format::Double { 128 } else { 64 }
    }

    fn either_is(&mut self, values: [Value; 2], size: f64) -> Value {
        let [a, b] = values.map(|value| self.has_size(value, size));
        self.b.either(a, b)
    }

    /// Moves one operand away from the ends of the range, and says whether the quotient must be moved back.
    pub fn scale_for_division(&mut self, [value, denominator, numerator]: [Value; 3]) -> (Value, Value) {
        let (far, small) = if self.format == Format::Double { (768, 53) } else { (96, 24) };
        let (step, bias) = (self.division_step(), self.format.bias() as u32);
        let [below, above] = [denominator, numerator].map(|operand| self.exponent(operand));
        let ([own, other], b) = ([value, denominator].map(|operand| self.split(operand)), &mut *self.b);
        let (is_denominator, gap) = (b.equal64([own, other]), b.sub(above, below));
        let (huge_quotient, tiny_quotient) = (b.slt(far - 1, gap), b.slt(gap, 1u32.wrapping_sub(far)));
        let (tiny_denominator, huge_denominator) = (b.eq(below, 0), b.ult(2 * bias - 2, below));
        let (tiny_numerator, only_denominator) = (b.ult(above, small + 1), b.without(tiny_quotient, is_denominator));
        let (up, down) = (step as u32, -step as u32);
        // Each case overrides those before it.
        let cases = [
            (tiny_numerator, b.constant(up)),
            (tiny_quotient, b.select(is_denominator, 0, up)),
            (huge_denominator, b.select(only_denominator, 0, down)),
            (tiny_denominator, b.constant(up)),
            (huge_quotient, b.select(is_denominator, up, 0)),
        ];
        let power = cases.into_iter().fold(Value::ZERO, |power, (applies, new)| b.select(applies, new, power));
        let moved = b.either(huge_quotient, tiny_quotient);
        let factor = self.power_of_two(power);
        let (scaled, any_zero) = (self.mul(value, factor), self.either_is([denominator, numerator], 0.0));
        (self.replace(any_zero, f64::NAN, scaled), moved)
    }

    /// A fused multiply-add that undoes the scaling, and still rounds once.
    pub fn finish_quotient(&mut self, sources @ [x, y, z]: [Value; 3], moved: Value) -> Value {
        let (up, bias) = (2f64.powi(self.division_step()), self.format.bias());
        let sum = self.fused(sources);
        let (raised, lowered) = (self.with(Op::FMul, sum, up), self.with(Op::FMul, sum, 1.0 / up));
        // A sum halfway between two denormal results goes the way of its own rounding error.
        let last_place = if self.format == Format::Double { 52 } else { 23 };
        let half_step = 2f64.powi(self.division_step() - bias) / 2f64.powi(last_place);
        let (restored, rest) = (self.with(Op::FMul, lowered, up), self.sub(z, sum));
        let (lost, error) = (self.sub(sum, restored), self.fused([x, y, rest]));
        let (halfway, inexact) = (self.has_size(lost, half_step), self.with(Op::FLg, error, 0.0));
        let ([_, direction], half_step) = (self.split(error), self.constant(half_step));
        let nudge = self.with_sign(half_step, direction);
        let (nudged, is_nudged) = (self.add(sum, nudge), self.b.both(halfway, inexact));
        let nudged = self.with(Op::FMul, nudged, 1.0 / up);
        let lowered = self.b.select(is_nudged, nudged, lowered);
        // A sum that overflows may fit once it is lowered.
        let ([low_x, low_z], overflowed) =
            ([x, z].map(|term| self.with(Op::FMul, term, 1.0 / up)), self.has_size(sum, f64::INFINITY));
        let (refitted, infinite_factor) = (self.fused([low_x, y, low_z]), self.has_size(y, f64::INFINITY));
        let (fits, exponent) = (self.b.without(overflowed, infinite_factor), self.exponent(z));
        let (lowered, large) = (self.b.select(fits, refitted, lowered), self.b.ult(bias as u32, exponent));
        let scaled = self.b.select(large, raised, lowered);
        self.b.select(moved, scaled, sum)
    }

    /// Gives a quotient its sign, and the result that special operands call for.
    pub fn fix_quotient(&mut self, [quotient, denominator, numerator]: [Value; 3]) -> Value {
        let operands = [denominator, numerator];
        let (size, infinity) = (self.abs(quotient), self.constant(f64::INFINITY));
        let mut size = self.min(size, infinity);
        if self.format != Format::Half {
            let [below, above] = operands.map(|operand| self.exponent(operand));
            let (gap, widest) = (self.b.sub(below, above), if self.format == Format::Double { 1075 } else { 150 });
            let underflows = self.b.slt(widest, gap);
            size = self.replace(underflows, 0.0, size);
        }
        let [to_zero, to_infinity] = [[f64::INFINITY, 0.0], [0.0, f64::INFINITY]].map(|[below, above]| {
            let (below, above) = (self.has_size(denominator, below), self.has_size(numerator, above));
            self.b.either(below, above)
        });
        let size = self.replace(to_zero, 0.0, size);
        let size = self.b.select(to_infinity, infinity, size);
        let [below, above] = operands.map(|operand| self.split(operand)[1]);
        let (sign, undefined) = (self.b.xor(below, above), self.b.both(to_zero, to_infinity));
        let (signed, any_nan) = (self.with_sign(size, sign), self.any_nan(&operands));
        let is_nan = self.b.either(undefined, any_nan);
        self.replace(is_nan, f64::NAN, signed)
    }

    /// The 53 bits of 2/pi that one step of reducing `x` needs.
    pub fn segment_of_two_over_pi(&mut self, x: Value, segment: Value) -> Value {
        let (exponent, b) = (self.exponent(x), &mut *self.b);
        let (segment, large) = (b.low_bits(segment, 5), b.umax(exponent, 1077));
        let (skipped, excess) = (b.mul(segment, 53), b.sub(large, 1077));
        let first = b.add(skipped, excess);
        let index = b.shr(first, 5);
        let [high, middle, low] = [0, 1, 2].map(|ahead| {
            (0..).zip(&TWO_OVER_PI[ahead..]).fold(Value::ZERO, |otherwise, (place, &bits): (u32, _)| {
                let here = b.eq(index, place);
                b.select(here, bits, otherwise)
            })
        });
        let count = b.low_bits(first, 5);
        let window = [[low, middle], [middle, high]].map(|pair| b.shift64(Op::Shl, pair, count)[1]);
        let is_moderate = b.ult(exponent, 1968);
        let power = b.select(is_moderate, -53i32 as u32, 128 - 53);
        let power = b.sub(power, first);
        // Bits below the least denormal are cut off, not rounded.
        let below = b.sub(-1074i32 as u32, power);
        let cut = b.clamp_signed(below, 0, 53);
        let (eleven, power) = (b.constant(11), b.add(power, cut));
        let whole = [eleven, cut].into_iter().fold(window, |bits, count| b.shift64(Op::Shr, bits, count));
        let [low, high] = whole.map(|half| b.op(Op::UToD, &[half]));
        let high = self.with(Op::FMul, high, 2f64.powi(32));
        let whole = self.add(high, low);
        self.scale(whole, power)
    }
}
