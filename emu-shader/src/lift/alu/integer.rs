//! Vector arithmetic on integers of 16, 32 and 64 bits.

use emu_isa::{Fields, Form, Isa, Op as Guest, Type, Vector};

use super::Context;
use super::bits::Pair;
use crate::error::{Result, unsupported};
use crate::ir::{Builder, Op, Value};
use crate::lift::Lifter;

impl Builder {
    #[inline]
    fn dword_operation(&mut self, op: Guest, [x, y, z]: [Value; 3], clamp: bool) -> Option<Value> {
        use Guest::*;
        Some(match op {
            v_and_b32 => self.and(x, y),
            v_or_b32 => self.or(x, y),
            v_xor_b32 => self.xor(x, y),
            v_not_b32 => self.not(x),
            v_xnor_b32 => {
                let differing = self.xor(x, y);
                self.not(differing)
            }
            v_lshl_b32 => self.shift(Op::Shl, x, y),
            v_lshr_b32 => self.shift(Op::Shr, x, y),
            v_ashr_i32 => self.shift(Op::Sar, x, y),
            v_lshlrev_b32 => self.shift(Op::Shl, y, x),
            v_lshrrev_b32 => self.shift(Op::Shr, y, x),
            v_ashrrev_i32 => self.shift(Op::Sar, y, x),
            v_add_nc_u32 | v_add_nc_i32 => self.sum(Op::Add, x, y, clamp, op == v_add_nc_i32),
            v_sub_nc_u32 | v_sub_nc_i32 => self.sum(Op::Sub, x, y, clamp, op == v_sub_nc_i32),
            v_subrev_nc_u32 => self.sum(Op::Sub, y, x, clamp, false),
            v_mul_lo_u32 | v_mul_lo_i32 => self.mul(x, y),
            v_mul_hi_u32 => self.op(Op::UMulHi, &[x, y]),
            v_mul_hi_i32 => self.op(Op::SMulHi, &[x, y]),
            v_mul_u32_u24 | v_mul_i32_i24 => self.multiply_add([x, y, Value::ZERO], 24, op == v_mul_i32_i24, clamp),
            v_mad_u32_u24 | v_mad_i32_i24 => self.multiply_add([x, y, z], 24, op == v_mad_i32_i24, clamp),
            v_mad_u32_u16 | v_mad_i32_i16 => self.multiply_add([x, y, z], 16, op == v_mad_i32_i16, clamp),
            v_mul_hi_u32_u24 | v_mul_hi_i32_i24 => {
                let [x, y] = [x, y].map(|factor| self.part(factor, 0, 24, op == v_mul_hi_i32_i24));
                self.wide_product(x, y, op == v_mul_hi_i32_i24)[1]
            }
            v_min_u32 => self.umin(x, y),
            v_max_u32 => self.umax(x, y),
            v_min_i32 => self.smin(x, y),
            v_max_i32 => self.smax(x, y),
            v_min3_u32 => self.chain([Op::UMin; 2], [x, y, z]),
            v_max3_u32 => self.chain([Op::UMax; 2], [x, y, z]),
            v_min3_i32 => self.chain([Op::SMin; 2], [x, y, z]),
            v_max3_i32 => self.chain([Op::SMax; 2], [x, y, z]),
            v_med3_u32 => self.median([Op::UMin, Op::UMax], [x, y, z]),
            v_med3_i32 => self.median([Op::SMin, Op::SMax], [x, y, z]),
            v_add3_u32 => self.chain([Op::Add; 2], [x, y, z]),
            v_or3_b32 => self.chain([Op::Or; 2], [x, y, z]),
            v_xor3_b32 => self.chain([Op::Xor; 2], [x, y, z]),
            v_and_or_b32 => self.chain([Op::And, Op::Or], [x, y, z]),
            v_xad_u32 => self.chain([Op::Xor, Op::Add], [x, y, z]),
            v_lshl_add_u32 | v_lshl_or_b32 => {
                let shifted = self.shift(Op::Shl, x, y);
                self.op(if op == v_lshl_or_b32 { Op::Or } else { Op::Add }, &[shifted, z])
            }
            v_add_lshl_u32 => {
                let sum = self.add(x, y);
                self.shift(Op::Shl, sum, z)
            }
            v_bfe_u32 | v_bfe_i32 => {
                let [offset, width] = [y, z].map(|count| self.low_bits(count, 5));
                self.bit_field(x, offset, width, op == v_bfe_i32)
            }
            v_bfi_b32 => self.blend(x, y, z),
            v_bfm_b32 => self.bit_mask(x, y),
            v_bfrev_b32 => self.op(Op::BitReverse, &[x]),
            v_bcnt_u32_b32 => {
                let count = self.op(Op::BitCount, &[x]);
                self.add(count, y)
            }
            v_mbcnt_lo_u32_b32 => self.count_lanes(0, x, y),
            v_mbcnt_hi_u32_b32 => self.count_lanes(1, x, y),
            v_ffbl_b32 => self.op(Op::FindLsb, &[x]),
            v_ffbh_u32 | v_ffbh_i32 => {
                let bits = if op == v_ffbh_i32 { self.unlike_sign(x, x) } else { x };
                self.leading_zeros(bits)
            }
            v_alignbit_b32 | v_alignbyte_b32 => {
                let count = if op == v_alignbyte_b32 { self.shl(z, 3) } else { z };
                let count = self.low_bits(count, 5);
                self.funnel([y, x], count)
            }
            v_perm_b32 => self.permute_bytes([y, x], z),
            v_lerp_u8 => self.average_bytes(x, y, z),
            v_sad_u8 | v_sad_hi_u8 | v_sad_u16 | v_sad_u32 | v_msad_u8 => {
                let distance = match op {
                    v_sad_u32 => self.distance(x, y),
                    _ => self.distances(x, y, if op == v_sad_u16 { 16 } else { 8 }, op == v_msad_u8),
                };
                let distance = self.shl(distance, if op == v_sad_hi_u8 { 16 } else { 0 });
                self.sum(Op::Add, distance, z, clamp, false)
            }
            v_cvt_pk_u16_u32 | v_cvt_pk_i16_i32 => {
                let [low, high] = [x, y].map(|word| {
                    if op == v_cvt_pk_i16_i32 { self.saturate(word, 16, true) } else { self.umin(word, 0xffff) }
                });
                self.pack_words(low, high)
            }
            v_sat_pk_u8_i16 => {
                let [low, high] = [0, 16].map(|at| self.sbfe(x, at, 16)).map(|word| self.saturate(word, 8, false));
                let high = self.shl(high, 8);
                self.or(low, high)
            }
            _ => return self.word_operation(op, [x, y, z], clamp),
        })
    }

    /// Sources and result may have anything above their 16 bits.
    pub(super) fn word_operation(&mut self, op: Guest, sources: [Value; 3], clamp: bool) -> Option<Value> {
        use Guest::*;
        let signed = matches!(
            op,
            v_add_nc_i16
                | v_sub_nc_i16
                | v_mad_i16
                | v_ashrrev_i16
                | v_min_i16
                | v_max_i16
                | v_min3_i16
                | v_max3_i16
                | v_med3_i16
        );
        let wraps = matches!(
            op,
            v_add_nc_u16 | v_add_nc_i16 | v_sub_nc_u16 | v_sub_nc_i16 | v_mul_lo_u16 | v_mad_u16 | v_mad_i16
        );
        let count = self.low_bits(sources[0], 4);
        let [x, y, z] = sources
            .map(|word| if wraps && !clamp || word == Value::UNDEF { word } else { self.part(word, 0, 16, signed) });
        let result = match op {
            v_add_nc_u16 | v_add_nc_i16 => self.add(x, y),
            v_sub_nc_u16 | v_sub_nc_i16 => self.sub(x, y),
            v_mul_lo_u16 => return Some(self.mul(x, y)),
            v_mad_u16 | v_mad_i16 => self.chain([Op::Mul, Op::Add], [x, y, z]),
            v_lshlrev_b16 => self.shl(sources[1], count),
            v_lshrrev_b16 | v_ashrrev_i16 => self.sar(y, count),
            v_min_u16 | v_min_i16 => self.smin(x, y),
            v_max_u16 | v_max_i16 => self.smax(x, y),
            v_min3_u16 | v_min3_i16 => self.chain([Op::SMin; 2], [x, y, z]),
            v_max3_u16 | v_max3_i16 => self.chain([Op::SMax; 2], [x, y, z]),
            v_med3_u16 | v_med3_i16 => self.median([Op::SMin, Op::SMax], [x, y, z]),
            _ => return None,
        };
        Some(match op {
            _ if !(wraps && clamp) => result,
            v_mad_u16 => self.umin(result, 0xffff),
            _ => self.saturate(result, 16, signed),
        })
    }

    #[inline]
    pub(super) fn sum(&mut self, op: Op, a: Value, b: Value, clamp: bool, signed: bool) -> Value {
        if clamp { self.saturating(op, a, b, signed) } else { self.op(op, &[a, b]) }
    }

    fn chain(&mut self, [first, second]: [Op; 2], [x, y, z]: [Value; 3]) -> Value {
        let partial = self.op(first, &[x, y]);
        self.op(second, &[partial, z])
    }

    fn median(&mut self, [min, max]: [Op; 2], mut values: [Value; 3]) -> Value {
        // With constant bounds first, the two inner steps fold.
        values.sort_by_key(|&value| self.as_const(value).is_none());
        let [x, y, z] = values;
        let (least, most) = (self.op(min, &[x, y]), self.op(max, &[x, y]));
        self.chain([max, min], [z, least, most])
    }

    fn multiply_add(&mut self, [x, y, z]: [Value; 3], width: u32, signed: bool, clamp: bool) -> Value {
        let [x, y] = [x, y].map(|factor| self.part(factor, 0, width, signed));
        if !clamp {
            return self.chain([Op::Mul, Op::Add], [x, y, z]);
        }
        let (product, addend) = (self.wide_product(x, y, signed), self.widen(z, signed));
        let sum = self.add64(product, addend);
        self.narrow_saturating(sum, signed)
    }

    fn distance(&mut self, a: Value, b: Value) -> Value {
        let (most, least) = (self.umax(a, b), self.umin(a, b));
        self.sub(most, least)
    }

    /// The sum of the distances between fields. If `masked`, a field that is 0 in the reference does not count.
    fn distances(&mut self, value: Value, reference: Value, width: u32, masked: bool) -> Value {
        (0..32 / width).fold(Value::ZERO, |sum, index| {
            let [a, b] = [value, reference].map(|dword| self.ubfe(dword, index * width, width));
            let (distance, skipped) = (self.distance(a, b), if masked { self.eq(b, 0) } else { Value::FALSE });
            let distance = self.select(skipped, 0, distance);
            self.add(sum, distance)
        })
    }

    /// Halves the bits that differ in each byte, and adds those in common and the rounding.
    fn average_bytes(&mut self, x: Value, y: Value, round_up: Value) -> Value {
        let (common, differing, ones) = (self.and(x, y), self.xor(x, y), self.constant(0x0101_0101));
        let (even, rounding) =
            (self.and(differing, 0xfefe_fefe), self.chain([Op::And; 2], [differing, round_up, ones]));
        let halves = self.shr(even, 1);
        self.chain([Op::Add; 2], [common, halves, rounding])
    }

    fn permute_bytes(&mut self, [low, high]: Pair, selects: Value) -> Value {
        (0..4).fold(Value::ZERO, |result, index| {
            let select = self.ubfe(selects, 8 * index, 8);
            let [is_byte, is_sign, is_zero] = [8, 12, 13].map(|end| self.ult(select, end));
            // Selects 8 to 11 take the signs of bytes 1, 3, 5 and 7.
            let [one, seven] = [1, 7].map(|number| self.constant(number));
            let odd = self.chain([Op::Shl, Op::Or], [select, one, one]);
            let number = self.select(is_byte, select, odd);
            let number = self.and(number, seven);
            let (in_low, offset) = (self.ult(number, 4), self.shl(number, 3));
            let (dword, offset) = (self.select(in_low, low, high), self.and(offset, 24));
            let byte = self.ubfe(dword, offset, 8);
            let signs = self.shr(byte, 7);
            let (signs, fixed) = (self.mul(signs, 0xff), self.select(is_zero, 0, 0xff));
            let other = self.select(is_sign, signs, fixed);
            let chosen = self.select(is_byte, byte, other);
            let placed = self.shl(chosen, 8 * index);
            self.or(result, placed)
        })
    }
}

impl Lifter<'_, '_> {
    /// gfx7 clamps only floats.
    pub(super) fn saturates(&self, context: &Context) -> bool {
        context.modifiers.clamp && self.isa != Isa::Gfx7
    }

    /// Lifts the instruction if it is one of the commonest, on whole dwords and without modifiers.
    #[inline(always)]
    pub(in crate::lift) fn plain_integer(&mut self) -> bool {
        use Guest::*;
        let count = match self.inst.op {
            v_mov_b32 => 1,
            v_and_b32 | v_or_b32 | v_xor_b32 | v_lshlrev_b32 | v_lshrrev_b32 | v_add_nc_u32 | v_sub_nc_u32 => 2,
            v_mul_lo_u32 | v_mul_u32_u24 | v_mul_i32_i24 | v_min_u32 | v_max_i32 | v_min_i32 => 2,
            v_add3_u32 | v_lshl_add_u32 | v_lshl_or_b32 | v_bfe_u32 | v_mad_u32_u24 | v_mad_i32_i24 => 3,
            _ => return false,
        };
        let Fields::Vector(Vector { form: Form::Short | Form::Long, abs: 0, neg: 0, op_sel: 0, clamp: false, .. }) =
            self.inst.fields
        else {
            return false;
        };
        let sources = [
            self.read(self.inst.src[0], Type::B32),
            if count > 1 { self.read(self.inst.src[1], Type::B32) } else { Value::UNDEF },
            if count > 2 { self.read(self.inst.src[2], Type::B32) } else { Value::UNDEF },
        ];
        let result = if count == 1 { Some(sources[0]) } else { self.b.dword_operation(self.inst.op, sources, false) };
        result.inspect(|&result| self.write_whole(result)).is_some()
    }

    #[inline]
    pub(super) fn integer_operation(&mut self, context: &Context) -> Result {
        let (op, clamp) = (self.inst.op, self.saturates(context));
        let signature = op.signature();
        if matches!(signature.dst, Type::B64 | Type::I64 | Type::Dwords(_)) {
            return self.wide_integer(context);
        }
        let mut sources = [Value::UNDEF; 3];
        for (index, source) in sources.iter_mut().enumerate() {
            *source = match signature.src[index] {
                Type::None => break,
                Type::Mask => self.source_mask(index),
                ty => self.source_bits(context, index, ty),
            };
        }
        if signature.sdst == Type::Mask {
            self.add_with_carry(context, sources);
            return Ok(());
        }
        let result = self.b.dword_operation(op, sources, clamp).ok_or_else(|| unsupported("this instruction"))?;
        self.write_bits_of(context, signature.dst, result);
        Ok(())
    }

    fn add_with_carry(&mut self, context: &Context, [x, y, carry_in]: [Value; 3]) {
        use Guest::*;
        let (op, clamp) = (self.inst.op, self.saturates(context));
        let step = if matches!(op, v_add_co_u32 | v_add_co_ci_u32) { Op::Add } else { Op::Sub };
        let (x, y) = if matches!(op, v_subrev_co_u32 | v_subrev_co_ci_u32) { (y, x) } else { (x, y) };
        if !clamp && self.inst.op.signature().src[2] == Type::None {
            let result = self.b.op(step, &[x, y]);
            self.write_bits_of(context, Type::B32, result);
            return self.write_carry(|lifter| lifter.b.carry_of(step, x, y, result));
        }
        let carry_in = if carry_in == Value::UNDEF { Value::FALSE } else { carry_in };
        let (result, carry) = self.b.carry_chain(step, x, y, carry_in);
        let end = if step == Op::Add { Value::ONES } else { Value::ZERO };
        let result = if clamp { self.b.select(carry, end, result) } else { result };
        self.write_bits_of(context, Type::B32, result);
        self.write_carry(|_| carry);
    }

    fn wide_integer(&mut self, context: &Context) -> Result {
        use Guest::*;
        let (op, types) = (self.inst.op, self.inst.op.signature().src);
        let [x, y] = [0, 1].map(|index| self.source_pair(context, index, types[index]));
        let result = match op {
            v_lshl_b64 => self.b.shift64(Op::Shl, x, y[1]),
            v_lshr_b64 => self.b.shift64(Op::Shr, x, y[1]),
            v_ashr_i64 => self.b.shift64(Op::Sar, x, y[1]),
            v_lshlrev_b64 => self.b.shift64(Op::Shl, y, x[1]),
            v_lshrrev_b64 => self.b.shift64(Op::Shr, y, x[1]),
            v_ashrrev_i64 => self.b.shift64(Op::Sar, y, x[1]),
            v_mad_u64_u32 | v_mad_i64_i32 => self.wide_multiply_add(context, x[1], y[1]),
            v_qsad_pk_u16_u8 | v_mqsad_pk_u16_u8 | v_mqsad_u32_u8 => {
                self.sliding_distances(context, x, y[1]);
                return Ok(());
            }
            _ => return Err(unsupported("this instruction")),
        };
        self.write_pair(self.inst.dst, result);
        Ok(())
    }

    /// The mask takes bit 64 of the exact result.
    fn wide_multiply_add(&mut self, context: &Context, x: Value, y: Value) -> Pair {
        let (ty, clamp) = (self.inst.op.signature().dst, self.saturates(context));
        let (signed, addend, b) = (ty == Type::I64, self.source_pair(context, 2, ty), &mut *self.b);
        let product = b.wide_product(x, y, signed);
        let mut sum = b.add64(product, addend);
        let mut beyond = b.less64(sum, addend, false);
        let (mut overflow, mut end) = (beyond, [Value::ONES; 2]);
        if signed {
            let signs = b.xor(product[1], addend[1]);
            let (unlike, negative) = (b.sign_bit(signs), b.sign_bit(sum[1]));
            beyond = b.differ(beyond, unlike);
            let [least, most] = [1 << 31, u32::MAX >> 1].map(|high| b.constant(high));
            (overflow, end) =
                (b.differ(beyond, negative), b.select_pair(beyond, [Value::ZERO, least], [Value::ONES, most]));
        }
        if clamp {
            sum = b.select_pair(overflow, end, sum);
        }
        self.write_carry(|_| beyond);
        sum
    }

    /// The distances from a reference to the dword at each of four byte offsets, each added to its own sum.
    fn sliding_distances(&mut self, context: &Context, bytes: Pair, reference: Value) {
        let (op, dst, clamp) = (self.inst.op, self.inst.dst, self.saturates(context));
        let packed = op != Guest::v_mqsad_u32_u8;
        let sums = [0, 1, 2, 3].map(|index| {
            let (old, b) = (self.dword(self.inst.src[2], index >> u32::from(packed)), &mut *self.b);
            let offset = b.constant(8 * index);
            let window = b.funnel(bytes, offset);
            let distance = b.distances(window, reference, 8, op != Guest::v_qsad_pk_u16_u8);
            if !packed {
                return b.sum(Op::Add, distance, old, clamp, false);
            }
            let old = b.ubfe(old, 16 * (index & 1), 16);
            let sum = b.add(distance, old);
            if clamp { b.umin(sum, 0xffff) } else { sum }
        });
        if packed {
            let pair = [0, 2].map(|first| self.b.pack_words(sums[first], sums[first + 1]));
            return self.write_pair(dst, pair);
        }
        (0..).zip(sums).for_each(|(index, sum)| self.write(dst, index, sum));
    }
}
