//! The answer to a draw or dispatch, and the commands that apply it.

use ash::vk::{self, StencilFaceFlags as Face};
use emu_shader::Shader;

use crate::bindings::Bindings;
use crate::descriptors::Descriptors;
use crate::pipelines::Pipeline;
use crate::service::Shared;
use crate::state::{DrawValues, FixedState};
use crate::{Binder, BufferBinding, Error, ImageBinding, Sampler};

/// All that a draw or dispatch needs. Its handles hold until the frame in which it was given is finished.
pub struct Prepared<'a> {
    pub(crate) handle: vk::Pipeline,
    pub(crate) pipeline: &'a Pipeline,
    pub(crate) state: Option<(&'a FixedState, &'a DrawValues)>,
    pub(crate) bindings: &'a Bindings,
    pub(crate) descriptors: &'a mut Descriptors,
    pub(crate) shared: &'a Shared,
}

impl<'a> Prepared<'a> {
    /// The pipeline. A later draw may get an optimised one in its place.
    #[inline]
    pub fn pipeline(&self) -> vk::Pipeline {
        self.handle
    }

    /// The pipeline's layout: a set for each of [`Self::shaders`], and one range of push constants for all stages.
    #[inline]
    pub fn layout(&self) -> vk::PipelineLayout {
        self.pipeline.layout
    }

    /// A draw's fixed-function state and targets; none for a dispatch.
    #[inline]
    pub fn state(&self) -> Option<(&'a FixedState, &'a DrawValues)> {
        self.state
    }

    /// Whether the draw runs as a mesh shader.
    #[inline]
    pub fn is_mesh(&self) -> bool {
        self.pipeline.mesh
    }

    /// For a mesh shader, the workgroups along x and y to give `vkCmdDrawMeshTasksEXT` in place of the draw.
    #[inline]
    pub fn mesh_groups(&self) -> Option<[u32; 2]> {
        self.bindings.mesh_groups
    }

    /// The translations in the pipeline. Their resources give the binding numbers of the lists below.
    pub fn shaders(&self) -> impl Iterator<Item = &'a Shader> + use<'a> {
        self.pipeline.variants.iter().flatten().map(|variant| &variant.shader)
    }

    /// All the lists below.
    #[inline]
    pub fn bindings(&self) -> &'a Bindings {
        self.bindings
    }

    /// The guest memory that is bound as buffers.
    #[inline]
    pub fn buffers(&self) -> &'a [BufferBinding] {
        &self.bindings.buffers
    }

    /// The images that are bound, with each element of an array.
    #[inline]
    pub fn images(&self) -> &'a [ImageBinding] {
        &self.bindings.images
    }

    /// The samplers that are bound, with each element of an array.
    #[inline]
    pub fn samplers(&self) -> &'a [Sampler] {
        &self.bindings.samplers
    }

    /// The content of the shaders' own uniform buffers, one after another.
    #[inline]
    pub fn constants(&self) -> &'a [u32] {
        &self.bindings.constants
    }

    /// The push constants, from offset 0 to the last that a shader reads.
    pub fn push_constants(&self) -> &'a [u32] {
        let end = |shader: &Shader| match shader.push_constants.len() {
            0 => 0,
            len => shader.part.push_constants(&self.shared.gpu.host).0 as usize / 4 + len,
        };
        &self.bindings.pushed[..self.shaders().map(end).max().unwrap_or(0)]
    }

    /// The service's `VkSampler` for one of [`Self::samplers`].
    pub fn sampler(&mut self, sampler: &Sampler) -> Result<vk::Sampler, Error> {
        self.descriptors.sampler(self.shared, sampler)
    }

    /// Binds the pipeline, its descriptors and its push constants, and sets its dynamic state.
    ///
    /// The emulator then begins rendering to the targets, binds the index buffer and draws, or dispatches.
    ///
    /// # Safety
    /// `commands` is being recorded on the service's device, and the binder's buffers and views are valid for their
    /// uses until the commands have run.
    pub unsafe fn record<B: Binder>(&mut self, commands: vk::CommandBuffer, binder: &mut B) -> Result<(), B::Error> {
        let sets = self.descriptors.write(self.shared, self.pipeline, self.bindings, binder)?;
        let device = &self.shared.gpu.device;
        let point = if self.state.is_some() { vk::PipelineBindPoint::GRAPHICS } else { vk::PipelineBindPoint::COMPUTE };
        let pushed = self.push_constants();
        // SAFETY: the caller vouches for the command buffer, and the sets and the constants fit the layout.
        unsafe {
            device.cmd_bind_pipeline(commands, point, self.handle);
            for (index, set) in (0..).zip(sets).filter(|&(_, set)| set != vk::DescriptorSet::null()) {
                device.cmd_bind_descriptor_sets(commands, point, self.layout(), index, &[set], &[]);
            }
            if !pushed.is_empty() {
                let bytes = bytemuck::cast_slice(pushed);
                device.cmd_push_constants(commands, self.layout(), vk::ShaderStageFlags::ALL, 0, bytes);
            }
            self.record_state(commands);
        }
        Ok(())
    }

    /// Sets all of a draw's dynamic state, for an emulator that writes descriptors itself.
    ///
    /// # Safety
    /// `commands` is being recorded on the service's device.
    pub unsafe fn record_state(&self, commands: vk::CommandBuffer) {
        let Some((state, values)) = self.state else { return };
        let FixedState { topology, raster, multisample, depth, color } = state;
        let gpu = &*self.shared.gpu;
        let (device, dynamic, features) = (&gpu.device, &gpu.dynamic, &gpu.features);
        let restartable = !topology.is_list() || features.list_restart && topology.patch_points == 0;
        let [thinnest, widest] = if features.wide_lines { gpu.limits.line_width_range } else { [1.0; 2] };
        // SAFETY: the caller vouches for the command buffer, and `Gpu::check` has accepted the state.
        unsafe {
            if !self.is_mesh() {
                device.cmd_set_primitive_topology(commands, topology.host);
                device.cmd_set_primitive_restart_enable(commands, values.restart_index.is_some() && restartable);
            }
            device.cmd_set_viewport_with_count(commands, values.viewports());
            device.cmd_set_scissor_with_count(commands, values.scissors());
            device.cmd_set_line_width(commands, values.line_width.clamp(thinnest, widest));
            device.cmd_set_rasterizer_discard_enable(commands, raster.discard);
            device.cmd_set_cull_mode(commands, raster.cull);
            device.cmd_set_front_face(commands, raster.front_face);
            device.cmd_set_depth_bias_enable(commands, raster.depth_bias);
            if raster.depth_bias {
                let bias = values.depth_bias;
                device.cmd_set_depth_bias(commands, bias.constant, bias.clamp, bias.slope);
            }
            device.cmd_set_depth_test_enable(commands, depth.test.is_some());
            device.cmd_set_depth_compare_op(commands, depth.test.unwrap_or(vk::CompareOp::ALWAYS));
            device.cmd_set_depth_write_enable(commands, depth.write);
            device.cmd_set_depth_bounds_test_enable(commands, depth.bounds_test);
            if depth.bounds_test {
                device.cmd_set_depth_bounds(commands, values.depth_bounds[0], values.depth_bounds[1]);
            }
            device.cmd_set_stencil_test_enable(commands, depth.stencil_test);
            for (side, face) in
                [Face::FRONT, Face::BACK].into_iter().zip(&values.stencil).filter(|_| depth.stencil_test)
            {
                device.cmd_set_stencil_op(commands, side, face.fail, face.pass, face.depth_fail, face.compare);
                device.cmd_set_stencil_compare_mask(commands, side, face.compare_mask);
                device.cmd_set_stencil_write_mask(commands, side, face.write_mask);
                device.cmd_set_stencil_reference(commands, side, face.reference);
            }
            device.cmd_set_blend_constants(commands, &values.blend_constants);
            if features.dynamic_raster {
                dynamic.cmd_set_polygon_mode(commands, raster.polygon_mode);
                dynamic.cmd_set_depth_clamp_enable(commands, raster.depth_clamp);
                dynamic.cmd_set_depth_clip_enable(commands, raster.depth_clip);
                dynamic.cmd_set_depth_clip_negative_one_to_one(commands, raster.negative_one_to_one);
                dynamic.cmd_set_provoking_vertex_mode(commands, raster.host_provoking_vertex());
            }
            if features.dynamic_blend {
                // ash's wrapper rejects a mask for fewer than 32 samples.
                (dynamic.fp().cmd_set_sample_mask_ext)(commands, multisample.samples, &multisample.mask);
                dynamic.cmd_set_alpha_to_coverage_enable(commands, multisample.alpha_to_coverage);
                let count = color.count.max(1);
                let enables = color.blends.map(|blend| blend.equations.is_some().into());
                dynamic.cmd_set_color_blend_enable(commands, 0, &enables[..count]);
                dynamic.cmd_set_color_blend_equation(commands, 0, &color.blends.map(|it| it.host_equation())[..count]);
                dynamic.cmd_set_color_write_mask(commands, 0, &color.blends.map(|it| it.write_mask)[..count]);
            }
        }
    }
}
