//! Whether two lanes of one wave may touch the same bytes of LDS.
//!
//! An address is usually linear in the thread's id, up to a stride that a loop adds. Its low bits then tell.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{Access, Block, Function, Op, Value, flag};

/// How many operations an address is followed back through.
const STEPS: u32 = 40;

/// A phi that grows by a constant each time that a lane goes round its loop.
#[derive(Clone, Copy)]
pub struct Induction {
    pub step: u32,
    /// How often a lane has gone round at most: anywhere, and at the accesses before the block `end`.
    pub turns: u32,
    pub inside: u32,
    pub end: Block,
}

/// In a block, `thread < count + added`. The count is the same in the whole wave.
#[derive(Clone, Copy)]
pub struct Guard {
    pub thread: Value,
    pub count: Value,
    pub added: u32,
    /// The least and the most that the count can be there.
    pub counts: [u32; 2],
}

/// Stands for the wave's number as a symbol.
const WAVE: Value = Value::TRUE;

/// `ids · thread id + constant + scale * symbol + stride * turn`, in the bits of `known`.
#[derive(Clone, Copy, Default)]
struct Linear {
    ids: [u32; 3],
    constant: u32,
    /// A value that is the same for the whole wave all the time, and its factor.
    symbol: (Value, u32),
    /// The last turn of a loop, counting from 0, and the stride.
    turn: (u32, u32),
    /// The phi that counts those turns.
    counter: Value,
    /// A run of the lowest bits.
    known: u32,
}

/// The bits below the lowest that is set.
fn below_lowest(bits: u32) -> u32 {
    !bits & bits.wrapping_sub(1)
}

impl Linear {
    const ZERO: Self = Self {
        ids: [0; 3],
        constant: 0,
        symbol: (Value::UNDEF, 0),
        turn: (0, 0),
        counter: Value::UNDEF,
        known: u32::MAX,
    };

    fn times(self, factor: u32) -> Self {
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

    fn minus(self, other: Self) -> Self {
        self.plus(other.times(u32::MAX))
    }

    /// What is true of both.
    fn join(self, other: Self) -> Self {
        Self { known: below_lowest(self.minus(other).possible_bits()), ..self }
    }

    /// No bit below the lowest of these is ever set.
    fn possible_bits(self) -> u32 {
        self.ids[0] | self.ids[1] | self.ids[2] | self.constant | self.symbol.1 | self.turn.1 | !self.known
    }

    /// The least and the most that it can be in a workgroup of this size.
    fn span(self, size: [u32; 3]) -> Option<[u64; 2]> {
        let terms = (0..3).map(|axis| (size[axis] - 1, self.ids[axis])).chain([self.turn]);
        let extents = terms.map(|(most, factor)| i64::from(most) * i64::from(factor as i32));
        let start = i64::from(self.constant as i32);
        let [least, most] = extents.fold([start; 2], |[least, most], by| [least + by.min(0), most + by.max(0)]);
        let exact = self.known == u32::MAX && self.symbol.1 == 0 && least >= 0 && most <= u32::MAX.into();
        exact.then_some([least as u64, most as u64])
    }
}

/// The bytes that an access touches in a lane.
#[derive(Clone, Copy)]
struct Footprint {
    /// With the offset.
    address: Linear,
    bytes: u32,
    /// How far the address may be rounded down.
    slack: u32,
    /// The first byte in any lane, and the one after the last.
    bounds: [u64; 2],
}

#[derive(Default)]
pub struct Overlap {
    /// How far apart the ids of two lanes of a wave can be.
    reach: [i32; 3],
    size: [u32; 3],
    lanes: u32,
    guards: FxHashMap<Block, Guard>,
    /// By access, what its guard leaves of its bytes.
    guarded: FxHashMap<Value, Option<[Range<i64>; 2]>>,
    /// By pair of accesses, whether their footprints meet.
    meetings: FxHashMap<[Value; 2], bool>,
    /// The block being searched may meet its own accesses of an earlier turn.
    pub repeats: bool,
    footprints: FxHashMap<Value, Footprint>,
    inductions: FxHashMap<Value, Induction>,
    /// The block of the access being followed.
    block: Block,
    /// The phis being followed, each with what it is taken to be.
    assumed: Vec<(Value, Linear)>,
    steps: u32,
}

impl Overlap {
    pub fn reset(&mut self, size: [u32; 3], lanes: u32) {
        let rows = [1, size[0], size[0] * size[1]];
        self.reach = [0, 1, 2].map(|axis| (size[axis] - 1).min((lanes - 1).div_ceil(rows[axis])) as i32);
        (self.size, self.lanes) = (size, lanes);
        self.new_guards();
        self.inductions.clear();
        self.forget_footprints();
    }

    fn forget_footprints(&mut self) {
        self.footprints.clear();
        self.meetings.clear();
    }

    /// Guards and inductions hold only where each lane takes its own branches.
    pub fn forget_bounds(&mut self) {
        self.new_guards();
        if !self.inductions.is_empty() {
            self.inductions.clear();
            self.forget_footprints();
        }
    }

    /// An empty list of guards, to be filled.
    pub fn new_guards(&mut self) -> &mut FxHashMap<Block, Guard> {
        self.guarded.clear();
        self.guards.clear();
        &mut self.guards
    }

    /// Has `find` list the inductions.
    pub fn learn(&mut self, find: impl FnOnce(&mut FxHashMap<Value, Induction>)) {
        find(&mut self.inductions);
        if !self.inductions.is_empty() {
            self.forget_footprints();
        }
    }

    #[inline]
    pub fn between_lanes(&mut self, function: &Function, accesses: [Value; 2]) -> bool {
        let meet = self.meetings.get(&accesses).copied().unwrap_or_else(|| self.footprints_meet(function, accesses));
        meet && (self.guards.is_empty() || !self.are_parted_by_guards(function, accesses))
    }

    fn footprints_meet(&mut self, function: &Function, accesses: [Value; 2]) -> bool {
        let (one, other) = (self.footprint(function, accesses[0]), self.footprint(function, accesses[1]));
        let meet = one.bounds[0] < other.bounds[1] && other.bounds[0] < one.bounds[1] && self.meet(&one, &other);
        self.meetings.insert(accesses, meet);
        meet
    }

    fn meet(&self, one: &Footprint, other: &Footprint) -> bool {
        let (first, second) = (one.address, other.address);
        // Lanes may be in different turns, each of which is tried below.
        let stride = if first.turn.1 == second.turn.1 { first.turn.1 } else { 0 };
        let turns = if stride == 0 { 0..=0 } else { -(second.turn.0 as i32)..=first.turn.0 as i32 };
        let [first, second] = [first, second].map(|it| Linear { turn: (it.turn.0, it.turn.1 - stride), ..it });
        let difference = first.minus(Linear { counter: Value::UNDEF, ..second });
        let known = below_lowest(Linear { constant: 0, ..difference }.possible_bits());
        // The two meet if the first starts within this window of the second.
        let start = difference.constant.wrapping_add(one.bytes + other.slack - 1);
        let window = one.bytes + other.bytes + one.slack + other.slack - 1;
        if start & known & below_lowest(first.ids[0] | first.ids[1] | first.ids[2] | stride) >= window {
            return false;
        }
        let moved = |start: u32, axis: usize, by: i32| start.wrapping_add(first.ids[axis].wrapping_mul(by as u32));
        let apart = |axis: usize| -self.reach[axis]..=self.reach[axis];
        let in_row = |row: u32, is_own: bool| {
            let meets = |x: i32| moved(row, 0, x) & known < window && (x != 0 || !is_own);
            let (factor, reach) = (i64::from(first.ids[0]), i64::from(self.reach[0]));
            if factor == 0 || factor * reach + i64::from(window) > i64::from(known / 2) {
                return apart(0).any(meets);
            }
            // The row is too short to wrap round, so only the first two lanes at or past the window's start count.
            let signed = i64::from((row << known.leading_zeros()) as i32 >> known.leading_zeros());
            let nearest = (-signed.div_euclid(factor)).max(-reach);
            (nearest..=(nearest + 1).min(reach)).any(|x| meets(x as i32))
        };
        turns
            .map(|turn| start.wrapping_add(stride.wrapping_mul(turn as u32)))
            .any(|start| apart(2).any(|z| apart(1).any(|y| in_row(moved(moved(start, 2, z), 1, y), y | z == 0))))
    }

    /// Whether the guards of two accesses keep them apart, as `t < n` does `a[t]` and `a[t + n]`.
    fn are_parted_by_guards(&mut self, function: &Function, accesses: [Value; 2]) -> bool {
        let mut bytes = |access: Value| {
            let bytes = self.guarded.get(&access).cloned().unwrap_or_else(|| self.guarded_bytes(function, access));
            self.guarded.entry(access).or_insert(bytes).clone()
        };
        let Some((one, other)) = bytes(accesses[0]).and_then(|one| Some((one, bytes(accesses[1])?))) else {
            return false;
        };
        let same_count = function[accesses[0]].block == function[accesses[1]].block && !self.repeats;
        let pairs: &[[usize; 2]] = &[[0, 0], [1, 1], [0, 1], [1, 0]][..if same_count { 2 } else { 4 }];
        // All is linear in the count, so what holds at both of its ends holds between them.
        pairs.iter().all(|&[a, b]| one[a].end <= other[b].start)
            || pairs.iter().all(|&[a, b]| other[b].end <= one[a].start)
    }

    /// The bytes that an access can touch under its block's guard, at the least count and at the most.
    fn guarded_bytes(&mut self, function: &Function, access: Value) -> Option<[Range<i64>; 2]> {
        let Guard { thread, count, added, counts } = *self.guards.get(&function[access].block)?;
        let Access { offset, bytes, .. } = Access::decode(function[access].imm);
        self.block = function[access].block;
        self.assumed.extend(
            function.as_const(count).is_none().then_some((count, Linear { symbol: (count, 1), ..Linear::ZERO })),
        );
        let [thread, address] = [thread, function.arg_after_mask(access)].map(|value| {
            self.steps = STEPS;
            self.follow(function, value)
        });
        self.assumed.clear();
        let axis = thread.ids.iter().position(|&factor| factor != 0)?;
        let size = address.ids[axis] / thread.ids[axis];
        let rest = address.minus(thread.times(size));
        let is_exact = rest.known == u32::MAX
            && rest.ids == [0; 3]
            && rest.turn.1 == 0
            && (rest.symbol.1 == 0 || rest.symbol.0 == count);
        // A thread's number that is known to be small is the same with a sign and without.
        let is_plain = thread.turn.1 == 0 && thread.span(self.size).is_some_and(|[_, most]| most < 1 << 16);
        let ranges = counts.map(|count| {
            let start = i64::from(rest.constant as i32)
                + i64::from(rest.symbol.1 as i32) * i64::from(count)
                + i64::from(offset);
            start..start + i64::from(size) * (i64::from(count + added) - 1) + i64::from(bytes)
        });
        let fits = ranges.iter().all(|range| range.start >= 0 && range.end < 1 << 31);
        (is_exact && is_plain && fits && (address.possible_bits() | offset) % bytes.min(4) == 0).then_some(ranges)
    }

    #[inline]
    fn footprint(&mut self, function: &Function, access: Value) -> Footprint {
        self.footprints.get(&access).copied().unwrap_or_else(|| self.new_footprint(function, access))
    }

    fn new_footprint(&mut self, function: &Function, access: Value) -> Footprint {
        let (value, Access { bytes, offset, .. }) =
            (function.arg_after_mask(access), Access::decode(function[access].imm));
        (self.steps, self.block) = (STEPS, function[access].block);
        let address = self.follow(function, value);
        let slack = (address.possible_bits() | offset) & (bytes.min(4) - 1);
        let span = address.span(self.size).unwrap_or([0, function.possible_bits(value).into()]);
        let [least, most] = span.map(|end| end + u64::from(offset));
        let bounds = [least.saturating_sub(3 * u64::from(slack != 0)), most + u64::from(bytes)];
        let address = Linear { constant: address.constant.wrapping_add(offset), ..address };
        *self.footprints.entry(access).or_insert(Footprint { address, bytes, slack, bounds })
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
