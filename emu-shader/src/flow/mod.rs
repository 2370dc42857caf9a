//! The guest's control flow: found by decoding what is reachable, then given the structure that SPIR-V needs.
//!
//! This comes before lifting. The few flags that the structure needs are then registers like any other, and SSA is
//! built once, on the final blocks.

mod discover;
mod graph;
mod structure;
#[cfg(test)]
mod tests;
mod turns;

use std::ops::Range;

pub use discover::{Decoded, Discovery, Location, Site};
pub use graph::Graph;
pub use structure::Structurizer;
pub use turns::take_turns;

use crate::ir::Merge;

/// A register of our own that steers control flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steer {
    /// Which of its known targets a computed jump goes to.
    Jump,
    /// Which entry of an irreducible loop is meant.
    Entry,
    /// Which outer construct is being left for, or 0.
    Path,
    /// Whose turn it is, where one invocation carries several waves. It picks the register file, and is not in it.
    Wave,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Scc,
    AnyVcc,
    AnyExec,
    Equals(Steer, u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Next {
    /// The wave ends.
    #[default]
    End,
    Goto(u32),
    /// To the first node if the condition holds.
    Branch(Condition, [u32; 2]),
    /// What follows cannot be decoded; the number picks the fault. It counts only if the lifter gets here.
    Invalid(u32),
}

impl Next {
    pub fn targets(&self) -> &[u32] {
        match self {
            Self::Goto(target) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
            Self::End | Self::Invalid(_) => &[],
        }
    }

    fn targets_mut(&mut self) -> &mut [u32] {
        match self {
            Self::Goto(target) => std::slice::from_mut(target),
            Self::Branch(_, targets) => targets,
            Self::End | Self::Invalid(_) => &mut [],
        }
    }
}

/// A basic block of guest code, or one that we added.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// Done before the code.
    pub steer: Option<(Steer, u32)>,
    /// Indices into the decoded instructions.
    pub code: Range<u32>,
    /// The inlined call that it belongs to; 0 for none.
    pub frame: u32,
    pub next: Next,
    /// It ends the wave, and is copied for each way to it, so that early exits need not join.
    is_short_ending: bool,
    /// It ends in a call that is left out until its target is known.
    pub steps_over_call: bool,
    /// Set by the structurizer.
    pub merge: Merge,
}

impl Node {
    fn going(next: Next) -> Self {
        Self { next, ..Self::default() }
    }
}
