//! What all threads share.

use std::ffi::c_char;
use std::path::Path;
use std::sync::Arc;

use emu_gpu::ash::{self, vk};
use emu_gpu::cache::{self, Cache};
use emu_gpu::{Config, Counters, Frame, Service};

use crate::arguments::{destroy, given, new_handle, output, size_tag, sized, sized_output, text};
use crate::features::{Gcn2vkFeatures, Gcn2vkGpu, load, vulkan_handle};
use crate::result::{Failure, Gcn2vkResult, boundary};
use crate::translator::{Gcn2vkOptions, to_options};

/// How a service works. Only `gpu`, `device` and `features` are needed: zero is the default of the rest.
#[repr(C)]
pub struct Gcn2vkServiceInfo<'a> {
    /// `sizeof(Gcn2vkServiceInfo)`.
    pub struct_size: u32,
    /// The GPU that `device` was made from.
    pub gpu: *const Gcn2vkGpu,
    /// The emulator's device. It and its instance must outlive the service and its contexts.
    pub device: vk::Device,
    /// What is enabled on the device.
    pub features: Option<&'a Gcn2vkFeatures>,
    /// The folder of this game's cache, which is made if need be; null for no cache. If it cannot be used, the log
    /// says so once and the service works from memory.
    pub cache_folder: *const c_char,
    /// The most bytes of SPIR-V and driver binaries in the cache; 0 for 4 GiB.
    pub cache_limit: u64,
    /// `GCN2VK_OPTION_*` bits; 0 for exact translation.
    pub options: Gcn2vkOptions,
    /// The number of compile threads; 0 for half of the cores.
    pub threads: u32,
    /// Does not build the cache's pipelines in the background at start-up.
    pub skip_cached_builds: bool,
    /// Does not replace linked pipelines with optimised ones.
    pub keep_linked_pipelines: bool,
    /// The most entries of a T# or S# table to read at each draw; 0 for 65,535.
    pub table_entries: u32,
}

/// Turns the draws of one guest into pipelines on one device. Any thread may use it.
pub struct Gcn2vkService {
    pub(crate) service: Service,
    cache: Option<Arc<Cache>>,
}

/// Starts a service on the emulator's device. It keeps nothing that `info` points to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_service_create(
    info: *const Gcn2vkServiceInfo<'_>,
    service: *mut *mut Gcn2vkService,
) -> Gcn2vkResult {
    // SAFETY: the crate's conditions, and those of `Service::new` are stated with `info`'s fields.
    boundary(|| unsafe {
        let (info, out) = (sized!(info)?, output!(service)?);
        let defaults = Config {
            options: to_options(info.options, info.table_entries)?,
            ..Config::new(given!(info.features)?.set)
        };
        let (device, (instance, physical)) = (vulkan_handle(info.device, "info.device")?, load(info.gpu)?);
        let mut limits = cache::Options::default();
        if info.cache_limit != 0 {
            limits.derived_limit = info.cache_limit;
        }
        let folder = text(info.cache_folder, "info.cache_folder")?;
        let cache = folder.map(|folder| Arc::new(Cache::open_or_memory(Path::new(folder), limits)));
        let config = Config {
            cache: cache.clone(),
            threads: if info.threads == 0 { defaults.threads } else { info.threads as usize },
            build_cached: !info.skip_cached_builds,
            optimize: !info.keep_linked_pipelines,
            ..defaults
        };
        let service = Service::new(&instance, physical, &ash::Device::load(instance.fp_v1_0(), device), config)?;
        out.write(new_handle(Gcn2vkService { service, cache }));
        Ok(())
    })
}

/// Says that guest memory was overwritten or unmapped. Call it after the write, for any range that may hold code.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_service_invalidate(service: Option<&Gcn2vkService>, address: u64, size: u64) -> Gcn2vkResult {
    boundary(|| given!(service).map(|it| it.service.invalidate(address..address.saturating_add(size))))
}

/// Ends the frame that all answers since the last call belong to, and gives its number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_service_end_frame(service: Option<&Gcn2vkService>, frame: *mut u64) -> Gcn2vkResult {
    boundary(|| {
        // SAFETY: the crate's conditions.
        unsafe { output!(frame) }?.write(given!(service)?.service.end_frame().0);
        Ok(())
    })
}

/// Says that the GPU has run `frame` and those before it, whose descriptor sets and replaced pipelines can now go.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_service_finish_frame(service: Option<&Gcn2vkService>, frame: u64) -> Gcn2vkResult {
    // SAFETY: the caller says that the frame is finished.
    boundary(|| given!(service).map(|it| unsafe { it.service.finish_frame(Frame(frame)) }))
}

/// Waits until the compile threads have nothing left to do.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_service_wait_idle(service: Option<&Gcn2vkService>) -> Gcn2vkResult {
    boundary(|| given!(service).map(|it| it.service.wait_idle()))
}

/// Waits until what has been stored in the cache is on disk. It fails if the cache's files could not be used.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_service_flush_cache(service: Option<&Gcn2vkService>) -> Gcn2vkResult {
    boundary(|| {
        let Some(cache) = &given!(service)?.cache else { return Ok(()) };
        let flushed = cache.flush();
        let fault = flushed.as_ref().err().or(cache.fault());
        fault.map_or(Ok(()), |error| Err(Failure::Other(Gcn2vkResult::System, error.to_string())))
    })
}

/// Numbers for an overlay, of all contexts past and present.
#[repr(C)]
pub struct Gcn2vkCounters {
    /// `sizeof(Gcn2vkCounters)`.
    pub struct_size: u32,
    /// Draws and dispatches that their context answered from its own tables.
    pub hits: u64,
    /// Draws and dispatches that needed more, whatever their answer was.
    pub misses: u64,
    /// Misses that were answered with `GCN2VK_RESULT_PENDING`.
    pub pending: u64,
    /// Guest stages that were translated.
    pub translated: u64,
    /// Translations that failed.
    pub refused: u64,
    /// The time that callers spent in misses.
    pub stalled_nanoseconds: u64,
    /// The pipelines that are known, ready or not.
    pub pipelines: u64,
    /// The jobs that wait for a compile thread or are running on one.
    pub queued: u64,
}

/// What the service has done so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_service_counters(
    service: Option<&Gcn2vkService>,
    counters: *mut Gcn2vkCounters,
) -> Gcn2vkResult {
    boundary(|| {
        let Counters { hits, misses, pending, translated, refused, stalled_nanoseconds, pipelines, queued, .. } =
            given!(service)?.service.counters();
        // SAFETY: the crate's conditions.
        unsafe { sized_output!(counters) }?.write(Gcn2vkCounters {
            struct_size: size_tag::<Gcn2vkCounters>(),
            hits,
            misses,
            pending,
            translated,
            refused,
            stalled_nanoseconds,
            pipelines,
            queued,
        });
        Ok(())
    })
}

/// Gives up the service. With the last of it and its contexts, its threads end, its cache is written and its Vulkan
/// objects are destroyed: no command buffer that uses them may then be pending.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_service_destroy(service: Option<Box<Gcn2vkService>>) {
    destroy(service);
}
