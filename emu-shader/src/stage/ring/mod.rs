//! What stages hand each other through memory: rings, the off-chip buffer and LDS.
//!
//! No address is matched against a pattern. We choose the launch values, [`trace`] finds the addresses that follow from
//! them, and [`layout`] gives each written dword a place among the host's outputs. The next stage finds its dwords
//! there by their addresses.

mod emit;
mod layout;
mod lift;
mod span;
mod trace;

use std::collections::BTreeMap;

use smallvec::SmallVec;

use self::emit::Variables;
pub(crate) use self::layout::Ring;
pub(super) use self::layout::{Bank, Cell, Layout};
use self::layout::{Key, Placer, Use};
pub(crate) use self::lift::Tags;
use self::span::Span;
use self::trace::{Touch, Trace};
use crate::error::{Result, past_limit, unsupported};
use crate::ir::{Builder, CONTENDED, Function, Op, Value, evaluate, flag};
use crate::job::Job;
use crate::passes::{Schedule, remove_needless_phis};

/// How an access finds its vertex or its slot.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pick {
    Fixed(u32),
    /// The lane's number.
    Own,
    /// The address, less `first` and divided by `step`.
    Counted {
        first: u32,
        step: u32,
    },
    /// From a table of all the ring's cells.
    Listed,
}

/// One variable that an access may reach.
#[derive(Clone, Copy)]
struct Reach {
    bank: Bank,
    vertex: Pick,
    slot: Pick,
}

/// A resolved access. Its immediate is its index among these.
struct Site {
    ring: Ring,
    reaches: SmallVec<[Reach; 1]>,
    /// Which variable it reaches, if any, depends on its address.
    chooses: bool,
}

impl Site {
    fn has_pick(&self, is: impl Fn(Pick) -> bool) -> bool {
        self.reaches.iter().any(|reach| is(reach.vertex) || is(reach.slot))
    }

    fn reads_address(&self) -> bool {
        self.ring == Ring::Emitted || self.chooses || self.has_pick(|pick| !matches!(pick, Pick::Fixed(_) | Pick::Own))
    }
}

/// Whose accesses to follow.
#[derive(Clone, Copy, Default)]
pub(super) enum Lanes {
    /// Those of one invocation.
    #[default]
    One,
    /// Those of a vertex as each point of a patch.
    Points(u32),
    /// Those of this many lanes of one wave, which are the invocations of a control shader unless `serial`.
    Patch { lanes: u32, factors: [u32; 2], serial: bool },
    /// None: the lanes talk to each other, so none can be run by itself.
    Unfollowed,
}

/// The rings of one stage.
#[derive(Default)]
pub(super) struct Rings {
    pub inputs: Layout,
    pub lanes: Lanes,
    /// Whether a next stage can read what this one leaves in LDS.
    pub keeps_lds: bool,
    /// The dwords that a geometry shader emits for one primitive.
    pub emitted: u32,
    /// Everything that an address may reach, with the sizes of the outputs.
    own: Layout,
    private_slots: u32,
    /// The dwords that are written but have no cell, since nothing reads them.
    dropped: Vec<Key>,
    /// The inputs are copied to the outputs first, since LDS holds both.
    forwards: bool,
    sites: Vec<Site>,
    variables: Variables,
}

impl Rings {
    pub fn new(inputs: Layout, lanes: Lanes) -> Self {
        Self { inputs, lanes, ..Self::default() }
    }

    /// The inputs of the next stage.
    pub fn outputs(&self) -> Layout {
        self.own.downstream()
    }

    /// The lanes that have variables of their own.
    fn lane_count(&self) -> u32 {
        match self.lanes {
            Lanes::Patch { serial: true, .. } => 1,
            Lanes::Points(lanes) | Lanes::Patch { lanes, .. } => lanes,
            Lanes::One | Lanes::Unfollowed => 1,
        }
    }

    /// Lays out what the function stores, and binds each access to its variables. The outputs may have `most` dwords.
    pub fn resolve(&mut self, b: &mut Builder, job: &mut Job<'_>, most: u32) -> Result {
        remove_needless_phis(b);
        let mut schedule = Schedule::default();
        schedule.run(b);
        let mut accesses = schedule.all.values;
        accesses.retain(|&value| matches!(b[value].op, Op::RingLoad | Op::RingStore));
        let followed = Vec::from_iter(accesses.iter().copied().filter(|&it| Ring::of(b[it].imm) != Ring::Emitted));
        let (touches, uses) =
            self.follow(b, job, &followed, false).or_else(|_| self.follow(b, job, &followed, true))?;
        self.lay_out(b, job, &touches, &uses)?;
        if self.own.slots.next_multiple_of(4) + self.own.patch_slots > most {
            return Err(past_limit("dwords that a stage hands to the next", most));
        }
        for access in accesses {
            let own = touches.partition_point(|touch| touch.access < access)
                ..touches.partition_point(|touch| touch.access <= access);
            self.bind(b, access, &touches[own], &uses);
        }
        let function = &mut b.function;
        let mut effects = std::mem::take(&mut function.effects);
        effects.retain(|&effect| self.has_effect(function, effect));
        function.effects = effects;
        Ok(())
    }

    fn has_effect(&self, function: &Function, effect: Value) -> bool {
        match function[effect].op {
            Op::ForwardInputs => self.forwards,
            Op::RingStore | Op::SharedStore => {
                let site = self.site(function, effect);
                site.ring == Ring::Emitted || !site.reaches.is_empty()
            }
            _ => true,
        }
    }

    fn site(&self, function: &Function, access: Value) -> &Site {
        &self.sites[(function[access].imm & !CONTENDED) as usize]
    }

    fn follow(
        &self,
        function: &Function,
        job: &mut Job<'_>,
        accesses: &[Value],
        thorough: bool,
    ) -> Result<(Vec<Touch>, BTreeMap<Key, Use>)> {
        let mut touches = Vec::new();
        if matches!(self.lanes, Lanes::Unfollowed) {
            touches.extend(accesses.iter().map(|&access| Touch { access, lane: 0, bytes: Span::ANY }));
        } else if !accesses.is_empty() {
            let mut trace = Trace::new(function, job, accesses, self.lanes, thorough)?;
            let lanes = if let Lanes::Patch { lanes, .. } = self.lanes { lanes } else { self.lane_count() };
            (0..lanes).try_for_each(|lane| trace.run(lane, &mut touches))?;
            touches.iter_mut().for_each(|touch| touch.lane %= self.lane_count());
        }
        touches.sort_by_key(|touch| touch.access);
        layout::uses(function, &touches).map(|uses| (touches, uses))
    }

    fn lay_out(&mut self, function: &Function, job: &Job<'_>, touches: &[Touch], uses: &BTreeMap<Key, Use>) -> Result {
        self.own = Layout { vertices: self.lane_count(), ..Layout::default() };
        if let Lanes::Patch { factors, .. } = self.lanes {
            self.keeps_lds |= !uses.keys().any(|key| key.0 == Ring::OffChip);
            self.place_factors(factors, !job.guest.isa.is_rdna(), uses);
            self.forward_inputs(uses)?;
        }
        let free = [self.own.slots; 64];
        let mut placer = Placer { layout: &mut self.own, uses, keeps_lds: self.keeps_lds, private_slots: 0, free };
        for store in touches.chunk_by(|one, other| one.access == other.access) {
            let inst = &function[store[0].access];
            if inst.op == Op::RingStore && Ring::of(inst.imm) != Ring::Factors {
                placer.place(Ring::of(inst.imm), store);
            }
        }
        self.private_slots = placer.private_slots;
        if self.own.patch_slots != 0 && !matches!(self.lanes, Lanes::Patch { .. }) {
            return Err(unsupported("control points that store their inputs at one address"));
        }
        self.dropped = uses.keys().copied().filter(|key| !self.own.cells.contains_key(key)).collect();
        for (&key, &cell) in &self.inputs.cells {
            self.own.cells.entry(key).or_insert(cell);
        }
        Ok(())
    }

    /// On GCN a control word may come before the first patch's factors.
    fn place_factors(&mut self, [outer, inner]: [u32; 2], gcn: bool, uses: &BTreeMap<Key, Use>) {
        let skipped = u32::from(gcn && uses.contains_key(&(Ring::Factors, 4 * (outer + inner))));
        for factor in 0..outer + inner {
            let (bank, slot) = match factor.checked_sub(outer) {
                Some(slot) => (Bank::InnerFactors, slot),
                // The hardware has an isoline's two factors the other way round.
                None => (Bank::OuterFactors, if inner == 0 { 1 - factor } else { factor }),
            };
            self.own.cells.insert((Ring::Factors, 4 * (factor + skipped)), Cell { bank, vertex: 0, slot });
        }
    }

    fn forward_inputs(&mut self, uses: &BTreeMap<Key, Use>) -> Result {
        let in_lds = || self.inputs.cells.iter().filter(|(key, _)| key.0 == Ring::Lds);
        self.forwards = in_lds().any(|(key, _)| self.keeps_lds || uses.contains_key(key));
        for (key, &cell) in in_lds().filter(|_| self.forwards) {
            if cell.vertex >= self.own.vertices {
                return Err(unsupported(
                    "a hull shader that leaves its patch in LDS, and whose lanes cannot run apart",
                ));
            } else if uses.get(key).is_some_and(|used| used.writers != 1 << cell.vertex) {
                return Err(unsupported("a hull shader that overwrites another lane's input point"));
            }
            self.own.cells.insert(*key, Cell { bank: Bank::Output, ..cell });
            self.own.slots = self.inputs.slots;
        }
        Ok(())
    }

    fn bind(&mut self, b: &mut Builder, access: Value, touches: &[Touch], uses: &BTreeMap<Key, Use>) {
        let (ring, stores) = (Ring::of(b[access].imm), b[access].op == Op::RingStore);
        let mut reached = Vec::new();
        for touch in touches {
            reached.extend(self.own.reached(ring, touch.bytes).map(|(address, cell)| (touch.lane, address, cell)));
        }
        reached.sort_by_key(|&(_, address, cell)| (cell.bank, address));
        let reaches = SmallVec::from_iter(reached.chunk_by(|one, other| one.2.bank == other.2.bank).map(reach));
        let written = || touches.iter().map(|touch| touch.bytes.steps() as usize + 1).sum::<usize>();
        let site = Site { ring, chooses: reaches.len() > 1 || stores && reached.len() < written(), reaches };

        let used = reached.iter().filter_map(|&(_, address, _)| uses.get(&(ring, address)));
        let contended = stores && used.clone().any(|used| used.rewritten && used.writers.count_ones() > 1);
        let crosses = reached.iter().any(|&(lane, address, cell)| match uses.get(&(ring, address)) {
            Some(used) if stores => used.is_shared() && used.readers != 0,
            Some(used) => used.writers != 1 << lane,
            None => cell.bank == Bank::Output && cell.vertex != lane,
        });
        if matches!(self.lanes, Lanes::Patch { serial: false, .. }) && (crosses || contended) {
            b[access].op = if stores { Op::SharedStore } else { Op::SharedLoad };
        }
        b[access].imm = self.sites.len() as u32 | if contended { CONTENDED } else { 0 };
        let needed = [stores, site.reads_address(), site.has_pick(|pick| pick == Pick::Own)];
        let unneeded = b.args_mut(access).iter_mut().zip([Value::TRUE, Value::ZERO, Value::ZERO]).zip(needed);
        unneeded.filter(|&(_, needed)| !needed).for_each(|((arg, constant), _)| *arg = constant);
        self.sites.push(site);
    }
}

/// The first lane's address, if that depends on nothing but where the rings are.
pub(super) fn fixed_address(function: &Function, address: Value) -> Option<u32> {
    fn within(function: &Function, value: Value, depth: u32) -> Option<u32> {
        let inst = &function[value];
        if matches!(inst.op, Op::Const | Op::LaneId) || function.possible_bits(value) == 0 && !inst.has(flag::BOOL) {
            return Some(function.as_const(value).unwrap_or(0));
        }
        let mut args = [0; 3];
        for (number, &arg) in args.iter_mut().zip(function.args(value)) {
            *number = within(function, arg, depth.checked_sub(1)?)?;
        }
        evaluate(inst.op, args)
    }
    within(function, address, 12)
}

/// The simplest way to the cells of one bank, given each lane, address and cell in the order of the addresses.
fn reach(reached: &[(u32, u32, Cell)]) -> Reach {
    let ((_, low, first), (_, high, last)) = (reached[0], reached[reached.len() - 1]);
    let pick = |of: fn(Cell) -> u32| {
        let step = (high - low).checked_div(of(last).wrapping_sub(of(first))).unwrap_or(0).max(1);
        let start = low.wrapping_sub(of(first).wrapping_mul(step));
        if reached.iter().all(|&(.., cell)| of(cell) == of(first)) {
            Pick::Fixed(of(first))
        } else if reached.iter().all(|&(lane, _, cell)| of(cell) == lane) {
            Pick::Own
        } else if step >= 4 && reached.iter().all(|&(_, address, cell)| address.wrapping_sub(start) / step == of(cell))
        {
            Pick::Counted { first: start, step }
        } else {
            Pick::Listed
        }
    };
    Reach { bank: first.bank, vertex: pick(|cell| cell.vertex), slot: pick(|cell| cell.slot) }
}
