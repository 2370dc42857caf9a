//! Emits the operations that `Owner::Memory` owns.

use super::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::Value;

/// What has been declared in the module so far.
#[derive(Default)]
pub(super) struct Memory {}

impl Emitter<'_, '_> {
    pub(super) fn emit_memory(&mut self, _: Value) -> Result {
        Err(unsupported("this operation"))
    }
}
