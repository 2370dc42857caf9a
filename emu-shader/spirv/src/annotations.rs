//! Decorations and debug information.

use crate::spv::{Decoration, Op};
use crate::{Builder, Id};

impl Builder {
    /// Decorates an id.
    #[inline]
    pub fn decorate(&mut self, target: Id, decoration: Decoration, operands: &[u32]) {
        self.annotations.push(Op::Decorate, &[target, decoration as u32], operands);
        if decoration != Decoration::NoContraction {
            self.require_for_decoration(target, decoration, operands);
        }
    }

    /// Decorates a member of a struct.
    pub fn decorate_member(&mut self, structure: Id, member: u32, decoration: Decoration, operands: &[u32]) {
        self.annotations.push(Op::MemberDecorate, &[structure, member, decoration as u32], operands);
        self.require_for_decoration(structure, decoration, operands);
    }

    /// Gives an id a debug name.
    pub fn name(&mut self, target: Id, name: &str) {
        self.names.push_string(Op::Name, &[target], name, &[]);
    }
}
