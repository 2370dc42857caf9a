//! An S# as a `VkSampler`.

use std::sync::Arc;

use ash::vk::{self, BorderColor, SamplerAddressMode as Address};
use emu_guest::SamplerDescriptor as S;

use crate::gpu::Gpu;
use crate::owned::Owned;
use crate::{Error, Unsupported};

/// A sampler, as a draw uses it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sampler {
    /// The guest's descriptor.
    pub descriptor: S,
    /// The shader compares with a reference value.
    pub compare: bool,
    /// The image has integer texels, which cannot be filtered and have integer borders.
    pub integer: bool,
    /// The entry of the guest's border colour table that the descriptor names, if it names one.
    pub border: [u32; 4],
}

impl Sampler {
    /// Whether its border colour comes from the guest's table.
    pub(crate) fn has_table_border(descriptor: &S) -> bool {
        descriptor.get(S::BORDER_COLOR_TYPE) == 3 && S::CLAMP.iter().any(|&axis| descriptor.get(axis) >= 4)
    }

    /// A fixed border colour, or none for one that needs the extension.
    pub(crate) fn fixed_border(&self) -> Option<BorderColor> {
        let one = if self.integer { 1 } else { 1f32.to_bits() };
        let kind = match self.descriptor.get(S::BORDER_COLOR_TYPE) {
            3 => [[0; 4], [0, 0, 0, one], [one; 4]].iter().position(|&fixed| fixed == self.border)? as u32,
            kind => kind,
        };
        Some(BorderColor::from_raw((2 * kind + u32::from(self.integer)) as i32))
    }

    /// Texel coordinates (FORCE_UNNORMALIZED) are scaled by the shader, as Vulkan's allow no wrapping or mip levels.
    pub(crate) fn create(&self, gpu: &Arc<Gpu>) -> Result<Owned<vk::Sampler>, Error> {
        let get = |field| self.descriptor.get(field);
        let filter = |field| vk::Filter::from_raw((get(field) & u32::from(!self.integer)) as i32);
        let [u, v, w] = S::CLAMP.map(|axis| match get(axis) {
            0 => Address::REPEAT,
            1 => Address::MIRRORED_REPEAT,
            2 => Address::CLAMP_TO_EDGE,
            3 => Address::MIRROR_CLAMP_TO_EDGE,
            // The shader mirrors, and stops halfway into the border.
            _ => Address::CLAMP_TO_BORDER,
        });
        let [min_lod, max_lod] = match get(S::MIP_FILTER) {
            // Just above 0, so that level 0 is used and minification is still told from magnification.
            0 => self.descriptor.lod_range().map(|lod| lod.min(0.25)),
            _ => self.descriptor.lod_range(),
        };
        let blends_levels = get(S::MIP_FILTER) == 2 && !self.integer;
        let anisotropic = (get(S::XY_MAG_FILTER) | get(S::XY_MIN_FILTER)) & 2 != 0 && get(S::MAX_ANISO_RATIO) != 0;
        let most_bias = gpu.limits.max_sampler_lod_bias;
        let mut info = vk::SamplerCreateInfo::default()
            .mag_filter(filter(S::XY_MAG_FILTER))
            .min_filter(filter(S::XY_MIN_FILTER))
            .mipmap_mode(vk::SamplerMipmapMode::from_raw(blends_levels.into()))
            .address_mode_u(u)
            .address_mode_v(v)
            .address_mode_w(w)
            .mip_lod_bias(self.descriptor.lod_bias().clamp(-most_bias, most_bias))
            .anisotropy_enable(anisotropic && gpu.features.anisotropy && !self.integer)
            .max_anisotropy(((1 << get(S::MAX_ANISO_RATIO).min(4)) as f32).min(gpu.limits.max_sampler_anisotropy))
            .compare_enable(self.compare)
            .compare_op(vk::CompareOp::from_raw(get(S::DEPTH_COMPARE_FUNC) as i32))
            .min_lod(min_lod.min(max_lod))
            .max_lod(max_lod);
        if get(S::DISABLE_CUBE_WRAP) != 0 && gpu.features.cube_seams {
            info = info.flags(vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT);
        }
        let mut reduction = vk::SamplerReductionModeCreateInfo::default();
        if let mode @ (1 | 2) = get(S::FILTER_MODE)
            && !self.compare
        {
            Unsupported::unless(gpu.features.filter_minmax, "filter_minmax")?;
            reduction.reduction_mode = vk::SamplerReductionMode::from_raw(mode as i32);
            info = info.push_next(&mut reduction);
        }
        let mut custom = vk::SamplerCustomBorderColorCreateInfoEXT::default();
        info = match self.fixed_border() {
            Some(color) => info.border_color(color),
            None => {
                Unsupported::unless(gpu.features.custom_border_color, "custom_border_color")?;
                custom.custom_border_color.uint32 = self.border;
                let color = if self.integer { BorderColor::INT_CUSTOM_EXT } else { BorderColor::FLOAT_CUSTOM_EXT };
                info.border_color(color).push_next(&mut custom)
            }
        };
        // SAFETY: the device is live, and `info` uses only enabled features.
        Owned::new(gpu, "vkCreateSampler", unsafe { gpu.device.create_sampler(&info, None) })
    }
}
