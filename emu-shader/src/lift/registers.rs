//! The register file, and operands read from and written to it.

use emu_isa::{Operand, Type, sreg};

use super::Lifter;
use crate::flow::Steer;
use crate::ir::Value;

/// A place in the register file: a guest register, or state that flows through the code as one does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reg(pub(super) u16);

impl Reg {
    /// A boolean for each lane.
    pub const EXEC: Self = Self(sreg::EXEC_LO as u16);
    /// A boolean.
    pub const SCC: Self = Self(128);
    /// A boolean: vector instructions are skipped.
    pub const VSKIP: Self = Self(129);
    /// The MODE hardware register.
    pub const MODE: Self = Self(130);
    pub const M0: Self = Self(sreg::M0 as u16);
    const STEER: u16 = 131;
    const STAGE: u16 = 134;
    pub(super) const FIRST_VGPR: u16 = 144;
    pub(super) const COUNT: usize = Self::FIRST_VGPR as usize + 256;

    pub const fn sgpr(number: u32) -> Self {
        Self(number as u16 % 128)
    }

    pub const fn vgpr(number: u32) -> Self {
        Self(Self::FIRST_VGPR + number as u16 % 256)
    }

    /// One of ten places for a stage's own state. Set it at launch.
    pub const fn stage(number: u16) -> Self {
        Self(Self::STAGE + number)
    }

    pub(super) const fn steer(steer: Steer) -> Self {
        Self(Self::STEER + steer as u16)
    }

    /// Whether it always holds the same value in all lanes.
    pub(super) const fn is_scalar(self) -> bool {
        self.0 < Self::STAGE && self.0 != Self::EXEC.0
    }
}

impl Lifter<'_, '_> {
    /// A register in all lanes.
    #[inline(always)]
    pub fn get(&self, register: Reg) -> Value {
        self.registers.get(usize::from(register.0)).copied().unwrap_or(Value::UNDEF)
    }

    /// Sets a register in all lanes. For EXEC, use [`Self::set_exec`].
    #[inline(always)]
    pub fn set(&mut self, register: Reg, value: Value) {
        let index = usize::from(register.0);
        if index >= self.registers.len() {
            self.make_room(index);
        }
        self.registers[index] = value;
    }

    #[cold]
    fn make_room(&mut self, index: usize) {
        self.registers.resize((index + 1).next_multiple_of(8), Value::UNDEF);
    }

    pub fn exec(&self) -> Value {
        self.get(Reg::EXEC)
    }

    pub fn set_exec(&mut self, mask: Value) {
        let present = self.b.present();
        self.absent_are_blank = self.absent_are_blank && present != Value::TRUE && self.b.within(mask, present);
        self.set(Reg::EXEC, mask);
        self.update_active();
    }

    pub(super) fn update_active(&mut self) {
        self.active = match self.get(Reg::VSKIP) {
            Value::FALSE => self.exec(),
            skipped => self.b.without(self.exec(), skipped),
        };
        self.writes_whole = match () {
            () if !self.shared.is_empty() => Value::ZERO,
            () if self.absent_are_blank && !self.in_loop && self.active != Value::TRUE => self.b.present(),
            () => Value::TRUE,
        };
    }

    /// A 32-bit or narrower source. A VGPR's value is right only in the active lanes.
    #[inline(always)]
    pub fn read(&mut self, operand: Operand, ty: Type) -> Value {
        match operand {
            Operand::Vgpr(number) => self.active_lanes(Reg::vgpr(number.into())),
            Operand::Sgpr(number @ ..sreg::EXEC_LO) => self.get(Reg::sgpr(number.into())),
            _ => self.read_other(operand, ty),
        }
    }

    #[inline(never)]
    fn read_other(&mut self, operand: Operand, ty: Type) -> Value {
        match operand {
            Operand::Int(number) => self.b.constant(number as u32),
            Operand::Sgpr(_) => self.dword(operand, 0),
            _ => self.read_special(operand, ty)[0],
        }
    }

    /// A 64-bit source, low half first.
    pub fn read_pair(&mut self, operand: Operand, ty: Type) -> [Value; 2] {
        match operand {
            Operand::Vgpr(_) | Operand::Sgpr(_) => [0, 1].map(|index| self.dword(operand, index)),
            _ => self.read_special(operand, ty),
        }
    }

    /// A VGPR, which is right only in the active lanes.
    #[inline(always)]
    pub fn active_lanes(&mut self, register: Reg) -> Value {
        self.b.narrow(self.get(register), self.active)
    }

    /// One dword of a range of registers. A VGPR's value is right only in the active lanes.
    #[inline]
    pub fn dword(&mut self, operand: Operand, index: u32) -> Value {
        match operand {
            Operand::Vgpr(first) => self.active_lanes(Reg::vgpr(u32::from(first) + index)),
            Operand::Sgpr(first) => match (u32::from(first) + index) % 128 {
                half @ 126.. => self.exec_half(half - 126),
                number => self.get(Reg::sgpr(number)),
            },
            _ => self.read_special(operand, if index == 0 { Type::B32 } else { Type::B64 })[index as usize & 1],
        }
    }

    fn exec_half(&mut self, half: u32) -> Value {
        if 32 * half < self.b.lanes {
            self.b.ballot(self.get(Reg::EXEC))[half as usize]
        } else {
            self.get(Reg::sgpr(127))
        }
    }

    fn read_special(&mut self, operand: Operand, ty: Type) -> [Value; 2] {
        if let Some(bits) = self.inst.constant(operand, ty) {
            let high = if bits >> 32 == 0 { Value::ZERO } else { self.b.constant((bits >> 32) as u32) };
            return [self.b.constant(bits as u32), high];
        }
        let condition = match operand {
            Operand::Scc => self.get(Reg::SCC),
            Operand::Vccz | Operand::Execz => {
                let mask =
                    self.read_mask(Operand::Sgpr(if operand == Operand::Vccz { sreg::VCC_LO } else { sreg::EXEC_LO }));
                let any = self.b.any(mask);
                self.b.negate(any)
            }
            _ => return self.memory_source(operand, ty),
        };
        [self.b.one_if(condition), Value::ZERO]
    }

    /// A source in all lanes, for an instruction that reads it in others than its own.
    pub fn read_whole(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Vgpr(number) => self.get(Reg::vgpr(number.into())),
            _ => self.read(operand, Type::B32),
        }
    }

    /// This lane's bit of a mask.
    pub fn read_mask(&mut self, operand: Operand) -> Value {
        if operand == Operand::Sgpr(sreg::EXEC_LO) {
            return self.exec();
        }
        let mask =
            if self.b.lanes == 64 { self.read_pair(operand, Type::B64) } else { [self.read(operand, Type::B32); 2] };
        self.b.lane_bit(mask)
    }

    /// Writes one dword of a range of registers: a VGPR in the active lanes.
    #[inline]
    pub fn write(&mut self, operand: Operand, index: u32, value: Value) {
        match operand {
            Operand::Vgpr(first) => self.write_active(Reg::vgpr(u32::from(first) + index), value),
            Operand::Sgpr(first) => match (u32::from(first) + index) % 128 {
                half @ 126.. if 32 * (half - 126) < self.b.lanes => {
                    let mut mask = self.b.ballot(self.get(Reg::EXEC));
                    mask[half as usize - 126] = value;
                    let lanes = self.b.lane_bit(mask);
                    self.set_exec(lanes);
                }
                number => self.set(Reg::sgpr(number), value),
            },
            _ => {}
        }
    }

    /// Writes a VGPR in the active lanes.
    #[inline(always)]
    pub fn write_active(&mut self, register: Reg, value: Value) {
        match self.registers.get_mut(usize::from(register.0)) {
            Some(old) if self.active == self.writes_whole => *old = value,
            _ => self.write_lanes(register, self.active, value),
        }
    }

    #[inline(never)]
    pub fn write_lanes(&mut self, register: Reg, mut mask: Value, mut value: Value) {
        if self.shared.contains(&register.0) {
            (mask, value) = self.write_of_both_halves(mask, value);
        }
        let merged = self.b.merge_lanes(mask, value, self.get(register));
        self.set(register, merged);
    }

    pub fn write_pair(&mut self, operand: Operand, halves: [Value; 2]) {
        if operand == Operand::Sgpr(sreg::EXEC_LO) && self.b.lanes == 64 {
            let lanes = self.b.lane_bit(halves);
            return self.set_exec(lanes);
        }
        self.write(operand, 0, halves[0]);
        self.write(operand, 1, halves[1]);
    }

    /// Writes a mask as it is: a vector instruction first clears the bits of its inactive lanes.
    pub fn write_mask(&mut self, operand: Operand, mask: Value) {
        match operand {
            Operand::Sgpr(sreg::EXEC_LO) => self.set_exec(mask),
            Operand::Sgpr(_) => {
                let halves = self.b.ballot(mask);
                (0..self.b.lanes / 32).for_each(|half| self.write(operand, half, halves[half as usize]));
            }
            _ => {}
        }
    }

    /// Writes the mask that a vector instruction makes: `holds` in the active lanes, and 0 in the others.
    pub fn write_vector_mask(&mut self, operand: Operand, holds: Value) {
        let mut mask = self.b.both(self.active, holds);
        if self.get(Reg::VSKIP) != Value::FALSE {
            let (skipped, old) = (self.get(Reg::VSKIP), self.read_mask(operand));
            mask = self.b.select(skipped, old, mask);
        }
        self.write_mask(operand, mask);
    }
}
