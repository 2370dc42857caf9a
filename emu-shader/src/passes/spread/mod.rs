//! The subgroup and folded forms: a wave is spread over `width` invocations, which each carry several of its lanes.
//!
//! Every branch stays the whole wave's, so all of its invocations are always there to be read. A value that differs
//! between lanes gets a copy for each lane carried. The empty lanes of a vertex or a quad are carried like any
//! others, but computed only where something reads them.

mod crossing;
mod packed;
mod reach;
mod reduce;

use smallvec::SmallVec;

use self::reach::Reach;
use super::absent::Absent;
use super::{Schedule, Waves};
use crate::error::{Result, past_limit};
use crate::ir::{Builder, Exit, Inst, Merge, Op, Reduction, Value, barrier, flag, nature};
use crate::limits::VALUES;
use crate::stage::Shape;

/// What has become of a value.
#[derive(Clone, Copy)]
enum Copies {
    /// It serves all lanes as it is.
    Itself,
    /// Where its copies are. One copy of a uniform value serves all lanes.
    Listed { first: u32, count: u32 },
    /// A boolean, as this integer.
    Packed(Value),
}

#[derive(Default)]
pub struct Spread {
    copies_of: Vec<Copies>,
    copies: Vec<Value>,
    /// The values that are read in empty lanes.
    wide: Vec<bool>,
    pending: Vec<Value>,
    reach: Reach,
}

struct Spreader<'a> {
    b: &'a mut Builder,
    spread: &'a mut Spread,
    absent: &'a Absent,
    waves: Waves,
    /// The copies that hold a launched lane.
    filled: u32,
    packs: bool,
}

impl Spread {
    pub fn run(&mut self, b: &mut Builder, schedule: &Schedule, absent: &Absent, waves: Waves) -> Result {
        let filled = match waves.shape {
            Shape::Workgroup(size) => size.iter().product::<u32>().div_ceil(waves.width).min(waves.carried),
            Shape::Quad | Shape::Single => 1,
            Shape::Serial(lanes) => lanes,
        };
        self.copies.clear();
        self.copies_of.clear();
        self.copies_of.resize(b.value_count(), Copies::Itself);
        self.wide.clear();
        self.wide.resize(b.value_count(), false);
        if filled < waves.carried {
            self.find_wide(b, schedule, absent);
        }
        self.reach.run(b, schedule, filled);
        let packs = packed::is_worthwhile(b, filled, |phi, k| self.reach.includes(phi, k, waves.width));
        b.phis.clear();
        b.effects.clear();
        b.forget_booleans();
        b.set_launch(Value::TRUE, Value::TRUE);
        Spreader { b, spread: self, absent, waves, filled, packs }.blocks(schedule)
    }

    fn find_wide(&mut self, b: &Builder, schedule: &Schedule, absent: &Absent) {
        for &value in &schedule.notable.values {
            let (op, args) = (b[value].op, b.args(value));
            if op.is(nature::EFFECT) && op.is(nature::MASKED) && !absent.excludes(args[0]) {
                self.pending.push(value);
            } else if op.is(nature::WAVE | nature::QUAD) && !(op == Op::ReadFirst && absent.excludes(args[0])) {
                // A quad reads only itself, unless it is made of carried lanes.
                let within =
                    op.is(nature::QUAD) && b.match_const(b.present(), Op::ULt).is_some_and(|(_, count)| count % 4 == 0);
                self.pending.extend(if within {
                    &[]
                } else if op == Op::ReadFirst {
                    args
                } else {
                    &args[..1]
                });
            }
        }
        while let Some(value) = self.pending.pop() {
            let decided =
                b[value].has(flag::UNIFORM) && !b[value].op.is(nature::EFFECT) || absent.value(value).is_some();
            if decided || std::mem::replace(&mut self.wide[value.index()], true) {
                continue;
            }
            let args = b.args(value);
            match args.first().and_then(|&mask| absent.value(mask)) {
                Some(holds) if b[value].op == Op::Select => self.pending.push(args[2 - usize::from(holds)]),
                Some(false) if b[value].op.is(nature::MASKED) => {}
                _ => self.pending.extend(args),
            }
        }
    }
}

impl Spreader<'_> {
    fn blocks(&mut self, schedule: &Schedule) -> Result {
        for block in self.b.block_ids() {
            if self.b[block].exit == Exit::Unreachable {
                continue;
            }
            self.b.move_to(block);
            for &value in schedule.all.of(block) {
                self.value(value);
                if self.b.value_count() > VALUES as usize {
                    return Err(past_limit("values", VALUES));
                }
            }
            match self.b[block].exit {
                Exit::Branch(condition, targets) => {
                    let condition = self.copy(condition, 0);
                    self.b[block].exit = Exit::Branch(condition, targets);
                }
                Exit::Goto(header) if header < block => schedule.phis(header).iter().for_each(|&phi| self.close(phi)),
                _ => {}
            }
        }
        Ok(())
    }

    /// A value in the `k`th lane of each invocation.
    #[inline(always)]
    fn copy(&mut self, value: Value, k: u32) -> Value {
        match self.spread.copies_of[value.index()] {
            Copies::Itself => value,
            Copies::Listed { first, count } if k < count => self.spread.copies[(first + k) as usize],
            _ => self.rarer_copy(value, k),
        }
    }

    #[inline(never)]
    fn rarer_copy(&mut self, value: Value, k: u32) -> Value {
        match self.spread.copies_of[value.index()] {
            Copies::Listed { first, count: 1 } if self.b[value].has(flag::UNIFORM) => {
                self.spread.copies[first as usize]
            }
            Copies::Packed(word) if k < self.filled => self.unpack(word, 1 << k),
            _ if self.b[value].has(flag::BOOL) => Value::boolean(self.absent.value(value) == Some(true)),
            _ => Value::UNDEF,
        }
    }

    /// What `make` gives for an operand of a phi, in the block that the operand comes from.
    fn on_edge(&mut self, phi: Value, edge: usize, make: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let (here, from) = (self.b.block(), self.b.predecessors(self.b[phi].block)[edge]);
        self.b.move_to(from);
        let made = make(self, self.b.arg(phi, edge));
        self.b.move_to(here);
        made
    }

    fn close(&mut self, phi: Value) {
        let incoming = self.b.arg(phi, 1);
        match self.spread.copies_of[phi.index()] {
            Copies::Itself => {}
            Copies::Packed(word) => self.b.args_mut(word)[1] = self.word(incoming),
            Copies::Listed { first, count } => {
                for k in 0..count {
                    let copy = self.spread.copies[(first + k) as usize];
                    if copy != Value::FALSE {
                        self.b.args_mut(copy)[1] = self.copy(incoming, k);
                    }
                }
            }
        }
    }

    fn value(&mut self, value: Value) {
        let inst = self.b[value];
        if inst.has(flag::PLANNED) {
            return;
        }
        self.b.origin = inst.origin;
        if inst.has(flag::FENCED) {
            self.b.op_with(Op::Barrier, barrier::SUBGROUP | barrier::LDS | barrier::GLOBAL, &[]);
        }
        if self.packs && self.pack(value) {
            return;
        }
        let count = match () {
            () if inst.has(flag::UNIFORM) && !(inst.op.is(nature::EFFECT) && inst.op.is(nature::MASKED)) => 1,
            // Only a mask can keep an effect out of the empty lanes.
            () if inst.op.is(nature::EFFECT) && !inst.op.is(nature::MASKED) => self.filled,
            () if self.spread.wide[value.index()] => self.waves.carried,
            () => self.filled,
        };
        let first = self.spread.copies.len() as u32;
        let route = if inst.op == Op::Shuffle { self.b.in_each_lane(inst.held[1]).map(Box::new) } else { None };
        let is_plain = inst.op.has_fixed_operands();
        for k in 0..count {
            let copy = if is_plain { self.plain(value, k) } else { self.lower(value, k, route.as_deref()) };
            let copy = if copy == Value::UNDEF && inst.has(flag::BOOL) { Value::FALSE } else { copy };
            self.spread.copies.push(copy);
        }
        if count != 1 || self.spread.copies[first as usize] != value || !inst.has(flag::UNIFORM) {
            self.spread.copies_of[value.index()] = Copies::Listed { first, count };
        }
    }

    #[inline(always)]
    fn plain(&mut self, value: Value, k: u32) -> Value {
        let Inst { op, count, held: [a, b, c], .. } = self.b[value];
        let args = [self.copy(a, k), self.copy(b, k), self.copy(c, k)];
        self.b.duplicate(value, args).unwrap_or_else(|| self.b.op(op, &args[..count.into()]))
    }

    #[inline(never)]
    fn lower(&mut self, value: Value, k: u32, route: Option<&crossing::Route>) -> Value {
        let inst = self.b[value];
        if matches!(
            inst.op,
            Op::Any | Op::Ballot | Op::ReadFirst | Op::ReadLane | Op::Shuffle | Op::QuadAny | Op::QuadShuffle
        ) {
            return self.crossing(value, k, route);
        }
        let mut args: SmallVec<[Value; 8]> = SmallVec::from_slice(self.b.args(value));
        for (index, arg) in args.iter_mut().enumerate() {
            *arg = match inst.op {
                Op::Phi if self.is_packed(*arg) => self.on_edge(value, index, |spreader, arg| spreader.copy(arg, k)),
                _ => self.copy(*arg, k),
            };
        }
        match inst.op {
            Op::Phi if packed::is_mask(self.b, value) && !self.spread.reach.includes(value, k, self.waves.width) => {
                Value::FALSE
            }
            Op::Phi if matches!(self.b[inst.block].merge, Merge::Loop(_)) => {
                let entry = if args[0] == Value::UNDEF && inst.has(flag::BOOL) { Value::FALSE } else { args[0] };
                self.b.loop_phi(entry, inst.has(flag::UNIFORM))
            }
            Op::Phi => self.b.phi(&args),
            Op::Reduce => self.reduce(inst.held[0], Reduction::decode(inst.imm), k),
            Op::LaneId => self.lane_id(k),
            Op::ThreadIndex => self.thread_index(k),
            Op::ThreadId => self.thread_id(k, inst.imm as usize),
            Op::LaneBit => self.lane_bit([args[0], args[1]], k),
            Op::WriteLane => {
                let lane = self.lane_id(k);
                let written = self.b.eq(lane, args[2]);
                self.b.select(written, args[1], args[0])
            }
            _ if k >= self.filled && args.is_empty() => Value::UNDEF,
            op => {
                if op.is(nature::MASKED) {
                    args[0] = self.in_wave(args[0]);
                }
                let mut held = inst.held;
                held.iter_mut().zip(&args).for_each(|(held, &arg)| *held = arg);
                let same = inst.listed().is_none().then(|| self.b.duplicate(value, held)).flatten();
                same.unwrap_or_else(|| self.b.op_with(op, inst.imm, &args))
            }
        }
    }

    fn host_lane(&mut self) -> Value {
        let lane = if self.waves.width == 1 { Value::ZERO } else { self.b.op(Op::HostLane, &[]) };
        self.b.bounded(lane, self.waves.width - 1)
    }

    /// Leaves out the invocations of a subgroup that is wider than the wave.
    fn in_wave(&mut self, mask: Value) -> Value {
        if self.waves.width <= self.b.lanes {
            return mask;
        }
        let (lane, lanes) = (self.host_lane(), self.b.lanes);
        let used = self.b.ult(lane, lanes);
        self.b.both(used, mask)
    }

    fn lane_id(&mut self, k: u32) -> Value {
        let lane = self.host_lane();
        self.b.or(lane, k * self.waves.width)
    }

    fn group_size(&self) -> [u32; 3] {
        if let Shape::Workgroup(size) = self.waves.shape { size } else { [1; 3] }
    }

    fn thread_index(&mut self, k: u32) -> Value {
        let (lanes, lane) = (self.b.lanes, self.lane_id(k));
        let waves = self.group_size().iter().product::<u32>().div_ceil(lanes);
        let wave = if waves == 1 { Value::ZERO } else { self.b.op(Op::WaveId, &[]) };
        let wave = self.b.bounded(wave, waves.next_power_of_two() - 1);
        let first = self.b.mul(wave, lanes);
        self.b.or(first, lane)
    }

    fn thread_id(&mut self, k: u32, axis: usize) -> Value {
        let (size, index) = (self.group_size(), self.thread_index(k));
        let along = self.b.udiv(index, size[..axis].iter().product::<u32>());
        if size[axis + 1..].iter().all(|&size| size == 1) { along } else { self.b.umod(along, size[axis]) }
    }

    fn lane_bit(&mut self, halves: [Value; 2], k: u32) -> Value {
        let lane = self.lane_id(k);
        let in_low =
            if self.waves.width > 32 { self.b.ult(lane, 32) } else { Value::boolean(k * self.waves.width < 32) };
        let (half, offset) = (self.b.select(in_low, halves[0], halves[1]), self.b.and(lane, 31));
        let bit = self.b.ubfe(half, offset, 1);
        self.b.ne(bit, 0)
    }
}
