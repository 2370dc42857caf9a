//! The capabilities and extensions that each use calls for, in SPIR-V 1.6 for Vulkan.
//!
//! The grammar lists alternatives, OpenCL's among them, and extensions that 1.6 has absorbed. It knows nothing of
//! needs that depend on types or on the stage. So the choice is made here.

use crate::spv::Capability as C;
use crate::spv::{
    BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel, GroupOperation, ImageFormat, ImageOperands, Op, Scope,
    StorageClass,
};
use crate::variables::BuiltInVariable;
use crate::{Builder, Id, ImageType};

/// The extension that provides a capability that is not core.
pub(crate) fn extension_of(capability: C) -> Option<&'static str> {
    Some(match capability {
        C::AtomicFloat16AddEXT => "SPV_EXT_shader_atomic_float16_add",
        C::AtomicFloat32AddEXT | C::AtomicFloat64AddEXT => "SPV_EXT_shader_atomic_float_add",
        C::AtomicFloat16MinMaxEXT | C::AtomicFloat32MinMaxEXT | C::AtomicFloat64MinMaxEXT => {
            "SPV_EXT_shader_atomic_float_min_max"
        }
        C::ComputeDerivativeGroupLinearKHR | C::ComputeDerivativeGroupQuadsKHR => "SPV_KHR_compute_shader_derivatives",
        C::FloatControls2 => "SPV_KHR_float_controls2",
        C::FMAKHR => "SPV_KHR_fma",
        C::FragmentBarycentricKHR => "SPV_KHR_fragment_shader_barycentric",
        C::FragmentDensityEXT => "SPV_EXT_fragment_invocation_density",
        C::FragmentFullyCoveredEXT => "SPV_EXT_fragment_fully_covered",
        C::FragmentMaskAMD => "SPV_AMD_shader_fragment_mask",
        C::FragmentShaderPixelInterlockEXT
        | C::FragmentShaderSampleInterlockEXT
        | C::FragmentShaderShadingRateInterlockEXT => "SPV_EXT_fragment_shader_interlock",
        C::FragmentShadingRateKHR => "SPV_KHR_fragment_shading_rate",
        C::GroupNonUniformRotateKHR => "SPV_KHR_subgroup_rotate",
        C::ImageGatherBiasLodAMD => "SPV_AMD_texture_gather_bias_lod",
        C::ImageReadWriteLodAMD => "SPV_AMD_shader_image_load_store_lod",
        C::Int64ImageEXT => "SPV_EXT_shader_image_int64",
        C::MeshShadingEXT => "SPV_EXT_mesh_shader",
        C::QuadControlKHR => "SPV_KHR_quad_control",
        C::RayQueryKHR => "SPV_KHR_ray_query",
        C::RayTracingKHR => "SPV_KHR_ray_tracing",
        C::SampleMaskPostDepthCoverage => "SPV_KHR_post_depth_coverage",
        C::ShaderClockKHR => "SPV_KHR_shader_clock",
        C::ShaderViewportIndexLayerEXT => "SPV_EXT_shader_viewport_index_layer",
        C::StencilExportEXT => "SPV_EXT_shader_stencil_export",
        C::WorkgroupMemoryExplicitLayoutKHR
        | C::WorkgroupMemoryExplicitLayout8BitAccessKHR
        | C::WorkgroupMemoryExplicitLayout16BitAccessKHR => "SPV_KHR_workgroup_memory_explicit_layout",
        _ => return None,
    })
}

pub(crate) fn of_model(model: ExecutionModel) -> Option<C> {
    use ExecutionModel::*;
    match model {
        Geometry => Some(C::Geometry),
        TessellationControl | TessellationEvaluation => Some(C::Tessellation),
        MeshEXT | TaskEXT => Some(C::MeshShadingEXT),
        RayGenerationKHR | IntersectionKHR | AnyHitKHR | ClosestHitKHR | MissKHR | CallableKHR => {
            Some(C::RayTracingKHR)
        }
        _ => None,
    }
}

fn of_mode(mode: ExecutionMode) -> Option<C> {
    use ExecutionMode::*;
    Some(match mode {
        Xfb => C::TransformFeedback,
        DenormPreserve => C::DenormPreserve,
        DenormFlushToZero => C::DenormFlushToZero,
        SignedZeroInfNanPreserve => C::SignedZeroInfNanPreserve,
        RoundingModeRTE => C::RoundingModeRTE,
        RoundingModeRTZ => C::RoundingModeRTZ,
        FPFastMathDefault => C::FloatControls2,
        PostDepthCoverage => C::SampleMaskPostDepthCoverage,
        StencilRefReplacingEXT => C::StencilExportEXT,
        QuadDerivativesKHR | RequireFullQuadsKHR => C::QuadControlKHR,
        DerivativeGroupQuadsKHR => C::ComputeDerivativeGroupQuadsKHR,
        DerivativeGroupLinearKHR => C::ComputeDerivativeGroupLinearKHR,
        PixelInterlockOrderedEXT | PixelInterlockUnorderedEXT => C::FragmentShaderPixelInterlockEXT,
        SampleInterlockOrderedEXT | SampleInterlockUnorderedEXT => C::FragmentShaderSampleInterlockEXT,
        ShadingRateInterlockOrderedEXT | ShadingRateInterlockUnorderedEXT => C::FragmentShaderShadingRateInterlockEXT,
        _ => return None,
    })
}

fn of_built_in(built_in: BuiltIn) -> Option<C> {
    use BuiltIn::*;
    Some(match built_in {
        ClipDistance => C::ClipDistance,
        CullDistance => C::CullDistance,
        SampleId | SamplePosition => C::SampleRateShading,
        SubgroupSize | NumSubgroups | SubgroupId | SubgroupLocalInvocationId => C::GroupNonUniform,
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => C::GroupNonUniformBallot,
        BaseVertex | BaseInstance | DrawIndex => C::DrawParameters,
        DeviceIndex => C::DeviceGroup,
        ViewIndex => C::MultiView,
        PrimitiveShadingRateKHR | ShadingRateKHR => C::FragmentShadingRateKHR,
        FragStencilRefEXT => C::StencilExportEXT,
        FullyCoveredEXT => C::FragmentFullyCoveredEXT,
        BaryCoordKHR | BaryCoordNoPerspKHR => C::FragmentBarycentricKHR,
        FragSizeEXT | FragInvocationCountEXT => C::FragmentDensityEXT,
        _ => return None,
    })
}

fn of_built_in_in_stage(built_in: BuiltIn, model: ExecutionModel) -> Option<C> {
    use ExecutionModel::{Fragment, Geometry, TessellationControl, TessellationEvaluation, Vertex};
    Some(match (built_in, model) {
        (BuiltIn::Layer, Vertex | TessellationEvaluation) => C::ShaderLayer,
        (BuiltIn::ViewportIndex, Vertex | TessellationEvaluation) => C::ShaderViewportIndex,
        (BuiltIn::ViewportIndex, Geometry | Fragment) => C::MultiViewport,
        (BuiltIn::Layer | BuiltIn::PrimitiveId, Fragment) => C::Geometry,
        (BuiltIn::PointSize, Geometry) => C::GeometryPointSize,
        (BuiltIn::PointSize, TessellationControl | TessellationEvaluation) => C::TessellationPointSize,
        _ => return None,
    })
}

fn of_format(format: ImageFormat) -> Option<C> {
    use ImageFormat::*;
    match format {
        Unknown | Rgba32f | Rgba16f | R32f | Rgba8 | Rgba8Snorm | Rgba32i | Rgba16i | Rgba8i | R32i | Rgba32ui
        | Rgba16ui | Rgba8ui | R32ui => None,
        R64i | R64ui => Some(C::Int64ImageEXT),
        _ => Some(C::StorageImageExtendedFormats),
    }
}

fn is_between(opcode: Op, first: Op, last: Op) -> bool {
    (first as u32..=last as u32).contains(&(opcode as u32))
}

/// What an instruction needs whatever its operands are.
fn of_opcode(opcode: Op) -> Option<C> {
    use Op::*;
    let between = |first, last| is_between(opcode, first, last);
    Some(match opcode {
        _ if between(ImageQuerySizeLod, ImageQuerySamples) => C::ImageQuery,
        _ if between(DPdxFine, FwidthCoarse) => C::DerivativeControl,
        _ if between(ImageSparseSampleImplicitLod, ImageSparseTexelsResident) => C::SparseResidency,
        _ if between(GroupNonUniformAll, GroupNonUniformAllEqual) => C::GroupNonUniformVote,
        _ if between(GroupNonUniformBroadcast, GroupNonUniformBallotFindMSB) => C::GroupNonUniformBallot,
        _ if between(GroupNonUniformIAdd, GroupNonUniformLogicalXor) => C::GroupNonUniformArithmetic,
        _ if between(SDot, SUDotAccSat) => C::DotProduct,
        ImageSparseRead => C::SparseResidency,
        EmitStreamVertex | EndStreamPrimitive => C::GeometryStreams,
        GroupNonUniformElect => C::GroupNonUniform,
        GroupNonUniformShuffle | GroupNonUniformShuffleXor => C::GroupNonUniformShuffle,
        GroupNonUniformShuffleUp | GroupNonUniformShuffleDown => C::GroupNonUniformShuffleRelative,
        GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap => C::GroupNonUniformQuad,
        GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR => C::QuadControlKHR,
        GroupNonUniformRotateKHR => C::GroupNonUniformRotateKHR,
        DemoteToHelperInvocation | IsHelperInvocationEXT => C::DemoteToHelperInvocation,
        FragmentMaskFetchAMD | FragmentFetchAMD => C::FragmentMaskAMD,
        ReadClockKHR => C::ShaderClockKHR,
        FmaKHR => C::FMAKHR,
        RayQueryInitializeKHR => C::RayQueryKHR,
        _ => return None,
    })
}

/// Which operand of an image instruction is its `ImageOperands` mask.
fn image_mask_index(opcode: Op) -> Option<usize> {
    use Op::*;
    match opcode {
        ImageSampleImplicitLod | ImageSampleExplicitLod | ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => {
            Some(2)
        }
        ImageSparseSampleImplicitLod | ImageSparseSampleExplicitLod => Some(2),
        ImageFetch | ImageRead | ImageSparseFetch | ImageSparseRead => Some(2),
        _ if is_between(opcode, ImageSampleDrefImplicitLod, ImageWrite) => Some(3),
        _ if is_between(opcode, ImageSparseSampleDrefImplicitLod, ImageSparseDrefGather) => Some(3),
        _ => None,
    }
}

impl Builder {
    #[inline]
    pub(crate) fn require(&mut self, capability: Option<C>) {
        if let Some(capability) = capability {
            self.capability(capability);
        }
    }

    fn require_if(&mut self, condition: bool, capability: C) {
        self.require(condition.then_some(capability));
    }

    pub(crate) fn require_for_mode(&mut self, mode: ExecutionMode) {
        match mode {
            ExecutionMode::MaximallyReconvergesKHR => self.extension("SPV_KHR_maximal_reconvergence"),
            ExecutionMode::SubgroupUniformControlFlowKHR => self.extension("SPV_KHR_subgroup_uniform_control_flow"),
            ExecutionMode::EarlyAndLateFragmentTestsAMD => {
                self.extension("SPV_AMD_shader_early_and_late_fragment_tests");
            }
            _ => self.require(of_mode(mode)),
        }
    }

    /// What the built-ins need once the stage is known. `used` holds the entry point's globals, unless it has all.
    pub(crate) fn require_for_stage(&mut self, model: ExecutionModel, function: Id, used: Option<&[Id]>) {
        let is_used = |builder: &Self, target: Id| {
            let holds = |&global: &Id| global == target || builder.innermost(builder.target_type(global)) == target;
            used.is_none_or(|globals| globals.iter().any(holds))
        };
        for index in 0..self.built_ins.len() {
            let (built_in, target) = self.built_ins[index];
            if !is_used(self, target) {
                continue;
            }
            self.require(of_built_in_in_stage(built_in, model));
            match (built_in, model) {
                (BuiltIn::FragDepth, ExecutionModel::Fragment) => {
                    self.execution_mode(function, ExecutionMode::DepthReplacing, &[]);
                }
                (BuiltIn::FragStencilRefEXT, ExecutionModel::Fragment) => {
                    self.execution_mode(function, ExecutionMode::StencilRefReplacingEXT, &[]);
                }
                _ => {}
            }
        }
        for index in 0..self.built_in_variables.len() {
            let BuiltInVariable { storage, pointee, id, flat, .. } = self.built_in_variables[index];
            if (model, storage, flat) == (ExecutionModel::Fragment, StorageClass::Input, false)
                && matches!(self.declaration(self.innermost(pointee)), Some((Op::TypeInt, _)))
                && is_used(self, id)
            {
                self.decorate(id, Decoration::Flat, &[]);
            }
        }
    }

    pub(crate) fn require_for_decoration(&mut self, target: Id, decoration: Decoration, operands: &[u32]) {
        match decoration {
            Decoration::BuiltIn => {
                if let Some(built_in) = operands.first().copied().and_then(BuiltIn::from_u32) {
                    self.built_ins.push((built_in, target));
                    self.require(of_built_in(built_in));
                }
            }
            Decoration::Flat => {
                self.built_in_variables.iter_mut().filter(|v| v.id == target).for_each(|v| v.flat = true);
            }
            Decoration::NonUniform => {
                self.capability(C::ShaderNonUniform);
                self.require(self.non_uniform_indexing(self.type_of(target)));
            }
            Decoration::Sample => self.capability(C::SampleRateShading),
            Decoration::Stream => self.capability(C::GeometryStreams),
            Decoration::XfbBuffer | Decoration::XfbStride => self.capability(C::TransformFeedback),
            Decoration::InputAttachmentIndex => self.capability(C::InputAttachment),
            Decoration::PerVertexKHR => self.capability(C::FragmentBarycentricKHR),
            Decoration::PerPrimitiveEXT => self.capability(C::MeshShadingEXT),
            Decoration::FPFastMathMode => self.capability(C::FloatControls2),
            Decoration::ExplicitInterpAMD => self.extension("SPV_AMD_shader_explicit_vertex_parameter"),
            _ => {}
        }
    }

    /// What picking a descriptor of type `ty`, or a pointer into one, by a divergent index needs.
    fn non_uniform_indexing(&self, ty: Id) -> Option<C> {
        let ty = match self.pointee(ty) {
            Some((StorageClass::StorageBuffer, _)) => return Some(C::StorageBufferArrayNonUniformIndexing),
            Some((StorageClass::Uniform, _)) => return Some(C::UniformBufferArrayNonUniformIndexing),
            Some((_, pointee)) => pointee,
            None => ty,
        };
        if let (Op::TypeSampler | Op::TypeSampledImage, _) = self.declaration(ty)? {
            return Some(C::SampledImageArrayNonUniformIndexing);
        }
        let image = self.image_type(ty)?;
        Some(match (image.dim, image.storage) {
            (Dim::DimSubpassData, _) => C::InputAttachmentArrayNonUniformIndexing,
            (Dim::DimBuffer, false) => C::UniformTexelBufferArrayNonUniformIndexing,
            (Dim::DimBuffer, true) => C::StorageTexelBufferArrayNonUniformIndexing,
            (_, false) => C::SampledImageArrayNonUniformIndexing,
            (_, true) => C::StorageImageArrayNonUniformIndexing,
        })
    }

    pub(crate) fn require_for_pointer(&mut self, storage: StorageClass, pointee: Id) {
        use StorageClass::{Input, Output, PhysicalStorageBuffer, PushConstant, StorageBuffer, Uniform};
        self.require_if(storage == PhysicalStorageBuffer, C::PhysicalStorageBufferAddresses);
        let Some(&widths) = self.narrow_widths.get(&pointee) else { return };
        let (bytes, shorts) = match storage {
            StorageBuffer | PhysicalStorageBuffer => (Some(C::StorageBuffer8BitAccess), C::StorageBuffer16BitAccess),
            Uniform => (Some(C::UniformAndStorageBuffer8BitAccess), C::UniformAndStorageBuffer16BitAccess),
            PushConstant => (Some(C::StoragePushConstant8), C::StoragePushConstant16),
            Input | Output => (None, C::StorageInputOutput16),
            _ => return,
        };
        self.require(bytes.filter(|_| widths & 8 != 0));
        self.require_if(widths & 16 != 0, shorts);
    }

    pub(crate) fn require_for_image(&mut self, image: &ImageType) {
        let by_use = |sampled, storage| Some(if image.storage { storage } else { sampled });
        self.require(match image.dim {
            Dim::Dim1D => by_use(C::Sampled1D, C::Image1D),
            Dim::DimRect => by_use(C::SampledRect, C::ImageRect),
            Dim::DimBuffer => by_use(C::SampledBuffer, C::ImageBuffer),
            Dim::DimCube if image.arrayed => by_use(C::SampledCubeArray, C::ImageCubeArray),
            Dim::DimSubpassData => Some(C::InputAttachment),
            _ => None,
        });
        if image.storage && image.multisampled && image.dim != Dim::DimSubpassData {
            self.capability(C::StorageImageMultisample);
            self.require_if(image.arrayed, C::ImageMSArray);
        }
        self.require(of_format(image.format));
        self.require_if(matches!(self.declaration(image.component), Some((Op::TypeInt, [64, _]))), C::Int64ImageEXT);
    }

    pub(crate) fn require_for_instruction(&mut self, opcode: Op, operands: &[u32]) {
        let capability = of_opcode(opcode);
        if capability == Some(C::GroupNonUniformArithmetic)
            && operands.get(1) == Some(&(GroupOperation::ClusteredReduce as u32))
        {
            return self.capability(C::GroupNonUniformClustered);
        }
        self.require(capability);
        let first_type = operands.first().map_or(0, |&operand| self.type_of(operand));
        if let Some(index) = image_mask_index(opcode) {
            let mask = ImageOperands::from_bits_retain(operands.get(index).copied().unwrap_or(0));
            self.require_for_image_access(opcode, first_type, mask);
        } else if is_between(opcode, Op::AtomicLoad, Op::AtomicXor)
            || matches!(opcode, Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
        {
            self.require(self.atomic_capability(opcode, first_type));
            self.note_scope(operands.get(1));
        } else if matches!(opcode, Op::ControlBarrier | Op::MemoryBarrier) {
            self.note_scope(operands.iter().nth_back(1));
        } else if capability == Some(C::DotProduct) {
            self.capability(self.dot_product_input(first_type));
        } else if opcode == Op::IsHelperInvocationEXT {
            self.extension("SPV_EXT_demote_to_helper_invocation");
        }
    }

    /// The Vulkan memory model, which may be selected later, has a capability for device scope.
    fn note_scope(&mut self, scope: Option<&Id>) {
        self.uses_device_scope |= scope.and_then(|&scope| self.default_value(scope)) == Some(Scope::Device as u32);
    }

    fn require_for_image_access(&mut self, opcode: Op, image: Id, mask: ImageOperands) {
        let offsets = ImageOperands::OFFSET | ImageOperands::CONST_OFFSETS;
        self.require_if(mask.intersects(offsets), C::ImageGatherExtended);
        self.require_if(mask.contains(ImageOperands::MIN_LOD), C::MinLod);
        let without_format = match opcode {
            Op::ImageRead | Op::ImageSparseRead => C::StorageImageReadWithoutFormat,
            Op::ImageWrite => C::StorageImageWriteWithoutFormat,
            Op::ImageGather | Op::ImageSparseGather => {
                return self
                    .require_if(mask.intersects(ImageOperands::BIAS | ImageOperands::LOD), C::ImageGatherBiasLodAMD);
            }
            _ => return,
        };
        let is_formatless = |image: ImageType| image.format == ImageFormat::Unknown && image.dim != Dim::DimSubpassData;
        self.require_if(self.image_type(image).is_some_and(is_formatless), without_format);
        self.require_if(mask.contains(ImageOperands::LOD), C::ImageReadWriteLodAMD);
    }

    fn atomic_capability(&self, opcode: Op, pointer: Id) -> Option<C> {
        let (kind, &[width, ..]) = self.declaration(self.pointee(pointer)?.1)? else { return None };
        Some(match (opcode, width) {
            (Op::AtomicFAddEXT, 16) => C::AtomicFloat16AddEXT,
            (Op::AtomicFAddEXT, 32) => C::AtomicFloat32AddEXT,
            (Op::AtomicFAddEXT, _) => C::AtomicFloat64AddEXT,
            (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 16) => C::AtomicFloat16MinMaxEXT,
            (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 32) => C::AtomicFloat32MinMaxEXT,
            (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, _) => C::AtomicFloat64MinMaxEXT,
            (_, 64) if kind == Op::TypeInt => C::Int64Atomics,
            _ => return None,
        })
    }

    fn dot_product_input(&self, ty: Id) -> C {
        match self.declaration(ty) {
            Some((Op::TypeVector, [_, 4])) if self.narrow_widths.get(&ty) == Some(&8) => C::DotProductInput4x8Bit,
            Some((Op::TypeVector, _)) => C::DotProductInputAll,
            _ => C::DotProductInput4x8BitPacked,
        }
    }
}
