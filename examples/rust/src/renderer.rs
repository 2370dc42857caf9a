//! Stands in for an emulator's Vulkan code: one device and one command buffer.

use std::ffi::CStr;

use anyhow::{Context, Result, ensure};
use emu_gpu::ash::{self, vk};

const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;
const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// A buffer that the CPU sees.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub handle: vk::Buffer,
    bytes: *const [u8],
}

impl Buffer {
    /// # Safety
    /// The renderer lives, and the GPU is not writing the buffer.
    pub unsafe fn read(self) -> Vec<u8> {
        // SAFETY: the caller's promise.
        unsafe { &*self.bytes }.to_vec()
    }
}

/// A 2D image in the general layout, and the buffer that its texels come from and go back to.
#[derive(Clone, Copy)]
pub struct Image {
    handle: vk::Image,
    pub extent: vk::Extent2D,
    pub texels: Buffer,
}

impl Image {
    fn all_texels(&self) -> [vk::BufferImageCopy; 1] {
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(COLOR).layer_count(1);
        [vk::BufferImageCopy::default().image_subresource(layers).image_extent(self.extent.into())]
    }
}

fn whole_image() -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default().aspect_mask(COLOR).level_count(1).layer_count(1)
}

/// All that it makes is destroyed with it.
pub struct Renderer {
    pub device: ash::Device,
    pub commands: vk::CommandBuffer,
    pool: vk::CommandPool,
    memory_types: vk::PhysicalDeviceMemoryProperties,
    buffers: Vec<vk::Buffer>,
    images: Vec<vk::Image>,
    views: Vec<vk::ImageView>,
    allocations: Vec<vk::DeviceMemory>,
}

impl Renderer {
    /// Makes the device with a queue of family 0, and begins the command buffer.
    ///
    /// # Safety
    /// `physical` belongs to `instance`, which outlives the renderer, and supports what is asked for.
    pub unsafe fn new(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        extensions: &[&CStr],
        mut features: vk::PhysicalDeviceFeatures2<'_>,
    ) -> Result<Self> {
        let names = Vec::from_iter(extensions.iter().map(|name| name.as_ptr()));
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
        // SAFETY: the caller's promise.
        unsafe {
            let device = instance.create_device(physical, &info.push_next(&mut features), None)?;
            let pool = device.create_command_pool(&Default::default(), None)?;
            let one = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&one)?[0];
            device.begin_command_buffer(commands, &Default::default())?;
            let memory_types = instance.get_physical_device_memory_properties(physical);
            let (buffers, images, views, allocations) = Default::default();
            Ok(Self { device, commands, pool, memory_types, buffers, images, views, allocations })
        }
    }

    fn allocate(&mut self, needs: vk::MemoryRequirements, flags: vk::MemoryPropertyFlags) -> Result<vk::DeviceMemory> {
        let mut types = (0..).zip(self.memory_types.memory_types_as_slice());
        let found =
            types.find(|(index, it)| needs.memory_type_bits >> index & 1 == 1 && it.property_flags.contains(flags));
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        let info = info.memory_type_index(found.context("no memory type suits")?.0);
        // SAFETY: the type is one of the device's.
        Ok(*self.allocations.push_mut(unsafe { self.device.allocate_memory(&info, None) }?))
    }

    /// A buffer with this content.
    pub fn buffer(&mut self, content: &[u8]) -> Result<Buffer> {
        use vk::{BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};
        let usage = Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::UNIFORM_BUFFER | Usage::STORAGE_BUFFER;
        let info = vk::BufferCreateInfo::default().size(content.len() as u64).usage(usage);
        // SAFETY: the objects are new, and the mapping holds the content.
        unsafe {
            let handle = *self.buffers.push_mut(self.device.create_buffer(&info, None)?);
            let needs = self.device.get_buffer_memory_requirements(handle);
            let memory = self.allocate(needs, Memory::HOST_VISIBLE | Memory::HOST_COHERENT)?;
            self.device.bind_buffer_memory(handle, memory, 0)?;
            let mapped = self.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?.cast::<u8>();
            mapped.copy_from(content.as_ptr(), content.len());
            Ok(Buffer { handle, bytes: std::ptr::slice_from_raw_parts(mapped, content.len()) })
        }
    }

    /// An image whose upload has been recorded.
    pub fn image(&mut self, source: &gcn2vk_capture::Image, usage: vk::ImageUsageFlags) -> Result<Image> {
        let [width, height, depth] = source.extent;
        let plain = [depth, source.levels, source.layers, source.samples] == [1; 4];
        ensure!(plain, "this example takes only images with one level, layer and sample");
        let extent = vk::Extent2D { width, height };
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .flags(vk::ImageCreateFlags::MUTABLE_FORMAT)
            .format(vk::Format::from_raw(source.format.vk()))
            .extent(extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        // SAFETY: the objects are new, the buffer holds all texels, and the commands are being recorded.
        unsafe {
            let handle = *self.images.push_mut(self.device.create_image(&info, None)?);
            let memory = self.allocate(self.device.get_image_memory_requirements(handle), Default::default())?;
            self.device.bind_image_memory(handle, memory, 0)?;
            let image = Image { handle, extent, texels: self.buffer(&source.bytes)? };
            let general = vk::ImageMemoryBarrier::default().image(handle).subresource_range(whole_image());
            self.barrier(&[general.new_layout(GENERAL).dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)]);
            self.device.cmd_copy_buffer_to_image(
                self.commands,
                image.texels.handle,
                handle,
                GENERAL,
                &image.all_texels(),
            );
            self.barrier(&[]);
            Ok(image)
        }
    }

    /// A view of the whole image.
    pub fn view(&mut self, image: &Image, info: vk::ImageViewCreateInfo<'_>) -> Result<vk::ImageView> {
        let info = info.image(image.handle).subresource_range(whole_image());
        // SAFETY: the image is this device's.
        Ok(*self.views.push_mut(unsafe { self.device.create_image_view(&info, None) }?))
    }

    fn barrier(&self, images: &[vk::ImageMemoryBarrier<'_>]) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let all = vk::MemoryBarrier::default().src_access_mask(Access::MEMORY_WRITE);
        let all = [all.dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)];
        let (before, after) = (Stage::ALL_COMMANDS, Stage::ALL_COMMANDS | Stage::HOST);
        // SAFETY: the commands are being recorded.
        unsafe {
            self.device.cmd_pipeline_barrier(self.commands, before, after, Default::default(), &all, &[], images)
        };
    }

    /// Copies an image back to its buffer, runs the commands, and waits for them.
    pub fn finish(&self, image: &Image) -> Result<()> {
        let commands = [self.commands];
        // SAFETY: the commands are being recorded, and no other thread has the queue.
        unsafe {
            self.barrier(&[]);
            self.device.cmd_copy_image_to_buffer(
                commands[0],
                image.handle,
                GENERAL,
                image.texels.handle,
                &image.all_texels(),
            );
            self.barrier(&[]);
            self.device.end_command_buffer(self.commands)?;
            let submit = [vk::SubmitInfo::default().command_buffers(&commands)];
            self.device.queue_submit(self.device.get_device_queue(0, 0), &submit, vk::Fence::null())?;
            Ok(self.device.device_wait_idle()?)
        }
    }
}

impl Drop for Renderer {
    fn drop(&mut self) {
        let device = &self.device;
        // SAFETY: no commands are running.
        unsafe {
            device.destroy_command_pool(self.pool, None);
            self.views.iter().for_each(|&view| device.destroy_image_view(view, None));
            self.images.iter().for_each(|&image| device.destroy_image(image, None));
            self.buffers.iter().for_each(|&buffer| device.destroy_buffer(buffer, None));
            self.allocations.iter().for_each(|&memory| device.free_memory(memory, None));
            device.destroy_device(None);
        }
    }
}
