//! The steps of a full-precision division, and of range reduction.
//!
//! The manual's pseudocode for scaling does not add up to a division. These are the rules that AMD measured.

use super::Lane;
use crate::float::{Format, INVALID, Rounding, quiet};

/// The power of two by which operands are moved away from the ends of the range.
fn step(format: Format) -> i32 {
    if format == Format::DOUBLE { 128 } else { 64 }
}

/// Scales the numerator or the denominator, and says whether the quotient must be scaled back.
pub fn scale(lane: &Lane) -> (f64, bool) {
    let [value, denominator, numerator] = [0, 1, 2].map(|source| lane.float(source));
    let (format, rounding) = lane.target();
    let (below, above) = (format.biased_exponent(denominator), format.biased_exponent(numerator));
    let (far, tiny) = if format == Format::DOUBLE { (768, 53) } else { (96, 24) };
    let (huge_quotient, tiny_quotient) = (above - below >= far, below - above >= far);
    let huge_denominator = below >= 2 * format.bias() - 1;
    let [denominator_steps, numerator_steps] = match () {
        () if huge_quotient => [1, 0],
        () if below == 0 => [1, 1],
        () if huge_denominator && tiny_quotient => [-1, 0],
        () if huge_denominator => [-1, -1],
        () if tiny_quotient => [0, 1],
        () if above <= tiny => [1, 1],
        () => [0, 0],
    };
    let steps = if value.to_bits() == denominator.to_bits() { denominator_steps } else { numerator_steps };
    let scaled = format.scale(value, (steps * step(format)).into(), rounding);
    (if denominator == 0.0 || numerator == 0.0 { INVALID } else { scaled }, denominator_steps != numerator_steps)
}

/// The last step of the iteration, which also undoes [`scale`].
pub fn fmas(lane: &Lane) -> f64 {
    let (format, rounding) = lane.target();
    let sources = [0, 1, 2].map(|source| lane.unflushed(source));
    let direction = if sources[2].abs() >= 2.0 { 1 } else { -1 };
    format.fused(sources, if lane.unsigned(3) != 0 { direction * step(format) } else { 0 }, rounding)
}

/// Gives the quotient its sign, and handles zeros, infinities and NaNs.
pub fn fixup(lane: &Lane) -> f64 {
    let (quotient, denominator, numerator) = (lane.unflushed(0), lane.float(1), lane.float(2));
    let (format, rounding) = lane.target();
    let sign = if denominator.is_sign_negative() == numerator.is_sign_negative() { 1.0 } else { -1.0 };
    let distance = format.biased_exponent(denominator) - format.biased_exponent(numerator);
    match (numerator.abs(), denominator.abs()) {
        _ if numerator.is_nan() => quiet(numerator),
        _ if denominator.is_nan() => quiet(denominator),
        (0.0, 0.0) | (f64::INFINITY, f64::INFINITY) => INVALID,
        (f64::INFINITY, _) | (_, 0.0) => sign * f64::INFINITY,
        (0.0, _) | (_, f64::INFINITY) => sign * 0.0,
        _ if format != Format::HALF && distance > format.bias() + format.fraction as i32 => {
            format.scale(sign, i64::MIN, rounding)
        }
        _ if !quotient.is_finite() => format.scale(sign, i64::MAX, rounding),
        _ => quotient.copysign(sign),
    }
}

/// The first 1201 bits after the point of 2/pi.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];

/// The 53 bits of 2/pi that the second source selects among those that matter for the first.
pub fn two_over_pi_segment(lane: &Lane) -> f64 {
    let exponent = Format::DOUBLE.biased_exponent(lane.unflushed(0));
    let first = 53 * (lane.unsigned(1) as usize & 31) + (exponent - 1077).max(0) as usize;
    let bit = |at: usize| TWO_OVER_PI.get(at / 64).map_or(0, |word| word >> (63 - at % 64) & 1);
    let segment = (first..first + 53).fold(0, |segment, at| segment << 1 | bit(at));
    let scale = if exponent >= 1968 { 128 } else { 0 } - 53 - first as i64;
    Format::DOUBLE.scale(segment as f64, scale, Rounding::Zero)
}
