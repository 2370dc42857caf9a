//! A fast SPIR-V builder and disassembler.
//!
//! [`Builder`] writes modules for Vulkan 1.3, and [`disassemble`] prints any module. The manual is `docs/spirv.md`.

#![warn(missing_docs)]

mod annotations;
mod builder;
mod code;
mod constants;
mod disassembly;
mod error;
mod flow;
mod interface;
mod layout;
mod parse;
mod requirements;
mod slots;
mod typed;
mod types;
mod variables;
mod words;

pub use annotations::{ModuleSection, NameMap, NamePolicy};
pub use builder::Builder;
pub use code::{Function, Position};
pub use disassembly::{IdStyle, Line, Listing, disassemble};
pub use error::{BuildError, ParseError, ParseErrorKind};
pub use flow::Exit;
pub use layout::{Layout, Member, StructLayout};
pub use parse::{is_spirv, words_from_bytes};
pub use rspirv::spirv as spv;
pub use typed::{Access, Level, TexelOffset};
pub use types::ImageType;
pub use variables::PerVertex;

/// A result id. No id is zero.
pub type Id = u32;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/spirv.md")]
struct Manual;
