//! Moves whose registers are offset by M0. An offset known only at run time chooses among all that it can reach.

use emu_guest::{Field, reg};
use emu_isa::{Op as Guest, Operand, Type, sreg};

use super::Context;
use crate::ir::Value;
use crate::lift::Lifter;

/// The register some way after another.
fn offset_by(base: Operand, offset: u32) -> Operand {
    match base {
        Operand::Vgpr(number) => Operand::Vgpr(number + offset as u8),
        Operand::Sgpr(number) => Operand::Sgpr(number + offset as u8),
        other => other,
    }
}

impl Lifter<'_, '_> {
    pub(super) fn relative_scalar_move(&mut self) {
        let (op, source, dst) = (self.inst.op, self.inst.src[0], self.inst.dst);
        let (ty, offsets) = (op.signature().dst, self.relative_offsets());
        // A pair starts at an even register, wherever M0 points.
        let [from, to] = offsets.map(|offset| if ty == Type::B64 { self.b.and(offset, !1) } else { offset });
        let plain = if ty == Type::B64 { self.read_pair(source, ty) } else { [self.read(source, ty); 2] };
        let dwords = 0..if ty == Type::B64 { 2 } else { 1 };
        let values = [0, dwords.end - 1].map(|index| self.read_relative(source, index, from, plain[index as usize]));
        dwords.for_each(|index| self.write_relative(dst, index, to, values[index as usize]));
    }

    pub(super) fn relative_vector_move(&mut self, context: &Context) {
        let (source, dst, [from, to]) = (self.inst.src[0], self.inst.dst, self.relative_offsets());
        let plain = self.source_bits(context, 0, Type::B32);
        let value = self.read_relative(source, 0, from, plain);
        if matches!(self.inst.op, Guest::v_swap_b32 | Guest::v_swaprel_b32) {
            let plain = self.dword(dst, 0);
            let other = self.read_relative(dst, 0, to, plain);
            self.write_relative(source, 0, from, other);
        }
        if to == Value::ZERO {
            return self.write_bits_of(context, Type::B32, value);
        }
        self.write_relative(dst, 0, to, value);
    }

    /// The offsets of the source and of the destination.
    fn relative_offsets(&mut self) -> [Value; 2] {
        use Guest::*;
        let m0 = self.read(Operand::Sgpr(sreg::M0), Type::B32);
        match self.inst.op {
            v_swap_b32 => [Value::ZERO; 2],
            s_movrels_b32 | s_movrels_b64 | v_movrels_b32 => [m0, Value::ZERO],
            s_movreld_b32 | s_movreld_b64 | v_movreld_b32 => [Value::ZERO, m0],
            v_movrelsd_b32 => [m0; 2],
            _ => [0, 16].map(|offset| self.b.ubfe(m0, offset, 10)),
        }
    }

    /// The offsets from a register that stay within those of the wave and that a value can have.
    fn reachable(&mut self, base: Operand, index: u32, offset: Value) -> impl Iterator<Item = u32> + use<> {
        let (first, end) = match base {
            Operand::Vgpr(number) => {
                let blocks = self.job.field(Field { dword: self.program.rsrc1, ..reg::rsrc1::VGPRS }) + 1;
                (number, (blocks * if self.b.lanes == 32 { 8 } else { 4 }).min(256))
            }
            Operand::Sgpr(number) => (number, sreg::VCC_LO.into()),
            _ => (0, 0),
        };
        let (bits, known) = (self.b.possible_bits(offset), self.b.as_const(offset));
        (0..end.saturating_sub(u32::from(first) + index))
            .filter(move |&step| step & !bits == 0 && known.is_none_or(|known| known == step))
    }

    /// Past the last register, the first of its kind is read.
    fn read_relative(&mut self, base: Operand, index: u32, offset: Value, unmoved: Value) -> Value {
        let first = match base {
            Operand::Vgpr(_) if offset != Value::ZERO => self.dword(Operand::Vgpr(0), index),
            Operand::Sgpr(_) if offset != Value::ZERO => self.dword(Operand::Sgpr(0), index),
            _ => return unmoved,
        };
        self.reachable(base, index, offset).fold(first, |otherwise, step| {
            let (chosen, value) = (self.b.eq(offset, step), self.dword(offset_by(base, step), index));
            self.b.select(chosen, value, otherwise)
        })
    }

    /// Past the last register, nothing is written.
    fn write_relative(&mut self, base: Operand, index: u32, offset: Value, value: Value) {
        if offset == Value::ZERO {
            return self.write(base, index, value);
        }
        for step in self.reachable(base, index, offset) {
            let (chosen, register) = (self.b.eq(offset, step), offset_by(base, step));
            let old = self.dword(register, index);
            let new = self.b.select(chosen, value, old);
            self.write(register, index, new);
        }
    }
}
