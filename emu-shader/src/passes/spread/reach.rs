//! The lanes in which each mask can hold at all.
//!
//! Under `if (lane == 0)` the other carried lanes fold away, but a loop's phi would hide that they are off.

use crate::ir::{Builder, Merge, Op, Value, flag};
use crate::passes::Schedule;

#[derive(Default)]
pub(super) struct Reach {
    /// By boolean. Empty if nothing is known.
    lanes: Vec<u64>,
    /// Those that are made of other booleans.
    derived: Vec<Value>,
}

impl Reach {
    pub fn run(&mut self, b: &Builder, schedule: &Schedule, filled: u32) {
        self.lanes.clear();
        let is_loop_mask = |&phi: &Value| b[phi].has(flag::BOOL) && matches!(b[b[phi].block].merge, Merge::Loop(_));
        if filled == 1 || !b.phis.iter().any(is_loop_mask) {
            return;
        }
        self.lanes.resize(b.value_count(), 0);
        self.lanes[Value::TRUE.index()] = u64::MAX;
        self.derived.clear();
        for &value in schedule.notable.values.iter().filter(|&&value| b[value].has(flag::BOOL)) {
            let is_by_lane = b[value].op == Op::LaneBit || b.args(value).iter().any(|&arg| b[arg].op == Op::LaneId);
            match b[value].op {
                Op::Phi | Op::BoolAnd | Op::BoolOr | Op::BoolXor => self.derived.push(value),
                _ => self.lanes[value.index()] = is_by_lane.then(|| b.fixed_lanes(value)).flatten().unwrap_or(u64::MAX),
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &value in &self.derived {
                let operands = b.args(value).iter().map(|arg| self.lanes[arg.index()]);
                let lanes = match b[value].op {
                    Op::BoolAnd => operands.fold(u64::MAX, |all, lanes| all & lanes),
                    _ => operands.fold(0, |any, lanes| any | lanes),
                };
                changed |= std::mem::replace(&mut self.lanes[value.index()], lanes) != lanes;
            }
        }
    }

    /// Whether a boolean can hold in the `k`th lane of any of `width` invocations.
    pub fn includes(&self, boolean: Value, k: u32, width: u32) -> bool {
        self.lanes.get(boolean.index()).is_none_or(|lanes| lanes >> (k * width) & u64::MAX >> (64 - width) != 0)
    }
}
