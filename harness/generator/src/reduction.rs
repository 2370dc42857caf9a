//! Reductions and scans as compilers write them, and sequences that only look like one.

use emu_isa::Op::{self, *};
use emu_isa::Operand::{Int, Literal, Sgpr};
use emu_isa::sreg;

use crate::builder::Builder;
use crate::layout::*;

const COMBINING: &[Op] =
    &[v_add_nc_u32, v_mul_lo_u32, v_and_b32, v_or_b32, v_xor_b32, v_min_u32, v_max_u32, v_min_i32, v_max_i32];

impl Builder {
    pub fn wave_reduction(&mut self) {
        let (op, scans, total) = (self.pick_op(COMBINING), self.rng.bool(), self.any_vector());
        let mut steps = Vec::from_iter((0..self.lanes().ilog2()).map(|bit| (op, 1u16 << bit)));
        let flawed = self.rng.usize(..steps.len());
        match self.rng.u32(..8) {
            0 => _ = steps.remove(flawed),
            1 => steps.insert(flawed, steps[flawed]),
            2 => steps[flawed].0 = self.pick_op(COMBINING),
            _ => {}
        }
        self.mask(s_or_saveexec_b64, MASK_TEMP, &[Int(-1)]);
        let inactive = self.pick(&[0, 1, -1]);
        self.vector(v_cndmask_b32, total, &[Int(inactive), total, MASK_TEMP]);
        for (op, distance) in steps {
            if distance == 32 {
                self.vector(v_readlane_b32, SCALAR_TEMP, &[total, Int(31)]);
                self.vector(v_mov_b32, VECTOR_TEMP, &[SCALAR_TEMP]);
            } else {
                let last_of_lower_half = 31 & !(2 * distance - 1) | (distance - 1) << 5;
                let pattern = if scans { last_of_lower_half } else { 31 | distance << 10 };
                self.ds(ds_swizzle_b32, VECTOR_TEMP, &[total], pattern);
            }
            if scans {
                self.enable_upper_halves(distance);
            }
            self.vector(op, total, &[VECTOR_TEMP, total]);
            self.mask(s_mov_b64, EXEC, &[Int(-1)]);
        }
        self.mask(s_mov_b64, EXEC, &[MASK_TEMP]);
        let scalar = self.any_scalar();
        self.vector(v_readlane_b32, scalar, &[total, Int(self.lanes() as i8 - 1)]);
    }

    /// Sets EXEC to the lanes whose number has this bit.
    fn enable_upper_halves(&mut self, bit: u16) {
        let lanes = (0..64).filter(|lane| lane & bit != 0).fold(0u64, |lanes, lane| lanes | 1 << lane);
        for half in 0..self.lanes() as u8 / 32 {
            self.scalar_with(s_mov_b32, Sgpr(sreg::EXEC_LO + half), &[Literal], (lanes >> (32 * half)) as u32);
        }
    }
}
