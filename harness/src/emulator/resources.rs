//! What an emulator's buffer and texture caches would hold for one command.

use std::collections::BTreeMap;

use ash::vk::{self, ImageUsageFlags as Usage, ImageViewType as Kind};
use emu_gpu::state::Target;
use emu_gpu::{Binder, BufferBinding, ImageBinding, ImageUse, ImageView, Prepared};
use emu_shader::page_table;
use gcn2vk_capture::{self as capture, Region};
use gpu_allocator::MemoryLocation;

use super::buffer::Buffer;
use super::commands::Commands;
use super::image::{Image, Uses, View, as_depth};
use super::{Device, RunError};
use crate::memory::Memory;

const GDS_BYTES: usize = 64 << 10;

/// A region of guest memory on the device.
struct Mapping<'a> {
    buffer: Buffer<'a>,
    staging: Buffer<'a>,
    /// The bytes before the region's first, which give each address the same alignment on both sides.
    lead: u64,
}

pub(super) struct Resources<'a> {
    pub device: &'a Device,
    pub memory: &'a Memory,
    commands: &'a Commands<'a>,
    mappings: Vec<Mapping<'a>>,
    sources: &'a [capture::Image],
    /// By index in `sources`. Depth and stencil values share an image, under the index of the depth values.
    images: BTreeMap<usize, (Image<'a>, Uses)>,
    written: Vec<u64>,
    /// Buffers and images that belong to no guest address.
    extra: (Vec<Buffer<'a>>, Vec<Image<'a>>),
    gds: Option<vk::DescriptorBufferInfo>,
    groups: [u32; 3],
}

fn find(sources: &[capture::Image], address: u64) -> Option<usize> {
    sources.iter().position(|image| image.address == address)
}

/// The index of the image that a binding shows, and the view. Junk is seldom the address of an image.
fn find_view(sources: &[capture::Image], binding: &ImageBinding) -> Result<Option<(usize, ImageView)>, RunError> {
    let Some(index) = find(sources, binding.descriptor.address()) else { return Ok(None) };
    Ok(binding.view()?.map(|view| (index, view)))
}

fn missing(address: u64) -> RunError {
    RunError::Image { address, reason: "the draw renders to it, and the capture does not have it" }
}

pub(super) fn shape_uses(uses: &mut Uses, kind: Kind) {
    uses.dimensions = Some(match kind {
        Kind::TYPE_1D | Kind::TYPE_1D_ARRAY => vk::ImageType::TYPE_1D,
        Kind::TYPE_3D => vk::ImageType::TYPE_3D,
        _ => vk::ImageType::TYPE_2D,
    });
    if matches!(kind, Kind::CUBE | Kind::CUBE_ARRAY) {
        uses.flags |= vk::ImageCreateFlags::CUBE_COMPATIBLE;
    }
}

/// How the command uses each of the capture's images, and the addresses of those that it may write.
fn gather_uses(
    sources: &[capture::Image],
    prepared: &Prepared<'_>,
) -> Result<(BTreeMap<usize, Uses>, Vec<u64>), RunError> {
    let (mut all, mut written) = (BTreeMap::<usize, Uses>::new(), Vec::new());
    if let Some((_, values)) = prepared.state() {
        for target in values.color_targets().iter().filter(|target| target.format != vk::Format::UNDEFINED) {
            let index = find(sources, target.address).ok_or(missing(target.address))?;
            let uses = all.entry(index).or_default();
            uses.usage |= Usage::COLOR_ATTACHMENT;
            if sources[index].extent[2] > 1 {
                uses.flags |= vk::ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE;
            }
            written.push(target.address);
        }
        if let Some(depth) = values.depth_target {
            let address = depth.image.address;
            let stencil = depth.stencil_address.filter(|&stencil| stencil != address);
            let uses = all.entry(find(sources, address).ok_or(missing(address))?).or_default();
            uses.usage |= Usage::DEPTH_STENCIL_ATTACHMENT;
            uses.depth_format = Some(depth.image.format);
            uses.stencil = stencil.map(|address| find(sources, address).ok_or(missing(address))).transpose()?;
            written.extend([address].into_iter().chain(stencil));
        }
    }
    for binding in prepared.images() {
        let Some((index, view)) = find_view(sources, binding)? else { continue };
        let holder = all.iter().find(|(_, uses)| uses.stencil == Some(index)).map_or(index, |(&holder, _)| holder);
        let uses = all.entry(holder).or_default();
        uses.usage |= view.usage;
        shape_uses(uses, view.view_type);
        if binding.usage.depth || view.format == vk::Format::X8_D24_UNORM_PACK32 {
            let reason = "it is sampled with a comparison, and no depth format has its texels";
            let format = as_depth(view.format).ok_or(RunError::Image { address: view.address, reason })?;
            uses.depth_format.get_or_insert(format);
        }
        written.extend(binding.usage.written.then_some(view.address));
    }
    written.sort_unstable();
    written.dedup();
    Ok((all, written))
}

impl<'a> Resources<'a> {
    /// Makes buffers for all of guest memory and the images that the command uses, and records their upload.
    pub fn upload(
        device: &'a Device,
        commands: &'a Commands<'a>,
        memory: &'a Memory,
        sources: &'a [capture::Image],
        prepared: &Prepared<'_>,
        groups: [u32; 3],
    ) -> Result<Self, RunError> {
        let mut mappings = Vec::new();
        for Region { address, bytes } in memory.regions() {
            let (lead, staging) = (address % 256, Buffer::with_bytes(device, bytes)?);
            let buffer = Buffer::new(device, lead + staging.size, MemoryLocation::GpuOnly)?;
            commands.copy(&staging, 0, &buffer, lead, staging.size);
            mappings.push(Mapping { buffer, staging, lead });
        }
        let (uses, written) = gather_uses(sources, prepared)?;
        let image = |(index, uses)| Ok((index, (Image::new(device, commands, sources, index, uses)?, uses)));
        let images = uses.into_iter().map(image).collect::<Result<_, RunError>>()?;
        let extra = Default::default();
        Ok(Self { device, memory, commands, mappings, sources, images, written, extra, gds: None, groups })
    }

    pub fn record_download(&mut self) -> Result<(), RunError> {
        for Mapping { buffer, staging, lead } in &self.mappings {
            self.commands.copy(buffer, *lead, staging, 0, staging.size);
        }
        self.images.values_mut().try_for_each(|(image, _)| image.record_download(self.commands))
    }

    /// Memory, images and the addresses of the written images, once the download has run.
    pub fn into_results(self) -> (Vec<Region>, Vec<capture::Image>, Vec<u64>) {
        let regions = self.memory.regions().iter().zip(&self.mappings).map(|(region, mapping)| Region {
            address: region.address,
            bytes: mapping.staging.bytes()[..region.bytes.len()].to_vec(),
        });
        let mut images = self.sources.to_vec();
        self.images.values().for_each(|(image, _)| image.read_into(&mut images));
        (regions.collect(), images, self.written)
    }

    fn keep(&mut self, buffer: Buffer<'a>) -> vk::DescriptorBufferInfo {
        let buffer = self.extra.0.push_mut(buffer);
        vk::DescriptorBufferInfo { buffer: buffer.handle, offset: 0, range: buffer.size }
    }

    /// A buffer of the command's own, in the GPU's memory. Call it outside a render pass.
    pub fn stream(&mut self, bytes: &[u8]) -> Result<vk::DescriptorBufferInfo, RunError> {
        let staging = Buffer::with_bytes(self.device, bytes)?;
        let buffer = Buffer::new(self.device, staging.size, MemoryLocation::GpuOnly)?;
        self.commands.copy(&staging, 0, &buffer, 0, staging.size);
        self.commands.barrier();
        self.extra.0.push(staging);
        Ok(self.keep(buffer))
    }

    /// A view of the capture's image `index`, cut to the levels and layers that the image has.
    fn view(&mut self, index: usize, mut view: View, samples: u32) -> Result<(vk::ImageView, [u32; 3]), RunError> {
        let source = &self.sources[index];
        let refuse = |reason| RunError::Image { address: source.address, reason };
        let range = &mut view.range;
        let [width, height, depth] = source.level_extent(range.base_mip_level);
        let slices = source.extent[2] > 1 && view.usage == Usage::COLOR_ATTACHMENT;
        let layers = if slices { depth } else { source.layers };
        range.level_count = range.level_count.min(source.levels.saturating_sub(range.base_mip_level));
        range.layer_count = range.layer_count.min(layers.saturating_sub(range.base_array_layer));
        if matches!(view.kind, Kind::CUBE | Kind::CUBE_ARRAY) {
            range.layer_count -= range.layer_count % 6;
        }
        if range.level_count == 0 || range.layer_count == 0 {
            return Err(refuse("a view of it begins past its last level or layer"));
        }
        let texels = |format: capture::Format| (format.block_bytes(), format.block_side());
        let viewed = capture::Format::from_vk(view.format.as_raw()).map(texels);
        if view.usage != Usage::DEPTH_STENCIL_ATTACHMENT && viewed != Some(texels(source.format)) {
            return Err(refuse("a view of it has texels of another size"));
        }
        if samples != source.samples || source.extent[2] > 1 && !slices && view.kind != Kind::TYPE_3D {
            return Err(refuse("a view of it has another shape or number of samples"));
        }
        let size = [width, height, range.layer_count];
        let holder = self.images.iter_mut().find(|(at, (_, uses))| **at == index || uses.stencil == Some(index));
        let (_, (image, _)) = holder.expect("every image that the command uses was uploaded");
        Ok((image.view(index, view)?, size))
    }

    /// A view of a target, with its width, height and number of layers.
    pub fn attachment(
        &mut self,
        target: &Target,
        usage: Usage,
        samples: vk::SampleCountFlags,
    ) -> Result<(vk::ImageView, [u32; 3]), RunError> {
        let range = vk::ImageSubresourceRange::default().base_mip_level(target.level).level_count(1);
        let range = range.base_array_layer(target.first_layer).layer_count(target.layers);
        let components = vk::ComponentMapping::default();
        let view = View { kind: Kind::TYPE_2D_ARRAY, format: target.format, components, range, usage, min_lod: 0.0 };
        self.view(find(self.sources, target.address).ok_or(missing(target.address))?, view, samples.as_raw())
    }

    /// What stands in for a null descriptor on a device without them: one texel of zeros in each layer.
    fn blank(&mut self, usage: &ImageUse) -> Result<vk::ImageView, RunError> {
        let view @ ImageView { format, range, samples, .. } = usage.stand_in();
        let (texels, layers) =
            (capture::Format::from_vk(format.as_raw()).expect("the format exists"), range.layer_count);
        let bytes = vec![0; texels.block_bytes() * (layers * samples) as usize];
        let source = capture::Image { address: 0, format: texels, extent: [1; 3], layers, levels: 1, samples, bytes };
        let mut uses =
            Uses { usage: view.usage, depth_format: usage.depth.then_some(vk::Format::D32_SFLOAT), ..Uses::default() };
        shape_uses(&mut uses, view.view_type);
        let image = self.extra.1.push_mut(Image::new(self.device, self.commands, &[source], 0, uses)?);
        self.commands.barrier();
        image.view(0, view.into())
    }
}

impl Binder for Resources<'_> {
    type Error = RunError;

    fn buffer(&mut self, binding: &BufferBinding) -> Result<vk::DescriptorBufferInfo, RunError> {
        // Aligning the address down may have taken it out of its region, into the lead.
        let end = binding.address + u64::from(binding.size);
        let found = self.memory.regions().iter().zip(&self.mappings).find_map(|(region, mapping)| {
            let offset = binding.address.checked_sub(region.address - mapping.lead)?;
            let range = end.min(region.address + region.bytes.len() as u64).checked_sub(binding.address)?;
            (range > 0 && end > region.address).then_some(vk::DescriptorBufferInfo {
                buffer: mapping.buffer.handle,
                offset,
                range,
            })
        });
        match found {
            Some(found) => Ok(found),
            None if self.device.features.null_descriptors => {
                Ok(vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE))
            }
            None => self.stream(&[]),
        }
    }

    fn image(&mut self, binding: &ImageBinding) -> Result<(vk::ImageView, vk::ImageLayout), RunError> {
        let view = match find_view(self.sources, binding)? {
            Some((index, view)) => self.view(index, view.into(), view.samples)?.0,
            None if self.device.features.null_descriptors => vk::ImageView::null(),
            None => self.blank(&binding.usage)?,
        };
        Ok((view, vk::ImageLayout::GENERAL))
    }

    fn constants(&mut self, dwords: &[u32]) -> Result<vk::DescriptorBufferInfo, RunError> {
        self.stream(bytemuck::cast_slice(dwords))
    }

    fn page_table(&mut self, _written: bool) -> Result<vk::DescriptorBufferInfo, RunError> {
        let mappings = self.memory.regions().iter().zip(&self.mappings).map(|(region, mapping)| page_table::Mapping {
            address: region.address,
            size: region.bytes.len() as u64,
            device_address: mapping.buffer.device_address() + mapping.lead,
        });
        self.stream(bytemuck::cast_slice(&page_table::build(&Vec::from_iter(mappings))))
    }

    fn gds(&mut self) -> Result<vk::DescriptorBufferInfo, RunError> {
        let gds = self.gds.map_or_else(|| self.stream(&vec![0; GDS_BYTES]), Ok)?;
        Ok(*self.gds.insert(gds))
    }

    fn workspace(&mut self, bytes_per_group: u32) -> Result<vk::DescriptorBufferInfo, RunError> {
        let bytes =
            self.groups.iter().fold(u64::from(bytes_per_group), |bytes, &count| bytes.saturating_mul(count.into()));
        if bytes > self.device.limits.max_storage_buffer_range.into() {
            return Err(RunError::Command(format!("needs a workspace of {bytes} bytes, more than one buffer holds")));
        }
        Ok(self.keep(Buffer::new(self.device, bytes, MemoryLocation::GpuOnly)?))
    }
}
