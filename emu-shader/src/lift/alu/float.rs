//! Vector arithmetic on floats.

use std::f64::consts::TAU;

use emu_guest::Stage;
use emu_isa::{Fields, Form, Op as Guest, Operand, Type, Vector};

use super::Context;
use super::floats::{Floats, Format};
use crate::error::{Result, unsupported};
use crate::ir::{Class, Op, Value};
use crate::lift::{Lifter, Reg};

/// A source of a minimum or maximum, and whether it is a NaN that IEEE mode passes on.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub value: Value,
    pub signals: Value,
}

impl Floats<'_> {
    pub fn fused(&mut self, [x, y, z]: [Value; 3]) -> Value {
        if self.format != Format::Half {
            return self.op(Op::Fma, &[x, y, z]);
        }
        let product = self.mul(x, y);
        self.add_to_odd(product, z)
    }

    /// The factors of a legacy multiply, in which zero times anything is +0.
    fn legacy_factors(&mut self, x: Value, y: Value) -> [Value; 2] {
        let any_zero = self.any_zero(x, y);
        [x, y].map(|factor| self.replace(any_zero, 0.0, factor))
    }

    fn legacy_product(&mut self, x: Value, y: Value) -> Value {
        let (any_zero, product) = (self.any_zero(x, y), self.mul(x, y));
        self.replace(any_zero, 0.0, product)
    }

    fn any_zero(&mut self, x: Value, y: Value) -> Value {
        let [x, y] = [x, y].map(|factor| match self.b.as_const(factor) {
            Some(bits) if bits & Format::Single.infinity() != 0 => Value::FALSE,
            _ => self.with(Op::FEq, factor, 0.0),
        });
        self.b.either(x, y)
    }

    /// The specular term of fixed-function lighting: the product, or the lowest float if the light does not count.
    fn lighting_product(&mut self, [x, y, z]: [Value; 3]) -> Value {
        let [lowest, zero] = [f32::MIN.into(), 0.0].map(|number| self.constant(number));
        let (finite, lit, product) = (self.lt(lowest, y), self.lt(zero, z), self.legacy_product(x, y));
        let counts = self.b.both(finite, lit);
        self.b.select(counts, product, lowest)
    }

    /// A minimum or maximum. lavapipe takes a constant -0 for +0 there, so that case is spelt out.
    fn pick(&mut self, op: Op, a: Value, b: Value) -> Value {
        let is_minus_zero = |value| {
            let [low, high] = self.b.match_op(value, Op::Double).unwrap_or([Value::ZERO, value]);
            low == Value::ZERO && self.b.as_const(high) == Some(1 << 31)
        };
        let (other, zero) = match [a, b].map(is_minus_zero) {
            [false, false] => return self.unsaturated(op, a, b),
            [false, true] => (a, b),
            [true, _] => (b, a),
        };
        let ([_, high], is_nan) = (self.split(other), self.is_nan(other));
        let negative = self.b.sign_bit(high);
        let beyond = if op == Op::FMin { negative } else { self.b.negate(negative) };
        let wins = self.b.without(beyond, is_nan);
        self.b.select(wins, other, zero)
    }

    /// NVIDIA's driver makes `max(min(x, 1), 0)` a saturation, which turns a NaN into 0 and not 1.
    fn unsaturated(&mut self, op: Op, a: Value, b: Value) -> Value {
        let (extreme, other) = (self.op(op, &[a, b]), if a == Value::ZERO { b } else { a });
        match self.b.match_const(other, Op::FMin) {
            Some((x, most)) if op == Op::FMax && most == 1f32.to_bits() && [a, b].contains(&Value::ZERO) => {
                let is_nan = self.is_nan(x);
                self.replace(is_nan, 1.0, extreme)
            }
            _ => extreme,
        }
    }

    pub fn extreme(&mut self, op: Op, a: Candidate, b: Candidate) -> Candidate {
        let mut value = self.pick(op, a.value, b.value);
        if (a.signals, b.signals) != (Value::FALSE, Value::FALSE) {
            let signals = self.b.either(a.signals, b.signals);
            value = self.replace(signals, f64::NAN, value);
        }
        Candidate { value, signals: Value::FALSE }
    }

    fn extreme_of_three(&mut self, op: Op, [a, b, c]: [Candidate; 3]) -> Value {
        let partial = self.extreme(op, a, b);
        self.extreme(op, partial, c).value
    }

    /// The minimum if there is a NaN, and otherwise the middle one, with -0 below +0.
    fn median(&mut self, candidates: [Candidate; 3]) -> Value {
        let [x, y, z] = candidates.map(|candidate| candidate.value);
        if candidates.iter().all(|candidate| candidate.signals == Value::FALSE)
            && let Some(clamp) = [[x, y, z], [y, x, z], [z, x, y]].into_iter().find_map(|order| self.as_clamp(order))
        {
            return self.op(Op::FClamp, &clamp);
        }
        let (least, most) = (self.extreme_of_three(Op::FMin, candidates), self.pick(Op::FMax, x, y));
        let (lower, capped) = (self.pick(Op::FMin, x, y), self.pick(Op::FMin, most, z));
        let (median, any_nan) = (self.pick(Op::FMax, lower, capped), self.any_nan(&[x, y, z]));
        self.b.select(any_nan, least, median)
    }

    /// A value and two constants, with the constants in order. An upper bound of zero would not keep its sign.
    fn as_clamp(&self, [value, a, b]: [Value; 3]) -> Option<[Value; 3]> {
        let (first, second) = (f32::from_bits(self.b.as_const(a)?), f32::from_bits(self.b.as_const(b)?));
        let bounds = if first < second { [value, a, b] } else { [value, b, a] };
        ((first < second || second < first) && first.max(second) != 0.0).then_some(bounds)
    }

    fn fraction(&mut self, x: Value) -> Value {
        let most = match self.format {
            Format::Single => return self.op(Op::Fract, &[x]),
            Format::Half => 1.0 - 0.5f64.powi(11),
            Format::Double => 1f64.next_down(),
        };
        let whole = self.op(Op::Floor, &[x]);
        let (fraction, most) = (self.sub(x, whole), self.constant(most));
        let too_near = self.lt(most, fraction);
        self.b.select(too_near, most, fraction)
    }

    fn reciprocal(&mut self, x: Value) -> Value {
        let one = self.constant(1.0);
        self.op(Op::FDiv, &[one, x])
    }

    /// An infinite result replaced by a size, with the same sign.
    fn without_infinity(&mut self, value: Value, size: f64) -> Value {
        let ([_, sign], size) = (self.split(value), self.constant(size));
        let (infinite, replacement) = (self.has_size(value, f64::INFINITY), self.with_sign(size, sign));
        self.b.select(infinite, replacement, value)
    }

    /// A number of turns in radians. Whole turns are taken off exactly, since hosts are accurate only
    /// near zero. GCN treats more than 256 turns as none.
    fn angle(&mut self, turns: Value, limited: bool) -> Value {
        let fraction = self.b.match_const(turns, Op::FAdd).filter(|&(_, offset)| offset == (-0.5f32).to_bits());
        let is_reduced = self.b[fraction.map_or(turns, |(fraction, _)| fraction)].op == Op::Fract;
        if let Some(radians) = self.b.as_radians(turns).filter(|_| is_reduced || !limited) {
            return radians;
        }
        let mut rest = turns;
        if !is_reduced {
            let whole = self.op(Op::RoundEven, &[turns]);
            // With +0 as its whole part, -0 keeps its sign.
            let mut whole = self.with(Op::FAdd, whole, 0.0);
            if limited {
                let (size, limit) = (self.abs(turns), self.constant(256.0));
                let beyond = self.lt(limit, size);
                whole = self.b.select(beyond, turns, whole);
            }
            rest = self.sub(turns, whole);
        }
        self.with(Op::FMul, rest, TAU)
    }

    /// What one of the four cube instructions makes of a direction.
    fn cube(&mut self, op: Guest, direction: [Value; 3]) -> Value {
        let parts = [Guest::v_cubeid_f32, Guest::v_cubesc_f32, Guest::v_cubetc_f32];
        let projected = self.b.op(Op::Cube, &direction);
        self.b.extract(projected, parts.iter().position(|&part| part == op).unwrap_or(3) as u32)
    }
}

impl Lifter<'_, '_> {
    /// Lifts an instruction whose result has the type of its first source.
    #[inline]
    pub(super) fn float_operation(&mut self, context: &Context) -> Result {
        let signature = self.inst.op.signature();
        let format = Format::of(signature.dst);
        self.enter_format(format)?;
        if format == Format::Half && self.native_halves(context) {
            return Ok(());
        }
        let mut sources = [Value::UNDEF; 3];
        for (index, source) in sources.iter_mut().enumerate() {
            *source = match signature.src[index] {
                Type::None => break,
                ty @ (Type::B16 | Type::B32) => self.power_source(context, index, ty),
                ty => self.float_source(context, index, ty),
            };
        }
        let result =
            self.common_float_result(sources).map_or_else(|| self.rarer_float_result(context, format, sources), Ok)?;
        self.write_float(context, signature.dst, result);
        Ok(())
    }

    /// Lifts the instruction if it is a short sum or product, as half of all instructions are.
    #[inline(always)]
    pub(in crate::lift) fn plain_float(&mut self) -> bool {
        use Guest::*;
        let op = self.inst.op;
        if !matches!(op, v_mul_f32 | v_add_f32 | v_sub_f32 | v_subrev_f32 | v_mac_f32 | v_fmac_f32)
            || !matches!(self.inst.fields, Fields::Vector(Vector { form: Form::Short, .. }))
            || !self.has_plain_singles()
        {
            return false;
        }
        let ([first, Operand::Vgpr(second), ..], Operand::Vgpr(result)) = (self.inst.src, self.inst.dst) else {
            return false;
        };
        let result = Reg::vgpr(result.into());
        let (x, y) = (self.read(first, Type::F32), self.b.narrow(self.get(Reg::vgpr(second.into())), self.active));
        let z = if matches!(op, v_mac_f32 | v_fmac_f32) {
            self.b.narrow(self.get(result), self.active)
        } else {
            Value::UNDEF
        };
        let Some(value) = self.common_float_result([x, y, z]) else { return false };
        self.write_active(result, value);
        true
    }

    #[inline(always)]
    fn common_float_result(&mut self, sources @ [x, y, _]: [Value; 3]) -> Option<Value> {
        use Guest::*;
        Some(match self.inst.op {
            v_mul_f32 => self.b.arithmetic(Op::FMul, [x, y]),
            v_add_f32 => self.b.float_sum(x, y),
            v_sub_f32 => self.b.float_difference(x, y),
            v_subrev_f32 => self.b.float_difference(y, x),
            v_mad_f32 | v_mac_f32 | v_madmk_f32 | v_madak_f32 => self.multiply_then_add(sources),
            v_fma_f32 | v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 => self.b.arithmetic(Op::Fma, sources),
            _ => return None,
        })
    }

    #[inline(never)]
    fn rarer_float_result(
        &mut self,
        context: &Context,
        format: Format,
        sources @ [x, y, z]: [Value; 3],
    ) -> Result<Value> {
        use Guest::*;
        let (op, limited) = (self.inst.op, !self.isa.is_rdna());
        let mut f = self.floats(format);
        Ok(match op {
            v_add_f16 | v_add_f64 => f.add(x, y),
            v_sub_f16 => f.sub(x, y),
            v_subrev_f16 => f.sub(y, x),
            v_mul_f16 | v_mul_f64 => f.mul(x, y),
            v_fma_f64 | v_fma_f16 | v_fmac_f16 | v_fmamk_f16 | v_fmaak_f16 => f.fused(sources),
            v_mad_f16 => {
                let product = f.mul(x, y);
                let product = self.as_stored(format, product);
                self.b.fadd(product, z)
            }
            v_mul_legacy_f32 => f.legacy_product(x, y),
            v_mad_legacy_f32 | v_mac_legacy_f32 => {
                let product = f.legacy_product(x, y);
                f.add(product, z)
            }
            v_fma_legacy_f32 | v_fmac_legacy_f32 => {
                let [x, y] = f.legacy_factors(x, y);
                f.fused([x, y, z])
            }
            v_mullit_f32 => f.lighting_product(sources),
            v_min_legacy_f32 | v_max_legacy_f32 => {
                let first = if op == v_min_legacy_f32 { f.lt(x, y) } else { f.le(y, x) };
                f.b.select(first, x, y)
            }
            v_min_f32 | v_min_f16 | v_min_f64 | v_max_f32 | v_max_f16 | v_max_f64 => {
                let [a, b] = [0, 1].map(|index| self.candidate(context, index, sources[index]));
                let extreme = if matches!(op, v_min_f32 | v_min_f16 | v_min_f64) { Op::FMin } else { Op::FMax };
                self.floats(format).extreme(extreme, a, b).value
            }
            v_min3_f32 | v_min3_f16 | v_max3_f32 | v_max3_f16 | v_med3_f32 | v_med3_f16 => {
                let candidates = [0, 1, 2].map(|index| self.candidate(context, index, sources[index]));
                match op {
                    v_min3_f32 | v_min3_f16 => self.floats(format).extreme_of_three(Op::FMin, candidates),
                    v_max3_f32 | v_max3_f16 => self.floats(format).extreme_of_three(Op::FMax, candidates),
                    _ => self.floats(format).median(candidates),
                }
            }
            v_floor_f32 | v_floor_f16 | v_floor_f64 => f.op(Op::Floor, &[x]),
            v_ceil_f32 | v_ceil_f16 | v_ceil_f64 => f.op(Op::Ceil, &[x]),
            v_trunc_f32 | v_trunc_f16 | v_trunc_f64 => f.op(Op::Trunc, &[x]),
            v_rndne_f32 | v_rndne_f16 => f.op(Op::RoundEven, &[x]),
            v_rndne_f64 => f.round_by_sum(x),
            v_fract_f32 | v_fract_f16 | v_fract_f64 => f.fraction(x),
            v_ldexp_f32 | v_ldexp_f16 | v_ldexp_f64 => f.scale(x, y),
            v_frexp_mant_f32 | v_frexp_mant_f16 | v_frexp_mant_f64 => f.take_apart(x).0,
            v_rcp_f32 | v_rcp_iflag_f32 | v_rcp_f16 | v_rcp_f64 => f.reciprocal(x),
            v_rsq_f32 | v_rsq_f16 | v_rsq_f64 => f.op(Op::InverseSqrt, &[x]),
            v_sqrt_f32 | v_sqrt_f16 | v_sqrt_f64 => f.op(Op::Sqrt, &[x]),
            v_exp_f32 | v_exp_legacy_f32 | v_exp_f16 => self.elementary(Op::Exp2, x),
            v_log_f32 | v_log_legacy_f32 | v_log_f16 => self.elementary(Op::Log2, x),
            v_rcp_clamp_f32 | v_rcp_clamp_f64 | v_rcp_legacy_f32 | v_rsq_clamp_f32 | v_rsq_clamp_f64
            | v_rsq_legacy_f32 | v_log_clamp_f32 => {
                let value = match op {
                    v_rcp_clamp_f32 | v_rcp_clamp_f64 | v_rcp_legacy_f32 => f.reciprocal(x),
                    v_log_clamp_f32 => self.elementary(Op::Log2, x),
                    _ => f.op(Op::InverseSqrt, &[x]),
                };
                let largest = if format == Format::Double { f64::MAX } else { f32::MAX.into() };
                self.floats(format).without_infinity(
                    value,
                    if matches!(op, v_rcp_legacy_f32 | v_rsq_legacy_f32) { 0.0 } else { largest },
                )
            }
            v_sin_f32 | v_sin_f16 | v_cos_f32 | v_cos_f16 => {
                let angle = f.angle(x, limited);
                self.elementary(if matches!(op, v_sin_f32 | v_sin_f16) { Op::Sin } else { Op::Cos }, angle)
            }
            v_cubeid_f32 | v_cubesc_f32 | v_cubetc_f32 | v_cubema_f32 => f.cube(op, sources),
            v_div_scale_f32 | v_div_scale_f64 => {
                let (scaled, moved) = f.scale_for_division(sources);
                self.write_carry(|_| moved);
                scaled
            }
            v_div_fmas_f32 | v_div_fmas_f64 => {
                let moved = self.source_mask(3);
                self.floats(format).finish_quotient(sources, moved)
            }
            v_div_fixup_f32 | v_div_fixup_f16 | v_div_fixup_f64 => f.fix_quotient(sources),
            v_trig_preop_f64 => f.segment_of_two_over_pi(x, y),
            _ => return Err(unsupported("this instruction")),
        })
    }

    #[inline(never)]
    fn power_source(&mut self, context: &Context, index: usize, ty: Type) -> Value {
        let power = self.source(context, index, ty);
        if ty == Type::B16 { self.b.sbfe(power, 0, 16) } else { power }
    }

    fn elementary(&mut self, function: Op, x: Value) -> Value {
        self.report_precision();
        self.b.op(function, &[x])
    }

    /// Rounds the product, unless the caller allows fusing and the shader cannot move a vertex.
    #[inline]
    pub(super) fn multiply_then_add(&mut self, sources @ [x, y, z]: [Value; 3]) -> Value {
        if self.job.options.fuse_mad && matches!(self.program.stage, Stage::Ps | Stage::Cs) {
            return self.b.arithmetic(Op::FastFma, sources);
        }
        let [(x, minus_x), (y, minus_y)] =
            [x, y].map(|factor| self.b.match_op(factor, Op::FNeg).map_or((factor, false), |[size]| (size, true)));
        let product = self.b.arithmetic(Op::FMul, [x, y]);
        let product = self.as_stored(Format::Single, product);
        if minus_x == minus_y { self.b.float_sum(product, z) } else { self.b.arithmetic(Op::FSub, [z, product]) }
    }

    #[inline]
    fn candidate(&mut self, context: &Context, index: usize, value: Value) -> Candidate {
        if !self.modes.current.is_ieee() {
            return Candidate { value, signals: Value::FALSE };
        }
        let ty = self.inst.op.signature().src[index];
        let bits = match ty {
            Type::F64 => self.source_pair(context, index, ty),
            _ => [Value::ZERO, self.source(context, index, ty)],
        };
        self.checked_candidate(Format::of(ty), bits, value)
    }

    pub(super) fn checked_candidate(&mut self, format: Format, bits: [Value; 2], value: Value) -> Candidate {
        let computed = format == Format::Single && self.b[bits[1]].op.row().result == Class::F;
        if !self.modes.current.is_ieee() || computed {
            return Candidate { value, signals: Value::FALSE };
        }
        let signalling = self.b.constant(1);
        Candidate { value, signals: self.b.is_of_class(format, bits, signalling) }
    }
}
