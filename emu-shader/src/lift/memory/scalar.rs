//! Scalar memory instructions.

use emu_guest::BufferDescriptor as Descriptor;
use emu_isa::{Op as Guest, Operand, ScalarMemory, Type};

use super::Usage;
use super::place::{Place, Space};
use super::transfer::{Action, Transfer};
use crate::error::{Result, unsupported};
use crate::ir::{Op, Value};
use crate::lift::Lifter;
use crate::stage::Shape;

impl Lifter<'_, '_> {
    pub(super) fn scalar_memory(&mut self, fields: ScalarMemory) -> Result {
        match self.inst.op {
            Guest::s_dcache_inv | Guest::s_dcache_inv_vol | Guest::s_gl1_inv => self.written.visible = true,
            Guest::s_dcache_wb | Guest::s_dcache_discard | Guest::s_dcache_discard_x2 => {}
            Guest::s_atc_probe | Guest::s_atc_probe_buffer => {}
            Guest::s_memtime | Guest::s_memrealtime => {
                // A clock that stands still would hang a loop that waits on it.
                let now = self.b.op(Op::Clock, &[]);
                self.approximate("the clock counts its own readings");
                self.write_pair(self.inst.dst, [now, Value::ZERO]);
            }
            Guest::s_get_waveid_in_workgroup => {
                let grouped = matches!(self.shape, Shape::Workgroup(_));
                let wave = if grouped { self.b.op(Op::WaveId, &[]) } else { Value::ZERO };
                self.write(self.inst.dst, 0, wave);
            }
            _ => return self.scalar_access(fields),
        }
        Ok(())
    }

    fn scalar_access(&mut self, fields: ScalarMemory) -> Result {
        let number = self.opcode();
        let to_scratch = matches!(number, 0x05..=0x07 | 0x15..=0x17);
        let transfer = match number {
            0x05..=0x07 => Some(Transfer::new(Action::Load, 4 << (number - 0x05))),
            0x15..=0x17 => Some(Transfer::new(Action::Store, 4 << (number - 0x15))),
            0x00..=0x04 | 0x08..=0x0c => Some(Transfer::new(Action::Load, 4 << (number & 7))),
            0x10..=0x12 | 0x18..=0x1a => Some(Transfer::new(Action::Store, 4 << (number & 7))),
            // These lack the fifth atomic of the other families.
            0x40.. => Transfer::of_atomic((number & 63) + u16::from(number & 31 > 3)),
            _ => None,
        };
        let transfer = transfer.ok_or_else(|| unsupported("this instruction"))?;
        let [base, register, source, _] = self.inst.src;
        let register = if register == Operand::None { Value::ZERO } else { self.read(register, Type::B32) };
        // The scratch forms go by pointer too, but their register counts in units of 64 bytes.
        let register = if to_scratch { self.b.shl(register, 6) } else { register };
        let (data, mut results) = (self.read_data(transfer, source), [Value::UNDEF; 16]);
        let results = &mut results[..transfer.bytes as usize / 4];
        if self.inst.op.signature().src[0] == Type::B64 {
            let place = self.scalar_pointer(base, register, fields.offset)?;
            self.scalar_transfer(transfer, Place { coherent: fields.policy.glc, ..place }, data, results);
        } else {
            let offset = self.b.add(register, fields.offset as u32);
            for (valid, words) in self.buffer_descriptors(base, Usage::Scalar)? {
                let place = Place::new(Space::Global(self.scalar_buffer(words)?), offset, 0);
                self.scalar_transfer(transfer, Place { valid, coherent: fields.policy.glc, ..place }, data, results);
            }
        }
        (0..).zip(results).for_each(|(index, result)| self.write(self.inst.dst, index, *result));
        Ok(())
    }

    fn scalar_buffer(&mut self, words: [Value; 4]) -> Result<Value> {
        if let Some(bits) = self.fixed_bits(words[1], Descriptor::STRIDE.mask())? {
            return Ok(self.whole_buffer(words, Descriptor::STRIDE.of(bits)));
        }
        let stride = self.b.field(&words, Descriptor::STRIDE);
        let unit = self.b.umax(stride, 1);
        let (low, high) = (self.b.mul(words[2], unit), self.b.op(Op::UMulHi, &[words[2], unit]));
        let fits = self.b.eq(high, 0);
        let size = self.b.select(fits, low, Value::ONES);
        Ok(self.b.op(Op::Buffer, &[words[0], words[1], size]))
    }

    fn scalar_pointer(&mut self, base: Operand, register: Value, immediate: i64) -> Result<Place> {
        let mut pointer = self.read_pair(base, Type::B64);
        let (mut fixed, mut distance) = (self.b.constant(immediate as u32), Value::ZERO);
        if immediate < 0 {
            (pointer, fixed) = (self.b.add64(pointer, [fixed, Value::ONES]), Value::ZERO);
        }
        if !pointer.iter().all(|&half| self.b.is_planned(half)) {
            self.wait_for_loops(&pointer)?;
            let split = self.split_pointer(pointer).or_else(|| self.split_signed(pointer));
            (pointer, distance) = split.or_else(|| self.split_advancing(pointer)).unwrap_or((pointer, distance));
        }
        let varies = distance != Value::ZERO || !self.b.is_planned(register);
        if varies && fixed != Value::ZERO && self.starts_unmapped(pointer) {
            (pointer, fixed) = (self.b.add64(pointer, [fixed, Value::ZERO]), Value::ZERO);
        }
        let offset = self.add_offsets(register, fixed);
        let offset = self.add_offsets(distance, offset);
        Ok(Place::new(Space::Global(self.b.op(Op::Buffer, &[pointer[0], pointer[1], Value::ONES])), offset, 0))
    }

    /// Where the place is valid, replaces `results` by what is loaded. EXEC plays no part.
    fn scalar_transfer(
        &mut self,
        transfer: Transfer,
        place: Place,
        (data, count): ([Value; 4], usize),
        results: &mut [Value],
    ) {
        let (whole, mut loaded) = (Place { valid: Value::TRUE, ..place }, [Value::UNDEF; 16]);
        if transfer.action == Action::Load {
            self.scalar_load(whole, &mut loaded[..results.len()]);
        } else {
            self.written.visible = true;
            let launched = self.b.launched();
            let lanes = self.b.both(launched, place.valid);
            match transfer.action {
                Action::Atomic(atomic) => {
                    loaded[..2].copy_from_slice(&self.atomic_once(
                        lanes,
                        &whole,
                        atomic,
                        transfer.bytes,
                        &data[..count],
                    ));
                }
                _ => self.store(lanes, &Place { coherent: false, ..whole }, transfer.bytes, &data),
            }
        }
        for (result, dword) in results.iter_mut().zip(loaded) {
            *result = if *result == Value::UNDEF { dword } else { self.b.select(place.valid, dword, *result) };
        }
    }

    /// A load that may see this draw's own stores is like a vector one. Any other is the same all through the draw.
    fn scalar_load(&mut self, place: Place, dwords: &mut [Value]) {
        let Space::Global(handle) = place.space else { return };
        let is_written = (place.coherent || self.written.visible)
            && self.may_be_written(handle, place.address, 4 * dwords.len() as u32);
        if is_written || place.coherent && dwords.len() < 4 {
            for (offset, part) in (0..).step_by(16).zip(dwords.chunks_mut(4)) {
                let loaded = self.load(&Place { offset, coherent: true, ..place }, 4 * part.len() as u32);
                part.copy_from_slice(&loaded[..part.len()]);
            }
        } else {
            let loaded = self.b.op_with(Op::ScalarLoad, dwords.len() as u32, &[handle, place.address]);
            (0..).zip(dwords).for_each(|(index, dword)| *dword = self.b.extract(loaded, index));
        }
    }
}
