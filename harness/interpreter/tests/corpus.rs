//! The interpreter against the captures, whose results come from their source shaders.

use emu_isa::{Inst, Op, Operand, WaveSize, encode, sreg};
use gcn2vk_capture::{Capture, Command, find};
use gcn2vk_interpreter::{STEP_LIMIT, run, run_observed};

fn dispatches(folder: &str) -> impl Iterator<Item = (String, Capture)> {
    let paths = find(format!("{}/../../shaders-corpus/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let captures = paths.into_iter().map(|path| (path.display().to_string(), Capture::load(path).unwrap()));
    captures.filter(|(_, capture)| matches!(capture.command, Command::Dispatch { .. }))
}

fn verdict(capture: &Capture) -> Result<(), String> {
    let outcome = run(capture).map_err(|error| error.to_string())?;
    capture.check(&outcome.memory, &outcome.images).map_err(|mismatch| mismatch.to_string())
}

#[test]
fn every_dispatch_passes() {
    let verdicts = Vec::from_iter(dispatches("captures").map(|(name, capture)| (name, verdict(&capture))));
    let failures = Vec::from_iter(verdicts.iter().filter(|(_, verdict)| verdict.is_err()));
    assert!(!verdicts.is_empty() && failures.is_empty(), "{failures:#?}");
}

/// The address of the `s_lshl2_add_u32` whose SCC is the next instruction's operand, and that shift-add.
fn shift_add_with_used_carry(capture: &Capture) -> (u64, Inst) {
    let (mut previous, mut found) = (None, None);
    run_observed(capture, STEP_LIMIT, &mut |step| {
        if step.inst.src.contains(&Operand::Scc) {
            found = found.or(previous);
        }
        previous = (step.inst.op == Op::s_lshl2_add_u32).then_some((step.wave.pc - 4, *step.inst));
    })
    .unwrap();
    found.unwrap()
}

#[test]
fn miscompiled_captures_pass_once_their_shift_add_is_split() {
    let mut count = 0;
    for (name, mut capture) in dispatches("miscompiled") {
        assert!(verdict(&capture).is_err(), "{name}");
        let (address, fused) = shift_add_with_used_carry(&capture);
        let (spare, [value, addend, none, _]) = (Operand::Sgpr(sreg::TTMP0), fused.src);
        let shift = Inst { op: Op::s_lshl_b32, dst: spare, src: [value, Operand::Int(2), none, none], ..fused };
        let add = Inst { op: Op::s_add_u32, src: [spare, addend, none, none], ..fused };
        let [shift, add] = [shift, add].map(|inst| encode(capture.isa, WaveSize::W64, &inst).unwrap()[0]);

        // The two go behind the code, with a branch there and back.
        let code = capture.memory.iter_mut().find(|region| region.range(address, 4).is_some()).unwrap();
        let (here, there) = (code.range(address, 4).unwrap().start, code.bytes.len());
        let branch = |from: usize, to: usize| 0xbf82_0000 | ((to / 4).wrapping_sub(from / 4 + 1) as u32 & 0xffff);
        code.bytes[here..here + 4].copy_from_slice(&branch(here, there).to_le_bytes());
        code.bytes.extend([shift, add, branch(there + 8, here + 4)].map(u32::to_le_bytes).concat());
        assert_eq!(verdict(&capture), Ok(()), "{name}");
        count += 1;
    }
    assert_eq!(count, 2);
}
