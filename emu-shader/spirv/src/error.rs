//! Why a module could not be built or read.

use crate::Id;
use crate::spv::Op;

/// The first mistake made while building a module, reported by [`Builder::try_finish`](crate::Builder::try_finish).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// An instruction does not fit its 16-bit word count.
    #[error("Op{0:?} is longer than 65,535 words")]
    InstructionTooLong(Op),
    /// The module has more ids than every consumer must accept.
    #[error("the module has more than 4,194,302 ids")]
    TooManyIds,
    /// The block with this label does not end with its only terminator.
    #[error("block %{0} does not end with exactly one terminator")]
    MalformedBlock(Id),
    /// `begin_function` and `end_function` do not pair up, or code lies outside them.
    #[error("a function was not ended, or code was written outside a function")]
    UnbalancedFunction,
    /// The block with this label breaks, continues or falls through where no construct allows it.
    #[error("block %{0} leaves a loop or switch that it is not directly inside")]
    MisplacedExit(Id),
    /// The branches to the block with this label carry values that differ in number or type.
    #[error("the branches to block %{0} carry values that differ in number or type")]
    MismatchedValues(Id),
    /// A typed helper cannot work out its result type from this id.
    #[error("%{0} has the wrong type for its use, or is indexed out of range")]
    WrongType(Id),
    /// The type holds a Boolean or an opaque type, passes 4 GiB or 255 levels, or has a misplaced member.
    #[error("type %{0} cannot be laid out in memory")]
    NoLayout(Id),
    /// A raw instruction does not follow the grammar. Checked only in modules with several entry points.
    #[error("a raw instruction is malformed: {0}")]
    Ungrammatical(ParseErrorKind),
}

/// A fault in a binary module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("SPIR-V word {offset}: {kind}")]
pub struct ParseError {
    /// The offset, in words, of the header field or instruction at fault.
    pub offset: usize,
    /// What is wrong with it.
    pub kind: ParseErrorKind,
}

/// What is wrong with a binary module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseErrorKind {
    /// The first word is not SPIR-V's.
    #[error("the magic number is {0:#010x}, not 0x07230203")]
    BadMagic(u32),
    /// The reserved header word is not zero.
    #[error("the schema is {0}, not 0")]
    BadSchema(u32),
    /// There are fewer than five words.
    #[error("the header is cut off")]
    CutOffHeader,
    /// The size is no multiple of four bytes.
    #[error("the module ends in the middle of a word")]
    PartialWord,
    /// An instruction runs past the end.
    #[error("the instruction is cut off: it has {needed} words and {left} are left")]
    CutOffInstruction {
        /// Its word count.
        needed: usize,
        /// The words from its start to the end of the module.
        left: usize,
    },
    /// An instruction's word count is zero.
    #[error("the instruction has a word count of 0")]
    EmptyInstruction,
    /// The grammar has no such opcode.
    #[error("unknown opcode {0}")]
    UnknownOpcode(u16),
    /// Operands are missing, left over or have unknown values.
    #[error("the operands of Op{0:?} do not follow the grammar")]
    BadOperands(Op),
    /// An id is zero, or not below the header's bound.
    #[error("id {id} is outside the bound: ids run from 1 to below {bound}")]
    IdOutOfBounds {
        /// The id.
        id: Id,
        /// The header's bound.
        bound: u32,
    },
}

impl ParseErrorKind {
    pub(crate) fn at(self, offset: usize) -> ParseError {
        ParseError { offset, kind: self }
    }
}
