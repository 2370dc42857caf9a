//! The disassembler against SPIRV-Tools, and on damaged modules.

use emu_spirv::spv::{Op, SourceLanguage};
use emu_spirv::{Exit, IdStyle, Listing, ParseErrorKind as Kind, disassemble, is_spirv, words_from_bytes};
use emu_spirv_check::{assemble, assert_disassembles_like_spirv_dis, compute, validate};

const SAXPY: &[u8] = include_bytes!("../scenes/saxpy.comp.spv");

/// Named ids are numbered anew by the assembler, so a clash of names shows as a change in the number of ids.
fn assert_names_assemble(module: &[u32]) {
    let shape = |module: &[u32]| {
        let lines = Listing::new(module, IdStyle::Numbered).unwrap().lines;
        let results = lines.iter().filter_map(|line| Some(line.text.split_once(" = ")?.0));
        (module.len(), results.collect::<std::collections::HashSet<_>>().len())
    };
    assert_eq!(shape(&assemble(&disassemble(module).unwrap())), shape(module));
}

#[test]
fn glslangs_output_for_every_scene() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scenes")).unwrap();
    let files: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() > 100);
    for file in files {
        println!("{}", file.display());
        let module = words_from_bytes(&std::fs::read(file).unwrap()).unwrap();
        assert_disassembles_like_spirv_dis(&module);
        assert_names_assemble(&module);
    }
}

#[test]
fn numbers_of_every_width() {
    let mut rng = fastrand::Rng::with_seed(3);
    validate(&compute(1, |b| {
        let (half, byte, long) = (b.float(16), b.int(8, true), b.int(64, true));
        for bits in (0..=0xffff).step_by(37).chain([1, 0x7c00, 0x8000, 0xfc00]) {
            b.constant(half, &[bits]);
        }
        for _ in 0..1000 {
            // The masks make infinities, NaNs and subnormals common.
            let high =
                (rng.u32(..) | [0, 0x7ff0_0000][rng.usize(..2)]) & [!0, !0, 0x800f_ffff, 0xff80_0000][rng.usize(..4)];
            let low = rng.u32(..) * rng.u32(..2);
            b.const_f32(f32::from_bits(high));
            b.const_f64(f64::from_bits(u64::from(high) << 32 | u64::from(low)));
            b.constant(long, &[low, high]);
            b.constant(byte, &[rng.i8(..) as u32]);
        }
        let selector = b.const_i32(-1);
        b.switch(selector, &[&[u64::MAX, 7]], |_, _| Exit::NEXT);
    }));
}

#[test]
fn operand_lists_of_specialisation_and_literals_of_extended_sets() {
    assert_disassembles_like_spirv_dis(&assemble(
        r#"%1 = OpExtInstImport "OpenCL.std"
           %2 = OpExtInstImport "SPV_AMD_gcn_shader"
           %3 = OpExtInstImport "SPV_AMD_shader_ballot"
           %4 = OpExtInstImport "SPV_AMD_shader_explicit_vertex_parameter"
           %5 = OpExtInstImport "NonSemantic.Unheard.Of"
           %6 = OpTypeInt 32 0
           %7 = OpUndef %6
           %8 = OpSpecConstantOp %6 VectorShuffle %7 %7 3 2 1 0
           %9 = OpExtInst %6 %1 vloadn %7 %7 16
           %10 = OpExtInst %6 %2 CubeFaceIndexAMD %7
           %11 = OpExtInst %6 %3 MbcntAMD %7
           %12 = OpExtInst %6 %4 InterpolateAtVertexAMD %7 %7
           %13 = OpExtInst %6 %5 42 %7
           %14 = OpLoad %6 %7 Volatile|Aligned 4"#,
    ));
}

#[test]
fn awkward_names_stay_distinct_and_strings_stay_text() {
    let module = compute(1, |b| {
        for (value, name) in (0..).zip(["4", "x", "x", "x_8", "x", "uint", "a \"b\" \\ é\n", "", &"long".repeat(99)]) {
            let constant = b.const_u32(value);
            b.name(constant, name);
        }
    });
    validate(&module);
    assert_names_assemble(&module);
    let module = compute(1, |b| _ = b.string("\x1b[2J"));
    assert!(disassemble(&module).unwrap().contains(r#"OpString "\u{1b}[2J""#));
}

#[test]
fn lines_carry_their_source_line_to_the_end_of_the_block() {
    let module = compute(1, |b| {
        let (file, yes) = (b.source_file(SourceLanguage::Unknown, 0, "guest", ""), b.const_bool(true));
        b.line(file, 0x40, 0);
        b.if_then(yes, |_| Exit::NEXT);
    });
    let lines = Listing::new(&module, IdStyle::Named).unwrap().lines;
    let attributed: Vec<_> =
        lines.iter().filter(|line| line.source_line == Some(0x40)).map(|line| line.opcode).collect();
    assert_eq!(attributed, [Op::Line, Op::SelectionMerge, Op::BranchConditional]);
    assert!(lines.iter().all(|line| module[line.offset] & 0xffff == line.opcode as u32));
}

#[test]
fn either_byte_order_is_read() {
    let words = words_from_bytes(SAXPY).unwrap();
    let swapped: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
    assert!(is_spirv(SAXPY) && is_spirv(&swapped) && !is_spirv(&SAXPY[1..]));
    assert_eq!(words_from_bytes(&swapped), Ok(words));
    let error = words_from_bytes(&[SAXPY, &[0]].concat()).unwrap_err();
    assert_eq!((error.offset, error.kind), (SAXPY.len() / 4, Kind::PartialWord));
}

#[test]
fn faults_are_named_with_their_offset() {
    const MAGIC: u32 = 0x0723_0203;
    let after_void = |words: &[u32]| [&[MAGIC, 0x1_0000, 0, 4, 0, 0x2_0013, 1], words].concat();
    for (module, offset, kind) in [
        (vec![], 0, Kind::CutOffHeader),
        (vec![MAGIC, 0x1_0000], 2, Kind::CutOffHeader),
        (vec![7; 9], 0, Kind::BadMagic(7)),
        (vec![MAGIC, 0x1_0000, 0, 4, 9], 4, Kind::BadSchema(9)),
        (after_void(&[0x9_0005, 1]), 7, Kind::CutOffInstruction { needed: 9, left: 2 }),
        (after_void(&[0x13]), 7, Kind::EmptyInstruction),
        (after_void(&[0x1_fff0]), 7, Kind::UnknownOpcode(0xfff0)),
        (after_void(&[0x2_0014, 4]), 7, Kind::IdOutOfBounds { id: 4, bound: 4 }),
        (after_void(&[0x3_0021, 2, 0]), 7, Kind::IdOutOfBounds { id: 0, bound: 4 }),
        (after_void(&[0x3_0005, 1, 0x6161_6161]), 7, Kind::BadOperands(Op::Name)),
        (after_void(&[0x2_0011, 0xdead]), 7, Kind::BadOperands(Op::Capability)),
        (after_void(&[0x4_0034, 1, 2, Op::SpecConstantOp as u32]), 7, Kind::BadOperands(Op::SpecConstantOp)),
        (after_void(&[0x4_0034, 1, 2, Op::Switch as u32]), 7, Kind::BadOperands(Op::SpecConstantOp)),
    ] {
        let error = disassemble(&module).unwrap_err();
        assert_eq!((error.offset, error.kind), (offset, kind));
    }
}

#[test]
fn damaged_modules_are_printed_or_refused() {
    let (mut rng, intact) = (fastrand::Rng::with_seed(4), words_from_bytes(SAXPY).unwrap());
    let mut refused = 0;
    for _ in 0..5000 {
        let mut module = intact.clone();
        let index = rng.usize(..module.len());
        match rng.u32(..4) {
            0 => module.truncate(index),
            1 => module[index] ^= 1 << rng.u32(..32),
            2 => module[index] = module[index] & 0xffff_0000 | rng.u32(..400),
            _ => module[index] = rng.u32(..),
        }
        if let Err(error) = disassemble(&module) {
            assert!(error.offset <= module.len());
            refused += 1;
        }
    }
    assert!((1000..4900).contains(&refused), "{refused}");
}
