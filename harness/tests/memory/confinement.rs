//! Whatever its addresses are, guest code stays within what was bound, on a device that does not check exactly.

use emu_shader::isa::Operand::{Sgpr, Vgpr};
use emu_shader::isa::{Family, Fields, Flat, Inst, Isa, Op, Operand, Policy, Segment, WaveSize, encode};
use fastrand::Rng;
use gcn2vk::emulator::Translation;

use crate::buffers::{self, pick};
use crate::program::*;
use crate::{device, operations, shares};

/// One in so many instructions is tried, in batches that share a shader.
const SAMPLING: usize = 6;

type Maker = fn(&mut Rng, Isa, Op) -> Case;

/// Sends one lane far away, often through a V# that claims all of memory.
fn stray(rng: &mut Rng, mut case: Case) -> Case {
    let mut far = || pick(&mut rng.fork(), &[0x0010_0000, 0x4000_0000, 0x7fff_ff00, 0x8000_0000, 0xfff0_0000]);
    let (address, size) = (far(), far());
    case.registers.iter_mut().for_each(|registers| registers[0] = address);
    case.descriptor[2] = pick(rng, &[case.descriptor[2], size, u32::MAX]);
    Case { exec: 1 << rng.u32(..32), ..case }
}

#[test]
fn far_addresses_load_zero_and_store_nothing() {
    let emulator = device::open(&["robust_buffers", "null_descriptors"]);
    let rng = &mut Rng::with_seed(crate::seed());
    let kinds: [(_, Maker); 3] =
        [(Family::Mubuf, buffers::buffer), (Family::Flat, buffers::flat), (Family::Ds, shares::share)];
    for (isa, (family, make)) in [Isa::Gfx7, Isa::Ps5].into_iter().flat_map(|isa| kinds.map(|kind| (isa, kind))) {
        let all = operations(isa, &[family]);
        let cases = Vec::from_iter((0..all.len() / SAMPLING).map(|_| {
            let op = pick(rng, &all);
            let case = make(rng, isa, op);
            stray(rng, case)
        }));
        for batch in cases.chunks(crate::BATCH) {
            Program::new(isa, batch).compare(&emulator, &Translation::default()).unwrap();
        }
    }
}

#[test]
fn a_wide_atomic_does_not_cross_the_end_of_a_mapping() {
    let mut case = Case::new(&mut Rng::with_seed(1));
    let last = WINDOW_BYTES as u32 - 8;
    case.registers = [[last, 0, 0, 0, !0, !0, 0, 0, 0, 0, 0, 0]; LANES];
    let fields = Fields::Flat(Flat { segment: Segment::Flat, offset: 0, lds: false, policy: Policy::default() });
    let sources = [ADDRESS, Operand::None, Operand::None, DATA];
    case.code.push(Inst::new(Op::flat_atomic_swap_x2, Operand::None, &sources, fields));
    let cases = [Case { has_pointer: true, ..case }];
    let (mut capture, emulator) = (Program::new(Isa::Gfx7, &cases).capture, device::open(&[]));
    let window = |capture: &_| emulator.run(capture).unwrap().memory.pop().unwrap().bytes.split_off(last as usize);
    assert_eq!(window(&capture), [0xff; 8]);
    capture.memory[3].bytes.truncate(WINDOW_BYTES - 4);
    assert_eq!(window(&capture), cases[0].window[last as usize..][..4]);
}

#[test]
fn a_workgroup_deeper_than_hosts_allow_keeps_its_thread_ids() {
    let cases = [Case::new(&mut Rng::with_seed(1))];
    let mut capture = Program::new(Isa::Gfx7, &cases).capture;
    let fields = Fields::Buffer(emu_shader::isa::Buffer { offen: true, ..Default::default() });
    // v1 and v2 are the ids along y and z. Each thread stores its y at 16 z + 4 y.
    let code = [
        vector(Op::v_mul_u32_u24, Vgpr(0), 4, Vgpr(1)),
        vector(Op::v_mul_u32_u24, Vgpr(2), 16, Vgpr(2)),
        Inst { src: [Vgpr(0), Vgpr(2), Operand::None, Operand::None], ..vector(Op::v_or_b32, Vgpr(0), 0, Vgpr(2)) },
        Inst::new(Op::buffer_store_dword, Operand::None, &[Vgpr(0), Sgpr(0), Operand::Int(0), Vgpr(1)], fields),
        Inst::new(Op::s_endpgm, Operand::None, &[], Fields::Scalar),
    ];
    let words = code.iter().flat_map(|inst| encode(Isa::Gfx7, WaveSize::W64, inst).unwrap());
    capture.memory[0].bytes = words.flat_map(u32::to_le_bytes).collect();
    // COMPUTE_NUM_THREAD_X to Z, and all three ids.
    capture.registers.extend([(0x2e07, 1), (0x2e08, 3), (0x2e09, 100), (0x2e13, 2 << 11 | 6 << 1)]);
    let outcome = device::open(&[]).run(&capture).unwrap();
    assert!(outcome.memory == gcn2vk_interpreter::run(&capture).unwrap().memory);
    let text = emu_shader::spirv::disassemble(&outcome.shaders[0].modules[0].words).unwrap();
    assert!(text.contains("LocalSize 1 300 1"), "{text}");
}
