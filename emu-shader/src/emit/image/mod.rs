//! Emits the operations that `Owner::Image` owns.

use super::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::Value;

/// What has been declared in the module so far.
#[derive(Default)]
pub(super) struct Images {}

impl Emitter<'_, '_> {
    pub(super) fn emit_image(&mut self, _: Value) -> Result {
        Err(unsupported("this operation"))
    }
}
