//! Fixed-function state, from registers.
//!
//! State that takes a few discrete values ([`FixedState`]) is decoded once for each combination of its registers.
//! Numbers and addresses, which change from draw to draw ([`DrawValues`]), are decoded each time.

mod color;
mod depth;
mod memo;
mod raster;
mod refused;
mod values;
mod words;

use ash::vk;
use emu_guest::reg;

pub use color::{Blend, ColorState, Equation};
pub use depth::{DepthState, StencilFace};
pub(crate) use memo::StateMemo;
pub use raster::{RasterState, Topology};
pub use values::{DepthBias, DepthTarget, DrawValues, Target};
use words::StateWords;

use crate::{Features, Unsupported};

/// The number of colour targets.
pub const COLOR_TARGETS: usize = 8;

/// A draw's discrete state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FixedState {
    /// How vertices form primitives.
    pub topology: Topology,
    /// Clipping, culling and rasterization.
    pub raster: RasterState,
    /// Coverage.
    pub multisample: MultisampleState,
    /// The depth and stencil target's format and tests.
    pub depth: DepthState,
    /// The colour targets' formats and blending.
    pub color: ColorState,
}

impl FixedState {
    fn decode(words: &StateWords) -> Result<Self, Unsupported> {
        refused::check(words)?;
        Ok(Self {
            topology: Topology::decode(words)?,
            raster: RasterState::decode(words)?,
            multisample: MultisampleState::decode(words),
            depth: DepthState::decode(words),
            color: ColorState::decode(words)?,
        })
    }

    /// Fails if the state needs a feature that is not enabled.
    pub(crate) fn check(&self, features: &Features) -> Result<(), Unsupported> {
        let adjacency = self.topology.host >= vk::PrimitiveTopology::LINE_LIST_WITH_ADJACENCY;
        let patches = self.topology.patch_points != 0;
        Unsupported::unless(!patches || features.tessellation_shader, "tessellation_shader")?;
        Unsupported::unless(!adjacency || patches || features.geometry_shader, "geometry_shader")?;
        Unsupported::unless(!self.raster.negative_one_to_one || features.depth_clip_control, "depth_clip_control")?;
        Unsupported::unless(!self.raster.provoking_last || features.provoking_last, "provoking_last")?;
        Unsupported::unless(!self.depth.bounds_test || features.depth_bounds, "depth_bounds")?;
        Unsupported::unless(self.color.logic_op.is_none() || features.logic_op, "logic_op")
    }

    /// The state that a pipeline holds: all that is dynamic on this device has its default.
    pub(crate) fn baked(mut self, features: &Features) -> Self {
        let RasterState { polygon_mode, depth_clip, depth_clamp, negative_one_to_one, provoking_last, .. } =
            self.raster;
        self.raster = RasterState::default();
        if !features.dynamic_raster {
            self.raster = RasterState {
                polygon_mode,
                depth_clip,
                depth_clamp,
                negative_one_to_one,
                provoking_last,
                ..self.raster
            };
        }
        if features.dynamic_blend {
            self.color.blends = Default::default();
            (self.multisample.mask, self.multisample.alpha_to_coverage) = (0, false);
        }
        let DepthState { depth_format, stencil_format, .. } = self.depth;
        self.depth = DepthState { depth_format, stencil_format, ..DepthState::default() };
        self.topology.host = self.topology.class();
        self
    }
}

/// How samples are covered and shaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MultisampleState {
    /// The samples in a pixel.
    pub samples: vk::SampleCountFlags,
    /// How many times the pixel shader runs for a pixel.
    pub shaded_samples: u32,
    /// The samples that may be written.
    pub mask: u32,
    /// Target 0's alpha narrows the coverage.
    pub alpha_to_coverage: bool,
}

impl MultisampleState {
    fn decode(words: &StateWords) -> Self {
        let samples = 1 << words.field(reg::PA_SC_AA_CONFIG::MSAA_NUM_SAMPLES).min(4);
        Self {
            samples: vk::SampleCountFlags::from_raw(samples),
            shaded_samples: samples.min(1 << words.field(reg::DB_EQAA::PS_ITER_SAMPLES)),
            // The mask applies only to multisampled draws.
            mask: if samples > 1 { words.field(reg::PA_SC_AA_MASK_X0Y0_X1Y0::AA_MASK_X0Y0) } else { 0xffff },
            alpha_to_coverage: words.flag(reg::DB_ALPHA_TO_MASK::ALPHA_TO_MASK_ENABLE)
                && !words.flag(reg::DB_SHADER_CONTROL::ALPHA_TO_MASK_DISABLE),
        }
    }
}
