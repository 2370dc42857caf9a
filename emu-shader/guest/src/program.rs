//! Hardware stages, and the programs that a draw or dispatch runs.

use std::fmt;

use emu_isa::{Isa, WaveSize};
use serde::{Deserialize, Serialize};

use crate::reg::{self, VGT_SHADER_STAGES_EN as stages};
use crate::{Field, Registers};

/// A hardware stage. A merged stage of RDNA goes by its second half: `Hs` or `Gs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Compute.
    Cs,
    /// The vertex shader before a hull shader.
    Ls,
    /// Hull.
    Hs,
    /// The vertex or domain shader before a geometry shader.
    Es,
    /// Geometry, and every NGG program.
    Gs,
    /// The last stage before the rasterizer: a vertex, domain or copy shader.
    Vs,
    /// Pixel.
    Ps,
}

impl Stage {
    /// The stages of a draw, in pipeline order.
    pub const GRAPHICS: [Self; 6] = [Self::Ls, Self::Hs, Self::Es, Self::Gs, Self::Vs, Self::Ps];

    /// The hardware's name, such as `ps`.
    pub const fn name(self) -> &'static str {
        ["cs", "ls", "hs", "es", "gs", "vs", "ps"][self as usize]
    }

    /// The offset of the stage's own PGM_LO register. PGM_HI follows it.
    pub const fn pgm_lo(self) -> u32 {
        match self {
            Self::Cs => reg::COMPUTE_PGM_LO,
            Self::Ls => reg::SPI_SHADER_PGM_LO_LS,
            Self::Hs => reg::SPI_SHADER_PGM_LO_HS,
            Self::Es => reg::SPI_SHADER_PGM_LO_ES,
            Self::Gs => reg::SPI_SHADER_PGM_LO_GS,
            Self::Vs => reg::SPI_SHADER_PGM_LO_VS,
            Self::Ps => reg::SPI_SHADER_PGM_LO_PS,
        }
    }

    /// RDNA: the bit that gives the stage's waves 32 lanes.
    #[inline]
    pub const fn wave32_flag(self) -> Field {
        match self {
            Self::Cs => reg::COMPUTE_DISPATCH_INITIATOR::CS_W32_EN,
            Self::Ls | Self::Hs => stages::HS_W32_EN,
            Self::Es | Self::Gs => stages::GS_W32_EN,
            Self::Vs => stages::VS_W32_EN,
            Self::Ps => reg::SPI_PS_IN_CONTROL::PS_W32_EN,
        }
    }

    /// Whether a draw runs this stage.
    #[inline]
    pub fn is_active(self, isa: Isa, registers: &Registers) -> bool {
        let rdna = isa.is_rdna();
        let ngg = rdna && registers.flag(stages::PRIMGEN_EN);
        match self {
            Self::Cs => false,
            Self::Ls => !rdna && registers.flag(stages::LS_EN),
            Self::Hs => registers.flag(stages::HS_EN),
            Self::Es => !rdna && registers.flag(stages::ES_EN),
            Self::Gs => ngg || registers.flag(stages::GS_EN),
            Self::Vs => !ngg,
            Self::Ps => registers.address(reg::SPI_SHADER_PGM_LO_PS, reg::SPI_SHADER_PGM_HI_PS) != 0,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Where a stage's code is, and which registers launch it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Program {
    /// The hardware stage.
    pub stage: Stage,
    /// The first instruction.
    pub address: u64,
    /// The offset of the PGM_LO register that gave `address`: for a merged stage, that of its first half.
    pub pgm_lo: u32,
    /// The offset of its RSRC1 register.
    pub rsrc1: u32,
    /// The offset of its RSRC2 register.
    pub rsrc2: u32,
    /// The offset of its first user data register.
    pub user_data: u32,
    /// RDNA's LS-HS or ES-GS in one program. Its user SGPRs start at `s8`.
    pub merged: bool,
    /// A merged `Gs` that exports its own vertices and primitives.
    pub ngg: bool,
    /// The lanes in each of its waves.
    pub wave: WaveSize,
}

impl Program {
    /// The program that the registers name for `stage`, whether or not it is active.
    ///
    /// A dispatch's wave size comes from COMPUTE_DISPATCH_INITIATOR, so write the packet's value to that register.
    #[inline]
    pub fn new(isa: Isa, registers: &Registers, stage: Stage) -> Self {
        let rdna = isa.is_rdna();
        let own = stage.pgm_lo();
        let pgm_lo = match stage {
            Stage::Hs if rdna => Stage::Ls.pgm_lo(),
            Stage::Gs if rdna => Stage::Es.pgm_lo(),
            _ => own,
        };
        let (rsrc1, user_data) = match stage {
            Stage::Cs => (reg::COMPUTE_PGM_RSRC1, reg::COMPUTE_USER_DATA_0),
            _ => (own + 2, own + 4),
        };
        Self {
            stage,
            address: registers.address(pgm_lo, pgm_lo + 1),
            pgm_lo,
            rsrc1,
            rsrc2: rsrc1 + 1,
            user_data,
            merged: pgm_lo != own,
            ngg: rdna && stage == Stage::Gs && registers.flag(stages::PRIMGEN_EN),
            wave: if rdna && registers.flag(stage.wave32_flag()) { WaveSize::W32 } else { WaveSize::W64 },
        }
    }

    /// The program of a dispatch.
    #[inline]
    pub fn of_dispatch(isa: Isa, registers: &Registers) -> Self {
        Self::new(isa, registers, Stage::Cs)
    }

    /// The programs of a draw, in pipeline order. A pixel shader at address 0 is absent.
    #[inline]
    pub fn of_draw(isa: Isa, registers: &Registers) -> impl Iterator<Item = Self> + '_ {
        let active = Stage::GRAPHICS.into_iter().filter(move |stage| stage.is_active(isa, registers));
        active.map(move |stage| Self::new(isa, registers, stage))
    }

    /// The SGPR that takes the first user data register.
    pub const fn first_user_sgpr(&self) -> u32 {
        if self.merged { 8 } else { 0 }
    }

    /// For a merged stage, the offset of the pair of registers that fill `s[0:1]`.
    pub const fn user_data_address(&self) -> Option<u32> {
        match (self.merged, self.stage) {
            (true, Stage::Hs) => Some(reg::SPI_SHADER_USER_DATA_ADDR_LO_HS),
            (true, _) => Some(reg::SPI_SHADER_USER_DATA_ADDR_LO_GS),
            (false, _) => None,
        }
    }

    /// How many user data registers reach SGPRs, given the value of RSRC2.
    pub const fn user_sgprs(&self, isa: Isa, rsrc2: u32) -> u32 {
        let wide = isa.is_rdna() && !matches!(self.stage, Stage::Cs);
        let (high, most) = if wide { (reg::rsrc2::USER_SGPR_MSB.of(rsrc2), 32) } else { (0, 16) };
        let count = reg::rsrc2::USER_SGPR.of(rsrc2) | high << 5;
        if count < most { count } else { most }
    }
}
