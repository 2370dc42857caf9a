//! Which indexed V#s and advancing pointers are bound, and that each way gives what the interpreter gives.

use emu_shader::isa::Operand::{Int, Literal, Sgpr, Vgpr};
use emu_shader::isa::{Buffer, Fields, Form, Inst, Isa, Op, Operand, Vector, sreg};
use emu_shader::{Host, Options, Resource, Translator};
use gcn2vk::translation::GuestState;

use crate::program::*;

const POINTER: Operand = Sgpr(20);
const POINTER_HIGH: Operand = Sgpr(21);
const INDEX: Operand = Sgpr(22);
const SPARE: Operand = Sgpr(23);
const WAITING: Operand = Sgpr(24);
const EXEC: Operand = Sgpr(sreg::EXEC_LO);
/// Where the table lies in a case's window, behind its buffers.
const TABLE_AT: usize = 4096;
const ENTRIES: usize = 16;

fn scalar(op: Op, result: Operand, sources: &[Operand], literal: u32) -> Inst {
    Inst { literal, ..Inst::new(op, result, sources, Fields::Scalar) }
}

fn plain(op: Op, result: Operand, sources: &[Operand]) -> Inst {
    Inst::new(op, result, sources, Fields::Vector(Vector::default()))
}

fn long(op: Op, result: Operand, sources: &[Operand]) -> Inst {
    Inst::new(op, result, sources, Fields::Vector(Vector { form: Form::Long, ..Vector::default() }))
}

fn jump_back(op: Op, dwords: u16) -> Inst {
    scalar(op, Operand::None, &[], dwords.wrapping_neg().into())
}

/// A case with a table of V#s at `POINTER`, whose second entry has that stride. Each lane has an offset in v5.
fn with_table(isa: Isa, seed: u64, stride: u32) -> Case {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut case = Case::new(&mut rng);
    for (entry, bytes) in (0..).zip(case.window[TABLE_AT..].chunks_mut(16).take(ENTRIES)) {
        let (address, stride) = (WINDOWS + 256 * entry, if entry == 1 { stride } else { 0 });
        let words = [address as u32, (address >> 32) as u32 | stride << 16, 4 * rng.u32(8..40), raw_word(isa)];
        bytes.copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
    }
    for (lane, registers) in (0..).zip(&mut case.registers) {
        registers[..2].copy_from_slice(&[rng.u32(..), 4 * lane]);
    }
    let table = WINDOWS + TABLE_AT as u64;
    case.chosen_on_gpu = false;
    case.set_scalar(POINTER, table as u32);
    case.set_scalar(POINTER_HIGH, (table >> 32) as u32);
    case
}

/// Loads the V# at the offset in `INDEX`, and accesses its buffer.
fn access(op: Op, result: Operand) -> [Inst; 2] {
    let fields = Fields::Buffer(Buffer { offen: true, ..Buffer::default() });
    let (result, data) = if op == Op::buffer_load_dword { (result, Operand::None) } else { (Operand::None, DATA) };
    [
        scalar_memory(Op::s_load_dwordx4, DESCRIPTOR, &[POINTER, INDEX], 0, false),
        Inst::new(op, result, &[Vgpr(5), DESCRIPTOR, Int(0), data], fields),
    ]
}

/// Checks each case against the interpreter, and whether it does without the page table.
fn check_all(cases: impl IntoIterator<Item = (Isa, Case, bool)>) {
    let emulator = crate::device::open(&[]);
    for ((isa, case, bound), translation) in cases.into_iter().zip(crate::translations(&emulator).iter().cycle()) {
        let cases = [case];
        let program = Program::new(isa, &cases);
        program.compare(&emulator, translation).unwrap();
        let state = GuestState::new(&program.capture);
        let shaders = state.translate(&mut Translator::new(), &Host::desktop(32), &Options::default()).unwrap();
        let paged = shaders[0].resources.iter().any(|resource| matches!(resource, Resource::PageTable { .. }));
        assert_eq!(!paged, bound, "{:#?}", cases[0].code);
    }
}

#[test]
fn a_table_is_bound_if_its_index_has_few_values_and_its_entries_one_class() {
    let masked = |mask: u32| vec![vector(Op::v_and_b32, ADDRESS, mask, ADDRESS)];
    let remainder = |reciprocal: u32, shift: u32, divisor: u32| {
        vec![
            move_scalar(SPARE, reciprocal),
            long(Op::v_mul_hi_u32, Vgpr(6), &[SPARE, ADDRESS]),
            vector(Op::v_lshrrev_b32, Vgpr(6), shift, Vgpr(6)),
            move_scalar(SPARE, divisor.wrapping_neg()),
            long(Op::v_mul_lo_u32, Vgpr(6), &[SPARE, Vgpr(6)]),
            plain(Op::v_add_nc_u32, ADDRESS, &[Vgpr(6), ADDRESS]),
        ]
    };
    let indices = [
        (masked(7), 0, true),
        (masked(0b1010), 0, true),
        (masked(15), 0, false),
        (masked(3), 4, false),
        (remainder(0xaaaa_aaab, 1, 3), 0, true),
        (remainder(0xcccc_cccd, 2, 5), 0, true),
        // This reciprocal falls short, so the result may be 3.
        (remainder(0x5555_5555, 0, 3), 0, false),
    ];
    let operations = [Op::buffer_load_dword, Op::buffer_store_dword, Op::buffer_atomic_add, Op::buffer_load_dword];
    let pairs = indices.iter().flat_map(|index| operations.map(|op| (index, op)));
    check_all((0..).zip(pairs).map(|(seed, ((index, stride, bound), op))| {
        let mut case = with_table(Isa::Ps5, seed, *stride);
        case.code.extend(index);
        case.code.push(plain(Op::v_readfirstlane_b32, INDEX, &[ADDRESS]));
        case.code.push(scalar(Op::s_lshl_b32, INDEX, &[INDEX, Int(4)], 0));
        case.code.extend(access(op, DATA));
        (Isa::Ps5, case, *bound)
    }));
}

#[test]
fn a_waterfall_may_overwrite_its_index_only_in_lanes_that_are_done() {
    check_all([(Int(0), true), (Int(16), false)].map(|(added, bound)| {
        let mut case = with_table(Isa::Ps5, 1, 0);
        case.code.push(vector(Op::v_and_b32, ADDRESS, 0x30, ADDRESS));
        case.code.push(plain(Op::v_readfirstlane_b32, INDEX, &[ADDRESS]));
        case.code.push(scalar(Op::s_mov_b32, WAITING, &[EXEC], 0));
        case.code.push(plain(Op::v_cmpx_eq_u32, Operand::None, &[INDEX, ADDRESS]));
        case.code.extend(access(Op::buffer_load_dword, ADDRESS));
        case.code.push(plain(Op::v_mov_b32, DATA, &[ADDRESS]));
        case.code.push(scalar(Op::s_andn2_b32, EXEC, &[WAITING, EXEC], 0));
        case.code.push(plain(Op::v_add_nc_u32, ADDRESS, &[added, ADDRESS]));
        case.code.push(jump_back(Op::s_cbranch_execnz, 11));
        (Isa::Ps5, case, bound)
    }));
}

#[test]
fn a_pointer_is_bound_while_a_loop_only_advances_it() {
    // The high half of the address changes on the way. The last pointer starts before its mapping.
    let steps = [(1016, 4, 0, true), (1032, -4, -1, false), (1016, 4, 1, false), (-4, 4, 0, true)];
    let cases = [Isa::Gfx7, Isa::Ps5].into_iter().flat_map(|isa| steps.map(|step| (isa, step)));
    check_all(cases.map(|(isa, (start, step, upper, bound))| {
        let mut case = with_table(isa, 1, 0);
        let start = WINDOWS.wrapping_add_signed(start);
        case.set_scalar(POINTER, start as u32);
        case.set_scalar(POINTER_HIGH, (start >> 32) as u32);
        case.code.extend([
            move_scalar(INDEX, 0),
            scalar_memory(Op::s_load_dword, SPARE, &[POINTER], 4, false),
            plain(Op::v_xor_b32, DATA, &[SPARE, DATA]),
            scalar(Op::s_add_u32, POINTER, &[POINTER, Int(step)], 0),
            scalar(Op::s_addc_u32, POINTER_HIGH, &[POINTER_HIGH, Int(upper)], 0),
            scalar(Op::s_add_u32, INDEX, &[INDEX, Int(1)], 0),
            scalar(Op::s_cmp_lt_u32, Operand::None, &[INDEX, Literal], 77),
            jump_back(Op::s_cbranch_scc1, 8 + u16::from(isa.is_rdna())),
        ]);
        (isa, case, bound)
    }));
}

#[test]
fn the_first_lane_of_an_empty_mask_keeps_its_old_index() {
    let mut case = with_table(Isa::Ps5, 1, 0);
    case.registers[0][0] = 16 * 11;
    case.code.extend([
        scalar(Op::s_mov_b32, WAITING, &[EXEC], 0),
        plain(Op::v_cmpx_eq_u32, Operand::None, &[Int(3), Vgpr(5)]),
        vector(Op::v_and_b32, ADDRESS, 16, ADDRESS),
        plain(Op::v_readfirstlane_b32, INDEX, &[ADDRESS]),
        scalar(Op::s_mov_b32, EXEC, &[WAITING], 0),
    ]);
    case.code.extend(access(Op::buffer_load_dword, DATA));
    check_all([(Isa::Ps5, case, false)]);
}

#[test]
fn an_entry_that_the_shader_stores_to_is_read_by_the_shader() {
    check_all([(TABLE_AT as u32, false), (TABLE_AT as u32 - 512, true)].map(|(target, bound)| {
        let mut case = with_table(Isa::Ps5, 1, 0);
        case.descriptor = [0, 0, target + 4, raw_word(Isa::Ps5)];
        let fields = Fields::Buffer(Buffer::default());
        case.code.extend([
            Inst { literal: WINDOWS as u32 + 512, ..plain(Op::v_mov_b32, Vgpr(6), &[Literal]) },
            move_scalar(SPARE, target),
            Inst::new(Op::buffer_store_dword, Operand::None, &[Operand::None, DESCRIPTOR, SPARE, Vgpr(6)], fields),
            scalar(Op::s_barrier, Operand::None, &[], 0),
            scalar_memory(Op::s_dcache_inv, Operand::None, &[], 0, false),
            move_scalar(INDEX, 0),
        ]);
        case.code.extend(access(Op::buffer_load_dword, DATA));
        (Isa::Ps5, case, bound)
    }));
}
