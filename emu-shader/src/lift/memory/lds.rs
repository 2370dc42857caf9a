//! LDS and GDS instructions.

use emu_isa::{Ds, Op as Guest, Operand};

use super::descriptor::Places;
use super::place::{Place, Space};
use super::transfer::{Action, Half, Transfer};
use crate::error::{Result, unsupported};
use crate::ir::{Atomic, MOST_LDS, Op, Value};
use crate::lift::{Lifter, Reg};

/// How a DS instruction finds its addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Addressing {
    One,
    /// Two offsets, which count this many elements each.
    Two(u32),
    /// By the lane's number.
    Row,
    /// The data is in LDS too.
    DataInMemory,
}

/// Decodes an opcode number. Bit 5 asks for the old value, bit 6 for 64 bits, and bit 7 for data in memory.
fn decode(number: u16) -> Option<(Transfer, Addressing)> {
    use Action::{Load, LoadSigned, Store};
    use Addressing::{DataInMemory, One, Row, Two};
    use Atomic::*;
    const ORDER: [Atomic; 22] = [
        Add,
        Sub,
        ReverseSub,
        Increment,
        Decrement,
        SMin,
        SMax,
        UMin,
        UMax,
        And,
        Or,
        Xor,
        MaskOr,
        Swap,
        Swap,
        Swap,
        CompareSwap,
        FloatCompareSwap,
        FloatMin,
        FloatMax,
        Wrap,
        FloatAdd,
    ];
    let (size, low) = (4 << (number >> 6 & 1), usize::from(number & 31));
    let steps = [One, Two(1), Two(64)];
    let (action, bytes, half, addressing) = match number {
        0x0d..=0x0f | 0x4d..=0x4f => (Store, size, Half::Both, steps[low - 13]),
        0x2d..=0x2f | 0x6d..=0x6f => (Action::Atomic(Swap), size, Half::Both, steps[low - 13]),
        0x36..=0x38 | 0x76..=0x78 => (Load, size, Half::Both, steps[low - 22]),
        0x1e | 0x1f => (Store, 1 << (number & 1), Half::Both, One),
        0xa0 | 0xa1 => (Store, 1 << (number & 1), Half::High, One),
        0x39..=0x3c => ([Load, LoadSigned][low & 1], if number < 0x3b { 1 } else { 2 }, Half::Both, One),
        0xa2..=0xa7 => {
            let (action, bytes) = [(Load, 1), (LoadSigned, 1), (Load, 2)][low / 2 - 1];
            (action, bytes, [Half::Low, Half::High][low & 1], One)
        }
        0xb0 | 0xb1 => ([Store, Load][low & 1], 4, Half::Both, Row),
        0xde | 0xdf => (Store, [12, 16][low & 1], Half::Both, One),
        0xfe | 0xff => (Load, [12, 16][low & 1], Half::Both, One),
        0x55 => (Action::Atomic(FloatAdd), 4, Half::Both, One),
        0x7e => (Action::Atomic(ConditionalSwap), 8, Half::Both, One),
        _ => (Action::Atomic(*ORDER.get(low)?), size, Half::Both, if number < 0x80 { One } else { DataInMemory }),
    };
    Some((Transfer { action, bytes, half }, addressing))
}

impl Lifter<'_, '_> {
    pub(super) fn data_share(&mut self, fields: Ds) -> Result {
        let offset = u32::from(fields.offset);
        match self.inst.op {
            Guest::ds_nop => return Ok(()),
            Guest::ds_append => self.append_or_consume(fields, Atomic::Add),
            Guest::ds_consume => self.append_or_consume(fields, Atomic::Sub),
            Guest::ds_ordered_count => self.ordered_count(offset),
            _ => {
                let decoded = decode(self.opcode());
                let (transfer, addressing) = decoded.ok_or_else(|| unsupported("a global wave sync"))?;
                self.share_access(fields, transfer, addressing);
            }
        }
        Ok(())
    }

    fn share_access(&mut self, fields: Ds, transfer: Transfer, addressing: Addressing) {
        let (offset, [vector, first, second, _]) = (u32::from(fields.offset), self.inst.src);
        let address = if addressing == Addressing::Row { self.lds_row(0).address } else { self.dword(vector, 0) };
        let (offsets, count) = match addressing {
            Addressing::DataInMemory => return self.atomic_from_memory(fields, transfer, address),
            Addressing::Two(step) => ([offset & 0xff, offset >> 8].map(|count| count * step * transfer.bytes), 2),
            _ => ([offset; 2], 1),
        };
        let mut results = [[Value::UNDEF; 4]; 2];
        for (index, source) in [first, second].into_iter().enumerate().take(count) {
            let places = self.share_places(fields.gds, address, offsets[index], transfer);
            results[index] = match transfer.action {
                Action::Atomic(atomic) if atomic.has_second() => {
                    self.two_operand_atomic(&places[0], atomic, transfer.bytes)
                }
                _ => self.perform(transfer, &places, source),
            };
        }
        if self.inst.dst != Operand::None {
            for (index, result) in (0..).zip(results).take(count) {
                self.write_loaded(transfer, index * transfer.bytes / 4, result);
            }
        }
    }

    fn two_operand_atomic(&mut self, place: &Place, atomic: Atomic, bytes: u32) -> [Value; 4] {
        // Unlike the others, a DS comparison has the value to compare with first.
        let order = if matches!(atomic, Atomic::CompareSwap | Atomic::FloatCompareSwap) { [2, 1] } else { [1, 2] };
        let (dwords, mut data) = (bytes / 4, [Value::UNDEF; 4]);
        for index in 0..2 * dwords {
            data[index as usize] = self.dword(self.inst.src[order[(index / dwords) as usize]], index % dwords);
        }
        let [low, high] = self.atomic(self.active, place, atomic, bytes, &data[..2 * dwords as usize]);
        [low, high, Value::ZERO, Value::ZERO]
    }

    /// The data lies a signed number of dwords away, which is in the offset or in the top of the address.
    fn atomic_from_memory(&mut self, fields: Ds, transfer: Transfer, address: Value) {
        let (address, distance) = match fields.offset >> 15 {
            0 => (address, self.b.sbfe(u32::from(fields.offset), 0, 15)),
            _ => (self.b.and(address, 0x1_ffff), self.b.sar(address, 17)),
        };
        let distance = self.b.shl(distance, 2);
        let source = self.b.add(address, distance);
        let [source, target] = [source, address].map(|address| self.share_places(fields.gds, address, 0, transfer)[0]);
        let data = self.load(&source, transfer.bytes);
        if let Action::Atomic(atomic) = transfer.action {
            self.atomic(self.active, &target, atomic, transfer.bytes, &data[..transfer.bytes as usize / 4]);
        }
    }

    /// M0 has the base and size of a window in GDS. On GCN it also limits LDS, and addresses lose their lowest bits.
    fn share_places(&mut self, gds: bool, mut address: Value, mut offset: u32, transfer: Transfer) -> Places {
        let (m0, rdna, b) = (self.get(Reg::M0), self.isa.is_rdna(), &mut *self.b);
        let below = transfer.bytes.next_power_of_two() - 1;
        if !rdna && below > 3 && (b.possible_bits(address) | offset) & below != 0 {
            let sum = b.add(address, offset);
            (address, offset) = (b.and(sum, !below), 0);
        }
        let place = Place { unaligned: rdna, ..Place::new(Space::Lds, address, offset) };
        if !gds && (rdna || m0 == Value::UNDEF || b.as_const(m0).is_some_and(|limit| limit >= MOST_LDS)) {
            return Places::from_slice(&[place]);
        }
        let (space, base, limit) = if gds {
            (Space::Global(b.op(Op::Gds, &[])), b.shr(m0, 16), b.and(m0, 0xffff))
        } else {
            (Space::Lds, Value::ZERO, m0)
        };
        let placed = (0..transfer.units()).map(|unit| {
            let byte = b.add(address, offset + 4 * unit);
            Place { space, address: b.add(byte, base), offset: 0, valid: b.ult(byte, limit), coherent: gds, ..place }
        });
        placed.collect()
    }

    /// Changes a counter by the number of active lanes, and gives each of them the old value.
    fn append_or_consume(&mut self, fields: Ds, atomic: Atomic) {
        let (m0, b) = (self.get(Reg::M0), &mut *self.b);
        let (space, base) = if fields.gds {
            (Space::Global(b.op(Op::Gds, &[])), b.shr(m0, 16))
        } else {
            (Space::Lds, b.and(m0, 0xffff))
        };
        let [low, high] = b.ballot(self.active).map(|half| b.op(Op::BitCount, &[half]));
        let count = if b.lanes == 64 { b.add(low, high) } else { low };
        let place = Place::new(space, base, fields.offset.into());
        let [old, _] = self.atomic_once(self.active, &place, atomic, 4, &[count]);
        self.write(self.inst.dst, 0, old);
    }

    fn ordered_count(&mut self, offset: u32) {
        self.approximate("waves take their ordered counts in any order");
        let (count, base) = (self.dword(self.inst.src[0], 0), self.b.shr(self.get(Reg::M0), 16));
        let place = Place::new(Space::Global(self.b.op(Op::Gds, &[])), base, offset & 0xfc);
        let atomic = if offset >> 12 & 3 == 1 { Atomic::Swap } else { Atomic::Add };
        let [old, _] = self.atomic_once(self.active, &place, atomic, 4, &[count]);
        self.write(self.inst.dst, 0, old);
    }

    /// The value that M0 names for all lanes: its address, and above that its type.
    pub(super) fn lds_direct(&mut self) -> Value {
        let m0 = self.get(Reg::M0);
        let (address, kind) = (self.b.and(m0, 0xffff), self.b.ubfe(m0, 16, 3));
        self.choose(kind, [2, 0, 1, 4, 5], |lifter, kind| {
            let bytes = 1 << (kind & 3);
            let [bits, ..] = lifter.load(&Place::new(Space::Lds, address, 0), bytes);
            if kind & 4 == 0 { bits } else { lifter.b.sbfe(bits, 0, 8 * bytes) }
        })
    }
}
