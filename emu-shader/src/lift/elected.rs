//! Masks that hold in at most one lane of any wave, as under `if (thread == 0)`.
//!
//! LLVM has one lane do an atomic for its wave even there. Counting such a mask needs no other lane.

use emu_isa::Type;
use smallvec::SmallVec;

use super::{Lifter, Reg};
use crate::ir::{Inst, Op, Value, ids_in_wave};
use crate::stage::Shape;

/// How many of the conditions that make up a mask are looked at.
const CONDITIONS: usize = 8;

impl Lifter<'_, '_> {
    /// Lifts a `v_mbcnt`, if it counts such a mask in the mask's own lane, below which there is nothing.
    pub(super) fn count_below_elected(&mut self, half: u32) -> bool {
        let bits = self.read(self.inst.src[0], Type::B32);
        let mask = self.b.match_op(bits, Op::Ballot).filter(|_| self.b[bits].imm == half);
        let is_elected = mask.is_some_and(|[mask]| self.b.within(self.active, mask) && self.is_elected(mask));
        if is_elected {
            let addend = self.read(self.inst.src[1], Type::B32);
            self.write(self.inst.dst, 0, addend);
        }
        is_elected
    }

    /// Lifts an `s_bcnt1` of this many bits, if it counts such a mask.
    pub(super) fn count_elected(&mut self, bits: u32) -> bool {
        if bits != self.b.lanes || !self.holds_mask(self.inst.src[0]) {
            return false;
        }
        let mask = self.read_mask(self.inst.src[0]);
        let is_elected = self.is_elected(mask);
        if is_elected {
            let any = self.b.any(mask);
            let count = self.b.one_if(any);
            self.write(self.inst.dst, 0, count);
            self.set(Reg::SCC, any);
        }
        is_elected
    }

    pub(super) fn is_elected(&mut self, mask: Value) -> bool {
        let Shape::Workgroup(size) = self.shape else { return false };
        if self.elected.0 != mask {
            // The ids of lanes that were not launched mean nothing.
            let present = self.b.present();
            self.elected = (mask, self.b.within(mask, present) && self.has_one_lane(mask, size));
        }
        self.elected.1
    }

    fn has_one_lane(&self, mask: Value, size: [u32; 3]) -> bool {
        let (mut conditions, mut tests) = (SmallVec::<[Value; CONDITIONS]>::from_elem(mask, 1), Vec::new());
        for _ in 0..CONDITIONS {
            let Some(condition) = conditions.pop() else { break };
            match self.b[condition].op {
                Op::BoolAnd => conditions.extend_from_slice(self.b.args(condition)),
                Op::Eq => tests.push(condition),
                _ => {}
            }
        }
        let lanes = self.b.lanes;
        let in_wave = |wave: u32| {
            let ids = |inst: &Inst| ids_in_wave(inst, size, lanes, wave);
            let passing = tests.iter().filter_map(|&test| self.b.in_each_lane_with(test, &ids));
            let bits = passing.map(|lanes| lanes.iter().rev().fold(0, |bits, &holds| bits << 1 | u64::from(holds)));
            bits.fold(u64::MAX >> (64 - lanes), |all, bits| all & bits).count_ones()
        };
        (0..size.iter().product::<u32>().div_ceil(lanes)).all(|wave| in_wave(wave) <= 1)
    }
}
