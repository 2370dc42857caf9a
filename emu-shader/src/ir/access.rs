//! The immediate of an operation that loads, stores or changes memory.

/// What an atomic does to the old value, given its data and a second operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::FromRepr)]
pub enum Atomic {
    #[default]
    Swap,
    /// Stores the data if the old value equals the second operand.
    CompareSwap,
    FloatCompareSwap,
    Add,
    Sub,
    /// The data less the old value.
    ReverseSub,
    /// Subtracts, and stops at 0.
    ClampedSub,
    FloatAdd,
    SMin,
    UMin,
    SMax,
    UMax,
    FloatMin,
    FloatMax,
    And,
    Or,
    Xor,
    /// Clears the data's bits and sets those of the second operand.
    MaskOr,
    /// Counts up, and from the data or beyond it goes to 0.
    Increment,
    /// Counts down, and from 0 or beyond the data goes to the data.
    Decrement,
    /// Subtracts the data if that fits, and otherwise adds the second operand.
    Wrap,
    /// Stores each dword whose top bit is set, without that bit.
    ConditionalSwap,
}

impl Atomic {
    /// Whether it reads a second operand.
    pub fn has_second(self) -> bool {
        matches!(self, Self::CompareSwap | Self::FloatCompareSwap | Self::MaskOr | Self::Wrap)
    }
}

/// The most bytes of LDS that a workgroup can have.
pub const MOST_LDS: u32 = 1 << 16;

/// In the immediate of a store that is [`PATCH`](super::nature::PATCH): another store of another lane writes its dword.
pub const CONTENDED: u32 = 1 << 30;

/// An access at the byte that is its address operand plus `offset`. The sum never wraps.
///
/// Past the end of its memory, each dword loads as 0 and is not stored. Fewer than four bytes load zero-extended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// 1, 2, 4, 8, 12 or 16.
    pub bytes: u32,
    /// Below 65,536.
    pub offset: u32,
    /// The lowest bits of the address count. Otherwise it is rounded down to the size, or to a dword.
    pub unaligned: bool,
    pub atomic: Atomic,
    /// A load that must see what other waves have written.
    pub coherent: bool,
}

impl Access {
    /// The bit of the immediate that holds `coherent`.
    pub const COHERENT: u32 = 1 << 31;

    #[inline]
    pub fn encode(self) -> u32 {
        let flags = u32::from(self.unaligned) << 7 | (u32::from(self.coherent) * Self::COHERENT);
        self.bytes | self.offset << 8 | (self.atomic as u32) << 24 | flags
    }

    #[inline]
    pub fn decode(imm: u32) -> Self {
        Self {
            bytes: imm & 0x7f,
            offset: imm >> 8 & 0xffff,
            unaligned: imm >> 7 & 1 != 0,
            atomic: Atomic::from_repr((imm >> 24 & 31) as usize).unwrap_or_default(),
            coherent: imm & Self::COHERENT != 0,
        }
    }

    #[inline]
    pub fn dwords(self) -> u32 {
        self.bytes.div_ceil(4)
    }
}
