//! Why words are not an instruction, and how many of them to step over.

use std::fmt;

use super::{MAX_LENGTH, bit, bits, opcode};
use crate::lookup::{Lookup, code};
use crate::op::Role;
use crate::{Family, Isa, Op, WaveSize};

/// What is wrong with an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeErrorKind {
    /// The code ends before the instruction does.
    Truncated,
    /// The first word belongs to no family.
    UnknownEncoding,
    /// The family has no such opcode in this instruction set.
    UnknownOpcode,
    /// An operand or field is reserved, misaligned, or runs past its register file.
    InvalidOperand,
}

/// Words that are not an instruction. Prints as `unknown gfx7 VOP3 opcode 0x1ff (d3fe0000 00020300)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub struct DecodeError {
    /// What is wrong.
    pub kind: DecodeErrorKind,
    /// The instruction set.
    pub isa: Isa,
    /// The family, if the first word has one.
    pub family: Option<Family>,
    /// The opcode number within the family.
    pub opcode: u16,
    /// The length in dwords that the encoding announces, at least 1.
    pub len: u8,
    present: u8,
    words: [u32; MAX_LENGTH],
}

impl DecodeError {
    /// The instruction's words, as far as the code has them.
    pub fn words(&self) -> &[u32] {
        &self.words[..self.present as usize]
    }

    /// Finds out why the decoder gave up, so that the decoder itself need not keep track.
    #[cold]
    pub(super) fn diagnose(isa: Isa, code: &[u32]) -> Self {
        let mut words = [0; MAX_LENGTH];
        let available = code.len().min(MAX_LENGTH);
        words[..available].copy_from_slice(&code[..available]);
        let lookup = Lookup::of(isa, WaveSize::W64);
        let family = code.first().and_then(|&word| lookup.family(word));
        let number = family.map_or(0, |family| opcode(isa, family, words[0], words[1]));
        let op = family.and_then(|family| lookup.op(family, number));
        let len = family.map_or(1, |family| announced_length(isa, family, op, words[0], words[1]));
        let kind = match (family, op) {
            _ if available < len as usize => DecodeErrorKind::Truncated,
            (None, _) => DecodeErrorKind::UnknownEncoding,
            (_, None) => DecodeErrorKind::UnknownOpcode,
            _ => DecodeErrorKind::InvalidOperand,
        };
        let present = len.min(available as u8);
        words[present as usize..].fill(0);
        Self { kind, isa, family, opcode: number as u16, len, present, words }
    }
}

fn announced_length(isa: Isa, family: Family, op: Option<Op>, first: u32, second: u32) -> u8 {
    let literal = |word, low, width| bits(word, low, width) == code::LITERAL;
    let (base, more) = match family {
        Family::Sopp | Family::Vintrp => (1, false),
        Family::Sop1 => (1, literal(first, 0, 8)),
        Family::Sop2 | Family::Sopc => (1, literal(first, 0, 8) || literal(first, 8, 8)),
        Family::Sopk => (1, op == Some(Op::s_setreg_imm32_b32)),
        Family::Smem => (1, isa.is_rdna() || (!bit(first, 8) && literal(first, 0, 8))),
        Family::Vop1 | Family::Vop2 | Family::Vopc => {
            let announced = match bits(first, 0, 9) {
                code::LITERAL => true,
                code::SDWA | code::DPP16 => isa != Isa::Gfx7,
                code::DPP8 | code::DPP8_FETCH_INACTIVE => isa.is_rdna(),
                _ => false,
            };
            (1, announced || op.is_some_and(|op| matches!(op.row().role, Role::ConstantFactor | Role::ConstantAddend)))
        }
        Family::Vop3 | Family::Vop3p => (2, isa.is_rdna() && [0, 9, 18].into_iter().any(|low| literal(second, low, 9))),
        Family::Mimg if isa.is_rdna() => (2 + bits(first, 1, 2) as u8, false),
        Family::Ds | Family::Mubuf | Family::Mtbuf | Family::Flat | Family::Mimg | Family::Exp => (2, false),
    };
    base + u8::from(more)
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { isa, opcode, .. } = self;
        match (self.kind, self.family) {
            (DecodeErrorKind::Truncated, _) => write!(f, "the code ends inside a {isa} instruction")?,
            (DecodeErrorKind::UnknownOpcode, Some(family)) => write!(f, "unknown {isa} {family} opcode {opcode:#x}")?,
            (_, Some(family)) => write!(f, "invalid operand of {isa} {family} opcode {opcode:#x}")?,
            (_, None) => write!(f, "unknown {isa} encoding")?,
        }
        let words: Vec<_> = self.words().iter().map(|word| format!("{word:08x}")).collect();
        write!(f, " ({})", words.join(" "))
    }
}
