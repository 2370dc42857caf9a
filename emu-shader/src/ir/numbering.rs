//! The table that finds a pure value by its operation and operands.

use super::{Function, HELD, Op, Value};

/// Open addressing. An entry is a value's number plus `base`, so raising `base` empties the table at no cost.
#[derive(Default)]
pub(super) struct Numbering {
    entries: Vec<u32>,
    /// One less than the number of entries in use, a power of two.
    mask: usize,
    base: u32,
    /// How many more values fit.
    room: usize,
}

impl Numbering {
    /// Empties the table, whose values were all below `count`, and makes room for `values`.
    pub fn reset(&mut self, count: usize, values: usize) {
        let len = (2 * values).next_power_of_two();
        self.base += count as u32 + 1;
        if self.base > u32::MAX / 2 {
            self.entries.clear();
            self.base = 1;
        }
        self.entries.resize(len.max(self.entries.len()), 0);
        (self.mask, self.room) = (len - 1, len / 2);
    }

    /// The value that is this operation, or `UNDEF`, and its place in the table.
    #[inline(always)]
    pub fn find(&self, function: &Function, op: Op, imm: u32, args: &[Value]) -> (usize, Value) {
        let mix = |hash: u64, word: u32| (hash ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        let mut place = args.iter().fold(mix((op as u64) << 32, imm), |hash, arg| mix(hash, arg.0)) as usize;
        loop {
            place &= self.mask;
            let Some(value) = self.entries[place].checked_sub(self.base).map(Value) else {
                return (place, Value::UNDEF);
            };
            let inst = &function[value];
            if inst.op == op && inst.imm == imm && usize::from(inst.count) == args.len() {
                let own = if args.len() <= HELD { &inst.held[..args.len()] } else { function.args(value) };
                if own.iter().zip(args).all(|(own, arg)| own == arg) {
                    return (place, value);
                }
            }
            place += 1;
        }
    }

    /// Enters a value at the place that [`Self::find`] gave.
    #[inline(always)]
    pub fn enter(&mut self, function: &Function, place: usize, value: Value) {
        self.entries[place] = self.base + value.0;
        self.room -= 1;
        if self.room == 0 {
            self.grow(function);
        }
    }

    #[cold]
    fn grow(&mut self, function: &Function) {
        let entries = self.entries[..=self.mask].iter();
        let values: Vec<_> = entries.filter_map(|entry| entry.checked_sub(self.base)).map(Value).collect();
        self.reset(function.value_count(), 2 * (self.mask + 1));
        for value in values {
            let (place, _) = self.find(function, function[value].op, function[value].imm, function.args(value));
            self.enter(function, place, value);
        }
    }
}
