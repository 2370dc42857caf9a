//! The text of numbers and strings.

use std::collections::HashMap;

use rspirv::dr::Operand::LiteralBit32;

use crate::Id;
use crate::parse::Parsed;
use crate::spv::Op;

#[derive(Clone, Copy)]
enum Number {
    Signed { width: u32 },
    Float { width: u32 },
}

/// How to read a literal, for each scalar type and value that is not an unsigned integer.
pub(super) struct NumberTypes(HashMap<Id, Number>);

impl NumberTypes {
    pub fn new(module: &[Parsed]) -> Self {
        let mut numbers = HashMap::new();
        for parsed in module {
            let instruction = &parsed.instruction;
            let number = match (parsed.opcode(), instruction.operands.as_slice()) {
                (Op::TypeInt, &[LiteralBit32(width @ 1..=64), LiteralBit32(1)]) => Some(Number::Signed { width }),
                (Op::TypeFloat, &[LiteralBit32(width @ (16 | 32 | 64))]) => Some(Number::Float { width }),
                _ => instruction.result_type.and_then(|ty| numbers.get(&ty).copied()),
            };
            numbers.extend(instruction.result_id.zip(number));
        }
        Self(numbers)
    }

    /// The text of a literal operand of `parsed`.
    pub fn text(&self, parsed: &Parsed, bits: u64) -> String {
        let typed_by = match parsed.opcode() {
            Op::Constant | Op::SpecConstant => parsed.instruction.result_type,
            Op::Switch => parsed.references().next(),
            _ => None,
        };
        match typed_by.and_then(|id| self.0.get(&id)) {
            None => bits.to_string(),
            Some(Number::Signed { width }) => (bits.cast_signed() << (64 - width) >> (64 - width)).to_string(),
            Some(Number::Float { width: 16 }) => hex_float(bits, 5, 10),
            Some(Number::Float { width: 32 }) => match f32::from_bits(bits as u32) {
                value if value.is_normal() || value == 0.0 => decimal(value),
                _ => hex_float(bits, 8, 23),
            },
            Some(Number::Float { .. }) => match f64::from_bits(bits) {
                value if value.is_normal() || value == 0.0 => decimal(value),
                _ => hex_float(bits, 11, 52),
            },
        }
    }
}

/// The shortest decimal that reads back as `value`.
fn decimal(value: impl std::fmt::Debug) -> String {
    let text = format!("{value:?}");
    text.strip_suffix(".0").map(str::to_owned).unwrap_or(text)
}

/// The assembler's notation for exact floats, in which infinities and NaNs have an exponent one too large.
fn hex_float(bits: u64, exponent_bits: u32, fraction_bits: u32) -> String {
    let sign = if bits >> (exponent_bits + fraction_bits) & 1 == 1 { "-" } else { "" };
    let biased = (bits >> fraction_bits & ((1 << exponent_bits) - 1)) as i32;
    let mut exponent = biased - ((1 << (exponent_bits - 1)) - 1);
    let mut fraction = bits << (64 - fraction_bits);
    if biased == 0 {
        if fraction == 0 {
            return format!("{sign}0x0p+0");
        }
        exponent -= fraction.leading_zeros() as i32;
        fraction <<= fraction.leading_zeros() + 1;
    }
    let digits = format!(".{fraction:016x}");
    format!("{sign}0x1{}p{exponent:+}", digits.trim_end_matches('0').trim_end_matches('.'))
}

/// A string literal. Control characters other than line breaks and tabs are spelt out, so they cannot drive a terminal.
pub(super) fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' | '\t' => quoted.push(character),
            _ if character.is_control() => quoted.extend(character.escape_unicode()),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
