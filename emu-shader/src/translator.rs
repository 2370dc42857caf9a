//! The order of a translation.

use std::fmt::Write;

use emu_guest::Program;

use crate::emit::{self, Emitter};
use crate::error::{ErrorKind, Fault, Result};
use crate::flow::Location;
use crate::ir::{self, Exit};
use crate::job::Job;
use crate::lift::{ImageNotes, Lifting};
use crate::passes::Passes;
use crate::plan::Recorder;
use crate::stage::{self, Abi, Shape};
use crate::{CodeHash, Error, Guest, Host, Module, Options, Part, Plan, Shader, WaveForm};

/// Translates shaders. It keeps its buffers, so keep one for each thread.
#[derive(Default)]
pub struct Translator {
    recorder: Recorder,
    images: ImageNotes,
    lifting: Lifting,
    builder: ir::Builder,
    passes: Passes,
    emitter: emit::Buffers,
    spirv: emu_spirv::Builder,
}

impl Translator {
    /// A translator with empty buffers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Translates one part of the draw or dispatch that `guest` is about to run.
    pub fn translate(
        &mut self,
        part: Part,
        guest: &Guest<'_>,
        host: &Host,
        options: &Options,
    ) -> Result<Shader, Error> {
        let _span = tracing::debug_span!("translate", ?part).entered();
        let (modules, code, resources, push_constants, approximations, listing, mesh_groups) = Default::default();
        let shader = Shader {
            part,
            modules,
            plan: Plan::default(),
            code,
            resources,
            push_constants,
            approximations,
            listing,
            mesh_groups,
            stream_out: Vec::new(),
        };
        let (recorder, images) = (std::mem::take(&mut self.recorder), std::mem::take(&mut self.images));
        let mut job = Job { guest: *guest, host, options, recorder, images, shader };
        job.recorder.reset();
        let outcome = stage::translate(self, &mut job);
        (self.recorder, self.images) = (job.recorder, job.images);
        outcome.map(|()| Shader { plan: self.recorder.finish(), ..job.shader })
    }

    /// Translates one program, and adds its module to the shader.
    pub(crate) fn compile(&mut self, job: &mut Job<'_>, program: Program, abi: &mut dyn Abi) -> Result<(), Error> {
        self.lift(job, program, abi)?;
        self.make_module(job, program, abi)
    }

    /// Lifts one program, for its stage to look at.
    pub(crate) fn lift(&mut self, job: &mut Job<'_>, program: Program, abi: &mut dyn Abi) -> Result<(), Error> {
        if let Err(fault) = self.lifting.run(&mut self.builder, job, program, abi) {
            return Err(self.error(job, program, Some(self.lifting.failed_at), *fault));
        }
        abi.finish(&mut self.builder, job).map_err(|fault| self.refuse(job, program, fault))
    }

    fn make_module(&mut self, job: &mut Job<'_>, program: Program, abi: &mut dyn Abi) -> Result<(), Error> {
        let least = abi.least_form(job.options.least_form);
        let waves = self
            .passes
            .run(&mut self.builder, job, abi.shape(), least)
            .map_err(|fault| self.refuse(job, program, fault))?;
        if job.options.debug_info {
            self.list(job, program);
        }
        let code = (&self.builder.function, &self.passes.schedule, &self.lifting.discovery.insts[..]);
        let mut emitter = Emitter::new(&mut self.spirv, &mut self.emitter, code, job, program, waves);
        let (outcome, origin) = (emitter.run(abi), emitter.origin);
        let (stage, words) = outcome.map_err(|fault| self.error(job, program, Some(self.location(origin)), *fault))?;
        let whole_subgroups = waves.form != WaveForm::Lane && matches!(waves.shape, Shape::Workgroup(_));
        job.shader.modules.push(Module {
            stage,
            guest_stage: program.stage,
            words,
            subgroup_size: whole_subgroups.then_some(waves.width),
            form: waves.form,
            form_reason: waves.reason.map(|(origin, why)| {
                let decoded = &self.lifting.discovery.insts[origin as usize];
                (4 * decoded.location.at, format!("{}: {why}", decoded.inst.op.mnemonic(job.guest.isa)))
            }),
        });
        Ok(())
    }

    fn location(&self, origin: u32) -> Location {
        self.lifting.discovery.insts[origin as usize].location
    }

    /// An error about a program as a whole.
    pub(crate) fn refuse(&self, job: &Job<'_>, program: Program, fault: impl Into<Fault>) -> Error {
        self.error(job, program, None, *fault.into())
    }

    #[cold]
    fn error(&self, job: &Job<'_>, program: Program, at: Option<Location>, kind: ErrorKind) -> Error {
        let (guest, discovery) = (&job.guest, &self.lifting.discovery);
        let mut instruction = String::new();
        if let Some(decoded) = discovery.insts.iter().find(|decoded| Some(decoded.location) == at)
            && !matches!(kind, ErrorKind::Decode(_))
        {
            let Location { segment, at } = decoded.location;
            let words = &discovery.segments()[segment as usize].code.words[at as usize..][..decoded.inst.len.into()];
            let words: Vec<_> = words.iter().map(|word| format!("{word:08x}")).collect();
            let _ = write!(instruction, " in {} ({})", decoded.inst.op.mnemonic(guest.isa), words.join(" "));
        }
        if let Some(Location { segment: segment @ 1.., .. }) = at {
            let _ =
                write!(instruction, " of the function at {:#x}", discovery.segments()[segment as usize].code.address);
        }
        let hash = CodeHash::of_program(guest.isa, guest.memory, program.address).0;
        Error { stage: program.stage, hash, pc: at.map_or(0, |at| at.at.wrapping_mul(4)), kind, instruction }
    }

    fn list(&self, job: &mut Job<'_>, program: Program) {
        let (function, schedule) = (&self.builder.function, &self.passes.schedule);
        let mut line = |origin, text| job.shader.listing.push((program.stage, 4 * self.location(origin).at, text));
        for block in function.block_ids().filter(|&block| function[block].exit != Exit::Unreachable) {
            let (end, values) = (function[block].origin, schedule.phis(block).iter().chain(schedule.body(block)));
            line(values.clone().next().map_or(end, |&first| function[first].origin), function.print_label(block));
            values.for_each(|&value| line(function[value].origin, format!("  {}", function.print_value(value))));
            line(end, format!("  {}", function.print_exit(block)));
        }
    }
}
