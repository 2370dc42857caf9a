//! Memory that only the shader can locate, reached through the [`page_table`].

use emu_spirv::spv::{self, Decoration, MemoryAccess, StorageClass};
use emu_spirv::{Exit, Id};

use super::Request;
use super::site::{Home, Site, Sum};
use crate::emit::Emitter;
use crate::error::{Result, host_lacks};
use crate::ir::{Class, Value};
use crate::{Resource, page_table};

#[derive(Default)]
pub(super) struct Pages {
    pub written: bool,
    /// Gives the device address of a guest address, or 0.
    find: Id,
    /// Gives the dword at a guest address, or 0.
    load: Option<Id>,
}

impl Emitter<'_, '_> {
    pub(super) fn paged_site(&mut self, request: &Request<'_>) -> Result<Site> {
        if self.memory.pages.find == 0 {
            if !(self.job.host.device_addresses && self.job.host.int64) {
                return Err(host_lacks("device addresses, for a pointer or a V# that the GPU computes"));
            }
            self.memory.pages.find = self.declare_find();
        }
        let [low, high, size] = [0, 1, 2].map(|index| self.function.arg(request.resource, index));
        let (long, uint) = (self.spirv.int(64, false), self.spirv.u32());
        let mut address = self.join_halves(low, high);
        let offset = match self.function.as_const(request.address) {
            Some(constant) => Sum::constant(constant.wrapping_add(request.access.offset)),
            None => Sum { id: Some(self.uint(request.address)), constant: request.access.offset },
        };
        if !offset.is_zero() {
            let distance = if offset.id.is_some() {
                let distance = self.total(offset);
                self.spirv.u_convert(long, distance)
            } else {
                self.spirv.const_u64(offset.constant.into())
            };
            address = self.spirv.i_add(address, distance);
        }
        let counts = request.access.unaligned || request.access.bytes < 4;
        let wanted = 2 * u32::from(counts);
        let zeros = self
            .low_zeros(low, wanted)
            .min(self.low_zeros(request.address, wanted))
            .min(request.access.offset.trailing_zeros());
        let low_bits = if counts && zeros < 2 { Sum::of(self.spirv.u_convert(uint, address)) } else { Sum::default() };
        let skew = self.skew(request, low_bits, zeros);
        let limit = (size != Value::ONES).then(|| {
            let (size, offset) = (self.uint(size), self.total(offset));
            let passed = self.least(size, offset);
            let (room, most) = (self.op(spv::Op::ISub, Class::U, &[size, passed]), self.spirv.const_u32(1 << 16));
            let room = Sum::of(self.least(room, most));
            self.added(room, skew.id)
        });
        Ok(Site { home: Home::Paged(address), byte: Sum::default(), zeros, skew, limit })
    }

    fn declare_find(&mut self) -> Id {
        let binding = self.job.bind(Resource::PageTable { written: self.memory.pages.written });
        let (long, uint) = (self.spirv.int(64, false), self.spirv.u32());
        let entry = self.spirv.vector(long, 4);
        let block = self.array_block_type(entry, page_table::ENTRY_BYTES, None, 0);
        let table = self.spirv.global(StorageClass::StorageBuffer, block);
        self.decorate_binding(table, binding);
        self.spirv.decorate(table, Decoration::NonWritable, &[]);
        self.spirv.function(long, &[long], |spirv, function| {
            let [mask, unmapped] = [page_table::ADDRESS_MASK & !3, 0].map(|number| spirv.const_u64(number));
            let [zero, one, page_bits, factor, shift] =
                [0, 1, page_table::PAGE_BITS, page_table::HASH_FACTOR, page_table::HASH_SHIFT]
                    .map(|number| spirv.const_u32(number));
            let (address, entries) = (spirv.bitwise_and(function.parameter(0), mask), spirv.array_length(table, 0));
            let (page, last) = (spirv.shift_right_logical(address, page_bits), spirv.i_sub(entries, one));
            let page = spirv.u_convert(uint, page);
            let hash = spirv.i_mul(page, factor);
            let first = spirv.shift_right_logical(hash, shift);
            let found = spirv.repeat(&[first], |spirv, carried| {
                let index = spirv.bitwise_and(carried[0], last);
                let pointer = spirv.access_chain(table, &[zero, index]);
                let entry = spirv.load(pointer);
                let [start, len, device] = [0, 1, 2].map(|part| spirv.extract(entry, &[part]));
                let offset = spirv.i_sub(address, start);
                let (inside, empty) = (spirv.u_less_than(offset, len), spirv.i_equal(len, unmapped));
                let target = spirv.i_add(device, offset);
                let (result, done) = (spirv.select(inside, target, unmapped), spirv.logical_or(inside, empty));
                spirv.break_if(done, &[result]);
                Exit::Continue(vec![spirv.i_add(carried[0], one)])
            });
            Exit::Next(found)
        })
    }

    fn dword_address(&mut self, base: Id, dword: u32) -> Id {
        if dword == 0 {
            return base;
        }
        let distance = self.spirv.const_u64(4 * u64::from(dword));
        self.spirv.i_add(base, distance)
    }

    /// Runs `body` on a pointer to a dword after `base`, if that is mapped. Its result is otherwise zero.
    pub(super) fn with_mapped(
        &mut self,
        base: Id,
        dword: u32,
        element: Id,
        body: impl FnOnce(&mut Self, Id) -> Option<Id>,
    ) -> Option<Id> {
        let address = self.dword_address(base, dword);
        let (device, unmapped) = (self.spirv.call(self.memory.pages.find, &[address]), self.spirv.const_u64(0));
        let mapped = self.spirv.i_not_equal(device, unmapped);
        self.only_if(Some(mapped), None, |this| {
            let ty = this.spirv.pointer(StorageClass::PhysicalStorageBuffer, element);
            let pointer = this.spirv.convert_u_to_ptr(ty, device);
            body(this, pointer)
        })
    }

    pub(super) fn load_mapped(&mut self, base: Id, dword: u32) -> Id {
        let load = self.memory.pages.load.unwrap_or_else(|| {
            let (long, uint) = (self.spirv.int(64, false), self.spirv.u32());
            let function = self.spirv.begin_function(uint, &[long]);
            let volatile = if self.memory.communicates { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
            let loaded = self.with_mapped(function.parameter(0), 0, uint, |this, pointer| {
                Some(this.spirv.op(spv::Op::Load, uint, &[pointer, (MemoryAccess::ALIGNED | volatile).bits(), 4]))
            });
            self.spirv.op_void(spv::Op::ReturnValue, loaded.as_slice());
            self.spirv.end_function();
            function.id
        });
        self.memory.pages.load = Some(load);
        let address = self.dword_address(base, dword);
        self.spirv.call(load, &[address])
    }
}
