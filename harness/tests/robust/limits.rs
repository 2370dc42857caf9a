//! A shader past a limit is refused with the limit's name and value.

use emu_shader::isa::Operand::{Literal, Sgpr};
use emu_shader::isa::{Op, Operand};
use emu_shader::{ErrorKind, limits};

use crate::pieces::{fetch, nest};
use crate::program::{GROUP, Program, SUM, translate};

#[track_caller]
fn assert_refused(what: &str, limit: u32, write: impl FnOnce(&mut Program)) {
    let mut program = Program::new();
    write(&mut program);
    let refusal = translate(&program.state()).err().map(|error| error.kind);
    assert_eq!(refusal, Some(ErrorKind::Limit { what: what.into(), limit }));
}

/// Writes a piece that does not depend on its place many times, and encodes it once.
fn repeat(p: &mut Program, times: u32, piece: impl FnOnce(&mut Program)) {
    let start = p.words.len();
    piece(p);
    p.words.extend(p.words[start..].repeat(times as usize));
}

fn skip_if_group(p: &mut Program) -> usize {
    p.compare_group();
    p.branch(Op::s_cbranch_scc1)
}

#[test]
fn size_of_code() {
    assert_refused("bytes of code", limits::CODE_BYTES, |p| {
        repeat(p, limits::CODE_BYTES / 4 / 30_000, |p| {
            let over = p.branch(Op::s_branch);
            repeat(p, 30_000, |p| p.control(Op::s_nop));
            p.land(over);
        });
    });
    assert_refused("instructions", limits::INSTRUCTIONS, |p| repeat(p, limits::INSTRUCTIONS, |p| p.control(Op::s_nop)));
    assert_refused("blocks", limits::BLOCKS, |p| repeat(p, limits::BLOCKS, |p| p.control(Op::s_branch)));
}

#[test]
fn nesting() {
    assert_refused("nested branches and loops", limits::NESTING, |p| nest(p, limits::NESTING as usize + 1));
    assert_refused("nested branches and loops", limits::NESTING, |p| {
        for skip in Vec::from_iter((0..=limits::NESTING).map(|_| skip_if_group(p))).into_iter().rev() {
            p.work();
            p.land(skip);
        }
    });
}

#[test]
fn branches_to_one_place() {
    assert_refused("branches to one place", limits::JOINING_WAYS, |p| {
        let exits = Vec::from_iter((0..=limits::JOINING_WAYS).map(|_| p.branch(Op::s_cbranch_vccz)));
        p.work();
        exits.into_iter().for_each(|exit| p.land(exit));
    });
}

#[test]
fn recursion() {
    assert_refused("nested calls", limits::CALL_DEPTH, |p| {
        let function = p.far_address();
        p.land_far(function);
        p.scalar(Op::s_swappc_b64, Sgpr(12), &[Sgpr(8)], 0);
    });
}

#[test]
fn chained_jumps() {
    assert_refused("computed jumps in a chain", limits::JUMP_ROUNDS, |p| {
        for _ in 0..2 * limits::JUMP_ROUNDS {
            let target = p.far_address();
            // Apart from its address, a jump is found only by lifting.
            p.work();
            p.jump(Sgpr(8));
            p.land_far(target);
        }
    });
}

#[test]
fn steps_to_a_target() {
    assert_refused("steps to a jump's target", 256, |p| {
        p.scalar(Op::s_getpc_b64, Sgpr(8), &[], 0);
        repeat(p, 300, |p| p.scalar(Op::s_mul_i32, Sgpr(8), &[Sgpr(8), Sgpr(2)], 0));
        p.jump(Sgpr(8));
    });
}

#[test]
fn irreducible_loops() {
    assert_refused("irreducible loops", limits::IRREDUCIBLE_LOOPS, |p| {
        repeat(p, limits::IRREDUCIBLE_LOOPS, |p| {
            let (middle, top) = (skip_if_group(p), p.words.len());
            p.work();
            p.land(middle);
            p.compare_group();
            p.branch_back(Op::s_cbranch_scc1, top);
        });
    });
}

#[test]
fn values() {
    assert_refused("values", limits::VALUES, |p| {
        // v_sad_u8 v2, v2, v1, v2, which takes many operations
        p.words.extend([0xd2b4_0002, 0x040a_0302].repeat(300_000));
    });
}

#[test]
fn constants() {
    assert_refused("constants", 4096, |p| {
        for _ in 0..2_100 {
            p.load_new_image(Sgpr(16));
            // image_get_resinfo v[3:4], v0, s[16:23] dmask:0x3
            p.words.extend([0xf038_0300, 0x0004_0300]);
            [3, 4].into_iter().for_each(|side| p.vector(Op::v_xor_b32, SUM, &[Operand::Vgpr(side), SUM], 0));
        }
    });
    assert_refused("dwords of descriptors and constants", limits::PLAN_SLOTS, |p| {
        for _ in 0..limits::PLAN_SLOTS / 8 {
            p.load_new_image(Sgpr(16));
            fetch(p);
        }
    });
}

/// Perhaps replaces the T# in s[16:23].
fn choose_image(p: &mut Program) {
    let skip = skip_if_group(p);
    p.load_new_image(Sgpr(16));
    p.land(skip);
}

#[test]
fn choices_of_a_descriptor() {
    assert_refused("nested choices of a descriptor", limits::DESCRIPTOR_NESTING, |p| {
        p.load_new_image(Sgpr(16));
        (0..=limits::DESCRIPTOR_NESTING).for_each(|_| choose_image(p));
        fetch(p);
    });
    assert_refused("paths of a descriptor", limits::DESCRIPTOR_FORKS, |p| {
        p.load_new_image(Sgpr(16));
        for bit in 0..12 {
            p.scalar(Op::s_bitcmp1_b32, Operand::None, &[GROUP, Operand::Int(bit)], 0);
            let skip = p.branch(Op::s_cbranch_scc1);
            p.scalar(Op::s_xor_b32, Sgpr(16), &[Sgpr(16), Literal], 256 << bit);
            p.land(skip);
        }
        fetch(p);
    });
}

#[test]
fn classes_in_a_table() {
    assert_refused("classes of image in one table", limits::TABLE_CLASSES, |p| {
        // For a store, each order of channels is a class.
        let orders = (0..256).map(|order: u32| (0..4).map(|at| (4 + (order >> (2 * at) & 3)) << (3 * at)).sum::<u32>());
        let image = |order: u32| [1 << 16, 10 << 20, 15 << 14 | 15, 9 << 28 | order, 0, 0, 0, 0];
        p.table = orders.flat_map(image).collect();
        p.scalar(Op::s_lshl_b32, Sgpr(12), &[GROUP, Operand::Int(5)], 0);
        // s_load_dwordx8 s[16:23], s[4:5], s12; image_store v[0:3], v[0:1], s[16:23] dmask:0xf unorm
        p.words.extend([0xc0c8_040c, 0xf020_1f00, 0x0004_0000]);
    });
}

#[test]
fn threads() {
    assert_refused("threads in a workgroup", 1024, |p| p.threads = 1025);
}
