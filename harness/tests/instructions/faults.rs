//! Mistakes that other recompilers made. The expected values come from the manuals, not from the interpreter.

use emu_shader::isa::Op::{self, *};
use emu_shader::isa::Operand::{self, Vgpr};
use emu_shader::isa::{Fields, Form, Inst, Isa, Type, Vector, WaveSize};
use emu_shader::{Host, Options};
use gcn2vk::emulator::{RunError, Translation};
use gcn2vk_capture::{Capture, find};

use crate::EMULATOR;
use crate::program::{Program, Setting, USUAL_MODE, VECTOR_INPUTS, VECTOR_RESULT};
use crate::values::{ACTIVE, place};

/// Runs every capture of these scenes.
fn captures_pass(scenes: &[&str]) {
    let all = find(concat!(env!("CARGO_MANIFEST_DIR"), "/../shaders-corpus/captures/field")).unwrap();
    for scene in scenes {
        let paths = Vec::from_iter(all.iter().filter(|path| path.file_stem().is_some_and(|stem| stem == *scene)));
        assert!(!paths.is_empty(), "{scene} has no capture");
        for path in paths {
            let capture = Capture::load(path).unwrap();
            EMULATOR
                .run(&capture)
                .unwrap()
                .check(&capture)
                .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        }
    }
}

macro_rules! scenes {
    ($($name:ident: $($scene:literal),+;)*) => {$(
        #[test]
        fn $name() {
            captures_pass(&[$($scene),+]);
        }
    )*};
}

scenes! {
    rdna_has_the_multiply_adds_of_gfx10_1: "mad-family";
    one_opcode_number_has_two_meanings: "one-opcode-two-meanings";
    short_opcodes_have_long_forms: "long-forms";
    a_carry_goes_to_the_named_pair: "carry-to-named-pair";
    extra_dwords_are_not_instructions: "literal-words", "dpp8-word";
    a_debugger_branch_is_not_taken: "debug-branch-and-metadata";
    mad_rounds_its_product: "mad-rounds-twice";
    zero_wins_a_legacy_multiply: "legacy-multiply";
    abs_and_neg_change_only_the_sign_bit: "sign-modifiers", "sign-modifiers-f64";
    conversions_saturate_and_truncate: "conversions";
    carries_and_scc_are_written: "vector-carry", "scalar-condition-code";
    every_float_class_is_told_apart: "float-classes";
}

/// The first dword of the result of one instruction. The destination starts as the last input.
fn result(isa: Isa, op: Op, modifiers: Vector, inputs: [u32; 3], translation: &Translation) -> Result<u32, RunError> {
    let (signature, mut record) = (op.signature(), [0; 32]);
    let sources = [0, 1, 2].map(|index| match signature.src[usize::from(index)] {
        Type::None => Operand::None,
        ty => {
            record[usize::from(place(ty, index))] = inputs[usize::from(index)];
            Vgpr(VECTOR_INPUTS + place(ty, index))
        }
    });
    (record[usize::from(place(signature.dst, 2))], record[usize::from(ACTIVE)]) = (inputs[2], 1);
    let mut program = Program::new(Setting { isa, wave: WaveSize::W64, mode: USUAL_MODE, threads: 1 });
    program.add(Inst::new(op, Vgpr(VECTOR_RESULT), &sources, Fields::Vector(modifiers)));
    let outcome = EMULATOR.run_with(&program.capture(&[record]), translation)?;
    Ok(program.outputs(&outcome.memory)[0][0])
}

fn long() -> Vector {
    Vector { form: Form::Long, ..Vector::default() }
}

fn exact(isa: Isa, op: Op, modifiers: Vector, inputs: [u32; 3]) -> u32 {
    result(isa, op, modifiers, inputs, &Translation::default()).unwrap()
}

const NEAR_ONE: [u32; 3] = [0x3f80_0800, 0x3f80_0800, 0xbf80_1000];
const TWO_TO_THE_MINUS_24: u32 = 0x3380_0000;

#[test]
fn fma_rounds_once_and_mad_twice() {
    assert_eq!(exact(Isa::Gfx7, v_fma_f32, long(), NEAR_ONE), TWO_TO_THE_MINUS_24);
    assert_eq!(exact(Isa::Gfx7, v_mad_f32, long(), NEAR_ONE), 0);
    let host = Some(Host { float_controls2: false, ..EMULATOR.host() });
    assert_eq!(result(Isa::Gfx7, v_mad_f32, long(), NEAR_ONE, &Translation { host, ..Default::default() }).unwrap(), 0);
    let fusing = Translation { options: Options { fuse_mad: true, ..Options::default() }, host: None };
    assert!([0, TWO_TO_THE_MINUS_24].contains(&result(Isa::Gfx7, v_mad_f32, long(), NEAR_ONE, &fusing).unwrap()));
}

#[test]
fn float_output_modifiers_leave_an_integer_alone() {
    let modifiers = Vector { omod: 2, clamp: true, ..long() };
    assert_eq!(exact(Isa::Gfx7, v_cvt_i32_f32, modifiers, [100f32.to_bits(), 0, 0]), 100);
    assert_eq!(exact(Isa::Gfx7, v_xor_b32, modifiers, [0x4000_0000, 1, 0]), 0x4000_0001);
}

#[test]
fn a_16_bit_result_keeps_or_clears_the_other_half() {
    let (one, old, upper) = (0x3c00, 0xabcd_3c00, Vector { op_sel: 8, ..long() });
    for (isa, op, modifiers, first, wanted) in [
        (Isa::Gfx7, v_cvt_f16_f32, Vector::default(), 2f32.to_bits(), 0x4000),
        (Isa::Gfx10_3, v_cvt_f16_f32, Vector::default(), 2f32.to_bits(), 0xabcd_4000),
        (Isa::Neo, v_add_f16, Vector::default(), one, 0x4000),
        (Isa::Ps5, v_add_f16, Vector::default(), one, 0xabcd_4000),
        (Isa::Neo, v_mad_f16, long(), one, 0xabcd_4000),
        (Isa::Gfx10_3, v_fma_f16, upper, one, 0x4000_3c00),
    ] {
        assert_eq!(exact(isa, op, modifiers, [first, one, old]), wanted, "{} on {isa}", op.name());
    }
}

#[test]
fn a_lesser_host_emulates_halves_and_64_bit_integers_and_refuses_doubles() {
    let host = Some(Host { float16: false, float64: false, int64: false, ..EMULATOR.host() });
    let run = |op, inputs| {
        result(Isa::Gfx10_3, op, long(), inputs, &Translation { host: host.clone(), ..Default::default() })
    };
    assert_eq!(run(v_mul_f16, [0x4000, 0x4200, 0]).unwrap(), 0x4600);
    assert_eq!(run(v_lshlrev_b64, [4, 3, 0]).unwrap(), 48);
    let refusal = run(v_add_f64, [0; 3]).unwrap_err().to_string();
    assert!(refusal.contains("the host lacks shaderFloat64 in v_add_f64"), "{refusal}");
}
