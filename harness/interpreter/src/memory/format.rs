//! The formats of buffer elements and texels, and their conversion to and from registers.

use crate::float::{Format, Rounding, power_of_two};
use crate::{Fault, field, ones, signed};

/// How a channel's bits are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    /// Signed and normalised, with no code for zero.
    SnormOgl,
    Float,
    Srgb,
}

/// GCN's data format, which also serves for RDNA, and a number format.
#[derive(Clone, Copy)]
pub struct TexelFormat {
    data: u32,
    pub number: Number,
}

const SHARED_EXPONENT: u32 = 34;
const BC1: u32 = 35;
const BC4: u32 = 38;
const BC5: u32 = 39;
const BC6: u32 = 40;
const BC7: u32 = 41;

/// The widths of the channels from bit 0 up; none for a compressed or unknown format.
fn channel_widths(data: u32) -> &'static [u32] {
    match data {
        1 => &[8],
        2 => &[16],
        3 => &[8, 8],
        4 => &[32],
        5 => &[16, 16],
        6 => &[11, 11, 10],
        7 => &[10, 11, 11],
        8 => &[2, 10, 10, 10],
        9 => &[10, 10, 10, 2],
        10 => &[8, 8, 8, 8],
        11 => &[32, 32],
        12 => &[16, 16, 16, 16],
        13 => &[32, 32, 32],
        14 => &[32, 32, 32, 32],
        16 => &[5, 6, 5],
        17 => &[5, 5, 5, 1],
        18 => &[1, 5, 5, 5],
        19 => &[4, 4, 4, 4],
        20 => &[24, 8],
        21 => &[8, 24],
        SHARED_EXPONENT => &[9, 9, 9, 5],
        57 => &[4, 4],
        _ => &[],
    }
}

/// RDNA numbers its formats in runs: the first number, the data format, and GCN's number formats in order.
const RUNS: &[(u32, u32, &[u32])] = {
    const FIXED: &[u32] = &[0, 1, 2, 3, 4, 5];
    const ALL: &[u32] = &[0, 1, 2, 3, 4, 5, 7];
    const WIDE: &[u32] = &[4, 5, 7];
    &[
        (1, 1, FIXED),
        (7, 2, ALL),
        (14, 3, FIXED),
        (20, 4, WIDE),
        (23, 5, ALL),
        (30, 6, ALL),
        (37, 7, ALL),
        (44, 8, FIXED),
        (50, 9, FIXED),
        (56, 10, FIXED),
        (62, 11, WIDE),
        (65, 12, ALL),
        (72, 13, WIDE),
        (75, 14, WIDE),
        (128, 1, &[9]),
        (129, 3, &[9]),
        (130, 10, &[9]),
        (132, SHARED_EXPONENT, &[7]),
        (133, 16, &[0]),
        (134, 17, &[0]),
        (135, 18, &[0]),
        (136, 19, &[0]),
        (137, 57, &[0]),
        (140, 4, &[7]),
        (141, 20, &[0, 4]),
        (143, 21, &[0, 4]),
        (169, BC1, &[0, 9]),
        (171, 36, &[0, 9]),
        (173, 37, &[0, 9]),
        (175, BC4, &[0, 1]),
        (177, BC5, &[0, 1]),
        (179, BC6, &[0, 1]),
        (181, BC7, &[0, 9]),
    ]
};

impl TexelFormat {
    /// From GCN's two fields. `None` is the format of an unbound resource.
    pub fn split(data: u32, number: u32) -> Result<Option<Self>, Fault> {
        use Number::*;
        let numbers = [Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, SnormOgl, Float];
        let known = numbers.get(number as usize).copied().or((number == 9).then_some(Srgb));
        let format = Self { data, number: known.ok_or(Fault::Field("number format", number))? };
        let widths = channel_widths(data);
        match data {
            0 => Ok(None),
            _ if widths.is_empty() && !format.is_compressed() => Err(Fault::Field("data format", data)),
            _ if format.number == Float && data != SHARED_EXPONENT && widths.iter().any(|&width| width < 10) => {
                Err(Fault::Field("a float in data format", data))
            }
            _ => Ok(Some(format)),
        }
    }

    /// From RDNA's one field.
    pub fn unified(code: u32) -> Result<Option<Self>, Fault> {
        let found = RUNS
            .iter()
            .find_map(|&(first, data, numbers)| Some((data, *numbers.get(code.checked_sub(first)? as usize)?)));
        match found {
            Some((data, number)) => Self::split(data, number),
            None if code == 0 => Ok(None),
            None => Err(Fault::Field("format", code)),
        }
    }

    pub fn is_compressed(self) -> bool {
        (BC1..=BC7).contains(&self.data)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.number, Number::Uint | Number::Sint)
    }

    /// The bytes of an element or a compressed block.
    pub fn bytes(self) -> usize {
        match self.data {
            BC1 | BC4 => 8,
            _ if self.is_compressed() => 16,
            _ => channel_widths(self.data).iter().sum::<u32>() as usize / 8,
        }
    }

    /// The register value of a constant 1.
    pub fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// Each channel's index, first bit and width.
    fn channels(self) -> impl Iterator<Item = (usize, u32, u32)> {
        let widths = channel_widths(self.data);
        widths.iter().enumerate().map(move |(index, &width)| (index, widths[..index].iter().sum(), width))
    }

    /// The register values of an element. Missing channels are 0, but a missing fourth is 1.
    pub fn unpack(self, element: u128) -> [u32; 4] {
        let mut values = [0, 0, 0, self.one()];
        for (index, first, width) in self.channels() {
            let bits = (element >> first) as u64 & ones(width);
            let (most, signed) = (ones(width) as f64, signed(bits, width));
            let real = match self.number {
                _ if self.data == SHARED_EXPONENT && index == 3 => 1.0,
                _ if self.data == SHARED_EXPONENT => bits as f64 * power_of_two((element >> 27) as i32 - 24),
                Number::Uint | Number::Sint => {
                    values[index] = if self.number == Number::Sint { signed as u32 } else { bits as u32 };
                    continue;
                }
                Number::Srgb if index < 3 => to_linear(bits as f64 / most),
                Number::Unorm | Number::Srgb => bits as f64 / most,
                Number::Snorm => (signed as f64 / ones(width - 1) as f64).max(-1.0),
                Number::SnormOgl => (2 * signed + 1) as f64 / most,
                Number::Uscaled => bits as f64,
                Number::Sscaled => signed as f64,
                Number::Float => float_format(width).decode(bits),
            };
            values[index] = single(real);
        }
        values
    }

    /// A GCN buffer load reads a last channel of two bits as unsigned. Drivers add code to restore its sign.
    pub fn unpack_on_gcn(self, element: u128) -> [u32; 4] {
        let number = match (channel_widths(self.data), self.number) {
            ([.., 2], Number::Snorm) => Number::Unorm,
            ([.., 2], Number::Sscaled) => Number::Uscaled,
            ([.., 2], Number::Sint) => Number::Uint,
            _ => self.number,
        };
        let ([x, y, z, _], [.., w]) = (self.unpack(element), Self { number, ..self }.unpack(element));
        [x, y, z, w]
    }

    /// The element that stores these register values. Each is clamped to what its channel can hold.
    pub fn pack(self, values: [u32; 4]) -> u128 {
        let reals = values.map(|bits| Format::SINGLE.decode(bits.into()));
        if self.data == SHARED_EXPONENT {
            return pack_shared_exponent(reals);
        }
        let channel = |(index, first, width): (usize, u32, u32)| {
            let (real, most, half) = (reals[index], ones(width) as i64, ones(width - 1) as i64);
            let nearest = |value: f64| value.round_ties_even() as i64;
            let code = match self.number {
                Number::Uint => i64::from(values[index]).min(most),
                Number::Sint => i64::from(values[index] as i32).clamp(!half, half),
                Number::Srgb if index < 3 => nearest(from_linear(real) * most as f64).clamp(0, most),
                Number::Unorm | Number::Srgb => nearest(real * most as f64).clamp(0, most),
                // The only tie is at a half, which goes away from zero.
                Number::Snorm => ((real * half as f64).round() as i64).clamp(-half, half),
                Number::SnormOgl => nearest((real * most as f64 - 1.0) / 2.0).clamp(!half, half),
                Number::Uscaled => nearest(real).clamp(0, most),
                Number::Sscaled => nearest(real).clamp(!half, half),
                Number::Float if width >= 16 => float_format(width).encode(real, Rounding::Nearest) as i64,
                Number::Float if real < 0.0 => 0,
                Number::Float => float_format(width).encode(real, Rounding::Zero) as i64,
            };
            u128::from(code as u64 & ones(width)) << first
        };
        self.channels().map(channel).sum()
    }

    /// A register value as 16-bit data.
    pub fn narrow(self, value: u32) -> u16 {
        let real = Format::SINGLE.decode(value.into());
        if self.is_integer() { value as u16 } else { Format::HALF.encode(real, Rounding::Nearest) as u16 }
    }

    /// Channels of eight bits and the compressed colours do.
    pub fn has_srgb_form(self) -> bool {
        matches!(self.data, 1 | 3 | 10 | 35..=37 | 41)
    }

    /// 16-bit data as a register value.
    pub fn widen(self, value: u16) -> u32 {
        match self.number {
            Number::Uint => value.into(),
            Number::Sint => value as i16 as u32,
            _ => single(Format::HALF.decode(value.into())),
        }
    }

    /// The register values of one of the 16 texels of a compressed block.
    pub fn unpack_block(self, block: &[u8], texel: usize) -> [u32; 4] {
        let (mut bytes, mut reals, signed) = ([0; 64], [0.0; 48], self.number == Number::Snorm);
        let channels = match self.data {
            BC4 => 1,
            BC5 => 2,
            BC6 => 3,
            _ => 4,
        };
        match self.data {
            BC1 => bcdec_rs::bc1(block, &mut bytes, 16),
            36 => bcdec_rs::bc2(block, &mut bytes, 16),
            37 => bcdec_rs::bc3(block, &mut bytes, 16),
            BC4 => bcdec_rs::bc4_float(block, &mut reals, 4, signed),
            BC5 => bcdec_rs::bc5_float(block, &mut reals, 8, signed),
            BC6 => bcdec_rs::bc6h_float(block, &mut reals, 12, signed),
            _ => bcdec_rs::bc7(block, &mut bytes, 16),
        }
        if channels == 4 {
            return Self { data: 10, ..self }.unpack(super::load(&bytes, 4 * texel as u64, 4).into());
        }
        let mut values = [0.0, 0.0, 0.0, 1.0];
        values[..channels].copy_from_slice(&reals[texel * channels..][..channels]);
        values.map(f32::to_bits)
    }
}

fn single(value: f64) -> u32 {
    Format::SINGLE.encode(value, Rounding::Nearest) as u32
}

/// The floats of 10 and 11 bits have no sign.
fn float_format(width: u32) -> Format {
    if width < 16 { Format { exponent: 5, fraction: width - 5 } } else { Format::of_width(width) }
}

fn to_linear(value: f64) -> f64 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

fn from_linear(value: f64) -> f64 {
    if value <= 0.0031308 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

fn pack_shared_exponent([red, green, blue, _]: [f64; 4]) -> u128 {
    let mantissas = |exponent: i32| {
        [red, green, blue].map(|value| (value.clamp(0.0, 65408.0) * power_of_two(24 - exponent) + 0.5) as u128)
    };
    let exponent = (0..31).find(|&exponent| mantissas(exponent).iter().all(|&mantissa| mantissa < 512)).unwrap_or(31);
    let [red, green, blue] = mantissas(exponent);
    red | green << 9 | blue << 18 | (exponent as u128) << 27
}

/// The four DST_SEL fields at the bottom of a descriptor's fourth dword.
#[derive(Clone, Copy)]
pub struct Swizzle(pub u32);

impl Swizzle {
    pub const IDENTITY: Self = Self(0o7654);

    fn select(self, component: usize) -> usize {
        field(self.0, 3 * component as u32, 3) as usize
    }

    /// What the shader sees of stored channels.
    pub fn apply(self, channels: [u32; 4], one: u32) -> [u32; 4] {
        std::array::from_fn(|component| match self.select(component) {
            1 => one,
            select @ 4.. => channels[select - 4],
            _ => 0,
        })
    }

    /// The channels to store so that [`Self::apply`] gives these components back.
    pub fn invert(self, components: [u32; 4]) -> [u32; 4] {
        std::array::from_fn(|channel| (0..4).find(|&at| self.select(at) == 4 + channel).map_or(0, |at| components[at]))
    }
}
