//! Guest code in memory, and its identity.

use std::fmt;

use emu_guest::{GuestMemory, Unreadable};
use emu_isa::{Isa, Op, WaveSize};
use serde::{Deserialize, Serialize};

use crate::error::{ErrorKind, Fault, Result, past_limit};
use crate::limits::CODE_BYTES;

/// The blake3 hash of a range of code. It prints as its first four bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CodeHash(pub [u8; 32]);

impl CodeHash {
    /// The hash of some code.
    pub fn of(words: &[u32]) -> Self {
        Self(*blake3::hash(bytemuck::cast_slice(words)).as_bytes())
    }

    /// The hash of `bytes` bytes of guest memory.
    pub fn read(memory: &dyn GuestMemory, address: u64, bytes: u32) -> Result<Self, Unreadable> {
        let mut words = vec![0; bytes as usize / 4];
        memory.read(address, &mut words)?;
        Ok(Self::of(&words))
    }

    /// The hash and the length in bytes of a program, up to its first end or to where it cannot be read.
    ///
    /// This names a program without translating it. It may run other code too: see [`Shader::code`](crate::Shader::code).
    pub fn of_program(isa: Isa, memory: &dyn GuestMemory, address: u64) -> (Self, u32) {
        let mut code = Code::default();
        code.reset(address);
        let mut at = 0;
        while let Ok(words) = code.window(memory, at) {
            let inst = emu_isa::decode(isa, WaveSize::W64, words);
            at += emu_isa::length(isa, words).min(words.len()) as u32;
            if inst.is_ok_and(|inst| matches!(inst.op, Op::s_endpgm | Op::s_setpc_b64 | Op::s_code_end)) {
                break;
            }
        }
        (Self::of(&code.words[..at as usize]), at * 4)
    }
}

impl fmt::Display for CodeHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0[..4].iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// A copy of the code at an address, which grows as far as it is looked at.
#[derive(Default)]
pub(crate) struct Code {
    pub address: u64,
    pub words: Vec<u32>,
    /// Why there are no more words, once that is known.
    end: Option<Unreadable>,
}

impl Code {
    pub fn reset(&mut self, address: u64) {
        self.address = address;
        self.words.clear();
        self.end = None;
    }

    /// The words from dword `at` on: at least one, and a whole instruction if memory has it.
    #[inline]
    pub fn window(&mut self, memory: &dyn GuestMemory, at: u32) -> Result<&[u32]> {
        let at = at as usize;
        if at + emu_isa::MAX_LENGTH > self.words.len() {
            self.grow(memory, at)?;
        }
        Ok(&self.words[at..])
    }

    #[cold]
    fn grow(&mut self, memory: &dyn GuestMemory, at: usize) -> Result {
        const CHUNK: usize = 256;
        if at >= CODE_BYTES as usize / 4 {
            return Err(past_limit("bytes of code", CODE_BYTES));
        }
        let mut chunk = CHUNK;
        while self.end.is_none() && at + emu_isa::MAX_LENGTH > self.words.len() {
            let have = self.words.len();
            self.words.resize(have + chunk, 0);
            if let Err(cause) = memory.read(self.address.wrapping_add(have as u64 * 4), &mut self.words[have..]) {
                // What follows the code may be unmapped or the GPU's; close in on the boundary.
                self.words.truncate(have);
                chunk /= 2;
                self.end = (chunk == 0).then_some(cause);
            }
        }
        match self.end {
            Some(cause) if at >= self.words.len() => Err(self.unreadable(at, cause)),
            _ => Ok(()),
        }
    }

    fn unreadable(&self, at: usize, cause: Unreadable) -> Fault {
        Box::new(match cause {
            Unreadable::Unmapped => ErrorKind::Unreadable { address: self.address.wrapping_add(at as u64 * 4), cause },
            Unreadable::GpuNewer => {
                ErrorKind::NeedsFlush { address: self.address.wrapping_add(self.words.len() as u64 * 4), len: 4096 }
            }
        })
    }
}
