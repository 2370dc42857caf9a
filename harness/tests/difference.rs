//! The search for the first instruction that differs.

use emu_shader::isa::{Inst, Op, WaveSize, encode};
use gcn2vk::difference::locate;
use gcn2vk::emulator::Emulator;
use gcn2vk_capture::{Capture, Command, find};

const CAPTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shaders-corpus/captures");

#[test]
fn logging_changes_no_result() {
    let paths = ["console", "field"].map(|folder| find(format!("{CAPTURES}/{folder}")).unwrap()).concat();
    for (index, path) in paths.iter().enumerate() {
        let capture = Capture::load(path).unwrap();
        if matches!(capture.command, Command::Dispatch { .. }) {
            let report = locate(&capture, index % 2 == 0, |probed| {
                let outcome = gcn2vk_interpreter::run(probed)?;
                capture.check(&outcome.memory, &outcome.images)?;
                Ok(outcome.memory)
            });
            let report = report.unwrap_or_else(|error| panic!("{}: {error:#}", path.display()));
            assert!(report.compared > 0 && report.difference.is_none(), "{}: {report:?}", path.display());
        }
    }
}

#[test]
fn an_opcode_that_the_gpu_gets_wrong_is_located() {
    let emulator = Emulator::validating().unwrap();
    let capture = Capture::load(format!("{CAPTURES}/console/extended-user-data.gfx7")).unwrap();
    let sound = locate(&capture, false, |probed| Ok(emulator.run(probed)?.memory)).unwrap();
    assert!(sound.compared > 0 && sound.difference.is_none(), "{sound:?}");

    let mut first_xor = None;
    gcn2vk_interpreter::run_with(&capture, Default::default(), &mut |step| {
        first_xor = first_xor.or((step.inst.op == Op::v_xor_b32).then_some((step.offset, *step.inst)));
    })
    .unwrap();
    let (offset, xor) = first_xor.unwrap();
    let [right, wrong] =
        [xor, Inst { op: Op::v_or_b32, ..xor }].map(|inst| encode(capture.isa, WaveSize::W64, &inst).unwrap()[0]);
    // To the search, this is a translator that lifts an exclusive or as an or.
    let faulty = locate(&capture, false, |probed| {
        let mut planted = probed.clone();
        for word in planted.memory.iter_mut().flat_map(|region| region.bytes.as_chunks_mut().0) {
            if *word == right.to_le_bytes() {
                *word = wrong.to_le_bytes();
            }
        }
        Ok(emulator.run(&planted)?.memory)
    });
    let difference = faulty.unwrap().difference.unwrap();
    assert_eq!((difference.offset, difference.instruction.as_str()), (offset, "v_xor_b32_e32 v1, s15, v1"));
}
