//! The subgroup and folded forms: a wave is spread over `width` invocations, which each carry several of its lanes.
//!
//! Every branch stays the whole wave's, so all of its invocations are always there to be read. A value that differs
//! between lanes gets a copy for each lane carried. The empty lanes of a vertex or a quad are carried like any
//! others, but computed only where something reads them.

mod crossing;

use smallvec::SmallVec;

use super::absent::Absent;
use super::{Schedule, Waves};
use crate::error::{Result, past_limit};
use crate::ir::{Builder, Emit, Exit, Merge, Op, Value, barrier, flag, nature};
use crate::limits::VALUES;
use crate::stage::Shape;

/// Where the copies of a value are. One copy serves all lanes.
#[derive(Clone, Copy, Default)]
struct Copies {
    first: u32,
    count: u32,
}

#[derive(Default)]
pub struct Spread {
    copies_of: Vec<Copies>,
    copies: Vec<Value>,
    /// The values that are read in empty lanes.
    wide: Vec<bool>,
    pending: Vec<Value>,
}

struct Spreader<'a> {
    b: &'a mut Builder,
    spread: &'a mut Spread,
    absent: &'a Absent,
    waves: Waves,
    /// The copies that hold a launched lane.
    filled: u32,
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
        self.copies_of.resize(b.value_count(), Copies::default());
        self.wide.clear();
        self.wide.resize(b.value_count(), false);
        if filled < waves.carried {
            self.find_wide(b, schedule, absent);
        }
        b.effects.clear();
        b.forget_booleans();
        b.set_launch(Value::TRUE, Value::TRUE);
        Spreader { b, spread: self, absent, waves, filled }.blocks(schedule)
    }

    fn find_wide(&mut self, b: &Builder, schedule: &Schedule, absent: &Absent) {
        for &value in &schedule.order {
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
            for &value in schedule.values(block) {
                self.value(value);
                if self.b.value_count() > VALUES as usize {
                    return Err(past_limit("values", VALUES));
                }
            }
            match self.b[block].exit {
                Exit::Branch(condition, targets) => self.b[block].exit = Exit::Branch(self.copy(condition, 0), targets),
                Exit::Goto(header) if header < block => schedule.phis(header).iter().for_each(|&phi| self.close(phi)),
                _ => {}
            }
        }
        Ok(())
    }

    /// A value in the `k`th lane of each invocation.
    fn copy(&self, value: Value, k: u32) -> Value {
        let Copies { first, count } = self.spread.copies_of[value.index()];
        match self.absent.value(value) {
            _ if count == 0 => value,
            _ if self.b[value].has(flag::UNIFORM) && count == 1 => self.spread.copies[first as usize],
            _ if k < count => self.spread.copies[(first + k) as usize],
            Some(holds) => Value::boolean(holds),
            None if self.b[value].has(flag::BOOL) => Value::FALSE,
            None => Value::UNDEF,
        }
    }

    fn close(&mut self, phi: Value) {
        for k in 0..self.spread.copies_of[phi.index()].count {
            let (copy, incoming) = (self.copy(phi, k), self.copy(self.b.arg(phi, 1), k));
            self.b.args_mut(copy)[1] = incoming;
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
        let count = match () {
            () if inst.has(flag::UNIFORM) && !(inst.op.is(nature::EFFECT) && inst.op.is(nature::MASKED)) => 1,
            () if self.spread.wide[value.index()] => self.waves.carried,
            () => self.filled,
        };
        let first = self.spread.copies.len() as u32;
        let route = (inst.op == Op::Shuffle).then(|| self.b.in_each_lane(self.b.arg(value, 1))).flatten();
        for k in 0..count {
            let copy = self.lower(value, k, route.as_ref());
            let copy = if copy == Value::UNDEF && inst.has(flag::BOOL) { Value::FALSE } else { copy };
            self.spread.copies.push(copy);
        }
        self.spread.copies_of[value.index()] = Copies { first, count };
    }

    fn lower(&mut self, value: Value, k: u32, route: Option<&crossing::Route>) -> Value {
        let inst = self.b[value];
        if let (Emit::Core(_), &[a, b]) = (inst.op.row().emit, self.b.args(value)) {
            let args = [self.copy(a, k), self.copy(b, k)];
            return self.b.duplicate(value, &args).unwrap_or_else(|| self.b.op(inst.op, &args));
        }
        let mut args: SmallVec<[Value; 8]> = self.b.args(value).iter().map(|&arg| self.copy(arg, k)).collect();
        match inst.op {
            Op::Phi if matches!(self.b[inst.block].merge, Merge::Loop(_)) => {
                let entry = if args[0] == Value::UNDEF && inst.has(flag::BOOL) { Value::FALSE } else { args[0] };
                self.b.loop_phi(entry, inst.has(flag::UNIFORM))
            }
            Op::Phi => self.b.phi(&args),
            Op::LaneId => self.lane_id(k),
            Op::ThreadIndex => self.thread_index(k),
            Op::ThreadId => self.thread_id(k, inst.imm as usize),
            Op::LaneBit => self.lane_bit([args[0], args[1]], k),
            Op::WriteLane => {
                let lane = self.lane_id(k);
                let written = self.b.eq(lane, args[2]);
                self.b.select(written, args[1], args[0])
            }
            Op::Any | Op::Ballot | Op::ReadFirst | Op::ReadLane | Op::Shuffle | Op::QuadAny | Op::QuadShuffle => {
                self.crossing(value, k, route)
            }
            _ if k >= self.filled && args.is_empty() => Value::UNDEF,
            op => {
                if op.is(nature::MASKED) {
                    args[0] = self.in_wave(args[0]);
                }
                self.b.duplicate(value, &args).unwrap_or_else(|| self.b.op_with(op, inst.imm, &args))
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
