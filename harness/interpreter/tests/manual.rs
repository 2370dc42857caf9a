//! Meanings that no capture exercises, against the manuals' own examples and the host's arithmetic.

use emu_isa::Op::{self, *};
use emu_isa::Operand::{self, Float, Literal, Sgpr, Vgpr};
use emu_isa::{Fields, Form, Inst, Isa, Vector, WaveSize, encode, sreg};
use gcn2vk_capture::{Capture, Command, Region};
use gcn2vk_interpreter::{Options, run_with};

const VCC: Operand = Sgpr(sreg::VCC_LO);
/// COMPUTE_PGM_RSRC1.
const FLUSHING: u32 = 0x2c_0000;
const KEEPING: u32 = 0x2f_0000;

fn long(op: Op, dst: u8, sources: &[Operand], modifiers: Vector) -> Inst {
    Inst::new(op, Vgpr(dst), sources, Fields::Vector(Vector { form: Form::Long, ..modifiers }))
}

/// Runs `code` on one lane whose first VGPRs are `inputs`, and returns the first two VGPRs as one number.
fn evaluate(isa: Isa, rsrc1: u32, inputs: &[u32], code: &[Inst]) -> u64 {
    let load = |(index, &literal)| Inst {
        literal,
        ..Inst::new(v_mov_b32, Vgpr(index), &[Literal], Fields::Vector(Vector::default()))
    };
    let end = Inst::new(s_endpgm, Operand::None, &[], Fields::Scalar);
    let program = (0..).zip(inputs).map(load).chain(code.iter().copied()).chain([end]);
    let bytes =
        program.flat_map(|inst| encode(isa, WaveSize::W64, &inst).unwrap()).flat_map(u32::to_le_bytes).collect();
    let capture = Capture {
        isa,
        origin: String::new(),
        registers: [(0x2e12, rsrc1)].into(),
        command: Command::Dispatch { groups: [1; 3], initiator: 0, indirect: None },
        memory: vec![Region { address: 0, bytes }],
        images: Vec::new(),
        expect: Vec::new(),
    };
    let mut result = 0;
    run_with(&capture, Options::default(), &mut |step| {
        result = u64::from(step.wave.vgprs[1][0]) << 32 | u64::from(step.wave.vgprs[0][0]);
    })
    .unwrap();
    result
}

fn one(isa: Isa, rsrc1: u32, op: Op, inputs: &[u32], modifiers: Vector) -> u32 {
    let sources = Vec::from_iter((0..inputs.len() as u8).map(Vgpr));
    evaluate(isa, rsrc1, inputs, &[long(op, 0, &sources, modifiers)]) as u32
}

#[test]
fn the_manuals_examples_hold() {
    for (op, inputs, want) in [
        (v_exp_f32, &[0xff80_0000][..], 0),
        (v_log_f32, &[0xff80_0000], 0xffc0_0000),
        (v_rsq_f32, &[0x8000_0000], 0xff80_0000),
        (v_sin_f32, &[0xff7f_ffff], 0),
        (v_sin_f32, &[0x8000_0000], 0x8000_0000),
        (v_sin_f32, &[0x3e80_0000], 0x3f80_0000),
        (v_cos_f32, &[0x3e80_0000], 0),
        (v_sqrt_f16, &[0xabcd_fc00], 0xabcd_fe00),
        (v_cvt_off_f32_i4, &[9], (-0.4375f32).to_bits()),
        (v_ffbh_i32, &[0xffff_0000], 16),
        (v_fract_f32, &[(-1e-20f32).to_bits()], 0x3f7f_ffff),
        (v_min_f32, &[0, 0x8000_0000], 0x8000_0000),
        (v_med3_f32, &[0x7fc0_0000, 0x4000_0000, 0x3f80_0000], 0x3f80_0000),
        (v_sad_u32, &[-5i32 as u32, 0, 0], 4_294_967_291),
        (v_alignbyte_b32, &[0x1122_3344, 0x5566_7788, 5], 0x4455_6677),
        (v_perm_b32, &[0x8000_0001, 0x0000_0002, 0x0d0b_0400], 0xffff_0102),
    ] {
        assert_eq!(one(Isa::Gfx10_3, FLUSHING, op, inputs, Vector::default()), want, "{op:?} {inputs:x?}");
    }
}

#[test]
fn the_mode_governs_denormals_modifiers_and_rounding() {
    let plain = Vector::default();
    let (doubled, clamped, one_f32) = (Vector { omod: 1, ..plain }, Vector { clamp: true, ..plain }, 0x3f80_0000);
    for (isa, rsrc1, op, inputs, modifiers, want) in [
        (Isa::Gfx7, FLUSHING, v_mul_f32, [0x8000_0001, one_f32], plain, 0x8000_0000),
        (Isa::Gfx7, KEEPING, v_mul_f32, [0x8000_0001, one_f32], plain, 0x8000_0001),
        (Isa::Gfx7, FLUSHING, v_max_f32, [1, 0], plain, 1),
        (Isa::Gfx10_3, FLUSHING, v_max_f32, [1, 0], plain, 0),
        (Isa::Gfx7, FLUSHING, v_mul_f32, [one_f32, one_f32], doubled, 0x4000_0000),
        (Isa::Gfx7, KEEPING, v_mul_f32, [one_f32, one_f32], doubled, one_f32),
        (Isa::Gfx7, FLUSHING, v_add_f32, [0x7fc0_0000, 0], clamped, 0),
        (Isa::Gfx7, 0, v_add_f32, [0x7fc0_0000, 0], clamped, 0x7fc0_0000),
        (Isa::Gfx7, FLUSHING | 1 << 12, v_add_f32, [one_f32, 0x0080_0000], plain, one_f32 + 1),
        (Isa::Gfx10_3, FLUSHING, v_sub_nc_u32, [1, 2], clamped, 0),
    ] {
        assert_eq!(one(isa, rsrc1, op, &inputs, modifiers), want, "{isa} {rsrc1:#x} {op:?} {modifiers:?}");
    }
}

/// Rules from `docs/instructions.md` that hosts may not follow, or that no assembler can write.
#[test]
fn what_was_measured_on_hardware_holds() {
    let (plain, clamped) = (Vector::default(), Vector { clamp: true, ..Vector::default() });
    for (rsrc1, op, inputs, modifiers, want) in [
        (FLUSHING, v_mul_f32, &[0x3eff_ffff, 0x0100_0000][..], plain, 0),
        (KEEPING, v_mul_f32, &[0x3eff_ffff, 0x0100_0000], plain, 0x0080_0000),
        (FLUSHING, v_mul_f32, &[0x3f00_0000, 0x0100_0000], plain, 0x0080_0000),
        (FLUSHING, v_sub_f32, &[0, 0x7fc0_0005], plain, 0xffc0_0005),
        (FLUSHING, v_cubesc_f32, &[9, 0, 0x4000_0000], plain, 9),
        (FLUSHING, v_cubeid_f32, &[0, 0, 0x8000_0009], plain, 4f32.to_bits()),
        (FLUSHING, v_mul_lo_u16, &[0x300, 0x101], clamped, 0x300),
    ] {
        assert_eq!(one(Isa::Gfx10_3, rsrc1, op, inputs, modifiers), want, "{rsrc1:#x} {op:?} {inputs:x?}");
    }
}

/// The sequence that compilers emit for `v[0:1] / v[2:3]`.
#[test]
fn the_division_steps_add_up_to_a_correctly_rounded_quotient() {
    let (plain, negated) = (Vector::default(), Vector { neg: 1, ..Vector::default() });
    let [numerator, denominator, below, above, inverse, error, quotient] = [0, 2, 4, 6, 8, 10, 12].map(Vgpr);
    let refine = [
        long(v_fma_f64, 10, &[below, inverse, Float(242)], negated),
        long(v_fma_f64, 8, &[inverse, error, inverse], plain),
    ];
    let code = [
        &[Inst { sdst: VCC, ..long(v_div_scale_f64, 4, &[denominator, denominator, numerator], plain) }][..],
        &[Inst { sdst: VCC, ..long(v_div_scale_f64, 6, &[numerator, denominator, numerator], plain) }],
        &[long(v_rcp_f64, 8, &[below], plain)],
        &refine,
        &refine,
        &[long(v_mul_f64, 12, &[above, inverse], plain), long(v_fma_f64, 10, &[below, quotient, above], negated)],
        &[long(v_div_fmas_f64, 12, &[error, inverse, quotient], plain)],
        &[long(v_div_fixup_f64, 0, &[quotient, denominator, numerator], plain)],
    ]
    .concat();
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..5000 {
        let [a, b] = [(); 2].map(|()| {
            let exponent = [rng.u64(..2048), rng.u64(..60), rng.u64(2040..2048), 1023][rng.usize(..4)];
            exponent << 52 | rng.u64(..) & if rng.u8(..8) == 0 { 1 << 63 } else { !(0x7ff << 52) }
        });
        let got =
            f64::from_bits(evaluate(Isa::Gfx7, KEEPING, &[a, a >> 32, b, b >> 32].map(|half| half as u32), &code));
        let want = f64::from_bits(a) / f64::from_bits(b);
        assert!(
            got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan()),
            "{a:#x} / {b:#x}: {got:e} {want:e}"
        );
    }
}

#[test]
fn the_segments_of_two_over_pi_add_up() {
    let segment = |index| {
        let code = long(v_trig_preop_f64, 0, &[Vgpr(0), Vgpr(2)], Vector::default());
        f64::from_bits(evaluate(Isa::Gfx7, KEEPING, &[0, 0x3ff0_0000, index], &[code]))
    };
    assert_eq!(segment(0) + segment(1), std::f64::consts::FRAC_2_PI);
}
