//! LDS, buffer, flat, image and export encodings.

use super::{Decoder, bare, bit, bits, byte, opcode};
use crate::lookup::{ADJUST, Span, code, has_adjust_form, range};
use crate::op::Role;
use crate::{Buffer, Ds, Export, Family, Fields, Flat, Image, ImageKind, Inst, Isa, Op, Operand, Policy, Segment};

impl Decoder<'_> {
    #[inline(always)]
    pub(super) fn ds(self, inst: &mut Inst, first: u32, second: u32) -> Option<()> {
        let fields = Ds { offset: first as u16, gds: bit(first, 17) };
        *inst = bare(self.op(Family::Ds, first, second)?, 2, Fields::Ds(fields));
        let spans = &inst.op.row().spans;
        inst.dst = self.vgpr(bits(second, 24, 8), spans.dst)?;
        for index in 0..3 {
            inst.src[index] = self.vgpr(bits(second, 8 * index as u32, 8), spans.src[index])?;
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn buffer(self, inst: &mut Inst, family: Family, first: u32, second: u32) -> Option<()> {
        let op = self.op(family, first, second)?;
        let rdna = self.lookup.isa.is_rdna();
        let fields = Buffer {
            offset: bits(first, 0, 12) as u16,
            offen: bit(first, 12),
            idxen: bit(first, 13),
            addr64: !rdna && bit(first, 15),
            lds: family == Family::Mubuf && bit(first, 16),
            tfe: bit(second, 23),
            format: if family == Family::Mtbuf { byte(first, 19, 7) } else { 0 },
            policy: Policy { glc: bit(first, 14), slc: bit(second, 22), dlc: rdna && bit(first, 15) },
        };
        *inst = bare(op, 2, Fields::Buffer(fields));
        let sources = &op.row().spans.src;
        if matches!(sources[1], Span::None) {
            inst.fields = Fields::Buffer(Buffer::default());
            return Some(());
        }
        if fields.addr64 && (fields.idxen || fields.offen) || bits(second, 24, 8) == code::LITERAL {
            return None;
        }
        inst.src[1] = self.source(bits(second, 16, 5) * 4, sources[1])?;
        inst.src[2] = self.scalar_source(bits(second, 24, 8), sources[2])?;
        let widths = inst.widths(self.lookup.isa, self.lookup.wave);
        let data = Operand::Vgpr(byte(second, 8, 8));
        inst.src[0] = range(Operand::Vgpr(byte(second, 0, 8)), widths.src[0])?;
        inst.src[3] = range(data, widths.src[3])?;
        if writes_vgprs(op, fields.policy, fields.lds) {
            inst.dst = range(data, widths.dst)?;
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn flat(self, inst: &mut Inst, first: u32, second: u32) -> Option<()> {
        let op = self.op(Family::Flat, first, second)?;
        let rdna = self.lookup.isa.is_rdna();
        let (segment, offset) = match bits(first, 14, 2) {
            _ if !rdna => (Segment::Flat, 0),
            0 => (Segment::Flat, bits(first, 0, 12) as i16),
            1 => (Segment::Scratch, (first << 4) as i16 >> 4),
            2 => (Segment::Global, (first << 4) as i16 >> 4),
            _ => return None,
        };
        if !op.has_segment(segment) {
            return None;
        }
        let policy = Policy { glc: bit(first, 16), slc: bit(first, 17), dlc: rdna && bit(first, 12) };
        let lds = rdna && bit(first, 13);
        *inst = bare(op, 2, Fields::Flat(Flat { segment, offset, lds, policy }));
        let spans = &op.row().spans;
        let (base, address) = match (segment, bits(second, 16, 7)) {
            (Segment::Flat, _) | (Segment::Global, code::NULL) => (Span::None, Span::Two),
            (Segment::Global, _) => (Span::Two, Span::One),
            (Segment::Scratch, code::NULL) => (Span::None, Span::One),
            (Segment::Scratch, code::NO_SCRATCH_ADDRESS) => (Span::None, Span::None),
            (Segment::Scratch, _) => (Span::One, Span::None),
        };
        if !matches!(spans.src[0], Span::None) {
            inst.src[0] = self.vgpr(bits(second, 0, 8), address)?;
        }
        inst.src[1] = self.source(bits(second, 16, 7), base)?;
        inst.src[3] = self.vgpr(bits(second, 8, 8), spans.src[3])?;
        if writes_vgprs(op, policy, lds) {
            inst.dst = self.vgpr(bits(second, 24, 8), spans.dst)?;
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn image(self, inst: &mut Inst, first: u32, second: u32) -> Option<()> {
        let op = self.op(Family::Mimg, first, second)?;
        let rdna = self.lookup.isa.is_rdna();
        let nsa = if rdna { byte(first, 1, 2) } else { 0 };
        let start = byte(second, 0, 8);
        let mut address = std::array::from_fn(|index| start.saturating_add(index as u8));
        for (dword, registers) in address[1..].chunks_exact_mut(4).take(nsa.into()).enumerate() {
            registers.copy_from_slice(&self.word(2 + dword)?.to_le_bytes());
        }
        let fields = Image {
            address,
            nsa,
            dmask: byte(first, 8, 4),
            dim: if rdna { byte(first, 3, 3) } else { 0 },
            da: !rdna && bit(first, 14),
            unorm: bit(first, 12),
            r128: bit(first, 15),
            a16: self.lookup.isa != Isa::Gfx7 && bit(second, 30),
            d16: self.lookup.isa != Isa::Gfx7 && bit(second, 31),
            tfe: bit(first, 16),
            lwe: bit(first, 17),
            adjust: has_adjust_form(self.lookup.isa, op)
                && opcode(self.lookup.isa, Family::Mimg, first, second) >= ADJUST.into(),
            policy: Policy { glc: bit(first, 13), slc: bit(first, 25), dlc: rdna && bit(first, 7) },
        };
        *inst = bare(op, 2 + nsa, Fields::Image(fields));
        let widths = inst.widths(self.lookup.isa, self.lookup.wave);
        if nsa != 0 && widths.src[0] > 1 + 4 * nsa {
            return None;
        }
        let data = Operand::Vgpr(byte(second, 8, 8));
        inst.src[0] = range(Operand::Vgpr(start), if nsa == 0 { widths.src[0] } else { 1 })?;
        inst.src[1] = range(Operand::Sgpr(byte(second, 16, 5) * 4), widths.src[1])?;
        inst.src[2] = range(Operand::Sgpr(byte(second, 21, 5) * 4), widths.src[2])?;
        inst.src[3] = range(data, widths.src[3])?;
        if fields.policy.glc || op.image()?.kind != ImageKind::Atomic {
            inst.dst = range(data, widths.dst)?;
        }
        Some(())
    }
}

fn writes_vgprs(op: Op, policy: Policy, lds: bool) -> bool {
    if matches!(op.row().role, Role::ReturnsIfGlc) { policy.glc } else { !lds }
}

pub(super) fn export(inst: &mut Inst, first: u32, second: u32) {
    let fields = Export {
        target: byte(first, 4, 6),
        enable: byte(first, 0, 4),
        compressed: bit(first, 10),
        done: bit(first, 11),
        valid_mask: bit(first, 12),
    };
    *inst = Inst { src: second.to_le_bytes().map(Operand::Vgpr), ..bare(Op::exp, 2, Fields::Export(fields)) };
}
