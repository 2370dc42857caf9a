//! Shaders as large as those of large engines.

use emu_shader::isa::Operand::{Int, Sgpr, Vgpr};
use emu_shader::isa::{Isa, Op, Operand, WaveSize, decode};
use emu_shader::{Shader, WaveForm};
use gcn2vk::emulator::{Emulator, Translation};

use crate::program::{EXEC, GROUP, OFFSET, OUTPUT, Program, SUM, VCC, translate};
use crate::{Modules, serves, with_peak_bytes};

const SAVED: Operand = Sgpr(10);

/// Adds a texel of the image in s[16:23] to the sum.
pub fn fetch(p: &mut Program) {
    // image_load v3, v[0:1], s[16:23] dmask:0x1 unorm
    p.push(decode(Isa::Gfx7, WaveSize::W64, &[0xf000_1100, 0x0004_0300]).unwrap());
    p.vector(Op::v_xor_b32, SUM, &[Vgpr(3), SUM], 0);
}

fn store(p: &mut Program) {
    p.work();
    p.buffer(Op::buffer_store_dword, SUM, OUTPUT, p.fresh() as u16 % 1024 * 4);
}

fn exchange(p: &mut Program) {
    let offset = p.fresh() as u16 % 2048 * 4;
    p.lds(Op::ds_write_b32, Operand::None, &[OFFSET, SUM], offset);
    p.lds(Op::ds_read_b32, SUM, &[OFFSET], offset + 4);
    p.work();
}

/// What is between the address and the call hides the target until the code is lifted.
fn call(p: &mut Program, arguments: u32) {
    let function = p.far_address();
    (0..arguments).for_each(|_| p.work());
    p.scalar(Op::s_swappc_b64, Sgpr(12), &[Sgpr(8)], 0);
    let over = p.branch(Op::s_branch);
    p.land_far(function);
    (0..20).for_each(|_| p.work());
    p.jump(Sgpr(12));
    p.land(over);
}

fn masked_exits(p: &mut Program, count: u32) {
    p.scalar(Op::s_mov_b64, SAVED, &[EXEC], 0);
    let exit = |_| {
        (0..2).for_each(|_| p.work());
        p.vector(Op::v_cmp_lt_u32, VCC, &[Operand::Literal, SUM], 1 << 26);
        p.scalar(Op::s_and_b64, EXEC, &[EXEC, VCC], 0);
        p.branch(Op::s_cbranch_execz)
    };
    Vec::from_iter((0..count).map(exit)).into_iter().for_each(|exit| p.land(exit));
    p.scalar(Op::s_mov_b64, EXEC, &[SAVED], 0);
}

type Piece = (&'static str, fn(&mut Program));

/// Each is repeated until the shader has its size.
const PIECES: &[Piece] = &[
    ("straight", Program::work),
    ("masked ifs", |p| p.masked(SAVED, |p| (0..3).for_each(|_| p.work()))),
    ("masked stores", |p| p.masked(SAVED, store)),
    ("uniform ifs", |p| {
        p.compare_group();
        let skip = p.branch(Op::s_cbranch_scc1);
        (0..4).for_each(|_| p.work());
        p.land(skip);
    }),
    ("early ends", |p| {
        (0..4).for_each(|_| p.work());
        p.compare_group();
        let stay = p.branch(Op::s_cbranch_scc0);
        p.end();
        p.land(stay);
    }),
    ("lanes that leave", |p| {
        (0..3).for_each(|_| store(p));
        p.compare_lanes();
        p.scalar(Op::s_and_b64, EXEC, &[EXEC, VCC], 0);
        let stay = p.branch(Op::s_cbranch_execnz);
        p.control(Op::s_endpgm);
        p.land(stay);
    }),
    ("loops", |p| p.masked_loop(SAVED, |p| (0..4).for_each(|_| p.work()))),
    ("lds", exchange),
    ("masked lds", |p| p.masked(SAVED, exchange)),
    ("stores", store),
    ("loads after stores", |p| {
        store(p);
        p.buffer(Op::buffer_load_dword, SUM, OUTPUT, p.fresh() as u16 % 1024 * 4);
    }),
    ("constants", |p| {
        p.load(Op::s_load_dword, Sgpr(12), &[1]);
        p.vector(Op::v_xor_b32, SUM, &[Sgpr(12), SUM], 0);
        (0..2).for_each(|_| p.work());
    }),
    ("lane reads", |p| {
        p.masked(SAVED, |p| {
            p.vector(Op::v_readfirstlane_b32, Sgpr(12), &[SUM], 0);
            p.vector(Op::v_xor_b32, SUM, &[Sgpr(12), SUM], 0);
            (0..8).for_each(|_| p.work());
        });
    }),
    ("buffers", |p| {
        for op in [Op::buffer_load_dword, Op::buffer_store_dword] {
            p.load_new_buffer(Sgpr(12));
            p.buffer(op, SUM, Sgpr(12), 0);
            (0..49).for_each(|_| p.work());
        }
    }),
    ("images", |p| {
        p.load_new_image(Sgpr(16));
        fetch(p);
        (0..48).for_each(|_| p.work());
    }),
    ("far jumps", |p| {
        let target = p.far_address();
        p.jump(Sgpr(8));
        p.control(Op::s_endpgm);
        p.land_far(target);
        (0..20).for_each(|_| p.work());
    }),
    ("calls", |p| call(p, 0)),
    ("calls with arguments", |p| call(p, 2)),
    ("exits to one place", |p| {
        let exit = |_| {
            p.work();
            p.compare_group();
            p.branch(Op::s_cbranch_scc1)
        };
        Vec::from_iter((0..1_200).map(exit)).into_iter().for_each(|exit| p.land(exit));
    }),
    ("masked exits to one place", |p| masked_exits(p, 700)),
    ("deep loops", |p| nest(p, 50)),
];

/// Loops within each other, each with a counter.
pub fn nest(p: &mut Program, depth: usize) {
    let counter = |level: usize| Sgpr(12 + (level % 80) as u8);
    let open = |level| {
        p.scalar(Op::s_mov_b32, counter(level), &[Int(0)], 0);
        let top = p.words.len();
        p.work();
        top
    };
    for (level, top) in Vec::from_iter((0..depth).map(open)).into_iter().enumerate().rev() {
        p.scalar(Op::s_add_u32, counter(level), &[counter(level), Int(1)], 0);
        p.scalar(Op::s_cmp_lt_u32, Operand::None, &[counter(level), GROUP], 0);
        p.branch_back(Op::s_cbranch_scc1, top);
    }
}

fn repeated(piece: fn(&mut Program), instructions: usize) -> Program {
    let mut program = Program::new();
    while program.instructions < instructions {
        piece(&mut program);
    }
    program
}

fn translated(name: &str, piece: fn(&mut Program), instructions: usize) -> Shader {
    let program = repeated(piece, instructions);
    let (instructions, state) = (program.instructions, program.state());
    let (outcome, reserved) = with_peak_bytes(|| translate(&state));
    let shader = outcome.unwrap_or_else(|error| panic!("{name}: {error}"));
    assert!(serves(&shader, &state.guest()), "{name}");
    // This counts the spare capacity of vectors too, which is never touched.
    assert!(reserved < 1_600 * instructions as u64, "{name} reserves {reserved} bytes");
    shader
}

#[test]
fn shaders_of_5000_instructions_are_valid() {
    let modules = Modules::new();
    PIECES.iter().for_each(|&(name, piece)| modules.add(name, &translated(name, piece, 5_000)));
    assert_eq!(modules.faults(), None);
}

#[test]
fn shaders_of_50000_instructions_translate() {
    let modules = Modules::new();
    for &(name, piece) in PIECES {
        let shader = translated(name, piece, 50_000);
        // spirv-val takes quadratic time in the number of blocks.
        if ["straight", "buffers", "images", "constants"].contains(&name) {
            modules.add(name, &shader);
        }
    }
    assert_eq!(modules.faults(), None);
}

#[test]
fn a_store_just_after_the_last_branch_keeps_lane_form() {
    let mut program = Program::new();
    program.masked(SAVED, Program::work);
    assert_eq!(translate(&program.state()).unwrap().modules[0].form, WaveForm::Lane);
}

#[track_caller]
fn assert_agrees_with_interpreter(emulator: &Emulator, program: Program) {
    let capture = program.capture();
    let got = emulator.run_with(&capture, &Translation::default()).unwrap().memory;
    let wanted = gcn2vk_interpreter::run(&capture).unwrap().memory;
    assert!(wanted != capture.memory && wanted.iter().all(|region| got.contains(region)));
}

#[test]
fn many_calls_and_many_exits_give_the_right_result() {
    let emulator = Emulator::validating().unwrap();
    let mut calls = Program::new();
    for _ in 0..8 {
        call(&mut calls, 1);
        // The first function replaces the address of the second, so stepping over it finds a wrong target.
        let first = calls.far_address();
        calls.work();
        (0..2).for_each(|_| calls.scalar(Op::s_swappc_b64, Sgpr(12), &[Sgpr(8)], 0));
        let over = calls.branch(Op::s_branch);
        calls.land_far(first);
        let replaced = calls.far_address();
        calls.jump(Sgpr(12));
        calls.land_far(replaced);
        calls.work();
        calls.jump(Sgpr(12));
        calls.land(over);
    }
    assert_agrees_with_interpreter(&emulator, calls);
    let mut exits = Program::new();
    masked_exits(&mut exits, 300);
    assert_agrees_with_interpreter(&emulator, exits);
}
