//! The optional Vulkan features that the service can use, and which of them a device has enabled.

use std::ffi::CStr;

use ash::{ext, khr, vk};
use serde::{Deserialize, Serialize};

/// The types of `ash`, and those that are newer than it.
mod types {
    use std::ffi::{CStr, c_void};
    use std::marker::PhantomData;

    pub use ash::vk::*;

    pub const SHADER_FMA: &CStr = c"VK_KHR_shader_fma";

    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct PhysicalDeviceShaderFmaFeaturesKHR<'a> {
        s_type: StructureType,
        pub p_next: *mut c_void,
        pub float16: Bool32,
        pub float32: Bool32,
        pub float64: Bool32,
        chain: PhantomData<&'a ()>,
    }

    impl Default for PhysicalDeviceShaderFmaFeaturesKHR<'_> {
        fn default() -> Self {
            let (s_type, p_next) = (Self::STRUCTURE_TYPE, std::ptr::null_mut());
            Self { s_type, p_next, float16: FALSE, float32: FALSE, float64: FALSE, chain: PhantomData }
        }
    }

    // SAFETY: the layout and the number are those of the extension's specification.
    unsafe impl TaggedStructure for PhysicalDeviceShaderFmaFeaturesKHR<'_> {
        const STRUCTURE_TYPE: StructureType = StructureType::from_raw(1_000_579_000);
    }

    // SAFETY: the specification lets it extend that structure.
    unsafe impl ExtendsPhysicalDeviceFeatures2 for PhysicalDeviceShaderFmaFeaturesKHR<'_> {}
}

macro_rules! feature_structs {
    ($($name:ident: $type:ident $(in $extension:path)?;)*) => {
        /// Vulkan's feature structures.
        #[derive(Default)]
        struct Structs {
            core: vk::PhysicalDeviceFeatures,
            $($name: types::$type<'static>,)*
        }

        impl Structs {
            /// Links the structures of Vulkan 1.3 and of the extensions that `has` accepts.
            fn chain(&mut self, has: impl Fn(&CStr) -> bool) -> vk::PhysicalDeviceFeatures2<'_> {
                let mut head = vk::PhysicalDeviceFeatures2::default().features(self.core);
                $(if true $(&& has($extension))? {
                    self.$name.p_next = std::ptr::null_mut();
                    head = head.push_next(&mut self.$name);
                })*
                head
            }

            /// # Safety
            /// `node` points to a Vulkan structure of the type that its header names.
            unsafe fn copy(&mut self, node: *const vk::BaseInStructure<'_>) {
                use vk::TaggedStructure;
                // SAFETY: the type is checked before each cast, and the copy's `p_next` is never followed.
                unsafe {
                    match (*node).s_type {
                        vk::StructureType::PHYSICAL_DEVICE_FEATURES_2 => {
                            self.core = (*node.cast::<vk::PhysicalDeviceFeatures2<'_>>()).features;
                        }
                        $(types::$type::STRUCTURE_TYPE => self.$name = *node.cast(),)*
                        _ => {}
                    }
                }
            }
        }
    };
}

feature_structs! {
    v11: PhysicalDeviceVulkan11Features;
    v12: PhysicalDeviceVulkan12Features;
    v13: PhysicalDeviceVulkan13Features;
    robust: PhysicalDeviceRobustness2FeaturesEXT in ext::robustness2::NAME;
    library: PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT in ext::graphics_pipeline_library::NAME;
    dynamic: PhysicalDeviceExtendedDynamicState3FeaturesEXT in ext::extended_dynamic_state3::NAME;
    clip: PhysicalDeviceDepthClipEnableFeaturesEXT in ext::depth_clip_enable::NAME;
    clip_control: PhysicalDeviceDepthClipControlFeaturesEXT in ext::depth_clip_control::NAME;
    provoking: PhysicalDeviceProvokingVertexFeaturesEXT in ext::provoking_vertex::NAME;
    restart: PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT in ext::primitive_topology_list_restart::NAME;
    index8: PhysicalDeviceIndexTypeUint8FeaturesEXT in ext::index_type_uint8::NAME;
    border: PhysicalDeviceCustomBorderColorFeaturesEXT in ext::custom_border_color::NAME;
    seams: PhysicalDeviceNonSeamlessCubeMapFeaturesEXT in ext::non_seamless_cube_map::NAME;
    min_lod: PhysicalDeviceImageViewMinLodFeaturesEXT in ext::image_view_min_lod::NAME;
    image64: PhysicalDeviceShaderImageAtomicInt64FeaturesEXT in ext::shader_image_atomic_int64::NAME;
    mesh: PhysicalDeviceMeshShaderFeaturesEXT in ext::mesh_shader::NAME;
    feedback: PhysicalDeviceTransformFeedbackFeaturesEXT in ext::transform_feedback::NAME;
    barycentric: PhysicalDeviceFragmentShaderBarycentricFeaturesKHR in khr::fragment_shader_barycentric::NAME;
    reconverge: PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR in khr::shader_maximal_reconvergence::NAME;
    floats: PhysicalDeviceShaderFloatControls2FeaturesKHR in khr::shader_float_controls2::NAME;
    fma: PhysicalDeviceShaderFmaFeaturesKHR in types::SHADER_FMA;
    clock: PhysicalDeviceShaderClockFeaturesKHR in khr::shader_clock::NAME;
    aliasing: PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR in khr::workgroup_memory_explicit_layout::NAME;
}

macro_rules! features {
    ($($(#[$doc:meta])+ $name:ident: $($group:ident . $field:ident),* $(=> $($extension:path),+)?;)*) => {
        /// What a device has enabled. All but [`Self::required`] is optional.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[repr(C)]
        pub struct Features {
            $($(#[$doc])+ pub $name: bool,)*
        }

        impl Features {
            /// Each feature's name and switch.
            pub fn by_name(&mut self) -> impl Iterator<Item = (&'static str, &mut bool)> {
                [$((stringify!($name), &mut self.$name)),*].into_iter()
            }

            fn read(structs: &Structs, has: impl Fn(&CStr) -> bool) -> Self {
                Self { $($name: true $(&& structs.$group.$field != 0)* $($(&& has($extension))+)?,)* }
            }

            /// The extensions and feature structures that enable these features.
            pub fn request(&self) -> DeviceRequest {
                let mut request = DeviceRequest::default();
                $(if self.$name {
                    $(request.structs.$group.$field = vk::TRUE;)*
                    $(request.extensions.extend([$($extension),+]);)?
                })*
                request.extensions.sort_unstable();
                request.extensions.dedup();
                request
            }
        }
    };
}

features! {
    /// What every desktop Vulkan 1.3 device has, and the service cannot do without.
    required: core.robust_buffer_access, core.independent_blend, core.image_cube_array, core.shader_int64,
        core.fragment_stores_and_atomics, core.vertex_pipeline_stores_and_atomics, core.shader_image_gather_extended,
        core.shader_storage_image_extended_formats,
        core.shader_clip_distance, core.sample_rate_shading, core.depth_clamp, core.depth_bias_clamp,
        core.dual_src_blend, core.fill_mode_non_solid, core.large_points, core.multi_viewport,
        core.draw_indirect_first_instance, v11.shader_draw_parameters, v12.scalar_block_layout,
        v12.uniform_buffer_standard_layout, v12.buffer_device_address, v12.vulkan_memory_model,
        v12.vulkan_memory_model_device_scope, v12.shader_subgroup_extended_types, v12.subgroup_broadcast_dynamic_id,
        v12.sampler_mirror_clamp_to_edge, v13.dynamic_rendering, v13.synchronization2, v13.maintenance4,
        v13.shader_demote_to_helper_invocation, v13.shader_terminate_invocation, v13.subgroup_size_control,
        v13.compute_full_subgroups, v13.robust_image_access, v13.shader_zero_initialize_workgroup_memory,
        v13.shader_integer_dot_product, v13.pipeline_creation_cache_control;
    /// Geometry shaders, and the layer and primitive id that come with them.
    geometry_shader: core.geometry_shader;
    /// Tessellation.
    tessellation_shader: core.tessellation_shader;
    /// Point sizes from geometry and tessellation shaders.
    late_point_size: core.shader_tessellation_and_geometry_point_size;
    /// Mesh shaders.
    mesh_shader: mesh.mesh_shader => ext::mesh_shader::NAME;
    /// Stream-out, from all four streams.
    stream_out: feedback.transform_feedback, feedback.geometry_streams => ext::transform_feedback::NAME;
    /// A triangle that is streamed out keeps the place of its provoking vertex.
    stream_out_order: provoking.transform_feedback_preserves_provoking_vertex => ext::provoking_vertex::NAME;
    /// Layer and viewport outputs from vertex and domain shaders.
    output_layer: v12.shader_output_layer, v12.shader_output_viewport_index;
    /// Cull distances.
    cull_distance: core.shader_cull_distance;
    /// 64-bit floats.
    float64: core.shader_float64;
    /// 16-bit floats.
    float16: v12.shader_float16;
    /// 8-bit and 16-bit integers, in shaders and in storage buffers.
    small_integers: core.shader_int16, v12.shader_int8, v11.storage_buffer16_bit_access,
        v12.storage_buffer8_bit_access;
    /// 64-bit atomics on buffers.
    buffer_atomics64: v12.shader_buffer_int64_atomics;
    /// 64-bit atomics on shared memory.
    shared_atomics64: v12.shader_shared_int64_atomics;
    /// 64-bit atomics on images.
    image_atomics64: image64.shader_image_int64_atomics => ext::shader_image_atomic_int64::NAME;
    /// Shared memory seen through several types.
    shared_aliasing: aliasing.workgroup_memory_explicit_layout,
        aliasing.workgroup_memory_explicit_layout8_bit_access, aliasing.workgroup_memory_explicit_layout16_bit_access,
        aliasing.workgroup_memory_explicit_layout_scalar_block_layout => khr::workgroup_memory_explicit_layout::NAME;
    /// Arrays of descriptors with a uniform index.
    descriptor_arrays: core.shader_sampled_image_array_dynamic_indexing,
        core.shader_storage_image_array_dynamic_indexing, core.shader_storage_buffer_array_dynamic_indexing,
        core.shader_uniform_buffer_array_dynamic_indexing;
    /// Arrays of descriptors with an index that differs between lanes.
    descriptor_indexing: v12.shader_sampled_image_array_non_uniform_indexing,
        v12.shader_storage_image_array_non_uniform_indexing, v12.shader_storage_buffer_array_non_uniform_indexing,
        v12.runtime_descriptor_array;
    /// Storage images whose format the shader does not name.
    formatless_images: core.shader_storage_image_read_without_format, core.shader_storage_image_write_without_format;
    /// Multisampled storage images.
    storage_image_multisample: core.shader_storage_image_multisample;
    /// A least level of detail in a sample instruction.
    resource_min_lod: core.shader_resource_min_lod;
    /// Barycentric coordinates and per-vertex inputs in pixel shaders.
    barycentrics: barycentric.fragment_shader_barycentric => khr::fragment_shader_barycentric::NAME;
    /// Subgroups reconverge wherever they can.
    maximal_reconvergence: reconverge.shader_maximal_reconvergence => khr::shader_maximal_reconvergence::NAME;
    /// Float rules for single instructions.
    float_controls2: floats.shader_float_controls2 => khr::shader_float_controls2::NAME;
    /// A multiply-add that is sure to round once.
    fused_multiply_add: fma.float16, fma.float32, fma.float64 => types::SHADER_FMA;
    /// A clock that shaders can read.
    shader_clock: clock.shader_subgroup_clock => khr::shader_clock::NAME;
    /// The stencil reference as a pixel shader's output.
    stencil_export: => ext::shader_stencil_export::NAME;
    /// Exact bounds checks on buffers.
    robust_buffers: robust.robust_buffer_access2 => ext::robustness2::NAME;
    /// Exact bounds checks on images.
    robust_images: robust.robust_image_access2 => ext::robustness2::NAME;
    /// Null handles in descriptors.
    null_descriptors: robust.null_descriptor => ext::robustness2::NAME;
    /// Stages compiled apart, and linked.
    pipeline_libraries: library.graphics_pipeline_library
        => ext::graphics_pipeline_library::NAME, khr::pipeline_library::NAME;
    /// Blending, write masks and coverage as dynamic state.
    dynamic_blend: dynamic.extended_dynamic_state3_color_blend_enable,
        dynamic.extended_dynamic_state3_color_blend_equation, dynamic.extended_dynamic_state3_color_write_mask,
        dynamic.extended_dynamic_state3_sample_mask, dynamic.extended_dynamic_state3_alpha_to_coverage_enable
        => ext::extended_dynamic_state3::NAME;
    /// Polygon mode, depth clamp and clip, clip space and provoking vertex as dynamic state.
    dynamic_raster: dynamic.extended_dynamic_state3_polygon_mode, dynamic.extended_dynamic_state3_depth_clamp_enable,
        dynamic.extended_dynamic_state3_depth_clip_enable, dynamic.extended_dynamic_state3_provoking_vertex_mode,
        dynamic.extended_dynamic_state3_depth_clip_negative_one_to_one => ext::extended_dynamic_state3::NAME;
    /// Depth clipping apart from depth clamping.
    depth_clip: clip.depth_clip_enable => ext::depth_clip_enable::NAME;
    /// A clip space from -w to w.
    depth_clip_control: clip_control.depth_clip_control => ext::depth_clip_control::NAME;
    /// The last vertex as the provoking one.
    provoking_last: provoking.provoking_vertex_last => ext::provoking_vertex::NAME;
    /// Primitive restart in lists.
    list_restart: restart.primitive_topology_list_restart => ext::primitive_topology_list_restart::NAME;
    /// 8-bit indices.
    index_uint8: index8.index_type_uint8 => ext::index_type_uint8::NAME;
    /// The depth bounds test.
    depth_bounds: core.depth_bounds;
    /// Logic operations.
    logic_op: core.logic_op;
    /// Lines wider than a pixel.
    wide_lines: core.wide_lines;
    /// Anisotropic filtering.
    anisotropy: core.sampler_anisotropy;
    /// Filters that take the least or the greatest texel.
    filter_minmax: v12.sampler_filter_minmax;
    /// Border colours from the guest's table.
    custom_border_color: border.custom_border_colors, border.custom_border_color_without_format
        => ext::custom_border_color::NAME;
    /// Cube filtering that stops at a face's edge.
    cube_seams: seams.non_seamless_cube_map => ext::non_seamless_cube_map::NAME;
    /// A least level of detail in an image view.
    view_min_lod: min_lod.min_lod => ext::image_view_min_lod::NAME;
    /// BC1 to BC7.
    block_compression: core.texture_compression_bc;
}

impl Features {
    /// Every feature that a physical device supports.
    ///
    /// # Safety
    /// `device` belongs to `instance`, and both support Vulkan 1.3.
    pub unsafe fn supported(instance: &ash::Instance, device: vk::PhysicalDevice) -> Result<Self, vk::Result> {
        // SAFETY: the caller vouches for the handles.
        let extensions = unsafe { instance.enumerate_device_extension_properties(device) }?;
        let has = |name: &CStr| extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));
        let mut structs = Structs::default();
        let mut head = structs.chain(has);
        // SAFETY: as above, and the chain holds only structures that the device knows.
        unsafe { instance.get_physical_device_features2(device, &mut head) };
        structs.core = head.features;
        Ok(Self::read(&structs, has))
    }

    /// The features that a device made from `info` has enabled. Those of Vulkan 1.1 to 1.3 count only if they are in
    /// `VkPhysicalDeviceVulkan11Features` and its successors.
    ///
    /// # Safety
    /// `info` is valid for `vkCreateDevice`.
    pub unsafe fn enabled_by(info: &vk::DeviceCreateInfo<'_>) -> Self {
        let mut structs = Structs::default();
        // SAFETY: every pointer in a valid `info` is null or points to what its type and count say.
        unsafe {
            structs.core = info.p_enabled_features.as_ref().copied().unwrap_or_default();
            let mut node = info.p_next.cast::<vk::BaseInStructure<'_>>();
            while !node.is_null() {
                structs.copy(node);
                node = (*node).p_next;
            }
            let extension = |index| CStr::from_ptr(*info.pp_enabled_extension_names.add(index as usize));
            Self::read(&structs, |name| (0..info.enabled_extension_count).any(|index| extension(index) == name))
        }
    }
}

/// What to put in a `VkDeviceCreateInfo`.
#[derive(Default)]
pub struct DeviceRequest {
    extensions: Vec<&'static CStr>,
    structs: Structs,
}

impl DeviceRequest {
    /// The device extensions to enable.
    pub fn extensions(&self) -> &[&'static CStr] {
        &self.extensions
    }

    /// The feature structures, linked, for the `pNext` chain.
    pub fn features(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        self.structs.chain(|name| self.extensions.contains(&name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_enables_exactly_its_features() {
        for index in 0..Features::default().by_name().count() {
            let mut features = Features::default();
            *features.by_name().nth(index).unwrap().1 = true;
            let mut request = features.request();
            let names = Vec::from_iter(request.extensions().iter().map(|name| name.as_ptr()));
            let mut chain = request.features();
            let info = vk::DeviceCreateInfo::default().enabled_extension_names(&names).push_next(&mut chain);
            // SAFETY: `info` was built above from live values.
            assert_eq!(unsafe { Features::enabled_by(&info) }, features);
        }
    }
}
