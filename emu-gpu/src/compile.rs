//! The calls that make the driver compile.

use std::sync::Arc;

use ash::vk::{self, DynamicState as Dynamic, GraphicsPipelineLibraryFlagsEXT as Parts};
use emu_shader::{HostStage, Module};

use crate::binaries::{self, Recipe};
use crate::gpu::Gpu;
use crate::layout::stage_flag;
use crate::owned::Owned;
use crate::state::FixedState;
use crate::{Error, Features};

/// The four parts of a graphics pipeline.
pub(crate) const WHOLE: Parts = Parts::from_raw(0b1111);

pub(crate) fn is_mesh<'a>(modules: impl IntoIterator<Item = &'a Module>) -> bool {
    modules.into_iter().any(|module| module.stage == HostStage::Mesh)
}

/// The dynamic state of `parts`. `Prepared::record_state` sets all of it.
fn dynamic_states(features: &Features, parts: Parts) -> Vec<Dynamic> {
    let (raster, blend) = (features.dynamic_raster, features.dynamic_blend);
    let groups: [(Parts, bool, &[Dynamic]); 7] = [
        (Parts::VERTEX_INPUT_INTERFACE, true, &[Dynamic::PRIMITIVE_TOPOLOGY, Dynamic::PRIMITIVE_RESTART_ENABLE]),
        (
            Parts::PRE_RASTERIZATION_SHADERS,
            true,
            &[
                Dynamic::VIEWPORT_WITH_COUNT,
                Dynamic::SCISSOR_WITH_COUNT,
                Dynamic::LINE_WIDTH,
                Dynamic::DEPTH_BIAS,
                Dynamic::DEPTH_BIAS_ENABLE,
                Dynamic::CULL_MODE,
                Dynamic::FRONT_FACE,
                Dynamic::RASTERIZER_DISCARD_ENABLE,
            ],
        ),
        (
            Parts::PRE_RASTERIZATION_SHADERS,
            raster,
            &[
                Dynamic::POLYGON_MODE_EXT,
                Dynamic::DEPTH_CLAMP_ENABLE_EXT,
                Dynamic::DEPTH_CLIP_ENABLE_EXT,
                Dynamic::DEPTH_CLIP_NEGATIVE_ONE_TO_ONE_EXT,
                Dynamic::PROVOKING_VERTEX_MODE_EXT,
            ],
        ),
        (
            Parts::FRAGMENT_SHADER,
            true,
            &[
                Dynamic::DEPTH_TEST_ENABLE,
                Dynamic::DEPTH_WRITE_ENABLE,
                Dynamic::DEPTH_COMPARE_OP,
                Dynamic::DEPTH_BOUNDS,
                Dynamic::DEPTH_BOUNDS_TEST_ENABLE,
                Dynamic::STENCIL_TEST_ENABLE,
                Dynamic::STENCIL_OP,
                Dynamic::STENCIL_COMPARE_MASK,
                Dynamic::STENCIL_WRITE_MASK,
                Dynamic::STENCIL_REFERENCE,
            ],
        ),
        (
            Parts::FRAGMENT_SHADER | Parts::FRAGMENT_OUTPUT_INTERFACE,
            blend,
            &[Dynamic::SAMPLE_MASK_EXT, Dynamic::ALPHA_TO_COVERAGE_ENABLE_EXT],
        ),
        (Parts::FRAGMENT_OUTPUT_INTERFACE, true, &[Dynamic::BLEND_CONSTANTS]),
        (
            Parts::FRAGMENT_OUTPUT_INTERFACE,
            blend,
            &[Dynamic::COLOR_BLEND_ENABLE_EXT, Dynamic::COLOR_BLEND_EQUATION_EXT, Dynamic::COLOR_WRITE_MASK_EXT],
        ),
    ];
    let wanted = groups.into_iter().filter(|&(part, enabled, _)| enabled && parts.intersects(part));
    wanted.flat_map(|(_, _, states)| states).copied().collect()
}

/// A module on the device, for as long as its pipeline is being made.
struct Stage {
    module: Owned<vk::ShaderModule>,
    flag: vk::ShaderStageFlags,
    size: Option<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>>,
}

impl Stage {
    fn new(gpu: &Arc<Gpu>, module: &Module) -> Result<Self, Error> {
        crate::requirements::check(gpu, module)?;
        let info = vk::ShaderModuleCreateInfo::default().code(&module.words);
        // SAFETY: the words are a valid module, made by the translator for this device's features.
        let created = unsafe { gpu.device.create_shader_module(&info, None) };
        let required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        // A device with only one size need not let a mesh shader ask for it.
        let asks = module.stage != HostStage::Mesh || gpu.host.subgroup_sizes[0] != gpu.host.subgroup_sizes[1];
        Ok(Self {
            module: Owned::new(gpu, "vkCreateShaderModule", created)?,
            flag: stage_flag(module.stage),
            size: module.subgroup_size.filter(|_| asks).map(|size| required.required_subgroup_size(size)),
        })
    }

    fn info(&mut self) -> vk::PipelineShaderStageCreateInfo<'_> {
        let info =
            vk::PipelineShaderStageCreateInfo::default().stage(self.flag).module(self.module.handle).name(c"main");
        match &mut self.size {
            Some(size) => info.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS).push_next(size),
            None => info,
        }
    }
}

type Created = Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;

fn only(created: Created) -> Result<vk::Pipeline, vk::Result> {
    created.map(|pipelines| pipelines[0]).map_err(|(_, result)| result)
}

fn create_graphics(
    gpu: &Arc<Gpu>,
    cache: vk::PipelineCache,
    info: vk::GraphicsPipelineCreateInfo<'_>,
) -> Result<Owned<vk::Pipeline>, Error> {
    // SAFETY: `info` points to live values, and uses only enabled features.
    let created = unsafe { gpu.device.create_graphics_pipelines(cache, &[info], None) };
    Owned::new(gpu, "vkCreateGraphicsPipelines", only(created))
}

pub(crate) fn compute(
    gpu: &Arc<Gpu>,
    module: &Module,
    layout: vk::PipelineLayout,
) -> Result<Owned<vk::Pipeline>, Error> {
    let _span = tracing::debug_span!("compile", kind = "compute").entered();
    let mut stage = Stage::new(gpu, module)?;
    let info = vk::ComputePipelineCreateInfo::default().stage(stage.info()).layout(layout);
    binaries::through(gpu, Recipe { modules: &[module], graphics: None }, |cache| {
        // SAFETY: `info` points to live values, and the layout is that of the module's resources.
        let created = unsafe { gpu.device.create_compute_pipelines(cache, &[info], None) };
        Owned::new(gpu, "vkCreateComputePipelines", only(created))
    })
}

/// A library with some `parts`, or with [`WHOLE`] a pipeline. `state` is baked.
pub(crate) fn graphics(
    gpu: &Arc<Gpu>,
    parts: Parts,
    modules: &[&Module],
    state: &FixedState,
    layout: vk::PipelineLayout,
) -> Result<Owned<vk::Pipeline>, Error> {
    let _span = tracing::debug_span!("compile", kind = ?parts).entered();
    let features = &gpu.features;
    let mut stages = modules.iter().map(|module| Stage::new(gpu, module)).collect::<Result<Vec<_>, _>>()?;
    let stages = Vec::from_iter(stages.iter_mut().map(Stage::info));
    let used = if is_mesh(modules.iter().copied()) { parts & !Parts::VERTEX_INPUT_INTERFACE } else { parts };
    let dynamic = dynamic_states(features, used);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);

    let vertex_input = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(state.topology.host);

    let tessellation =
        vk::PipelineTessellationStateCreateInfo::default().patch_control_points(state.topology.patch_points);
    let mut viewport = vk::PipelineViewportStateCreateInfo::default();
    let mut clip_space = vk::PipelineViewportDepthClipControlCreateInfoEXT::default().negative_one_to_one(true);
    if state.raster.negative_one_to_one {
        viewport = viewport.push_next(&mut clip_space);
    }
    let mut raster = vk::PipelineRasterizationStateCreateInfo::default()
        .depth_clamp_enable(state.raster.host_depth_clamp(features))
        .polygon_mode(state.raster.polygon_mode)
        .line_width(1.0);
    let mut clip =
        vk::PipelineRasterizationDepthClipStateCreateInfoEXT::default().depth_clip_enable(state.raster.depth_clip);
    if features.depth_clip {
        raster = raster.push_next(&mut clip);
    }
    let mut provoking = vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT::default()
        .provoking_vertex_mode(state.raster.host_provoking_vertex());
    if features.provoking_last {
        raster = raster.push_next(&mut provoking);
    }

    let depth = vk::PipelineDepthStencilStateCreateInfo::default();
    let (shaded, mask) = (state.multisample.shaded_samples, [state.multisample.mask]);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(state.multisample.samples)
        .sample_shading_enable(shaded > 1)
        .min_sample_shading(shaded as f32 / state.multisample.samples.as_raw().max(1) as f32)
        .sample_mask(&mask)
        .alpha_to_coverage_enable(state.multisample.alpha_to_coverage);

    let attachments = state.color.blends.map(|blend| blend.attachment_state());
    let blend = vk::PipelineColorBlendStateCreateInfo::default()
        .logic_op_enable(state.color.logic_op.is_some())
        .logic_op(state.color.logic_op.unwrap_or(vk::LogicOp::COPY))
        .attachments(&attachments[..state.color.count]);
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&state.color.formats[..state.color.count])
        .depth_attachment_format(state.depth.depth_format)
        .stencil_attachment_format(state.depth.stencil_format);

    let mut info =
        vk::GraphicsPipelineCreateInfo::default().dynamic_state(&dynamic).layout(layout).push_next(&mut rendering);
    if !stages.is_empty() {
        info = info.stages(&stages);
    }
    if used.contains(Parts::VERTEX_INPUT_INTERFACE) {
        info = info.vertex_input_state(&vertex_input).input_assembly_state(&assembly);
    }
    if used.contains(Parts::PRE_RASTERIZATION_SHADERS) {
        info = info.viewport_state(&viewport).rasterization_state(&raster);
        if state.topology.patch_points != 0 {
            info = info.tessellation_state(&tessellation);
        }
    }
    if used.contains(Parts::FRAGMENT_SHADER) {
        info = info.depth_stencil_state(&depth);
        if shaded > 1 {
            info = info.multisample_state(&multisample);
        }
    }
    if used.contains(Parts::FRAGMENT_OUTPUT_INTERFACE) {
        info = info.multisample_state(&multisample).color_blend_state(&blend);
    }
    let mut library = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(parts);
    if parts != WHOLE {
        info = info.flags(vk::PipelineCreateFlags::LIBRARY_KHR).push_next(&mut library);
    }
    binaries::through(gpu, Recipe { modules, graphics: Some((parts, state)) }, |cache| {
        create_graphics(gpu, cache, info)
    })
}

/// Joins libraries without optimising across them.
pub(crate) fn link(
    gpu: &Arc<Gpu>,
    libraries: &[vk::Pipeline],
    layout: vk::PipelineLayout,
) -> Result<Owned<vk::Pipeline>, Error> {
    let _span = tracing::debug_span!("compile", kind = "link").entered();
    let mut libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(libraries);
    create_graphics(
        gpu,
        gpu.pipeline_cache,
        vk::GraphicsPipelineCreateInfo::default().layout(layout).push_next(&mut libraries),
    )
}
