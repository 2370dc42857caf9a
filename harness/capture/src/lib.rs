//! Reads, writes and checks gcn2vk captures, as `shaders-corpus/FORMAT.md` describes them.

mod error;
mod expect;
mod file;
mod format;
mod model;
mod validate;

pub use error::{Error, Problem};
pub use expect::{Element, Expect, Mismatch, Target};
pub use file::find;
pub use format::Format;
pub use model::{Capture, Command, Image, IndexBuffer, Region};
pub use validate::{MAX_CASE_BYTES, MAX_IMAGE_SIDE, MAX_TOTAL_BYTES};
