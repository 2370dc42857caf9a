//! A command buffer that is recorded, submitted and waited for.

use ash::vk;

use super::RunError;
use super::buffer::Buffer;
use super::device::{Device, lock};

pub(super) struct Commands<'a> {
    device: &'a Device,
    pool: vk::CommandPool,
    fence: vk::Fence,
    pub buffer: vk::CommandBuffer,
}

impl<'a> Commands<'a> {
    pub fn begin(device: &'a Device) -> Result<Self, RunError> {
        let vulkan = device.handle();
        let mut this = Self { device, pool: Default::default(), fence: Default::default(), buffer: Default::default() };
        // SAFETY: each object is made from the one before it, and `drop` accepts null handles.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.queue_family);
            this.pool = vulkan.create_command_pool(&info, None)?;
            this.fence = vulkan.create_fence(&vk::FenceCreateInfo::default(), None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(this.pool).command_buffer_count(1);
            this.buffer = vulkan.allocate_command_buffers(&info)?[0];
            vulkan.begin_command_buffer(this.buffer, &vk::CommandBufferBeginInfo::default())?;
        }
        Ok(this)
    }

    /// Makes all that came before visible to all that follows, the host included.
    pub fn barrier(&self) {
        use vk::{AccessFlags2 as Access, PipelineStageFlags2 as Stage};
        let barriers = [vk::MemoryBarrier2::default()
            .src_stage_mask(Stage::ALL_COMMANDS)
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_stage_mask(Stage::ALL_COMMANDS | Stage::HOST)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)];
        let info = vk::DependencyInfo::default().memory_barriers(&barriers);
        // SAFETY: the buffer is recording, outside a render pass.
        unsafe { self.device.handle().cmd_pipeline_barrier2(self.buffer, &info) };
    }

    pub fn copy(&self, from: &Buffer<'_>, src_offset: u64, to: &Buffer<'_>, dst_offset: u64, size: u64) {
        assert!(src_offset + size <= from.size && dst_offset + size <= to.size);
        let regions = [vk::BufferCopy { src_offset, dst_offset, size }];
        // SAFETY: the buffer is recording, and the range lies within both buffers.
        unsafe { self.device.handle().cmd_copy_buffer(self.buffer, from.handle, to.handle, &regions) };
    }

    pub fn submit_and_wait(&self) -> Result<(), RunError> {
        self.end()?;
        self.run()
    }

    pub fn end(&self) -> Result<(), RunError> {
        // SAFETY: the buffer is recording, outside a render pass.
        Ok(unsafe { self.device.handle().end_command_buffer(self.buffer) }?)
    }

    /// Submits the ended buffer and waits for it. It can be run again.
    pub fn run(&self) -> Result<(), RunError> {
        let vulkan = self.device.handle();
        let buffers = [self.buffer];
        // SAFETY: the queue is locked for the submission, and the caller keeps all that the commands use.
        unsafe {
            vulkan.reset_fences(&[self.fence])?;
            let submits = [vk::SubmitInfo::default().command_buffers(&buffers)];
            vulkan.queue_submit(*lock(&self.device.queue), &submits, self.fence)?;
            Ok(vulkan.wait_for_fences(&[self.fence], true, u64::MAX)?)
        }
    }
}

impl Drop for Commands<'_> {
    fn drop(&mut self) {
        // SAFETY: the buffer was never submitted, or has been waited for.
        unsafe {
            self.device.handle().destroy_command_pool(self.pool, None);
            self.device.handle().destroy_fence(self.fence, None);
        }
    }
}
