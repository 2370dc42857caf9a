//! Conversions. The hardware saturates and turns a NaN into 0, where SPIR-V leaves the result undefined.

use emu_isa::{Op as Guest, Type};

use super::Context;
use super::floats::{Floats, Format};
use crate::error::{Result, unsupported};
use crate::ir::{Op, Value};
use crate::lift::Lifter;
use crate::lift::memory::ROUNDER;

impl Floats<'_> {
    /// Truncates, to the nearest integer between two bounds that the format holds exactly.
    fn truncate_between(&mut self, x: Value, least: f64, most: f64) -> Value {
        let number = if least < 0.0 {
            let is_nan = self.is_nan(x);
            self.replace(is_nan, 0.0, x)
        } else {
            x
        };
        let bounds = [least, most].map(|bound| self.constant(bound));
        let bounded = self.op(Op::FClamp, &[number, bounds[0], bounds[1]]);
        let ops = if self.format == Format::Double { [Op::DToU, Op::DToS] } else { [Op::FToU, Op::FToS] };
        self.b.op(ops[usize::from(least < 0.0)], &[bounded])
    }

    /// A 16-bit normalised integer, with anything above it. The product's own rounding error decides a tie.
    fn normalise(&mut self, x: Value, signed: bool, fuses: bool) -> Value {
        let most = if signed { 32767.0 } else { 65535.0 };
        if fuses {
            let least = if signed { -1.0 } else { 0.0 };
            let [least, one, most, rounder] = [least, 1.0, most, ROUNDER.into()].map(|number| self.constant(number));
            let (clamped, is_nan) = (self.op(Op::FClamp, &[x, least, one]), self.is_nan(x));
            let code = self.op(Op::Fma, &[clamped, most, rounder]);
            return if signed { self.b.select(is_nan, 0, code) } else { code };
        }
        let (whole, minus_x) = (self.with(Op::FMul, x, most + 1.0), self.neg(x));
        let (size, huge) = (self.abs(x), self.constant(2.0));
        let (scaled, is_huge) = (self.add_to_odd(whole, minus_x), self.lt(huge, size));
        let scaled = self.b.select(is_huge, whole, scaled);
        let rounded = self.op(Op::RoundEven, &[scaled]);
        self.truncate_between(rounded, if signed { -most } else { 0.0 }, most)
    }

    /// Rounds to the nearest integer, and a tie upwards. Adding a half first could round twice.
    fn round_half_up(&mut self, x: Value) -> Value {
        let below = self.op(Op::Floor, &[x]);
        let (rest, above) = (self.sub(x, below), self.with(Op::FAdd, below, 1.0));
        let stays = self.with(Op::FLt, rest, 0.5);
        self.b.select(stays, below, above)
    }
}

impl Lifter<'_, '_> {
    pub(super) fn conversion(&mut self, context: &Context) -> Result {
        let signature = self.inst.op.signature();
        let (from, to) = (signature.src[0], signature.dst);
        for ty in [from, to].into_iter().filter(|ty| ty.is_float()) {
            self.enter_format(Format::of(ty))?;
        }
        if self.inst.op == Guest::v_pack_b32_f16 {
            let [low, high] = [0, 1].map(|index| {
                let bits = self.source_pair(context, index, from);
                self.flush_result(Format::Half, bits)[1]
            });
            let packed = self.b.pack_words(low, high);
            self.write_bits_of(context, to, packed);
            return Ok(());
        }
        let x = if from.is_float() { self.float_source(context, 0, from) } else { self.source_bits(context, 0, from) };
        if matches!(to, Type::F16 | Type::F32 | Type::F64) {
            let value = self.convert_to_float(x)?;
            self.write_float(context, to, value);
        } else {
            let bits = self.convert_to_bits(context, from, x)?;
            self.write_bits_of(context, to, bits);
        }
        Ok(())
    }

    fn convert_to_float(&mut self, x: Value) -> Result<Value> {
        use Guest::*;
        let (op, b) = (self.inst.op, &mut *self.b);
        let (conversion, number) = match op {
            v_cvt_f16_f32 | v_cvt_f32_f16 => return Ok(x),
            v_cvt_f32_u32 | v_cvt_f64_u32 if b.is_sign_extended(x) => {
                // NVIDIA's driver would convert the narrow number, sign and all.
                let format = Format::of(op.signature().dst);
                let (number, negative) =
                    (b.op(if format == Format::Double { Op::SToD } else { Op::SToF }, &[x]), b.sign_bit(x));
                let mut f = self.floats(format);
                let wrapped = f.with(Op::FAdd, number, 2f64.powi(32));
                return Ok(f.b.select(negative, wrapped, number));
            }
            v_cvt_f32_u32 => (Op::UToF, x),
            v_cvt_f32_i32 => (Op::SToF, x),
            v_cvt_f64_u32 => (Op::UToD, x),
            v_cvt_f64_i32 => (Op::SToD, x),
            v_cvt_f64_f32 => (Op::FToD, x),
            v_cvt_f32_f64 => (Op::DToF, x),
            v_cvt_f16_u16 => (Op::UToF, b.low_bits(x, 16)),
            v_cvt_f16_i16 => (Op::SToF, b.sbfe(x, 0, 16)),
            v_cvt_f32_ubyte0 | v_cvt_f32_ubyte1 | v_cvt_f32_ubyte2 | v_cvt_f32_ubyte3 => {
                (Op::UToF, b.ubfe(x, 8 * (op as u32 - v_cvt_f32_ubyte0 as u32), 8))
            }
            v_cvt_off_f32_i4 => (Op::SToF, b.sbfe(x, 0, 4)),
            _ => return Err(unsupported("this instruction")),
        };
        let value = b.op(conversion, &[number]);
        Ok(if op == v_cvt_off_f32_i4 { b.fmul(value, 0.0625) } else { value })
    }

    fn convert_to_bits(&mut self, context: &Context, from: Type, x: Value) -> Result<Value> {
        use Guest::*;
        let op = self.inst.op;
        let y = if op.signature().src[1] == from { self.float_source(context, 1, from) } else { Value::UNDEF };
        let fuses = self.job.host.fuses();
        let mut f = self.floats(Format::of(from));
        Ok(match op {
            v_cvt_u32_f32 | v_cvt_i32_f32 => {
                self.divides |= self.b.estimated_divisor(x).is_some();
                self.b.truncate(x, op == v_cvt_i32_f32)
            }
            v_cvt_flr_i32_f32 | v_cvt_rpi_i32_f32 => {
                let whole = if op == v_cvt_flr_i32_f32 { f.op(Op::Floor, &[x]) } else { f.round_half_up(x) };
                // These two take a NaN for an infinity of its sign.
                let (number, is_nan) = (f.b.truncate(whole, true), f.is_nan(x));
                // A host that negates a float need not give a NaN the other sign.
                let bits = self.source(context, 0, from);
                let bits = self.bit_signs(Format::Single, bits, context.signs(0));
                let sign = self.b.shr(bits, 31);
                let limit = self.b.add(sign, i32::MAX as u32);
                self.b.select(is_nan, limit, number)
            }
            v_cvt_u32_f64 => f.truncate_between(x, 0.0, u32::MAX.into()),
            v_cvt_i32_f64 => f.truncate_between(x, i32::MIN.into(), i32::MAX.into()),
            v_cvt_u16_f16 => f.truncate_between(x, 0.0, u16::MAX.into()),
            v_cvt_i16_f16 => f.truncate_between(x, i16::MIN.into(), i16::MAX.into()),
            v_frexp_exp_i32_f32 | v_frexp_exp_i32_f64 | v_frexp_exp_i16_f16 => f.take_apart(x).1,
            v_cvt_norm_u16_f16 | v_cvt_norm_i16_f16 => f.normalise(x, op == v_cvt_norm_i16_f16, fuses),
            v_cvt_pknorm_u16_f32 | v_cvt_pknorm_u16_f16 | v_cvt_pknorm_i16_f32 | v_cvt_pknorm_i16_f16 => {
                let signed = matches!(op, v_cvt_pknorm_i16_f32 | v_cvt_pknorm_i16_f16);
                let [low, high] = [x, y].map(|value| f.normalise(value, signed, fuses));
                f.b.pack_words(low, high)
            }
            v_cvt_pkrtz_f16_f32 => self.pack_towards_zero(context, [x, y]),
            v_cvt_pk_u8_f32 | v_cvt_pkaccum_u8_f32 => {
                let rounded = f.op(Op::RoundEven, &[x]);
                let byte = f.truncate_between(rounded, 0.0, 255.0);
                let ([number, old], b) = ([1, 2].map(|index| self.source(context, index, Type::B32)), &mut *self.b);
                let (offset, ones) = (b.shl(number, 3), b.constant(0xff));
                let [place, byte] = [ones, byte].map(|bits| b.shift(Op::Shl, bits, offset));
                b.blend(place, byte, old)
            }
            _ => return Err(unsupported("this instruction")),
        })
    }

    fn pack_towards_zero(&mut self, context: &Context, values: [Value; 2]) -> Value {
        let values =
            values.map(|value| if context.modifiers.clamp { self.clamp_float(Format::Half, value) } else { value });
        let packed = self.b.op(Op::PackHalfRtz, &values);
        if self.modes.current.keeps_denormal_results(Format::Half) {
            return packed;
        }
        let [low, high] =
            [packed, self.b.shr(packed, 16)].map(|half| self.b.flush(Format::Half, [Value::ZERO, half])[1]);
        self.b.pack_words(low, high)
    }
}
