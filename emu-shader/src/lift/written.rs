//! The registers that code names as results, which are those that get a phi at the header of its loop.

use emu_isa::{Fields, Operand, Type, sreg};

use super::masks::writes_exec;
use super::{Lifter, Reg};
use crate::flow::Node;

#[derive(Clone, Copy, Default)]
pub(super) struct RegSet([u64; Reg::COUNT.div_ceil(64)]);

impl RegSet {
    pub fn insert(&mut self, register: Reg) {
        self.0[usize::from(register.0) / 64] |= 1 << (register.0 % 64);
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }

    pub fn iter(self) -> impl Iterator<Item = Reg> {
        (0..).step_by(64).zip(self.0).flat_map(|(base, word)| {
            let rest = std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
            rest.take_while(|&word| word != 0).map(move |word| Reg(base + word.trailing_zeros() as u16))
        })
    }
}

impl Lifter<'_, '_> {
    /// The registers that a node's instructions name as results.
    pub(super) fn named_results(&self, node: &Node, written: &mut RegSet) {
        written.insert(Reg::SCC);
        node.steer.inspect(|&(steer, _)| written.insert(Reg::steer(steer)));
        for decoded in &self.discovery.insts[node.code.start as usize..node.code.end as usize] {
            let (inst, signature) = (&decoded.inst, decoded.inst.op.signature());
            if let (Operand::Vgpr(only), Type::B32 | Type::F32, Operand::None, Fields::Vector(_)) =
                (inst.dst, signature.dst, inst.sdst, inst.fields)
            {
                written.insert(Reg::vgpr(only.into()));
                continue;
            }
            let widths = inst.widths(self.isa, self.program.wave);
            for (operand, width) in [(inst.dst, widths.dst), (inst.sdst, widths.sdst)] {
                let mut insert = |first: u8, register: fn(u32) -> Reg| {
                    (0..width).for_each(|index| written.insert(register(u32::from(first) + u32::from(index))));
                };
                match operand {
                    Operand::Vgpr(first) => insert(first, Reg::vgpr),
                    Operand::Sgpr(sreg::EXEC_LO | sreg::EXEC_HI) => written.insert(Reg::EXEC),
                    Operand::Sgpr(first) => insert(first, Reg::sgpr),
                    _ => {}
                }
            }
            if writes_exec(inst.op) {
                written.insert(Reg::EXEC);
            }
        }
    }
}
