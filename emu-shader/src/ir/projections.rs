//! A lane's bit of a mask, and one lane of a vector register, followed back through phis to where they were made.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::masks::DEPTH;
use super::{Builder, Merge, Op, Value, flag};

/// A part of a register that gets a phi of its own when it is read through the register's phi.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Projection {
    /// This lane's bit of a mask with these halves.
    Bit([Value; 2]),
    /// One lane of a vector register, where compilers spill scalars.
    Lane(Value, u32),
}

#[derive(Default)]
pub(super) struct Projections {
    made: FxHashMap<Projection, Value>,
    /// Projected phis that still lack their operands. A spilled mask's bit comes after the lanes that it is made of.
    unfinished: VecDeque<(Projection, Value)>,
}

impl Projections {
    pub fn reset(&mut self) {
        self.made.clear();
        self.unfinished.clear();
    }
}

impl Builder {
    /// This lane's bit of a mask. In wave32 only the low half counts.
    #[inline]
    pub fn lane_bit(&mut self, [low, high]: [Value; 2]) -> Value {
        let (high, last) = if self.lanes == 64 { (high, 1) } else { (low, 0) };
        self.balloted([low, high], last).unwrap_or_else(|| self.project(Projection::Bit([low, high]), DEPTH))
    }

    /// The boolean whose ballot has these halves, of which the second has the number `last`.
    #[inline(always)]
    fn balloted(&self, halves: [Value; 2], last: u32) -> Option<Value> {
        let [low, high] = [&self[halves[0]], &self[halves[1]]];
        let whole = (low.op, low.imm, high.op, high.imm) == (Op::Ballot, 0, Op::Ballot, last);
        (whole && low.held[0] == high.held[0]).then_some(low.held[0])
    }

    pub(super) fn project(&mut self, projection: Projection, depth: u32) -> Value {
        match projection {
            Projection::Bit(mask) => self.simple_bit(mask, depth).unwrap_or_else(|| self.make(Op::LaneBit, 0, &mask)),
            Projection::Lane(vector, lane) => self.simple_lane(vector, lane, depth),
        }
    }

    fn simple_bit(&mut self, [low, high]: [Value; 2], depth: u32) -> Option<Value> {
        let (op, wide) = (self[low].op, self.lanes == 64);
        if op != self[high].op {
            // ACO's shuffles across a wave64 invert one half of a compare.
            let [inverse] = self.match_op(high, Op::Not)?;
            let (whole, upper) = (self.balloted([low, inverse], 1)?, self.upper_half());
            return Some(self.differ(whole, upper));
        }
        let part = |builder: &mut Self, index| {
            builder.project(Projection::Bit([builder.arg(low, index), builder.arg(high, index)]), depth / 2)
        };
        let same_first = || self.arg(low, 0) == self.arg(high, 0);
        Some(match op {
            Op::Undef => Value::FALSE,
            Op::Ballot => self.balloted([low, high], wide.into())?,
            Op::Const => {
                let bits = u64::from(self[low].imm) | if wide { u64::from(self[high].imm) << 32 } else { 0 };
                match bits.count_ones() {
                    0 => Value::FALSE,
                    count if count == self.lanes => Value::TRUE,
                    count if count == bits.trailing_ones() => {
                        let lane = self.lane_id();
                        self.ult(lane, count)
                    }
                    32 if bits as u32 == 0 => self.upper_half(),
                    _ => return None,
                }
            }
            Op::Phi if self[low].block == self[high].block => {
                self.project_phi(Projection::Bit([low, high]), low, depth)
            }
            _ if depth == 0 => return None,
            Op::Select if same_first() => {
                let (set, clear) = (part(self, 1), part(self, 2));
                self.select(self.arg(low, 0), set, clear)
            }
            Op::Not => {
                let inner = part(self, 0);
                self.negate(inner)
            }
            Op::And | Op::Or | Op::Xor => {
                let parts = [part(self, 0), part(self, 1)];
                self.op([Op::BoolAnd, Op::BoolOr, Op::BoolXor][op as usize - Op::And as usize], &parts)
            }
            _ => return None,
        })
    }

    pub fn upper_half(&mut self) -> Value {
        let lane = self.lane_id();
        let lower = self.ult(lane, 32);
        self.negate(lower)
    }

    fn simple_lane(&mut self, mut vector: Value, lane: u32, depth: u32) -> Value {
        for _ in 0..4 * self.lanes {
            let Some([before, written, target]) = self.match_op(vector, Op::WriteLane) else { break };
            match self.as_const(target) {
                Some(target) if target == lane => return written,
                Some(_) => vector = before,
                None => break,
            }
        }
        match self[vector].op {
            _ if self[vector].has(flag::UNIFORM) => vector,
            Op::LaneId => self.constant(lane),
            Op::Phi => self.project_phi(Projection::Lane(vector, lane), vector, depth),
            _ => {
                let lane = self.constant(lane);
                self.make(Op::ReadLane, 0, &[vector, lane])
            }
        }
    }

    /// Says beforehand what a projection of a loop's phi is.
    pub fn assume(&mut self, projection: Projection, value: Value) {
        self.projections.made.insert(projection, value);
    }

    /// Each projection that was made, with its value.
    pub fn projections(&self) -> impl Iterator<Item = (Projection, Value)> {
        self.projections.made.iter().map(|(&projection, &value)| (projection, value))
    }

    fn project_phi(&mut self, projection: Projection, phi: Value, depth: u32) -> Value {
        if let Some(&known) = self.projections.made.get(&projection) {
            return known;
        }
        let (here, block) = (self.block(), self[phi].block);
        let count = self.predecessors(block).len();
        let value = if depth == 0 || self.is_unfinished(projection) || matches!(self[block].merge, Merge::Loop(_)) {
            self.move_to(block);
            let blank = vec![Value::UNDEF; count];
            let value = match projection {
                Projection::Bit(_) => self.boolean_phi(flag::BOOL | flag::OPEN, &blank),
                Projection::Lane(..) => self.push_phi(flag::UNIFORM | flag::OPEN, u32::MAX, &blank),
            };
            self.projections.unfinished.push_back((projection, value));
            value
        } else {
            let args: smallvec::SmallVec<[Value; 4]> =
                (0..count).map(|edge| self.project_edge(projection, phi, edge, depth - 1)).collect();
            self.move_to(block);
            self.phi(&args)
        };
        self.move_to(here);
        self.assume(projection, value);
        value
    }

    fn is_unfinished(&self, projection: Projection) -> bool {
        let is_blank = |phi: Value| self.args(phi).iter().all(|&arg| arg == Value::UNDEF);
        matches!(projection, Projection::Bit(halves) if halves.into_iter().any(is_blank))
    }

    fn project_edge(&mut self, projection: Projection, phi: Value, edge: usize, depth: u32) -> Value {
        self.move_to(self.predecessors(self[phi].block)[edge]);
        let incoming = match projection {
            Projection::Bit(mask) => Projection::Bit(mask.map(|half| self.arg(half, edge))),
            Projection::Lane(vector, lane) => Projection::Lane(self.arg(vector, edge), lane),
        };
        self.project(incoming, depth)
    }

    /// Gives the projected phis their operands, once all loops are closed.
    pub fn finish_projections(&mut self) {
        while let Some((projection, phi)) = self.projections.unfinished.pop_front() {
            for edge in 0..self.args(phi).len() {
                self.args_mut(phi)[edge] = self.project_edge(projection, phi, edge, DEPTH);
            }
        }
    }
}
