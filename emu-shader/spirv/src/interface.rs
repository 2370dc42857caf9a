//! Which globals each entry point of a module with several uses.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::parse::parse;
use crate::spv::{MAGIC_NUMBER, Op};
use crate::{BuildError, Builder, Id};

/// The ids that each function refers to.
pub(crate) struct References(FxHashMap<Id, Vec<Id>>);

impl References {
    /// Reads back the functions written so far: only the grammar can tell an id from a literal.
    pub fn new(builder: &Builder) -> Result<Self, BuildError> {
        let header = [MAGIC_NUMBER, 0, 0, u32::MAX, 0];
        let words = [&header[..], &builder.declarations.words, &builder.functions.words, &builder.last_body].concat();
        let mut references = FxHashMap::<Id, Vec<Id>>::default();
        let mut function = None;
        for parsed in parse(&words).map_err(|error| BuildError::Ungrammatical(error.kind))? {
            if parsed.opcode() == Op::Function {
                function = parsed.instruction.result_id;
            } else if let Some(function) = function {
                references.entry(function).or_default().extend(parsed.references());
            }
        }
        Ok(Self(references))
    }

    /// Those of `globals` that `function`, or anything that it calls, refers to.
    pub fn used_by(&self, function: Id, globals: &[Id]) -> Vec<Id> {
        let mut seen = FxHashSet::default();
        let mut pending = vec![function];
        while let Some(id) = pending.pop() {
            pending.extend(self.0.get(&id).into_iter().flatten().filter(|&&next| seen.insert(next)));
        }
        globals.iter().copied().filter(|global| seen.contains(global)).collect()
    }
}
