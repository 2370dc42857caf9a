//! The kinds of code that large shaders are made of.

use emu_shader::isa::Operand::{Int, Sgpr, Vgpr};
use emu_shader::isa::{Isa, Op, Operand, WaveSize, decode};

use crate::program::{EXEC, GROUP, OFFSET, OUTPUT, Program, SUM, VCC};

pub const SAVED: Operand = Sgpr(10);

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
pub fn call(p: &mut Program, arguments: u32) {
    let function = p.far_address();
    (0..arguments).for_each(|_| p.work());
    p.scalar(Op::s_swappc_b64, Sgpr(12), &[Sgpr(8)], 0);
    let over = p.branch(Op::s_branch);
    p.land_far(function);
    (0..20).for_each(|_| p.work());
    p.jump(Sgpr(12));
    p.land(over);
}

pub fn masked_exits(p: &mut Program, count: u32) {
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
pub const PIECES: &[Piece] = &[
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
    ("uniform conditions", |p| {
        p.vector(Op::v_cmp_lt_u32, VCC, &[Operand::Literal, SUM], 1 << 26);
        p.scalar(Op::s_and_saveexec_b64, SAVED, &[VCC], 0);
        for _ in 0..2_000 {
            p.vector(Op::v_mov_b32, Vgpr(3), &[Operand::Literal], p.fresh());
            p.vector(Op::v_cmpx_ne_u32, VCC, &[GROUP, Vgpr(3)], 0);
        }
        let skip = p.branch(Op::s_cbranch_execz);
        p.work();
        p.land(skip);
        p.scalar(Op::s_mov_b64, EXEC, &[SAVED], 0);
    }),
    ("deep loops", |p| nest(p, 50)),
    ("deep masked loops", |p| masked_nest(p, 44)),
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

/// The same with loops that lanes leave one by one. Each level saves EXEC in a pair of registers of its own.
fn masked_nest(p: &mut Program, depth: u8) {
    p.masked_loop(Sgpr(10 + 2 * depth), |p| if depth > 0 { masked_nest(p, depth - 1) } else { p.work() });
}

pub fn repeated(piece: fn(&mut Program), instructions: usize) -> Program {
    let mut program = Program::new();
    while program.instructions < instructions {
        piece(&mut program);
    }
    program
}
