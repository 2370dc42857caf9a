//! Encodings that other recompilers have misread, and those that only a console has.

use emu_isa::Isa::{Gfx7, Gfx10_3, Neo, Ps5};
use emu_isa::WaveSize::W64;
use emu_isa::{Family, Fields, Form, Isa, Op, Operand, Type, Vector, constant, decode, encode, length, sreg};

use crate::llvm;

fn text(isa: Isa, words: &[u32]) -> String {
    match decode(isa, W64, words) {
        Ok(inst) => {
            assert_eq!(usize::from(inst.len), words.len(), "{inst:?}");
            inst.display(isa, W64).to_string()
        }
        Err(error) => error.to_string(),
    }
}

#[test]
fn rdna_keeps_the_multiply_adds_of_gfx10_1() {
    for isa in [Gfx10_3, Ps5] {
        assert_eq!(text(isa, &[0x3e26_1221]), "v_mac_f32_e32 v19, s33, v9");
        for line in ["v_madmk_f32 v0, v1, 0x1234, v2", "v_madak_f32 v0, v1, v2, 0x1234", "v_mad_f32 v0, v1, v2, v3"] {
            assert_eq!(text(isa, &llvm::program(Ps5, W64, line)), line);
        }
    }
    assert_eq!(text(Ps5, &[0x0400_0501]), "v_dot2c_f32_f16_e32 v0, v1, v2");
}

#[test]
fn one_number_means_what_the_instruction_set_says() {
    assert_eq!(text(Gfx7, &[0x5600_0501]), "v_ldexp_f32_e32 v0, v1, v2");
    assert_eq!(text(Ps5, &[0x5600_0501]), "v_fmac_f32_e32 v0, v1, v2");
    assert_eq!(text(Ps5, &[0x0c00_0501]), "v_mac_legacy_f32_e32 v0, v1, v2");
    assert_eq!(text(Gfx10_3, &[0x0c00_0501]), "v_fmac_legacy_f32_e32 v0, v1, v2");
    assert_eq!(text(Ps5, &[0xf198_9f01, 0x0001_0409]), "image_bvh_intersect_ray v[4:7], v[9:19], s[4:7]");
    assert_eq!(text(Gfx7, &[0xd3fe_0000, 0x0002_0300]), "unknown gfx7 VOP3 opcode 0x1ff (d3fe0000 00020300)");
}

#[test]
fn every_compare_has_a_long_form() {
    for isa in Isa::ALL {
        for op in Op::ALL.into_iter().filter(|op| op.family() == Family::Vopc && op.exists_in(isa)) {
            let number = u32::from(op.encoding(isa).unwrap().1);
            let first = if isa.is_rdna() { 0xd400_0000 | number << 16 } else { 0xd000_0000 | number << 17 };
            assert_eq!(decode(isa, W64, &[first, 0x0002_0080]).unwrap().op, op);
        }
    }
    assert_eq!(text(Ps5, &[0xd4f5_007e, 0x0002_0080]), "v_cmpx_ne_u64_e64 0, v[0:1]");
}

#[test]
fn a_scalar_destination_is_not_read_as_modifiers() {
    for (isa, line) in [(Gfx7, "v_add_i32_e64 v0, s[14:15], v1, v2"), (Ps5, "v_add_co_u32 v0, s[14:15], v1, v2")] {
        let inst = decode(isa, W64, &llvm::program(isa, W64, line)).unwrap();
        assert_eq!((inst.op, inst.sdst), (Op::v_add_co_u32, Operand::Sgpr(14)));
        assert_eq!(inst.fields, Fields::Vector(Vector { form: Form::Long, ..Vector::default() }));
    }
}

#[test]
fn extra_dwords_are_counted_even_for_unknown_opcodes() {
    let cases: [(Isa, &[u32]); 11] = [
        (Ps5, &[0x7e00_02e9, 0]),
        (Ps5, &[0x7e00_02ea, 0]),
        (Ps5, &[0x7e01_fee9, 0]),
        (Ps5, &[0x7e01_fef9, 0]),
        (Gfx7, &[0x7e01_feff, 0]),
        (Gfx7, &[0xba80_f801, 0]),
        (Ps5, &[0x5a00_0501, 0]),
        (Ps5, &[0x7000_0501, 0]),
        (Ps5, &[0xd7ff_0000, 0x0001_ff00, 0]),
        (Ps5, &[0xf1fc_0007, 0, 0, 0, 0]),
        (Gfx7, &[0xc3a0_00ff, 0]),
    ];
    for (isa, words) in cases {
        assert_eq!(length(isa, &[words, &[0; 5]].concat()), words.len(), "{isa} {words:08x?}");
        assert_eq!(length(isa, &words[..words.len() - 1]), words.len(), "{isa} {words:08x?} cut off");
    }
}

#[test]
fn bit_0_of_an_image_instruction_depends_on_the_console() {
    let sample = [0xf080_0f09, 0x0040_0004];
    assert_eq!(text(Gfx7, &sample), "image_sample v[0:3], v4, s[0:7], s[8:11] dmask:0xf");
    assert_eq!(text(Ps5, &sample), "image_sample v[0:3], v[4:5], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D adjust");
    assert_eq!(text(Gfx10_3, &sample), "unknown gfx10.3 MIMG opcode 0xa0 (f0800f09 00400004)");
    let with_gradients = [0xf088_0f01, 0x0040_0004];
    assert_eq!(decode(Gfx7, W64, &with_gradients).unwrap().op, Op::image_sample_d);
    assert_eq!(decode(Neo, W64, &with_gradients).unwrap().op, Op::image_sample_d_g16);
    for number in [0x20, 0x21, 0x25, 0x26, 0x28, 0x29, 0x2d, 0x2e].into_iter().flat_map(|low| [low, low + 0x10]) {
        let [plain, adjusted] = [0, 1].map(|bit| text(Ps5, &[0xf000_0f08 | number << 18 | bit, 0x0040_0004]));
        assert_eq!(plain + " adjust", adjusted);
    }
}

#[test]
fn trap_registers_and_debugger_branches_are_ordinary() {
    let inst = decode(Ps5, W64, &llvm::program(Ps5, W64, "s_mov_b32 ttmp15, ttmp0")).unwrap();
    assert_eq!((inst.dst, inst.src[0]), (Operand::Sgpr(sreg::TTMP0 + 15), Operand::Sgpr(sreg::TTMP0)));
    let branch = decode(Ps5, W64, &llvm::program(Ps5, W64, "s_cbranch_cdbgsys -3")).unwrap();
    assert_eq!(branch.branch_target(10), Some(8));
}

#[test]
fn a_scalar_load_may_run_on_into_vcc() {
    assert_eq!(text(Gfx10_3, &[0xf428_1a04, 0xfa00_0150]), "s_buffer_load_dwordx4 s[104:107], s[8:11], 0x150");
}

#[test]
fn stray_modifier_bits_of_a_lane_permutation_are_ignored() {
    let line = "v_permlanex16_b32 v1, v2, s3, s4 op_sel:[1,0]";
    let words = llvm::program(Gfx10_3, W64, line);
    assert_eq!(text(Gfx10_3, &[words[0] | 0x700, words[1] | 0xe000_0000]), line);
}

#[test]
fn neo_adds_to_gfx7() {
    let cases: [(&[u32], &str); 12] = [
        (&[0x6400_0501], "v_add_f16_e32 v0, v1, v2"),
        (&[0x7600_0501], "v_ldexp_f16_e32 v0, v1, v2"),
        (&[0x7e00_a901], "v_rcp_f16_e32 v0, v1"),
        (&[0x7d12_0501], "v_cmp_lt_i16_e32 vcc, v1, v2"),
        (&[0xd283_9800, 0x040e_0501], "v_mad_f16 v0, v1, v2, v3 op_sel:[1,0,0,1] clamp"),
        (&[0xd2db_0000, 0x040e_0501], "v_add3_u32 v0, v1, v2, v3"),
        (&[0xd207_0000, 0x0002_0501], "v_add_nc_u16 v0, v1, v2"),
        (&[0xcc0f_4000, 0x1802_0501], "v_pk_add_f16 v0, v1, v2"),
        (&[0xcc20_0000, 0x0c0e_0501], "v_mad_mix_f32 v0, v1, v2, v3 op_sel_hi:[1,0,0]"),
        (&[0x7e00_02f9, 0x0005_0601], "v_mov_b32_sdwa v0, v1 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_1"),
        (&[0x7e00_02fa, 0xff01_4201], "v_mov_b32_dpp v0, v1 row_bcast:15 row_mask:0xf bank_mask:0xf"),
        (&[0x7e00_02f8], "v_mov_b32_e32 v0, 0.15915494"),
    ];
    for (words, line) in cases {
        assert_eq!(text(Neo, words), line);
        let inst = decode(Neo, W64, words).unwrap();
        assert_eq!(encode(Neo, W64, &inst).unwrap(), words);
        assert_ne!(decode(Gfx7, W64, words), Ok(inst));
        assert!(encode(Gfx7, W64, &inst).is_err(), "{line}");
    }
    assert!(Op::ALL.iter().all(|op| !op.exists_in(Gfx7) || op.encoding(Gfx7) == op.encoding(Neo)));
}

#[test]
fn constants_take_the_width_of_their_operand() {
    let one = Operand::Float(242);
    assert_eq!(
        [Type::F16, Type::F32, Type::F64].map(|ty| constant(one, ty).unwrap()),
        [0x3c00, 1f32.to_bits().into(), 1f64.to_bits()]
    );
    assert_eq!([Type::B32, Type::B64].map(|ty| constant(Operand::Int(-2), ty).unwrap()), [0xffff_fffe, u64::MAX - 1]);
    let inst = decode(Gfx7, W64, &[0x7e00_02ff, 0x8000_0001]).unwrap();
    let literals = [Type::B64, Type::I64, Type::F64].map(|ty| inst.constant(Operand::Literal, ty).unwrap());
    assert_eq!(literals, [0x8000_0001, 0xffff_ffff_8000_0001, 0x8000_0001 << 32]);
}
