//! The hardware stages: what a wave is launched with, and where its results go.

mod compute;
mod copy;
mod geometry;
mod hull;
mod interface;
mod ngg;
mod outputs;
mod pixel;
mod relay;
mod ring;
mod route;
mod source;
mod stream_out;
mod vertex;

use emu_guest::{Program, reg};
use emu_spirv::Id;

pub(crate) use self::ring::{Ring, Tags as RingTags};
use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::{Builder, Value};
use crate::job::Job;
use crate::lift::{Lifter, Reg};
use crate::translator::Translator;
use crate::{Error, HostStage, Part, WaveForm};

/// Which invocations make up a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// A workgroup of this size, cut into waves.
    Workgroup([u32; 3]),
    /// A quad of pixels is a wave with four lanes filled.
    Quad,
    /// One invocation is a wave with one lane filled.
    Single,
    /// One invocation is a wave with this many lanes filled.
    Serial(u32),
}

/// What sets one stage apart from another. The lifter may start over, so `launch` resets what lifting gathers.
pub(crate) trait Abi {
    fn shape(&self) -> Shape;

    /// The waves that one invocation runs by turns. Each is launched.
    fn turns(&self) -> u32 {
        1
    }

    /// The bytes of the private arrays that the stage itself declares.
    fn own_private_bytes(&self) -> u32 {
        0
    }

    /// The cheapest form to try, given the one that the caller asks for.
    fn least_form(&self, asked: WaveForm) -> WaveForm {
        asked
    }

    /// Fills the registers that a wave starts with. EXEC starts as the lanes that the shape fills.
    fn launch(&mut self, lifter: &mut Lifter<'_, '_>) -> Result;

    /// Lifts an export, an interpolation or a message.
    fn lift(&mut self, _: &mut Lifter<'_, '_>) -> Result {
        Err(unsupported("this instruction in this stage"))
    }

    /// Does what is left to do when a wave ends.
    fn end(&mut self, _: &mut Lifter<'_, '_>) -> Result {
        Ok(())
    }

    /// Looks at the whole function, and may change it, before the passes do.
    fn finish(&mut self, _: &mut Builder, _: &mut Job<'_>) -> Result {
        Ok(())
    }

    /// Emits an operation whose owner is the stage.
    fn emit(&mut self, _: &mut Emitter<'_, '_>, _: Value) -> Result {
        Err(unsupported("a stage's input in this stage"))
    }

    /// Emits what an invocation does last.
    fn before_return(&mut self, _: &mut Emitter<'_, '_>) -> Result {
        Ok(())
    }

    /// Declares the entry point, once its code is emitted.
    fn declare(&mut self, emitter: &mut Emitter<'_, '_>, main: Id) -> Result<HostStage>;
}

/// Translates each program of a part.
pub(crate) fn translate(translator: &mut Translator, job: &mut Job<'_>) -> Result<(), Error> {
    let (isa, registers) = (job.guest.isa, job.guest.registers);
    match job.shader.part {
        Part::Compute => {
            if isa.is_rdna() {
                job.flag(reg::COMPUTE_DISPATCH_INITIATOR::CS_W32_EN);
            }
            let mut compute = compute::Compute::new(job);
            translator.compile(job, Program::of_dispatch(isa, registers), &mut compute)
        }
        Part::Geometry => route::translate(translator, job),
        Part::Pixel => pixel::translate(translator, job),
    }
}

impl Lifter<'_, '_> {
    /// A field of RSRC2 that lies at the same place in every stage.
    pub fn rsrc2(&mut self, field: emu_guest::Field) -> u32 {
        self.job.field(emu_guest::Field { dword: self.program.rsrc2, ..field })
    }

    /// Fills the user SGPRs, and returns the first SGPR after them.
    pub fn load_user_data(&mut self) -> u32 {
        let (program, first) = (self.program, self.program.first_user_sgpr());
        let wide = self.isa.is_rdna() && program.stage != emu_guest::Stage::Cs;
        let mask = reg::rsrc2::USER_SGPR.mask() | if wide { reg::rsrc2::USER_SGPR_MSB.mask() } else { 0 };
        let count = program.user_sgprs(self.isa, self.job.register(program.rsrc2, mask));
        let address = program.user_data_address().into_iter().flat_map(|offset| [(0, offset), (1, offset + 1)]);
        for (sgpr, offset) in address.chain((0..count).map(|index| (first + index, program.user_data + index))) {
            let value = self.b.register(offset);
            self.set(Reg::sgpr(sgpr), value);
        }
        if program.merged {
            // A program in two pieces jumps here at the end of its first.
            let second = self.address_in(program.stage.pgm_lo());
            self.pass_scalars(6, second);
        }
        first + count
    }
}
