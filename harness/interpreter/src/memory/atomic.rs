//! The read-modify-write operations.

use crate::float::{Format, Rounding, is_signalling};
use crate::{ones, signed};

/// One operation, on 4 or 8 bytes.
#[derive(Clone, Copy)]
pub struct Atomic {
    /// As in the names of the buffer atomics, or of the DS ones that have no counterpart.
    name: &'static str,
    pub size: usize,
}

impl Atomic {
    pub fn new(name: &'static str, size: usize) -> Option<Self> {
        let atomic = Self { name, size };
        atomic.try_apply(0, 0, 0).map(|_| atomic)
    }

    /// From the end of a name, such as `umin_x2`.
    pub fn parse(suffix: &'static str) -> Option<Self> {
        suffix.strip_suffix("_x2").map_or(Self::new(suffix, 4), |name| Self::new(name, 8))
    }

    /// The new contents of memory. `second` is the value to compare with, or a DS operation's second operand.
    pub fn apply(self, old: u64, data: u64, second: u64) -> u64 {
        self.try_apply(old, data, second).unwrap_or(old) & ones(8 * self.size as u32)
    }

    fn try_apply(self, old: u64, data: u64, second: u64) -> Option<u64> {
        let width = 8 * self.size as u32;
        let format = Format::of_width(width);
        let [old_real, data_real, second_real] = [old, data, second].map(|bits| format.decode(bits));
        let data_if = |condition: bool| if condition { data } else { old };
        let extreme = |order| match [old, data].into_iter().find(|&bits| is_signalling(format.decode(bits))) {
            Some(nan) => nan | 1 << (format.fraction - 1),
            None => data_if(old_real.is_nan() || (!data_real.is_nan() && data_real.total_cmp(&old_real) == order)),
        };
        Some(match self.name {
            "swap" => data,
            "cmpswap" => data_if(old == second),
            "fcmpswap" => data_if(old_real == second_real),
            "add" => old.wrapping_add(data),
            "sub" => old.wrapping_sub(data),
            "rsub" => data.wrapping_sub(old),
            "csub" => old.saturating_sub(data),
            "fadd" => format.encode(format.fused([old_real, 1.0, data_real], 0, Rounding::Nearest), Rounding::Nearest),
            "umin" => old.min(data),
            "umax" => old.max(data),
            "smin" => data_if(signed(data, width) < signed(old, width)),
            "smax" => data_if(signed(data, width) > signed(old, width)),
            "fmin" => extreme(std::cmp::Ordering::Less),
            "fmax" => extreme(std::cmp::Ordering::Greater),
            "and" => old & data,
            "or" => old | data,
            "xor" => old ^ data,
            "mskor" => old & !data | second,
            "inc" if old >= data => 0,
            "inc" => old + 1,
            "dec" if old == 0 || old > data => data,
            "dec" => old - 1,
            "wrap" => old.checked_sub(data).unwrap_or(old.wrapping_add(second)),
            // Each dword is written, without its top bit, if that bit is set.
            "condxchg32" => {
                let taken = (data >> 31 & 0x1_0000_0001) * ones(32);
                old & !taken | data & taken & 0x7fff_ffff_7fff_ffff
            }
            _ => return None,
        })
    }
}
