//! The texels of one of a capture's images, on their way to and from one aspect of an image on the device.

use ash::vk::{self, ImageAspectFlags as Aspect};
use gcn2vk_capture as capture;

use super::RunError;
use super::buffer::Buffer;
use super::commands::Commands;
use super::device::Device;
use super::objects::Objects;
use super::samples::{SAMPLE_BYTES, SampleCopy};

pub(super) struct Plane<'a> {
    device: &'a Device,
    /// The image's index in the capture.
    pub index: usize,
    pub aspect: Aspect,
    /// The image's shape, without its bytes.
    shape: capture::Image,
    /// 16-bit depth is staged as floats.
    widened: bool,
    /// The bytes that a texel takes in `staging`.
    stride: usize,
    objects: Objects<'a>,
    staging: Buffer<'a>,
}

impl<'a> Plane<'a> {
    /// `widened` says that the image on the device holds 16-bit depth as floats.
    pub fn new(
        device: &'a Device,
        index: usize,
        source: &capture::Image,
        aspect: Aspect,
        widened: bool,
    ) -> Result<Self, RunError> {
        let (size, multisampled) = (source.format.block_bytes(), source.samples > 1);
        let widened = widened || multisampled && aspect == Aspect::DEPTH && size == 2;
        let stride = if multisampled { SAMPLE_BYTES } else { size << u32::from(widened) };
        let mut staged = vec![0; source.bytes.len() / size * stride];
        for (staged, texel) in staged.chunks_mut(stride).zip(source.bytes.chunks(size)) {
            match *texel {
                [low, high] if widened => {
                    staged[..4].copy_from_slice(&(f32::from(u16::from_le_bytes([low, high])) / 65535.0).to_le_bytes());
                }
                _ => staged[..size].copy_from_slice(texel),
            }
        }
        let shape = capture::Image { bytes: Vec::new(), ..*source };
        let staging = Buffer::with_bytes(device, &staged)?;
        Ok(Self { device, index, aspect, shape, widened, stride, objects: Objects::new(device), staging })
    }

    fn copies(&self) -> Vec<vk::BufferImageCopy> {
        let copies = (0..self.shape.levels).map(|level| {
            let [width, height, depth] = self.shape.level_extent(level);
            let layers = vk::ImageSubresourceLayers::default().aspect_mask(self.aspect).mip_level(level);
            vk::BufferImageCopy::default()
                .buffer_offset((self.shape.level_offset(level) as u64) << u32::from(self.widened))
                .image_subresource(layers.layer_count(self.shape.layers))
                .image_extent(vk::Extent3D { width, height, depth })
        });
        copies.collect()
    }

    fn copy_samples(
        &mut self,
        commands: &Commands<'_>,
        image: vk::Image,
        format: vk::Format,
        upload: bool,
    ) -> Result<(), RunError> {
        let capture::Image { extent: [width, height, _], layers, samples, .. } = self.shape;
        let format = match self.shape.format.block_bytes() {
            _ if self.aspect != Aspect::COLOR => format,
            1 => vk::Format::R8_UINT,
            2 => vk::Format::R16_UINT,
            4 => vk::Format::R32_UINT,
            8 => vk::Format::R32G32_UINT,
            _ => vk::Format::R32G32B32A32_UINT,
        };
        let copy = SampleCopy { image, format, aspect: self.aspect, size: [width, height, layers], samples, upload };
        copy.record(self.device, commands, &self.staging, &mut self.objects)
    }

    pub fn record_upload(
        &mut self,
        commands: &Commands<'_>,
        image: vk::Image,
        format: vk::Format,
    ) -> Result<(), RunError> {
        let (vulkan, layout) = (self.device.handle(), vk::ImageLayout::GENERAL);
        if self.shape.samples == 1 {
            // SAFETY: the buffer is recording, and each copy lies within the staging buffer and its level.
            unsafe {
                vulkan.cmd_copy_buffer_to_image(commands.buffer, self.staging.handle, image, layout, &self.copies())
            };
            return Ok(());
        }
        let refuse = |reason| Err(RunError::Image { address: self.shape.address, reason });
        if self.aspect == Aspect::COLOR {
            return self.copy_samples(commands, image, format, true);
        }
        let (samples, _) = self.staging.bytes().as_chunks::<SAMPLE_BYTES>();
        if samples.iter().any(|sample| *sample != samples[0]) {
            return refuse("multisampled depth and stencil values must start out all alike");
        }
        let bits = u32::from_le_bytes([0, 1, 2, 3].map(|at| samples[0][at]));
        let value = vk::ClearDepthStencilValue { depth: f32::from_bits(bits).clamp(0.0, 1.0), stencil: bits };
        let range = vk::ImageSubresourceRange::default().aspect_mask(self.aspect).level_count(1);
        // SAFETY: the buffer is recording, and the image has the aspect.
        unsafe {
            vulkan.cmd_clear_depth_stencil_image(
                commands.buffer,
                image,
                layout,
                &value,
                &[range.layer_count(self.shape.layers)],
            );
        }
        Ok(())
    }

    pub fn record_download(
        &mut self,
        commands: &Commands<'_>,
        image: vk::Image,
        format: vk::Format,
    ) -> Result<(), RunError> {
        if self.shape.samples > 1 {
            return self.copy_samples(commands, image, format, false);
        }
        let (vulkan, layout) = (self.device.handle(), vk::ImageLayout::GENERAL);
        // SAFETY: as for the upload.
        unsafe { vulkan.cmd_copy_image_to_buffer(commands.buffer, image, layout, self.staging.handle, &self.copies()) };
        Ok(())
    }

    /// Puts what was downloaded in the capture's image.
    pub fn read_into(&self, image: &mut capture::Image) {
        let size = image.format.block_bytes();
        for (texel, staged) in image.bytes.chunks_mut(size).zip(self.staging.bytes().chunks(self.stride)) {
            match staged.first_chunk() {
                Some(&float) if self.widened => {
                    texel.copy_from_slice(&((f32::from_le_bytes(float) * 65535.0).round() as u16).to_le_bytes());
                }
                _ => texel.copy_from_slice(&staged[..size]),
            }
        }
    }
}
