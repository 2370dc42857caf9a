//! Proves that a waterfall loop reads its pointer only in lanes that wrote it.
//!
//! Inside the loop, EXEC is a phi whose later values are not yet lifted. So the pointer is followed on trust, and the
//! claim is checked once the function is whole.

use rustc_hash::FxHashMap;

use super::Lifter;
use crate::ir::{Builder, Merge, Op, Value, flag};

/// The most masks that one proof looks at.
const MOST_MASKS: usize = 512;

/// The most ways through a loop's body that one proof looks at.
const MOST_WAYS: u32 = 64;

/// A `ReadFirst`, and the `Select` whose first arm it was taken to read, or the loop's phi whose first operand.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Claim {
    pub read: Value,
    pub write: Value,
}

impl Lifter<'_, '_> {
    /// What `find` makes of the value whose first lane a `ReadFirst` takes.
    pub(in crate::lift) fn through_first_lane<T>(
        &mut self,
        read: Value,
        find: impl FnOnce(&mut Self, Value) -> Option<T>,
    ) -> Option<T> {
        if !self.reads_active_lane(read) {
            return find(self, self.b.arg(read, 1));
        }
        let (mask, b) = (self.b.arg(read, 0), &mut *self.b);
        let lane = b.narrow(b.arg(read, 1), mask);
        let header = b[lane].block;
        let is_carried = |value: Value| b[value].op == Op::Phi && b[value].block == header;
        let written = if matches!(b[header].merge, Merge::Loop(_)) && is_carried(lane) && is_carried(mask) {
            Some(b.narrow(b.arg(lane, 0), b.arg(mask, 0)))
        } else {
            b.match_op(lane, Op::Select).map(|[_, written, _]| written)
        };
        match written {
            Some(written) if !self.job.images.unproved.contains(&self.b[read].origin) => {
                find(self, written).inspect(|_| self.job.images.claims.push(Claim { read, write: lane }))
            }
            _ => find(self, lane),
        }
    }

    /// Whether a `ReadFirst` has a lane in its mask whenever this instruction has one. With none, it reads lane 0.
    fn reads_active_lane(&mut self, read: Value) -> bool {
        let mask = self.b.arg(read, 0);
        self.b.within(self.active, mask) || self.b.within(self.b.launched(), mask)
    }

    /// Has lifting start over without the claims that cannot be proved.
    pub(super) fn check_claims(&mut self) {
        for claim in std::mem::take(&mut self.job.images.claims) {
            let proof = if self.b[claim.write].op == Op::Phi { waiting_lanes_keep } else { holds };
            if !proof(self.b, claim) {
                let origin = self.b[claim.read].origin;
                self.job.images.unproved.insert(origin);
                self.deferred = Some(origin);
            }
        }
    }
}

/// Whether two values pass a test together, whichever way the branches before them go.
pub(in crate::lift) fn on_every_way(
    b: &mut Builder,
    pair: [Value; 2],
    mut test: impl FnMut(&mut Builder, [Value; 2]) -> bool,
) -> bool {
    let mut pending = vec![pair];
    for _ in 0..MOST_WAYS {
        let Some(pair) = pending.pop() else { return true };
        let pair = pair.map(|value| b.resolve(value));
        if test(b, pair) {
            continue;
        }
        // A value that is made after a join cannot be followed along its edges.
        let block = b[pair[0]].block.max(b[pair[1]].block);
        let edges = b.predecessors(block).len();
        let joins = |value: Value| b[value].op == Op::Phi && b.args(value).len() == edges;
        if matches!(b[block].merge, Merge::Loop(_)) || pair.iter().any(|&it| b[it].block == block && !joins(it)) {
            return false;
        }
        pending.extend((0..edges).map(|edge| pair.map(|it| if b[it].block == block { b.arg(it, edge) } else { it })));
    }
    false
}

/// Whether a loop only takes lanes out of its mask, and leaves the value alone in those that remain.
fn waiting_lanes_keep(b: &mut Builder, Claim { read, write: carried }: Claim) -> bool {
    let mask = b.arg(read, 0);
    on_every_way(b, [b.arg(carried, 1), b.arg(mask, 1)], |b, [value, waiting]| {
        waiting == Value::FALSE
            || b[waiting].has(flag::BOOL) && b.within(waiting, mask) && b.narrow(value, waiting) == carried
    })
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
