//! The guest state that shaders and pipelines depend on: registers, descriptors, formats and memory.

mod buffer;
mod field;
mod format;
mod image;
mod memory;
mod program;
pub mod reg;
mod registers;
mod sampler;

pub use buffer::BufferDescriptor;
pub use field::{Field, Select};
pub use format::{Format, Layout, Number};
pub use image::{ImageDescriptor, ImageKind};
pub use memory::{GuestMemory, Unreadable};
pub use program::{Program, Stage};
pub use registers::Registers;
pub use sampler::SamplerDescriptor;
