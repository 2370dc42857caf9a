//! Finds the reductions and scans that compilers spell out as shuffles, whatever their steps.
//!
//! For each lane of a value, it works out which lanes of one source have been combined there. Floats are left as they
//! are, since the order of a sum shows.

use emu_spirv::spv::GroupOperation;
use rustc_hash::FxHashMap;

use super::Schedule;
use crate::ir::{Builder, Combiner, Inst, Op, Reduction, Value, flag, nature};

/// The most values that are followed at once. Each takes a kilobyte, and a scan has some 30.
const MOST_FOLLOWED: usize = 512;

/// What a value is in one lane.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Term {
    Unknown,
    Number(u32),
    /// These lanes of the source, combined.
    Of(u64),
}

type Terms = [Term; 64];

struct Gathered {
    source: Value,
    /// `None` while lanes have only been moved.
    combiner: Option<Combiner>,
    terms: Terms,
}

#[derive(Default)]
pub struct Reductions {
    gathered: FxHashMap<Value, Box<Gathered>>,
    /// By value: whether it has been in `gathered`.
    followed: Vec<bool>,
    /// The values that have been tried as functions of the lane's number.
    numbers: FxHashMap<Value, Option<Box<[u32; 64]>>>,
}

impl Reductions {
    /// Says whether it replaced anything.
    pub fn run(&mut self, b: &mut Builder, schedule: &Schedule, with_scans: bool) -> bool {
        let is_shuffle = |&value: &Value| matches!(b[value].op, Op::Shuffle | Op::QuadShuffle);
        if schedule.natures & nature::TRAFFIC == 0 || !schedule.notable.values.iter().any(is_shuffle) {
            return false;
        }
        self.forget();
        self.followed.clear();
        self.followed.resize(b.value_count(), false);
        let (kinds, mut replaced) = (&Reduction::KINDS[..if with_scans { 3 } else { 1 }], false);
        for &value in &schedule.all.values {
            let Some(gathered) = self.gather(b, value) else { continue };
            if let Some(reduction) = gathered.as_reduction(kinds, b.lanes) {
                b.redefine(value, Op::Reduce, reduction.encode(), gathered.source);
                b[value].flags |= if reduction.lanes == GroupOperation::Reduce { flag::UNIFORM } else { 0 };
                replaced = true;
            } else {
                if self.gathered.len() + self.numbers.len() > MOST_FOLLOWED {
                    self.forget();
                }
                self.gathered.insert(value, gathered);
                self.followed[value.index()] = true;
            }
        }
        replaced
    }

    fn forget(&mut self) {
        self.gathered.clear();
        self.numbers.clear();
    }

    #[inline]
    fn gather(&mut self, b: &Builder, value: Value) -> Option<Box<Gathered>> {
        let inst = &b[value];
        let goes_on = || inst.op.is(nature::CPU) || inst.op == Op::WriteLane;
        let follows = || inst.held.iter().any(|arg| self.followed[arg.index()]);
        let moves = matches!(inst.op, Op::Shuffle | Op::QuadShuffle | Op::ReadLane);
        let is_step = moves || inst.listed().is_none() && goes_on() && follows();
        (is_step && !inst.has(flag::BOOL)).then(|| self.step(b, inst)).flatten()
    }

    fn step(
        &mut self,
        b: &Builder,
        &Inst { op, imm, held: [first, second, third], .. }: &Inst,
    ) -> Option<Box<Gathered>> {
        let (data, own) = match op {
            Op::Select => ([second, third], None),
            Op::Shuffle | Op::QuadShuffle | Op::ReadLane => ([first; 2], None),
            Op::WriteLane => ([first, second], None),
            _ => ([first, second], Some(Combiner::of(op)?)),
        };
        // What an earlier reduction left in a register has an earlier source.
        let sources = data.iter().filter_map(|operand| self.gathered.get(operand)).map(|known| known.source);
        let source = sources.max().or((op != Op::Select).then_some(first))?;
        let used = data.map(|operand| self.gathered.get(&operand).filter(|it| it.source == source)?.combiner);
        let (left, right) = (self.terms(b, data[0], source), self.terms(b, data[1], source));
        let mut combiner = used[0].or(used[1]);
        let terms = match own {
            Some(own) => {
                let combines = left.iter().zip(&right).any(|pair| matches!(pair, (Term::Of(_), Term::Of(_))));
                combiner = if combines { Some(own) } else { combiner };
                std::array::from_fn(|lane| combine(own, left[lane], right[lane]))
            }
            None if op == Op::QuadShuffle => {
                std::array::from_fn(|lane| left[lane & !3 | imm as usize >> (2 * (lane & 3)) & 3])
            }
            None if op == Op::Select => {
                let holds = self.numbers(b, first)?;
                std::array::from_fn(|lane| if holds[lane] != 0 { left[lane] } else { right[lane] })
            }
            None if op == Op::WriteLane => {
                let target = b.as_const(third)? as usize;
                std::array::from_fn(|lane| if lane == target { right[lane] } else { left[lane] })
            }
            None => {
                let route = self.numbers(b, second)?;
                std::array::from_fn(|lane| left[(route[lane] % b.lanes) as usize])
            }
        };
        used.iter()
            .all(|&used| used.is_none() || used == combiner)
            .then(|| Box::new(Gathered { source, combiner, terms }))
    }

    fn terms(&mut self, b: &Builder, value: Value, source: Value) -> Terms {
        match self.gathered.get(&value) {
            _ if value == source => std::array::from_fn(|lane| Term::Of(1 << lane)),
            Some(known) if known.source == source => known.terms,
            _ => self.numbers(b, value).map_or([Term::Unknown; 64], |numbers| numbers.map(Term::Number)),
        }
    }

    fn numbers(&mut self, b: &Builder, value: Value) -> Option<&[u32; 64]> {
        let bit = |inst: &Inst| {
            let halves = (inst.op == Op::LaneBit).then(|| [0, 1].map(|half| b.as_const(inst.held[half])))?;
            let mask = u64::from(halves[0]?) | u64::from(halves[1]?) << 32;
            Some(std::array::from_fn(|lane| (mask >> lane) as u32 & 1))
        };
        self.numbers.entry(value).or_insert_with(|| b.in_each_lane_with(value, &bit).map(Box::new)).as_deref()
    }
}

fn combine(combiner: Combiner, left: Term, right: Term) -> Term {
    match (left, right) {
        (Term::Number(number), other) | (other, Term::Number(number)) if number == combiner.identity() => other,
        (Term::Number(0), _) | (_, Term::Number(0)) if combiner.op() == Op::And => Term::Number(0),
        (Term::Of(left), Term::Of(right)) if left & right == 0 || !combiner.counts() => Term::Of(left | right),
        _ => Term::Unknown,
    }
}

impl Gathered {
    fn as_reduction(&self, kinds: &[GroupOperation], lanes: u32) -> Option<Reduction> {
        let combiner = self.combiner?;
        let first = |count: u32| match count {
            0 => Term::Number(combiner.identity()),
            _ => Term::Of(u64::MAX >> (64 - count)),
        };
        let count = |kind, lane: u32| match kind {
            GroupOperation::Reduce => lanes,
            GroupOperation::InclusiveScan => lane + 1,
            _ => lane,
        };
        let fits =
            |&kind: &GroupOperation| (0..lanes).zip(self.terms).all(|(lane, term)| term == first(count(kind, lane)));
        kinds.iter().copied().find(fits).map(|lanes| Reduction { combiner, lanes })
    }
}
