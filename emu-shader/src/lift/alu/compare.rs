//! Compares and class tests.

use emu_isa::{Condition, NumberKind, Operand, Type, sreg};

use super::Context;
use super::bits::Pair;
use super::floats::{Floats, Format};
use crate::error::{Result, unsupported};
use crate::ir::{Builder, Op, Value};
use crate::lift::Lifter;

/// An integer compare as "equal" or "less": whether the sources swap, and whether the answer is inverted.
fn ordering(condition: Condition) -> (bool, bool) {
    use Condition::*;
    (matches!(condition, Gt | Le), matches!(condition, Lg | Le | Ge))
}

impl Builder {
    #[inline]
    pub(super) fn compare_integers(&mut self, condition: Condition, signed: bool, a: Value, b: Value) -> Value {
        self.compare_with(condition, [a, b], |b, [x, y]| b.eq(x, y), |b, [x, y]| b.less(x, y, signed))
    }

    #[inline]
    fn compare_with<T>(
        &mut self,
        condition: Condition,
        [a, b]: [T; 2],
        equal: impl FnOnce(&mut Self, [T; 2]) -> Value,
        less: impl FnOnce(&mut Self, [T; 2]) -> Value,
    ) -> Value {
        let (swapped, inverted) = ordering(condition);
        let holds = match condition {
            Condition::F | Condition::Tru => return Value::boolean(condition == Condition::Tru),
            Condition::Eq | Condition::Lg => equal(self, [a, b]),
            _ => less(self, if swapped { [b, a] } else { [a, b] }),
        };
        if inverted { self.negate(holds) } else { holds }
    }

    pub(super) fn equal64(&mut self, [a, b]: [Pair; 2]) -> Value {
        let [low, high] = [0, 1].map(|half| self.eq(a[half], b[half]));
        self.both(low, high)
    }

    /// Whether a float is of one of the classes in a mask: two NaNs, then eight from -infinity to +infinity.
    pub(super) fn is_of_class(&mut self, format: Format, bits: Pair, mask: Value) -> Value {
        let (infinity, least) = (format.infinity(), format.least_normal());
        // Where each size starts: zero, denormal, normal, infinite, signalling and quiet.
        let starts = [0, 1, least, infinity, infinity + 1, infinity + least / 2];
        let classes = [[6, 7, 8, 9, 0, 1], [5, 4, 3, 2, 0, 1]];
        let (size, sign) = (self.magnitude(format, bits), self.and(bits[1], format.sign()));
        let positive = self.eq(sign, 0);
        if let Some(mask) = self.as_const(mask) {
            let [if_positive, if_negative] = classes.map(|classes| {
                let wanted = classes.map(|class| mask >> class & 1 != 0);
                (1..6).filter(|&step| wanted[step] != wanted[step - 1]).fold(
                    Value::boolean(wanted[5]),
                    |holds, step| {
                        let below = self.ult(size, starts[step]);
                        self.differ(holds, below)
                    },
                )
            });
            return self.select(positive, if_positive, if_negative);
        }
        let [if_positive, if_negative] =
            classes.map(|classes| classes.into_iter().rev().fold(0, |digits, class| digits << 4 | class));
        let digits = self.select(positive, if_positive, if_negative);
        let offset = (1..6).rev().fold(self.constant(20), |offset, step| {
            let below = self.ult(size, starts[step]);
            self.select(below, 4 * (step as u32 - 1), offset)
        });
        let class = self.ubfe(digits, offset, 4);
        let bit = self.ubfe(mask, class, 1);
        self.ne(bit, 0)
    }
}

impl Floats<'_> {
    #[inline]
    fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        use Condition::*;
        let holds = match condition {
            Lt | Nlt => self.lt(a, b),
            Gt | Ngt => self.lt(b, a),
            Le | Nle => self.le(a, b),
            Ge | Nge => self.le(b, a),
            Eq | Neq => self.eq(a, b),
            Lg | Nlg => self.op(Op::FLg, &[a, b]),
            O | U => self.any_nan(&[a, b]),
            F | Tru | Class => Value::FALSE,
        };
        if matches!(condition, O | Nge | Nlg | Ngt | Nle | Neq | Nlt | Tru) { self.b.negate(holds) } else { holds }
    }
}

impl Lifter<'_, '_> {
    pub(super) fn vector_compare(&mut self, context: &Context) -> Result {
        let comparison = self.inst.op.comparison().ok_or_else(|| unsupported("this instruction"))?;
        let ([ty, second_type, ..], condition) = (self.inst.op.signature().src, comparison.condition);
        let signed = comparison.kind == NumberKind::Signed;
        let holds = match ty {
            _ if condition == Condition::Class => {
                let (bits, mask) = (self.source_pair(context, 0, ty), self.source(context, 1, second_type));
                self.b.is_of_class(Format::of(ty), bits, mask)
            }
            Type::F16 | Type::F32 | Type::F64 => {
                self.enter_format(Format::of(ty))?;
                let [a, b] = [0, 1].map(|index| self.float_source(context, index, ty));
                self.floats(Format::of(ty)).compare(condition, a, b)
            }
            Type::B64 | Type::I64 => {
                let pairs = [0, 1].map(|index| self.source_pair(context, index, ty));
                self.b.compare_with(condition, pairs, Builder::equal64, |b, [x, y]| b.less64(x, y, signed))
            }
            _ => {
                let [a, b] = [0, 1].map(|index| {
                    let value = self.source_bits(context, index, ty);
                    if ty == Type::B16 { self.b.part(value, 0, 16, signed) } else { value }
                });
                self.b.compare_integers(condition, signed, a, b)
            }
        };
        self.write_vector_mask(self.inst.dst, holds);
        if comparison.writes_exec {
            self.write_vector_mask(Operand::Sgpr(sreg::EXEC_LO), holds);
        }
        Ok(())
    }
}
