//! Finds the live values, and lists them block by block.

use crate::ir::{Block, Class, Exit, Function, Inst, Op, Value, flag, nature};

const LIVE: u8 = 16;
const AS_UINT: u8 = Class::U as u8;
const AS_FLOAT: u8 = Class::F as u8;
const VISITED: u8 = 32;
const ALIAS: u8 = 64;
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
    insts: &'a mut [Inst],
    operands: &'a mut [Value],
    uses: &'a mut [u8],
    ends: &'a mut [u32],
    parts: &'a mut [[u16; 2]],
    /// The live values that the sweep may have passed.
    found: &'a mut Vec<Value>,
    natures: u16,
}

impl Sweep<'_> {
    /// Marks the operands of a live value. Says whether it is one to list.
    #[inline(always)]
    fn visit(&mut self, value: Value, may_have_passed: impl Fn(Value) -> bool) -> bool {
        let (inst, uses) = (&self.insts[value.index()], &mut self.uses[..self.insts.len()]);
        let row = inst.op.row();
        if matches!(inst.op, Op::Const | Op::Undef | Op::Alias) {
            return false;
        }
        uses[value.index()] |= VISITED;
        self.natures |= row.nature;
        self.ends[group(inst)] += 1;
        if inst.op == Op::Extract && uses[inst.held[0].index()] & ALIAS == 0 {
            self.take_apart(value);
        } else if matches!(inst.op, Op::Phi | Op::Extract)
            || row.nature & nature::HANDLE != 0
            || inst.listed().is_some()
        {
            self.visit_any(value, may_have_passed);
        } else {
            let mut all = 0;
            for (arg, class) in inst.held.iter().zip(row.args) {
                let uses = &mut uses[arg.index()];
                *uses |= LIVE | class as u8;
                all |= *uses;
            }
            if all & ALIAS != 0 {
                self.visit_any(value, may_have_passed);
            }
        }
        true
    }

    /// Operands come before their users, except those of phis and those that an alias leads to.
    #[inline(never)]
    fn visit_any(&mut self, value: Value, may_have_passed: impl Fn(Value) -> bool) {
        let mut inst = self.insts[value.index()];
        let row = inst.op.row();
        if row.nature & nature::HANDLE != 0 && inst.has(flag::PLANNED) {
            return;
        }
        let args = match inst.listed() {
            Some(range) => &mut self.operands[range],
            None => &mut inst.held[..inst.count.into()],
        };
        for (index, arg) in args.iter_mut().enumerate() {
            while self.uses[arg.index()] & ALIAS != 0 {
                *arg = Value(self.insts[arg.index()].imm);
                inst.flags |= flag::inherited(self.insts[arg.index()].flags) & flag::ON_LOGIC;
            }
            let uses = &mut self.uses[arg.index()];
            if *uses == 0 && may_have_passed(*arg) {
                self.found.push(*arg);
            }
            *uses |= LIVE | row.args.get(index).map_or(0, |&class| class as u8);
        }
        self.insts[value.index()] = inst;
        if inst.op == Op::Extract {
            self.take_apart(value);
        }
    }

    #[inline(always)]
    fn take_apart(&mut self, extract: Value) {
        let inst = &self.insts[extract.index()];
        let (vector, part) = (inst.held[0].index(), 1 << inst.imm);
        let as_float = self.uses[extract.index()] & (AS_UINT | AS_FLOAT) == AS_FLOAT;
        let (uses, parts) = (&mut self.uses[vector], &mut self.parts[vector]);
        let [read, floats] = if *uses & TAKEN_APART == 0 { [0; 2] } else { *parts };
        *parts = [read | part, floats | if as_float { part } else { 0 }];
        *uses |= LIVE | TAKEN_APART;
    }

    /// Visits what the sweep missed. Says whether there was any.
    fn finish(&mut self) -> bool {
        let mut missed = false;
        while let Some(value) = self.found.pop() {
            let inst = &self.insts[value.index()];
            if self.uses[value.index()] & VISITED == 0 {
                // The quick way of marking takes it that the sweep is still to come to the operands.
                let held = inst.held.iter().filter(|arg| inst.listed().is_none() && self.uses[arg.index()] == 0);
                let hides_them = inst.op.is(nature::HANDLE) && inst.has(flag::PLANNED);
                self.found.extend(held.filter(|_| !hides_them));
                missed |= self.visit(value, |_| true);
            }
        }
        missed
    }
}

impl Schedule {
    pub fn run(&mut self, function: &mut Function) {
        let mut visited = std::mem::take(&mut self.visited);
        visited.clear();
        let mut sweep = self.sweep(function);
        for index in (0..sweep.uses.len()).rev() {
            let value = Value(index as u32);
            if sweep.uses[index] != 0 && sweep.visit(value, |arg| arg > value) {
                visited.push(value);
            }
        }
        let missed = sweep.finish();
        self.natures = sweep.natures;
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
            if sweep.uses[value.index()] != 0 {
                sweep.visit(value, |_| true);
            }
        }
        sweep.finish();
        self.natures = sweep.natures;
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
        function.aliases.iter().for_each(|alias| self.uses[alias.index()] = ALIAS);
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
        Sweep { uses: &mut uses[..insts.len()], insts, operands, ends, parts, found, natures: 0 }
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

    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.uses.get(value.index()).is_some_and(|&uses| uses != 0 && uses & ALIAS == 0)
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
