//! A guest record as plain registers and memory.

use emu_cache::{Cache, Key};
use emu_guest::Registers;
use emu_shader::isa::Isa;

use super::RecordError;
use super::format::Loaded;

/// All that the cache knows of a draw or dispatch: enough to translate it again, as for a bug report.
pub struct Snapshot {
    /// The instruction set.
    pub isa: Isa,
    /// It is a dispatch, not a draw.
    pub dispatch: bool,
    /// The registers.
    pub registers: Box<Registers>,
    /// Code and descriptors, by address, in order and without overlap.
    pub memory: Vec<(u64, Vec<u8>)>,
}

impl Snapshot {
    /// Reads a record of [`emu_cache::RecordKind::Pipeline`].
    pub fn load(cache: &Cache, record: Key) -> Result<Self, RecordError> {
        let Loaded { isa, dispatch, registers, memory } = Loaded::new(cache, record)?;
        let memory = memory.into_runs().into_iter().map(|run| (run.address, run.bytes)).collect();
        Ok(Self { isa, dispatch, registers, memory })
    }
}
