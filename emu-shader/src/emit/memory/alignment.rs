//! Proves more about an address than the builder knows: a tighter bound, and alignment across loops.

use smallvec::SmallVec;

use crate::emit::Emitter;
use crate::ir::{Op, Value};
use crate::stage::Shape;

/// No access cares for more than this many zero bits.
pub(super) const MOST_ZEROS: u32 = 4;
/// The passes over the code, after which nothing is taken as proven.
const ROUNDS: u32 = 12;
const UNSEEN: u8 = u8::MAX;

impl Emitter<'_, '_> {
    /// How many of a value's lowest bits are zero. It looks harder if the builder knows of fewer than `wanted`.
    #[inline]
    pub(super) fn low_zeros(&mut self, value: Value, wanted: u32) -> u32 {
        let known = self.function.possible_bits(value).trailing_zeros().min(MOST_ZEROS);
        if known >= wanted || self.function.phis.is_empty() {
            return known;
        }
        self.prove_zeros(value);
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
        if passes_zeros_on(inst.op) { known.max(self.memory.zeros[value.index()].into()) } else { known }
    }

    /// Starts from the belief that all that leads to an address is aligned, and weakens that until it holds.
    fn prove_zeros(&mut self, address: Value) {
        self.memory.zeros.resize(self.function.value_count(), UNSEEN);
        let (mut leading, mut pending) =
            (SmallVec::<[Value; 32]>::new(), SmallVec::<[Value; 32]>::from_elem(address, 1));
        while let Some(value) = pending.pop() {
            let (op, zeros) = (self.function[value].op, &mut self.memory.zeros[value.index()]);
            if *zeros == UNSEEN && passes_zeros_on(op) {
                *zeros = MOST_ZEROS as u8;
                if self.function.possible_bits(value).trailing_zeros() < MOST_ZEROS {
                    leading.push(value);
                    pending.extend_from_slice(&self.function.args(value)[usize::from(op == Op::Select)..]);
                }
            }
        }
        leading.sort_unstable();
        for _ in 0..ROUNDS {
            let mut changed = false;
            for &value in &leading {
                let args = self.function.args(value);
                let zeros = |index: usize| self.zeros_so_far(args[index]);
                let proven = match self.function[value].op {
                    Op::Select => zeros(1).min(zeros(2)),
                    Op::And => zeros(0).max(zeros(1)),
                    Op::Mul => (zeros(0) + zeros(1)).min(MOST_ZEROS),
                    Op::Shl => (zeros(0) + self.function.as_const(args[1]).unwrap_or(0) % 32).min(MOST_ZEROS),
                    Op::HostBroadcast | Op::HostShuffle => zeros(0),
                    _ => (0..args.len()).map(zeros).min().unwrap_or(0),
                };
                let before = std::mem::replace(&mut self.memory.zeros[value.index()], proven as u8);
                changed |= before != proven as u8;
            }
            if !changed {
                return;
            }
        }
        leading.iter().for_each(|value| self.memory.zeros[value.index()] = 0);
    }
}

fn passes_zeros_on(op: Op) -> bool {
    matches!(op, Op::Phi | Op::Add | Op::Sub | Op::Or | Op::Xor | Op::UMin | Op::UMax | Op::Select)
        || matches!(op, Op::And | Op::Mul | Op::Shl | Op::HostBroadcast | Op::HostShuffle)
}
