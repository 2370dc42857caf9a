//! What can go wrong with a cache's files.

use std::path::{Path, PathBuf};

use rusqlite::{ErrorCode, ffi};

/// The result of an operation on a cache.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a cache's file could not be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A later release wrote the file. It is left untouched.
    #[error("{path}: format version {found} is newer than version {}, which this release reads", crate::FORMAT_VERSION)]
    NewerVersion {
        /// The file or folder.
        path: PathBuf,
        /// The file's format version.
        found: u32,
    },
    /// The file is not a file of guest records.
    #[error("{path}: not a file of guest records")]
    NotGuestRecords {
        /// The file or folder.
        path: PathBuf,
    },
    /// The file is damaged. It is repaired as soon as no other process holds it.
    #[error("{path}: damaged ({reason})")]
    Damaged {
        /// The file or folder.
        path: PathBuf,
        /// What was found wrong.
        reason: String,
    },
    /// Another process has held the file's lock for too long.
    #[error("{path}: locked by another process")]
    Locked {
        /// The file or folder.
        path: PathBuf,
    },
    /// The system refused: a full disk, a read-only folder, a missing file.
    #[error("{path}: {reason}")]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What was found wrong.
        reason: String,
    },
    /// The input is past one of the [`limits`](crate::limits).
    #[error("{what} has {bytes} bytes, and the limit is {limit}")]
    TooLarge {
        /// What is too large.
        what: String,
        /// Its size.
        bytes: u64,
        /// The most bytes that are allowed.
        limit: u64,
    },
    /// The operation needs files, and this cache has none.
    #[error("the cache is only in memory")]
    InMemory,
}

impl Error {
    pub(crate) fn damaged(path: &Path, reason: impl ToString) -> Self {
        Self::Damaged { path: path.to_owned(), reason: reason.to_string() }
    }

    pub(crate) fn read_only(path: &Path) -> Self {
        Self::Io { path: path.to_owned(), reason: "the file or its folder is read-only".to_owned() }
    }

    pub(crate) fn is_damage(&self) -> bool {
        matches!(self, Self::Damaged { .. })
    }
}

/// Names the file that a failure is about.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for std::io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| Error::Io { path: path.to_owned(), reason: error.to_string() })
    }
}

impl<T> At<T> for rusqlite::Result<T> {
    /// Our statements are fixed, so whatever the system did not cause comes from the file's bytes. That includes
    /// a plain "read-only", which SQLite answers to a damaged header; permissions are checked when a file is opened.
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| match error.sqlite_error_code() {
            // SQLite counts a read past the end of a file among the system's failures.
            _ if extended_code(&error) == Some(ffi::SQLITE_IOERR_SHORT_READ) => {
                Error::damaged(path, "the file is cut off")
            }
            Some(ErrorCode::ReadOnly) if extended_code(&error) != Some(ffi::SQLITE_READONLY) => Error::read_only(path),
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked | ErrorCode::FileLockingProtocolFailed) => {
                Error::Locked { path: path.to_owned() }
            }
            Some(
                ErrorCode::DiskFull
                | ErrorCode::CannotOpen
                | ErrorCode::PermissionDenied
                | ErrorCode::SystemIoFailure
                | ErrorCode::OutOfMemory,
            ) => Error::Io { path: path.to_owned(), reason: error.to_string() },
            _ => Error::damaged(path, error),
        })
    }
}

fn extended_code(error: &rusqlite::Error) -> Option<i32> {
    error.sqlite_error().map(|error| error.extended_code.get())
}
