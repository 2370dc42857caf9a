//! Adds the barriers that the guest could leave out because the lanes of a wave run in step.
//!
//! Two accesses to LDS that may touch the same bytes, one of them a write, get a barrier between them. So does a
//! load from a buffer that has just been written.

use smallvec::SmallVec;

use super::lane::Variation;
use super::overlap::Overlap;
use super::{Obstacle, Schedule};
use crate::ir::{Access, Atomic, Block, Builder, CONTENDED, Exit, Function, Merge, Op, Value, barrier, flag, nature};

/// The accesses that are told apart. Past this many, any access is taken to conflict.
const REMEMBERED: usize = 24;

/// Something that lanes must reach together, but may not.
pub(super) struct Misplaced {
    pub obstacle: Obstacle,
    /// Whether other votes might put it right.
    pub movable: bool,
}

/// The accesses since the last barrier. `UNDEF` stands for those that were forgotten.
type Pending = SmallVec<[Value; 8]>;

#[derive(Default)]
pub struct Hazards {
    /// Whether every lane was last found to reach each of the guest's barriers.
    pub barriers_in_step: bool,
    /// The accesses that need a barrier just before them, and the blocks that need one at their end.
    before: Vec<Value>,
    after: Vec<Block>,
    misplaced: Vec<Value>,
    /// Whether there is LDS, or a load that may follow a store to its buffer.
    pub may_exist: bool,
    at_end: Vec<Pending>,
    pub overlap: Overlap,
}

impl Hazards {
    pub fn clear(&mut self) {
        self.before.clear();
        self.after.clear();
        self.misplaced.clear();
    }

    pub fn is_misplaced(&self, access: Value) -> bool {
        self.misplaced.binary_search(&access).is_ok()
    }

    /// Where a subgroup is the wave, a barrier of the subgroup can go anywhere.
    pub fn find_in_waves(&mut self, function: &Function, schedule: &Schedule) {
        self.overlap.forget_bounds();
        self.find(function, schedule, |_| false);
    }

    /// Where each lane takes its own branches, barriers can go only where the whole workgroup passes.
    pub(super) fn find_in_lanes(
        &mut self,
        function: &Function,
        schedule: &Schedule,
        variation: &Variation,
    ) -> Result<(), Misplaced> {
        let parted = |block| variation.is_parted(block);
        if let Some(&stray) = function
            .effects
            .iter()
            .find(|&&effect| function[effect].op == Op::Barrier && parted(function[effect].block))
        {
            return Err(Misplaced { obstacle: Obstacle(stray, "not every lane reaches it"), movable: false });
        }
        self.find(function, schedule, parted);
        self.barriers_in_step = true;
        self.misplaced.sort_unstable();
        let why = "it must follow another lane's access, where lanes have parted";
        self.misplaced
            .first()
            .map_or(Ok(()), |&access| Err(Misplaced { obstacle: Obstacle(access, why), movable: true }))
    }

    /// Says whether it added values.
    pub fn apply(&mut self, b: &mut Builder) -> bool {
        self.before.iter().for_each(|&access| b[access].flags |= flag::FENCED);
        for &block in &self.after {
            b.move_to(block);
            b.op_with(Op::Barrier, barrier::LDS | barrier::GLOBAL, &[]);
        }
        !self.after.is_empty()
    }

    /// Later accesses rely on the barrier before a load that nothing needs any more. Says whether there was one.
    pub fn replace_dead_loads(&self, function: &mut Function, schedule: &Schedule) -> bool {
        let effects = function.effects.len();
        for &load in self.before.iter().filter(|&&access| !schedule.is_live(access)) {
            function.redefine(load, Op::Barrier, barrier::LDS | barrier::GLOBAL, None);
            function[load].flags &= !flag::FENCED;
            function.effects.push(load);
        }
        function.effects.len() > effects
    }

    /// Starts on a workgroup's program.
    pub fn reset(&mut self, function: &Function, schedule: &Schedule, size: [u32; 3], lanes: u32) {
        self.overlap.reset(size, lanes);
        self.may_exist = schedule.natures & nature::LDS != 0 || may_reload(function, schedule);
    }

    fn find(&mut self, function: &Function, schedule: &Schedule, parted: impl Fn(Block) -> bool) {
        self.clear();
        if !self.may_exist {
            return;
        }
        self.at_end.clear();
        self.at_end.resize(function.blocks.len(), Pending::new());
        // A further sweep brings round what a loop leaves pending.
        let mut again = true;
        while std::mem::take(&mut again) {
            self.clear();
            let mut last_together = Block::ENTRY;
            for block in function.block_ids().filter(|&block| function[block].exit != Exit::Unreachable) {
                let pending = self.block(function, schedule, block, parted(block).then_some(last_together));
                last_together = if parted(block) { last_together } else { block };
                let repeats = matches!(function[block].exit, Exit::Goto(header) if header < block);
                let at_end = &mut self.at_end[block.index()];
                if repeats {
                    pending.into_iter().for_each(|access| again |= remember(at_end, access));
                } else {
                    *at_end = pending;
                }
            }
        }
    }

    /// `fork` is the last block that all lanes passed, if they have parted since.
    fn block(&mut self, function: &Function, schedule: &Schedule, block: Block, fork: Option<Block>) -> Pending {
        let mut pending = Pending::new();
        for earlier in function.predecessors(block).iter().map(|from| &self.at_end[from.index()]) {
            if pending.is_empty() {
                pending = Pending::from_slice(earlier);
            } else {
                // Ways that join mostly start alike.
                let alike = pending.iter().zip(earlier).take_while(|(own, other)| own == other).count();
                earlier[alike..].iter().for_each(|&access| _ = remember(&mut pending, access));
            }
        }
        self.overlap.repeats = pending.iter().any(|&access| function[access].block == block);
        for &value in schedule.notable.body(block) {
            let op = function[value].op;
            if op == Op::Barrier {
                pending.clear();
            } else if op.is(nature::LDS | nature::GLOBAL) && op.is(nature::READS | nature::EFFECT) {
                if !pending.is_empty() {
                    self.access(function, schedule, value, &mut pending, fork);
                }
                if op.is(nature::LDS | nature::EFFECT) {
                    remember(&mut pending, value);
                }
            }
        }
        pending
    }

    fn access(
        &mut self,
        function: &Function,
        schedule: &Schedule,
        access: Value,
        pending: &mut Pending,
        fork: Option<Block>,
    ) {
        let Some(fork) = fork else {
            if pending.iter().any(|&earlier| conflict(function, schedule, &mut self.overlap, earlier, access)) {
                self.before.push(access);
                pending.clear();
            }
            return;
        };
        let before_fork =
            |earlier: &Value| self.at_end[fork.index()].contains(earlier) && function[*earlier].block <= fork;
        let (minds_inner, mut has_outer) =
            (function[access].op.is(nature::LDS) || function[access].imm & Access::COHERENT != 0, false);
        for earlier in
            pending.iter().filter(|&&earlier| conflict(function, schedule, &mut self.overlap, earlier, access))
        {
            if before_fork(earlier) {
                has_outer = true;
            } else if minds_inner {
                return self.misplaced.push(access);
            }
        }
        if has_outer {
            pending.retain(|earlier| !before_fork(earlier));
            if self.after.last() != Some(&fork) {
                self.after.push(fork);
            }
        }
    }
}

fn may_reload(function: &Function, schedule: &Schedule) -> bool {
    let (mut written, mut loop_end) = (Pending::new(), Block::ENTRY);
    for block in function.block_ids() {
        if let Merge::Loop(end) = function[block].merge
            && block >= loop_end
        {
            // A loop brings round what comes later in it.
            let inside = &schedule.notable.values
                [schedule.notable.before(block) as usize..schedule.notable.before(end) as usize];
            inside.iter().for_each(|&access| note_write(function, access, &mut written));
            loop_end = end;
        }
        for &access in schedule.notable.body(block) {
            let op = function[access].op;
            let loads = op.is(nature::GLOBAL) && op.is(nature::READS);
            if loads && written.iter().any(|&store| may_see(function, store, access)) {
                return true;
            }
            note_write(function, access, &mut written);
        }
    }
    false
}

#[inline]
fn note_write(function: &Function, access: Value, written: &mut Pending) {
    let op = function[access].op;
    let is_alike = |&store: &Value| function[store].op == op && function.arg(store, 1) == function.arg(access, 1);
    if op.is(nature::GLOBAL) && op.is(nature::EFFECT) && !written.iter().any(is_alike) {
        remember(written, access);
    }
}

/// Whether an access to a buffer or an image may read what an earlier one wrote, other than between atomics.
fn may_see(function: &Function, earlier: Value, later: Value) -> bool {
    earlier == Value::UNDEF || {
        let ([one, other], op) = ([earlier, later].map(|access| function.arg_after_mask(access)), function[later].op);
        let are_atomic = function[earlier].op.is(nature::READS) && op.is(nature::EFFECT);
        op.is(nature::READS)
            && !are_atomic
            && (one == other || !function.is_planned(one) || !function.is_planned(other))
    }
}

/// Says whether it is news.
fn remember(pending: &mut Pending, access: Value) -> bool {
    let access = if pending.len() >= REMEMBERED && !pending.contains(&access) { Value::UNDEF } else { access };
    let new = !pending.contains(&access);
    pending.extend(new.then_some(access));
    new
}

/// Whether the order of two atomics on LDS shows: in a result, or in what they leave.
fn is_ordered(function: &Function, schedule: &Schedule, atomics: [Value; 2]) -> bool {
    use Atomic::*;
    let [first, second] = atomics.map(|atomic| Access::decode(function[atomic].imm).atomic);
    let commute = first == second && matches!(first, Add | Sub | SMin | UMin | SMax | UMax | And | Or | Xor);
    function[atomics[0]].op == Op::LdsAtomic
        && (!commute || atomics.iter().any(|&atomic| schedule.parts(atomic)[0] != 0))
}

/// Whether one lane's `later` access may depend on coming after another lane's `earlier` one.
#[inline(always)]
fn conflict(function: &Function, schedule: &Schedule, overlap: &mut Overlap, earlier: Value, later: Value) -> bool {
    let [first, second] = [earlier, later].map(|access| function[access].op.row().nature);
    let is_candidate = (first ^ second) & nature::LDS == 0 && (first | second) & nature::EFFECT != 0;
    earlier == Value::UNDEF || is_candidate && conflict_in_one_memory(function, schedule, overlap, [earlier, later])
}

/// The same for two accesses to one kind of memory, of which one writes.
fn conflict_in_one_memory(
    function: &Function,
    schedule: &Schedule,
    overlap: &mut Overlap,
    [earlier, later]: [Value; 2],
) -> bool {
    let (first, second) = (function[earlier].op, function[later].op);
    let atomic = |op: Op| op.is(nature::READS) && op.is(nature::EFFECT);
    if atomic(first) && atomic(second) && !is_ordered(function, schedule, [earlier, later]) {
        false
    } else if first.is(nature::PATCH) {
        // The stage has compared the addresses of its stores.
        let are_stores = first == second;
        let contend = function[earlier].imm & function[later].imm & CONTENDED != 0;
        contend || !are_stores
    } else if first.is(nature::LDS) {
        overlap.between_lanes(function, [earlier, later])
    } else {
        may_see(function, earlier, later)
    }
}
