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
    /// By block with phis, where their operands start in `incoming`.
    first_incoming: Vec<usize>,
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

impl<'a> Emitter<'a, '_> {
    pub(super) fn blocks(&mut self, abi: &mut dyn Abi) -> Result {
        let (function, blocks) = (self.function, &mut self.buffers.blocks);
        blocks.labels.clear();
        blocks.labels.resize(function.blocks.len(), [0; 2]);
        blocks.incoming.clear();
        blocks.first_incoming.resize(function.blocks.len(), 0);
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

    /// Each phi of a block, with the place of its first operand in `incoming`.
    fn places(&self, block: Block) -> impl Iterator<Item = (usize, Value)> + use<'a> {
        let (first, ways) =
            (self.buffers.blocks.first_incoming[block.index()], self.function.predecessors(block).len());
        self.schedule.phis(block).iter().enumerate().map(move |(index, &phi)| (first + index * ways, phi))
    }

    fn phis(&mut self, block: Block) {
        let (ways, mut has_variables) = (self.function.predecessors(block), false);
        if self.schedule.phis(block).is_empty() {
            return;
        }
        let mut operands: SmallVec<[u32; 8]> = SmallVec::new();
        for &from in ways {
            let label = if from < block { self.buffers.blocks.labels[from.index()][1] } else { self.label(from) };
            operands.push(0);
            operands.push(label);
        }
        let operands = &mut operands[..];
        for (first, phi) in self.places(block) {
            let Ids { id, class, .. } = self.buffers.ids[phi.index()];
            if is_variable(class) {
                has_variables = true;
                continue;
            }
            let ty = self.type_of(class);
            let incoming = &mut self.buffers.blocks.incoming[first..][..ways.len()];
            for ((pair, incoming), &from) in operands.as_chunks_mut::<2>().0.iter_mut().zip(incoming).zip(ways) {
                pair[0] = *incoming;
                if from >= block {
                    // The way round a loop is the second.
                    (pair[0], *incoming) = (id, self.spirv.position() as u32 + 5);
                }
            }
            self.spirv.op_with_id(spv::Op::Phi, ty, id, operands);
        }
        // Nothing may come between a block's phis.
        for (first, phi) in self.places(block).take_while(|_| has_variables) {
            let Ids { id, class, .. } = self.buffers.ids[phi.index()];
            if is_variable(class) {
                let ty = self.type_of(class);
                self.spirv.op_with_id(spv::Op::Load, ty, id, &[self.buffers.blocks.incoming[first]]);
            }
        }
    }

    /// Gives the phis of a block their ids and classes, when the first way to it is taken.
    fn declare_phis(&mut self, block: Block) {
        let (function, blocks) = (self.function, &mut self.buffers.blocks);
        let first = blocks.incoming.len();
        blocks.first_incoming[block.index()] = first;
        blocks.incoming.resize(first + self.schedule.phis(block).len() * function.predecessors(block).len(), 0);
        for (first, phi) in self.places(block) {
            let (id, class) = (self.spirv.id(), self.choose_class(phi, function.args(phi)));
            if is_variable(class) {
                let ty = self.type_of(class);
                self.buffers.blocks.incoming[first] = self.spirv.local(ty);
            }
            self.define(phi, id, class);
        }
    }

    /// Casts what the phis of a successor take from this block.
    fn hand_over(&mut self, from: Block, to: Block) {
        let (function, Some(&first)) = (self.function, self.schedule.phis(to).first()) else { return };
        let Some(edge) = function.edge(from, to) else { return };
        if self.class_of(first) == Class::N {
            self.declare_phis(to);
        }
        for (first, phi) in self.places(to) {
            let class = self.class_of(phi);
            let (id, incoming) = (self.id(function.arg(phi, edge), class), &mut self.buffers.blocks.incoming);
            if is_variable(class) {
                self.spirv.op_void(spv::Op::Store, &[incoming[first], id]);
            } else if from < to {
                incoming[first + edge] = id;
            } else {
                self.spirv.patch(incoming[first + edge] as usize, id);
                self.spirv.patch(incoming[first + edge] as usize + 1, self.spirv.current_block());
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
        self.nesting += 1;
        (before, after)
    }

    /// Closes an `if`, and returns the label that its code ended under.
    pub fn end_if(&mut self, after: Id) -> Id {
        let inside = self.spirv.current_block();
        if !self.spirv.is_terminated() {
            self.spirv.op_void(spv::Op::Branch, &[after]);
        }
        self.spirv.label(after);
        self.nesting -= 1;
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
