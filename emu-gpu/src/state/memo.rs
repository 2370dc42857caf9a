//! One thread's memory of decoded state.

use emu_guest::Registers;
use hashbrown::HashTable;

use super::{FixedState, StateWords};
use crate::Unsupported;
use crate::pipelines::StateId;
use crate::service::Shared;

/// The states that a thread remembers before it starts afresh.
const CAPACITY: usize = 1 << 17;

struct Known {
    words: StateWords,
    baked: StateId,
    state: FixedState,
}

#[derive(Default)]
pub(crate) struct StateMemo {
    known: Vec<Known>,
    /// Indices into `known`.
    table: HashTable<u32>,
    current: usize,
}

impl StateMemo {
    /// Makes the state in the registers the current one, and gives the id of its baked part.
    #[inline]
    pub fn select(&mut self, registers: &Registers, shared: &Shared) -> Result<StateId, Unsupported> {
        let words = StateWords::gather(registers);
        match self.known.get(self.current) {
            Some(known) if known.words == words => Ok(known.baked),
            _ => self.switch(&words, shared),
        }
    }

    /// The state that [`Self::select`] last accepted.
    #[inline]
    pub fn current(&self) -> &FixedState {
        &self.known[self.current].state
    }

    fn switch(&mut self, words: &StateWords, shared: &Shared) -> Result<StateId, Unsupported> {
        let found = self.table.find(words.digest(), |&index| self.known[index as usize].words == *words);
        self.current = match found {
            Some(&index) => index as usize,
            None => self.learn(words, shared)?,
        };
        Ok(self.known[self.current].baked)
    }

    #[cold]
    fn learn(&mut self, words: &StateWords, shared: &Shared) -> Result<usize, Unsupported> {
        let state = FixedState::decode(words)?;
        shared.gpu.check(&state)?;
        if self.known.len() == CAPACITY {
            *self = Self::default();
        }
        let index = self.known.len();
        self.known.push(Known {
            words: *words,
            baked: shared.pipelines.state_id(&state.baked(&shared.gpu.features)),
            state,
        });
        self.table.insert_unique(words.digest(), index as u32, |&index| self.known[index as usize].words.digest());
        Ok(index)
    }
}
