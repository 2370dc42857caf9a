//! Builds pipelines from guest records.

use std::sync::{Arc, Mutex, Weak};

use emu_cache::{Cache, Key, RecordKind};
use emu_shader::{CodeHash, Guest, Outcome, Part, Shader, Slot, Translator};

use super::Journal;
use super::format::Loaded;
use crate::context::draw_parts;
use crate::pipelines::{self, PipelineKey, StateId, Variants};
use crate::service::Shared;
use crate::shaders::{Variant, VariantId, programs};
use crate::state::{FixedState, StateMemo};
use crate::workers::{Priority, contain, lock};
use crate::{Error, Service};

/// Why a guest record gave no pipeline.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RecordError {
    /// The record, or the code that it names, is not in the cache.
    #[error("record {0:.16} is missing")]
    Missing(Key),
    /// Its bytes are not those of a pipeline record.
    #[error("the record is malformed")]
    Malformed,
    /// This translator reads memory that the record does not hold. The game's next such draw makes a new record.
    #[error("the record is incomplete: it lacks the memory at {0:#x}")]
    Incomplete(u64),
    /// Translating or compiling failed.
    #[error(transparent)]
    Build(#[from] Error),
}

/// What had to be done for a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Built {
    /// The guest stages that were translated.
    pub translated: u64,
    /// Whether the driver compiled it, which it does unless the cache has the driver's binary.
    pub compiled: bool,
}

/// Fills a service's cache from its guest records, on the caller's thread.
pub struct Replayer<'a> {
    service: &'a Service,
    tools: Tools,
}

impl<'a> Replayer<'a> {
    /// A replayer for one thread.
    pub fn new(service: &'a Service) -> Self {
        Self { service, tools: Tools::default() }
    }

    /// Makes what derived data the cache lacks for a record of [`RecordKind::Pipeline`].
    pub fn build(&mut self, record: Key) -> Result<Built, RecordError> {
        let shared = &self.service.shared;
        let resolved = self.tools.resolve(shared, record)?;
        let built = Built {
            translated: resolved.translated,
            compiled: !pipelines::is_stored(shared, &resolved.variants, resolved.baked.as_ref()),
        };
        if built.compiled {
            resolved.compile(shared)?;
        }
        Ok(built)
    }
}

#[derive(Default)]
struct Tools {
    translator: Translator,
    states: StateMemo,
}

struct Resolved {
    key: PipelineKey,
    variants: Variants,
    baked: Option<FixedState>,
    translated: u64,
}

impl Resolved {
    fn compile(self, shared: &Arc<Shared>) -> Result<(), Error> {
        pipelines::pipeline(shared, self.key, self.variants, self.baked, Priority::Prewarm).join().map(drop)
    }
}

impl Tools {
    fn resolve(&mut self, shared: &Shared, record: Key) -> Result<Resolved, RecordError> {
        let loaded = Loaded::new(shared.cache.as_ref().ok_or(RecordError::Missing(record))?, record)?;
        let guest = loaded.guest();
        let (parts, state, baked) = if loaded.dispatch {
            (&[Part::Compute][..], StateId::default(), None)
        } else {
            let state = self.states.select(guest.registers, shared).map_err(Error::from)?;
            (draw_parts(&guest), state, Some(self.states.current().baked(&shared.gpu.features)))
        };
        let key = PipelineKey { shaders: [VariantId::NONE; 2], state };
        let mut resolved = Resolved { key, variants: Variants::default(), baked, translated: 0 };
        let journal = Journal::new(shared, &guest, baked.as_ref(), true).ok_or(RecordError::Missing(record))?;
        for (set, &part) in parts.iter().enumerate() {
            let variant = self.variant(shared, part, &loaded, &mut resolved.translated).inspect_err(|error| {
                if let RecordError::Build(_) = error {
                    journal.replayed(journal.failure_identity(parts), record);
                }
            })?;
            (resolved.key.shaders[set], resolved.variants[set]) = (variant.id, Some(variant));
        }
        journal.replayed(journal.pipeline_identity(&resolved.variants), record);
        Ok(resolved)
    }

    fn variant(
        &mut self,
        shared: &Shared,
        part: Part,
        loaded: &Loaded,
        translated: &mut u64,
    ) -> Result<Arc<Variant>, RecordError> {
        let guest = loaded.guest();
        let family = shared.shaders.family(part, &guest);
        shared.shaders.load(&family);
        if let Some(variant) = family.variants().into_iter().find(|variant| serves(&variant.shader, loaded)) {
            return Ok(variant);
        }
        // A panic leaves the translator's buffers in an unknown state, so it is put back only after a return.
        let outcome = contain(|| {
            let mut translator = std::mem::take(&mut self.translator);
            let outcome = translator.translate(part, &guest, &shared.gpu.host, &shared.options);
            self.translator = translator;
            Ok(outcome?)
        });
        match outcome {
            Ok(shader) if serves(&shader, loaded) => {
                *translated += programs(part, &guest).count() as u64;
                Ok(shared.shaders.add(&family, shader))
            }
            Ok(_) => Err(loaded.memory.unanswered.get().map_or(RecordError::Malformed, RecordError::Incomplete)),
            Err(Error::NeedsFlush { address, .. }) => Err(RecordError::Incomplete(address)),
            Err(error) => Err(error.into()),
        }
    }
}

/// Whether the record holds all that the shader depends on, and it agrees.
///
/// A record's addresses mean nothing in the running guest, so the service's memo of code by address is not used.
fn serves(shader: &Shader, loaded: &Loaded) -> bool {
    let guest: Guest<'_> = loaded.guest();
    let mut slots = vec![0; shader.plan.slots()];
    loaded.memory.unanswered.set(None);
    shader.plan.run(&guest, &mut slots) == Outcome::Match
        && shader.code.iter().all(|range| {
            CodeHash::read(guest.memory, Slot::address(range.address, &slots), range.bytes) == Ok(range.hash)
        })
        && loaded.memory.unanswered.get().is_none()
}

type Backlog = Arc<Mutex<std::vec::IntoIter<Key>>>;

/// Builds the cache's pipelines in the order of their first use, on up to `threads` compile threads.
pub(crate) fn build_in_background(shared: &Arc<Shared>, cache: Arc<Cache>, threads: usize) {
    let weak = Arc::downgrade(shared);
    shared.queue.push(Priority::Prewarm, move || match cache.record_keys(RecordKind::Pipeline) {
        Ok(records) => {
            let backlog = Arc::new(Mutex::new(records.into_iter()));
            (0..threads).for_each(|_| queue_next(&weak, Arc::clone(&backlog), Box::default()));
        }
        Err(error) => tracing::warn!("cannot list the cache's pipelines: {error}"),
    });
}

/// Each record is a job of its own, so that a waiting draw gets the thread next.
fn queue_next(weak: &Weak<Shared>, backlog: Backlog, mut tools: Box<Tools>) {
    let (Some(shared), Some(record)) = (weak.upgrade(), lock(&backlog).next()) else { return };
    let weak = Weak::clone(weak);
    shared.queue.push(Priority::Prewarm, move || {
        let Some(shared) = weak.upgrade() else { return };
        if let Err(error) = tools.resolve(&shared, record).and_then(|resolved| Ok(resolved.compile(&shared)?)) {
            tracing::debug!("pipeline {record:.16} is not built ahead: {error}");
        }
        queue_next(&weak, backlog, tools);
    });
}
