//! Which blocks dominate the one being worked on.

use super::{Block, Function};

/// The path from the entry to one block in the dominator tree. Moving to a nearby block is cheap.
#[derive(Default)]
pub struct Dominators {
    on_path: Vec<bool>,
    current: Block,
}

impl Dominators {
    pub fn reset(&mut self, blocks: usize) {
        self.on_path.clear();
        self.on_path.resize(blocks, false);
        self.on_path[0] = true;
        self.current = Block::ENTRY;
    }

    #[inline]
    pub fn current(&self) -> Block {
        self.current
    }

    /// Whether `block` dominates the current block.
    #[inline]
    pub fn reach(&self, block: Block) -> bool {
        self.on_path[block.index()]
    }

    pub fn move_to(&mut self, function: &Function, block: Block) {
        let (mut old, mut new) = (self.current, block);
        while old != new {
            let later = if old > new { (&mut old, false) } else { (&mut new, true) };
            self.on_path[later.0.index()] = later.1;
            *later.0 = function[*later.0].dominator;
        }
        self.current = block;
    }

    /// The nearest block that dominates both.
    pub fn common(function: &Function, one: Block, other: Block) -> Block {
        common_dominator(one, other, |block| function[block].dominator)
    }
}

/// The nearest node that dominates both, where each node comes after its `dominator`.
#[inline]
pub fn common_dominator<Node: Copy + Ord>(mut one: Node, mut other: Node, dominator: impl Fn(Node) -> Node) -> Node {
    while one != other {
        let later = if one > other { &mut one } else { &mut other };
        *later = dominator(*later);
    }
    one
}
