//! Test support: checks SPIR-V with SPIRV-Tools and runs it on Vulkan. Every failure is a panic.

mod kernel;
mod tools;
mod vulkan;

pub use kernel::{Words, compute, fragment};
pub use tools::{assemble, assert_disassembles_like_spirv_dis, validate, validate_with};
pub use vulkan::{CLEAR_COLOUR, dispatch, dispatch_specialised, draw};
