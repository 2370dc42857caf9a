//! A reduction or scan of a wave, from those of the host's subgroup or quad.

use emu_spirv::spv::GroupOperation;

use super::Spreader;
use crate::ir::{Combiner, Op, Reduction, Value};
use crate::stage::Shape;

impl Spreader<'_> {
    pub(super) fn reduce(&mut self, source: Value, reduction: Reduction, k: u32) -> Value {
        let Reduction { combiner, lanes } = reduction;
        let identity = self.b.constant(combiner.identity());
        let whole_copies = if lanes == GroupOperation::Reduce { self.waves.carried } else { k };
        let carried = (0..whole_copies).fold(identity, |others, copy| {
            let own = self.copy(source, copy);
            self.combine(combiner, others, own)
        });
        let whole = self.among_invocations(carried, Reduction { lanes: GroupOperation::Reduce, ..reduction });
        if lanes == GroupOperation::Reduce {
            return whole;
        }
        let own = self.copy(source, k);
        let own = self.among_invocations(own, reduction);
        self.combine(combiner, whole, own)
    }

    fn combine(&mut self, combiner: Combiner, left: Value, right: Value) -> Value {
        match [left, right].map(|value| self.b.as_const(value) == Some(combiner.identity())) {
            [true, _] => right,
            [_, true] => left,
            _ => self.b.op(combiner.op(), &[left, right]),
        }
    }

    /// A quad has no scans.
    fn among_invocations(&mut self, own: Value, reduction @ Reduction { combiner, lanes }: Reduction) -> Value {
        let identity = self.b.constant(combiner.identity());
        if own == identity || self.waves.width == 1 {
            return if lanes == GroupOperation::ExclusiveScan { identity } else { own };
        } else if self.waves.shape == Shape::Quad {
            return [0xb1, 0x4e].into_iter().fold(own, |own, swap| {
                let others = self.b.op_with(Op::QuadShuffle, swap, &[own]);
                self.combine(combiner, own, others)
            });
        }
        let in_wave = self.in_wave(Value::TRUE);
        let own = self.b.select(in_wave, own, identity);
        self.b.op_with(
            if lanes == GroupOperation::Reduce { Op::HostReduce } else { Op::HostScan },
            reduction.encode(),
            &[own],
        )
    }
}
