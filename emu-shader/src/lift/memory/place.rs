//! Loads, stores and atomics at an address in any kind of memory.

use crate::ir::{Access, Atomic, Op, Value};
use crate::lift::Lifter;
use crate::stage::Ring;

/// The offset that stands for a sum which wraps.
pub(crate) const WRAPPED: u32 = !0xff;

/// A kind of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    /// What the whole GPU shares: the handle of a buffer or of GDS.
    Global(Value),
    Lds,
    Scratch,
    /// What one stage leaves for the next.
    Ring(Ring),
}

/// Where some consecutive bytes are.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub space: Space,
    /// The first byte is at `address + offset`, which wraps at 32 bits.
    pub address: Value,
    pub offset: u32,
    /// The lanes that pass the range checks which the memory's own size does not imply.
    pub valid: Value,
    /// See [`Access`].
    pub unaligned: bool,
    pub coherent: bool,
}

impl Place {
    pub fn new(space: Space, address: Value, offset: u32) -> Self {
        Self { space, address, offset, valid: Value::TRUE, unaligned: false, coherent: false }
    }
}

impl Lifter<'_, '_> {
    /// The address operand and the immediate. Accesses that differ by a constant share the operand.
    #[inline]
    fn access(&mut self, place: &Place, bytes: u32, atomic: Atomic) -> (Value, u32) {
        let b = &mut *self.b;
        let fits = |most: u32, offset: u32| offset < 1 << 16 && most.checked_add(offset).is_some();
        let (mut address, mut offset) = (place.address, place.offset);
        if let Some((inner, added)) = b.match_const(address, Op::Add)
            && fits(b.possible_bits(inner), offset.wrapping_add(added))
        {
            (address, offset) = (inner, offset.wrapping_add(added));
        } else if !fits(b.possible_bits(address), offset) {
            (address, offset) = (b.add(address, offset), 0);
        }
        (address, Access { bytes, offset, unaligned: place.unaligned, atomic, coherent: place.coherent }.encode())
    }

    /// The ring that a load or a store goes to, and its address there.
    #[inline]
    fn in_ring(&mut self, place: &Place, stores: bool) -> Option<(Ring, Value)> {
        let ring = match place.space {
            Space::Ring(ring) => ring,
            Space::Lds => self.rings.lds?[usize::from(stores)],
            _ => return None,
        };
        Some((ring, self.b.add(place.address, place.offset)))
    }

    /// Up to 16 bytes, as dwords. It is safe in any lane.
    pub fn load(&mut self, place: &Place, bytes: u32) -> [Value; 4] {
        let mut dwords = [Value::ZERO; 4];
        if place.valid == Value::FALSE {
            return dwords;
        } else if let Some((ring, address)) = self.in_ring(place, false) {
            return self.ring_load(ring, address, bytes);
        }
        let (address, imm) = self.access(place, bytes, Atomic::default());
        let b = &mut *self.b;
        let loaded = match place.space {
            Space::Global(handle) => b.op_with(Op::Load, imm, &[handle, address]),
            Space::Lds | Space::Ring(_) => b.op_with(Op::LdsLoad, imm, &[address]),
            Space::Scratch => {
                let lane = b.lane_id();
                b.op_with(Op::ScratchLoad, imm, &[lane, address])
            }
        };
        for (index, dword) in (0..bytes.div_ceil(4)).zip(&mut dwords) {
            *dword = b.extract(loaded, index);
            if bytes < 4 {
                b.bounded(*dword, (1 << (8 * bytes)) - 1);
            }
            if place.valid != Value::TRUE {
                *dword = b.select(place.valid, *dword, Value::ZERO);
            }
        }
        dwords
    }

    /// Stores up to 16 bytes in the lanes of `mask`.
    pub fn store(&mut self, mask: Value, place: &Place, bytes: u32, data: &[Value]) {
        let data = &data[..bytes.div_ceil(4) as usize];
        if let Some((ring, address)) = self.in_ring(place, true) {
            return self.ring_store(mask, ring, address, bytes, data);
        }
        let access = self.access(place, bytes, Atomic::default());
        self.change([Op::Store, Op::LdsStore, Op::ScratchStore], mask, place, access, data);
    }

    /// An atomic on 4 or 8 bytes in the lanes of `mask`. `data` is the dwords of its operands. Returns the old value.
    pub fn atomic(&mut self, mask: Value, place: &Place, atomic: Atomic, bytes: u32, data: &[Value]) -> [Value; 2] {
        if self.in_ring(place, true).is_some() {
            self.rings.refusal = Some("an atomic on what one stage leaves for the next");
        }
        let one = [self.b.constant(1), Value::ZERO];
        let unbounded = data.iter().all(|&dword| dword == Value::ONES);
        let (atomic, data) = match atomic {
            Atomic::Increment if unbounded => (Atomic::Add, &one[..data.len()]),
            Atomic::Decrement if unbounded => (Atomic::Sub, &one[..data.len()]),
            _ => (atomic, data),
        };
        let access = self.access(&Place { unaligned: false, coherent: false, ..*place }, bytes, atomic);
        let old = self.change([Op::Atomic, Op::LdsAtomic, Op::ScratchAtomic], mask, place, access, data);
        [0, 1].map(|index| {
            let dword = if 4 * index < bytes { self.b.extract(old, index) } else { Value::ZERO };
            self.b.select(place.valid, dword, Value::ZERO)
        })
    }

    fn change(&mut self, ops: [Op; 3], mask: Value, place: &Place, access: (Value, u32), data: &[Value]) -> Value {
        let mut args = [self.b.both(mask, place.valid); 7];
        let (op, first) = match place.space {
            Space::Global(handle) => {
                let Access { offset, bytes, .. } = Access::decode(access.1);
                self.note_buffer_store(handle, self.b.possible_bits(access.0).saturating_add(offset + bytes));
                args[1] = handle;
                (ops[0], 2)
            }
            Space::Lds | Space::Ring(_) => (ops[1], 1),
            Space::Scratch => {
                if self.turn != 0 && args[0] != Value::FALSE {
                    self.approximate("waves that take turns share their scratch");
                }
                args[1] = self.b.lane_id();
                (ops[2], 2)
            }
        };
        args[first] = access.0;
        args[first + 1..][..data.len()].copy_from_slice(data);
        self.b.op_with(op, access.1, &args[..=first + data.len()])
    }

    /// One atomic on behalf of all lanes of `mask`, which each receive the old value.
    pub fn atomic_once(
        &mut self,
        mask: Value,
        place: &Place,
        atomic: Atomic,
        bytes: u32,
        data: &[Value],
    ) -> [Value; 2] {
        let lane = self.b.lane_id();
        let first = self.b.op(Op::ReadFirst, &[mask, lane]);
        let is_first = self.b.eq(lane, first);
        let elected = self.b.both(mask, is_first);
        self.atomic(elected, place, atomic, bytes, data).map(|old| self.b.op(Op::ReadFirst, &[mask, old]))
    }

    /// A sum that stays out of range where it would wrap, and keeps its lowest bits.
    pub(super) fn add_offsets(&mut self, first: Value, second: Value) -> Value {
        if first == Value::ZERO || second == Value::ZERO {
            return if first == Value::ZERO { second } else { first };
        }
        let b = &mut *self.b;
        let bits = [first, second].map(|value| b.possible_bits(value));
        let sum = b.add(first, second);
        if bits[0].checked_add(bits[1]).is_some() {
            return sum;
        }
        let wrapped = b.ult(sum, first);
        b.select(wrapped, WRAPPED, sum)
    }
}
