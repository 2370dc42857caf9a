//! Helpers that work out an instruction's result type from its operands.

mod composites;
mod generated;
mod images;
mod memory;
mod rows;

pub use images::{Access, Level, TexelOffset};

use crate::spv::{GroupOperation, MemorySemantics, Op, Scope};
use crate::words::joined;
use crate::{BuildError, Builder, Id};

/// An argument of a typed helper.
trait Operand {
    fn word(self, builder: &mut Builder) -> u32;
}

impl Operand for Id {
    #[inline]
    fn word(self, _: &mut Builder) -> u32 {
        self
    }
}

impl Operand for GroupOperation {
    #[inline]
    fn word(self, _: &mut Builder) -> u32 {
        self as u32
    }
}

impl Operand for Scope {
    fn word(self, builder: &mut Builder) -> u32 {
        builder.const_u32(self as u32)
    }
}

impl Operand for MemorySemantics {
    fn word(self, builder: &mut Builder) -> u32 {
        builder.const_u32(self.bits())
    }
}

/// The rules by which the rows of `generated` name their result types.
impl Builder {
    /// Passes on a type, or records that `culprit` gave none.
    #[inline]
    fn expect_type(&mut self, ty: Option<Id>, culprit: Id) -> Id {
        if ty.is_none_or(|ty| ty == 0) {
            self.fail(BuildError::WrongType(culprit));
        }
        ty.unwrap_or(0)
    }

    #[inline]
    pub(crate) fn known_type(&mut self, value: Id) -> Id {
        self.expect_type(Some(self.type_of(value)), value)
    }

    #[inline]
    fn given(&mut self, ty: Id) -> Id {
        ty
    }

    fn scalar_type(&mut self, value: Id) -> Id {
        let ty = self.known_type(value);
        self.innermost(ty)
    }

    fn bools_like(&mut self, value: Id) -> Id {
        let (ty, bool) = (self.known_type(value), self.bool());
        self.vector(bool, self.shape(ty).1)
    }

    fn pair_type(&mut self, value: Id) -> Id {
        let ty = self.known_type(value);
        self.structure(&[ty, ty])
    }

    fn known_target(&mut self, pointer: Id) -> Id {
        self.expect_type(Some(self.target_type(pointer)), pointer)
    }

    fn ballot_type(&mut self) -> Id {
        let u32 = self.u32();
        self.vector(u32, 4)
    }
}

impl Builder {
    /// Reduces `value` over each group of `size` neighbouring invocations with an `OpGroupNonUniform` arithmetic opcode.
    pub fn subgroup_clustered(&mut self, opcode: Op, value: Id, size: u32) -> Id {
        let (ty, scope, size) = (self.known_type(value), Scope::Subgroup.word(self), self.const_u32(size));
        self.op(opcode, ty, &[scope, GroupOperation::ClusteredReduce as u32, value, size])
    }

    /// Calls a function that has been begun.
    pub fn call(&mut self, function: Id, arguments: &[Id]) -> Id {
        let result = match self.declaration(self.type_of(function)) {
            Some((Op::TypeFunction, [result, parameters @ ..])) if parameters.len() == arguments.len() => Some(*result),
            _ => None,
        };
        let ty = self.expect_type(result, function);
        self.op(Op::FunctionCall, ty, &joined(&[function], arguments))
    }
}
