//! Runs one workgroup or draws one pixel on the first Vulkan device.
//!
//! The device lasts as long as the test process, and so do the few small objects that each run makes on it.

#![allow(unsafe_code)]

use std::sync::{LazyLock, Mutex, PoisonError};

use ash::prelude::VkResult;
use ash::vk;

use crate::validate_with;

/// What the pixel holds before [`draw`], and so what its input attachment reads.
pub const CLEAR_COLOUR: [f32; 4] = [0.5, 0.25, 2.0, 1.0];

const PIXEL: vk::Extent2D = vk::Extent2D { width: 1, height: 1 };
const FORMAT: vk::Format = vk::Format::R32G32B32A32_SFLOAT;

struct Gpu {
    _library: ash::Entry,
    device: ash::Device,
    memory: vk::PhysicalDeviceMemoryProperties,
    queue: Mutex<vk::Queue>,
}

// SAFETY: nothing else has to hold for `open`.
static GPU: LazyLock<Gpu> = LazyLock::new(|| unsafe { Gpu::open() }.expect("no usable Vulkan device"));

/// Validates a compute shader, runs one workgroup with `words` at set 0, binding 0, and returns that buffer.
#[track_caller]
pub fn dispatch(module: &[u32], words: &[u32]) -> Vec<u32> {
    dispatch_specialised(module, words, &[])
}

/// Like [`dispatch`], with values for the specialisation constants numbered from zero.
#[track_caller]
pub fn dispatch_specialised(module: &[u32], words: &[u32], constants: &[u32]) -> Vec<u32> {
    validate_with(module, &["--scalar-block-layout"]);
    // SAFETY: the module is valid, and the test keeps to the one buffer.
    unsafe { GPU.dispatch(module, words, constants) }.unwrap()
}

/// Validates a module with a vertex and a fragment shader called `main`, draws one triangle and returns the one pixel.
///
/// The pixel is also the input attachment at set 0, binding 0. With `dual_source`, the two colours are multiplied.
#[track_caller]
pub fn draw(module: &[u32], dual_source: bool) -> [f32; 4] {
    validate_with(module, &[]);
    // SAFETY: the module is valid, and the test keeps to the one attachment.
    let words = unsafe { GPU.draw(module, dual_source) }.unwrap();
    std::array::from_fn(|channel| f32::from_bits(words[channel]))
}

/// A buffer that stays mapped.
struct Buffer {
    handle: vk::Buffer,
    words: *mut [u32],
}

impl Gpu {
    unsafe fn open() -> VkResult<Self> {
        // SAFETY: the structures outlive the calls, and only features that the device reports are enabled.
        unsafe {
            let library = ash::Entry::load().expect("no Vulkan loader");
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance =
                library.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let physical = *instance.enumerate_physical_devices()?.first().expect("no Vulkan device");
            let mut features_12 = vk::PhysicalDeviceVulkan12Features::default();
            let mut features_13 = vk::PhysicalDeviceVulkan13Features::default();
            let mut features =
                vk::PhysicalDeviceFeatures2::default().push_next(&mut features_12).push_next(&mut features_13);
            instance.get_physical_device_features2(physical, &mut features);
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
            let device = instance.create_device(physical, &info, None)?;
            let memory = instance.get_physical_device_memory_properties(physical);
            Ok(Self { _library: library, queue: Mutex::new(device.get_device_queue(0, 0)), device, memory })
        }
    }

    unsafe fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> VkResult<vk::DeviceMemory> {
        let mut types = (0..).zip(self.memory.memory_types_as_slice());
        let found =
            types.find(|(index, ty)| needs.memory_type_bits >> index & 1 == 1 && ty.property_flags.contains(flags));
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(found.unwrap().0);
        // SAFETY: the type is one of this device's.
        unsafe { self.device.allocate_memory(&info, None) }
    }

    unsafe fn buffer(&self, words: &[u32]) -> VkResult<Buffer> {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(size_of_val(words) as u64).usage(usage);
        let visible = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the mapping is at least as long as `words`.
        unsafe {
            let handle = self.device.create_buffer(&info, None)?;
            let memory = self.allocate(self.device.get_buffer_memory_requirements(handle), visible)?;
            self.device.bind_buffer_memory(handle, memory, 0)?;
            let mapped = self.device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?.cast::<u32>();
            mapped.copy_from(words.as_ptr(), words.len());
            Ok(Buffer { handle, words: std::ptr::slice_from_raw_parts_mut(mapped, words.len()) })
        }
    }

    /// A pipeline layout and a set with the one descriptor that `write` describes.
    unsafe fn bind(
        &self,
        write: vk::WriteDescriptorSet,
        stage: vk::ShaderStageFlags,
    ) -> VkResult<(vk::PipelineLayout, vk::DescriptorSet)> {
        let (device, ty) = (&self.device, write.descriptor_type);
        let binding =
            [vk::DescriptorSetLayoutBinding::default().descriptor_type(ty).descriptor_count(1).stage_flags(stage)];
        let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 1 }];
        // SAFETY: the pool, the layout and the write agree on the descriptor.
        unsafe {
            let layouts = [device.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&binding),
                None,
            )?];
            let pool = device.create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes),
                None,
            )?;
            let set = device.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts),
            )?[0];
            device.update_descriptor_sets(&[write.dst_set(set)], &[]);
            Ok((
                device.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts), None)?,
                set,
            ))
        }
    }

    unsafe fn stage(
        &self,
        module: &[u32],
        stage: vk::ShaderStageFlags,
    ) -> VkResult<vk::PipelineShaderStageCreateInfo<'static>> {
        // SAFETY: the module is valid.
        let module =
            unsafe { self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(module), None) }?;
        Ok(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"))
    }

    /// Makes all writes so far visible to whatever follows, the host included.
    unsafe fn barrier(&self, commands: vk::CommandBuffer) {
        let barrier = [vk::MemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS | vk::PipelineStageFlags2::HOST)
            .dst_access_mask(vk::AccessFlags2::MEMORY_READ)];
        // SAFETY: `commands` is recording outside a render pass.
        unsafe { self.device.cmd_pipeline_barrier2(commands, &vk::DependencyInfo::default().memory_barriers(&barrier)) }
    }

    /// Runs the commands that `record` writes and returns what is then in `buffer`.
    unsafe fn submit(&self, buffer: &Buffer, record: impl FnOnce(vk::CommandBuffer)) -> VkResult<Vec<u32>> {
        let device = &self.device;
        // SAFETY: the queue is locked, and the buffer is read only once the queue is idle.
        unsafe {
            let pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info)?;
            device.begin_command_buffer(commands[0], &vk::CommandBufferBeginInfo::default())?;
            record(commands[0]);
            self.barrier(commands[0]);
            device.end_command_buffer(commands[0])?;
            let queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
            device.queue_submit(*queue, &[vk::SubmitInfo::default().command_buffers(&commands)], vk::Fence::null())?;
            device.queue_wait_idle(*queue)?;
            Ok((*buffer.words).to_vec())
        }
    }

    unsafe fn dispatch(&self, module: &[u32], words: &[u32], constants: &[u32]) -> VkResult<Vec<u32>> {
        let (device, point) = (&self.device, vk::PipelineBindPoint::COMPUTE);
        let entry = |constant_id| vk::SpecializationMapEntry { constant_id, offset: 4 * constant_id, size: 4 };
        let entries: Vec<_> = (0..constants.len() as u32).map(entry).collect();
        let data: Vec<u8> = constants.iter().flat_map(|constant| constant.to_ne_bytes()).collect();
        let specialisation = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        // SAFETY: every handle is of this device, and the structures outlive the calls.
        unsafe {
            let buffer = self.buffer(words)?;
            let range = [vk::DescriptorBufferInfo { buffer: buffer.handle, offset: 0, range: vk::WHOLE_SIZE }];
            let write = vk::WriteDescriptorSet::default()
                .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                .buffer_info(&range);
            let (layout, set) = self.bind(write, vk::ShaderStageFlags::COMPUTE)?;
            let stage = self.stage(module, vk::ShaderStageFlags::COMPUTE)?.specialization_info(&specialisation);
            let info = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
            let pipeline =
                device.create_compute_pipelines(vk::PipelineCache::null(), &info, None).map_err(|error| error.1)?[0];
            self.submit(&buffer, |commands| {
                device.cmd_bind_pipeline(commands, point, pipeline);
                device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set], &[]);
                device.cmd_dispatch(commands, 1, 1, 1);
            })
        }
    }

    unsafe fn pixel(&self) -> VkResult<(vk::Image, vk::ImageView)> {
        use vk::ImageUsageFlags as Usage;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(FORMAT)
            .extent(PIXEL.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::COLOR_ATTACHMENT | Usage::INPUT_ATTACHMENT | Usage::TRANSFER_SRC);
        let range =
            vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR).level_count(1).layer_count(1);
        let view = vk::ImageViewCreateInfo::default()
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(FORMAT)
            .subresource_range(range);
        // SAFETY: the image has memory before it is viewed.
        unsafe {
            let image = self.device.create_image(&info, None)?;
            let memory =
                self.allocate(self.device.get_image_memory_requirements(image), vk::MemoryPropertyFlags::empty())?;
            self.device.bind_image_memory(image, memory, 0)?;
            Ok((image, self.device.create_image_view(&view.image(image), None)?))
        }
    }

    unsafe fn render_pass(&self) -> VkResult<vk::RenderPass> {
        let attachment = [vk::AttachmentDescription::default()
            .format(FORMAT)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .final_layout(vk::ImageLayout::GENERAL)];
        let reference = [vk::AttachmentReference { attachment: 0, layout: vk::ImageLayout::GENERAL }];
        let subpass = [vk::SubpassDescription::default().color_attachments(&reference).input_attachments(&reference)];
        let info = vk::RenderPassCreateInfo::default().attachments(&attachment).subpasses(&subpass);
        // SAFETY: the structures outlive the call.
        unsafe { self.device.create_render_pass(&info, None) }
    }

    unsafe fn graphics_pipeline(
        &self,
        info: vk::GraphicsPipelineCreateInfo,
        dual_source: bool,
    ) -> VkResult<vk::Pipeline> {
        let vertices = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly =
            vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let (viewports, scissors) = ([vk::Viewport::default().width(1.0).height(1.0)], [PIXEL.into()]);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let targets = [vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(dual_source)
            .src_color_blend_factor(vk::BlendFactor::SRC1_COLOR)
            .src_alpha_blend_factor(vk::BlendFactor::SRC1_ALPHA)
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets);
        let info = info
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .color_blend_state(&blend);
        // SAFETY: the structures outlive the call.
        let pipelines = unsafe { self.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
        Ok(pipelines.map_err(|error| error.1)?[0])
    }

    unsafe fn draw(&self, module: &[u32], dual_source: bool) -> VkResult<Vec<u32>> {
        let (device, point, general) = (&self.device, vk::PipelineBindPoint::GRAPHICS, vk::ImageLayout::GENERAL);
        let clear = [vk::ClearValue { color: vk::ClearColorValue { float32: CLEAR_COLOUR } }];
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
        let copy = [vk::BufferImageCopy::default().image_subresource(layers).image_extent(PIXEL.into())];
        // SAFETY: every handle is of this device, and the structures outlive the calls.
        unsafe {
            let (buffer, (image, view), pass) = (self.buffer(&[0; 4])?, self.pixel()?, self.render_pass()?);
            let (views, input) = ([view], [vk::DescriptorImageInfo::default().image_view(view).image_layout(general)]);
            let write = vk::WriteDescriptorSet::default()
                .descriptor_type(vk::DescriptorType::INPUT_ATTACHMENT)
                .image_info(&input);
            let (layout, set) = self.bind(write, vk::ShaderStageFlags::FRAGMENT)?;
            let stages = [
                self.stage(module, vk::ShaderStageFlags::VERTEX)?,
                self.stage(module, vk::ShaderStageFlags::FRAGMENT)?,
            ];
            let info = vk::GraphicsPipelineCreateInfo::default().stages(&stages).layout(layout).render_pass(pass);
            let pipeline = self.graphics_pipeline(info, dual_source)?;
            let target =
                vk::FramebufferCreateInfo::default().render_pass(pass).attachments(&views).width(1).height(1).layers(1);
            let begin = vk::RenderPassBeginInfo::default()
                .render_pass(pass)
                .framebuffer(device.create_framebuffer(&target, None)?)
                .render_area(PIXEL.into())
                .clear_values(&clear);
            self.submit(&buffer, |commands| {
                device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
                device.cmd_bind_pipeline(commands, point, pipeline);
                device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set], &[]);
                device.cmd_draw(commands, 3, 1, 0, 0);
                device.cmd_end_render_pass(commands);
                self.barrier(commands);
                device.cmd_copy_image_to_buffer(commands, image, general, buffer.handle, &copy);
            })
        }
    }
}
