//! The S#.

use serde::{Deserialize, Serialize};

use crate::Field;

/// An S#: how an image is filtered. Its layout is the same on gfx7 and RDNA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SamplerDescriptor(pub [u32; 4]);

impl SamplerDescriptor {
    /// For x, y and z: 0 wrap, 1 mirror, 2 last texel, 4 half border, 6 border; 3, 5 and 7 mirror once first.
    pub const CLAMP: [Field; 3] = [Field::new(0, 0, 3), Field::new(0, 3, 3), Field::new(0, 6, 3)];
    /// The logarithm of the greatest anisotropy.
    pub const MAX_ANISO_RATIO: Field = Field::new(0, 9, 3);
    /// The comparison of the `_c` instructions, numbered as in Vulkan.
    pub const DEPTH_COMPARE_FUNC: Field = Field::new(0, 12, 3);
    /// Coordinates count texels.
    pub const FORCE_UNNORMALIZED: Field = Field::new(0, 15, 1);
    /// The image is read as sRGB, whatever its format says.
    pub const FORCE_DEGAMMA: Field = Field::new(0, 20, 1);
    /// Point sampling truncates in place of rounding.
    pub const TRUNC_COORD: Field = Field::new(0, 27, 1);
    /// Filtering stops at the edge of a cube's face.
    pub const DISABLE_CUBE_WRAP: Field = Field::new(0, 28, 1);
    /// 0 blends texels, 1 takes the least, 2 the greatest.
    pub const FILTER_MODE: Field = Field::new(0, 29, 2);
    /// In 4.8 fixed point.
    pub const MIN_LOD: Field = Field::new(1, 0, 12);
    /// In 4.8 fixed point.
    pub const MAX_LOD: Field = Field::new(1, 12, 12);
    /// Signed, in 6.8 fixed point.
    pub const LOD_BIAS: Field = Field::new(2, 0, 14);
    /// Bit 0 is bilinear, bit 1 anisotropic.
    pub const XY_MAG_FILTER: Field = Field::new(2, 20, 2);
    /// Bit 0 is bilinear, bit 1 anisotropic.
    pub const XY_MIN_FILTER: Field = Field::new(2, 22, 2);
    /// 0 as x and y, 1 point, 2 linear.
    pub const Z_FILTER: Field = Field::new(2, 24, 2);
    /// 0 none, 1 point, 2 linear.
    pub const MIP_FILTER: Field = Field::new(2, 26, 2);
    /// An index into the table at TA_BC_BASE_ADDR, of 16 bytes an entry.
    pub const BORDER_COLOR_PTR: Field = Field::new(3, 0, 12);
    /// 0 transparent black, 1 opaque black, 2 opaque white, 3 from the table.
    pub const BORDER_COLOR_TYPE: Field = Field::new(3, 30, 2);

    /// One of the fields above.
    #[inline]
    pub const fn get(&self, field: Field) -> u32 {
        field.get(&self.0)
    }

    /// The least and the greatest level of detail.
    pub fn lod_range(&self) -> [f32; 2] {
        [Self::MIN_LOD, Self::MAX_LOD].map(|field| self.get(field) as f32 / 256.0)
    }

    /// What is added to the level of detail.
    pub fn lod_bias(&self) -> f32 {
        Self::LOD_BIAS.signed(self.0[2]) as f32 / 256.0
    }
}
