//! Why a capture was refused.

use std::path::PathBuf;

/// A capture that cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Error {
    /// The file or folder at fault.
    pub path: PathBuf,
    /// What is wrong with it.
    pub problem: Problem,
}

/// What is wrong with a capture. `entry` names a place in `case.json`, such as `memory[2]`.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// The system refused.
    #[error("{0}")]
    Io(#[from] std::io::Error),
    /// `case.json` is not JSON, lacks a key, or has a value of the wrong kind.
    #[error("{0}")]
    Json(#[from] serde_json::Error),
    /// `case.json` has the byte order mark of UTF-16, as some Windows tools write it.
    #[error("the text is UTF-16; save it as UTF-8")]
    Utf16,
    /// A folder, pipe or device stands where a file belongs.
    #[error("not a regular file")]
    NotAFile,
    /// A search found nothing.
    #[error("no capture here: a capture is a folder with case.json and data.bin")]
    NoCaptures,
    /// The format's version is not 1.
    #[error("the format version is {0}, and only 1 is supported")]
    Version(u64),
    /// Something is past a limit.
    #[error("{what} takes {size} bytes, and the limit is {limit}")]
    TooLarge {
        /// What is too large.
        what: &'static str,
        /// Its size in bytes.
        size: u64,
        /// The most bytes that are allowed.
        limit: u64,
    },
    /// The process cannot have the memory to work on this many bytes.
    #[error("its memory, images and expectations take {0} bytes, and there is no room to replay that")]
    NoRoom(u64),
    /// A `data` range leaves `data.bin`.
    #[error("{entry} names {length} bytes at offset {offset}, but data.bin has {available}")]
    DataRange {
        /// The place in `case.json`.
        entry: String,
        /// The first byte of the range.
        offset: u64,
        /// The bytes in the range.
        length: u64,
        /// The bytes in `data.bin`.
        available: usize,
    },
    /// An entry contradicts itself or another.
    #[error("{entry} {reason}")]
    Entry {
        /// The place in `case.json`.
        entry: String,
        /// What was found wrong.
        reason: String,
    },
}

impl Problem {
    pub(crate) fn entry(list: &str, index: usize, reason: impl Into<String>) -> Self {
        Self::Entry { entry: format!("{list}[{index}]"), reason: reason.into() }
    }
}
