//! Algebra on values as they are made, and the bits that each may have set.

use half::f16;

use super::{Builder, Class, Op, Value, evaluate, flag, nature};

/// All bits up to the highest that is set.
fn smear(bits: u32) -> u32 {
    u32::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

/// The bits of a number that is at most `most`, if that fits, and has that many zeros at its low end.
fn spread(most: Option<u32>, zeros: u32) -> u32 {
    most.map_or(u32::MAX, smear) & u32::MAX.checked_shl(zeros).unwrap_or(0)
}

impl Builder {
    /// A simpler value that equals this operation. A constant operand of a commuting operation is the second.
    #[inline(always)]
    pub(super) fn fold(&mut self, op: Op, imm: u32, args: &[Value]) -> Option<Value> {
        if !op.is(nature::CPU | nature::WAVE | nature::QUAD) {
            return self.fold_float(op, args);
        }
        match (op, args) {
            (Op::BoolAnd, &[a, b]) => Some(self.both(a, b)),
            (Op::BoolOr, &[a, b]) => Some(self.either(a, b)),
            (Op::BoolXor, &[a, b]) => Some(self.differ(a, b)),
            (Op::BoolNot, &[a]) => Some(self.negate(a)),
            (Op::Select, &[condition, set, clear]) => self.fold_select(condition, set, clear),
            (Op::Extract, &[Value::UNDEF]) => Some(Value::UNDEF),
            (Op::Extract, &[double]) => self.match_op::<2>(double, Op::Double).map(|halves| halves[imm as usize]),
            _ if !op.is(nature::CPU) => self.fold_wave(op, imm, args),
            _ => match self.fold_constants(op, args) {
                None => self.fold_integer(op, args),
                constant => constant,
            },
        }
    }

    #[inline(always)]
    fn fold_constants(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        let mut numbers = [0; 3];
        for (number, &arg) in numbers.iter_mut().zip(args) {
            *number = self.as_const(arg)?;
        }
        self.evaluated(op, numbers)
    }

    fn evaluated(&mut self, op: Op, numbers: [u32; 3]) -> Option<Value> {
        let result = evaluate(op, numbers)?;
        Some(if op.row().result == Class::B { Value::boolean(result != 0) } else { self.constant(result) })
    }

    #[inline(always)]
    fn fold_float(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        const SIGN: u32 = 1 << 31;
        match (op, args) {
            (Op::FNeg, &[a]) => match self.as_const(a) {
                Some(bits) => Some(self.constant(bits ^ SIGN)),
                None => self.match_op(a, Op::FNeg).map(|[inner]| inner),
            },
            (Op::FSub, &[a, b]) if self.has_derivatives => {
                // Only the fine derivatives are the same on every host.
                let ([source], [other]) = (self.match_op(a, Op::QuadShuffle)?, self.match_op(b, Op::QuadShuffle)?);
                let along = match (self[a].imm, self[b].imm) {
                    (0xf5, 0xa0) => Op::AlongX,
                    (0xee, 0x44) => Op::AlongY,
                    _ => return None,
                };
                (source == other).then(|| self.op(along, &[source]))
            }
            (Op::FAbs, &[a]) => self.as_const(a).map(|bits| self.constant(bits & !SIGN)),
            (Op::HalfToF, &[a]) => {
                self.as_const(a).map(|bits| self.constant(f16::from_bits(bits as u16).to_f32().to_bits()))
            }
            (Op::Double, &[low, high]) => {
                let ([double], [other]) = (self.match_op(low, Op::Extract)?, self.match_op(high, Op::Extract)?);
                let whole = double == other && (self[low].imm, self[high].imm) == (0, 1);
                (whole && self[double].op.row().result == Class::D).then_some(double)
            }
            _ => None,
        }
    }

    #[inline]
    fn fold_select(&mut self, condition: Value, set: Value, clear: Value) -> Option<Value> {
        if condition == Value::TRUE || set == clear || clear == Value::UNDEF {
            Some(set)
        } else if condition == Value::FALSE || set == Value::UNDEF {
            Some(clear)
        } else if self[set].has(flag::BOOL) {
            let (taken, other) = (self.both(condition, set), self.without(clear, condition));
            Some(self.either(taken, other))
        } else {
            self.match_op(condition, Op::BoolNot).map(|[opposite]| self.select(opposite, clear, set))
        }
    }

    #[inline(always)]
    fn fold_integer(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        match (op, args) {
            // Compilers swap scalar registers, descriptors among them, with three exclusive ors.
            (Op::Xor, &[a, b]) if let Some(other) = self.beside(a, op, b).or_else(|| self.beside(b, op, a)) => {
                Some(other)
            }
            (Op::Not, &[a]) => self.match_op(a, Op::Not).map(|[inner]| inner),
            (Op::UBfe | Op::SBfe, &[a, offset, width]) => self.fold_field(op, a, offset, width),
            (_, &[a, b]) => match self.as_const(b) {
                Some(number) => self.fold_with_constant(op, a, b, number),
                None => self.fold_pair(op, a, b),
            },
            _ => None,
        }
    }

    fn is_negation(&self, value: Value) -> bool {
        matches!(self.match_op(value, Op::Sub), Some([Value::ZERO, _]))
    }

    #[inline(always)]
    fn fold_pair(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        match op {
            Op::And | Op::Or | Op::UMin | Op::UMax | Op::SMin | Op::SMax if a == b => Some(a),
            // In a chain of these, NVIDIA's driver loses a negation.
            Op::SMin | Op::SMax if [a, b].into_iter().any(|value| self.is_negation(value)) => {
                let less = self.slt(a, b);
                Some(if op == Op::SMin { self.select(less, a, b) } else { self.select(less, b, a) })
            }
            Op::Sub | Op::Xor if a == b => Some(Value::ZERO),
            Op::Eq | Op::ULt | Op::SLt if a == b => Some(Value::boolean(op == Op::Eq)),
            Op::Shl | Op::Shr | Op::Sar if a == Value::ZERO => Some(a),
            Op::Sub => self.beside(a, Op::Add, b),
            Op::ULt | Op::SLt => {
                // With the constant second, one bound on the lane number has one name.
                let number = self.as_const(a).filter(|&number| (number as i32) >= 0)?;
                let most = self.possible_bits(b);
                (most < 1 << 16).then(|| {
                    let within = self.ult(b, number + 1);
                    self.negate(within)
                })
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn fold_with_constant(&mut self, op: Op, a: Value, b: Value, number: u32) -> Option<Value> {
        let bits = self.possible_bits(a);
        let inner = self.match_const(a, op);
        Some(match (op, number, inner) {
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::Shr | Op::Sar | Op::UMax, 0, _) => a,
            (Op::Mul | Op::UDiv, 1, _) => a,
            (Op::Mul | Op::UMulHi | Op::SMulHi, 0, _) => b,
            (Op::UMulHi, ..) if bits.checked_mul(number).is_some() => Value::ZERO,
            (Op::Sub, ..) => self.add(a, number.wrapping_neg()),
            (Op::Add, _, Some((x, first))) => self.add(x, first.wrapping_add(number)),
            (Op::Mul, ..) if number.is_power_of_two() => self.shl(a, number.ilog2()),
            (Op::UDiv, ..) if number.is_power_of_two() => self.shr(a, number.ilog2()),
            (Op::UMod, ..) if number.is_power_of_two() => self.and(a, number - 1),
            (Op::And, ..) if bits & !number == 0 => a,
            (Op::And, ..) if bits & number == 0 => Value::ZERO,
            (Op::And, _, Some((x, first))) => self.and(x, first & number),
            (Op::And, ..) => return self.without_unseen_bits(a, number).map(|x| self.and(x, b)),
            (Op::Or, ..) if bits & !number == 0 => b,
            (Op::Xor, u32::MAX, _) => self.not(a),
            (Op::Shl | Op::Shr, ..32, Some((x, first @ ..32))) if first + number < 32 => {
                let count = self.constant(first + number);
                self.op(op, &[x, count])
            }
            (Op::Shr, ..32, _) if bits >> number == 0 => Value::ZERO,
            (Op::Shr, ..32, _) => match self.match_const(a, Op::Shl) {
                Some((x, count @ ..32)) if count >= number => {
                    let kept = self.and(x, u32::MAX >> count);
                    self.shl(kept, count - number)
                }
                _ => return self.without_unseen_bits(a, u32::MAX << number).map(|x| self.shr(x, b)),
            },
            (Op::Sar, ..) if (bits as i32) >= 0 => self.shr(a, b),
            (Op::UMin, ..) if bits <= number => a,
            (Op::ULt, 0, _) => Value::FALSE,
            (Op::ULt, ..) if bits < number => Value::TRUE,
            (Op::SLt, ..) if ((bits | number) as i32) >= 0 => self.ult(a, b),
            (Op::Eq, ..) => return self.fold_equal(a, number),
            _ => return None,
        })
    }

    /// A simpler value that has the same `seen` bits.
    fn without_unseen_bits(&self, value: Value, seen: u32) -> Option<Value> {
        if let Some((x, kept)) = self.match_const(value, Op::And) {
            return (seen & !kept == 0).then_some(x);
        }
        let [x, y] = self.match_op(value, Op::Or)?;
        (self.possible_bits(y) & seen == 0).then_some(x).or((self.possible_bits(x) & seen == 0).then_some(y))
    }

    fn fold_equal(&mut self, a: Value, number: u32) -> Option<Value> {
        if number & !self.possible_bits(a) != 0 {
            return Some(Value::FALSE);
        }
        if let Some([condition, set, clear]) = self.match_op(a, Op::Select)
            && let (Some(set), Some(clear)) = (self.as_const(set), self.as_const(clear))
        {
            return Some(self.select(condition, Value::boolean(set == number), Value::boolean(clear == number)));
        }
        if number == 0 && self[a].op == Op::LaneId {
            return Some(self.ult(a, 1));
        }
        // A VGPR may hold a mask in some lanes only.
        let is_mask = self.lanes == 32 && self[a].has(flag::MASK) && self[a].has(flag::UNIFORM);
        (number == 0 && is_mask).then(|| {
            let any = self.nonzero([a, a]);
            self.negate(any)
        })
    }

    fn fold_field(&mut self, op: Op, a: Value, offset: Value, width: Value) -> Option<Value> {
        let Some(start) = self.as_const(offset) else {
            // NVIDIA's driver can take the wrong bits of a uniform value from a place that is not a constant.
            let moved = self.shr(a, offset);
            return Some(self.op(op, &[moved, Value::ZERO, width]));
        };
        let count = self.as_const(width)?;
        if count == 0 || start >= 32 || count > 32 - start {
            return Some(Value::ZERO);
        }
        let (ones, bits) = (u32::MAX >> (32 - count), self.possible_bits(a) >> start);
        Some(match op {
            Op::SBfe if start + count == 32 => self.sar(a, offset),
            Op::SBfe if bits >> (count - 1) & 1 == 0 => self.ubfe(a, offset, width),
            Op::UBfe if bits & ones == 0 => Value::ZERO,
            Op::UBfe if bits <= ones => self.shr(a, offset),
            Op::UBfe if start == 0 => self.and(a, ones),
            _ => return self.without_unseen_bits(a, ones << start).map(|x| self.op(op, &[x, offset, width])),
        })
    }

    /// The bits that the result of an operation may have set.
    #[inline(always)]
    pub(super) fn bits_of(&self, op: Op, args: &[Value]) -> u32 {
        let bits = |index: usize| self.possible_bits(args[index]);
        let count = |index: usize| self.as_const(args[index]).filter(|&count| count < 32);
        match op {
            Op::And => bits(0) & bits(1),
            Op::Or | Op::Xor | Op::UMax => bits(0) | bits(1),
            Op::Select => bits(1) | bits(2),
            Op::Add => spread(bits(0).checked_add(bits(1)), (bits(0) | bits(1)).trailing_zeros()),
            Op::Sub => spread(None, (bits(0) | bits(1)).trailing_zeros()),
            Op::Mul => spread(bits(0).checked_mul(bits(1)), bits(0).trailing_zeros() + bits(1).trailing_zeros()),
            Op::UMin => smear(bits(0).min(bits(1))) & (bits(0) | bits(1)),
            Op::UDiv => smear(bits(0)),
            Op::UMod => smear(bits(1)),
            Op::Shl => count(1).map_or(spread(None, bits(0).trailing_zeros()), |count| bits(0) << count),
            Op::Shr => count(1).map_or(smear(bits(0)), |count| bits(0) >> count),
            Op::UBfe => count(2).map_or(u32::MAX, |width| (1 << width) - 1),
            Op::BitCount => 63,
            Op::FToHalf => 0xffff,
            Op::LaneId => self.lanes - 1,
            Op::Pushed | Op::ReadLane | Op::Shuffle | Op::QuadShuffle => bits(0),
            Op::ReadFirst => bits(1),
            _ => u32::MAX,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_exclusive_ors_swap() {
        let mut b = Builder::default();
        b.reset(64, 1, 0);
        let (descriptor, computed) = (b.op_with(Op::Register, 0, &[]), b.op(Op::GroupId, &[]));
        let mixed = b.xor(descriptor, computed);
        let second = b.xor(mixed, computed);
        assert_eq!([second, b.xor(mixed, second)], [descriptor, computed]);
    }
}
