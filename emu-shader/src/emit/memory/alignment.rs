//! Proves more about an address than the builder knows: a tighter bound, and alignment across loops.

use crate::emit::Emitter;
use crate::ir::{Op, Value};
use crate::stage::Shape;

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

    /// The most that a value can be, going by up to `depth` operations that lead to it.
    pub(super) fn upper_bound(&self, value: Value, depth: u32) -> u32 {
        let (bits, args) = (self.function.possible_bits(value), self.function.args(value));
        let operand = |index: usize| self.upper_bound(args[index], depth - 1);
        let count = || self.function.as_const(args[1]).filter(|&count| count < 32);
        let computed = match (self.function[value].op, self.waves.shape) {
            (Op::ThreadId, Shape::Workgroup(size)) => Some(size[self.function[value].imm as usize] - 1),
            _ if depth == 0 => None,
            (Op::Add | Op::Or, _) => operand(0).checked_add(operand(1)),
            (Op::Mul, _) => operand(0).checked_mul(operand(1)),
            (Op::Shl, _) => count().and_then(|count| operand(0).checked_mul(1 << count)),
            (Op::Shr, _) => count().map(|count| operand(0) >> count),
            (Op::And | Op::UMin, _) => Some(operand(0).min(operand(1))),
            _ => None,
        };
        computed.map_or(bits, |most| most.min(bits))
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
        for round in 0..ROUNDS {
            let mut changed = round == 0;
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
                let before = std::mem::replace(&mut self.memory.zeros[value.index()], proven as u8);
                changed |= before != proven as u8 && self.function[value].op == Op::Phi;
            }
            if !changed {
                return;
            }
        }
        self.memory.zeros.fill(0);
    }
}
