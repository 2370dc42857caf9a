//! Vector ALU and interpolation instructions.

use std::fmt;

use super::operand::{could_be_inline, number};
use super::{Printer, joined};
use crate::op::Role;
use crate::{Dpp16, Family, Form, Inst, Interp, Op, Operand, Sdwa, Type, Vector};

const SELECTS: [&str; 8] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD", "INVALID"];

impl Printer<'_> {
    pub(super) fn vector(&mut self, vector: Vector) -> fmt::Result {
        let (op, role) = (self.inst.op, self.inst.op.row().role);
        let packed = op.family() == Family::Vop3p;
        let count = op.named_sources();
        self.mnemonic(self.suffix(vector.form))?;
        self.results()?;
        let on_sources = match (packed, role) {
            (true, Role::Mix) => Vector { abs: vector.neg_hi, ..vector },
            (true, _) => Vector::default(),
            (false, _) => vector,
        };
        (0..count).try_for_each(|index| self.modified_source(index, on_sources))?;
        if packed {
            self.bit_list("op_sel", vector.op_sel, count, 0)?;
            self.bit_list("op_sel_hi", vector.op_sel_hi, count, if role == Role::Mix { 0 } else { 0b111 })?;
            if role != Role::Mix {
                self.bit_list("neg_lo", vector.neg, count, 0)?;
                self.bit_list("neg_hi", vector.neg_hi, count, 0)?;
            }
        } else if role == Role::PermuteLanes {
            self.bit_list("op_sel", vector.op_sel, 2, 0)?;
        } else {
            let result_after_sources = vector.op_sel & ((1 << count) - 1) | (vector.op_sel >> 3) << count;
            self.bit_list("op_sel", result_after_sources, count + 1, 0)?;
        }
        self.output_modifiers(vector)?;
        match vector.form {
            Form::Short | Form::Long => Ok(()),
            Form::Sdwa(_) if count == 0 => Ok(()),
            Form::Sdwa(sdwa) => self.sdwa(sdwa),
            Form::Dpp16(dpp) => self.dpp16(dpp),
            Form::Dpp8(dpp) => {
                write!(self.out, " dpp8:[{}]", joined((0..8).map(|lane| dpp.selects >> (3 * lane) & 7), ","))?;
                self.nonzero("fi", dpp.fetch_inactive)
            }
        }
    }

    /// A suffix tells the forms of an opcode apart, so one with a single form has none.
    fn suffix(&self, form: Form) -> &'static str {
        let op = self.inst.op;
        let is_short = !matches!(op.encoding(self.isa), Some((Family::Vop3 | Family::Vop3p, _)));
        let is_plain = !matches!(op.row().role, Role::ReadLane | Role::WriteLane | Role::Swap)
            && op.signature().dst != Type::None
            && op != Op::v_pk_fmac_f16;
        match form {
            Form::Short if is_plain && op.long_opcode(self.isa).is_some() => "_e32",
            Form::Long if is_short => "_e64",
            Form::Short | Form::Long => "",
            Form::Sdwa(_) => "_sdwa",
            Form::Dpp16(_) | Form::Dpp8(_) => {
                if is_plain || op == Op::v_pk_fmac_f16 {
                    "_dpp"
                } else {
                    ""
                }
            }
        }
    }

    fn modified_source(&mut self, index: usize, vector: Vector) -> fmt::Result {
        let (operand, ty) = (self.inst.src[index], syntax_type(self.inst.op, index));
        let is_constant_term =
            matches!((self.inst.op.row().role, index), (Role::ConstantFactor, 1) | (Role::ConstantAddend, 2));
        if is_constant_term {
            return self.item(number(self.inst.literal, ty));
        }
        let on = |mask: u8| mask >> index & 1 != 0;
        let is_number = matches!(operand, Operand::Int(_) | Operand::Float(_) | Operand::Literal);
        let forced = operand == Operand::Literal && could_be_inline(self.inst.literal, ty);
        let (before, after) = match (on(vector.neg), on(vector.abs)) {
            // LLVM ignores `lit` between bars.
            (neg, true) if forced => (if neg { "-abs(" } else { "abs(" }, ")"),
            (false, false) => ("", ""),
            (false, true) => ("|", "|"),
            (true, true) => ("-|", "|"),
            // A minus sign would make a different constant.
            (true, false) if is_number => ("neg(", ")"),
            (true, false) => ("-", ""),
        };
        let double = f64::from_bits(u64::from(self.inst.literal) << 32);
        if (operand, ty) == (Operand::Literal, Type::F64) && !before.is_empty() && double.is_finite() {
            // LLVM applies no modifier to an integer literal of a 64-bit operand.
            let (open, close) = if forced { ("lit(", ")") } else { ("", "") };
            return self.item(format_args!("{before}{open}{double:?}{close}{after}"));
        }
        let text = self.text(operand, ty, ty.dwords(self.wave));
        match vector.form {
            Form::Sdwa(sdwa) if on(sdwa.sext) => self.item(format_args!("{before}sext({text}){after}")),
            _ => self.item(format_args!("{before}{text}{after}")),
        }
    }

    /// Writes `name:[0,1]` unless the low `count` bits are the default ones.
    fn bit_list(&mut self, name: &str, mask: u8, count: usize, default: u8) -> fmt::Result {
        if (mask ^ default) & ((1 << count) - 1) == 0 {
            return Ok(());
        }
        write!(self.out, " {name}:[{}]", joined((0..count).map(|index| mask >> index & 1), ","))
    }

    fn output_modifiers(&mut self, Vector { clamp, omod, .. }: Vector) -> fmt::Result {
        self.flags([("clamp", clamp), ("mul:2", omod == 1), ("mul:4", omod == 2), ("div:2", omod == 3)])
    }

    fn sdwa(&mut self, sdwa: Sdwa) -> fmt::Result {
        let family = self.inst.op.encoding(self.isa).map(|(family, _)| family);
        let select = |select: u8| SELECTS[usize::from(select & 7)];
        if family != Some(Family::Vopc) {
            let unused = ["PAD", "SEXT", "PRESERVE", "INVALID"][usize::from(sdwa.dst_unused & 3)];
            write!(self.out, " dst_sel:{} dst_unused:UNUSED_{unused}", select(sdwa.dst_sel))?;
        }
        let count = if family == Some(Family::Vop1) { 1 } else { 2 };
        (0..count).try_for_each(|index| write!(self.out, " src{index}_sel:{}", select(sdwa.src_sel[index])))
    }

    fn dpp16(&mut self, dpp: Dpp16) -> fmt::Result {
        let amount = dpp.control & 15;
        match dpp.control {
            0..=0xff => write!(self.out, " quad_perm:[{}]", joined((0..4).map(|i| dpp.control >> (2 * i) & 3), ",")),
            0x100..=0x10f => write!(self.out, " row_shl:{amount}"),
            0x110..=0x11f => write!(self.out, " row_shr:{amount}"),
            0x120..=0x12f => write!(self.out, " row_ror:{amount}"),
            0x130..=0x13f => write!(self.out, " wave_{}:1", ["shl", "rol", "shr", "ror"][usize::from(amount / 4)]),
            0x140 => self.out.write_str(" row_mirror"),
            0x141 => self.out.write_str(" row_half_mirror"),
            0x142 => self.out.write_str(" row_bcast:15"),
            0x143 => self.out.write_str(" row_bcast:31"),
            0x150..=0x15f => write!(self.out, " row_share:{amount}"),
            0x160..=0x16f => write!(self.out, " row_xmask:{amount}"),
            control => write!(self.out, " invalid_dpp_control:{control:#x}"),
        }?;
        write!(self.out, " row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask)?;
        self.nonzero("bound_ctrl", dpp.bound_ctrl)?;
        self.nonzero("fi", dpp.fetch_inactive)
    }

    pub(super) fn interpolation(&mut self, interp: Interp) -> fmt::Result {
        let op = self.inst.op;
        self.mnemonic(self.suffix(interp.modifiers.form))?;
        self.results()?;
        if op == Op::v_interp_mov_f32 {
            self.item(["p10", "p20", "p0", "invalid"][usize::from(interp.select & 3)])?;
        } else {
            self.modified_source(0, interp.modifiers)?;
        }
        self.item(format_args!("attr{}.{}", interp.attribute, ['x', 'y', 'z', 'w'][usize::from(interp.channel & 3)]))?;
        if op.named_sources() == 2 {
            self.modified_source(1, interp.modifiers)?;
        }
        self.flags([("high", interp.high)])?;
        self.bit_list("op_sel", interp.modifiers.op_sel, 4, 0)?;
        self.output_modifiers(interp.modifiers)
    }
}

/// The type by which LLVM reads a constant source.
fn syntax_type(op: Op, index: usize) -> Type {
    match (op, index) {
        (Op::v_cmp_class_f16 | Op::v_cmpx_class_f16, 1) => Type::B32,
        _ if op.row().role == Role::Mix => Type::F16,
        _ => op.signature().src[index],
    }
}

/// Whether the literal has a high half that LLVM, which reads the source as 16 bits, would refuse or lose.
pub(super) fn has_wide_literal(inst: &Inst, vector: Vector) -> bool {
    (0..3).any(|index| {
        let reads_high_half = vector.op_sel >> index & 1 != 0 || inst.op.row().role == Role::Mix;
        inst.src[index] == Operand::Literal
            && matches!(syntax_type(inst.op, index), Type::B16 | Type::F16)
            && inst.literal > 0xffff
            && (reads_high_half || inst.literal < 0xffff_8000)
    })
}
