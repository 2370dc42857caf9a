//! Keeps replaced objects until the frames that may use them are finished.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::workers::lock;

/// A frame's number, from [`crate::Service::end_frame`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Frame(pub u64);

#[derive(Default)]
pub(crate) struct Frames {
    current: AtomicU64,
    first_unfinished: AtomicU64,
    retired: Mutex<VecDeque<(Frame, Box<dyn Send>)>>,
}

impl Frames {
    pub fn current(&self) -> Frame {
        Frame(self.current.load(SeqCst))
    }

    pub fn end(&self) -> Frame {
        Frame(self.current.fetch_add(1, SeqCst))
    }

    pub fn is_finished(&self, frame: Frame) -> bool {
        frame.0 < self.first_unfinished.load(SeqCst)
    }

    /// Drops `object` once the current frame is finished.
    pub fn retire(&self, object: impl Send + 'static) {
        let mut retired = lock(&self.retired);
        retired.push_back((self.current(), Box::new(object)));
    }

    /// Notes that `frame` and all before it are finished, and gives what can now be dropped.
    pub fn finish(&self, frame: Frame) -> Vec<Box<dyn Send>> {
        self.first_unfinished.fetch_max(frame.0.saturating_add(1).min(self.current().0), SeqCst);
        let mut retired = lock(&self.retired);
        let count = retired.partition_point(|&(frame, _)| self.is_finished(frame));
        retired.drain(..count).map(|(_, object)| object).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_outlives_the_frame_that_retired_it() {
        let frames = Frames::default();
        let first = frames.end();
        frames.retire(());
        assert!(frames.finish(first).is_empty());
        assert!(frames.finish(frames.current()).is_empty(), "a frame that has not ended cannot finish");
        assert_eq!(frames.finish(frames.end()).len(), 1);
    }
}
