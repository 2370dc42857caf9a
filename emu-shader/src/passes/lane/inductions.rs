//! How often a lane goes round a loop that counts up to a constant, and so how far the loop's addresses reach.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Subject;
use super::facts::Facts;
use crate::ir::{Block, Merge, Op, Value, nature};
use crate::passes::overlap::Induction;

/// A longer loop reaches too far for its length to tell its addresses apart.
pub(super) const MOST_TURNS: u32 = 32;
/// The blocks of a loop that is looked at.
const MOST_BLOCKS: u32 = 64;

/// Lists the phis of such loops that grow by a constant each time round.
pub(super) fn find_inductions(subject: Subject<'_>, facts: &mut Facts, found: &mut FxHashMap<Value, Induction>) {
    let Subject { function, schedule, .. } = subject;
    for header in function.block_ids() {
        let Merge::Loop(end) = function[header].merge else { continue };
        if end.0 - header.0 > MOST_BLOCKS {
            continue;
        }
        let repeats = facts.path(Block(end.0 - 1));
        let growth = |&phi: &Value| {
            let (before, step) =
                function.match_const(facts.settle(function, function.arg(phi, 1), repeats), Op::Add)?;
            (facts.settle(function, before, repeats) == phi).then_some((phi, step))
        };
        let growing: SmallVec<[(Value, u32); 4]> = schedule.phis(header).iter().filter_map(growth).collect();
        let values = || (header.0..end.0).flat_map(|block| schedule.notable.body(Block(block))).copied();
        let turns = values().find_map(|test| {
            let (counter, limit) = function.match_const(test, Op::ULt)?;
            let counter = facts.settle(function, counter, repeats);
            // The test may come after the increment.
            let (phi, ahead) = function.match_const(counter, Op::Add).unwrap_or((counter, 0));
            let phi = facts.settle(function, phi, repeats);
            let &(_, step) = growing.iter().find(|&&(other, step)| other == phi && (ahead == 0 || ahead == step))?;
            if limit.checked_add(step).is_none() || facts.decide(test, repeats) != Some(true) {
                return None;
            }
            let mut accesses = values().filter(|&value| function[value].op.is(nature::LDS));
            let tested = accesses.all(|access| facts.decide(test, facts.path(function[access].block)) == Some(true));
            Some((limit.div_ceil(step), tested))
        });
        if let Some((turns @ 1..=MOST_TURNS, tested)) = turns {
            let inside = turns - u32::from(tested);
            found.extend(growing.iter().map(|&(phi, step)| (phi, Induction { step, turns, inside, end })));
        }
    }
}
