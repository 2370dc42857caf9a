//! Scalar ALU and program control instructions.

use std::fmt;

use super::Printer;
use super::listing::Label;
use crate::op::Role;
use crate::{Family, Op, Operand};

impl Printer<'_> {
    pub(super) fn scalar(&mut self, label: Option<Label>) -> fmt::Result {
        let inst = self.inst;
        self.mnemonic("")?;
        if !matches!(inst.op.family(), Family::Sopk | Family::Sopp) {
            self.results()?;
            return self.sources(0..2);
        }
        if inst.op.row().role == Role::HardwareRegister {
            self.results()?;
            self.hardware_register()?;
            return if inst.src[0] == Operand::Literal {
                self.item(format_args!("{:#x}", inst.literal))
            } else {
                self.sources(0..1)
            };
        }
        if inst.dst == Operand::None { self.sources(0..1) } else { self.results() }?;
        match (inst.op, inst.op.row().role, label) {
            (_, _, Some(label)) => self.item(label),
            (_, Role::NoImmediate, _) => Ok(()),
            (Op::s_endpgm, ..) if inst.literal == 0 => Ok(()),
            (Op::s_waitcnt, ..) => self.wait_counts(),
            (Op::s_sendmsg | Op::s_sendmsghalt, ..) => self.message(),
            (op, role, _) if role == Role::Branch || (op.family() == Family::Sopp && inst.literal <= 64) => {
                self.item(inst.literal)
            }
            _ => self.item(format_args!("{:#x}", inst.literal)),
        }
    }

    fn hardware_register(&mut self) -> fmt::Result {
        const NAMES: [&str; 7] = ["MODE", "STATUS", "TRAPSTS", "HW_ID", "GPR_ALLOC", "LDS_ALLOC", "IB_STS"];
        let field = self.inst.hwreg;
        let (id, offset, size) = (usize::from(field & 63), field >> 6 & 31, (field >> 11) + 1);
        match (id, self.isa.is_rdna()) {
            (1..=3 | 5..=7, _) | (4, false) => self.item(format_args!("hwreg(HW_REG_{}", NAMES[id - 1])),
            (20, true) => self.item("hwreg(HW_REG_FLAT_SCR_LO"),
            (21, true) => self.item("hwreg(HW_REG_FLAT_SCR_HI"),
            _ => self.item(format_args!("hwreg({id}")),
        }?;
        if (offset, size) != (0, 32) {
            write!(self.out, ", {offset}, {size}")?;
        }
        self.out.write_str(")")
    }

    fn wait_counts(&mut self) -> fmt::Result {
        let value = self.inst.literal;
        let (used, most_vector, most_scalar) = if self.isa.is_rdna() { (0xff7f, 63, 63) } else { (0x0f7f, 15, 15) };
        if value & !used != 0 {
            return self.item(format_args!("{value:#x}"));
        }
        let counters = [
            ("vmcnt", value & 15 | value >> 14 << 4, most_vector),
            ("expcnt", value >> 4 & 7, 7),
            ("lgkmcnt", value >> 8 & 63, most_scalar),
        ];
        let mut waiting = counters.into_iter().filter(|(_, count, most)| count != most || value == used);
        waiting.try_for_each(|(name, count, _)| write!(self.out, " {name}({count})"))
    }

    fn message(&mut self) -> fmt::Result {
        const OPERATIONS: [&str; 3] = ["CUT", "EMIT", "EMIT_CUT"];
        let value = self.inst.literal as usize;
        match (value & !0x330, value >> 4 & 3, value >> 8) {
            (1, 0, 0) => self.item("sendmsg(MSG_INTERRUPT)"),
            (3, 0, 0) => self.item("sendmsg(MSG_GS_DONE, GS_OP_NOP)"),
            (9, 0, 0) if self.isa.is_rdna() => self.item("sendmsg(MSG_GS_ALLOC_REQ)"),
            (message @ (2 | 3), operation @ 1.., stream) => {
                let done = if message == 3 { "_DONE" } else { "" };
                self.item(format_args!("sendmsg(MSG_GS{done}, GS_OP_{}, {stream})", OPERATIONS[operation - 1]))
            }
            _ => self.item(format_args!("{value:#x}")),
        }
    }
}
