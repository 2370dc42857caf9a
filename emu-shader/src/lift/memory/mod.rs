//! Scalar, buffer, flat and LDS accesses.

use emu_isa::{Operand, Type};

use super::Lifter;
use crate::error::{Result, unsupported};
use crate::ir::Value;

impl Lifter<'_, '_> {
    pub(super) fn memory(&mut self) -> Result {
        Err(unsupported("this instruction"))
    }

    /// An ALU source that names memory: `lds_direct`, or the bounds of an aperture.
    pub(super) fn memory_source(&mut self, _: Operand, _: Type) -> [Value; 2] {
        [Value::ZERO; 2]
    }
}
