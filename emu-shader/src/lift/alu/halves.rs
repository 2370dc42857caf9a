//! The commonest arithmetic on halves, two at a time in the host's own 16-bit floats.

use emu_isa::{Family, Op as Guest, Type};

use super::Context;
use super::floats::Format;
use crate::ir::{Op, Value};
use crate::lift::Lifter;

impl Lifter<'_, '_> {
    /// Lifts the instruction if the host computes it exactly. Call after `enter_format`.
    pub(super) fn native_halves(&mut self, context: &Context) -> bool {
        use Guest::*;
        let (mode, signature) = (self.modes.current, self.inst.op.signature());
        let op = match self.inst.op {
            v_add_f16 | v_pk_add_f16 => Op::FAdd,
            v_sub_f16 | v_subrev_f16 => Op::FSub,
            v_mul_f16 | v_pk_mul_f16 => Op::FMul,
            v_fma_f16 | v_fmac_f16 | v_fmamk_f16 | v_fmaak_f16 | v_pk_fma_f16 | v_pk_fmac_f16 => Op::Fma,
            v_min_f16 | v_pk_min_f16 if !mode.is_ieee() => Op::FMin,
            v_max_f16 | v_pk_max_f16 if !mode.is_ieee() => Op::FMax,
            _ => return false,
        };
        // With denormals kept, the output multiplier does nothing.
        let keeps = mode.keeps_denormal_sources(Format::Half) && mode.keeps_denormal_results(Format::Half);
        let host = self.job.host;
        if !host.float16 || op == Op::Fma && !host.fuses() || !keeps || context.modifiers.clamp && !mode.clamps_nan() {
            return false;
        }
        let mut sources = [Value::UNDEF; 3];
        let sources = &mut sources[..if op == Op::Fma { 3 } else { 2 }];
        for (index, source) in sources.iter_mut().enumerate() {
            *source = match signature.dst {
                Type::F16 => self.source_bits(context, index, Type::F16),
                _ => self.arranged_halves(context, index),
            };
        }
        let may_be_minus_zero = |&source: &Value| self.b.as_const(source).is_some_and(|bits| bits & 0x8000_8000 != 0);
        // See `Floats::pick`. And NVIDIA's driver drops a minimum before a clamp, though it would replace a NaN.
        if matches!(op, Op::FMin | Op::FMax) && (context.modifiers.clamp || sources.iter().any(may_be_minus_zero)) {
            return false;
        } else if self.inst.op == v_subrev_f16 {
            sources.reverse();
        }
        let mut result = self.b.op_with(Op::OnHalves, op as u32, sources);
        if context.modifiers.clamp {
            let ones = self.b.constant(0x3c00_3c00);
            result = self.b.op_with(Op::OnHalves, Op::FClamp as u32, &[result, Value::ZERO, ones]);
        }
        self.write_bits_of(context, signature.dst, result);
        true
    }

    /// A packed source with each half where the result wants it.
    fn arranged_halves(&mut self, context: &Context, index: usize) -> Value {
        let modifiers = &context.modifiers;
        let [low, high, neg, neg_hi] = [modifiers.op_sel, modifiers.op_sel_hi, modifiers.neg, modifiers.neg_hi]
            .map(|bits| u32::from(bits >> index & 1));
        if (low, high) == (0, 1) && self.inst.op.family() == Family::Vop3p {
            let dword = self.source(context, index, Type::PkF16);
            return self.b.xor(dword, neg << 15 | neg_hi << 31);
        }
        let [low, high] = [false, true].map(|high| self.word(context, index, high));
        self.b.pack_words(low, high)
    }
}
