//! The Vulkan formats that an image of a capture can have.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A `VkFormat`. It prints as its name without the prefix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    family: &'static Family,
    member: u8,
}

/// Formats that Vulkan numbers in a row and that differ only in their numeric type.
#[derive(PartialEq, Eq)]
struct Family {
    layout: &'static str,
    numerics: &'static [&'static str],
    suffix: &'static str,
    first: i32,
    block_bytes: usize,
}

const UNORM: &[&str] = &["UNORM"];
const BITS_8: &[&str] = &["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "SRGB"];
const BITS_10: &[&str] = &["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT"];
const BITS_16: &[&str] = &["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "SFLOAT"];
const BITS_32: &[&str] = &["UINT", "SINT", "SFLOAT"];
const COLOUR: &[&str] = &["UNORM", "SRGB"];
const DATA: &[&str] = &["UNORM", "SNORM"];

macro_rules! families {
    ($($layout:literal $numerics:expr, $suffix:literal $first:literal $block_bytes:literal;)*) => {
        &[$(Family { layout: $layout, numerics: $numerics, suffix: $suffix, first: $first, block_bytes: $block_bytes }),*]
    };
}

static FAMILIES: &[Family] = families! {
    "R4G4" UNORM, "_PACK8" 1 1;
    "R4G4B4A4" UNORM, "_PACK16" 2 2;
    "B4G4R4A4" UNORM, "_PACK16" 3 2;
    "R5G6B5" UNORM, "_PACK16" 4 2;
    "B5G6R5" UNORM, "_PACK16" 5 2;
    "R5G5B5A1" UNORM, "_PACK16" 6 2;
    "B5G5R5A1" UNORM, "_PACK16" 7 2;
    "A1R5G5B5" UNORM, "_PACK16" 8 2;
    "R8" BITS_8, "" 9 1;
    "R8G8" BITS_8, "" 16 2;
    "R8G8B8A8" BITS_8, "" 37 4;
    "B8G8R8A8" BITS_8, "" 44 4;
    "A8B8G8R8" BITS_8, "_PACK32" 51 4;
    "A2R10G10B10" BITS_10, "_PACK32" 58 4;
    "A2B10G10R10" BITS_10, "_PACK32" 64 4;
    "R16" BITS_16, "" 70 2;
    "R16G16" BITS_16, "" 77 4;
    "R16G16B16A16" BITS_16, "" 91 8;
    "R32" BITS_32, "" 98 4;
    "R32G32" BITS_32, "" 101 8;
    "R32G32B32" BITS_32, "" 104 12;
    "R32G32B32A32" BITS_32, "" 107 16;
    "R64" BITS_32, "" 110 8;
    "B10G11R11" &["UFLOAT"], "_PACK32" 122 4;
    "E5B9G9R9" &["UFLOAT"], "_PACK32" 123 4;
    "D16" UNORM, "" 124 2;
    "X8_D24" UNORM, "_PACK32" 125 4;
    "D32" &["SFLOAT"], "" 126 4;
    "S8" &["UINT"], "" 127 1;
    "BC1_RGB" COLOUR, "_BLOCK" 131 8;
    "BC1_RGBA" COLOUR, "_BLOCK" 133 8;
    "BC2" COLOUR, "_BLOCK" 135 16;
    "BC3" COLOUR, "_BLOCK" 137 16;
    "BC4" DATA, "_BLOCK" 139 8;
    "BC5" DATA, "_BLOCK" 141 16;
    "BC6H" &["UFLOAT", "SFLOAT"], "_BLOCK" 143 16;
    "BC7" COLOUR, "_BLOCK" 145 16;
    "A4R4G4B4" UNORM, "_PACK16" 1_000_340_000 2;
    "A4B4G4R4" UNORM, "_PACK16" 1_000_340_001 2;
};

impl Format {
    /// The format with this name, such as `R8G8B8A8_UNORM`.
    pub fn from_name(name: &str) -> Option<Self> {
        FAMILIES.iter().find_map(|family| {
            let numeric = name.strip_prefix(family.layout)?.strip_prefix('_')?.strip_suffix(family.suffix)?;
            let member = family.numerics.iter().position(|&known| known == numeric)?;
            Some(Self { family, member: member as u8 })
        })
    }

    /// The format with this `VkFormat` value.
    pub fn from_vk(value: i32) -> Option<Self> {
        let has = |family: &&Family| (family.first..family.first + family.numerics.len() as i32).contains(&value);
        FAMILIES.iter().find(has).map(|family| Self { family, member: (value - family.first) as u8 })
    }

    /// The value of the `VkFormat`.
    pub fn vk(self) -> i32 {
        self.family.first + i32::from(self.member)
    }

    /// The channels and their widths, such as `R8G8B8A8` or `BC1_RGBA`.
    pub fn layout(self) -> &'static str {
        self.family.layout
    }

    /// How the bits are read, such as `UNORM` or `SFLOAT`.
    pub fn numeric(self) -> &'static str {
        self.family.numerics[usize::from(self.member)]
    }

    /// The bytes of a texel, or of a compressed block.
    pub fn block_bytes(self) -> usize {
        self.family.block_bytes
    }

    /// The width and height of a block in texels: 4 if compressed, else 1.
    pub fn block_side(self) -> u32 {
        if self.family.suffix == "_BLOCK" { 4 } else { 1 }
    }

    /// Whether the image has the depth aspect.
    pub fn is_depth(self) -> bool {
        matches!(self.layout(), "D16" | "X8_D24" | "D32")
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}{}", self.layout(), self.numeric(), self.family.suffix)
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::from_name(&name).ok_or_else(|| de::Error::custom(format!("unknown image format {name:?}")))
    }
}
