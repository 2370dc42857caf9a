//! Descriptor set layouts and pipeline layouts, shared between shaders that bind alike.

use std::sync::Arc;

use ash::vk::{self, DescriptorType as Type};
use dashmap::DashMap;
use emu_shader::{HostStage, Resource, Shader};

use crate::gpu::{Gpu, Owned};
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
            check_limits(&gpu.limits, counts)?;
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

fn check_limits(limits: &vk::PhysicalDeviceLimits, counts: [u32; TYPES.len()]) -> Result<(), Unsupported> {
    let limits = [
        ("samplers", limits.max_per_stage_descriptor_samplers),
        ("sampled images", limits.max_per_stage_descriptor_sampled_images),
        ("storage images", limits.max_per_stage_descriptor_storage_images),
        ("uniform buffers", limits.max_per_stage_descriptor_uniform_buffers),
        ("storage buffers", limits.max_per_stage_descriptor_storage_buffers),
    ];
    match counts.into_iter().zip(limits).find(|&(needed, (_, limit))| needed > limit) {
        Some((needed, (what, limit))) => Err(Unsupported::Limit { what, needed, limit }),
        None => Ok(()),
    }
}
