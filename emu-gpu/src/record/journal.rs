//! Records each pipeline once.
//!
//! Two draws with one pipeline differ in addresses and constants, and so would their records. An entry of derived data
//! therefore says which record stands for a pipeline.

use std::hash::BuildHasher;
use std::sync::Arc;

use emu_cache::{Cache, Key, Record};
use emu_shader::{CodeHash, Guest, Part, Shader, Translator};
use rustc_hash::FxBuildHasher;

use super::format::{all_programs, describe, describe_failure};
use crate::pipelines::Variants;
use crate::service::Shared;
use crate::state::FixedState;
use crate::workers::{Priority, contain};

/// Where one draw or dispatch is recorded.
pub(crate) struct Journal<'a> {
    shared: &'a Shared,
    cache: &'a Arc<Cache>,
    guest: &'a Guest<'a>,
    state: u64,
    may_block: bool,
}

impl<'a> Journal<'a> {
    /// None if the service has no cache. `baked` is none for a dispatch.
    pub fn new(shared: &'a Shared, guest: &'a Guest<'a>, baked: Option<&FixedState>, may_block: bool) -> Option<Self> {
        Some(Self { shared, cache: shared.cache.as_ref()?, guest, state: FxBuildHasher.hash_one(baked), may_block })
    }

    /// Records a pipeline that is new to this process.
    pub fn pipeline(&self, variants: &Variants) {
        self.once(self.pipeline_identity(variants), || describe(self.guest, &shaders(variants)));
    }

    /// Records a failed translation, so that a later release can win it.
    pub fn failure(&self, parts: &[Part]) {
        let Self { guest, shared, .. } = self;
        self.once(self.failure_identity(parts), || {
            describe_failure(guest, parts, |guest| {
                for &part in parts {
                    contain(|| Ok(Translator::new().translate(part, guest, &shared.gpu.host, &shared.options)?)).ok();
                }
            })
        });
    }

    /// Notes that `record` stands for the pipeline or the failure with this identity.
    pub fn replayed(&self, identity: Key, record: Key) {
        if !is_recorded(self.cache, identity) {
            self.cache.put_derived(identity, emu_cache::encode(&record));
        }
    }

    pub fn pipeline_identity(&self, variants: &Variants) -> Key {
        Key::of("pipeline", &(self.guest.isa, shaders(variants), self.state))
    }

    pub fn failure_identity(&self, parts: &[Part]) -> Key {
        let guest = self.guest;
        let hash = |address| CodeHash::of_program(guest.isa, guest.memory, address).0;
        let code = Vec::from_iter(all_programs(guest, parts).iter().map(|program| hash(program.address)));
        Key::of("failed pipeline", &(guest.isa, code, self.state))
    }

    fn once(&self, identity: Key, records: impl FnOnce() -> Vec<Record>) {
        let _span = tracing::debug_span!("cache", what = "record").entered();
        if !self.may_block {
            let deferred = Deferred { cache: Arc::clone(self.cache), identity, records: records() };
            self.shared.queue.push(Priority::Draw, move || drop(deferred));
        } else if !is_recorded(self.cache, identity) {
            store(self.cache, identity, &records());
        }
    }
}

fn shaders(variants: &Variants) -> Vec<&Shader> {
    variants.iter().flatten().map(|variant| &variant.shader).collect()
}

/// A record that damage took, or took a part of, does not count, so that the next draw restores it.
fn is_recorded(cache: &Cache, identity: Key) -> bool {
    let record = cache.derived(identity).and_then(|bytes| emu_cache::decode(&bytes));
    record.is_some_and(|record| cache.has_record(record))
}

/// The pipeline's own record is the last.
fn store(cache: &Cache, identity: Key, records: &[Record]) {
    let keys = Vec::from_iter(records.iter().map(|record| cache.put_record(record)));
    if let Some(pipeline) = keys.last() {
        cache.put_derived(identity, emu_cache::encode(pipeline));
    }
}

/// Records whose draw may not wait for the disk. They are stored on drop, so a service that stops loses none.
struct Deferred {
    cache: Arc<Cache>,
    identity: Key,
    records: Vec<Record>,
}

impl Drop for Deferred {
    fn drop(&mut self) {
        if !is_recorded(&self.cache, self.identity) {
            store(&self.cache, self.identity, &self.records);
        }
    }
}
