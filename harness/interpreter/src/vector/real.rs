//! Vector operations on floats. The approximate ones are computed in `f64` and rounded.

use std::f64::consts::TAU;

use emu_isa::{Isa, Op};

use super::{Lane, Value, division};
use crate::float::{Format, Mode, Rounding, frexp, is_signalling, propagate, quiet};
use crate::signed;

/// The mode as an operation sees it: some handle denormals in one way whatever the register says.
pub fn mode_for(op: Op, isa: Isa, mode: Mode) -> Mode {
    use Op::*;
    match op {
        v_mad_f32 | v_mac_f32 | v_madak_f32 | v_madmk_f32 | v_mad_legacy_f32 | v_mac_legacy_f32 | v_mad_mix_f32
        | v_mad_mixlo_f16 | v_mad_mixhi_f16 | v_exp_f32 | v_exp_legacy_f32 | v_log_f32 | v_log_legacy_f32
        | v_log_clamp_f32 | v_rcp_f32 | v_rcp_iflag_f32 | v_rcp_legacy_f32 | v_rcp_clamp_f32 | v_rsq_f32
        | v_rsq_legacy_f32 | v_rsq_clamp_f32 | v_sqrt_f32 => mode.with(Mode::SINGLE_DENORMALS, 0),
        v_mad_f16 => mode.with(Mode::OTHER_DENORMALS, 0),
        v_cvt_f16_f32 | v_cvt_f32_f16 | v_cvt_pkrtz_f16_f32 if !isa.is_rdna() => mode.with(Mode::OTHER_DENORMALS, !0),
        _ => mode,
    }
}

/// The result of `op` for one lane, if it is one of these.
pub fn evaluate(op: Op, lane: &Lane) -> Option<Value> {
    let real = arithmetic(op, lane).or_else(|| function(op, lane)).map(Value::Real);
    real.or_else(|| selection(op, lane)).or_else(|| projection(op, lane)).or_else(|| conversion(op, lane))
}

fn arithmetic(op: Op, lane: &Lane) -> Option<f64> {
    use Op::*;
    let [a, b, c] = [0, 1, 2].map(|source| lane.float(source));
    let (mut format, mut rounding) = lane.target();
    if matches!(op, v_fma_mixlo_f16 | v_fma_mixhi_f16 | v_mad_mixlo_f16 | v_mad_mixhi_f16) {
        (format, rounding) = (Format::SINGLE, lane.mode.rounding(Format::SINGLE));
    }
    let flushes = format == Format::SINGLE && !lane.mode.writes_denormals(format);
    let fma = |a, b, c| {
        let result = format.fused([a, b, c], 0, rounding);
        // What is flushed is judged at full precision, so it cannot round up to the least normal number first.
        let only_rounds_up = || format.fused([a, b, c], 1, rounding).abs() < 2.0 * result.abs();
        if flushes && result.abs() == f64::from(f32::MIN_POSITIVE) && only_rounds_up() { 0.0 * result } else { result }
    };
    let add = |a, b| fma(a, 1.0, b);
    let subtract = |a, b: f64| add(a, -b);
    let multiply = |a: f64, b: f64| fma(a, b, if a.is_sign_negative() == b.is_sign_negative() { 0.0 } else { -0.0 });
    let mad = |a, b| add(format.flush(multiply(a, b)), c);
    // In a legacy multiply, zero times anything is +0.
    let (legacy_a, legacy_b) = if a == 0.0 || b == 0.0 { (0.0, 0.0) } else { (a, b) };
    Some(match op {
        v_add_f16 | v_pk_add_f16 | v_add_f32 | v_add_f64 => add(a, b),
        v_sub_f16 | v_sub_f32 => subtract(a, b),
        v_subrev_f16 | v_subrev_f32 => subtract(b, a),
        v_mul_f16 | v_pk_mul_f16 | v_mul_f32 | v_mul_f64 => multiply(a, b),
        v_mul_legacy_f32 => multiply(legacy_a, legacy_b),
        v_mullit_f32 if b > -format.largest() && c > 0.0 => multiply(legacy_a, legacy_b),
        v_mullit_f32 => -format.largest(),
        v_mad_f16 | v_mad_f32 | v_mac_f32 | v_madak_f32 | v_madmk_f32 => mad(a, b),
        v_mad_mix_f32 | v_mad_mixlo_f16 | v_mad_mixhi_f16 => mad(a, b),
        v_mad_legacy_f32 | v_mac_legacy_f32 => mad(legacy_a, legacy_b),
        v_fma_f16 | v_fmac_f16 | v_fmaak_f16 | v_fmamk_f16 | v_pk_fma_f16 | v_pk_fmac_f16 => fma(a, b, c),
        v_fma_f32 | v_fmac_f32 | v_fmaak_f32 | v_fmamk_f32 | v_fma_f64 => fma(a, b, c),
        v_fma_mix_f32 | v_fma_mixlo_f16 | v_fma_mixhi_f16 => fma(a, b, c),
        v_fma_legacy_f32 | v_fmac_legacy_f32 => fma(legacy_a, legacy_b, c),
        v_dot2_f32_f16 | v_dot2c_f32_f16 => {
            let [low, high] = [0, 16].map(|shift| multiply(lane.half(shift).float(0), lane.half(shift).float(1)));
            format.sum([low, high, c], rounding)
        }
        v_ldexp_f16 | v_ldexp_f32 | v_ldexp_f64 => format.scale(a, lane.signed(1), rounding),
        v_fract_f16 | v_fract_f32 | v_fract_f64 if a.is_finite() => add(a, -a.floor()).min(format.almost_one()),
        v_fract_f16 | v_fract_f32 | v_fract_f64 => propagate(&[a], f64::NAN),
        v_div_fmas_f32 | v_div_fmas_f64 => division::fmas(lane),
        v_div_fixup_f16 | v_div_fixup_f32 | v_div_fixup_f64 => division::fixup(lane),
        v_trig_preop_f64 => division::two_over_pi_segment(lane),
        _ => return None,
    })
}

/// The parts of a direction's place on a cube. The coordinates are copied, so denormals and NaNs stay as they are.
fn projection(op: Op, lane: &Lane) -> Option<Value> {
    let part =
        [Op::v_cubeid_f32, Op::v_cubesc_f32, Op::v_cubetc_f32, Op::v_cubema_f32].iter().position(|&of| of == op)?;
    let [face, .., major] = cube_face([0, 1, 2].map(|source| lane.float(source)));
    Some(match part {
        3 => Value::Real(if major.is_nan() { major } else { 2.0 * major + 0.0 }),
        _ => Value::Unflushed(on_face(face as u32, [0, 1, 2].map(|source| lane.unflushed(source)))[part]),
    })
}

/// The face that a direction points at, its s and t on that face, and its major component.
pub fn cube_face(direction @ [x, y, z]: [f64; 3]) -> [f64; 4] {
    let axis = if z.abs() >= x.abs() && z.abs() >= y.abs() { 2 } else { u32::from(y.abs() >= x.abs()) };
    on_face(2 * axis + u32::from(direction[axis as usize] < 0.0), direction)
}

fn on_face(face: u32, [x, y, z]: [f64; 3]) -> [f64; 4] {
    let [s, t, major] = [[-z, -y, x], [z, -y, x], [x, z, y], [x, -z, y], [x, -y, z], [-x, -y, z]][face as usize];
    [face.into(), s, t, major]
}

/// Functions of one float.
fn function(op: Op, lane: &Lane) -> Option<f64> {
    use Op::*;
    let (a, format) = (lane.float(0), lane.target().0);
    let nearest = |value| format.round(value, Rounding::Nearest);
    let clamped = |value: f64| nearest(value).clamp(-format.largest(), format.largest());
    let zeroed = |value: f64| if value.is_infinite() { 0f64.copysign(value) } else { nearest(value) };
    // GCN reduces no more than 256 turns.
    let turns = if !lane.isa.is_rdna() && a.is_finite() && a.abs() > 256.0 { 0.0 } else { a };
    let result = match op {
        v_trunc_f16 | v_trunc_f32 | v_trunc_f64 => a.trunc(),
        v_floor_f16 | v_floor_f32 | v_floor_f64 => a.floor(),
        v_ceil_f16 | v_ceil_f32 | v_ceil_f64 => a.ceil(),
        v_rndne_f16 | v_rndne_f32 | v_rndne_f64 => a.round_ties_even(),
        v_frexp_mant_f16 | v_frexp_mant_f32 | v_frexp_mant_f64 => frexp(a).0,
        v_cvt_f16_f32 | v_cvt_f32_f16 | v_cvt_f32_f64 | v_cvt_f64_f32 => a,
        v_rcp_f16 | v_rcp_f32 | v_rcp_iflag_f32 | v_rcp_f64 => nearest(a.recip()),
        v_rcp_clamp_f32 | v_rcp_clamp_f64 => clamped(a.recip()),
        v_rcp_legacy_f32 => zeroed(a.recip()),
        v_rsq_f16 | v_rsq_f32 | v_rsq_f64 => nearest(a.sqrt().recip()),
        v_rsq_clamp_f32 | v_rsq_clamp_f64 => clamped(a.sqrt().recip()),
        v_rsq_legacy_f32 => zeroed(a.sqrt().recip()),
        v_sqrt_f16 | v_sqrt_f32 | v_sqrt_f64 => nearest(a.sqrt()),
        v_exp_f16 | v_exp_f32 | v_exp_legacy_f32 => nearest(a.exp2()),
        v_log_f16 | v_log_f32 | v_log_legacy_f32 => nearest(a.log2()),
        v_log_clamp_f32 => clamped(a.log2()),
        v_sin_f16 | v_sin_f32 => nearest(if turns == 0.0 { turns } else { sine(turns) }),
        v_cos_f16 | v_cos_f32 => nearest(sine(0.25 - (turns - turns.round()).abs())),
        _ => return None,
    };
    Some(propagate(&[a], result))
}

/// Reduced without error, so that whole and half turns give exactly 0.
fn sine(turns: f64) -> f64 {
    let within_half = turns - turns.round();
    let within_quarter =
        if within_half.abs() > 0.25 { 0.5f64.copysign(within_half) - within_half } else { within_half };
    (within_quarter * TAU).sin()
}

/// Minimum, maximum and median.
fn selection(op: Op, lane: &Lane) -> Option<Value> {
    use Op::*;
    // GCN passes denormals through these whatever the mode.
    let rdna = lane.isa.is_rdna();
    let [a, b, c] = [0, 1, 2].map(|source| if rdna { lane.float(source) } else { lane.unflushed(source) });
    let pick = |a: f64, b: f64, order| match [a, b].into_iter().find(|&value| is_signalling(value)) {
        Some(nan) if lane.mode.has(Mode::IEEE) => quiet(nan),
        _ if a.is_nan() => b,
        _ if b.is_nan() || a.total_cmp(&b) == order => a,
        _ => b,
    };
    let min = |a, b| pick(a, b, std::cmp::Ordering::Less);
    let max = |a, b| pick(a, b, std::cmp::Ordering::Greater);
    let chosen = match op {
        v_min_f16 | v_pk_min_f16 | v_min_f32 | v_min_f64 => min(a, b),
        v_max_f16 | v_pk_max_f16 | v_max_f32 | v_max_f64 => max(a, b),
        v_min_legacy_f32 => [b, a][usize::from(a < b)],
        v_max_legacy_f32 => [b, a][usize::from(a >= b)],
        v_min3_f16 | v_min3_f32 => min(min(a, b), c),
        v_max3_f16 | v_max3_f32 => max(max(a, b), c),
        v_med3_f16 | v_med3_f32 if a.is_nan() || b.is_nan() || c.is_nan() => min(min(a, b), c),
        v_med3_f16 | v_med3_f32 => {
            let mut sorted = [a, b, c];
            sorted.sort_by(f64::total_cmp);
            sorted[1]
        }
        _ => return None,
    };
    Some(if rdna { Value::Real(chosen) } else { Value::Unflushed(chosen) })
}

fn conversion(op: Op, lane: &Lane) -> Option<Value> {
    use Op::*;
    use Value::{Bits, Real};
    let (a, b, bits) = (lane.float(0), lane.float(1), lane.unsigned(0));
    // `as` truncates, saturates and turns a NaN into 0, just as the hardware does.
    let integer = |value: i64| Bits(value as u128);
    let pair = |convert: &dyn Fn(f64) -> u64| Bits((convert(a) | convert(b) << 16).into());
    let snorm = |value: f64| (value.clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16 as u16 as u64;
    let unorm = |value: f64| u64::from((value * 65535.0).round_ties_even() as u16);
    let half = |value: f64| {
        let clamps = lane.clamps && (!value.is_nan() || lane.mode.has(Mode::DX10_CLAMP));
        let clamped = if value > 0.0 { value.min(1.0) } else { 0.0 };
        let value = if clamps { clamped } else { value };
        let narrow = Format::HALF.round(propagate(&[value], value), Rounding::Zero);
        let kept = if lane.mode.writes_denormals(Format::HALF) { narrow } else { Format::HALF.flush(narrow) };
        Format::HALF.encode(kept, Rounding::Zero)
    };
    Some(match op {
        v_cvt_f16_u16 | v_cvt_f32_u32 | v_cvt_f64_u32 => Real(bits as f64),
        v_cvt_f16_i16 | v_cvt_f32_i32 | v_cvt_f64_i32 => Real(lane.signed(0) as f64),
        v_cvt_f32_ubyte0 => Real((bits as u8).into()),
        v_cvt_f32_ubyte1 => Real(((bits >> 8) as u8).into()),
        v_cvt_f32_ubyte2 => Real(((bits >> 16) as u8).into()),
        v_cvt_f32_ubyte3 => Real(((bits >> 24) as u8).into()),
        v_cvt_off_f32_i4 => Real(signed(bits, 4) as f64 / 16.0),
        v_cvt_u32_f32 | v_cvt_u32_f64 => integer((a as u32).into()),
        v_cvt_i32_f32 | v_cvt_i32_f64 => integer((a as i32).into()),
        v_cvt_u16_f16 => integer((a as u16).into()),
        v_cvt_i16_f16 => integer((a as i16).into()),
        v_cvt_flr_i32_f32 | v_cvt_rpi_i32_f32 if a.is_nan() => integer((f64::INFINITY.copysign(a) as i32).into()),
        v_cvt_flr_i32_f32 => integer((a.floor() as i32).into()),
        v_cvt_rpi_i32_f32 => integer(((a + 0.5).floor() as i32).into()),
        v_frexp_exp_i16_f16 | v_frexp_exp_i32_f32 | v_frexp_exp_i32_f64 => integer(frexp(a).1.into()),
        v_cvt_norm_i16_f16 => Bits(snorm(a).into()),
        v_cvt_norm_u16_f16 => Bits(unorm(a).into()),
        v_cvt_pknorm_i16_f16 | v_cvt_pknorm_i16_f32 => pair(&snorm),
        v_cvt_pknorm_u16_f16 | v_cvt_pknorm_u16_f32 => pair(&unorm),
        v_cvt_pkrtz_f16_f32 => pair(&half),
        v_pack_b32_f16 => pair(&|value| Format::HALF.encode(value, Rounding::Zero)),
        v_cvt_pk_u8_f32 | v_cvt_pkaccum_u8_f32 => {
            let at = 8 * (lane.unsigned(1) & 3);
            Bits((lane.unsigned(2) & !(0xff << at) | u64::from(a.round_ties_even() as u8) << at).into())
        }
        _ => return None,
    })
}
