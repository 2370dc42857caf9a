//! The immediate of an operation that combines an integer of many lanes.

use emu_spirv::spv::{self, GroupOperation};

use super::Op;

/// The operations whose order and grouping do not show, each with its identity and its form for a subgroup.
const COMBINING: [(Op, u32, spv::Op); 9] = [
    (Op::Add, 0, spv::Op::GroupNonUniformIAdd),
    (Op::Mul, 1, spv::Op::GroupNonUniformIMul),
    (Op::And, u32::MAX, spv::Op::GroupNonUniformBitwiseAnd),
    (Op::Or, 0, spv::Op::GroupNonUniformBitwiseOr),
    (Op::Xor, 0, spv::Op::GroupNonUniformBitwiseXor),
    (Op::UMin, u32::MAX, spv::Op::GroupNonUniformUMin),
    (Op::UMax, 0, spv::Op::GroupNonUniformUMax),
    (Op::SMin, i32::MAX as u32, spv::Op::GroupNonUniformSMin),
    (Op::SMax, i32::MIN as u32, spv::Op::GroupNonUniformSMax),
];

/// One of the operations that can combine lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Combiner(u8);

impl Combiner {
    pub fn of(op: Op) -> Option<Self> {
        COMBINING.iter().position(|row| row.0 == op).map(|row| Self(row as u8))
    }

    pub fn op(self) -> Op {
        COMBINING[usize::from(self.0)].0
    }

    pub fn identity(self) -> u32 {
        COMBINING[usize::from(self.0)].1
    }

    pub fn in_subgroup(self) -> spv::Op {
        COMBINING[usize::from(self.0)].2
    }

    /// Whether it shows if a lane is counted twice.
    pub fn counts(self) -> bool {
        matches!(self.op(), Op::Add | Op::Mul | Op::Xor)
    }
}

#[derive(Clone, Copy)]
pub struct Reduction {
    pub combiner: Combiner,
    /// Which lanes each lane combines: all, those up to it, or those before it.
    pub lanes: GroupOperation,
}

impl Reduction {
    pub const KINDS: [GroupOperation; 3] =
        [GroupOperation::Reduce, GroupOperation::InclusiveScan, GroupOperation::ExclusiveScan];

    pub fn encode(self) -> u32 {
        (self.lanes as u32) << 8 | u32::from(self.combiner.0)
    }

    pub fn decode(imm: u32) -> Self {
        Self { combiner: Combiner(imm as u8), lanes: Self::KINDS[imm as usize >> 8] }
    }
}
