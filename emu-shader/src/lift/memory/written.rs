//! Which scalar loads may see the draw's own stores, so that the CPU cannot make them beforehand.

use smallvec::SmallVec;

use crate::Slot;
use crate::ir::{Op, Value};
use crate::lift::Lifter;

/// The most buffers whose ranges a draw compares with that of one load.
const MOST_COMPARED: usize = 16;

/// What earlier instructions have done to the memory that scalar loads see.
#[derive(Default)]
pub(in crate::lift) struct Written {
    /// The handle of each bound buffer that was stored to, and the most bytes of it that the stores reach.
    buffers: SmallVec<[(Value, u32); 8]>,
    /// The scalar cache was written to or emptied, so it may show those stores.
    pub(super) visible: bool,
}

impl Lifter<'_, '_> {
    pub(super) fn note_buffer_store(&mut self, handle: Value, reach: u32) {
        if self.b[handle].op == Op::Buffer && self.b.is_planned(handle) {
            match self.written.buffers.iter_mut().find(|(known, _)| *known == handle) {
                Some((_, most)) => *most = reach.max(*most),
                None => self.written.buffers.push((handle, reach)),
            }
        }
    }

    /// Whether an earlier store may reach the bytes at an offset of a buffer. If not, the code depends on that.
    #[cold]
    pub(super) fn may_be_written(&mut self, handle: Value, offset: Value, bytes: u32) -> bool {
        let (b, written) = (&*self.b, self.written.buffers.clone());
        if written.is_empty() || !b.is_planned(handle) {
            return false;
        } else if written.len() > MOST_COMPARED || written.iter().any(|&(it, _)| b.arg(it, 0) == b.arg(handle, 0)) {
            return true;
        }
        let loaded = (handle, b.possible_bits(offset).saturating_add(bytes));
        let ranges = written.iter().chain([&loaded]).map(|&(handle, reach)| self.range(handle, reach)).collect();
        let Some(ranges) = ranges else { return true };
        !matches!(self.job.recorder.guard_if_apart(&self.job.guest, written.len() as u8, ranges), Ok(true))
    }

    fn range(&mut self, handle: Value, reach: u32) -> Option<([Slot; 2], Slot)> {
        let [low, high, size] = self.b.match_op(handle, Op::Buffer)?.map(|value| self.job.slot(self.b, value).ok());
        Some(([low?, high?], self.job.recorder.derive(Op::UMin, size?, reach).ok()?))
    }
}
