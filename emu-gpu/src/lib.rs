//! Turns GCN 2 and RDNA 2 draws into Vulkan pipelines on an emulator's device.
//!
//! 1. Create the device with [`Features::supported`] and [`Features::request`].
//! 2. Make one [`Service`] for it, and one [`Context`] for each thread that processes commands.
//! 3. At each draw or dispatch, give the context the registers and the memory. The [`Prepared`] answer has the
//!    pipeline, the state and what to bind, and can record them into a command buffer.
//! 4. Tell the service when guest code is overwritten ([`Service::invalidate`]) and when frames end and finish
//!    ([`Service::end_frame`], [`Service::finish_frame`]).

// This crate is the boundary to Vulkan.
#![allow(unsafe_code)]

mod binaries;
mod bindings;
mod code;
mod compile;
mod context;
mod counters;
mod descriptors;
mod error;
mod failure;
mod features;
mod formats;
mod frames;
mod gpu;
mod host;
mod image;
mod layout;
mod owned;
mod pipelines;
mod prepared;
pub mod record;
mod requirements;
mod sampler;
mod service;
mod shaders;
mod sites;
pub mod state;
mod workers;

pub use bindings::{Bindings, BufferBinding, StreamOutBinding};
pub use context::{Context, Wait, workgroups};
pub use counters::Counters;
pub use descriptors::Binder;
pub use error::{Error, Unsupported};
pub use features::{DeviceRequest, Features};
pub use frames::Frame;
pub use host::describe_host;
pub use image::{ImageBinding, ImageUse, ImageView};
pub use layout::{descriptors, stage_flag};
pub use prepared::Prepared;
pub use sampler::Sampler;
pub use service::{Config, Service};
pub use workers::contain;
pub use {ash, emu_cache as cache, emu_guest as guest, emu_shader as shader};
