//! Lists the live values block by block.

use std::ops::Deref;

use super::liveness::Liveness;
use crate::ir::{Block, Function, Inst, Op, Value};

#[derive(Default)]
pub struct Schedule {
    liveness: Liveness,
    /// The live values other than constants, in the order in which they run.
    pub all: Listing,
    /// Those that are booleans, access memory, have an effect or read other lanes. Most passes need no others.
    pub notable: Listing,
    spare: Vec<Value>,
}

impl Deref for Schedule {
    type Target = Liveness;

    #[inline]
    fn deref(&self) -> &Liveness {
        &self.liveness
    }
}

impl Schedule {
    pub fn run(&mut self, function: &mut Function) {
        self.liveness.run(function);
        let Self { liveness, all, notable, spare } = self;
        all.values.clear();
        notable.values.clear();
        for (value, is_notable) in liveness.values() {
            all.values.push(value);
            if is_notable {
                notable.values.push(value);
            }
        }
        all.sort(function, spare);
        notable.sort(function, spare);
    }

    /// The same for a function that has only lost values since the last run.
    pub fn refresh(&mut self, function: &mut Function) {
        self.liveness.run(function);
        self.all.retain_live(&self.liveness);
        self.notable.retain_live(&self.liveness);
    }

    #[inline]
    pub fn phis(&self, block: Block) -> &[Value] {
        self.all.between(2 * block.index(), 2 * block.index() + 1)
    }

    /// The values of a block other than its phis.
    #[inline]
    pub fn body(&self, block: Block) -> &[Value] {
        self.all.body(block)
    }
}

/// Values by block. A block's phis come first.
#[derive(Default)]
pub struct Listing {
    pub values: Vec<Value>,
    /// Where each block's phis and its other values end.
    ends: Vec<u32>,
    /// While sorting: where each run of one group starts, and the group.
    runs: Vec<(usize, usize)>,
}

/// Where a value is counted in `ends`.
#[inline]
fn group(inst: &Inst) -> usize {
    1 + 2 * inst.block.index() + usize::from(inst.op != Op::Phi)
}

impl Listing {
    /// Puts the values, which are in the order of their making, in that of their blocks.
    #[inline(never)]
    pub fn sort(&mut self, function: &Function, sorted: &mut Vec<Value>) {
        self.ends.clear();
        self.ends.resize(2 * function.blocks.len() + 1, 0);
        // Long runs of values belong together, and mostly the runs are in order too.
        self.runs.clear();
        let (mut last, mut in_order) = (0, true);
        for (start, &value) in self.values.iter().enumerate() {
            let group = group(&function[value]);
            if group != last {
                self.runs.push((start, group));
                in_order &= std::mem::replace(&mut last, group) < group;
            }
        }
        self.runs.push((self.values.len(), 0));
        let runs = || self.runs.windows(2).map(|pair| (pair[0].0..pair[1].0, pair[0].1));
        runs().for_each(|(run, group)| self.ends[group] += run.len() as u32);
        let mut total = 0;
        for count in &mut self.ends {
            total += *count;
            *count = if in_order { total } else { total - *count };
        }
        if in_order {
            return;
        }
        sorted.resize(self.values.len(), Value::UNDEF);
        for (run, group) in runs() {
            let (start, len) = (self.ends[group] as usize, run.len());
            sorted[start..start + len].copy_from_slice(&self.values[run]);
            self.ends[group] += len as u32;
        }
        std::mem::swap(&mut self.values, sorted);
    }

    #[inline(never)]
    fn retain_live(&mut self, liveness: &Liveness) {
        let (values, mut kept, mut start) = (&mut self.values[..], 0, 0);
        for end in &mut self.ends {
            for index in start..*end as usize {
                values[kept] = values[index];
                kept += usize::from(liveness.is_live(values[index]));
            }
            (start, *end) = (*end as usize, kept as u32);
        }
        self.values.truncate(kept);
    }

    /// All values of a block.
    #[inline]
    pub fn of(&self, block: Block) -> &[Value] {
        self.between(2 * block.index(), 2 * block.index() + 2)
    }

    /// The values of a block other than its phis.
    #[inline]
    pub fn body(&self, block: Block) -> &[Value] {
        self.between(2 * block.index() + 1, 2 * block.index() + 2)
    }

    /// How many values the blocks before this one have.
    #[inline]
    pub fn before(&self, block: Block) -> u32 {
        self.ends[2 * block.index()]
    }

    /// How many values a block and those before it have.
    #[inline]
    pub fn through(&self, block: Block) -> u32 {
        self.ends[2 * block.index() + 2]
    }

    #[inline]
    fn between(&self, from: usize, to: usize) -> &[Value] {
        &self.values[self.ends[from] as usize..self.ends[to] as usize]
    }
}
