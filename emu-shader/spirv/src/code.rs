//! Functions, blocks and raw instructions.

use crate::spv::{Capability, FunctionControl, GlslStd450Op, Op, StorageClass};
use crate::{BuildError, Builder, Id};

/// A function that has been begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    /// The id to call it by.
    pub id: Id,
    /// The label of its first block.
    pub entry: Id,
}

impl Function {
    /// The value of a parameter, counted from zero.
    ///
    /// # Panics
    /// If the function has no such parameter.
    pub fn parameter(&self, index: usize) -> Id {
        // The parameters take the ids between the function's and its first label's.
        assert!(index < (self.entry - self.id - 1) as usize, "function %{} has no parameter {index}", self.id);
        self.id + 1 + index as Id
    }
}

/// The place of a word in an open function. Add to it to reach an operand.
pub type Position = usize;

/// The block being written.
#[derive(Clone, Copy, Default)]
pub(crate) struct Block {
    label: Id,
    /// Where its first terminator ends. Comparing this when the block closes keeps checks out of `op`.
    end: Option<Position>,
}

/// Where an open function starts, and the block that it interrupted.
pub(crate) struct Frame {
    prologue: usize,
    code: usize,
    outer: Block,
}

/// Whether `opcode` neither ends a block nor can need a capability.
#[inline(always)]
fn is_plain(opcode: Op) -> bool {
    const PLAIN: [bool; 256] = {
        let mut table = [false; 256];
        let mut opcode = 0;
        while opcode < table.len() {
            // Up to OpSampledImage, the conversions to OpFwidth, and OpPhi to the merges.
            table[opcode] = matches!(opcode, 0..=86 | 109..=209 | 245..=247);
            opcode += 1;
        }
        table
    };
    PLAIN.get(opcode as usize) == Some(&true)
}

fn is_terminator(opcode: Op) -> bool {
    (Op::Branch as u32..=Op::Unreachable as u32).contains(&(opcode as u32))
        || matches!(
            opcode,
            Op::TerminateInvocation | Op::EmitMeshTasksEXT | Op::IgnoreIntersectionKHR | Op::TerminateRayKHR
        )
}

impl Builder {
    /// Begins a function and opens its first block. A function that is already open waits until this one ends.
    pub fn begin_function(&mut self, result: Id, parameters: &[Id]) -> Function {
        self.begin_function_with(FunctionControl::NONE, result, parameters)
    }

    /// Like [`begin_function`](Self::begin_function), with hints such as `DontInline`.
    pub fn begin_function_with(&mut self, control: FunctionControl, result: Id, parameters: &[Id]) -> Function {
        let ty = self.function_type(result, parameters);
        self.frames.push(Frame { prologue: self.prologues.words.len(), code: self.position(), outer: self.block });
        let id = self.typed_id(ty);
        self.prologues.push(Op::Function, &[result, id], &[control.bits(), ty]);
        for &parameter in parameters {
            let value = self.typed_id(parameter);
            self.prologues.push(Op::FunctionParameter, &[parameter, value], &[]);
        }
        let entry = self.id();
        self.prologues.push(Op::Label, &[entry], &[]);
        self.block = Block { label: entry, end: None };
        Function { id, entry }
    }

    /// Ends the innermost open function, whose last block must have its terminator.
    pub fn end_function(&mut self) {
        let Some(frame) = self.frames.pop() else { return self.fail(BuildError::UnbalancedFunction) };
        self.close_block();
        self.functions.words.append(&mut self.last_body);
        self.functions.words.extend_from_slice(&self.prologues.words[frame.prologue..]);
        self.code.push(Op::FunctionEnd, &[], &[]);
        if frame.code == 0 {
            std::mem::swap(&mut self.last_body, &mut self.code.words);
        } else {
            self.functions.words.extend_from_slice(&self.code.words[frame.code..]);
        }
        self.prologues.words.truncate(frame.prologue);
        self.code.words.truncate(frame.code);
        self.block = frame.outer;
    }

    /// A variable of the open function. It is declared in the first block, wherever this is called.
    pub fn local(&mut self, pointee: Id) -> Id {
        self.declare_local(pointee, &[])
    }

    /// Like [`local`](Self::local), holding a constant when the function is entered.
    pub fn local_with(&mut self, initializer: Id) -> Id {
        self.declare_local(self.type_of(initializer), &[initializer])
    }

    fn declare_local(&mut self, pointee: Id, initializer: &[Id]) -> Id {
        let ty = self.pointer(StorageClass::Function, pointee);
        let id = self.typed_id(ty);
        self.prologues.push(Op::Variable, &[ty, id, StorageClass::Function as u32], initializer);
        id
    }

    /// Opens the block `label`. The block before it must have its terminator.
    #[inline]
    pub fn label(&mut self, label: Id) {
        self.close_block();
        self.code.push(Op::Label, &[label], &[]);
        self.block = Block { label, end: None };
    }

    #[inline]
    fn close_block(&mut self) {
        if self.block.end != Some(self.position()) {
            self.fail(BuildError::MalformedBlock(self.block.label));
        }
    }

    /// The label of the block being written.
    #[inline]
    pub fn current_block(&self) -> Id {
        self.block.label
    }

    /// Whether the block being written has its terminator.
    #[inline]
    pub fn is_terminated(&self) -> bool {
        self.block.end.is_some()
    }

    /// Writes an instruction with a result of type `ty`.
    #[inline(always)]
    pub fn op(&mut self, opcode: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.typed_id(ty);
        self.write(opcode, &[ty, id], operands);
        id
    }

    /// Writes an instruction whose result was reserved with [`id`](Self::id).
    #[inline]
    pub fn op_with_id(&mut self, opcode: Op, ty: Id, id: Id, operands: &[u32]) {
        if let Some(info) = self.ids.get_mut(id.wrapping_sub(1) as usize) {
            info.ty = ty;
        }
        self.write(opcode, &[ty, id], operands);
    }

    /// Writes an instruction with no result.
    #[inline(always)]
    pub fn op_void(&mut self, opcode: Op, operands: &[u32]) {
        self.write(opcode, &[], operands);
    }

    #[inline(always)]
    fn write(&mut self, opcode: Op, result: &[u32], operands: &[u32]) {
        self.code.push(opcode, result, operands);
        if !is_plain(opcode) {
            self.note_instruction(opcode, operands);
        }
    }

    fn note_instruction(&mut self, opcode: Op, operands: &[u32]) {
        if is_terminator(opcode) {
            self.block.end.get_or_insert(self.code.words.len());
        } else {
            self.require_for_instruction(opcode, operands);
        }
    }

    /// Writes an instruction of GLSL.std.450.
    #[inline]
    pub fn glsl(&mut self, instruction: GlslStd450Op, ty: Id, operands: &[Id]) -> Id {
        use GlslStd450Op::{InterpolateAtCentroid, InterpolateAtOffset, InterpolateAtSample};
        if self.cache.glsl == 0 {
            self.cache.glsl = self.import("GLSL.std.450");
        }
        if matches!(instruction, InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset) {
            self.capability(Capability::InterpolationFunction);
        }
        self.extended(self.cache.glsl, instruction as u32, ty, operands)
    }

    /// Writes an instruction of a set from [`import`](Self::import).
    #[inline(always)]
    pub fn extended(&mut self, set: Id, instruction: u32, ty: Id, operands: &[Id]) -> Id {
        let id = self.typed_id(ty);
        self.code.push(Op::ExtInst, &[ty, id, set, instruction], operands);
        id
    }

    /// Where the next instruction will start. Operand `n` of an [`op`](Self::op) lies `3 + n` words further.
    #[inline]
    pub fn position(&self) -> Position {
        self.code.words.len()
    }

    /// Replaces a word of a function that is still open, such as a phi's value from a back edge.
    ///
    /// # Panics
    /// If nothing has been written at `position`.
    #[inline]
    pub fn patch(&mut self, position: Position, word: u32) {
        self.code.words[position] = word;
    }
}
