//! The T#s and S#s that can reach an instruction, each with its class.

use emu_guest::Field;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::Lifter;
use super::loops::Recipe;
use super::paths::Search;
use super::table::Table;
use super::waterfall::Claim;
use crate::error::Result;
use crate::ir::{Block, Op, Value};
use crate::plan::{Question, Slot, Survey};

/// One descriptor that the CPU computes, or the entries of one class in a table.
#[derive(Clone)]
pub(super) struct Descriptor {
    /// Whether it is the one that the instruction uses.
    pub when: Value,
    /// The answer to the question that was asked.
    pub class: u32,
    /// Planned, or for a table what the shader has loaded. An S# has four.
    pub dwords: [Value; 8],
    pub table: Option<Box<Table>>,
}

pub(super) type Descriptors = SmallVec<[Descriptor; 1]>;

/// What lifting has learnt about a program's images.
#[derive(Default)]
pub(crate) struct Notes {
    classes: FxHashMap<(Question, [Value; 4]), u32>,
    pub(super) surveys: FxHashMap<Survey, Slot>,
    pub(super) has_stores: Option<bool>,
    /// The low address dword of each image that has been stored to.
    pub(super) stored: Vec<Value>,
    /// The same for each load that would not see a store, with its block and instruction.
    pub(super) fetched: Vec<(Value, Block, u32)>,
    /// The loads that a later store reaches round a loop. They outlast a restart.
    pub(super) reached: FxHashSet<u32>,
    /// The searches that have met a loop's header.
    pub(super) unfinished: Vec<Search>,
    /// What they found, by instruction and length of descriptor. This too outlasts a restart.
    pub(super) recipes: FxHashMap<(u32, usize), Vec<Recipe>>,
    /// What waterfall loops were taken to read.
    pub(super) claims: Vec<Claim>,
    /// The instructions whose claims failed, which outlasts a restart.
    pub(super) unproved: FxHashSet<u32>,
    /// The same for those whose pointer a loop does more to than advance it.
    pub(in crate::lift) wandering: FxHashSet<u32>,
    /// The phis of loops in the place of a table's entry, by instruction and length of descriptor.
    pub(super) stepping: Vec<((u32, usize), Value)>,
    /// What their steps are a multiple of, which outlasts a restart.
    pub(super) steps: FxHashMap<(u32, usize), u32>,
}

impl Notes {
    /// Forgets the values of a function, when lifting starts or starts over.
    pub fn restart(&mut self, same_code: bool) {
        self.classes.clear();
        self.surveys.clear();
        self.stored.clear();
        self.fetched.clear();
        self.unfinished.clear();
        self.claims.clear();
        self.stepping.clear();
        if !same_code {
            self.has_stores = None;
            self.reached.clear();
            self.recipes.clear();
            self.unproved.clear();
            self.wandering.clear();
            self.steps.clear();
        }
    }
}

impl Lifter<'_, '_> {
    /// What these dwords can be. Null descriptors are left out.
    #[inline]
    pub(super) fn image_descriptors(&mut self, dwords: [Value; 8], question: Question) -> Result<Descriptors> {
        if !dwords.iter().all(|&dword| self.b.is_planned(dword)) {
            return self.run_time_descriptors(dwords, question);
        }
        let class = self.classify(&dwords, question)?;
        Ok(if class == 0 {
            smallvec![]
        } else {
            smallvec![Descriptor { when: Value::TRUE, class, dwords, table: None }]
        })
    }

    /// The class of a planned descriptor, which the code then depends on.
    pub(super) fn classify(&mut self, dwords: &[Value; 8], question: Question) -> Result<u32> {
        let (job, head) = (&mut *self.job, [dwords[0], dwords[1], dwords[2], dwords[3]]);
        if let Some(&class) = job.images.classes.get(&(question, head)) {
            return Ok(class);
        }
        let class = job.recorder.classify(&job.guest, self.b, question, head)?;
        job.images.classes.insert((question, head), class);
        Ok(class)
    }

    /// An `Op::Image` or `Op::Sampler` with the immediate `usage`, or a table's entry.
    #[inline]
    pub(super) fn image_handle(&mut self, op: Op, usage: u32, descriptor: &Descriptor) -> Value {
        let dwords = if op == Op::Image { 8 } else { 4 };
        match &descriptor.table {
            None => self.b.op_with(op, usage, &descriptor.dwords[..dwords]),
            Some(table) => {
                let operands = table.operands(self.b, dwords);
                let array = self.b.op_with(op, usage, &operands);
                self.b.op(Op::Entry, &[array, table.index])
            }
        }
    }

    /// Replaces a field of what is bound.
    pub(super) fn edit_descriptor(&mut self, descriptor: &mut Descriptor, field: Field, bits: u32) {
        let at = field.dword as usize;
        let dword = match &mut descriptor.table {
            None => &mut descriptor.dwords[at],
            Some(table) => {
                table.keep[at] = self.b.and(table.keep[at], !field.mask());
                &mut table.set[at]
            }
        };
        let others = self.b.and(*dword, !field.mask());
        *dword = self.b.or(others, field.with(0, bits));
    }

    /// A field of a descriptor, for the shader.
    pub(super) fn descriptor_field(&mut self, descriptor: &Descriptor, field: Field) -> Value {
        let dword = self.b.by_cpu(descriptor.dwords[field.dword as usize]);
        self.b.ubfe(dword, field.shift, field.width)
    }
}
