//! Element formats of buffers, images and targets.

use emu_isa::Isa;
use serde::{Deserialize, Serialize};

/// What a channel's bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Number {
    /// A fraction from 0 to 1.
    Unorm,
    /// A fraction from -1 to 1.
    Snorm,
    /// An unsigned integer, read as a float.
    Uscaled,
    /// A signed integer, read as a float.
    Sscaled,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// gfx7 only: `(2x + 1) / (2^n - 1)`, a signed fraction without a zero.
    SnormOgl,
    /// A float. Those of 10 and 11 bits have no sign.
    Float,
    /// A fraction with the sRGB curve; alpha is linear.
    Srgb,
}

impl Number {
    /// In the order of gfx7's NUM_FORMAT.
    const CODES: [Self; 8] =
        [Self::Unorm, Self::Snorm, Self::Uscaled, Self::Sscaled, Self::Uint, Self::Sint, Self::SnormOgl, Self::Float];

    /// Whether shaders see integers, not floats.
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Sint)
    }
}

macro_rules! layouts {
    ($($name:ident = $code:literal, $bytes:literal, $bits:expr;)*) => {
        /// How an element's bits divide into channels. Names list channels from the lowest bit up, which is the
        /// reverse of the hardware's names. The discriminant is gfx7's DATA_FORMAT.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Layout {$(
            #[doc = concat!(stringify!($bytes), " bytes an element or block.")]
            $name = $code,
        )*}

        impl Layout {
            /// Decodes gfx7's DATA_FORMAT.
            #[inline]
            pub const fn decode(code: u32) -> Option<Self> {
                match code {
                    $($code => Some(Self::$name),)*
                    _ => None,
                }
            }

            /// The bytes in an element, or in a block of a compressed layout.
            pub const fn bytes(self) -> u32 {
                match self { $(Self::$name => $bytes,)* }
            }

            /// Each channel's width, from the lowest bit up. Empty where texels share their bits.
            pub const fn bits(self) -> &'static [u8] {
                match self { $(Self::$name => &$bits,)* }
            }
        }
    };
}

layouts! {
    X8 = 1, 1, [8];
    X16 = 2, 2, [16];
    X8Y8 = 3, 2, [8, 8];
    X32 = 4, 4, [32];
    X16Y16 = 5, 4, [16, 16];
    X11Y11Z10 = 6, 4, [11, 11, 10];
    X10Y11Z11 = 7, 4, [10, 11, 11];
    X2Y10Z10W10 = 8, 4, [2, 10, 10, 10];
    X10Y10Z10W2 = 9, 4, [10, 10, 10, 2];
    X8Y8Z8W8 = 10, 4, [8, 8, 8, 8];
    X32Y32 = 11, 8, [32, 32];
    X16Y16Z16W16 = 12, 8, [16, 16, 16, 16];
    X32Y32Z32 = 13, 12, [32, 32, 32];
    X32Y32Z32W32 = 14, 16, [32, 32, 32, 32];
    X5Y6Z5 = 16, 2, [5, 6, 5];
    X5Y5Z5W1 = 17, 2, [5, 5, 5, 1];
    X1Y5Z5W5 = 18, 2, [1, 5, 5, 5];
    X4Y4Z4W4 = 19, 2, [4, 4, 4, 4];
    X24Y8 = 20, 4, [24, 8];
    X8Y24 = 21, 4, [8, 24];
    X32Y8 = 22, 8, [32, 8];
    GbGr = 32, 4, [];
    BgRg = 33, 4, [];
    X9Y9Z9E5 = 34, 4, [9, 9, 9];
    Bc1 = 35, 8, [];
    Bc2 = 36, 16, [];
    Bc3 = 37, 16, [];
    Bc4 = 38, 8, [];
    Bc5 = 39, 16, [];
    Bc6 = 40, 16, [];
    Bc7 = 41, 16, [];
    X4Y4 = 57, 1, [4, 4];
}

impl Layout {
    /// The channels that a read gives.
    pub const fn channels(self) -> u32 {
        match self {
            Self::Bc4 => 1,
            Self::Bc5 => 2,
            Self::Bc6 | Self::GbGr | Self::BgRg => 3,
            Self::Bc1 | Self::Bc2 | Self::Bc3 | Self::Bc7 => 4,
            _ => self.bits().len() as u32,
        }
    }

    /// The layout whose channels show the bits of an element of this size as plain integers.
    pub fn raw(self) -> Option<Self> {
        [Self::X8, Self::X16, Self::X32, Self::X32Y32, Self::X32Y32Z32W32]
            .into_iter()
            .find(|raw| raw.bytes() == self.bytes())
    }

    /// The exported component, from 0 to 3, that a colour target with this COMP_SWAP stores in each channel.
    /// Places past its last channel keep their own number.
    pub const fn swapped(self, swap: u32) -> [u8; 4] {
        let orders = match self.channels() {
            1 => [[1, 1, 2, 3], [2, 1, 2, 3], [3, 1, 2, 3]],
            2 => [[0, 3, 2, 3], [1, 0, 2, 3], [3, 0, 2, 3]],
            3 => [[0, 1, 3, 3], [2, 1, 0, 3], [3, 2, 1, 3]],
            _ => [[2, 1, 0, 3], [3, 2, 1, 0], [3, 0, 1, 2]],
        };
        if swap == 0 { [0, 1, 2, 3] } else { orders[(swap as usize - 1) % 3] }
    }

    /// Whether the pixel shader applies this COMP_SWAP, because no Vulkan format has its order.
    pub const fn is_swapped_by_shader(self, swap: u32) -> bool {
        !matches!(
            (self, swap),
            (_, 0)
                | (Self::X8Y8Z8W8 | Self::X10Y10Z10W2 | Self::X5Y5Z5W1, 1)
                | (Self::X5Y6Z5, 2)
                | (Self::X1Y5Z5W5, 2 | 3)
                | (Self::X4Y4Z4W4, _)
        )
    }
}

/// A layout and what its channels mean. BC6 is `Unorm` without a sign and `Snorm` with one, as on gfx7.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Format {
    /// How the bits divide into channels.
    pub layout: Layout,
    /// What each channel means.
    pub number: Number,
}

/// RDNA numbers formats in runs: a first code, a layout, and the number class of each code.
const RDNA_RUNS: &[(usize, Layout, &[Number])] = {
    use Layout::*;
    use Number::*;
    const FIXED: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
    const ANY: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
    const WIDE: &[Number] = &[Uint, Sint, Float];
    &[
        (1, X8, FIXED),
        (7, X16, ANY),
        (14, X8Y8, FIXED),
        (20, X32, WIDE),
        (23, X16Y16, ANY),
        (30, X11Y11Z10, ANY),
        (37, X10Y11Z11, ANY),
        (44, X2Y10Z10W10, FIXED),
        (50, X10Y10Z10W2, FIXED),
        (56, X8Y8Z8W8, FIXED),
        (62, X32Y32, WIDE),
        (65, X16Y16Z16W16, ANY),
        (72, X32Y32Z32, WIDE),
        (75, X32Y32Z32W32, WIDE),
        (128, X8, &[Srgb]),
        (129, X8Y8, &[Srgb]),
        (130, X8Y8Z8W8, &[Srgb]),
        (132, X9Y9Z9E5, &[Float]),
        (133, X5Y6Z5, &[Unorm]),
        (134, X5Y5Z5W1, &[Unorm]),
        (135, X1Y5Z5W5, &[Unorm]),
        (136, X4Y4Z4W4, &[Unorm]),
        (137, X4Y4, &[Unorm]),
        (140, X32, &[Float]),
        (141, X24Y8, &[Unorm, Uint]),
        (143, X8Y24, &[Unorm, Uint]),
        (145, X32Y8, &[Uint, Float]),
        (147, GbGr, &[Unorm, Snorm, Uint, Srgb]),
        (151, BgRg, &[Unorm, Snorm, Uint, Srgb]),
        (169, Bc1, &[Unorm, Srgb]),
        (171, Bc2, &[Unorm, Srgb]),
        (173, Bc3, &[Unorm, Srgb]),
        (175, Bc4, &[Unorm, Snorm]),
        (177, Bc5, &[Unorm, Snorm]),
        (179, Bc6, &[Unorm, Snorm]),
        (181, Bc7, &[Unorm, Srgb]),
    ]
};

static RDNA_FORMATS: [Option<Format>; 183] = {
    let mut table = [None; 183];
    let mut run = 0;
    while run < RDNA_RUNS.len() {
        let (first, layout, numbers) = RDNA_RUNS[run];
        let mut index = 0;
        while index < numbers.len() {
            assert!(table[first + index].is_none(), "two formats share a code");
            table[first + index] = Some(Format { layout, number: numbers[index] });
            index += 1;
        }
        run += 1;
    }
    table
};

impl Format {
    /// From gfx7's DATA_FORMAT and NUM_FORMAT.
    #[inline]
    pub fn gfx7(data_format: u32, num_format: u32) -> Option<Self> {
        let number = if num_format == 9 { Number::Srgb } else { *Number::CODES.get(num_format as usize)? };
        Some(Self { layout: Layout::decode(data_format)?, number })
    }

    /// From RDNA's unified number, which buffers and images share.
    #[inline]
    pub fn rdna(code: u32) -> Option<Self> {
        *RDNA_FORMATS.get(code as usize)?
    }

    /// From the value of [`crate::BufferDescriptor::FORMAT`].
    #[inline]
    pub fn of_buffer(isa: Isa, field: u32) -> Option<Self> {
        if isa.is_rdna() { Self::rdna(field) } else { Self::gfx7(field >> 3, field & 7) }
    }

    /// From the seven format bits of a `tbuffer` instruction, where gfx7 has DFMT below NFMT.
    #[inline]
    pub fn of_instruction(isa: Isa, field: u32) -> Option<Self> {
        if isa.is_rdna() { Self::rdna(field) } else { Self::gfx7(field & 15, field >> 4) }
    }

    /// From the value of [`crate::ImageDescriptor::format_field`].
    #[inline]
    pub fn of_image(isa: Isa, field: u32) -> Option<Self> {
        if isa.is_rdna() { Self::rdna(field) } else { Self::gfx7(field & 63, field >> 6) }
    }

    /// From the value of a colour target's CB_COLOR0_INFO.
    #[inline]
    pub fn of_color_target(info: u32) -> Option<Self> {
        use crate::reg::CB_COLOR0_INFO::{FORMAT, NUMBER_TYPE};
        let layout = match FORMAT.of(info) {
            24 => Layout::X9Y9Z9E5,
            code => Layout::decode(code)?,
        };
        let number = match Number::CODES[NUMBER_TYPE.of(info) as usize] {
            Number::SnormOgl => Number::Srgb,
            number => number,
        };
        Some(Self { layout, number })
    }
}
