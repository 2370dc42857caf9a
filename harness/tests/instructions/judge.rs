//! Whether a result from the GPU is the interpreter's. Any NaN stands for any other.

use emu_shader::isa::Operand::{Sgpr, Vgpr};
use emu_shader::isa::{Fields, Inst, Type};
use half::f16;

use crate::cases::named;
use crate::program::{SCALAR_INPUTS, VECTOR_INPUTS, VECTOR_RESULT};
use crate::values::{Record, place};

/// One instruction in one thread.
pub struct Trial<'a> {
    pub inst: Inst,
    /// The records of the thread, and of the first in its wave.
    pub records: [&'a Record; 2],
    /// The types whose denormals the translation says that the host may flush or keep.
    pub loose: &'a [Type],
}

fn number(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F16 => f16::from_bits(bits as u16).into(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn least_normal(ty: Type) -> f64 {
    number(ty, if ty == Type::F32 { 1 << 23 } else { 1 << 52 })
}

impl Trial<'_> {
    /// The bits of each source that is a register of the record.
    pub fn sources(&self) -> impl Iterator<Item = (Type, u64)> {
        let signature = self.inst.op.signature();
        self.inst.src.into_iter().zip(signature.src).filter_map(move |(operand, ty)| {
            let dwords = match operand {
                Vgpr(VECTOR_RESULT) => &self.records[0][place(signature.dst, 2).into()..],
                Vgpr(number) => self.records[0].get(number.checked_sub(VECTOR_INPUTS)?.into()..)?,
                Sgpr(number) => self.records[1].get(number.checked_sub(SCALAR_INPUTS)?.into()..)?,
                _ => return None,
            };
            let is_wide = matches!(ty, Type::F64 | Type::B64 | Type::I64);
            Some((ty, u64::from(dwords[0]) | if is_wide { u64::from(dwords[1]) << 32 } else { 0 }))
        })
    }

    fn reads_loose_denormal(&self) -> bool {
        let is_denormal = |ty, bits| number(ty, bits) != 0.0 && number(ty, bits).abs() < least_normal(ty);
        !named(self.inst.op, &["class"])
            && self.sources().any(|(ty, bits)| self.loose.contains(&ty) && is_denormal(ty, bits))
    }

    /// `found` and `wanted` start at a result of this type.
    pub fn accepts(&self, ty: Type, found: &[u32], wanted: &[u32]) -> bool {
        let wide = |dwords: &[u32]| u64::from(dwords[0]) | u64::from(dwords[1]) << 32;
        let close = match ty {
            Type::F64 => self.is_close(ty, wide(found), wide(wanted)),
            Type::F32 => self.is_close(ty, found[0].into(), wanted[0].into()),
            Type::F16 | Type::PkF16 => [0, 16].into_iter().all(|shift| {
                let [found, wanted] = [found, wanted].map(|dwords| (dwords[0] >> shift & 0xffff).into());
                self.is_close(Type::F16, found, wanted)
            }),
            Type::None if self.inst.op.signature().dst == Type::F64 => true,
            _ => found[0] == wanted[0],
        };
        close || self.reads_loose_denormal()
    }

    fn is_close(&self, ty: Type, found: u64, wanted: u64) -> bool {
        if found == wanted {
            return true;
        }
        let (a, b) = (number(ty, found), number(ty, wanted));
        let scale = match self.inst.fields {
            Fields::Vector(modifiers) if modifiers.omod != 0 => 4.0,
            _ => 1.0,
        };
        let is_denormal = |x: f64| x != 0.0 && x.abs() <= scale * least_normal(ty);
        let flushed = self.loose.contains(&ty)
            && (is_denormal(a) || is_denormal(b) || a != b)
            && (a - b).abs() <= scale * least_normal(ty);
        let (steps, absolute) = self.allowed_error(ty);
        let near = found.abs_diff(wanted) <= steps && a.is_finite() && b.is_finite();
        a.is_nan() && b.is_nan() || flushed || near || (a - b).abs() < scale * absolute
    }

    /// In last places, and as a difference. See `docs/instructions.md`.
    fn allowed_error(&self, ty: Type) -> (u64, f64) {
        let op = self.inst.op;
        match ty {
            _ if !named(op, &["v_rcp", "v_rsq", "v_sqrt", "v_exp", "v_log", "v_sin", "v_cos"]) => (0, 0.0),
            Type::F64 => (1 << 29, 0.0),
            _ if named(op, &["v_sin", "v_cos"]) => (1, 2f64.powi(-19)),
            Type::F32 if named(op, &["v_exp"]) => (4, 0.0),
            Type::F32 if named(op, &["v_log"]) => (3, 2f64.powi(-21)),
            _ => (1, 0.0),
        }
    }
}
