//! One thread's memory of which shader served which code address.

use std::sync::Arc;

use emu_guest::{Stage, reg};
use emu_shader::{CodeRange, Guest, Outcome, Part, Slot, Translator};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Error;
use crate::code::{CodeWatch, Watched};
use crate::counters::Tallies;
use crate::failure::{Failure, NotedMemory};
use crate::service::Shared;
use crate::shaders::Variant;
use crate::workers::contain;

/// The variants that one site remembers. Those used longest ago are found again in the shared tables.
const SITE_VARIANTS: usize = 256;
/// The sites, or code ranges, that a thread remembers before it starts afresh.
const MEMO_ENTRIES: usize = 1 << 20;

/// Room for any plan, so that no slot needs a bounds check. Only the pages that are used take memory.
type Slots = [u32; Slot::COUNT];

/// A variant, with the code that it was last checked against.
struct Entry {
    variant: Arc<Variant>,
    code: SmallVec<[Option<Arc<Watched>>; 2]>,
}

/// The variants that have served some code addresses, the most recent first.
#[derive(Default)]
struct Site {
    entries: SmallVec<[Entry; 1]>,
    failure: Option<Box<Failure>>,
}

/// What a variant is checked with.
struct Checker {
    slots: Box<Slots>,
    code: FxHashMap<(u64, u32), Arc<Watched>>,
}

impl Default for Checker {
    fn default() -> Self {
        Self { slots: vec![0; Slot::COUNT].try_into().expect("the length is the array's"), code: Default::default() }
    }
}

impl Checker {
    /// Whether the variant serves this draw. If so, its slots are filled.
    #[inline]
    fn serves(&mut self, entry: &mut Entry, guest: &Guest<'_>, watch: &CodeWatch) -> bool {
        let shader = &entry.variant.shader;
        shader.plan.run(guest, &mut *self.slots) == Outcome::Match
            && shader.code.iter().zip(&mut entry.code).all(|(range, checked)| {
                let address = Slot::address(range.address, &*self.slots);
                checked.as_ref().is_some_and(|code| code.address == address && code.is_current())
                    || self.check_code(range, address, checked, guest, watch)
            })
    }

    #[cold]
    fn check_code(
        &mut self,
        range: &CodeRange,
        address: u64,
        checked: &mut Option<Arc<Watched>>,
        guest: &Guest<'_>,
        watch: &CodeWatch,
    ) -> bool {
        let key = (address, range.bytes);
        if !self.code.get(&key).is_some_and(|code| code.is_current()) {
            let Some(code) = watch.watch(guest.memory, address, range.bytes) else { return false };
            if self.code.len() == MEMO_ENTRIES {
                self.code.clear();
            }
            self.code.insert(key, code);
        }
        let code = &self.code[&key];
        let same = code.has(&range.hash);
        if same {
            *checked = Some(Arc::clone(code));
        }
        same
    }

    /// The first of `variants` that serves this draw.
    fn choose(&mut self, variants: Vec<Arc<Variant>>, guest: &Guest<'_>, watch: &CodeWatch) -> Option<Entry> {
        variants.into_iter().find_map(|variant| {
            let mut entry = Entry { code: variant.shader.code.iter().map(|_| None).collect(), variant };
            self.serves(&mut entry, guest, watch).then_some(entry)
        })
    }
}

/// Any digest of the code addresses will do, since each variant checks its own code and guards.
#[inline]
fn site_key(part: Part, guest: &Guest<'_>) -> u64 {
    let low = |stage: Stage| u64::from(guest.registers.get(stage.pgm_lo()));
    match part {
        Part::Compute => low(Stage::Cs),
        Part::Pixel => low(Stage::Ps) | 1 << 32,
        Part::Geometry => {
            let stages = guest.registers.get(reg::VGT_SHADER_STAGES_EN);
            let ngg = reg::VGT_SHADER_STAGES_EN::PRIMGEN_EN.of(stages) != 0;
            let with = |enabled: bool, stage| if enabled { low(stage) } else { 0 };
            let first = with(ngg || reg::VGT_SHADER_STAGES_EN::GS_EN.of(stages) != 0, Stage::Es)
                ^ with(reg::VGT_SHADER_STAGES_EN::HS_EN.of(stages) != 0, Stage::Ls) << 16;
            (with(!ngg, Stage::Vs) ^ first << 16) | 1 << 63
        }
    }
}

#[derive(Default)]
pub(crate) struct Sites {
    sites: FxHashMap<u64, Site>,
    checker: Checker,
    translator: Translator,
}

impl Sites {
    /// The variant that this thread has used here before and that serves this draw, with its slots.
    #[inline]
    pub fn find(&mut self, part: Part, guest: &Guest<'_>, watch: &CodeWatch) -> Option<(&Arc<Variant>, &Slots)> {
        let entries = &mut self.sites.get_mut(&site_key(part, guest))?.entries[..];
        let index = entries.iter_mut().position(|entry| self.checker.serves(entry, guest, watch))?;
        if index != 0 {
            entries[..=index].rotate_right(1);
        }
        Some((&entries[0].variant, &self.checker.slots))
    }

    /// As [`Self::find`], then from the other threads, from the disk if `may_block`, and from the translator.
    pub fn obtain(
        &mut self,
        part: Part,
        guest: &Guest<'_>,
        shared: &Shared,
        tallies: &Tallies,
        may_block: bool,
    ) -> Result<(&Arc<Variant>, &Slots), Error> {
        let known = self.find(part, guest, &shared.code).is_some();
        if !known && self.sites.len() == MEMO_ENTRIES {
            self.sites.clear();
        }
        let Self { sites, checker, translator } = self;
        let site = sites.entry(site_key(part, guest)).or_default();
        if !known {
            let entry = site.learn(part, guest, shared, tallies, may_block, checker, translator)?;
            site.entries.truncate(SITE_VARIANTS - 1);
            site.entries.insert(0, entry);
        }
        Ok((&site.entries[0].variant, &checker.slots))
    }
}

impl Site {
    #[expect(clippy::too_many_arguments, reason = "they are separate borrows of one context")]
    fn learn(
        &mut self,
        part: Part,
        guest: &Guest<'_>,
        shared: &Shared,
        tallies: &Tallies,
        may_block: bool,
        checker: &mut Checker,
        translator: &mut Translator,
    ) -> Result<Entry, Error> {
        if let Some(failure) = self.failure.as_ref().filter(|failure| failure.is_repeated(guest)) {
            return Err(failure.error.clone());
        }
        let family = shared.shaders.family(part, guest);
        let mut choose = |variants| checker.choose(variants, guest, &shared.code);
        let stored = || if may_block { shared.shaders.load(&family) } else { Vec::new() };
        if let Some(entry) = choose(family.variants()).or_else(|| choose(stored())) {
            return Ok(entry);
        }
        if let Some(failure) = &mut self.failure
            && failure.skips(&family)
        {
            return Err(failure.error.clone());
        }

        let memory = NotedMemory::new(guest.memory);
        let translated = contain(|| {
            Ok(translator.translate(part, &Guest { memory: &memory, ..*guest }, &shared.gpu.host, &shared.options)?)
        });
        let shader = translated.inspect_err(|error| {
            if let Error::Panic(_) = error {
                *translator = Translator::new();
            }
            if !matches!(error, Error::NeedsFlush { .. }) {
                tallies.refused.add(1);
                self.failure = Some(Box::new(Failure::after(self.failure.as_deref(), error, &family, guest, &memory)));
            }
        })?;
        tallies.translated.add(crate::shaders::programs(part, guest).count() as u64);
        if let Some(failure) = &mut self.failure {
            failure.end_streak();
        }
        let variant = shared.shaders.add(&family, shader);
        choose(vec![Arc::clone(&variant)])
            .or_else(|| {
                // The code was overwritten, and the call that says so has yet to come.
                memory.ranges().into_iter().for_each(|range| shared.code.invalidate(range));
                choose(vec![variant])
            })
            .ok_or(Error::Changed)
    }
}
