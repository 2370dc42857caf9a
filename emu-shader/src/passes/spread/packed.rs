//! Booleans held as one integer in each invocation, with a bit for each lane that it carries.
//!
//! LLVM keeps hundreds of masks alive through deep control flow. A phi for each lane of each takes drivers minutes.

use smallvec::SmallVec;

use super::{Copies, Spreader};
use crate::ir::{Block, Function, Merge, Op, Value, flag};

/// Up to this many phis of masks, counting each carried lane, booleans make better code.
const FEW_PHIS: usize = 64;

pub(super) fn is_worthwhile(function: &Function, filled: u32, may_hold: impl Fn(Value, u32) -> bool) -> bool {
    let masks = function.phis.iter().filter(|&&phi| is_mask(function, phi));
    filled <= u32::BITS && masks.map(|&phi| (0..filled).filter(|&k| may_hold(phi, k)).count()).sum::<usize>() > FEW_PHIS
}

pub(super) fn is_mask(function: &Function, value: Value) -> bool {
    function[value].flags & (flag::BOOL | flag::UNIFORM) == flag::BOOL
}

impl Spreader<'_> {
    /// Packs a phi of masks, and logic on what is packed. Says whether the value is one of these.
    pub(super) fn pack(&mut self, value: Value) -> bool {
        if !is_mask(self.b, value) || self.spread.wide[value.index()] {
            return false;
        }
        let inst = self.b[value];
        let op = match inst.op {
            Op::Phi => Op::Phi,
            _ if !self.b.args(value).iter().any(|&arg| self.is_packed(arg)) => return false,
            Op::BoolAnd => Op::And,
            Op::BoolOr => Op::Or,
            Op::BoolXor | Op::BoolNot => Op::Xor,
            _ => return false,
        };
        let word = if op == Op::Phi {
            self.packed_phi(value, inst.block)
        } else {
            let second = self.b.args(value).get(1).copied().unwrap_or(Value::TRUE);
            let words = [self.b.arg(value, 0), second].map(|arg| self.word(arg));
            self.b.op(op, &words)
        };
        self.spread.copies_of[value.index()] = Copies::Packed(word);
        true
    }

    fn packed_phi(&mut self, phi: Value, block: Block) -> Value {
        let is_loop = matches!(self.b[block].merge, Merge::Loop(_));
        let edges = if is_loop { 1 } else { self.b.args(phi).len() };
        let words: SmallVec<[Value; 4]> = (0..edges).map(|edge| self.on_edge(phi, edge, Self::word)).collect();
        let word = if is_loop { self.b.loop_phi(words[0], false) } else { self.b.phi(&words) };
        let may_hold = (0..self.filled).filter(|&k| self.spread.reach.includes(phi, k, self.waves.width));
        self.b.bounded(word, may_hold.fold(0, |bits, k| bits | 1 << k))
    }

    pub(super) fn is_packed(&self, value: Value) -> bool {
        matches!(self.spread.copies_of[value.index()], Copies::Packed(_))
    }

    /// A boolean in the lanes that were launched, packed.
    pub(super) fn word(&mut self, boolean: Value) -> Value {
        if let Copies::Packed(word) = self.spread.copies_of[boolean.index()] {
            return word;
        } else if boolean == Value::UNDEF {
            return Value::ZERO;
        } else if self.b[boolean].has(flag::UNIFORM) {
            let holds = self.copy(boolean, 0);
            return self.b.select(holds, u32::MAX >> (u32::BITS - self.filled), 0);
        }
        (0..self.filled).fold(Value::ZERO, |word, k| {
            let holds = self.copy(boolean, k);
            let bit = self.b.select(holds, 1 << k, 0);
            self.b.or(word, bit)
        })
    }

    /// Whether any of these bits of a packed boolean is set.
    pub(super) fn unpack(&mut self, word: Value, bits: u32) -> Value {
        let kept = self.b.and(word, bits);
        self.b.ne(kept, 0)
    }
}
