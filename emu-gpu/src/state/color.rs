//! Colour target formats, blending and logic operations.

use ash::vk::{self, BlendFactor as Factor};
use emu_guest::reg::{self, CB_BLEND0_CONTROL as control, CB_COLOR0_INFO as info};
use emu_guest::{Field, Format, Layout, target_of_export};

use super::{COLOR_TARGETS, StateWords};
use crate::{Unsupported, formats};

/// `op(source * src, destination * dst)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Equation {
    /// The factor of the shader's value.
    pub src: Factor,
    /// The factor of the target's value.
    pub dst: Factor,
    /// How the products are combined.
    pub op: vk::BlendOp,
}

/// How one target takes a pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Blend {
    /// The equations for colour and for alpha, if blending is on.
    pub equations: Option<[Equation; 2]>,
    /// The components that are written.
    pub write_mask: vk::ColorComponentFlags,
}

impl Blend {
    /// The blending as a pipeline holds it.
    pub fn attachment_state(&self) -> vk::PipelineColorBlendAttachmentState {
        let [color, alpha] = self.equations.unwrap_or_default();
        vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(self.equations.is_some())
            .src_color_blend_factor(color.src)
            .dst_color_blend_factor(color.dst)
            .color_blend_op(color.op)
            .src_alpha_blend_factor(alpha.src)
            .dst_alpha_blend_factor(alpha.dst)
            .alpha_blend_op(alpha.op)
            .color_write_mask(self.write_mask)
    }

    /// The same blending for a target whose components the pixel shader has moved, if Vulkan can express it.
    fn swapped(self, layout: Layout, swap: u32) -> Option<Self> {
        let order = layout.swapped(swap);
        let stored = &order[..layout.channels() as usize];
        let written = (0..).zip(stored).map(|(channel, &from)| (self.write_mask.as_raw() >> from & 1) << channel);
        let write_mask = vk::ColorComponentFlags::from_raw(written.sum());
        let Some([color, alpha]) = self.equations else { return Some(Self { write_mask, ..self }) };
        // Whether the stored alpha, if there is one, has stayed in Vulkan's alpha.
        let (alone, stayed) = (stored == [3], !stored[..stored.len().min(3)].contains(&3));
        let factor = |factor| match factor {
            Factor::DST_ALPHA if alone => Some(Factor::DST_COLOR),
            Factor::ONE_MINUS_DST_ALPHA if alone => Some(Factor::ONE_MINUS_DST_COLOR),
            Factor::SRC_ALPHA | Factor::ONE_MINUS_SRC_ALPHA => (order[3] == 3).then_some(factor),
            Factor::DST_ALPHA | Factor::ONE_MINUS_DST_ALPHA | Factor::SRC_ALPHA_SATURATE => stayed.then_some(factor),
            Factor::CONSTANT_ALPHA | Factor::ONE_MINUS_CONSTANT_ALPHA => Some(factor),
            _ => (factor <= Factor::ONE_MINUS_DST_COLOR).then_some(factor),
        };
        let convert = |Equation { src, dst, op }| Some(Equation { src: factor(src)?, dst: factor(dst)?, op });
        let color = if alone { alpha } else { Some(color).filter(|&color| stayed || color == alpha)? };
        Some(Self { equations: Some([convert(color)?, convert(alpha)?]), write_mask })
    }

    fn has_second_source(&self) -> bool {
        let mut factors = self.equations.iter().flatten().flat_map(|equation| [equation.src, equation.dst]);
        factors.any(|factor| factor >= Factor::SRC1_COLOR)
    }

    pub(crate) fn host_equation(&self) -> vk::ColorBlendEquationEXT {
        let [color, alpha] = self.equations.unwrap_or_default();
        vk::ColorBlendEquationEXT {
            src_color_blend_factor: color.src,
            dst_color_blend_factor: color.dst,
            color_blend_op: color.op,
            src_alpha_blend_factor: alpha.src,
            dst_alpha_blend_factor: alpha.dst,
            alpha_blend_op: alpha.op,
        }
    }
}

/// The colour targets' formats and blending.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ColorState {
    /// The number of attachments: one more than the last target that is written.
    pub count: usize,
    /// Each target's format; `UNDEFINED` where nothing is written.
    pub formats: [vk::Format; COLOR_TARGETS],
    /// Each target's blending.
    pub blends: [Blend; COLOR_TARGETS],
    /// The logic operation, unless it is a plain copy.
    pub logic_op: Option<vk::LogicOp>,
}

impl ColorState {
    pub(super) fn decode(words: &StateWords) -> Result<Self, Unsupported> {
        let mut state = Self::default();
        match words.field(reg::CB_COLOR_CONTROL::MODE) {
            0 => return Ok(state),
            1 => {}
            // Resolves and decompressions work on tiling and metadata, which are the emulator's.
            value => return Err(Unsupported::Value { what: "CB_COLOR_CONTROL.MODE", value }),
        }
        let (exports, shader_mask) = (words.get(reg::SPI_SHADER_COL_FORMAT), words.get(reg::CB_SHADER_MASK));
        let written = words.get(reg::CB_TARGET_MASK) & shader_mask;
        for export in (0..COLOR_TARGETS as u32).filter(|export| exports >> (4 * export) & 15 != 0) {
            let index = target_of_export(exports, shader_mask, export);
            let target = words.get(reg::CB_COLOR0_INFO + index * reg::COLOR_TARGET_STRIDE);
            let nibble = |word: u32| word >> (4 * index) & 15;
            if nibble(written) == 0 || info::FORMAT.of(target) == 0 {
                continue;
            }
            let unsupported = Unsupported::Value { what: "the format in CB_COLOR_INFO", value: target };
            let format = Format::of_color_target(target).ok_or(unsupported)?;
            let blended = words.flag(control::ENABLE.plus(index))
                && info::BLEND_BYPASS.of(target) == 0
                && !format.number.is_integer();
            let slot = index as usize;
            state.count = slot + 1;
            let swap = info::COMP_SWAP.of(target);
            let by_shader = format.layout.is_swapped_by_shader(swap);
            state.formats[slot] = formats::color_target(format, if by_shader { 0 } else { swap }).ok_or(unsupported)?;
            state.blends[slot] = Blend {
                equations: blended.then(|| equations(words, index)).transpose()?,
                write_mask: vk::ColorComponentFlags::from_raw(nibble(written)),
            };
            if by_shader {
                let unsupported = Unsupported::Value { what: "the COMP_SWAP of a blended target", value: swap };
                state.blends[slot] = state.blends[slot].swapped(format.layout, swap).ok_or(unsupported)?;
            }
            if slot != 0 && state.blends[slot].has_second_source() {
                return Err(Unsupported::Value { what: "the target that blends with a second colour", value: index });
            }
            if state.is_dual_source() {
                // The second export is target 0's second colour.
                break;
            }
        }
        state.logic_op = logic_op(words.field(reg::CB_COLOR_CONTROL::ROP3))?;
        Ok(state)
    }

    /// Whether target 0 blends with a second colour.
    pub fn is_dual_source(&self) -> bool {
        self.blends[0].has_second_source()
    }
}

fn equations(words: &StateWords, index: u32) -> Result<[Equation; 2], Unsupported> {
    let word = words.get(reg::CB_BLEND0_CONTROL + index);
    let opaque = words.flag(reg::CB_COLOR0_ATTRIB::FORCE_DST_ALPHA_1.plus(index * reg::COLOR_TARGET_STRIDE));
    let equation = |src: Field, op: Field, dst: Field| {
        // The two "both" factors set the destination's factor too.
        let (src, dst) = match src.of(word) {
            11 => (4, 5),
            12 => (5, 4),
            src => (src, dst.of(word)),
        };
        let op = match op.of(word) {
            0 => vk::BlendOp::ADD,
            1 => vk::BlendOp::SUBTRACT,
            2 => vk::BlendOp::MIN,
            3 => vk::BlendOp::MAX,
            4 => vk::BlendOp::REVERSE_SUBTRACT,
            value => return Err(Unsupported::Value { what: "the blend function", value }),
        };
        Ok(Equation { src: factor(src, opaque)?, dst: factor(dst, opaque)?, op })
    };
    let color = equation(control::COLOR_SRCBLEND, control::COLOR_COMB_FCN, control::COLOR_DESTBLEND)?;
    let alpha = match control::SEPARATE_ALPHA_BLEND.of(word) {
        0 => color,
        _ => equation(control::ALPHA_SRCBLEND, control::ALPHA_COMB_FCN, control::ALPHA_DESTBLEND)?,
    };
    // For a colour this factor is at most one less the target's alpha. For alpha it is always 1.
    let unsaturated = |factor| if opaque && factor == Factor::SRC_ALPHA_SATURATE { Factor::ZERO } else { factor };
    Ok([Equation { src: unsaturated(color.src), dst: unsaturated(color.dst), ..color }, alpha])
}

/// `opaque` says that the target's alpha reads as 1.
fn factor(code: u32, opaque: bool) -> Result<Factor, Unsupported> {
    Ok(match code {
        6 if opaque => Factor::ONE,
        7 if opaque => Factor::ZERO,
        0 => Factor::ZERO,
        1 => Factor::ONE,
        2 => Factor::SRC_COLOR,
        3 => Factor::ONE_MINUS_SRC_COLOR,
        4 => Factor::SRC_ALPHA,
        5 => Factor::ONE_MINUS_SRC_ALPHA,
        6 => Factor::DST_ALPHA,
        7 => Factor::ONE_MINUS_DST_ALPHA,
        8 => Factor::DST_COLOR,
        9 => Factor::ONE_MINUS_DST_COLOR,
        10 => Factor::SRC_ALPHA_SATURATE,
        13 => Factor::CONSTANT_COLOR,
        14 => Factor::ONE_MINUS_CONSTANT_COLOR,
        15 => Factor::SRC1_COLOR,
        16 => Factor::ONE_MINUS_SRC1_COLOR,
        17 => Factor::SRC1_ALPHA,
        18 => Factor::ONE_MINUS_SRC1_ALPHA,
        19 => Factor::CONSTANT_ALPHA,
        20 => Factor::ONE_MINUS_CONSTANT_ALPHA,
        value => return Err(Unsupported::Value { what: "the blend factor", value }),
    })
}

/// A ROP3 is a truth table over pattern, source and destination. Vulkan's is the same table without the pattern,
/// read from the other end.
fn logic_op(rop3: u32) -> Result<Option<vk::LogicOp>, Unsupported> {
    match rop3 {
        0xcc => Ok(None),
        _ if rop3 >> 4 == rop3 & 15 => Ok(Some(vk::LogicOp::from_raw((rop3.reverse_bits() >> 28) as i32))),
        value => Err(Unsupported::Value { what: "ROP3", value }),
    }
}

#[cfg(test)]
mod tests {
    use emu_guest::Registers;

    use super::*;

    #[test]
    fn a_target_whose_alpha_reads_as_one_leaves_no_room_to_saturate() {
        let sources = |opaque: u32| {
            let registers = Registers::from_iter([
                (reg::CB_BLEND0_CONTROL, control::COLOR_SRCBLEND.with(0, 10)),
                (reg::CB_COLOR0_ATTRIB, reg::CB_COLOR0_ATTRIB::FORCE_DST_ALPHA_1.with(0, opaque)),
            ]);
            equations(&StateWords::gather(&registers), 0).unwrap().map(|equation| equation.src)
        };
        assert_eq!(sources(0), [Factor::SRC_ALPHA_SATURATE; 2]);
        assert_eq!(sources(1), [Factor::ZERO, Factor::SRC_ALPHA_SATURATE]);
    }
}
