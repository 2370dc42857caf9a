//! The blocks that run between a branch and the point where its two ways are sure to have met.

use std::ops::Range;

use crate::ir::{Block, Exit, Function, Merge};

#[derive(Clone, Default)]
pub struct Region {
    /// The block after the branch or, if the branch may leave a loop, the header of the outermost such loop.
    pub start: Block,
    /// Where the ways meet, unless one ends the wave first.
    pub meeting: Block,
    /// The same, but past the last block if one may.
    pub end: Block,
    /// The blocks that some lanes may reach one way and some the other.
    joins: Range<u32>,
}

/// A loop, from its header to its merge.
#[derive(Clone, Copy)]
pub struct Loop {
    pub header: Block,
    pub end: Block,
}

const NO_LOOP: Loop = Loop { header: Block::ENTRY, end: Block(u32::MAX) };

#[derive(Default)]
pub struct Regions {
    /// By block that ends in a branch.
    pub of: Vec<Region>,
    /// By block, the innermost loop that it is laid out in. Outside loops, one that never ends.
    pub around: Vec<Loop>,
    joins: Vec<Block>,
}

impl Regions {
    /// Gives up if it would look at more blocks than `budget`, which it lessens.
    pub fn run(&mut self, function: &Function, budget: &mut usize) -> Option<()> {
        self.of.clear();
        self.of.resize(function.blocks.len(), Region::default());
        self.around.clear();
        self.joins.clear();
        let mut around = NO_LOOP;
        for block in function.block_ids() {
            if block == around.end {
                around = self.outer(around);
            }
            if let Merge::Loop(end) = function[block].merge {
                around = Loop { header: block, end };
            }
            self.around.push(around);
            if let Exit::Branch(..) = function[block].exit {
                self.of[block.index()] = self.region(function, block, budget)?;
            }
        }
        Some(())
    }

    pub fn outer(&self, inner: Loop) -> Loop {
        self.around[inner.header.index() - 1]
    }

    pub fn joins(&self, branch: Block) -> &[Block] {
        let Range { start, end } = self.of[branch.index()].joins;
        &self.joins[start as usize..end as usize]
    }

    fn region(&mut self, function: &Function, branch: Block, budget: &mut usize) -> Option<Region> {
        let next = Block(branch.0 + 1);
        let own_end = if let Merge::If(end) = function[branch].merge { end } else { next };
        let (first_join, mut start, mut end, mut returns) = (self.joins.len(), next, own_end, false);
        self.joins.push(own_end);
        let (mut at, mut rest) = (branch, next);
        while at < end {
            *budget = budget.checked_sub(1)?;
            returns |= function[at].exit == Exit::Return;
            let mut following = Block(at.0 + 1);
            for &target in function[at].exit.targets() {
                if target < start && target <= branch {
                    // Round the loop: what comes before the branch may now leave it too.
                    (start, rest, following) = (target, rest.max(following), target);
                } else if target > end || (branch..own_end).contains(&at) && target > own_end {
                    self.joins.push(target);
                    end = end.max(target);
                }
            }
            at = if following > branch { following.max(rest) } else { following };
        }
        let meeting = end;
        let end = if returns { Block(function.blocks.len() as u32) } else { end };
        Some(Region { start, meeting, end, joins: first_join as u32..self.joins.len() as u32 })
    }
}
