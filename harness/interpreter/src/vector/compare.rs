//! Compares. Their names spell out the condition and the type.

use std::cmp::Ordering;

use super::Lane;
use crate::float::is_signalling;

/// Whether a condition such as `nge` holds for operands in this order, which is `None` if one is a NaN.
pub fn holds(condition: &str, order: Option<Ordering>) -> Option<bool> {
    use Ordering::{Equal, Greater, Less};
    Some(match condition {
        "f" => false,
        "t" | "tru" => true,
        "o" => order.is_some(),
        "u" => order.is_none(),
        "lt" => order == Some(Less),
        "eq" => order == Some(Equal),
        "gt" => order == Some(Greater),
        "le" => matches!(order, Some(Less | Equal)),
        "ge" => matches!(order, Some(Greater | Equal)),
        "lg" | "ne" => matches!(order, Some(Less | Greater)),
        _ => !holds(condition.strip_prefix('n')?, order)?,
    })
}

/// A vector compare. The signalling forms differ only in the exceptions that they raise.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub writes_exec: bool,
    condition: &'static str,
    /// `f`, `i` or `u`.
    domain: char,
}

impl Comparison {
    pub fn parse(name: &'static str) -> Option<Self> {
        let mut parts = name.strip_prefix("v_cmp")?.split('_');
        let (variant, condition, domain) = (parts.next()?, parts.next()?, parts.next()?.chars().next()?);
        Some(Self { writes_exec: variant.ends_with('x'), condition, domain })
    }

    pub fn test(self, lane: &Lane) -> Option<bool> {
        let order = match self.domain {
            _ if self.condition == "class" => return Some(lane.unsigned(1) >> class(lane) & 1 != 0),
            'f' => lane.float(0).partial_cmp(&lane.float(1)),
            'i' => Some(lane.signed(0).cmp(&lane.signed(1))),
            _ => Some(lane.unsigned(0).cmp(&lane.unsigned(1))),
        };
        holds(self.condition, order)
    }
}

/// The two NaNs, then from negative infinity to positive infinity.
fn class(lane: &Lane) -> u32 {
    let value = lane.unflushed(0);
    let distance_from_zero = match value {
        _ if value.is_nan() => return u32::from(!is_signalling(value)),
        0.0 => 0,
        _ if lane.format(0).is_denormal(value) => 1,
        _ if value.is_finite() => 2,
        _ => 3,
    };
    if value.is_sign_negative() { 5 - distance_from_zero } else { 6 + distance_from_zero }
}
