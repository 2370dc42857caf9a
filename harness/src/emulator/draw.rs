//! The render pass and the draw command.

use ash::vk;
use emu_gpu::state::{DrawValues, FixedState, Target};
use emu_gpu::{Binder, Bindings};
use gcn2vk_capture::IndexBuffer;

use super::commands::Commands;
use super::resources::Resources;
use super::{Device, RunError};

/// Begins rendering to the draw's targets, has `issue` call the draw command, and ends rendering.
pub(super) fn record(
    commands: &Commands<'_>,
    resources: &mut Resources<'_>,
    state: &FixedState,
    values: &DrawValues,
    (count, instances, index, indirect): (u32, u32, Option<IndexBuffer>, Option<u64>),
    bindings: &Bindings,
    issue: &dyn Fn(&dyn Fn()),
) -> Result<(), RunError> {
    let device = resources.device;
    // Without targets, the scissors bound the picture.
    let reach = |end: fn(&vk::Rect2D) -> u32| values.scissors().iter().map(end).max().unwrap_or(0).max(1);
    let mut area = [
        reach(|scissor| scissor.offset.x as u32 + scissor.extent.width).min(device.limits.max_framebuffer_width),
        reach(|scissor| scissor.offset.y as u32 + scissor.extent.height).min(device.limits.max_framebuffer_height),
    ];
    let mut layers = None;
    let mut attach = |target: &Target, usage| {
        let attachment = vk::RenderingAttachmentInfo::default().image_layout(vk::ImageLayout::GENERAL);
        if target.format == vk::Format::UNDEFINED {
            return Ok(attachment);
        }
        let (view, [width, height, count]) = resources.attachment(target, usage, state.multisample.samples)?;
        area = [area[0].min(width), area[1].min(height)];
        layers = Some(count.min(layers.unwrap_or(count)));
        Ok::<_, RunError>(attachment.image_view(view))
    };
    let colors = values.color_targets().iter().map(|target| attach(target, vk::ImageUsageFlags::COLOR_ATTACHMENT));
    let colors = colors.collect::<Result<Vec<_>, _>>()?;
    let depth = attach(&values.depth_target.unwrap_or_default().image, vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT)?;
    let mut info = vk::RenderingInfo::default()
        .render_area(vk::Extent2D { width: area[0], height: area[1] }.into())
        .layer_count(layers.unwrap_or(1))
        .color_attachments(&colors);
    if state.depth.depth_format != vk::Format::UNDEFINED {
        info = info.depth_attachment(&depth);
    }
    if state.depth.stencil_format != vk::Format::UNDEFINED {
        info = info.stencil_attachment(&depth);
    }
    let indices = index.map(|index| wide_indices(resources, index, count, values.restart_index)).transpose()?;
    let arguments = indirect.map(|at| arguments(resources, at, if index.is_some() { 20 } else { 16 })).transpose()?;
    let streamed = StreamOut::new(resources, bindings)?;
    // Vulkan leaves it undefined what a scissor lets through outside the render area.
    let scissors = Vec::from_iter(values.scissors().iter().map(|&vk::Rect2D { offset, extent }| {
        let width = extent.width.min(area[0].saturating_sub(offset.x as u32));
        let height = extent.height.min(area[1].saturating_sub(offset.y as u32));
        vk::Rect2D { offset, extent: vk::Extent2D { width, height } }
    }));

    let vulkan = device.handle();
    // SAFETY: the pipeline, its state and its bindings are set, and the attachments have the pipeline's formats.
    unsafe {
        vulkan.cmd_set_scissor_with_count(commands.buffer, &scissors);
        vulkan.cmd_begin_rendering(commands.buffer, &info);
        if let Some(buffer) = indices {
            vulkan.cmd_bind_index_buffer(commands.buffer, buffer, 0, vk::IndexType::UINT32);
        }
        streamed.begin(device, commands);
        issue(&|| match (bindings.mesh_groups, arguments, indices) {
            (Some([x, y]), ..) => device.mesh_shader().cmd_draw_mesh_tasks(commands.buffer, x, y, 1),
            (_, Some(buffer), Some(_)) => vulkan.cmd_draw_indexed_indirect(commands.buffer, buffer, 0, 1, 0),
            (_, Some(buffer), None) => vulkan.cmd_draw_indirect(commands.buffer, buffer, 0, 1, 0),
            (.., Some(_)) => vulkan.cmd_draw_indexed(commands.buffer, count, instances, 0, values.vertex_offset, 0),
            (.., None) => vulkan.cmd_draw(commands.buffer, count, instances, values.vertex_offset as u32, 0),
        });
        streamed.end(device, commands);
        vulkan.cmd_end_rendering(commands.buffer);
    }
    Ok(())
}

/// The ranges and the counters of transform feedback, by number. It is empty for a draw that streams nothing out.
struct StreamOut(Vec<(vk::DescriptorBufferInfo, vk::Buffer)>);

impl StreamOut {
    fn new(resources: &mut Resources<'_>, bindings: &Bindings) -> Result<Self, RunError> {
        let mut buffers = Vec::new();
        for number in 0..bindings.stream_out.iter().map(|binding| binding.number + 1).max().unwrap_or(0) {
            let (range, start) = match bindings.stream_out.iter().find(|binding| binding.number == number) {
                Some(binding) => (resources.buffer(&binding.buffer)?, binding.start),
                None => Default::default(),
            };
            // Vulkan allows no gaps. What goes to unmapped memory is lost.
            let range = if range.buffer == vk::Buffer::null() { resources.stream(&[])? } else { range };
            buffers.push((range, resources.stream(&start.to_le_bytes())?.buffer));
        }
        Ok(Self(buffers))
    }

    /// # Safety
    /// Rendering has begun, with the pipeline whose bindings these are.
    unsafe fn begin(&self, device: &Device, commands: &Commands<'_>) {
        if self.0.is_empty() {
            return;
        }
        let ((buffers, counters), (offsets, sizes)): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>)) =
            self.0.iter().map(|&(range, counter)| ((range.buffer, counter), (range.offset, range.range))).unzip();
        let (feedback, count) = (device.transform_feedback(), buffers.len() as u32);
        let (bind, begin) =
            (feedback.fp().cmd_bind_transform_feedback_buffers_ext, feedback.fp().cmd_begin_transform_feedback_ext);
        // SAFETY: the pipeline streams out, so the extension is enabled, and the buffers have its usages.
        unsafe {
            bind(commands.buffer, 0, count, buffers.as_ptr(), offsets.as_ptr(), sizes.as_ptr());
            begin(commands.buffer, 0, count, counters.as_ptr(), [0; 4].as_ptr());
        }
    }

    /// # Safety
    /// It follows [`Self::begin`].
    unsafe fn end(&self, device: &Device, commands: &Commands<'_>) {
        if !self.0.is_empty() {
            let end = device.transform_feedback().fp().cmd_end_transform_feedback_ext;
            // SAFETY: transform feedback is active, and no counter is kept.
            unsafe { end(commands.buffer, 0, 0, std::ptr::null(), std::ptr::null()) }
        }
    }
}

/// An indirect command's arguments, which Vulkan lays out as the guest does.
pub(super) fn arguments(resources: &mut Resources<'_>, address: u64, size: usize) -> Result<vk::Buffer, RunError> {
    let Some(bytes) = resources.memory.bytes(address).get(..size) else {
        return Err(RunError::Command(format!("reads its arguments at {address:#x}, which is not mapped")));
    };
    Ok(resources.stream(bytes)?.buffer)
}

/// The draw's indices in 32 bits, with the guest's restart index replaced by Vulkan's.
fn wide_indices(
    resources: &mut Resources<'_>,
    IndexBuffer { address, bits }: IndexBuffer,
    count: u32,
    restart: Option<u32>,
) -> Result<vk::Buffer, RunError> {
    let size = bits as usize / 8;
    let Some(bytes) = resources.memory.bytes(address).get(..size * count as usize) else {
        return Err(RunError::Command(format!("reads {count} indices at {address:#x}, which are not mapped")));
    };
    let restart = restart.map(|index| index & (u32::MAX >> (32 - bits)));
    let wide = bytes.chunks(size).map(|bytes| bytes.iter().rev().fold(0, |index, &byte| index << 8 | u32::from(byte)));
    let wide = Vec::from_iter(wide.map(|index| if Some(index) == restart { u32::MAX } else { index }));
    Ok(resources.stream(bytemuck::cast_slice(&wide))?.buffer)
}
