//! Descriptor set layouts and pipeline layouts, shared between shaders that bind alike.

use std::sync::Arc;

use ash::vk::{self, DescriptorType as Type};
use dashmap::DashMap;
use emu_shader::{HostStage, Resource, Shader};

use crate::gpu::Gpu;
use crate::owned::Owned;
use crate::state::COLOR_TARGETS;
use crate::{Error, Unsupported};

/// The types of descriptor that shaders use.
pub(crate) const TYPES: [Type; 5] =
    [Type::SAMPLER, Type::SAMPLED_IMAGE, Type::STORAGE_IMAGE, Type::UNIFORM_BUFFER, Type::STORAGE_BUFFER];

/// A module's stage, as Vulkan names it.
pub fn stage_flag(stage: HostStage) -> vk::ShaderStageFlags {
    match stage {
        HostStage::Vertex => vk::ShaderStageFlags::VERTEX,
        HostStage::TessControl => vk::ShaderStageFlags::TESSELLATION_CONTROL,
        HostStage::TessEvaluation => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
        HostStage::Geometry => vk::ShaderStageFlags::GEOMETRY,
        HostStage::Mesh => vk::ShaderStageFlags::MESH_EXT,
        HostStage::Fragment => vk::ShaderStageFlags::FRAGMENT,
        HostStage::Compute => vk::ShaderStageFlags::COMPUTE,
    }
}

/// A binding's type and its number of descriptors.
pub fn descriptors(resource: &Resource) -> (Type, u32) {
    match resource {
        Resource::Image(image) if image.storage_level.is_some() => (Type::STORAGE_IMAGE, image.source.count()),
        Resource::Image(image) => (Type::SAMPLED_IMAGE, image.source.count()),
        Resource::Sampler(sampler) => (Type::SAMPLER, sampler.source.count()),
        Resource::Buffer(buffer) if buffer.uniform => (Type::UNIFORM_BUFFER, 1),
        Resource::Constants(_) => (Type::UNIFORM_BUFFER, 1),
        _ => (Type::STORAGE_BUFFER, 1),
    }
}

pub(crate) struct SetLayout {
    pub layout: Owned<vk::DescriptorSetLayout>,
    /// The number of descriptors of each of [`TYPES`].
    pub counts: [u32; TYPES.len()],
}

type SetKey = (vk::ShaderStageFlags, Vec<(Type, u32)>);

#[derive(Default)]
pub(crate) struct Layouts {
    // Declared first, so that they are dropped before the set layouts that they name.
    pipelines: DashMap<Vec<vk::DescriptorSetLayout>, Owned<vk::PipelineLayout>>,
    sets: DashMap<SetKey, Arc<SetLayout>>,
}

impl Layouts {
    /// The layout of a shader's set, or an empty one for an absent shader.
    pub fn set(&self, gpu: &Arc<Gpu>, shader: Option<&Shader>) -> Result<Arc<SetLayout>, Error> {
        let bindings = Vec::from_iter(shader.iter().flat_map(|shader| &shader.resources).map(descriptors));
        let modules = shader.iter().flat_map(|shader| &shader.modules);
        let stages = modules.fold(vk::ShaderStageFlags::empty(), |stages, module| stages | stage_flag(module.stage));
        let entry = self.sets.entry((stages, bindings.clone())).or_try_insert_with(|| {
            let total = |wanted| bindings.iter().filter(|&&(kind, _)| kind == wanted).map(|&(_, count)| count).sum();
            let counts = TYPES.map(total);
            check_stage_limits(&gpu.limits, counts, stages)?;
            let bindings = Vec::from_iter((0..).zip(&bindings).map(|(binding, &(kind, count))| {
                let binding = vk::DescriptorSetLayoutBinding::default().binding(binding);
                binding.descriptor_type(kind).descriptor_count(count).stage_flags(stages)
            }));
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            // SAFETY: the device is live, and `info` points to live values.
            let created = unsafe { gpu.device.create_descriptor_set_layout(&info, None) };
            Ok::<_, Error>(Arc::new(SetLayout {
                layout: Owned::new(gpu, "vkCreateDescriptorSetLayout", created)?,
                counts,
            }))
        })?;
        Ok(Arc::clone(&entry))
    }

    /// The layout with one set for compute, or two for graphics, of which a library leaves one null.
    pub fn pipeline(&self, gpu: &Arc<Gpu>, sets: &[vk::DescriptorSetLayout]) -> Result<vk::PipelineLayout, Error> {
        let entry = self.pipelines.entry(sets.to_vec()).or_try_insert_with(|| {
            let pushed = vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL);
            let ranges = [pushed.size(gpu.host.push_constant_bytes)];
            let mut info = vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(&ranges);
            if sets.len() > 1 && gpu.features.pipeline_libraries {
                info = info.flags(vk::PipelineLayoutCreateFlags::INDEPENDENT_SETS_EXT);
            }
            // SAFETY: the set layouts live in `self.sets`.
            Owned::new(gpu, "vkCreatePipelineLayout", unsafe { gpu.device.create_pipeline_layout(&info, None) })
        })?;
        Ok(entry.handle)
    }
}

fn check_counts(counts: [u32; TYPES.len()], limits: [u32; TYPES.len()]) -> Result<(), Unsupported> {
    let names = ["samplers", "sampled images", "storage images", "uniform buffers", "storage buffers"];
    (0..TYPES.len()).try_for_each(|at| Unsupported::within(names[at], counts[at], limits[at]))
}

fn check_stage_limits(
    limits: &vk::PhysicalDeviceLimits,
    counts: [u32; TYPES.len()],
    stages: vk::ShaderStageFlags,
) -> Result<(), Unsupported> {
    let each = [
        limits.max_per_stage_descriptor_samplers,
        limits.max_per_stage_descriptor_sampled_images,
        limits.max_per_stage_descriptor_storage_images,
        limits.max_per_stage_descriptor_uniform_buffers,
        limits.max_per_stage_descriptor_storage_buffers,
    ];
    check_counts(counts, each)?;
    // Colour targets count as a pixel shader's resources, and its layout serves any number of them.
    let targets = if stages.contains(vk::ShaderStageFlags::FRAGMENT) { COLOR_TARGETS as u32 } else { 0 };
    let [_, sampled, storage_images, uniform, storage] = counts;
    let resources = sampled + uniform + storage_images + storage + targets;
    Unsupported::within("resources in a stage", resources, limits.max_per_stage_resources)
}

/// Fails if the sets of one pipeline have too many descriptors together.
pub(crate) fn check_pipeline_limits(
    limits: &vk::PhysicalDeviceLimits,
    sets: &[Arc<SetLayout>],
) -> Result<(), Unsupported> {
    let together = [
        limits.max_descriptor_set_samplers,
        limits.max_descriptor_set_sampled_images,
        limits.max_descriptor_set_storage_images,
        limits.max_descriptor_set_uniform_buffers,
        limits.max_descriptor_set_storage_buffers,
    ];
    check_counts(std::array::from_fn(|at| sets.iter().map(|set| set.counts[at]).sum()), together)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_within_the_limit_of_each_type_can_be_past_that_of_all() {
        let limits = vk::PhysicalDeviceLimits::default()
            .max_per_stage_descriptor_sampled_images(100)
            .max_per_stage_descriptor_storage_buffers(100)
            .max_per_stage_resources(128);
        let past = |counts, stage| match check_stage_limits(&limits, counts, stage_flag(stage)) {
            Err(Unsupported::Limit { needed, limit, .. }) => Some((needed, limit)),
            _ => None,
        };
        assert_eq!(past([0, 100, 0, 0, 28], HostStage::Compute), None);
        assert_eq!(past([0, 101, 0, 0, 0], HostStage::Compute), Some((101, 100)));
        assert_eq!(past([0, 100, 0, 0, 28], HostStage::Fragment), Some((136, 128)));
    }
}
