//! The one row type of both files.

use std::sync::Arc;

use twox_hash::XxHash3_128;

use crate::{Key, limits};

/// Which of a cache's two files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Guest,
    Derived,
}

impl Role {
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Guest => "guest.db",
            Self::Derived => "derived.db",
        }
    }

    /// SQLite's `application_id`.
    pub fn application_id(self) -> u32 {
        u32::from_be_bytes(match self {
            Self::Guest => *b"G2VG",
            Self::Derived => *b"G2VD",
        })
    }

    pub fn blob_limit(self) -> u64 {
        match self {
            Self::Guest => limits::RECORD_BYTES,
            Self::Derived => limits::DERIVED_BYTES,
        }
    }
}

/// The `kind` of every row of derived data.
pub(crate) const DERIVED_KIND: u8 = 0;

pub(crate) type Checksum = [u8; 16];

#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub key: Key,
    pub kind: u8,
    /// Microseconds since 1970: a guest record's first use, or derived data's last.
    pub stamp: i64,
    pub data: Arc<[u8]>,
}

impl Row {
    /// Covers the key too, so that a damaged index cannot hand out another entry's blob.
    ///
    /// Derived data is read while a draw waits and never comes from someone else, so it gets the quicker hash.
    pub fn checksum(&self) -> Checksum {
        if self.kind != DERIVED_KIND {
            return self.strong_checksum();
        }
        (XxHash3_128::oneshot(&self.key.0).rotate_left(1) ^ XxHash3_128::oneshot(&self.data)).to_le_bytes()
    }

    /// The format allows derived data either checksum.
    pub fn has_checksum(&self, checksum: Checksum) -> bool {
        self.checksum() == checksum || self.kind == DERIVED_KIND && self.strong_checksum() == checksum
    }

    fn strong_checksum(&self) -> Checksum {
        let mut hasher = blake3::Hasher::new();
        Key(hasher.update(&self.key.0).update(&[self.kind]).update(&self.data).finalize().into()).prefix()
    }
}
