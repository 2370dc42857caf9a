//! The immediates of the image operations.

use emu_guest::{Field, Number};
use emu_spirv::spv::ImageFormat;

use crate::ViewType;

/// Two bits that say how a shader reads such texels: as floats, or as integers of either sign.
#[inline]
pub fn number_code(number: Number) -> u32 {
    u32::from(number == Number::Uint) + 2 * u32::from(number == Number::Sint)
}

/// `Float`, `Uint` or `Sint`.
#[inline]
pub fn number_of_code(code: u32) -> Number {
    [Number::Float, Number::Uint, Number::Sint, Number::Float][code as usize]
}

/// How an [`Op::Image`](super::Op::Image) is viewed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage(pub u32);

impl Usage {
    const VIEW: Field = Field::new(0, 0, 3);
    const NUMBER: Field = Field::new(0, 3, 2);
    const MULTISAMPLED: Field = Field::new(0, 5, 1);
    const RAW: Field = Field::new(0, 6, 1);
    const DEPTH: Field = Field::new(0, 7, 1);
    /// One more than the level of a storage image.
    const STORAGE: Field = Field::new(0, 8, 5);
    const FORMAT: Field = Field::new(0, 13, 6);
    const DEGAMMA: Field = Field::new(0, 19, 1);
    const WIDE: Field = Field::new(0, 20, 1);

    pub fn new(view: ViewType, number: Number, multisampled: bool) -> Self {
        Self(Self::MULTISAMPLED.with(view as u32, multisampled.into())).with_number(number)
    }

    fn with_number(self, number: Number) -> Self {
        Self(Self::NUMBER.with(self.0, number_code(number)))
    }

    pub fn cube(self, layered: bool) -> Self {
        Self(Self::VIEW.with(self.0, if layered { ViewType::CubeArray } else { ViewType::Cube } as u32))
    }

    pub fn depth(self, compared: bool) -> Self {
        Self(Self::DEPTH.with(self.0, compared.into()))
    }

    pub fn degamma(self, forced: bool) -> Self {
        Self(Self::DEGAMMA.with(self.0, forced.into()))
    }

    pub fn wide(self, wide: bool) -> Self {
        Self(Self::WIDE.with(self.0, wide.into()))
    }

    /// With each texel's bits as integers.
    pub fn raw(self, number: Number) -> Self {
        Self(Self::RAW.with(self.0, 1)).with_number(number)
    }

    pub fn storage(self, level: u32, format: Option<ImageFormat>) -> Self {
        Self(Self::FORMAT.with(Self::STORAGE.with(self.0, level + 1), format.map_or(0, |format| format as u32)))
    }

    pub fn view(self) -> ViewType {
        use ViewType::*;
        [D1, D1Array, D2, D2Array, D3, Cube, CubeArray, D2][Self::VIEW.of(self.0) as usize]
    }

    pub fn number(self) -> Number {
        number_of_code(Self::NUMBER.of(self.0))
    }

    pub fn is_multisampled(self) -> bool {
        Self::MULTISAMPLED.of(self.0) != 0
    }

    pub fn is_raw(self) -> bool {
        Self::RAW.of(self.0) != 0
    }

    pub fn is_degamma(self) -> bool {
        Self::DEGAMMA.of(self.0) != 0
    }

    pub fn is_wide(self) -> bool {
        Self::WIDE.of(self.0) != 0
    }

    pub fn is_depth(self) -> bool {
        Self::DEPTH.of(self.0) != 0
    }

    pub fn storage_level(self) -> Option<u32> {
        Self::STORAGE.of(self.0).checked_sub(1)
    }

    pub fn format(self) -> ImageFormat {
        ImageFormat::from_u32(Self::FORMAT.of(self.0)).unwrap_or(ImageFormat::Unknown)
    }
}

/// Which operands follow the coordinates of a sample or gather, in this order, and its constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampling(pub u32);

impl Sampling {
    pub const BIAS: u32 = 1;
    pub const LOD: u32 = 1 << 1;
    /// Two vectors.
    pub const GRADIENTS: u32 = 1 << 2;
    pub const REFERENCE: u32 = 1 << 3;
    pub const LEAST_LOD: u32 = 1 << 4;
    /// A vector of integers.
    pub const OFFSET: u32 = 1 << 5;
    const COMPONENT: Field = Field::new(0, 6, 2);
    /// As the guest packs them: six bits in each byte.
    const CONSTANT_OFFSETS: Field = Field::new(0, 8, 24);

    /// Whether every device can sample at these packed offsets.
    pub fn offset_fits(packed: u32) -> bool {
        Self::default().with_offset(packed, 3).offsets().iter().all(|offset| (-8..8).contains(offset))
    }

    pub fn with_offset(self, packed: u32, axes: usize) -> Self {
        Self(Self::CONSTANT_OFFSETS.with(self.0, packed & 0x3f_3f3f >> (24 - 8 * axes)))
    }

    pub fn with_component(self, component: u32) -> Self {
        Self(Self::COMPONENT.with(self.0, component))
    }

    pub fn offsets(self) -> [i32; 3] {
        [0, 8, 16].map(|shift| Field::new(0, Self::CONSTANT_OFFSETS.shift + shift, 6).signed(self.0))
    }

    pub fn component(self) -> u32 {
        Self::COMPONENT.of(self.0)
    }
}
