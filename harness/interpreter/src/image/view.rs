//! A T#, and the texels of the image that it names.

use emu_isa::Isa;
use gcn2vk_capture::Image;

use crate::memory::Memory;
use crate::memory::format::{Swizzle, TexelFormat};
use crate::{Fault, field};

/// The shape of an image or of an address, in the order of RDNA's DIM field and of a T#'s type less 8.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dim {
    Line,
    Plane,
    Volume,
    Cube,
    Lines,
    Planes,
    Multisampled,
    MultisampledPlanes,
}

impl Dim {
    pub fn from_code(code: u32) -> Self {
        use Dim::*;
        [Line, Plane, Volume, Cube, Lines, Planes, Multisampled, MultisampledPlanes][code as usize & 7]
    }

    /// The number of coordinates within a layer.
    pub fn axes(self) -> usize {
        match self {
            Self::Line | Self::Lines => 1,
            Self::Volume => 3,
            _ => 2,
        }
    }

    pub fn has_layers(self) -> bool {
        matches!(self, Self::Cube | Self::Lines | Self::Planes | Self::MultisampledPlanes)
    }

    pub fn has_samples(self) -> bool {
        matches!(self, Self::Multisampled | Self::MultisampledPlanes)
    }

    /// GCN's address has a layer if the instruction says so, whatever the T# is.
    pub fn with_layers(self, layers: bool) -> Self {
        match (self, layers) {
            (Self::Line | Self::Lines, false) => Self::Line,
            (Self::Line | Self::Lines, true) => Self::Lines,
            (Self::Plane | Self::Planes, false) => Self::Plane,
            (Self::Plane | Self::Planes, true) => Self::Planes,
            (Self::Multisampled | Self::MultisampledPlanes, false) => Self::Multisampled,
            (Self::Multisampled | Self::MultisampledPlanes, true) => Self::MultisampledPlanes,
            (Self::Volume | Self::Cube, _) => self,
        }
    }
}

/// One sample of a view. The level and the layer count from the view's first.
#[derive(Clone, Copy, Default)]
pub struct Texel {
    pub position: [u32; 3],
    pub layer: u32,
    pub level: u32,
    pub sample: u32,
}

/// A T#.
#[derive(Clone, Copy)]
pub struct View {
    pub address: u64,
    pub dim: Dim,
    pub format: TexelFormat,
    pub swizzle: Swizzle,
    pub min_lod: f64,
    pub levels: u32,
    pub layers: u32,
    first_level: u32,
    first_layer: u32,
    /// Of level 0 of the image.
    size: [u32; 3],
    /// The index in [`Memory::images`], if the capture has it.
    image: Option<usize>,
}

impl View {
    /// `None` if nothing is bound.
    pub fn new(isa: Isa, words: [u32; 8], memory: &Memory) -> Result<Option<Self>, Fault> {
        if words[3] >> 31 == 0 {
            return Ok(None);
        }
        let dim = Dim::from_code(words[3] >> 28);
        let depth = field(words[4], 0, 13);
        let (format, width, first_layer, last_layer) = if isa.is_rdna() {
            let width = words[1] >> 30 | field(words[2], 0, 12) << 2;
            (TexelFormat::unified(field(words[1], 20, 9))?, width, field(words[4], 16, 13), depth)
        } else {
            let format = TexelFormat::split(field(words[1], 20, 6), field(words[1], 26, 4))?;
            (format, field(words[2], 0, 14), field(words[5], 0, 13), field(words[5], 13, 13))
        };
        let Some(format) = format else { return Ok(None) };
        // A multisampled T# keeps its sample count where the levels would be.
        let [first_level, last_level] =
            [12, 16].map(|first| if dim.has_samples() { 0 } else { field(words[3], first, 4) });
        let address = u64::from(words[1] & 0xff) << 40 | u64::from(words[0]) << 8;
        let image = memory.images.iter().position(|image| image.address == address);
        if image.is_some_and(|index| memory.images[index].format.block_bytes() != format.bytes()) {
            return Err(Fault::Field("a texel size unlike the image's:", format.bytes() as u32));
        }
        let height = if dim.axes() > 1 { field(words[2], 14, 14) } else { 0 };
        Ok(Some(Self {
            address,
            dim,
            format,
            swizzle: Swizzle(words[3]),
            min_lod: f64::from(field(words[1], 8, 12)) / 256.0 - f64::from(first_level),
            levels: last_level.saturating_sub(first_level) + 1,
            layers: if dim.has_layers() { last_layer.saturating_sub(first_layer) + 1 } else { 1 },
            first_level,
            first_layer: if dim == Dim::Volume { 0 } else { first_layer },
            size: [width + 1, height + 1, if dim == Dim::Volume { depth + 1 } else { 1 }],
            image,
        }))
    }

    /// The width, height and depth of a level of the view.
    pub fn extent(&self, level: u32) -> [u32; 3] {
        self.size.map(|side| side.checked_shr(level.saturating_add(self.first_level)).unwrap_or(0).max(1))
    }

    /// The image and the offset in it of a texel or its block, if it is in range.
    pub fn locate(&self, memory: &Memory, texel: Texel) -> Option<(usize, usize)> {
        let Some(index) = self.image else {
            memory.note_unmapped(self.address);
            return None;
        };
        let inside = |position: [u32; 3], extent: [u32; 3]| position.iter().zip(extent).all(|(&at, side)| at < side);
        if texel.level >= self.levels || texel.layer >= self.layers || !inside(texel.position, self.extent(texel.level))
        {
            return None;
        }
        let image: &Image = &memory.images[index];
        let (level, layer) = (self.first_level + texel.level, self.first_layer + texel.layer);
        let (side, stored_side) = (if self.format.is_compressed() { 4 } else { 1 }, image.format.block_side());
        let ([x, y, z], [width, height, depth]) = (texel.position, image.level_extent(level));
        let (block, blocks) =
            ([x / side, y / side, z], [width.div_ceil(stored_side), height.div_ceil(stored_side), depth]);
        if level >= image.levels || layer >= image.layers || texel.sample >= image.samples || !inside(block, blocks) {
            return None;
        }
        let ([x, y, z], [width, height, _]) = (block.map(|at| at as usize), blocks.map(|side| side as usize));
        let element = ((z * height + y) * width + x) * image.samples as usize + texel.sample as usize;
        Some((
            index,
            image.level_offset(level) + layer as usize * image.layer_size(level) + element * self.format.bytes(),
        ))
    }

    /// The channels of a texel before the swizzle; zeros if it is out of range.
    pub fn load(&self, memory: &Memory, texel: Texel) -> [u32; 4] {
        let Some((image, offset)) = self.locate(memory, texel) else { return [0; 4] };
        let bytes = &memory.images[image].bytes[offset..][..self.format.bytes()];
        if self.format.is_compressed() {
            return self.format.unpack_block(bytes, (texel.position[1] % 4 * 4 + texel.position[0] % 4) as usize);
        }
        self.format.unpack(bytes.iter().rev().fold(0, |element, &byte| element << 8 | u128::from(byte)))
    }

    pub fn store(&self, memory: &mut Memory, texel: Texel, element: u128) {
        if let Some((image, offset)) = self.locate(memory, texel) {
            let size = self.format.bytes();
            memory.images[image].bytes[offset..][..size].copy_from_slice(&element.to_le_bytes()[..size]);
        }
    }

    /// What the shader sees of stored channels.
    pub fn swizzled(&self, channels: [u32; 4]) -> [u32; 4] {
        self.swizzle.apply(channels, self.format.one())
    }
}
