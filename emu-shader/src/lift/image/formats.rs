//! Formats that no storage image has. The shader converts their texels, and views them as plain bits.

use emu_guest::{Format, Layout, Number};

use super::{Lifter, Texel};
use crate::ir::{Op, Value};
use crate::lift::memory::Element;

/// The sRGB curve: a line of this slope up to a knee, and then `(1 + OFFSET) * x ^ (1 / GAMMA) - OFFSET`.
const SLOPE: f32 = 12.92;
const KNEE: f32 = 0.003_130_8;
const OFFSET: f32 = 0.055;
const GAMMA: f32 = 2.4;

/// The unsigned format with texels of the same size.
pub(super) fn raw_format(format: Format) -> Option<Format> {
    let layout = format.layout.raw()?;
    (!format.layout.bits().is_empty()).then_some(Format { layout, number: Number::Uint })
}

pub(super) fn can_convert(format: Format) -> bool {
    !matches!(format.layout, Layout::X9Y9Z9E5 | Layout::X24Y8 | Layout::X8Y24 | Layout::X32Y8)
}

fn element(format: Format) -> Element {
    Element::Fixed(if format.number == Number::Srgb { Format { number: Number::Unorm, ..format } } else { format })
}

impl Lifter<'_, '_> {
    pub(super) fn pack_texel(&mut self, format: Format, mut channels: Texel) -> Texel {
        for channel in channels[..3].iter_mut().filter(|_| format.number == Number::Srgb) {
            let root = self.power(*channel, GAMMA.recip());
            let stretched = self.b.fmul(root, 1.0 + OFFSET);
            let (curve, line) = (self.b.fsub(stretched, OFFSET), self.b.fmul(*channel, SLOPE));
            let bent = self.on_floats(Op::FLt, KNEE, *channel);
            *channel = self.b.select(bent, curve, line);
        }
        self.pack_element(element(format), channels)
    }

    pub(super) fn unpack_texel(&mut self, format: Format, stored: Texel) -> Texel {
        let mut channels = [0, 1, 2, 3].map(|channel| self.unpack_channel(element(format), &stored, channel));
        for channel in channels[..3].iter_mut().filter(|_| format.number == Number::Srgb) {
            let raised = self.b.fadd(*channel, OFFSET);
            let (base, line) = (self.b.fdiv(raised, 1.0 + OFFSET), self.b.fdiv(*channel, SLOPE));
            let (curve, bent) = (self.power(base, GAMMA), self.on_floats(Op::FLt, KNEE * SLOPE, *channel));
            *channel = self.b.select(bent, curve, line);
        }
        channels
    }

    fn power(&mut self, base: Value, exponent: f32) -> Value {
        let logarithm = self.b.op(Op::Log2, &[base]);
        let scaled = self.b.fmul(logarithm, exponent);
        self.b.op(Op::Exp2, &[scaled])
    }
}
