//! Switches that change the picture in a way that Vulkan has no state for.

use emu_guest::reg::{self, PA_CL_VS_OUT_CNTL as vertex, PA_SC_CONSERVATIVE_RASTERIZATION_CNTL as conservative};

use super::StateWords;
use crate::Unsupported;

/// Fails, naming the first that is on.
pub(super) fn check(words: &StateWords) -> Result<(), Unsupported> {
    let outlined = words.flag(reg::PA_SU_SC_MODE_CNTL::POLY_MODE);
    let may_draw_lines = outlined
        || words.flag(reg::VGT_SHADER_STAGES_EN::GS_EN)
        || matches!(words.field(reg::VGT_PRIMITIVE_TYPE::PRIM_TYPE), 2 | 3 | 9..=11);
    let switches = [
        ("USE_VTX_KILL_FLAG", vertex::USE_VTX_KILL_FLAG, true),
        ("USE_VTX_GS_CUT_FLAG", vertex::USE_VTX_GS_CUT_FLAG, true),
        ("USE_VTX_EDGE_FLAG", vertex::USE_VTX_EDGE_FLAG, outlined),
        ("USE_VTX_LINE_WIDTH", vertex::USE_VTX_LINE_WIDTH, may_draw_lines),
        ("LINE_STIPPLE_ENABLE", reg::PA_SC_MODE_CNTL_0::LINE_STIPPLE_ENABLE, may_draw_lines),
        ("OVER_RAST_ENABLE", conservative::OVER_RAST_ENABLE, true),
        ("UNDER_RAST_ENABLE", conservative::UNDER_RAST_ENABLE, true),
        ("DEPTH_COPY", reg::DB_RENDER_CONTROL::DEPTH_COPY, true),
        ("STENCIL_COPY", reg::DB_RENDER_CONTROL::STENCIL_COPY, true),
        ("ENABLE_COLOR_WRITES_ON_DEPTH_FAIL", reg::DB_DEPTH_CONTROL::ENABLE_COLOR_WRITES_ON_DEPTH_FAIL, true),
        ("DISABLE_COLOR_WRITES_ON_DEPTH_PASS", reg::DB_DEPTH_CONTROL::DISABLE_COLOR_WRITES_ON_DEPTH_PASS, true),
        ("STENCIL_OP_VAL_EXPORT_ENABLE", reg::DB_SHADER_CONTROL::STENCIL_OP_VAL_EXPORT_ENABLE, true),
    ];
    let on = switches.into_iter().find(|&(_, field, matters)| matters && words.flag(field));
    on.map_or(Ok(()), |(what, ..)| Err(Unsupported::Value { what, value: 1 }))
}
