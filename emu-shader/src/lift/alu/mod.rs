//! Scalar and vector arithmetic.

use super::Lifter;
use crate::error::{Result, unsupported};

impl Lifter<'_, '_> {
    pub(super) fn scalar_alu(&mut self) -> Result {
        Err(unsupported("this instruction"))
    }

    pub(super) fn vector_alu(&mut self) -> Result {
        Err(unsupported("this instruction"))
    }
}
