//! The values that an integer may have, as an arithmetic progression.

use crate::ir::{Op, evaluate, gcd};

/// Every `step`th number from `first` to `last`. The step of a single number is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub first: u32,
    pub last: u32,
    step: u32,
}

impl Span {
    pub const ANY: Self = Self::of_bits(u32::MAX);

    pub const fn single(number: u32) -> Self {
        Self { first: number, last: number, step: 0 }
    }

    /// The numbers that have no other bits than these.
    pub const fn of_bits(bits: u32) -> Self {
        Self { first: 0, last: bits, step: bits & bits.wrapping_neg() }
    }

    fn between(first: u32, last: u32) -> Self {
        Self { first, last, step: u32::from(first != last) }
    }

    pub fn as_single(self) -> Option<u32> {
        (self.first == self.last).then_some(self.first)
    }

    /// One less than the number of values.
    pub fn steps(self) -> u32 {
        (self.last - self.first) / self.step.max(1)
    }

    pub fn values(self) -> impl Iterator<Item = u32> {
        (self.first..=self.last).step_by(self.step.max(1) as usize)
    }

    /// Whether one of its values is an address within the dword at `address`.
    pub fn touches(self, address: u32) -> bool {
        let contains = |byte: u32| {
            (self.first..=self.last).contains(&byte) && (byte - self.first).is_multiple_of(self.step.max(1))
        };
        self.as_single()
            .map_or_else(|| (address..=address | 3).any(contains), |byte| (address..=address | 3).contains(&byte))
    }

    pub fn join(self, other: Self) -> Self {
        if self == other {
            return self;
        }
        let step = gcd(gcd(self.step, other.step), self.first.abs_diff(other.first));
        Self { first: self.first.min(other.first), last: self.last.max(other.last), step }
    }

    /// The result of an operation that the CPU computes, if anything is known of it.
    pub fn apply(op: Op, [a, b, c]: [Self; 3]) -> Option<Self> {
        if let (Some(a), Some(b), Some(c)) = (a.as_single(), b.as_single(), c.as_single()) {
            return evaluate(op, [a, b, c]).map(Self::single);
        }
        let scaled = |span: Self, by: u32| {
            Some(Self { last: span.last.checked_mul(by)?, first: span.first * by, step: span.step * by })
        };
        match op {
            Op::Select => Some(a.as_single().map_or(b.join(c), |holds| if holds != 0 { b } else { c })),
            Op::BoolAnd => Some(Self::between(a.first & b.first, a.last & b.last)),
            Op::BoolOr => Some(Self::between(a.first | b.first, a.last | b.last)),
            Op::ULt => Some(Self::between((a.last < b.first).into(), (a.first < b.last).into())),
            Op::UMin => Some(Self::between(a.first.min(b.first), a.last.min(b.last))),
            Op::Add => {
                let [(first, wraps), (last, also)] = [a.first.overflowing_add(b.first), a.last.overflowing_add(b.last)];
                (wraps == also).then(|| Self { first, last, step: gcd(a.step, b.step) })
            }
            Op::Mul => b.as_single().map_or_else(|| scaled(b, a.as_single()?), |by| scaled(a, by)),
            Op::Shl => scaled(a, 1u32.checked_shl(b.as_single()?)?),
            Op::And if b.as_single().is_some_and(|mask| mask & mask.wrapping_add(1) == 0 && a.last <= mask) => Some(a),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operation_on_spans_covers_the_operation_on_their_values() {
        let pair = |a, b| Span::single(a).join(Span::single(b));
        let spans = [Span::single(0), Span::single(3), pair(4, 28), Span::of_bits(6), pair(u32::MAX - 4, u32::MAX)];
        for op in [Op::Add, Op::Mul, Op::Shl, Op::And, Op::UMin, Op::ULt] {
            for (a, b) in spans.into_iter().flat_map(|a| spans.map(|b| (a, b))) {
                let Some(result) = Span::apply(op, [a, b, Span::single(0)]) else { continue };
                for (x, y) in a.values().flat_map(|x| b.values().map(move |y| (x, y))) {
                    let exact = Span::single(evaluate(op, [x, y, 0]).unwrap());
                    assert_eq!(result.join(exact), result, "{op:?} {x} {y}");
                }
            }
        }
    }
}
