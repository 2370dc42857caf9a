//! A capture's images on the device, and views of them.

use ash::vk::{self, ImageAspectFlags as Aspect, ImageUsageFlags as Usage};
use emu_gpu::ImageView;
use gcn2vk_capture as capture;
use gpu_allocator::MemoryLocation;

use super::RunError;
use super::buffer::Memory;
use super::commands::Commands;
use super::device::Device;
use super::plane::Plane;

/// All that a command does with one image, which decides how the image is made.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Uses {
    pub usage: Usage,
    pub flags: vk::ImageCreateFlags,
    pub dimensions: Option<vk::ImageType>,
    /// The format that a depth test or a comparing sampler needs.
    pub depth_format: Option<vk::Format>,
    /// The index of the capture's image that holds this one's stencil values.
    pub stencil: Option<usize>,
}

/// Formats with the same bits, for depth and for colour.
const DEPTH_AND_COLOR: [(vk::Format, vk::Format); 4] = [
    (vk::Format::D16_UNORM, vk::Format::R16_UNORM),
    (vk::Format::D32_SFLOAT, vk::Format::R32_SFLOAT),
    (vk::Format::X8_D24_UNORM_PACK32, vk::Format::R32_UINT),
    (vk::Format::S8_UINT, vk::Format::R8_UINT),
];

/// The depth format with the bits of `format`, if there is one.
pub(super) fn as_depth(format: vk::Format) -> Option<vk::Format> {
    DEPTH_AND_COLOR.iter().find(|&&(depth, color)| format == depth || format == color).map(|&(depth, _)| depth)
}

fn as_color(format: vk::Format) -> vk::Format {
    DEPTH_AND_COLOR.iter().find(|&&(depth, _)| format == depth).map_or(format, |&(_, color)| color)
}

/// An image in the general layout, with its views.
pub(super) struct Image<'a> {
    device: &'a Device,
    handle: vk::Image,
    format: vk::Format,
    aspects: Aspect,
    planes: Vec<Plane<'a>>,
    views: Vec<vk::ImageView>,
    memory: Option<Memory<'a>>,
}

impl<'a> Image<'a> {
    /// Makes `images[index]` and records its upload.
    pub fn new(
        device: &'a Device,
        commands: &Commands<'_>,
        images: &[capture::Image],
        index: usize,
        uses: Uses,
    ) -> Result<Self, RunError> {
        let source = &images[index];
        let refuse = |reason| RunError::Image { address: source.address, reason };
        let stored = vk::Format::from_raw(source.format.vk());
        let format = uses.depth_format.unwrap_or(as_color(stored));
        let widened = format == vk::Format::D32_SFLOAT_S8_UINT && source.format.block_bytes() == 2;
        let (own, aspects) = match format {
            vk::Format::D32_SFLOAT_S8_UINT if uses.stencil.is_some() => {
                (Aspect::DEPTH, Aspect::DEPTH | Aspect::STENCIL)
            }
            vk::Format::D32_SFLOAT_S8_UINT => (Aspect::STENCIL, Aspect::DEPTH | Aspect::STENCIL),
            _ if uses.depth_format.is_some() => (Aspect::DEPTH, Aspect::DEPTH),
            _ => (Aspect::COLOR, Aspect::COLOR),
        };
        let texel_bytes = match (own, format) {
            (Aspect::COLOR, _) => source.format.block_bytes(),
            (Aspect::STENCIL, _) => 1,
            (_, vk::Format::D16_UNORM) => 2,
            _ => 4 >> u32::from(widened),
        };
        if source.format.block_bytes() != texel_bytes || own != Aspect::COLOR && source.format.block_side() != 1 {
            return Err(refuse("its texels are not those of the depth or stencil format that the draw uses"));
        }
        let by_shader = match own {
            _ if source.samples == 1 => Usage::empty(),
            Aspect::COLOR if !(device.features.storage_image_multisample && device.features.formatless_images) => {
                return Err(refuse("uploading its samples needs storage_image_multisample and formatless_images"));
            }
            Aspect::COLOR => Usage::SAMPLED | Usage::STORAGE,
            _ => Usage::SAMPLED,
        };

        let [width, height, depth] = source.extent;
        let dimensions = uses.dimensions.unwrap_or(vk::ImageType::TYPE_2D);
        let reinterpreted = vk::ImageCreateFlags::MUTABLE_FORMAT | vk::ImageCreateFlags::EXTENDED_USAGE;
        let info = vk::ImageCreateInfo::default()
            .flags(if own == Aspect::COLOR { uses.flags | reinterpreted } else { uses.flags })
            .image_type(if depth > 1 { vk::ImageType::TYPE_3D } else { dimensions })
            .format(format)
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(source.levels)
            .array_layers(source.layers)
            .samples(vk::SampleCountFlags::from_raw(source.samples))
            .usage(uses.usage | by_shader | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        if !is_supported(device, &info) {
            return Err(refuse("the device has no image of this format, shape and use"));
        }
        let mut planes = vec![Plane::new(device, index, source, own, widened)?];
        if let Some(stencil) = uses.stencil {
            let shape = |image: &capture::Image| (image.extent, image.layers, image.levels, image.samples);
            if shape(&images[stencil]) != shape(source) || images[stencil].format.block_bytes() != 1 {
                return Err(refuse("its stencil values do not have its shape and one byte a texel"));
            }
            planes.push(Plane::new(device, stencil, &images[stencil], Aspect::STENCIL, false)?);
        }

        let vulkan = device.handle();
        // SAFETY: the device supports `info`, and the memory is made for this image's requirements.
        unsafe {
            let handle = vulkan.create_image(&info, None)?;
            let mut image = Self { device, handle, format, aspects, planes, views: Vec::new(), memory: None };
            let requirements = vulkan.get_image_memory_requirements(handle);
            let memory = image.memory.insert(Memory::new(device, requirements, MemoryLocation::GpuOnly, false)?);
            vulkan.bind_image_memory(handle, memory.allocation.memory(), memory.allocation.offset())?;
            image.record_upload(commands)?;
            Ok(image)
        }
    }

    fn record_upload(&mut self, commands: &Commands<'_>) -> Result<(), RunError> {
        let whole = vk::ImageSubresourceRange::default()
            .aspect_mask(self.aspects)
            .level_count(vk::REMAINING_MIP_LEVELS)
            .layer_count(vk::REMAINING_ARRAY_LAYERS);
        let barriers = [vk::ImageMemoryBarrier2::default()
            .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .dst_access_mask(vk::AccessFlags2::MEMORY_WRITE)
            .new_layout(vk::ImageLayout::GENERAL)
            .image(self.handle)
            .subresource_range(whole)];
        let info = vk::DependencyInfo::default().image_memory_barriers(&barriers);
        // SAFETY: the buffer is recording, outside a render pass.
        unsafe { self.device.handle().cmd_pipeline_barrier2(commands.buffer, &info) };
        self.planes.iter_mut().try_for_each(|plane| plane.record_upload(commands, self.handle, self.format))
    }

    pub fn record_download(&mut self, commands: &Commands<'_>) -> Result<(), RunError> {
        self.planes.iter_mut().try_for_each(|plane| plane.record_download(commands, self.handle, self.format))
    }

    /// Puts what was downloaded in the capture's images.
    pub fn read_into(&self, images: &mut [capture::Image]) {
        self.planes.iter().for_each(|plane| plane.read_into(&mut images[plane.index]));
    }

    /// A view of the plane that holds the capture's image `index`, or of all planes for a depth attachment.
    pub fn view(&mut self, index: usize, view: View) -> Result<vk::ImageView, RunError> {
        let plane = self.planes.iter().find(|plane| plane.index == index).map_or(self.aspects, |plane| plane.aspect);
        let aspects = if view.usage == Usage::DEPTH_STENCIL_ATTACHMENT { self.aspects } else { plane };
        let format = if aspects == Aspect::COLOR { view.format } else { self.format };
        if !can_view(self.device, format, view.usage) {
            return Err(
                emu_gpu::Unsupported::Value { what: "the VkFormat of a view", value: format.as_raw() as u32 }.into()
            );
        }
        let mut usage = vk::ImageViewUsageCreateInfo::default().usage(view.usage);
        let mut min_lod = vk::ImageViewMinLodCreateInfoEXT::default().min_lod(view.min_lod);
        let mut info = vk::ImageViewCreateInfo::default()
            .image(self.handle)
            .view_type(view.kind)
            .format(format)
            .components(view.components)
            .subresource_range(view.range.aspect_mask(aspects))
            .push_next(&mut usage);
        if view.min_lod > view.range.base_mip_level as f32 && self.device.features.view_min_lod {
            info = info.push_next(&mut min_lod);
        }
        // SAFETY: the image was made for this use, and the caller has kept the range within it.
        let handle = unsafe { self.device.handle().create_image_view(&info, None) }?;
        self.views.push(handle);
        Ok(handle)
    }
}

/// What a view shows.
#[derive(Clone, Copy, Debug)]
pub(super) struct View {
    pub kind: vk::ImageViewType,
    pub format: vk::Format,
    pub components: vk::ComponentMapping,
    pub range: vk::ImageSubresourceRange,
    pub usage: Usage,
    pub min_lod: f32,
}

impl From<ImageView> for View {
    fn from(ImageView { view_type: kind, format, components, range, usage, min_lod, .. }: ImageView) -> Self {
        Self { kind, format, components, range, usage, min_lod }
    }
}

/// An image with extended usage can be made whether or not the format of its view has the use.
fn can_view(device: &Device, format: vk::Format, usage: Usage) -> bool {
    let needed = match usage {
        Usage::SAMPLED => vk::FormatFeatureFlags::SAMPLED_IMAGE,
        Usage::STORAGE => vk::FormatFeatureFlags::STORAGE_IMAGE,
        // The service has checked the formats of targets.
        _ => return true,
    };
    // SAFETY: the physical device is the instance's own.
    let properties = unsafe { device.instance().get_physical_device_format_properties(device.physical, format) };
    properties.optimal_tiling_features.contains(needed)
}

fn is_supported(device: &Device, info: &vk::ImageCreateInfo<'_>) -> bool {
    let vk::ImageCreateInfo { format, image_type, tiling, usage, flags, extent, .. } = *info;
    // SAFETY: the physical device is the instance's own.
    let most = unsafe {
        device.instance().get_physical_device_image_format_properties(
            device.physical,
            format,
            image_type,
            tiling,
            usage,
            flags,
        )
    };
    let cube = flags.contains(vk::ImageCreateFlags::CUBE_COMPATIBLE);
    most.is_ok_and(|most| {
        (extent.width <= most.max_extent.width && extent.height <= most.max_extent.height)
            && (extent.depth <= most.max_extent.depth && info.array_layers <= most.max_array_layers)
            && most.sample_counts.contains(info.samples)
            && (!cube || extent.width == extent.height && info.array_layers >= 6)
    })
}

impl Drop for Image<'_> {
    fn drop(&mut self) {
        // SAFETY: a run waits for its commands before it drops anything.
        unsafe {
            self.planes.clear();
            self.views.iter().for_each(|&view| self.device.handle().destroy_image_view(view, None));
            self.device.handle().destroy_image(self.handle, None);
        }
    }
}
