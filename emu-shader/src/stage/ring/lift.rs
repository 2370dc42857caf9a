//! Tells a ring access from any other: its address comes from a launch value that locates the ring.

use super::Ring;
use crate::error::{Result, unsupported};
use crate::ir::{Builder, Op, Value, nature};
use crate::lift::Lifter;
use crate::stage::interface::input;
use crate::stage::stream_out;

/// What the lifter knows of a stage's rings.
#[derive(Default)]
pub(crate) struct Tags {
    /// Whether some launch value locates a ring.
    any: bool,
    /// The rings that loads from LDS and stores to it stand for.
    pub lds: Option<[Ring; 2]>,
    /// The address of the first emitted dword, and the shift from bytes to such dwords.
    pub(in crate::stage) emitted: (u32, u32),
    /// With several streams, the low half of the address at which the first one's dwords begin.
    pub(in crate::stage) first_stream: Option<Value>,
    /// The address in the V# of the latest access.
    pub(in crate::stage) base: Option<[Value; 2]>,
    /// Its low half, for the latest access to what a geometry shader emits.
    pub(in crate::stage) emitted_base: Option<Value>,
    /// The least and greatest tessellation factor, where they are not the host's own.
    pub(in crate::stage) factor_range: Option<[Value; 2]>,
    pub(in crate::stage) streamed: Vec<stream_out::Store>,
    /// What has been done to a ring that has no translation.
    pub refusal: Option<&'static str>,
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

    /// What the address in a V# adds to an access of a ring. Only the streams of a geometry shader differ in it.
    pub fn ring_origin(&mut self, ring: Ring, base: [Value; 2]) -> Result<u32> {
        self.rings.base = Some(base);
        if ring != Ring::Emitted {
            return Ok(0);
        }
        self.rings.emitted_base = Some(base[0]);
        let Some(first) = self.rings.first_stream else { return Ok(0) };
        let distance = self.b.sub(base[0], first);
        if !self.b.is_planned(distance) {
            self.wait_for_loops(&[distance])?;
            return Err(unsupported("a stream whose place the GPU computes"));
        }
        // A stream holds the dwords of 64 primitives, and an address here counts those of 16.
        Ok(self.job.guard(self.b, distance, u32::MAX)? / 4)
    }

    /// Loads up to 16 bytes, dword by dword.
    pub fn ring_load(&mut self, ring: Ring, address: Value, bytes: u32) -> [Value; 4] {
        let mut dwords = [Value::ZERO; 4];
        if ring.streamed().is_some() {
            self.rings.refusal = Some("a load from a stream-out buffer, or a store of less than a dword to one");
        }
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
            let address = self.ring_address(ring, address, index);
            if let Some(buffer) = ring.streamed() {
                self.stream(buffer, mask, address, dword);
                continue;
            } else if let (Ring::Factors, Some([least, most])) = (ring, self.rings.factor_range) {
                // A factor that is not above 0 culls its patch.
                let kept = self.b.op(Op::FLt, &[Value::ZERO, dword]);
                let clamped = self.b.op(Op::FClamp, &[dword, least, most]);
                dword = self.b.select(kept, clamped, dword);
            }
            let args = [mask, address, self.b.lane_id(), dword];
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
