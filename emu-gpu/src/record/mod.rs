//! Guest records: what the cache remembers of a draw, so that its pipeline can be built again without the game.
//!
//! `docs/cache.md` gives their format. It uses no type of the translator's, so that it outlives them.

mod format;
mod journal;
mod memory;
mod profile;
mod replay;
mod snapshot;

pub use format::describe;
pub(crate) use journal::Journal;
pub use profile::Profile;
pub(crate) use replay::build_in_background;
pub use replay::{Built, RecordError, Replayer};
pub use snapshot::Snapshot;
