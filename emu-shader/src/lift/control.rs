//! Program control, and the hardware's own registers.

use emu_guest::{Field, reg};
use emu_isa::{Op as Guest, Operand, Type, sreg};

use super::{Lifter, Reg};
use crate::error::{Result, unsupported};
use crate::flow::Steer;
use crate::ir::{IntoValue, Op, Value, barrier};
use crate::stage::Shape;

/// The number of MODE among the hardware registers.
const MODE: u16 = 1;

impl Lifter<'_, '_> {
    /// MODE at launch: rounding and denormals in bits 7:0, DX10 clamp in bit 8 and IEEE in bit 9.
    pub(super) fn initial_mode(&mut self) -> Value {
        let mut field = |field| self.job.field(Field { dword: self.program.rsrc1, ..field });
        let mode =
            field(reg::rsrc1::FLOAT_MODE) | field(reg::rsrc1::DX10_CLAMP) << 8 | field(reg::rsrc1::IEEE_MODE) << 9;
        self.b.constant(mode)
    }

    /// Branches and ends are already in the blocks. The rest paces the hardware or talks to a debugger.
    pub(super) fn program_control(&mut self) -> Result {
        let immediate = self.inst.literal;
        match self.inst.op {
            Guest::s_barrier if self.ends_at_barrier => self.ended = true,
            Guest::s_barrier if matches!(self.shape, Shape::Workgroup(_)) => {
                self.b.op_with(Op::Barrier, barrier::LDS | barrier::GLOBAL, &[]);
            }
            Guest::s_round_mode => self.set_mode_bits(0, 4, immediate),
            Guest::s_denorm_mode => self.set_mode_bits(4, 4, immediate),
            Guest::s_code_end => return Err(unsupported("running past the end of the code")),
            Guest::s_setkill | Guest::s_sethalt if immediate & 1 != 0 => return Err(unsupported("stopping a wave")),
            _ => {}
        }
        Ok(())
    }

    /// Lifts the instruction if it is a scalar one that is not arithmetic.
    pub(super) fn scalar_control(&mut self) -> Result<bool> {
        let source = self.inst.src[0];
        match self.inst.op {
            Guest::s_getpc_b64 | Guest::s_call_b64 => self.link(),
            Guest::s_setpc_b64 | Guest::s_swappc_b64 => self.computed_jump()?,
            Guest::s_setvskip => {
                let (bits, index) = (self.read(source, Type::B32), self.read(self.inst.src[1], Type::B32));
                let index = self.b.and(index, 31);
                let bit = self.b.ubfe(bits, index, 1);
                let skipped = self.b.ne(bit, 0);
                self.set(Reg::VSKIP, skipped);
                self.update_active();
            }
            Guest::s_getreg_b32 => {
                let (offset, width) = self.mode_field()?;
                let bits = self.b.ubfe(self.get(Reg::MODE), offset, width);
                self.write(self.inst.dst, 0, bits);
            }
            Guest::s_setreg_b32 | Guest::s_setreg_imm32_b32 => self.set_hardware_register()?,
            Guest::s_subvector_loop_begin | Guest::s_subvector_loop_end => self.subvector_loop()?,
            Guest::s_version
            | Guest::s_waitcnt_vscnt
            | Guest::s_waitcnt_vmcnt
            | Guest::s_waitcnt_expcnt
            | Guest::s_waitcnt_lgkmcnt => {}
            Guest::s_rfe_b64 => return Err(unsupported("a return from a trap handler")),
            Guest::s_cbranch_g_fork | Guest::s_cbranch_i_fork | Guest::s_cbranch_join => {
                return Err(unsupported("the fork and join branch stack"));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn mode_field(&self) -> Result<(u32, u32)> {
        let (number, offset) = (self.inst.hwreg & 63, u32::from(self.inst.hwreg >> 6 & 31));
        if number != MODE {
            return Err(unsupported(format!("hardware register {number}")));
        }
        Ok((offset, (u32::from(self.inst.hwreg >> 11) + 1).min(32 - offset)))
    }

    fn set_hardware_register(&mut self) -> Result {
        /// FLAT_SCR_LO and FLAT_SCR_HI, which say where scratch is. Ours is private memory.
        const SCRATCH_BASE: [u16; 2] = [20, 21];
        if !(self.isa.is_rdna() && SCRATCH_BASE.contains(&(self.inst.hwreg & 63))) {
            let ((offset, width), bits) = (self.mode_field()?, self.read(self.inst.src[0], Type::B32));
            self.set_mode_bits(offset, width, bits);
        }
        Ok(())
    }

    fn set_mode_bits(&mut self, offset: u32, width: u32, bits: impl IntoValue) {
        let mask = Field::new(0, offset, width).mask();
        let (kept, placed) = (self.b.and(self.get(Reg::MODE), !mask), self.b.shl(bits, offset));
        let placed = self.b.and(placed, mask);
        let mode = self.b.or(kept, placed);
        self.set(Reg::MODE, mode);
    }

    /// Runs a stretch of wave64 code once for each half of EXEC, with the other half kept in an SGPR.
    fn subvector_loop(&mut self) -> Result {
        if self.b.lanes != 64 {
            return Err(unsupported("a subvector loop in wave32"));
        }
        let exec = Operand::Sgpr(sreg::EXEC_LO);
        let ([low, high], saved) = (self.read_pair(exec, Type::B64), self.read(self.inst.src[0], Type::B32));
        let b = &mut *self.b;
        let (new_exec, new_saved) = if self.inst.op == Guest::s_subvector_loop_begin {
            let (high_only, any) = (b.eq(low, 0), b.nonzero([low, high]));
            let kept = b.select(high_only, low, high);
            ([low, b.select(high_only, high, 0)], b.select(any, kept, saved))
        } else {
            let (was_low, has_high) = (b.eq(high, 0), b.ne(saved, 0));
            let repeats = b.both(was_low, has_high);
            let restored = b.select(was_low, low, saved);
            let results =
                ([b.select(repeats, 0, restored), b.select(repeats, saved, high)], b.select(repeats, low, saved));
            let jump = b.one_if(repeats);
            self.set(Reg::steer(Steer::Jump), jump);
            results
        };
        self.write(self.inst.dst, 0, new_saved);
        self.write_pair(exec, new_exec);
        Ok(())
    }
}
