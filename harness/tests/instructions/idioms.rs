//! Sequences that the translator replaces as a whole must keep their meaning.

use std::f32::consts::TAU;

use emu_shader::isa::Op::{self, *};
use emu_shader::isa::Operand::{self, Float, Int, Literal, Vgpr};
use emu_shader::isa::{Fields, Form, Inst, Isa, Type, Vector, WaveSize};
use emu_shader::{Host, Options, Translator};
use fastrand::Rng;
use gcn2vk::emulator::Translation;
use gcn2vk::translation::GuestState;

use crate::disagreements;
use crate::program::{MASK_RESULT, Program, SCALAR_INPUTS, Setting, USUAL_MODE, VCC, VECTOR_INPUTS, VECTOR_RESULT};
use crate::values::{Record, place, records};

pub const RESULT: Operand = Vgpr(VECTOR_RESULT);
pub const ONE: Operand = Float(242);
/// Registers that nothing else uses.
pub const A: Operand = Vgpr(3);
pub const B: Operand = Vgpr(12);
pub const C: Operand = Vgpr(13);
pub const D: Operand = Vgpr(14);

pub fn input(ty: Type, operand: u8) -> Operand {
    Vgpr(VECTOR_INPUTS + place(ty, operand))
}

pub fn long(op: Op, dst: Operand, sources: &[Operand]) -> Inst {
    Inst::new(op, dst, sources, Fields::Vector(Vector { form: Form::Long, ..Vector::default() }))
}

pub fn with_literal(op: Op, dst: Operand, number: f32, source: Operand) -> Inst {
    Inst { literal: number.to_bits(), ..long(op, dst, &[Literal, source]) }
}

/// Compares the result of the last instruction with the interpreter's, and gives the SPIR-V as text.
fn checked(code: &[Inst], records: &[Record]) -> String {
    let build = || {
        let mut program =
            Program::new(Setting { isa: Isa::Gfx10_3, wave: WaveSize::W32, mode: USUAL_MODE, threads: 32 });
        let (last, before) = code.split_last().unwrap();
        before.iter().for_each(|&inst| program.push(inst));
        program.add(*last);
        program
    };
    assert_eq!(disagreements(build(), records, &Translation::default()), [""; 0]);
    let state = GuestState::new(&build().capture(records));
    let shaders = state.translate(&mut Translator::new(), &Host::desktop(32), &Options::default()).unwrap();
    emu_shader::spirv::disassemble(&shaders[0].modules[0].words).unwrap()
}

#[test]
fn an_expanded_division_becomes_one_and_keeps_its_result_over_zero() {
    let ([dividend, divisor], records) =
        ([0, 1].map(|operand| input(Type::B32, operand)), records(&mut Rng::with_seed(1)));
    let count_up = |dst| Inst { sdst: MASK_RESULT, ..long(v_add_co_ci_u32, dst, &[Int(0), B, VCC]) };
    let start = [
        long(v_cvt_f32_u32, A, &[divisor]),
        long(v_rcp_iflag_f32, A, &[A]),
        with_literal(v_mul_f32, A, f32::from_bits(0x4f7f_fffe), A),
        long(v_cvt_u32_f32, A, &[A]),
        long(v_sub_nc_u32, B, &[Int(0), divisor]),
        long(v_mul_lo_u32, B, &[B, A]),
        long(v_mul_hi_u32, B, &[A, B]),
        long(v_add_nc_u32, A, &[A, B]),
        long(v_mul_hi_u32, B, &[dividend, A]),
        long(v_mul_lo_u32, C, &[B, divisor]),
        long(v_sub_nc_u32, C, &[dividend, C]),
        long(v_cmp_ge_u32, VCC, &[C, divisor]),
        count_up(B),
        long(v_cndmask_b32, D, &[Int(0), divisor, VCC]),
        long(v_sub_nc_u32, C, &[C, D]),
        long(v_cmp_le_u32, VCC, &[divisor, C]),
    ];
    // The test's own program sets VCC before the instruction that it checks, so each ends in a move.
    let text = |end: &[Inst]| checked(&[&start, end, &[long(v_mov_b32, RESULT, &[A])]].concat(), &records);
    let quotient = text(&[count_up(A)]);
    assert!(quotient.contains("OpUDiv") && !quotient.contains("OpFDiv"), "{quotient}");
    let remainder = text(&[long(v_sub_nc_u32, D, &[C, divisor]), long(v_cndmask_b32, A, &[C, D, VCC])]);
    assert!(remainder.contains("OpUMod") && !remainder.contains("OpFDiv"), "{remainder}");
}

#[test]
fn a_conversion_loses_its_guard_only_if_its_source_fits() {
    let (x, records) = (input(Type::F32, 0), records(&mut Rng::with_seed(2)));
    let unit = long(v_med3_f32, A, &[x, Int(0), ONE]);
    for (bounding, conversion, fits) in [
        ([unit, with_literal(v_mul_f32, A, 255.0, A)], v_cvt_u32_f32, true),
        ([unit, with_literal(v_mul_f32, A, -255.0, A)], v_cvt_i32_f32, true),
        ([unit, with_literal(v_mul_f32, A, -255.0, A)], v_cvt_u32_f32, false),
        ([unit, with_literal(v_mul_f32, A, 2f32.powi(31), A)], v_cvt_i32_f32, false),
        ([unit, with_literal(v_mul_f32, A, f32::INFINITY, A)], v_cvt_u32_f32, false),
        ([long(v_max_f32, A, &[x, ONE]), with_literal(v_min_f32, A, 9.5, A)], v_cvt_u32_f32, true),
        ([long(v_max_f32, A, &[x, ONE]), long(v_floor_f32, A, &[A])], v_cvt_i32_f32, false),
    ] {
        let text = checked(&[&bounding[..], &[long(conversion, RESULT, &[A])]].concat(), &records);
        assert_eq!(!text.contains("OpFOrdGreaterThan"), fits, "{text}");
    }
}

#[test]
fn a_sine_takes_the_angle_that_was_scaled_to_turns() {
    let (mut rng, angle) = (Rng::with_seed(3), input(Type::F32, 0));
    let mut records = records(&mut rng);
    for record in &mut records {
        record[usize::from(place(Type::F32, 0))] = (TAU * (2.0 * rng.f32() - 1.0)).to_bits();
    }
    let (scale, fraction) = (long(v_mul_f32, A, &[Float(248), angle]), long(v_fract_f32, A, &[A]));
    let [forward, back] = [240, 241].map(|half| long(v_add_f32, A, &[Float(half), A]));
    for (code, is_direct) in [
        (&[scale][..], true),
        (&[scale, fraction], true),
        (&[scale, forward, fraction, back], true),
        (&[scale, fraction, back], false),
    ] {
        let text = checked(&[code, &[long(v_sin_f32, RESULT, &[A])]].concat(), &records);
        assert_eq!(!text.contains("OpFMul"), is_direct, "{text}");
    }
}

#[test]
fn a_carry_is_made_only_where_something_reads_it() {
    let ([x, y, z], records) = ([0, 1, 2].map(|operand| input(Type::B32, operand)), records(&mut Rng::with_seed(4)));
    let add = |op, dst, sources: &[Operand]| Inst { sdst: VCC, ..long(op, dst, sources) };
    let scalar = |op, dst, sources: &[Operand]| Inst::new(op, dst, sources, Fields::Scalar);
    let [p, q, sum] = [SCALAR_INPUTS, SCALAR_INPUTS + 1, 24].map(Operand::Sgpr);
    let (first, overwriting) = (add(v_add_co_u32, A, &[x, y]), add(v_sub_co_u32, B, &[z, A]));
    for code in [
        [first, long(v_cndmask_b32, C, &[y, z, VCC]), overwriting],
        [first, add(v_add_co_ci_u32, C, &[y, z, VCC]), overwriting],
        [first, overwriting, long(v_cndmask_b32, C, &[A, B, VCC])],
        [scalar(s_add_u32, sum, &[p, q]), long(v_mov_b32, C, &[Operand::Scc]), scalar(s_add_u32, sum, &[p, p])],
        [scalar(s_add_u32, sum, &[p, q]), scalar(s_addc_u32, sum, &[p, q]), long(v_mov_b32, C, &[sum])],
    ] {
        assert!(checked(&[&code[..], &[long(v_mov_b32, RESULT, &[C])]].concat(), &records).contains("OpULessThan"));
    }
}
