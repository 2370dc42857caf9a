//! Sequences that invite a driver to simplify them wrongly.

use emu_shader::isa::Op::{self, *};
use emu_shader::isa::Operand::{self, Float, Int, Sgpr};
use emu_shader::isa::{Fields, Form, Inst, Isa, Type, Vector, WaveSize};
use fastrand::Rng;
use gcn2vk::emulator::Translation;

use crate::idioms::{A, B, C, D, ONE, RESULT, input, long, with_literal};
use crate::program::{MASK_RESULT, Program, SCALAR_INPUTS, Setting, USUAL_MODE};
use crate::values::{place, records};
use crate::{BATCH, disagreements};

/// A register that nothing else uses.
const E: Operand = Operand::Vgpr(15);

/// Checks the last instruction of each case.
fn check_each(cases: &[(Vec<Inst>, Inst)]) {
    let (records, mut failures) = (records(&mut Rng::with_seed(5)), Vec::new());
    for batch in cases.chunks(BATCH) {
        let mut program =
            Program::new(Setting { isa: Isa::Gfx10_3, wave: WaveSize::W32, mode: USUAL_MODE, threads: 32 });
        for (start, end) in batch {
            start.iter().for_each(|&inst| program.push(inst));
            program.add(*end);
        }
        failures.extend(disagreements(program, &records, &Translation::default()));
    }
    assert!(failures.is_empty(), "{} results differ:\n{}", failures.len(), failures.join("\n"));
}

/// Checks each of `ends` after each of `starts`.
fn check(starts: &[Vec<Inst>], ends: &[Inst]) {
    check_each(&Vec::from_iter(starts.iter().flat_map(|start| ends.iter().map(|&end| (start.clone(), end)))));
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
        if let Fields::Vector(vector) = &mut inst.fields {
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
        // The offset keeps a power, whose last place is the host's, away from whole numbers.
        vec![with_literal(v_add_f32, A, 0.3, A), long(v_exp_f32, A, &[A]), long(v_floor_f32, A, &[A])],
        vec![long(v_exp_f32, A, &[A]), long(v_sqrt_f32, A, &[A])],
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
fn an_extended_byte_or_word_is_converted_as_a_dword() {
    let (x, wide) = (input(Type::B32, 0), [v_cvt_f32_u32, v_cvt_f32_i32, v_cvt_f64_u32, v_cvt_f64_i32]);
    let mut cases = Vec::new();
    for conversion in wide.map(|op| long(op, RESULT, &[A])) {
        for (offset, width) in [(0, 8), (8, 8), (24, 8), (0, 16), (16, 16), (3, 16)] {
            let fields = [v_bfe_i32, v_bfe_u32].map(|op| vec![long(op, A, &[A, Int(offset), Int(width)])]);
            let shifts = [(v_lshlrev_b32, 32 - offset - width), (v_ashrrev_i32, 32 - width)];
            let shifts = shifts.map(|(op, count)| long(op, A, &[Int(count), A])).to_vec();
            for extension in fields.into_iter().chain([shifts]) {
                let own = with_bits(v_xor_b32, A, cases.len() as u32, x);
                cases.push(([vec![own], extension].concat(), conversion));
            }
        }
    }
    check_each(&cases);
}

#[test]
fn extremes_of_negated_differences_keep_their_signs() {
    let [x, y] = [0, 1].map(|operand| input(Type::B32, operand));
    let (pool, centre, mut cases) = ([A, B, C, D], Sgpr(SCALAR_INPUTS + place(Type::B32, 2)), Vec::new());
    let orders = [[0, 1, 2, 3], [0, 1, 3, 2], [0, 2, 1, 3], [1, 3, 0, 2], [1, 2, 3, 3], [1, 2, 1, 1], [1, 3, 3, 3]];
    for [inner, outer] in [[v_max_i32; 2], [v_min_i32; 2], [v_max_i32, v_min_i32], [v_max_u32; 2], [v_min_u32; 2]] {
        for (order, swapped) in orders.into_iter().flat_map(|order| [(order, false), (order, true)]) {
            // Each case has its own values, since a driver merges an operation only into its one user.
            let own = cases.len() as u32;
            let mut start = Vec::new();
            for (value, opposite, source) in [(A, B, x), (C, D, y)] {
                start.push(with_bits(v_xor_b32, value, own, source));
                let difference = long(v_sub_nc_u32, value, &[value, centre]);
                start.extend(match swapped {
                    true => [long(v_sub_nc_u32, opposite, &[centre, value]), difference],
                    false => [difference, long(v_sub_nc_u32, opposite, &[Int(0), value])],
                });
            }
            let [p, q, r, s] = order.map(|index| pool[index]);
            start.extend([long(inner, E, &[p, q]), long(outer, E, &[E, r])]);
            cases.push((start, long(outer, RESULT, &[E, s])));
        }
    }
    check_each(&cases);
}

#[test]
fn a_cube_with_constant_axes_passes_over_a_nan() {
    let directions = [[Int(0), A, B], [A, Int(0), B], [A, B, Int(0)], [Int(0), Int(0), B]];
    let ends = [v_cubeid_f32, v_cubesc_f32, v_cubetc_f32].map(|op| directions.map(|axes| long(op, RESULT, &axes)));
    check(&[vec![normal(A, 0), normal(B, 1)]], ends.as_flattened());
}

#[test]
fn an_extreme_replaces_a_nan_before_it_is_clamped() {
    let mut cases = Vec::new();
    for (source, [min, max, median]) in
        [(Type::F32, [v_min_f32, v_max_f32, v_med3_f32]), (Type::F16, [v_min_f16, v_max_f16, v_med3_f16])]
    {
        // 0, 0.5, 1, -1 and 2.
        for (op, bound) in
            [min, max].into_iter().flat_map(|op| [Int(0), Float(240), ONE, Float(243), Float(244)].map(|it| (op, it)))
        {
            for abs in [0, 1] {
                let extreme = |dst, clamp| {
                    let fields = Fields::Vector(Vector { form: Form::Long, abs, clamp, ..Vector::default() });
                    Inst::new(op, dst, &[A, bound], fields)
                };
                let own = |cases: &Vec<_>| with_bits(v_or_b32, A, 1 << 29 | cases.len() as u32, input(source, 0));
                cases.push((vec![own(&cases)], extreme(RESULT, true)));
                for end in [
                    long(median, RESULT, &[B, Int(0), ONE]),
                    long(max, RESULT, &[B, Int(0)]),
                    long(min, RESULT, &[B, ONE]),
                ] {
                    cases.push((vec![own(&cases), extreme(B, false)], end));
                }
            }
        }
    }
    check_each(&cases);
}

#[test]
fn chains_of_integer_instructions_agree() {
    let ops = [
        v_add_nc_u32,
        v_sub_nc_u32,
        v_mul_lo_u32,
        v_mul_hi_u32,
        v_mul_hi_i32,
        v_mad_u32_u24,
        v_mad_i32_i24,
        v_min_i32,
        v_max_i32,
        v_min_u32,
        v_max_u32,
        v_med3_i32,
        v_max3_i32,
        v_and_b32,
        v_or_b32,
        v_xor_b32,
        v_not_b32,
        v_lshlrev_b32,
        v_lshrrev_b32,
        v_ashrrev_i32,
        v_bfe_u32,
        v_bfe_i32,
        v_bfi_b32,
        v_bfm_b32,
        v_alignbit_b32,
        v_bfrev_b32,
        v_bcnt_u32_b32,
        v_ffbh_u32,
        v_ffbh_i32,
        v_ffbl_b32,
        v_sad_u32,
    ];
    let (mut rng, mut cases) = (Rng::with_seed(crate::seed()), Vec::new());
    for own in 0..2 * BATCH as u32 {
        let mut chain = vec![with_bits(v_xor_b32, A, own, input(Type::B32, 0)), long(v_mov_b32, B, &[A])];
        for dst in [B, C, D, RESULT] {
            let (op, last) = (rng.choice(ops).unwrap(), chain.last().unwrap().dst);
            let scalar = Sgpr(SCALAR_INPUTS + place(Type::B32, rng.u8(..2)));
            let others = [A, B, input(Type::B32, 1), scalar, Int(0), Int(rng.i8(-2..33)), Int(8 * rng.i8(1..4))];
            let count = op.signature().src.iter().filter(|&&ty| ty != Type::None).count();
            let mut sources = Vec::from_iter((0..count).map(|_| rng.choice(others).unwrap()));
            sources[rng.usize(..count)] = last;
            chain.push(long(op, dst, &sources));
        }
        let end = chain.pop().unwrap();
        cases.push((chain, end));
    }
    check_each(&cases);
}

#[test]
fn a_choice_between_the_two_zeros_keeps_the_sign() {
    let test = long(v_cmp_lt_f32, MASK_RESULT, &[A, Int(0)]);
    let choice = Inst { literal: 1 << 31, ..long(v_cndmask_b32, B, &[Int(0), Operand::Literal, MASK_RESULT]) };
    let start = vec![normal(A, 0), normal(C, 1), test, choice];
    let second = [long(v_cmp_lt_f32, MASK_RESULT, &[C, ONE]), long(v_cndmask_b32, B, &[B, C, MASK_RESULT])];
    let ends = [
        long(v_mul_f32, RESULT, &[B, C]),
        long(v_rcp_f32, RESULT, &[B]),
        long(v_add_f32, RESULT, &[B, B]),
        long(v_cvt_pkrtz_f16_f32, RESULT, &[B, C]),
    ];
    for start in [start.clone(), [&start[..], &second].concat()] {
        ends.iter().for_each(|&end| check_each(&[(start.clone(), end)]));
    }
}

#[test]
fn constants_are_rounded_as_variables_are() {
    let numbers = [-0.5, 0.5, 2.5, -1.5, 0.1, -1.0 / 3.0, 12_582_912.0, 16_777_215.0, 1.000_732_4];
    let (mut cases, set) = (Vec::new(), |dst, number: f32| with_literal(v_or_b32, dst, number, Int(0)));
    for x in numbers {
        for op in [v_rndne_f32, v_cvt_f32_u32, v_cvt_f32_i32, v_cvt_f16_f32, v_cvt_i32_f32, v_fract_f32] {
            cases.push((vec![set(A, x)], long(op, RESULT, &[A])));
        }
        for y in numbers {
            let ends = [v_add_f32, v_sub_f32, v_mul_f32].map(|op| long(op, RESULT, &[A, B]));
            let ends = ends.into_iter().chain([long(v_fma_f32, RESULT, &[A, B, A])]);
            cases.extend(ends.map(|end| (vec![set(A, x), set(B, y)], end)));
        }
    }
    check_each(&cases);
}
