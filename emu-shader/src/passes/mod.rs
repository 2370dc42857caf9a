//! From the guest's waves to the host's invocations.

mod phis;
mod schedule;

pub use phis::remove_needless_phis;
pub use schedule::Schedule;

use crate::WaveForm;
use crate::error::Result;
use crate::ir::Builder;
use crate::job::Job;
use crate::stage::Shape;

/// How the waves of one program run.
#[derive(Clone, Copy)]
pub(crate) struct Waves {
    pub shape: Shape,
    pub form: WaveForm,
    /// The invocations of one wave, in any form but lanes.
    pub width: u32,
    /// The lanes that one invocation carries. Lane `k * width + n` is the `k`th of invocation `n`.
    pub carried: u32,
    /// The guest instruction that ruled out lane form, and why.
    pub reason: Option<(u32, &'static str)>,
}

#[derive(Default)]
pub(crate) struct Passes {
    pub schedule: Schedule,
}

impl Passes {
    pub fn run(&mut self, b: &mut Builder, _: &mut Job<'_>, shape: Shape) -> Result<Waves> {
        remove_needless_phis(b);
        self.schedule.run(b);
        Ok(Waves { shape, form: WaveForm::Lane, width: 1, carried: 1, reason: None })
    }
}
