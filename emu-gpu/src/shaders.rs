//! Every translation, by the content of its code: in memory, then on disk, then from the translator.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use dashmap::DashMap;
use emu_cache::{Cache, Key};
use emu_guest::Program;
use emu_shader::{CodeHash, Guest, Host, Options, Part, Shader};

use crate::workers::lock;

/// Names the translator whose output the cache holds.
pub(crate) const BUILD: &str = env!("TRANSLATOR_BUILD");

/// Stands for a [`Variant`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct VariantId(u32);

impl VariantId {
    /// An absent shader.
    pub const NONE: Self = Self(0);
}

/// One translation of some code.
pub(crate) struct Variant {
    pub id: VariantId,
    pub shader: Shader,
}

/// The programs that make up a part.
#[inline]
pub(crate) fn programs(part: Part, guest: &Guest<'_>) -> impl Iterator<Item = Program> {
    let dispatch = (part == Part::Compute).then(|| Program::of_dispatch(guest.isa, guest.registers));
    let draw = Program::of_draw(guest.isa, guest.registers).filter(move |program| Part::of(program.stage) == part);
    dispatch.into_iter().chain(draw)
}

/// The translations of programs that begin alike.
pub(crate) struct Family {
    key: Key,
    variants: Mutex<Vec<Arc<Variant>>>,
    loaded: AtomicBool,
}

impl Family {
    /// Its variants in memory, the newest first.
    pub fn variants(&self) -> Vec<Arc<Variant>> {
        lock(&self.variants).iter().rev().cloned().collect()
    }
}

pub(crate) struct Shaders {
    /// All that a translation depends on besides the guest.
    setting: Key,
    families: DashMap<Key, Arc<Family>>,
    last_id: AtomicU32,
    cache: Option<Arc<Cache>>,
}

impl Shaders {
    pub fn new(host: &Host, options: &Options, cache: Option<Arc<Cache>>) -> Self {
        let setting = Key::of("setting", &(BUILD, host, options));
        Self { setting, families: DashMap::new(), last_id: AtomicU32::new(0), cache }
    }

    /// The family of the code that `guest` is about to run. It reads and hashes that code.
    pub fn family(&self, part: Part, guest: &Guest<'_>) -> Arc<Family> {
        let _span = tracing::trace_span!("decode").entered();
        let head = |program: Program| (program.stage, CodeHash::of_program(guest.isa, guest.memory, program.address).0);
        let key = Key::of("shader", &(self.setting, guest.isa, Vec::from_iter(programs(part, guest).map(head))));
        let new = || Arc::new(Family { key, variants: Mutex::default(), loaded: AtomicBool::new(false) });
        Arc::clone(&self.families.entry(key).or_insert_with(new))
    }

    /// Reads the family's variants from the cache, unless that was done before, and gives them.
    pub fn load(&self, family: &Family) -> Vec<Arc<Variant>> {
        let Some(cache) = self.cache.as_ref().filter(|_| !family.loaded.load(Relaxed)) else { return Vec::new() };
        let _span = tracing::debug_span!("cache").entered();
        let stored = cache.variants(family.key).into_iter().filter_map(|bytes| emu_cache::decode(&bytes));
        let variants = stored.map(|shader| self.intern(family, shader)).collect();
        family.loaded.store(true, Relaxed);
        variants
    }

    /// Keeps a new translation, in memory and in the cache.
    pub fn add(&self, family: &Family, shader: Shader) -> Arc<Variant> {
        if let Some(cache) = &self.cache {
            cache.add_variant(family.key, emu_cache::encode(&shader));
        }
        self.intern(family, shader)
    }

    /// Threads that translate the same shader at once get one variant, and so one compile.
    fn intern(&self, family: &Family, shader: Shader) -> Arc<Variant> {
        let mut variants = lock(&family.variants);
        if let Some(known) = variants.iter().find(|known| known.shader == shader) {
            return Arc::clone(known);
        }
        let variant = Arc::new(Variant { id: VariantId(self.last_id.fetch_add(1, Relaxed) + 1), shader });
        variants.push(Arc::clone(&variant));
        variant
    }
}
