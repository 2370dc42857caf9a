//! Floats of every width, rounded in software so that no mode of the host matters.
//!
//! Values travel as `f64`, which holds each narrower float exactly, a NaN's payload included.

use crate::{field, ones};

/// A rounding direction, in the order of the MODE register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Up,
    Down,
    Zero,
}

/// The MODE register.
#[derive(Clone, Copy, Debug)]
pub struct Mode(pub u32);

impl Mode {
    pub const ROUNDING: u32 = 0xf;
    pub const SINGLE_DENORMALS: u32 = 0x30;
    pub const OTHER_DENORMALS: u32 = 0xc0;
    pub const DENORMALS: u32 = 0xf0;
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const FP16_OVERFLOW: u32 = 1 << 23;
    pub const VSKIP: u32 = 1 << 28;

    pub fn has(self, flag: u32) -> bool {
        self.0 & flag != 0
    }

    /// This mode with the bits under `mask` taken from `value`.
    pub fn with(self, mask: u32, value: u32) -> Self {
        Self(self.0 & !mask | value & mask)
    }

    fn pair(self, first: u32, format: Format) -> u32 {
        field(self.0, if format == Format::SINGLE { first } else { first + 2 }, 2)
    }

    pub fn rounding(self, format: Format) -> Rounding {
        [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::Zero][self.pair(0, format) as usize]
    }

    pub fn reads_denormals(self, format: Format) -> bool {
        self.pair(4, format) & 1 != 0
    }

    pub fn writes_denormals(self, format: Format) -> bool {
        self.pair(4, format) & 2 != 0
    }
}

/// A binary float format, by the widths of its fields. The sign is above them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub exponent: u32,
    pub fraction: u32,
}

/// The result of an invalid operation.
pub const INVALID: f64 = f64::from_bits(0xfff8 << 48);
const QUIET: u64 = 1 << 51;

pub fn quiet(nan: f64) -> f64 {
    f64::from_bits(nan.to_bits() | QUIET)
}

pub fn is_signalling(value: f64) -> bool {
    value.is_nan() && value.to_bits() & QUIET == 0
}

/// `result`, but a NaN is the first NaN among the inputs, or else [`INVALID`].
pub fn propagate(inputs: &[f64], result: f64) -> f64 {
    match inputs.iter().find(|input| input.is_nan()) {
        Some(&nan) => quiet(nan),
        None if result.is_nan() => INVALID,
        None => result,
    }
}

/// `magnitude * 2^exponent`, with a sign.
#[derive(Clone, Copy)]
struct Exact {
    negative: bool,
    magnitude: u128,
    exponent: i32,
}

impl Exact {
    fn of(finite: f64) -> Self {
        let (biased, fraction) = ((finite.to_bits() >> 52 & 0x7ff) as i32, finite.to_bits() & ones(52));
        let magnitude = (fraction | u64::from(biased != 0) << 52).into();
        Self { negative: finite.is_sign_negative(), magnitude, exponent: biased.max(1) - 1075 }
    }

    /// The exponent of the highest set bit.
    fn top(self) -> i32 {
        self.exponent + 127 - self.magnitude.leading_zeros() as i32
    }

    /// The magnitude in units of `2^exponent`. Bit 0 is set if any bit is lost, which is all that rounding needs.
    fn in_units(self, exponent: i32) -> u128 {
        match self.exponent - exponent {
            left @ 0.. => self.magnitude << left,
            ..=-128 => u128::from(self.magnitude != 0),
            right => self.magnitude >> -right | u128::from(self.magnitude << (128 + right) != 0),
        }
    }

    fn add(self, other: Self, rounding: Rounding) -> Self {
        let (a, b, exponent) = match (self.magnitude, other.magnitude) {
            (a, 0) => (a, 0, self.exponent),
            (0, b) => (0, b, other.exponent),
            _ => {
                let exponent = self.top().max(other.top()) - 125;
                (self.in_units(exponent), other.in_units(exponent), exponent)
            }
        };
        let (negative, magnitude) = match a.cmp(&b) {
            _ if self.negative == other.negative => (self.negative, a + b),
            std::cmp::Ordering::Greater => (self.negative, a - b),
            std::cmp::Ordering::Less => (other.negative, b - a),
            std::cmp::Ordering::Equal => (rounding == Rounding::Down, 0),
        };
        Self { negative, magnitude, exponent }
    }
}

impl Format {
    pub const HALF: Self = Self { exponent: 5, fraction: 10 };
    pub const SINGLE: Self = Self { exponent: 8, fraction: 23 };
    pub const DOUBLE: Self = Self { exponent: 11, fraction: 52 };

    pub fn of_width(width: u32) -> Self {
        match width {
            16 => Self::HALF,
            64 => Self::DOUBLE,
            _ => Self::SINGLE,
        }
    }

    pub fn bias(self) -> i32 {
        ones(self.exponent - 1) as i32
    }

    fn sign(self, negative: bool) -> u64 {
        u64::from(negative) << (self.exponent + self.fraction)
    }

    fn infinity(self) -> u64 {
        ones(self.exponent) << self.fraction
    }

    pub fn largest(self) -> f64 {
        self.decode(self.infinity() - 1)
    }

    /// The largest value below 1.
    pub fn almost_one(self) -> f64 {
        self.decode(((self.bias() as u64) << self.fraction) - 1)
    }

    pub fn is_denormal(self, value: f64) -> bool {
        value != 0.0 && value.abs() < power_of_two(1 - self.bias())
    }

    pub fn flush(self, value: f64) -> f64 {
        if self.is_denormal(value) { 0f64.copysign(value) } else { value }
    }

    /// The exponent field of a value of this format.
    pub fn biased_exponent(self, value: f64) -> i32 {
        (self.encode(value, Rounding::Zero) >> self.fraction & ones(self.exponent)) as i32
    }

    pub fn decode(self, bits: u64) -> f64 {
        if self == Self::DOUBLE {
            return f64::from_bits(bits);
        }
        let (biased, fraction) = (bits >> self.fraction & ones(self.exponent), bits & ones(self.fraction));
        let magnitude = if biased == ones(self.exponent) {
            Self::DOUBLE.infinity() | fraction << (52 - self.fraction)
        } else {
            let significand = fraction | u64::from(biased != 0) << self.fraction;
            (significand as f64 * power_of_two(biased.max(1) as i32 - self.bias() - self.fraction as i32)).to_bits()
        };
        f64::from_bits(magnitude | Self::DOUBLE.sign(bits & self.sign(true) != 0))
    }

    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        if value.is_finite() {
            return self.encode_exact(Exact::of(value), rounding);
        }
        let payload = (value.to_bits() & ones(52)) >> (52 - self.fraction);
        self.sign(value.is_sign_negative()) | self.infinity() | payload.max(value.is_nan().into())
    }

    fn encode_exact(self, value: Exact, rounding: Rounding) -> u64 {
        let sign = self.sign(value.negative);
        if value.magnitude == 0 {
            return sign;
        }
        let outward = rounding == if value.negative { Rounding::Down } else { Rounding::Up };
        let top = value.top().max(1 - self.bias());
        if top > self.bias() {
            return sign | (self.infinity() - u64::from(!outward && rounding != Rounding::Nearest));
        }
        let quarters = value.in_units(top - self.fraction as i32 - 2) as u64;
        let (kept, rest) = (quarters >> 2, quarters & 3);
        let up = if rounding == Rounding::Nearest { rest + (kept & 1) > 2 } else { outward && rest != 0 };
        // The hidden bit, and a carry out of the fraction, each add one to the exponent field.
        sign | ((((top + self.bias() - 1) as u64) << self.fraction) + kept + u64::from(up))
    }

    pub fn round(self, value: f64, rounding: Rounding) -> f64 {
        self.decode(self.encode(value, rounding))
    }

    /// `(a * b + c) * 2^scale`, rounded once.
    pub fn fused(self, [a, b, c]: [f64; 3], scale: i32, rounding: Rounding) -> f64 {
        if !(a.is_finite() && b.is_finite() && c.is_finite()) {
            let product = if a.is_finite() && b.is_finite() { 0.0 } else { a * b };
            return propagate(&[a, b, c], product + c);
        }
        let (a, b) = (Exact::of(a), Exact::of(b));
        let product = Exact {
            negative: a.negative != b.negative,
            magnitude: a.magnitude * b.magnitude,
            exponent: a.exponent + b.exponent,
        };
        let sum = product.add(Exact::of(c), rounding);
        self.decode(self.encode_exact(Exact { exponent: sum.exponent + scale, ..sum }, rounding))
    }

    /// `a + b + c`, rounded once. The first two must lie within 100 bits of each other, as products of halves do.
    pub fn sum(self, [a, b, c]: [f64; 3], rounding: Rounding) -> f64 {
        if !(a + b + c).is_finite() {
            return propagate(&[a, b, c], a + b + c);
        }
        let sum = Exact::of(a).add(Exact::of(b), rounding).add(Exact::of(c), rounding);
        self.decode(self.encode_exact(sum, rounding))
    }

    /// `value * 2^scale`, rounded once.
    pub fn scale(self, value: f64, scale: i64, rounding: Rounding) -> f64 {
        self.fused([value, 1.0, 0f64.copysign(value)], scale.clamp(-4096, 4096) as i32, rounding)
    }
}

/// For exponents that a normal `f64` has.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A significand in `[0.5, 1)` and an exponent. Zeros, infinities and NaNs stay, with exponent 0.
pub fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (propagate(&[value], value), 0);
    }
    let exponent = Exact::of(value).top() + 1;
    (Format::DOUBLE.scale(value, (-exponent).into(), Rounding::Zero), exponent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_to_nearest_agrees_with_the_host() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200_000 {
            let [a, b, mut c] = [(); 3].map(|()| f64::from_bits(rng.u64(..) & rng.u64(..) | rng.u64(..) << 60));
            let [x, y, mut z] = [(); 3].map(|()| f32::from_bits(rng.u32(..)));
            if rng.bool() {
                (c, z) = (-a * b, -x * y);
            }
            let single = Format::SINGLE.fused([x, y, z].map(f64::from), 0, Rounding::Nearest);
            let double = Format::DOUBLE.fused([a, b, c], 0, Rounding::Nearest);
            let narrowed = Format::SINGLE.round(a, Rounding::Nearest);
            for (got, want) in
                [(single, x.mul_add(y, z).into()), (double, a.mul_add(b, c)), (narrowed, (a as f32).into())]
            {
                let want: f64 = want;
                assert!(got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan()), "{got:e} {want:e}");
            }
        }
    }

    #[test]
    fn directed_rounding_brackets_the_exact_value() {
        let directions = [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::Zero];
        for (value, bits) in [
            (-1.0001, [0xbc00, 0xbc00, 0xbc01, 0xbc00]),
            (70000.0, [0x7c00, 0x7c00, 0x7bff, 0x7bff]),
            (1e-30, [0, 1, 0, 0]),
        ] {
            assert_eq!(directions.map(|rounding| Format::HALF.encode(value, rounding)), bits);
        }
        assert_eq!(Format::DOUBLE.fused([1.0, 1.0, -1e-300], 0, Rounding::Zero), 1f64.next_down());
    }
}
