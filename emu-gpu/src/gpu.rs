//! The emulator's device, and objects on it that free themselves.

use std::sync::Arc;

use ash::{ext, vk};
use emu_cache::Cache;
use emu_shader::Host;

use crate::binaries::Binaries;
use crate::state::FixedState;
use crate::{Error, Features, Unsupported};

/// The most push constants that a shader is given, in dwords.
pub(crate) const PUSH_DWORDS: usize = 64;

/// What the translator needs to know of a device with these features enabled.
///
/// # Safety
/// `physical` belongs to `instance`, and both support Vulkan 1.3.
pub unsafe fn describe_host(instance: &ash::Instance, physical: vk::PhysicalDevice, features: &Features) -> Host {
    let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
    let mut v12 = vk::PhysicalDeviceVulkan12Properties::default();
    let mut v13 = vk::PhysicalDeviceVulkan13Properties::default();
    let mut feedback = vk::PhysicalDeviceTransformFeedbackPropertiesEXT::default();
    let mut properties =
        vk::PhysicalDeviceProperties2::default().push_next(&mut v11).push_next(&mut v12).push_next(&mut v13);
    if features.stream_out {
        properties = properties.push_next(&mut feedback);
    }
    // SAFETY: the caller vouches for the handles.
    unsafe { instance.get_physical_device_properties2(physical, &mut properties) };
    let (limits, is_gpu) =
        (properties.properties.limits, properties.properties.device_type != vk::PhysicalDeviceType::CPU);
    let free_denormals = v12.denorm_behavior_independence != vk::ShaderFloatControlsIndependence::NONE;
    let sizable = v13.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
    // A wave needs a subgroup of a known size.
    let mesh_sizable = v13.required_subgroup_size_stages.contains(vk::ShaderStageFlags::MESH_EXT);
    Host {
        subgroup_sizes: if sizable { [v13.min_subgroup_size, v13.max_subgroup_size] } else { [v11.subgroup_size; 2] },
        shared_memory_bytes: limits.max_compute_shared_memory_size,
        push_constant_bytes: limits.max_push_constants_size.min(4 * PUSH_DWORDS as u32) & !31,
        storage_buffer_alignment: limits.min_storage_buffer_offset_alignment.max(4) as u32,
        uniform_buffer_alignment: limits.min_uniform_buffer_offset_alignment.max(16) as u32,
        uniform_buffer_bytes: limits.max_uniform_buffer_range,
        uniform_buffers: limits.max_per_stage_descriptor_uniform_buffers,
        // Vulkan requires that storage buffers are checked to 1 or 4 bytes.
        robust_buffers: features.robust_buffers && features.null_descriptors,
        device_addresses: true,
        descriptor_indexing: features.descriptor_arrays && features.descriptor_indexing,
        formatless_images: features.formatless_images,
        robust_images: features.robust_images,
        multisampled_storage: features.storage_image_multisample,
        resource_min_lod: features.resource_min_lod,
        view_min_lod: features.view_min_lod,
        int64_image_atomics: features.image_atomics64,
        float16: features.float16
            && v12.shader_denorm_preserve_float16
                & v12.shader_rounding_mode_rte_float16
                & v12.shader_signed_zero_inf_nan_preserve_float16
                != 0,
        small_storage: features.small_integers,
        shared_aliasing: features.shared_aliasing && features.small_integers,
        float64: features.float64,
        int64: true,
        int64_atomics: features.buffer_atomics64 && features.shared_atomics64,
        flush_denormals: free_denormals && v12.shader_denorm_flush_to_zero_float32 != 0,
        keep_denormals: free_denormals && v12.shader_denorm_preserve_float32 != 0,
        keep_wide_denormals: v12.shader_denorm_preserve_float64 != 0,
        signed_zeros: v12.shader_signed_zero_inf_nan_preserve_float32 & v12.shader_signed_zero_inf_nan_preserve_float64
            != 0,
        fused_multiply_add: features.fused_multiply_add,
        fusing_hardware: is_gpu,
        float_controls2: features.float_controls2,
        maximal_reconvergence: features.maximal_reconvergence,
        subgroup_barriers: v12.driver_id != vk::DriverId::MESA_LLVMPIPE,
        helpers_finish_loops: v12.driver_id != vk::DriverId::MESA_LLVMPIPE,
        guard_band: v12.driver_id != vk::DriverId::MESA_LLVMPIPE,
        barycentrics: features.barycentrics,
        mesh_shaders: features.mesh_shader && (mesh_sizable || v13.min_subgroup_size == v13.max_subgroup_size),
        stage_limits: emu_shader::StageLimits {
            patch_components: limits
                .max_tessellation_control_per_vertex_input_components
                .min(limits.max_tessellation_control_per_vertex_output_components)
                .min(limits.max_tessellation_evaluation_input_components),
            geometry_input_components: limits.max_geometry_input_components,
            geometry_output_components: limits.max_geometry_total_output_components,
            private_bytes: match v12.driver_id {
                vk::DriverId::NVIDIA_PROPRIETARY => Host::desktop(32).stage_limits.private_bytes,
                _ => u32::MAX,
            },
            stream_out_stride: match feedback
                .max_transform_feedback_buffers
                .min(feedback.max_transform_feedback_streams)
            {
                4.. => feedback.max_transform_feedback_buffer_data_stride,
                _ => 0,
            },
        },
    }
}

/// The emulator's device and what is known of it.
pub(crate) struct Gpu {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub dynamic: ext::extended_dynamic_state3::Device,
    pub features: Features,
    pub limits: vk::PhysicalDeviceLimits,
    /// The stages that have subgroup operations, and which operations.
    pub subgroups: (vk::ShaderStageFlags, vk::SubgroupFeatureFlags),
    /// How many samplers may have a border colour of their own.
    pub custom_borders: u32,
    pub host: Host,
    pub pipeline_cache: vk::PipelineCache,
    pub binaries: Option<Binaries>,
}

impl Gpu {
    /// # Safety
    /// As for [`crate::Service::new`].
    pub unsafe fn new(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        device: &ash::Device,
        mut features: Features,
        host: Option<Host>,
        cache: Option<Arc<Cache>>,
    ) -> Result<Self, Error> {
        Unsupported::unless(features.required, "required")?;
        features.dynamic_raster &= features.depth_clip && features.depth_clip_control && features.provoking_last;
        let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut borders = vk::PhysicalDeviceCustomBorderColorPropertiesEXT::default();
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut v11);
        if features.custom_border_color {
            chain = chain.push_next(&mut borders);
        }
        // SAFETY: the caller vouches for the handles.
        let (properties, host, pipeline_cache) = unsafe {
            instance.get_physical_device_properties2(physical, &mut chain);
            (
                chain.properties,
                host.unwrap_or_else(|| describe_host(instance, physical, &features)),
                device.create_pipeline_cache(&Default::default(), None),
            )
        };
        Ok(Self {
            instance: instance.clone(),
            physical,
            device: device.clone(),
            dynamic: ext::extended_dynamic_state3::Device::new(instance, device),
            features,
            limits: properties.limits,
            subgroups: (v11.subgroup_supported_stages, v11.subgroup_supported_operations),
            custom_borders: borders.max_custom_border_color_samplers,
            binaries: cache.map(|cache| Binaries::new(cache, &properties, &features)),
            host: Host { push_constant_bytes: host.push_constant_bytes.min(4 * PUSH_DWORDS as u32), ..host },
            pipeline_cache: pipeline_cache.map_err(Error::driver("vkCreatePipelineCache"))?,
        })
    }

    /// Fails if the device cannot draw with `state`.
    pub fn check(&self, state: &FixedState) -> Result<(), Unsupported> {
        use vk::FormatFeatureFlags as Can;
        state.check(&self.features)?;
        let used = |format| format != vk::Format::UNDEFINED;
        let targets = [
            (state.color.formats.into_iter().any(used), self.limits.framebuffer_color_sample_counts),
            (used(state.depth.depth_format), self.limits.framebuffer_depth_sample_counts),
            (used(state.depth.stencil_format), self.limits.framebuffer_stencil_sample_counts),
        ];
        let counts = targets.into_iter().filter_map(|(used, counts)| used.then_some(counts)).reduce(|all, it| all & it);
        if !counts.unwrap_or(self.limits.framebuffer_no_attachments_sample_counts).contains(state.multisample.samples) {
            return Err(Unsupported::Value { what: "the sample count", value: state.multisample.samples.as_raw() });
        }
        let colors = state.color.formats.iter().zip(&state.color.blends).map(|(&format, blend)| {
            (format, if blend.equations.is_some() { Can::COLOR_ATTACHMENT_BLEND } else { Can::COLOR_ATTACHMENT })
        });
        let depths =
            [state.depth.depth_format, state.depth.stencil_format].map(|it| (it, Can::DEPTH_STENCIL_ATTACHMENT));
        for (format, needed) in colors.chain(depths).filter(|&(format, _)| used(format)) {
            // SAFETY: the handles are live.
            let properties = unsafe { self.instance.get_physical_device_format_properties(self.physical, format) };
            if !properties.optimal_tiling_features.contains(needed) {
                return Err(Unsupported::Format(format));
            }
        }
        Ok(())
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: every user of the cache holds the `Gpu`.
        unsafe { self.device.destroy_pipeline_cache(self.pipeline_cache, None) };
    }
}

/// A Vulkan object that [`Owned`] can destroy.
pub(crate) trait Object: Copy {
    /// # Safety
    /// The object belongs to `device`, and nothing uses it any more.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! objects {
    ($($type:ident: $destroy:ident;)*) => {$(
        impl Object for vk::$type {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller's promise is Vulkan's condition.
                unsafe { device.$destroy(self, None) }
            }
        }
    )*};
}

objects! {
    DescriptorPool: destroy_descriptor_pool;
    DescriptorSetLayout: destroy_descriptor_set_layout;
    Pipeline: destroy_pipeline;
    PipelineCache: destroy_pipeline_cache;
    PipelineLayout: destroy_pipeline_layout;
    Sampler: destroy_sampler;
    ShaderModule: destroy_shader_module;
}

/// An object that is destroyed on drop.
pub(crate) struct Owned<T: Object> {
    pub handle: T,
    gpu: Arc<Gpu>,
}

impl<T: Object> Owned<T> {
    /// Takes over what a Vulkan command on `gpu` returned.
    pub fn new(gpu: &Arc<Gpu>, call: &'static str, created: Result<T, vk::Result>) -> Result<Self, Error> {
        Ok(Self { handle: created.map_err(Error::driver(call))?, gpu: Arc::clone(gpu) })
    }
}

impl<T: Object> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: an object that commands may use is kept until their frame is finished or the service is dropped,
        // which `Service::new` makes the emulator wait for.
        unsafe { self.handle.destroy(&self.gpu.device) }
    }
}
