//! Accesses that a test of the kind `thread < count` keeps apart, as in the steps of a reduction.

use std::ops::Range;

use super::Overlap;
use crate::ir::{Access, Function, Value};

/// In a block, `thread < count + added`. The count is the same in the whole wave.
#[derive(Clone, Copy)]
pub struct Guard {
    pub thread: Value,
    pub count: Value,
    pub added: u32,
    /// The least and the most that the count can be there.
    pub counts: [u32; 2],
}

impl Overlap {
    /// Whether the guards of two accesses keep them apart, as `t < n` does `a[t]` and `a[t + n]`.
    pub(super) fn are_parted_by_guards(&mut self, function: &Function, accesses: [Value; 2]) -> bool {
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
        let (block, symbol) = (function[access].block, function.as_const(count).is_none().then_some(count));
        let [thread, address] = [thread, function.arg_after_mask(access)]
            .map(|value| self.addresses.linear(function, value, block, symbol));
        let axis = thread.ids.iter().position(|&factor| factor != 0)?;
        let size = address.ids[axis] / thread.ids[axis];
        let rest = address.minus(thread.times(size));
        let is_exact = rest.known == u32::MAX
            && rest.ids == [0; 3]
            && rest.turn.1 == 0
            && (rest.symbol.1 == 0 || rest.symbol.0 == count);
        // A thread's number that is known to be small is the same with a sign and without.
        let is_plain = thread.turn.1 == 0 && thread.span(self.addresses.size).is_some_and(|[_, most]| most < 1 << 16);
        let ranges = counts.map(|count| {
            let start = i64::from(rest.constant as i32)
                + i64::from(rest.symbol.1 as i32) * i64::from(count)
                + i64::from(offset);
            start..start + i64::from(size) * (i64::from(count + added) - 1) + i64::from(bytes)
        });
        let fits = ranges.iter().all(|range| range.start >= 0 && range.end < 1 << 31);
        (is_exact && is_plain && fits && (address.possible_bits() | offset) % bytes.min(4) == 0).then_some(ranges)
    }
}
