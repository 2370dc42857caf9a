//! Primitive assembly, clipping and rasterization.

use ash::vk::{self, PrimitiveTopology as Vk};
use emu_guest::reg::{self, PA_CL_CLIP_CNTL as clip, PA_SU_SC_MODE_CNTL as mode};

use super::StateWords;
use crate::{Features, Unsupported};

/// How vertices form primitives on the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Topology {
    /// The topology to draw with.
    pub host: Vk,
    /// The control points of a patch; 0 for other topologies.
    pub patch_points: u32,
}

impl Topology {
    pub(super) fn decode(words: &StateWords) -> Result<Self, Unsupported> {
        if words.flag(reg::VGT_SHADER_STAGES_EN::HS_EN) {
            return match words.field(reg::VGT_LS_HS_CONFIG::HS_NUM_INPUT_CP) {
                patch_points @ 1..=32 => Ok(Self { host: Vk::PATCH_LIST, patch_points }),
                value => Err(Unsupported::Value { what: "HS_NUM_INPUT_CP", value }),
            };
        }
        let host = match words.field(reg::VGT_PRIMITIVE_TYPE::PRIM_TYPE) {
            1 => Vk::POINT_LIST,
            2 => Vk::LINE_LIST,
            3 => Vk::LINE_STRIP,
            // A rect list has three vertices a primitive. A generated stage adds the fourth.
            4 | 7 | 17 => Vk::TRIANGLE_LIST,
            5 | 21 => Vk::TRIANGLE_FAN,
            6 | 20 => Vk::TRIANGLE_STRIP,
            // A quad list has four vertices a primitive. A generated stage splits them.
            10 | 19 => Vk::LINE_LIST_WITH_ADJACENCY,
            11 => Vk::LINE_STRIP_WITH_ADJACENCY,
            12 => Vk::TRIANGLE_LIST_WITH_ADJACENCY,
            13 => Vk::TRIANGLE_STRIP_WITH_ADJACENCY,
            value => return Err(Unsupported::Value { what: "VGT_PRIMITIVE_TYPE", value }),
        };
        Ok(Self { host, patch_points: 0 })
    }

    /// Whether primitives share no vertices.
    pub fn is_list(self) -> bool {
        !matches!(
            self.host,
            Vk::LINE_STRIP
                | Vk::TRIANGLE_STRIP
                | Vk::TRIANGLE_FAN
                | Vk::LINE_STRIP_WITH_ADJACENCY
                | Vk::TRIANGLE_STRIP_WITH_ADJACENCY
        )
    }

    /// One topology for all that a pipeline with dynamic topology can draw.
    pub(crate) fn class(self) -> Vk {
        match self.host {
            Vk::LINE_STRIP => Vk::LINE_LIST,
            Vk::LINE_STRIP_WITH_ADJACENCY => Vk::LINE_LIST_WITH_ADJACENCY,
            Vk::TRIANGLE_STRIP | Vk::TRIANGLE_FAN => Vk::TRIANGLE_LIST,
            Vk::TRIANGLE_STRIP_WITH_ADJACENCY => Vk::TRIANGLE_LIST_WITH_ADJACENCY,
            host => host,
        }
    }
}

/// Clipping, culling and rasterization.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RasterState {
    /// No primitive reaches the rasterizer.
    pub discard: bool,
    /// The faces that are culled.
    pub cull: vk::CullModeFlags,
    /// The winding of a front face.
    pub front_face: vk::FrontFace,
    /// How triangles are filled.
    pub polygon_mode: vk::PolygonMode,
    /// Depth is offset by [`super::DrawValues::depth_bias`].
    pub depth_bias: bool,
    /// Primitives are clipped at the near and far planes.
    pub depth_clip: bool,
    /// Depth is clamped to the viewport's range.
    pub depth_clamp: bool,
    /// The near plane is at `z = -w`, not `z = 0`.
    pub negative_one_to_one: bool,
    /// Flat values come from a primitive's last vertex.
    pub provoking_last: bool,
    /// The last vertex stage chooses among 16 viewports.
    pub viewport_array: bool,
    /// A bit for each of the four clip rectangles that narrow the scissors.
    pub clip_rectangles: u8,
}

impl RasterState {
    /// Without the extension that parts them, clamping is what turns clipping off.
    pub(crate) fn host_depth_clamp(&self, features: &Features) -> bool {
        if features.depth_clip { self.depth_clamp } else { !self.depth_clip }
    }

    pub(crate) fn host_provoking_vertex(&self) -> vk::ProvokingVertexModeEXT {
        vk::ProvokingVertexModeEXT::from_raw(self.provoking_last.into())
    }

    pub(super) fn decode(words: &StateWords) -> Result<Self, Unsupported> {
        let (cull_front, cull_back) = (words.flag(mode::CULL_FRONT), words.flag(mode::CULL_BACK));
        // Vulkan has one setting where the guest has one for each face, so it follows a face that is drawn.
        let visible = |front, back| words.field(if cull_front { back } else { front });
        let polygon_mode = match visible(mode::POLYMODE_FRONT_PTYPE, mode::POLYMODE_BACK_PTYPE) {
            _ if !words.flag(mode::POLY_MODE) => vk::PolygonMode::FILL,
            0 => vk::PolygonMode::POINT,
            1 => vk::PolygonMode::LINE,
            2 => vk::PolygonMode::FILL,
            value => return Err(Unsupported::Value { what: "POLYMODE_PTYPE", value }),
        };
        let unclipped = words.flag(clip::ZCLIP_NEAR_DISABLE) || words.flag(clip::ZCLIP_FAR_DISABLE);
        Ok(Self {
            discard: words.flag(clip::DX_RASTERIZATION_KILL),
            cull: vk::CullModeFlags::from_raw(u32::from(cull_front) | u32::from(cull_back) << 1),
            front_face: vk::FrontFace::from_raw(words.field(mode::FACE) as i32),
            polygon_mode,
            depth_bias: visible(mode::POLY_OFFSET_FRONT_ENABLE, mode::POLY_OFFSET_BACK_ENABLE) != 0,
            depth_clip: !unclipped && !words.flag(clip::CLIP_DISABLE),
            depth_clamp: !words.flag(reg::DB_RENDER_OVERRIDE::DISABLE_VIEWPORT_CLAMP),
            negative_one_to_one: !words.flag(clip::DX_CLIP_SPACE_DEF),
            provoking_last: words.flag(mode::PROVOKING_VTX_LAST),
            viewport_array: words.flag(reg::PA_CL_VS_OUT_CNTL::USE_VTX_VIEWPORT_INDX),
            clip_rectangles: clip_rectangles(words.field(reg::PA_SC_CLIPRECT_RULE::CLIP_RULE))?,
        })
    }
}

/// The rectangles that a pixel must lie in, if the rule asks for no more. It has a bit for each set of rectangles whose
/// pixels pass. A rule of 0 was never written.
fn clip_rectangles(rule: u32) -> Result<u8, Unsupported> {
    let inside = |needed: u8| (0..16).filter(|set| set & needed == needed).fold(0, |rule, set| rule | 1 << set);
    let found = (0..16).find(|&needed| rule == 0 || rule == inside(needed));
    found.ok_or(Unsupported::Value { what: "PA_SC_CLIPRECT_RULE", value: rule })
}
