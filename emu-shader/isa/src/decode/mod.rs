//! Words to [`Inst`].
//!
//! Every step returns `None` for words it cannot accept; [`DecodeError`] then works out the reason. Fields that an
//! opcode does not use are ignored, as the hardware ignores them.

mod error;
mod memory;
mod scalar;
mod shape;
mod vector;

pub use error::{DecodeError, DecodeErrorKind};

use crate::lookup::{Lookup, Span, code};
use crate::{Family, Fields, Inst, Isa, Op, Operand, WaveSize};

/// The length in dwords of the longest instruction.
pub const MAX_LENGTH: usize = 5;

/// Decodes the instruction at the start of `words`.
///
/// Every register range of the result is aligned as the hardware requires and lies within its register file.
#[inline]
pub fn decode(isa: Isa, wave: WaveSize, words: &[u32]) -> Result<Inst, DecodeError> {
    let mut inst = Inst::NOP;
    if decode_into(&mut inst, isa, wave, words) { Ok(inst) } else { Err(DecodeError::diagnose(isa, words)) }
}

/// As [`decode`], in place of an [`Inst::NOP`], which saves copying it. Says whether the words are an instruction.
#[inline]
pub fn decode_into(inst: &mut Inst, isa: Isa, wave: WaveSize, words: &[u32]) -> bool {
    let lookup = Lookup::of(isa, wave);
    words.first().and_then(|&first| DECODERS[lookup.family(first)? as usize](inst, lookup, words, first)).is_some()
}

impl Inst {
    /// `s_nop 0`.
    pub const NOP: Self = bare(Op::s_nop, 1, Fields::Scalar);
}

/// Takes the words and the first of them. Filling the instruction in place keeps few values in registers.
type FamilyDecoder = fn(&mut Inst, &'static Lookup, &[u32], u32) -> Option<()>;

/// In the order of [`Family`].
static DECODERS: [FamilyDecoder; 18] = [
    |inst, lookup, words, first| Decoder { lookup, words }.scalar_alu(inst, Family::Sop1, first),
    |inst, lookup, words, first| Decoder { lookup, words }.scalar_alu(inst, Family::Sop2, first),
    |inst, lookup, words, first| Decoder { lookup, words }.sopk(inst, first),
    |inst, lookup, words, first| Decoder { lookup, words }.scalar_alu(inst, Family::Sopc, first),
    |inst, lookup, words, first| Decoder { lookup, words }.sopp(inst, first),
    |inst, lookup, words, first| Decoder { lookup, words }.scalar_memory(inst, first),
    |inst, lookup, words, first| Decoder { lookup, words }.short_vector(inst, Family::Vop1, first),
    |inst, lookup, words, first| Decoder { lookup, words }.short_vector(inst, Family::Vop2, first),
    |inst, lookup, words, first| Decoder { lookup, words }.short_vector(inst, Family::Vopc, first),
    |inst, lookup, words, first| Decoder { lookup, words }.vop3(inst, first, *words.get(1)?),
    |inst, lookup, words, first| Decoder { lookup, words }.vop3p(inst, first, *words.get(1)?),
    |inst, lookup, words, first| Decoder { lookup, words }.vintrp(inst, first),
    |inst, lookup, words, first| Decoder { lookup, words }.ds(inst, first, *words.get(1)?),
    |inst, lookup, words, first| Decoder { lookup, words }.buffer(inst, Family::Mubuf, first, *words.get(1)?),
    |inst, lookup, words, first| Decoder { lookup, words }.buffer(inst, Family::Mtbuf, first, *words.get(1)?),
    |inst, lookup, words, first| Decoder { lookup, words }.flat(inst, first, *words.get(1)?),
    |inst, lookup, words, first| Decoder { lookup, words }.image(inst, first, *words.get(1)?),
    |inst, _, words, first| words.get(1).map(|&second| memory::export(inst, first, second)),
];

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
    words: &'a [u32],
}

impl Decoder<'_> {
    #[inline(always)]
    fn word(self, index: usize) -> Option<u32> {
        self.words.get(index).copied()
    }

    #[inline(always)]
    fn op(self, family: Family, first: u32, second: u32) -> Option<Op> {
        self.lookup.op(family, opcode(self.lookup.isa, family, first, second))
    }

    #[inline(always)]
    fn source(self, code: u32, span: Span) -> Option<Operand> {
        self.lookup.source(code, span)
    }

    /// A source of a scalar unit, which cannot read LDS.
    #[inline(always)]
    fn scalar_source(self, code: u32, span: Span) -> Option<Operand> {
        self.source(code, span).filter(|operand| !matches!(operand, Operand::LdsDirect))
    }

    /// A scalar register or `null`.
    #[inline(always)]
    fn sgpr(self, code: u32, span: Span) -> Option<Operand> {
        self.source(code, span).filter(|_| code < 128)
    }

    #[inline(always)]
    fn vgpr(self, index: u32, span: Span) -> Option<Operand> {
        self.source(code::VGPR + index, span)
    }

    /// Appends the literal dword to an instruction.
    #[inline(always)]
    fn take_literal(self, inst: &mut Inst) -> Option<()> {
        inst.literal = self.word(inst.len.into())?;
        inst.len += 1;
        Some(())
    }
}

#[inline(always)]
const fn is_literal(operand: Operand) -> bool {
    matches!(operand, Operand::Literal)
}

/// An instruction with no operands yet.
#[inline(always)]
const fn bare(op: Op, len: u8, fields: Fields) -> Inst {
    Inst { op, len, dst: Operand::None, sdst: Operand::None, src: [Operand::None; 4], literal: 0, hwreg: 0, fields }
}
