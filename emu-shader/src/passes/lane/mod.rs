//! Lane form: each invocation runs the program as if its lane were the whole wave.
//!
//! A vote then gives the lane's own bit, so a lane may skip code that its wave runs. That is exact if the lane would
//! have been idle there, and if whatever else it gets wrong is never seen. The proof has four steps:
//! [`facts`] finds what each mask is in such a run, [`variation`] which values differ between lanes, [`taint`] where
//! the run may differ from the wave's, and [`idle`] that a lane misses nothing at a branch.
//!
//! A vertex, or a pixel after its last derivative, is a legal wave by itself: its votes need no proof.

mod census;
mod facts;
mod guards;
mod idle;
mod inductions;
mod rewrite;
mod taint;
mod variation;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::census::Census;
use self::facts::Facts;
use self::taint::Taint;
pub(super) use self::variation::{Level, Variation};
use super::absent::Absent;
use super::hazards::{Hazards, Misplaced};
use super::overlap::Touches;
use super::regions::Regions;
use super::{Obstacle, Schedule};
use crate::ir::{Block, Builder, Exit, Function, Op, Value, nature};
use crate::stage::Shape;

/// How often the proof starts over with other votes.
const ROUNDS: u32 = 8;

/// What becomes of an `Any`, a `QuadAny` or a `ReadFirst`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Vote {
    /// The lane's own bit.
    #[default]
    Own,
    /// A real vote of the quad, which keeps it together for derivatives.
    Quad,
    /// True: every lane runs the code that it guards, so that barriers can go there.
    Always,
    /// The lane's own bit, or for a `ReadFirst` its own value, where it is a wave by itself.
    Alone,
}

/// What the steps of the proof share.
#[derive(Clone, Copy)]
struct Subject<'a> {
    function: &'a Function,
    schedule: &'a Schedule,
    regions: &'a Regions,
    votes: &'a [Vote],
}

impl Subject<'_> {
    /// The first variable of the facts that belongs to this block or a later one.
    fn first_variable(&self, block: Block) -> u32 {
        self.schedule.notable.before(block) + 1
    }
}

#[derive(Default)]
pub struct LaneForm {
    votes: Vec<Vote>,
    regions: Regions,
    facts: Facts,
    variation: Variation,
    taint: Taint,
    changing: Vec<Value>,
    has_quads: bool,
}

/// Whether the function has anything that lane form would change or must prove.
pub fn has_work(b: &Builder, schedule: &Schedule) -> bool {
    let stores_then_loads = schedule.natures & nature::READS != 0 && schedule.natures & nature::GLOBAL != 0;
    b.present() != Value::TRUE
        || stores_then_loads
        || schedule.natures & (nature::WAVE | nature::QUAD | nature::LDS) != 0
}

/// An operation between lanes whose result is computed with. Such code is hardly ever in lane form, so it is not tried.
fn plain_traffic(function: &Function, schedule: &Schedule) -> Option<Obstacle> {
    let is_traffic = |&value: &Value| function[value].op.is(nature::TRAFFIC) && schedule.wanted(value).is_some();
    let first = schedule
        .notable
        .values
        .iter()
        .copied()
        .take_while(|_| schedule.natures & nature::TRAFFIC != 0)
        .find(is_traffic)?;
    // A compare makes a ballot, but it is the instruction that counts its bits that needs the other lanes.
    let mut users = schedule.all.values.iter().copied().filter(|&user| function.args(user).contains(&first));
    let counter = users.next().filter(|_| function[first].op == Op::Ballot);
    Some(counter.map_or(Obstacle(first, "its result in other lanes is used"), |user| {
        Obstacle(user, "it reads a lane mask as a number")
    }))
}

/// The nearest votes that a branch's condition is made of.
fn votes_in(function: &Function, condition: Value) -> SmallVec<[Value; 4]> {
    let (mut pending, mut votes) = (SmallVec::<[Value; 4]>::from_elem(condition, 1), SmallVec::new());
    for _ in 0..16 {
        let Some(value) = pending.pop() else { break };
        match function[value].op {
            Op::Any => votes.push(value),
            Op::BoolNot | Op::BoolAnd | Op::BoolOr | Op::BoolXor => pending.extend_from_slice(function.args(value)),
            _ => {}
        }
    }
    votes
}

/// What the loads and stores of LDS touch where lanes have parted. `None` if that is not known of the one that is `stuck`.
fn parted_touches(
    Subject { function, schedule, .. }: Subject<'_>,
    mut census: Census<'_>,
    variation: &Variation,
    stuck: Value,
) -> Option<FxHashMap<Value, Touches>> {
    let is_parted = |access: Value| {
        matches!(function[access].op, Op::LdsLoad | Op::LdsStore) && variation.is_parted(function[access].block)
    };
    let first = (stuck, is_parted(stuck).then(|| census.touches(stuck))??);
    let others = schedule.notable.values.iter().filter(|&&access| access != stuck && is_parted(access));
    Some(others.filter_map(|&access| Some((access, census.touches(access)?))).chain([first]).collect())
}

impl LaneForm {
    pub(super) fn prove(
        &mut self,
        b: &Builder,
        schedule: &Schedule,
        absent: &Absent,
        hazards: &mut Hazards,
        shape: Shape,
    ) -> Result<(), Obstacle> {
        let function = &b.function;
        let too_large = Obstacle(Value::UNDEF, "the control flow is too large to prove");
        let mut budget = 200 * (function.blocks.len() + schedule.all.values.len());
        hazards.clear();
        hazards.barriers_in_step = false;
        self.votes.clear();
        self.votes.resize(function.value_count(), Vote::Own);
        self.regions.run(function, &mut budget).ok_or(too_large)?;
        let in_group = matches!(shape, Shape::Workgroup(_));
        let mut in_quads = !in_group && self.leave_lanes_alone(function, schedule, shape);
        self.has_quads = shape == Shape::Quad;
        let has_branches = function.blocks.iter().any(|block| matches!(block.exit, Exit::Branch(..)));
        let crosses =
            schedule.natures & nature::WAVE != 0 || shape != Shape::Quad && schedule.natures & nature::QUAD != 0;
        let has_barriers = in_group && function.effects.iter().any(|&effect| function[effect].op == Op::Barrier);
        if in_group
            && !has_barriers
            && let Some(obstacle) = plain_traffic(function, schedule)
        {
            return Err(obstacle);
        }
        // What the builder knows to be uniform is enough for most votes.
        let mut thorough = (has_branches || crosses) && (in_quads || in_group && (has_barriers || hazards.may_exist));
        let (mut bounded, mut has_facts, mut has_levels, mut last_resort) = (false, false, false, None);
        self.variation.skip(function);
        for round in 0..ROUNDS {
            if !std::mem::replace(&mut has_facts, true) {
                self.facts.run(Subject { function, schedule, regions: &self.regions, votes: &self.votes }, b.present());
                has_levels = false;
                if shape == Shape::Quad && has_branches && self.keep_quads_together(function, schedule) {
                    (in_quads, thorough) = (true, true);
                }
            }
            let subject = Subject { function, schedule, regions: &self.regions, votes: &self.votes };
            if thorough && !std::mem::replace(&mut has_levels, true) {
                self.variation.run(subject, &mut self.facts);
            }
            if bounded {
                guards::find_guards(subject, &mut self.facts, hazards.overlap.new_guards());
            }
            if let (Some(obstacle @ Obstacle(stuck, _)), Shape::Workgroup(size)) = (last_resort, shape) {
                let census = Census::new(subject, &mut self.facts, size, b.lanes);
                hazards.overlap.learn_touches(parted_touches(subject, census, &self.variation, stuck).ok_or(obstacle)?);
            }
            let obstacle = if in_group {
                hazards.find_in_lanes(function, schedule, &self.variation).err()
            } else {
                in_quads.then(|| self.split_quad(function, schedule)).flatten()
            };
            match obstacle {
                Some(Misplaced { movable: true, .. }) if in_group && !bounded => {
                    hazards
                        .overlap
                        .learn_inductions(|found| inductions::find_inductions(subject, &mut self.facts, found));
                    bounded = true;
                }
                Some(Misplaced { obstacle, movable }) => {
                    let vote = if in_group { Vote::Always } else { Vote::Quad };
                    if movable && self.change_votes(function, schedule, hazards, vote) {
                        has_facts = false;
                    } else if !movable || !in_group || last_resort.replace(obstacle).is_some() {
                        return Err(obstacle);
                    }
                }
                None => {
                    let setting = taint::Setting { absent, shape, crosses, budget };
                    match self.taint.run(subject, &mut self.facts, &self.variation, setting) {
                        Err(Obstacle(cause, _))
                            if in_quads && function[cause].op == Op::Any && self.votes[cause.index()] == Vote::Own =>
                        {
                            // One at a time keeps the most branches a lane's own, but there may be many.
                            let causes = if round < ROUNDS / 2 { &[cause][..] } else { &schedule.notable.values };
                            self.vote_by_quads(function, causes);
                            has_facts = false;
                        }
                        Err(_) if !thorough && (in_group || in_quads) => thorough = true,
                        outcome => return outcome,
                    }
                }
            }
        }
        Err(too_large)
    }

    fn vote_by_quads(&mut self, function: &Function, values: &[Value]) {
        for &value in values.iter().filter(|&&value| function[value].op == Op::Any) {
            if self.votes[value.index()] == Vote::Own {
                self.votes[value.index()] = Vote::Quad;
            }
        }
    }

    /// Outside workgroups, lanes depend on each other only up to the last derivative. Says whether there is one.
    fn leave_lanes_alone(&mut self, function: &Function, schedule: &Schedule, shape: Shape) -> bool {
        let is_derivative = |&value: &Value| function[value].op.is(nature::QUAD) && function[value].op != Op::QuadAny;
        let values = &schedule.notable.values;
        let last = (shape == Shape::Quad).then(|| values.iter().rposition(is_derivative)).flatten();
        let mut together = last.map_or(0, |last| last + 1);
        let mut around = self.regions.around[last.map_or(0, |last| function[values[last]].block.index())];
        while around.header != Block::ENTRY {
            (together, around) = (schedule.notable.before(around.end) as usize, self.regions.outer(around));
        }
        for (position, &value) in values.iter().enumerate() {
            self.votes[value.index()] = match function[value].op {
                Op::QuadAny if position < together => Vote::Quad,
                Op::Any | Op::ReadFirst if position >= together => Vote::Alone,
                _ => Vote::Own,
            };
        }
        last.is_some()
    }

    /// A pixel whose EXEC is empty is no wave that the guest would run: a helper, or one that its quad's vote has led
    /// into a branch. Where one could be trapped in a loop, no pixel is left alone. Says whether that is so.
    fn keep_quads_together(&mut self, function: &Function, schedule: &Schedule) -> bool {
        let values = &schedule.notable.values;
        let is_led = values.iter().any(|&vote| function[vote].op == Op::Any && self.votes[vote.index()] == Vote::Quad);
        let needed = is_led || function.block_ids().any(|block| self.may_trap(function, block));
        for value in values.iter().filter(|_| needed) {
            if self.votes[value.index()] == Vote::Alone {
                self.votes[value.index()] = Vote::Own;
            }
        }
        needed
    }

    /// Whether a block leaves its loop on a lone pixel's vote, and a pixel whose EXEC is empty can go round.
    fn may_trap(&mut self, function: &Function, block: Block) -> bool {
        let (Exit::Branch(condition, _), around) = (function[block].exit, self.regions.around[block.index()]) else {
            return false;
        };
        self.regions.of[block.index()].start <= block
            && votes_in(function, condition).into_iter().any(|vote| {
                let (mask, repeats) = (function.arg(vote, 0), self.facts.path(Block(around.end.0 - 1)));
                let parts = function.match_op(mask, Op::BoolAnd).filter(|_| function[mask].block >= around.header);
                let is_on = |part: Value| self.facts.decide(part, repeats) == Some(true);
                self.votes[vote.index()] == Vote::Alone && !parts.unwrap_or([mask; 2]).into_iter().any(is_on)
            })
    }

    fn needs_quad(&self, function: &Function, value: Value) -> bool {
        let op = function[value].op;
        op.is(nature::QUAD) && op != Op::QuadAny || self.votes[value.index()] == Vote::Quad
    }

    /// An operation on quads that the lanes of a quad may not reach together.
    fn split_quad(&self, function: &Function, schedule: &Schedule) -> Option<Misplaced> {
        let mut apart = function.block_ids().filter(|&block| self.variation.control(block) == Level::Lane);
        let value = apart
            .find_map(|block| schedule.notable.body(block).iter().find(|&&value| self.needs_quad(function, value)))?;
        Some(Misplaced { obstacle: Obstacle(*value, "a quad may be split here"), movable: true })
    }

    /// Changes the votes of the branches that part lanes which must stay together. Says whether there were any.
    fn change_votes(&mut self, function: &Function, schedule: &Schedule, hazards: &Hazards, vote: Vote) -> bool {
        let mut needy_before = vec![0; function.blocks.len() + 1];
        for block in function.block_ids() {
            let needy = |&value: &Value| match vote {
                Vote::Quad => self.needs_quad(function, value),
                _ => hazards.is_misplaced(value),
            };
            needy_before[block.index() + 1] =
                needy_before[block.index()] + u32::from(schedule.notable.body(block).iter().any(needy));
        }
        let mut parting = SmallVec::<[Value; 4]>::new();
        for block in function.block_ids() {
            let (region, Exit::Branch(condition, _)) = (&self.regions.of[block.index()], function[block].exit) else {
                continue;
            };
            let parts = self.variation.branch(block) >= if vote == Vote::Quad { Level::Lane } else { Level::Wave };
            if !parts || needy_before[region.start.index()] == needy_before[region.end.index()] {
                continue;
            } else if vote == Vote::Always && region.start <= block {
                return false;
            }
            parting.extend(votes_in(function, condition));
        }
        parting.retain(|value| self.votes[value.index()] != vote);
        parting.iter().for_each(|value| self.votes[value.index()] = vote);
        !parting.is_empty()
    }
}
