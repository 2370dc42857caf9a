//! The little of a T# or S# that changes the code. A plan computes it at each draw, and a guard compares it.

use emu_guest::{Field, Format, ImageDescriptor as T, ImageKind, Layout, Number, SamplerDescriptor as S, Select};
use serde::{Deserialize, Serialize};

use crate::ir::{number_code, number_of_code};

/// What a [`Question::Image`] asks beside the kind and the number class.
pub(crate) mod ask {
    pub const SWIZZLE: u8 = 1;
    pub const FORMAT: u8 = 1 << 1;
    /// The format, if Vulkan has no storage image like it.
    pub const FOREIGN_FORMAT: u8 = 1 << 2;
    /// The number of levels.
    pub const LEVELS: u8 = 1 << 3;
    /// Whether there are several levels.
    pub const MIPPED: u8 = 1 << 4;
    /// Whether MIN_LOD lies past the first level.
    pub const RAISED: u8 = 1 << 5;
}

/// The bits of an S#'s class.
pub(crate) mod sampling {
    /// Set in every class, since 0 stands for no descriptor.
    pub const PRESENT: u8 = 1;
    pub const UNNORMALISED: u8 = 1 << 1;
    /// It has an address mode that Vulkan lacks.
    pub const FOREIGN_WRAP: u8 = 1 << 2;
    /// A level of detail of 0 does not select the first level.
    pub const RAISED: u8 = 1 << 3;
    pub const ANISOTROPIC: u8 = 1 << 4;
    pub const DEGAMMA: u8 = 1 << 5;
    /// It filters along z, and not along x and y, or the other way round.
    pub const SPLIT_FILTER: u8 = 1 << 6;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Question {
    /// With [`ask`] bits. The answer is an [`ImageClass`].
    Image { rdna: bool, asked: u8 },
    /// With the [`sampling`] bits that the answer may have.
    Sampler(u8),
}

impl Question {
    /// The length of the descriptor.
    pub const fn dwords(self) -> usize {
        if matches!(self, Self::Image { .. }) { 8 } else { 4 }
    }

    /// The class of a descriptor that begins with these dwords, or 0 if it is null or junk.
    #[inline]
    pub fn answer(self, dwords: [u32; 4]) -> u32 {
        match self {
            Self::Image { rdna, asked } => ImageClass::of(dwords, rdna, asked).map_or(0, |class| class.0),
            Self::Sampler(asked) => (sampler_class(S(dwords), asked) & asked | sampling::PRESENT).into(),
        }
    }
}

#[inline]
fn sampler_class(sampler: S, asked: u8) -> u8 {
    let bit = |holds: bool, bit: u8| u8::from(holds) * bit;
    let raised = asked & sampling::RAISED != 0
        && sampler.get(S::MIP_FILTER) != 0
        && sampler.lod_bias().max(sampler.lod_range()[0]) >= 0.5;
    let (depth, planar) = (sampler.get(S::Z_FILTER), [S::XY_MAG_FILTER, S::XY_MIN_FILTER]);
    let split = depth != 0 && planar.iter().any(|&filter| (sampler.get(filter) & 1 != 0) != (depth == 2));
    bit(sampler.get(S::FORCE_UNNORMALIZED) != 0, sampling::UNNORMALISED)
        | bit(S::CLAMP.iter().any(|&axis| matches!(sampler.get(axis), 4 | 5 | 7)), sampling::FOREIGN_WRAP)
        | bit(sampler.get(S::FORCE_DEGAMMA) != 0, sampling::DEGAMMA)
        | bit(split, sampling::SPLIT_FILTER)
        | bit(raised, sampling::RAISED)
        | bit(sampler.get(S::MAX_ANISO_RATIO) != 0, sampling::ANISOTROPIC)
}

/// What was asked of a T#. What was not asked is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ImageClass(pub u32);

impl ImageClass {
    pub const TYPE: Field = Field::new(0, 0, 4);
    const NUMBER: Field = Field::new(0, 4, 2);
    pub const SWIZZLE: Field = Field::new(0, 6, 12);
    pub const FORMAT: Field = Field::new(0, 18, 10);
    /// The levels after the first. For `MIPPED` and `RAISED` it is the answer.
    pub const MORE_LEVELS: Field = Field::new(0, 28, 4);

    #[inline]
    fn of([first, second, third, fourth]: [u32; 4], rdna: bool, asked: u8) -> Option<Self> {
        let image = T([first, second, third, fourth, 0, 0, 0, 0]);
        image.kind()?;
        let code = image.get(if rdna { T::RDNA_FORMAT } else { T::GFX7_FORMAT });
        let format = decode_format(rdna, code)?;
        let class = Self::NUMBER.with(image.get(T::TYPE), number_code(format.number));
        if asked == 0 {
            return Some(Self(class));
        }
        let (asks, (first_level, levels)) = (|bit: u8| asked & bit != 0, image.levels());
        let names_format = asks(ask::FORMAT) || asks(ask::FOREIGN_FORMAT) && storage_format(format).is_none();
        let raised = asks(ask::RAISED) && image.get(T::MIN_LOD) > 256 * first_level;
        let more_levels =
            if asks(ask::LEVELS) { levels - 1 } else { (levels - 1).min((raised || asks(ask::MIPPED)).into()) };
        let class = Self::SWIZZLE.with(class, if asks(ask::SWIZZLE) { image.get(T::DST_SEL) } else { 0 });
        let class = Self::FORMAT.with(class, if names_format { code } else { 0 });
        Some(Self(Self::MORE_LEVELS.with(class, more_levels)))
    }

    pub fn kind(self) -> ImageKind {
        ImageKind::decode(Self::TYPE.of(self.0)).unwrap_or(ImageKind::D2)
    }

    /// `Float`, `Uint` or `Sint`.
    pub fn number(self) -> Number {
        number_of_code(Self::NUMBER.of(self.0))
    }

    pub fn selects(self) -> [Select; 4] {
        Select::decode(Self::SWIZZLE.of(self.0))
    }

    pub fn format(self, rdna: bool) -> Option<Format> {
        decode_format(rdna, Self::FORMAT.of(self.0))
    }

    pub fn more_levels(self) -> u32 {
        Self::MORE_LEVELS.of(self.0)
    }
}

#[inline]
fn decode_format(rdna: bool, code: u32) -> Option<Format> {
    Format::of_image(if rdna { emu_isa::Isa::Ps5 } else { emu_isa::Isa::Gfx7 }, code)
}

/// SPIR-V's name for a format, if a storage image can have it.
pub(crate) fn storage_format(format: Format) -> Option<emu_spirv::spv::ImageFormat> {
    use emu_spirv::spv::ImageFormat::*;
    let by_number = match format.layout {
        Layout::X8 => [R8, R8Snorm, R8ui, R8i, Unknown],
        Layout::X8Y8 => [Rg8, Rg8Snorm, Rg8ui, Rg8i, Unknown],
        Layout::X8Y8Z8W8 => [Rgba8, Rgba8Snorm, Rgba8ui, Rgba8i, Unknown],
        Layout::X16 => [R16, R16Snorm, R16ui, R16i, R16f],
        Layout::X16Y16 => [Rg16, Rg16Snorm, Rg16ui, Rg16i, Rg16f],
        Layout::X16Y16Z16W16 => [Rgba16, Rgba16Snorm, Rgba16ui, Rgba16i, Rgba16f],
        Layout::X32 => [Unknown, Unknown, R32ui, R32i, R32f],
        Layout::X32Y32 => [Unknown, Unknown, Rg32ui, Rg32i, Rg32f],
        Layout::X32Y32Z32W32 => [Unknown, Unknown, Rgba32ui, Rgba32i, Rgba32f],
        Layout::X11Y11Z10 => [Unknown, Unknown, Unknown, Unknown, R11fG11fB10f],
        Layout::X10Y10Z10W2 => [Rgb10A2, Unknown, Rgb10a2ui, Unknown, Unknown],
        _ => return None,
    };
    let numbers = [Number::Unorm, Number::Snorm, Number::Uint, Number::Sint, Number::Float];
    Some(by_number[numbers.iter().position(|&number| number == format.number)?]).filter(|&name| name != Unknown)
}
