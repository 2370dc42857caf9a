//! Draws a capture with `emu-gpu` and checks its picture. It takes draws without indices to one colour target, whose
//! textures are plain 2D images; `gcn2vk run` takes all.
//!
//! ```text
//! draw-capture CAPTURE
//! ```

mod renderer;

use anyhow::{Context, Result, bail};
use emu_gpu::ash::{self, vk};
use emu_gpu::guest::{GuestMemory, Registers, Unreadable};
use emu_gpu::{Binder, BufferBinding, Config, Features, ImageBinding, Service, Wait};
use gcn2vk_capture::{Capture, Command};

use crate::renderer::{Image, Renderer};

/// The emulator's guest memory.
struct Memory<'a>(&'a Capture);

impl GuestMemory for Memory<'_> {
    fn read(&self, address: u64, out: &mut [u32]) -> Result<(), Unreadable> {
        let bytes = self.0.memory_from(address).and_then(|bytes| bytes.get(..size_of_val(out)));
        bytemuck::cast_slice_mut(out).copy_from_slice(bytes.ok_or(Unreadable::Unmapped)?);
        Ok(())
    }

    fn mapped_len(&self, address: u64) -> u64 {
        self.0.memory_from(address).map_or(0, |bytes| bytes.len() as u64)
    }
}

/// The emulator's buffer and texture caches. These upload whatever they are asked for.
struct Caches<'a> {
    renderer: &'a mut Renderer,
    capture: &'a Capture,
}

impl Caches<'_> {
    fn upload(&mut self, bytes: &[u8]) -> Result<vk::DescriptorBufferInfo> {
        let buffer = self.renderer.buffer(if bytes.is_empty() { &[0; 16] } else { bytes })?;
        Ok(vk::DescriptorBufferInfo { buffer: buffer.handle, offset: 0, range: vk::WHOLE_SIZE })
    }

    fn texture(&mut self, address: u64, usage: vk::ImageUsageFlags) -> Result<Image> {
        self.renderer.image(self.capture.image(address).context("the capture lacks an image that it uses")?, usage)
    }
}

impl Binder for Caches<'_> {
    type Error = anyhow::Error;

    fn buffer(&mut self, buffer: &BufferBinding) -> Result<vk::DescriptorBufferInfo> {
        let mapped = self.capture.memory_from(buffer.address).unwrap_or_default();
        self.upload(&mapped[..mapped.len().min(buffer.size as usize)])
    }

    fn image(&mut self, image: &ImageBinding) -> Result<(vk::ImageView, vk::ImageLayout)> {
        let view = image.view()?.context("this example binds no null images")?;
        let texture = self.texture(view.address, view.usage)?;
        let info = vk::ImageViewCreateInfo::default().view_type(view.view_type).format(view.format);
        Ok((self.renderer.view(&texture, info.components(view.components))?, vk::ImageLayout::GENERAL))
    }

    fn constants(&mut self, dwords: &[u32]) -> Result<vk::DescriptorBufferInfo> {
        self.upload(bytemuck::cast_slice(dwords))
    }

    fn page_table(&mut self, _written: bool) -> Result<vk::DescriptorBufferInfo> {
        bail!("this example follows no raw pointers")
    }

    fn gds(&mut self) -> Result<vk::DescriptorBufferInfo> {
        self.upload(&vec![0; 64 << 10])
    }

    fn workspace(&mut self, _bytes_per_group: u32) -> Result<vk::DescriptorBufferInfo> {
        bail!("this example dispatches nothing")
    }
}

/// Draws the capture, and gives the address and the texels of its target.
fn draw(instance: &ash::Instance, capture: &Capture) -> Result<(u64, Vec<u8>)> {
    let Command::Draw { count, instances, index: None, indirect: None } = capture.command else {
        bail!("this example takes only draws without indices");
    };

    // 1. Make the device with the features that the service asks for.
    // SAFETY: the physical device is the instance's own, and supports what is asked for.
    let (physical, features, mut renderer) = unsafe {
        let physical = *instance.enumerate_physical_devices()?.first().context("there is no Vulkan device")?;
        let features = Features { mesh_shader: false, ..Features::supported(instance, physical)? };
        let mut request = features.request();
        let extensions = request.extensions().to_vec();
        (physical, features, Renderer::new(instance, physical, &extensions, request.features())?)
    };

    // 2. Start the service, and a context for this thread.
    // SAFETY: both are dropped before the renderer, when its commands have run.
    let service = unsafe { Service::new(instance, physical, &renderer.device, Config::new(features)) }?;
    let mut context = service.context(capture.isa);

    // 3. At the packet: ask, and record the answer.
    let mut registers = Registers::from_iter(capture.registers.clone());
    registers.set_draw(count, instances, None);
    let mut prepared = context.draw(&registers, &Memory(capture), Wait::Forever)?;
    let commands = renderer.commands;
    let mut caches = Caches { renderer: &mut renderer, capture };
    // SAFETY: the commands are being recorded, and the renderer keeps what the caches make.
    unsafe { prepared.record(commands, &mut caches) }?;

    // 4. Render to the answer's targets, and draw.
    let (_, values) = prepared.state().context("a draw has state")?;
    let (&[target], None) = (values.color_targets(), values.depth_target) else {
        bail!("this example draws to one colour target and no depth target");
    };
    let picture = caches.texture(target.address, vk::ImageUsageFlags::COLOR_ATTACHMENT)?;
    let view = vk::ImageViewCreateInfo::default().view_type(vk::ImageViewType::TYPE_2D).format(target.format);
    let color = vk::RenderingAttachmentInfo::default().image_view(renderer.view(&picture, view)?);
    let colors = [color.image_layout(vk::ImageLayout::GENERAL)];
    let rendering = vk::RenderingInfo::default().render_area(picture.extent.into()).layer_count(1);
    // SAFETY: the pipeline, its state and its bindings are set, and the attachment has the pipeline's format.
    unsafe {
        renderer.device.cmd_begin_rendering(commands, &rendering.color_attachments(&colors));
        renderer.device.cmd_draw(commands, count, instances, values.vertex_offset as u32, 0);
        renderer.device.cmd_end_rendering(commands);
    }

    // 5. Say when the frame has ended, and when the GPU has finished it.
    let frame = service.end_frame();
    renderer.finish(&picture)?;
    // SAFETY: the commands have run.
    unsafe {
        service.finish_frame(frame);
        Ok((target.address, picture.texels.read()))
    }
}

fn main() -> Result<()> {
    let capture = Capture::load(std::env::args_os().nth(1).context("usage: draw-capture CAPTURE")?)?;
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    // SAFETY: the system's loader is trusted, and `draw` leaves nothing of the instance behind.
    let (address, texels) = unsafe {
        let entry = ash::Entry::load()?;
        let instance =
            entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
        let drawn = draw(&instance, &capture);
        instance.destroy_instance(None);
        drawn?
    };
    let mut images = capture.images.clone();
    images.iter_mut().filter(|image| image.address == address).for_each(|image| image.bytes.clone_from(&texels));
    capture.check(&capture.memory, &images)?;
    println!("pass");
    Ok(())
}
