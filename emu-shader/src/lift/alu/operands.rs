//! The sources and results of vector instructions, with their modifiers and sub-dword selection.

use emu_isa::{Family, Form, Operand, Sdwa, Type};

use super::Context;
use super::bits::Pair;
use super::floats::{Floats, Format};
use crate::ir::{Class, Op, Value};
use crate::lift::{Lifter, Reg};

/// SDWA's select of a whole dword.
const DWORD: u8 = 6;

/// The offset and width of an SDWA select.
fn selected(select: u8) -> (u32, u32) {
    if select < 4 { (8 * u32::from(select), 8) } else { (16 * u32::from(select - 4), 16) }
}

/// The `abs` and `neg` modifiers of one source.
#[derive(Clone, Copy)]
pub(super) struct Signs {
    pub abs: bool,
    pub neg: bool,
}

impl Context {
    #[inline]
    pub(super) fn signs(&self, index: usize) -> Signs {
        Signs { abs: self.modifiers.abs >> index & 1 != 0, neg: self.modifiers.neg >> index & 1 != 0 }
    }
}

impl Lifter<'_, '_> {
    pub(super) fn floats(&mut self, format: Format) -> Floats<'_> {
        Floats { b: self.b, format }
    }

    /// A source of up to a dword, without `abs` and `neg`. One of 16 bits may have anything above it.
    #[inline(always)]
    pub(super) fn source(&mut self, context: &Context, index: usize, ty: Type) -> Value {
        match self.inst.src[index] {
            Operand::Vgpr(number) if context.whole => self.active_lanes(Reg::vgpr(number.into())),
            _ => self.other_source(context, index, ty),
        }
    }

    #[inline(never)]
    fn other_source(&mut self, context: &Context, index: usize, ty: Type) -> Value {
        let value = match context.fetched {
            Some(fetched) if index == 0 => fetched,
            _ => self.read(self.inst.src[index], ty),
        };
        match context.modifiers.form {
            Form::Sdwa(sdwa) if index < 2 && sdwa.src_sel[index] != DWORD => {
                let (offset, width) = selected(sdwa.src_sel[index]);
                self.b.part(value, offset, width, sdwa.sext >> index & 1 != 0)
            }
            _ if context.modifiers.op_sel >> index & 1 != 0 && matches!(ty, Type::B16 | Type::F16) => {
                self.b.shr(value, 16)
            }
            _ => value,
        }
    }

    /// A source of up to a dword, of which `abs` and `neg` change the sign bit and nothing else.
    #[inline(always)]
    pub(super) fn source_bits(&mut self, context: &Context, index: usize, ty: Type) -> Value {
        let value = self.source(context, index, ty);
        if context.modifiers.abs | context.modifiers.neg == 0 {
            value
        } else {
            self.signed_bits(context, index, ty, value)
        }
    }

    #[inline(never)]
    fn signed_bits(&mut self, context: &Context, index: usize, ty: Type, value: Value) -> Value {
        let format = if matches!(ty, Type::B16 | Type::F16) { Format::Half } else { Format::Single };
        // The host may quieten or flush what it negates, which is harmless only if it computed that as a float.
        if format == Format::Single && self.b[value].op.row().result == Class::F {
            return self.float_signs(format, value, context.signs(index));
        }
        self.bit_signs(format, value, context.signs(index))
    }

    /// The low and the highest dword of a source of any width. Only one of 64 bits has a low dword.
    pub(super) fn source_pair(&mut self, context: &Context, index: usize, ty: Type) -> Pair {
        if !matches!(ty, Type::B64 | Type::I64 | Type::F64) {
            return [Value::ZERO, self.source_bits(context, index, ty)];
        }
        let [low, high] = self.read_pair(self.inst.src[index], ty);
        [low, self.bit_signs(Format::Double, high, context.signs(index))]
    }

    pub(super) fn source_mask(&mut self, index: usize) -> Value {
        let mask = self.read_mask(self.inst.src[index]);
        self.b.narrow_boolean(mask, self.active)
    }

    pub(super) fn bit_signs(&mut self, format: Format, value: Value, signs: Signs) -> Value {
        match (signs.abs, signs.neg) {
            (false, false) => value,
            (false, true) => self.b.xor(value, format.sign()),
            (true, false) => self.b.and(value, !format.sign()),
            (true, true) => self.b.or(value, format.sign()),
        }
    }

    #[inline]
    pub(super) fn float_signs(&mut self, format: Format, value: Value, signs: Signs) -> Value {
        let value = if signs.abs { self.floats(format).abs(value) } else { value };
        if signs.neg { self.floats(format).neg(value) } else { value }
    }

    /// A float source, ready to compute with.
    #[inline(always)]
    pub(super) fn float_source(&mut self, context: &Context, index: usize, ty: Type) -> Value {
        if self.is_plain_single(ty) && context.modifiers.abs | context.modifiers.neg == 0 {
            return self.source(context, index, ty);
        }
        self.other_float_source(context, index, ty)
    }

    /// Whether a register's bits are what the host computes with.
    #[inline(always)]
    fn is_plain_single(&self, ty: Type) -> bool {
        ty == Type::F32 && !self.modes.host_keeps_singles
    }

    #[inline(never)]
    fn other_float_source(&mut self, context: &Context, index: usize, ty: Type) -> Value {
        let value = match ty {
            _ if self.is_plain_single(ty) => self.source(context, index, ty),
            Type::F64 if self.inst.constant(self.inst.src[index], ty).is_some() => {
                let bits = self.source_pair(context, index, ty);
                return self.float_from_bits(Format::Double, bits);
            }
            Type::F64 => {
                let bits = self.read_pair(self.inst.src[index], ty);
                self.float_from_bits(Format::Double, bits)
            }
            _ => {
                let bits = self.source(context, index, ty);
                self.float_from_bits(Format::of(ty), [Value::ZERO, bits])
            }
        };
        self.float_signs(Format::of(ty), value, context.signs(index))
    }

    pub(super) fn half_from_bits(&mut self, bits: Value) -> Value {
        self.float_from_bits(Format::Half, [Value::ZERO, bits])
    }

    fn float_from_bits(&mut self, format: Format, mut bits: Pair) -> Value {
        if !self.modes.current.keeps_denormal_sources(format) {
            bits = self.b.flush(format, bits);
        }
        if format == Format::Half { self.b.op(Op::HalfToF, &bits[1..]) } else { self.floats(format).join(bits) }
    }

    /// Applies the output modifiers to a float result.
    #[inline]
    pub(super) fn modify_float(&mut self, context: &Context, format: Format, mut value: Value) -> Value {
        let (mode, omod) = (self.modes.current, context.modifiers.omod);
        if omod != 0 && !mode.is_ieee() && !mode.keeps_denormal_results(format) {
            let rounded = self.as_stored(format, value);
            let factor = self.floats(format).constant([2.0, 4.0, 0.5][usize::from(omod - 1)]);
            // The multiplier never gives -0, so 0 is added. A product that grows is exact, and may be fused with that.
            value = if format == Format::Single && omod < 3 && !self.modes.host_keeps_singles {
                self.b.op(Op::FastFma, &[rounded, factor, Value::ZERO])
            } else {
                let scaled = self.floats(format).mul(rounded, factor);
                let scaled = self.as_stored(format, scaled);
                self.floats(format).with(Op::FAdd, scaled, 0.0)
            };
        }
        if context.modifiers.clamp { self.clamp_float(format, value) } else { value }
    }

    /// What a register would hold of a result: rounded to its format, and flushed if the mode says so.
    #[inline]
    pub(super) fn as_stored(&mut self, format: Format, value: Value) -> Value {
        if format == Format::Single && !self.modes.host_keeps_singles {
            value
        } else {
            self.through_bits(format, value)
        }
    }

    #[inline(never)]
    fn through_bits(&mut self, format: Format, value: Value) -> Value {
        let bits = self.result_bits(format, value);
        match format {
            Format::Half => self.b.op(Op::HalfToF, &bits[1..]),
            _ => self.floats(format).join(bits),
        }
    }

    fn result_bits(&mut self, format: Format, value: Value) -> Pair {
        let bits = match format {
            Format::Half => [Value::ZERO, self.b.op(Op::FToHalf, &[value])],
            _ => self.floats(format).split(value),
        };
        self.flush_result(format, bits)
    }

    pub(super) fn clamp_float(&mut self, format: Format, value: Value) -> Value {
        // The maximum of a value and itself is how compilers write a clamp alone.
        let value = self.b.match_op(value, Op::FMax).filter(|[a, b]| a == b).map_or(value, |[alone, _]| alone);
        let is_extreme = matches!(self.b[value].op, Op::FMin | Op::FMax);
        let (mode, mut floats) = (self.modes.current, self.floats(format));
        let bounds = [0.0, 1.0].map(|bound| floats.constant(bound));
        let clamped = floats.op(Op::FClamp, &[value, bounds[0], bounds[1]]);
        // lavapipe merges the bounds with those of an extreme, and then lets -0 through.
        let clamped = if is_extreme { floats.with(Op::FAdd, clamped, 0.0) } else { clamped };
        if mode.clamps_nan() {
            return clamped;
        }
        let is_nan = floats.is_nan(value);
        self.b.select(is_nan, value, clamped)
    }

    /// The bits of a half result, with zeros above them.
    pub(super) fn half_result(&mut self, context: &Context, value: Value) -> Value {
        let value = self.modify_float(context, Format::Half, value);
        self.result_bits(Format::Half, value)[1]
    }

    pub(super) fn flush_result(&mut self, format: Format, bits: Pair) -> Pair {
        if self.modes.current.keeps_denormal_results(format) { bits } else { self.b.flush(format, bits) }
    }

    #[inline(always)]
    pub(super) fn write_float(&mut self, context: &Context, ty: Type, value: Value) {
        if self.is_plain_single(ty) && context.modifiers.omod == 0 && !context.modifiers.clamp {
            return self.write_bits_of(context, Type::F32, value);
        }
        self.write_other_float(context, ty, value);
    }

    #[inline(never)]
    fn write_other_float(&mut self, context: &Context, ty: Type, value: Value) {
        let bits = match ty {
            Type::F32 => {
                let value = self.modify_float(context, Format::Single, value);
                self.as_stored(Format::Single, value)
            }
            Type::F16 => self.half_result(context, value),
            _ => {
                let value = self.modify_float(context, Format::Double, value);
                let bits = self.result_bits(Format::Double, value);
                return self.write_pair(self.inst.dst, bits);
            }
        };
        self.write_bits_of(context, ty, bits);
    }

    /// Writes a result of up to a dword. One of 16 bits may have anything above it.
    #[inline(always)]
    pub(super) fn write_bits_of(&mut self, context: &Context, ty: Type, mut bits: Value) {
        let is_word = matches!(ty, Type::B16 | Type::F16);
        if is_word || matches!(context.modifiers.form, Form::Sdwa(_)) {
            bits = self.place_result(context, is_word, bits);
        }
        self.write_whole(bits);
    }

    #[inline(always)]
    pub(super) fn write_whole(&mut self, mut bits: Value) {
        if self.divides {
            bits = self.b.as_division(bits).unwrap_or(bits);
        }
        if let Operand::Vgpr(number) = self.inst.dst {
            self.write_active(Reg::vgpr(number.into()), bits);
        }
    }

    #[inline(never)]
    fn place_result(&mut self, context: &Context, is_word: bool, bits: Value) -> Value {
        let bits = if is_word { self.b.low_bits(bits, 16) } else { bits };
        let upper = context.modifiers.op_sel & 8 != 0;
        match context.modifiers.form {
            Form::Sdwa(Sdwa { dst_sel: DWORD, .. }) => bits,
            Form::Sdwa(Sdwa { dst_sel, dst_unused: 2, .. }) => self.keep_around(bits, selected(dst_sel)),
            Form::Sdwa(Sdwa { dst_sel, dst_unused, .. }) => {
                let (offset, width) = selected(dst_sel);
                let extended = self.b.part(bits, 0, width, dst_unused == 1);
                self.b.shl(extended, offset)
            }
            _ if upper || self.keeps_other_word() => self.keep_around(bits, (16 * u32::from(upper), 16)),
            _ => bits,
        }
    }

    /// RDNA keeps the other half of the register. GCN clears it, except in the opcodes that have only a long form.
    fn keeps_other_word(&self) -> bool {
        self.isa.is_rdna() || self.inst.op.family() == Family::Vop3
    }

    /// The destination with a field replaced.
    pub(super) fn keep_around(&mut self, bits: Value, (offset, width): (u32, u32)) -> Value {
        let (old, placed) = (self.dword(self.inst.dst, 0), self.b.shl(bits, offset));
        let old = if old == Value::UNDEF && !self.job.options.poison { Value::ZERO } else { old };
        self.b.blend(((1 << width) - 1) << offset, placed, old)
    }
}
