//! A capture in memory.

use std::collections::BTreeMap;
use std::ops::Range;

use emu_isa::Isa;

use crate::{Expect, Format, Mismatch, Target};

/// One draw or dispatch, and what must come out of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Capture {
    /// The instruction set of its shaders.
    pub isa: Isa,
    /// Where it came from, for people.
    pub origin: String,
    /// Values by dword offset. An absent register is 0.
    pub registers: BTreeMap<u32, u32>,
    /// What to run.
    pub command: Command,
    /// Guest memory. Regions do not overlap.
    pub memory: Vec<Region>,
    /// Untiled textures and targets.
    pub images: Vec<Image>,
    /// What memory and images hold afterwards.
    pub expect: Vec<Expect>,
}

/// The packet that starts the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// Runs a compute shader.
    Dispatch {
        /// Workgroups in x, y and z.
        groups: [u32; 3],
        /// The packet's COMPUTE_DISPATCH_INITIATOR.
        initiator: u32,
        /// The address of an indirect dispatch's dimensions, which take the place of `groups`.
        indirect: Option<u64>,
    },
    /// Draws primitives.
    Draw {
        /// The vertices or indices of an instance. For an indirect draw, the length of its index buffer.
        count: u32,
        /// The number of instances.
        instances: u32,
        /// The indices, if it has any.
        index: Option<IndexBuffer>,
        /// The address of an indirect draw's counts and bases.
        indirect: Option<u64>,
    },
}

/// The indices of a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexBuffer {
    /// The guest address of the first.
    pub address: u64,
    /// 8, 16 or 32.
    pub bits: u32,
}

/// A stretch of guest memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// The guest address of the first byte.
    pub address: u64,
    /// All of its bytes, trailing zeros included.
    pub bytes: Vec<u8>,
}

impl Region {
    /// Where `length` bytes at a guest address lie in [`Self::bytes`], if all of them do.
    pub fn range(&self, address: u64, length: usize) -> Option<Range<usize>> {
        let start = usize::try_from(address.checked_sub(self.address)?).ok()?;
        let end = start.checked_add(length)?;
        (end <= self.bytes.len()).then_some(start..end)
    }
}

/// The untiled texels of a texture or target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// The base address by which descriptors and registers name it.
    pub address: u64,
    /// The format of its texels.
    pub format: Format,
    /// The width, height and depth of level 0.
    pub extent: [u32; 3],
    /// Array layers; six for each cube.
    pub layers: u32,
    /// Mip levels.
    pub levels: u32,
    /// Samples a texel.
    pub samples: u32,
    /// All [`Self::size`] bytes: by level, layer, z, y, x and sample.
    pub bytes: Vec<u8>,
}

impl Image {
    /// The width, height and depth of a level.
    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        self.extent.map(|side| side.checked_shr(level).unwrap_or(0).max(1))
    }

    /// The bytes of one layer of a level.
    pub fn layer_size(&self, level: u32) -> usize {
        let [width, height, depth] = self.level_extent(level);
        let side = self.format.block_side();
        [width.div_ceil(side), height.div_ceil(side), depth, self.samples]
            .iter()
            .fold(self.format.block_bytes(), |size, &count| size.saturating_mul(count as usize))
    }

    /// Where a level starts in [`Self::bytes`].
    pub fn level_offset(&self, level: u32) -> usize {
        (0..level)
            .map(|earlier| self.layer_size(earlier).saturating_mul(self.layers as usize))
            .fold(0, usize::saturating_add)
    }

    /// The bytes of all levels.
    pub fn size(&self) -> usize {
        self.level_offset(self.levels)
    }
}

impl Capture {
    /// The value of the register at a dword offset.
    pub fn register(&self, offset: u32) -> u32 {
        self.registers.get(&offset).copied().unwrap_or(0)
    }

    /// Guest memory from an address to the end of its region.
    pub fn memory_from(&self, address: u64) -> Option<&[u8]> {
        Target::Memory(address).bytes(&self.memory, &self.images)
    }

    /// The dimensions of a dispatch, wherever they are; zeros for a draw, or if they are not mapped.
    pub fn dimensions(&self) -> [u32; 3] {
        match self.command {
            Command::Dispatch { groups, indirect: None, .. } => groups,
            Command::Dispatch { indirect: Some(address), .. } => {
                let dwords = self.memory_from(address).unwrap_or_default().as_chunks().0;
                dwords.first_chunk().map_or([0; 3], |dwords| dwords.map(u32::from_le_bytes))
            }
            Command::Draw { .. } => [0; 3],
        }
    }

    /// The image with a base address.
    pub fn image(&self, address: u64) -> Option<&Image> {
        self.images.iter().find(|image| image.address == address)
    }

    /// Compares the memory and images that a run left with every expectation.
    pub fn check(&self, memory: &[Region], images: &[Image]) -> Result<(), Mismatch> {
        self.expect.iter().try_for_each(|expect| expect.compare(expect.target.bytes(memory, images).unwrap_or(&[])))
    }
}
