//! Descriptors that a loop carries from one turn to the next.
//!
//! What comes round a loop is lifted after its use. So lifting notes the sources that it finds there, and starts over.

use smallvec::SmallVec;

use super::Lifter;
use super::paths::{Search, Source, Turn};
use crate::error::Result;
use crate::ir::{Builder, Function, Op, Value, flag};
use crate::limits::DESCRIPTOR_NESTING;

/// A descriptor at a loop's header, with the phis that say which source it has.
pub(super) struct Carried {
    dwords: [Value; 8],
    /// One of the header's phis that the descriptor depends on.
    fork: Value,
    phis: [Value; 2],
}

/// A source in a form that outlasts its function: its values index the steps that compute them.
#[derive(Clone)]
pub(super) struct Recipe {
    steps: Vec<(Op, u32, SmallVec<[Value; 3]>)>,
    source: Source,
}

impl Recipe {
    fn new(function: &Function, mut source: Source) -> Self {
        let mut needed = std::collections::BTreeSet::new();
        let mut pending = Vec::from_iter(source.values().map(|value| *value));
        while let Some(value) = pending.pop() {
            if needed.insert(value) {
                pending.extend(function.args(value));
            }
        }
        let order = Vec::from_iter(needed);
        let place = |value: &Value| Value(order.partition_point(|earlier| earlier < value) as u32);
        source.values().for_each(|value| *value = place(value));
        let step = |&value: &Value| {
            (function[value].op, function[value].imm, function.args(value).iter().map(place).collect())
        };
        Self { steps: order.iter().map(step).collect(), source }
    }

    pub fn follow(&self, b: &mut Builder) -> Source {
        let mut made: Vec<Value> = Vec::new();
        for (op, imm, places) in &self.steps {
            let args = SmallVec::<[Value; 3]>::from_iter(places.iter().map(|place| made[place.index()]));
            made.push(if *op == Op::Const { b.constant(*imm) } else { b.op_with(*op, *imm, &args) });
        }
        let mut source = self.source.clone();
        source.values().for_each(|value| *value = made[value.index()]);
        source
    }
}

impl Lifter<'_, '_> {
    /// The phis for a descriptor that depends on `fork`, a phi of a loop's header. Their second operands come later.
    pub(super) fn enter_loop(
        &mut self,
        dwords: [Value; 8],
        fork: Value,
        search: &mut Search,
        depth: u32,
    ) -> Result<[Value; 2]> {
        self.wait_for_loops(&dwords)?;
        if let Some(known) = search.carried.iter().find(|known| known.dwords == dwords) {
            return Ok(known.phis);
        }
        let (here, header) = (self.b.block(), self.b[fork].block);
        self.b.move_to(self.b.predecessors(header)[0]);
        let entering = self.take_turn(dwords, Turn::Edge(header, 0), search, depth)?;
        self.b.move_to(header);
        let uniform = dwords.iter().all(|&dword| self.b[dword].has(flag::UNIFORM));
        let phis =
            entering.map(|value| self.b.loop_phi(if value == Value::UNDEF { Value::ZERO } else { value }, uniform));
        self.b.move_to(here);
        search.carried.push(Carried { dwords, fork, phis });
        Ok(phis)
    }

    /// Follows the carried descriptors round their loops, once all code is lifted.
    pub(in crate::lift) fn close_descriptor_loops(&mut self) -> Result {
        for mut search in std::mem::take(&mut self.job.images.unfinished) {
            let (known, mut next) = (search.sources.len(), 0);
            (self.b.origin, self.location) = (search.origin, self.discovery.insts[search.origin as usize].location);
            while let Some(&Carried { dwords, fork, phis }) = search.carried.get(next) {
                next += 1;
                let header = self.b[fork].block;
                let Some(&last) = self.b.predecessors(header).get(1) else { continue };
                self.b.move_to(last);
                let returning = self.take_turn(dwords, Turn::Edge(header, 1), &mut search, DESCRIPTOR_NESTING)?;
                phis.into_iter().zip(returning).for_each(|(phi, value)| self.b.args_mut(phi)[1] = value);
            }
            self.report_lost(&search);
            if search.sources.len() > known {
                let recipes = search.sources.into_iter().map(|source| Recipe::new(self.b, source)).collect();
                self.job.images.recipes.insert((search.origin, search.question.dwords()), recipes);
                self.deferred = Some(self.b.origin);
            }
        }
        self.check_claims();
        self.check_advancing();
        self.learn_steps();
        Ok(())
    }
}
