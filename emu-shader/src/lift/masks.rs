//! Scalar logic. On lane masks it is done on booleans, and on anything else on the bits.

use emu_isa::{Op as Guest, Operand, Type, sreg};

use super::{Lifter, Reg};
use crate::ir::{Op, Value, flag};

const EXEC: Operand = Operand::Sgpr(sreg::EXEC_LO);

/// An operation, and whether its first source, second source and result are inverted.
#[derive(Clone, Copy)]
struct Logic(Op, [bool; 3]);

const AND: Logic = Logic(Op::And, [false; 3]);
const OR: Logic = Logic(Op::Or, [false; 3]);
const XOR: Logic = Logic(Op::Xor, [false; 3]);
const ANDN1: Logic = Logic(Op::And, [true, false, false]);
const ORN1: Logic = Logic(Op::Or, [true, false, false]);
const ANDN2: Logic = Logic(Op::And, [false, true, false]);
const ORN2: Logic = Logic(Op::Or, [false, true, false]);
const NAND: Logic = Logic(Op::And, [false, false, true]);
const NOR: Logic = Logic(Op::Or, [false, false, true]);
const XNOR: Logic = Logic(Op::Xor, [false, false, true]);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Plain,
    Unary,
    /// EXEC is the second source and takes the result; the destination takes the old EXEC.
    SaveExec,
    /// The same, but the destination takes the result.
    WriteExec,
}

fn logic(op: Guest) -> Option<(Logic, Kind)> {
    use Guest::*;
    Some(match op {
        s_and_b32 | s_and_b64 => (AND, Kind::Plain),
        s_or_b32 | s_or_b64 => (OR, Kind::Plain),
        s_xor_b32 | s_xor_b64 => (XOR, Kind::Plain),
        s_andn2_b32 | s_andn2_b64 => (ANDN2, Kind::Plain),
        s_orn2_b32 | s_orn2_b64 => (ORN2, Kind::Plain),
        s_nand_b32 | s_nand_b64 => (NAND, Kind::Plain),
        s_nor_b32 | s_nor_b64 => (NOR, Kind::Plain),
        s_xnor_b32 | s_xnor_b64 => (XNOR, Kind::Plain),
        s_not_b32 | s_not_b64 => (NAND, Kind::Unary),
        s_and_saveexec_b32 | s_and_saveexec_b64 => (AND, Kind::SaveExec),
        s_or_saveexec_b32 | s_or_saveexec_b64 => (OR, Kind::SaveExec),
        s_xor_saveexec_b32 | s_xor_saveexec_b64 => (XOR, Kind::SaveExec),
        s_andn1_saveexec_b32 | s_andn1_saveexec_b64 => (ANDN1, Kind::SaveExec),
        s_orn1_saveexec_b32 | s_orn1_saveexec_b64 => (ORN1, Kind::SaveExec),
        s_andn2_saveexec_b32 | s_andn2_saveexec_b64 => (ANDN2, Kind::SaveExec),
        s_orn2_saveexec_b32 | s_orn2_saveexec_b64 => (ORN2, Kind::SaveExec),
        s_nand_saveexec_b32 | s_nand_saveexec_b64 => (NAND, Kind::SaveExec),
        s_nor_saveexec_b32 | s_nor_saveexec_b64 => (NOR, Kind::SaveExec),
        s_xnor_saveexec_b32 | s_xnor_saveexec_b64 => (XNOR, Kind::SaveExec),
        s_andn1_wrexec_b32 | s_andn1_wrexec_b64 => (ANDN1, Kind::WriteExec),
        s_andn2_wrexec_b32 | s_andn2_wrexec_b64 => (ANDN2, Kind::WriteExec),
        _ => return None,
    })
}

/// Whether an operation writes EXEC without naming it.
pub(super) fn writes_exec(op: Guest) -> bool {
    matches!(logic(op), Some((_, Kind::SaveExec | Kind::WriteExec)))
        || matches!(op, Guest::s_subvector_loop_begin | Guest::s_subvector_loop_end)
        || op.comparison().is_some_and(|comparison| comparison.writes_exec)
}

impl Lifter<'_, '_> {
    /// Lifts the instruction if it is one that masks pass through.
    pub(super) fn mask_instruction(&mut self) -> bool {
        let ([first, second, ..], dst) = (self.inst.src, self.inst.dst);
        let wide = self.inst.op.signature().src[0] == Type::B64;
        match self.inst.op {
            Guest::s_mov_b32 | Guest::s_mov_b64 => {
                let bits = self.read_bits(first, wide);
                self.write_bits(dst, wide, bits);
            }
            Guest::s_cselect_b32 | Guest::s_cselect_b64 | Guest::s_cmov_b32 | Guest::s_cmov_b64 => {
                let other = if second == Operand::None { dst } else { second };
                let (set, clear, scc) = (self.read_bits(first, wide), self.read_bits(other, wide), self.get(Reg::SCC));
                let bits = [0, usize::from(wide)].map(|half| self.b.select(scc, set[half], clear[half]));
                self.write_bits(dst, wide, bits);
            }
            Guest::s_bcnt1_i32_b32 | Guest::s_bcnt1_i32_b64 => return self.count_elected(if wide { 64 } else { 32 }),
            Guest::s_wqm_b32 | Guest::s_wqm_b64 => self.whole_quads(wide),
            Guest::s_cmp_eq_u64 | Guest::s_cmp_lg_u64 => {
                let (a, b) = (self.read_bits(first, true), self.read_bits(second, true));
                let difference = [0, 1].map(|half| self.b.xor(a[half], b[half]));
                let differs = self.bits_nonzero(difference, true);
                let scc = if self.inst.op == Guest::s_cmp_lg_u64 { differs } else { self.b.negate(differs) };
                self.set(Reg::SCC, scc);
            }
            op => match logic(op) {
                Some((logic, kind)) => self.logic(logic, kind, wide),
                None => return false,
            },
        }
        true
    }

    fn read_bits(&mut self, operand: Operand, wide: bool) -> [Value; 2] {
        if wide { self.read_pair(operand, Type::B64) } else { [self.read(operand, Type::B32); 2] }
    }

    fn write_bits(&mut self, operand: Operand, wide: bool, bits: [Value; 2]) {
        if wide { self.write_pair(operand, bits) } else { self.write(operand, 0, bits[0]) }
    }

    fn is_mask_wide(&self, wide: bool) -> bool {
        wide == (self.b.lanes == 64)
    }

    fn bits_nonzero(&mut self, bits: [Value; 2], wide: bool) -> Value {
        if self.is_mask_wide(wide) {
            return self.b.nonzero(bits);
        }
        let any = self.b.or(bits[0], bits[1]);
        self.b.ne(any, 0)
    }

    pub(super) fn holds_mask(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Sgpr(number) if operand == EXEC || self.b[self.get(Reg::sgpr(number.into()))].has(flag::MASK))
    }

    fn logic(&mut self, Logic(op, inverted): Logic, kind: Kind, wide: bool) {
        let (first, dst) = (self.inst.src[0], self.inst.dst);
        let second = match kind {
            Kind::Plain => self.inst.src[1],
            Kind::Unary => first,
            Kind::SaveExec | Kind::WriteExec => EXEC,
        };
        let to_exec = matches!(kind, Kind::SaveExec | Kind::WriteExec);
        if self.is_mask_wide(wide) && (self.holds_mask(first) || self.holds_mask(second)) {
            let (a, b) = (self.read_mask(first), self.read_mask(second));
            let result = self.boolean_logic(op, inverted, a, b);
            self.write_mask(dst, if kind == Kind::SaveExec { b } else { result });
            if to_exec {
                self.set_exec(result);
            }
            let any = self.b.any(result);
            return self.set(Reg::SCC, any);
        }
        let (a, b) = (self.read_bits(first, wide), self.read_bits(second, wide));
        let mut half = |half: usize| {
            let [a, b] =
                [(a[half], inverted[0]), (b[half], inverted[1])].map(|(x, not)| if not { self.b.not(x) } else { x });
            let result = self.b.op(op, &[a, b]);
            if inverted[2] { self.b.not(result) } else { result }
        };
        let low = half(0);
        let result = [low, if wide { half(1) } else { low }];
        self.write_bits(dst, wide, if kind == Kind::SaveExec { b } else { result });
        if to_exec {
            self.write_bits(EXEC, wide, result);
        }
        let any = self.bits_nonzero(result, wide);
        self.set(Reg::SCC, any);
    }

    fn boolean_logic(&mut self, op: Op, inverted: [bool; 3], a: Value, b: Value) -> Value {
        let (kept, removed) = if inverted[0] { (b, a) } else { (a, b) };
        let result = match (op, inverted[0] || inverted[1]) {
            (Op::And, false) => self.b.both(a, b),
            (Op::And, true) => self.b.without(kept, removed),
            (Op::Or, false) => self.b.either(a, b),
            (Op::Or, true) => {
                let opposite = self.b.negate(removed);
                self.b.either(kept, opposite)
            }
            _ => self.b.differ(a, b),
        };
        if inverted[2] { self.b.negate(result) } else { result }
    }

    fn whole_quads(&mut self, wide: bool) {
        let (source, dst) = (self.inst.src[0], self.inst.dst);
        let is_phi =
            matches!(source, Operand::Sgpr(number) if self.b[self.get(Reg::sgpr(number.into()))].op == Op::Phi);
        let any = if self.is_mask_wide(wide) && (self.holds_mask(source) || dst == EXEC || is_phi) {
            let mask = self.read_mask(source);
            let quads = self.b.op(Op::QuadAny, &[mask]);
            self.write_mask(dst, quads);
            self.b.any(mask)
        } else {
            let bits = self.read_bits(source, wide);
            let quads = bits.map(|mut half| {
                for shift in [1, 2] {
                    let higher = self.b.shr(half, shift);
                    half = self.b.or(half, higher);
                }
                let firsts = self.b.and(half, 0x1111_1111);
                self.b.mul(firsts, 15)
            });
            self.write_bits(dst, wide, quads);
            self.bits_nonzero(bits, wide)
        };
        self.set(Reg::SCC, any);
    }
}
