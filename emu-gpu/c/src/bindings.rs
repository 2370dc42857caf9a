//! The buffers, images, samplers and constants of a draw.

use emu_gpu::ash::vk;
use emu_gpu::{Bindings, BufferBinding, ImageBinding, ImageView, Unsupported};

use crate::arguments::{given, nth, size_tag, sized_output};
use crate::result::{Gcn2vkResult, boundary};

/// What a draw binds. Each list is in the order of the sets, their bindings and the elements of arrays.
pub struct Gcn2vkBindings(Bindings);

impl Gcn2vkBindings {
    #[inline]
    pub(crate) fn lend(bindings: &Bindings) -> *const Self {
        // A wrapper of its field's size has that field's layout. `repr(transparent)` would show it to cbindgen.
        const { assert!(size_of::<Self>() == size_of::<Bindings>()) };
        std::ptr::from_ref(bindings).cast()
    }
}

/// The lengths of the lists of bindings, and the constants.
#[repr(C)]
pub struct Gcn2vkBindingsInfo {
    /// `sizeof(Gcn2vkBindingsInfo)`.
    pub struct_size: u32,
    /// For `gcn2vk_bindings_buffer`.
    pub buffer_count: u32,
    /// For `gcn2vk_bindings_image`.
    pub image_count: u32,
    /// For `gcn2vk_bindings_sampler`.
    pub sampler_count: u32,
    /// The dwords at `constants`.
    pub constant_count: u32,
    /// The dwords at `push_constants`. Those that no shader reads are stale.
    pub push_constant_count: u32,
    /// The content of each `GCN2VK_RESOURCE_KIND_CONSTANTS`, one after another.
    pub constants: *const u32,
    /// The push constants, from offset 0. The pixel shader's begin at half of the host's push constant bytes.
    pub push_constants: *const u32,
}

/// How much there is to bind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_bindings_info(
    bindings: Option<&Gcn2vkBindings>,
    info: *mut Gcn2vkBindingsInfo,
) -> Gcn2vkResult {
    boundary(|| {
        let bindings = &given!(bindings)?.0;
        // SAFETY: the crate's conditions.
        unsafe { sized_output!(info) }?.write(Gcn2vkBindingsInfo {
            struct_size: size_tag::<Gcn2vkBindingsInfo>(),
            buffer_count: bindings.buffers.len() as u32,
            image_count: bindings.images.len() as u32,
            sampler_count: bindings.samplers.len() as u32,
            constant_count: bindings.constants.len() as u32,
            push_constant_count: bindings.pushed.len() as u32,
            constants: bindings.constants.as_ptr(),
            push_constants: bindings.pushed.as_ptr(),
        });
        Ok(())
    })
}

/// A range of guest memory that a draw binds. Bind as much of it as is mapped.
#[repr(C)]
pub struct Gcn2vkBuffer {
    /// `sizeof(Gcn2vkBuffer)`.
    pub struct_size: u32,
    /// The number of bytes; 0 for a null descriptor.
    pub size: u32,
    /// The first byte, aligned as the device requires of this kind of buffer.
    pub address: u64,
    /// The shader may write to it.
    pub written: bool,
    /// It is a uniform buffer, not a storage buffer.
    pub uniform: bool,
}

impl From<&BufferBinding> for Gcn2vkBuffer {
    fn from(&BufferBinding { address, size, written, uniform, .. }: &BufferBinding) -> Self {
        Self { struct_size: size_tag::<Self>(), size, address, written, uniform }
    }
}

/// One of the buffers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_bindings_buffer(
    bindings: Option<&Gcn2vkBindings>,
    index: u32,
    buffer: *mut Gcn2vkBuffer,
) -> Gcn2vkResult {
    boundary(|| {
        // SAFETY: the crate's conditions.
        unsafe { sized_output!(buffer) }?.write(nth(&given!(bindings)?.0.buffers, index, "buffer")?.into());
        Ok(())
    })
}

/// Guest memory that a draw streams vertices to.
#[repr(C)]
pub struct Gcn2vkStreamOut {
    /// `sizeof(Gcn2vkStreamOut)`.
    pub struct_size: u32,
    /// The bytes of the whole buffer; 0 if the draw does not write it.
    pub size: u32,
    /// Its first byte.
    pub address: u64,
    /// The bytes that VGT_STRMOUT_BUFFER_OFFSET says are filled. Vulkan's counter buffer has the same meaning.
    pub start: u32,
}

/// The buffer to bind for transform feedback at `number`, from 0 to 3. If any has a size, draw with transform feedback
/// active.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_bindings_stream_out(
    bindings: Option<&Gcn2vkBindings>,
    number: u32,
    buffer: *mut Gcn2vkStreamOut,
) -> Gcn2vkResult {
    boundary(|| {
        let number = nth(0..4, number, "stream-out buffer")?;
        let found = given!(bindings)?.0.stream_out.iter().find(|found| found.number == number);
        let (size, address, start) = found.map_or((0, 0, 0), |it| (it.buffer.size, it.buffer.address, it.start));
        let struct_size = size_tag::<Gcn2vkStreamOut>();
        // SAFETY: the crate's conditions.
        unsafe { sized_output!(buffer) }?.write(Gcn2vkStreamOut { struct_size, size, address, start });
        Ok(())
    })
}

/// An image that a draw binds, and the view of it to make.
#[repr(C)]
pub struct Gcn2vkImage {
    /// `sizeof(Gcn2vkImage)`.
    pub struct_size: u32,
    /// The T# is no image, or not of the kind that the shader declares. The fields then describe a stand-in of one
    /// texel at address 0. Bind a null handle if `null_descriptors` is enabled, and otherwise such an image of zeros.
    pub is_null: bool,
    /// The shader may write to it.
    pub written: bool,
    /// It is sampled with a comparison, so the image must have a depth format.
    pub depth: bool,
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
    /// `VK_IMAGE_USAGE_SAMPLED_BIT` or `VK_IMAGE_USAGE_STORAGE_BIT`.
    pub usage: vk::ImageUsageFlags,
    /// The least level of detail, counted from the image's level 0.
    pub min_lod: f32,
    /// The T#, whose tiling and pitch are the emulator's to decode.
    pub descriptor: [u32; 8],
}

impl TryFrom<&ImageBinding> for Gcn2vkImage {
    type Error = Unsupported;

    fn try_from(binding: &ImageBinding) -> Result<Self, Unsupported> {
        let found = binding.view()?;
        let ImageView { address, extent, samples, view_type, format, components, range, usage, min_lod, .. } =
            found.unwrap_or_else(|| binding.usage.stand_in());
        Ok(Self {
            struct_size: size_tag::<Self>(),
            is_null: found.is_none(),
            written: binding.usage.written,
            depth: binding.usage.depth,
            address,
            extent,
            samples,
            view_type,
            format,
            components,
            range,
            usage,
            min_lod,
            descriptor: binding.descriptor.0,
        })
    }
}

/// One of the images.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_bindings_image(
    bindings: Option<&Gcn2vkBindings>,
    index: u32,
    image: *mut Gcn2vkImage,
) -> Gcn2vkResult {
    boundary(|| {
        // SAFETY: the crate's conditions.
        unsafe { sized_output!(image) }?.write(nth(&given!(bindings)?.0.images, index, "image")?.try_into()?);
        Ok(())
    })
}

/// A sampler, as a draw uses it. Its coordinates are always normalised.
#[repr(C)]
pub struct Gcn2vkSampler {
    /// `sizeof(Gcn2vkSampler)`.
    pub struct_size: u32,
    /// The shader compares with a reference value.
    pub compare: bool,
    /// The image has integer texels, which cannot be filtered and have integer borders.
    pub integer: bool,
    /// The S#.
    pub descriptor: [u32; 4],
    /// The entry of the guest's border colour table that the S# names, if it names one.
    pub border: [u32; 4],
}

/// One of the samplers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_bindings_sampler(
    bindings: Option<&Gcn2vkBindings>,
    index: u32,
    sampler: *mut Gcn2vkSampler,
) -> Gcn2vkResult {
    boundary(|| {
        let found = nth(&given!(bindings)?.0.samplers, index, "sampler")?;
        // SAFETY: the crate's conditions.
        unsafe { sized_output!(sampler) }?.write(Gcn2vkSampler {
            struct_size: size_tag::<Gcn2vkSampler>(),
            compare: found.compare,
            integer: found.integer,
            descriptor: found.descriptor.0,
            border: found.border,
        });
        Ok(())
    })
}
