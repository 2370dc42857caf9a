//! Why a shader could not be translated.

use emu_guest::{Stage, Unreadable};
use emu_isa::DecodeError;
use serde::{Deserialize, Serialize};

use crate::CodeHash;

/// A failed translation. Prints as `ps shader 9f3c01ab at +0x1c4: unknown gfx7 VOP3 opcode 0x1ff (d3fe0000 00020300)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{stage} shader {hash} at +{pc:#x}: {kind}{instruction}")]
pub struct Error {
    /// The hardware stage.
    pub stage: Stage,
    /// The hash of the stage's code.
    pub hash: CodeHash,
    /// The byte offset of the instruction in its program.
    pub pc: u32,
    /// What went wrong.
    pub kind: ErrorKind,
    /// The instruction's name and words, as ` in v_nop (7e000000)`; empty if `kind` says it all.
    pub instruction: String,
}

/// The cause of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum ErrorKind {
    /// The words are no instruction.
    #[error("{0}")]
    Decode(String),
    /// Code or a pointer leads to memory that cannot be read.
    #[error("code at {address:#x} is {cause}")]
    Unreadable {
        /// The first byte that could not be read.
        address: u64,
        /// Why not.
        cause: Unreadable,
    },
    /// A descriptor lies in memory that the GPU has written: copy the range back and ask again.
    #[error("{len} bytes at {address:#x} are newer on the GPU")]
    NeedsFlush {
        /// The first byte.
        address: u64,
        /// The number of bytes.
        len: u32,
    },
    /// The guest does something that has no translation.
    #[error("cannot translate {0}")]
    Unsupported(String),
    /// The translation needs a feature that the device does not have enabled.
    #[error("the host lacks {0}")]
    HostLacks(String),
    /// The shader is past a limit of `docs/limits.md`.
    #[error("more than {limit} {what}")]
    Limit {
        /// What there is too much of.
        what: String,
        /// The most that is allowed.
        limit: u32,
    },
}

/// A cause on its way up to where the stage and address are known. Boxed, so that results fit in registers.
pub(crate) type Fault = Box<ErrorKind>;
pub(crate) type Result<T = (), E = Fault> = std::result::Result<T, E>;

#[cold]
pub(crate) fn unsupported(what: impl Into<String>) -> Fault {
    Box::new(ErrorKind::Unsupported(what.into()))
}

#[cold]
pub(crate) fn host_lacks(feature: &str) -> Fault {
    Box::new(ErrorKind::HostLacks(feature.into()))
}

#[cold]
pub(crate) fn past_limit(what: &str, limit: u32) -> Fault {
    Box::new(ErrorKind::Limit { what: what.into(), limit })
}

impl From<DecodeError> for Fault {
    fn from(error: DecodeError) -> Self {
        Box::new(ErrorKind::Decode(error.to_string()))
    }
}
