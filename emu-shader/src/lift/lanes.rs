//! Instructions that move values between lanes.

use emu_guest::{Field, reg};
use emu_isa::{Dpp8, Dpp16, Fields, Form, Op as Guest, Operand, Type};

use super::{Lifter, Reg};
use crate::error::{Result, unsupported};
use crate::ir::{Builder, IntoValue, Op, Value, flag, nature};
use crate::stage::Shape;

impl Builder {
    /// The number of bits of a mask that lie below this lane: of its low half, or of its high half.
    fn count_below(&mut self, bits: Value, half: u32) -> Value {
        let lane = self.lane_id();
        if 32 * half >= self.lanes {
            return Value::ZERO;
        }
        let above = if half == 0 { lane } else { self.umax(lane, 32) };
        let above = self.sub(above, 32 * half);
        let count = self.umin(above, 32);
        if bits == Value::ONES {
            return count;
        }
        let below = self.ubfe(bits, 0, count);
        self.op(Op::BitCount, &[below])
    }

    /// `v_mbcnt` on one half of a mask.
    pub(super) fn count_lanes(&mut self, half: u32, bits: Value, addend: Value) -> Value {
        let (count, all_low) = (self.count_below(bits, half), self.count_below(Value::ONES, 0));
        if (half, bits, addend) == (1, Value::ONES, all_low) { self.lane_id() } else { self.add(count, addend) }
    }

    /// A boolean in another lane.
    fn move_boolean(&mut self, holds: Value, route: Route) -> Value {
        if self[holds].has(flag::UNIFORM) {
            return holds;
        }
        let number = match route {
            Route::Lanes(lane) if let Some(lanes) = self.fixed_lanes(holds) => {
                let (in_lower, place) = (self.ult(lane, 32), self.and(lane, 31));
                let half = self.select(in_lower, lanes as u32, (lanes >> 32) as u32);
                self.ubfe(half, place, 1)
            }
            _ => {
                let number = self.one_if(holds);
                route.fetch(self, number)
            }
        };
        self.ne(number, 0)
    }

    /// The lane with this number within the own group of `size` lanes.
    fn lane_in_group(&mut self, size: u32, number: impl IntoValue) -> Value {
        let lane = self.lane_id();
        let (group, number) = (self.and(lane, !(size - 1)), self.and(number, size - 1));
        self.or(group, number)
    }

    /// The field of `bits` that belongs to this lane of its group of `size`.
    fn own_field(&mut self, bits: impl IntoValue, size: u32, width: u32) -> Value {
        let lane = self.lane_id();
        let index = self.and(lane, size - 1);
        let offset = self.mul(index, width);
        self.ubfe(bits, offset, width)
    }
}

/// Where each lane reads from.
#[derive(Clone, Copy)]
enum Route {
    Quad(u32),
    Lanes(Value),
}

impl Route {
    fn fetch(self, b: &mut Builder, value: Value) -> Value {
        match self {
            Self::Quad(selects) => b.op_with(Op::QuadShuffle, selects, &[value]),
            Self::Lanes(lane) => b.op(Op::Shuffle, &[value, lane]),
        }
    }
}

impl Lifter<'_, '_> {
    /// Lifts the instruction if it is one of these.
    #[inline(always)]
    pub(super) fn lane_instruction(&mut self) -> Result<bool> {
        match self.inst.op {
            Guest::v_readfirstlane_b32 | Guest::v_readlane_b32 | Guest::v_writelane_b32 => self.single_lane(),
            Guest::v_permlane16_b32 | Guest::v_permlanex16_b32 => self.permute_rows(),
            Guest::v_mbcnt_lo_u32_b32 => return Ok(self.count_below_elected(0)),
            Guest::v_mbcnt_hi_u32_b32 => return Ok(self.count_below_elected(1)),
            Guest::ds_swizzle_b32 => self.swizzle(),
            Guest::ds_permute_b32 | Guest::ds_bpermute_b32 => self.permute(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Makes the `8 * count` VGPRs after the private ones shared between the halves of a wave64.
    pub fn share_vgprs(&mut self, count: u32) {
        if count != 0 {
            let private = self.job.field(Field { dword: self.program.rsrc1, ..reg::rsrc1::VGPRS });
            let first = Reg::FIRST_VGPR + 4 * (private as u16 + 1);
            self.shared = first..first + 8 * count as u16;
            self.update_active();
        }
    }

    /// What a write to a shared VGPR does to each lane. The upper half writes last.
    #[cold]
    pub(super) fn write_of_both_halves(&mut self, mask: Value, value: Value) -> (Value, Value) {
        let b = &mut *self.b;
        let (lane, upper_half) = (b.lane_id(), b.upper_half());
        let [lower, upper] =
            [(b.and(lane, 31), b.negate(upper_half)), (b.or(lane, 32), upper_half)].map(|(lane, half)| {
                let writes = match b.both(mask, half) {
                    Value::FALSE => Value::FALSE,
                    writing if writing == half => Value::TRUE,
                    _ => b.move_boolean(mask, Route::Lanes(lane)),
                };
                (writes, if writes == Value::FALSE { Value::UNDEF } else { Route::Lanes(lane).fetch(b, value) })
            });
        (b.either(lower.0, upper.0), b.select(upper.0, upper.1, lower.1))
    }

    /// These ignore EXEC, but not `s_setvskip`.
    fn single_lane(&mut self) {
        let (source, dst) = (self.read_whole(self.inst.src[0]), self.inst.dst);
        let old = self.read_whole(dst);
        let new = if self.inst.op == Guest::v_readfirstlane_b32 {
            let alone = !self.b[source].has(flag::UNIFORM) && self.is_elected(self.exec());
            self.b.op_with(Op::ReadFirst, alone.into(), &[self.exec(), source])
        } else {
            let lane = self.read(self.inst.src[1], Type::B32);
            let lane = self.b.and(lane, self.b.lanes - 1);
            match dst {
                Operand::Vgpr(_) => self.b.op(Op::WriteLane, &[old, source, lane]),
                _ => self.b.op(Op::ReadLane, &[source, lane]),
            }
        };
        let new = self.b.select(self.get(Reg::VSKIP), old, new);
        match dst {
            Operand::Vgpr(number) => {
                self.absent_are_blank = false;
                self.update_active();
                self.set(Reg::vgpr(number.into()), new);
            }
            _ => self.write(dst, 0, new),
        }
    }

    /// Where the host makes helpers that the guest does not have, a quad read without them would draw a seam.
    /// A helper's atomics give it no result, so a shader that has any is left as it is.
    pub(super) fn should_run_helpers(&self) -> bool {
        let has_atomics = || self.b.effects.iter().any(|&effect| self.b[effect].op.is(nature::READS));
        self.misses_helpers && !self.job.host.guard_band && !has_atomics()
    }

    /// A register by a route, and whether the lane that it came from is active.
    fn fetch(&mut self, operand: Operand, route: Route) -> (Value, Value) {
        let (mut value, exec) = (self.read_whole(operand), self.exec());
        let whole_quads = matches!(route, Route::Quad(_))
            && (self.b[exec].op == Op::QuadAny || exec == self.b.present() && self.shape == Shape::Quad);
        if whole_quads {
            value = self.b.narrow(value, exec);
        } else if matches!(route, Route::Quad(_)) && self.shape == Shape::Quad {
            let launched = self.b.launched();
            self.misses_helpers |=
                exec != Value::TRUE && (self.b.within(exec, launched) || self.b[exec].has(flag::OPEN));
        }
        let active = if whole_quads { Value::TRUE } else { self.b.move_boolean(exec, route) };
        (route.fetch(self.b, value), active)
    }

    /// The first source of a DPP instruction, and the lanes that write a result. `None` for any other form.
    pub(super) fn dpp_source(&mut self, form: Form) -> Result<Option<(Value, Value)>> {
        let source = self.inst.src[0];
        Ok(Some(match form {
            Form::Dpp8(Dpp8 { selects, fetch_inactive }) => {
                let number = self.b.own_field(selects, 8, 3);
                let route = Route::Lanes(self.b.lane_in_group(8, number));
                let (value, active) = self.fetch(source, route);
                (if fetch_inactive { value } else { self.b.select(active, value, 0) }, self.active)
            }
            Form::Dpp16(Dpp16 { control, row_mask, bank_mask, bound_ctrl, fetch_inactive }) => {
                let (route, exists) = self.dpp_route(control.into())?;
                let (value, active) = self.fetch(source, route);
                let valid = if fetch_inactive { exists } else { self.b.both(exists, active) };
                let enabled = (0..64).filter(|lane| row_mask >> (lane / 16) & bank_mask >> (lane / 4 % 4) & 1 != 0);
                let enabled = enabled.fold(0u64, |mask, lane| mask | 1 << lane);
                let enabled = [enabled as u32, (enabled >> 32) as u32].map(|half| self.b.constant(half));
                let enabled = self.b.lane_bit(enabled);
                let writes = self.b.both(self.active, enabled);
                if bound_ctrl { (self.b.select(valid, value, 0), writes) } else { (value, self.b.both(writes, valid)) }
            }
            _ => return Ok(None),
        }))
    }

    /// The route of a DPP control, and the lanes that have a source.
    fn dpp_route(&mut self, control: u32) -> Result<(Route, Value)> {
        let b = &mut *self.b;
        let (lane, count, lanes) = (b.lane_id(), control & 15, b.lanes);
        let shifted = |b: &mut Builder, size: u32, by: i32, wraps: bool| {
            let own = b.and(lane, size - 1);
            let number = b.add(own, by as u32);
            (b.lane_in_group(size, number), if wraps { Value::TRUE } else { b.ult(number, size) })
        };
        let (source, exists) = match (control, self.isa.is_rdna()) {
            (0..=0xff, _) => return Ok((Route::Quad(control), Value::TRUE)),
            (0x101..=0x10f, _) => shifted(b, 16, count as i32, false),
            (0x111..=0x11f, _) => shifted(b, 16, -(count as i32), false),
            (0x121..=0x12f, _) => shifted(b, 16, -(count as i32), true),
            (0x130 | 0x134, false) => shifted(b, lanes, 1, count == 4),
            (0x138 | 0x13c, false) => shifted(b, lanes, -1, count == 12),
            (0x140, _) => (b.xor(lane, 15), Value::TRUE),
            (0x141, _) => (b.xor(lane, 7), Value::TRUE),
            (0x142 | 0x143, false) => {
                let size = if control == 0x142 { 16 } else { 32 };
                let (first, in_first_group) = (b.lane_in_group(size, 0), b.ult(lane, size));
                let before = b.sub(first, 1);
                (b.and(before, lanes - 1), b.negate(in_first_group))
            }
            (0x150..=0x15f, true) => (b.lane_in_group(16, count), Value::TRUE),
            (0x160..=0x16f, true) => (b.xor(lane, count), Value::TRUE),
            _ => return Err(unsupported(format!("DPP control {control:#x}"))),
        };
        Ok((Route::Lanes(source), exists))
    }

    fn permute_rows(&mut self) {
        let Fields::Vector(modifiers) = self.inst.fields else { return };
        let (fetch_inactive, bound_ctrl) = (modifiers.op_sel & 1 != 0, modifiers.op_sel & 2 != 0);
        let [low, high] = [1, 2].map(|index| self.read(self.inst.src[index], Type::B32));
        let b = &mut *self.b;
        let lane = b.lane_id();
        let upper = b.and(lane, 8);
        let in_lower = b.eq(upper, 0);
        let selects = b.select(in_lower, low, high);
        let number = b.own_field(selects, 8, 4);
        let source = b.lane_in_group(16, number);
        let source = b.xor(source, if self.inst.op == Guest::v_permlanex16_b32 { 16 } else { 0 });
        let (value, active) = self.fetch(self.inst.src[0], Route::Lanes(source));
        let otherwise = if bound_ctrl { Value::ZERO } else { self.dword(self.inst.dst, 0) };
        let result = if fetch_inactive { value } else { self.b.select(active, value, otherwise) };
        self.write(self.inst.dst, 0, result);
    }

    fn ds_offset(&self) -> u32 {
        if let Fields::Ds(ds) = self.inst.fields { ds.offset.into() } else { 0 }
    }

    fn write_fetched(&mut self, source: Operand, route: Route) {
        let (value, active) = self.fetch(source, route);
        let result = self.b.select(active, value, 0);
        self.write(self.inst.dst, 0, result);
    }

    fn swizzle(&mut self) {
        let (pattern, b) = (self.ds_offset(), &mut *self.b);
        let (lane, kept) = (b.lane_id(), pattern & 31);
        let number = match pattern {
            0xe000.. if self.isa.is_rdna() => {
                // The FFT mode: reverses the bits of the lane's number that the mask leaves free.
                let reversed = b.op(Op::BitReverse, &[lane]);
                let (free, fixed) =
                    (b.ubfe(reversed, 27 + kept.count_ones(), 5 - kept.count_ones()), b.and(lane, kept));
                b.or(free, fixed)
            }
            0xc000.. if self.isa.is_rdna() => {
                let by = pattern >> 5 & 31;
                let rotated = b.add(lane, if pattern & 0x400 != 0 { by.wrapping_neg() } else { by });
                let (free, fixed) = (b.and(rotated, !kept), b.and(lane, kept));
                b.or(free, fixed)
            }
            0x8000.. => return self.write_fetched(self.inst.src[0], Route::Quad(pattern & 0xff)),
            _ => {
                let masked = b.and(lane, kept);
                let set = b.or(masked, pattern >> 5 & 31);
                b.xor(set, pattern >> 10)
            }
        };
        let route = Route::Lanes(b.lane_in_group(32, number));
        self.write_fetched(self.inst.src[0], route);
    }

    /// RDNA permutes within each half of a wave64.
    fn permute(&mut self) {
        let (data, size) = (self.inst.src[1], if self.isa.is_rdna() { 32 } else { 64 });
        let (address, offset) = (self.dword(self.inst.src[0], 0), self.ds_offset());
        let address = self.b.add(address, offset);
        let number = self.b.shr(address, 2);
        let other = self.b.lane_in_group(size, number);
        if self.inst.op == Guest::ds_bpermute_b32 {
            return self.write_fetched(data, Route::Lanes(other));
        }
        // Each lane looks at every sender in turn, so that the highest wins.
        let (data, exec, b) = (self.dword(data, 0), self.exec(), &mut *self.b);
        let (lane, addressee) = (b.lane_id(), b.select(exec, other, u32::MAX));
        let mut received = Value::ZERO;
        for sender in 0..b.lanes {
            let sender = b.constant(sender);
            let [to, sent] = [addressee, data].map(|value| b.op(Op::ReadLane, &[value, sender]));
            let mine = b.eq(to, lane);
            received = b.select(mine, sent, received);
        }
        self.write(self.inst.dst, 0, received);
    }
}
