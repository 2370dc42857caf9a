//! The pipeline of a scene's own shaders, as a PC game would make it.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ash::vk;
use emu_gpu::state::FixedState;
use emu_shader::{Host, Shader};
use serde::Deserialize;

use super::Device;
use super::objects::Objects;
use super::source_run::SourceRun;

/// The sets that every Vulkan device can bind.
const SETS: u32 = 4;

#[derive(Deserialize)]
pub(super) struct Binding {
    pub set: u32,
    pub binding: u32,
    #[serde(rename = "type")]
    pub kind: i32,
    pub count: u32,
    stages: u32,
}

#[derive(Deserialize)]
struct VertexBuffer {
    stride: u32,
    per_instance: bool,
}

#[derive(Deserialize)]
struct Attribute {
    location: u32,
    binding: u32,
    format: i32,
    offset: u32,
}

/// A scene's shaders and layout, as the recorder's `export.py` wrote them.
#[derive(Default, Deserialize)]
pub struct SourceScene {
    stages: BTreeMap<String, u32>,
    pub(super) bindings: Vec<Binding>,
    /// None for a scene that only the recorder can run.
    pub(super) run: Option<SourceRun>,
    #[serde(skip)]
    pub(super) data: Vec<u8>,
    push_bytes: u32,
    buffers: Vec<VertexBuffer>,
    attributes: Vec<Attribute>,
    #[serde(skip)]
    modules: Vec<Module>,
}

struct Module {
    stage: vk::ShaderStageFlags,
    words: Vec<u32>,
    subgroup_size: Option<u32>,
}

pub(super) struct SourcePipeline<'a> {
    pub handle: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub sets: Vec<vk::DescriptorSetLayout>,
    pub cache: vk::PipelineCache,
    took: Duration,
    _objects: Objects<'a>,
}

impl SourceScene {
    /// Reads the scene with this name from a folder of exports, if it is there.
    pub fn load(folder: &Path, name: &str) -> Result<Option<Self>> {
        let path = folder.join(format!("{name}.json"));
        if !path.is_file() {
            return Ok(None);
        }
        let read = || {
            let mut scene: Self = serde_json::from_slice(&std::fs::read(&path)?)?;
            ensure!(!scene.stages.is_empty() && scene.bindings.iter().all(|it| it.set < SETS), "not a scene's layout");
            for (stage, &flag) in &scene.stages {
                let bytes = std::fs::read(folder.join(format!("{name}.{stage}.spv")))?;
                let words = emu_shader::spirv::words_from_bytes(&bytes)?;
                scene.modules.push(Module { stage: vk::ShaderStageFlags::from_raw(flag), words, subgroup_size: None });
            }
            scene.data = std::fs::read(folder.join(format!("{name}.bin")))?;
            Ok(Some(scene))
        };
        read().with_context(|| path.display().to_string())
    }

    /// Our shaders, to be compiled in the same way. They cannot be run.
    pub fn of_shaders(shaders: &[Shader], host: &Host) -> Self {
        let mut scene = Self { push_bytes: host.push_constant_bytes, ..Self::default() };
        for shader in shaders {
            let mut stages = 0;
            for module in &shader.modules {
                let (stage, words) = (emu_gpu::stage_flag(module.stage), module.words.clone());
                let subgroup_size = module.subgroup_size.filter(|_| host.subgroup_sizes[0] != host.subgroup_sizes[1]);
                scene.modules.push(Module { stage, words, subgroup_size });
                stages |= stage.as_raw();
            }
            scene.bindings.extend((0..).zip(&shader.resources).map(|(binding, resource)| {
                let (kind, count) = emu_gpu::descriptors(resource);
                Binding { set: shader.part.set(), binding, kind: kind.as_raw(), count, stages }
            }));
        }
        scene
    }

    /// The time that the driver takes to make the modules and one whole pipeline. `state` is that of the scene's draw.
    pub fn compile(&self, device: &Device, state: Option<&FixedState>) -> Result<Duration, vk::Result> {
        Ok(self.build(device, state, false)?.took)
    }

    pub(super) fn build<'a>(
        &self,
        device: &'a Device,
        state: Option<&FixedState>,
        statistics: bool,
    ) -> Result<SourcePipeline<'a>, vk::Result> {
        let mut objects = Objects::new(device);
        let sets = self.bindings.iter().map(|binding| binding.set + 1).max().unwrap_or(0);
        let set_layout = |set| {
            let bindings = Vec::from_iter(self.bindings.iter().filter(|binding| binding.set == set).map(|binding| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(binding.binding)
                    .descriptor_type(vk::DescriptorType::from_raw(binding.kind))
                    .descriptor_count(binding.count)
                    .stage_flags(vk::ShaderStageFlags::from_raw(binding.stages))
            }));
            // SAFETY: the recorder has run the scene with this layout.
            unsafe { objects.set_layout(&vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings)) }
        };
        let layouts = (0..sets).map(set_layout).collect::<Result<Vec<_>, _>>()?;
        let pushed = vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL).size(self.push_bytes);
        let ranges = Vec::from_iter((self.push_bytes > 0).then_some(pushed));
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts).push_constant_ranges(&ranges);
        // SAFETY: as above.
        let (layout, cache) = unsafe { (objects.layout(&info)?, objects.cache(&Default::default())?) };
        let flags = if statistics { vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR } else { Default::default() };
        let required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        let mut sizes = Vec::from_iter(
            self.modules.iter().map(|it| it.subgroup_size.map(|size| required.required_subgroup_size(size))),
        );

        let started = Instant::now();
        let mut stages = Vec::new();
        for (Module { stage, words, .. }, size) in self.modules.iter().zip(&mut sizes) {
            // SAFETY: the module is glslang's or the translator's.
            let module = unsafe { objects.module(&vk::ShaderModuleCreateInfo::default().code(words)) }?;
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(*stage).module(module).name(c"main");
            stages.push(size.as_mut().map_or(stage, |size| stage.push_next(size)));
        }
        let handle = objects.pipeline(match state {
            Some(state) => {
                let info = vk::GraphicsPipelineCreateInfo::default().flags(flags).stages(&stages).layout(layout);
                self.graphics(device, cache, info, state)
            }
            None => {
                let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stages[0]).layout(layout);
                // SAFETY: the layout is the module's own.
                unsafe { device.handle().create_compute_pipelines(cache, &[info], None) }
            }
        })?;
        Ok(SourcePipeline { took: started.elapsed(), handle, layout, cache, sets: layouts, _objects: objects })
    }

    fn graphics(
        &self,
        device: &Device,
        cache: vk::PipelineCache,
        shaders: vk::GraphicsPipelineCreateInfo<'_>,
        FixedState { topology, raster, multisample, depth, color }: &FixedState,
    ) -> Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)> {
        let buffers =
            Vec::from_iter((0..).zip(&self.buffers).map(|(binding, &VertexBuffer { stride, per_instance })| {
                vk::VertexInputBindingDescription {
                    binding,
                    stride,
                    input_rate: vk::VertexInputRate::from_raw(per_instance.into()),
                }
            }));
        let attributes =
            Vec::from_iter(self.attributes.iter().map(|&Attribute { location, binding, format, offset }| {
                vk::VertexInputAttributeDescription { location, binding, format: vk::Format::from_raw(format), offset }
            }));
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&buffers)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology.host);
        let patches = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(topology.patch_points);
        let viewport = vk::PipelineViewportStateCreateInfo::default();
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .depth_clamp_enable(!raster.depth_clip)
            .cull_mode(raster.cull)
            .front_face(raster.front_face)
            .line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(multisample.samples);
        let tests = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(depth.test.is_some())
            .depth_write_enable(depth.write)
            .depth_compare_op(depth.test.unwrap_or_default());
        let attachments = color.blends.map(|blend| blend.attachment_state());
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments[..color.count]);
        let dynamic = [
            vk::DynamicState::VIEWPORT_WITH_COUNT,
            vk::DynamicState::SCISSOR_WITH_COUNT,
            vk::DynamicState::BLEND_CONSTANTS,
            vk::DynamicState::DEPTH_WRITE_ENABLE,
            vk::DynamicState::PRIMITIVE_RESTART_ENABLE,
        ];
        let is_mesh = self.modules.iter().any(|module| module.stage == vk::ShaderStageFlags::MESH_EXT);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&dynamic[..dynamic.len() - usize::from(is_mesh)]);
        let mut formats = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&color.formats[..color.count])
            .depth_attachment_format(depth.depth_format);
        let mut info = shaders
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&tests)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .push_next(&mut formats);
        if topology.patch_points != 0 {
            info = info.tessellation_state(&patches);
        }
        // SAFETY: `info` points to live values, and describes the pipeline that the recorder ran.
        unsafe { device.handle().create_graphics_pipelines(cache, &[info], None) }
    }
}
