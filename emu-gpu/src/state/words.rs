//! The registers that decide a draw's discrete state, gathered so that one comparison recognises them.

use std::hash::BuildHasher;

use emu_guest::{Field, Registers, Selection, reg};
use rustc_hash::FxBuildHasher;

/// Runs of registers: the first, how many, and the distance between them.
const RUNS: &[(u32, u32, u32)] = &[
    (reg::DB_DEPTH_CONTROL, 8, 1),
    (reg::CB_BLEND0_CONTROL, 8, 1),
    (reg::CB_COLOR0_INFO, 8, reg::COLOR_TARGET_STRIDE),
    (reg::CB_COLOR0_ATTRIB, 8, reg::COLOR_TARGET_STRIDE),
    (reg::CB_TARGET_MASK, 2, 1),
    (reg::DB_Z_INFO, 2, 1),
    (reg::DB_RENDER_CONTROL, 1, 1),
    (reg::DB_DEPTH_VIEW, 2, 1),
    (reg::DB_ALPHA_TO_MASK, 1, 1),
    (reg::SPI_SHADER_COL_FORMAT, 1, 1),
    (reg::PA_SC_AA_CONFIG, 1, 1),
    (reg::PA_SC_AA_MASK_X0Y0_X1Y0, 1, 1),
    (reg::PA_SC_MODE_CNTL_0, 1, 1),
    (reg::PA_SC_CLIPRECT_RULE, 1, 1),
    (reg::PA_SC_CONSERVATIVE_RASTERIZATION_CNTL, 1, 1),
    (reg::VGT_PRIMITIVE_TYPE, 1, 1),
    (reg::VGT_LS_HS_CONFIG, 1, 1),
    (reg::VGT_SHADER_STAGES_EN, 1, 1),
];

const LEN: usize = 49;

const OFFSETS: [u32; LEN] = {
    let mut offsets = [0; LEN];
    let (mut run, mut at) = (0, 0);
    while run < RUNS.len() {
        let (first, count, stride) = RUNS[run];
        let mut index = 0;
        while index < count {
            offsets[at] = first + index * stride;
            (index, at) = (index + 1, at + 1);
        }
        run += 1;
    }
    assert!(at == LEN);
    offsets
};

/// All that [`super::FixedState`] is decoded from, so equal words mean equal state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct StateWords([u32; LEN]);

impl StateWords {
    #[inline]
    pub fn gather(registers: &Registers) -> Self {
        Self(registers.gather(&const { Selection::new(OFFSETS) }))
    }

    pub fn digest(&self) -> u64 {
        FxBuildHasher.hash_one(self.0)
    }

    pub fn get(&self, offset: u32) -> u32 {
        self.0[OFFSETS.iter().position(|&known| known == offset).expect("the register is listed in RUNS")]
    }

    pub fn field(&self, field: Field) -> u32 {
        field.of(self.get(field.dword))
    }

    pub fn flag(&self, field: Field) -> bool {
        self.field(field) != 0
    }
}
