//! What the host can do, and what the caller wants. The output depends on nothing else but the guest.

use serde::{Deserialize, Serialize};

use crate::WaveForm;

/// The features that are enabled on the device, and its limits. Vulkan 1.3 is taken for granted.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default = "Host::fallback")]
pub struct Host {
    /// The least and greatest subgroup size that a compute pipeline can be made to run at.
    pub subgroup_sizes: [u32; 2],
    /// `maxComputeSharedMemorySize`.
    pub shared_memory_bytes: u32,
    /// `maxPushConstantsSize`.
    pub push_constant_bytes: u32,
    /// `minStorageBufferOffsetAlignment`.
    pub storage_buffer_alignment: u32,
    /// `minUniformBufferOffsetAlignment`.
    pub uniform_buffer_alignment: u32,
    /// `maxUniformBufferRange`.
    pub uniform_buffer_bytes: u32,
    /// `maxPerStageDescriptorUniformBuffers`.
    pub uniform_buffers: u32,
    /// `robustBufferAccess2` and `nullDescriptor`, with sizes checked to 4 bytes.
    pub robust_buffers: bool,
    /// `bufferDeviceAddress`, for raw pointers.
    pub device_addresses: bool,
    /// Descriptor arrays with non-uniform indices.
    pub descriptor_indexing: bool,
    /// `shaderStorageImageReadWithoutFormat` and `shaderStorageImageWriteWithoutFormat`.
    pub formatless_images: bool,
    /// `robustImageAccess2`.
    pub robust_images: bool,
    /// `shaderStorageImageMultisample`.
    pub multisampled_storage: bool,
    /// `shaderResourceMinLod`.
    pub resource_min_lod: bool,
    /// `VK_EXT_image_view_min_lod`.
    pub view_min_lod: bool,
    /// `shaderImageInt64Atomics`.
    pub int64_image_atomics: bool,
    /// 8-bit and 16-bit integers, in shaders and in storage buffers.
    pub small_storage: bool,
    /// `VK_KHR_workgroup_memory_explicit_layout`, with 8-bit and 16-bit integers.
    pub shared_aliasing: bool,
    /// `shaderFloat16`, with denormals and signed zeros kept and rounding to nearest even.
    pub float16: bool,
    /// `shaderFloat64`.
    pub float64: bool,
    /// `shaderInt64`.
    pub int64: bool,
    /// 64-bit atomics on buffers and shared memory.
    pub int64_atomics: bool,
    /// `shaderDenormFlushToZeroFloat32`.
    pub flush_denormals: bool,
    /// `shaderDenormPreserveFloat32`.
    pub keep_denormals: bool,
    /// `shaderDenormPreserveFloat64`.
    pub keep_wide_denormals: bool,
    /// `shaderSignedZeroInfNanPreserveFloat32` and `Float64`.
    pub signed_zeros: bool,
    /// `VK_KHR_shader_fma`, for all three widths.
    pub fused_multiply_add: bool,
    /// Even without that, `Fma` rounds once. On a software driver that depends on the CPU.
    pub fusing_hardware: bool,
    /// `VK_KHR_shader_float_controls2`.
    pub float_controls2: bool,
    /// `VK_KHR_shader_maximal_reconvergence`.
    pub maximal_reconvergence: bool,
    /// A barrier can wait for one subgroup alone. Lavapipe's wait for the workgroup, but its subgroups run in step.
    pub subgroup_barriers: bool,
    /// `VK_SUBGROUP_FEATURE_ARITHMETIC_BIT`.
    pub subgroup_arithmetic: bool,
    /// A triangle that leaves the viewport stays whole. Lavapipe cuts it up, which makes helper pixels inside it.
    pub guard_band: bool,
    /// A helper pixel runs a loop to its end. On lavapipe it leaves with the last live pixel.
    pub helpers_finish_loops: bool,
    /// `VK_KHR_fragment_shader_barycentric`.
    pub barycentrics: bool,
    /// `VK_EXT_mesh_shader`.
    pub mesh_shaders: bool,
    /// What the stages before the rasterizer can hand each other.
    pub stage_limits: StageLimits,
}

/// Limits of the stages before the rasterizer. A component has 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default = "Host::fallback_limits")]
pub struct StageLimits {
    /// The least of the limits on one control point, into and out of the control shader.
    pub patch_components: u32,
    /// `maxGeometryInputComponents`.
    pub geometry_input_components: u32,
    /// `maxGeometryTotalOutputComponents`.
    pub geometry_output_components: u32,
    /// The bytes of one private array. NVIDIA's driver refuses such a stage with about 15 KiB of them in all.
    pub private_bytes: u32,
    /// `maxTransformFeedbackBufferDataStride`, with four buffers and four streams; 0 without them.
    pub stream_out_stride: u32,
}

impl Host {
    /// Supplies the fields that a stored host is too old to have. A wrong guess only pre-warms in vain.
    fn fallback() -> Self {
        Self::desktop(32)
    }

    fn fallback_limits() -> StageLimits {
        Self::fallback().stage_limits
    }

    /// Whether a fused multiply-add is sure to round once.
    pub(crate) fn fuses(&self) -> bool {
        self.fused_multiply_add || self.fusing_hardware
    }

    /// A current desktop GPU like NVIDIA's, with the given subgroup size.
    pub const fn desktop(subgroup_size: u32) -> Self {
        Self {
            subgroup_sizes: [subgroup_size; 2],
            shared_memory_bytes: 48 << 10,
            push_constant_bytes: 256,
            storage_buffer_alignment: 16,
            uniform_buffer_alignment: 64,
            uniform_buffer_bytes: 64 << 10,
            uniform_buffers: 15,
            robust_buffers: true,
            device_addresses: true,
            descriptor_indexing: true,
            formatless_images: true,
            robust_images: true,
            multisampled_storage: true,
            resource_min_lod: true,
            view_min_lod: true,
            int64_image_atomics: true,
            small_storage: true,
            shared_aliasing: true,
            float16: true,
            float64: true,
            int64: true,
            int64_atomics: true,
            flush_denormals: false,
            keep_denormals: false,
            keep_wide_denormals: false,
            signed_zeros: true,
            fused_multiply_add: false,
            fusing_hardware: true,
            float_controls2: true,
            maximal_reconvergence: true,
            subgroup_barriers: true,
            subgroup_arithmetic: true,
            guard_band: true,
            helpers_finish_loops: true,
            barycentrics: true,
            mesh_shaders: true,
            stage_limits: StageLimits {
                patch_components: 128,
                geometry_input_components: 128,
                geometry_output_components: 1024,
                private_bytes: 10 << 10,
                stream_out_stride: 2048,
            },
        }
    }
}

/// Choices of the caller. The defaults are exact.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Lets the driver fuse `v_mad_f32`, which then rounds once, except in shaders that export a position.
    pub fuse_mad: bool,
    /// Marks the SPIR-V with guest addresses, and keeps a listing in [`Shader::listing`](crate::Shader::listing).
    pub debug_info: bool,
    /// The most entries of a T# or S# table to read at each draw, if fewer than
    /// [`TABLE_ENTRIES`](crate::limits::TABLE_ENTRIES). A table behind a pointer has no other bound but its mapping.
    pub table_entries: Option<u32>,
    /// For tests: uses no cheaper form than this one. [`WaveForm::Folded`] folds even where a subgroup would do.
    pub least_form: WaveForm,
    /// For tests: gives junk to whatever the guest leaves undefined, and to reads from absent invocations.
    pub poison: bool,
}
