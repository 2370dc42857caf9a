//! Proves that a waterfall loop reads its pointer only in lanes that wrote it.
//!
//! Inside the loop, EXEC is a phi whose later values are not yet lifted. So the pointer is followed on trust, and the
//! claim is checked once the function is whole.

use rustc_hash::FxHashMap;

use super::Lifter;
use crate::ir::{Builder, Op, Value};

/// The most masks that one proof looks at.
const MOST_MASKS: usize = 512;

/// A `ReadFirst`, and the `Select` whose first arm it was taken to read.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Claim {
    pub read: Value,
    pub write: Value,
}

impl Lifter<'_, '_> {
    /// Has lifting start over without the claims that cannot be proved.
    pub(super) fn check_claims(&mut self) {
        for claim in std::mem::take(&mut self.job.images.claims) {
            if !holds(self.b, claim) {
                let origin = self.b[claim.read].origin;
                self.job.images.unproved.insert(origin);
                self.deferred = Some(origin);
            }
        }
    }
}

/// Takes each mask made since the write to lie within the writing one, and drops those that need not, until none does.
fn holds(b: &mut Builder, Claim { read, write }: Claim) -> bool {
    let (reading, writing, start) = (b.resolve(b.arg(read, 0)), b.arg(write, 0), b[write].block);
    let (mut within, mut open, mut pending) = (FxHashMap::default(), Vec::new(), vec![reading]);
    while let Some(mask) = pending.pop() {
        if within.contains_key(&mask) {
            continue;
        }
        let is_known = b.within(mask, writing);
        let is_made = matches!(b[mask].op, Op::BoolAnd | Op::BoolOr | Op::BoolXor)
            || b[mask].op == Op::Phi && b[mask].block > start;
        let is_open = !is_known && is_made && within.len() < MOST_MASKS;
        within.insert(mask, is_known || is_open);
        if is_open {
            open.push(mask);
            pending.extend(b.args(mask).iter().map(|&arg| b.resolve(arg)));
        }
    }
    let follows = |within: &FxHashMap<Value, bool>, mask: Value| {
        let mut operands = b.args(mask).iter().map(|&arg| within[&b.resolve(arg)]);
        if b[mask].op == Op::BoolAnd { operands.any(|holds| holds) } else { operands.all(|holds| holds) }
    };
    while let Some(index) = open.iter().rposition(|&mask| !follows(&within, mask)) {
        within.insert(open.swap_remove(index), false);
    }
    within[&reading]
}
