//! Scalar ALU, program control and scalar memory encodings.

use super::{Decoder, bare, bit, bits, is_literal};
use crate::lookup::{Span, code};
use crate::op::Role;
use crate::{Family, Fields, Inst, Op, Operand, Policy, ScalarMemory};

impl Decoder<'_> {
    /// SOP1, SOP2 and SOPC, whose signatures leave out the fields that they lack.
    #[inline(always)]
    pub(super) fn scalar_alu(self, inst: &mut Inst, family: Family, word: u32) -> Option<()> {
        *inst = bare(self.op(family, word, 0)?, 1, Fields::Scalar);
        let spans = &inst.op.row().spans;
        let codes = [bits(word, 0, 8), bits(word, 8, 8)];
        inst.dst = self.source(bits(word, 16, 7), spans.dst)?;
        inst.src[0] = self.scalar_source(codes[0], spans.src[0])?;
        inst.src[1] = self.scalar_source(codes[1], spans.src[1])?;
        if is_literal(inst.src[0]) || is_literal(inst.src[1]) {
            self.take_literal(inst)?;
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn sopk(self, inst: &mut Inst, word: u32) -> Option<()> {
        *inst = bare(self.op(Family::Sopk, word, 0)?, 1, Fields::Scalar);
        let row = inst.op.row();
        if matches!(row.role, Role::HardwareRegister) {
            inst.hwreg = word as u16;
        }
        if inst.op == Op::s_setreg_imm32_b32 {
            inst.src[0] = Operand::Literal;
            self.take_literal(inst)?;
        } else {
            inst.dst = self.source(bits(word, 16, 7), row.spans.dst)?;
            inst.src[0] = self.source(bits(word, 16, 7), row.spans.src[0])?;
            inst.literal = bits(word, 0, 16);
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn sopp(self, inst: &mut Inst, word: u32) -> Option<()> {
        *inst = Inst { literal: bits(word, 0, 16), ..bare(self.op(Family::Sopp, word, 0)?, 1, Fields::Scalar) };
        Some(())
    }

    #[inline(always)]
    pub(super) fn scalar_memory(self, inst: &mut Inst, first: u32) -> Option<()> {
        if self.lookup.isa.is_rdna() { self.smem(inst, first, self.word(1)?) } else { self.smrd(inst, first) }
    }

    /// gfx7's immediate and literal offsets count dwords.
    #[inline(always)]
    fn smrd(self, inst: &mut Inst, word: u32) -> Option<()> {
        let op = self.op(Family::Smem, word, 0)?;
        let spans = &op.row().spans;
        let (len, dwords, register) = match bits(word, 0, 8) {
            _ if matches!(spans.src[0], Span::None) => (1, 0, Operand::None),
            immediate if bit(word, 8) => (1, immediate, Operand::None),
            code::LITERAL => (2, self.word(1)?, Operand::None),
            register => (1, 0, self.sgpr(register, Span::One)?),
        };
        let fields = ScalarMemory { offset: i64::from(dwords) * 4, policy: Policy::default() };
        *inst = bare(op, len, Fields::ScalarMemory(fields));
        inst.dst = self.source(bits(word, 15, 7), spans.dst)?;
        inst.src[0] = self.source(bits(word, 9, 6) * 2, spans.src[0])?;
        inst.src[1] = register;
        Some(())
    }

    #[inline(always)]
    fn smem(self, inst: &mut Inst, first: u32, second: u32) -> Option<()> {
        let op = self.op(Family::Smem, first, second)?;
        let row = op.row();
        let (offset, policy) = match row.spans.src[0] {
            Span::None => (0, Policy::default()),
            _ => (
                i64::from((second << 11) as i32 >> 11),
                Policy { glc: bit(first, 16), slc: false, dlc: bit(first, 14) },
            ),
        };
        *inst = bare(op, 2, Fields::ScalarMemory(ScalarMemory { offset, policy }));
        let data = bits(first, 6, 7);
        if policy.glc || !matches!(row.role, Role::ReturnsIfGlc) {
            inst.dst = self.source(data, row.spans.dst)?;
        }
        inst.src[0] = self.source(bits(first, 0, 6) * 2, row.spans.src[0])?;
        if bits(second, 25, 7) != code::NULL {
            inst.src[1] = self.source(bits(second, 25, 7), row.spans.src[1])?;
        }
        inst.src[2] = self.source(data, row.spans.src[2])?;
        if matches!(op, Op::s_atc_probe | Op::s_atc_probe_buffer) {
            inst.literal = data;
        }
        Some(())
    }
}
