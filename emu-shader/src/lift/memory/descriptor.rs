//! The V#: its address formula and its range checks.

use emu_guest::{BufferDescriptor as Descriptor, reg};
use emu_isa::{Buffer, Operand, Type};
use smallvec::{SmallVec, smallvec};

use super::Usage;
use super::place::{Place, Space};
use crate::error::{ErrorKind, Result, unsupported};
use crate::ir::{Op, Value};
use crate::lift::Lifter;
use crate::stage::{Ring, Shape};

/// The range checks, as RDNA's OOB_SELECT numbers them.
const INDEX_AND_OFFSET: u32 = 0;
const INDEX: u32 = 1;
const NOT_EMPTY: u32 = 2;
const BYTES: u32 = 3;

/// The furthest past its last record that a buffer is bound to a size, and not to the end of its mapping.
const MOST_SLACK: u32 = 1 << 20;

/// One place for a whole access, or one for each dword.
pub(super) type Places = SmallVec<[Place; 4]>;

pub(super) type Candidates = SmallVec<[(Value, [Value; 4]); 1]>;

/// The operands of a buffer instruction that make its address.
#[derive(Clone, Copy)]
pub(crate) struct Operands {
    pub descriptor: [Value; 4],
    pub index: Value,
    /// From a VGPR. The instruction's own offset is `immediate`.
    pub offset: Value,
    pub immediate: u32,
    pub scalar_offset: Value,
    pub indexed: bool,
}

/// The record that an access goes to, and how its V# lays that out.
struct Record {
    /// The distance of its first byte from the base.
    start: Value,
    stride: Value,
    records: Value,
    swizzled: Value,
    /// The bits of an offset that count within a swizzled element.
    in_element: Value,
    /// `1 << group` records are interleaved.
    group: Value,
    /// Whether the check is of the size alone, of the index, or of index and offset; and whether the record passes.
    checks: [(Value, Value); 3],
}

/// What is accessed at an address.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub bytes: u32,
    /// The dwords that need not lie side by side.
    pub units: u32,
    /// All of it is in range if its first byte is.
    pub checked_once: bool,
}

impl Lifter<'_, '_> {
    /// The V#s that an operand may hold, each with the lanes in which it does.
    #[inline]
    pub(super) fn buffer_descriptors(&mut self, operand: Operand, usage: Usage) -> Result<Candidates> {
        let words = [0, 1, 2, 3].map(|index| self.dword(operand, index));
        let mut candidates = Candidates::from_buf([(Value::TRUE, words)]);
        if !words.iter().all(|&word| self.b.is_planned(word)) {
            self.wait_for_loops(&words)?;
            let by_path = self.buffers_by_path(words).map(Candidates::from_vec);
            candidates = by_path.or_else(|| self.buffers_by_index(words, usage)).unwrap_or(candidates);
        }
        for word in candidates.iter_mut().flat_map(|(_, words)| words) {
            if self.b.is_planned(*word)
                && self.b[*word].op != Op::Const
                && let Err(fault) = self.job.slot(self.b, *word)
            {
                // What the GPU has written is left to the shader.
                if !matches!(*fault, ErrorKind::NeedsFlush { .. }) {
                    return Err(fault);
                }
                *word = self.b.op(Op::OnGpu, &[*word]);
            }
        }
        Ok(candidates)
    }

    /// The operands of the buffer instruction being lifted.
    pub(super) fn buffer_operands(&mut self, fields: Buffer, descriptor: [Value; 4]) -> Operands {
        let [vector, _, scalar, _] = self.inst.src;
        Operands {
            descriptor,
            index: if fields.idxen { self.dword(vector, 0) } else { Value::ZERO },
            offset: if fields.offen { self.dword(vector, fields.idxen.into()) } else { Value::ZERO },
            immediate: fields.offset.into(),
            scalar_offset: self.read(scalar, Type::B32),
            indexed: fields.idxen,
        }
    }

    /// The bits `mask` of a descriptor's word, if they are known before the draw. The code then depends on them.
    pub(super) fn fixed_bits(&mut self, word: Value, mask: u32) -> Result<Option<u32>> {
        let bits = if self.b.is_planned(word) { word } else { self.b.and(word, mask) };
        self.b.is_planned(bits).then(|| self.job.guard(self.b, bits, mask)).transpose()
    }

    /// The bytes of that many records, or as many as fit in 32 bits. A stride of 0 counts as 1.
    fn span(&mut self, records: Value, stride: u32) -> Value {
        if stride <= 1 {
            return records;
        }
        let records = self.b.umin(records, (u32::MAX - 2 * MOST_SLACK) / stride);
        self.b.mul(records, stride)
    }

    /// The handle of a buffer that ends with its last record.
    #[inline]
    pub(super) fn whole_buffer(&mut self, [low, high, records, _]: [Value; 4], stride: u32) -> Value {
        let place = low.index() / 4 % self.handles.len();
        let (words, known_stride, handle) = self.handles[place];
        if (words, known_stride) == ([low, high, records], stride)
            && handle != Value::UNDEF
            && self.b.make_available(handle)
        {
            return handle;
        }
        let size = self.span(records, stride);
        let handle = self.b.op(Op::Buffer, &[low, high, size]);
        self.handles[place] = ([low, high, records], stride, handle);
        handle
    }

    /// Where an access through a V# goes.
    pub(super) fn buffer_places(&mut self, operands: &Operands, extent: Extent) -> Result<Places> {
        let mut words = operands.descriptor;
        let rdna = self.isa.is_rdna();
        let modes = Descriptor::ADD_TID_ENABLE.mask() | if rdna { Descriptor::OOB_SELECT.mask() } else { 0 };
        let second = self.fixed_bits(words[1], Descriptor::STRIDE.mask() | Descriptor::SWIZZLE_ENABLE.mask())?;
        let swizzled = second.is_none_or(|bits| Descriptor::SWIZZLE_ENABLE.of(bits) != 0);
        let interleave = Descriptor::INDEX_STRIDE.mask() | if rdna { 0 } else { Descriptor::ELEMENT_SIZE.mask() };
        let last = self.fixed_bits(words[3], if swizzled { modes | interleave } else { modes })?;
        let mut size = Value::ONES;
        let mut terms = *operands;
        if let Some(ring) = self.ring_at([&mut terms.scalar_offset, &mut terms.offset, &mut terms.index]) {
            let fixed = second.zip(last).ok_or_else(|| unsupported("a ring whose descriptor the GPU computes"))?;
            let origin = self.ring_origin(ring, [words[0], words[1]])?;
            terms.scalar_offset = self.b.add(terms.scalar_offset, origin);
            return Ok(self.ring_places(ring, terms, fixed, extent));
        }
        // Scratch's address may have been spilled and reloaded on the way, but its last dword is made on the spot.
        let per_lane = swizzled && last.is_some_and(|last| Descriptor::ADD_TID_ENABLE.of(last) != 0);
        if per_lane
            && second.is_none_or(|bits| Descriptor::STRIDE.of(bits) == 0)
            && self.rsrc2(reg::rsrc2::SCRATCH_EN) != 0
        {
            return Ok(smallvec![self.scratch_place(operands)]);
        }
        if let (Some(second), Some(last)) = (second, last) {
            let (stride, adds_lane) = (Descriptor::STRIDE.of(second), Descriptor::ADD_TID_ENABLE.of(last) != 0);
            let check = match (rdna, stride) {
                (true, _) => Descriptor::OOB_SELECT.of(last),
                (false, 0) => BYTES,
                (false, _) if operands.indexed || adds_lane => INDEX_AND_OFFSET,
                (false, _) => INDEX,
            };
            if !swizzled && !adds_lane {
                if let Some(place) = self.sized_place(operands, extent, stride, check) {
                    return Ok(smallvec![place]);
                }
                size = self.loose_size(operands, stride, check);
            }
        }
        let [low, high, ..] = words;
        for (index, fixed) in [(1, second), (3, last)] {
            words[index] = fixed.map_or(words[index], |bits| self.b.constant(bits));
        }
        let operands = Operands { descriptor: words, ..*operands };
        if !self.b.is_planned(low) && second.zip(last).is_none() {
            return Ok(smallvec![self.spread_place([low, high], &operands, extent)]);
        }
        let handle = self.b.op(Op::Buffer, &[low, high, size]);
        Ok(self.checked_places(Space::Global(handle), &operands, extent))
    }

    /// A ring is not memory on the host, so only the V#'s way of addressing counts.
    fn ring_places(
        &mut self,
        ring: Ring,
        operands: Operands,
        (second, mut last): (u32, u32),
        extent: Extent,
    ) -> Places {
        if self.shape == Shape::Single {
            last &= !Descriptor::ADD_TID_ENABLE.mask();
        }
        let descriptor = [0, second, u32::MAX, last].map(|word| self.b.constant(word));
        let mut places = self.checked_places(Space::Ring(ring), &Operands { descriptor, ..operands }, extent);
        places.iter_mut().for_each(|place| place.valid = Value::TRUE);
        places
    }

    /// Scratch interleaves the dwords of a wave's lanes, so a scalar offset counts the bytes of all of them.
    fn scratch_place(&mut self, operands: &Operands) -> Place {
        let frame = self.b.udiv(operands.scalar_offset, self.program.wave.lanes());
        Place::new(Space::Scratch, self.b.add(operands.offset, frame), operands.immediate)
    }

    /// The place, if the guest's range check is the same as one against the size of the buffer.
    fn sized_place(&mut self, operands: &Operands, extent: Extent, stride: u32, check: u32) -> Option<Place> {
        let &Operands { descriptor, index, offset, immediate, scalar_offset, .. } = operands;
        let (unit, address, immediate) = if check == BYTES && (stride == 0 || index == Value::ZERO) {
            if extent.checked_once && extent.bytes > 1 {
                return None;
            } else if scalar_offset == Value::ZERO {
                (0, offset, immediate)
            } else {
                let offset = self.b.add(offset, immediate);
                (0, self.add_offsets(offset, scalar_offset), 0)
            }
        } else {
            let terms = [self.b.possible_bits(offset), self.b.possible_bits(scalar_offset), immediate, extent.bytes];
            if check > INDEX || terms.into_iter().fold(0, u32::saturating_add) > stride {
                return None;
            }
            let terms = [offset, scalar_offset].into_iter().filter(|&term| term != Value::ZERO);
            (stride, terms.fold(self.span(index, stride), |sum, term| self.b.add(sum, term)), immediate)
        };
        Some(Place::new(Space::Global(self.whole_buffer(descriptor, unit)), address, immediate))
    }

    /// A size that covers all that passes the guest's range check.
    fn loose_size(&mut self, operands: &Operands, stride: u32, check: u32) -> Value {
        let beyond = match check {
            INDEX_AND_OFFSET => 0,
            INDEX => self.b.possible_bits(operands.offset).saturating_add(operands.immediate),
            BYTES if stride == 0 || operands.index == Value::ZERO => 0,
            _ => u32::MAX,
        };
        let slack = beyond.saturating_add(self.b.possible_bits(operands.scalar_offset)).saturating_add(16);
        if slack > MOST_SLACK {
            return Value::ONES;
        }
        let slack = self.b.constant(slack.next_power_of_two().max(64));
        let records = match (check, stride) {
            (BYTES, _) => operands.descriptor[2],
            (_, 0) => Value::ZERO,
            _ => self.span(operands.descriptor[2], stride),
        };
        self.add_offsets(records, slack)
    }

    /// The terms of the whole formula. They fold as far as the V# is known.
    fn record(&mut self, operands: &Operands) -> Record {
        let (words, rdna, b) = (&operands.descriptor, self.isa.is_rdna(), &mut *self.b);
        let [stride, swizzled, adds_lane, group] =
            [Descriptor::STRIDE, Descriptor::SWIZZLE_ENABLE, Descriptor::ADD_TID_ENABLE, Descriptor::INDEX_STRIDE]
                .map(|field| b.field(words, field));
        let (records, swizzled, adds_lane) = (words[2], b.ne(swizzled, 0), b.ne(adds_lane, 0));
        let check = if rdna {
            b.field(words, Descriptor::OOB_SELECT)
        } else {
            let (indexed, raw) = (b.either(Value::boolean(operands.indexed), adds_lane), b.eq(stride, 0));
            let structured = b.select(indexed, INDEX_AND_OFFSET, INDEX);
            b.select(raw, BYTES, structured)
        };
        let [both_checked, index_checked, unchecked] =
            [INDEX_AND_OFFSET, INDEX, NOT_EMPTY].map(|mode| b.eq(check, mode));
        let lane = if adds_lane == Value::FALSE { Value::ZERO } else { b.lane_id() };
        let lane = b.select(adds_lane, lane, 0);
        let index = b.add(operands.index, lane);
        let (has_record, has_any) = (b.ult(index, records), b.ne(records, 0));

        // Unswizzled is the same as one record in a group, whatever the element.
        let element = if rdna { b.constant(1) } else { b.field(words, Descriptor::ELEMENT_SIZE) };
        let (element, group) = (b.shl(2, element), b.add(group, 3));
        let group = b.select(swizzled, group, 0);
        let (in_element, in_group) = (b.sub(element, 1), b.shl(Value::ONES, group));
        let first_of_group = b.and(index, in_group);
        let (start, member) = (b.mul(first_of_group, stride), b.sub(index, first_of_group));
        let member = b.mul(member, element);
        let start = b.add(start, member);

        let checks = [(unchecked, has_any), (index_checked, has_record), (both_checked, has_record)];
        Record { start, stride, records, swizzled, in_element, group, checks }
    }

    /// The distance of a byte of a record from the base, without the scalar offset.
    fn position(&mut self, record: &Record, offset: Value) -> Value {
        let b = &mut *self.b;
        if record.swizzled == Value::FALSE {
            return b.add(record.start, offset);
        }
        let byte = b.and(offset, record.in_element);
        let whole = b.sub(offset, byte);
        let spread = b.shl(whole, record.group);
        let within = b.add(spread, byte);
        b.add(record.start, within)
    }

    /// The offset of a dword in its record, its position, and what the check of bytes compares with the size.
    fn locate_dword(&mut self, record: &Record, operands: &Operands, dword: u32) -> [Value; 3] {
        let offset = self.b.add(operands.offset, operands.immediate + 4 * dword);
        let (position, raw) = (self.position(record, offset), self.add_offsets(offset, operands.scalar_offset));
        [offset, self.add_offsets(position, operands.scalar_offset), self.b.select(record.swizzled, position, raw)]
    }

    /// A place for each dword that needs one, with the range check spelt out.
    fn checked_places(&mut self, space: Space, operands: &Operands, extent: Extent) -> Places {
        let (record, mut places) = (self.record(operands), Places::new());
        for unit in 0..extent.units {
            let ([offset, position, byte], mut checks) = (self.locate_dword(&record, operands, unit), record.checks);
            let b = &mut *self.b;
            let (has_byte, in_record) = (b.ult(byte, record.records), b.ult(offset, record.stride));
            checks[2].1 = b.both(checks[2].1, in_record);
            let valid = checks.into_iter().fold(has_byte, |other, (chosen, holds)| b.select(chosen, holds, other));
            let valid = places.first().filter(|_| extent.checked_once).map_or(valid, |first| first.valid);
            places.push(Place { valid, ..Place::new(space, position, 0) });
        }
        if record.swizzled == Value::FALSE && places.iter().all(|place| place.valid == places[0].valid) {
            places.truncate(1);
        }
        places
    }

    /// For a V# that only the shader knows: a buffer that starts at the access and ends where the range check does.
    /// An access may not leave a swizzled element that is larger than a dword, so its dwords lie evenly apart.
    fn spread_place(&mut self, base: [Value; 2], operands: &Operands, extent: Extent) -> Place {
        let record = self.record(operands);
        let ([offset, position, byte], b) = (self.locate_dword(&record, operands, 0), &mut *self.b);
        let (mut spread, is_dword) = (Value::ZERO, b.eq(record.in_element, 3));
        if extent.units > 1 {
            spread = b.select(is_dword, record.group, 0);
        }
        let [in_record, in_bytes] = [(record.stride, offset), (record.records, byte)].map(|(end, start)| {
            let passed = b.umin(end, start);
            let left = b.sub(end, passed);
            b.umin(left, MOST_SLACK)
        });
        // Rounds up, since a dword is in range if its first byte is.
        let negated = b.sub(0, in_bytes);
        let negated = b.sar(negated, spread);
        let (mut size, all) = (b.sub(0, negated), b.constant(extent.bytes));
        for ((chosen, holds), allowed) in record.checks.into_iter().zip([all, all, in_record]) {
            let allowed = b.select(holds, allowed, 0);
            size = b.select(chosen, allowed, size);
        }
        if extent.checked_once {
            let none = b.eq(size, 0);
            size = b.select(none, 0, all);
        }
        let [low, high] = b.add64(base, [position, Value::ZERO]);
        Place::new(Space::Global(b.op(Op::Buffer, &[low, high, size, spread])), Value::ZERO, 0)
    }
}
