//! The result of a translation.

use emu_guest::{GuestMemory, Registers, Stage};
use emu_isa::Isa;
use serde::{Deserialize, Serialize};

use crate::{CodeHash, Host, Plan, Resource, Slot};

/// The guest state that a translation reads.
#[derive(Clone, Copy)]
pub struct Guest<'a> {
    /// The console's instruction set.
    pub isa: Isa,
    /// The registers at the draw or dispatch.
    pub registers: &'a Registers,
    /// Its memory.
    pub memory: &'a dyn GuestMemory,
}

/// The part of a pipeline that is translated as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Part {
    /// A dispatch.
    Compute,
    /// All stages of a draw before the rasterizer.
    Geometry,
    /// The pixel shader. It does not depend on the code of the other stages.
    Pixel,
}

impl Part {
    /// The descriptor set of its resources.
    pub const fn set(self) -> u32 {
        matches!(self, Self::Pixel) as u32
    }

    /// The offset and greatest size in bytes of its push constants.
    pub const fn push_constants(self, host: &Host) -> (u32, u32) {
        let half = host.push_constant_bytes / 2;
        match self {
            Self::Compute => (0, 2 * half),
            Self::Geometry => (0, half),
            Self::Pixel => (half, half),
        }
    }

    /// The part that a hardware stage belongs to.
    pub const fn of(stage: Stage) -> Self {
        match stage {
            Stage::Cs => Self::Compute,
            Stage::Ps => Self::Pixel,
            _ => Self::Geometry,
        }
    }
}

/// A Vulkan shader stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HostStage {
    /// Vertex.
    Vertex,
    /// Tessellation control.
    TessControl,
    /// Tessellation evaluation.
    TessEvaluation,
    /// Geometry.
    Geometry,
    /// Mesh.
    Mesh,
    /// Fragment.
    Fragment,
    /// Compute.
    Compute,
}

/// How a guest wave runs on the host, from the cheapest form to the dearest. All are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WaveForm {
    /// Each invocation runs one lane and takes its own branches.
    #[default]
    Lane,
    /// A subgroup, a quad or a lone vertex is the wave.
    Subgroup,
    /// Each invocation carries several lanes.
    Folded,
}

/// One SPIR-V module, with the entry point `main`. It has no vertex inputs: vertices are fetched from buffers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Module {
    /// Where it runs.
    pub stage: HostStage,
    /// The hardware stage that it comes from.
    pub guest_stage: Stage,
    /// The SPIR-V.
    #[serde(with = "as_bytes")]
    pub words: Vec<u32>,
    /// The subgroup size that the pipeline must require, with full subgroups.
    pub subgroup_size: Option<u32>,
    /// How its waves run.
    pub form: WaveForm,
    /// For a form other than the cheapest: the byte offset of the instruction that forced it, and why.
    pub form_reason: Option<(u32, String)>,
}

/// Stores words as one run of bytes in the host's order. Decoding them one by one would be most of a cache's read.
mod as_bytes {
    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer>(words: &[u32], serializer: S) -> Result<S::Ok, S::Error> {
        serde_bytes::serialize(bytemuck::cast_slice::<_, u8>(words), serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u32>, D::Error> {
        let bytes: std::borrow::Cow<'de, [u8]> = serde_bytes::deserialize(deserializer)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect())
    }
}

/// Code that was translated. The translation holds only while the code at the address has this hash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeRange {
    /// The stage that runs it.
    pub stage: Stage,
    /// The low and high half of its address.
    pub address: [Slot; 2],
    /// Its length.
    pub bytes: u32,
    /// Its hash.
    pub hash: CodeHash,
    /// The instructions in it that can be reached.
    pub instructions: u32,
}

/// Where a host cannot give the guest's exact result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approximation {
    /// The stage.
    pub stage: Stage,
    /// The byte offset of the first instruction that it affects.
    pub pc: u32,
    /// What differs.
    pub reason: String,
}

/// A buffer to bind for transform feedback.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StreamOutBuffer {
    /// Its binding, from 0 to 3.
    pub number: u32,
    /// The low and high half of its address.
    pub address: [Slot; 2],
    /// Its size in bytes.
    pub size: Slot,
    /// The byte at which the draw goes on writing, by VGT_STRMOUT_BUFFER_OFFSET.
    pub start: Slot,
}

/// A translated [`Part`]. It serves every draw for which [`Plan::run`] finds a match and [`Self::code`] is unchanged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shader {
    /// Which part of the pipeline it is.
    pub part: Part,
    /// Its modules, in pipeline order.
    pub modules: Vec<Module>,
    /// What the CPU computes and checks at each draw.
    pub plan: Plan,
    /// Its code: each stage's program, and what that calls.
    pub code: Vec<CodeRange>,
    /// What to bind in the set [`Part::set`]. The index is the binding number.
    pub resources: Vec<Resource>,
    /// The dwords to push, from the offset that [`Part::push_constants`] gives.
    pub push_constants: Vec<Slot>,
    /// For a mesh shader: the workgroups to launch along x and y, in place of the draw.
    pub mesh_groups: Option<[Slot; 2]>,
    /// The buffers that it streams vertices to.
    pub stream_out: Vec<StreamOutBuffer>,
    /// Where it is not exact.
    pub approximations: Vec<Approximation>,
    /// With [`Options::debug_info`](crate::Options::debug_info): the intermediate code, by stage and guest byte offset.
    pub listing: Vec<(Stage, u32, String)>,
}
