//! The registers of one wave.

use std::ops::Range;

use emu_isa::{Inst, Isa, Operand, Type, WaveSize, sreg};

use crate::float::{Format, Mode, Rounding};
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::{Fault, ones};

/// The state of one wave.
#[derive(Clone, Debug)]
pub struct Wave {
    /// The guest address of the next instruction.
    pub pc: u64,
    /// Scalar registers, numbered as in [`sreg`].
    pub sgprs: [u32; 128],
    /// The 256 vector registers, each by lane.
    pub vgprs: Vec<[u32; 64]>,
    /// The scalar condition code.
    pub scc: bool,
    /// The number of lanes.
    pub size: WaveSize,
    pub(crate) isa: Isa,
    pub(crate) mode: Mode,
    /// Hardware registers that only keep what is written to them.
    pub(crate) hardware: [u32; 64],
    /// The private memory of each lane.
    pub(crate) scratch: Vec<Vec<u8>>,
    /// The vector registers in which lanes 32 apart are one and the same.
    pub(crate) shared_vgprs: Range<usize>,
    /// How many instructions it has run.
    pub(crate) clock: u64,
}

impl Wave {
    pub(crate) fn new(isa: Isa, size: WaveSize, pc: u64, mode: Mode, junk: u8) -> Self {
        let junk = u32::from_le_bytes([junk; 4]);
        let (vgprs, scratch) = (vec![[junk; 64]; 256], vec![Vec::new(); 64]);
        Self {
            pc,
            sgprs: [junk; 128],
            vgprs,
            scc: junk != 0,
            size,
            isa,
            mode,
            hardware: [0; 64],
            scratch,
            shared_vgprs: 0..0,
            clock: 0,
        }
    }

    /// The active lanes.
    pub fn exec(&self) -> u64 {
        self.pair(sreg::EXEC_LO) & ones(self.size.lanes())
    }

    /// VCC, cut to the wave's size.
    pub fn vcc(&self) -> u64 {
        self.pair(sreg::VCC_LO) & ones(self.size.lanes())
    }

    pub(crate) fn m0(&self) -> u32 {
        self.sgprs[usize::from(sreg::M0)]
    }

    /// A register past the end of the file reads as register 0.
    pub(crate) fn sgpr(&self, index: usize) -> u32 {
        *self.sgprs.get(index).unwrap_or(&self.sgprs[0])
    }

    pub(crate) fn vgpr(&self, index: usize, lane: usize) -> u32 {
        self.vgprs.get(index).unwrap_or(&self.vgprs[0])[lane]
    }

    /// A write past the end of the file is dropped.
    pub(crate) fn set_sgpr(&mut self, index: usize, value: u32) {
        if let Some(register) = self.sgprs.get_mut(index) {
            *register = value;
        }
    }

    pub(crate) fn set_vgpr(&mut self, index: usize, lane: usize, value: u32) {
        if let Some(register) = self.vgprs.get_mut(index) {
            register[lane] = value;
            if self.shared_vgprs.contains(&index) {
                register[lane ^ 32] = value;
            }
        }
    }

    pub(crate) fn pair(&self, first: u8) -> u64 {
        self.register(Operand::Sgpr(first), 2, 0) as u64
    }

    /// Dword `index` of a register operand; 0 for any other operand.
    pub(crate) fn dword(&self, operand: Operand, index: usize, lane: usize) -> u32 {
        match operand {
            Operand::Sgpr(first) => self.sgpr(usize::from(first) + index),
            Operand::Vgpr(first) => self.vgpr(usize::from(first) + index, lane),
            _ => 0,
        }
    }

    pub(crate) fn set_dword(&mut self, operand: Operand, index: usize, lane: usize, value: u32) {
        match operand {
            Operand::Sgpr(first) => self.set_sgpr(usize::from(first) + index, value),
            Operand::Vgpr(first) => self.set_vgpr(usize::from(first) + index, lane, value),
            _ => {}
        }
    }

    /// The dwords of a descriptor.
    pub(crate) fn descriptor<const N: usize>(&self, operand: Operand) -> [u32; N] {
        std::array::from_fn(|index| self.dword(operand, index, 0))
    }

    /// Up to four consecutive registers as one number.
    pub(crate) fn register(&self, operand: Operand, dwords: usize, lane: usize) -> u128 {
        (0..dwords).map(|index| u128::from(self.dword(operand, index, lane)) << (32 * index)).sum()
    }

    pub(crate) fn set_register(&mut self, operand: Operand, dwords: usize, lane: usize, value: u128) {
        for index in 0..dwords {
            self.set_dword(operand, index, lane, (value >> (32 * index)) as u32);
        }
    }

    pub(crate) fn set_mask(&mut self, operand: Operand, mask: u64) {
        self.set_register(operand, self.dwords(Type::Mask), 0, mask.into());
    }

    pub(crate) fn set_exec(&mut self, mask: u64) {
        self.set_mask(Operand::Sgpr(sreg::EXEC_LO), mask);
    }

    /// The bits of a value of this type.
    pub(crate) fn width(&self, kind: Type) -> u32 {
        match kind {
            Type::None => 0,
            Type::B16 | Type::F16 => 16,
            Type::PkB16 | Type::PkF16 | Type::B32 | Type::F32 => 32,
            Type::B64 | Type::I64 | Type::F64 => 64,
            Type::Mask => self.size.lanes(),
            Type::Dwords(count) => 32 * u32::from(count),
        }
    }

    pub(crate) fn dwords(&self, kind: Type) -> usize {
        self.width(kind).div_ceil(32) as usize
    }

    /// The whole dwords that an operand supplies, also where the type uses half of one.
    pub(crate) fn read(&self, inst: &Inst, operand: Operand, kind: Type, lane: usize) -> Result<u128, Fault> {
        let dwords = self.dwords(kind);
        let value = match operand {
            Operand::Sgpr(_) | Operand::Vgpr(_) => return Ok(self.register(operand, dwords, lane)),
            Operand::None | Operand::Null => 0,
            Operand::Int(value) => i64::from(value) as u64,
            Operand::Float(code) => inline_float(code, kind, dwords),
            Operand::Literal if kind == Type::F64 => u64::from(inst.literal) << 32,
            Operand::Literal if kind == Type::I64 => i64::from(inst.literal as i32) as u64,
            Operand::Literal => inst.literal.into(),
            Operand::Vccz => (self.vcc() == 0).into(),
            Operand::Execz => (self.exec() == 0).into(),
            Operand::Scc => self.scc.into(),
            Operand::LdsDirect => return Err(Fault::Instruction("lds_direct as this operand")),
            Operand::Special(code) => {
                let address = match code {
                    235 => SHARED_APERTURE,
                    236 => SHARED_APERTURE | ones(32),
                    237 => PRIVATE_APERTURE,
                    238 => PRIVATE_APERTURE | ones(32),
                    _ => return Err(Fault::Field("source", code.into())),
                };
                if dwords == 1 { address >> 32 } else { address }
            }
        };
        Ok((value & ones(32 * dwords as u32)).into())
    }

    /// A 32-bit operand that is the same for all lanes.
    pub(crate) fn read_scalar(&self, inst: &Inst, operand: Operand) -> Result<u32, Fault> {
        Ok(self.read(inst, operand, Type::B32, 0)? as u32)
    }
}

/// A 16-bit integer operand is given the 32-bit float, whatever the manual says.
fn inline_float(code: u8, kind: Type, dwords: usize) -> u64 {
    const INVERSE_TWO_PI: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);
    let values = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0];
    let value = values.get(usize::from(code.wrapping_sub(240))).copied().unwrap_or(INVERSE_TWO_PI);
    let format = match kind {
        Type::F16 | Type::PkF16 => Format::HALF,
        _ if dwords == 2 => Format::DOUBLE,
        _ => Format::SINGLE,
    };
    format.encode(value, Rounding::Nearest)
}
