//! Proves addresses aligned across loops, where the builder knows nothing of a phi's bits.

use crate::emit::Emitter;
use crate::ir::{Op, Value};

/// No access cares for more than this many zero bits.
pub(super) const MOST_ZEROS: u32 = 4;
/// The passes over the code, after which nothing is taken as proven.
const ROUNDS: u32 = 12;

impl Emitter<'_, '_> {
    /// How many of a value's lowest bits are zero. It looks harder if the builder knows of fewer than `wanted`.
    #[inline]
    pub(super) fn low_zeros(&mut self, value: Value, wanted: u32) -> u32 {
        let known = self.function.possible_bits(value).trailing_zeros().min(MOST_ZEROS);
        if known >= wanted || self.function.phis.is_empty() {
            return known;
        } else if self.memory.zeros.is_empty() {
            self.prove_zeros();
        }
        self.zeros_so_far(value)
    }

    fn zeros_so_far(&self, value: Value) -> u32 {
        let inst = &self.function[value];
        let known = self.function.possible_bits(value).trailing_zeros().min(MOST_ZEROS);
        if inst.op == Op::Const { known } else { known.max(self.memory.zeros[value.index()].into()) }
    }

    /// Starts from the belief that all is aligned, and weakens that until it holds.
    #[cold]
    fn prove_zeros(&mut self) {
        self.memory.zeros.resize(self.function.value_count(), MOST_ZEROS as u8);
        for _ in 0..ROUNDS {
            let mut changed = false;
            for &value in &self.schedule.order {
                let args = self.function.args(value);
                let zeros = |index: usize| self.zeros_so_far(args[index]);
                let proven = match self.function[value].op {
                    Op::Phi | Op::Add | Op::Sub | Op::Or | Op::Xor | Op::UMin | Op::UMax => {
                        (0..args.len()).map(zeros).min().unwrap_or(0)
                    }
                    Op::Select => zeros(1).min(zeros(2)),
                    Op::And => zeros(0).max(zeros(1)),
                    Op::Mul => (zeros(0) + zeros(1)).min(MOST_ZEROS),
                    Op::Shl => (zeros(0) + self.function.as_const(args[1]).unwrap_or(0) % 32).min(MOST_ZEROS),
                    Op::HostBroadcast | Op::HostShuffle => zeros(0),
                    _ => 0,
                };
                changed |= std::mem::replace(&mut self.memory.zeros[value.index()], proven as u8) != proven as u8;
            }
            if !changed {
                return;
            }
        }
        self.memory.zeros.fill(0);
    }
}
