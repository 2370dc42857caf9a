//! Labels, branches and phis, and the `if` around a masked operation.

use emu_spirv::{Id, spv};
use smallvec::SmallVec;

use super::Emitter;
use super::values::Ids;
use crate::error::Result;
use crate::ir::{Block, Class, Exit, Merge, Op, Value};
use crate::stage::Abi;

#[derive(Default)]
pub(super) struct Blocks {
    /// By block: its label, once something needs one, and the label that it ends under.
    labels: Vec<[Id; 2]>,
    /// By operand of a phi: its id, or for one that comes round a loop, where to write it. Or the phi's variable.
    incoming: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Masked {
    mask: Value,
    before: Id,
    after: Id,
}

/// Whether a phi goes through a variable. NVIDIA's driver 580 crashes on some phis of booleans, and miscompiles others.
fn is_variable(class: Class) -> bool {
    class == Class::B
}

impl Emitter<'_, '_> {
    pub(super) fn blocks(&mut self, abi: &mut dyn Abi) -> Result {
        let (function, blocks) = (self.function, &mut self.buffers.blocks);
        blocks.labels.clear();
        blocks.labels.resize(function.blocks.len(), [0; 2]);
        if !function.phis.is_empty() {
            blocks.incoming.resize(function.operand_count(), 0);
        }
        // A branch is put off, so that a block with one way in can run on under the same label.
        let mut heading_for = Some(Block::ENTRY);
        for block in function.block_ids() {
            let (data, labelled) = (&function[block], self.buffers.blocks.labels[block.index()][0] != 0);
            if data.exit == Exit::Unreachable && !labelled {
                continue;
            }
            if labelled || heading_for != Some(block) || function.predecessors(block).len() > 1 {
                heading_for.inspect(|&target| self.branch(target));
                let label = self.label(block);
                self.spirv.label(label);
            }
            heading_for = None;
            if data.exit == Exit::Unreachable {
                self.unreachable(block);
                continue;
            }
            self.buffers.dominators.move_to(function, block);
            self.phis(block);
            for &value in self.schedule.body(block) {
                self.value(value, abi)?;
            }
            self.leave_mask(None);
            if data.exit == Exit::Return {
                abi.before_return(self)?;
            }
            heading_for = self.exit(block);
        }
        heading_for.inspect(|&target| self.branch(target));
        Ok(())
    }

    fn label(&mut self, block: Block) -> Id {
        let label = &mut self.buffers.blocks.labels[block.index()][0];
        if *label == 0 {
            *label = self.spirv.id();
        }
        *label
    }

    fn branch(&mut self, target: Block) {
        let label = self.label(target);
        self.spirv.op_void(spv::Op::Branch, &[label]);
    }

    /// A loop keeps its last block, and the branch back, even if nothing gets there.
    fn unreachable(&mut self, block: Block) {
        match self.buffers.blocks.labels[block.index()][1] {
            0 => self.spirv.op_void(spv::Op::Unreachable, &[]),
            header => self.spirv.op_void(spv::Op::Branch, &[header]),
        }
    }

    fn phis(&mut self, block: Block) {
        let function = self.function;
        let mut operands: SmallVec<[u32; 8]> = SmallVec::new();
        for &phi in self.schedule.phis(block) {
            let Ids { id, class, .. } = self.buffers.ids[phi.index()];
            let ty = self.type_of(class);
            if is_variable(class) {
                continue;
            }
            operands.clear();
            for (edge, &from) in function.predecessors(block).iter().enumerate() {
                let place = function.operand_index(phi, edge);
                if from < block {
                    operands.extend([self.buffers.blocks.incoming[place], self.buffers.blocks.labels[from.index()][1]]);
                } else {
                    self.buffers.blocks.incoming[place] = (self.spirv.position() + 3 + 2 * edge) as u32;
                    operands.extend([id, self.label(from)]);
                }
            }
            self.spirv.op_with_id(spv::Op::Phi, ty, id, &operands);
        }
        // Nothing may come between a block's phis.
        for &phi in self.schedule.phis(block) {
            let Ids { id, class, .. } = self.buffers.ids[phi.index()];
            if is_variable(class) {
                let (ty, variable) =
                    (self.type_of(class), self.buffers.blocks.incoming[function.operand_index(phi, 0)]);
                self.spirv.op_with_id(spv::Op::Load, ty, id, &[variable]);
            }
        }
    }

    /// Casts what the phis of a successor take from this block.
    fn hand_over(&mut self, from: Block, to: Block) {
        let (function, phis) = (self.function, self.schedule.phis(to));
        let Some(edge) = phis.first().and_then(|_| function.predecessors(to).iter().position(|&block| block == from))
        else {
            return;
        };
        for &phi in phis {
            if self.class_of(phi) == Class::N {
                let (id, class) = (self.spirv.id(), self.choose_class(phi, function.args(phi)));
                let ty = self.type_of(class);
                if is_variable(class) {
                    self.buffers.blocks.incoming[function.operand_index(phi, 0)] = self.spirv.local(ty);
                }
                self.define(phi, id, class);
            }
            let id = self.id(function.arg(phi, edge), self.class_of(phi));
            if is_variable(self.class_of(phi)) {
                self.spirv.op_void(spv::Op::Store, &[self.buffers.blocks.incoming[function.operand_index(phi, 0)], id]);
                continue;
            }
            let incoming = &mut self.buffers.blocks.incoming[function.operand_index(phi, edge)];
            if from < to {
                *incoming = id;
            } else {
                self.spirv.patch(*incoming as usize, id);
                self.spirv.patch(*incoming as usize + 1, self.spirv.current_block());
            }
        }
    }

    /// Ends a block, or returns the one that it goes on to.
    fn exit(&mut self, block: Block) -> Option<Block> {
        let data = &self.function[block];
        self.attribute_to(data.origin);
        data.exit.targets().iter().for_each(|&target| self.hand_over(block, target));
        self.buffers.blocks.labels[block.index()][1] = self.spirv.current_block();
        match (data.exit, data.merge) {
            (Exit::Goto(body), Merge::Loop(end)) => {
                let last = Block(end.0 - 1);
                let operands = [self.label(end), self.label(last), 0];
                self.buffers.blocks.labels[last.index()][1] = self.spirv.current_block();
                self.spirv.op_void(spv::Op::LoopMerge, &operands);
                self.branch(body);
            }
            (Exit::Goto(body), Merge::Scope(end)) => {
                let (end, operands) = (self.label(end), [self.spirv.const_u32(0), self.label(body)]);
                self.spirv.op_void(spv::Op::SelectionMerge, &[end, 0]);
                self.spirv.op_void(spv::Op::Switch, &operands);
            }
            (Exit::Goto(target), _) => return Some(target),
            (Exit::Branch(mut condition, [mut set, mut clear]), merge) => {
                if let Some([opposite]) = self.function.match_op(condition, Op::BoolNot) {
                    (condition, set, clear) = (opposite, clear, set);
                }
                let operands = [self.boolean(condition), self.label(set), self.label(clear)];
                if let Merge::If(end) = merge {
                    let end = self.label(end);
                    self.spirv.op_void(spv::Op::SelectionMerge, &[end, 0]);
                }
                self.spirv.op_void(spv::Op::BranchConditional, &operands);
            }
            (Exit::Return | Exit::Unreachable, _) => {
                self.answer_remaining_barriers();
                self.spirv.op_void(spv::Op::Return, &[]);
            }
        }
        None
    }

    /// Opens an `if`. Returns the label that it branches from, and its merge label for [`Self::end_if`].
    pub fn begin_if(&mut self, condition: Id) -> (Id, Id) {
        let (before, inside, after) = (self.spirv.current_block(), self.spirv.id(), self.spirv.id());
        self.spirv.op_void(spv::Op::SelectionMerge, &[after, 0]);
        self.spirv.op_void(spv::Op::BranchConditional, &[condition, inside, after]);
        self.spirv.label(inside);
        (before, after)
    }

    /// Closes an `if`, and returns the label that its code ended under.
    pub fn end_if(&mut self, after: Id) -> Id {
        let inside = self.spirv.current_block();
        if !self.spirv.is_terminated() {
            self.spirv.op_void(spv::Op::Branch, &[after]);
        }
        self.spirv.label(after);
        inside
    }

    pub(super) fn enter_mask(&mut self, mask: Value) {
        if self.masked.is_some_and(|masked| masked.mask == mask) {
            return;
        }
        self.leave_mask(None);
        if mask != Value::TRUE {
            let condition = self.boolean(mask);
            let (before, after) = self.begin_if(condition);
            self.masked = Some(Masked { mask, before, after });
        }
    }

    /// Closes the `if` of a mask, if one is open, and carries `result` out of it.
    pub(super) fn leave_mask(&mut self, result: Option<Value>) {
        let Some(Masked { before, after, .. }) = self.masked.take() else { return };
        let inside = self.end_if(after);
        let Some(result) = result else { return };
        let carry = |emitter: &mut Self, Ids { id, class, .. }| {
            let otherwise = emitter.id(Value::UNDEF, class);
            Ids::new(emitter.op(spv::Op::Phi, class, &[id, inside, otherwise, before]), class)
        };
        let whole = self.buffers.ids[result.index()];
        if whole.class != Class::V {
            self.buffers.ids[result.index()] = carry(self, whole);
            return;
        }
        for part in whole.id as usize..self.buffers.parts.len() {
            if self.buffers.parts[part].class != Class::N {
                self.buffers.parts[part] = carry(self, self.buffers.parts[part]);
            }
        }
    }
}
