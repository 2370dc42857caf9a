//! Memory that only the shader can locate, reached through the [`page_table`].

use emu_guest::Stage;
use emu_spirv::spv::{self, BuiltIn, Decoration, LoopControl, MemoryAccess, StorageClass};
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
    /// Gives the device address of a guest address, and how many bytes are mapped from there on, to its page's end.
    find: Option<Id>,
    table: Option<Id>,
    /// For loads and for stores: the functions that move one to four dwords, between [`BITS`] and [`ONE_BY_ONE`].
    movers: [[Option<Id>; 6]; 2],
}

const BITS: usize = 0;
const ONE_BY_ONE: usize = 5;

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
            self.define_parts(value, first, count, loaded, Class::U);
        }
        Ok(())
    }

    pub(super) fn store_paged(&mut self, request: &Request<'_>) -> Result {
        let (span, ty) = (self.paged_span(request, 0)?, self.vector_type(Class::U, 4));
        let parts = [0, 1, 2, 3].map(|index| self.uint(request.data.get(index).copied().unwrap_or(Value::ZERO)));
        let data = if request.access.bytes <= 4 { parts[0] } else { self.spirv.construct(ty, &parts) };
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

    fn page_table(&mut self) -> Id {
        if let Some(table) = self.memory.pages.table {
            return table;
        }
        let binding = self.job.bind(Resource::PageTable { written: self.memory.pages.written });
        let entry = self.vector_type(Class::U, 4);
        let block = self.array_block_type(entry, page_table::ENTRY_BYTES, None, 0);
        let table = self.spirv.global(StorageClass::StorageBuffer, block);
        self.decorate_binding(table, binding);
        self.spirv.decorate(table, Decoration::NonWritable, &[]);
        *self.memory.pages.table.insert(table)
    }

    /// A condition that always holds, which no driver can know. Lavapipe runs a loop once even with no invocation active,
    /// and then loads from a null address. It skips a branch that has a loop in it.
    fn opaque_truth(&mut self) -> Id {
        let table = self.page_table();
        let entries = self.spirv.array_length(table, 0);
        self.with_constant(spv::Op::INotEqual, Class::B, entries, 0)
    }

    fn declare_find(&mut self) -> Id {
        let (table, long, uint) = (self.page_table(), self.spirv.int(64, false), self.spirv.u32());
        let result = self.spirv.structure(&[long, uint]);
        // A helper whose search is cut short finds nothing, and has no device address. With one that depends on the
        // invocation, lavapipe loads only where a branch is taken.
        let cut_short = self.program.stage == Stage::Ps && !self.job.host.helpers_finish_loops;
        let boolean = self.type_of(Class::B);
        let helper = cut_short.then(|| self.spirv.builtin(BuiltIn::HelperInvocation, StorageClass::Input, boolean));
        self.spirv.function(result, &[long], |spirv, function| {
            use page_table::{HASH_FACTOR, HASH_SHIFT, OFFSET_MASK, PAGE_BITS};
            let [zero, one, page_bits, in_page, factor, shift] =
                [0, 1, PAGE_BITS, OFFSET_MASK, HASH_FACTOR, HASH_SHIFT].map(|number| spirv.const_u32(number));
            let (address, entries) = (function.parameter(0), spirv.array_length(table, 0));
            let (page, last_index) = (spirv.shift_right_logical(address, page_bits), spirv.i_sub(entries, one));
            let [page, low] = [page, address].map(|wide| spirv.u_convert(uint, wide));
            let (hash, offset) = (spirv.i_mul(page, factor), spirv.bitwise_and(low, in_page));
            let (first, complement) = (spirv.shift_right_logical(hash, shift), spirv.bitwise_xor(offset, in_page));
            // The test comes last, or a driver would write the loop out twice.
            let found = spirv.repeat_with(LoopControl::DONT_UNROLL, &[first], |spirv, carried| {
                let (index, next) = (spirv.bitwise_and(carried[0], last_index), spirv.i_add(carried[0], one));
                let pointer = spirv.access_chain(table, &[zero, index]);
                let entry = spirv.load(pointer);
                let [number, bounds] = [0, 1].map(|part| spirv.extract(entry, &[part]));
                let (start, last) = (spirv.bitwise_and(bounds, in_page), spirv.shift_right_logical(bounds, page_bits));
                let (from, to) = (spirv.u_less_than_equal(complement, start), spirv.u_less_than_equal(offset, last));
                let (within, same) = (spirv.logical_and(from, to), spirv.i_equal(number, page));
                let (inside, free) = (spirv.logical_and(within, same), spirv.i_equal(bounds, zero));
                let done = spirv.logical_or(inside, free);
                spirv.break_if(done, &[entry, last, inside]);
                Exit::Continue(vec![next])
            });
            let halves = [2, 3].map(|part| spirv.extract(found[0], &[part]));
            let missed = helper.map_or(zero, |helper| {
                let (helper, eight) = (spirv.load(helper), spirv.const_u32(8));
                spirv.select(helper, eight, zero)
            });
            let distance = spirv.select(found[2], offset, missed);
            let distance = spirv.u_convert(long, distance);
            let (start, end) = (join(spirv, halves), spirv.i_add(found[1], one));
            let (device, left) = (spirv.i_add(start, distance), spirv.i_sub(end, offset));
            let room = spirv.select(found[2], left, zero);
            Exit::Return(Some(spirv.construct(result, &[device, room])))
        })
    }

    /// Loads `bytes`, or stores that many of `data`. More than four are the first dwords of a vector of four.
    fn move_paged(&mut self, span: Span, bytes: u32, data: Option<Id>) -> Id {
        if bytes < 4 {
            let ones = self.spirv.const_u32(u32::MAX >> (32 - 8 * bytes));
            return self.move_bits([span.address, span.allowed, ones], data);
        }
        let (slot, count) = (bytes as usize / 4, bytes / 4);
        let result = if count == 1 { self.spirv.u32() } else { self.vector_type(Class::U, 4) };
        self.call_mover(
            slot,
            result,
            [span.address, span.allowed, span.spread],
            data,
            |this, [address, allowed, spread], data| this.move_dwords(Span { address, allowed, spread }, count, data),
        )
    }

    /// Calls the function in `slot` of the movers, which `body` writes the first time.
    fn call_mover<const N: usize>(
        &mut self,
        slot: usize,
        result: Id,
        operands: [Id; N],
        data: Option<Id>,
        body: impl FnOnce(&mut Self, [Id; N], Option<Id>) -> Id,
    ) -> Id {
        let (arguments, stores) =
            (SmallVec::<[Id; 5]>::from_iter(operands.into_iter().chain(data)), usize::from(data.is_some()));
        let mover = self.memory.pages.movers[stores][slot].unwrap_or_else(|| {
            let parameters = Vec::from_iter(arguments.iter().map(|&argument| self.spirv.type_of(argument)));
            let function = self.spirv.begin_function(result, &parameters);
            let value =
                body(self, std::array::from_fn(|at| function.parameter(at)), data.map(|_| function.parameter(N)));
            self.spirv.op_void(spv::Op::ReturnValue, &[value]);
            self.spirv.end_function();
            function.id
        });
        self.memory.pages.movers[stores][slot] = Some(mover);
        self.spirv.call(mover, &arguments)
    }

    fn device_access(&self) -> u32 {
        (MemoryAccess::ALIGNED | if self.memory.communicates { MemoryAccess::VOLATILE } else { MemoryAccess::NONE })
            .bits()
    }

    /// Moves all dwords at once if they are aligned, side by side, mapped and in range, and otherwise one by one.
    fn move_dwords(&mut self, span: Span, count: u32, data: Option<Id>) -> Id {
        let ([device, room], uint) = (self.look_up(span.address), self.spirv.u32());
        let (usable, low) = (self.least(room, span.allowed), self.spirv.u_convert(uint, span.address));
        let skew = self.with_constant(spv::Op::BitwiseAnd, Class::U, low, 3);
        let scattered = if count == 1 { skew } else { self.spirv.bitwise_or(skew, span.spread) };
        let together = self.with_constant(spv::Op::IEqual, Class::B, scattered, 0);
        let fits = self.with_constant(spv::Op::UGreaterThan, Class::B, usable, 4 * count - 4);
        let whole = self.spirv.logical_and(together, fits);
        let (ty, flags) = (if count == 1 { uint } else { self.spirv.vector(uint, count) }, self.device_access());
        // What starts out of range or unmapped is left alone whole. That branch goes around the others, since lavapipe
        // runs a short one even where no invocation takes it.
        let any = self.with_constant(spv::Op::INotEqual, Class::B, usable, 0);
        let moved = self.only_if(Some(any), None, |this| {
            this.only_if(Some(whole), None, |this| {
                let (pointer, spirv) = (pointer_at(this.spirv, device, ty), &mut *this.spirv);
                let result = data.unwrap_or_else(|| {
                    let (mut parts, quad) = ([spirv.const_u32(0); 4], spirv.vector(uint, 4));
                    parts[0] = spirv.op(spv::Op::Load, ty, &[pointer, flags, 4]);
                    if count % 3 == 1 { parts[0] } else { spirv.construct(quad, &parts[..5 - count as usize]) }
                });
                if let Some(data) = data {
                    let used = if count % 3 == 1 { data } else { spirv.swizzle(data, &[0, 1, 2][..count as usize]) };
                    spirv.op_void(spv::Op::Store, &[pointer, used, flags, 4]);
                }
                spirv.op_void(spv::Op::ReturnValue, &[result]);
                None
            });
            let number = this.spirv.const_u32(if count == 1 { u32::MAX } else { count });
            Some(match count {
                1 => this.move_bits([span.address, span.allowed, number], data),
                _ => this.move_one_by_one(span, number, data),
            })
        });
        moved.unwrap_or(0)
    }

    /// The dwords pass through a vector that turns by one each round, which spares a computed index.
    fn move_one_by_one(&mut self, span: Span, count: Id, data: Option<Id>) -> Id {
        let (quad, long) = (self.vector_type(Class::U, 4), self.spirv.int(64, false));
        let operands = [span.address, span.allowed, span.spread, count];
        self.call_mover(ONE_BY_ONE, quad, operands, data, |this, [address, allowed, spread, count], data| {
            let [zero, two, four, ones] = [0, 2, 4, u32::MAX].map(|number| this.spirv.const_u32(number));
            let (bytes, zeros) = (this.spirv.shift_left_logical(count, two), this.spirv.const_null(quad));
            let allowed = this.least(allowed, bytes);
            let [_, turned] = this.do_while([zero, data.unwrap_or(zeros)], |this, [start, dwords]| {
                let distance = this.spirv.shift_left_logical(start, spread);
                let (distance, passed) = (this.spirv.u_convert(long, distance), this.least(allowed, start));
                let place = [this.spirv.i_add(address, distance), this.spirv.i_sub(allowed, passed), ones];
                let stored = data.map(|_| this.spirv.extract(dwords, &[0]));
                let moved = this.move_bits(place, stored);
                let (kept, next) = (this.spirv.swizzle(dwords, &[1, 2, 3]), this.spirv.i_add(start, four));
                let more = this.with_constant(spv::Op::ULessThan, Class::B, next, 16);
                ([next, this.spirv.construct(quad, &[kept, moved])], more)
            });
            turned
        })
    }

    /// Moves the bits `ones` of a dword at any address, by way of the one or two aligned dwords that hold them.
    fn move_bits(&mut self, operands: [Id; 3], data: Option<Id>) -> Id {
        let (uint, flags) = (self.spirv.u32(), self.device_access());
        self.call_mover(BITS, uint, operands, data, |this, [address, allowed, ones], data| {
            let spirv = &mut *this.spirv;
            let ([zero, three, all], four) =
                ([0, 3, u32::MAX].map(|number| spirv.const_u32(number)), spirv.const_u64(4));
            let (address, skew) = round_down(spirv, address, three);
            let left = spirv.shift_left_logical(skew, three);
            let (negated, last_bit) = (spirv.i_sub(zero, left), spirv.const_u32(31));
            let right = spirv.bitwise_and(negated, last_bit);
            // Turned by the skew, each byte lies where it does in its aligned dword.
            let turn = |spirv: &mut Builder, bits, [left, right]: [Id; 2]| {
                let (up, down) = (spirv.shift_left_logical(bits, left), spirv.shift_right_logical(bits, right));
                spirv.bitwise_or(up, down)
            };
            let (wanted, bits) =
                (turn(spirv, ones, [left, right]), data.map_or(zero, |data| turn(spirv, data, [left, right])));
            let upper = spirv.shift_left_logical(all, left);
            let first = spirv.bitwise_and(wanted, upper);
            let reached = data.is_none().then(|| this.opaque_truth());
            let loaded = this.only_if(reached, None, |this| {
                let [.., loaded] =
                    this.do_while([address, first, wanted, zero], |this, [address, mask, wanted, loaded]| {
                        let found = this.with_mapped(Span { address, allowed, spread: zero }, uint, |this, pointer| {
                            if data.is_none() {
                                let dword = this.spirv.op(spv::Op::Load, uint, &[pointer, flags, 4]);
                                return Some(this.spirv.bitwise_and(dword, mask));
                            }
                            let bits = this.spirv.bitwise_and(bits, mask);
                            this.atomic(pointer, Atomic::MaskOr, mask, bits);
                            None
                        });
                        let spirv = &mut *this.spirv;
                        let (rest, loaded) =
                            (spirv.bitwise_xor(wanted, mask), found.map_or(loaded, |it| spirv.bitwise_or(loaded, it)));
                        ([spirv.i_add(address, four), rest, rest, loaded], spirv.i_not_equal(rest, zero))
                    });
                data.is_none().then_some(loaded)
            });
            loaded.map_or(zero, |loaded| turn(this.spirv, loaded, [right, left]))
        })
    }

    /// A loop that is not unrolled. `body` gives the next round's values, and whether there is one.
    fn do_while<const N: usize>(
        &mut self,
        initial: [Id; N],
        body: impl FnOnce(&mut Self, [Id; N]) -> ([Id; N], Id),
    ) -> [Id; N] {
        let (before, [header, inside, latch, done]) = (self.spirv.current_block(), [(); 4].map(|()| self.spirv.id()));
        self.spirv.op_void(spv::Op::Branch, &[header]);
        self.spirv.label(header);
        let phis = initial.map(|first| (self.spirv.position() + 5, self.spirv.phi(&[(first, before), (first, latch)])));
        self.spirv.op_void(spv::Op::LoopMerge, &[done, latch, LoopControl::DONT_UNROLL.bits()]);
        self.spirv.op_void(spv::Op::Branch, &[inside]);
        self.spirv.label(inside);
        let (next, again) = body(self, phis.map(|(_, phi)| phi));
        phis.into_iter().zip(next).for_each(|((position, _), value)| self.spirv.patch(position, value));
        self.spirv.op_void(spv::Op::Branch, &[latch]);
        self.spirv.label(latch);
        self.spirv.op_void(spv::Op::BranchConditional, &[again, header, done]);
        self.spirv.label(done);
        next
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
