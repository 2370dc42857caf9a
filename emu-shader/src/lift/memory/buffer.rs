//! MUBUF and MTBUF instructions.

use emu_guest::{BufferDescriptor as Descriptor, Format, Select};
use emu_isa::{Buffer, Family, Op as Guest};
use smallvec::smallvec;

use super::Usage;
use super::descriptor::{Extent, Operands, Places};
use super::format::Element;
use super::place::{Place, Space};
use super::transfer::{Action, Half, Transfer};
use crate::error::{Result, unsupported};
use crate::ir::{Op, Value};
use crate::lift::Lifter;

/// DST_SEL with each channel in its own component.
const IDENTITY: u32 = 0o7654;

/// What a formatted instruction moves.
#[derive(Clone, Copy)]
struct Components {
    stores: bool,
    count: u32,
    /// Where the first is. Those of 16 bits lie two to a register.
    half: Half,
}

impl Components {
    fn of_opcode(family: Family, number: u16) -> Option<Self> {
        let half = match (family, number) {
            (_, 0..=7) => Half::Both,
            (Family::Mtbuf, _) | (_, 0x80..) => Half::Low,
            (_, 0x26 | 0x27) => return Some(Self { stores: number == 0x27, count: 1, half: Half::High }),
            _ => return None,
        };
        Some(Self { stores: number & 4 != 0, count: u32::from(number & 3) + 1, half })
    }

    /// The register of a component, and its part of that.
    fn register(self, component: u32) -> (u32, Half) {
        match self.half {
            Half::Low => (component / 2, [Half::Low, Half::High][component as usize % 2]),
            half => (component, half),
        }
    }
}

impl Lifter<'_, '_> {
    pub(super) fn buffer_memory(&mut self, fields: Buffer) -> Result {
        match self.inst.op {
            // The first cache serves one workgroup, and a barrier orders what that does.
            Guest::buffer_gl0_inv => return Ok(()),
            Guest::buffer_wbinvl1 | Guest::buffer_wbinvl1_vol | Guest::buffer_gl1_inv => {
                self.b.op(Op::Fence, &[self.active]);
                return Ok(());
            }
            _ => {}
        }
        let (active, number) = (self.active, self.opcode());
        let components = Components::of_opcode(self.inst.op.family(), number);
        let usage = if components.is_some() { Usage::Formatted } else { Usage::Raw };
        for (when, descriptor) in self.buffer_descriptors(self.inst.src[1], usage)? {
            self.active = self.b.both(active, when);
            self.buffer_access(fields, descriptor, number, components)?;
        }
        self.active = active;
        Ok(())
    }

    fn buffer_access(
        &mut self,
        fields: Buffer,
        descriptor: [Value; 4],
        number: u16,
        components: Option<Components>,
    ) -> Result {
        let operands = self.buffer_operands(fields, descriptor);
        let written = match components {
            Some(components) => self.formatted(fields, &operands, components)?,
            None => {
                let transfer = Transfer::of_vector_opcode(number).ok_or_else(|| unsupported("this instruction"))?;
                self.unformatted(fields, &operands, transfer)?
            }
        };
        if fields.tfe && written != 0 {
            // The status says that all memory is resident.
            self.write(self.inst.dst, written, Value::ZERO);
        }
        Ok(())
    }

    fn places(&mut self, fields: Buffer, operands: &Operands, extent: Extent, loads: bool) -> Result<Places> {
        let mut places = if fields.addr64 {
            let base = [operands.descriptor[0], self.b.field(&operands.descriptor, Descriptor::BASE_HI)];
            let base = self.b.add64(base, [operands.scalar_offset, Value::ZERO]);
            let vector = [0, 1].map(|half| self.dword(self.inst.src[0], half));
            smallvec![match vector {
                [distance, Value::ZERO] => self.pointer_place(base, distance, operands.immediate),
                _ => {
                    let pointer = self.b.add64(vector, base);
                    self.pointer_place(pointer, Value::ZERO, operands.immediate)
                }
            }]
        } else {
            self.buffer_places(operands, extent)?
        };
        for place in &mut places {
            // GCN drops the lowest bits of the address, unless the access is formatted.
            place.unaligned = extent.checked_once || self.isa.is_rdna();
            place.coherent = loads && fields.policy.glc;
        }
        Ok(places)
    }

    /// Returns the number of registers that it loaded.
    fn unformatted(&mut self, fields: Buffer, operands: &Operands, transfer: Transfer) -> Result<u32> {
        let loads = matches!(transfer.action, Action::Load | Action::LoadSigned);
        let extent = Extent { bytes: transfer.bytes, units: transfer.units(), checked_once: false };
        let places = self.places(fields, operands, extent, loads)?;
        let loaded = self.perform(transfer, &places, self.inst.src[3]);
        if fields.lds && loads {
            self.forward_to_lds(operands.immediate, loaded[0]);
        } else if transfer.action != Action::Store {
            self.write_loaded(transfer, 0, loaded);
        }
        Ok(if loads { transfer.units() } else { 0 })
    }

    /// Returns the number of registers that it loaded.
    fn formatted(&mut self, fields: Buffer, operands: &Operands, components: Components) -> Result<u32> {
        let last = operands.descriptor[3];
        let (element, selects) = if self.inst.op.family() == Family::Mtbuf {
            (Element::fixed(Format::of_instruction(self.isa, fields.format.into())), self.b.constant(IDENTITY))
        } else if let Some(bits) = self.fixed_bits(last, Descriptor::FORMAT.mask() | Select::ALL.mask())? {
            (Element::fixed(Format::of_buffer(self.isa, Descriptor::FORMAT.of(bits))), self.b.constant(bits))
        } else {
            (Some(self.element_at_run_time(last)), last)
        };
        let mut values = [Value::ZERO; 4];
        if let Some(element) = element {
            let bytes = element.most_bytes();
            let extent = Extent { bytes, units: bytes.div_ceil(4), checked_once: true };
            let places = self.places(fields, operands, extent, !components.stores)?;
            if components.stores {
                self.store_element(&places, element, selects, components);
            } else {
                values = self.load_element(&places, element, selects, components)?;
            }
        }
        if components.stores {
            return Ok(0);
        } else if fields.lds {
            self.forward_to_lds(operands.immediate, values[0]);
            return Ok(0);
        }
        for component in 0..components.count {
            let (register, half) = components.register(component);
            self.write_half(register, half, values[component as usize]);
        }
        Ok(components.register(components.count - 1).0 + 1)
    }

    fn load_element(
        &mut self,
        places: &[Place],
        element: Element,
        selects: Value,
        components: Components,
    ) -> Result<[Value; 4]> {
        let (valid, bytes) = (places[0].valid, element.most_bytes());
        let unchecked: Places = places.iter().map(|&place| Place { valid: Value::TRUE, ..place }).collect();
        let stored = self.gather(&unchecked, bytes);
        let one = self.one_of(element);
        let mut channels = [None; 4];
        let mut channel = |lifter: &mut Self, index: usize| {
            *channels[index].get_or_insert_with(|| {
                let element =
                    if index == 3 && !lifter.isa.is_rdna() { lifter.with_unsigned_alpha(element) } else { element };
                let value = lifter.unpack_channel(element, &stored, index);
                // Out of range, a channel is 0 even if zero bits do not mean that.
                let zero_stays = element.keeps_zero(index);
                let valid = if zero_stays { valid } else { lifter.in_range(&places[0]) };
                if valid == Value::TRUE { value } else { lifter.b.select(valid, value, 0) }
            })
        };
        let mut values = [Value::ZERO; 4];
        for (component, value) in (0..components.count).zip(&mut values) {
            let select = match self.b.as_const(selects) {
                Some(bits) => self.b.constant(bits >> (3 * component) & 7),
                None => self.b.ubfe(selects, 3 * component, 3),
            };
            *value = self.choose(select, [0, 1, 4, 5, 6, 7], |lifter, code| match code {
                0 => Value::ZERO,
                1 => one,
                _ => channel(lifter, code as usize - 4),
            });
            if components.half != Half::Both {
                *value = self.narrow_channel(element, *value);
            }
        }
        Ok(values)
    }

    /// Whether the first byte of a place passes all range checks.
    fn in_range(&mut self, place: &Place) -> Value {
        let Space::Global(handle) = place.space else { return place.valid };
        let size = self.b.arg(handle, 2);
        if place.valid != Value::TRUE || size == Value::ONES {
            return place.valid;
        }
        let size = self.b.by_cpu(size);
        let first = self.b.add(place.address, place.offset);
        self.b.ult(first, size)
    }

    fn store_element(&mut self, places: &[Place], element: Element, selects: Value, components: Components) {
        let mut channels = [Value::ZERO; 4];
        for component in (0..components.count).rev() {
            let (register, half) = components.register(component);
            let mut value = self.dword(self.inst.src[3], register);
            if half != Half::Both {
                value = self.b.ubfe(value, if half == Half::High { 16 } else { 0 }, 16);
                value = self.widen_channel(element, value);
            }
            let select = self.b.ubfe(selects, 3 * component, 3);
            for (code, channel) in (4..).zip(&mut channels) {
                let chosen = self.b.eq(select, code);
                *channel = self.b.select(chosen, value, *channel);
            }
        }
        let packed = self.pack_element(element, channels);
        let Element::Varying { .. } = element else {
            return self.scatter(self.active, places, element.most_bytes(), &packed);
        };
        let bytes = self.element_bytes(element);
        for size in [1, 2] {
            let chosen = self.b.eq(bytes, size);
            let mask = self.b.both(self.active, chosen);
            self.store(mask, &places[0], size, &packed);
        }
        for (unit, dword) in (0..).zip(packed) {
            let whole = Place { offset: places[0].offset + 4 * unit, ..places[0] };
            let present = self.b.ult(4 * unit + 3, bytes);
            let mask = self.b.both(self.active, present);
            self.store(mask, places.get(unit as usize).unwrap_or(&whole), 4, &[dword]);
        }
    }
}
