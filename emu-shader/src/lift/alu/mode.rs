//! The float mode, and where the host cannot follow it.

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

/// The mode that the last float instruction ran in, so that it is checked only when it changes.
#[derive(Default)]
pub(in crate::lift) struct Modes {
    pub(super) current: Mode,
    register: Value,
    /// A bit for each format that has been checked in this mode.
    checked: u8,
}

impl Lifter<'_, '_> {
    /// Call before computing in a format. Refuses or reports what the host cannot do.
    #[inline]
    pub(super) fn enter_format(&mut self, format: Format) -> Result {
        if self.modes.register == self.get(Reg::MODE) && self.modes.checked >> format as u8 & 1 != 0 {
            return Ok(());
        }
        self.check_mode(format)
    }

    #[cold]
    fn check_mode(&mut self, format: Format) -> Result {
        let (register, host) = (self.get(Reg::MODE), self.job.host);
        if self.modes.register != register {
            let current = self.b.as_const(register).map(Mode).unwrap_or_else(|| {
                self.approximate("a float mode that is computed at run time is taken to be the usual one");
                Mode::USUAL
            });
            self.modes = Modes { current, register, checked: 0 };
        }
        let mode = self.modes.current;
        if format == Format::Double && !host.float64 {
            return Err(host_lacks("shaderFloat64"));
        }
        if mode.field(0, format) != 0 {
            self.approximate("results are rounded to nearest, whatever the rounding mode");
        }
        if format == Format::Single {
            let launch = self.initial_mode();
            let launch = Mode(self.b.as_const(launch).unwrap_or_default());
            let denormals = mode.field(4, format);
            let followed = denormals == 0 && host.flush_denormals || denormals == 3 && host.keep_denormals;
            if !followed || denormals != launch.field(4, format) {
                self.approximate("f32 denormals are flushed or kept as the host chooses");
            }
        }
        self.modes.checked |= 1 << format as u8;
        Ok(())
    }
}
