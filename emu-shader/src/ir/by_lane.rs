//! The value in each lane of what is computed from lane numbers alone.

use super::{Builder, Inst, Op, Value, evaluate};

/// How many values are looked at to compute one for each lane.
const LANE_STEPS: u32 = 96;

/// The result of an operation that the CPU computes, in each lane.
pub fn evaluate_in_lanes(op: Op, args: &[[u32; 64]; 3]) -> [u32; 64] {
    // Named one by one, the usual operations become vector code.
    match op {
        Op::And => evaluate_lanes(Op::And, args),
        Op::Or => evaluate_lanes(Op::Or, args),
        Op::Xor => evaluate_lanes(Op::Xor, args),
        Op::Add => evaluate_lanes(Op::Add, args),
        op => evaluate_lanes(op, args),
    }
}

/// The ids of a wave's threads, if the value is one.
pub fn ids_in_wave(inst: &Inst, size: [u32; 3], lanes: u32, wave: u32) -> Option<[u32; 64]> {
    let axis = inst.imm as usize;
    let id = |lane: u32| match (inst.op, wave * lanes + lane % lanes) {
        (Op::WaveId, _) => wave,
        (Op::LaneId, _) => lane % lanes,
        (Op::ThreadId, index) => index / size[..axis].iter().product::<u32>() % size[axis],
        (_, index) => index,
    };
    matches!(inst.op, Op::WaveId | Op::LaneId | Op::ThreadId | Op::ThreadIndex)
        .then(|| std::array::from_fn(|lane| id(lane as u32)))
}

#[inline(always)]
fn evaluate_lanes(op: Op, [a, b, c]: &[[u32; 64]; 3]) -> [u32; 64] {
    let mut results = [0; 64];
    for (lane, result) in results.iter_mut().enumerate() {
        *result = evaluate(op, [a[lane], b[lane], c[lane]]).unwrap_or(0);
    }
    results
}

impl Builder {
    /// The value in each lane of something computed from the lane's number alone.
    pub fn in_each_lane(&self, value: Value) -> Option<[u32; 64]> {
        self.in_each_lane_with(value, &|_| None)
    }

    /// The lanes in which a boolean holds, if that depends on their numbers alone.
    pub fn fixed_lanes(&self, mask: Value) -> Option<u64> {
        let holds = self.in_each_lane(mask)?;
        Some((0..self.lanes).zip(holds).fold(0, |lanes, (lane, holds)| lanes | u64::from(holds) << lane))
    }

    /// The same as [`Self::in_each_lane`], given some other values that it may depend on.
    pub fn in_each_lane_with(&self, value: Value, given: &dyn Fn(&Inst) -> Option<[u32; 64]>) -> Option<[u32; 64]> {
        self.by_lane(value, given, &mut { LANE_STEPS })
    }

    fn by_lane(&self, value: Value, given: &dyn Fn(&Inst) -> Option<[u32; 64]>, steps: &mut u32) -> Option<[u32; 64]> {
        let inst = &self[value];
        *steps = steps.checked_sub(1)?;
        match inst.op {
            Op::Const => return Some([inst.imm; 64]),
            Op::LaneId => return Some(std::array::from_fn(|lane| lane as u32 & (self.lanes - 1))),
            Op::LaneBit if let [Some(low), Some(high)] = [0, 1].map(|half| self.as_const(inst.held[half])) => {
                return Some(std::array::from_fn(|lane| [low, high][lane / 32] >> (lane % 32) & 1));
            }
            op if op == Op::Pushed || evaluate(op, [0; 3]).is_none() => return given(inst),
            _ => {}
        }
        let mut args = [[0; 64]; 3];
        for (values, &arg) in args.iter_mut().zip(self.args(value)) {
            *values = self.by_lane(arg, given, steps)?;
        }
        Some(evaluate_in_lanes(inst.op, &args))
    }
}
