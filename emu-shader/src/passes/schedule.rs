//! Finds the live values, and lists them block by block.

use crate::ir::{Block, Class, Exit, Function, Op, Value, flag, nature};

const LIVE: u8 = 1;
const AS_UINT: u8 = 2;
const AS_FLOAT: u8 = 4;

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
}

impl Schedule {
    pub fn run(&mut self, function: &mut Function) {
        self.uses.clear();
        self.uses.resize(function.value_count(), 0);
        self.parts.clear();
        self.parts.resize(function.value_count(), [0; 2]);
        self.ends.clear();
        self.ends.resize(2 * function.blocks.len() + 1, 0);
        self.found.clear();
        self.natures = 0;
        for &effect in &function.effects {
            self.mark(function.resolve(effect), Class::X);
        }
        for block in function.block_ids() {
            if let Exit::Branch(condition, targets) = function[block].exit {
                let condition = function.resolve(condition);
                function[block].exit = Exit::Branch(condition, targets);
                self.mark(condition, Class::B);
            }
        }
        while let Some(value) = self.found.pop() {
            self.visit(function, value);
        }
        let total = self.ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        self.order.clear();
        self.order.resize(total as usize, Value::UNDEF);
        for (value, &uses) in (0..).map(Value).zip(&self.uses).filter(|(_, uses)| **uses != 0) {
            let inst = &function[value];
            if matches!(inst.op, Op::Const | Op::Undef) {
                continue;
            } else if inst.op == Op::Extract {
                let [read, floats] = &mut self.parts[function.arg(value, 0).index()];
                (*read, *floats) = (*read | 1 << inst.imm, *floats | u16::from(uses == LIVE | AS_FLOAT) << inst.imm);
            }
            let end = &mut self.ends[1 + 2 * inst.block.index() + usize::from(inst.op != Op::Phi)];
            self.order[*end as usize] = value;
            *end += 1;
        }
    }

    #[inline]
    fn mark(&mut self, value: Value, class: Class) {
        let uses = &mut self.uses[value.index()];
        if *uses == 0 {
            self.found.push(value);
        }
        *uses |= LIVE | (u8::from(class == Class::U) * AS_UINT) | (u8::from(class == Class::F) * AS_FLOAT);
    }

    #[inline]
    fn visit(&mut self, function: &mut Function, value: Value) {
        let inst = function[value];
        if matches!(inst.op, Op::Const | Op::Undef) {
            return;
        }
        let row = inst.op.row();
        self.natures |= row.nature;
        self.ends[1 + 2 * inst.block.index() + usize::from(inst.op != Op::Phi)] += 1;
        if row.nature & nature::HANDLE != 0 && inst.has(flag::PLANNED) {
            return;
        }
        for index in 0..function.args(value).len() {
            let mut arg = function.arg(value, index);
            if function[arg].op == Op::Alias {
                arg = function.resolve(arg);
                function.args_mut(value)[index] = arg;
            }
            self.mark(arg, row.args.get(index).copied().unwrap_or(Class::X));
        }
    }

    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.uses.get(value.index()).is_some_and(|&uses| uses != 0)
    }

    /// The class that all users that care read a value as.
    #[inline]
    pub fn wanted(&self, value: Value) -> Option<Class> {
        match self.uses[value.index()] & !LIVE {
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
