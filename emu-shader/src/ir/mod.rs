//! The intermediate code: SSA over structured blocks, with the guest's exact wave meaning.
//!
//! Every value exists in every lane of the wave, and every branch is taken by the whole wave. EXEC is a boolean
//! like any other: a vector write is a `Select` on it, and an effect takes it as its mask.

mod access;
mod bdd;
mod builder;
mod by_lane;
mod dominators;
mod evaluate;
mod fold;
mod function;
mod image;
mod masks;
mod numbering;
mod op;
mod print;
mod projections;
mod reduction;

pub use access::{Access, Atomic, CONTENDED, MOST_LDS};
pub use bdd::{Bdd, Bdds};
pub use builder::{Builder, IntoValue};
pub use by_lane::{evaluate_in_lanes, ids_in_wave};
pub use dominators::{Dominators, common_dominator};
pub use evaluate::{evaluate, gcd};
pub use function::{Block, BlockData, Exit, Function, HELD, Inst, Merge, Value, flag};
pub use image::{Sampling, Usage, number_code, number_of_code};
pub use op::{Class, Emit, Op, Owner, nature};
pub use projections::Projection;
pub use reduction::{Combiner, Reduction};

/// What an [`Op::Barrier`] orders, in its immediate.
pub mod barrier {
    /// LDS.
    pub const LDS: u32 = 1;
    /// Buffers and images.
    pub const GLOBAL: u32 = 2;
    /// Only the invocations of one subgroup meet.
    pub const SUBGROUP: u32 = 4;
}
