//! [`Inst`] to words: the inverse of the decoder, for tools that generate programs.

use crate::lookup::{ADJUST, MODIFIABLE, code};
use crate::op::Role;
use crate::{
    Family, Fields, Form, Inst, Interp, Isa, MAX_LENGTH, Op, Operand, Segment, Type, Vector, WaveSize, decode, sreg,
};

/// An instruction that an instruction set cannot express.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{isa} has no encoding for {inst:?}")]
pub struct EncodeError {
    /// The instruction set.
    pub isa: Isa,
    /// The instruction.
    pub inst: Inst,
}

/// Encodes an instruction, filling the fields that it does not use as LLVM does.
///
/// `len` is ignored, except that 2 keeps a small gfx7 scalar memory offset in a literal. Implicit operands may be
/// left as `Operand::None`. The words are checked by decoding them, so nothing is dropped silently.
pub fn encode(isa: Isa, wave: WaveSize, inst: &Inst) -> Result<Vec<u32>, EncodeError> {
    Encoder { isa, inst }
        .words()
        .filter(|words| decode(isa, wave, words).is_ok_and(|decoded| agrees(inst, decoded)))
        .ok_or(EncodeError { isa, inst: *inst })
}

fn agrees(wanted: &Inst, mut decoded: Inst) -> bool {
    let operands = |inst: &Inst| [inst.dst, inst.sdst].into_iter().chain(inst.src);
    let same_operands = operands(wanted).zip(operands(&decoded)).all(|(a, b)| a == Operand::None || a == b);
    match (&wanted.fields, &mut decoded.fields) {
        (Fields::Image(wanted), Fields::Image(decoded)) => decoded.address = wanted.address,
        (Fields::Vector(vector), Fields::Vector(decoded)) => {
            let encoded = if wanted.op.family() == Family::Vop3p { MODIFIABLE[wanted.op as usize] } else { 0 };
            decoded.op_sel_hi = decoded.op_sel_hi & encoded | vector.op_sel_hi & !encoded;
        }
        _ => {}
    }
    same_operands && wanted.op == decoded.op && wanted.fields == decoded.fields
}

/// The nine-bit source code of an operand.
fn source(operand: Operand) -> u32 {
    match operand {
        Operand::None => 0,
        Operand::Sgpr(code) | Operand::Float(code) | Operand::Special(code) => code.into(),
        Operand::Vgpr(index) => code::VGPR + u32::from(index),
        Operand::Null => code::NULL,
        Operand::Int(value @ 0..) => 128 + value as u32,
        Operand::Int(value) => 192 + u32::from(value.unsigned_abs()),
        Operand::Literal => code::LITERAL,
        Operand::Vccz => 251,
        Operand::Execz => 252,
        Operand::Scc => 253,
        Operand::LdsDirect => 254,
    }
}

/// An eight-bit field, which says by its place whether it names a VGPR.
fn register(operand: Operand) -> u32 {
    source(operand) & 0xff
}

fn either(first: Operand, second: Operand) -> Operand {
    if first == Operand::None { second } else { first }
}

fn at(value: impl Into<u32>, low: u32) -> u32 {
    value.into() << low
}

/// Spreads bits 0 and 1 of a modifier mask to two places.
fn spread(mask: u8, first: u32, second: u32) -> u32 {
    at(mask & 1, first) | at(mask >> 1 & 1, second)
}

struct Encoder<'a> {
    isa: Isa,
    inst: &'a Inst,
}

impl Encoder<'_> {
    fn words(&self) -> Option<Vec<u32>> {
        let Inst { op, dst, src, fields, .. } = *self.inst;
        let (family, number) = op.encoding(self.isa)?;
        let number = u32::from(number);
        let mut words = Vec::with_capacity(MAX_LENGTH);
        match fields {
            Fields::Scalar => words.push(self.scalar(family, number)?),
            Fields::Vector(vector) if family == Family::Vop3p => words.extend(self.packed(number, vector)),
            Fields::Vector(vector @ Vector { form: Form::Long, .. }) => {
                let third = if op.named_sources() < 3 { 0 } else { source(src[2]) };
                words.extend(self.long(vector, [source(src[0]), source(src[1]), third])?);
            }
            Fields::Vector(vector) => self.short(family, number, vector, &mut words)?,
            Fields::Interp(interp) => self.interpolation(number, interp, &mut words)?,
            Fields::Export(export) => words.extend([
                0xf800_0000
                    | at(export.enable, 0)
                    | at(export.target, 4)
                    | at(export.compressed, 10)
                    | at(export.done, 11)
                    | at(export.valid_mask, 12),
                u32::from_le_bytes(src.map(|operand| register(operand) as u8)),
            ]),
            Fields::Ds(ds) => words.extend([
                0xd800_0000 | number << 18 | at(ds.gds, 17) | at(ds.offset, 0),
                u32::from_le_bytes([src[0], src[1], src[2], dst].map(|operand| register(operand) as u8)),
            ]),
            _ => self.memory(family, number, &mut words)?,
        }
        if src.contains(&Operand::Literal) || matches!(op.row().role, Role::ConstantFactor | Role::ConstantAddend) {
            words.push(self.inst.literal);
        }
        Some(words)
    }

    fn scalar(&self, family: Family, number: u32) -> Option<u32> {
        let Inst { op, dst, src, literal, hwreg, .. } = *self.inst;
        let immediate = || match op.row().role {
            Role::HardwareRegister => Some(u32::from(hwreg)),
            _ => u16::try_from(literal).ok().map(u32::from),
        };
        let sources = register(src[1]) << 8 | register(src[0]);
        Some(match family {
            Family::Sop1 => 0xbe80_0000 | register(dst) << 16 | number << 8 | register(src[0]),
            Family::Sop2 => 0x8000_0000 | number << 23 | register(dst) << 16 | sources,
            Family::Sopc => 0xbf00_0000 | number << 16 | sources,
            Family::Sopk if op == Op::s_setreg_imm32_b32 => 0xb000_0000 | number << 23 | immediate()?,
            Family::Sopk => 0xb000_0000 | number << 23 | register(either(dst, src[0])) << 16 | immediate()?,
            _ => 0xbf80_0000 | number << 16 | immediate()?,
        })
    }

    fn short(&self, family: Family, number: u32, vector: Vector, words: &mut Vec<u32>) -> Option<()> {
        let Inst { op, dst, src, .. } = *self.inst;
        let second = if op.row().role == Role::ConstantFactor { src[2] } else { src[1] };
        let word = match family {
            Family::Vop1 => 0x7e00_0000 | register(dst) << 17 | number << 9,
            Family::Vop2 => number << 25 | register(dst) << 17 | register(second) << 9,
            Family::Vopc => 0x7c00_0000 | number << 17 | register(second) << 9,
            _ => return None,
        };
        let (announcement, extension) = match vector.form {
            Form::Short | Form::Long => {
                words.push(word | source(src[0]));
                return Some(());
            }
            Form::Sdwa(sdwa) => {
                let is_scalar = |operand| !matches!(operand, Operand::Vgpr(_) | Operand::None);
                let result = match (family, dst) {
                    (Family::Vopc, Operand::None | Operand::Sgpr(sreg::VCC_LO)) => 0,
                    (Family::Vopc, _) => 1 << 15 | register(dst) << 8,
                    _ => at(sdwa.dst_sel, 8) | at(sdwa.dst_unused, 11) | at(vector.clamp, 13) | at(vector.omod, 14),
                };
                let selects =
                    at(sdwa.src_sel[0], 16) | if family == Family::Vop1 { 0 } else { at(sdwa.src_sel[1], 24) };
                let modifiers = spread(sdwa.sext, 19, 27) | spread(vector.neg, 20, 28) | spread(vector.abs, 21, 29);
                (code::SDWA, result | selects | modifiers | at(is_scalar(src[0]), 23) | at(is_scalar(second), 31))
            }
            Form::Dpp16(dpp) => {
                let lanes = at(dpp.control, 8) | at(dpp.fetch_inactive, 18) | at(dpp.bound_ctrl, 19);
                let modifiers = spread(vector.neg, 20, 22) | spread(vector.abs, 21, 23);
                (code::DPP16, lanes | modifiers | at(dpp.bank_mask, 24) | at(dpp.row_mask, 28))
            }
            Form::Dpp8(dpp) => (code::DPP8 + u32::from(dpp.fetch_inactive), dpp.selects << 8),
        };
        words.extend([word | announcement, extension | register(src[0])]);
        Some(())
    }

    fn long(&self, vector: Vector, sources: [u32; 3]) -> Option<[u32; 2]> {
        let Inst { op, dst, sdst, .. } = *self.inst;
        let number = u32::from(op.long_opcode(self.isa)?);
        let head = if self.isa.is_rdna() {
            0xd400_0000 | number << 16 | at(vector.clamp, 15) | at(vector.op_sel, 11)
        } else {
            0xd000_0000 | (number & 0x1ff) << 17 | number >> 9 << 16 | at(vector.clamp, 11) | at(vector.op_sel, 12)
        };
        let only_exec = dst == Operand::None && op.comparison().is_some_and(|comparison| comparison.writes_exec);
        let destination = if only_exec { sreg::EXEC_LO.into() } else { register(dst) };
        Some([
            head | register(sdst) << 8 | at(vector.abs, 8) | destination,
            at(vector.neg, 29) | at(vector.omod, 27) | sources[2] << 18 | sources[1] << 9 | sources[0],
        ])
    }

    fn packed(&self, number: u32, vector: Vector) -> [u32; 2] {
        let Inst { dst, src, .. } = *self.inst;
        let modifiers = at(vector.clamp, 15)
            | at(vector.op_sel_hi >> 2 != 0 || src[2] == Operand::None, 14)
            | at(vector.op_sel, 11)
            | at(vector.neg_hi, 8);
        let sources = source(src[2]) << 18 | source(src[1]) << 9 | source(src[0]);
        [
            0xcc00_0000 | number << 16 | modifiers | register(dst),
            at(vector.neg, 29) | at(vector.op_sel_hi & 3, 27) | sources,
        ]
    }

    fn interpolation(&self, number: u32, interp: Interp, words: &mut Vec<u32>) -> Option<()> {
        let Inst { op, dst, src, .. } = *self.inst;
        let Interp { attribute, channel, select, high, modifiers } = interp;
        let first = source(src[0]) | u32::from(select);
        if modifiers.form == Form::Long {
            let modifiers = Vector { abs: modifiers.abs << 1, neg: modifiers.neg << 1, ..modifiers };
            let second = if op.named_sources() < 2 { 0 } else { source(src[1]) };
            words.extend(self.long(modifiers, [at(attribute, 0) | at(channel, 6) | at(high, 8), first, second])?);
        } else {
            let parameter = at(attribute, 10) | at(channel, 8);
            words.push(0xc800_0000 | register(dst) << 18 | number << 16 | parameter | first & 0xff);
        }
        Some(())
    }

    fn memory(&self, family: Family, number: u32, words: &mut Vec<u32>) -> Option<()> {
        let Inst { op, dst, src, len, literal, fields, .. } = *self.inst;
        let rdna = self.isa.is_rdna();
        let vgprs = register(either(dst, src[3])) << 8 | register(src[0]);
        let descriptor = (register(src[1]) / 4) << 16;
        match fields {
            Fields::ScalarMemory(memory) if rdna => {
                let data = register(either(dst, src[2])) | literal;
                let policy = at(memory.policy.glc, 16) | at(memory.policy.dlc, 14);
                let has_offset = op.signature().src[1] != Type::None;
                let offset_register = if has_offset { register(either(src[1], Operand::Null)) } else { 0 };
                words.push(0xf400_0000 | number << 18 | policy | data << 6 | (register(src[0]) / 2));
                words.push(offset_register << 25 | memory.offset as u32 & 0x1f_ffff);
            }
            Fields::ScalarMemory(memory) => {
                let word = 0xc000_0000 | number << 22 | register(dst) << 15 | (register(src[0]) / 2) << 9;
                match u32::try_from(memory.offset / 4).ok()? {
                    _ if src[0] == Operand::None || src[1] != Operand::None => words.push(word | register(src[1])),
                    dwords if dwords < 0x100 && len != 2 => words.push(word | 0x100 | dwords),
                    dwords => words.extend([word | code::LITERAL, dwords]),
                }
            }
            Fields::Buffer(buffer) => {
                let policy = buffer.policy;
                let (head, high_opcode) = match family {
                    Family::Mtbuf => (0xe800_0000 | at(buffer.format, 19) | (number & 7) << 16, number >> 3 << 21),
                    _ => (0xe000_0000 | number << 18 | at(buffer.lds, 16), 0),
                };
                let addressing = at(buffer.offset, 0) | at(buffer.offen, 12) | at(buffer.idxen, 13);
                let flags = at(buffer.tfe, 23) | at(policy.slc, 22) | high_opcode;
                words.push(head | at(buffer.addr64 || policy.dlc, 15) | at(policy.glc, 14) | addressing);
                words.push(register(src[2]) << 24 | flags | descriptor | vgprs);
            }
            Fields::Flat(flat) => {
                let base = match (flat.segment, src[0], src[1]) {
                    _ if !rdna => 0,
                    (Segment::Scratch, Operand::None, Operand::None) => code::NO_SCRATCH_ADDRESS,
                    (_, _, base) => register(either(base, Operand::Null)),
                };
                let policy = at(flat.policy.slc, 17) | at(flat.policy.glc, 16) | at(flat.policy.dlc, 12);
                let place = (flat.segment as u32) << 14 | at(flat.lds, 13) | flat.offset as u32 & 0xfff;
                words.push(0xdc00_0000 | number << 18 | policy | place);
                words.push(register(dst) << 24 | base << 16 | register(src[3]) << 8 | register(src[0]));
            }
            Fields::Image(image) => {
                let number = number + if image.adjust { ADJUST.into() } else { 0 };
                let policy = at(image.policy.slc, 25) | at(image.policy.glc, 13) | at(image.policy.dlc, 7);
                let shape = at(image.r128, 15) | at(image.da, 14) | at(image.unorm, 12) | at(image.dim, 3);
                let data = at(image.lwe, 17) | at(image.tfe, 16) | at(image.dmask, 8);
                let sampler = (register(src[2]) / 4) << 21;
                words
                    .push(0xf000_0000 | (number & 0x7f) << 18 | number >> 7 | policy | shape | data | at(image.nsa, 1));
                words.push(at(image.d16, 31) | at(image.a16, 30) | sampler | descriptor | vgprs);
                let (further, _) = image.address[1..].as_chunks();
                words.extend(further.iter().take(image.nsa.into()).copied().map(u32::from_le_bytes));
            }
            _ => return None,
        }
        Some(())
    }
}
