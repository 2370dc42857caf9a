//! The rounds in which a program is lifted. Each but the last learns something that makes lifting start over.

use emu_guest::Program;

use super::Lifter;
use super::blocks::Walk;
use super::written::RegSet;
use crate::error::{Result, past_limit};
use crate::flow::{Discovery, Graph, Location, Structurizer, take_turns};
use crate::ir::{Builder, Value};
use crate::job::Job;
use crate::limits::JUMP_ROUNDS;
use crate::stage::{Abi, Shape};
use crate::{CodeHash, CodeRange};

/// How often lifting starts over to learn which registers a loop leaves alone.
const LOOP_ROUNDS: u32 = 4;

/// Everything that turns a program into intermediate code, with its buffers.
#[derive(Default)]
pub(crate) struct Lifting {
    pub discovery: Discovery,
    /// Where the last error was.
    pub failed_at: Location,
    graph: Graph,
    structurizer: Structurizer,
    walk: Walk,
}

impl Lifting {
    pub fn run(&mut self, b: &mut Builder, job: &mut Job<'_>, program: Program, abi: &mut dyn Abi) -> Result {
        self.discovery.reset(program.address);
        self.failed_at = Location::default();
        self.walk.also_written = RegSet::default();
        let (checkpoint, approximations) = (job.recorder.checkpoint(), job.shader.approximations.len());
        let (mut found_code, mut loop_rounds, mut runs_helpers) = (true, 0, false);
        for round in 0..JUMP_ROUNDS + LOOP_ROUNDS {
            if found_code {
                // Not at first: a shader with just a fetch shader would be lifted whole twice.
                self.discovery.steps_over_calls = round > 2;
                let _span = tracing::trace_span!("decode").entered();
                self.discovery.run(job.guest.isa, program.wave, job.guest.memory)?;
                if abi.turns() > 1 {
                    take_turns(&mut self.discovery.nodes, &self.discovery.insts, abi.turns())?;
                }
                self.graph.build(&mut self.discovery.nodes)?;
                self.structurizer.run(&self.graph)?;
                self.walk.unchanged.clear();
                loop_rounds = 0;
            }
            let nodes = &self.structurizer.nodes;
            job.recorder.restart(checkpoint);
            job.images.restart(!found_code);
            job.shader.approximations.truncate(approximations);
            b.reset(program.wave.lanes(), nodes.len(), self.discovery.insts.len());
            b.has_derivatives = abi.shape() == Shape::Quad;
            let mut lifter = Lifter::new(b, job, program, abi.shape(), &mut self.discovery, self.walk.spare.pop())?;
            (lifter.may_defer, lifter.runs_helpers) = (loop_rounds < LOOP_ROUNDS, runs_helpers);
            let mut outcome = self.walk.run(&mut lifter, nodes, abi);
            if outcome.is_ok() && !(lifter.deferred.is_some() || lifter.found_code || self.walk.missed_write) {
                outcome = lifter.close_descriptor_loops();
            }
            self.failed_at = lifter.location;
            self.walk.spare.push(std::mem::take(&mut lifter.registers));
            found_code = lifter.found_code;
            if found_code || self.walk.missed_write {
                continue;
            }
            outcome?;
            if lifter.should_run_helpers() && !std::mem::replace(&mut runs_helpers, true) {
                continue;
            }
            if lifter.deferred.is_none() {
                return lifter.record_code();
            }
            loop_rounds = if self.walk.learn_unchanged(lifter.b) { loop_rounds + 1 } else { LOOP_ROUNDS };
        }
        Err(past_limit("computed jumps in a chain", JUMP_ROUNDS))
    }
}

impl<'a, 'j> Lifter<'a, 'j> {
    fn new(
        b: &'a mut Builder,
        job: &'a mut Job<'j>,
        program: Program,
        shape: Shape,
        discovery: &'a mut Discovery,
        registers: Option<Vec<Value>>,
    ) -> Result<Self> {
        let Some(first) = discovery.insts.first() else { return Err(discovery.faults[0].1.clone()) };
        Ok(Self {
            b,
            isa: job.guest.isa,
            job,
            program,
            shape,
            inst: first.inst,
            active: Value::TRUE,
            location: Location::default(),
            code_end: 0,
            frame: 0,
            turn: 0,
            waiting: Vec::new(),
            runs_helpers: false,
            misses_helpers: false,
            shared: 0..0,
            registers: registers.unwrap_or_default(),
            bases: vec![None; discovery.segments().len()],
            discovery,
            may_defer: false,
            deferred: None,
            found_code: false,
            rings: Default::default(),
            ends_at_barrier: false,
            ended: false,
            written: Default::default(),
            entries: Vec::new(),
            advancing: Vec::new(),
            handles: Default::default(),
            modes: Default::default(),
            divides: false,
            writes_whole: Value::TRUE,
            absent_are_blank: true,
            in_loop: false,
            elected: (Value::TRUE, false),
        })
    }

    fn record_code(&mut self) -> Result {
        for (index, (segment, base)) in self.discovery.segments().iter().zip(&self.bases).enumerate() {
            let Some([low, high]) = *base else { continue };
            let address = match index {
                0 => self.job.recorder.program_address(&self.job.guest, self.program.pgm_lo)?,
                _ => [self.job.slot(self.b, low)?, self.job.slot(self.b, high)?],
            };
            let hash = CodeHash::of(&segment.code.words[..segment.extent as usize]);
            let (stage, instructions) = (self.program.stage, segment.instructions);
            self.job.shader.code.push(CodeRange { stage, address, bytes: 4 * segment.extent, hash, instructions });
        }
        Ok(())
    }
}
