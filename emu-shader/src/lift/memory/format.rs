//! Converts between a buffer element's bits and register values, for a format known now or only to the shader.

use emu_guest::{BufferDescriptor as Descriptor, Format, Layout, Number};

use crate::ir::{Op, Value};
use crate::lift::Lifter;

/// The meanings that a buffer's channels can have.
const NUMBERS: [Number; 8] = {
    use Number::*;
    [Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, SnormOgl, Float]
};
/// The widths of the channels that are converted. One of 32 bits is moved as it is.
const WIDTHS: [u32; 5] = [2, 8, 10, 11, 16];
/// The last layout that buffers have.
const LAST_LAYOUT: u32 = Layout::X32Y32Z32W32 as u32;
/// Adding this leaves a float's nearest integer in the low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// The format of a buffer's elements.
#[derive(Clone, Copy)]
pub(crate) enum Element {
    Fixed(Format),
    /// The widths of the channels, a byte each, and the [`Number`].
    Varying {
        widths: Value,
        number: Value,
    },
}

impl Element {
    /// `None` is the format of an unbound buffer, which loads zeros and stores nothing.
    pub fn fixed(format: Option<Format>) -> Option<Self> {
        format.filter(|format| format.layout as u32 <= LAST_LAYOUT).map(Self::Fixed)
    }

    pub fn most_bytes(self) -> u32 {
        if let Self::Fixed(format) = self { format.layout.bytes() } else { 16 }
    }

    /// Whether a channel of an element of zero bits is 0.
    pub fn keeps_zero(self, channel: usize) -> bool {
        matches!(self, Self::Fixed(Format { layout, number })
            if number != Number::SnormOgl && (channel < 3 || layout.channels() == 4))
    }
}

fn packed_widths(layout: Layout) -> u32 {
    layout.bits().iter().rev().fold(0, |all, &width| all << 8 | u32::from(width))
}

/// Two floats whose products with an integer of `width` bits add up to its quotient by `divisor`, rounded correctly.
/// The first product is exact. A host's own division may be off by more than one unit in the last place.
fn reciprocal(divisor: u32, width: u32) -> [f32; 2] {
    let exact = 1.0 / f64::from(divisor);
    let head = f32::from_bits((exact as f32).to_bits() & u32::MAX << width);
    [head, (exact - f64::from(head)) as f32]
}

impl Lifter<'_, '_> {
    /// What `case` gives for the choice that `key` equals, or else for the first. A constant key makes one case.
    pub(super) fn choose<const N: usize>(
        &mut self,
        key: Value,
        choices: [u32; N],
        mut case: impl FnMut(&mut Self, u32) -> Value,
    ) -> Value {
        if let Some(key) = self.b.as_const(key) {
            return case(self, if choices.contains(&key) { key } else { choices[0] });
        }
        let first = case(self, choices[0]);
        choices[1..].iter().fold(first, |others, &choice| {
            let (chosen, value) = (self.b.eq(key, choice), case(self, choice));
            self.b.select(chosen, value, others)
        })
    }

    /// Decodes the format in the last word of a V#.
    pub(super) fn element_at_run_time(&mut self, word: Value) -> Element {
        let code = self.b.ubfe(word, Descriptor::FORMAT.shift, Descriptor::FORMAT.width);
        let (mut widths, mut first, mut previous) = (Value::ZERO, Value::ZERO, None);
        // The codes of a layout are consecutive, and count through its numbers.
        for candidate in 0..1 << Descriptor::FORMAT.width {
            let format = Format::of_buffer(self.isa, candidate).filter(|format| format.layout as u32 <= LAST_LAYOUT);
            let layout = format.map(|format| format.layout);
            if layout != std::mem::replace(&mut previous, layout) {
                let before = self.b.ult(code, candidate);
                widths = self.b.select(before, widths, layout.map_or(0, packed_widths));
                first = self.b.select(before, first, candidate.wrapping_sub(format.map_or(0, |it| it.number as u32)));
            }
        }
        let mut number = self.b.sub(code, first);
        if self.isa.is_rdna() {
            let skipped = self.b.eq(number, Number::SnormOgl as u32);
            number = self.b.select(skipped, Number::Float as u32, number);
        }
        Element::Varying { widths, number }
    }

    /// The format in which GCN loads the fourth channel: one of two bits never has a sign.
    pub(super) fn with_unsigned_alpha(&mut self, element: Element) -> Element {
        // Each signed number follows its unsigned one.
        match element {
            Element::Fixed(Format { layout: layout @ Layout::X10Y10Z10W2, number }) => {
                Element::Fixed(Format { layout, number: NUMBERS[number as usize & 6] })
            }
            Element::Fixed(_) => element,
            Element::Varying { widths, number } => {
                let (narrow, unsigned) = (self.b.eq(widths, packed_widths(Layout::X10Y10Z10W2)), self.b.and(number, 6));
                Element::Varying { widths, number: self.b.select(narrow, unsigned, number) }
            }
        }
    }

    fn number_of(&mut self, element: Element) -> Value {
        match element {
            Element::Fixed(format) => self.b.constant(format.number as u32),
            Element::Varying { number, .. } => number,
        }
    }

    /// The first bit of a channel, and its width. Channel 4 starts where the element ends.
    fn channel_bits(&mut self, element: Element, channel: usize) -> (Value, Value) {
        match element {
            Element::Fixed(Format { layout, .. }) => {
                let first = layout.bits().iter().take(channel).map(|&width| u32::from(width)).sum();
                (self.b.constant(first), self.b.constant(layout.bits().get(channel).map_or(0, |&width| width.into())))
            }
            Element::Varying { widths, .. } => {
                let sums = self.b.mul(widths, 0x0101_0101);
                let byte = |lifter: &mut Self, bytes, index: usize| lifter.b.ubfe(bytes, 8 * index as u32, 8);
                (
                    channel.checked_sub(1).map_or(Value::ZERO, |index| byte(self, sums, index)),
                    byte(self, widths, channel),
                )
            }
        }
    }

    pub(super) fn element_bytes(&mut self, element: Element) -> Value {
        let (bits, _) = self.channel_bits(element, 4);
        self.b.shr(bits, 3)
    }

    fn is_integer(&mut self, element: Element) -> Value {
        let number = self.number_of(element);
        let [unsigned, signed] = [Number::Uint, Number::Sint].map(|integer| self.b.eq(number, integer as u32));
        self.b.either(unsigned, signed)
    }

    /// The register value of the constant 1.
    pub(super) fn one_of(&mut self, element: Element) -> Value {
        let widths = match element {
            Element::Fixed(format) => {
                return self.b.constant(if format.number.is_integer() { 1 } else { 1f32.to_bits() });
            }
            Element::Varying { widths, .. } => widths,
        };
        let integer = self.is_integer(element);
        let one = self.b.select(integer, 1, 1.0);
        let unbound = self.b.eq(widths, 0);
        self.b.select(unbound, 0, one)
    }

    fn by_width(&mut self, width: Value, constant: impl Fn(u32) -> f32) -> Value {
        if let Some(width @ 1..32) = self.b.as_const(width) {
            return self.b.constant(constant(width).to_bits());
        }
        self.choose(width, WIDTHS, |lifter, width| lifter.b.constant(constant(width).to_bits()))
    }

    fn by_number(&mut self, element: Element, mut case: impl FnMut(&mut Self, Number) -> Value) -> Value {
        let number = self.number_of(element);
        self.choose(number, NUMBERS.map(|number| number as u32), |lifter, code| case(lifter, NUMBERS[code as usize]))
    }

    /// The register value of a channel. One that the element lacks is 0, or 1 if it is the fourth.
    pub fn unpack_channel(&mut self, element: Element, stored: &[Value; 4], channel: usize) -> Value {
        if let Element::Fixed(Format { layout, .. }) = element
            && layout.bits().get(channel) == Some(&32)
        {
            return stored[channel];
        }
        let (first, width) = self.channel_bits(element, channel);
        if let (Element::Fixed(format), Some(bit), Some(1..)) =
            (element, self.b.as_const(first), self.b.as_const(width))
        {
            let shift = self.b.constant(bit % 32);
            return self.unpack_field(format.number, stored[bit as usize / 32], shift, width);
        }
        let absent = if channel == 3 { self.one_of(element) } else { Value::ZERO };
        let (is_absent, is_whole) = (self.b.eq(width, 0), self.b.eq(width, 32));
        let moved = self.b.select(is_whole, stored[channel], absent);
        let unconverted = self.b.either(is_absent, is_whole);
        if unconverted == Value::TRUE {
            return moved;
        }
        let (in_first, shift, width) = (self.b.ult(first, 32), self.b.and(first, 31), self.b.and(width, 31));
        let dword = self.b.select(in_first, stored[0], stored[1]);
        let converted = self.by_number(element, |lifter, number| lifter.unpack_field(number, dword, shift, width));
        self.b.select(unconverted, moved, converted)
    }

    fn unpack_field(&mut self, number: Number, dword: Value, shift: Value, width: Value) -> Value {
        let b = &mut *self.b;
        let signed = matches!(number, Number::Snorm | Number::Sscaled | Number::Sint | Number::SnormOgl);
        let mut bits = b.op(if signed { Op::SBfe } else { Op::UBfe }, &[dword, shift, width]);
        let mut unused_bits = 0;
        match number {
            Number::Uint | Number::Sint => return bits,
            Number::Float => {
                // The floats of 10 and 11 bits are halves without a sign and with a shorter fraction.
                let kept = b.umin(width, 15);
                let missing = b.sub(15, kept);
                let half = b.shl(bits, missing);
                return b.op(Op::HalfToF, &[half]);
            }
            Number::SnormOgl => {
                let doubled = b.shl(bits, 1);
                bits = b.add(doubled, 1);
            }
            Number::Snorm => {
                let one_less = b.sub(width, 1);
                let lowest = b.shl(Value::ONES, one_less);
                let lowest = b.add(lowest, 1);
                (bits, unused_bits) = (b.smax(bits, lowest), 1);
            }
            _ => {}
        }
        let real = b.op(if signed { Op::SToF } else { Op::UToF }, &[bits]);
        if matches!(number, Number::Uscaled | Number::Sscaled) {
            return real;
        }
        let [head, tail] =
            [0, 1].map(|term| self.by_width(width, |width| reciprocal((1 << (width - unused_bits)) - 1, width)[term]));
        let rest = self.b.fmul(real, tail);
        self.b.op(Op::FastFma, &[real, head, rest])
    }

    /// The dwords of the element that holds these register values, each clamped to what its channel can hold.
    pub fn pack_element(&mut self, element: Element, channels: [Value; 4]) -> [Value; 4] {
        let (_, first_width) = self.channel_bits(element, 0);
        let is_whole = self.b.eq(first_width, 32);
        if is_whole == Value::TRUE {
            return channels;
        }
        let mut packed = [Value::ZERO; 2];
        for (channel, value) in channels.into_iter().enumerate() {
            let (first, width) = self.channel_bits(element, channel);
            if width == Value::ZERO {
                break;
            }
            let (in_first, shift, width) = (self.b.ult(first, 32), self.b.and(first, 31), self.b.and(width, 31));
            let code = self.by_number(element, |lifter, number| lifter.pack_field(number, value, width));
            let b = &mut *self.b;
            let bits = b.ubfe(code, 0, width);
            let placed = b.shl(bits, shift);
            let parts = [b.select(in_first, placed, 0), b.select(in_first, 0, placed)];
            packed = [0, 1].map(|index| b.or(packed[index], parts[index]));
        }
        let [low, high] = [0, 1].map(|index| self.b.select(is_whole, channels[index], packed[index]));
        [low, high, channels[2], channels[3]]
    }

    /// The code for a value, with junk above its `width` bits.
    fn pack_field(&mut self, number: Number, value: Value, width: Value) -> Value {
        let most = |width: u32| ((1u32 << width) - 1) as f32;
        let (low, high): (fn(f32) -> f32, _) = match number {
            Number::Uint | Number::Sint => return self.saturate(number == Number::Sint, value, width),
            Number::Float => return self.pack_float(value, width),
            Number::Snorm => (|high| -high, 1),
            Number::Sscaled | Number::SnormOgl => (|high| -high - 1.0, 1),
            _ => (|_| 0.0, 0),
        };
        if value == Value::ZERO {
            // The code of a channel that is not given. NVIDIA's driver would round the constant -0.5 to -1.
            return value;
        }
        let (lowest, highest) =
            (self.by_width(width, |width| low(most(width - high))), self.by_width(width, |width| most(width - high)));
        let scaled = match number {
            Number::Uscaled | Number::Sscaled => value,
            Number::SnormOgl => {
                let factor = self.by_width(width, |width| most(width) / 2.0);
                let product = self.b.fmul(value, factor);
                self.b.fsub(product, 0.5)
            }
            Number::Snorm => {
                // A half goes away from zero. Only in two bits is that not the even code, so there it gets a nudge.
                let factor = self.by_width(width, |width| if width == 2 { 1f32.next_up() } else { most(width - 1) });
                self.b.fmul(value, factor)
            }
            _ => self.b.fmul(value, highest),
        };
        // A NaN clamps to the lowest code, but must be stored as 0.
        let b = &mut *self.b;
        let mut clamped = b.op(Op::FClamp, &[scaled, lowest, highest]);
        if high != 0 {
            let is_number = b.op(Op::FEq, &[scaled, scaled]);
            clamped = b.select(is_number, clamped, 0);
        }
        b.fadd(clamped, ROUNDER)
    }

    fn saturate(&mut self, signed: bool, value: Value, width: Value) -> Value {
        let b = &mut *self.b;
        let beyond = b.shl(Value::ONES, width);
        if !signed {
            let most = b.not(beyond);
            return b.umin(value, most);
        }
        let lowest = b.sar(beyond, 1);
        let (highest, raised) = (b.not(lowest), b.smax(value, lowest));
        b.smin(raised, highest)
    }

    /// A half rounds to the nearest. The shorter floats round towards zero, and store 0 for what is negative.
    fn pack_float(&mut self, value: Value, width: Value) -> Value {
        let is_half = self.b.eq(width, 16);
        let half = if is_half == Value::FALSE { Value::ZERO } else { self.nearest_half(value) };
        if is_half == Value::TRUE {
            return half;
        }
        let negative = self.b.op(Op::FLt, &[value, Value::ZERO]);
        let b = &mut *self.b;
        let (cut, missing) = (b.op(Op::PackHalfRtz, &[value, Value::ZERO]), b.sub(15, width));
        let missing = b.and(missing, 15);
        let short = b.shr(cut, missing);
        let short = b.select(negative, 0, short);
        b.select(is_half, half, short)
    }

    fn nearest_half(&mut self, value: Value) -> Value {
        self.b.op(Op::FToHalf, &[value])
    }

    /// A register value as 16-bit data.
    pub(super) fn narrow_channel(&mut self, element: Element, value: Value) -> Value {
        let (integer, half) = (self.is_integer(element), self.nearest_half(value));
        self.b.select(integer, value, half)
    }

    /// 16-bit data as a register value.
    pub(super) fn widen_channel(&mut self, element: Element, bits: Value) -> Value {
        self.by_number(element, |lifter, number| match number {
            Number::Uint => bits,
            Number::Sint => lifter.b.sbfe(bits, 0, 16),
            _ => lifter.b.op(Op::HalfToF, &[bits]),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{WIDTHS, reciprocal};

    #[test]
    fn two_products_divide_exactly() {
        for (width, divisor) in
            WIDTHS.into_iter().flat_map(|width| [(width, (1 << width) - 1), (width, (1 << width) / 2 - 1)])
        {
            let [head, tail] = reciprocal(divisor, width);
            for real in (0..=divisor).map(|code| code as f32) {
                assert_eq!(real * head + real * tail, real / divisor as f32, "{real} / {divisor}");
            }
        }
    }
}
