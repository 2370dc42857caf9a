//! The value of an integer operation. The constant folder and the binding plan share it.

use super::Op;

/// The result of `op`, if it is one that the CPU computes. Booleans are 0 and 1.
#[inline(always)]
pub fn evaluate(op: Op, [a, b, c]: [u32; 3]) -> Option<u32> {
    let (signed_a, signed_b) = (a as i32, b as i32);
    Some(match op {
        Op::Select if a != 0 => b,
        Op::Select => c,
        Op::Pushed => a,
        Op::And | Op::BoolAnd => a & b,
        Op::Or | Op::BoolOr => a | b,
        Op::Xor | Op::BoolXor => a ^ b,
        Op::BoolNot => a ^ 1,
        Op::Not => !a,
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::UMulHi => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        Op::SMulHi => ((i64::from(signed_a) * i64::from(signed_b)) >> 32) as u32,
        Op::UDiv => a.checked_div(b).unwrap_or(0),
        Op::UMod => a.checked_rem(b).unwrap_or(0),
        Op::Shl => a.wrapping_shl(b),
        Op::Shr => a.wrapping_shr(b),
        Op::Sar => signed_a.wrapping_shr(b) as u32,
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SMin => signed_a.min(signed_b) as u32,
        Op::SMax => signed_a.max(signed_b) as u32,
        Op::UBfe | Op::SBfe if c == 0 => 0,
        Op::UBfe => field_on_top(a, b, c).wrapping_shr(c.wrapping_neg()),
        Op::SBfe => (field_on_top(a, b, c) as i32).wrapping_shr(c.wrapping_neg()) as u32,
        Op::BitCount => a.count_ones(),
        Op::BitReverse => a.reverse_bits(),
        Op::FindLsb if a == 0 => u32::MAX,
        Op::FindLsb => a.trailing_zeros(),
        Op::FindMsb => 31u32.wrapping_sub(a.leading_zeros()),
        Op::Eq => (a == b).into(),
        Op::ULt => (a < b).into(),
        Op::SLt => (signed_a < signed_b).into(),
        _ => return None,
    })
}

fn field_on_top(value: u32, offset: u32, width: u32) -> u32 {
    value.wrapping_shl(offset.wrapping_add(width).wrapping_neg())
}

/// The greatest common divisor: the step of a sum of multiples of two steps.
pub fn gcd(mut a: u32, mut b: u32) -> u32 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
