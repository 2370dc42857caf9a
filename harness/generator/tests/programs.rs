//! Generated programs have one right result, and shrink to what matters.

use emu_isa::Op;
use gcn2vk_capture::Capture;
use gcn2vk_generator::Program;
use gcn2vk_interpreter::{Options, run_with};

fn executed(capture: &Capture) -> Vec<Op> {
    let mut ops = Vec::new();
    run_with(capture, Options::default(), &mut |step| ops.push(step.inst.op)).unwrap();
    ops
}

#[test]
fn results_depend_on_neither_scheduling_nor_initial_state() {
    for seed in 0..600 {
        let capture = Program::generate(seed).capture().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert!(Program::generate(seed).capture().unwrap() == capture, "seed {seed}");
        let outcome = run_with(&capture, Options { contrary: true, ..Options::default() }, &mut |_| {}).unwrap();
        assert_eq!((capture.check(&outcome.memory, &[]), outcome.first_unmapped), (Ok(()), None), "seed {seed}");
    }
}

#[test]
fn shrinking_keeps_only_what_the_fault_needs() {
    let permutes = |program: &Program| executed(&program.capture().unwrap()).contains(&Op::ds_bpermute_b32);
    let length = |program: &Program| executed(&program.capture().unwrap()).len();
    let program = (0..).map(Program::generate).find(|program| permutes(program) && length(program) > 1000).unwrap();
    let shrunk = program.shrink(permutes);
    assert!(permutes(&shrunk) && length(&shrunk) < 100, "{}", length(&shrunk));
}
