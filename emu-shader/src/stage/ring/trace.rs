//! Finds the addresses that each lane accesses, by running the code that computes them on what is known.
//!
//! A lane runs as a wave by itself. Where a branch is not decided it goes both ways, and a loop goes round for as long
//! as it may.

use super::Lanes;
use super::span::Span;
use crate::error::{Result, past_limit};
use crate::ir::{Block, Exit, Function, Merge, Op, Value, flag, nature};
use crate::job::Job;
use crate::passes::Listing;
use crate::stage::interface::input;

/// The rounds that are followed of a loop that may have ended, and of any loop. A patch has at most 32 points.
const UNCERTAIN_ROUNDS: u32 = 33;
const ROUNDS: u32 = 256;
const STEPS: u32 = 20_000_000;

/// What a value is needed for.
const STEERS: u8 = 1;
const ADDRESSES: u8 = 2;

/// One access of one lane.
#[derive(Clone, Copy)]
pub struct Touch {
    pub access: Value,
    pub lane: u32,
    pub bytes: Span,
}

struct OpenLoop {
    header: Block,
    end: Block,
    round: u32,
    /// It has an access in it, or changes an address.
    matters: bool,
    may_have_ended: bool,
    /// What it leaves behind may be from any round.
    blurred: bool,
}

pub struct Trace<'a> {
    function: &'a Function,
    needs: Vec<u8>,
    /// The values to compute, in the order in which they run.
    order: Listing,
    now: Vec<Span>,
    /// All that a value has been in this lane.
    ever: Vec<Option<Span>>,
    /// By phi, what the edges taken so far bring.
    incoming: Vec<Option<Span>>,
    reached: Vec<bool>,
    loops: Vec<OpenLoop>,
    lanes: Lanes,
    steps: u32,
}

fn unknown(function: &Function, value: Value) -> Span {
    Span::of_bits(if function[value].has(flag::BOOL) { 1 } else { function.possible_bits(value) })
}

impl<'a> Trace<'a> {
    /// The code comes to depend on what the CPU knows of the addresses and, if `thorough`, of the branches.
    pub fn new(
        function: &'a Function,
        job: &mut Job<'_>,
        accesses: &[Value],
        lanes: Lanes,
        thorough: bool,
    ) -> Result<Self> {
        let (count, steers) = (function.value_count(), if thorough { ADDRESSES } else { STEERS });
        let (mut needs, mut now) = (vec![0; count], vec![Span::single(0); count]);
        let mut pending = Vec::new();
        for &access in accesses {
            needs[access.index()] = ADDRESSES;
            pending.extend([(function.arg(access, 0), steers), (function.arg(access, 1), ADDRESSES)]);
        }
        for block in &function.blocks {
            if let Exit::Branch(condition, _) = block.exit {
                pending.push((condition, steers));
            }
        }
        let mut computed = Vec::from_iter(needs.iter().map(|&need| need != 0));
        while let Some((value, need)) = pending.pop() {
            let (op, args, before) = (function[value].op, function.args(value), needs[value.index()]);
            if before >= need {
                continue;
            }
            needs[value.index()] = need;
            now[value.index()] = unknown(function, value);
            if function.is_planned(value) {
                if need == ADDRESSES || op == Op::Const {
                    now[value.index()] = Span::single(job.guard(function, value, u32::MAX)?);
                }
                continue;
            }
            computed[value.index()] = op != Op::Undef;
            if op.is(nature::CPU) && op != Op::Extract || matches!(op, Op::Phi | Op::Any | Op::ReadFirst) {
                let steering = |arg: Value| function[arg].has(flag::BOOL);
                pending.extend(args.iter().map(|&arg| (arg, if steering(arg) { steers } else { need })));
            }
        }
        now[Value::UNDEF.index()] = Span::single(0);
        let mut listing = Listing::default();
        listing.values = (0..count as u32).map(Value).filter(|value| computed[value.index()]).collect();
        listing.sort(function, &mut Vec::new());
        let (ever, incoming, reached) = (vec![None; count], vec![None; count], vec![false; function.blocks.len()]);
        Ok(Self { function, needs, order: listing, now, ever, incoming, reached, loops: Vec::new(), lanes, steps: 0 })
    }

    /// Where the values of the blocks from `first` up to `end` are in `order`.
    fn within(&self, first: Block, end: Block) -> std::ops::Range<usize> {
        self.order.before(first) as usize..self.order.before(end) as usize
    }

    fn phis(&self, block: Block) -> std::ops::Range<usize> {
        self.order.before(block) as usize..self.order.through(block) as usize - self.order.body(block).len()
    }

    pub fn run(&mut self, lane: u32, touches: &mut Vec<Touch>) -> Result {
        self.order.values.iter().for_each(|value| self.ever[value.index()] = None);
        self.reached[0] = true;
        self.loops.clear();
        let mut block = Block::ENTRY;
        while block.index() < self.reached.len() {
            self.close_loops(block);
            let mut next = Block(block.0 + 1);
            if std::mem::take(&mut self.reached[block.index()]) {
                self.open_loop(block);
                for index in self.within(block, next) {
                    self.step(self.order.values[index], lane, touches);
                }
                next = self.leave(block).unwrap_or(next);
            }
            self.steps += 1;
            if self.steps > STEPS {
                return Err(past_limit("steps to find the addresses between stages", STEPS));
            }
            block = next;
        }
        Ok(())
    }

    fn open_loop(&mut self, header: Block) {
        if let Merge::Loop(end) = self.function[header].merge
            && self.loops.last().is_none_or(|open| open.header != header)
        {
            let matters =
                self.order.values[self.within(header, end)].iter().any(|it| self.needs[it.index()] == ADDRESSES);
            self.loops.push(OpenLoop { header, end, round: 0, matters, may_have_ended: false, blurred: false });
        }
    }

    fn close_loops(&mut self, block: Block) {
        while let Some(ended) = self.loops.pop_if(|open| open.end <= block) {
            for index in self.within(ended.header, ended.end).filter(|_| ended.blurred) {
                let value = self.order.values[index].index();
                self.now[value] = self.ever[value].unwrap_or(self.now[value]);
            }
        }
    }

    fn step(&mut self, value: Value, lane: u32, touches: &mut Vec<Touch>) {
        let (inst, args) = (&self.function[value], self.function.args(value));
        let arg = |index: usize| args.get(index).map_or(Span::single(0), |arg| self.now[arg.index()]);
        let known = match inst.op {
            Op::RingLoad | Op::RingStore => {
                touches.extend((arg(0).last != 0).then(|| Touch { access: value, lane, bytes: arg(1) }));
                None
            }
            Op::Phi => Some(self.incoming[value.index()].take().unwrap_or(Span::single(0))),
            Op::LaneId => Some(Span::single(if matches!(self.lanes, Lanes::Patch { .. }) { lane } else { 0 })),
            Op::Input if inst.imm == input::POINT => Some(Span::single(lane)),
            Op::Any | Op::ReadFirst if matches!(self.lanes, Lanes::Patch { serial: true, .. }) => {
                (inst.op == Op::Any).then(|| arg(0).join(Span::single(1)))
            }
            Op::Any => Some(arg(0)),
            Op::ReadFirst => Some(arg(1)),
            op if op.is(nature::CPU) => Span::apply(op, [0, 1, 2].map(arg)),
            _ => None,
        };
        let span = known.unwrap_or_else(|| unknown(self.function, value));
        self.now[value.index()] = span;
        self.ever[value.index()] = Some(self.ever[value.index()].map_or(span, |ever| ever.join(span)));
        self.steps += 1;
    }

    /// Takes the edges that may be taken. Returns the header of a loop that goes round again.
    fn leave(&mut self, block: Block) -> Option<Block> {
        match self.function[block].exit {
            Exit::Goto(header) if header < block => return self.repeat(block, header),
            Exit::Goto(target) => self.take(block, target),
            Exit::Branch(condition, targets) => {
                let holds = self.now[condition.index()];
                for (target, possible) in targets.into_iter().zip([holds.last != 0, holds.first == 0]) {
                    possible.then(|| self.take(block, target));
                }
            }
            Exit::Return | Exit::Unreachable => {}
        }
        None
    }

    fn take(&mut self, from: Block, to: Block) {
        self.reached[to.index()] = true;
        self.loops.iter_mut().filter(|open| open.end <= to).for_each(|open| open.may_have_ended = true);
        let Some(edge) = self.function.edge(from, to) else { return };
        for index in self.phis(to) {
            let (phi, arg) = (self.order.values[index], self.function.arg(self.order.values[index], edge));
            if arg != Value::UNDEF {
                let (span, incoming) = (self.now[arg.index()], &mut self.incoming[phi.index()]);
                *incoming = Some(incoming.map_or(span, |others| others.join(span)));
            }
        }
    }

    fn repeat(&mut self, last: Block, header: Block) -> Option<Block> {
        self.take(last, header);
        let phis = self.phis(header);
        let open = self.loops.last_mut()?;
        (open.round, open.blurred) = (open.round + 1, open.may_have_ended);
        let widens = !open.matters || open.round >= if open.may_have_ended { UNCERTAIN_ROUNDS } else { ROUNDS };
        let mut changed = false;
        for &phi in &self.order.values[phis.clone()] {
            let (now, incoming) = (self.now[phi.index()], &mut self.incoming[phi.index()]);
            let mut next = incoming.unwrap_or(now);
            if widens {
                next = if now.join(next) == now { now } else { unknown(self.function, phi) };
            }
            (*incoming, changed) = (Some(next), changed || next != now);
        }
        if !changed {
            self.reached[header.index()] = false;
            self.order.values[phis].iter().for_each(|phi| self.incoming[phi.index()] = None);
        }
        changed.then_some(header)
    }
}
