//! Operations between lanes, as operations between invocations and between the lanes that each carries.

use super::Spreader;
use crate::ir::{Op, Value, flag};
use crate::stage::Shape;

/// The lane that each lane reads.
pub(super) type Route = [u32; 64];

impl Spreader<'_> {
    pub(super) fn crossing(&mut self, value: Value, k: u32, route: Option<&Route>) -> Value {
        let (inst, first) = (self.b[value], self.b.arg(value, 0));
        let last = self.b.arg(value, self.b.args(value).len() - 1);
        match inst.op {
            Op::Any if self.is_packed(first) && self.absent.excludes(first) => {
                let word = self.word(first);
                let own = self.unpack(word, u32::MAX);
                self.any(own)
            }
            Op::Any => {
                let own = self.any_of(first, 0..self.waves.carried);
                self.any(own)
            }
            Op::Ballot => self.ballot(first, inst.imm),
            Op::ReadFirst => {
                let lane = self.first_lane(first);
                self.read_lane(last, lane, if self.absent.excludes(first) { self.filled } else { self.waves.carried })
            }
            Op::ReadLane => {
                let lane = self.copy(last, 0);
                self.read_lane(first, lane, self.waves.carried)
            }
            Op::QuadAny if self.waves.width == 1 => self.any_of(first, k & !3..(k & !3) + 4),
            Op::QuadShuffle if self.waves.width == 1 => self.copy(first, k & !3 | inst.imm >> (2 * (k & 3)) & 3),
            Op::QuadAny | Op::QuadShuffle => {
                let own = self.copy(first, k);
                self.b.op_with(inst.op, inst.imm, &[own])
            }
            _ => {
                let lane = self.copy(last, k);
                self.shuffle(first, lane, route.map(|route| &route[(k * self.waves.width) as usize..]))
            }
        }
    }

    fn any_of(&mut self, mask: Value, copies: std::ops::Range<u32>) -> Value {
        copies.fold(Value::FALSE, |any, k| {
            let own = self.copy(mask, k);
            self.b.either_unrelated(any, own)
        })
    }

    fn is_same_everywhere(&self, value: Value) -> bool {
        self.waves.width == 1 || self.b[value].has(flag::UNIFORM)
    }

    fn any(&mut self, own: Value) -> Value {
        if self.is_same_everywhere(own) {
            return own;
        }
        let own = self.in_wave(own);
        self.b.op(if self.waves.shape == Shape::Quad { Op::QuadAny } else { Op::HostAny }, &[own])
    }

    fn ballot(&mut self, mask: Value, half: u32) -> Value {
        let width = self.waves.width;
        if width >= 32 {
            let own = self.copy(mask, 32 * half / width);
            return self.b.op_with(Op::HostBallot, half % (width / 32), &[own]);
        }
        let copies = 32 * half / width..32 * (half + 1) / width;
        let mut bits = Value::ZERO;
        for (k, place) in copies.zip((0..).step_by(width as usize)) {
            let own = self.copy(mask, k);
            let part = if self.is_same_everywhere(own) {
                self.b.select(own, (1 << width) - 1, 0)
            } else if self.waves.shape == Shape::Quad {
                let (bit, lane) = (self.b.one_if(own), self.host_lane());
                let own_bit = self.b.shl(bit, lane);
                [0xb1, 0x4e].into_iter().fold(own_bit, |bits, swap| {
                    let others = self.b.op_with(Op::QuadShuffle, swap, &[bits]);
                    self.b.or(bits, others)
                })
            } else {
                self.b.op(Op::HostBallot, &[own])
            };
            let part = self.b.shl(part, place as u32);
            bits = self.b.or(bits, part);
        }
        bits
    }

    /// The first lane of a mask, or 0.
    fn first_lane(&mut self, mask: Value) -> Value {
        if self.copy(mask, 0) == Value::TRUE {
            return Value::ZERO;
        }
        (0..self.b.lanes / 32).rev().fold(Value::ZERO, |later, half| {
            let bits = self.ballot(mask, half);
            let (empty, lowest) = (self.b.eq(bits, 0), self.b.op(Op::FindLsb, &[bits]));
            let lane = self.b.add(lowest, 32 * half);
            self.b.select(empty, later, lane)
        })
    }

    /// `of(k)` for the copy `k` that holds a lane, which is among `copies`.
    fn by_copy(
        &mut self,
        lane: Value,
        copies: impl Iterator<Item = u32>,
        of: impl Fn(&mut Self, u32) -> Value,
    ) -> Value {
        let holder = self.b.udiv(lane, self.waves.width);
        copies.fold(Value::UNDEF, |others, k| match self.b.eq(holder, k) {
            Value::FALSE => others,
            held => {
                let own = of(self, k);
                self.b.select(held, own, others)
            }
        })
    }

    fn read_lane(&mut self, source: Value, lane: Value, copies: u32) -> Value {
        let own = self.by_copy(lane, 0..copies, |spreader, k| spreader.copy(source, k));
        self.invocation_read(Op::HostBroadcast, own, lane)
    }

    /// `own` in the invocation that holds a lane.
    fn invocation_read(&mut self, op: Op, own: Value, lane: Value) -> Value {
        if self.is_same_everywhere(own) {
            return own;
        }
        let invocation = self.b.umod(lane, self.waves.width);
        if self.waves.shape != Shape::Quad {
            return self.b.op(op, &[own, invocation]);
        }
        // Quads side by side may name different lanes, and a quad's broadcast takes only one number for all.
        (0..4).fold(Value::UNDEF, |others, number| {
            let (named, read) = (self.b.eq(invocation, number), self.b.op_with(Op::QuadShuffle, number * 0x55, &[own]));
            self.b.select(named, read, others)
        })
    }

    /// `route`, if it is known, starts at the lanes of the copy being made.
    fn shuffle(&mut self, source: Value, lane: Value, route: Option<&[u32]>) -> Value {
        let width = self.waves.width;
        let route = route.map(|route| &route[..width.min(self.b.lanes) as usize]);
        let stays = route.is_some_and(|route| (0..).zip(route).all(|(own, read)| read % width == own));
        let selects = route
            .filter(|_| width == 4)
            .map(|route| route.iter().rev().fold(0, |selects, read| selects << 2 | read & 3));
        let copies =
            (0..self.waves.carried).filter(|&k| route.is_none_or(|route| route.iter().any(|read| read / width == k)));
        self.by_copy(lane, copies, |spreader, k| match (spreader.copy(source, k), selects) {
            (own, _) if stays => own,
            (own, Some(selects)) => spreader.b.op_with(Op::QuadShuffle, selects, &[own]),
            (own, None) => spreader.invocation_read(Op::HostShuffle, own, lane),
        })
    }
}
