//! The numbers and addresses of a draw's fixed-function state.

use ash::vk;
use emu_guest::reg::{self, DB_DEPTH_VIEW as depth_view, PA_SC_WINDOW_SCISSOR_TL as corner};
use emu_guest::{Registers, Selection};
use emu_shader::isa::Isa;

use super::{COLOR_TARGETS, FixedState, StencilFace};
use crate::Unsupported;

const VIEWPORTS: usize = 16;
/// The side of the guest's largest target.
const SCREEN: i32 = 16384;

/// All that the first viewport and its scissor depend on.
const VIEWPORT_REGISTERS: [u32; 24] = [
    reg::PA_SC_CLIPRECT_RULE,
    reg::PA_SC_WINDOW_OFFSET,
    reg::PA_SC_WINDOW_SCISSOR_TL,
    reg::PA_SC_WINDOW_SCISSOR_BR,
    reg::PA_SC_SCREEN_SCISSOR_TL,
    reg::PA_SC_SCREEN_SCISSOR_BR,
    reg::PA_SC_GENERIC_SCISSOR_TL,
    reg::PA_SC_GENERIC_SCISSOR_BR,
    reg::PA_SC_VPORT_SCISSOR_0_TL,
    reg::PA_SC_VPORT_SCISSOR_0_BR,
    reg::PA_CL_VPORT_XSCALE,
    reg::PA_CL_VPORT_XOFFSET,
    reg::PA_CL_VPORT_YSCALE,
    reg::PA_CL_VPORT_YOFFSET,
    reg::PA_CL_VPORT_ZSCALE,
    reg::PA_CL_VPORT_ZOFFSET,
    reg::PA_CL_CLIP_CNTL,
    reg::PA_SU_SC_MODE_CNTL,
    reg::PA_CL_VTE_CNTL,
    reg::PA_SU_VTX_CNTL,
    reg::PA_SC_MODE_CNTL_0,
    reg::DB_RENDER_CONTROL,
    reg::DB_Z_INFO,
    reg::DB_DEPTH_CLEAR,
];

const VIEWPORT_SLOTS: Selection<{ VIEWPORT_REGISTERS.len() }> = Selection::new(VIEWPORT_REGISTERS);

/// The part of an image that a draw renders to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target {
    /// The image's base address.
    pub address: u64,
    /// The attachment's format; `UNDEFINED` if the draw does not use this target.
    pub format: vk::Format,
    /// The mip level.
    pub level: u32,
    /// The first layer.
    pub first_layer: u32,
    /// The number of layers.
    pub layers: u32,
}

/// The depth and stencil target. The guest keeps the two apart, and Vulkan in one image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DepthTarget {
    /// The image, by the address of its depth values, or of its stencil values if it has no depth.
    pub image: Target,
    /// The address of the stencil values, if it has any.
    pub stencil_address: Option<u64>,
}

/// The arguments of `vkCmdSetDepthBias`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    /// In units of the depth format's precision.
    pub constant: f32,
    /// The greatest bias; 0 for no limit.
    pub clamp: f32,
    /// In units of the primitive's slope.
    pub slope: f32,
}

/// The fixed-function state that changes freely from draw to draw. A value whose test is off is stale.
#[derive(Clone, Debug, Default)]
pub struct DrawValues {
    viewport_registers: [u32; VIEWPORT_REGISTERS.len()],
    viewport_count: usize,
    viewports: [vk::Viewport; VIEWPORTS],
    scissors: [vk::Rect2D; VIEWPORTS],
    color_count: usize,
    color_targets: [Target; COLOR_TARGETS],
    /// The depth and stencil target, if there is one.
    pub depth_target: Option<DepthTarget>,
    /// The constant colour of blending.
    pub blend_constants: [f32; 4],
    /// The depth offset.
    pub depth_bias: DepthBias,
    /// The least and greatest stored depth that passes the bounds test.
    pub depth_bounds: [f32; 2],
    /// The stencil test of front and of back faces.
    pub stencil: [StencilFace; 2],
    /// In pixels.
    pub line_width: f32,
    /// The index that restarts a strip. Vulkan's is all ones: for any other, the emulator must rewrite the indices.
    pub restart_index: Option<u32>,
    /// What the hardware adds to each index: the draw command's `vertexOffset` or `firstVertex`.
    pub vertex_offset: i32,
}

impl DrawValues {
    /// The viewports.
    pub fn viewports(&self) -> &[vk::Viewport] {
        &self.viewports[..self.viewport_count]
    }

    /// Each viewport's scissor: the overlap of the screen, window, generic and viewport scissors and the clip rectangles.
    pub fn scissors(&self) -> &[vk::Rect2D] {
        &self.scissors[..self.viewport_count]
    }

    /// The colour attachments, in order.
    pub fn color_targets(&self) -> &[Target] {
        &self.color_targets[..self.color_count]
    }

    #[inline]
    pub(crate) fn decode(&mut self, isa: Isa, state: &FixedState, registers: &Registers) -> Result<(), Unsupported> {
        let rdna = isa.is_rdna();
        // One viewport is decoded again only when its registers change, which few draws do.
        let words = registers.gather(&VIEWPORT_SLOTS);
        let changed = self.viewport_count != 1 || state.raster.viewport_array || state.raster.clip_rectangles != 0;
        if changed || self.viewport_registers != words {
            self.viewport_registers = words;
            self.decode_viewports(state, registers);
        }
        self.decode_targets(rdna, state, registers);
        self.blend_constants = [0, 1, 2, 3].map(|index| registers.float(reg::CB_BLEND_RED + index));
        // Half the width, in 12.4 fixed point.
        self.line_width = registers.field(reg::PA_SU_LINE_CNTL::WIDTH) as f32 / 8.0;
        let (restart, offset) = match rdna {
            true => (reg::GE_MULTI_PRIM_IB_RESET_EN::RESET_EN, reg::GE_INDX_OFFSET),
            false => (reg::VGT_MULTI_PRIM_IB_RESET_EN::RESET_EN, reg::VGT_INDX_OFFSET),
        };
        self.restart_index = registers.flag(restart).then(|| registers.get(reg::VGT_MULTI_PRIM_IB_RESET_INDX));
        self.vertex_offset = registers.get(offset) as i32;
        if state.raster.depth_bias {
            let back = if state.raster.cull == vk::CullModeFlags::FRONT { 2 } else { 0 };
            self.depth_bias = DepthBias {
                constant: registers.float(reg::PA_SU_POLY_OFFSET_FRONT_OFFSET + back) * bias_unit(state, registers),
                clamp: registers.float(reg::PA_SU_POLY_OFFSET_CLAMP),
                // The guest measures slopes over a sixteenth of a pixel.
                slope: registers.float(reg::PA_SU_POLY_OFFSET_FRONT_SCALE + back) / 16.0,
            };
        }
        if state.depth.bounds_test {
            self.depth_bounds =
                [reg::DB_DEPTH_BOUNDS_MIN, reg::DB_DEPTH_BOUNDS_MAX].map(|at| unit(registers.float(at)));
        }
        if state.depth.stencil_test {
            self.stencil = StencilFace::decode(&state.depth, registers)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn decode_viewports(&mut self, state: &FixedState, registers: &Registers) {
        let window = registers.get(reg::PA_SC_WINDOW_OFFSET);
        let offset = [reg::PA_SC_WINDOW_OFFSET::X.signed(window), reg::PA_SC_WINDOW_OFFSET::Y.signed(window)];
        let scissor = |top_left: u32| {
            let [first, last] = [top_left, top_left + 1].map(|at| registers.get(at));
            let [x, y] = if corner::WINDOW_OFFSET_DISABLE.of(first) == 0 { offset } else { [0, 0] };
            let point = |word| [corner::X.of(word) as i32 + x, corner::Y.of(word) as i32 + y];
            [point(first), point(last)]
        };
        let screen = [reg::PA_SC_SCREEN_SCISSOR_TL, reg::PA_SC_SCREEN_SCISSOR_BR].map(|at| {
            use reg::PA_SC_SCREEN_SCISSOR_TL::{X, Y};
            [X, Y].map(|axis| axis.signed(registers.get(at)).clamp(0, SCREEN))
        });
        let common = overlap(screen, scissor(reg::PA_SC_WINDOW_SCISSOR_TL));
        let common = overlap(common, scissor(reg::PA_SC_GENERIC_SCISSOR_TL));
        let clipping = (0..4).filter(|index| state.raster.clip_rectangles >> index & 1 != 0);
        let common = clipping.fold(common, |common, index| {
            let corners = [0, 1].map(|end| registers.get(reg::PA_SC_CLIPRECT_0_TL + 2 * index + end));
            overlap(common, corners.map(|word| [corner::X, corner::Y].map(|axis| axis.of(word) as i32)))
        });
        let moved = if registers.flag(reg::PA_SU_SC_MODE_CNTL::VTX_WINDOW_OFFSET_ENABLE) { offset } else { [0, 0] };
        // Where pixel centres lie on whole coordinates, the picture is half a pixel further on.
        let centre = if registers.flag(reg::PA_SU_VTX_CNTL::PIX_CENTER) { 0.0 } else { 0.5 };

        self.viewport_count = if state.raster.viewport_array { VIEWPORTS } else { 1 };
        for index in 0..self.viewport_count {
            self.viewports[index] = viewport(state, registers, index as u32, moved.map(|by| by as f32 + centre));
            let [[x, y], [right, bottom]] = match registers.flag(reg::PA_SC_MODE_CNTL_0::VPORT_SCISSOR_ENABLE) {
                true => overlap(common, scissor(reg::PA_SC_VPORT_SCISSOR_0_TL + 2 * index as u32)),
                false => common,
            };
            let extent = vk::Extent2D { width: (right - x).max(0) as u32, height: (bottom - y).max(0) as u32 };
            self.scissors[index] = vk::Rect2D { offset: vk::Offset2D { x, y }, extent };
        }
    }

    #[inline]
    fn decode_targets(&mut self, rdna: bool, state: &FixedState, registers: &Registers) {
        let address = |low, high| if rdna { registers.address(low, high) } else { u64::from(registers.get(low)) << 8 };
        let target = |address, format, level, first_layer, last: u32| Target {
            address,
            format,
            level,
            first_layer,
            layers: last.saturating_sub(first_layer) + 1,
        };
        self.color_count = state.color.count;
        for (index, (slot, &format)) in
            (0..self.color_count as u32).zip(self.color_targets.iter_mut().zip(&state.color.formats))
        {
            use reg::CB_COLOR0_VIEW::{MIP_LEVEL, SLICE_MAX, SLICE_START};
            let at = index * reg::COLOR_TARGET_STRIDE;
            let view = registers.get(reg::CB_COLOR0_VIEW + at);
            let base = address(reg::CB_COLOR0_BASE + at, reg::CB_COLOR0_BASE_EXT + index);
            *slot = target(base, format, MIP_LEVEL.of(view), SLICE_START.of(view), SLICE_MAX.of(view));
        }
        let [has_depth, has_stencil] =
            [state.depth.depth_format, state.depth.stencil_format].map(|format| format != vk::Format::UNDEFINED);
        self.depth_target = (has_depth || has_stencil).then(|| {
            let stencil = address(reg::DB_STENCIL_READ_BASE, reg::DB_STENCIL_READ_BASE_HI);
            let (base, format) = match has_depth {
                true => (address(reg::DB_Z_READ_BASE, reg::DB_Z_READ_BASE_HI), state.depth.depth_format),
                false => (stencil, state.depth.stencil_format),
            };
            let slice = |low, high| registers.field(low) | registers.field(high) << 11;
            let first = slice(depth_view::SLICE_START, depth_view::SLICE_START_HI);
            let last = slice(depth_view::SLICE_MAX, depth_view::SLICE_MAX_HI);
            let image = target(base, format, registers.field(depth_view::MIPID), first, last);
            DepthTarget { image, stencil_address: has_stencil.then_some(stencil) }
        });
    }
}

/// The guest's unit of constant depth offset, in the host's. A float's unit is that of depths from 0.5 to 1.
fn bias_unit(state: &FixedState, registers: &Registers) -> f32 {
    use reg::PA_SU_POLY_OFFSET_DB_FMT_CNTL::{DB_IS_FLOAT_FMT, NEG_NUM_DB_BITS};
    let word = registers.get(reg::PA_SU_POLY_OFFSET_DB_FMT_CNTL);
    let host_bits = if state.depth.depth_format == vk::Format::D16_UNORM { 16 } else { 24 };
    2f32.powi(NEG_NUM_DB_BITS.signed(word).min(0) - DB_IS_FLOAT_FMT.of(word) as i32 + host_bits)
}

#[inline]
fn overlap([[left, top], [right, bottom]]: [[i32; 2]; 2], [first, last]: [[i32; 2]; 2]) -> [[i32; 2]; 2] {
    [[left.max(first[0]), top.max(first[1])], [right.min(last[0]), bottom.min(last[1])]]
}

/// `value` within a range, which NaN is not.
#[inline]
fn within(value: f32, least: f32, most: f32) -> f32 {
    let raised = if value > least { value } else { least };
    if raised < most { raised } else { most }
}

#[inline]
fn unit(value: f32) -> f32 {
    within(value, 0.0, 1.0)
}

/// The guest's scale and offset as a viewport, kept within what Vulkan accepts.
#[inline]
fn viewport(state: &FixedState, registers: &Registers, index: u32, moved: [f32; 2]) -> vk::Viewport {
    let enabled = registers.field(reg::PA_CL_VTE_CNTL::VPORT_ENA);
    let term = |term: u32, otherwise| match enabled >> term & 1 {
        0 => otherwise,
        _ => registers.float(reg::PA_CL_VPORT_XSCALE + 6 * index + term),
    };
    // Where the guest does not scale, positions count pixels, and the shader divides them by this.
    let half = emu_guest::UNSCALED_VIEWPORT;
    let (x_scale, y_scale) = (within(term(0, half), f32::MIN_POSITIVE, half), within(term(2, half), -half, half));
    let [x, y] = [term(1, 0.0) + moved[0], term(3, 0.0) + moved[1]].map(|at| within(at, -2.0 * half, 2.0 * half));
    let (z_scale, z) = (term(4, 1.0), term(5, 0.0));
    let [min_depth, max_depth] = match state.depth.clears_depth {
        true => [registers.float(reg::DB_DEPTH_CLEAR); 2],
        false => [if state.raster.negative_one_to_one { z - z_scale } else { z }, z + z_scale],
    }
    .map(unit);
    vk::Viewport { x: x - x_scale, y: y - y_scale, width: 2.0 * x_scale, height: 2.0 * y_scale, min_depth, max_depth }
}
