//! Scalar arithmetic, and what each instruction does to SCC.

use emu_isa::{Condition, Family, Op as Guest, Type};

use super::bits::Pair;
use crate::error::{Result, unsupported};
use crate::ir::{Builder, Op, Value};
use crate::lift::{Lifter, Reg};

/// What an instruction leaves in SCC.
enum Scc {
    Kept,
    Nonzero,
    /// The carry, or the signed overflow, of a sum or difference of these operands.
    Carry(Op, Pair),
    Overflow(Op, Pair),
    Is(Value),
}

/// The test of `s_cmp_*` and `s_cmpk_*`, and whether it is signed.
fn comparison(op: Guest) -> Option<(Condition, bool)> {
    use Condition::*;
    let first = [Guest::s_cmp_eq_i32, Guest::s_cmpk_eq_i32].map(|first| (op as usize).wrapping_sub(first as usize));
    let index = first.into_iter().find(|&index| index < 12)?;
    Some(([Eq, Lg, Gt, Ge, Lt, Le][index % 6], index < 6))
}

impl Builder {
    /// Gathers bit `4 * i` of each group of four that has a bit set.
    fn quad_mask(&mut self, mut bits: Value) -> Value {
        for (shift, kept) in [(1, !0), (2, 0x1111_1111), (3, 0x0303_0303), (6, 0x000f_000f), (12, 0xff)] {
            let higher = self.shr(bits, shift);
            let joined = self.or(bits, higher);
            bits = self.and(joined, kept);
        }
        bits
    }

    /// Doubles each of 16 bits.
    fn replicate(&mut self, mut bits: Value) -> Value {
        for (shift, kept) in [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)] {
            let lower = self.shl(bits, shift);
            let joined = self.or(bits, lower);
            bits = self.and(joined, kept);
        }
        self.mul(bits, 3)
    }

    fn bit_field64(&mut self, value: Pair, control: Value, signed: bool) -> Pair {
        let right = if signed { Op::Sar } else { Op::Shr };
        let (width, lowered) = (self.ubfe(control, 16, 7), self.shift64(right, value, control));
        let width = self.umin(width, 64);
        let unwanted = self.sub(64, width);
        let raised = self.shift64(Op::Shl, lowered, unwanted);
        let (field, empty) = (self.shift64(right, raised, unwanted), self.eq(width, 0));
        self.select_pair(empty, [Value::ZERO; 2], field)
    }

    fn single_bit(&mut self, number: Value, wide: bool) -> Pair {
        let one = self.constant(1);
        if wide { self.shift64(Op::Shl, [one, Value::ZERO], number) } else { [self.shift(Op::Shl, one, number); 2] }
    }
}

impl Lifter<'_, '_> {
    pub(in crate::lift) fn scalar_alu(&mut self) -> Result {
        use Guest::*;
        let (op, [first, second, ..]) = (self.inst.op, self.inst.src);
        let signature = op.signature();
        if matches!(op, s_movrels_b32 | s_movrels_b64 | s_movreld_b32 | s_movreld_b64 | s_movrelsd_2_b32) {
            self.relative_scalar_move();
            return Ok(());
        }
        let is_wide = |ty| matches!(ty, Type::B64 | Type::I64);
        if is_wide(signature.dst) || is_wide(signature.src[0]) {
            return self.wide_scalar();
        }
        let test = comparison(op);
        let x = if signature.src[0] == Type::None { Value::UNDEF } else { self.read(first, Type::B32) };
        let y = match (op.family(), test) {
            (Family::Sop1, _) => Value::UNDEF,
            (Family::Sopk, Some((_, false))) => self.b.constant(self.inst.literal),
            (Family::Sopk, _) => self.b.constant(self.inst.literal as i16 as u32),
            _ => self.read(second, Type::B32),
        };
        if let Some((condition, signed)) = test {
            let holds = self.b.compare_integers(condition, signed, x, y);
            self.set(Reg::SCC, holds);
            return Ok(());
        }
        let (result, scc) = self.scalar_dword(op, x, y)?;
        self.write(self.inst.dst, 0, result);
        self.set_scc(scc, [result; 2]);
        Ok(())
    }

    fn set_scc(&mut self, scc: Scc, result: Pair) {
        let holds = match scc {
            Scc::Kept => return,
            Scc::Is(holds) => holds,
            _ if self.is_scc_overwritten() => return,
            Scc::Carry(op, [x, y]) => self.b.carry_of(op, x, y, result[0]),
            Scc::Overflow(op, [x, y]) => self.b.overflow_of(op, x, y, result[0]),
            Scc::Nonzero => {
                let any = if result[0] == result[1] { result[0] } else { self.b.or(result[0], result[1]) };
                self.b.ne(any, 0)
            }
        };
        self.set(Reg::SCC, holds);
    }

    #[inline]
    fn scalar_dword(&mut self, op: Guest, x: Value, y: Value) -> Result<(Value, Scc)> {
        use Guest::*;
        let reads_destination = matches!(op, s_cmovk_i32 | s_bitset0_b32 | s_bitset1_b32);
        let old = if reads_destination { self.dword(self.inst.dst, 0) } else { Value::UNDEF };
        let (scc, b) = (self.get(Reg::SCC), &mut *self.b);
        let step = if matches!(op, s_sub_u32 | s_sub_i32 | s_subb_u32) { Op::Sub } else { Op::Add };
        Ok(match op {
            s_movk_i32 => (y, Scc::Kept),
            s_cmovk_i32 => (b.select(scc, y, old), Scc::Kept),
            s_add_u32 | s_sub_u32 => (b.op(step, &[x, y]), Scc::Carry(step, [x, y])),
            s_add_i32 | s_addk_i32 | s_sub_i32 => (b.op(step, &[x, y]), Scc::Overflow(step, [x, y])),
            s_addc_u32 | s_subb_u32 => {
                let (result, carry) = b.carry_chain(step, x, y, scc);
                (result, Scc::Is(carry))
            }
            s_lshl1_add_u32 | s_lshl2_add_u32 | s_lshl3_add_u32 | s_lshl4_add_u32 => {
                let count = 1 + op as u32 - s_lshl1_add_u32 as u32;
                let (shifted, lost) = (b.shl(x, count), b.ult(u32::MAX >> count, x));
                let sum = b.add(shifted, y);
                let carry = b.carry_of(Op::Add, shifted, y, sum);
                (sum, Scc::Is(b.either(lost, carry)))
            }
            s_min_i32 => (b.smin(x, y), Scc::Is(b.slt(x, y))),
            s_min_u32 => (b.umin(x, y), Scc::Is(b.ult(x, y))),
            s_max_i32 => (b.smax(x, y), Scc::Is(b.slt(y, x))),
            s_max_u32 => (b.umax(x, y), Scc::Is(b.ult(y, x))),
            s_mul_i32 | s_mulk_i32 => (b.mul(x, y), Scc::Kept),
            s_mul_hi_u32 => (b.op(Op::UMulHi, &[x, y]), Scc::Kept),
            s_mul_hi_i32 => (b.op(Op::SMulHi, &[x, y]), Scc::Kept),
            s_lshl_b32 => (b.shift(Op::Shl, x, y), Scc::Nonzero),
            s_lshr_b32 => (b.shift(Op::Shr, x, y), Scc::Nonzero),
            s_ashr_i32 => (b.shift(Op::Sar, x, y), Scc::Nonzero),
            s_bfm_b32 => (b.bit_mask(x, y), Scc::Kept),
            s_bfe_u32 | s_bfe_i32 => {
                let (offset, width) = (b.low_bits(y, 5), b.ubfe(y, 16, 7));
                (b.bit_field(x, offset, width, op == s_bfe_i32), Scc::Nonzero)
            }
            s_abs_i32 => (b.absolute(x), Scc::Nonzero),
            s_absdiff_i32 => {
                let difference = b.sub(x, y);
                (b.absolute(difference), Scc::Nonzero)
            }
            s_pack_ll_b32_b16 => (b.pack_words(x, y), Scc::Kept),
            s_pack_lh_b32_b16 => (b.blend(0xffff, x, y), Scc::Kept),
            s_pack_hh_b32_b16 => {
                let low = b.shr(x, 16);
                (b.blend(0xffff, low, y), Scc::Kept)
            }
            s_brev_b32 => (b.op(Op::BitReverse, &[x]), Scc::Kept),
            s_bcnt0_i32_b32 | s_bcnt1_i32_b32 => {
                let bits = if op == s_bcnt0_i32_b32 { b.not(x) } else { x };
                (b.op(Op::BitCount, &[bits]), Scc::Nonzero)
            }
            s_ff0_i32_b32 | s_ff1_i32_b32 => {
                let bits = if op == s_ff0_i32_b32 { b.not(x) } else { x };
                (b.op(Op::FindLsb, &[bits]), Scc::Kept)
            }
            s_flbit_i32_b32 | s_flbit_i32 => {
                let bits = if op == s_flbit_i32 { b.unlike_sign(x, x) } else { x };
                (b.leading_zeros(bits), Scc::Kept)
            }
            s_sext_i32_i8 => (b.sbfe(x, 0, 8), Scc::Kept),
            s_sext_i32_i16 => (b.sbfe(x, 0, 16), Scc::Kept),
            s_quadmask_b32 => (b.quad_mask(x), Scc::Nonzero),
            s_bitset0_b32 | s_bitset1_b32 => {
                let [bit, _] = b.single_bit(x, false);
                (set_bit(b, old, bit, op == s_bitset1_b32), Scc::Kept)
            }
            s_bitcmp0_b32 | s_bitcmp1_b32 => {
                let lowered = b.shift(Op::Shr, x, y);
                (Value::UNDEF, test_bit(b, lowered, op == s_bitcmp1_b32))
            }
            _ => return Err(unsupported("this instruction")),
        })
    }

    fn wide_scalar(&mut self) -> Result {
        use Guest::*;
        let (op, dst, [first, second, ..]) = (self.inst.op, self.inst.dst, self.inst.src);
        let signature = op.signature();
        let x = match signature.src[0] {
            Type::B32 => [self.read(first, Type::B32), Value::ZERO],
            ty => self.read_pair(first, ty),
        };
        let y = match signature.src[1] {
            Type::None => Value::UNDEF,
            ty => self.read(second, ty),
        };
        let old = if matches!(op, s_bitset0_b64 | s_bitset1_b64) { self.read_pair(dst, Type::B64) } else { x };
        let b = &mut *self.b;
        let x = match op {
            s_bcnt0_i32_b64 | s_ff0_i32_b64 => x.map(|half| b.not(half)),
            s_flbit_i32_i64 => x.map(|half| b.unlike_sign(half, x[1])),
            _ => x,
        };
        let (result, scc) = match op {
            s_lshl_b64 => (b.shift64(Op::Shl, x, y), Scc::Nonzero),
            s_lshr_b64 => (b.shift64(Op::Shr, x, y), Scc::Nonzero),
            s_ashr_i64 => (b.shift64(Op::Sar, x, y), Scc::Nonzero),
            s_bfe_u64 | s_bfe_i64 => (b.bit_field64(x, y, op == s_bfe_i64), Scc::Nonzero),
            s_bfm_b64 => {
                let ones = b.shift64(Op::Shl, [Value::ONES; 2], x[0]).map(|half| b.not(half));
                (b.shift64(Op::Shl, ones, y), Scc::Kept)
            }
            s_brev_b64 => ([x[1], x[0]].map(|half| b.op(Op::BitReverse, &[half])), Scc::Kept),
            s_bcnt0_i32_b64 | s_bcnt1_i32_b64 => {
                let [low, high] = x.map(|half| b.op(Op::BitCount, &[half]));
                ([b.add(low, high); 2], Scc::Nonzero)
            }
            s_ff0_i32_b64 | s_ff1_i32_b64 => {
                let [low, high] = x.map(|half| b.op(Op::FindLsb, &[half]));
                ([b.first_found(low, high); 2], Scc::Kept)
            }
            s_flbit_i32_b64 | s_flbit_i32_i64 => {
                let [low, high] = x.map(|half| b.leading_zeros(half));
                ([b.first_found(high, low); 2], Scc::Kept)
            }
            s_quadmask_b64 => {
                let [low, high] = x.map(|half| b.quad_mask(half));
                let high = b.shl(high, 8);
                ([b.or(low, high), Value::ZERO], Scc::Nonzero)
            }
            s_bitreplicate_b64_b32 => {
                ([0, 16].map(|offset| b.ubfe(x[0], offset, 16)).map(|word| b.replicate(word)), Scc::Kept)
            }
            s_bitset0_b64 | s_bitset1_b64 => {
                let bit = b.single_bit(x[0], true);
                ([0, 1].map(|half| set_bit(b, old[half], bit[half], op == s_bitset1_b64)), Scc::Kept)
            }
            s_bitcmp0_b64 | s_bitcmp1_b64 => {
                let upper = b.and(y, 32);
                let in_low = b.eq(upper, 0);
                let half = b.select(in_low, x[0], x[1]);
                let lowered = b.shift(Op::Shr, half, y);
                ([Value::UNDEF; 2], test_bit(b, lowered, op == s_bitcmp1_b64))
            }
            _ => return Err(unsupported("this instruction")),
        };
        if signature.dst == Type::B32 {
            self.write(dst, 0, result[0])
        } else {
            self.write_pair(dst, result)
        }
        self.set_scc(scc, result);
        Ok(())
    }
}

fn set_bit(b: &mut Builder, old: Value, bit: Value, to: bool) -> Value {
    if to {
        return b.or(old, bit);
    }
    let others = b.not(bit);
    b.and(old, others)
}

fn test_bit(b: &mut Builder, lowered: Value, wanted: bool) -> Scc {
    let bit = b.and(lowered, 1);
    Scc::Is(if wanted { b.ne(bit, 0) } else { b.eq(bit, 0) })
}
