//! What a shader needs bound. Addresses and descriptors are slots of its [`Plan`](crate::Plan).

use emu_guest::Number;
use serde::{Deserialize, Serialize};

use crate::Slot;

/// One descriptor binding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Resource {
    /// A range of guest memory.
    Buffer(BufferResource),
    /// A view of a guest image, or an array of them.
    Image(ImageResource),
    /// A sampler, or an array of them.
    Sampler(SamplerResource),
    /// A uniform buffer with these dwords, which did not fit in the push constants.
    Constants(Vec<Slot>),
    /// A storage buffer that maps guest addresses to device addresses: see [`page_table`](crate::page_table).
    PageTable {
        /// The shader may write through it.
        written: bool,
    },
    /// The global data share: a storage buffer of 64 KiB that keeps its content between draws.
    Gds,
    /// A storage buffer of the shader's own, whose content does not matter before or after.
    Workspace {
        /// Its size for each workgroup of the dispatch.
        bytes_per_group: u32,
    },
}

/// A storage or uniform buffer.
///
/// Bind from the address rounded down to the host's alignment, up to the address plus the size or to the end of the
/// mapping; the shader adds the difference. Where that leaves nothing, bind a null descriptor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BufferResource {
    /// The low and high half of the address.
    pub address: [Slot; 2],
    /// The size in bytes.
    pub size: Slot,
    /// The shader may write to it.
    pub written: bool,
    /// It is a uniform buffer.
    pub uniform: bool,
}

/// Where the descriptors of a binding come from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source<Descriptor> {
    /// One descriptor, dword by dword.
    One(Descriptor),
    /// A table that the shader indexes. An entry that is unmapped or does not suit the binding is bound as null.
    Table {
        /// The low and high half of the first entry's address.
        address: [Slot; 2],
        /// Bytes from one entry to the next.
        stride: u32,
        /// The length of the descriptor array.
        count: u32,
        /// The number of entries to read at this draw. The rest are null.
        len: Slot,
        /// The bits that the shader keeps of each dword of an entry.
        keep: Descriptor,
        /// The bits that it then sets.
        set: Descriptor,
    },
}

impl<Descriptor> Source<Descriptor> {
    /// The number of descriptors in the binding.
    pub fn count(&self) -> u32 {
        if let Self::Table { count, .. } = *self { count } else { 1 }
    }
}

/// The type of an image view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ViewType {
    /// One dimension.
    D1,
    /// Layers of one dimension.
    D1Array,
    /// Two dimensions.
    D2,
    /// Layers of two dimensions, or the faces of cubes as layers.
    D2Array,
    /// Three dimensions.
    D3,
    /// A cube.
    Cube,
    /// Several cubes.
    CubeArray,
}

/// A sampled or storage image, with the T#'s format, levels and layers. A sampled view also has its swizzle.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageResource {
    /// The T#.
    pub source: Source<[Slot; 8]>,
    /// The view's type. One without layers shows the T#'s first.
    pub view: ViewType,
    /// It has several samples.
    pub multisampled: bool,
    /// How the shader reads it: `Float`, `Uint` or `Sint`.
    pub number: Number,
    /// For a storage image, its level counted from the T#'s first.
    pub storage_level: Option<u32>,
    /// The view's format is the unsigned one of the same texel size, as for atomics.
    pub raw: bool,
    /// The shader may write to it.
    pub written: bool,
    /// It is sampled with a depth compare.
    pub depth: bool,
    /// Its sampler reads it as sRGB, if its format has such a form.
    pub degamma: bool,
    /// A raw texel is one 64-bit integer, for atomics.
    pub wide: bool,
}

/// A sampler. Its coordinates are always normalised: the shader scales them where the S# says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SamplerResource {
    /// The S#.
    pub source: Source<[Slot; 4]>,
    /// It compares depths.
    pub compare: bool,
    /// It samples an integer image, so its border colour is an integer and it does not filter.
    pub integer: bool,
}
