//! Shaders as large as those of large engines.

use emu_shader::isa::Op;
use emu_shader::isa::Operand::Sgpr;
use emu_shader::{Shader, WaveForm};
use gcn2vk::emulator::{Emulator, Translation};

use crate::pieces::{PIECES, SAVED, call, masked_exits, repeated};
use crate::program::{Program, translate};
use crate::{Modules, serves, with_peak_bytes};

fn translated(name: &str, piece: fn(&mut Program), instructions: usize) -> Shader {
    let program = repeated(piece, instructions);
    let (instructions, state) = (program.instructions, program.state());
    let (outcome, reserved) = with_peak_bytes(|| translate(&state));
    let shader = outcome.unwrap_or_else(|error| panic!("{name}: {error}"));
    assert!(serves(&shader, &state.guest()), "{name}");
    // This counts the spare capacity of vectors too, which is never touched.
    // A loop has a phi for the saved EXEC of each loop within it.
    let most = if name == "deep masked loops" { 2_400 } else { 1_600 };
    assert!(reserved < most * instructions as u64, "{name} reserves {reserved} bytes");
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
