//! A fast SPIR-V builder and disassembler.

mod annotations;
mod builder;
mod code;
mod constants;
mod disassembly;
mod error;
mod interface;
mod parse;
mod requirements;
mod types;
mod variables;
mod words;

pub use builder::Builder;
pub use code::{Function, Position};
pub use disassembly::{IdStyle, Line, Listing, disassemble};
pub use error::{BuildError, ParseError, ParseErrorKind};
pub use parse::{is_spirv, words_from_bytes};
pub use rspirv::spirv as spv;
pub use types::ImageType;

/// A result id. No id is zero.
pub type Id = u32;
