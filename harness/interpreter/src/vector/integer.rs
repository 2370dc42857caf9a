//! Vector operations on integers and bits.

use emu_isa::Op;

use super::{Lane, Value};
use crate::scalar::{first_from_bottom, first_from_top, first_unlike_sign};
use crate::{ones, signed};

/// The result of `op` for one lane, if it is one of these.
pub fn evaluate(op: Op, lane: &Lane) -> Option<Value> {
    arithmetic(op, lane).or_else(|| bitwise(op, lane).map(|bits| Value::Bits(bits.into()))).or_else(|| sums(op, lane))
}

fn arithmetic(op: Op, lane: &Lane) -> Option<Value> {
    use Op::*;
    use Value::{Bits, Signed, Unsigned};
    let [a, b, c] = [0, 1, 2].map(|source| i128::from(lane.unsigned(source)));
    let [x, y, z] = [0, 1, 2].map(|source| i128::from(lane.signed(source)));
    let unsigned_24 = || (a & 0xff_ffff) * (b & 0xff_ffff);
    let signed_24 = || i128::from(signed(a as u64, 24) * signed(b as u64, 24));
    let wrapping = |value: i128| Bits(value as u128);
    Some(match op {
        v_add_nc_u32 | v_add_co_u32 | v_add_nc_u16 | v_pk_add_u16 => Unsigned(a + b),
        v_sub_nc_u32 | v_sub_co_u32 | v_sub_nc_u16 | v_pk_sub_u16 => Unsigned(a - b),
        v_subrev_nc_u32 | v_subrev_co_u32 => Unsigned(b - a),
        v_add_co_ci_u32 => Unsigned(a + b + c),
        v_sub_co_ci_u32 => Unsigned(a - b - c),
        v_subrev_co_ci_u32 => Unsigned(b - a - c),
        v_add_nc_i32 | v_add_nc_i16 | v_pk_add_i16 => Signed(x + y),
        v_sub_nc_i32 | v_sub_nc_i16 | v_pk_sub_i16 => Signed(x - y),
        v_add3_u32 => wrapping(a + b + c),

        v_mul_lo_u32 | v_mul_lo_i32 | v_mul_lo_u16 | v_pk_mul_lo_u16 => wrapping(a * b),
        v_mul_hi_u32 => wrapping((a * b) >> 32),
        v_mul_hi_i32 => wrapping((x * y) >> 32),
        v_mul_u32_u24 => Unsigned(unsigned_24()),
        v_mul_i32_i24 => Signed(signed_24()),
        v_mul_hi_u32_u24 => wrapping(unsigned_24() >> 32),
        v_mul_hi_i32_i24 => wrapping(signed_24() >> 32),
        v_mad_u32_u24 => Unsigned(unsigned_24() + c),
        v_mad_i32_i24 => Signed(signed_24() + z),
        v_mad_u16 | v_pk_mad_u16 | v_mad_u32_u16 | v_mad_u64_u32 => Unsigned(a * b + c),
        v_mad_i16 | v_pk_mad_i16 | v_mad_i32_i16 | v_mad_i64_i32 => Signed(x * y + z),

        v_min_u32 | v_min_u16 | v_pk_min_u16 => wrapping(a.min(b)),
        v_max_u32 | v_max_u16 | v_pk_max_u16 => wrapping(a.max(b)),
        v_min_i32 | v_min_i16 | v_pk_min_i16 => wrapping(x.min(y)),
        v_max_i32 | v_max_i16 | v_pk_max_i16 => wrapping(x.max(y)),
        v_min3_u32 | v_min3_u16 => wrapping(a.min(b).min(c)),
        v_max3_u32 | v_max3_u16 => wrapping(a.max(b).max(c)),
        v_min3_i32 | v_min3_i16 => wrapping(x.min(y).min(z)),
        v_max3_i32 | v_max3_i16 => wrapping(x.max(y).max(z)),
        v_med3_u32 | v_med3_u16 => wrapping(c.clamp(a.min(b), a.max(b))),
        v_med3_i32 | v_med3_i16 => wrapping(z.clamp(x.min(y), x.max(y))),

        v_cvt_pk_u16_u32 => wrapping(a.min(0xffff) | b.min(0xffff) << 16),
        v_cvt_pk_i16_i32 => wrapping(x.clamp(-0x8000, 0x7fff) & 0xffff | y.clamp(-0x8000, 0x7fff) << 16),
        v_sat_pk_u8_i16 => wrapping(i128::from((a as i16).clamp(0, 255)) | (x >> 16).clamp(0, 255) << 8),
        _ => return None,
    })
}

fn bitwise(op: Op, lane: &Lane) -> Option<u64> {
    use Op::*;
    let [a, b, c] = [0, 1, 2].map(|source| lane.unsigned(source));
    let count = |value: u64| value as u32 & (lane.result_width - 1);
    let below = ones(lane.index as u32);
    Some(match op {
        v_mov_b32 => a,
        v_cndmask_b32 => [a, b][c as usize & 1],
        v_not_b32 => !a,
        v_and_b32 => a & b,
        v_or_b32 => a | b,
        v_xor_b32 => a ^ b,
        v_xnor_b32 => !(a ^ b),
        v_or3_b32 => a | b | c,
        v_xor3_b32 => a ^ b ^ c,
        v_and_or_b32 => a & b | c,
        v_xad_u32 => (a ^ b) + c,
        v_bfi_b32 => a & b | !a & c,

        v_lshl_b32 | v_lshl_b64 => a << count(b),
        v_lshr_b32 | v_lshr_b64 => a >> count(b),
        v_ashr_i32 | v_ashr_i64 => (lane.signed(0) >> count(b)) as u64,
        v_lshlrev_b16 | v_pk_lshlrev_b16 | v_lshlrev_b32 | v_lshlrev_b64 => b << count(a),
        v_lshrrev_b16 | v_pk_lshrrev_b16 | v_lshrrev_b32 | v_lshrrev_b64 => b >> count(a),
        v_ashrrev_i16 | v_pk_ashrrev_i16 | v_ashrrev_i32 | v_ashrrev_i64 => (lane.signed(1) >> count(a)) as u64,
        v_lshl_add_u32 => (a << count(b)) + c,
        v_lshl_or_b32 => a << count(b) | c,
        v_add_lshl_u32 => (a + b) << count(c),
        v_alignbit_b32 => (a << 32 | b) >> count(c),
        v_alignbyte_b32 => (a << 32 | b) >> (8 * (c & 3)),

        v_bfe_u32 => a >> count(b) & ones(count(c)),
        v_bfe_i32 => signed((lane.signed(0) >> count(b)) as u64, count(c)) as u64,
        v_bfm_b32 => ones(count(a)) << count(b),
        v_bfrev_b32 => a.reverse_bits() >> 32,
        v_bcnt_u32_b32 => u64::from(a.count_ones()) + b,
        v_mbcnt_lo_u32_b32 => u64::from((a & below).count_ones()) + b,
        v_mbcnt_hi_u32_b32 => u64::from((a & below >> 32).count_ones()) + b,
        v_ffbl_b32 => first_from_bottom(a),
        v_ffbh_u32 => first_from_top(a, 32),
        v_ffbh_i32 => first_unlike_sign(lane.signed(0), 32),
        v_perm_b32 => each_byte(|at| permuted_byte(a << 32 | b, c >> at & 0xff)),
        v_lerp_u8 => each_byte(|at| ((a >> at & 0xff) + (b >> at & 0xff) + (c >> at & 1)) >> 1),
        _ => return None,
    })
}

/// A dword whose byte at each bit position is given by `byte`.
fn each_byte(byte: impl Fn(u32) -> u64) -> u64 {
    [0, 8, 16, 24].map(|at| byte(at) << at).iter().sum()
}

fn permuted_byte(bytes: u64, selector: u64) -> u64 {
    match selector {
        0..8 => bytes >> (8 * selector) & 0xff,
        8..12 => (bytes >> (16 * (selector - 8) + 15) & 1) * 0xff,
        12 => 0,
        _ => 0xff,
    }
}

/// Dot products and sums of absolute differences.
fn sums(op: Op, lane: &Lane) -> Option<Value> {
    use Op::*;
    use Value::{Bits, Signed, Unsigned};
    let [a, b, c] = [0, 1, 2].map(|source| lane.unsigned(source));
    let pairs =
        |a: u64, width: u32| (0..32).step_by(width as usize).map(move |at| [a, b].map(|all| all >> at & ones(width)));
    let dot = |width| pairs(a, width).map(|[a, b]| i128::from(a * b)).sum::<i128>() + i128::from(c);
    let signed_dot = |width| {
        let products = pairs(a, width).map(|[a, b]| signed(a, width) * signed(b, width));
        i128::from(products.sum::<i64>() + lane.signed(2))
    };
    let differences = |a, width, masked: bool| {
        i128::from(pairs(a, width).filter(|&[_, b]| !masked || b != 0).map(|[a, b]| a.abs_diff(b)).sum::<u64>())
    };
    let sliding = |width: u32, masked| {
        let all = u128::from(ones(width));
        let sum = |at: u32| (lane.bits[2] >> (width * at) & all) + differences(a >> (8 * at), 8, masked) as u128;
        let fit = |sum: u128| if lane.clamps && lane.isa != emu_isa::Isa::Gfx7 { sum.min(all) } else { sum & all };
        Bits((0..4).map(|at| fit(sum(at)) << (width * at)).sum())
    };
    Some(match op {
        v_dot2_u32_u16 => Unsigned(dot(16)),
        v_dot4_u32_u8 => Unsigned(dot(8)),
        v_dot8_u32_u4 => Unsigned(dot(4)),
        v_dot2_i32_i16 => Signed(signed_dot(16)),
        v_dot4_i32_i8 | v_dot4c_i32_i8 => Signed(signed_dot(8)),
        v_dot8_i32_i4 => Signed(signed_dot(4)),
        v_sad_u8 => Unsigned(differences(a, 8, false) + i128::from(c)),
        v_sad_hi_u8 => Unsigned((differences(a, 8, false) << 16) + i128::from(c)),
        v_sad_u16 => Unsigned(differences(a, 16, false) + i128::from(c)),
        v_sad_u32 => Unsigned(differences(a, 32, false) + i128::from(c)),
        v_msad_u8 => Unsigned(differences(a, 8, true) + i128::from(c)),
        v_qsad_pk_u16_u8 => sliding(16, false),
        v_mqsad_pk_u16_u8 => sliding(16, true),
        v_mqsad_u32_u8 => sliding(32, true),
        _ => return None,
    })
}
