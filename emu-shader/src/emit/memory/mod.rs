//! Emits the operations that `Owner::Memory` owns.

mod alignment;
mod arrays;
mod atomic;
mod bindings;
mod ordering;
mod pages;
mod site;
mod sparse;
mod transfer;

use emu_spirv::Id;
use emu_spirv::spv::{self, MemorySemantics, Scope, StorageClass};

use self::site::Site;
use super::Emitter;
use crate::error::Result;
use crate::ir::{Access, Class, Emit, Op, Owner, Value, flag, nature};

/// What the module does to memory, and what has been declared for that so far.
#[derive(Default)]
pub(super) struct Memory {
    /// Something is stored to memory that the whole GPU shares.
    writes: bool,
    /// Workgroups pass data to each other: there is a coherent load or a fence.
    communicates: bool,
    fenced: bool,
    ordering: ordering::Ordering,
    bindings: bindings::Bindings,
    arrays: arrays::Arrays,
    pages: pages::Pages,
    known: site::Known,
    /// By value: how many of its lowest bits are zero. Filled as far as needed.
    zeros: Vec<u8>,
    clock: Option<Id>,
}

/// The operands of an access.
#[derive(Clone, Copy)]
struct Request<'a> {
    op: Op,
    access: Access,
    /// The handle, or for scratch the lane.
    resource: Value,
    address: Value,
    data: &'a [Value],
    /// No byte at or past this is accessed.
    extent: u32,
}

impl<'a> Emitter<'a, '_> {
    pub(super) fn emit_memory(&mut self, value: Value) -> Result {
        match self.function[value].op {
            Op::Buffer | Op::Gds => {}
            Op::Clock => self.clock(value),
            Op::Fence => {
                let mut semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::UNIFORM_MEMORY;
                semantics.set(MemorySemantics::IMAGE_MEMORY, self.memory.ordering.has_storage_images);
                let operands = [Scope::Device as u32, semantics.bits()].map(|number| self.spirv.const_u32(number));
                self.spirv.op_void(spv::Op::MemoryBarrier, &operands);
            }
            _ => {
                let request = self.request(value);
                match (request.op.is(nature::EFFECT), request.op.is(nature::READS), self.locate(&request)?) {
                    (false, _, Some(site)) => self.load_parts(value, &site, request.access),
                    (false, _, None) => self.load_paged(value, &request)?,
                    (true, false, Some(site)) => self.store_parts(&site, request.access, request.data),
                    (true, false, None) => self.store_paged(&request)?,
                    (true, true, site) => self.atomic_at(value, &request, site)?,
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn request(&self, value: Value) -> Request<'a> {
        let (function, inst) = (self.function, &self.function[value]);
        let mut access = if inst.op == Op::ScalarLoad { Access::default() } else { Access::decode(inst.imm) };
        if inst.op == Op::ScalarLoad {
            access.bytes = 4 * (u16::BITS - self.schedule.parts(value)[0].leading_zeros());
        }
        let first = usize::from(inst.op.is(nature::MASKED));
        let (args, at) = (function.args(value), first + usize::from(!inst.op.is(nature::LDS)));
        let most =
            if inst.op.is(nature::LDS) { self.upper_bound(args[at], 4) } else { function.possible_bits(args[at]) };
        let extent = most.saturating_add(access.offset + access.bytes);
        Request { op: inst.op, access, resource: args[first], address: args[at], data: &args[at + 1..], extent }
    }

    /// Learns how each memory is used, before any is declared.
    pub(super) fn survey_memory(&mut self) -> Result {
        for &value in &self.schedule.notable.values {
            let inst = &self.function[value];
            self.memory.ordering.synchronises |= matches!(inst.op, Op::Barrier | Op::Atomic) || inst.has(flag::FENCED);
            match inst.op {
                Op::ImageRead | Op::ImageWrite | Op::ImageAtomic => self.memory.ordering.has_storage_images = true,
                op if !matches!(op.row().emit, Emit::Own(Owner::Memory)) => {}
                Op::Clock => {}
                Op::Fence => (self.memory.fenced, self.memory.communicates) = (true, true),
                Op::ScalarLoad | Op::Load | Op::Store | Op::Atomic => {
                    let request = self.request(value);
                    self.memory.writes |= request.op.is(nature::EFFECT);
                    self.memory.communicates |= request.access.coherent;
                    self.note_buffer_use(&request);
                }
                _ => {
                    let request = self.request(value);
                    self.memory.arrays.note_use(&request, self.function.possible_bits(request.resource));
                }
            }
        }
        self.place_lds();
        self.place_scratch();
        self.guard_alignments()?;
        self.find_ordering();
        Ok(())
    }

    /// `None` if only the page table can tell.
    #[inline]
    fn locate(&mut self, request: &Request<'_>) -> Result<Option<Site>> {
        match request.op {
            Op::ScalarLoad | Op::Load | Op::Store | Op::Atomic => {
                self.is_bound(request.resource).then(|| self.buffer_site(request)).transpose()
            }
            Op::LdsLoad | Op::LdsStore | Op::LdsAtomic => self.lds_site(request).map(Some),
            _ => self.scratch_site(request).map(Some),
        }
    }

    fn clock(&mut self, value: Value) {
        /// The ticks from one reading to the next.
        const TICKS: u32 = 64;
        let zero = self.spirv.const_u32(0);
        let clock = *self.memory.clock.get_or_insert_with(|| self.spirv.global_with(StorageClass::Private, zero));
        let before = self.spirv.load(clock);
        let now = self.with_constant(spv::Op::IAdd, Class::U, before, TICKS);
        self.spirv.store(clock, now);
        self.define(value, now, Class::U);
    }
}
