//! Scalar memory instructions.

use emu_guest::BufferDescriptor as Descriptor;
use emu_isa::{Op as Guest, Operand, ScalarMemory, Type};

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
        let transfer = match number {
            0x00..=0x04 | 0x08..=0x0c => Some(Transfer::new(Action::Load, 4 << (number & 7))),
            0x10..=0x12 | 0x18..=0x1a => Some(Transfer::new(Action::Store, 4 << (number & 7))),
            // These lack the fifth atomic of the other families.
            0x40.. => Transfer::of_atomic((number & 63) + u16::from(number & 31 > 3)),
            _ => None,
        };
        let transfer = transfer.ok_or_else(|| unsupported("a scalar access to scratch"))?;
        let (handle, offset) = self.scalar_address(fields)?;
        if transfer.action == Action::Load {
            self.scalar_load(handle, offset, transfer.bytes / 4, fields.policy.glc);
            return Ok(());
        }
        self.written.visible = true;
        let (place, lanes) = (Place::new(Space::Global(handle), offset, 0), self.b.launched());
        let (data, count) = self.read_data(transfer, self.inst.src[2]);
        if let Action::Atomic(atomic) = transfer.action {
            let [low, high] = self.atomic_once(lanes, &place, atomic, transfer.bytes, &data[..count]);
            self.write_loaded(transfer, 0, [low, high, Value::ZERO, Value::ZERO]);
        } else {
            self.store(lanes, &place, transfer.bytes, &data);
        }
        Ok(())
    }

    /// The buffer, and the offset in it.
    fn scalar_address(&mut self, fields: ScalarMemory) -> Result<(Value, Value)> {
        let [base, register, ..] = self.inst.src;
        let register = if register == Operand::None { Value::ZERO } else { self.read(register, Type::B32) };
        if self.inst.op.signature().src[0] != Type::B64 {
            let words = self.buffer_descriptor(base)?;
            let size = match self.fixed_bits(words[1], Descriptor::STRIDE.mask())? {
                Some(bits) => self.span(words[2], Descriptor::STRIDE.of(bits)),
                None => {
                    let stride = self.b.field(&words, Descriptor::STRIDE);
                    let unit = self.b.umax(stride, 1);
                    let (low, high) = (self.b.mul(words[2], unit), self.b.op(Op::UMulHi, &[words[2], unit]));
                    let fits = self.b.eq(high, 0);
                    self.b.select(fits, low, Value::ONES)
                }
            };
            return Ok((
                self.b.op(Op::Buffer, &[words[0], words[1], size]),
                self.b.add(register, fields.offset as u32),
            ));
        }
        let mut pointer = self.read_pair(base, Type::B64);
        self.wait_for_loops(&pointer)?;
        let mut offset = self.b.constant(fields.offset as u32);
        if fields.offset < 0 {
            (pointer, offset) = (self.b.add64(pointer, [offset, Value::ONES]), Value::ZERO);
        }
        offset = self.add_offsets(register, offset);
        if let Some((base, distance)) = self.split_pointer(pointer) {
            (pointer, offset) = (base, self.add_offsets(distance, offset));
        }
        Ok((self.b.op(Op::Buffer, &[pointer[0], pointer[1], Value::ONES]), offset))
    }

    fn scalar_load(&mut self, handle: Value, offset: Value, dwords: u32, coherent: bool) {
        let base = self.b.arg(handle, 0);
        if (coherent || self.written.visible) && self.written.bases.contains(&base) || coherent && dwords < 4 {
            for first in (0..dwords).step_by(4) {
                let place = Place { coherent: true, ..Place::new(Space::Global(handle), offset, 4 * first) };
                let transfer = Transfer::new(Action::Load, 4 * dwords.min(4));
                let loaded = self.load(&place, transfer.bytes);
                self.write_loaded(transfer, first, loaded);
            }
            return;
        }
        let loaded = self.b.op_with(Op::ScalarLoad, dwords, &[handle, offset]);
        for index in 0..dwords {
            let dword = self.b.extract(loaded, index);
            self.write(self.inst.dst, index, dword);
        }
    }
}
