//! Sequences that invite a driver to simplify them wrongly.

use emu_shader::isa::Op::{self, *};
use emu_shader::isa::Operand::{self, Int, Sgpr};
use emu_shader::isa::{Inst, Isa, Type, WaveSize};
use fastrand::Rng;
use gcn2vk::emulator::Translation;

use crate::idioms::{A, B, C, RESULT, input, long, with_literal};
use crate::program::{MASK_RESULT, Program, SCALAR_INPUTS, Setting, USUAL_MODE};
use crate::values::{place, records};
use crate::{BATCH, disagreements};

/// Checks each of `ends` after each of `starts`.
fn check(starts: &[Vec<Inst>], ends: &[Inst]) {
    let (records, mut failures) = (records(&mut Rng::with_seed(5)), Vec::new());
    let setting = Setting { isa: Isa::Gfx10_3, wave: WaveSize::W32, mode: USUAL_MODE, threads: 32 };
    for start in starts {
        for batch in ends.chunks(BATCH) {
            let mut program = Program::new(setting);
            start.iter().for_each(|&inst| program.push(inst));
            batch.iter().for_each(|&inst| program.add(inst));
            let text = Vec::from_iter(start.iter().map(|inst| inst.display(setting.isa, setting.wave).to_string()));
            let wrong = disagreements(program, &records, &Translation::default());
            failures.extend(wrong.into_iter().map(|failure| format!("after {text:?}: {failure}")));
        }
    }
    assert!(failures.is_empty(), "{} results differ:\n{}", failures.len(), failures.join("\n"));
}

fn with_bits(op: Op, dst: Operand, bits: u32, source: Operand) -> Inst {
    with_literal(op, dst, f32::from_bits(bits), source)
}

/// Puts the bits of an input in a register, with a denormal made normal.
fn normal(dst: Operand, operand: u8) -> Inst {
    with_bits(v_or_b32, dst, 1 << 29, input(Type::F32, operand))
}

#[test]
fn a_nan_fails_a_comparison_that_every_number_of_its_range_passes() {
    let signed = |op, dst, source, abs, neg| {
        let mut inst = long(op, dst, &[source, source]);
        if let emu_shader::isa::Fields::Vector(vector) = &mut inst.fields {
            (vector.abs, vector.neg) = (abs, neg);
        }
        inst
    };
    let shapes = [
        vec![],
        vec![with_bits(v_and_b32, A, !0 >> 1, A)],
        vec![with_bits(v_or_b32, A, 1 << 31, A)],
        vec![signed(v_max_f32, A, A, 3, 0)],
        vec![signed(v_add_f32, A, A, 3, 0)],
        vec![signed(v_add_f32, A, A, 3, 3)],
        vec![long(v_mul_f32, A, &[A, A])],
        vec![long(v_sqrt_f32, A, &[A])],
        vec![long(v_rsq_f32, A, &[A])],
        vec![long(v_exp_f32, A, &[A])],
        vec![long(v_fract_f32, A, &[A])],
        vec![long(v_sin_f32, A, &[A]), with_literal(v_add_f32, A, 4.0, A)],
    ];
    let starts = shapes.map(|shape| [vec![normal(A, 0), normal(B, 1)], shape].concat());
    let mut ends = vec![long(v_cmp_u_f32, MASK_RESULT, &[A, A])];
    for op in [v_cmp_lt_f32, v_cmp_le_f32, v_cmp_gt_f32, v_cmp_ge_f32, v_cmp_lg_f32, v_cmp_nle_f32] {
        for bound in [0.0, -0.5, 8.0, f32::INFINITY, f32::NEG_INFINITY] {
            for (abs, neg) in [(0, 0), (2, 0), (2, 2)] {
                let fields = signed(op, MASK_RESULT, A, abs, neg).fields;
                ends.push(Inst { fields, ..with_literal(op, MASK_RESULT, bound, A) });
            }
        }
        ends.push(signed(op, MASK_RESULT, A, 0, 0));
        ends.push(Inst { fields: signed(op, MASK_RESULT, A, 3, 1).fields, ..long(op, MASK_RESULT, &[B, A]) });
    }
    check(&starts, &ends);
}

#[test]
fn a_field_is_extracted_from_any_mix_of_scalars_vectors_and_constants() {
    let sources = |operand| {
        [input(Type::B32, operand), Sgpr(SCALAR_INPUTS + place(Type::B32, operand)), Int(11 + 3 * operand as i8)]
    };
    let mut ends = Vec::new();
    for op in [v_bfe_u32, v_bfe_i32, v_alignbit_b32, v_alignbyte_b32, v_bfi_b32, v_perm_b32] {
        for mix in 0..27 {
            let chosen = [0, 1, 2].map(|operand| sources(operand)[mix / 3usize.pow(operand.into()) % 3]);
            // An instruction reads at most two scalars.
            ends.extend((mix != 13).then(|| long(op, RESULT, &chosen)));
        }
    }
    check(&[vec![]], &ends);
}

#[test]
fn a_single_that_becomes_a_half_and_a_single_again_is_rounded() {
    let narrowings = [long(v_cvt_f16_f32, A, &[A]), long(v_cvt_pkrtz_f16_f32, A, &[A, A])];
    check(&narrowings.map(|narrowing| vec![normal(A, 0), narrowing]), &[long(v_cvt_f32_f16, RESULT, &[A])]);
}

#[test]
fn extremes_of_negated_integers_keep_their_signs() {
    let [x, y, z] = [0, 1, 2].map(|operand| input(Type::B32, operand));
    let negate = |dst, source| long(v_sub_nc_u32, dst, &[Int(0), source]);
    let starts = [
        vec![negate(A, x), negate(B, y), negate(C, z)],
        vec![negate(A, x), negate(B, y), long(v_max_i32, B, &[B, y]), long(v_mov_b32, C, &[x])],
        vec![negate(A, x), negate(B, y), long(v_min_i32, B, &[B, y]), long(v_sub_nc_u32, C, &[z, y])],
    ];
    let ops = [v_max3_i32, v_min3_i32, v_med3_i32, v_max3_u32, v_min3_u32, v_med3_u32];
    let mixes = [[A, B, C], [B, C, A], [B, x, A], [y, z, A], [A, y, z], [A, Int(0), z], [Int(-1), A, Int(1)]];
    for sources in mixes {
        check(&starts, &ops.map(|op| long(op, RESULT, &sources)));
    }
}
