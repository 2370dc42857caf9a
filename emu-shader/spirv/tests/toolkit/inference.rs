//! Each use, alone in a module, must bring what `spirv-val` asks of it and nothing more.

use emu_spirv::spv::{
    BuiltIn, Capability, Decoration, Dim, ExecutionMode, ExecutionModel, GroupOperation, ImageFormat, MemorySemantics,
    Op, Scope, StorageClass,
};
use emu_spirv::{Access, Builder, Exit, Id, ImageType, Layout, Level, Member, TexelOffset};
use emu_spirv_check::{compute, fragment, validate};

/// Validates a module and compares its capabilities, besides `Shader`, with a list.
#[track_caller]
fn check(module: &[u32], expected: &str) {
    let text = validate(module);
    let mut declared: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("OpCapability ")).skip(1).collect();
    declared.sort_unstable();
    assert_eq!(declared.join(" "), expected);
}

fn bind(b: &mut Builder, ty: Id) -> Id {
    let binding = b.next_binding(0);
    b.resource(StorageClass::UniformConstant, ty, 0, binding)
}

fn texture(b: &mut Builder) -> Id {
    let float = b.f32();
    let image = b.image(ImageType::sampled(float, Dim::Dim2D));
    let combined = b.sampled_image(image);
    let variable = bind(b, combined);
    b.load(variable)
}

fn zero_ivec2(b: &mut Builder) -> Id {
    let zero = b.const_i32(0);
    b.const_vector(&[zero; 2])
}

#[test]
fn every_image_format_and_kind() {
    for format in (0..64).filter_map(ImageFormat::from_u32) {
        let name = format!("{format:?}");
        validate(&compute(1, |b| {
            let width = if name.contains("64") { 64 } else { 32 };
            let component = if name.ends_with('i') { b.int(width, !name.ends_with("ui")) } else { b.f32() };
            let image = b.image(ImageType::storage(component, Dim::Dim2D, format));
            let variable = bind(b, image);
            let (image, origin) = (b.load(variable), zero_ivec2(b));
            let texel = b.read_texel(image, origin, Access::default());
            b.write_texel(image, origin, texel, Access::default());
        }));
    }
    for (dim, storage, arrayed, multisampled, expected) in [
        (Dim::Dim1D, false, false, false, "Sampled1D"),
        (Dim::Dim1D, true, true, false, "Image1D"),
        (Dim::DimBuffer, false, false, false, "SampledBuffer"),
        (Dim::DimBuffer, true, false, false, "ImageBuffer"),
        (Dim::DimCube, false, false, false, ""),
        (Dim::DimCube, true, true, false, "ImageCubeArray"),
        (Dim::Dim2D, false, true, true, ""),
        (Dim::Dim2D, true, true, true, "ImageMSArray StorageImageMultisample"),
    ] {
        let module = compute(1, |b| {
            let float = b.f32();
            let image = b.image(ImageType { storage, arrayed, multisampled, ..ImageType::sampled(float, dim) });
            bind(b, image);
        });
        check(&module, expected);
    }
}

#[test]
fn every_way_to_sample() {
    let module = fragment(|b| {
        let (combined, offset, half) = (texture(b), zero_ivec2(b), b.const_f32(0.5));
        let (slope, coordinate) = (b.const_f32s(&[0.1, 0.2]), b.const_f32s(&[0.5, 0.5, 1.0]));
        for level in [Level::Implicit, Level::Bias(half), Level::Lod(half), Level::Gradients(slope, slope)] {
            for (projective, reference) in [(false, None), (false, Some(half)), (true, None), (true, Some(half))] {
                let offset = TexelOffset::Constant(offset);
                b.sample(combined, coordinate, Access { level, offset, reference, projective, ..Access::default() });
            }
        }
        b.gather(combined, slope, 2, Access::default());
        let (image, level) = (b.image_of(combined), b.const_i32(1));
        b.read_texel(image, offset, Access::lod(level));
    });
    check(&module, "");
    let module = fragment(|b| {
        let (combined, offset, half, uv) = (texture(b), zero_ivec2(b), b.const_f32(0.5), b.const_f32s(&[0.1, 0.2]));
        b.sample(combined, uv, Access { min_lod: Some(half), ..Access::default() });
        let access = Access { reference: Some(half), offset: TexelOffset::Dynamic(offset), ..Access::default() };
        b.gather(combined, uv, 0, access);
        let image = b.image_of(combined);
        b.image_query_levels(image);
    });
    check(&module, "ImageGatherExtended ImageQuery MinLod");
}

#[test]
fn instructions() {
    type Use = fn(&mut Builder, Id, Id) -> Id;
    let uses: [(Use, &str); 14] = [
        (|b, _, float| b.dpdx(float), ""),
        (|b, _, float| b.fwidth_coarse(float), "DerivativeControl"),
        (|b, _, _| b.subgroup_elect(), "GroupNonUniform"),
        (|b, word, _| b.subgroup_all_equal(word), "GroupNonUniformVote"),
        (|b, word, _| b.subgroup_broadcast_first(word), "GroupNonUniformBallot"),
        (|b, word, _| b.subgroup_shuffle_xor(word, word), "GroupNonUniformShuffle"),
        (|b, word, _| b.subgroup_shuffle_up(word, word), "GroupNonUniformShuffleRelative"),
        (|b, word, _| b.subgroup_quad_swap(word, word), "GroupNonUniformQuad"),
        (|b, _, float| b.subgroup_f_max(GroupOperation::InclusiveScan, float), "GroupNonUniformArithmetic"),
        (|b, word, _| b.subgroup_clustered(Op::GroupNonUniformIAdd, word, 4), "GroupNonUniformClustered"),
        (|b, _, _| b.is_helper_invocation(), "DemoteToHelperInvocation"),
        (|b, word, _| b.u_mul_extended(word, word), ""),
        (|b, word, _| b.op(Op::UDot, b.type_of(word), &[word, word, 0]), "DotProduct DotProductInput4x8BitPacked"),
        (
            |b, word, float| {
                let input = b.varying(StorageClass::Input, b.type_of(float), 0);
                b.glsl_interpolate_at_sample(input, word)
            },
            "InterpolationFunction",
        ),
    ];
    for (instruction, expected) in uses {
        let module = fragment(|b| {
            let (word, float) = (b.const_u32(1), b.const_f32(1.0));
            instruction(b, word, float);
        });
        check(&module, expected);
    }
}

#[test]
fn atomics_go_by_the_type_that_they_point_to() {
    let module = compute(1, |b| {
        b.vulkan_memory_model();
        let one = b.const_u64(1);
        let image = b.image(ImageType::storage(b.type_of(one), Dim::Dim2D, ImageFormat::R64ui));
        let (variable, origin) = (bind(b, image), zero_ivec2(b));
        let texel = b.texel_pointer(variable, origin, None);
        b.atomic_store(texel, Scope::Device, MemorySemantics::RELAXED, one);
    });
    check(&module, "Int64 Int64Atomics Int64ImageEXT VulkanMemoryModel VulkanMemoryModelDeviceScope");
}

#[test]
fn narrow_scalars_go_by_their_storage_class() {
    for (storage, width, expected) in [
        (StorageClass::StorageBuffer, 8, "Int8 StorageBuffer8BitAccess"),
        (StorageClass::Uniform, 16, "Int16 UniformAndStorageBuffer16BitAccess"),
        (StorageClass::PushConstant, 16, "Int16 StoragePushConstant16"),
    ] {
        let module = compute(1, |b| {
            let scalar = b.int(width, false);
            let pair = b.vector(scalar, 2);
            let block = b.block(Layout::Std140, &[Member::new("pair", pair)]).ty;
            if storage == StorageClass::PushConstant {
                b.global(storage, block)
            } else {
                b.resource(storage, block, 0, 0)
            };
        });
        check(&module, expected);
    }
}

#[test]
fn a_divergent_descriptor_index() {
    let module = compute(1, |b| {
        let (float, index) = (b.f32(), b.const_u32(1));
        let image = b.image(ImageType::sampled(float, Dim::Dim2D));
        let images = b.runtime_array(image);
        let table = bind(b, images);
        let pointer = b.access_chain(table, &[index]);
        let image = b.load(pointer);
        b.qualify(image, &[Decoration::NonUniform]);
    });
    check(&module, "RuntimeDescriptorArray SampledImageArrayNonUniformIndexing ShaderNonUniform");
}

#[test]
fn built_ins_go_by_the_stage() {
    use ExecutionModel::{Fragment, Vertex};
    use StorageClass::{Input, Output};
    for (model, built_in, storage, expected) in [
        (Vertex, BuiltIn::Layer, Output, "ShaderLayer"),
        (Vertex, BuiltIn::ViewportIndex, Output, "ShaderViewportIndex"),
        (Vertex, BuiltIn::BaseInstance, Input, "DrawParameters"),
        (Fragment, BuiltIn::Layer, Input, "Geometry"),
        (Fragment, BuiltIn::PrimitiveId, Input, "Geometry"),
        (Fragment, BuiltIn::ViewportIndex, Input, "MultiViewport"),
        (Fragment, BuiltIn::SampleId, Input, "SampleRateShading"),
        (Fragment, BuiltIn::SubgroupLocalInvocationId, Input, "GroupNonUniform"),
        (Fragment, BuiltIn::FragDepth, Output, ""),
        (Fragment, BuiltIn::FragStencilRefEXT, Output, "StencilExportEXT"),
    ] {
        let mut b = Builder::new();
        let (void, ty) = (b.void(), if built_in == BuiltIn::FragDepth { b.f32() } else { b.u32() });
        let variable = b.builtin(built_in, storage, ty);
        assert_eq!(b.builtin(built_in, storage, ty), variable);
        let main = b.function(void, &[], |b, _| {
            b.load(variable);
            if model == Fragment { Exit::Discard } else { Exit::NEXT }
        });
        b.entry_point(model, main, "main");
        if model == Fragment {
            b.execution_mode(main, ExecutionMode::OriginUpperLeft, &[]);
        }
        check(&b.finish(), expected);
    }
}

#[test]
fn execution_modes() {
    let mut b = Builder::new();
    let (void, word, one) = (b.void(), b.u32(), b.const_u32(1));
    let width = b.spec_constant(0, word, &[64]);
    let array = b.spec_array(word, width);
    b.global(StorageClass::Workgroup, array);
    let main = b.function(void, &[], |_, _| Exit::NEXT);
    b.entry_point(ExecutionModel::GLCompute, main, "main");
    for _ in 0..2 {
        b.execution_mode(main, ExecutionMode::LocalSizeId, &[width, one, one]);
        b.execution_mode(main, ExecutionMode::DenormPreserve, &[32]);
        b.execution_mode(main, ExecutionMode::MaximallyReconvergesKHR, &[]);
    }
    check(&b.finish(), "DenormPreserve");
    assert_eq!(b.capabilities(), [Capability::DenormPreserve]);
}
