//! The driver's binaries: a small `VkPipelineCache` for each pipeline or library, kept as derived data.
//!
//! One large pipeline cache would have to be read whole at start-up and written whole after each compile.

use std::hash::BuildHasher;
use std::sync::Arc;

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Parts};
use emu_cache::{Cache, Key};
use emu_shader::Module;
use rustc_hash::FxBuildHasher;

use crate::gpu::Gpu;
use crate::owned::Owned;
use crate::shaders::BUILD;
use crate::state::FixedState;
use crate::{Error, Features};

/// What the driver is asked to compile.
#[derive(Clone, Copy)]
pub(crate) struct Recipe<'a> {
    pub modules: &'a [&'a Module],
    /// None for a dispatch.
    pub graphics: Option<(Parts, &'a FixedState)>,
}

pub(crate) struct Binaries {
    cache: Arc<Cache>,
    device: Key,
}

impl Binaries {
    pub fn new(cache: Arc<Cache>, device: &vk::PhysicalDeviceProperties, features: &Features) -> Self {
        let driver = (device.vendor_id, device.device_id, device.driver_version, device.pipeline_cache_uuid);
        Self { cache, device: Key::of("device", &(BUILD, driver, features)) }
    }

    /// The driver compares its own keys too, so a collision of the state's short hash could only cost a compile.
    fn key(&self, recipe: Recipe<'_>) -> Key {
        let code =
            |module: &&Module| (Key::of_bytes("spirv", bytemuck::cast_slice(&module.words)), module.subgroup_size);
        let modules = Vec::from_iter(recipe.modules.iter().map(code));
        Key::of("binary", &(self.device, modules, FxBuildHasher.hash_one(recipe.graphics)))
    }

    pub fn has(&self, recipe: Recipe<'_>) -> bool {
        self.cache.derived(self.key(recipe)).is_some()
    }
}

/// Calls `create` with a pipeline cache that holds the stored binary, if there is one, and stores a new binary.
pub(crate) fn through<T>(
    gpu: &Arc<Gpu>,
    recipe: Recipe<'_>,
    create: impl FnOnce(vk::PipelineCache) -> Result<T, Error>,
) -> Result<T, Error> {
    let Some(binaries) = gpu.binaries.as_ref().filter(|_| !recipe.modules.is_empty()) else {
        return create(gpu.pipeline_cache);
    };
    let key = binaries.key(recipe);
    let stored = binaries.cache.derived(key);
    let info = vk::PipelineCacheCreateInfo::default().initial_data(stored.as_deref().unwrap_or_default());
    // SAFETY: the data is empty, or this very driver gave it and its checksum holds.
    let created = unsafe { gpu.device.create_pipeline_cache(&info, None) };
    let pipeline_cache = Owned::new(gpu, "vkCreatePipelineCache", created)?;
    let object = create(pipeline_cache.handle)?;
    // SAFETY: the pipeline cache is live, and no other thread has it.
    if let Ok(data) = unsafe { gpu.device.get_pipeline_cache_data(pipeline_cache.handle) }
        && stored.is_none_or(|stored| stored.len() < data.len())
    {
        binaries.cache.put_derived(key, data);
    }
    Ok(object)
}
