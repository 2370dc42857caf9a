//! Scalar, buffer, flat and LDS accesses.

mod advancing;
mod buffer;
mod descriptor;
mod entries;
mod flat;
mod format;
mod lds;
mod place;
mod scalar;
mod transfer;
mod written;

use emu_isa::{Fields, Operand, Type};

pub(super) use self::entries::Usage;
pub(super) use self::format::Element;
pub(crate) use self::format::ROUNDER;
pub(super) use self::place::WRAPPED;
pub(crate) use self::place::{Place, Space};
pub(super) use self::written::Written;
use super::Lifter;
use crate::error::{Result, unsupported};
use crate::ir::Value;

/// The high dwords of the flat addresses that are in LDS and in scratch. Guest addresses have only 48 bits.
const SHARED_APERTURE: u32 = 0x1000_0000;
const PRIVATE_APERTURE: u32 = 0x2000_0000;

/// The handles of recent V#s, by their address, number of records and stride.
pub(super) type Handles = [([Value; 3], u32, Value); 8];

impl Lifter<'_, '_> {
    pub(super) fn memory(&mut self) -> Result {
        match self.inst.fields {
            Fields::ScalarMemory(fields) => self.scalar_memory(fields),
            Fields::Buffer(fields) => self.buffer_memory(fields),
            Fields::Flat(fields) => self.flat_memory(fields),
            Fields::Ds(fields) => self.data_share(fields),
            _ => Err(unsupported("this instruction")),
        }?;
        self.rings.refusal.map_or(Ok(()), |what| Err(unsupported(what)))
    }

    /// An ALU source that names memory: `lds_direct`, or the bounds of an aperture.
    pub(super) fn memory_source(&mut self, operand: Operand, ty: Type) -> [Value; 2] {
        let (low, high) = match operand {
            Operand::LdsDirect => return [self.lds_direct(), Value::ZERO],
            Operand::Special(235) => (Value::ZERO, SHARED_APERTURE),
            Operand::Special(236) => (Value::ONES, SHARED_APERTURE),
            Operand::Special(237) => (Value::ZERO, PRIVATE_APERTURE),
            Operand::Special(238) => (Value::ONES, PRIVATE_APERTURE),
            _ => return [Value::ZERO; 2],
        };
        let high = self.b.constant(high);
        if ty.dwords(self.program.wave) == 2 { [low, high] } else { [high, Value::ZERO] }
    }

    /// The opcode number. Within a family it is the same in every instruction set that has the operation, except
    /// for those that control caches.
    fn opcode(&self) -> u16 {
        self.inst.op.encoding(self.isa).map_or(u16::MAX, |(_, number)| number)
    }
}
