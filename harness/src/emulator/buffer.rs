//! Buffers and their memory.

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};

use super::RunError;
use super::device::{Device, lock};

/// Device memory that is freed on drop.
pub(super) struct Memory<'a> {
    device: &'a Device,
    pub allocation: Allocation,
}

impl<'a> Memory<'a> {
    pub fn new(
        device: &'a Device,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<Self, RunError> {
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let request = AllocationCreateDesc { name: "capture", requirements, location, linear, allocation_scheme };
        Ok(Self { device, allocation: lock(&device.allocator).allocate(&request)? })
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        if let Err(error) = lock(&self.device.allocator).free(std::mem::take(&mut self.allocation)) {
            tracing::error!("cannot free device memory: {error}");
        }
    }
}

/// A buffer that can be used in every way.
pub(super) struct Buffer<'a> {
    device: &'a Device,
    pub handle: vk::Buffer,
    pub size: u64,
    memory: Option<Memory<'a>>,
}

impl<'a> Buffer<'a> {
    pub fn new(device: &'a Device, size: u64, location: MemoryLocation) -> Result<Self, RunError> {
        Self::with_usage(device, size, location, vk::BufferUsageFlags::empty())
    }

    /// A buffer with `more` uses than a translated shader needs.
    pub fn with_usage(
        device: &'a Device,
        size: u64,
        location: MemoryLocation,
        more: vk::BufferUsageFlags,
    ) -> Result<Self, RunError> {
        use vk::BufferUsageFlags as Usage;
        let usage = (Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::INDEX_BUFFER | Usage::INDIRECT_BUFFER)
            | more
            | if device.features.stream_out {
                Usage::TRANSFORM_FEEDBACK_BUFFER_EXT | Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT
            } else {
                Usage::empty()
            }
            | (Usage::UNIFORM_BUFFER | Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS);
        let size = size.max(1).next_multiple_of(16);
        let vulkan = device.handle();
        // SAFETY: the memory is made for this buffer's requirements, and outlives its use.
        unsafe {
            let handle = vulkan.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None)?;
            let mut buffer = Self { device, handle, size, memory: None };
            let mut requirements = vulkan.get_buffer_memory_requirements(handle);
            requirements.alignment = requirements.alignment.max(256);
            let memory = buffer.memory.insert(Memory::new(device, requirements, location, true)?);
            vulkan.bind_buffer_memory(handle, memory.allocation.memory(), memory.allocation.offset())?;
            Ok(buffer)
        }
    }

    /// A buffer that the CPU can reach, filled with `bytes` and then zeros.
    pub fn with_bytes(device: &'a Device, bytes: &[u8]) -> Result<Self, RunError> {
        let mut buffer = Self::new(device, bytes.len() as u64, MemoryLocation::GpuToCpu)?;
        let mapped = buffer.memory.as_mut().and_then(|memory| memory.allocation.mapped_slice_mut());
        let (filled, rest) = mapped.expect("GpuToCpu memory is mapped").split_at_mut(bytes.len());
        filled.copy_from_slice(bytes);
        rest.fill(0);
        Ok(buffer)
    }

    /// The content of a buffer from [`Self::with_bytes`].
    pub fn bytes(&self) -> &[u8] {
        self.memory.as_ref().and_then(|memory| memory.allocation.mapped_slice()).unwrap_or_default()
    }

    pub fn device_address(&self) -> u64 {
        // SAFETY: the buffer is bound and has the usage.
        unsafe {
            self.device.handle().get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(self.handle))
        }
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // SAFETY: a run waits for its commands before it drops anything.
        unsafe { self.device.handle().destroy_buffer(self.handle, None) };
    }
}
