//! Reads the address registers of an image instruction in order.

use emu_isa::Operand;

use super::Lifter;
use crate::ir::{Op, Value};

pub(super) struct Address {
    registers: [u8; 13],
    /// How many halves of registers have been read.
    halves: usize,
    /// The lanes in which the values must be right.
    pub lanes: Value,
}

impl Address {
    pub fn new(fields: &emu_isa::Image, lanes: Value) -> Self {
        Self { registers: fields.address, halves: 0, lanes }
    }

    /// Skips the rest of a register that is half read.
    pub fn align(&mut self) {
        self.halves = self.halves.next_multiple_of(2);
    }

    /// The next dword, or the next 16 bits.
    #[inline]
    pub fn bits(&mut self, lifter: &mut Lifter<'_, '_>, narrow: bool) -> Value {
        if !narrow {
            self.align();
        }
        let (register, half) = (self.registers.get(self.halves / 2), self.halves as u32 % 2);
        self.halves += if narrow { 1 } else { 2 };
        let Some(&register) = register else { return Value::ZERO };
        let whole = lifter.read_whole(Operand::Vgpr(register));
        let value = lifter.b.narrow(whole, self.lanes);
        if narrow { lifter.b.ubfe(value, 16 * half, 16) } else { value }
    }

    #[inline]
    pub fn real(&mut self, lifter: &mut Lifter<'_, '_>, narrow: bool) -> Value {
        let bits = self.bits(lifter, narrow);
        if narrow { lifter.b.op(Op::HalfToF, &[bits]) } else { bits }
    }

    /// `count` floats, then zeros.
    #[inline]
    pub fn reals(&mut self, lifter: &mut Lifter<'_, '_>, count: usize, narrow: bool) -> [Value; 3] {
        let mut vector = [Value::ZERO; 3];
        vector[..count].iter_mut().for_each(|value| *value = self.real(lifter, narrow));
        vector
    }
}
