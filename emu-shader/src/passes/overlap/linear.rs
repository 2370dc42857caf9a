//! An address as a linear function of the thread's id and of a loop's turn.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Function, Op, Value, flag};

/// How many operations an address is followed back through.
const STEPS: u32 = 40;

/// Stands for the wave's number as a symbol.
const WAVE: Value = Value::TRUE;

/// A phi that grows by a constant each time that a lane goes round its loop.
#[derive(Clone, Copy)]
pub struct Induction {
    pub step: u32,
    /// How often a lane has gone round at most: anywhere, and at the accesses before the block `end`.
    pub turns: u32,
    pub inside: u32,
    pub end: Block,
}

/// `ids · thread id + constant + scale * symbol + stride * turn`, in the bits of `known`.
#[derive(Clone, Copy, Default)]
pub(super) struct Linear {
    pub ids: [u32; 3],
    pub constant: u32,
    /// A value that is the same for the whole wave all the time, and its factor.
    pub symbol: (Value, u32),
    /// The last turn of a loop, counting from 0, and the stride.
    pub turn: (u32, u32),
    /// The phi that counts those turns.
    pub counter: Value,
    /// A run of the lowest bits.
    pub known: u32,
}

/// The bits below the lowest that is set.
pub(super) fn below_lowest(bits: u32) -> u32 {
    !bits & bits.wrapping_sub(1)
}

impl Linear {
    pub const ZERO: Self = Self {
        ids: [0; 3],
        constant: 0,
        symbol: (Value::UNDEF, 0),
        turn: (0, 0),
        counter: Value::UNDEF,
        known: u32::MAX,
    };

    pub fn times(self, factor: u32) -> Self {
        let times = |number: u32| number.wrapping_mul(factor);
        let known = below_lowest(times(self.known.wrapping_add(1)));
        Self {
            ids: self.ids.map(times),
            constant: times(self.constant),
            symbol: (self.symbol.0, times(self.symbol.1)),
            turn: (self.turn.0, times(self.turn.1)),
            counter: self.counter,
            known,
        }
    }

    fn plus(self, other: Self) -> Self {
        let (kept, lost) = match (self.symbol, other.symbol) {
            ((one, a), (same, b)) if one == same => ((one, a.wrapping_add(b)), 0),
            ((_, 0), symbol) => (symbol, 0),
            (symbol, (_, factor)) => (symbol, factor),
        };
        let (turn, counter, lost) = match self.turn {
            (_, 0) => (other.turn, other.counter, lost),
            (last, stride) if self.counter == other.counter => {
                ((last, stride.wrapping_add(other.turn.1)), self.counter, lost)
            }
            turn => (turn, self.counter, lost | other.turn.1),
        };
        Self {
            turn,
            counter,
            ids: [0, 1, 2].map(|axis| self.ids[axis].wrapping_add(other.ids[axis])),
            constant: self.constant.wrapping_add(other.constant),
            symbol: kept,
            known: self.known & other.known & below_lowest(lost),
        }
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(other.times(u32::MAX))
    }

    /// What is true of both.
    fn join(self, other: Self) -> Self {
        Self { known: below_lowest(self.minus(other).possible_bits()), ..self }
    }

    /// No bit below the lowest of these is ever set.
    pub fn possible_bits(self) -> u32 {
        self.ids[0] | self.ids[1] | self.ids[2] | self.constant | self.symbol.1 | self.turn.1 | !self.known
    }

    /// The least and the most that it can be in a workgroup of this size.
    pub fn span(self, size: [u32; 3]) -> Option<[u64; 2]> {
        let terms = (0..3).map(|axis| (size[axis] - 1, self.ids[axis])).chain([self.turn]);
        let extents = terms.map(|(most, factor)| i64::from(most) * i64::from(factor as i32));
        let start = i64::from(self.constant as i32);
        let [least, most] = extents.fold([start; 2], |[least, most], by| [least + by.min(0), most + by.max(0)]);
        let exact = self.known == u32::MAX && self.symbol.1 == 0 && least >= 0 && most <= u32::MAX.into();
        exact.then_some([least as u64, most as u64])
    }
}

/// Finds the linear form of values in one workgroup's program.
#[derive(Default)]
pub(super) struct Addresses {
    pub size: [u32; 3],
    pub lanes: u32,
    pub inductions: FxHashMap<Value, Induction>,
    /// The block of the access being followed.
    block: Block,
    /// The phis being followed, each with what it is taken to be.
    assumed: Vec<(Value, Linear)>,
    steps: u32,
}

impl Addresses {
    /// A value as an access in `block` sees it. A `symbol` is not looked into.
    pub fn linear(&mut self, function: &Function, value: Value, block: Block, symbol: Option<Value>) -> Linear {
        (self.steps, self.block) = (STEPS, block);
        self.assumed.clear();
        self.assumed.extend(symbol.map(|symbol| (symbol, Linear { symbol: (symbol, 1), ..Linear::ZERO })));
        self.follow(function, value)
    }

    fn follow(&mut self, function: &Function, value: Value) -> Linear {
        let (inst, args) = (&function[value], function.args(value));
        if let Some(&(_, assumed)) = self.assumed.iter().find(|(phi, _)| *phi == value) {
            return assumed;
        }
        let unknown = Linear { known: below_lowest(function.possible_bits(value)), ..Linear::ZERO };
        let Some(steps) = self.steps.checked_sub(1) else { return unknown };
        self.steps = steps;
        if let Some(&Induction { step, turns, inside, end }) = self.inductions.get(&value) {
            let turn = (if self.block < end { inside } else { turns }, step);
            return self.follow(function, args[0]).plus(Linear { turn, counter: value, ..Linear::ZERO });
        }
        let ([x, y, z], lanes) = (self.size, self.lanes);
        let index = || Linear { ids: [1, x * u32::from(y > 1), x * y * u32::from(z > 1)], ..Linear::ZERO };
        let wave = || Linear { symbol: (WAVE, u32::from(x * y * z > lanes)), ..Linear::ZERO };
        let mut arg = |index: usize| self.follow(function, args[index]);
        match (inst.op, args.get(1).and_then(|&second| function.as_const(second))) {
            (Op::Const, _) => Linear { constant: inst.imm, ..Linear::ZERO },
            (Op::ThreadId, _) => Linear { ids: [0, 1, 2].map(|axis| u32::from(axis == inst.imm)), ..Linear::ZERO },
            (Op::ThreadIndex, _) => index(),
            (Op::WaveId, _) => wave(),
            (Op::LaneId, _) => index().minus(wave().times(lanes)),
            (Op::Add, _) => arg(0).plus(arg(1)),
            (Op::Or, _) if function.possible_bits(args[0]) & function.possible_bits(args[1]) == 0 => {
                arg(0).plus(arg(1))
            }
            (Op::Sub, _) => arg(0).minus(arg(1)),
            (Op::Mul, Some(factor)) => arg(0).times(factor),
            (Op::Shl, Some(count @ ..32)) => arg(0).times(1 << count),
            (Op::And, Some(mask)) => {
                let whole = arg(0);
                let cleared = !mask & !below_lowest(whole.possible_bits());
                if whole.span(self.size).is_some_and(|[_, most]| most <= below_lowest(cleared).into()) {
                    whole
                } else if below_lowest(cleared) > unknown.known {
                    Linear { known: whole.known & below_lowest(cleared), ..whole }
                } else {
                    unknown
                }
            }
            _ if inst.has(flag::UNIFORM) && !inst.has(flag::OPEN) && inst.block.0 == 0 => {
                Linear { symbol: (value, 1), ..Linear::ZERO }
            }
            (Op::Select, _) => arg(1).join(arg(2)),
            (Op::Phi, _) => {
                let entry = arg(0);
                self.assumed.push((value, entry));
                let joined = args[1..].iter().fold(entry, |joined, &arg| joined.join(self.follow(function, arg)));
                self.assumed.pop();
                joined
            }
            _ => unknown,
        }
    }
}
