//! Whether two lanes of one wave may touch the same bytes of LDS.
//!
//! An address is usually linear in the thread's id, up to a stride that a loop adds. Its low bits then tell.

mod guarded;
mod linear;
mod touches;

use std::ops::Range;

use rustc_hash::FxHashMap;

pub use self::guarded::Guard;
pub use self::linear::Induction;
use self::linear::{Addresses, Linear, below_lowest};
pub use self::touches::Touches;
use crate::ir::{Access, Block, Function, Value};

/// The bytes that an access touches in a lane.
#[derive(Clone, Copy)]
struct Footprint {
    /// With the offset.
    address: Linear,
    bytes: u32,
    /// How far the address may be rounded down.
    slack: u32,
    /// The first byte in any lane, and the one after the last.
    bounds: [u64; 2],
}

#[derive(Default)]
pub struct Overlap {
    /// How far apart the ids of two lanes of a wave can be.
    reach: [i32; 3],
    addresses: Addresses,
    guards: FxHashMap<Block, Guard>,
    /// By access, what its guard leaves of its bytes.
    guarded: FxHashMap<Value, Option<[Range<i64>; 2]>>,
    touches: FxHashMap<Value, Touches>,
    /// By pair of accesses, whether their footprints meet.
    meetings: FxHashMap<[Value; 2], bool>,
    /// The block being searched may meet its own accesses of an earlier turn.
    pub repeats: bool,
    footprints: FxHashMap<Value, Footprint>,
}

impl Overlap {
    pub fn reset(&mut self, size: [u32; 3], lanes: u32) {
        let rows = [1, size[0], size[0] * size[1]];
        self.reach = [0, 1, 2].map(|axis| (size[axis] - 1).min((lanes - 1).div_ceil(rows[axis])) as i32);
        (self.addresses.size, self.addresses.lanes) = (size, lanes);
        self.new_guards();
        self.addresses.inductions.clear();
        self.touches.clear();
        self.forget_footprints();
    }

    fn forget_footprints(&mut self) {
        self.footprints.clear();
        self.meetings.clear();
    }

    /// Guards, inductions and touches hold only where each lane takes its own branches.
    pub fn forget_bounds(&mut self) {
        self.new_guards();
        if !self.addresses.inductions.is_empty() || !self.touches.is_empty() {
            self.addresses.inductions.clear();
            self.touches.clear();
            self.forget_footprints();
        }
    }

    /// An empty list of guards, to be filled.
    pub fn new_guards(&mut self) -> &mut FxHashMap<Block, Guard> {
        self.guarded.clear();
        self.guards.clear();
        &mut self.guards
    }

    /// Has `find` list the inductions.
    pub fn learn_inductions(&mut self, find: impl FnOnce(&mut FxHashMap<Value, Induction>)) {
        find(&mut self.addresses.inductions);
        if !self.addresses.inductions.is_empty() {
            self.forget_footprints();
        }
    }

    pub fn learn_touches(&mut self, touches: FxHashMap<Value, Touches>) {
        self.touches = touches;
        self.meetings.clear();
    }

    #[inline]
    pub fn between_lanes(&mut self, function: &Function, accesses: [Value; 2]) -> bool {
        let meet = self.meetings.get(&accesses).copied().unwrap_or_else(|| self.footprints_meet(function, accesses));
        meet && (self.guards.is_empty() || !self.are_parted_by_guards(function, accesses))
    }

    fn footprints_meet(&mut self, function: &Function, accesses: [Value; 2]) -> bool {
        let (one, other) = (self.footprint(function, accesses[0]), self.footprint(function, accesses[1]));
        let meet = match accesses.map(|access| self.touches.get(&access)) {
            [Some(one), Some(other)] => one.meet(other),
            _ => one.bounds[0] < other.bounds[1] && other.bounds[0] < one.bounds[1] && self.meet(&one, &other),
        };
        self.meetings.insert(accesses, meet);
        meet
    }

    fn meet(&self, one: &Footprint, other: &Footprint) -> bool {
        let (first, second) = (one.address, other.address);
        // Lanes may be in different turns, each of which is tried below.
        let stride = if first.turn.1 == second.turn.1 { first.turn.1 } else { 0 };
        let turns = if stride == 0 { 0..=0 } else { -(second.turn.0 as i32)..=first.turn.0 as i32 };
        let [first, second] = [first, second].map(|it| Linear { turn: (it.turn.0, it.turn.1 - stride), ..it });
        let difference = first.minus(Linear { counter: Value::UNDEF, ..second });
        let known = below_lowest(Linear { constant: 0, ..difference }.possible_bits());
        // The two meet if the first starts within this window of the second.
        let start = difference.constant.wrapping_add(one.bytes + other.slack - 1);
        let window = one.bytes + other.bytes + one.slack + other.slack - 1;
        if start & known & below_lowest(first.ids[0] | first.ids[1] | first.ids[2] | stride) >= window {
            return false;
        }
        let moved = |start: u32, axis: usize, by: i32| start.wrapping_add(first.ids[axis].wrapping_mul(by as u32));
        let apart = |axis: usize| -self.reach[axis]..=self.reach[axis];
        let in_row = |row: u32, is_own: bool| {
            let meets = |x: i32| moved(row, 0, x) & known < window && (x != 0 || !is_own);
            let (factor, reach) = (i64::from(first.ids[0]), i64::from(self.reach[0]));
            if factor == 0 || factor * reach + i64::from(window) > i64::from(known / 2) {
                return apart(0).any(meets);
            }
            // The row is too short to wrap round, so only the first two lanes at or past the window's start count.
            let signed = i64::from((row << known.leading_zeros()) as i32 >> known.leading_zeros());
            let nearest = (-signed.div_euclid(factor)).max(-reach);
            (nearest..=(nearest + 1).min(reach)).any(|x| meets(x as i32))
        };
        turns
            .map(|turn| start.wrapping_add(stride.wrapping_mul(turn as u32)))
            .any(|start| apart(2).any(|z| apart(1).any(|y| in_row(moved(moved(start, 2, z), 1, y), y | z == 0))))
    }

    #[inline]
    fn footprint(&mut self, function: &Function, access: Value) -> Footprint {
        self.footprints.get(&access).copied().unwrap_or_else(|| self.new_footprint(function, access))
    }

    fn new_footprint(&mut self, function: &Function, access: Value) -> Footprint {
        let (value, Access { bytes, offset, .. }) =
            (function.arg_after_mask(access), Access::decode(function[access].imm));
        let address = self.addresses.linear(function, value, function[access].block, None);
        let slack = (address.possible_bits() | offset) & (bytes.min(4) - 1);
        let span = address.span(self.addresses.size).unwrap_or([0, function.possible_bits(value).into()]);
        let [least, most] = span.map(|end| end + u64::from(offset));
        let bounds = [least.saturating_sub(3 * u64::from(slack != 0)), most + u64::from(bytes)];
        let address = Linear { constant: address.constant.wrapping_add(offset), ..address };
        *self.footprints.entry(access).or_insert(Footprint { address, bytes, slack, bounds })
    }
}
