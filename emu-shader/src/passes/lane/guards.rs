//! The tests of the kind `thread < count` that accesses to LDS lie under, as in the steps of a reduction.

use rustc_hash::FxHashMap;

use super::Subject;
use super::facts::Facts;
use crate::ir::{Block, Function, Merge, Op, Value, flag, nature};
use crate::passes::overlap::Guard;

/// The comparisons that are tried for a block, from the nearest one before it.
const MOST_TESTS: usize = 4;
/// No workgroup has more threads, so a larger count tells nothing.
const MOST_COUNT: u32 = 1024;

/// Lists a guard for each block that accesses LDS and has one.
pub(super) fn find_guards(subject: Subject<'_>, facts: &mut Facts, found: &mut FxHashMap<Block, Guard>) {
    let (Subject { function, schedule, .. }, mut tests) = (subject, Vec::new());
    for block in function.block_ids() {
        let (body, path) = (schedule.notable.body(block), facts.path(block));
        if body.iter().any(|&value| function[value].op.is(nature::LDS)) {
            let guard = tests.iter().rev().take(MOST_TESTS).find_map(|&test| {
                let [low, high] = [0, 1].map(|at| facts.simplify(function, function.arg(test, at), path));
                // Where `low < high` fails, `high` is below `low + 1`.
                let (thread, count, added) = if facts.decide(test, path)? { (low, high, 0) } else { (high, low, 1) };
                let most = most(function, facts, count).filter(|&most| most <= MOST_COUNT)?;
                let least = function.as_const(count).unwrap_or(1 - added).min(most);
                Some(Guard { thread, count, added, counts: [least, most] })
            });
            found.extend(guard.map(|guard| (block, guard)));
        }
        tests.extend(body.iter().filter(|&&value| matches!(function[value].op, Op::ULt | Op::SLt)));
    }
}

/// The most that a count can be, if it is the same in the whole wave. One that a loop halves never grows.
fn most(function: &Function, facts: &mut Facts, count: Value) -> Option<u32> {
    let inst = &function[count];
    let mut bits = function.possible_bits(count);
    if let (Op::Phi, Merge::Loop(end), &[first, next]) = (inst.op, function[inst.block].merge, function.args(count)) {
        let repeats = facts.path(Block(end.0 - 1));
        let from = function.match_op(facts.settle(function, next, repeats), Op::Shr).map(|[from, _]| from);
        if from.is_some_and(|from| facts.settle(function, from, repeats) == count) {
            bits = function.possible_bits(first);
        }
    }
    inst.has(flag::UNIFORM).then_some(bits)
}
