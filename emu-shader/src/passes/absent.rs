//! What each boolean is in the lanes that a partly filled wave leaves empty.

use super::Schedule;
use crate::ir::{Builder, Function, Op, Value, flag};
use crate::stage::Shape;

/// The values that a boolean may have: bit 0 for false, bit 1 for true.
type May = u8;
const FALSE: May = 1;
const TRUE: May = 2;
const EITHER: May = 3;

#[derive(Default)]
pub struct Absent {
    /// Empty if every lane is filled.
    may: Vec<May>,
    booleans: Vec<Value>,
}

impl Absent {
    pub fn run(&mut self, b: &mut Builder, schedule: &Schedule, shape: Shape) {
        self.may.clear();
        let present = b.present();
        if present == Value::TRUE {
            return;
        }
        self.may.resize(b.value_count(), 0);
        self.may[..3].copy_from_slice(&[FALSE, FALSE, TRUE]);
        self.booleans.clear();
        for &value in &schedule.notable.values {
            if !b[value].has(flag::BOOL) {
                continue;
            } else if b.within(value, present) {
                self.may[value.index()] = FALSE;
            } else {
                self.booleans.push(value);
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &value in &self.booleans {
                let may = self.step(b, value, shape, present);
                changed |= std::mem::replace(&mut self.may[value.index()], may) != may && !b.phis.is_empty();
            }
        }
    }

    fn step(&self, function: &Function, value: Value, shape: Shape, present: Value) -> May {
        let arg = |index| self.may[function.arg(value, index).index()];
        let filled = function.match_const(present, Op::ULt);
        match function[value].op {
            Op::BoolAnd => (arg(0) | arg(1)) & FALSE | arg(0) & arg(1) & TRUE,
            Op::BoolOr => (arg(0) | arg(1)) & TRUE | arg(0) & arg(1) & FALSE,
            Op::BoolNot => opposite(arg(0)),
            Op::BoolXor => May::from(arg(0) & arg(1) != 0) | May::from(arg(0) & opposite(arg(1)) != 0) << 1,
            Op::QuadAny if shape == Shape::Quad && arg(0) != EITHER => arg(0),
            Op::Phi => function.args(value).iter().fold(0, |may, arg| may | self.may[arg.index()]),
            Op::ULt => match (function.match_const(value, Op::ULt), filled) {
                (Some((index, count)), Some((same, filled))) if index == same && count <= filled => FALSE,
                _ => EITHER,
            },
            _ => EITHER,
        }
    }

    /// The value of a boolean in every empty lane, if it has one.
    #[inline]
    pub fn value(&self, boolean: Value) -> Option<bool> {
        match self.may.get(boolean.index()) {
            Some(&FALSE) => Some(false),
            Some(&TRUE) => Some(true),
            _ => None,
        }
    }

    /// Whether a mask holds in no empty lane.
    #[inline]
    pub fn excludes(&self, mask: Value) -> bool {
        self.may.get(mask.index()).is_none_or(|may| may & TRUE == 0)
    }
}

fn opposite(may: May) -> May {
    (may >> 1 | may << 1) & EITHER
}
