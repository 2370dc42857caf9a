//! LDS and scratch, as arrays of dwords.

use emu_guest::{Stage, reg};
use emu_spirv::Id;
use emu_spirv::spv::{self, BuiltIn, StorageClass};

use super::Request;
use super::site::{Home, Site, Sum};
use crate::Resource;
use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::{Block, Class, Value, nature};
use crate::stage::Shape;

/// The most LDS that a workgroup can have.
const MOST_LDS: u32 = 1 << 16;
const SPARE_BYTES: u32 = 8;
/// Scratch that is proven to be no larger than this does not depend on the size of the ring.
const SMALL_SCRATCH: u32 = 1024;
/// The most scratch that a lane can have.
const MOST_SCRATCH: u32 = 1 << 18;

#[derive(Default)]
pub(super) struct Arrays {
    lds: Array,
    scratch: Array,
    /// LDS has 64-bit atomics, which an array of dwords cannot serve.
    wide_atomics: bool,
    /// LDS is a part of a storage buffer.
    pub in_workspace: bool,
    workspace: Option<usize>,
    lds_has_spares: bool,
    /// The address operand that all accesses to LDS have, or `UNDEF` if they differ.
    lds_address: Option<Value>,
    ignores_address: bool,
}

#[derive(Default)]
struct Array {
    /// At first, how far accesses can reach. Once it is placed, its size.
    bytes: u32,
    variable: Option<Id>,
}

impl Arrays {
    pub fn note_use(&mut self, request: &Request<'_>) {
        let in_lds = request.op.is(nature::LDS);
        if in_lds && *self.lds_address.get_or_insert(request.address) != request.address {
            self.lds_address = Some(Value::UNDEF);
        }
        let array = if in_lds { &mut self.lds } else { &mut self.scratch };
        array.bytes = array.bytes.max(request.extent.min(MOST_SCRATCH).next_multiple_of(8));
        self.wide_atomics |=
            in_lds && request.op.is(nature::READS) && request.data.len() > 1 && request.access.bytes == 8;
    }
}

impl Emitter<'_, '_> {
    /// Whether a barrier on LDS must also order buffers.
    pub fn lds_is_in_buffer(&self) -> bool {
        self.memory.arrays.in_workspace
    }

    pub(super) fn place_lds(&mut self) {
        let reached = self.memory.arrays.lds.bytes.min(MOST_LDS);
        if reached == 0 {
            return;
        }
        // A pixel shader always has some LDS, for its attributes: the register gives only what it has beyond that.
        let asked =
            self.job.lds_bytes(self.program.stage).filter(|&bytes| bytes != 0 || self.waves.shape != Shape::Quad);
        let bytes = asked.map_or(reached, |asked| reached.min(asked));
        if self.waves.shape == Shape::Quad {
            self.place_spills(bytes);
        }
        // The count of barriers takes a dword.
        let shared_bytes = self.job.host.shared_memory_bytes - 4 * u32::from(self.waves.may_end_early);
        let arrays = &mut self.memory.arrays;
        let checked = std::mem::replace(&mut arrays.lds.bytes, bytes) > bytes;
        arrays.in_workspace = self.program.stage == Stage::Cs && (bytes > shared_bytes || arrays.wide_atomics);
        let fits = self.program.stage == Stage::Cs && bytes + SPARE_BYTES <= shared_bytes;
        arrays.lds_has_spares = checked && fits && !arrays.in_workspace;
        if arrays.lds_has_spares {
            // Each invocation clears the dword itself, so none has to wait for another.
            let variable = self.dword_array(StorageClass::Workgroup, bytes + SPARE_BYTES);
            let (pointer, zero) = (self.spirv.member(variable, &[bytes / 4]), self.spirv.const_u32(0));
            self.spirv.store(pointer, zero);
            self.memory.arrays.lds.variable = Some(variable);
        }
    }

    /// A pixel has an array of its own. If all accesses are constant offsets from one address, as spills are, that
    /// address does not matter, and the host can keep the array in registers.
    fn place_spills(&mut self, bytes: u32) {
        let Arrays { lds, lds_address, .. } = &self.memory.arrays;
        let is_fixed = |address: Value| {
            self.function[address].block == Block::ENTRY && self.function.possible_bits(address).is_multiple_of(4)
        };
        self.memory.arrays.ignores_address = lds.bytes <= bytes && lds_address.is_some_and(is_fixed);
        if !self.memory.arrays.ignores_address {
            self.job.approximate(self.program.stage, 0, "a pixel sees only its own stores to LDS");
        }
    }

    fn dword_array(&mut self, storage: StorageClass, bytes: u32) -> Id {
        let uint = self.spirv.u32();
        let array = self.spirv.array(uint, (bytes / 4).max(1));
        self.spirv.global(storage, array)
    }

    fn array_site(&mut self, request: &Request<'_>, home: Home, bytes: u32) -> Site {
        let site = self.site(request, home, None);
        Site { limit: (request.extent > bytes).then_some(Sum::constant(bytes)), ..site }
    }

    pub(super) fn lds_site(&mut self, request: &Request<'_>) -> Result<Site> {
        let Array { bytes, variable } = self.memory.arrays.lds;
        if self.memory.arrays.in_workspace {
            let home = self.workspace_home(bytes);
            return Ok(self.array_site(request, home, bytes));
        }
        let shared = matches!(self.waves.shape, Shape::Workgroup(_));
        if shared && self.memory.arrays.wide_atomics {
            return Err(unsupported("a 64-bit atomic on LDS in a mesh shader"));
        }
        let address = if self.memory.arrays.ignores_address { Value::ZERO } else { request.address };
        let request = &Request { address, ..*request };
        let storage = if shared { StorageClass::Workgroup } else { StorageClass::Private };
        let variable = variable.unwrap_or_else(|| self.dword_array(storage, bytes));
        self.memory.arrays.lds.variable = Some(variable);
        let spares = self.memory.arrays.lds_has_spares;
        Ok(self.array_site(request, Home::Array { variable, storage, first: None, spares }, bytes))
    }

    /// Each workgroup has its own part of the workspace.
    fn workspace_home(&mut self, bytes: u32) -> Home {
        let bytes_per_group = bytes.max(8);
        let binding =
            self.memory.arrays.workspace.unwrap_or_else(|| self.own_binding(Resource::Workspace { bytes_per_group }));
        self.memory.arrays.workspace = Some(binding);
        let group = [1, 0].into_iter().fold(self.builtin_axis(BuiltIn::WorkgroupId, 2), |outer, axis| {
            let [count, index] =
                [BuiltIn::NumWorkgroups, BuiltIn::WorkgroupId].map(|built_in| self.builtin_axis(built_in, axis));
            let scaled = self.op(spv::Op::IMul, Class::U, &[outer, count]);
            self.op(spv::Op::IAdd, Class::U, &[scaled, index])
        });
        Home::Buffer { binding, first: Some(self.with_constant(spv::Op::IMul, Class::U, group, bytes_per_group)) }
    }

    pub(super) fn scratch_site(&mut self, request: &Request<'_>) -> Site {
        let (storage, carried) = (StorageClass::Private, self.waves.carried);
        let Array { mut bytes, variable } = self.memory.arrays.scratch;
        let variable = variable.unwrap_or_else(|| {
            if bytes > SMALL_SCRATCH {
                let compute = self.program.stage == Stage::Cs;
                let field = if compute { reg::COMPUTE_TMPRING_SIZE::WAVESIZE } else { reg::SPI_TMPRING_SIZE::WAVESIZE };
                bytes = bytes.min(self.job.field(field) * 1024 / self.program.wave.lanes());
            }
            self.dword_array(storage, bytes * carried)
        });
        self.memory.arrays.scratch = Array { bytes, variable: Some(variable) };
        let first = (carried > 1).then(|| {
            let lane = self.uint(request.resource);
            let turn = self.once_with(spv::Op::UDiv, lane, self.waves.width);
            self.once_with(spv::Op::IMul, turn, bytes / 4)
        });
        self.array_site(request, Home::Array { variable, storage, first, spares: false }, bytes)
    }
}
