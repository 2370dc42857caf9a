//! Vulkan objects that destroy themselves.

use std::sync::Arc;

use ash::vk;

use crate::Error;
use crate::gpu::Gpu;

/// A Vulkan object that [`Owned`] can destroy.
pub(crate) trait Object: Copy {
    /// # Safety
    /// The object belongs to `device`, and nothing uses it any more.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! objects {
    ($($type:ident: $destroy:ident;)*) => {$(
        impl Object for vk::$type {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller's promise is Vulkan's condition.
                unsafe { device.$destroy(self, None) }
            }
        }
    )*};
}

objects! {
    DescriptorPool: destroy_descriptor_pool;
    DescriptorSetLayout: destroy_descriptor_set_layout;
    Pipeline: destroy_pipeline;
    PipelineCache: destroy_pipeline_cache;
    PipelineLayout: destroy_pipeline_layout;
    Sampler: destroy_sampler;
    ShaderModule: destroy_shader_module;
}

/// An object that is destroyed on drop.
pub(crate) struct Owned<T: Object> {
    pub handle: T,
    gpu: Arc<Gpu>,
}

impl<T: Object> Owned<T> {
    /// Takes over what a Vulkan command on `gpu` returned.
    pub fn new(gpu: &Arc<Gpu>, call: &'static str, created: Result<T, vk::Result>) -> Result<Self, Error> {
        Ok(Self { handle: created.map_err(Error::driver(call))?, gpu: Arc::clone(gpu) })
    }
}

impl<T: Object> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: an object that commands may use is kept until their frame is finished or the service is dropped,
        // which `Service::new` makes the emulator wait for.
        unsafe { self.handle.destroy(&self.gpu.device) }
    }
}
