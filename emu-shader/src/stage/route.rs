//! Chooses the host stages for a draw's work before the rasterizer.

use emu_guest::reg::VGT_SHADER_STAGES_EN as stages;
use emu_guest::{Program, Stage};

use super::source::Source;
use super::vertex::{Role, Vertex};
use super::{geometry, hull, ngg};
use crate::Error;
use crate::error::unsupported;
use crate::job::Job;
use crate::translator::Translator;

impl Job<'_> {
    /// The program of a stage before the rasterizer. The code then depends on its wave size.
    pub(super) fn program(&mut self, stage: Stage) -> Program {
        if self.guest.isa.is_rdna() {
            self.flag(stage.wave32_flag());
        }
        Program::new(self.guest.isa, self.guest.registers, stage)
    }
}

pub(super) fn translate(translator: &mut Translator, job: &mut Job<'_>) -> Result<(), Error> {
    let source = if job.flag(stages::HS_EN) { hull::translate(translator, job)? } else { Source::Draw };
    let (has_geometry, is_ngg) = (job.flag(stages::GS_EN), job.guest.isa.is_rdna() && job.flag(stages::PRIMGEN_EN));
    let program = job.program(if is_ngg { Stage::Gs } else { Stage::Vs });
    if is_ngg && job.flag(stages::GS_FAST_LAUNCH) {
        return Err(translator.refuse(job, program, unsupported("a mesh program (GS_FAST_LAUNCH)")));
    } else if !has_geometry {
        let (before, mut vertex) = (job.checkpoint(), Vertex::new(&source, Role::Raster));
        match translator.compile(job, program, &mut vertex) {
            Err(_) if vertex.needs_primitive => job.restart(before),
            outcome => return outcome,
        }
    } else if !is_ngg {
        return geometry::translate(translator, job, &source);
    }
    ngg::translate(translator, job, program, &source, has_geometry)
}
