//! Writes a draw's bindings into descriptor sets.

use std::collections::VecDeque;

use ash::vk::{self, DescriptorType as Type};
use emu_shader::Resource;
use rustc_hash::FxHashMap;

use crate::bindings::Bindings;
use crate::layout::{self, SetLayout, TYPES};
use crate::owned::Owned;
use crate::pipelines::Pipeline;
use crate::service::Shared;
use crate::{BufferBinding, Error, Frame, ImageBinding, Sampler};

/// The emulator's buffer and texture caches, as [`crate::Prepared::record`] asks them.
///
/// Where there is nothing to bind, give a null handle if [`crate::Features::null_descriptors`] is enabled, and
/// otherwise a buffer or an image of zeros.
pub trait Binder {
    /// What the emulator can fail with.
    type Error: From<Error>;

    /// The buffer that holds a range of guest memory, cut short where the mapping ends.
    fn buffer(&mut self, buffer: &BufferBinding) -> Result<vk::DescriptorBufferInfo, Self::Error>;

    /// The view that [`ImageBinding::view`] describes, and the layout that its image is in.
    fn image(&mut self, image: &ImageBinding) -> Result<(vk::ImageView, vk::ImageLayout), Self::Error>;

    /// A uniform buffer that holds these dwords until the draw has run.
    fn constants(&mut self, dwords: &[u32]) -> Result<vk::DescriptorBufferInfo, Self::Error>;

    /// A storage buffer with the page table of all guest memory that the GPU can reach.
    fn page_table(&mut self, written: bool) -> Result<vk::DescriptorBufferInfo, Self::Error>;

    /// The storage buffer of 64 KiB that holds the global data share.
    fn gds(&mut self) -> Result<vk::DescriptorBufferInfo, Self::Error>;

    /// A storage buffer with this many bytes for each workgroup, whose content does not matter.
    fn workspace(&mut self, bytes_per_group: u32) -> Result<vk::DescriptorBufferInfo, Self::Error>;
}

const POOL_SETS: u32 = 512;
const POOL_DESCRIPTORS: u32 = 2048;

struct Pool {
    pool: Owned<vk::DescriptorPool>,
    capacity: [u32; TYPES.len()],
    /// The sets, then the descriptors of each type, that have been taken from it.
    used: (u32, [u32; TYPES.len()]),
    last_frame: Frame,
}

impl Pool {
    fn new(shared: &Shared, set: &SetLayout) -> Result<Self, Error> {
        let capacity = set.counts.map(|count| POOL_DESCRIPTORS.max(count.saturating_mul(4)));
        let sizes: [_; TYPES.len()] =
            std::array::from_fn(|index| vk::DescriptorPoolSize { ty: TYPES[index], descriptor_count: capacity[index] });
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(POOL_SETS).pool_sizes(&sizes);
        // SAFETY: the device is live, and `info` points to live values.
        let created = unsafe { shared.gpu.device.create_descriptor_pool(&info, None) };
        let pool = Owned::new(&shared.gpu, "vkCreateDescriptorPool", created)?;
        Ok(Self { pool, capacity, used: Default::default(), last_frame: shared.frames.current() })
    }

    fn has_room(&self, set: &SetLayout) -> bool {
        self.used.0 < POOL_SETS && (0..TYPES.len()).all(|at| set.counts[at] <= self.capacity[at] - self.used.1[at])
    }
}

/// One thread's descriptor pools, and the lists that it writes sets from.
#[derive(Default)]
pub(crate) struct Descriptors {
    /// The last is in use. The others wait for their frames, the oldest first.
    pools: VecDeque<Pool>,
    samplers: FxHashMap<Sampler, vk::Sampler>,
    buffer_infos: Vec<vk::DescriptorBufferInfo>,
    image_infos: Vec<vk::DescriptorImageInfo>,
    writes: Vec<vk::WriteDescriptorSet<'static>>,
}

impl Descriptors {
    fn allocate(&mut self, shared: &Shared, set: &SetLayout) -> Result<vk::DescriptorSet, Error> {
        let device = &shared.gpu.device;
        if !self.pools.back().is_some_and(|pool| pool.has_room(set)) {
            let mut finished = self.pools.pop_front_if(|pool| shared.frames.is_finished(pool.last_frame));
            if let Some(pool) = &mut finished {
                // SAFETY: the frames that used its sets are finished.
                unsafe { device.reset_descriptor_pool(pool.pool.handle, Default::default()) }
                    .map_err(Error::driver("vkResetDescriptorPool"))?;
                pool.used = Default::default();
            }
            let pool = finished.filter(|pool| pool.has_room(set)).map_or_else(|| Pool::new(shared, set), Ok)?;
            self.pools.push_back(pool);
        }
        let pool = self.pools.back_mut().expect("a pool with room is last");
        pool.last_frame = shared.frames.current();
        pool.used = (pool.used.0 + 1, std::array::from_fn(|at| pool.used.1[at] + set.counts[at]));
        let layouts = [set.layout.handle];
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.pool.handle).set_layouts(&layouts);
        let mut allocated = vk::DescriptorSet::null();
        // SAFETY: the pool is this thread's, and there is room for the one set. ash's wrapper would allocate a list.
        unsafe { (device.fp_v1_0().allocate_descriptor_sets)(device.handle(), &info, &mut allocated) }
            .result_with_success(allocated)
            .map_err(Error::driver("vkAllocateDescriptorSets"))
    }

    pub fn sampler(&mut self, shared: &Shared, sampler: &Sampler) -> Result<vk::Sampler, Error> {
        if let Some(&known) = self.samplers.get(sampler) {
            return Ok(known);
        }
        let handle = shared.sampler(sampler)?;
        self.samplers.insert(*sampler, handle);
        Ok(handle)
    }

    /// The pipeline's sets, filled. One without bindings is null.
    pub fn write<B: Binder>(
        &mut self,
        shared: &Shared,
        pipeline: &Pipeline,
        bindings: &Bindings,
        binder: &mut B,
    ) -> Result<[vk::DescriptorSet; 2], B::Error> {
        let mut sets = [vk::DescriptorSet::null(); 2];
        let (mut buffers, mut images) = (bindings.buffers.iter(), bindings.images.iter());
        let (mut samplers, mut constants) = (bindings.samplers.iter(), &bindings.constants[..]);
        self.buffer_infos.clear();
        self.image_infos.clear();
        self.writes.clear();
        for ((variant, layout), set) in pipeline.variants.iter().zip(&pipeline.sets).zip(&mut sets) {
            let Some(variant) = variant.as_ref().filter(|variant| !variant.shader.resources.is_empty()) else {
                continue;
            };
            *set = self.allocate(shared, layout)?;
            for (dst_binding, resource) in (0..).zip(&variant.shader.resources) {
                let (descriptor_type, descriptor_count) = layout::descriptors(resource);
                match *resource {
                    Resource::Image(_) => {
                        for image in images.by_ref().take(descriptor_count as usize) {
                            let (image_view, image_layout) = binder.image(image)?;
                            self.image_infos.push(vk::DescriptorImageInfo {
                                image_view,
                                image_layout,
                                ..Default::default()
                            });
                        }
                    }
                    Resource::Sampler(_) => {
                        for sampler in samplers.by_ref().take(descriptor_count as usize) {
                            let sampler = self.sampler(shared, sampler)?;
                            self.image_infos.push(vk::DescriptorImageInfo { sampler, ..Default::default() });
                        }
                    }
                    Resource::Buffer(_) => {
                        self.buffer_infos.push(binder.buffer(buffers.next().expect("each buffer has a binding"))?);
                    }
                    Resource::Constants(ref slots) => {
                        let dwords = constants.split_off(..slots.len()).expect("each constant has a value");
                        self.buffer_infos.push(binder.constants(dwords)?);
                    }
                    Resource::PageTable { written } => self.buffer_infos.push(binder.page_table(written)?),
                    Resource::Gds => self.buffer_infos.push(binder.gds()?),
                    Resource::Workspace { bytes_per_group } => {
                        self.buffer_infos.push(binder.workspace(bytes_per_group)?)
                    }
                }
                let write = vk::WriteDescriptorSet::default().dst_set(*set).dst_binding(dst_binding);
                self.writes.push(vk::WriteDescriptorSet { descriptor_type, descriptor_count, ..write });
            }
        }
        // The lists have stopped growing, so pointers into them now hold.
        let (mut buffer, mut image) = (0, 0);
        for write in &mut self.writes {
            if matches!(write.descriptor_type, Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER) {
                write.p_buffer_info = self.buffer_infos[buffer..].as_ptr();
                buffer += write.descriptor_count as usize;
            } else {
                write.p_image_info = self.image_infos[image..].as_ptr();
                image += write.descriptor_count as usize;
            }
        }
        // SAFETY: the sets are new, and the caller of `record` vouches for what the binder gave.
        unsafe { shared.gpu.device.update_descriptor_sets(&self.writes, &[]) };
        Ok(sets)
    }

    /// Gives up the pools, which commands may still use.
    pub fn retire(&mut self, shared: &Shared) {
        if !self.pools.is_empty() {
            shared.frames.retire(std::mem::take(&mut self.pools));
        }
    }
}
