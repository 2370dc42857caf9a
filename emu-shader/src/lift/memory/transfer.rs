//! Moves unformatted data between registers and memory.

use emu_isa::Operand;

use super::place::{Place, Space};
use crate::ir::{Atomic, Value};
use crate::lift::{Lifter, Reg};

/// The part of a register that takes or gives data. The other half is left alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Half {
    Both,
    Low,
    High,
}

/// What an instruction does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Load,
    LoadSigned,
    Store,
    Atomic(Atomic),
}

#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub action: Action,
    pub bytes: u32,
    pub half: Half,
}

impl Transfer {
    pub const fn new(action: Action, bytes: u32) -> Self {
        Self { action, bytes, half: Half::Both }
    }

    /// From the opcode number of a MUBUF or FLAT instruction, which agree.
    pub fn of_vector_opcode(number: u16) -> Option<Self> {
        use Action::{Load, LoadSigned, Store};
        let (action, bytes, half) = match number {
            0x08..=0x0b => ([Load, LoadSigned][usize::from(number & 1)], 1 << (number >> 1 & 1), Half::Both),
            0x0c..=0x0f => (Load, [4, 8, 16, 12][usize::from(number & 3)], Half::Both),
            0x16 => (Load, 4, Half::Both),
            0x17 => (Store, 4, Half::Both),
            0x18..=0x1b => (Store, 1 << (number >> 1 & 1), [Half::Both, Half::High][usize::from(number & 1)]),
            0x1c..=0x1f => (Store, [4, 8, 16, 12][usize::from(number & 3)], Half::Both),
            0x20..=0x25 => {
                let (action, bytes) = [(Load, 1), (LoadSigned, 1), (Load, 2)][usize::from(number >> 1 & 3)];
                (action, bytes, [Half::Low, Half::High][usize::from(number & 1)])
            }
            0x30..=0x60 => return Self::of_atomic(number - 0x30),
            _ => return None,
        };
        Some(Self { action, bytes, half })
    }

    /// From an atomic's distance to the first of its family. Those of 64 bits are 32 further on.
    pub fn of_atomic(number: u16) -> Option<Self> {
        use Atomic::*;
        const ORDER: [Atomic; 17] = [
            Swap,
            CompareSwap,
            Add,
            Sub,
            ClampedSub,
            SMin,
            UMin,
            SMax,
            UMax,
            And,
            Or,
            Xor,
            Increment,
            Decrement,
            FloatCompareSwap,
            FloatMin,
            FloatMax,
        ];
        Some(Self::new(Action::Atomic(*ORDER.get(usize::from(number & 31))?), 4 << (number >> 5 & 1)))
    }

    /// The pieces that are each in range or not as a whole.
    pub fn units(self) -> u32 {
        if matches!(self.action, Action::Atomic(_)) { 1 } else { self.bytes.div_ceil(4) }
    }
}

impl Lifter<'_, '_> {
    /// Loads from one place, or a dword from each of several.
    pub(super) fn gather(&mut self, places: &[Place], bytes: u32) -> [Value; 4] {
        match places {
            [place] => self.load(place, bytes),
            _ => std::array::from_fn(|index| places.get(index).map_or(Value::ZERO, |place| self.load(place, 4)[0])),
        }
    }

    /// Stores to one place, or a dword to each of several.
    pub(super) fn scatter(&mut self, mask: Value, places: &[Place], bytes: u32, data: &[Value]) {
        match places {
            [place] => self.store(mask, place, bytes, data),
            _ => places.iter().zip(data).for_each(|(place, &dword)| self.store(mask, place, 4, &[dword])),
        }
    }

    /// The dwords that a store or an atomic takes from its registers.
    pub fn read_data(&mut self, transfer: Transfer, source: Operand) -> ([Value; 4], usize) {
        let count = match transfer.action {
            Action::Load | Action::LoadSigned => 0,
            Action::Atomic(atomic) if atomic.has_second() => transfer.bytes / 2,
            _ => transfer.bytes.div_ceil(4),
        };
        let mut data = [Value::UNDEF; 4];
        (0..count).for_each(|index| data[index as usize] = self.dword(source, index));
        if transfer.half == Half::High && count != 0 {
            data[0] = self.b.shr(data[0], 16);
        }
        (data, count as usize)
    }

    /// Does a transfer in the active lanes, and returns what it loaded.
    pub(super) fn perform(&mut self, transfer: Transfer, places: &[Place], source: Operand) -> [Value; 4] {
        if matches!(transfer.action, Action::Load | Action::LoadSigned) {
            return self.gather(places, transfer.bytes);
        }
        let (data, count) = self.read_data(transfer, source);
        if let Action::Atomic(atomic) = transfer.action {
            let [low, high] = self.atomic(self.active, &places[0], atomic, transfer.bytes, &data[..count]);
            return [low, high, Value::ZERO, Value::ZERO];
        }
        self.scatter(self.active, places, transfer.bytes, &data);
        data
    }

    /// Writes what a transfer loaded to the destination, from its register `first` on.
    pub fn write_loaded(&mut self, transfer: Transfer, first: u32, mut loaded: [Value; 4]) {
        if transfer.action == Action::LoadSigned {
            loaded[0] = self.b.sbfe(loaded[0], 0, 8 * transfer.bytes);
        }
        for index in 0..transfer.bytes.div_ceil(4) {
            self.write_half(first + index, transfer.half, loaded[index as usize]);
        }
    }

    /// Writes a register of the destination, or half of it.
    #[inline]
    pub(super) fn write_half(&mut self, index: u32, half: Half, mut value: Value) {
        if half != Half::Both {
            let old = self.dword(self.inst.dst, index);
            let (kept, new) = match half {
                Half::High => (0xffff, self.b.shl(value, 16)),
                _ => (0xffff_0000, self.b.and(value, 0xffff)),
            };
            let kept = if old == Value::UNDEF { Value::ZERO } else { self.b.and(old, kept) };
            value = self.b.or(kept, new);
        }
        self.write(self.inst.dst, index, value);
    }

    /// The LDS dword of each lane, in a row that M0 and `offset` locate.
    pub(super) fn lds_row(&mut self, offset: u32) -> Place {
        let (base, lane) = (self.b.and(self.get(Reg::M0), 0xffff), self.b.lane_id());
        let step = self.b.shl(lane, 2);
        Place::new(Space::Lds, self.b.add(base, step), offset)
    }

    /// Ends a load whose result goes to LDS.
    pub(super) fn forward_to_lds(&mut self, offset: u32, loaded: Value) {
        let row = self.lds_row(offset);
        self.store(self.active, &row, 4, &[loaded]);
    }
}
