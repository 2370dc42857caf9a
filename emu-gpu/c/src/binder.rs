//! Recording an answer into a command buffer.

use std::ffi::c_void;

use emu_gpu::ash::vk;
use emu_gpu::{Binder, BufferBinding, ImageBinding};

use crate::arguments::{not_null, sized};
use crate::bindings::{Gcn2vkBuffer, Gcn2vkImage};
use crate::context::{Gcn2vkContext, answer};
use crate::features::vulkan_handle;
use crate::result::{Failure, Gcn2vkResult, boundary};

/// The emulator's buffer and texture caches, as `gcn2vk_record` asks them.
///
/// Each function fills `out` and returns true, or returns false to give the draw up. A null function fails only the
/// draws that need it. Where there is nothing to bind, leave `out` as it is if `null_descriptors` is enabled, and
/// otherwise give a buffer or an image of zeros.
#[repr(C)]
pub struct Gcn2vkBinder {
    /// `sizeof(Gcn2vkBinder)`.
    pub struct_size: u32,
    /// The first argument of each function.
    pub user: *mut c_void,
    /// The buffer that holds a range of guest memory, cut short where the mapping ends.
    pub buffer: Option<
        unsafe extern "C" fn(user: *mut c_void, buffer: &Gcn2vkBuffer, out: &mut vk::DescriptorBufferInfo) -> bool,
    >,
    /// The view that `image` describes, and the layout that its image is in. The sampler is not read.
    pub image:
        Option<unsafe extern "C" fn(user: *mut c_void, image: &Gcn2vkImage, out: &mut vk::DescriptorImageInfo) -> bool>,
    /// A uniform buffer that holds these dwords until the draw has run.
    pub constants: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            dwords: *const u32,
            count: usize,
            out: &mut vk::DescriptorBufferInfo,
        ) -> bool,
    >,
    /// A storage buffer with the page table of all guest memory that the GPU can reach: see `Gcn2vkPageTable`.
    pub page_table:
        Option<unsafe extern "C" fn(user: *mut c_void, written: bool, out: &mut vk::DescriptorBufferInfo) -> bool>,
    /// The storage buffer of 64 KiB that holds the global data share.
    pub gds: Option<unsafe extern "C" fn(user: *mut c_void, out: &mut vk::DescriptorBufferInfo) -> bool>,
    /// A storage buffer with this many bytes for each workgroup, whose content does not matter.
    pub workspace: Option<
        unsafe extern "C" fn(user: *mut c_void, bytes_per_group: u32, out: &mut vk::DescriptorBufferInfo) -> bool,
    >,
}

/// A [`Gcn2vkBinder`] whose functions may be called.
struct Callbacks<'a>(&'a Gcn2vkBinder);

/// What one of the binder's functions makes of `out`.
fn ask<F, T>(name: &str, function: Option<F>, mut out: T, call: impl FnOnce(F, &mut T) -> bool) -> Result<T, Failure> {
    match call(not_null(function, name)?, &mut out) {
        true => Ok(out),
        false => Err(Failure::Other(Gcn2vkResult::Callback, format!("{name} failed"))),
    }
}

fn null_buffer() -> vk::DescriptorBufferInfo {
    vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)
}

impl Binder for Callbacks<'_> {
    type Error = Failure;

    fn buffer(&mut self, buffer: &BufferBinding) -> Result<vk::DescriptorBufferInfo, Failure> {
        // SAFETY: the function is the emulator's for this purpose.
        ask("binder.buffer", self.0.buffer, null_buffer(), |call, out| unsafe {
            call(self.0.user, &buffer.into(), out)
        })
    }

    fn image(&mut self, image: &ImageBinding) -> Result<(vk::ImageView, vk::ImageLayout), Failure> {
        let (image, null) =
            (image.try_into()?, vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL));
        // SAFETY: the function is the emulator's for this purpose.
        let info = ask("binder.image", self.0.image, null, |call, out| unsafe { call(self.0.user, &image, out) })?;
        Ok((info.image_view, info.image_layout))
    }

    fn constants(&mut self, dwords: &[u32]) -> Result<vk::DescriptorBufferInfo, Failure> {
        // SAFETY: the function is the emulator's for this purpose.
        ask("binder.constants", self.0.constants, null_buffer(), |call, out| unsafe {
            call(self.0.user, dwords.as_ptr(), dwords.len(), out)
        })
    }

    fn page_table(&mut self, written: bool) -> Result<vk::DescriptorBufferInfo, Failure> {
        // SAFETY: the function is the emulator's for this purpose.
        ask("binder.page_table", self.0.page_table, null_buffer(), |call, out| unsafe {
            call(self.0.user, written, out)
        })
    }

    fn gds(&mut self) -> Result<vk::DescriptorBufferInfo, Failure> {
        // SAFETY: the function is the emulator's for this purpose.
        ask("binder.gds", self.0.gds, null_buffer(), |call, out| unsafe { call(self.0.user, out) })
    }

    fn workspace(&mut self, bytes_per_group: u32) -> Result<vk::DescriptorBufferInfo, Failure> {
        // SAFETY: the function is the emulator's for this purpose.
        ask("binder.workspace", self.0.workspace, null_buffer(), |call, out| unsafe {
            call(self.0.user, bytes_per_group, out)
        })
    }
}

/// Binds the answer's pipeline, descriptors and push constants, and sets its dynamic state. The binder is asked first,
/// so it may record uploads and barriers. The emulator then begins rendering and draws, or dispatches.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_record(
    context: Option<&mut Gcn2vkContext>,
    commands: vk::CommandBuffer,
    binder: *const Gcn2vkBinder,
) -> Gcn2vkResult {
    // SAFETY: the crate's conditions; the command buffer is being recorded.
    boundary(|| unsafe {
        answer(context)?.record(vulkan_handle(commands, "commands")?, &mut Callbacks(sized!(binder)?))
    })
}

/// Sets only the answer's dynamic state, for an emulator that writes descriptors itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_record_state(
    context: Option<&mut Gcn2vkContext>,
    commands: vk::CommandBuffer,
) -> Gcn2vkResult {
    boundary(|| {
        // SAFETY: the crate's conditions; the command buffer is being recorded.
        unsafe { answer(context)?.record_state(vulkan_handle(commands, "commands")?) };
        Ok(())
    })
}
