//! Finds the live values, and lists them block by block.

use crate::ir::{Block, Class, Exit, Function, Inst, Op, Value, flag, nature};

const LIVE: u8 = 1;
const AS_UINT: u8 = 2;
const AS_FLOAT: u8 = 4;
const VISITED: u8 = 8;
const LOGICAL: u8 = 16;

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

/// What using a value in a class says about it.
const fn usage(class: Class) -> u8 {
    match class {
        Class::U => LIVE | AS_UINT,
        Class::F => LIVE | AS_FLOAT,
        _ => LIVE,
    }
}

/// Where a value is counted in `ends`.
#[inline]
fn group(inst: &Inst) -> usize {
    1 + 2 * inst.block.index() + usize::from(inst.op != Op::Phi)
}

impl Schedule {
    pub fn run(&mut self, function: &mut Function) {
        self.mark_roots(function);
        self.visited.clear();
        // Operands come before their users, except those of phis and those that an alias leads to.
        for value in (0..function.value_count() as u32).rev().map(Value) {
            if self.uses[value.index()] != 0 && !matches!(function[value].op, Op::Const | Op::Undef) {
                self.visit(function, value, |arg| arg > value);
            }
        }
        let in_order = self.found.is_empty();
        self.visit_found(function);
        if !in_order {
            self.visited.sort_by(|one, other| other.cmp(one));
        }
        self.list(function);
    }

    /// The same for a function that has only lost values since the last run.
    pub fn refresh(&mut self, function: &mut Function) {
        self.mark_roots(function);
        self.visited.clear();
        let mut order = std::mem::take(&mut self.order);
        for &value in order.iter().rev() {
            match (self.uses[value.index()], function[value].op) {
                (0, _) => {}
                (_, Op::Phi) => self.visit(function, value, |_| true),
                _ => self.visit(function, value, |_| false),
            }
        }
        self.visit_found(function);
        order.retain(|value| self.uses[value.index()] & VISITED != 0);
        self.order = order;
        self.ends.iter_mut().fold(0, |start, count| {
            *count += start;
            *count
        });
    }

    fn mark_roots(&mut self, function: &mut Function) {
        self.uses.clear();
        self.uses.resize(function.value_count(), 0);
        self.parts.clear();
        self.parts.resize(function.value_count(), [0; 2]);
        self.ends.clear();
        self.ends.resize(2 * function.blocks.len() + 1, 0);
        self.natures = 0;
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
    }

    fn visit_found(&mut self, function: &mut Function) {
        while let Some(value) = self.found.pop() {
            if self.uses[value.index()] & VISITED == 0 && !matches!(function[value].op, Op::Const | Op::Undef) {
                self.visit(function, value, |_| true);
            }
        }
    }

    /// Marks a value's operands. Those that the sweep `may_have_passed` are put off until after it.
    #[inline(always)]
    fn visit(&mut self, function: &mut Function, value: Value, may_have_passed: impl Fn(Value) -> bool) {
        let (insts, args) = function.with_args_mut(value);
        let (inst, uses) = (&insts[value.index()], &mut self.uses[..insts.len()]);
        let row = inst.op.row();
        self.natures |= row.nature;
        self.ends[group(inst)] += 1;
        self.visited.push(value);
        let mut logical = inst.has(flag::BOOL);
        let hidden = row.nature & nature::HANDLE != 0 && inst.has(flag::PLANNED);
        for (index, arg) in args.iter_mut().enumerate().filter(|_| !hidden) {
            while insts[arg.index()].op == Op::Alias {
                *arg = Value(insts[arg.index()].imm);
            }
            logical |= insts[arg.index()].has(flag::BOOL) | (insts[arg.index()].op == Op::Select);
            if may_have_passed(*arg) && uses[arg.index()] == 0 {
                self.found.push(*arg);
            }
            uses[arg.index()] |= row.args.get(index).map_or(LIVE, |&class| usage(class));
        }
        uses[value.index()] |= VISITED | (u8::from(logical) * LOGICAL);
        if inst.op == Op::Extract {
            let [read, floats] = &mut self.parts[args[0].index()];
            let as_float = uses[value.index()] & (AS_UINT | AS_FLOAT) == AS_FLOAT;
            (*read, *floats) = (*read | 1 << inst.imm, *floats | u16::from(as_float) << inst.imm);
        }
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
        self.parts[vector.index()]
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
