//! Small tables of V#s that a shader indexes at run time. Each entry that the index can name is bound on its own.

use emu_guest::BufferDescriptor as Descriptor;
use smallvec::SmallVec;

use super::descriptor::Candidates;
use crate::ir::{Builder, Op, Value, flag, nature};
use crate::lift::Lifter;

/// The most entries of one table. Every access is made to each of them.
const MOST_ENTRIES: u32 = 8;
/// The most bindings for all of a program's tables, which leaves some of a host's for its other buffers.
const MOST_BOUND: usize = 24;
/// How many operations may lie between an index and a V#.
const DEPTH: u32 = 12;
/// The most operations that are followed for one dword.
const MOST_STEPS: u32 = 64;
/// How far a remainder's terms are followed.
const TERM_DEPTH: u32 = 4;

/// The ways of using a V#, each of which may take a binding of its own.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::lift) enum Usage {
    Scalar,
    Raw,
    Formatted,
}

/// A value that the shader computes, and planned values of which it is sure to equal one.
struct Index {
    key: Value,
    values: SmallVec<[Value; MOST_ENTRIES as usize]>,
}

/// Values and their factors, in a sum that wraps at 32 bits.
type Terms = SmallVec<[(Value, u32); 4]>;

impl Lifter<'_, '_> {
    /// The entries that a V# can be, each with when it is, if they are few and the CPU can read them.
    #[cold]
    pub(super) fn buffers_by_index(&mut self, words: [Value; 4], usage: Usage) -> Option<Candidates> {
        let unknown = words.into_iter().find(|&word| !self.b.is_planned(word))?;
        let Index { key, values } = self.index_behind(unknown, DEPTH)?;
        let mut entries = Candidates::new();
        for value in values {
            let mut entry = words;
            for word in &mut entry {
                *word = substitute(self.b, *word, [key, value], &mut { MOST_STEPS })?;
            }
            entries.push((value, entry));
        }
        let unbound = entries.iter().map(|(_, entry)| (entry[0], usage)).filter(|it| !self.entries.contains(it));
        let unbound = SmallVec::<[_; MOST_ENTRIES as usize]>::from_iter(unbound);
        if self.entries.len() + unbound.len() > MOST_BOUND || !self.are_worth_binding(&entries)? {
            return None;
        }
        self.entries.extend(unbound);
        let (mut unclaimed, last) = (Value::TRUE, entries.len() - 1);
        for (number, (when, _)) in entries.iter_mut().enumerate() {
            let value = self.b.by_cpu(*when);
            let named = if number == last { Value::TRUE } else { self.b.eq(key, value) };
            (*when, unclaimed) = (self.b.both(unclaimed, named), self.b.without(unclaimed, named));
        }
        Some(entries)
    }

    /// Splits a pointer whose distance from its base is signed, if that has few values and none is negative.
    pub(super) fn split_signed(&mut self, [low, high]: [Value; 2]) -> Option<([Value; 2], Value)> {
        let b = &*self.b;
        let extended = |[sum, carry]: [Value; 2]| {
            let [first, second] = b.match_op(sum, Op::Add)?;
            [(first, second), (second, first)].into_iter().find_map(|(sign, upper)| {
                b.match_const(sign, Op::Sar).filter(|&(_, count)| count == 31).map(|(signed, _)| [signed, upper, carry])
            })
        };
        let [first, second] = b.match_op(high, Op::Add)?;
        let [signed, upper, carry] = extended([first, second]).or(extended([second, first]))?;
        let Index { key, values } = self.index_behind(signed, DEPTH)?;
        for value in values {
            let distance = substitute(self.b, signed, [key, value], &mut { MOST_STEPS })?;
            let slot = self.job.slot(self.b, distance).ok()?;
            self.job.recorder.guard_if_zero(slot, 1 << 31).then_some(())?;
        }
        let high = self.b.add(upper, carry);
        self.split_pointer([low, high])
    }

    /// Each entry gets its own guards, so a table of several classes could make a variant for every arrangement of
    /// them. The page table serves them all. `None` if the GPU has written an entry.
    fn are_worth_binding(&mut self, entries: &Candidates) -> Option<bool> {
        let (mut first, mut alike) = (None, true);
        for (_, words) in entries {
            let mut now = [0; 4];
            for (bits, &word) in now.iter_mut().zip(words) {
                let slot = self.job.slot(self.b, word).ok()?;
                *bits = self.job.recorder.peek(slot);
            }
            let class = (now[1] & (Descriptor::STRIDE.mask() | Descriptor::SWIZZLE_ENABLE.mask()), now[3]);
            alike &= *first.get_or_insert(class) == class;
        }
        Some(alike || !(self.job.host.device_addresses && self.job.host.int64))
    }

    /// The value with the fewest possibilities on the way back from `value`.
    fn index_behind(&mut self, value: Value, depth: u32) -> Option<Index> {
        let (value, depth) = (self.b.resolve(value), depth.checked_sub(1)?);
        let own = possible_numbers(self.b, value)
            .map(|numbers| Index { key: value, values: numbers.into_iter().map(|it| self.b.constant(it)).collect() });
        let op = self.b[value].op;
        if let Some(values) = planned_arms(self.b, value) {
            return Some(Index { key: value, values });
        } else if op == Op::ReadFirst && own.is_none() {
            return self.through_first_lane(value, |this, lane| {
                if this.b.is_planned(lane) {
                    return None;
                }
                let Index { key, mut values } = this.index_behind(lane, depth)?;
                for each in &mut values {
                    *each = substitute(this.b, lane, [key, *each], &mut { MOST_STEPS })?;
                }
                Some(Index { key: value, values })
            });
        }
        let is_unknown = |&arg: &Value| !self.b.is_planned(arg) && !self.b[arg].has(flag::BOOL);
        let mut unknown = self.b.args(value).iter().copied().filter(is_unknown);
        let (first, is_alone) = (unknown.next(), unknown.next().is_none());
        let Some(first) = first.filter(|_| op.is(nature::CPU)) else {
            return own;
        };
        if own.is_some() && (!is_alone || op == Op::Select) {
            return own;
        }
        own.into_iter().chain(self.index_behind(first, depth)).min_by_key(|index| index.values.len())
    }
}

/// What `value` is when `key` equals `known`, if the CPU can then compute it.
fn substitute(b: &mut Builder, value: Value, [key, known]: [Value; 2], steps: &mut u32) -> Option<Value> {
    let value = b.resolve(value);
    let (value, inst) = (if value == key { known } else { value }, b[value]);
    if b.is_planned(value) {
        b.make_available(value);
        return Some(value);
    }
    *steps = steps.checked_sub(1).filter(|_| inst.op.is(nature::CPU))?;
    let mut args: SmallVec<[Value; 4]> = b.args(value).into();
    for arg in &mut args {
        *arg = substitute(b, *arg, [key, known], steps)?;
    }
    Some(b.op_with(inst.op, inst.imm, &args)).filter(|&made| b.is_planned(made))
}

/// The arms of nested selects, if they are few and the CPU can compute them all.
fn planned_arms(b: &Builder, value: Value) -> Option<SmallVec<[Value; MOST_ENTRIES as usize]>> {
    let (mut arms, mut pending) = (SmallVec::new(), SmallVec::<[Value; 4]>::from_slice(&[value]));
    for _ in 0..2 * MOST_ENTRIES {
        let Some(value) = pending.pop() else { return Some(arms) };
        if !b.is_planned(value) {
            pending.extend_from_slice(&b.match_op::<3>(value, Op::Select)?[1..]);
        } else if !arms.contains(&value) {
            arms.push(value);
        }
    }
    None
}

/// Every number that a value can be, if it has few bits or is a multiple of a small remainder.
fn possible_numbers(b: &Builder, value: Value) -> Option<SmallVec<[u32; MOST_ENTRIES as usize]>> {
    let bits = b.possible_bits(value);
    if let Some((divisor, factor)) = as_remainder(b, value).filter(|&(divisor, _)| divisor <= MOST_ENTRIES) {
        return Some((0..divisor).map(|remainder| remainder.wrapping_mul(factor)).collect());
    }
    let next = |&subset: &u32| (subset != bits).then(|| subset.wrapping_sub(bits) & bits);
    (bits.count_ones() <= MOST_ENTRIES.ilog2()).then(|| std::iter::successors(Some(0), next).collect())
}

/// The divisor and the factor, if a value is `(x - x / divisor * divisor) * factor` in any arrangement.
fn as_remainder(b: &Builder, value: Value) -> Option<(u32, u32)> {
    if let Some((_, divisor @ 1..)) = b.match_const(value, Op::UMod) {
        return Some((divisor, 1));
    }
    let mut terms = Terms::new();
    add_terms(b, value, 1, TERM_DEPTH, &mut terms);
    let [first, second] = terms[..] else { return None };
    [(first, second), (second, first)].into_iter().find_map(|((dividend, factor), (quotient, taken))| {
        let divisor = divisor_of(b, quotient, dividend)?;
        (factor.wrapping_mul(divisor).wrapping_add(taken) == 0).then_some((divisor, factor))
    })
}

fn add_terms(b: &Builder, value: Value, factor: u32, depth: u32, terms: &mut Terms) {
    if let (Some(depth), &[left, right]) = (depth.checked_sub(1), b.args(value)) {
        // A dividend may be a sum itself, so it is kept whole once its quotient is known.
        let is_dividend = terms.iter().any(|&(term, _)| divisor_of(b, term, value).is_some());
        let mut add = |value, by: u32| add_terms(b, value, factor.wrapping_mul(by), depth, terms);
        match (b[value].op, b.as_const(right)) {
            _ if is_dividend => {}
            (Op::Shl, Some(count)) => return add(left, 1u32.wrapping_shl(count)),
            (Op::Mul, Some(number)) => return add(left, number),
            (op @ (Op::Add | Op::Sub), _) => {
                // The later operand is the one that holds the quotient.
                add(right, if op == Op::Sub { u32::MAX } else { 1 });
                return add(left, 1);
            }
            _ => {}
        }
    }
    match terms.iter_mut().find(|(term, _)| *term == value) {
        Some((_, known)) => *known = known.wrapping_add(factor),
        None => terms.push((value, factor)),
    }
}

/// The number by which `quotient` divides `dividend`, if it multiplies by a reciprocal that is exact for all dividends.
fn divisor_of(b: &Builder, quotient: Value, dividend: Value) -> Option<u32> {
    let (product, shift) = b.match_const(quotient, Op::Shr).unwrap_or((quotient, 0));
    let (_, reciprocal) = b.match_const(product, Op::UMulHi).filter(|&(x, by)| x == dividend && by != 0)?;
    let one = 1u128 << (32 + shift % 32);
    let divisor = one.div_ceil(reciprocal.into());
    let excess = divisor * u128::from(reciprocal) - one;
    u32::try_from(divisor).ok().filter(|_| excess * u128::from(b.possible_bits(dividend)) < one)
}
