//! Instructions on two halves at once, dot products, and multiply-adds of mixed precision.

use emu_isa::{Form, Op as Guest, Type};

use super::Context;
use super::floats::Format;
use super::operands::Signs;
use crate::error::{Result, unsupported};
use crate::ir::{Op, Value};
use crate::lift::Lifter;

/// The instruction that a packed integer one applies to each half.
fn on_each_word(op: Guest) -> Option<Guest> {
    use Guest::*;
    Some(match op {
        v_pk_add_u16 => v_add_nc_u16,
        v_pk_add_i16 => v_add_nc_i16,
        v_pk_sub_u16 => v_sub_nc_u16,
        v_pk_sub_i16 => v_sub_nc_i16,
        v_pk_mul_lo_u16 => v_mul_lo_u16,
        v_pk_mad_u16 => v_mad_u16,
        v_pk_mad_i16 => v_mad_i16,
        v_pk_lshlrev_b16 => v_lshlrev_b16,
        v_pk_lshrrev_b16 => v_lshrrev_b16,
        v_pk_ashrrev_i16 => v_ashrrev_i16,
        v_pk_min_u16 => v_min_u16,
        v_pk_min_i16 => v_min_i16,
        v_pk_max_u16 => v_max_u16,
        v_pk_max_i16 => v_max_i16,
        _ => return None,
    })
}

impl Lifter<'_, '_> {
    pub(super) fn packed(&mut self, context: &Context) -> Result {
        use Guest::*;
        let (op, clamp) = (self.inst.op, context.modifiers.clamp);
        if op.signature().dst == Type::PkF16 {
            self.enter_format(Format::Half)?;
            if self.native_halves(context) {
                return Ok(());
            }
        }
        let result = match op {
            v_fma_mix_f32 | v_fma_mixlo_f16 | v_fma_mixhi_f16 | v_mad_mix_f32 | v_mad_mixlo_f16 | v_mad_mixhi_f16 => {
                self.mixed_multiply_add(context)?
            }
            v_dot2_f32_f16 | v_dot2c_f32_f16 => self.float_dot(context)?,
            v_dot2_u32_u16 | v_dot2_i32_i16 => self.word_dot(context, op == v_dot2_i32_i16),
            v_dot4_u32_u8 | v_dot4_i32_i8 | v_dot4c_i32_i8 => self.small_dot(context, 8, op != v_dot4_u32_u8),
            v_dot8_u32_u4 | v_dot8_i32_i4 => self.small_dot(context, 4, op == v_dot8_i32_i4),
            _ => {
                let mut half = |high| match on_each_word(op) {
                    Some(op) => {
                        let words = self.words(context, high);
                        self.b.word_operation(op, words, clamp).ok_or_else(|| unsupported("this instruction"))
                    }
                    None => self.packed_half(context, high),
                };
                let (low, high) = (half(false)?, half(true)?);
                self.b.pack_words(low, high)
            }
        };
        self.write_bits_of(context, Type::B32, result);
        Ok(())
    }

    fn words(&mut self, context: &Context, high: bool) -> [Value; 3] {
        [0, 1, 2].map(|index| self.word(context, index, high))
    }

    /// The 16 bits that a packed source gives to one half of the result, with anything above them.
    pub(super) fn word(&mut self, context: &Context, index: usize, high: bool) -> Value {
        let ty @ (Type::PkB16 | Type::PkF16) = self.inst.op.signature().src[index] else { return Value::UNDEF };
        let modifiers = &context.modifiers;
        let (upper, neg) = match (high, modifiers.form) {
            (false, _) => (modifiers.op_sel, modifiers.neg),
            (true, Form::Long) => (modifiers.op_sel_hi, modifiers.neg_hi),
            (true, _) => (0b111, 0),
        };
        let dword = self.source(context, index, ty);
        let word = self.b.shr(dword, 16 * u32::from(upper >> index & 1));
        self.bit_signs(Format::Half, word, Signs { abs: modifiers.abs >> index & 1 != 0, neg: neg >> index & 1 != 0 })
    }

    fn packed_half(&mut self, context: &Context, high: bool) -> Result<Value> {
        use Guest::*;
        let words = self.words(context, high);
        let values @ [x, y, _] = words.map(|word| self.half_from_bits(word));
        let result = match self.inst.op {
            v_pk_add_f16 => self.b.fadd(x, y),
            v_pk_mul_f16 => self.b.fmul(x, y),
            v_pk_fma_f16 | v_pk_fmac_f16 => self.floats(Format::Half).fused(values),
            op @ (v_pk_min_f16 | v_pk_max_f16) => {
                let [a, b] = [0, 1]
                    .map(|index| self.checked_candidate(Format::Half, [Value::ZERO, words[index]], values[index]));
                self.floats(Format::Half).extreme(if op == v_pk_min_f16 { Op::FMin } else { Op::FMax }, a, b).value
            }
            _ => return Err(unsupported("this instruction")),
        };
        Ok(self.half_result(context, result))
    }

    fn mixed_multiply_add(&mut self, context: &Context) -> Result<Value> {
        use Guest::*;
        self.enter_format(Format::Single)?;
        self.enter_format(Format::Half)?;
        let (op, modifiers) = (self.inst.op, &context.modifiers);
        let sources = [0, 1, 2].map(|index| {
            let is_half = modifiers.op_sel_hi >> index & 1 != 0;
            let bits = self.source(context, index, if is_half { Type::F16 } else { Type::F32 });
            let value = if is_half { self.half_from_bits(bits) } else { bits };
            let signs = Signs { abs: modifiers.neg_hi >> index & 1 != 0, neg: modifiers.neg >> index & 1 != 0 };
            self.float_signs(Format::Single, value, signs)
        });
        let sum = if self.isa.is_rdna() { self.b.op(Op::Fma, &sources) } else { self.multiply_then_add(sources) };
        if matches!(op, v_fma_mix_f32 | v_mad_mix_f32) {
            return Ok(self.modify_float(context, Format::Single, sum));
        }
        let bits = self.half_result(context, sum);
        Ok(self.keep_around(bits, (if matches!(op, v_fma_mixhi_f16 | v_mad_mixhi_f16) { 16 } else { 0 }, 16)))
    }

    /// Products of halves are exact, and the sum rounds once. The hardware ignores `clamp` here.
    fn float_dot(&mut self, context: &Context) -> Result<Value> {
        self.enter_format(Format::Single)?;
        let [low, high] = [false, true].map(|high| {
            let [x, y, _] = self.words(context, high);
            let [x, y] = [x, y].map(|word| self.half_from_bits(word));
            self.b.fmul(x, y)
        });
        let addend = self.float_source(context, 2, Type::F32);
        Ok(self.floats(Format::Single).add_three([low, high, addend]))
    }

    fn word_dot(&mut self, context: &Context, signed: bool) -> Value {
        let addend = self.source(context, 2, Type::B32);
        let sum = [false, true].into_iter().fold(self.b.widen(addend, signed), |sum, high| {
            let ([x, y, _], b) = (self.words(context, high), &mut *self.b);
            let [x, y] = [x, y].map(|word| b.part(word, 0, 16, signed));
            let product = b.mul(x, y);
            let product = b.widen(product, signed);
            b.add64(sum, product)
        });
        if context.modifiers.clamp { self.b.narrow_saturating(sum, signed) } else { sum[0] }
    }

    fn small_dot(&mut self, context: &Context, width: u32, signed: bool) -> Value {
        let ([x, y, addend], b) = ([0, 1, 2].map(|index| self.source(context, index, Type::B32)), &mut *self.b);
        let products = (0..32 / width).fold(Value::ZERO, |sum, index| {
            let [x, y] = [x, y].map(|dword| b.part(dword, index * width, width, signed));
            let product = b.mul(x, y);
            b.add(sum, product)
        });
        b.sum(Op::Add, products, addend, context.modifiers.clamp, signed)
    }
}
