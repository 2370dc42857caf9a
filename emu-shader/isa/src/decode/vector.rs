//! Vector ALU and interpolation encodings.

use super::shape::{Frequent, Shape};
use super::{Decoder, bare, bit, bits, byte, is_literal};
use crate::lookup::{Lookup, MODIFIABLE, Span, code};
use crate::op::Role;
use crate::{Dpp8, Dpp16, Family, Fields, Form, Inst, Interp, Isa, Op, Operand, Sdwa, Vector, sreg};

const VCC: Operand = Operand::Sgpr(sreg::VCC_LO);

/// A short instruction, with what an SDWA or DPP dword can change in it.
struct Short {
    word: u32,
    len: u8,
    sources: [u32; 2],
    mask: u32,
    modifiers: Vector,
}

impl Short {
    #[inline(always)]
    fn new(word: u32) -> Self {
        let sources = [bits(word, 0, 9), code::VGPR + bits(word, 9, 8)];
        Self { word, len: 1, sources, mask: sreg::VCC_LO.into(), modifiers: Vector::default() }
    }
}

impl Decoder<'_> {
    /// VOP1, VOP2 and VOPC.
    #[inline(always)]
    pub(super) fn short_vector(self, inst: &mut Inst, family: Family, word: u32) -> Option<()> {
        let op = self.op(family, word, 0)?;
        let is_ordinary = self.source(bits(word, 0, 9), Span::One).is_some();
        match (family, Frequent::of(op)) {
            (Family::Vop1, Some(Frequent::Unary)) if is_ordinary => {
                self.short_operands(inst, family, op, Shape::UNARY, Short::new(word))
            }
            (Family::Vop2, Some(Frequent::Binary)) if is_ordinary => {
                self.short_operands(inst, family, op, Shape::BINARY, Short::new(word))
            }
            (Family::Vop2, Some(Frequent::Accumulating)) if is_ordinary => {
                self.short_operands(inst, family, op, Shape::ACCUMULATING, Short::new(word))
            }
            (Family::Vopc, _) if is_ordinary => self.short_operands(inst, family, op, Shape::of(op), Short::new(word)),
            _ => Self::any_short(inst, self.lookup, self.words, family, op),
        }
    }

    /// Takes the decoder in pieces, so that the frequent shapes need not put it in memory.
    #[inline(never)]
    fn any_short(inst: &mut Inst, lookup: &'static Lookup, words: &[u32], family: Family, op: Op) -> Option<()> {
        let decoder = Decoder { lookup, words };
        let short = Short::new(*words.first()?);
        match short.sources[0] {
            code::SDWA | code::DPP16 | code::DPP8 | code::DPP8_FETCH_INACTIVE => {
                decoder.extended(inst, family, op, short)
            }
            _ => decoder.short_operands(inst, family, op, Shape::of(op), short),
        }
    }

    #[inline(always)]
    fn short_operands(self, inst: &mut Inst, family: Family, op: Op, shape: Shape, short: Short) -> Option<()> {
        let Short { word, len, sources: [first, second], mask, modifiers } = short;
        let sources = shape.spans.src;
        *inst = bare(op, len, Fields::Vector(Vector { op_sel_hi: shape.op_sel_hi, ..modifiers }));
        inst.src[0] = self.source(first, sources[0])?;
        let mut literal = is_literal(inst.src[0]);
        if family != Family::Vop1 {
            inst.src[1] = self.source(second, sources[1])?;
        }
        if family == Family::Vopc {
            inst.dst = self.compare_result(op, mask)?;
        } else {
            inst.dst = self.vgpr(bits(word, 17, 8), shape.spans.dst)?;
            match shape.role {
                Role::Plain if family == Family::Vop1 => {}
                // `v_illegal` is the zero word alone.
                Role::Plain if sources[0] == Span::None && word != 0 => return None,
                Role::Plain => {
                    inst.sdst = if matches!(shape.spans.sdst, Span::Mask) { VCC } else { Operand::None };
                    inst.src[2] = if matches!(sources[2], Span::Mask) { VCC } else { Operand::None };
                }
                Role::Accumulate => inst.src[2] = inst.dst,
                Role::ConstantFactor => (inst.src[1], inst.src[2], literal) = (Operand::Literal, inst.src[1], true),
                Role::ConstantAddend => (inst.src[2], literal) = (Operand::Literal, true),
                _ => {
                    inst.src[1] = self.scalar_source(second - code::VGPR, sources[1])?;
                    self.lane_operands(inst, bits(word, 17, 8))?;
                    if inst.src[1] == Operand::Literal {
                        return None;
                    }
                }
            }
        }
        if literal {
            self.take_literal(inst)?;
        }
        Some(())
    }

    /// The operands of the instructions that name a lane or swap registers.
    #[inline(always)]
    fn lane_operands(self, inst: &mut Inst, destination: u32) -> Option<()> {
        let is_vgpr = |operand| matches!(operand, Operand::Vgpr(_));
        let valid = match inst.op.row().role {
            Role::ReadLane => {
                inst.dst = self.sgpr(destination, Span::One)?;
                !is_vgpr(inst.src[1])
            }
            Role::WriteLane => {
                inst.src[2] = inst.dst;
                !is_vgpr(inst.src[0]) && !is_vgpr(inst.src[1])
            }
            _ => is_vgpr(inst.src[0]) && !is_vgpr(inst.src[1]) && !is_vgpr(inst.src[2]),
        };
        valid.then_some(())
    }

    /// RDNA's `v_cmpx` writes only EXEC.
    #[inline(always)]
    fn compare_result(self, op: Op, code: u32) -> Option<Operand> {
        if self.lookup.isa.is_rdna() && op.comparison().is_some_and(|comparison| comparison.writes_exec) {
            return Some(Operand::None);
        }
        self.sgpr(code, Span::Mask)
    }

    /// The SDWA and DPP forms.
    #[inline(always)]
    fn extended(self, inst: &mut Inst, family: Family, op: Op, mut short: Short) -> Option<()> {
        if !op.has_extended_forms(self.lookup.isa) {
            return None;
        }
        let extension = self.word(1)?;
        let announced = std::mem::replace(&mut short.sources[0], code::VGPR + bits(extension, 0, 8));
        let present = MODIFIABLE[op as usize];
        let pair = |first, second| (byte(extension, first, 1) | byte(extension, second, 1) << 1) & present;
        let modifiers = &mut short.modifiers;
        match announced {
            code::SDWA => {
                let second_select = if family == Family::Vop1 { 6 } else { byte(extension, 24, 3) };
                let src_sel = [byte(extension, 16, 3), second_select];
                let mut sdwa = Sdwa { src_sel, sext: pair(19, 27), dst_sel: 6, dst_unused: 0 };
                if family != Family::Vopc {
                    (sdwa.dst_sel, sdwa.dst_unused) = (byte(extension, 8, 3), byte(extension, 11, 2));
                    (modifiers.clamp, modifiers.omod) = (bit(extension, 13), byte(extension, 14, 2));
                } else if bit(extension, 15) {
                    short.mask = bits(extension, 8, 7);
                }
                (modifiers.neg, modifiers.abs, modifiers.form) = (pair(20, 28), pair(21, 29), Form::Sdwa(sdwa));
                short.sources[0] -= code::VGPR * bits(extension, 23, 1);
                short.sources[1] -= code::VGPR * u32::from(pair(23, 31) >> 1);
                let reserved = src_sel.contains(&7) || sdwa.dst_sel == 7 || sdwa.dst_unused == 3;
                if reserved || short.sources.contains(&code::LITERAL) {
                    return None;
                }
            }
            code::DPP16 => {
                let dpp = Dpp16 {
                    control: Some(bits(extension, 8, 9) as u16)
                        .filter(|&control| is_dpp_control(self.lookup.isa, control))?,
                    row_mask: byte(extension, 28, 4),
                    bank_mask: byte(extension, 24, 4),
                    bound_ctrl: bit(extension, 19),
                    fetch_inactive: self.lookup.isa.is_rdna() && bit(extension, 18),
                };
                (modifiers.neg, modifiers.abs, modifiers.form) = (pair(20, 22), pair(21, 23), Form::Dpp16(dpp));
            }
            _ if self.lookup.isa.is_rdna() => {
                let fetch_inactive = announced == code::DPP8_FETCH_INACTIVE;
                modifiers.form = Form::Dpp8(Dpp8 { selects: extension >> 8, fetch_inactive });
            }
            _ => return None,
        }
        self.short_operands(inst, family, op, Shape::of(op), Short { len: 2, ..short })
    }

    #[inline(always)]
    pub(super) fn vop3(self, inst: &mut Inst, first: u32, second: u32) -> Option<()> {
        let op = self.op(Family::Vop3, first, second)?;
        match Frequent::of(op) {
            Some(Frequent::Binary) => self.long_operands(inst, op, Shape::BINARY, first, second),
            Some(Frequent::Ternary) => self.long_operands(inst, op, Shape::TERNARY, first, second),
            _ => Self::any_long(inst, self.lookup, self.words, op),
        }
    }

    #[inline(never)]
    fn any_long(inst: &mut Inst, lookup: &'static Lookup, words: &[u32], op: Op) -> Option<()> {
        let &[first, second] = words.first_chunk()?;
        Decoder { lookup, words }.long_operands(inst, op, Shape::of(op), first, second)
    }

    #[inline(always)]
    fn long_operands(self, inst: &mut Inst, op: Op, shape: Shape, first: u32, second: u32) -> Option<()> {
        let rdna = self.lookup.isa.is_rdna();
        let mut modifiers =
            Vector { neg: byte(second, 29, 3), omod: byte(second, 27, 2), form: Form::Long, ..Vector::default() };
        let mut sdst = Operand::None;
        if matches!(shape.spans.sdst, Span::Mask) {
            // The scalar destination lies over abs and op_sel, and over gfx7's clamp.
            sdst = self.source(bits(first, 8, 7), Span::Mask)?;
            modifiers.clamp = rdna && bit(first, 15);
        } else {
            modifiers.abs = byte(first, 8, 3);
            (modifiers.clamp, modifiers.op_sel) = match self.lookup.isa {
                Isa::Gfx7 => (bit(first, 11), 0),
                Isa::Neo => (bit(first, 11), byte(first, 12, 4)),
                Isa::Gfx10_3 | Isa::Ps5 => (bit(first, 15), byte(first, 11, 4)),
            };
        }
        // An interpolation's first source field holds the attribute, so its sources are one place up.
        let shift = u8::from(matches!(shape.role, Role::Interpolate));
        let present = shape.modifiable;
        (modifiers.abs, modifiers.neg) = (modifiers.abs >> shift & present, modifiers.neg >> shift & present);
        modifiers.op_sel &= present << shift | 0b1000;
        modifiers.op_sel_hi = shape.op_sel_hi;
        *inst = Inst { sdst, ..bare(op, 2, Fields::Vector(modifiers)) };
        let destination = bits(first, 0, 8);
        match shape.role {
            Role::Plain => {
                inst.dst = self.vgpr(destination, shape.spans.dst)?;
                self.long_sources(inst, second, shape, shape.spans.src[2])?;
                if matches!(shape.spans.src[3], Span::Mask) {
                    inst.src[3] = VCC;
                }
            }
            Role::Compare(_) => {
                inst.dst = self.compare_result(op, destination)?;
                self.long_sources(inst, second, shape, Span::None)?;
            }
            Role::Accumulate => {
                self.long_sources(inst, second, shape, Span::None)?;
                inst.dst = Operand::Vgpr(destination as u8);
                inst.src[2] = inst.dst;
            }
            Role::Interpolate => return self.long_interpolation(inst, destination, second),
            _ => {
                let permutes = matches!(shape.role, Role::PermuteLanes);
                inst.dst = Operand::Vgpr(destination as u8);
                self.long_sources(inst, second, shape, if permutes { Span::One } else { Span::None })?;
                self.lane_operands(inst, destination)?;
                // These take no modifiers, but LLVM 15 leaves stray bits in their place.
                let op_sel = if permutes { modifiers.op_sel & 0b11 } else { 0 };
                inst.fields = Fields::Vector(Vector { op_sel, form: Form::Long, ..Vector::default() });
            }
        }
        Some(())
    }

    #[inline(always)]
    fn long_sources(self, inst: &mut Inst, word: u32, shape: Shape, third: Span) -> Option<()> {
        let sources = shape.spans.src;
        let codes = [bits(word, 0, 9), bits(word, 9, 9), bits(word, 18, 9)];
        inst.src[0] = self.source(codes[0], sources[0])?;
        inst.src[1] = self.source(codes[1], sources[1])?;
        inst.src[2] = self.source(codes[2], third)?;
        if is_literal(inst.src[0]) || is_literal(inst.src[1]) || is_literal(inst.src[2]) {
            self.lookup.isa.is_rdna().then_some(())?;
            self.take_literal(inst)?;
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn vop3p(self, inst: &mut Inst, first: u32, second: u32) -> Option<()> {
        let op = self.op(Family::Vop3p, first, second)?;
        let shape = Shape::of(op);
        let present = shape.modifiable;
        let modifiers = Vector {
            neg: byte(second, 29, 3) & present,
            neg_hi: byte(first, 8, 3) & present,
            op_sel: byte(first, 11, 3) & present,
            op_sel_hi: byte(second, 27, 2) | byte(first, 14, 1) << 2 | 0b111 & !present,
            clamp: bit(first, 15),
            form: Form::Long,
            ..Vector::default()
        };
        *inst = bare(op, 2, Fields::Vector(modifiers));

        inst.dst = Operand::Vgpr(byte(first, 0, 8));
        self.long_sources(inst, second, shape, shape.spans.src[2])
    }

    #[inline(always)]
    pub(super) fn vintrp(self, inst: &mut Inst, word: u32) -> Option<()> {
        let op = self.op(Family::Vintrp, word, 0)?;
        let (attribute, channel) = (byte(word, 10, 6), byte(word, 8, 2));
        let fields = Interp { attribute, channel, select: 0, high: false, modifiers: Vector::default() };
        *inst = interpolation(op, 1, bits(word, 18, 8), bits(word, 0, 8), fields)?;
        Some(())
    }

    /// Turns a VOP3 instruction that has its modifiers into an interpolation.
    #[inline(never)]
    fn long_interpolation(self, inst: &mut Inst, destination: u32, word: u32) -> Option<()> {
        let Inst { op, fields: Fields::Vector(modifiers), .. } = *inst else { return None };
        let (attribute, channel) = (byte(word, 0, 6), byte(word, 6, 2));
        let fields = Interp { attribute, channel, select: 0, high: bit(word, 8), modifiers };
        *inst = interpolation(op, 2, destination, bits(word, 9, 9), fields)?;
        let sources = op.row().spans.src;
        inst.src[0] = self.source(bits(word, 9, 9), sources[0])?;
        if op.named_sources() == 2 {
            inst.src[1] = self.source(bits(word, 18, 9), sources[1])?;
        }
        (!inst.src.contains(&Operand::Literal)).then_some(())
    }
}

#[inline(always)]
fn interpolation(op: Op, len: u8, destination: u32, source: u32, mut fields: Interp) -> Option<Inst> {
    let dst = Operand::Vgpr(destination as u8);
    let mut src = [Operand::Vgpr(source as u8), Operand::None, Operand::None, Operand::None];
    match op {
        Op::v_interp_mov_f32 if source > 2 => return None,
        Op::v_interp_mov_f32 => (fields.select, src[0]) = (source as u8, Operand::None),
        Op::v_interp_p2_f32 => src[1] = dst,
        _ => {}
    }
    Some(Inst { dst, src, ..bare(op, len, Fields::Interp(fields)) })
}

/// Neo has the whole-wave shifts and broadcasts of gfx8; RDNA has `row_share` and `row_xmask` in their place.
fn is_dpp_control(isa: Isa, control: u16) -> bool {
    match control {
        0x000..=0x0ff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141 => true,
        0x130 | 0x134 | 0x138 | 0x13c | 0x142 | 0x143 => !isa.is_rdna(),
        0x150..=0x16f => isa.is_rdna(),
        _ => false,
    }
}
