//! Decorations, debug information and raw module-level instructions.

use crate::spv::{Decoration, Op, SourceLanguage};
use crate::words::MAX_WORDS;
use crate::{Builder, Id};

/// What becomes of debug names.
#[derive(Default)]
pub enum NamePolicy {
    /// They are written as given.
    #[default]
    Keep,
    /// They are left out.
    Strip,
    /// Each becomes `h` and the 16 hexadecimal digits of its FNV-1a hash.
    Hash,
    /// Each is passed through a function, which leaves it out by returning `None`.
    Map(NameMap),
}

/// A function from a debug name to its replacement.
pub type NameMap = Box<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// The sections that [`Builder::raw`] can write to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModuleSection {
    /// Strings and source text.
    Sources,
    /// `OpModuleProcessed`, which follows the debug names.
    Processes,
    /// Decorations.
    Annotations,
    /// Types, constants and globals.
    Declarations,
}

fn fnv1a(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

impl Builder {
    /// Decorates an id.
    #[inline]
    pub fn decorate(&mut self, target: Id, decoration: Decoration, operands: &[u32]) {
        use Decoration::{AlignmentId, CounterBuffer, MaxByteOffsetId, UniformId};
        let takes_ids = matches!(decoration, UniformId | AlignmentId | MaxByteOffsetId | CounterBuffer);
        let opcode = if takes_ids { Op::DecorateId } else { Op::Decorate };
        self.annotations.push(opcode, &[target, decoration as u32], operands);
        if decoration != Decoration::NoContraction {
            self.require_for_decoration(target, decoration, operands);
        }
    }

    /// Decorates a member of a struct.
    pub fn decorate_member(&mut self, structure: Id, member: u32, decoration: Decoration, operands: &[u32]) {
        self.annotations.push(Op::MemberDecorate, &[structure, member, decoration as u32], operands);
        self.require_for_decoration(structure, decoration, operands);
    }

    /// Decorates an id with a string, such as `UserSemantic`.
    pub fn decorate_string(&mut self, target: Id, decoration: Decoration, text: &str) {
        self.annotations.push_string(Op::DecorateString, &[target, decoration as u32], text, &[]);
    }

    /// Adds decorations that take no operands, such as `Flat`, `Invariant` or `NonWritable`, and returns `target`.
    #[inline]
    pub fn qualify(&mut self, target: Id, decorations: &[Decoration]) -> Id {
        decorations.iter().for_each(|&decoration| self.decorate(target, decoration, &[]));
        target
    }

    /// Sets what becomes of the debug names given from now on. [`reset`](Self::reset) keeps it.
    pub fn set_name_policy(&mut self, policy: NamePolicy) {
        self.name_policy = policy;
    }

    /// Gives an id a debug name.
    pub fn name(&mut self, target: Id, name: &str) {
        self.write_name(Op::Name, &[target], name);
    }

    /// Gives a member of a struct a debug name.
    pub fn name_member(&mut self, structure: Id, member: u32, name: &str) {
        self.write_name(Op::MemberName, &[structure, member], name);
    }

    fn write_name(&mut self, opcode: Op, head: &[u32], name: &str) {
        let replacement = match &self.name_policy {
            NamePolicy::Keep => return self.names.push_string(opcode, head, name, &[]),
            NamePolicy::Strip => None,
            NamePolicy::Hash => Some(format!("h{:016x}", fnv1a(name))),
            NamePolicy::Map(map) => map(name),
        };
        if let Some(name) = replacement {
            self.names.push_string(opcode, head, &name, &[]);
        }
    }

    /// An `OpString`, such as a file name.
    pub fn string(&mut self, text: &str) -> Id {
        let id = self.id();
        self.sources.push_string(Op::String, &[id], text, &[]);
        id
    }

    /// Names the source language.
    pub fn source(&mut self, language: SourceLanguage, version: u32) {
        self.sources.push(Op::Source, &[language as u32, version], &[]);
    }

    /// Embeds a source file of any length, and returns the id for [`line`](Self::line).
    pub fn source_file(&mut self, language: SourceLanguage, version: u32, name: &str, mut text: &str) -> Id {
        const PIECE_BYTES: usize = (MAX_WORDS - 5) * 4;
        let file = self.string(name);
        let mut start: (Op, &[u32]) = (Op::Source, &[language as u32, version, file]);
        loop {
            let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
            self.sources.push_string(start.0, start.1, piece, &[]);
            if rest.is_empty() {
                return file;
            }
            start = (Op::SourceContinued, &[]);
            text = rest;
        }
    }

    /// Attributes the rest of the block to a place in `file`. Does nothing after the block's terminator.
    pub fn line(&mut self, file: Id, line: u32, column: u32) {
        if !self.is_terminated() {
            self.op_void(Op::Line, &[file, line, column]);
        }
    }

    /// Writes any instruction outside a function, as given. Nothing is inferred from it.
    pub fn raw(&mut self, section: ModuleSection, opcode: Op, operands: &[u32]) {
        let section = match section {
            ModuleSection::Sources => &mut self.sources,
            ModuleSection::Processes => &mut self.processes,
            ModuleSection::Annotations => &mut self.annotations,
            ModuleSection::Declarations => &mut self.declarations,
        };
        section.push(opcode, &[], operands);
    }
}
