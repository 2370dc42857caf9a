//! The vector ALU: fetches each lane's sources, applies the modifiers, and writes the results.

pub mod compare;
mod division;
mod integer;
mod movement;
pub mod real;

use emu_isa::{Family, Form, Inst, Isa, Op, Operand, Sdwa, Signature, Type, Vector};

use crate::float::{Format, Mode, Rounding};
use crate::{Fault, Wave, field, lanes, ones, signed};
use compare::Comparison;
use movement::Source;

/// What one lane computes with.
#[derive(Clone, Copy)]
pub struct Lane {
    /// The sources after selection and sign modifiers. A mask is this lane's bit.
    bits: [u128; 4],
    widths: [u32; 4],
    result_width: u32,
    index: usize,
    mode: Mode,
    isa: Isa,
    /// The clamp modifier, for the opcodes that apply it to each of several results.
    clamps: bool,
}

impl Lane {
    fn unsigned(&self, source: usize) -> u64 {
        self.bits[source] as u64
    }

    fn signed(&self, source: usize) -> i64 {
        signed(self.unsigned(source), self.widths[source].min(64))
    }

    fn format(&self, source: usize) -> Format {
        Format::of_width(self.widths[source])
    }

    /// A source as a float, whatever the denormal mode.
    fn unflushed(&self, source: usize) -> f64 {
        self.format(source).decode(self.unsigned(source))
    }

    fn float(&self, source: usize) -> f64 {
        self.input(self.format(source), self.unsigned(source))
    }

    fn input(&self, format: Format, bits: u64) -> f64 {
        let value = format.decode(bits);
        if self.mode.reads_denormals(format) { value } else { format.flush(value) }
    }

    /// The format and rounding of a float result.
    fn target(&self) -> (Format, Rounding) {
        let format = Format::of_width(self.result_width);
        (format, self.mode.rounding(format))
    }

    /// The low or high halves of a packed operation.
    fn half(&self, shift: u32) -> Self {
        Self { bits: self.bits.map(|bits| bits >> shift & 0xffff), widths: [16; 4], result_width: 16, ..*self }
    }
}

/// A result before the output modifiers.
#[derive(Clone, Copy)]
pub enum Value {
    /// No modifier applies.
    Bits(u128),
    /// The exact result, which wraps unless it is clamped to the signed range.
    Signed(i128),
    /// The same for the unsigned range. Leaving it is a carry.
    Unsigned(i128),
    Real(f64),
    /// A float that stays denormal whatever the mode.
    Unflushed(f64),
}

/// A lane's result, and its bit of the scalar result.
type Answer = (u128, bool);

pub fn execute(wave: &mut Wave, lds: &[u8], inst: &Inst, modifiers: Vector) -> Result<(), Fault> {
    if movement::execute(wave, lds, inst, modifiers)? {
        return Ok(());
    }
    let Signature { dst: result_type, src: types, .. } = inst.op.signature();
    let name = inst.op.name();
    let operation = Operation {
        inst,
        modifiers,
        types,
        comparison: Comparison::parse(name),
        packed: name.starts_with("v_pk_"),
        paired: name.starts_with("v_pk_") || name.starts_with("v_dot2"),
        mixed: name.contains("_mix"),
    };
    let blank = Lane {
        bits: [0; 4],
        widths: [0; 4],
        result_width: wave.width(result_type),
        index: 0,
        clamps: operation.modifiers.clamp,
        mode: real::mode_for(inst.op, wave.isa, wave.mode),
        isa: wave.isa,
    };
    // Every lane reads before any writes.
    let mut answers = [None; 64];
    for index in lanes(wave.exec()) {
        let Some(first) = movement::first_source(wave, modifiers.form, index)? else { continue };
        let mut lane = Lane { index, ..blank };
        for source in (0..4).filter(|&source| types[source] != Type::None) {
            let from = if source == 0 { first } else { Source::Lane(index) };
            (lane.bits[source], lane.widths[source]) = operation.fetch(wave, lds, source, from)?;
        }
        answers[index] = Some(operation.answer(&lane)?);
    }

    let mut mask = 0;
    for (index, answer) in answers.into_iter().enumerate() {
        let Some((value, flag)) = answer else { continue };
        mask |= u64::from(flag) << index;
        if operation.comparison.is_none() {
            let merged = operation.merge(wave.isa, value, blank.result_width, wave.dword(inst.dst, 0, index));
            wave.set_register(inst.dst, wave.dwords(result_type), index, merged);
        }
    }
    wave.set_mask(if operation.comparison.is_some() { inst.dst } else { inst.sdst }, mask);
    if operation.comparison.is_some_and(|comparison| comparison.writes_exec) {
        wave.set_exec(mask);
    }
    Ok(())
}

/// What all lanes of an instruction have in common.
struct Operation<'a> {
    inst: &'a Inst,
    modifiers: Vector,
    types: [Type; 4],
    comparison: Option<Comparison>,
    /// It computes two 16-bit results.
    packed: bool,
    /// Its 16-bit sources come in pairs.
    paired: bool,
    /// Each source is a 16-bit or a 32-bit float.
    mixed: bool,
}

impl Operation<'_> {
    /// The bits and the width of a source.
    fn fetch(&self, wave: &Wave, lds: &[u8], source: usize, from: Source) -> Result<(u128, u32), Fault> {
        let Vector { abs, neg, neg_hi, op_sel, op_sel_hi, form, .. } = self.modifiers;
        let has = |mask: u8| mask >> source & 1 != 0;
        let kind = match self.types[source] {
            _ if self.mixed && source < 3 && has(op_sel_hi) => Type::F16,
            _ if self.mixed => Type::F32,
            kind => kind,
        };
        let width = wave.width(kind);
        let mut bits = match from {
            Source::Zero => 0,
            Source::Lane(lane) => read(wave, lds, self.inst, self.inst.src[source], kind, lane)?,
        };
        if let (Type::Mask, Source::Lane(lane)) = (kind, from) {
            return Ok((bits >> lane & 1, 32));
        }
        let half = |high: bool| bits >> (16 * u32::from(high)) & 0xffff;
        if self.paired && matches!(kind, Type::PkB16 | Type::PkF16) {
            let sign = |flip: bool| u128::from(flip && kind == Type::PkF16) << 15;
            let high = half(has(op_sel_hi) || form != Form::Long) ^ sign(has(neg_hi));
            return Ok((high << 16 | half(has(op_sel)) ^ sign(has(neg)), 32));
        }
        match form {
            Form::Sdwa(Sdwa { src_sel, sext, .. }) if source < 2 => {
                let (first, count) = selection(src_sel[source]);
                let part = u64::from(field(bits as u32, first, count));
                bits = ((if has(sext) { signed(part, count) as u64 } else { part }) & ones(width)).into();
            }
            _ if width == 16 => bits = half(source < 3 && has(op_sel)),
            _ => {}
        }
        let sign = 1 << (width - 1);
        if has(abs) || (self.mixed && has(neg_hi)) {
            bits &= !sign;
        }
        Ok((if has(neg) { bits ^ sign } else { bits }, width))
    }

    fn answer(&self, lane: &Lane) -> Result<Answer, Fault> {
        if let Some(comparison) = self.comparison {
            return Ok((0, comparison.test(lane).ok_or(Fault::instruction(self.inst))?));
        }
        if self.packed {
            return Ok((self.compute(&lane.half(0))?.0 | self.compute(&lane.half(16))?.0 << 16, false));
        }
        self.compute(lane)
    }

    fn compute(&self, lane: &Lane) -> Result<Answer, Fault> {
        let op = self.inst.op;
        if matches!(op, Op::v_div_scale_f32 | Op::v_div_scale_f64) {
            let (value, rescale) = division::scale(lane);
            return Ok((self.finish_real(lane, value, true).into(), rescale));
        }
        let value = integer::evaluate(op, lane).or_else(|| real::evaluate(op, lane));
        let (value, width) = (value.ok_or(Fault::instruction(self.inst))?, lane.result_width);
        let all = u128::MAX >> (128 - width);
        // gfx7 clamps only floats.
        let saturates = self.modifiers.clamp && lane.isa != Isa::Gfx7;
        let fit = |exact: i128, least: i128| {
            let nearest = exact.clamp(least, least + all as i128);
            ((if saturates { nearest } else { exact }) as u128 & all, nearest != exact)
        };
        Ok(match value {
            Value::Bits(bits) => (bits & all, false),
            Value::Unsigned(exact) => fit(exact, 0),
            Value::Signed(exact) => (fit(exact, -1 << (width - 1)).0, exact >> width & 1 != 0),
            Value::Real(value) => (self.finish_real(lane, value, true).into(), false),
            Value::Unflushed(value) => (self.finish_real(lane, value, false).into(), false),
        })
    }

    fn finish_real(&self, lane: &Lane, unrounded: f64, flushes: bool) -> u64 {
        let ((format, rounding), mode) = (lane.target(), lane.mode);
        let mut value = format.round(unrounded, rounding);
        if !mode.writes_denormals(format) {
            if flushes {
                value = format.flush(value);
            }
            // The output modifier works only without denormals and outside IEEE mode, and knows no -0.
            if self.modifiers.omod != 0 && !mode.has(Mode::IEEE) {
                let scale = [0, 1, 2, -1][usize::from(self.modifiers.omod & 3)];
                value = format.flush(format.scale(format.flush(value), scale, rounding)) + 0.0;
            }
        }
        let overflowed = value.is_infinite() && (0..3).all(|source| lane.unflushed(source).is_finite());
        if format == Format::HALF && mode.has(Mode::FP16_OVERFLOW) && overflowed {
            value = format.largest().copysign(value);
        }
        let clamps = self.modifiers.clamp && self.inst.op != Op::v_dot2_f32_f16;
        if clamps && (!value.is_nan() || mode.has(Mode::DX10_CLAMP)) {
            value = if value > 0.0 { value.min(1.0) } else { 0.0 };
        }
        format.encode(value, rounding)
    }

    /// Puts a result into the part of the register that it is meant for.
    fn merge(&self, isa: Isa, value: u128, width: u32, old: u32) -> u128 {
        let high = matches!(self.inst.op, Op::v_fma_mixhi_f16 | Op::v_mad_mixhi_f16) || self.modifiers.op_sel & 8 != 0;
        let ((first, count), unused) = match self.modifiers.form {
            Form::Sdwa(Sdwa { dst_sel, dst_unused, .. }) => (selection(dst_sel), dst_unused),
            // Before RDNA, an opcode that has a short form clears the other half.
            _ if matches!(self.inst.op.family(), Family::Vop1 | Family::Vop2) && !isa.is_rdna() && !high => {
                return value;
            }
            _ if width == 16 => ((16 * u32::from(high), 16), 2),
            _ => return value,
        };
        let part = value as u64 & ones(count);
        let merged = match unused {
            0 => part << first,
            1 => (signed(part, count) << first) as u64,
            _ => part << first | u64::from(old) & !(ones(count) << first),
        };
        (merged as u32).into()
    }
}

/// The first bit and the width of an SDWA selection.
fn selection(code: u8) -> (u32, u32) {
    match u32::from(code) {
        byte @ 0..4 => (8 * byte, 8),
        word @ 4..6 => (16 * (word - 4), 16),
        _ => (0, 32),
    }
}

/// [`Wave::read`], and the one operand that lies in LDS.
fn read(wave: &Wave, lds: &[u8], inst: &Inst, operand: Operand, kind: Type, lane: usize) -> Result<u128, Fault> {
    if operand != Operand::LdsDirect {
        return wave.read(inst, operand, kind, lane);
    }
    let (size, extend) = match field(wave.m0(), 16, 3) {
        code @ (0 | 1 | 2 | 4 | 5) => (1 << (code & 3), code >= 4),
        code => return Err(Fault::Field("lds_direct data type", code)),
    };
    let value = crate::memory::load(lds, field(wave.m0(), 0, 16).into(), size);
    Ok((if extend { signed(value, 8 * size as u32) as u32 } else { value as u32 }).into())
}
