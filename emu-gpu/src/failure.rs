//! Remembers a failed translation, so that a draw which keeps failing does not keep translating.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use emu_guest::{GuestMemory, Unreadable};
use emu_shader::Guest;
use rustc_hash::FxBuildHasher;

use crate::Error;
use crate::shaders::Family;

/// The address and dwords of a read, and a digest of its answer.
type Read = (u64, usize, u64);

fn read_digest(result: Result<(), Unreadable>, words: &[u32]) -> u64 {
    FxBuildHasher.hash_one(result.map(|()| words))
}

fn registers_digest(guest: &Guest<'_>) -> u64 {
    FxBuildHasher.hash_one(guest.registers)
}

/// Guest memory that notes what is read from it.
pub(crate) struct NotedMemory<'a> {
    memory: &'a dyn GuestMemory,
    reads: RefCell<Vec<Read>>,
}

impl<'a> NotedMemory<'a> {
    pub fn new(memory: &'a dyn GuestMemory) -> Self {
        Self { memory, reads: RefCell::default() }
    }

    /// The addresses that have been read.
    pub fn ranges(&self) -> Vec<Range<u64>> {
        self.reads
            .borrow()
            .iter()
            .map(|&(address, words, _)| address..address.saturating_add(4 * words as u64))
            .collect()
    }
}

impl GuestMemory for NotedMemory<'_> {
    fn read(&self, address: u64, out: &mut [u32]) -> Result<(), Unreadable> {
        let result = self.memory.read(address, out);
        self.reads.borrow_mut().push((address, out.len(), read_digest(result, out)));
        result
    }

    fn mapped_len(&self, address: u64) -> u64 {
        self.memory.mapped_len(address)
    }
}

/// A translation that failed. It left no guards, so all that it saw stands in for them.
pub(crate) struct Failure {
    pub error: Error,
    /// The address of the code's family, which lives as long as the service.
    family: usize,
    registers: u64,
    reads: Vec<Read>,
    /// How many other states have failed with the same code since the last success.
    streak: u32,
    skipped: u32,
}

impl Failure {
    /// States that must fail in a row before the code itself is held to be at fault.
    const PATIENCE: u32 = 8;

    /// The failure that follows `last` at a site. The first of a streak is logged.
    pub fn after(
        last: Option<&Self>,
        error: &Error,
        family: &Arc<Family>,
        guest: &Guest<'_>,
        memory: &NotedMemory<'_>,
    ) -> Self {
        let streak = last.filter(|last| last.is_of(family)).map_or(0, |last| last.streak + 1);
        if streak == 0 {
            tracing::warn!("{error}");
        }
        let (family, registers) = (Arc::as_ptr(family).addr(), registers_digest(guest));
        Self { error: error.clone(), family, registers, reads: memory.reads.take(), streak, skipped: 0 }
    }

    fn is_of(&self, family: &Arc<Family>) -> bool {
        self.family == Arc::as_ptr(family).addr()
    }

    /// Notes that another state has been translated.
    pub fn end_streak(&mut self) {
        self.streak = 0;
    }

    /// Whether the translator would see exactly what it saw before.
    pub fn is_repeated(&self, guest: &Guest<'_>) -> bool {
        let mut words = Vec::new();
        self.registers == registers_digest(guest)
            && self.reads.iter().all(|&(address, len, digest)| {
                words.resize(len, 0);
                read_digest(guest.memory.read(address, &mut words), &words) == digest
            })
    }

    /// Addresses and constants change every frame, so code that keeps failing is retried ever more rarely.
    pub fn skips(&mut self, family: &Arc<Family>) -> bool {
        if !self.is_of(family) {
            return false;
        }
        self.skipped += 1;
        self.streak >= Self::PATIENCE && self.skipped < 1 << (self.streak - Self::PATIENCE + 2).min(14)
    }
}
