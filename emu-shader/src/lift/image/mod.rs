//! Image instructions.

use super::Lifter;
use crate::error::{Result, unsupported};

impl Lifter<'_, '_> {
    pub(super) fn image(&mut self) -> Result {
        Err(unsupported("this instruction"))
    }
}
