//! What a run must leave behind, and the comparison with what it did.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Image, Region};

/// Bytes that a run must leave in one place.
#[derive(Clone, Debug, PartialEq)]
pub struct Expect {
    /// The place.
    pub target: Target,
    /// The scene's name for it.
    pub name: Option<String>,
    /// What it must begin with.
    pub bytes: Vec<u8>,
    /// The unit of comparison.
    pub element: Element,
    /// The absolute error allowed.
    pub abs: f64,
    /// The error allowed as a share of the expected value.
    pub rel: f64,
    /// How many elements may differ by more.
    pub outliers: u64,
    /// The size of the records that are sorted first, if their order is free.
    pub unordered: Option<usize>,
}

/// A place that a run writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Guest memory at this address.
    Memory(u64),
    /// The image with this base address.
    Image(u64),
}

impl Target {
    /// The bytes from this place to the end of its region or image.
    pub fn bytes<'a>(self, memory: &'a [Region], images: &'a [Image]) -> Option<&'a [u8]> {
        match self {
            Self::Memory(address) => {
                memory.iter().find_map(|region| Some(&region.bytes[region.range(address, 1)?.start..]))
            }
            Self::Image(address) => images.iter().find(|image| image.address == address).map(|image| &*image.bytes),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory(address) => write!(f, "memory {address:#x}"),
            Self::Image(address) => write!(f, "image {address:#x}"),
        }
    }
}

/// The type of the values that are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    /// A byte.
    U8,
    /// An unsigned integer of 16 bits.
    U16,
    /// An unsigned integer of 32 bits.
    U32,
    /// A half float.
    F16,
    /// A float.
    F32,
}

impl Element {
    /// The size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// The number that one element's bytes stand for.
    pub fn value(self, bytes: &[u8]) -> f64 {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
        match self {
            Self::U8 | Self::U16 | Self::U32 => bits.into(),
            Self::F16 => half::f16::from_bits(bits as u16).into(),
            Self::F32 => f32::from_bits(bits).into(),
        }
    }

    /// A value as messages print it.
    pub fn show(self, value: f64) -> String {
        match self {
            Self::U8 | Self::U16 | Self::U32 => format!("{:#x}", value as u32),
            Self::F16 | Self::F32 => format!("{:?}", value as f32),
        }
    }
}

/// How a result differs from an [`Expect`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Mismatch {
    /// The result has too few bytes.
    #[error("{place}: got {got} bytes, want {want}")]
    Short {
        /// The target and its name.
        place: String,
        /// The bytes in the result.
        got: usize,
        /// The bytes that are expected.
        want: usize,
    },
    /// Too many elements differ.
    #[error(
        "{place}: {count} of {total} elements differ ({allowed} allowed), by up to {largest}; \
         the first is element {first} (byte {:#x}): got {}, want {}",
        first * element.size(), element.show(*got), element.show(*want)
    )]
    Values {
        /// The target and its name.
        place: String,
        /// The type of the elements.
        element: Element,
        /// The elements that differ.
        count: u64,
        /// The elements that were compared.
        total: usize,
        /// How many may differ.
        allowed: u64,
        /// The largest difference.
        largest: f64,
        /// The index of the first that differs.
        first: usize,
        /// Its value.
        got: f64,
        /// Its expected value.
        want: f64,
    },
}

impl Expect {
    /// Expects exactly these dwords.
    pub fn exact(target: Target, bytes: Vec<u8>) -> Self {
        Self { target, name: None, bytes, element: Element::U32, abs: 0.0, rel: 0.0, outliers: 0, unordered: None }
    }

    /// Compares the start of `got` with the expected bytes.
    pub fn compare(&self, got: &[u8]) -> Result<(), Mismatch> {
        if got.len() < self.bytes.len() {
            return Err(Mismatch::Short { place: self.place(), got: got.len(), want: self.bytes.len() });
        }
        let Self { element, outliers: allowed, .. } = *self;
        let mut differences = self.differences(got);
        let Some((first, (got, want))) = differences.next() else { return Ok(()) };
        let (count, largest) = differences.fold((1, (got - want).abs()), |(count, largest), (_, (got, want))| {
            (count + 1, largest.max((got - want).abs()))
        });
        if count <= allowed {
            return Ok(());
        }
        let total = self.bytes.len() / element.size();
        Err(Mismatch::Values { place: self.place(), element, count, total, allowed, largest, first, got, want })
    }

    /// Each element that does not match: its index, and the values got and wanted.
    pub fn differences(&self, got: &[u8]) -> impl Iterator<Item = (usize, (f64, f64))> {
        let (got, want) = (self.in_order(&got[..got.len().min(self.bytes.len())]), self.in_order(&self.bytes));
        let size = self.element.size();
        let value = move |bytes: &[u8], index: usize| self.element.value(&bytes[index * size..][..size]);
        let pairs = (0..got.len() / size).map(move |index| (index, (value(&got, index), value(&want, index))));
        pairs.filter(|&(_, (got, want))| !self.matches(got, want))
    }

    /// Whether one element is close enough. An infinity matches only itself.
    pub fn matches(&self, got: f64, want: f64) -> bool {
        got == want
            || (got.is_nan() && want.is_nan())
            || (want.is_finite() && (got - want).abs() <= self.abs + self.rel * want.abs())
    }

    fn in_order<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(size) = self.unordered else { return bytes.into() };
        let mut records: Vec<_> = bytes.chunks(size.max(1)).collect();
        records.sort_unstable();
        records.concat().into()
    }

    /// The target and its name, as messages print them.
    pub fn place(&self) -> String {
        match &self.name {
            Some(name) => format!("{} ({name})", self.target),
            None => self.target.to_string(),
        }
    }
}
