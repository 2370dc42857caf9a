//! The T#.

use emu_isa::Isa;
use serde::{Deserialize, Serialize};

use crate::{Field, Format, Select};

/// The shape of an image view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageKind {
    /// A row.
    D1,
    /// A plane.
    D2,
    /// A volume.
    D3,
    /// One cube or an array of them, six layers each.
    Cube,
    /// An array of rows.
    D1Array,
    /// An array of planes.
    D2Array,
    /// A multisampled plane.
    D2Msaa,
    /// An array of multisampled planes.
    D2MsaaArray,
}

impl ImageKind {
    /// Decodes [`ImageDescriptor::TYPE`]. Values below 8 are not images.
    #[inline]
    pub const fn decode(bits: u32) -> Option<Self> {
        use ImageKind::*;
        match bits {
            8..16 => Some([D1, D2, D3, Cube, D1Array, D2Array, D2Msaa, D2MsaaArray][bits as usize - 8]),
            _ => None,
        }
    }

    /// Whether it has samples in place of mip levels.
    pub const fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Msaa | Self::D2MsaaArray)
    }

    /// Whether it can have more than one layer.
    pub const fn is_layered(self) -> bool {
        matches!(self, Self::Cube | Self::D1Array | Self::D2Array | Self::D2MsaaArray)
    }
}

/// A T#: a view of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageDescriptor(pub [u32; 8]);

impl ImageDescriptor {
    /// Bits 39:8 of the address.
    pub const BASE_LO: Field = Field::new(0, 0, 32);
    /// Bits 47:40 of the address.
    pub const BASE_HI: Field = Field::new(1, 0, 8);
    /// The least level of detail, in 4.8 fixed point.
    pub const MIN_LOD: Field = Field::new(1, 8, 12);
    /// gfx7: DATA_FORMAT and NUM_FORMAT.
    pub const GFX7_FORMAT: Field = Field::new(1, 20, 10);
    /// RDNA: the unified format.
    pub const RDNA_FORMAT: Field = Field::new(1, 20, 9);
    /// gfx7: the width less 1.
    pub const GFX7_WIDTH: Field = Field::new(2, 0, 14);
    /// RDNA: bits 1:0 of the width less 1.
    pub const RDNA_WIDTH_LO: Field = Field::new(1, 30, 2);
    /// RDNA: bits 13:2 of the width less 1.
    pub const RDNA_WIDTH_HI: Field = Field::new(2, 0, 12);
    /// The height less 1.
    pub const HEIGHT: Field = Field::new(2, 14, 14);
    /// See [`Select::decode`].
    pub const DST_SEL: Field = Select::ALL;
    /// The view's first mip level.
    pub const BASE_LEVEL: Field = Field::new(3, 12, 4);
    /// The view's last mip level, or the logarithm of its samples.
    pub const LAST_LEVEL: Field = Field::new(3, 16, 4);
    /// gfx7's TILING_INDEX or RDNA's SW_MODE.
    pub const TILING: Field = Field::new(3, 20, 5);
    /// See [`ImageKind::decode`].
    pub const TYPE: Field = Field::new(3, 28, 4);
    /// A volume's depth less 1. On RDNA, also an array's last layer.
    pub const DEPTH: Field = Field::new(4, 0, 13);
    /// gfx7: the first layer.
    pub const GFX7_BASE_ARRAY: Field = Field::new(5, 0, 13);
    /// gfx7: the last layer.
    pub const GFX7_LAST_ARRAY: Field = Field::new(5, 13, 13);
    /// RDNA: the first layer.
    pub const RDNA_BASE_ARRAY: Field = Field::new(4, 16, 13);

    /// The field that [`Format::of_image`] decodes.
    #[inline]
    pub const fn format_field(isa: Isa) -> Field {
        if isa.is_rdna() { Self::RDNA_FORMAT } else { Self::GFX7_FORMAT }
    }

    /// The fields that hold the first and the last layer.
    #[inline]
    pub const fn layer_fields(isa: Isa) -> [Field; 2] {
        if isa.is_rdna() {
            [Self::RDNA_BASE_ARRAY, Self::DEPTH]
        } else {
            [Self::GFX7_BASE_ARRAY, Self::GFX7_LAST_ARRAY]
        }
    }

    /// One of the fields above.
    #[inline]
    pub const fn get(&self, field: Field) -> u32 {
        field.get(&self.0)
    }

    /// The image's base address.
    #[inline]
    pub const fn address(&self) -> u64 {
        (self.get(Self::BASE_LO) as u64) << 8 | (self.get(Self::BASE_HI) as u64) << 40
    }

    /// The view's shape; none in a null descriptor.
    #[inline]
    pub const fn kind(&self) -> Option<ImageKind> {
        ImageKind::decode(self.get(Self::TYPE))
    }

    /// The view's format, if it names one.
    #[inline]
    pub fn format(&self, isa: Isa) -> Option<Format> {
        Format::of_image(isa, self.get(Self::format_field(isa)))
    }

    /// What a load or sample puts in each component.
    #[inline]
    pub fn selects(&self) -> [Select; 4] {
        Select::decode(self.get(Self::DST_SEL))
    }

    /// The width, height and depth of the image's level 0.
    #[inline]
    pub fn extent(&self, isa: Isa) -> [u32; 3] {
        let width = match isa.is_rdna() {
            true => self.get(Self::RDNA_WIDTH_LO) | self.get(Self::RDNA_WIDTH_HI) << 2,
            false => self.get(Self::GFX7_WIDTH),
        };
        let depth = if self.kind() == Some(ImageKind::D3) { self.get(Self::DEPTH) } else { 0 };
        [width + 1, self.get(Self::HEIGHT) + 1, depth + 1]
    }

    /// The view's first mip level and its number of levels.
    #[inline]
    pub fn levels(&self) -> (u32, u32) {
        if self.kind().is_some_and(ImageKind::is_multisampled) {
            return (0, 1);
        }
        let first = self.get(Self::BASE_LEVEL);
        (first, self.get(Self::LAST_LEVEL).saturating_sub(first) + 1)
    }

    /// The view's first layer and its number of layers. A cube has six.
    #[inline]
    pub fn layers(&self, isa: Isa) -> (u32, u32) {
        let [first, last] = Self::layer_fields(isa).map(|field| self.get(field));
        match self.kind() {
            Some(kind) if kind.is_layered() => (first, last.saturating_sub(first) + 1),
            Some(ImageKind::D3) => (0, 1),
            _ => (first, 1),
        }
    }

    /// The samples in each texel.
    #[inline]
    pub fn samples(&self) -> u32 {
        if self.kind().is_some_and(ImageKind::is_multisampled) { 1 << self.get(Self::LAST_LEVEL) } else { 1 }
    }
}
