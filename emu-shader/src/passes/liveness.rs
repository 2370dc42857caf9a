//! Finds the values that an effect or a branch depends on, and how they are read. It also redirects users of aliases.

use crate::ir::{Class, Exit, Function, HELD, Inst, Op, Value, flag, nature};

const AS_UINT: u8 = Class::U as u8;
const AS_FLOAT: u8 = Class::F as u8;
const NOTABLE: u8 = 4;
const LIVE: u8 = 8;
const VISITED: u8 = 16;
const ALIAS: u8 = 32;
const TAKEN_APART: u8 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// It is not scheduled.
    Free,
    /// All of its operands count.
    Plain,
    Extract,
    Other,
}

/// What the sweep needs of an operation's row.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Visit {
    kind: Kind,
    own: u8,
    operands: [u8; HELD],
    nature: u16,
}

static VISITS: [Visit; 256] = {
    use nature::*;
    let mut visits = [Visit { kind: Kind::Free, own: 0, operands: [0; HELD], nature: 0 }; 256];
    let mut number = 0;
    while number < Op::COUNT {
        let row = Op::row_of(number as u32);
        let notable = row.nature & (READS | EFFECT | WAVE | QUAD) != 0 || number == Op::ScalarLoad as usize;
        visits[number] = Visit {
            kind: if row.nature & HANDLE != 0 { Kind::Other } else { Kind::Plain },
            own: if notable { VISITED | NOTABLE } else { VISITED },
            operands: [read_as(row.args[0]), read_as(row.args[1]), read_as(row.args[2])],
            nature: row.nature,
        };
        number += 1;
    }
    visits[Op::Const as usize].kind = Kind::Free;
    visits[Op::Undef as usize].kind = Kind::Free;
    visits[Op::Alias as usize].kind = Kind::Free;
    visits[Op::Extract as usize].kind = Kind::Extract;
    visits
};

const fn read_as(class: Class) -> u8 {
    LIVE | class as u8 & (AS_UINT | AS_FLOAT)
}

#[derive(Default)]
pub struct Liveness {
    /// The natures of all live values together.
    pub natures: u16,
    uses: Vec<u8>,
    /// For a vector: which of its parts are read, and which as floats.
    parts: Vec<[u16; 2]>,
    found: Vec<Value>,
}

/// What a sweep works on, apart from its result so that it can stay in registers.
struct Sweep<'a> {
    insts: &'a mut [Inst],
    operands: &'a mut [Value],
    uses: &'a mut [u8],
    parts: &'a mut [[u16; 2]],
    /// The live values that the sweep may have passed.
    found: &'a mut Vec<Value>,
    natures: u16,
}

impl Sweep<'_> {
    /// Marks the operands of a live value. `LATE` says that the sweep is over.
    #[inline(always)]
    fn visit<const LATE: bool>(&mut self, value: Value) {
        let uses = &mut self.uses[..self.insts.len()];
        let inst = &self.insts[value.index()];
        let visit = &VISITS[inst.op as usize];
        if visit.kind == Kind::Free {
            return;
        }
        uses[value.index()] |= visit.own | if inst.has(flag::BOOL) { NOTABLE } else { 0 };
        self.natures |= visit.nature;
        if visit.kind == Kind::Plain && inst.listed().is_none() && (LATE || inst.held.iter().all(|&arg| arg < value)) {
            let mut all = 0;
            for (&arg, read) in inst.held.iter().zip(visit.operands) {
                let uses = &mut uses[arg.index()];
                if LATE && *uses == 0 {
                    self.found.push(arg);
                }
                *uses |= read;
                all |= *uses;
            }
            if all & ALIAS == 0 {
                return;
            }
        } else if visit.kind == Kind::Extract
            && !LATE
            && inst.held[0] < value
            && uses[inst.held[0].index()] & ALIAS == 0
        {
            return self.take_apart(value);
        }
        self.visit_any(value, if LATE { Value::UNDEF } else { value });
    }

    /// The sweep has passed the values after `reached`, to which phis and aliases may lead.
    #[inline(never)]
    fn visit_any(&mut self, value: Value, reached: Value) {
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
            if *uses == 0 && *arg > reached {
                self.found.push(*arg);
            }
            *uses |= row.args.get(index).map_or(LIVE, |&class| read_as(class));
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
}

impl Liveness {
    pub fn run(&mut self, function: &mut Function) {
        self.uses.clear();
        self.uses.resize(function.value_count(), 0);
        self.parts.resize(function.value_count().max(self.parts.len()), [0; 2]);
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
        let Self { uses, parts, found, .. } = self;
        let mut sweep = Sweep { uses: &mut uses[..insts.len()], insts, operands, parts, found, natures: 0 };
        for index in (0..sweep.uses.len()).rev() {
            if sweep.uses[index] & LIVE != 0 {
                sweep.visit::<false>(Value(index as u32));
            }
        }
        while let Some(value) = sweep.found.pop() {
            sweep.visit::<true>(value);
        }
        self.natures = sweep.natures;
    }

    /// The live values other than constants, each with whether it is [notable](super::Schedule::notable).
    #[inline]
    pub fn values(&self) -> impl Iterator<Item = (Value, bool)> {
        let live = self.uses.iter().enumerate().filter(|(_, uses)| **uses & VISITED != 0);
        live.map(|(index, uses)| (Value(index as u32), uses & NOTABLE != 0))
    }

    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.uses.get(value.index()).is_some_and(|&uses| uses & (LIVE | ALIAS) == LIVE)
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
}
