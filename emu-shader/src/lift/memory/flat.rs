//! Accesses by pointer: flat, global and scratch instructions.

use emu_guest::reg;
use emu_isa::{Flat, Op as Guest, Operand, Segment, Type};

use super::place::{Place, Space};
use super::transfer::{Action, Transfer};
use super::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::error::{Result, unsupported};
use crate::ir::{Op, Value};
use crate::lift::Lifter;

/// The most bytes that are bound for a pointer. What may reach further goes through the page table.
const MOST_BOUND: u32 = 1 << 20;

impl Lifter<'_, '_> {
    pub(super) fn flat_memory(&mut self, fields: Flat) -> Result {
        let transfer = Transfer::of_vector_opcode(self.opcode()).ok_or_else(|| unsupported("this instruction"))?;
        let [vector, scalar, _, data] = self.inst.src;
        let offset = i32::from(fields.offset) as u32;
        let mut others = [None; 2];
        let mut place = if fields.segment == Segment::Scratch {
            let present = [scalar, vector].into_iter().find(|&operand| operand != Operand::None);
            Place::new(Space::Scratch, present.map_or(Value::ZERO, |operand| self.dword(operand, 0)), offset)
        } else if scalar == Operand::None && vector != Operand::None {
            let pointer = self.read_pair(vector, Type::B64);
            let mut place = self.pointer_place(pointer, Value::ZERO, offset);
            // GCN has no way to ask where the apertures are.
            if fields.segment == Segment::Flat && self.isa.is_rdna() {
                others = self.apertures(pointer, offset);
                others.iter().flatten().for_each(|other| place.valid = self.b.without(place.valid, other.valid));
            }
            place
        } else {
            let base = if scalar == Operand::None { [Value::ZERO; 2] } else { self.read_pair(scalar, Type::B64) };
            self.wait_for_loops(&base)?;
            let distance = if matches!(self.inst.op, Guest::flat_load_dword_addtid | Guest::flat_store_dword_addtid) {
                let lane = self.b.lane_id();
                self.b.shl(lane, 2)
            } else {
                self.dword(vector, 0)
            };
            self.pointer_place(base, distance, offset)
        };
        let loads = matches!(transfer.action, Action::Load | Action::LoadSigned);
        // LLVM makes unaligned flat accesses for GCN too.
        (place.unaligned, place.coherent) = (true, loads && fields.policy.glc);
        let mut loaded = self.perform(transfer, &[place], data);
        for other in others.into_iter().flatten() {
            let found = self.perform(transfer, &[other], data);
            loaded = std::array::from_fn(|index| self.b.select(other.valid, found[index], loaded[index]));
        }
        if fields.lds && loads {
            self.forward_to_lds(offset, loaded[0]);
        } else if transfer.action != Action::Store {
            self.write_loaded(transfer, 0, loaded);
        }
        Ok(())
    }

    /// The places in LDS and in scratch that a flat address may name.
    fn apertures(&mut self, [low, high]: [Value; 2], offset: u32) -> [Option<Place>; 2] {
        let has_lds = self.job.lds_bytes(self.program.stage).is_some_and(|bytes| bytes != 0);
        let has_scratch = self.rsrc2(reg::rsrc2::SCRATCH_EN) != 0;
        [(Space::Lds, SHARED_APERTURE, has_lds), (Space::Scratch, PRIVATE_APERTURE, has_scratch)].map(
            |(space, aperture, exists)| {
                let valid = self.b.eq(high, aperture);
                exists.then_some(Place { valid, unaligned: true, ..Place::new(space, low, offset) })
            },
        )
    }

    /// The place at a 64-bit address plus an unsigned `distance` and a signed `offset`.
    pub fn pointer_place(&mut self, mut pointer: [Value; 2], mut distance: Value, mut offset: u32) -> Place {
        if distance == Value::ZERO {
            (pointer, distance) = self.split_pointer(pointer).unwrap_or((pointer, distance));
        }
        if (offset as i32) < 0 {
            let back = self.b.constant(offset);
            (pointer, offset) = (self.b.add64(pointer, [back, Value::ONES]), 0);
        }
        let host = self.job.host;
        let far = self.b.possible_bits(distance) > MOST_BOUND || self.b.as_const(pointer[0]).is_some();
        if far && host.device_addresses && host.int64 {
            pointer = self.b.add64(pointer, [distance, Value::ZERO]);
            distance = Value::ZERO;
            if self.b.is_planned(pointer[0]) {
                pointer[0] = self.b.op(Op::OnGpu, &[pointer[0]]);
            }
        }
        if offset != 0 && self.starts_unmapped(pointer) {
            let first = self.b.constant(std::mem::take(&mut offset));
            pointer = self.b.add64(pointer, [first, Value::ZERO]);
        }
        Place::new(Space::Global(self.b.op(Op::Buffer, &[pointer[0], pointer[1], Value::ONES])), distance, offset)
    }

    /// Whether a binding cannot start at this pointer, which compilers may leave an instruction's offset before its array.
    pub(super) fn starts_unmapped(&mut self, [low, high]: [Value; 2]) -> bool {
        let mut slot = |half| self.b.is_planned(half).then(|| self.job.slot(self.b, half).ok()).flatten();
        let (Some(low), Some(high)) = (slot(low), slot(high)) else { return false };
        matches!(self.job.recorder.guard_if_mapped(&self.job.guest, [low, high]), Ok(false))
    }

    /// A pointer that the CPU cannot compute, as one that it can and an unsigned distance from that.
    pub fn split_pointer(&mut self, [low, high]: [Value; 2]) -> Option<([Value; 2], Value)> {
        let b = &mut *self.b;
        let planned_first = |[first, second]: [Value; 2]| match (b.is_planned(first), b.is_planned(second)) {
            (true, false) => Some((first, second)),
            (false, true) => Some((second, first)),
            _ => None,
        };
        let (base, distance) = b.match_op(low, Op::Add).and_then(planned_first)?;
        let (upper, carry) = b.match_op(high, Op::Add).and_then(planned_first)?;
        let [carried, set, clear] = b.match_op(carry, Op::Select)?;
        let carried = if b[carried].op == Op::ULt { carried } else { b.narrow_boolean(carried, self.active) };
        let [sum, term] = b.match_op(carried, Op::ULt)?;
        let is_carry = sum == low && (term == base || term == distance);
        (is_carry && b.as_const(set) == Some(1) && clear == Value::ZERO).then_some(([base, upper], distance))
    }
}
