//! One translation under way: its inputs, and the shader that grows from them.

use emu_guest::{Field, Stage, reg};

use crate::error::Result;
use crate::ir::{Function, Value};
use crate::plan::{Checkpoint, Recorder};
use crate::{Approximation, Guest, Host, Options, Resource, Shader, Slot};

pub(crate) struct Job<'a> {
    /// Read it only through the methods below, which record what the code depends on.
    pub guest: Guest<'a>,
    pub host: &'a Host,
    pub options: &'a Options,
    pub recorder: Recorder,
    pub shader: Shader,
    pub images: crate::lift::ImageNotes,
}

impl Job<'_> {
    /// A field of a register, which the code then depends on.
    pub fn field(&mut self, field: Field) -> u32 {
        self.recorder.field(&self.guest, field)
    }

    pub fn flag(&mut self, field: Field) -> bool {
        self.field(field) != 0
    }

    /// Whether a field has this value. The code depends on the answer, and not on the field's other values.
    pub fn field_is(&mut self, field: Field, value: u32) -> bool {
        self.recorder.field_is(&self.guest, field, value)
    }

    /// The bits `mask` of a register, which the code then depends on.
    pub fn register(&mut self, offset: u32, mask: u32) -> u32 {
        self.recorder.register(&self.guest, offset, mask)
    }

    /// The bits `mask` of a planned value, which the code then depends on.
    pub fn guard(&mut self, function: &Function, value: Value, mask: u32) -> Result<u32> {
        self.recorder.guard(&self.guest, function, value, mask)
    }

    /// Has the plan compute a planned value at each draw.
    pub fn slot(&mut self, function: &Function, value: Value) -> Result<Slot> {
        self.recorder.slot(&self.guest, function, value)
    }

    /// A point between two programs that the translation can return to.
    pub fn checkpoint(&self) -> (Checkpoint, [usize; 5]) {
        let Shader { code, resources, push_constants, approximations, listing, .. } = &self.shader;
        let lengths = [code.len(), resources.len(), push_constants.len(), approximations.len(), listing.len()];
        (self.recorder.checkpoint(), lengths)
    }

    /// Forgets a program that could not be translated one way, before another is tried.
    pub fn restart(&mut self, (plan, [code, resources, pushed, approximations, listing]): (Checkpoint, [usize; 5])) {
        self.recorder.restart(plan);
        self.shader.code.truncate(code);
        self.shader.resources.truncate(resources);
        self.shader.push_constants.truncate(pushed);
        self.shader.approximations.truncate(approximations);
        self.shader.listing.truncate(listing);
    }

    /// The bytes of LDS that a stage's registers ask for, in those stages whose registers say.
    pub fn lds_bytes(&mut self, stage: Stage) -> Option<u32> {
        let field = match stage {
            Stage::Cs => reg::COMPUTE_PGM_RSRC2::LDS_SIZE,
            Stage::Ps => reg::SPI_SHADER_PGM_RSRC2_PS::EXTRA_LDS_SIZE,
            Stage::Gs if self.guest.isa.is_rdna() => reg::SPI_SHADER_PGM_RSRC2_GS::LDS_SIZE,
            _ => return None,
        };
        Some(512 * self.field(field))
    }

    /// Adds a resource, and returns its binding number.
    pub fn bind(&mut self, resource: Resource) -> u32 {
        self.shader.resources.push(resource);
        self.shader.resources.len() as u32 - 1
    }

    /// Reports, once for each stage and reason, that the host cannot be exact.
    pub fn approximate(&mut self, stage: Stage, pc: u32, reason: &str) {
        let known = &mut self.shader.approximations;
        if !known.iter().any(|known| known.stage == stage && known.reason == reason) {
            known.push(Approximation { stage, pc, reason: reason.into() });
        }
    }
}
