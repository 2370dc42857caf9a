//! Which code is at which address, until the emulator says that it was overwritten.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use emu_guest::GuestMemory;
use emu_shader::CodeHash;

use crate::workers::lock;

/// A range of guest code whose hash is known.
pub(crate) struct Watched {
    pub address: u64,
    stale: AtomicBool,
    hash: OnceLock<CodeHash>,
}

impl Watched {
    #[inline]
    pub fn is_current(&self) -> bool {
        !self.stale.load(Ordering::Acquire)
    }

    pub fn has(&self, hash: &CodeHash) -> bool {
        self.hash.get() == Some(hash)
    }
}

#[derive(Default)]
struct Ranges {
    by_address: BTreeMap<(u64, u32), Arc<Watched>>,
    longest: u32,
}

/// Every range of code that some thread relies on.
#[derive(Default)]
pub(crate) struct CodeWatch(Mutex<Ranges>);

impl CodeWatch {
    /// The code at an address, hashed now if it is new or was overwritten; none if it cannot be read.
    pub fn watch(&self, memory: &dyn GuestMemory, address: u64, bytes: u32) -> Option<Arc<Watched>> {
        // The range is listed before it is read, so a write that the read misses is sure to invalidate it.
        let watched = {
            let mut ranges = lock(&self.0);
            ranges.longest = ranges.longest.max(bytes);
            let new = || Arc::new(Watched { address, stale: AtomicBool::new(false), hash: OnceLock::new() });
            Arc::clone(ranges.by_address.entry((address, bytes)).or_insert_with(new))
        };
        if watched.hash.get().is_none() {
            let hash = CodeHash::read(memory, address, bytes).ok()?;
            watched.hash.get_or_init(|| hash);
        }
        Some(watched)
    }

    pub fn invalidate(&self, range: Range<u64>) {
        if range.is_empty() {
            return;
        }
        let mut ranges = lock(&self.0);
        let near = (range.start.saturating_sub(ranges.longest.into()), 0)..(range.end, 0);
        let overlapping =
            ranges.by_address.extract_if(near, |&(address, bytes), _| address + u64::from(bytes) > range.start);
        overlapping.for_each(|(_, watched)| watched.stale.store(true, Ordering::Release));
    }
}
