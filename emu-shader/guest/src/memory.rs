//! Read access to the guest's address space.

use serde::{Deserialize, Serialize};

/// Why guest memory gave no data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
pub enum Unreadable {
    /// Some of the range is not mapped.
    #[error("not mapped")]
    Unmapped,
    /// The GPU has written to the range, and the CPU's copy is stale.
    #[error("newer on the GPU")]
    GpuNewer,
}

/// The guest's memory, as the emulator maps it.
pub trait GuestMemory {
    /// Fills `out` with the little-endian dwords at `address`.
    fn read(&self, address: u64, out: &mut [u32]) -> Result<(), Unreadable>;

    /// As [`Self::read`], for a range of which only parts are needed, and says whether it succeeded. After `false`
    /// the parts are read one by one, so memory that notes each read can always answer that.
    #[inline]
    fn read_ahead(&self, address: u64, out: &mut [u32]) -> bool {
        self.read(address, out).is_ok()
    }

    /// How many bytes are mapped from `address` onwards without a gap; 0 if it is not mapped.
    fn mapped_len(&self, address: u64) -> u64;
}
