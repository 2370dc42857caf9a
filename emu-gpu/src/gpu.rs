//! The emulator's device, and the state that it can draw with.

use std::sync::Arc;

use ash::{ext, vk};
use emu_cache::Cache;
use emu_shader::Host;

use crate::binaries::Binaries;
use crate::host::{PUSH_DWORDS, describe_host};
use crate::state::FixedState;
use crate::{Error, Features, Unsupported};

/// The emulator's device and what is known of it.
pub(crate) struct Gpu {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub dynamic: ext::extended_dynamic_state3::Device,
    pub features: Features,
    pub limits: vk::PhysicalDeviceLimits,
    /// The stages that have subgroup operations, and which operations.
    pub subgroups: (vk::ShaderStageFlags, vk::SubgroupFeatureFlags),
    /// How many samplers may have a border colour of their own.
    pub custom_borders: u32,
    pub host: Host,
    pub pipeline_cache: vk::PipelineCache,
    pub binaries: Option<Binaries>,
}

impl Gpu {
    /// # Safety
    /// As for [`crate::Service::new`].
    pub unsafe fn new(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        device: &ash::Device,
        mut features: Features,
        host: Option<Host>,
        cache: Option<Arc<Cache>>,
    ) -> Result<Self, Error> {
        Unsupported::unless(features.required, "required")?;
        features.dynamic_raster &= features.depth_clip && features.depth_clip_control && features.provoking_last;
        let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut borders = vk::PhysicalDeviceCustomBorderColorPropertiesEXT::default();
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut v11);
        if features.custom_border_color {
            chain = chain.push_next(&mut borders);
        }
        // SAFETY: the caller vouches for the handles.
        let (properties, host, pipeline_cache) = unsafe {
            instance.get_physical_device_properties2(physical, &mut chain);
            (
                chain.properties,
                host.unwrap_or_else(|| describe_host(instance, physical, &features)),
                device.create_pipeline_cache(&Default::default(), None),
            )
        };
        Ok(Self {
            instance: instance.clone(),
            physical,
            device: device.clone(),
            dynamic: ext::extended_dynamic_state3::Device::new(instance, device),
            features,
            limits: properties.limits,
            subgroups: (v11.subgroup_supported_stages, v11.subgroup_supported_operations),
            custom_borders: borders.max_custom_border_color_samplers,
            binaries: cache.map(|cache| Binaries::new(cache, &properties, &features)),
            host: Host { push_constant_bytes: host.push_constant_bytes.min(4 * PUSH_DWORDS as u32), ..host },
            pipeline_cache: pipeline_cache.map_err(Error::driver("vkCreatePipelineCache"))?,
        })
    }

    /// Fails if the device cannot draw with `state`.
    pub fn check(&self, state: &FixedState) -> Result<(), Unsupported> {
        use vk::FormatFeatureFlags as Can;
        state.check(&self.features)?;
        let used = |format| format != vk::Format::UNDEFINED;
        let targets = [
            (state.color.formats.into_iter().any(used), self.limits.framebuffer_color_sample_counts),
            (used(state.depth.depth_format), self.limits.framebuffer_depth_sample_counts),
            (used(state.depth.stencil_format), self.limits.framebuffer_stencil_sample_counts),
        ];
        let counts = targets.into_iter().filter_map(|(used, counts)| used.then_some(counts)).reduce(|all, it| all & it);
        if !counts.unwrap_or(self.limits.framebuffer_no_attachments_sample_counts).contains(state.multisample.samples) {
            return Err(Unsupported::Value { what: "the sample count", value: state.multisample.samples.as_raw() });
        }
        let colors = state.color.formats.iter().zip(&state.color.blends).map(|(&format, blend)| {
            (format, if blend.equations.is_some() { Can::COLOR_ATTACHMENT_BLEND } else { Can::COLOR_ATTACHMENT })
        });
        let depths =
            [state.depth.depth_format, state.depth.stencil_format].map(|it| (it, Can::DEPTH_STENCIL_ATTACHMENT));
        for (format, needed) in colors.chain(depths).filter(|&(format, _)| used(format)) {
            // SAFETY: the handles are live.
            let properties = unsafe { self.instance.get_physical_device_format_properties(self.physical, format) };
            if !properties.optimal_tiling_features.contains(needed) {
                return Err(Unsupported::Format(format));
            }
        }
        Ok(())
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: every user of the cache holds the `Gpu`.
        unsafe { self.device.destroy_pipeline_cache(self.pipeline_cache, None) };
    }
}
