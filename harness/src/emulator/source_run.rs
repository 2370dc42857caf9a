//! The buffers, images and command of a scene's own shaders.

use std::collections::BTreeMap;

use ash::vk::{self, DescriptorType as Type, ImageUsageFlags as Usage};
use gcn2vk_capture as capture;
use gpu_allocator::MemoryLocation;
use serde::Deserialize;

use super::buffer::Buffer;
use super::commands::Commands;
use super::image::{Image, Uses, View};
use super::objects::Objects;
use super::resources::shape_uses;
use super::source::{SourcePipeline, SourceScene};
use super::{Device, RunError};

#[derive(Deserialize)]
struct SourceView {
    format: capture::Format,
    extent: [u32; 3],
    layers: u32,
    levels: u32,
    offset: usize,
    kind: i32,
    swizzle: [i32; 4],
    /// The first level and how many, then the first layer and how many.
    range: [u32; 4],
}

#[derive(Deserialize)]
struct SourceSampler {
    filters: [i32; 3],
    modes: [i32; 3],
    /// The least, the greatest and the bias.
    lod: [f32; 3],
    anisotropy: f32,
    compare: Option<i32>,
    border: i32,
    unnormalized: bool,
}

impl SourceSampler {
    fn info(&self) -> vk::SamplerCreateInfo<'static> {
        let [u, v, w] = self.modes.map(vk::SamplerAddressMode::from_raw);
        vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::from_raw(self.filters[0]))
            .min_filter(vk::Filter::from_raw(self.filters[1]))
            .mipmap_mode(vk::SamplerMipmapMode::from_raw(self.filters[2]))
            .address_mode_u(u)
            .address_mode_v(v)
            .address_mode_w(w)
            .min_lod(self.lod[0])
            .max_lod(self.lod[1])
            .mip_lod_bias(self.lod[2])
            .anisotropy_enable(self.anisotropy > 0.0)
            .max_anisotropy(self.anisotropy)
            .compare_enable(self.compare.is_some())
            .compare_op(vk::CompareOp::from_raw(self.compare.unwrap_or_default()))
            .border_color(vk::BorderColor::from_raw(self.border))
            .unnormalized_coordinates(self.unnormalized)
    }
}

#[derive(Deserialize)]
struct Descriptor {
    /// The offset, the size and, for a texel buffer, the format.
    buffer: Option<(u64, u64, i32)>,
    view: Option<SourceView>,
    sampler: Option<SourceSampler>,
}

/// What a scene binds and draws. Offsets are into its data.
#[derive(Deserialize)]
pub(super) struct SourceRun {
    /// For each of the scene's bindings.
    descriptors: Vec<Vec<Descriptor>>,
    push: Vec<u8>,
    vertices: Vec<u64>,
    indices: Option<(u64, i32)>,
    /// The count, the instances, the first index or vertex, the base vertex and the first instance.
    draw: Option<(u32, u32, u32, i32, u32)>,
}

/// A scene's resources on the device.
pub(super) struct Bound<'a> {
    device: &'a Device,
    run: &'a SourceRun,
    _objects: Objects<'a>,
    _images: BTreeMap<usize, Image<'a>>,
    buffers: [Buffer<'a>; 2],
}

fn usage_of(kind: Type) -> Usage {
    if kind == Type::STORAGE_IMAGE { Usage::STORAGE } else { Usage::SAMPLED }
}

impl SourceRun {
    fn upload_images<'a>(
        &self,
        device: &'a Device,
        commands: &Commands<'_>,
        scene: &SourceScene,
    ) -> Result<BTreeMap<usize, Image<'a>>, RunError> {
        let mut all = BTreeMap::<usize, (&SourceView, Uses)>::new();
        for (binding, descriptors) in scene.bindings.iter().zip(&self.descriptors) {
            for view in descriptors.iter().filter_map(|descriptor| descriptor.view.as_ref()) {
                let (_, uses) = all.entry(view.offset).or_insert((view, Uses::default()));
                uses.usage |= usage_of(Type::from_raw(binding.kind));
                uses.depth_format = view.format.is_depth().then(|| vk::Format::from_raw(view.format.vk()));
                shape_uses(uses, vk::ImageViewType::from_raw(view.kind));
            }
        }
        let upload = |(offset, (view, uses)): (usize, (&SourceView, Uses))| {
            let SourceView { format, extent, layers, levels, .. } = *view;
            let mut image =
                capture::Image { address: 0, format, extent, layers, levels, samples: 1, bytes: Vec::new() };
            let bytes = scene.data.get(offset..).and_then(|rest| rest.get(..image.size()));
            image.bytes =
                bytes.ok_or_else(|| RunError::Command("has a source whose data is cut short".into()))?.to_vec();
            Ok((offset, Image::new(device, commands, &[image], 0, uses)?))
        };
        all.into_iter().map(upload).collect()
    }

    /// Uploads the scene's data, and binds it with its pipeline.
    pub fn bind<'a>(
        &'a self,
        device: &'a Device,
        commands: &Commands<'_>,
        scene: &SourceScene,
        pipeline: &SourcePipeline<'_>,
    ) -> Result<Bound<'a>, RunError> {
        let staging = Buffer::with_bytes(device, &scene.data)?;
        // A texel buffer's format must allow each texel usage that its buffer has.
        let usage = scene.bindings.iter().fold(vk::BufferUsageFlags::VERTEX_BUFFER, |usage, binding| {
            match Type::from_raw(binding.kind) {
                Type::UNIFORM_TEXEL_BUFFER => usage | vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER,
                Type::STORAGE_TEXEL_BUFFER => usage | vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER,
                _ => usage,
            }
        });
        let data = Buffer::with_usage(device, staging.size, MemoryLocation::GpuOnly, usage)?;
        commands.copy(&staging, 0, &data, 0, staging.size);
        let (mut images, mut objects) = (self.upload_images(device, commands, scene)?, Objects::new(device));
        commands.barrier();
        let point = if self.draw.is_some() { vk::PipelineBindPoint::GRAPHICS } else { vk::PipelineBindPoint::COMPUTE };
        let size = |binding: &super::source::Binding| vk::DescriptorPoolSize {
            ty: Type::from_raw(binding.kind),
            descriptor_count: binding.count,
        };
        let sizes = Vec::from_iter(scene.bindings.iter().map(size));
        let dynamic =
            sizes.iter().filter(|size| matches!(size.ty, Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC));
        let dynamic = vec![0; dynamic.map(|size| size.descriptor_count as usize).sum()];
        let vulkan = device.handle();
        // SAFETY: the recorder has run the scene with these descriptors, and `Bound` keeps what they name.
        unsafe {
            vulkan.cmd_bind_pipeline(commands.buffer, point, pipeline.handle);
            if !self.push.is_empty() {
                vulkan.cmd_push_constants(commands.buffer, pipeline.layout, vk::ShaderStageFlags::ALL, 0, &self.push);
            }
            if !sizes.is_empty() {
                let info =
                    vk::DescriptorPoolCreateInfo::default().max_sets(pipeline.sets.len() as u32).pool_sizes(&sizes);
                let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(objects.pool(&info)?);
                let sets = vulkan.allocate_descriptor_sets(&info.set_layouts(&pipeline.sets))?;
                for (binding, descriptors) in scene.bindings.iter().zip(&self.descriptors) {
                    let kind = Type::from_raw(binding.kind);
                    for (element, descriptor) in (0..).zip(descriptors) {
                        let (offset, range, format) = descriptor.buffer.unwrap_or_default();
                        let buffer = [vk::DescriptorBufferInfo { buffer: data.handle, offset, range }];
                        let mut image = [vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL)];
                        let mut texels = [vk::BufferView::null()];
                        if format != 0 {
                            let info =
                                vk::BufferViewCreateInfo::default().buffer(data.handle).offset(offset).range(range);
                            texels[0] = objects.texels(&info.format(vk::Format::from_raw(format)))?;
                        }
                        if let Some(sampler) = &descriptor.sampler {
                            image[0].sampler = objects.sampler(&sampler.info())?;
                        }
                        if let Some(view) = &descriptor.view {
                            let holder = images.get_mut(&view.offset).expect("each view's image was uploaded");
                            image[0].image_view = holder.view(0, view.describe(usage_of(kind)))?;
                        }
                        let write = vk::WriteDescriptorSet::default().dst_set(sets[binding.set as usize]);
                        let write = write.dst_binding(binding.binding).dst_array_element(element).descriptor_type(kind);
                        vulkan.update_descriptor_sets(
                            &[write.buffer_info(&buffer).image_info(&image).texel_buffer_view(&texels)],
                            &[],
                        );
                    }
                }
                vulkan.cmd_bind_descriptor_sets(commands.buffer, point, pipeline.layout, 0, &sets, &dynamic);
            }
        }
        Ok(Bound { device, run: self, _objects: objects, _images: images, buffers: [data, staging] })
    }
}

impl SourceView {
    fn describe(&self, usage: Usage) -> View {
        let [r, g, b, a] = self.swizzle.map(vk::ComponentSwizzle::from_raw);
        let range = vk::ImageSubresourceRange::default().base_mip_level(self.range[0]).level_count(self.range[1]);
        View {
            kind: vk::ImageViewType::from_raw(self.kind),
            format: vk::Format::from_raw(self.format.vk()),
            components: vk::ComponentMapping { r, g, b, a },
            range: range.base_array_layer(self.range[2]).layer_count(self.range[3]),
            usage,
            min_lod: 0.0,
        }
    }
}

impl Bound<'_> {
    /// Records the scene's draw `times` times, inside a render pass. Says whether the scene is a draw.
    pub fn draw(&self, commands: &Commands<'_>, times: u32) -> bool {
        let Some((count, instances, first, base, first_instance)) = self.run.draw else { return false };
        let (vulkan, data, commands) = (self.device.handle(), self.buffers[0].handle, commands.buffer);
        // SAFETY: the scene's pipeline and descriptors are bound, and the offsets lie in its data.
        unsafe {
            (0..)
                .zip(&self.run.vertices)
                .for_each(|(at, &offset)| vulkan.cmd_bind_vertex_buffers(commands, at, &[data], &[offset]));
            if let Some((offset, kind)) = self.run.indices {
                vulkan.cmd_bind_index_buffer(commands, data, offset, vk::IndexType::from_raw(kind));
            }
            (0..times).for_each(|_| match self.run.indices {
                Some(_) => vulkan.cmd_draw_indexed(commands, count, instances, first, base, first_instance),
                None => vulkan.cmd_draw(commands, count, instances, first, first_instance),
            });
        }
        true
    }
}
