//! Pixel loops that would never end once a discard has emptied EXEC.
//!
//! LLVM 15 tests a uniform condition as `exec & condition`, also in a loop that discards. A quad is emptied long before
//! the guest's wave is, so there the quad follows the condition, as it would beside the pixels that it cannot see.

use emu_guest::reg;

use super::Lifter;
use crate::flow::{Condition, Next, Node};
use crate::ir::{Block, Merge, Op, Value, flag};
use crate::stage::Shape;

impl Lifter<'_, '_> {
    /// Whether the loop at `header` is a discarding pixel shader's, and no branch leaves it for an empty EXEC.
    pub(super) fn may_trap_empty_quad(&mut self, nodes: &[Node], header: Block) -> bool {
        let (Shape::Quad, Merge::Loop(end)) = (self.shape, nodes[header.index()].merge) else { return false };
        let leaves = |mut target: u32| loop {
            match nodes.get(target as usize).filter(|_| target < end.0) {
                Some(&Node { ref code, next: Next::Goto(next), .. }) if code.is_empty() && next > target => {
                    target = next
                }
                node => return node.is_none(),
            }
        };
        let leaves_when_empty = |node: &Node| matches!(node.next, Next::Branch(Condition::AnyExec | Condition::AnyVcc, [_, empty]) if leaves(empty));
        !nodes[header.index()..end.index()].iter().any(leaves_when_empty)
            && self.job.flag(reg::DB_SHADER_CONTROL::KILL_ENABLE)
    }

    /// The condition, if a mask is `exec & condition` and that is uniform.
    pub(super) fn uniform_beside_exec(&self, mask: Value) -> Option<Value> {
        self.b.beside(mask, Op::BoolAnd, self.exec()).filter(|&other| self.b[other].has(flag::UNIFORM))
    }
}
