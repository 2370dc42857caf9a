//! Whether two lanes of one wave may touch the same bytes of LDS.
//!
//! An address is usually linear in the thread's id, up to a stride that a loop adds. Its low bits then tell.

use rustc_hash::FxHashMap;

use crate::ir::{Access, Function, Op, Value, flag};

/// How many operations an address is followed back through.
const STEPS: u32 = 40;

/// `ids · thread id + constant + scale * symbol`, in the bits of `known`.
#[derive(Clone, Copy, Default)]
struct Linear {
    ids: [u32; 3],
    constant: u32,
    /// A value that is the same for the whole wave all the time, and its factor.
    symbol: (Value, u32),
    /// A run of the lowest bits.
    known: u32,
}

/// The bits below the lowest that is set.
fn below_lowest(bits: u32) -> u32 {
    !bits & bits.wrapping_sub(1)
}

impl Linear {
    const ZERO: Self = Self { ids: [0; 3], constant: 0, symbol: (Value::UNDEF, 0), known: u32::MAX };

    fn times(self, factor: u32) -> Self {
        let times = |number: u32| number.wrapping_mul(factor);
        let known = below_lowest(times(self.known.wrapping_add(1)));
        Self {
            ids: self.ids.map(times),
            constant: times(self.constant),
            symbol: (self.symbol.0, times(self.symbol.1)),
            known,
        }
    }

    fn plus(self, other: Self) -> Self {
        let (kept, lost) = match (self.symbol, other.symbol) {
            ((one, a), (same, b)) if one == same => ((one, a.wrapping_add(b)), 0),
            ((_, 0), symbol) => (symbol, 0),
            (symbol, (_, factor)) => (symbol, factor),
        };
        Self {
            ids: [0, 1, 2].map(|axis| self.ids[axis].wrapping_add(other.ids[axis])),
            constant: self.constant.wrapping_add(other.constant),
            symbol: kept,
            known: self.known & other.known & below_lowest(lost),
        }
    }

    fn minus(self, other: Self) -> Self {
        self.plus(other.times(u32::MAX))
    }

    /// What is true of both.
    fn join(self, other: Self) -> Self {
        Self { known: below_lowest(self.minus(other).possible_bits()), ..self }
    }

    /// No bit below the lowest of these is ever set.
    fn possible_bits(self) -> u32 {
        self.ids[0] | self.ids[1] | self.ids[2] | self.constant | self.symbol.1 | !self.known
    }
}

#[derive(Default)]
pub struct Overlap {
    /// How far apart the ids of two lanes of a wave can be.
    reach: [i32; 3],
    linear: FxHashMap<Value, Linear>,
    /// The phis being followed, each with what it is taken to be.
    assumed: Vec<(Value, Linear)>,
    steps: u32,
}

impl Overlap {
    pub fn reset(&mut self, size: [u32; 3], lanes: u32) {
        let rows = [1, size[0], size[0] * size[1]];
        self.reach = [0, 1, 2].map(|axis| (size[axis] - 1).min((lanes - 1).div_ceil(rows[axis])) as i32);
        self.linear.clear();
    }

    pub fn between_lanes(&mut self, function: &Function, accesses: [Value; 2]) -> bool {
        let addresses = accesses.map(|access| function.arg_after_mask(access));
        let [one, other] = accesses.map(|access| Access::decode(function[access].imm));
        let [first, second] = addresses.map(|address| self.of(function, address));
        // An access may be rounded down to its size.
        let slack =
            |address: Linear, access: Access| (address.possible_bits() | access.offset) & (access.bytes.min(4) - 1);
        let (before, other_before) = (slack(first, one), slack(second, other));
        let end = |address, access: Access| {
            u64::from(function.possible_bits(address)) + u64::from(access.offset + access.bytes)
        };
        if end(addresses[0], one) + 3 * u64::from(other_before != 0) <= other.offset.into()
            || end(addresses[1], other) + 3 * u64::from(before != 0) <= one.offset.into()
        {
            return false;
        }
        let difference = first.minus(second);
        let known = below_lowest(Linear { constant: 0, ..difference }.possible_bits());
        // The two meet if the first starts within this window of the second.
        let start =
            difference.constant.wrapping_add(one.offset + one.bytes + other_before - 1).wrapping_sub(other.offset);
        let window = one.bytes + other.bytes + before + other_before - 1;
        let stride = below_lowest(first.ids[0] | first.ids[1] | first.ids[2]);
        if start & known & stride >= window {
            return false;
        }
        let apart = |axis: usize| {
            (-self.reach[axis]..=self.reach[axis]).map(move |by| (by, first.ids[axis].wrapping_mul(by as u32)))
        };
        apart(2).any(|(z, deep)| {
            apart(1).any(|(y, down)| {
                let row = start.wrapping_add(deep).wrapping_add(down);
                apart(0).any(|(x, along)| row.wrapping_add(along) & known < window && x | y | z != 0)
            })
        })
    }

    fn of(&mut self, function: &Function, address: Value) -> Linear {
        self.steps = STEPS;
        let linear = self.linear.get(&address).copied().unwrap_or_else(|| self.follow(function, address));
        self.linear.insert(address, linear);
        linear
    }

    fn follow(&mut self, function: &Function, value: Value) -> Linear {
        let (inst, args) = (&function[value], function.args(value));
        if let Some(&(_, assumed)) = self.assumed.iter().find(|(phi, _)| *phi == value) {
            return assumed;
        }
        let unknown = Linear { known: below_lowest(function.possible_bits(value)), ..Linear::ZERO };
        let Some(steps) = self.steps.checked_sub(1) else { return unknown };
        self.steps = steps;
        let mut arg = |index: usize| self.follow(function, args[index]);
        match (inst.op, args.get(1).and_then(|&second| function.as_const(second))) {
            (Op::Const, _) => Linear { constant: inst.imm, ..Linear::ZERO },
            (Op::ThreadId, _) => Linear { ids: [0, 1, 2].map(|axis| u32::from(axis == inst.imm)), ..Linear::ZERO },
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
                if below_lowest(cleared) > unknown.known {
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
