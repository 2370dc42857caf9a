//! A device, as the translator needs to know it.

use ash::vk;
use emu_shader::Host;

use crate::Features;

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
        subgroup_arithmetic: v11.subgroup_supported_operations.contains(vk::SubgroupFeatureFlags::ARITHMETIC),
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
                4.. => feedback
                    .max_transform_feedback_buffer_data_stride
                    .min(feedback.max_transform_feedback_buffer_data_size)
                    .min(feedback.max_transform_feedback_stream_data_size),
                _ => 0,
            },
        },
    }
}
