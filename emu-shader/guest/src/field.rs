//! Bit fields of registers and descriptors.

use serde::{Deserialize, Serialize};

/// A run of bits in one dword of a descriptor, or in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// The dword's index in a descriptor, or the register's offset.
    pub dword: u32,
    /// The lowest bit.
    pub shift: u32,
    /// The number of bits, from 1 to 32.
    pub width: u32,
}

impl Field {
    /// `width` bits of `dword`, from bit `shift` upwards.
    pub const fn new(dword: u32, shift: u32, width: u32) -> Self {
        Self { dword, shift, width }
    }

    /// The field's bits, in place.
    #[inline]
    pub const fn mask(self) -> u32 {
        (u32::MAX >> (32 - self.width)) << self.shift
    }

    /// The field's value, given the dword that holds it.
    #[inline]
    pub const fn of(self, dword: u32) -> u32 {
        (dword & self.mask()) >> self.shift
    }

    /// The field's value as a two's complement number, given the dword that holds it.
    #[inline]
    pub const fn signed(self, dword: u32) -> i32 {
        ((dword << (32 - self.shift - self.width)) as i32) >> (32 - self.width)
    }

    /// The field's value, given the whole descriptor.
    #[inline]
    pub const fn get(self, descriptor: &[u32]) -> u32 {
        self.of(descriptor[self.dword as usize])
    }

    /// `dword` with this field replaced by `value`.
    #[inline]
    pub const fn with(self, dword: u32, value: u32) -> u32 {
        dword & !self.mask() | (value << self.shift) & self.mask()
    }

    /// The same field, `dwords` further on: in the register of another target, viewport or stage.
    #[inline]
    pub const fn plus(self, dwords: u32) -> Self {
        Self { dword: self.dword + dwords, ..self }
    }
}

/// What a descriptor's DST_SEL field puts in one component of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Select {
    /// The constant 0.
    Zero,
    /// The constant 1, as a float or an integer according to the format.
    One,
    /// This channel of the data, from 0 to 3.
    Channel(u8),
}

impl Select {
    /// All four DST_SEL fields, which lie at the same place in a V# and in a T#.
    pub const ALL: Field = Field::new(3, 0, 12);
    /// Each component takes its own channel.
    pub const IDENTITY: [Self; 4] = [Self::Channel(0), Self::Channel(1), Self::Channel(2), Self::Channel(3)];

    /// Decodes the value of [`Self::ALL`]. The reserved codes read as zero.
    #[inline]
    pub fn decode(bits: u32) -> [Self; 4] {
        [0, 3, 6, 9].map(|shift| match bits >> shift & 7 {
            1 => Self::One,
            code @ 4.. => Self::Channel(code as u8 - 4),
            _ => Self::Zero,
        })
    }
}
