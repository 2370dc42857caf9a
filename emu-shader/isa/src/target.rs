//! What machine code is written for.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Isa {
    /// GCN 2, the PS4.
    #[serde(rename = "gfx7")]
    Gfx7,
    /// The PS4 Pro: gfx7 plus 16-bit, packed, SDWA and DPP forms.
    #[serde(rename = "neo")]
    Neo,
    /// Desktop RDNA 2, plus the multiply-adds that the PS5 keeps from gfx10.1.
    #[serde(rename = "gfx10.3")]
    Gfx10_3,
    /// The PS5, nearest to LLVM's gfx1013.
    #[serde(rename = "ps5")]
    Ps5,
}

impl Isa {
    /// Every instruction set.
    pub const ALL: [Self; 4] = [Self::Gfx7, Self::Neo, Self::Gfx10_3, Self::Ps5];

    /// The name in captures and on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Gfx7 => "gfx7",
            Self::Neo => "neo",
            Self::Gfx10_3 => "gfx10.3",
            Self::Ps5 => "ps5",
        }
    }

    /// Whether encodings, registers and descriptors are those of RDNA.
    pub const fn is_rdna(self) -> bool {
        matches!(self, Self::Gfx10_3 | Self::Ps5)
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is not that of an [`Isa`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown instruction set {0:?}: expected gfx7, neo, gfx10.3 or ps5")]
pub struct UnknownIsa(String);

impl FromStr for Isa {
    type Err = UnknownIsa;

    fn from_str(name: &str) -> Result<Self, UnknownIsa> {
        Self::ALL.into_iter().find(|isa| isa.name() == name).ok_or_else(|| UnknownIsa(name.to_owned()))
    }
}

/// The number of lanes in a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum WaveSize {
    /// RDNA only. A lane mask is one scalar register.
    W32,
    /// A lane mask is a pair of scalar registers.
    W64,
}

impl WaveSize {
    /// 32 or 64.
    pub const fn lanes(self) -> u32 {
        match self {
            Self::W32 => 32,
            Self::W64 => 64,
        }
    }
}
