//! Words to [`Inst`].
//!
//! Every step returns `None` for words it cannot accept; [`DecodeError`] then works out the reason. Fields that an
//! opcode does not use are ignored, as the hardware ignores them.

mod error;
mod memory;
mod scalar;
mod vector;

pub use error::{DecodeError, DecodeErrorKind};

use crate::lookup::{Lookup, code};
use crate::{Family, Fields, Inst, Isa, Op, Operand, Type, WaveSize, sreg};

/// The length in dwords of the longest instruction.
pub const MAX_LENGTH: usize = 5;

/// Decodes the instruction at the start of `words`.
///
/// Every register range of the result is aligned as the hardware requires and lies within its register file.
pub fn decode(isa: Isa, wave: WaveSize, words: &[u32]) -> Result<Inst, DecodeError> {
    let decoder = Decoder { lookup: Lookup::of(isa), isa, wave, words };
    match decoder.instruction() {
        Some(inst) => Ok(inst),
        None => Err(DecodeError::diagnose(isa, words)),
    }
}

/// The length in dwords, at least 1, of the instruction at the start of `words`, even if it is unknown or cut off.
pub fn length(isa: Isa, words: &[u32]) -> usize {
    // The wave size changes no length, and every operand that is valid for wave64 is valid for wave32.
    decode(isa, WaveSize::W32, words).map_or_else(|error| error.len, |inst| inst.len).into()
}

/// Decodes all of `words` in order, giving each instruction's dword index and stepping over what is unknown.
pub fn instructions(
    isa: Isa,
    wave: WaveSize,
    words: &[u32],
) -> impl Iterator<Item = (usize, Result<Inst, DecodeError>)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let at = next;
        let decoded = decode(isa, wave, words.get(at..).filter(|rest| !rest.is_empty())?);
        next += usize::from(decoded.map_or_else(|error| error.len, |inst| inst.len));
        Some((at, decoded))
    })
}

const fn bits(word: u32, low: u32, width: u32) -> u32 {
    word >> low & ((1 << width) - 1)
}

const fn byte(word: u32, low: u32, width: u32) -> u8 {
    bits(word, low, width) as u8
}

const fn bit(word: u32, index: u32) -> bool {
    word >> index & 1 != 0
}

/// The opcode number of an instruction of a known family.
#[inline(always)]
fn opcode(isa: Isa, family: Family, first: u32, second: u32) -> u32 {
    match (family, isa) {
        (Family::Sop1, _) => bits(first, 8, 8),
        (Family::Sop2, _) => bits(first, 23, 7),
        (Family::Sopk, _) => bits(first, 23, 5),
        (Family::Sopc | Family::Sopp | Family::Vop3p, _) => bits(first, 16, 7),
        (Family::Smem, Isa::Gfx7 | Isa::Neo) => bits(first, 22, 5),
        (Family::Vop1, _) => bits(first, 9, 8),
        (Family::Vop2, _) => bits(first, 25, 6),
        (Family::Vopc, _) => bits(first, 17, 8),
        (Family::Vop3, Isa::Gfx7) => bits(first, 17, 9),
        (Family::Vop3, Isa::Neo) => bits(first, 17, 9) | bits(first, 16, 1) << 9,
        (Family::Vop3, _) => bits(first, 16, 10),
        (Family::Vintrp, _) => bits(first, 16, 2),
        // Base PS4 games leave stray ones in bit 0 of an image instruction.
        (Family::Mubuf, Isa::Gfx7 | Isa::Neo) | (Family::Flat, _) | (Family::Mimg, Isa::Gfx7) => bits(first, 18, 7),
        (Family::Smem | Family::Ds | Family::Mubuf, _) => bits(first, 18, 8),
        (Family::Mtbuf, Isa::Gfx7 | Isa::Neo) => bits(first, 16, 3),
        (Family::Mtbuf, _) => bits(first, 16, 3) | bits(second, 21, 1) << 3,
        (Family::Mimg, _) => bits(first, 18, 7) | bits(first, 0, 1) << 7,
        (Family::Exp, _) => 0,
    }
}

#[derive(Clone, Copy)]
struct Decoder<'a> {
    lookup: &'static Lookup,
    isa: Isa,
    wave: WaveSize,
    words: &'a [u32],
}

impl Decoder<'_> {
    #[inline(always)]
    fn instruction(self) -> Option<Inst> {
        let first = *self.words.first()?;
        match self.lookup.family(first)? {
            Family::Sop1 => self.scalar_alu(Family::Sop1, first),
            Family::Sop2 => self.scalar_alu(Family::Sop2, first),
            Family::Sopc => self.scalar_alu(Family::Sopc, first),
            Family::Sopk => self.sopk(first),
            Family::Sopp => self.sopp(first),
            Family::Smem if self.isa.is_rdna() => self.smem(first, self.word(1)?),
            Family::Smem => self.smrd(first),
            Family::Vop1 => self.short_vector(Family::Vop1, first),
            Family::Vop2 => self.short_vector(Family::Vop2, first),
            Family::Vopc => self.short_vector(Family::Vopc, first),
            Family::Vop3 => self.vop3(first, self.word(1)?),
            Family::Vop3p => self.vop3p(first, self.word(1)?),
            Family::Vintrp => self.vintrp(first),
            Family::Ds => self.ds(first, self.word(1)?),
            family @ (Family::Mubuf | Family::Mtbuf) => self.buffer(family, first, self.word(1)?),
            Family::Flat => self.flat(first, self.word(1)?),
            Family::Mimg => self.image(first, self.word(1)?),
            Family::Exp => Some(memory::export(first, self.word(1)?)),
        }
    }

    #[inline(always)]
    fn word(self, index: usize) -> Option<u32> {
        self.words.get(index).copied()
    }

    #[inline(always)]
    fn op(self, family: Family, first: u32, second: u32) -> Option<Op> {
        self.lookup.op(family, opcode(self.isa, family, first, second))
    }

    /// The source with a nine-bit code, or no operand if there is no type.
    #[inline(always)]
    fn source(self, code: u32, ty: Type) -> Option<Operand> {
        if matches!(ty, Type::None) {
            return Some(Operand::None);
        }
        let operand = self.lookup.operand(code);
        match (operand, ty) {
            (Operand::None, _) | (Operand::Vgpr(_) | Operand::LdsDirect, Type::Mask) => None,
            (_, Type::B16 | Type::F16 | Type::PkB16 | Type::PkF16 | Type::B32 | Type::F32) => Some(operand),
            _ => self.range(operand, ty.dwords(self.wave)),
        }
    }

    /// A source of a scalar unit, which cannot read LDS.
    #[inline(always)]
    fn scalar_source(self, code: u32, ty: Type) -> Option<Operand> {
        self.source(code, ty).filter(|operand| !matches!(operand, Operand::LdsDirect))
    }

    /// A scalar register or `null`.
    #[inline(always)]
    fn sgpr(self, code: u32, ty: Type) -> Option<Operand> {
        if code >= 128 && !matches!(ty, Type::None) { None } else { self.source(code, ty) }
    }

    #[inline(always)]
    fn vgpr(self, index: u32, ty: Type) -> Option<Operand> {
        self.range(Operand::Vgpr(index as u8), ty.dwords(self.wave))
    }

    /// The operand, if that many registers from it are a valid range.
    #[inline(always)]
    fn range(self, operand: Operand, dwords: u8) -> Option<Operand> {
        let valid = match operand {
            _ if dwords == 0 => return Some(Operand::None),
            _ if dwords == 1 => true,
            Operand::Vgpr(first) => first.checked_add(dwords - 1).is_some(),
            Operand::Sgpr(first) if dwords == 2 => first % 2 == 0 && first != sreg::M0,
            Operand::Sgpr(first) => {
                let (sgprs, first_ttmp) = if self.isa.is_rdna() { (106, sreg::TTMP0) } else { (104, sreg::TTMP0 + 4) };
                first % 4 == 0 && (first + dwords <= sgprs || (first >= first_ttmp && first + dwords <= sreg::M0))
            }
            Operand::LdsDirect => false,
            _ => true,
        };
        valid.then_some(operand)
    }

    /// Appends the literal dword to an instruction.
    #[inline(always)]
    fn take_literal(self, inst: &mut Inst) -> Option<()> {
        inst.literal = self.word(inst.len.into())?;
        inst.len += 1;
        Some(())
    }
}

/// Whether a source that the signature uses has the code of the literal.
#[inline(always)]
fn is_literal(code: u32, ty: Type) -> bool {
    code == code::LITERAL && !matches!(ty, Type::None)
}

/// An instruction with no operands yet.
#[inline(always)]
const fn bare(op: Op, len: u8, fields: Fields) -> Inst {
    Inst { op, len, dst: Operand::None, sdst: Operand::None, src: [Operand::None; 4], literal: 0, hwreg: 0, fields }
}
