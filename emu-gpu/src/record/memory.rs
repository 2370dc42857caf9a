//! The part of guest memory that a record holds: how it is noted, and how it answers later.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use emu_shader::guest::{GuestMemory, Unreadable};
use serde::{Deserialize, Serialize};

/// Consecutive bytes of guest memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Run {
    pub address: u64,
    pub bytes: Vec<u8>,
}

impl Run {
    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.bytes.len() as u64)
    }

    pub fn words(&self) -> impl Iterator<Item = u32> + '_ {
        words(&self.bytes)
    }

    /// What lies before and after `hole`.
    fn without(&self, hole: &Self) -> impl Iterator<Item = Self> + use<> {
        let offset = |address: u64| address.saturating_sub(self.address).min(self.bytes.len() as u64) as usize;
        let pieces = [0..offset(hole.address), offset(hole.end())..self.bytes.len()];
        let piece = |range: std::ops::Range<usize>| Self {
            address: self.address + range.start as u64,
            bytes: self.bytes[range].to_vec(),
        };
        pieces.map(piece).into_iter().filter(|run| !run.bytes.is_empty())
    }
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> + '_ {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes)
}

/// Sorts runs, and joins those that touch.
pub(super) fn joined(mut runs: Vec<Run>) -> Vec<Run> {
    runs.sort_by_key(|run| run.address);
    runs.dedup_by(|next, run| {
        let overlap = run.end().checked_sub(next.address);
        overlap.map(|overlap| run.bytes.extend(next.bytes.iter().skip(overlap as usize))).is_some()
    });
    runs
}

/// What a guest's memory answered. Its fields and their order are part of the cache's format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Answers {
    pub runs: Vec<Run>,
    /// The reads that failed, by address and dwords: whether the data was newer on the GPU, or else unmapped.
    refusals: BTreeMap<(u64, u32), bool>,
    /// The answers of [`GuestMemory::mapped_len`].
    mapped: BTreeMap<u64, u64>,
}

/// Guest memory that notes every answer that it gives.
pub(super) struct Recording<'a> {
    memory: &'a dyn GuestMemory,
    answers: RefCell<Answers>,
}

impl<'a> Recording<'a> {
    pub fn new(memory: &'a dyn GuestMemory) -> Self {
        Self { memory, answers: RefCell::default() }
    }

    /// Notes as much of a range as can be read, and gives it.
    pub fn take(&self, address: u64, bytes: u64) -> Run {
        let mut words = vec![0; (bytes.min(self.memory.mapped_len(address)) / 4) as usize];
        while !words.is_empty() && self.memory.read(address, &mut words).is_err() {
            words.truncate(words.len() / 2);
        }
        self.note(address, &words)
    }

    fn note(&self, address: u64, words: &[u32]) -> Run {
        let run = Run { address, bytes: words.iter().flat_map(|word| word.to_le_bytes()).collect() };
        if !words.is_empty() {
            self.answers.borrow_mut().runs.push(run.clone());
        }
        run
    }

    /// All that has been read so far.
    pub fn runs(&self) -> Vec<Run> {
        joined(self.answers.borrow().runs.clone())
    }

    /// The answers, without the bytes in `stored_apart`.
    pub fn finish(self, stored_apart: &[Run]) -> Answers {
        let answers = self.answers.into_inner();
        let cut = |runs: Vec<Run>, hole| runs.iter().flat_map(|run| run.without(hole)).collect();
        Answers { runs: stored_apart.iter().fold(joined(answers.runs), cut), ..answers }
    }
}

impl GuestMemory for Recording<'_> {
    fn read(&self, address: u64, out: &mut [u32]) -> Result<(), Unreadable> {
        self.memory.read(address, out).map(|()| drop(self.note(address, out))).inspect_err(|cause| {
            self.answers.borrow_mut().refusals.insert((address, out.len() as u32), *cause == Unreadable::GpuNewer);
        })
    }

    fn read_ahead(&self, _: u64, _: &mut [u32]) -> bool {
        false
    }

    fn mapped_len(&self, address: u64) -> u64 {
        *self.answers.borrow_mut().mapped.entry(address).or_insert_with(|| self.memory.mapped_len(address))
    }
}

/// Guest memory that answers from a record.
///
/// What the record lacks is never zero. It reads as [`Unreadable::GpuNewer`], which says that the data is not known.
pub(super) struct Replay {
    answers: Answers,
    /// The address of the latest read that the record could not answer.
    pub unanswered: Cell<Option<u64>>,
}

impl Replay {
    pub fn new(mut answers: Answers, stored_apart: Vec<Run>) -> Self {
        answers.runs.extend(stored_apart);
        Self { answers: Answers { runs: joined(answers.runs), ..answers }, unanswered: Cell::default() }
    }

    pub fn into_runs(self) -> Vec<Run> {
        self.answers.runs
    }

    fn bytes_from(&self, address: u64) -> &[u8] {
        let runs = &self.answers.runs;
        let run = runs[..runs.partition_point(|run| run.address <= address)].last();
        run.and_then(|run| run.bytes.get(usize::try_from(address - run.address).ok()?..)).unwrap_or_default()
    }
}

impl GuestMemory for Replay {
    fn read(&self, address: u64, out: &mut [u32]) -> Result<(), Unreadable> {
        if let Some(bytes) = self.bytes_from(address).get(..size_of_val(out)) {
            out.iter_mut().zip(words(bytes)).for_each(|(out, word)| *out = word);
            return Ok(());
        }
        match self.answers.refusals.get(&(address, out.len() as u32)) {
            Some(false) => return Err(Unreadable::Unmapped),
            Some(true) => {}
            None => self.unanswered.set(Some(address)),
        }
        Err(Unreadable::GpuNewer)
    }

    fn read_ahead(&self, _: u64, _: &mut [u32]) -> bool {
        false
    }

    fn mapped_len(&self, address: u64) -> u64 {
        self.answers.mapped.get(&address).copied().unwrap_or_else(|| {
            self.unanswered.set(Some(address));
            self.bytes_from(address).len() as u64
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Dwords 0x100 to 0x1ff hold their own number.
    struct Counting;

    impl GuestMemory for Counting {
        fn read(&self, address: u64, out: &mut [u32]) -> Result<(), Unreadable> {
            out.iter_mut().zip(address as u32 / 4..).for_each(|(out, number)| *out = number);
            if self.mapped_len(address) >= size_of_val(out) as u64 { Ok(()) } else { Err(Unreadable::Unmapped) }
        }

        fn mapped_len(&self, address: u64) -> u64 {
            if (0x400..0x800).contains(&address) { 0x800 - address } else { 0 }
        }
    }

    fn read<const N: usize>(memory: &dyn GuestMemory, address: u64) -> Result<[u32; N], Unreadable> {
        let mut words = [0; N];
        memory.read(address, &mut words).map(|()| words)
    }

    #[test]
    fn a_replay_gives_the_recorded_answers_and_invents_none() {
        let recording = Recording::new(&Counting);
        assert!(read::<4>(&recording, 0x400).is_ok() && read::<4>(&recording, 0x408).is_ok());
        assert!(read::<1>(&recording, 0x900).is_err());
        assert_eq!(recording.take(0x7f8, 64).bytes.len(), 8);
        let code = vec![recording.take(0x404, 8)];
        let answers = recording.finish(&code);
        assert_eq!(answers.runs.iter().map(|run| run.bytes.len()).collect::<Vec<_>>(), [4, 12, 8]);

        let replay = Replay::new(answers, code);
        assert_eq!(read(&replay, 0x400), Ok([0x100, 0x101, 0x102, 0x103, 0x104, 0x105]));
        assert_eq!(read::<1>(&replay, 0x900), Err(Unreadable::Unmapped));
        assert_eq!(replay.unanswered.get(), None);
        assert_eq!(read::<2>(&replay, 0x414), Err(Unreadable::GpuNewer));
        assert_eq!(replay.unanswered.get(), Some(0x414));
    }
}
