//! A fast SPIR-V builder and disassembler.

mod annotations;
mod builder;
mod code;
mod constants;
mod error;
mod requirements;
mod types;
mod variables;
mod words;

pub use builder::Builder;
pub use code::{Function, Position};
pub use error::BuildError;
pub use rspirv::spirv as spv;
pub use types::ImageType;

/// A result id. No id is zero.
pub type Id = u32;
