//! A reference interpreter for GCN 2 and RDNA 2 compute shaders.
//!
//! It is written from the manuals, lane by lane, and shares only the decoder with the translator, so that the two
//! are independent statements of what guest code means.
//!
//! Where the hardware leaves a choice, it makes the plainest: workgroups run in order, lanes access memory in
//! order, registers and LDS start as zeros, and unmapped memory reads as zeros.

mod control;
mod dispatch;
mod error;
mod float;
mod image;
mod memory;
mod scalar;
mod vector;
mod wave;

pub use dispatch::{MAX_WAVES, Options, Outcome, STEP_LIMIT, Step, run, run_observed, run_with};
pub use error::{Error, Fault};
pub use wave::Wave;

/// `count` bits of `value`, from bit `first` up.
fn field(value: u32, first: u32, count: u32) -> u32 {
    value >> first & ones(count) as u32
}

/// The low `count` bits set.
fn ones(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The low `width` bits as a signed number.
fn signed(value: u64, width: u32) -> i64 {
    if width == 0 { 0 } else { ((value << (64 - width)) as i64) >> (64 - width) }
}

/// The numbers of the set bits, rising.
fn lanes(mask: u64) -> impl Iterator<Item = usize> {
    (0..64).filter(move |lane| mask >> lane & 1 != 0)
}
