//! What all threads share.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use ash::vk;
use emu_cache::Cache;
use emu_shader::isa::Isa;
use emu_shader::{Host, Options};
use rustc_hash::FxHashMap;

use crate::code::CodeWatch;
use crate::counters::Tallies;
use crate::frames::Frames;
use crate::gpu::Gpu;
use crate::layout::Layouts;
use crate::owned::Owned;
use crate::pipelines::Pipelines;
use crate::record::{self, Profile};
use crate::shaders::Shaders;
use crate::workers::{Priority, Queue, Workers, lock};
use crate::{Context, Counters, Error, Features, Frame, Sampler, Unsupported};

/// How a [`Service`] works.
#[derive(Clone)]
pub struct Config {
    /// What is enabled on the device.
    pub features: Features,
    /// How shaders are translated.
    pub options: Options,
    /// Replaces [`crate::describe_host`], to translate as for a lesser device.
    pub host: Option<Host>,
    /// Where translations are kept between runs.
    pub cache: Option<Arc<Cache>>,
    /// Builds the cache's pipelines in the background, in the order in which the game first used them.
    pub build_cached: bool,
    /// The number of compile threads; at least one is started.
    pub threads: usize,
    /// Replaces linked pipelines with optimised ones in the background.
    pub optimize: bool,
}

impl Config {
    /// Exact translation, no cache, and compile threads on half of the cores.
    pub fn new(features: Features) -> Self {
        let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get() / 2);
        Self {
            features,
            options: Options::default(),
            host: None,
            cache: None,
            build_cached: true,
            threads,
            optimize: true,
        }
    }
}

pub(crate) struct Shared {
    pub gpu: Arc<Gpu>,
    pub options: Options,
    pub optimize: bool,
    pub cache: Option<Arc<Cache>>,
    pub code: CodeWatch,
    pub shaders: Shaders,
    pub queue: Arc<Queue>,
    pub frames: Frames,
    pub pipelines: Pipelines,
    pub layouts: Layouts,
    /// The samplers, and how many of them have a border colour of their own.
    samplers: Mutex<(FxHashMap<Sampler, Owned<vk::Sampler>>, u32)>,
    /// The tallies of live contexts, and the sums of those that are gone.
    tallies: Mutex<(Vec<Arc<Tallies>>, Counters)>,
}

impl Shared {
    pub fn sampler(&self, sampler: &Sampler) -> Result<vk::Sampler, Error> {
        // The emulator needs some samplers of its own.
        let within = |what, count: u32, limit: u32| Unsupported::within(what, count + 1, limit - limit / 8);
        let (samplers, custom_borders) = &mut *lock(&self.samplers);
        if let Some(known) = samplers.get(sampler) {
            return Ok(known.handle);
        }
        within("different samplers", samplers.len() as u32, self.gpu.limits.max_sampler_allocation_count)?;
        let custom = sampler.fixed_border().is_none() && self.gpu.features.custom_border_color;
        if custom {
            within("samplers with a border colour of their own", *custom_borders, self.gpu.custom_borders)?;
        }
        let created = sampler.create(&self.gpu)?;
        *custom_borders += u32::from(custom);
        Ok(samplers.entry(*sampler).or_insert(created).handle)
    }

    pub fn new_tallies(&self) -> Arc<Tallies> {
        let (live, gone) = &mut *lock(&self.tallies);
        live.extract_if(.., |tallies| Arc::strong_count(tallies) == 1).for_each(|tallies| tallies.add_to(gone));
        live.push_mut(Arc::default()).clone()
    }
}

/// Turns the draws of one guest into pipelines on one device.
///
/// It is `Send + Sync`, and a clone is the same service. When the last clone and the last [`Context`] are dropped,
/// its threads are joined and its Vulkan objects destroyed.
#[derive(Clone)]
pub struct Service {
    // Declared first, so that the threads have stopped when the rest is dropped.
    _workers: Arc<Workers>,
    pub(crate) shared: Arc<Shared>,
}

impl Service {
    /// Starts a service on the emulator's device.
    ///
    /// # Safety
    /// - `device` was made from `physical` of `instance`, for Vulkan 1.3, with `config.features` enabled.
    /// - The instance and the device outlive the service and its contexts.
    /// - When the last of those is dropped, no command buffer that uses their answers is still pending.
    pub unsafe fn new(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        device: &ash::Device,
        config: Config,
    ) -> Result<Self, Error> {
        if let Some(cache) = &config.cache {
            // SAFETY: the conditions are the caller's own.
            let supported = unsafe { Features::supported(instance, physical) };
            Profile::new(&config, supported.map_err(Error::driver("vkEnumerateDeviceExtensionProperties"))?)
                .store(cache);
        }
        let Config { features, options, host, cache, build_cached, threads, optimize } = config;
        // SAFETY: the conditions are the caller's own.
        let gpu = Arc::new(unsafe { Gpu::new(instance, physical, device, features, host, cache.clone()) }?);
        let queue = Arc::new(Queue::default());
        let workers = Workers::spawn(&queue, threads.max(1)).map_err(|error| Error::Thread(Arc::new(error)))?;
        let shared = Arc::new(Shared {
            shaders: Shaders::new(&gpu.host, &options, cache.clone()),
            cache,
            gpu,
            options,
            optimize,
            queue,
            code: Default::default(),
            frames: Default::default(),
            pipelines: Default::default(),
            layouts: Default::default(),
            samplers: Default::default(),
            tallies: Default::default(),
        });
        if let Some(cache) = shared.cache.clone().filter(|_| build_cached) {
            record::build_in_background(&shared, cache, threads.max(1));
        }
        Ok(Self { _workers: Arc::new(workers), shared })
    }

    /// A context for one thread that processes commands for this instruction set. Keep it: it remembers.
    pub fn context(&self, isa: Isa) -> Context {
        Context::new(self.clone(), isa)
    }

    /// What shaders are translated for.
    pub fn host(&self) -> &Host {
        &self.shared.gpu.host
    }

    /// Says that guest memory was overwritten or unmapped. Call it after the write, for any range that may hold code.
    ///
    /// A later draw hashes the code there again, and compiles only if it has changed.
    pub fn invalidate(&self, range: Range<u64>) {
        self.shared.code.invalidate(range);
    }

    /// Ends the frame that all answers since the last call belong to, and gives its number.
    pub fn end_frame(&self) -> Frame {
        self.shared.frames.end()
    }

    /// Lets the service reuse the descriptor sets and destroy the replaced pipelines of `frame` and those before it.
    ///
    /// # Safety
    /// The GPU has finished all commands that use the answers of those frames, and none will be submitted again.
    pub unsafe fn finish_frame(&self, frame: Frame) {
        let unused = self.shared.frames.finish(frame);
        if !unused.is_empty() {
            self.shared.queue.push(Priority::Prewarm, move || drop(unused));
        }
    }

    /// Waits until the compile threads have nothing left to do.
    pub fn wait_idle(&self) {
        self.shared.queue.drain();
    }

    /// The counters of all contexts, past and present.
    pub fn counters(&self) -> Counters {
        let (live, gone) = &*lock(&self.shared.tallies);
        let (pipelines, queued) = (self.shared.pipelines.len() as u64, self.shared.queue.len() as u64);
        let mut counters = Counters { pipelines, queued, ..*gone };
        live.iter().for_each(|tallies| tallies.add_to(&mut counters));
        counters
    }
}
