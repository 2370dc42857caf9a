//! Vulkan objects that are destroyed together.

use ash::vk;

use super::device::Device;

type Destroy = Box<dyn FnOnce(&ash::Device)>;

/// Objects that are destroyed on drop, the newest first. No pending command may use them by then.
pub(super) struct Objects<'a> {
    device: &'a Device,
    made: Vec<Destroy>,
}

macro_rules! makers {
    ($($name:ident($info:ident) -> $type:ident: $create:ident, $destroy:ident;)*) => {$(
        /// # Safety
        /// `info` is valid for this device.
        pub unsafe fn $name(&mut self, info: &vk::$info<'_>) -> Result<vk::$type, vk::Result> {
            // SAFETY: the caller vouches for `info`.
            let handle = unsafe { self.device.handle().$create(info, None) }?;
            // SAFETY: the object is this device's, and is destroyed once.
            self.made.push(Box::new(move |device| unsafe { device.$destroy(handle, None) }));
            Ok(handle)
        }
    )*};
}

impl<'a> Objects<'a> {
    pub fn new(device: &'a Device) -> Self {
        Self { device, made: Vec::new() }
    }

    makers! {
        sampler(SamplerCreateInfo) -> Sampler: create_sampler, destroy_sampler;
        texels(BufferViewCreateInfo) -> BufferView: create_buffer_view, destroy_buffer_view;
        queries(QueryPoolCreateInfo) -> QueryPool: create_query_pool, destroy_query_pool;
        view(ImageViewCreateInfo) -> ImageView: create_image_view, destroy_image_view;
        cache(PipelineCacheCreateInfo) -> PipelineCache: create_pipeline_cache, destroy_pipeline_cache;
        module(ShaderModuleCreateInfo) -> ShaderModule: create_shader_module, destroy_shader_module;
        pool(DescriptorPoolCreateInfo) -> DescriptorPool: create_descriptor_pool, destroy_descriptor_pool;
        layout(PipelineLayoutCreateInfo) -> PipelineLayout: create_pipeline_layout, destroy_pipeline_layout;
        set_layout(DescriptorSetLayoutCreateInfo) -> DescriptorSetLayout:
            create_descriptor_set_layout, destroy_descriptor_set_layout;
    }

    /// Takes over the one pipeline that this device has just made.
    pub fn pipeline(
        &mut self,
        created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
    ) -> Result<vk::Pipeline, vk::Result> {
        let handle = created.map_err(|(_, result)| result)?[0];
        // SAFETY: the pipeline is this device's, and is destroyed once.
        self.made.push(Box::new(move |device| unsafe { device.destroy_pipeline(handle, None) }));
        Ok(handle)
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        self.made.drain(..).rev().for_each(|destroy| destroy(self.device.handle()));
    }
}
