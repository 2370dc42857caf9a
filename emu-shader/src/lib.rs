//! Translates GCN 2 and RDNA 2 shaders to SPIR-V. It is pure: no Vulkan, files or threads.
//!
//! A [`Translator`] turns one [`Part`] of a draw into a [`Shader`]. At each later draw, the shader's [`Plan`] says
//! whether it still applies and computes what to bind.

mod code;
mod emit;
mod error;
mod flow;
mod host;
mod ir;
mod job;
mod lift;
pub mod limits;
pub mod page_table;
mod passes;
mod plan;
mod resource;
mod shader;
mod stage;
mod translator;

pub use code::CodeHash;
pub use error::{Error, ErrorKind};
pub use host::{Host, Options, StageLimits};
pub use plan::{Outcome, Plan, Slot};
pub use resource::*;
pub use shader::*;
pub use translator::Translator;
pub use {emu_guest as guest, emu_isa as isa, emu_spirv as spirv};
