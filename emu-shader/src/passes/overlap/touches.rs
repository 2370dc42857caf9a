//! Accesses whose addresses are known one by one.

/// The bytes that an access may touch.
pub struct Touches {
    /// Each wave, first byte and lane, in order.
    starts: Vec<(u32, u32, u32)>,
    bytes: u32,
}

impl Touches {
    pub fn new(mut starts: Vec<(u32, u32, u32)>, bytes: u32) -> Self {
        starts.sort_unstable();
        starts.dedup();
        Self { starts, bytes }
    }

    /// Whether two lanes of a wave share a byte.
    pub(super) fn meet(&self, other: &Self) -> bool {
        self.starts.iter().any(|&(wave, start, lane)| {
            let first = other.starts.partition_point(|&(at, from, _)| (at, from + other.bytes) <= (wave, start));
            let mut near = other.starts[first..].iter().take_while(|it| (it.0, it.1) < (wave, start + self.bytes));
            near.any(|&(.., by)| by != lane)
        })
    }
}
