//! Registers and constants.

use std::fmt::{self, Display};

use super::Printer;
use crate::{Isa, Operand, Type, constant, sreg};

const FLOATS: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
const SPECIALS: [&str; 5] =
    ["src_shared_base", "src_shared_limit", "src_private_base", "src_private_limit", "src_pops_exiting_wave_id"];

impl Printer<'_> {
    /// An operand as text; `off` if it is absent.
    pub(super) fn text(&self, operand: Operand, ty: Type, dwords: u8) -> impl Display + use<> {
        let (isa, literal) = (self.isa, self.inst.literal);
        fmt::from_fn(move |f| match operand {
            Operand::None => f.write_str("off"),
            Operand::Sgpr(index) => scalar_registers(f, isa, index, dwords),
            Operand::Vgpr(index) => registers(f, "v", index, dwords),
            Operand::Null => f.write_str("null"),
            Operand::Int(value) => value.fmt(f),
            Operand::Float(248) if dwords > 1 => f.write_str("0.15915494309189532"),
            Operand::Float(code @ 240..=248) => f.write_str(FLOATS[usize::from(code - 240)]),
            Operand::Special(code @ 235..=239) => f.write_str(SPECIALS[usize::from(code - 235)]),
            Operand::Float(code) | Operand::Special(code) => write!(f, "invalid_source_{code}"),
            // Without `lit`, the assembler would choose the inline constant and shorten the instruction.
            Operand::Literal if could_be_inline(literal, ty) => write!(f, "lit({})", number(literal, ty)),
            Operand::Literal => number(literal, ty).fmt(f),
            Operand::Vccz => f.write_str("src_vccz"),
            Operand::Execz => f.write_str("src_execz"),
            Operand::Scc => f.write_str("src_scc"),
            Operand::LdsDirect => f.write_str("src_lds_direct"),
        })
    }

    /// Writes an operand if it is present.
    pub(super) fn operand(&mut self, operand: Operand, ty: Type, dwords: u8) -> fmt::Result {
        if operand == Operand::None { Ok(()) } else { self.item(self.text(operand, ty, dwords)) }
    }

    /// Writes the results that are present.
    pub(super) fn results(&mut self) -> fmt::Result {
        self.operand(self.inst.dst, Type::B32, self.widths.dst)?;
        self.operand(self.inst.sdst, Type::Mask, self.widths.sdst)
    }

    /// Writes those of the sources that are present.
    pub(super) fn sources(&mut self, indices: impl IntoIterator<Item = usize>) -> fmt::Result {
        let types = self.inst.op.signature().src;
        indices.into_iter().try_for_each(|i| self.operand(self.inst.src[i], types[i], self.widths.src[i]))
    }

    /// Writes a source, or `off`.
    pub(super) fn source_or_off(&mut self, index: usize) -> fmt::Result {
        self.item(self.text(self.inst.src[index], Type::B32, self.widths.src[index]))
    }
}

/// LLVM takes a sign-extended 16-bit literal only as a negative number.
pub(super) fn number(literal: u32, ty: Type) -> impl Display {
    fmt::from_fn(move |f| match (ty, literal) {
        (Type::B16 | Type::F16, 0xffff_8000..) => write!(f, "-{:#x}", literal.wrapping_neg()),
        _ => write!(f, "{literal:#x}"),
    })
}

pub(super) fn could_be_inline(literal: u32, ty: Type) -> bool {
    let inline = (-16..=64).map(Operand::Int).chain((240..=248).map(Operand::Float));
    let mask = if matches!(ty, Type::B16 | Type::F16) { 0xffff } else { u64::MAX };
    // LLVM reads a few integer sources as f16, and `lit` does no harm to the others.
    let types = [ty, if ty == Type::B16 { Type::F16 } else { ty }];
    inline
        .flat_map(|operand| types.map(|ty| constant(operand, ty)))
        .flatten()
        .any(|bits| bits & mask == u64::from(literal) & mask || (ty == Type::F64 && bits == u64::from(literal) << 32))
}

fn registers(f: &mut fmt::Formatter<'_>, file: &str, first: u8, dwords: u8) -> fmt::Result {
    match dwords {
        0 | 1 => write!(f, "{file}{first}"),
        _ => write!(f, "{file}[{first}:{}]", u32::from(first) + u32::from(dwords) - 1),
    }
}

/// Whether a scalar range covers registers of several names, for which LLVM has no syntax.
pub(super) fn spans_files(isa: Isa, first: u8, dwords: u8) -> bool {
    let (sgprs, first_ttmp) =
        if isa.is_rdna() { (sreg::VCC_LO, sreg::TTMP0) } else { (sreg::FLAT_SCRATCH_LO, sreg::TTMP0 + 4) };
    dwords > 2 && first < first_ttmp && first.saturating_add(dwords) > sgprs
}

fn scalar_registers(f: &mut fmt::Formatter<'_>, isa: Isa, index: u8, dwords: u8) -> fmt::Result {
    let pair = match (index, isa.is_rdna()) {
        _ if spans_files(isa, index, dwords) => return registers(f, "s", index, dwords),
        (0..sreg::FLAT_SCRATCH_LO, _) | (sreg::FLAT_SCRATCH_LO..sreg::VCC_LO, true) => {
            return registers(f, "s", index, dwords);
        }
        (sreg::FLAT_SCRATCH_LO..sreg::VCC_LO, false) => "flat_scratch",
        (sreg::VCC_LO | sreg::VCC_HI, _) => "vcc",
        (sreg::TTMP0..sreg::M0, true) => return registers(f, "ttmp", index - sreg::TTMP0, dwords),
        (108 | 109, false) => "tba",
        (110 | 111, false) => "tma",
        (112..sreg::M0, false) => return registers(f, "ttmp", index - 112, dwords),
        (sreg::M0, _) => return f.write_str("m0"),
        _ => "exec",
    };
    write!(f, "{pair}{}", if dwords > 1 { "" } else { ["_lo", "_hi"][usize::from(index % 2)] })
}
