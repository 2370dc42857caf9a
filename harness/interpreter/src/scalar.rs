//! The scalar ALU.

use emu_isa::{Inst, Op, Operand, Signature, sreg};

use crate::vector::compare::holds;
use crate::{Fault, Wave, field, ones, signed};

/// What an operation does with SCC.
enum Code {
    Keep,
    NotZero,
    Is(bool),
}

pub fn execute(wave: &mut Wave, inst: &Inst) -> Result<(), Fault> {
    use Code::{Is, Keep, NotZero};
    use Op::*;
    let Signature { dst: result_type, src: types, .. } = inst.op.signature();
    let (name, result_width) = (inst.op.name(), wave.width(result_type));
    let width = wave.width(types[0]).max(32);
    let a = wave.read(inst, inst.src[0], types[0], 0)? as u64;
    let b = wave.read(inst, inst.src[1], types[1], 0)? as u64;
    let (signed_a, signed_b) = (signed(a, width), signed(b, width));
    let immediate = i64::from(inst.literal as i16);
    let old = wave.register(inst.dst, wave.dwords(result_type), 0) as u64;
    let (scc, shift) = (u64::from(wave.scc), b as u32 & (width - 1));

    if let Some(rest) = name.strip_prefix("s_cmp") {
        let unsigned = !name.ends_with("i32");
        let left = if unsigned { a.into() } else { i128::from(signed_a) };
        let right = match (rest.starts_with('k'), unsigned) {
            (true, true) => i128::from(inst.literal as u16),
            (true, false) => immediate.into(),
            (false, true) => b.into(),
            (false, false) => signed_b.into(),
        };
        let condition = rest.split('_').nth(1).unwrap_or_default();
        wave.scc = holds(condition, Some(left.cmp(&right))).ok_or(Fault::instruction(inst))?;
        return Ok(());
    }
    if name.contains("exec_b") {
        let (exec, dwords) = (Operand::Sgpr(sreg::EXEC_LO), wave.dwords(result_type));
        let before = wave.register(exec, dwords, 0) as u64;
        let after = logic(name, a, before).ok_or(Fault::instruction(inst))? & ones(result_width);
        wave.set_register(inst.dst, dwords, 0, if name.contains("wrexec") { after } else { before }.into());
        wave.set_register(exec, dwords, 0, after.into());
        wave.scc = after != 0;
        return Ok(());
    }

    let carrying = |sum: u64| (sum, Is(sum >> 32 != 0));
    let overflowing = |sum: i64| (sum as u64, Is(i32::try_from(sum).is_err()));
    let choose = |first: bool| (if first { a } else { b }, Is(first));
    let quads = || (0..width / 4).filter(|quad| a >> (4 * quad) & 15 != 0);
    let (result, code) = match inst.op {
        s_mov_b32 | s_mov_b64 => (a, Keep),
        s_movk_i32 => (immediate as u64, Keep),
        s_cmov_b32 | s_cmov_b64 => (if wave.scc { a } else { old }, Keep),
        s_cmovk_i32 => (if wave.scc { immediate as u64 } else { old }, Keep),
        s_cselect_b32 | s_cselect_b64 => (if wave.scc { a } else { b }, Keep),
        s_movrels_b32 | s_movrels_b64 | s_movreld_b32 | s_movreld_b64 | s_movrelsd_2_b32 => {
            move_relative(wave, inst, a, wave.dwords(result_type));
            return Ok(());
        }

        s_add_u32 => carrying(a + b),
        s_addc_u32 => carrying(a + b + scc),
        s_sub_u32 => carrying(a.wrapping_sub(b)),
        s_subb_u32 => carrying(a.wrapping_sub(b + scc)),
        s_lshl1_add_u32 => carrying((a << 1) + b),
        s_lshl2_add_u32 => carrying((a << 2) + b),
        s_lshl3_add_u32 => carrying((a << 3) + b),
        s_lshl4_add_u32 => carrying((a << 4) + b),
        s_add_i32 => overflowing(signed_a + signed_b),
        s_sub_i32 => overflowing(signed_a - signed_b),
        s_addk_i32 => overflowing(signed(old, 32) + immediate),
        s_mul_i32 => (a * b, Keep),
        s_mulk_i32 => (old.wrapping_mul(immediate as u64), Keep),
        s_mul_hi_u32 => ((a * b) >> 32, Keep),
        s_mul_hi_i32 => (((signed_a * signed_b) >> 32) as u64, Keep),
        s_min_i32 => choose(signed_a < signed_b),
        s_min_u32 => choose(a < b),
        s_max_i32 => choose(signed_a > signed_b),
        s_max_u32 => choose(a > b),
        s_abs_i32 => (signed_a.unsigned_abs(), NotZero),
        s_absdiff_i32 => (signed(a.wrapping_sub(b), 32).unsigned_abs(), NotZero),

        s_not_b32 | s_not_b64 => (!a, NotZero),
        s_lshl_b32 | s_lshl_b64 => (a << shift, NotZero),
        s_lshr_b32 | s_lshr_b64 => (a >> shift, NotZero),
        s_ashr_i32 | s_ashr_i64 => ((signed_a >> shift) as u64, NotZero),
        s_bfm_b32 | s_bfm_b64 => (ones(a as u32 & (result_width - 1)) << (b as u32 & (result_width - 1)), Keep),
        s_bfe_u32 | s_bfe_u64 => (a >> shift & ones(field(b as u32, 16, 7)), NotZero),
        s_bfe_i32 | s_bfe_i64 => (signed((signed_a >> shift) as u64, field(b as u32, 16, 7).min(64)) as u64, NotZero),
        s_sext_i32_i8 => (signed(a, 8) as u64, Keep),
        s_sext_i32_i16 => (signed(a, 16) as u64, Keep),
        s_pack_ll_b32_b16 => (a & 0xffff | b << 16, Keep),
        s_pack_lh_b32_b16 => (a & 0xffff | b & 0xffff_0000, Keep),
        s_pack_hh_b32_b16 => (a >> 16 | b & 0xffff_0000, Keep),
        s_bitset0_b32 | s_bitset0_b64 => (old & !(1 << (a as u32 & (result_width - 1))), Keep),
        s_bitset1_b32 | s_bitset1_b64 => (old | 1 << (a as u32 & (result_width - 1)), Keep),
        s_bitcmp0_b32 | s_bitcmp0_b64 => (0, Is(a >> shift & 1 == 0)),
        s_bitcmp1_b32 | s_bitcmp1_b64 => (0, Is(a >> shift & 1 == 1)),
        s_brev_b32 | s_brev_b64 => (a.reverse_bits() >> (64 - width), Keep),
        s_bitreplicate_b64_b32 => (crate::lanes(a).map(|bit| 3 << (2 * bit)).sum(), Keep),
        s_wqm_b32 | s_wqm_b64 => (quads().map(|quad| 15 << (4 * quad)).sum(), NotZero),
        s_quadmask_b32 | s_quadmask_b64 => (quads().map(|quad| 1 << quad).sum(), NotZero),
        s_bcnt0_i32_b32 | s_bcnt0_i32_b64 => ((width - a.count_ones()).into(), NotZero),
        s_bcnt1_i32_b32 | s_bcnt1_i32_b64 => (a.count_ones().into(), NotZero),
        s_ff0_i32_b32 | s_ff0_i32_b64 => (first_from_bottom(!a & ones(width)), Keep),
        s_ff1_i32_b32 | s_ff1_i32_b64 => (first_from_bottom(a), Keep),
        s_flbit_i32_b32 | s_flbit_i32_b64 => (first_from_top(a, width), Keep),
        s_flbit_i32 | s_flbit_i32_i64 => (first_unlike_sign(signed_a, width), Keep),
        _ => (logic(name, a, b).ok_or(Fault::instruction(inst))?, NotZero),
    };
    let result = result & ones(result_width);
    wave.set_register(inst.dst, wave.dwords(result_type), 0, result.into());
    match code {
        Keep => {}
        NotZero => wave.scc = result != 0,
        Is(value) => wave.scc = value,
    }
    Ok(())
}

/// The bitwise operation that a name such as `s_andn2_saveexec_b64` begins with.
fn logic(name: &str, a: u64, b: u64) -> Option<u64> {
    Some(match name.split('_').nth(1)? {
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        "andn1" => !a & b,
        "andn2" => a & !b,
        "orn1" => !a | b,
        "orn2" => a | !b,
        "nand" => !(a & b),
        "nor" => !(a | b),
        "xnor" => !(a ^ b),
        _ => return None,
    })
}

fn move_relative(wave: &mut Wave, inst: &Inst, plain: u64, dwords: usize) {
    let (from, to) = match inst.op {
        Op::s_movrels_b32 | Op::s_movrels_b64 => (wave.m0(), 0),
        Op::s_movrelsd_2_b32 => (field(wave.m0(), 0, 10), field(wave.m0(), 16, 10)),
        _ => (0, wave.m0()),
    };
    // A pair starts at an even register, wherever M0 points.
    let [from, to] = [from, to].map(|offset| offset - offset % dwords as u32);
    let values = [0, 1].map(|index| match inst.src[0] {
        Operand::Sgpr(_) => wave.dword(inst.src[0], from as usize + index, 0),
        _ => (plain >> (32 * index)) as u32,
    });
    for (index, &value) in values.iter().enumerate().take(dwords) {
        wave.set_dword(inst.dst, to as usize + index, 0, value);
    }
}

/// The number of the lowest set bit, or -1.
pub fn first_from_bottom(value: u64) -> u64 {
    if value == 0 { u64::MAX } else { value.trailing_zeros().into() }
}

/// The number of clear bits above the highest set one, or -1.
pub fn first_from_top(value: u64, width: u32) -> u64 {
    if value == 0 { u64::MAX } else { (value.leading_zeros() - (64 - width)).into() }
}

/// How many bits from the top equal the sign, or -1 if all do.
pub fn first_unlike_sign(value: i64, width: u32) -> u64 {
    first_from_top((value ^ value >> 63) as u64, width)
}
