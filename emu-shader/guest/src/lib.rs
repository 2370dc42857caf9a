//! The guest state that shaders and pipelines depend on: registers, descriptors, formats and memory.

mod buffer;
mod exports;
mod field;
mod format;
mod image;
mod memory;
mod program;
pub mod reg;
mod registers;
mod sampler;

pub use buffer::BufferDescriptor;
pub use exports::target_of_export;
pub use field::{Field, Select};
pub use format::{Format, Layout, Number};
pub use image::{ImageDescriptor, ImageKind};
pub use memory::{GuestMemory, Unreadable};
pub use program::{Program, Stage};
pub use registers::{Registers, Selection};
pub use sampler::SamplerDescriptor;

/// The scale of a host viewport on an axis that PA_CL_VTE_CNTL leaves unscaled. Shaders divide positions by it.
pub const UNSCALED_VIEWPORT: f32 = 8192.0;
