//! LDS and scratch, as arrays of dwords.

use emu_guest::{Stage, reg};
use emu_spirv::Id;
use emu_spirv::spv::{self, BuiltIn, Capability, Decoration, StorageClass};

use super::Request;
use super::site::{Dwords, Home, Site, Sum};
use super::sparse::Pages;
use crate::Resource;
use crate::emit::Emitter;
use crate::error::{Result, past_limit, unsupported};
use crate::ir::{Block, Class, MOST_LDS, Value, nature};
use crate::stage::Shape;

/// Past its end, an array has zeros for the longest unaligned load, and from `DUMP` on room for the longest store.
const SPARE_BYTES: u32 = DUMP + 16;
const DUMP: u32 = 32;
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
    /// Less than a dword is stored to LDS, which an array of dwords can serve only by a loop of atomics.
    small_stores: bool,
    /// The views of LDS by elements of 1, 2 and 8 bytes, at the logarithms of those.
    views: [Option<Id>; 4],
    /// LDS is a part of a storage buffer.
    pub in_workspace: bool,
    workspace: Option<usize>,
    /// The address operand that all accesses to LDS have, or `UNDEF` if they differ.
    lds_address: Option<Value>,
    ignores_address: bool,
    /// No lane past this one accesses scratch.
    last_scratch_lane: u32,
}

#[derive(Clone, Copy, Default)]
struct Array {
    /// At first, how far accesses can reach. Once it is placed, its size.
    bytes: u32,
    variable: Option<Id>,
    /// The most bytes that are loaded at once.
    widest: u32,
    has_spares: bool,
    /// It is a block with an explicit layout, which other views can alias.
    in_block: bool,
    pages: Option<Pages>,
}

impl Array {
    fn home(self, request: &Request<'_>, variable: Id, storage: StorageClass, first: Option<Id>) -> Home {
        let pages = self.pages.map(|pages| pages.function(request.op.is(nature::EFFECT)));
        Home::Array {
            array: Dwords { variable, storage, first, pages, in_block: self.in_block },
            dump: self.has_spares.then_some(self.bytes + DUMP),
        }
    }
}

impl Arrays {
    /// For scratch, `lane` is the greatest that makes the request.
    pub fn note_use(&mut self, request: &Request<'_>, lane: u32) {
        let in_lds = request.op.is(nature::LDS);
        self.last_scratch_lane = self.last_scratch_lane.max(if in_lds { 0 } else { lane });
        if in_lds && *self.lds_address.get_or_insert(request.address) != request.address {
            self.lds_address = Some(Value::UNDEF);
        }
        let array = if in_lds { &mut self.lds } else { &mut self.scratch };
        array.bytes = array.bytes.max(request.extent.min(MOST_SCRATCH).next_multiple_of(8));
        if !request.op.is(nature::EFFECT) {
            array.widest = array.widest.max(request.access.bytes + 3 * u32::from(request.access.unaligned));
        }
        self.small_stores |= in_lds && request.op.is(nature::EFFECT) && request.access.bytes < 4;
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
        // The count of barriers would have to be in the block too.
        let may_alias =
            self.job.host.shared_aliasing && !self.waves.may_end_early && bytes + SPARE_BYTES <= shared_bytes;
        arrays.lds.in_block = may_alias
            && matches!(self.waves.shape, Shape::Workgroup(_))
            && (arrays.small_stores || arrays.wide_atomics);
        arrays.wide_atomics &= !arrays.lds.in_block;
        arrays.in_workspace = self.program.stage == Stage::Cs && (bytes > shared_bytes || arrays.wide_atomics);
        let fits = self.program.stage == Stage::Cs && bytes + SPARE_BYTES <= shared_bytes;
        if checked && fits && !arrays.in_workspace {
            self.memory.arrays.lds = self.with_spares(StorageClass::Workgroup, self.memory.arrays.lds);
        }
    }

    pub(super) fn place_scratch(&mut self) {
        let reached = self.memory.arrays.scratch.bytes;
        if reached > SMALL_SCRATCH {
            let compute = self.program.stage == Stage::Cs;
            let field = if compute { reg::COMPUTE_TMPRING_SIZE::WAVESIZE } else { reg::SPI_TMPRING_SIZE::WAVESIZE };
            let bytes = reached.min(self.job.field(field) * 1024 / self.program.wave.lanes());
            self.memory.arrays.scratch.bytes = bytes;
            if bytes < reached && self.waves.carried == 1 {
                self.memory.arrays.scratch = self.with_spares(StorageClass::Private, self.memory.arrays.scratch);
            }
        }
    }

    /// Each invocation clears the zeros itself, so none has to wait for another.
    fn with_spares(&mut self, storage: StorageClass, array: Array) -> Array {
        let (variable, zero) =
            (self.dword_array(storage, array.in_block, array.bytes + SPARE_BYTES), self.spirv.const_u32(0));
        for dword in 0..array.widest.div_ceil(4) {
            let pointer = self.spirv.member(variable, &[0, array.bytes / 4 + dword][usize::from(!array.in_block)..]);
            self.spirv.store(pointer, zero);
        }
        Array { variable: Some(variable), has_spares: true, ..array }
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

    /// LDS as an array of `element`, in a block that shares its memory with the other views.
    fn declare_lds_view(&mut self, element: Id, stride: u32, bytes: u32) -> Id {
        let block = self.array_block_type(element, stride, Some(bytes.div_ceil(stride).max(1)), 0);
        let variable = self.spirv.global(StorageClass::Workgroup, block);
        self.spirv.decorate(variable, Decoration::Aliased, &[]);
        self.spirv.capability(match stride {
            1 => Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR,
            2 => Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR,
            _ => Capability::WorkgroupMemoryExplicitLayoutKHR,
        });
        variable
    }

    /// A pointer to the `element` of `stride` bytes, other than a dword, that has the first byte of a site in LDS.
    pub(super) fn lds_pointer(&mut self, site: &Site, element: Id, stride: u32) -> Id {
        let (Array { bytes, has_spares, .. }, shift) = (self.memory.arrays.lds, stride.ilog2());
        let view = self.memory.arrays.views[shift as usize]
            .unwrap_or_else(|| self.declare_lds_view(element, stride, bytes + u32::from(has_spares) * SPARE_BYTES));
        self.memory.arrays.views[shift as usize] = Some(view);
        let byte = Sum::of(self.total(site.byte));
        let index = self.shifted(byte, shift);
        let path = [self.spirv.const_u32(0), self.total(index)];
        self.spirv.access_chain(view, &path)
    }

    fn dword_array(&mut self, storage: StorageClass, in_block: bool, bytes: u32) -> Id {
        let uint = self.spirv.u32();
        if in_block {
            return self.declare_lds_view(uint, 4, bytes);
        }
        let array = self.spirv.array(uint, (bytes / 4).max(1));
        self.spirv.global(storage, array)
    }

    /// The bytes that one private array can have.
    fn private_room(&self) -> u32 {
        let before_pixels =
            matches!(self.waves.shape, Shape::Single | Shape::Serial(_)) || self.program.stage == Stage::Hs;
        /// What the host's limit leaves over for the stage's own arrays.
        const SPARE: u32 = 3 << 10;
        let most = if before_pixels { self.job.host.stage_limits.private_bytes } else { u32::MAX };
        most - self.stage_private_bytes.saturating_sub(SPARE).next_multiple_of(1 << 10).min(most / 2)
    }

    /// Declares the variable of an array that is there `copies` times, unless it has one.
    fn declared(&mut self, array: Array, storage: StorageClass, copies: u32) -> (Array, Id) {
        if let Some(variable) = array.variable {
            return (array, variable);
        }
        let (bytes, room) = (array.bytes * copies, self.private_room());
        let pages = (bytes > room).then(|| {
            let reason = format!("the host has room for only {room} bytes that an invocation writes to LDS or scratch");
            self.job.approximate(self.program.stage, 0, &reason);
            Pages::new(self.spirv, bytes / 4, room / 4)
        });
        let variable = self.dword_array(storage, array.in_block, bytes.min(room));
        (Array { variable: Some(variable), pages, ..array }, variable)
    }

    fn array_site(&mut self, request: &Request<'_>, home: Home, bytes: u32) -> Site {
        let site = self.site(request, home, None);
        if request.extent <= bytes {
            return site;
        }
        // With spares one check serves all dwords, and the host can still move them at once.
        let (size, stores) = (request.access.bytes.next_power_of_two(), request.op.is(nature::EFFECT));
        let is_whole = (1 << site.zeros | site.byte.constant | bytes).is_multiple_of(size);
        match home {
            Home::Array { dump: Some(dump), .. } if !stores || is_whole && !request.op.is(nature::READS) => {
                let [byte, end, dump] = [site.byte, Sum::constant(bytes), Sum::constant(dump)].map(|it| self.total(it));
                let byte = if stores {
                    let valid = self.once(spv::Op::ULessThan, Class::B, byte, end);
                    self.op(spv::Op::Select, Class::U, &[valid, byte, dump])
                } else {
                    // NVIDIA's driver forgets that a minimum is aligned.
                    let clamped = self.least(byte, end);
                    if is_whole && size > 4 {
                        self.once_with(spv::Op::BitwiseAnd, clamped, !(size - 1))
                    } else {
                        clamped
                    }
                };
                Site { byte: Sum::of(byte), ..site }
            }
            _ => Site { limit: Some(Sum::constant(bytes)), ..site },
        }
    }

    pub(super) fn lds_site(&mut self, request: &Request<'_>) -> Result<Site> {
        let bytes = self.memory.arrays.lds.bytes;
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
        let (lds, variable) = self.declared(self.memory.arrays.lds, storage, 1);
        self.memory.arrays.lds = lds;
        Ok(self.array_site(request, lds.home(request, variable, storage, None), bytes))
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

    pub(super) fn scratch_site(&mut self, request: &Request<'_>) -> Result<Site> {
        let (storage, scratch) = (StorageClass::Private, self.memory.arrays.scratch);
        if scratch.bytes > self.private_room() {
            return Err(past_limit("bytes of scratch for a lane before the rasterizer", self.private_room()));
        }
        let turns = (self.memory.arrays.last_scratch_lane / self.waves.width).min(self.waves.carried - 1) + 1;
        let (scratch, variable) = self.declared(scratch, storage, turns);
        self.memory.arrays.scratch = scratch;
        let first = (turns > 1).then(|| {
            let lane = self.uint(request.resource);
            let turn = self.once_with(spv::Op::UDiv, lane, self.waves.width);
            self.once_with(spv::Op::IMul, turn, scratch.bytes / 4)
        });
        Ok(self.array_site(request, scratch.home(request, variable, storage, first), scratch.bytes))
    }
}
