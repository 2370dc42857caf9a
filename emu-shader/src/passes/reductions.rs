//! Finds the reductions and scans that compilers spell out as shuffles, whatever their steps.
//!
//! For each lane of a value, it works out which lanes of one source have been combined there. Floats are left as they
//! are, since the order of a sum shows.

use std::collections::hash_map::Entry;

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

/// A source itself.
static OWN: [Term; 64] = {
    let (mut terms, mut lane) = ([Term::Unknown; 64], 0);
    while lane < 64 {
        terms[lane] = Term::Of(1 << lane);
        lane += 1;
    }
    terms
};

struct Gathered {
    /// `UNDEF` for a function of the lane's number.
    source: Value,
    /// `None` while lanes have only been moved.
    combiner: Option<Combiner>,
    /// Where its terms start, one for each lane of the wave.
    start: usize,
}

#[derive(Default)]
pub struct Reductions {
    gathered: FxHashMap<Value, Gathered>,
    terms: Vec<Term>,
    /// The terms of the step in hand.
    stepped: Vec<Term>,
    /// By value: whether it has been gathered from a source.
    followed: Vec<bool>,
}

impl Reductions {
    /// Says whether it replaced anything.
    pub fn run(&mut self, b: &mut Builder, schedule: &Schedule, with_scans: bool) -> bool {
        let is_shuffle = |&value: &Value| matches!(b[value].op, Op::Shuffle | Op::QuadShuffle);
        if schedule.natures & nature::TRAFFIC == 0 || !schedule.notable.values.iter().any(is_shuffle) {
            return false;
        }
        self.gathered.clear();
        self.terms.clear();
        self.followed.clear();
        self.followed.resize(b.value_count(), false);
        let (kinds, mut replaced) = (&Reduction::KINDS[..if with_scans { 3 } else { 1 }], false);
        for &value in &schedule.all.values {
            let step = self.is_step(&b[value]).then(|| self.step(b, &b[value]));
            let Some((source, combiner)) = step.flatten() else { continue };
            if let Some(reduction) = combiner.and_then(|combiner| as_reduction(&self.stepped, combiner, kinds)) {
                b.redefine(value, Op::Reduce, reduction.encode(), Some(source));
                b[value].flags |= if reduction.lanes == GroupOperation::Reduce { flag::UNIFORM } else { 0 };
                replaced = true;
            } else if self.stepped.iter().any(|term| matches!(term, Term::Of(_))) {
                if self.gathered.len() > MOST_FOLLOWED {
                    self.gathered.clear();
                    self.terms.clear();
                }
                self.gathered.insert(value, Gathered { source, combiner, start: self.terms.len() });
                self.terms.extend_from_slice(&self.stepped);
                self.followed[value.index()] = true;
            }
        }
        replaced
    }

    #[inline]
    fn is_step(&self, inst: &Inst) -> bool {
        let follows = inst.listed().is_none() && inst.held.iter().any(|arg| self.followed[arg.index()]);
        (follows || matches!(inst.op, Op::Shuffle | Op::QuadShuffle | Op::ReadLane)) && !inst.has(flag::BOOL)
    }

    /// Fills `stepped`, and returns the source and the combiner.
    #[inline(never)]
    fn step(&mut self, b: &Builder, inst: &Inst) -> Option<(Value, Option<Combiner>)> {
        let &Inst { op, imm, held: [first, second, third], .. } = inst;
        let (data, steering, own) = match op {
            Op::Select => ([second, third], first, None),
            Op::Shuffle | Op::QuadShuffle | Op::ReadLane => ([first; 2], second, None),
            Op::WriteLane => ([first, second], third, None),
            _ => ([first, second], Value::UNDEF, Some(Combiner::of(op)?)),
        };
        // What an earlier reduction left in a register has an earlier source.
        let sources = data.iter().filter_map(|operand| self.gathered.get(operand)).map(|known| known.source);
        let source = sources.filter(|&source| source != Value::UNDEF).max();
        let source = source.or(op.is(nature::WAVE | nature::QUAD).then_some(first)).filter(|&it| it != Value::UNDEF)?;
        [data[0], data[1], steering].into_iter().filter(|&it| it != source).for_each(|it| self.try_as_numbers(b, it));
        let known = |value| self.gathered.get(&value).filter(|it| it.source == source || it.source == Value::UNDEF);
        let terms = |value| match known(value) {
            _ if value == source => &OWN[..],
            known => known.map_or(&[Term::Unknown; 64][..], |known| &self.terms[known.start..][..b.lanes as usize]),
        };
        let (used, [left, right]) = (data.map(|operand| known(operand)?.combiner), data.map(terms));
        let (lanes, mut combiner) = (0..b.lanes as usize, used[0].or(used[1]));
        let stepped = &mut self.stepped;
        stepped.clear();
        match own {
            Some(own) => {
                let combines = left.iter().zip(right).any(|pair| matches!(pair, (Term::Of(_), Term::Of(_))));
                combiner = if combines { Some(own) } else { combiner };
                stepped.extend(lanes.map(|lane| combine(own, left[lane], right[lane])));
            }
            None if op == Op::QuadShuffle => {
                stepped.extend(lanes.map(|lane| left[lane & !3 | imm as usize >> (2 * (lane & 3)) & 3]));
            }
            None => {
                let steering = Some(terms(steering)).filter(|terms| matches!(terms[0], Term::Number(_)))?;
                let term = |(lane, steering): (usize, &Term)| match (op, *steering) {
                    (Op::Select, Term::Number(holds)) => [right, left][usize::from(holds != 0)][lane],
                    (Op::WriteLane, Term::Number(target)) => [left, right][usize::from(target as usize == lane)][lane],
                    (_, Term::Number(read)) => left[(read & (b.lanes - 1)) as usize],
                    _ => Term::Unknown,
                };
                stepped.extend(lanes.zip(steering).map(term));
            }
        }
        used.iter().all(|&used| used.is_none() || used == combiner).then_some((source, combiner))
    }

    /// Notes what a value is in each lane, if it is a function of the lane's number.
    fn try_as_numbers(&mut self, b: &Builder, value: Value) {
        if let Entry::Vacant(entry) = self.gathered.entry(value)
            && let Some(numbers) = b.in_each_lane(value)
        {
            entry.insert(Gathered { source: Value::UNDEF, combiner: None, start: self.terms.len() });
            self.terms.extend(numbers[..b.lanes as usize].iter().map(|&number| Term::Number(number)));
        }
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

fn as_reduction(terms: &[Term], combiner: Combiner, kinds: &[GroupOperation]) -> Option<Reduction> {
    let first = |count: usize| match count {
        0 => Term::Number(combiner.identity()),
        _ => Term::Of(u64::MAX >> (64 - count)),
    };
    let count = |kind, lane: usize| match kind {
        GroupOperation::Reduce => terms.len(),
        GroupOperation::InclusiveScan => lane + 1,
        _ => lane,
    };
    let fits = |&kind: &GroupOperation| terms.iter().enumerate().all(|(lane, &term)| term == first(count(kind, lane)));
    kinds.iter().copied().find(fits).map(|lanes| Reduction { combiner, lanes })
}
