//! The V#.

use emu_isa::Isa;
use serde::{Deserialize, Serialize};

use crate::{Field, Format, Select};

/// A V#: where a buffer is and how its elements are addressed and converted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BufferDescriptor(pub [u32; 4]);

impl BufferDescriptor {
    /// Bits 31:0 of the address.
    pub const BASE_LO: Field = Field::new(0, 0, 32);
    /// Bits 47:32 of the address.
    pub const BASE_HI: Field = Field::new(1, 0, 16);
    /// Bytes from one record to the next.
    pub const STRIDE: Field = Field::new(1, 16, 14);
    /// Records are interleaved, `INDEX_STRIDE` at a time.
    pub const SWIZZLE_ENABLE: Field = Field::new(1, 31, 1);
    /// Records, or bytes where the stride is 0.
    pub const NUM_RECORDS: Field = Field::new(2, 0, 32);
    /// See [`Select::decode`].
    pub const DST_SEL: Field = Select::ALL;
    /// See [`Format::of_buffer`]. On gfx7 it spans NUM_FORMAT and DATA_FORMAT.
    pub const FORMAT: Field = Field::new(3, 12, 7);
    /// gfx7: a swizzled element has `2 << n` bytes. On RDNA it has 4.
    pub const ELEMENT_SIZE: Field = Field::new(3, 19, 2);
    /// `8 << n` records are interleaved.
    pub const INDEX_STRIDE: Field = Field::new(3, 21, 2);
    /// The lane's number is added to the index.
    pub const ADD_TID_ENABLE: Field = Field::new(3, 23, 1);
    /// RDNA: the range check. 0 index and offset, 1 index, 2 only for no records, 3 raw bytes.
    pub const OOB_SELECT: Field = Field::new(3, 28, 2);
    /// 0 in a V#.
    pub const TYPE: Field = Field::new(3, 30, 2);

    /// One of the fields above.
    #[inline]
    pub const fn get(&self, field: Field) -> u32 {
        field.get(&self.0)
    }

    /// The first byte.
    #[inline]
    pub const fn address(&self) -> u64 {
        self.get(Self::BASE_LO) as u64 | (self.get(Self::BASE_HI) as u64) << 32
    }

    /// Bytes from one record to the next.
    #[inline]
    pub const fn stride(&self) -> u32 {
        self.get(Self::STRIDE)
    }

    /// Records, or bytes where the stride is 0.
    #[inline]
    pub const fn num_records(&self) -> u32 {
        self.get(Self::NUM_RECORDS)
    }

    /// The bytes that its records span.
    #[inline]
    pub const fn size(&self, isa: Isa) -> u64 {
        let raw = isa.is_rdna() && self.get(Self::OOB_SELECT) == 3 && self.get(Self::SWIZZLE_ENABLE) == 0;
        let unit = if raw || self.stride() == 0 { 1 } else { self.stride() };
        self.num_records() as u64 * unit as u64
    }

    /// The format of its elements, if it names one.
    pub fn format(&self, isa: Isa) -> Option<Format> {
        Format::of_buffer(isa, self.get(Self::FORMAT))
    }

    /// What a formatted load puts in each component.
    pub fn selects(&self) -> [Select; 4] {
        Select::decode(self.get(Self::DST_SEL))
    }
}
