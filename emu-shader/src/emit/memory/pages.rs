//! Memory that only the shader can locate, reached through the [`page_table`].

use emu_spirv::spv::{self, Decoration, GlslStd450Op, LoopControl, MemoryAccess, StorageClass};
use emu_spirv::{Builder, Exit, Id};

use super::Request;
use super::site::{Home, Site, Sum};
use crate::emit::Emitter;
use crate::error::{Result, host_lacks};
use crate::ir::{Class, Value};
use crate::{Resource, page_table};

#[derive(Default)]
pub(super) struct Pages {
    pub written: bool,
    /// Gives the device address of a guest address, and how many bytes are mapped from there on, up to a page.
    find: Id,
    /// The functions that load, and those that store, one to four dwords.
    movers: [[Option<Id>; 4]; 2],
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
            let room = self.least(room, most);
            let Some(skew) = skew.id else { return Sum::of(room) };
            // The limit counts from the start of the first dword, but stays 0 if there is no room.
            let (end, cap) = (self.once(spv::Op::IAdd, Class::U, room, skew), self.once_with(spv::Op::IMul, room, 4));
            Sum::of(self.least(end, cap))
        });
        Ok(Site { home: Home::Paged(address), byte: Sum::default(), zeros, skew, limit })
    }

    fn declare_find(&mut self) -> Id {
        let binding = self.job.bind(Resource::PageTable { written: self.memory.pages.written });
        let (long, uint) = (self.spirv.int(64, false), self.spirv.u32());
        let (entry, result) = (self.spirv.vector(long, 4), self.spirv.structure(&[long, uint]));
        let block = self.array_block_type(entry, page_table::ENTRY_BYTES, None, 0);
        let table = self.spirv.global(StorageClass::StorageBuffer, block);
        self.decorate_binding(table, binding);
        self.spirv.decorate(table, Decoration::NonWritable, &[]);
        self.spirv.function(result, &[long], |spirv, function| {
            let [mask, free, page_bytes] =
                [page_table::ADDRESS_MASK & !3, 0, 1 << page_table::PAGE_BITS].map(|number| spirv.const_u64(number));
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
                let (inside, empty) = (spirv.u_less_than(offset, len), spirv.i_equal(len, free));
                let (target, left, done) =
                    (spirv.i_add(device, offset), spirv.i_sub(len, offset), spirv.logical_or(inside, empty));
                let left = spirv.glsl(GlslStd450Op::UMin, long, &[left, page_bytes]);
                let left = spirv.u_convert(uint, left);
                let room = spirv.select(inside, left, zero);
                spirv.break_if(done, &[target, room]);
                Exit::Continue(vec![spirv.i_add(carried[0], one)])
            });
            Exit::Return(Some(spirv.construct(result, &found)))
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
        let [device, room] = find(self.spirv, self.memory.pages.find, address);
        let mapped = self.with_number(spv::Op::INotEqual, Class::B, room, 0);
        self.only_if(Some(mapped), None, |this| {
            let pointer = pointer_at(this.spirv, device, element);
            body(this, pointer)
        })
    }

    /// Stores `data`, or loads, `count` dwords from the dword `first` after `base`, as far as they are below `limit`.
    pub(super) fn move_paged(&mut self, base: Id, limit: Option<Sum>, first: u32, count: u32, data: Option<Id>) -> Id {
        let (stores, width) = (data.is_some(), count as usize - 1);
        let mover =
            self.memory.pages.movers[usize::from(stores)][width].unwrap_or_else(|| self.declare_mover(count, stores));
        self.memory.pages.movers[usize::from(stores)][width] = Some(mover);
        let allowed =
            self.total(limit.map_or(Sum::constant(4 * count), |limit| limit.plus((4 * first).wrapping_neg())));
        let arguments = [self.dword_address(base, first), allowed, data.unwrap_or(0)];
        self.spirv.call(mover, &arguments[..2 + usize::from(stores)])
    }

    /// Its parameters are the address, the signed number of bytes that are in range, and the data if it stores.
    /// It moves all dwords at once if it can, and otherwise one at a time.
    fn declare_mover(&mut self, count: u32, stores: bool) -> Id {
        let (long, uint, void, finder) =
            (self.spirv.int(64, false), self.spirv.u32(), self.spirv.void(), self.memory.pages.find);
        let ty = if count == 1 { uint } else { self.spirv.vector(uint, count) };
        let volatile = if self.memory.communicates { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
        let flags = (MemoryAccess::ALIGNED | volatile).bits();
        let transfer = move |spirv: &mut Builder, device: Id, data: Id| {
            let ty = spirv.type_of(data);
            let pointer = pointer_at(spirv, device, ty);
            if stores {
                spirv.op_void(spv::Op::Store, &[pointer, data, flags, 4]);
                return data;
            }
            spirv.op(spv::Op::Load, ty, &[pointer, flags, 4])
        };
        let (result, parameters) = (if stores { void } else { ty }, [long, uint, ty]);
        self.spirv.function(result, &parameters[..2 + usize::from(stores)], |spirv, function| {
            let [zero, two, four, before_last] = [0, 2, 4, 4 * count - 4].map(|number| spirv.const_u32(number));
            let (address, allowed) = (function.parameter(0), function.parameter(1));
            let data = if stores { function.parameter(2) } else { spirv.const_null(ty) };
            let [device, room] = find(spirv, finder, address);
            let room = spirv.glsl(GlslStd450Op::SMin, uint, &[room, allowed]);
            let whole = spirv.s_less_than(before_last, room);
            let in_pieces = |spirv: &mut Builder| {
                spirv.repeat_with(LoopControl::DONT_UNROLL, &[zero, data], |spirv, carried| {
                    let (offset, data) = (carried[0], carried[1]);
                    let (distance, index) = (spirv.u_convert(long, offset), spirv.shift_right_logical(offset, two));
                    let address = spirv.i_add(address, distance);
                    let [device, room] = find(spirv, finder, address);
                    let (mapped, within) = (spirv.i_not_equal(room, zero), spirv.s_less_than(offset, allowed));
                    let (valid, old) = (spirv.logical_and(mapped, within), spirv.vector_extract_dynamic(data, index));
                    let new = spirv.if_else(
                        valid,
                        |spirv| Exit::Next(vec![transfer(spirv, device, old)]),
                        |_| Exit::Next(vec![old]),
                    );
                    let (data, done) =
                        (spirv.vector_insert_dynamic(data, new[0], index), spirv.i_equal(offset, before_last));
                    spirv.break_if(done, &[data]);
                    Exit::Continue(vec![spirv.i_add(offset, four), data])
                })
            };
            let moved = spirv.if_else(
                whole,
                |spirv| Exit::Next(vec![transfer(spirv, device, data)]),
                |spirv| Exit::Next(if count == 1 { vec![data] } else { in_pieces(spirv) }),
            );
            Exit::Return((!stores).then(|| moved[0]))
        })
    }
}

fn find(spirv: &mut Builder, finder: Id, address: Id) -> [Id; 2] {
    let found = spirv.call(finder, &[address]);
    [0, 1].map(|part| spirv.extract(found, &[part]))
}

fn pointer_at(spirv: &mut Builder, device: Id, pointee: Id) -> Id {
    let ty = spirv.pointer(StorageClass::PhysicalStorageBuffer, pointee);
    spirv.convert_u_to_ptr(ty, device)
}
