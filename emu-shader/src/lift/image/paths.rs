//! Follows a descriptor back through phis and selects, to every source that can reach its use.

use smallvec::SmallVec;

use super::Lifter;
use super::descriptor::{Descriptor, Descriptors};
use super::loops::Carried;
use super::table::Table;
use crate::error::{Result, past_limit, unsupported};
use crate::ir::{Block, Merge, Op, Value, nature};
use crate::limits::{DESCRIPTOR_FORKS, DESCRIPTOR_NESTING};
use crate::plan::Question;

/// How many operations may lie between a descriptor's dword and its source.
const EDIT_DEPTH: u32 = 6;
/// The most V#s that are bound for one use. If there are more, the shader decodes the one that it has.
const BUFFER_PATHS: u32 = 4;

/// One way on from a fork.
#[derive(Clone, Copy)]
pub(super) enum Turn {
    Edge(Block, usize),
    Arm(Value, usize),
    /// Into the operand of each `ReadFirst` with this mask.
    Lane(Value),
}

#[derive(Clone, PartialEq)]
pub(super) enum Source {
    Planned([Value; 8]),
    Table(Box<Table>),
}

impl Source {
    /// The planned values that it consists of.
    pub fn values(&mut self) -> Box<dyn Iterator<Item = &mut Value> + '_> {
        match self {
            Self::Planned(dwords) => Box::new(dwords.iter_mut()),
            Self::Table(table) => Box::new(table.values()),
        }
    }
}

/// The search for one descriptor of one instruction.
pub(super) struct Search {
    pub origin: u32,
    pub question: Question,
    pub sources: Vec<Source>,
    pub carried: Vec<Carried>,
    forks_left: u32,
    /// Some path has dwords that cannot be followed.
    lost: bool,
    /// It is for a V#, which has no question and is not followed into tables or round loops.
    for_buffer: bool,
}

impl Search {
    fn new(origin: u32, question: Question) -> Self {
        let (sources, carried) = Default::default();
        Self { origin, question, sources, carried, forks_left: DESCRIPTOR_FORKS, lost: false, for_buffer: false }
    }
}

impl Lifter<'_, '_> {
    #[cold]
    pub(super) fn run_time_descriptors(&mut self, dwords: [Value; 8], question: Question) -> Result<Descriptors> {
        let (here, origin) = (self.b.block(), self.b.origin);
        let known = self.job.images.recipes.get(&(origin, question.dwords())).into_iter().flatten();
        let sources = known.map(|recipe| recipe.follow(self.b)).collect();
        let mut search = Search { sources, ..Search::new(origin, question) };
        let found = self.follow_descriptor(dwords, &mut search, DESCRIPTOR_NESTING);
        self.b.move_to(here);
        let [which, index] = found?;
        if search.carried.is_empty() && search.sources.is_empty() {
            return Err(unsupported("a T# or S# that comes from neither user data nor a table"));
        }
        self.report_lost(&search);
        let mut descriptors = Descriptors::new();
        for (number, source) in (0u32..).zip(search.sources.iter().cloned()) {
            let when = self.b.eq(which, number);
            match source {
                Source::Planned(dwords) => {
                    let class = self.classify(&dwords, question)?;
                    descriptors.extend((class != 0).then_some(Descriptor { when, class, dwords, table: None }));
                }
                Source::Table(mut table) => {
                    table.index = index;
                    let entry = Descriptor { when, class: 0, dwords, table: None };
                    self.table_classes(table, entry, question, &mut descriptors)?;
                }
            }
        }
        if !search.carried.is_empty() {
            self.job.images.unfinished.push(search);
        }
        Ok(descriptors)
    }

    /// The V#s that can reach a use, each with when it does, if the CPU can compute them all and they are few.
    #[cold]
    pub(crate) fn buffers_by_path(&mut self, words: [Value; 4]) -> Option<Vec<(Value, [Value; 4])>> {
        let mut search =
            Search { for_buffer: true, forks_left: 2 * BUFFER_PATHS, ..Search::new(0, Question::Sampler(0)) };
        let (here, dwords) = (self.b.block(), std::array::from_fn(|at| words.get(at).copied().unwrap_or(Value::ZERO)));
        let found = self.follow_descriptor(dwords, &mut search, DESCRIPTOR_NESTING);
        self.b.move_to(here);
        let [which, _] = found.ok().filter(|_| !search.lost && search.sources.len() <= BUFFER_PATHS as usize)?;
        let candidate = |(number, source): (u32, Source)| match source {
            Source::Planned([words @ .., _, _, _, _]) => {
                words.iter().for_each(|&word| _ = self.b.make_available(word));
                Some((self.b.eq(which, number), words))
            }
            Source::Table(_) => None,
        };
        (0..).zip(search.sources).map(candidate).collect()
    }

    pub(super) fn report_lost(&mut self, search: &Search) {
        if search.lost {
            self.approximate("a T# or S# is null on a path where its source cannot be followed");
        }
    }

    /// Follows a descriptor along one way from a fork.
    pub(super) fn take_turn(
        &mut self,
        dwords: [Value; 8],
        turn: Turn,
        search: &mut Search,
        depth: u32,
    ) -> Result<[Value; 2]> {
        let dwords = dwords.map(|dword| self.after_turn(dword, turn, EDIT_DEPTH));
        self.follow_descriptor(dwords, search, depth)
    }

    /// Makes two values in the current block: the number of the source, and the index if that is a table.
    fn follow_descriptor(&mut self, dwords: [Value; 8], search: &mut Search, depth: u32) -> Result<[Value; 2]> {
        let dwords = dwords.map(|dword| if dword == Value::UNDEF { Value::ZERO } else { self.b.resolve(dword) });
        if dwords.iter().all(|&dword| self.b.is_planned(dword)) {
            dwords.iter().for_each(|&dword| _ = self.b.make_available(dword));
            return Ok([self.number_source(Source::Planned(dwords), search), Value::UNDEF]);
        }
        if !search.for_buffer
            && let Some(mut table) = self.table_of(&dwords[..search.question.dwords()])?
        {
            let index = std::mem::take(&mut table.index);
            return Ok([self.number_source(Source::Table(Box::new(table)), search), index]);
        }
        let last = dwords.iter().filter_map(|&dword| self.last_fork(dword, EDIT_DEPTH)).max();
        let in_header = |fork: Value| matches!(self.b[self.b[fork].block].merge, Merge::Loop(_));
        let Some(fork) = last.filter(|&fork| !(search.for_buffer && in_header(fork))) else {
            self.wait_for_loops(&dwords)?;
            search.lost = true;
            return Ok([Value::ONES, Value::UNDEF]);
        };
        search.forks_left =
            search.forks_left.checked_sub(1).ok_or(past_limit("paths of a descriptor", DESCRIPTOR_FORKS))?;
        let depth = depth.checked_sub(1).ok_or(past_limit("nested choices of a descriptor", DESCRIPTOR_NESTING))?;
        let mut take = |lifter: &mut Self, turn| lifter.take_turn(dwords, turn, search, depth);
        let (block, first) = (self.b[fork].block, self.b.arg(fork, 0));
        match self.b[fork].op {
            Op::Select => {
                let (set, clear) = (take(self, Turn::Arm(first, 1))?, take(self, Turn::Arm(first, 2))?);
                Ok([0, 1].map(|at| self.b.select(first, set[at], clear[at])))
            }
            Op::ReadFirst => {
                let each = take(self, Turn::Lane(first))?;
                Ok(each.map(|value| self.b.op(Op::ReadFirst, &[first, value])))
            }
            _ if matches!(self.b[block].merge, Merge::Loop(_)) => self.enter_loop(dwords, fork, search, depth),
            _ => {
                let (here, mut incoming) = (self.b.block(), [Vec::new(), Vec::new()]);
                for edge in 0..self.b.args(fork).len() {
                    self.b.move_to(self.b.predecessors(block)[edge]);
                    let found = take(self, Turn::Edge(block, edge))?;
                    incoming.iter_mut().zip(found).for_each(|(values, value)| values.push(value));
                }
                self.b.move_to(block);
                let joined = incoming.map(|values| self.b.phi(&values));
                self.b.move_to(here);
                Ok(joined)
            }
        }
    }

    fn number_source(&mut self, source: Source, search: &mut Search) -> Value {
        let number = search.sources.iter().position(|known| *known == source).unwrap_or_else(|| {
            search.sources.push(source);
            search.sources.len() - 1
        });
        self.b.constant(number as u32)
    }

    /// The latest choice that a value depends on. Taking the latest first keeps each condition within reach.
    fn last_fork(&self, value: Value, depth: u32) -> Option<Value> {
        let value = self.b.resolve(value);
        let inst = &self.b[value];
        match inst.op {
            _ if self.b.is_planned(value) => None,
            Op::Select | Op::ReadFirst => Some(value),
            // What stands in for a deferred instruction is a phi too, but joins nothing.
            Op::Phi => {
                let is_header = matches!(self.b[inst.block].merge, Merge::Loop(_));
                (is_header || self.b.predecessors(inst.block).len() == self.b.args(value).len()).then_some(value)
            }
            op if op.is(nature::CPU) && depth != 0 => {
                self.b.args(value).iter().filter_map(|&arg| self.last_fork(arg, depth - 1)).max()
            }
            _ => None,
        }
    }

    /// What a value is, given that a fork went one way. `UNDEF` if that needs something made after the fork.
    fn after_turn(&mut self, value: Value, turn: Turn, depth: u32) -> Value {
        let value = self.b.resolve(value);
        let inst = self.b[value];
        match (inst.op, turn) {
            _ if self.b.is_planned(value) => {}
            (Op::Phi, Turn::Edge(block, edge)) if inst.block == block => return self.b.arg(value, edge),
            (Op::Select, Turn::Arm(condition, arm)) if self.b.arg(value, 0) == condition => {
                return self.b.arg(value, arm);
            }
            (Op::ReadFirst, Turn::Lane(mask)) if self.b.arg(value, 0) == mask => {
                return self.b.narrow(self.b.arg(value, 1), mask);
            }
            (op, _) if op.is(nature::CPU) && depth != 0 => {
                let mut args: SmallVec<[Value; 4]> = self.b.args(value).into();
                args.iter_mut().for_each(|arg| *arg = self.after_turn(*arg, turn, depth - 1));
                // A number can be undefined, but the handle that a load goes through cannot.
                if op == Op::ScalarLoad && args[0] == Value::UNDEF {
                    return Value::UNDEF;
                } else if args[..] != *self.b.args(value) {
                    return self.b.op_with(op, inst.imm, &args);
                }
            }
            _ => {}
        }
        if self.b.make_available(value) { value } else { Value::UNDEF }
    }
}
