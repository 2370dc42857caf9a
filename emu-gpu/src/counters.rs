//! Numbers for an emulator's overlay.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// What the service has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Counters {
    /// Draws and dispatches that their thread answered from its own tables.
    pub hits: u64,
    /// Draws and dispatches that needed more, whatever their answer was.
    pub misses: u64,
    /// Misses that were answered with [`crate::Error::Pending`].
    pub pending: u64,
    /// Guest stages that were translated.
    pub translated: u64,
    /// Translations that failed.
    pub refused: u64,
    /// The time that callers spent in misses, in nanoseconds.
    pub stalled_nanoseconds: u64,
    /// The pipelines that are known, ready or not.
    pub pipelines: u64,
    /// The jobs that wait for a compile thread or are running on one.
    pub queued: u64,
}

/// A number that one thread raises and any thread reads.
#[derive(Default)]
pub(crate) struct Tally(AtomicU64);

impl Tally {
    /// With one writer, this needs no locked instruction.
    #[inline]
    pub fn add(&self, amount: u64) {
        self.0.store(self.0.load(Relaxed) + amount, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn add_time(&self, time: Duration) {
        self.add(time.as_nanos() as u64);
    }
}

/// One context's share of the counters, on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Tallies {
    pub hits: Tally,
    pub misses: Tally,
    pub pending: Tally,
    pub translated: Tally,
    pub refused: Tally,
    pub stalled: Tally,
}

impl Tallies {
    pub fn add_to(&self, counters: &mut Counters) {
        counters.hits += self.hits.get();
        counters.misses += self.misses.get();
        counters.pending += self.pending.get();
        counters.translated += self.translated.get();
        counters.refused += self.refused.get();
        counters.stalled_nanoseconds += self.stalled.get();
    }
}
