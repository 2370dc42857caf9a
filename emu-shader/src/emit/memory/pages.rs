//! Memory that only the shader can locate, reached through the [`page_table`].

use emu_spirv::spv::{self, Decoration, GlslStd450Op, LoopControl, MemoryAccess, StorageClass};
use emu_spirv::{Builder, Exit, Id};

use smallvec::SmallVec;

use super::Request;
use super::atomic::join;
use super::site::Sum;
use crate::emit::Emitter;
use crate::error::{Result, host_lacks};
use crate::ir::{Atomic, Class, Value, nature};
use crate::{Resource, page_table};

#[derive(Default)]
pub(super) struct Pages {
    pub written: bool,
    /// Gives the device address of a guest address, and how many bytes are mapped from there on, up to a page.
    find: Option<Id>,
    /// For loads and for stores: the function that moves single bytes, and those that move one to four dwords.
    movers: [[Option<Id>; 5]; 2],
}

/// Where an access goes.
#[derive(Clone, Copy)]
pub(super) struct Span {
    /// The guest address of the first byte, in 64 bits.
    address: Id,
    /// A dword is in range if it starts within this many bytes of the data.
    allowed: Id,
    /// Each dword lies `4 << spread` bytes after the one before.
    spread: Id,
}

impl Span {
    fn of_parameters(function: emu_spirv::Function) -> Self {
        Self { address: function.parameter(0), allowed: function.parameter(1), spread: function.parameter(2) }
    }
}

impl Emitter<'_, '_> {
    /// The span of a request, without its first `skipped` bytes.
    pub(super) fn paged_span(&mut self, request: &Request<'_>, skipped: u32) -> Result<Span> {
        if !(self.job.host.device_addresses && self.job.host.int64) {
            return Err(host_lacks("device addresses, for a pointer or a V# that the GPU computes"));
        }
        let (handle, access) = (self.function.args(request.resource), request.access);
        let offset = match self.function.as_const(request.address) {
            Some(constant) => Sum::constant(constant),
            None => Sum::of(self.uint(request.address)),
        };
        let (offset, spread) = (offset.plus(access.offset + skipped), handle.get(3).copied().unwrap_or(Value::ZERO));
        let (low, high) = (self.uint(handle[0]), self.uint(handle[1]));
        let high = self.once_with(spv::Op::BitwiseAnd, high, (page_table::ADDRESS_MASK >> 32) as u32);
        let mut span =
            Span { address: join(self.spirv, [low, high]), allowed: self.uint(handle[2]), spread: self.uint(spread) };
        if !offset.is_zero() {
            let (bytes, long) = (self.total(offset), self.spirv.int(64, false));
            let distance =
                if spread == Value::ZERO { bytes } else { self.spirv.shift_left_logical(bytes, span.spread) };
            let distance = self.spirv.u_convert(long, distance);
            span.address = self.spirv.i_add(span.address, distance);
            if handle[2] != Value::ONES {
                let passed = self.least(span.allowed, bytes);
                span.allowed = self.spirv.i_sub(span.allowed, passed);
            }
        }
        if !access.unaligned {
            // A host may fault on a 64-bit atomic that is not aligned.
            let unit = if request.op.is(nature::READS) && request.op.is(nature::EFFECT) { 8 } else { 4 };
            let dropped = self.spirv.const_u32(access.bytes.min(unit) - 1);
            span.address = round_down(self.spirv, span.address, dropped).0;
        }
        Ok(span)
    }

    pub(super) fn load_paged(&mut self, value: Value, request: &Request<'_>) -> Result {
        let read = u32::from(self.schedule.parts(value)[0]);
        for first in [0, 4, 8, 12].into_iter().filter(|first| read >> first & 15 != 0) {
            let (span, count) = (self.paged_span(request, 4 * first)?, (read >> first & 15).ilog2() + 1);
            let loaded = self.move_paged(span, request.access.bytes.min(4 * count), None);
            self.define_parts(value, first, 4, loaded, Class::U);
        }
        Ok(())
    }

    pub(super) fn store_paged(&mut self, request: &Request<'_>) -> Result {
        let (span, ty) = (self.paged_span(request, 0)?, self.vector_type(Class::U, 4));
        let parts = [0, 1, 2, 3].map(|index| self.uint(request.data.get(index).copied().unwrap_or(Value::ZERO)));
        let data = self.spirv.construct(ty, &parts);
        self.move_paged(span, request.access.bytes, Some(data));
        Ok(())
    }

    /// Runs `body` on a pointer to the start of a span, if that is in range and mapped. Its result is otherwise zero.
    pub(super) fn with_mapped(
        &mut self,
        span: Span,
        element: Id,
        body: impl FnOnce(&mut Self, Id) -> Option<Id>,
    ) -> Option<Id> {
        let [device, room] = self.look_up(span.address);
        // The second dword of a wide element must be mapped too.
        let room = if element == self.spirv.u32() {
            room
        } else {
            self.with_constant(spv::Op::BitwiseAnd, Class::U, room, !7)
        };
        let usable = self.least(room, span.allowed);
        let valid = self.with_constant(spv::Op::INotEqual, Class::B, usable, 0);
        self.only_if(Some(valid), None, |this| {
            let pointer = pointer_at(this.spirv, device, element);
            body(this, pointer)
        })
    }

    fn look_up(&mut self, address: Id) -> [Id; 2] {
        let find = self.memory.pages.find.unwrap_or_else(|| self.declare_find());
        self.memory.pages.find = Some(find);
        let found = self.spirv.call(find, &[address]);
        [0, 1].map(|part| self.spirv.extract(found, &[part]))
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
            let [free, page_bytes] = [0, 1 << page_table::PAGE_BITS].map(|number| spirv.const_u64(number));
            let [zero, one, page_bits, factor, shift] =
                [0, 1, page_table::PAGE_BITS, page_table::HASH_FACTOR, page_table::HASH_SHIFT]
                    .map(|number| spirv.const_u32(number));
            let (address, entries) = (function.parameter(0), spirv.array_length(table, 0));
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

    /// Stores `data`, or loads. Either way the bytes are the first of four dwords.
    fn move_paged(&mut self, span: Span, bytes: u32, data: Option<Id>) -> Id {
        if bytes < 4 {
            self.move_bytes(span, bytes, data)
        } else {
            self.call_mover(bytes as usize / 4, span, None, data)
        }
    }

    fn move_bytes(&mut self, span: Span, bytes: u32, data: Option<Id>) -> Id {
        let bytes = self.spirv.const_u32(bytes);
        self.call_mover(0, span, Some(bytes), data)
    }

    fn call_mover(&mut self, dwords: usize, span: Span, bytes: Option<Id>, data: Option<Id>) -> Id {
        let arguments: SmallVec<[Id; 5]> =
            [span.address, span.allowed, span.spread].into_iter().chain(bytes).chain(data).collect();
        let (stores, quad) = (usize::from(data.is_some()), self.vector_type(Class::U, 4));
        let mover = self.memory.pages.movers[stores][dwords].unwrap_or_else(|| {
            let parameters = Vec::from_iter(arguments.iter().map(|&argument| self.spirv.type_of(argument)));
            let function = self.spirv.begin_function(quad, &parameters);
            let (span, data) = (Span::of_parameters(function), data.map(|_| function.parameter(arguments.len() - 1)));
            let result = match dwords {
                0 => self.byte_loop(span, function.parameter(3), data),
                _ => self.move_dwords(span, dwords as u32, data),
            };
            self.spirv.op_void(spv::Op::ReturnValue, &[result]);
            self.spirv.end_function();
            function.id
        });
        self.memory.pages.movers[stores][dwords] = Some(mover);
        self.spirv.call(mover, &arguments)
    }

    fn device_access(&self) -> u32 {
        (MemoryAccess::ALIGNED | if self.memory.communicates { MemoryAccess::VOLATILE } else { MemoryAccess::NONE })
            .bits()
    }

    /// Moves all dwords at once if they are aligned, side by side, mapped and in range. Otherwise it moves bytes.
    fn move_dwords(&mut self, span: Span, count: u32, data: Option<Id>) -> Id {
        let ([device, room], uint, quad) =
            (self.look_up(span.address), self.spirv.u32(), self.vector_type(Class::U, 4));
        let (usable, low) = (self.least(room, span.allowed), self.spirv.u_convert(uint, device));
        let skew = self.with_constant(spv::Op::BitwiseAnd, Class::U, low, 3);
        let scattered = self.spirv.bitwise_or(skew, span.spread);
        let together = self.with_constant(spv::Op::IEqual, Class::B, scattered, 0);
        let fits = self.with_constant(spv::Op::UGreaterThanEqual, Class::B, usable, 4 * count);
        let whole = self.spirv.logical_and(together, fits);
        let (ty, flags) = (if count == 1 { uint } else { self.spirv.vector(uint, count) }, self.device_access());
        self.only_if(Some(whole), None, |this| {
            let (pointer, spirv) = (pointer_at(this.spirv, device, ty), &mut *this.spirv);
            let result = data.unwrap_or_else(|| {
                let mut parts = [spirv.const_u32(0); 4];
                parts[0] = spirv.op(spv::Op::Load, ty, &[pointer, flags, 4]);
                if count == 4 { parts[0] } else { spirv.construct(quad, &parts[..5 - count as usize]) }
            });
            if let Some(data) = data {
                let used = if count == 1 {
                    spirv.extract(data, &[0])
                } else {
                    spirv.swizzle(data, &[0, 1, 2, 3][..count as usize])
                };
                spirv.op_void(spv::Op::Store, &[pointer, used, flags, 4]);
            }
            spirv.op_void(spv::Op::ReturnValue, &[result]);
            None
        });
        let (any, zeros) = (self.with_constant(spv::Op::INotEqual, Class::B, usable, 0), self.spirv.const_null(quad));
        self.only_if(Some(any), None, |this| Some(this.move_bytes(span, 4 * count, data))).unwrap_or(zeros)
    }

    /// Moves one byte after another, each by way of the dword that it is in.
    fn byte_loop(&mut self, span: Span, bytes: Id, data: Option<Id>) -> Id {
        let (quad, uint) = (self.vector_type(Class::U, 4), self.spirv.u32());
        let [zero, one] = [0, 1].map(|number| self.spirv.const_u32(number));
        let (before, zeros) = (self.spirv.current_block(), self.spirv.const_null(quad));
        let [header, body, latch, done, next, gathered] = [(); 6].map(|()| self.spirv.id());
        self.spirv.op_void(spv::Op::Branch, &[header]);
        self.spirv.label(header);
        let byte = self.spirv.op(spv::Op::Phi, uint, &[zero, before, next, latch]);
        let so_far = self.spirv.op(spv::Op::Phi, quad, &[zeros, before, gathered, latch]);
        self.spirv.op_void(spv::Op::LoopMerge, &[done, latch, LoopControl::DONT_UNROLL.bits()]);
        self.spirv.op_void(spv::Op::Branch, &[body]);
        self.spirv.label(body);
        let moved = self.move_byte(span, byte, data.unwrap_or(so_far), data.is_some());
        self.spirv.op_void(spv::Op::Branch, &[latch]);
        self.spirv.label(latch);
        self.spirv.op_with_id(spv::Op::CopyObject, quad, gathered, &[moved]);
        self.spirv.op_with_id(spv::Op::IAdd, uint, next, &[byte, one]);
        let more = self.spirv.u_less_than(next, bytes);
        self.spirv.op_void(spv::Op::BranchConditional, &[more, header, done]);
        self.spirv.label(done);
        gathered
    }

    /// Stores a byte of `data`, or returns `data` with that byte loaded.
    fn move_byte(&mut self, span: Span, byte: Id, data: Id, stores: bool) -> Id {
        let (long, uint, flags) = (self.spirv.int(64, false), self.spirv.u32(), self.device_access());
        let spirv = &mut *self.spirv;
        let [two, three, eight, ones] = [2, 3, 8, 0xff].map(|number| spirv.const_u32(number));
        let (index, within) = (spirv.shift_right_logical(byte, two), spirv.bitwise_and(byte, three));
        let (start, place) = (spirv.i_sub(byte, within), spirv.i_mul(within, eight));
        let distance = spirv.shift_left_logical(start, span.spread);
        let distance = spirv.i_add(distance, within);
        let distance = spirv.u_convert(long, distance);
        let address = spirv.i_add(span.address, distance);
        let (address, skew) = round_down(spirv, address, three);
        let passed = spirv.glsl(GlslStd450Op::UMin, uint, &[span.allowed, start]);
        let dword = spirv.vector_extract_dynamic(data, index);
        let shift = spirv.i_mul(skew, eight);
        let around = Span { address, allowed: spirv.i_sub(span.allowed, passed), ..span };
        let loaded = self.with_mapped(around, uint, |this, pointer| {
            if !stores {
                return Some(this.spirv.op(spv::Op::Load, uint, &[pointer, flags, 4]));
            }
            let bits = this.field_at(dword, place, 8);
            let [mask, bits] = [ones, bits].map(|id| this.spirv.shift_left_logical(id, shift));
            this.atomic(pointer, Atomic::MaskOr, mask, bits);
            None
        });
        loaded.map_or(data, |loaded| {
            let bits = self.spirv.shift_right_logical(loaded, shift);
            let dword = self.op(spv::Op::BitFieldInsert, Class::U, &[dword, bits, place, eight]);
            self.spirv.vector_insert_dynamic(data, dword, index)
        })
    }
}

/// An address without its `dropped` low bits, and those bits. A 64-bit mask crashes lavapipe with subgroups of 16.
fn round_down(spirv: &mut Builder, address: Id, dropped: Id) -> (Id, Id) {
    let low = spirv.u_convert(spirv.type_of(dropped), address);
    let skew = spirv.bitwise_and(low, dropped);
    let wide = spirv.u_convert(spirv.type_of(address), skew);
    (spirv.i_sub(address, wide), skew)
}

fn pointer_at(spirv: &mut Builder, device: Id, pointee: Id) -> Id {
    let ty = spirv.pointer(StorageClass::PhysicalStorageBuffer, pointee);
    spirv.convert_u_to_ptr(ty, device)
}
