//! A T# as a Vulkan image view.

use ash::vk;
use emu_guest::{Format, ImageDescriptor, ImageKind, Number, Select};
use emu_shader::isa::Isa;
use emu_shader::{ImageResource, ViewType};

use crate::{Unsupported, formats};

/// How a shader uses an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageUse {
    /// The type of view that the shader declares.
    pub view: ViewType,
    /// The shader declares a multisampled image.
    pub multisampled: bool,
    /// How the shader reads texels: `Float`, `Uint` or `Sint`.
    pub number: Number,
    /// For a storage image, its level counted from the T#'s first.
    pub storage_level: Option<u32>,
    /// The shader sees the texels' bits as unsigned integers.
    pub raw: bool,
    /// The shader may write to it.
    pub written: bool,
    /// It is sampled with a comparison, so the image must have a depth format.
    pub depth: bool,
    /// Its sampler reads it as sRGB, if its format has such a form.
    pub degamma: bool,
    /// A raw texel is one 64-bit integer, for atomics.
    pub wide: bool,
}

impl ImageUse {
    #[inline]
    pub(crate) fn of(resource: &ImageResource) -> Self {
        let ImageResource { view, multisampled, number, storage_level, raw, written, depth, degamma, wide, .. } =
            *resource;
        Self { view, multisampled, number, storage_level, raw, written, depth, degamma, wide }
    }
}

/// An image that a draw binds. Equal bindings need equal views, so it can key the emulator's table of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageBinding {
    /// The guest's descriptor.
    pub descriptor: ImageDescriptor,
    /// How the shader uses it.
    pub usage: ImageUse,
    /// The generation whose layout the descriptor has.
    pub isa: Isa,
}

/// The view that an [`ImageBinding`] needs.
#[derive(Clone, Copy, Debug)]
pub struct ImageView {
    /// The image's base address.
    pub address: u64,
    /// The size of the image's level 0.
    pub extent: vk::Extent3D,
    /// The samples in each texel.
    pub samples: u32,
    /// The view's type.
    pub view_type: vk::ImageViewType,
    /// The view's format. For an image that the emulator holds as depth, use that image's own.
    pub format: vk::Format,
    /// The view's swizzle.
    pub components: vk::ComponentMapping,
    /// The view's levels and layers, with the colour aspect.
    pub range: vk::ImageSubresourceRange,
    /// `SAMPLED` or `STORAGE`.
    pub usage: vk::ImageUsageFlags,
    /// The least level of detail, counted from the image's level 0.
    pub min_lod: f32,
}

impl ImageUse {
    /// The type of view that the shader declares.
    pub fn view_type(&self) -> vk::ImageViewType {
        match self.view {
            ViewType::D1 => vk::ImageViewType::TYPE_1D,
            ViewType::D1Array => vk::ImageViewType::TYPE_1D_ARRAY,
            ViewType::D2 => vk::ImageViewType::TYPE_2D,
            ViewType::D2Array => vk::ImageViewType::TYPE_2D_ARRAY,
            ViewType::D3 => vk::ImageViewType::TYPE_3D,
            ViewType::Cube => vk::ImageViewType::CUBE,
            ViewType::CubeArray => vk::ImageViewType::CUBE_ARRAY,
        }
    }

    /// What to bind for a null descriptor on a device without [`crate::Features::null_descriptors`]: a view of an image
    /// with one texel of zeros in each layer. If [`Self::depth`] is set, make the image `D32_SFLOAT`.
    pub fn stand_in(&self) -> ImageView {
        let sampled = self.storage_level.is_none();
        let layers = if matches!(self.view, ViewType::Cube | ViewType::CubeArray) { 6 } else { 1 };
        let alpha = if sampled { vk::ComponentSwizzle::ZERO } else { vk::ComponentSwizzle::IDENTITY };
        let range = vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR);
        ImageView {
            address: 0,
            extent: vk::Extent3D { width: 1, height: 1, depth: 1 },
            samples: if self.multisampled { 4 } else { 1 },
            view_type: self.view_type(),
            format: match self.number {
                Number::Uint if self.wide => vk::Format::R64_UINT,
                Number::Uint => vk::Format::R32_UINT,
                Number::Sint => vk::Format::R32_SINT,
                _ => vk::Format::R32_SFLOAT,
            },
            components: vk::ComponentMapping::default().a(alpha),
            range: range.level_count(1).layer_count(layers),
            usage: if sampled { vk::ImageUsageFlags::SAMPLED } else { vk::ImageUsageFlags::STORAGE },
            min_lod: 0.0,
        }
    }

    /// Whether a descriptor's image can be shown through the view that the shader declares.
    fn suits(&self, kind: ImageKind, format: Format, layers: u32) -> bool {
        let shape = match self.view {
            ViewType::D1 | ViewType::D1Array => matches!(kind, ImageKind::D1 | ImageKind::D1Array),
            ViewType::D2 | ViewType::D2Array => !matches!(kind, ImageKind::D1 | ImageKind::D1Array | ImageKind::D3),
            ViewType::D3 => kind == ImageKind::D3,
            ViewType::Cube | ViewType::CubeArray => kind == ImageKind::Cube && layers >= 6,
        };
        let number = if format.number.is_integer() { format.number } else { Number::Float };
        shape && kind.is_multisampled() == self.multisampled && (self.raw || number == self.number)
    }
}

impl ImageBinding {
    /// The view to bind, or none for a null descriptor: one that is no image, or not of the kind the shader declares.
    ///
    /// Junk that a shader never uses can look like an image. Bind null where there is no image at its address, before
    /// asking for the view.
    pub fn view(&self) -> Result<Option<ImageView>, Unsupported> {
        let Self { descriptor, usage, isa } = self;
        let code = descriptor.get(ImageDescriptor::format_field(*isa));
        let Some(kind) = descriptor.kind().filter(|_| code != 0 && descriptor.address() != 0) else { return Ok(None) };
        let unsupported = Unsupported::Value { what: "the format of a T#", value: code };
        let mut format = descriptor.format(*isa).ok_or(unsupported)?;
        let (first_layer, layers) = descriptor.layers(*isa);
        let (mut first_level, mut levels) = descriptor.levels();
        if !usage.suits(kind, format, layers) || usage.storage_level.is_some_and(|level| level >= levels) {
            return Ok(None);
        }
        if usage.raw {
            let layout = format.layout.raw().ok_or(unsupported)?;
            format = Format { layout, number: if usage.number == Number::Sint { Number::Sint } else { Number::Uint } };
        }
        let srgb = Format { number: Number::Srgb, ..format };
        if usage.degamma && format.number == Number::Unorm && formats::view(srgb, Select::IDENTITY).is_some() {
            format = srgb;
        }
        let (host_format, components) = match usage.storage_level {
            Some(level) => {
                (first_level, levels) = (first_level + level, 1);
                let host = if usage.wide { Some(vk::Format::R64_UINT) } else { formats::color_target(format, 0) };
                (host.ok_or(unsupported)?, vk::ComponentMapping::default())
            }
            None => formats::view(format, if usage.raw { Select::IDENTITY } else { descriptor.selects() })
                .ok_or(unsupported)?,
        };
        let layers = match usage.view {
            ViewType::D1 | ViewType::D2 | ViewType::D3 => 1,
            ViewType::D1Array | ViewType::D2Array => layers,
            ViewType::Cube => 6,
            ViewType::CubeArray => layers / 6 * 6,
        };
        let [width, height, depth] = descriptor.extent(*isa);
        let min_lod = descriptor.get(ImageDescriptor::MIN_LOD) as f32 / 256.0;
        Ok(Some(ImageView {
            address: descriptor.address(),
            extent: vk::Extent3D { width, height, depth },
            samples: descriptor.samples(),
            view_type: usage.view_type(),
            format: host_format,
            components,
            range: vk::ImageSubresourceRange {
                aspect_mask: vk::ImageAspectFlags::COLOR,
                base_mip_level: first_level,
                level_count: levels,
                base_array_layer: first_layer,
                layer_count: layers,
            },
            usage: if usage.storage_level.is_some() {
                vk::ImageUsageFlags::STORAGE
            } else {
                vk::ImageUsageFlags::SAMPLED
            },
            min_lod: min_lod.min((first_level + levels - 1) as f32),
        }))
    }
}
