//! Keys, and the serialisation that they and the stored values share.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A blake3 hash that names a record or an entry of derived data.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(pub [u8; 32]);

/// The first half of a key, which the variants of one entry share.
pub(crate) type Prefix = [u8; 16];

impl Key {
    /// Hashes `value` field by field, so padding never counts. `domain` keeps different uses of equal values apart.
    pub fn of(domain: &str, value: &(impl Serialize + ?Sized)) -> Self {
        Self::of_bytes(domain, &encode(value))
    }

    /// Hashes raw bytes, such as a shader's code.
    pub fn of_bytes(domain: &str, bytes: &[u8]) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&(domain.len() as u64).to_le_bytes()).update(domain.as_bytes()).update(bytes);
        Self(hasher.finalize().into())
    }

    pub(crate) fn prefix(&self) -> Prefix {
        std::array::from_fn(|index| self.0[index])
    }

    /// The key that has this one's prefix and then `suffix`.
    pub(crate) fn with_suffix(mut self, suffix: Prefix) -> Self {
        self.0[size_of::<Prefix>()..].copy_from_slice(&suffix);
        self
    }
}

impl fmt::Display for Key {
    /// Prints 64 hex digits, or as many as the precision asks for.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&blake3::Hash::from_bytes(self.0).to_hex())
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Key({self:.16})")
    }
}

impl std::str::FromStr for Key {
    type Err = blake3::HexError;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        blake3::Hash::from_hex(hex).map(|hash| Self(hash.into()))
    }
}

/// Serialises a value field by field, in postcard's stable wire format.
///
/// # Panics
/// If the type cannot be written in that format, such as a sequence of unknown length.
pub fn encode(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    postcard::to_stdvec(value).expect("the type has a postcard form")
}

/// Reads what [`encode`] wrote. Gives `None` unless `bytes` is exactly one `T`.
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => Some(value),
        _ => None,
    }
}
