//! Pointers that a loop advances from a base that the CPU can compute. They stay offsets into one binding.
//!
//! What comes round a loop is lifted after its use. So the pointer is taken on trust, and checked once the function is
//! whole.

use crate::ir::{Builder, Merge, Op, Value};
use crate::lift::Lifter;
use crate::lift::image::on_every_way;

/// The longest step of a pointer that walks through one array.
const MOST_STEP: u32 = 256;

impl Lifter<'_, '_> {
    /// A pointer at a loop's header, as the one that enters the loop and an unsigned distance from that.
    pub(super) fn split_advancing(&mut self, pointer: [Value; 2]) -> Option<([Value; 2], Value)> {
        let b = &mut *self.b;
        let ([low, _], [high, _]) = (b.match_op(pointer[0], Op::Phi)?, b.match_op(pointer[1], Op::Phi)?);
        let header = b[pointer[0]].block;
        let enters = matches!(b[header].merge, Merge::Loop(_)) && b[pointer[1]].block == header;
        if !enters || !b.is_planned(low) || !b.is_planned(high) || self.job.images.wandering.contains(&b.origin) {
            return None;
        }
        self.advancing.push((b.origin, pointer));
        let start = b.by_cpu(low);
        Some(([low, high], b.sub(pointer[0], start)))
    }

    /// Has lifting start over without the pointers that do anything but advance.
    pub(in crate::lift) fn check_advancing(&mut self) {
        for (origin, pointer) in std::mem::take(&mut self.advancing) {
            let returning = pointer.map(|half| self.b.arg(half, 1));
            if !on_every_way(self.b, returning, |b, next| next == pointer || advances(b, pointer, next).is_some()) {
                self.job.images.wandering.insert(origin);
                self.deferred = Some(origin);
            }
        }
    }
}

/// Whether the second pointer is the first plus a small constant, with its carry.
fn advances(b: &Builder, [low, high]: [Value; 2], [next_low, next_high]: [Value; 2]) -> Option<()> {
    let (before, step) = b.match_const(next_low, Op::Add)?;
    let carry = match b.match_op(next_high, Op::Add)? {
        [upper, carry] | [carry, upper] if upper == high => carry,
        _ => return None,
    };
    let [carried, set, clear] = b.match_op(carry, Op::Select)?;
    let [sum, term] = b.match_op(carried, Op::ULt)?;
    let is_carry = sum == next_low && (term == low || b.as_const(term) == Some(step));
    (before == low && step <= MOST_STEP && is_carry && b.as_const(set) == Some(1) && clear == Value::ZERO).then_some(())
}
