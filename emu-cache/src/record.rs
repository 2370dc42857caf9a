//! Guest records: the user's data.

use crate::row::Row;
use crate::{Key, encode};

/// What a guest record describes. The numbers are part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RecordKind {
    /// A shader's code, which many pipelines share.
    Shader = 1,
    /// A draw or dispatch without its bulk data.
    Pipeline = 2,
    /// The device features and options that an emulator ran with. It is neither merged nor exported.
    Host = 3,
}

impl RecordKind {
    pub(crate) fn from_number(number: u8) -> Option<Self> {
        [Self::Shader, Self::Pipeline, Self::Host].into_iter().find(|kind| *kind as u8 == number)
    }
}

/// A guest record. Its key is the hash of all its fields, so equal records are stored once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// What it describes.
    pub kind: RecordKind,
    /// The records that it refers to. Trimming keeps them for as long as it keeps this one.
    pub parts: Vec<Key>,
    /// Its content, which the cache does not interpret.
    pub data: Vec<u8>,
}

impl Record {
    /// The key that the record is stored under.
    pub fn key(&self) -> Key {
        content_key(self.kind as u8, &self.blob())
    }

    fn blob(&self) -> Vec<u8> {
        [&encode(&self.parts), &self.data[..]].concat()
    }

    pub(crate) fn to_row(&self, first_use: i64) -> Row {
        let (kind, blob) = (self.kind as u8, self.blob());
        Row { key: content_key(kind, &blob), kind, stamp: first_use, data: blob.into() }
    }

    /// Gives `None` unless the row is a well-formed record under the key of its own content.
    pub(crate) fn from_row(row: &Row) -> Option<Self> {
        let kind = RecordKind::from_number(row.kind)?;
        let (parts, data) = postcard::take_from_bytes(&row.data).ok()?;
        (content_key(row.kind, &row.data) == row.key).then(|| Self { kind, parts, data: data.to_vec() })
    }
}

fn content_key(kind: u8, blob: &[u8]) -> Key {
    Key(blake3::Hasher::new().update(&[kind]).update(blob).finalize().into())
}
