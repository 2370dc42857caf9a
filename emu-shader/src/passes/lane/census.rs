//! Every address that each lane gives an access to LDS, where those follow from its id and the turns of one loop.
//!
//! It is the last resort for a tile that is filled by rows, such as `tile[i / 18][i % 18]`, which is not linear.

use smallvec::SmallVec;

use super::Subject;
use super::facts::Facts;
use super::inductions::MOST_TURNS;
use crate::ir::{Access, Bdd, Block, MOST_LDS, Op, Value, evaluate, evaluate_in_lanes, flag, ids_in_wave, nature};
use crate::passes::overlap::Touches;

/// How many values are computed for all lanes of a wave, in one round of the proof and for one address.
const MOST_STEPS: u32 = 8192;
const MOST_DEPTH: u32 = 24;
/// How many of the comparisons before an access may limit its lanes.
const MOST_TESTS: usize = 8;

type Lanes = [u32; 64];

pub(super) struct Census<'a> {
    subject: Subject<'a>,
    facts: &'a mut Facts,
    size: [u32; 3],
    lanes: u32,
    wave: u32,
    /// The phis of the loop that are known in this turn.
    counters: Vec<(Value, Lanes)>,
    steps: u32,
}

impl<'a> Census<'a> {
    pub fn new(subject: Subject<'a>, facts: &'a mut Facts, size: [u32; 3], lanes: u32) -> Self {
        Self { subject, facts, size, lanes, wave: 0, counters: Vec::new(), steps: MOST_STEPS }
    }

    pub fn touches(&mut self, access: Value) -> Option<Touches> {
        let Subject { function, schedule, regions, .. } = self.subject;
        let (inst, mut touches) = (&function[access], Vec::new());
        let (Access { bytes, offset, .. }, around) = (Access::decode(inst.imm), regions.around[inst.block.index()]);
        let mask = if inst.op.is(nature::MASKED) { function.arg(access, 0) } else { Value::TRUE };
        let runs = self.facts.and(self.facts.path(inst.block), self.facts.of(mask));
        let last = if around.header == Block::ENTRY { inst.block } else { Block(around.end.0 - 1) };
        let repeats = if around.header == Block::ENTRY { Bdd::FALSE } else { self.facts.path(last) };
        let phis = schedule.phis(around.header).iter().copied().filter(|&phi| !function[phi].has(flag::BOOL));
        let (phis, threads) = (Vec::from_iter(phis), self.size.iter().product::<u32>());
        for wave in 0..threads.div_ceil(self.lanes) {
            let mut running = u64::MAX >> (64 - self.lanes.min(threads - wave * self.lanes));
            (self.wave, self.counters) = (wave, Vec::new());
            self.turn(&phis, 0, self.facts.path(around.header));
            for turn in 0.. {
                if running == 0 {
                    break;
                } else if turn == MOST_TURNS {
                    return None;
                }
                let addresses = self.value(function.arg_after_mask(access), runs, MOST_DEPTH)?;
                let active = running & self.lanes_where(runs, inst.block).unwrap_or(u64::MAX);
                for lane in (0..self.lanes).filter(|lane| active >> lane & 1 != 0) {
                    let start = addresses[lane as usize].wrapping_add(offset);
                    if start >= MOST_LDS || !start.is_multiple_of(bytes.min(4)) {
                        return None;
                    }
                    touches.push((wave, start, lane));
                }
                running &= self.lanes_where(repeats, last)?;
                self.turn(&phis, 1, repeats);
            }
        }
        Some(Touches::new(touches, bytes))
    }

    /// Enters the loop by one of its two edges.
    fn turn(&mut self, phis: &[Value], edge: usize, given: Bdd) {
        let function = self.subject.function;
        let mut next = Vec::new();
        for &phi in phis {
            if edge == 0 || self.counters.iter().any(|&(known, _)| known == phi) {
                next.extend(self.value(function.arg(phi, edge), given, MOST_DEPTH).map(|lanes| (phi, lanes)));
            }
        }
        self.counters = next;
    }

    /// The lanes in which `given` may hold, going by the comparisons up to the end of a block. `None` if none tells.
    fn lanes_where(&mut self, given: Bdd, block: Block) -> Option<u64> {
        if given == Bdd::FALSE {
            return Some(0);
        }
        let Subject { function, schedule, .. } = self.subject;
        let earlier = schedule.notable.values[..schedule.notable.through(block) as usize].iter().rev();
        let tests =
            earlier.take(8 * MOST_TESTS).filter(|&&test| matches!(function[test].op, Op::ULt | Op::SLt | Op::Eq));
        let decided: SmallVec<[(Value, bool); MOST_TESTS]> =
            tests.filter_map(|&test| Some((test, self.facts.decide(test, given)?))).take(MOST_TESTS).collect();
        let lanes = decided.into_iter().filter_map(|(test, holds)| {
            let results = self.operation(test, given, MOST_DEPTH)?;
            Some(results.iter().rev().fold(0, |bits, &result| bits << 1 | u64::from((result != 0) == holds)))
        });
        lanes.reduce(|all, lanes| all & lanes)
    }

    /// A value in the lanes where `given` holds.
    fn value(&mut self, value: Value, given: Bdd, depth: u32) -> Option<Lanes> {
        let function = self.subject.function;
        self.steps = self.steps.checked_sub(1)?;
        let value = self.facts.settle(function, value, given);
        match function[value].op {
            Op::Const => Some([function[value].imm; 64]),
            Op::Phi => self.counters.iter().find(|&&(phi, _)| phi == value).map(|&(_, lanes)| lanes),
            op if evaluate(op, [0; 3]).is_some() => self.operation(value, given, depth.checked_sub(1)?),
            _ => ids_in_wave(&function[value], self.size, self.lanes, self.wave),
        }
    }

    fn operation(&mut self, value: Value, given: Bdd, depth: u32) -> Option<Lanes> {
        let (function, mut args) = (self.subject.function, [[0; 64]; 3]);
        for (lanes, &arg) in args.iter_mut().zip(function.args(value)) {
            *lanes = self.value(arg, given, depth)?;
        }
        Some(evaluate_in_lanes(function[value].op, &args))
    }
}
