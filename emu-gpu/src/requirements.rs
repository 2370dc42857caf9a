//! Whether the device has all that a module declares. The translator works around what [`emu_shader::Host`] lacks; the
//! rest has no substitute, and is refused here by name.

use emu_shader::spirv::spv::{Capability, ExecutionMode, Op};
use emu_shader::{HostStage, Module};

use crate::gpu::Gpu;
use crate::layout::stage_flag;
use crate::{Features, Unsupported};

const HEADER_WORDS: usize = 5;

/// Fails if creating a pipeline with `module` would be invalid on this device.
pub(crate) fn check(gpu: &Gpu, module: &Module) -> Result<(), Unsupported> {
    let mut rest = module.words.get(HEADER_WORDS..).unwrap_or_default();
    while let Some(&first) = rest.first() {
        let instruction = rest.split_off(..(first as usize >> 16).max(1)).unwrap_or_default();
        match (Op::from_u32(first & 0xffff), instruction) {
            (Some(Op::Capability), &[_, capability]) => {
                Capability::from_u32(capability).map_or(Ok(()), |it| check_capability(gpu, module.stage, it))?;
            }
            (Some(Op::ExecutionMode), [_, _, mode, values @ ..]) => {
                ExecutionMode::from_u32(*mode).map_or(Ok(()), |mode| check_mode(gpu, module.stage, mode, values))?;
            }
            (Some(Op::Extension | Op::ExtInstImport | Op::MemoryModel | Op::EntryPoint | Op::ExecutionModeId), _) => {}
            _ => break,
        }
    }
    Ok(())
}

fn check_capability(gpu: &Gpu, stage: HostStage, capability: Capability) -> Result<(), Unsupported> {
    use Capability as C;
    use ash::vk::SubgroupFeatureFlags as Operations;
    let operations = match capability {
        C::GroupNonUniform => Operations::BASIC,
        C::GroupNonUniformVote => Operations::VOTE,
        C::GroupNonUniformArithmetic => Operations::ARITHMETIC,
        C::GroupNonUniformBallot => Operations::BALLOT,
        C::GroupNonUniformShuffle => Operations::SHUFFLE,
        C::GroupNonUniformShuffleRelative => Operations::SHUFFLE_RELATIVE,
        C::GroupNonUniformClustered => Operations::CLUSTERED,
        C::GroupNonUniformQuad => Operations::QUAD,
        _ => return check_feature(&gpu.features, capability),
    };
    let (stages, supported) = gpu.subgroups;
    Unsupported::unless(stages.contains(stage_flag(stage)), "subgroupSupportedStages")?;
    Unsupported::unless(supported.contains(operations), "subgroupSupportedOperations")
}

fn check_feature(features: &Features, capability: Capability) -> Result<(), Unsupported> {
    use Capability as C;
    macro_rules! needs {
        ($($($capability:ident)|+ => $feature:ident;)*) => {
            match capability {
                $($(C::$capability)|+ => Unsupported::unless(features.$feature, stringify!($feature)),)*
                _ => Ok(()),
            }
        };
    }
    needs! {
        Geometry => geometry_shader;
        Tessellation => tessellation_shader;
        GeometryPointSize | TessellationPointSize => late_point_size;
        MeshShadingEXT => mesh_shader;
        ShaderLayer | ShaderViewportIndex => output_layer;
        CullDistance => cull_distance;
        Float64 => float64;
        Float16 => float16;
        Int8 | Int16 | StorageBuffer8BitAccess | StorageBuffer16BitAccess => small_integers;
        Int64Atomics => buffer_atomics64;
        Int64ImageEXT => image_atomics64;
        WorkgroupMemoryExplicitLayoutKHR | WorkgroupMemoryExplicitLayout8BitAccessKHR
            | WorkgroupMemoryExplicitLayout16BitAccessKHR => shared_aliasing;
        RuntimeDescriptorArray | SampledImageArrayNonUniformIndexing | StorageImageArrayNonUniformIndexing
            => descriptor_indexing;
        StorageImageReadWithoutFormat | StorageImageWriteWithoutFormat => formatless_images;
        StorageImageMultisample | ImageMSArray => storage_image_multisample;
        MinLod => resource_min_lod;
        FragmentBarycentricKHR => barycentrics;
        FloatControls2 => float_controls2;
        FMAKHR => fused_multiply_add;
        ShaderClockKHR => shader_clock;
        StencilExportEXT => stencil_export;
    }
}

fn check_mode(gpu: &Gpu, stage: HostStage, mode: ExecutionMode, values: &[u32]) -> Result<(), Unsupported> {
    let limits = &gpu.limits;
    match (stage, mode, values) {
        (HostStage::Compute, ExecutionMode::LocalSize, &[x, y, z]) => {
            let mut axes = [x, y, z].into_iter().zip(limits.max_compute_work_group_size);
            axes.try_for_each(|(size, most)| Unsupported::within("invocations along an axis", size, most))?;
            Unsupported::within("invocations in a workgroup", x * y * z, limits.max_compute_work_group_invocations)
        }
        (HostStage::Geometry, ExecutionMode::OutputVertices, &[count]) => {
            Unsupported::within("vertices from a geometry shader", count, limits.max_geometry_output_vertices)
        }
        (HostStage::Geometry, ExecutionMode::Invocations, &[count]) => {
            Unsupported::within("instances of a geometry shader", count, limits.max_geometry_shader_invocations)
        }
        _ => Ok(()),
    }
}
