//! Which values differ between the lanes that reach them together, and which blocks not all lanes reach.

use super::facts::Facts;
use super::{Subject, Vote};
use crate::ir::{Bdd, Block, Exit, Function, Merge, Op, Value, flag, nature};
use crate::passes::regions::Loop;

/// The smallest unit between which something may differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    #[default]
    Group,
    Wave,
    Lane,
}

#[derive(Clone, Copy, Default)]
struct BlockLevels {
    /// Of whether it is reached.
    control: Level,
    /// Of the way in.
    join: Level,
    /// Of the way out.
    branch: Level,
    /// For a header: of the round in which its loop is left.
    exit: Level,
    /// It lies in a waterfall loop.
    in_turns: bool,
}

#[derive(Default)]
pub struct Variation {
    values: Vec<Level>,
    blocks: Vec<BlockLevels>,
    changed: bool,
}

impl Variation {
    pub fn of(&self, value: Value) -> Level {
        self.values[value.index()]
    }

    pub fn control(&self, block: Block) -> Level {
        self.blocks[block.index()].control
    }

    /// Whether lanes may run a block at different times. In a waterfall loop the guest's do, though the host's do not.
    pub fn is_parted(&self, block: Block) -> bool {
        self.control(block) != Level::Group || self.blocks[block.index()].in_turns
    }

    pub fn branch(&self, block: Block) -> Level {
        self.blocks[block.index()].branch
    }

    /// Leaves only the builder's flags to go by, and takes it that no block needs all lanes together.
    pub(super) fn skip(&mut self, function: &Function) {
        self.values.clear();
        self.blocks.clear();
        self.blocks.resize(function.blocks.len(), BlockLevels::default());
    }

    pub(super) fn run(&mut self, subject: Subject<'_>, facts: &mut Facts) {
        self.skip(subject.function);
        self.values.resize(subject.function.value_count(), Level::Group);
        for &(first, _) in &facts.turns {
            let Loop { header, end } = subject.regions.around[subject.function[first].block.index()];
            if header != Block::ENTRY {
                self.blocks[header.index()..end.index()].iter_mut().for_each(|block| block.in_turns = true);
            }
        }
        self.changed = true;
        while std::mem::take(&mut self.changed) {
            self.sweep(subject, facts);
        }
    }

    fn sweep(&mut self, subject: Subject<'_>, facts: &mut Facts) {
        let Subject { function, schedule, .. } = subject;
        // By level, where the regions of the branches so far end.
        let mut parted_until = [Block::ENTRY; 3];
        for block in function.block_ids().filter(|&block| function[block].exit != Exit::Unreachable) {
            if let Merge::Loop(end) = function[block].merge {
                let until = &mut parted_until[self.blocks[block.index()].exit as usize];
                *until = end.max(*until);
            }
            let parted = [Level::Lane, Level::Wave].into_iter().find(|&level| block < parted_until[level as usize]);
            self.blocks[block.index()].control = parted.unwrap_or_default();
            for &value in schedule.all.of(block) {
                let (inst, known) = (&function[value], self.of(value));
                if known == Level::Lane || inst.has(flag::PLANNED) {
                    continue;
                }
                let varies =
                    |&arg: &Value| self.of(arg) == Level::Lane && !function[arg].has(flag::BOOL | flag::CHOICE);
                let is_plain = inst.listed().is_none() && !matches!(inst.op, Op::ReadFirst | Op::Phi);
                self.values[value.index()] = if is_plain && inst.held.iter().any(varies) {
                    Level::Lane
                } else {
                    self.level(subject, facts, value).max(known)
                };
            }
            match function[block].exit {
                Exit::Branch(condition, _) => {
                    let level = self.seen(subject, facts, condition, block, facts.path(block));
                    let until = &mut parted_until[level as usize];
                    *until = subject.regions.of[block.index()].end.max(*until);
                    self.part(subject, block, level);
                }
                Exit::Goto(header) if header < block => {
                    for &phi in schedule.phis(header) {
                        self.changed |= self.of(phi) != Level::Lane && self.level(subject, facts, phi) > self.of(phi);
                    }
                }
                _ => {}
            }
        }
    }

    fn part(&mut self, Subject { regions, .. }: Subject<'_>, block: Block, level: Level) {
        if level <= self.branch(block) {
            return;
        }
        self.blocks[block.index()].branch = level;
        for join in regions.joins(block) {
            self.blocks[join.index()].join = self.blocks[join.index()].join.max(level);
        }
        let mut around = regions.around[block.index()];
        while around.header >= regions.of[block.index()].start {
            let exit = &mut self.blocks[around.header.index()].exit;
            self.changed |= level > *exit;
            (*exit, around) = (level.max(*exit), regions.outer(around));
        }
    }

    /// The level of a value as a block sees it, where `given` holds.
    #[inline]
    pub(super) fn seen(&self, subject: Subject<'_>, facts: &mut Facts, value: Value, from: Block, given: Bdd) -> Level {
        self.level_from(subject, facts.simplify(subject.function, value, given), from)
    }

    #[inline]
    pub(super) fn level_from(&self, subject: Subject<'_>, value: Value, from: Block) -> Level {
        let inst = &subject.function[value];
        let Some(mut level) = self.values.get(value.index()).copied() else {
            return if inst.has(flag::UNIFORM) { Level::Wave } else { Level::Lane };
        };
        let mut around = subject.regions.around[inst.block.index()];
        while from >= around.end && !inst.has(flag::PLANNED) {
            (level, around) = (level.max(self.blocks[around.header.index()].exit), subject.regions.outer(around));
        }
        level
    }

    fn level(&self, subject: Subject<'_>, facts: &mut Facts, value: Value) -> Level {
        let function = subject.function;
        let (inst, args) = (&function[value], function.args(value));
        let (block, path) = (inst.block, facts.path(inst.block));
        let most = |facts: &mut Facts, start: Level| {
            args.iter().fold(start, |most, &arg| match most {
                Level::Lane => most,
                _ => most.max(self.seen(subject, facts, arg, block, path)),
            })
        };
        match (inst.op, subject.votes[value.index()]) {
            _ if inst.op.is(nature::VARIES) => Level::Lane,
            (_, Vote::Always) => Level::Group,
            (_, Vote::Quad) => most(facts, Level::Group).min(Level::Wave),
            (Op::Phi, _) => {
                let edges = args.iter().zip(function.predecessors(block));
                edges.fold(self.blocks[block.index()].join, |most, (&arg, &from)| {
                    if most == Level::Lane {
                        return most;
                    }
                    let edge = facts.edge(function, from, block);
                    // The lanes that go round a loop may all have taken one way through it.
                    let arg = if from > block { facts.settle(function, arg, edge) } else { arg };
                    most.max(self.seen(subject, facts, arg, from, edge))
                })
            }
            (Op::ReadFirst, _) => {
                let active = facts.and(path, facts.of(args[0]));
                self.seen(subject, facts, args[1], block, active)
            }
            (op, _) => most(facts, if op.is(nature::PER_WAVE) { Level::Wave } else { Level::Group }),
        }
    }
}
