//! Registers, programs and formats, against values from the hardware's register lists.

use emu_guest::{Format, ImageDescriptor, ImageKind, Layout, Number, Program, Registers, Stage, reg};
use emu_isa::{Isa, WaveSize};

#[test]
fn registers_outside_the_banks_read_as_zero() {
    let inside = [0x2c00, 0x2fff, 0xa000, 0xa3ff, 0xc000, 0xc3ff];
    let outside = [0, 0x2bff, 0x3000, 0xa400, 0xc400, 0x1_a000, u32::MAX];
    let registers = Registers::from_iter(inside.into_iter().chain(outside).map(|offset| (offset, offset | 1 << 31)));
    assert_eq!(outside.map(|offset| registers.get(offset)), [0; 7]);
    assert!(registers.iter().eq(inside.map(|offset| (offset, offset | 1 << 31))));
    assert_eq!(registers.range(0x2ffe, 8), [0, 0x8000_2fff]);
}

#[test]
fn the_stage_enables_name_the_programs() {
    use Stage::*;
    let cases: [(Isa, u32, &[Stage]); 5] = [
        (Isa::Gfx7, 0, &[Vs]),
        (Isa::Gfx7, 0xb0, &[Es, Gs, Vs]),
        (Isa::Gfx7, 0xad, &[Ls, Hs, Es, Gs, Vs]),
        (Isa::Ps5, 0x0200_2000, &[Gs]),
        (Isa::Gfx10_3, 0x0201_210d, &[Hs, Gs]),
    ];
    for (isa, enables, want) in cases {
        let registers = Registers::from_iter([(reg::VGT_SHADER_STAGES_EN, enables)]);
        assert_eq!(Vec::from_iter(Program::of_draw(isa, &registers).map(|program| program.stage)), want);
    }
}

#[test]
fn a_merged_stage_takes_its_address_from_its_first_half() {
    let registers = Registers::from_iter([(0xa2d5, 0x0240_2000), (0x2cc8, 0x1234), (0x2cc9, 0x105), (0x2c88, 0x99)]);
    let program = Program::new(Isa::Ps5, &registers, Stage::Gs);
    assert_eq!((program.address, program.rsrc2, program.user_data), (0x0500_0012_3400, 0x2c8b, 0x2c8c));
    assert_eq!((program.wave, program.ngg, program.first_user_sgpr()), (WaveSize::W32, true, 8));
}

#[test]
fn both_generations_name_the_same_formats() {
    let cases = [
        (1, 0, 1, Layout::X8, Number::Unorm),
        (5, 7, 29, Layout::X16Y16, Number::Float),
        (6, 7, 36, Layout::X11Y11Z10, Number::Float),
        (9, 1, 51, Layout::X10Y10Z10W2, Number::Snorm),
        (14, 5, 76, Layout::X32Y32Z32W32, Number::Sint),
        (10, 9, 130, Layout::X8Y8Z8W8, Number::Srgb),
        (41, 9, 182, Layout::Bc7, Number::Srgb),
    ];
    for (data, class, unified, layout, number) in cases {
        assert_eq!([Format::gfx7(data, class), Format::rdna(unified)], [Some(Format { layout, number }); 2]);
    }
    assert_eq!([0, 78, 183, u32::MAX].map(Format::rdna), [None; 4]);
}

#[test]
fn a_layouts_channels_fill_its_bytes() {
    for layout in (1..=21).filter_map(Layout::decode) {
        assert_eq!(layout.bits().iter().map(|&bits| u32::from(bits)).sum::<u32>(), 8 * layout.bytes(), "{layout:?}");
    }
}

#[test]
fn an_rdna_image_has_its_width_in_two_dwords() {
    let image = ImageDescriptor([0x10, 3 << 30, 0x0001_c0f9, 0xd003_1000, 2 << 16 | 5, 0, 0, 0]);
    assert_eq!((image.kind(), image.extent(Isa::Ps5)), (Some(ImageKind::D2Array), [1000, 8, 1]));
    assert_eq!((image.address(), image.levels(), image.layers(Isa::Ps5)), (0x1000, (1, 3), (2, 4)));
}
