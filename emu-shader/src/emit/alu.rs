//! Emits the operations that `Owner::Alu` owns.

use super::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::Value;

/// What has been declared in the module so far.
#[derive(Default)]
pub(super) struct Alu {}

impl Emitter<'_, '_> {
    pub(super) fn emit_alu(&mut self, _: Value) -> Result {
        Err(unsupported("this operation"))
    }
}
