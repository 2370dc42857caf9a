//! Copies between a buffer and a multisampled image, which Vulkan's transfer commands cannot do.

use ash::vk;
use emu_shader::spirv::spv::{BuiltIn, Dim, ExecutionMode, ExecutionModel, ImageFormat, StorageClass};
use emu_shader::spirv::{Access, Builder, Exit, ImageType, Layout, Member};

use super::RunError;
use super::buffer::Buffer;
use super::commands::Commands;
use super::device::Device;
use super::objects::Objects;

/// The bytes that a sample takes in the buffer: four dwords, as a shader reads them.
pub(super) const SAMPLE_BYTES: usize = 16;

/// One copy of all samples of an image.
pub(super) struct SampleCopy {
    pub image: vk::Image,
    /// The depth format, or the unsigned format with a colour texel's size.
    pub format: vk::Format,
    pub aspect: vk::ImageAspectFlags,
    /// The width, the height and the layers.
    pub size: [u32; 3],
    pub samples: u32,
    /// From the buffer to the image.
    pub upload: bool,
}

impl SampleCopy {
    /// A shader whose workgroups each copy one pixel.
    fn shader(&self) -> Vec<u32> {
        let mut b = Builder::new();
        let (void, word) = (b.void(), b.u32());
        let main = b.function(void, &[], |b, _| {
            let (place, texel) = (b.vector(word, 3), b.vector(word, 4));
            let component = if self.aspect == vk::ImageAspectFlags::DEPTH { b.f32() } else { word };
            let kind = match self.upload {
                true => ImageType::storage(component, Dim::Dim2D, ImageFormat::Unknown),
                false => ImageType::sampled(component, Dim::Dim2D),
            };
            let image = b.image(ImageType { arrayed: true, multisampled: true, ..kind });
            let image = b.resource(StorageClass::UniformConstant, image, 0, 0);
            let texels = b.runtime_array(texel);
            let block = b.block(Layout::Std430, &[Member::new("samples", texels)]);
            let buffer = b.resource(StorageClass::StorageBuffer, block.ty, 0, 1);
            let group = b.builtin(BuiltIn::WorkgroupId, StorageClass::Input, place);
            let (image, group, zero) = (b.load(image), b.load(group), b.const_u32(0));
            let layer = b.extract(group, &[2]);
            let pixel = [1, 0].into_iter().fold(layer, |index, axis| {
                let (side, at) = (b.const_u32(self.size[axis as usize]), b.extract(group, &[axis]));
                let start = b.i_mul(index, side);
                b.i_add(start, at)
            });
            let samples = b.const_u32(self.samples);
            let first = b.i_mul(pixel, samples);
            for sample in 0..self.samples {
                let sample = b.const_u32(sample);
                let index = b.i_add(first, sample);
                let pointer = b.access_chain(buffer, &[zero, index]);
                let access = Access { sample: Some(sample), ..Access::default() };
                if self.upload {
                    let value = b.load(pointer);
                    b.write_texel(image, group, value, access);
                } else {
                    let value = b.read_texel(image, group, access);
                    let bits = if component == word { value } else { b.bitcast(texel, value) };
                    b.store(pointer, bits);
                }
            }
            Exit::NEXT
        });
        b.execution_mode(main, ExecutionMode::LocalSize, &[1, 1, 1]);
        b.entry_point(ExecutionModel::GLCompute, main, "main");
        b.finish()
    }

    /// Records the copy. `objects` must be kept until it has run.
    pub fn record(
        &self,
        device: &Device,
        commands: &Commands<'_>,
        buffer: &Buffer<'_>,
        objects: &mut Objects<'_>,
    ) -> Result<(), RunError> {
        let (usage, kind) = match self.upload {
            true => (vk::ImageUsageFlags::STORAGE, vk::DescriptorType::STORAGE_IMAGE),
            false => (vk::ImageUsageFlags::SAMPLED, vk::DescriptorType::SAMPLED_IMAGE),
        };
        let mut usage = vk::ImageViewUsageCreateInfo::default().usage(usage);
        let range = vk::ImageSubresourceRange::default().aspect_mask(self.aspect).level_count(1);
        let view = vk::ImageViewCreateInfo::default()
            .image(self.image)
            .view_type(vk::ImageViewType::TYPE_2D_ARRAY)
            .format(self.format)
            .subresource_range(range.layer_count(self.size[2]))
            .push_next(&mut usage);
        let kinds = [kind, vk::DescriptorType::STORAGE_BUFFER];
        let binding = vk::DescriptorSetLayoutBinding::default().descriptor_count(1);
        let bindings = [0, 1].map(|at| {
            binding.binding(at).descriptor_type(kinds[at as usize]).stage_flags(vk::ShaderStageFlags::COMPUTE)
        });
        let sizes = kinds.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 1 });
        let (vulkan, code, point) = (device.handle(), self.shader(), vk::PipelineBindPoint::COMPUTE);
        // SAFETY: each object is made from those before it, and the image was made for this use.
        unsafe {
            let layouts = [objects.set_layout(&vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings))?];
            let layout = objects.layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts))?;
            let module = objects.module(&vk::ShaderModuleCreateInfo::default().code(&code))?;
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE);
            let info =
                vk::ComputePipelineCreateInfo::default().stage(stage.module(module).name(c"main")).layout(layout);
            let pipeline = objects.pipeline(vulkan.create_compute_pipelines(Default::default(), &[info], None))?;
            let pool = objects.pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes))?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            let sets = vulkan.allocate_descriptor_sets(&info)?;
            let image = vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL);
            let images = [image.image_view(objects.view(&view)?)];
            let buffers = [vk::DescriptorBufferInfo { buffer: buffer.handle, offset: 0, range: buffer.size }];
            let write = |at: u32| {
                vk::WriteDescriptorSet::default().dst_set(sets[0]).dst_binding(at).descriptor_type(kinds[at as usize])
            };
            vulkan.update_descriptor_sets(&[write(0).image_info(&images), write(1).buffer_info(&buffers)], &[]);
            vulkan.cmd_bind_pipeline(commands.buffer, point, pipeline);
            vulkan.cmd_bind_descriptor_sets(commands.buffer, point, layout, 0, &sets, &[]);
            vulkan.cmd_dispatch(commands.buffer, self.size[0], self.size[1], self.size[2]);
        }
        Ok(())
    }
}
