//! Why a module could not be built.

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
    #[error("the module has more than 4,194,303 ids")]
    TooManyIds,
    /// The block with this label does not end with its only terminator.
    #[error("block %{0} does not end with exactly one terminator")]
    MalformedBlock(Id),
    /// `begin_function` and `end_function` do not pair up, or code lies outside them.
    #[error("a function was not ended, or code was written outside a function")]
    UnbalancedFunction,
}
