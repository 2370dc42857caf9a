//! One thread's way into the service, and the path of a warm draw.

use std::sync::Arc;
use std::time::Instant;

use emu_guest::{GuestMemory, Registers, Stage, reg};
use emu_shader::isa::Isa;
use emu_shader::{Guest, HostStage, Part};
use rustc_hash::FxHashMap;

use crate::bindings::Bindings;
use crate::counters::Tallies;
use crate::descriptors::Descriptors;
use crate::pipelines::{self, Pipeline, PipelineKey, PipelineTask, StateId, Variants};
use crate::record::Journal;
use crate::shaders::VariantId;
use crate::sites::Sites;
use crate::state::{DrawValues, StateMemo};
use crate::workers::{Priority, contain};
use crate::{Counters, Error, Prepared, Service};

/// How long a draw waits for its pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wait {
    /// Until it is ready. A skipped draw can be lost for good, as when it fills a texture once.
    #[default]
    Forever,
    /// Until it is ready or this moment has passed; then the answer is [`Error::Pending`].
    Until(Instant),
    /// Not at all, for the driver or for the disk. New code is still translated during the call.
    Never,
}

/// The workgroups to dispatch for a packet with these dimensions, given the registers at it.
pub fn workgroups(registers: &Registers, dimensions: [u32; 3]) -> [u32; 3] {
    use reg::COMPUTE_DISPATCH_INITIATOR::{FORCE_START_AT_000, USE_THREAD_DIMENSIONS};
    [0, 1, 2].map(|axis| {
        let threads = registers.field(reg::COMPUTE_NUM_THREAD_X::NUM_THREAD_FULL.plus(axis)).max(1);
        let end = dimensions[axis as usize].div_ceil(if registers.flag(USE_THREAD_DIMENSIONS) { threads } else { 1 });
        end.saturating_sub(if registers.flag(FORCE_START_AT_000) {
            0
        } else {
            registers.get(reg::COMPUTE_START_X + axis)
        })
    })
}

/// The parts of a draw, by descriptor set.
#[inline]
pub(crate) fn draw_parts(guest: &Guest<'_>) -> &'static [Part] {
    if Stage::Ps.is_active(guest.isa, guest.registers) { &[Part::Geometry, Part::Pixel] } else { &[Part::Geometry] }
}

/// One thread's tables. A draw that it has seen before takes no lock, allocates nothing and hashes no code.
pub struct Context {
    isa: Isa,
    sites: Sites,
    states: StateMemo,
    /// Indices into `ready`.
    known: FxHashMap<PipelineKey, u32>,
    ready: Vec<Arc<Pipeline>>,
    bindings: Bindings,
    /// The pipeline that `bindings` and `values` belong to, and whether it draws.
    last: Option<(u32, bool)>,
    values: DrawValues,
    descriptors: Descriptors,
    tallies: Arc<Tallies>,
    // Declared last, so that it outlives the objects above.
    service: Service,
}

// SAFETY: the only raw pointers are in the descriptor writes, and they are set anew before each use.
unsafe impl Send for Context {}

impl Context {
    pub(crate) fn new(service: Service, isa: Isa) -> Self {
        let (sites, states, known, ready, values, descriptors) = Default::default();
        let tallies = service.shared.new_tallies();
        Self {
            isa,
            sites,
            states,
            known,
            ready,
            bindings: Bindings::default(),
            last: None,
            values,
            descriptors,
            tallies,
            service,
        }
    }

    /// The pipeline, state and bindings of the draw that the registers describe, after [`Registers::set_draw`].
    #[inline]
    pub fn draw(&mut self, registers: &Registers, memory: &dyn GuestMemory, wait: Wait) -> Result<Prepared<'_>, Error> {
        let guest = Guest { isa: self.isa, registers, memory };
        self.last = None;
        let pipeline = self.find_draw(&guest, wait)?;
        Ok(self.prepared(pipeline, true))
    }

    /// The pipeline and bindings of the dispatch that the registers describe, after [`Registers::set_dispatch`].
    #[inline]
    pub fn dispatch(
        &mut self,
        registers: &Registers,
        memory: &dyn GuestMemory,
        wait: Wait,
    ) -> Result<Prepared<'_>, Error> {
        let guest = Guest { isa: self.isa, registers, memory };
        self.last = None;
        let pipeline = self.find(&[Part::Compute], StateId::default(), &guest, wait)?;
        Ok(self.prepared(pipeline, false))
    }

    /// The last answer again, if the last call that took registers was a draw or dispatch that succeeded.
    pub fn last(&mut self) -> Option<Prepared<'_>> {
        self.last.map(|(pipeline, draws)| self.prepared(pipeline, draws))
    }

    /// Translates one part and starts compiling it, ahead of its first draw. Set the registers that the game has for
    /// it; where those or its descriptors differ at the draw, the work may be done again.
    pub fn announce(&mut self, part: Part, registers: &Registers, memory: &dyn GuestMemory) -> Result<(), Error> {
        self.last = None;
        if part == Part::Compute {
            return self.prewarm_dispatch(registers, memory);
        }
        let guest = Guest { isa: self.isa, registers, memory };
        let shared = &self.service.shared;
        let variant = contain(|| Ok(Arc::clone(self.sites.obtain(part, &guest, shared, &self.tallies, true)?.0)))?;
        if shared.gpu.features.pipeline_libraries {
            // A shader is often loaded before any draw state is set.
            let decoded = self.states.select(registers, shared).map(|_| *self.states.current()).unwrap_or_default();
            let baked = decoded.baked(&shared.gpu.features);
            // Tessellation cannot be compiled without the size of its patches.
            let tessellates = variant.shader.modules.iter().any(|module| module.stage == HostStage::TessControl);
            if !tessellates || baked.topology.patch_points != 0 {
                shared.queue.start(Priority::Prewarm, &pipelines::stage_library(shared, part, Some(variant), &baked));
            }
        }
        Ok(())
    }

    /// Starts compiling the pipeline of a draw that is likely to come, behind those that draws have asked for.
    pub fn prewarm_draw(&mut self, registers: &Registers, memory: &dyn GuestMemory) -> Result<(), Error> {
        let guest = Guest { isa: self.isa, registers, memory };
        self.last = None;
        let state = self.states.select(registers, &self.service.shared)?;
        self.prewarm(draw_parts(&guest), state, &guest)
    }

    /// As [`Self::prewarm_draw`], for a dispatch.
    pub fn prewarm_dispatch(&mut self, registers: &Registers, memory: &dyn GuestMemory) -> Result<(), Error> {
        self.last = None;
        self.prewarm(&[Part::Compute], StateId::default(), &Guest { isa: self.isa, registers, memory })
    }

    /// This context's own counters, without `pipelines` and `queued`.
    pub fn counters(&self) -> Counters {
        let mut counters = Counters::default();
        self.tallies.add_to(&mut counters);
        counters
    }

    fn prewarm(&mut self, parts: &[Part], state: StateId, guest: &Guest<'_>) -> Result<(), Error> {
        let (_, task) = contain(|| self.resolve(parts, state, guest, true, Priority::Prewarm))?;
        self.service.shared.queue.start(Priority::Prewarm, &task);
        Ok(())
    }

    #[inline]
    fn prepared(&mut self, pipeline: u32, draws: bool) -> Prepared<'_> {
        self.last = Some((pipeline, draws));
        let pipeline = &*self.ready[pipeline as usize];
        Prepared {
            handle: pipeline.handle(),
            pipeline,
            state: draws.then(|| (self.states.current(), &self.values)),
            bindings: &self.bindings,
            descriptors: &mut self.descriptors,
            shared: &self.service.shared,
        }
    }

    fn find_draw(&mut self, guest: &Guest<'_>, wait: Wait) -> Result<u32, Error> {
        let state = self.states.select(guest.registers, &self.service.shared)?;
        self.values.decode(guest.isa, self.states.current(), guest.registers)?;
        self.find(draw_parts(guest), state, guest, wait)
    }

    /// The index of the pipeline in `ready`, with `bindings` filled.
    fn find(&mut self, parts: &[Part], state: StateId, guest: &Guest<'_>, wait: Wait) -> Result<u32, Error> {
        let shared = &*self.service.shared;
        let mut key = PipelineKey { shaders: [VariantId::NONE; 2], state };
        self.bindings.clear();
        for (&part, id) in parts.iter().zip(&mut key.shaders) {
            let Some((variant, slots)) = self.sites.find(part, guest, &shared.code) else {
                return self.miss(parts, state, guest, wait);
            };
            self.bindings.add_for(&shared.gpu, &variant.shader, slots, guest)?;
            *id = variant.id;
        }
        let Some(&pipeline) = self.known.get(&key) else { return self.miss(parts, state, guest, wait) };
        self.tallies.hits.add(1);
        Ok(pipeline)
    }

    #[cold]
    fn miss(&mut self, parts: &[Part], state: StateId, guest: &Guest<'_>, wait: Wait) -> Result<u32, Error> {
        let started = Instant::now();
        let found = contain(|| {
            let (key, task) = self.resolve(parts, state, guest, wait != Wait::Never, Priority::Draw)?;
            let pipeline = self.wait_for(&task, wait)?;
            Ok(*self.known.entry(key).or_insert_with(|| {
                self.ready.push(pipeline);
                self.ready.len() as u32 - 1
            }))
        });
        self.tallies.misses.add(1);
        self.tallies.pending.add(matches!(found, Err(Error::Pending)).into());
        self.tallies.stalled.add_time(started.elapsed());
        found
    }

    /// Finds or translates each part, fills `bindings`, and gives the task that makes the pipeline.
    fn resolve(
        &mut self,
        parts: &[Part],
        state: StateId,
        guest: &Guest<'_>,
        may_block: bool,
        priority: Priority,
    ) -> Result<(PipelineKey, PipelineTask), Error> {
        let shared = &self.service.shared;
        let baked = (parts != [Part::Compute]).then(|| self.states.current().baked(&shared.gpu.features));
        let mut key = PipelineKey { shaders: [VariantId::NONE; 2], state };
        let mut variants = Variants::default();
        self.bindings.clear();
        let journal = Journal::new(shared, guest, baked.as_ref(), may_block);
        let refused = self.tallies.refused.get();
        for (set, &part) in parts.iter().enumerate() {
            let (variant, slots) =
                self.sites.obtain(part, guest, shared, &self.tallies, may_block).inspect_err(|_| {
                    // A failure that is only remembered has been recorded before.
                    if let Some(journal) = journal.as_ref().filter(|_| self.tallies.refused.get() > refused) {
                        journal.failure(parts);
                    }
                })?;
            self.bindings.add_for(&shared.gpu, &variant.shader, slots, guest)?;
            (key.shaders[set], variants[set]) = (variant.id, Some(Arc::clone(variant)));
        }
        if let Some(journal) = journal.filter(|_| !shared.pipelines.has(key)) {
            journal.pipeline(&variants);
        }
        Ok((key, pipelines::pipeline(shared, key, variants, baked, priority)))
    }

    fn wait_for(&self, task: &PipelineTask, wait: Wait) -> Result<Arc<Pipeline>, Error> {
        let result = match wait {
            Wait::Forever => return task.join().cloned(),
            Wait::Until(deadline) => {
                self.service.shared.queue.start(Priority::Draw, task);
                task.wait_until(deadline)
            }
            Wait::Never => {
                self.service.shared.queue.start(Priority::Draw, task);
                task.peek()
            }
        };
        result.cloned().unwrap_or(Err(Error::Pending))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.descriptors.retire(&self.service.shared);
    }
}
