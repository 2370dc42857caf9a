//! The float mode, and where the host cannot follow it.

use emu_isa::{Isa, Op as Guest};

use super::floats::Format;
use crate::error::{Result, host_lacks};
use crate::ir::Value;
use crate::lift::{Lifter, Reg};

/// The bits of the MODE register.
#[derive(Clone, Copy, Default)]
pub(super) struct Mode(u32);

impl Mode {
    /// Round to nearest, f32 denormals flushed, others kept, DX10 clamp on and IEEE off.
    const USUAL: Self = Self(0x1c0);

    /// Some opcodes treat denormals in their own way, whatever the register says.
    #[inline]
    fn of(self, op: Guest, isa: Isa) -> Self {
        use Guest::*;
        Self(match op {
            v_mad_f32 | v_mac_f32 | v_madmk_f32 | v_madak_f32 | v_mad_legacy_f32 | v_mac_legacy_f32 => self.0 & !0x30,
            v_rcp_f32 | v_rcp_iflag_f32 | v_rcp_clamp_f32 | v_rcp_legacy_f32 | v_sqrt_f32 => self.0 & !0x30,
            v_rsq_f32 | v_rsq_clamp_f32 | v_rsq_legacy_f32 | v_exp_f32 | v_exp_legacy_f32 => self.0 & !0x30,
            v_log_f32 | v_log_clamp_f32 | v_log_legacy_f32 => self.0 & !0x30,
            v_div_fmas_f32 | v_div_fmas_f64 => self.0 | 0x50,
            v_mad_f16 => self.0 & !0xc0,
            v_cvt_f16_f32 | v_cvt_f32_f16 | v_cvt_pkrtz_f16_f32 if !isa.is_rdna() => self.0 | 0xc0,
            _ => self.0,
        })
    }

    fn field(self, first: u32, format: Format) -> u32 {
        self.0 >> (first + if format == Format::Single { 0 } else { 2 }) & 3
    }

    pub fn keeps_denormal_sources(self, format: Format) -> bool {
        self.field(4, format) & 1 != 0
    }

    pub fn keeps_denormal_results(self, format: Format) -> bool {
        self.field(4, format) & 2 != 0
    }

    /// Whether the clamp modifier turns a NaN into 0.
    pub fn clamps_nan(self) -> bool {
        self.0 & 1 << 8 != 0
    }

    pub fn is_ieee(self) -> bool {
        self.0 & 1 << 9 != 0
    }
}

/// The float mode, which is checked against the host only when it changes.
#[derive(Default)]
pub(in crate::lift) struct Modes {
    /// That of the instruction being lifted.
    pub(super) current: Mode,
    /// The module keeps f32 denormals, so an instruction that flushes them must do it itself.
    pub(super) host_keeps_singles: bool,
    register: Value,
    set: Mode,
    /// A bit for each format that has been checked in this mode.
    checked: u8,
    reported_precision: bool,
}

impl Lifter<'_, '_> {
    /// Call before computing in a format. Refuses or reports what the host cannot do.
    #[inline(always)]
    pub(super) fn enter_format(&mut self, format: Format) -> Result {
        if self.modes.register != self.get(Reg::MODE) || self.modes.checked >> format as u8 & 1 == 0 {
            self.check_mode(format)?;
        }
        self.modes.current = self.modes.set.of(self.inst.op, self.isa);
        Ok(())
    }

    /// Whether an f32 operation needs nothing from the mode that an earlier one has not seen to.
    #[inline]
    pub(super) fn has_plain_singles(&self) -> bool {
        let modes = &self.modes;
        modes.register == self.get(Reg::MODE)
            && modes.checked >> Format::Single as u8 & 1 != 0
            && !modes.host_keeps_singles
    }

    #[cold]
    fn check_mode(&mut self, format: Format) -> Result {
        let (register, host, launch) = (self.get(Reg::MODE), self.job.host, self.initial_mode());
        let launch = self.b.as_const(launch).map_or(Mode::USUAL, Mode);
        if self.modes.register != register {
            let set = self.b.as_const(register).map(Mode).unwrap_or_else(|| {
                self.approximate("a float mode that is known only at run time is taken to be the one at launch");
                launch
            });
            let host_keeps_singles = host.keep_denormals && launch.field(4, Format::Single) == 3;
            self.modes = Modes { set, host_keeps_singles, register, checked: 0, ..self.modes };
        }
        self.modes.checked |= 1 << format as u8;
        let (mode, denormals) = (self.modes.set, self.modes.set.field(4, format));
        if mode.field(0, format) != 0 {
            self.approximate("results are rounded to nearest, whatever the rounding mode");
        }
        let host_flushes = host.flush_denormals && launch.field(4, format) == 0;
        match format {
            Format::Half if mode.0 & 1 << 23 != 0 => self.approximate("f16 results overflow, whatever the mode"),
            Format::Single if !(self.modes.host_keeps_singles || host_flushes && denormals == 0) => {
                self.approximate("f32 denormals are flushed or kept as the host chooses");
            }
            Format::Double if !host.float64 => return Err(host_lacks("shaderFloat64")),
            Format::Double if !host.keep_wide_denormals => {
                self.approximate("f64 denormals are flushed or kept as the host chooses");
            }
            _ => {}
        }
        Ok(())
    }

    /// Vulkan allows these functions a larger error than the guest's.
    pub(super) fn report_precision(&mut self) {
        if !std::mem::replace(&mut self.modes.reported_precision, true) {
            self.approximate("exp, log, sin and cos have the host's precision");
        }
    }
}
