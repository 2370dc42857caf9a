//! Carries and SCC are mostly overwritten unread. A look at the next instructions is cheaper than making them.

use emu_isa::{Family, Inst, Op as Guest, Operand, sreg};

use crate::ir::Value;
use crate::lift::{Lifter, Reg};

const VCC: Operand = Operand::Sgpr(sreg::VCC_LO);
/// The most instructions that are looked at.
const REACH: usize = 8;

fn is_vector(inst: &Inst) -> bool {
    matches!(inst.op.family(), Family::Vop1 | Family::Vop2 | Family::Vopc | Family::Vop3 | Family::Vop3p)
}

impl Lifter<'_, '_> {
    /// Whether an instruction later in the block `overwrites`, with only `harmless` ones up to it.
    #[inline]
    fn comes_first(&self, overwrites: impl Fn(&Inst) -> bool, harmless: impl Fn(&Inst) -> bool) -> bool {
        let following =
            self.discovery.insts.get(self.b.origin as usize + 1..self.code_end as usize).unwrap_or_default();
        let mut insts = following.iter().take(REACH).map(|decoded| &decoded.inst);
        insts.find(|inst| !harmless(inst) || overwrites(inst)).is_some_and(harmless)
    }

    pub(super) fn is_carry_overwritten(&self) -> bool {
        let reads_vcc = |source: &Operand| matches!(source, Operand::Sgpr(104..=sreg::VCC_HI) | Operand::Vccz);
        self.inst.sdst == VCC
            && self.get(Reg::VSKIP) == Value::FALSE
            && self.comes_first(
                |inst| inst.sdst == VCC || inst.dst == VCC && inst.op.comparison().is_some(),
                |inst| (is_vector(inst) || inst.op == Guest::s_waitcnt) && !inst.src.iter().any(reads_vcc),
            )
    }

    pub(super) fn is_scc_overwritten(&self) -> bool {
        use Guest::*;
        let overwrites = |inst: &Inst| {
            matches!(inst.op, s_add_u32 | s_add_i32 | s_sub_i32 | s_lshl_b32 | s_lshr_b32 | s_bfe_u32)
                || matches!(inst.op, s_and_b32 | s_or_b32 | s_and_b64 | s_or_b64 | s_andn2_b32 | s_andn2_b64)
                || inst.op.family() == Family::Sopc && inst.op != s_setvskip
        };
        self.comes_first(overwrites, |inst| {
            let leaves_scc = is_vector(inst) || matches!(inst.op, s_mov_b32 | s_mov_b64 | s_mul_i32 | s_waitcnt);
            (leaves_scc || overwrites(inst)) && !inst.src.contains(&Operand::Scc)
        })
    }
}
