//! Integer arithmetic that scalar and vector instructions share. A 64-bit integer is two dwords, the low one first.

use crate::ir::{Builder, IntoValue, Op, Value};

pub(super) type Pair = [Value; 2];

impl Builder {
    /// The hardware reads five bits of a count; SPIR-V leaves a wider shift undefined.
    #[inline]
    pub(super) fn shift(&mut self, op: Op, value: Value, count: Value) -> Value {
        let count = self.low_bits(count, 5);
        self.op(op, &[value, count])
    }

    #[inline]
    pub(super) fn low_bits(&mut self, value: Value, width: u32) -> Value {
        if self.possible_bits(value) >> width == 0 { value } else { self.and(value, (1 << width) - 1) }
    }

    /// A field of a constant place, extended to a dword.
    pub(super) fn part(&mut self, value: Value, offset: u32, width: u32, signed: bool) -> Value {
        match (signed, offset) {
            (true, _) => self.sbfe(value, offset, width),
            (false, 0) => self.low_bits(value, width),
            (false, _) => self.ubfe(value, offset, width),
        }
    }

    /// Whether a value is a signed number of at most 16 bits.
    pub(super) fn is_sign_extended(&self, value: Value) -> bool {
        let width = self.match_op(value, Op::SBfe).and_then(|[_, _, width]| self.as_const(width));
        width.or_else(|| self.match_const(value, Op::Sar).map(|(_, count)| 32 - count % 32)).is_some_and(|it| it <= 16)
    }

    /// A field that may reach past the end of the dword, from an offset below 32.
    pub(super) fn bit_field(&mut self, value: Value, offset: Value, width: Value, signed: bool) -> Value {
        if self.as_const(width).is_none() {
            return self.shifted_field(value, offset, width, signed);
        }
        let fits = self.possible_bits(offset).saturating_add(self.possible_bits(width)) <= 32;
        let width = if fits {
            width
        } else {
            let room = self.sub(32, offset);
            self.umin(width, room)
        };
        self.op(if signed { Op::SBfe } else { Op::UBfe }, &[value, offset, width])
    }

    /// NVIDIA's driver extracts the wrong bits of a uniform value if the width is not a constant.
    fn shifted_field(&mut self, value: Value, offset: Value, width: Value, signed: bool) -> Value {
        let down = if signed { Op::Sar } else { Op::Shr };
        let width = if self.possible_bits(width) < 32 { width } else { self.umin(width, 32) };
        let (field, above) = (self.op(down, &[value, offset]), self.sub(32, width));
        let on_top = self.shift(Op::Shl, field, above);
        let (field, is_empty) = (self.shift(down, on_top, above), self.eq(width, 0));
        self.select(is_empty, 0, field)
    }

    pub(super) fn bit_mask(&mut self, width: Value, offset: Value) -> Value {
        let one = self.constant(1);
        let beyond = self.shift(Op::Shl, one, width);
        let ones = self.sub(beyond, 1);
        self.shift(Op::Shl, ones, offset)
    }

    /// The bits `mask` of one value, and the other bits of another.
    pub(super) fn blend(&mut self, mask: impl IntoValue, set: impl IntoValue, clear: impl IntoValue) -> Value {
        let others = self.not(mask);
        let (set, clear) = (self.and(set, mask), self.and(clear, others));
        self.or(set, clear)
    }

    pub(super) fn pack_words(&mut self, low: Value, high: Value) -> Value {
        let (low, high) = (self.low_bits(low, 16), self.shl(high, 16));
        self.or(low, high)
    }

    pub(super) fn less(&mut self, a: Value, b: Value, signed: bool) -> Value {
        if signed { self.slt(a, b) } else { self.ult(a, b) }
    }

    pub(super) fn sign_bit(&mut self, value: Value) -> Value {
        self.slt(value, 0)
    }

    pub(super) fn absolute(&mut self, value: Value) -> Value {
        let opposite = self.sub(0, value);
        self.smax(value, opposite)
    }

    pub(super) fn clamp_signed(&mut self, value: Value, least: i32, most: i32) -> Value {
        let raised = self.smax(value, least as u32);
        self.smin(raised, most as u32)
    }

    /// The nearest number that fits in `width` bits, to a signed one.
    pub(super) fn saturate(&mut self, value: Value, width: u32, signed: bool) -> Value {
        let least = if signed { -1 << (width - 1) } else { 0 };
        self.clamp_signed(value, least, least + (1 << width) - 1)
    }

    /// The number of zeros above the highest set bit, or -1.
    pub(super) fn leading_zeros(&mut self, value: Value) -> Value {
        let highest = self.op(Op::FindMsb, &[value]);
        let (count, none) = (self.sub(31, highest), self.eq(value, 0));
        self.select(none, Value::ONES, count)
    }

    /// A value with its bits inverted if `sign` is negative.
    pub(super) fn unlike_sign(&mut self, value: Value, sign: Value) -> Value {
        let signs = self.sar(sign, 31);
        self.xor(value, signs)
    }

    /// Joins the places that a search found in two dwords, where -1 means none.
    pub(super) fn first_found(&mut self, first: Value, second: Value) -> Value {
        let second = self.or(second, 32);
        self.umin(first, second)
    }

    /// The sum or difference with a carry or borrow, and that which comes out.
    pub(super) fn carry_chain(&mut self, op: Op, a: Value, b: Value, carry: Value) -> (Value, Value) {
        let step = |builder: &mut Self, a, b| {
            let result = builder.op(op, &[a, b]);
            (result, builder.carry_of(op, a, b, result))
        };
        let (partial, first) = step(self, a, b);
        let carry = self.one_if(carry);
        let (result, second) = step(self, partial, carry);
        (result, self.either(first, second))
    }

    /// Whether an unsigned sum or difference left the range.
    #[inline]
    pub(super) fn carry_of(&mut self, op: Op, a: Value, b: Value, result: Value) -> Value {
        match op {
            Op::Add if self.possible_bits(a).checked_add(self.possible_bits(b)).is_some() => Value::FALSE,
            Op::Add => self.ult(result, b),
            _ => self.ult(a, b),
        }
    }

    /// Whether a signed sum or difference left the range.
    pub(super) fn overflow_of(&mut self, op: Op, a: Value, b: Value, result: Value) -> Value {
        let fell = if op == Op::Add { self.slt(result, a) } else { self.slt(a, result) };
        let negative = self.sign_bit(b);
        self.differ(fell, negative)
    }

    /// A sum or difference, or the end of the range that it passes.
    pub(super) fn saturating(&mut self, op: Op, a: Value, b: Value, signed: bool) -> Value {
        let result = self.op(op, &[a, b]);
        if signed {
            let (overflow, most) = (self.overflow_of(op, a, b, result), self.constant(u32::MAX >> 1));
            let end = self.unlike_sign(most, a);
            return self.select(overflow, end, result);
        }
        let carry = self.carry_of(op, a, b, result);
        self.select(carry, if op == Op::Add { Value::ONES } else { Value::ZERO }, result)
    }

    pub(super) fn select_pair(&mut self, condition: Value, set: Pair, clear: Pair) -> Pair {
        [0, 1].map(|half| self.select(condition, set[half], clear[half]))
    }

    pub(super) fn widen(&mut self, value: Value, signed: bool) -> Pair {
        [value, if signed { self.sar(value, 31) } else { Value::ZERO }]
    }

    pub(super) fn wide_product(&mut self, a: Value, b: Value, signed: bool) -> Pair {
        [self.mul(a, b), self.op(if signed { Op::SMulHi } else { Op::UMulHi }, &[a, b])]
    }

    /// The dword nearest to a 64-bit integer.
    pub(super) fn narrow_saturating(&mut self, [low, high]: Pair, signed: bool) -> Value {
        let [_, fitting] = self.widen(low, signed);
        let (fits, most) = (self.eq(high, fitting), self.constant(u32::MAX >> 1));
        let end = if signed { self.unlike_sign(most, high) } else { Value::ONES };
        self.select(fits, low, end)
    }

    pub(super) fn less64(&mut self, a: Pair, b: Pair, signed: bool) -> Value {
        let (tie, low, high) = (self.eq(a[1], b[1]), self.ult(a[0], b[0]), self.less(a[1], b[1], signed));
        let low = self.both(tie, low);
        self.either(high, low)
    }

    /// The dword that starts `count` bits into a pair, for a count below 32.
    pub(super) fn funnel(&mut self, [low, high]: Pair, count: Value) -> Value {
        let (kept, entering) = (self.shr(low, count), self.spilled(Op::Shl, high, count));
        self.or(kept, entering)
    }

    /// A shift by 32 less `count`, in two steps, since the count may be 0.
    fn spilled(&mut self, op: Op, value: Value, count: Value) -> Value {
        let (one, rest) = (self.constant(1), self.xor(count, 31));
        match self.as_const(count) {
            Some(0) => Value::ZERO,
            _ => [one, rest].into_iter().fold(value, |value, count| self.op(op, &[value, count])),
        }
    }

    /// Reads six bits of the count.
    pub(super) fn shift64(&mut self, op: Op, [low, high]: Pair, count: Value) -> Pair {
        let (whole, count) = (self.and(count, 32), self.low_bits(count, 5));
        let is_short = self.eq(whole, 0);
        if op == Op::Shl {
            let (moved, kept, entering) =
                (self.shl(low, count), self.shl(high, count), self.spilled(Op::Shr, low, count));
            let high = self.or(kept, entering);
            return self.select_pair(is_short, [moved, high], [Value::ZERO, moved]);
        }
        let (low, moved) = (self.funnel([low, high], count), self.op(op, &[high, count]));
        let [_, filling] = self.widen(high, op == Op::Sar);
        self.select_pair(is_short, [low, moved], [moved, filling])
    }
}
