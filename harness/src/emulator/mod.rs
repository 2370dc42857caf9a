//! A small stand-in for an emulator. It uses only the public interface of `emu-gpu`.

// This module is the boundary to Vulkan.
#![allow(unsafe_code)]

mod buffer;
mod commands;
mod device;
mod draw;
mod image;
mod objects;
mod plane;
mod replay;
mod resources;
mod samples;
mod source;
mod source_run;
mod statistics;
mod timing;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ash::vk;
use emu_gpu::cache::Cache;
use emu_gpu::{Config, Service, Wait};
use emu_shader::{Host, Options, Shader};
use gcn2vk_capture::{Capture, Image, Mismatch, Region};

pub use device::{Device, DeviceError, DeviceOptions};
pub use replay::replay;
pub use source::SourceScene;
pub use statistics::MachineCode;
pub use timing::{GpuTimes, as_drawn_by_source, time_on_gpu};

use crate::memory::Memory;

/// Why a capture could not be run.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// The service has no pipeline for it.
    #[error(transparent)]
    Service(#[from] emu_gpu::Error),
    /// A descriptor or a target does not fit the capture's images.
    #[error("image {address:#x}: {reason}")]
    Image {
        /// The image's base address.
        address: u64,
        /// What is wrong.
        reason: &'static str,
    },
    /// The command cannot be issued.
    #[error("the command {0}")]
    Command(String),
    /// The driver refused.
    #[error("the driver failed: {0}")]
    Vulkan(#[from] vk::Result),
    /// Device memory ran out.
    #[error("no device memory: {0}")]
    Memory(#[from] gpu_allocator::AllocationError),
    /// The validation layer found fault.
    #[error("{} validation messages; the first: {}", .0.len(), .0[0])]
    Validation(Vec<String>),
}

impl From<emu_gpu::Unsupported> for RunError {
    fn from(error: emu_gpu::Unsupported) -> Self {
        Self::Service(error.into())
    }
}

/// What a run left behind.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Guest memory, with regions that touch joined.
    pub memory: Vec<Region>,
    /// The capture's images.
    pub images: Vec<Image>,
    /// The base addresses of the images that the command could write.
    pub written: Vec<u64>,
    /// The translations that ran.
    pub shaders: Vec<Shader>,
    /// The guest stages that were translated for this run; 0 on a cache hit.
    pub translated: u64,
    /// How long the command waited for its pipeline: for the cache, the translator and the driver.
    pub waited: Duration,
}

impl Outcome {
    /// Compares with what the capture expects.
    pub fn check(&self, capture: &Capture) -> Result<(), Mismatch> {
        capture.check(&self.memory, &self.images)
    }
}

/// How shaders are translated for a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Translation {
    /// The translator's options.
    pub options: Options,
    /// A lesser host than the device, made from [`Emulator::host`].
    pub host: Option<Host>,
}

/// Runs captures on a device, one at a time.
pub struct Emulator {
    // Declared first, so that they are dropped before the device.
    services: Mutex<Vec<(Translation, Service)>>,
    cache: Option<Arc<Cache>>,
    device: Device,
}

impl Emulator {
    /// Opens a device. Without a cache, nothing is kept on disk.
    pub fn new(options: &DeviceOptions, cache: Option<Arc<Cache>>) -> Result<Self, DeviceError> {
        Ok(Self { services: Mutex::default(), cache, device: Device::open(options)? })
    }

    /// The default device, with the validation layer.
    pub fn validating() -> Result<Self, DeviceError> {
        Self::new(&DeviceOptions { validate: true, ..DeviceOptions::default() }, None)
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The device, as the translator sees it.
    pub fn host(&self) -> Host {
        self.device.host()
    }

    /// Runs a capture with exact translation for this device.
    pub fn run(&self, capture: &Capture) -> Result<Outcome, RunError> {
        self.run_with(capture, &Translation::default())
    }

    /// Runs a capture. With the validation layer on, a message from it is an error.
    pub fn run_with(&self, capture: &Capture, translation: &Translation) -> Result<Outcome, RunError> {
        let memory = Memory::new(&capture.memory);
        self.with_service(translation, |service| {
            replay(&self.device, &mut service.context(capture.isa), capture, &memory, Wait::Forever)
        })
    }

    /// Lends `work` a service of its own. `work` must keep no clone of it, and leave no commands running.
    pub fn with_new_service<T, E: From<emu_gpu::Error>>(
        &self,
        config: Config,
        work: impl FnOnce(&Service) -> Result<T, E>,
    ) -> Result<T, E> {
        // SAFETY: the service is dropped here, while the device is borrowed.
        work(&unsafe { self.device.start_service(config) }?)
    }

    /// Lends `work` the service for a new guest address space, as one frame. `work` must keep no clone of it.
    pub fn with_service<T>(
        &self,
        translation: &Translation,
        work: impl FnOnce(&Service) -> Result<T, RunError>,
    ) -> Result<T, RunError> {
        let mut services = device::lock(&self.services);
        if !services.iter().any(|(known, _)| known == translation) {
            let Translation { options, host } = translation.clone();
            // A run builds what it draws and no more, so that it can count what it translated.
            let config = Config {
                options,
                host,
                cache: self.cache.clone(),
                build_cached: false,
                ..Config::new(self.device.features)
            };
            // SAFETY: the services are dropped before the device, and each run waits for its commands.
            services.push((translation.clone(), unsafe { self.device.start_service(config) }?));
        }
        let (_, service) = services.iter().find(|(known, _)| known == translation).expect("it was just added");
        service.invalidate(0..u64::MAX);
        let outcome = work(service);
        // SAFETY: each replay waits for its commands, and the lock keeps other runs out.
        unsafe { service.finish_frame(service.end_frame()) };
        if self.device.is_validating() {
            service.wait_idle();
        }
        match self.device.take_messages() {
            messages if messages.is_empty() => outcome,
            messages => Err(RunError::Validation(messages)),
        }
    }
}
