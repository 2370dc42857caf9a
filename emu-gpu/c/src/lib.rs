//! The C interface of `emu-gpu` and `emu-shader`. `include/gcn2vk.h` is generated from these sources, and
//! `docs/integration.md` is the guide.
//!
//! # Safety
//! Every function has the same conditions. A pointer is null or points to what its type says: a live handle, a
//! structure of `struct_size` bytes, or a string that ends with a zero. Vulkan handles are valid and belong together.
//! A handle that is not `const` serves one call at a time, and callbacks return normally.

// This crate is the boundary to C, and the conditions above hold for each of its functions.
#![allow(unsafe_code, clippy::missing_safety_doc)]

mod arguments;
mod binder;
mod bindings;
mod context;
mod features;
mod guest;
mod log;
mod page_table;
mod result;
mod service;
mod shader;
mod state;
mod translator;

pub use self::{
    binder::*, bindings::*, context::*, features::*, guest::*, log::*, page_table::*, result::*, service::*, shader::*,
    state::*, translator::*,
};
