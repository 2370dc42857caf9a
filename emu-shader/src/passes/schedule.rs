//! Finds the live values, and lists them block by block.

use crate::ir::{Block, Class, Exit, Function, Inst, Op, Value, flag, nature};

const LIVE: u8 = 16;
const AS_UINT: u8 = Class::U as u8;
const AS_FLOAT: u8 = Class::F as u8;
const VISITED: u8 = 32;
const LOGICAL: u8 = 64;
const TAKEN_APART: u8 = 128;

#[derive(Default)]
pub struct Schedule {
    /// The live values other than constants, in the order in which they run. A block's phis come first.
    pub order: Vec<Value>,
    /// The natures of all of them together.
    pub natures: u16,
    uses: Vec<u8>,
    /// For a vector: which of its parts are read, and which as floats.
    parts: Vec<[u16; 2]>,
    /// Where each block's phis and its other values end in `order`.
    ends: Vec<u32>,
    found: Vec<Value>,
    visited: Vec<Value>,
}

/// Where a value is counted in `ends`.
#[inline]
fn group(inst: &Inst) -> usize {
    1 + 2 * inst.block.index() + usize::from(inst.op != Op::Phi)
}

/// What a sweep works on, apart from the schedule so that it can stay in registers.
struct Sweep<'a> {
    insts: &'a [Inst],
    operands: &'a mut [Value],
    uses: &'a mut [u8],
    ends: &'a mut [u32],
    parts: &'a mut [[u16; 2]],
    /// The live values that the sweep may have passed.
    found: &'a mut Vec<Value>,
    natures: u16,
}

impl Sweep<'_> {
    /// `FIRST` says that the passes are still to come.
    #[inline(always)]
    fn visit<const FIRST: bool>(&mut self, value: Value, may_have_passed: impl Fn(Value) -> bool) {
        let (insts, uses) = (self.insts, &mut self.uses[..self.insts.len()]);
        let inst = &insts[value.index()];
        let row = inst.op.row();
        self.natures |= row.nature;
        self.ends[group(inst)] += 1;
        let mut flags = inst.flags;
        let mut mark = |arg: &mut Value, class: Class| {
            while insts[arg.index()].op == Op::Alias {
                *arg = Value(insts[arg.index()].imm);
            }
            flags |= if FIRST { insts[arg.index()].flags } else { 0 };
            if may_have_passed(*arg) && uses[arg.index()] == 0 {
                self.found.push(*arg);
            }
            uses[arg.index()] |= LIVE | class as u8;
        };
        match &mut self.operands[inst.range()] {
            _ if row.nature & nature::HANDLE != 0 && inst.has(flag::PLANNED) => {}
            [a, b] => {
                mark(a, row.args[0]);
                mark(b, row.args[1]);
            }
            [vector] if inst.op == Op::Extract => {
                mark(vector, Class::V);
                let (parts, part) = (&mut self.parts[vector.index()], 1 << inst.imm);
                let [read, floats] = if uses[vector.index()] & TAKEN_APART == 0 { [0; 2] } else { *parts };
                let as_float = uses[value.index()] & (AS_UINT | AS_FLOAT) == AS_FLOAT;
                *parts = [read | part, floats | if as_float { part } else { 0 }];
                uses[vector.index()] |= TAKEN_APART;
            }
            args => {
                let (first, rest) = args.split_at_mut(args.len().min(4));
                first.iter_mut().zip(&row.args).for_each(|(arg, &class)| mark(arg, class));
                rest.iter_mut().for_each(|arg| mark(arg, Class::X));
            }
        }
        uses[value.index()] |=
            if FIRST && flags & (flag::BOOL | flag::CHOICE) != 0 { VISITED | LOGICAL } else { VISITED };
    }

    /// Visits what the sweep missed, and returns the natures of all values.
    fn finish(mut self, mut missed: impl FnMut()) -> u16 {
        while let Some(value) = self.found.pop() {
            if self.uses[value.index()] & VISITED == 0 && !matches!(self.insts[value.index()].op, Op::Const | Op::Undef)
            {
                self.visit::<true>(value, |_| true);
                missed();
            }
        }
        self.natures
    }
}

impl Schedule {
    pub fn run(&mut self, function: &mut Function) {
        let (mut visited, mut missed) = (std::mem::take(&mut self.visited), false);
        visited.clear();
        let mut sweep = self.sweep(function);
        // Operands come before their users, except those of phis and those that an alias leads to.
        for (index, inst) in sweep.insts.iter().enumerate().rev() {
            if sweep.uses[index] != 0 && !matches!(inst.op, Op::Const | Op::Undef) {
                let value = Value(index as u32);
                sweep.visit::<true>(value, |arg| arg > value);
                visited.push(value);
            }
        }
        self.natures = sweep.finish(|| missed = true);
        if missed {
            visited.clear();
            let values = self.uses.iter().enumerate().rev().filter(|(_, uses)| **uses & VISITED != 0);
            visited.extend(values.map(|(index, _)| Value(index as u32)));
        }
        self.visited = visited;
        self.list(function);
    }

    /// The same for a function that has only lost values since the last run.
    pub fn refresh(&mut self, function: &mut Function) {
        let mut order = std::mem::take(&mut self.order);
        let mut sweep = self.sweep(function);
        for &value in order.iter().rev() {
            if sweep.uses[value.index()] == 0 {
                continue;
            } else if sweep.insts[value.index()].op == Op::Phi {
                sweep.visit::<false>(value, |_| true);
            } else {
                sweep.visit::<false>(value, |_| false);
            }
        }
        self.natures = sweep.finish(|| {});
        order.retain(|value| self.uses[value.index()] & VISITED != 0);
        self.order = order;
        self.ends.iter_mut().fold(0, |start, count| {
            *count += start;
            *count
        });
    }

    /// Marks the effects and the conditions of branches.
    #[inline(always)]
    fn sweep<'a>(&'a mut self, function: &'a mut Function) -> Sweep<'a> {
        self.uses.clear();
        self.uses.resize(function.value_count(), 0);
        self.parts.resize(function.value_count().max(self.parts.len()), [0; 2]);
        self.ends.clear();
        self.ends.resize(2 * function.blocks.len() + 1, 0);
        for &effect in &function.effects {
            self.uses[function.resolve(effect).index()] = LIVE;
        }
        for block in function.block_ids() {
            if let Exit::Branch(condition, targets) = function[block].exit {
                let condition = function.resolve(condition);
                function[block].exit = Exit::Branch(condition, targets);
                self.uses[condition.index()] = LIVE;
            }
        }
        let (insts, operands) = function.split();
        let Self { uses, ends, parts, found, .. } = self;
        Sweep { insts, operands, uses: &mut uses[..insts.len()], ends, parts, found, natures: 0 }
    }

    fn list(&mut self, function: &Function) {
        let total = self.ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        self.order.resize(total as usize, Value::UNDEF);
        for &value in self.visited.iter().rev() {
            let end = &mut self.ends[group(&function[value])];
            self.order[*end as usize] = value;
            *end += 1;
        }
    }

    /// Whether a value is a boolean, or has an operand that is one or is a select: what masks can change.
    /// Only [`Self::run`] finds that out.
    #[inline]
    pub fn is_logical(&self, value: Value) -> bool {
        self.uses[value.index()] & LOGICAL != 0
    }

    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.uses.get(value.index()).is_some_and(|&uses| uses != 0)
    }

    /// The class that all users that care read a value as.
    #[inline]
    pub fn wanted(&self, value: Value) -> Option<Class> {
        match self.uses[value.index()] & (AS_UINT | AS_FLOAT) {
            AS_UINT => Some(Class::U),
            AS_FLOAT => Some(Class::F),
            _ => None,
        }
    }

    /// The parts of a vector that are read, and those that are read only as floats: a bit for each.
    #[inline]
    pub fn parts(&self, vector: Value) -> [u16; 2] {
        if self.uses[vector.index()] & TAKEN_APART == 0 { [0; 2] } else { self.parts[vector.index()] }
    }

    #[inline]
    pub fn phis(&self, block: Block) -> &[Value] {
        self.between(2 * block.index(), 2 * block.index() + 1)
    }

    /// All values of a block.
    #[inline]
    pub fn values(&self, block: Block) -> &[Value] {
        self.between(2 * block.index(), 2 * block.index() + 2)
    }

    /// How many values a block and those before it have.
    pub fn position_after(&self, block: Block) -> u32 {
        self.ends[2 * block.index() + 2]
    }

    /// The values of a block other than its phis.
    #[inline]
    pub fn body(&self, block: Block) -> &[Value] {
        self.between(2 * block.index() + 1, 2 * block.index() + 2)
    }

    #[inline]
    fn between(&self, from: usize, to: usize) -> &[Value] {
        &self.order[self.ends[from] as usize..self.ends[to] as usize]
    }
}
