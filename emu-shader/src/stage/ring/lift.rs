//! Tells a ring access from any other: its address comes from a launch value that locates the ring.

use super::Ring;
use crate::ir::{Builder, Op, Value, nature};
use crate::lift::Lifter;
use crate::stage::interface::input;

/// What the lifter knows of a stage's rings.
#[derive(Default)]
pub(crate) struct Tags {
    /// Whether some launch value locates a ring.
    any: bool,
    /// The rings that loads from LDS and stores to it stand for.
    pub lds: Option<[Ring; 2]>,
    /// The address of the first emitted dword, and the shift from bytes to such dwords.
    pub(in crate::stage) emitted: (u32, u32),
    /// An atomic has been done on a ring, which has no translation.
    pub has_atomic: bool,
    /// By value, as far as they have been looked at.
    of: Vec<Option<Ring>>,
}

impl Lifter<'_, '_> {
    /// The launch value that locates a ring. It is 0, but marks whatever is computed from it.
    pub(in crate::stage) fn ring_base(&mut self, ring: Ring) -> Value {
        self.rings.any = true;
        let base = self.b.op_with(Op::Input, input::RING + ring as u32, &[]);
        self.b.bounded(base, 0)
    }

    /// The ring that one of the terms of an address points into. The terms lose the mark where that is simple.
    #[inline]
    pub fn ring_at(&mut self, terms: [&mut Value; 3]) -> Option<Ring> {
        if !self.rings.any {
            return None;
        }
        let (b, of) = (&mut *self.b, &mut self.rings.of);
        for value in (of.len() as u32..b.value_count() as u32).map(Value) {
            let carries = b[value].op.is(nature::CPU) || matches!(b[value].op, Op::Phi | Op::ReadFirst);
            let mut args = b.args(value).iter().filter(|_| carries);
            of.push(base_of(b, value).or_else(|| args.find_map(|arg| *of.get(arg.index())?)));
        }
        let ring = terms.iter().find_map(|term| of[term.index()])?;
        for term in terms {
            let (base, added) = b.match_const(*term, Op::Add).unwrap_or((*term, 0));
            if base_of(b, base).is_some() {
                *term = b.constant(added);
            }
        }
        Some(ring)
    }

    /// Loads up to 16 bytes, dword by dword.
    pub fn ring_load(&mut self, ring: Ring, address: Value, bytes: u32) -> [Value; 4] {
        let mut dwords = [Value::ZERO; 4];
        for (index, dword) in (0..bytes.div_ceil(4)).zip(&mut dwords) {
            let args = [self.active, self.ring_address(ring, address, index), self.b.lane_id()];
            *dword = self.b.op_with(Op::RingLoad, ring as u32, &args);
        }
        if bytes < 4 {
            let shift = shift_in_dword(self.b, address);
            dwords[0] = self.b.ubfe(dwords[0], shift, 8 * bytes);
        }
        dwords
    }

    /// Stores up to 16 bytes in the lanes of `mask`.
    pub fn ring_store(&mut self, mask: Value, ring: Ring, address: Value, bytes: u32, data: &[Value]) {
        let present = self.b.present();
        let mask = self.b.both(mask, present);
        for (index, &(mut dword)) in (0..).zip(data) {
            if bytes < 4 {
                let ([old, ..], b) = (self.ring_load(ring, address, 4), &mut *self.b);
                let shift = shift_in_dword(b, address);
                let (field, new) = (b.shl((1 << (8 * bytes)) - 1, shift), b.shl(dword, shift));
                let difference = b.xor(old, new);
                let difference = b.and(difference, field);
                dword = b.xor(old, difference);
            }
            let args = [mask, self.ring_address(ring, address, index), self.b.lane_id(), dword];
            self.b.op_with(Op::RingStore, ring as u32, &args);
        }
    }

    fn ring_address(&mut self, ring: Ring, address: Value, dword: u32) -> Value {
        let address = self.b.add(address, 4 * dword);
        if ring != Ring::Emitted {
            return address;
        }
        let (first, shift) = self.rings.emitted;
        let address = self.b.sub(address, first);
        self.b.shr(address, shift)
    }
}

fn base_of(b: &Builder, value: Value) -> Option<Ring> {
    b[value].imm.checked_sub(input::RING).filter(|_| b[value].op == Op::Input).map(Ring::of)
}

fn shift_in_dword(b: &mut Builder, address: Value) -> Value {
    let byte = b.and(address, 3);
    b.shl(byte, 3)
}
