//! A translated part: its SPIR-V and its descriptor set.

use std::ffi::c_char;

use emu_gpu::ash::vk;
use emu_gpu::shader::{Resource, Shader};

use crate::arguments::{given, nth, size_tag, sized_output};
use crate::result::{Gcn2vkResult, boundary};

/// A translated part of a pipeline.
pub struct Gcn2vkShader(Shader);

impl Gcn2vkShader {
    pub(crate) fn lend(shader: &Shader) -> *const Self {
        // As for `Gcn2vkBindings`.
        const { assert!(size_of::<Self>() == size_of::<Shader>()) };
        std::ptr::from_ref(shader).cast()
    }
}

/// The lengths of a shader's lists.
#[repr(C)]
pub struct Gcn2vkShaderInfo {
    /// `sizeof(Gcn2vkShaderInfo)`.
    pub struct_size: u32,
    /// Its descriptor set: 1 for a pixel shader, and otherwise 0.
    pub set: u32,
    /// For `gcn2vk_shader_module`.
    pub module_count: u32,
    /// For `gcn2vk_shader_resource`.
    pub resource_count: u32,
    /// For `gcn2vk_shader_approximation`.
    pub approximation_count: u32,
    /// The dwords of push constants that it reads.
    pub push_constant_count: u32,
}

/// What a shader consists of.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_shader_info(
    shader: Option<&Gcn2vkShader>,
    info: *mut Gcn2vkShaderInfo,
) -> Gcn2vkResult {
    boundary(|| {
        let shader = &given!(shader)?.0;
        // SAFETY: the crate's conditions.
        unsafe { sized_output!(info) }?.write(Gcn2vkShaderInfo {
            struct_size: size_tag::<Gcn2vkShaderInfo>(),
            set: shader.part.set(),
            module_count: shader.modules.len() as u32,
            resource_count: shader.resources.len() as u32,
            approximation_count: shader.approximations.len() as u32,
            push_constant_count: shader.push_constants.len() as u32,
        });
        Ok(())
    })
}

/// One SPIR-V module, with the entry point `main`. It has no vertex inputs: vertices are fetched from buffers.
#[repr(C)]
pub struct Gcn2vkModule {
    /// `sizeof(Gcn2vkModule)`.
    pub struct_size: u32,
    /// Where it runs.
    pub stage: vk::ShaderStageFlags,
    /// The subgroup size that the pipeline must require, with full subgroups; 0 if any will do.
    pub subgroup_size: u32,
    /// The dwords at `words`.
    pub word_count: u32,
    /// The SPIR-V.
    pub words: *const u32,
}

/// One of a shader's modules, in pipeline order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_shader_module(
    shader: Option<&Gcn2vkShader>,
    index: u32,
    module: *mut Gcn2vkModule,
) -> Gcn2vkResult {
    boundary(|| {
        let found = nth(&given!(shader)?.0.modules, index, "module")?;
        // SAFETY: the crate's conditions.
        unsafe { sized_output!(module) }?.write(Gcn2vkModule {
            struct_size: size_tag::<Gcn2vkModule>(),
            stage: emu_gpu::stage_flag(found.stage),
            subgroup_size: found.subgroup_size.unwrap_or(0),
            word_count: found.words.len() as u32,
            words: found.words.as_ptr(),
        });
        Ok(())
    })
}

/// What fills a binding.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gcn2vkResourceKind {
    /// The next of the buffers.
    Buffer,
    /// The next `descriptor_count` images.
    Image,
    /// The next `descriptor_count` samplers.
    Sampler,
    /// A buffer with the next `size` bytes of the constants.
    Constants,
    /// The page table.
    PageTable,
    /// The global data share.
    Gds,
    /// A buffer with `size` bytes for each workgroup.
    Workspace,
}

/// One binding of a shader's descriptor set.
#[repr(C)]
pub struct Gcn2vkResource {
    /// `sizeof(Gcn2vkResource)`.
    pub struct_size: u32,
    /// What fills it.
    pub kind: Gcn2vkResourceKind,
    /// For `VkDescriptorSetLayoutBinding`.
    pub descriptor_type: vk::DescriptorType,
    /// For `VkDescriptorSetLayoutBinding`.
    pub descriptor_count: u32,
    /// Bytes, for the kinds that mention it.
    pub size: u32,
    /// The shader may write to it, or through it.
    pub written: bool,
}

/// The resource with a binding number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_shader_resource(
    shader: Option<&Gcn2vkShader>,
    binding: u32,
    resource: *mut Gcn2vkResource,
) -> Gcn2vkResult {
    boundary(|| {
        let found = nth(&given!(shader)?.0.resources, binding, "binding")?;
        let (descriptor_type, descriptor_count) = emu_gpu::descriptors(found);
        let (kind, size, written) = match found {
            Resource::Buffer(buffer) => (Gcn2vkResourceKind::Buffer, 0, buffer.written),
            Resource::Image(image) => (Gcn2vkResourceKind::Image, 0, image.written),
            Resource::Sampler(_) => (Gcn2vkResourceKind::Sampler, 0, false),
            Resource::Constants(slots) => (Gcn2vkResourceKind::Constants, 4 * slots.len() as u32, false),
            Resource::PageTable { written } => (Gcn2vkResourceKind::PageTable, 0, *written),
            Resource::Gds => (Gcn2vkResourceKind::Gds, 0, true),
            Resource::Workspace { bytes_per_group } => (Gcn2vkResourceKind::Workspace, *bytes_per_group, true),
        };
        let struct_size = size_tag::<Gcn2vkResource>();
        // SAFETY: the crate's conditions.
        let resource = unsafe { sized_output!(resource) }?;
        resource.write(Gcn2vkResource { struct_size, kind, descriptor_type, descriptor_count, size, written });
        Ok(())
    })
}

/// Where the host cannot give the guest's exact result.
#[repr(C)]
pub struct Gcn2vkApproximation {
    /// `sizeof(Gcn2vkApproximation)`.
    pub struct_size: u32,
    /// The byte offset of the first instruction that it affects.
    pub pc: u32,
    /// The bytes at `reason`.
    pub reason_size: usize,
    /// What differs. It does not end with a zero.
    pub reason: *const c_char,
}

/// One of a shader's approximations.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_shader_approximation(
    shader: Option<&Gcn2vkShader>,
    index: u32,
    approximation: *mut Gcn2vkApproximation,
) -> Gcn2vkResult {
    boundary(|| {
        let found = nth(&given!(shader)?.0.approximations, index, "approximation")?;
        // SAFETY: the crate's conditions.
        unsafe { sized_output!(approximation) }?.write(Gcn2vkApproximation {
            struct_size: size_tag::<Gcn2vkApproximation>(),
            pc: found.pc,
            reason_size: found.reason.len(),
            reason: found.reason.as_ptr().cast(),
        });
        Ok(())
    })
}
