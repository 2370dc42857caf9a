//! Generates the rows of typed helpers from the grammar, and checks that the committed file matches.

use std::fmt::Write;

use rspirv::grammar::{
    GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE, LogicalOperand, OperandKind as Kind, OperandQuantifier,
};
use rspirv::spirv::{Capability, Op};

const PREAMBLE: &str = "\
//! Generated from the SPIR-V grammar by `tests/generated.rs`. Do not edit.

use super::Operand;
use super::rows::{statement_rows, value_rows};
use crate::spv::{GlslStd450Op, GroupOperation, MemorySemantics, Op, Scope};
use crate::{Builder, Id};
";

/// The rule for a core instruction's result type, which the grammar does not give; empty if it has no result.
fn core_rule(opcode: Op) -> Option<&'static str> {
    use Op::*;
    let between = |first: Op, last: Op| (first..=last).contains(&opcode);
    Some(match opcode {
        AtomicStore | ControlBarrier | MemoryBarrier | DemoteToHelperInvocation => "",
        _ if between(EmitVertex, EndStreamPrimitive) => "",
        Any | All | GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract | IsHelperInvocationEXT => "bool()",
        _ if between(GroupNonUniformElect, GroupNonUniformAllEqual) => "bool()",
        _ if between(GroupNonUniformBallotBitCount, GroupNonUniformBallotFindMSB) => "u32()",
        ImageQueryLevels | ImageQuerySamples => "u32()",
        GroupNonUniformBallot => "ballot_type()",
        Select => "known_type(b)",
        Dot | VectorExtractDynamic => "scalar_type(a)",
        VectorInsertDynamic | CopyObject | QuantizeToF16 => "known_type(a)",
        Transpose | CopyLogical => "given(ty)",
        _ if between(ImageQuerySizeLod, Bitcast) || between(VectorTimesMatrix, OuterProduct) => "given(ty)",
        _ if between(IAddCarry, SMulExtended) => "pair_type(a)",
        _ if between(IsNan, FUnordGreaterThanEqual) => "bools_like(a)",
        _ if between(SNegate, MatrixTimesScalar) || between(ShiftRightLogical, FwidthCoarse) => "known_type(a)",
        _ if between(GroupNonUniformBroadcast, GroupNonUniformQuadSwap) => "known_type(a)",
        AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => "known_target(a)",
        _ if between(AtomicLoad, AtomicXor) => "known_target(a)",
        _ => return None,
    })
}

fn glsl_rule(name: &str) -> Option<&'static str> {
    Some(match name {
        // The specification reserves this one.
        "IMix" => return None,
        "Determinant" | "Length" | "Distance" => "scalar_type(a)",
        "ModfStruct" => "pair_type(a)",
        "FrexpStruct" | "PackDouble2x32" => "given(ty)",
        _ if name.starts_with("Unpack") => "given(ty)",
        _ if name.starts_with("Pack") => "u32()",
        _ if name.starts_with("Interpolate") => "known_target(a)",
        _ => "known_type(a)",
    })
}

/// `FOrdLessThan` gives `f_ord_less_than`.
fn snake_case(name: &str) -> String {
    let name = name.replace("GroupNonUniform", "Subgroup").replace("DPd", "Dpd");
    let letters: Vec<char> = name.trim_end_matches("EXT").chars().collect();
    let mut snake = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let touches_lowercase = |other: usize| letters.get(other).is_some_and(|other| other.is_lowercase());
        if index > 0 && letter.is_uppercase() && (touches_lowercase(index - 1) || touches_lowercase(index + 1)) {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}

fn row(prefix: &str, opname: &str, operands: &[LogicalOperand], rule: &str) -> String {
    let mut ids = ["a", "b", "c", "d"].into_iter();
    let mut scopes = ["execution", "memory"].into_iter().skip(usize::from(opname != "ControlBarrier"));
    let mut semantics = ["semantics", "if_unequal"].into_iter();
    let mut parameters = if rule == "given(ty)" { vec!["ty: Id".to_owned()] } else { Vec::new() };
    let mut arguments = Vec::new();
    for operand in operands.iter().filter(|operand| operand.quantifier == OperandQuantifier::One) {
        let (name, ty) = match operand.kind {
            Kind::IdResultType | Kind::IdResult => continue,
            Kind::IdScope if opname.starts_with("GroupNonUniform") => {
                arguments.push("Scope::Subgroup");
                continue;
            }
            Kind::IdScope => (scopes.next(), "Scope"),
            Kind::IdMemorySemantics => (semantics.next(), "MemorySemantics"),
            Kind::GroupOperation => (Some("operation"), "GroupOperation"),
            Kind::IdRef => (ids.next(), "Id"),
            other => panic!("{opname} has an operand of kind {other:?}"),
        };
        parameters.push(format!("{}: {ty}", name.unwrap()));
        arguments.extend(name);
    }
    let head = format!("    {prefix}{}({})", snake_case(opname), parameters.join(", "));
    let arrow = if rule.is_empty() { "" } else { " -> " };
    let tail = format!("{arrow}{rule} = {opname}[{}];\n", arguments.join(", "));
    if head.len() + tail.len() > 121 { format!("{head}\n       {tail}") } else { head + &tail }
}

fn generate() -> String {
    let [mut values, mut statements, mut glsl] = [const { String::new() }; 3];
    for instruction in INSTRUCTION_TABLE.iter().filter(|instruction| instruction.capabilities != [Capability::Kernel]) {
        if let Some(rule) = core_rule(instruction.opcode) {
            let rows = if rule.is_empty() { &mut statements } else { &mut values };
            *rows += &row("", instruction.opname, instruction.operands, rule);
        }
    }
    for instruction in GLSL_STD_450_INSTRUCTION_TABLE.iter() {
        glsl.extend(
            glsl_rule(instruction.opname).map(|rule| row("glsl_", instruction.opname, instruction.operands, rule)),
        );
    }
    let mut text = PREAMBLE.to_owned();
    write!(text, "\nvalue_rows! {{ op Op \"`Op\"\n{values}}}\n\nstatement_rows! {{\n{statements}}}\n").unwrap();
    write!(text, "\nvalue_rows! {{ glsl GlslStd450Op \"GLSL.std.450's `\"\n{glsl}}}\n").unwrap();
    text
}

#[test]
fn the_typed_helpers_match_the_grammar() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/typed/generated.rs");
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(path, generate()).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(committed.lines().eq(generate().lines()), "{path} is stale: run this test with UPDATE_GENERATED=1");
}
