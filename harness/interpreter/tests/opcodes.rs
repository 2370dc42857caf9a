//! Every opcode has a meaning or a refusal by name, and no operand makes the interpreter panic.

use std::collections::{BTreeMap, BTreeSet};

use emu_isa::{Isa, Op, WaveSize, decode};
use gcn2vk_capture::{Capture, Command, Format, Image, Region};
use gcn2vk_interpreter::{Error, Fault, run, run_observed};

const CODE: u64 = 0x1000;
const END: u32 = 0xbf81_0000;

fn dispatch(isa: Isa, code: &[u32], groups: u32, threads: u32) -> Capture {
    Capture {
        isa,
        origin: String::new(),
        registers: [(0x2e07, threads), (0x2e0c, CODE as u32 >> 8), (0x2e13, 16 << 1 | 2 << 15)].into(),
        command: Command::Dispatch { groups: [groups; 3], initiator: 0, indirect: None },
        memory: vec![Region { address: CODE, bytes: code.iter().flat_map(|word| word.to_le_bytes()).collect() }],
        images: Vec::new(),
        expect: Vec::new(),
    }
}

/// Fills the first registers of both files with edge values, and makes s[0:7] a T# of a small image.
fn with_operands(isa: Isa, instruction: &[u32], rng: &mut fastrand::Rng) -> Capture {
    let mut value = || [rng.u32(..), 0, 1, u32::MAX, 1 << 31, 0x7f80_0000, 0x3f00_0000][rng.usize(..7)];
    let mut code = Vec::new();
    for register in 0..100 {
        code.extend([0xbe80_03ff | register << 16, value()]); // s_mov_b32
    }
    for register in 0..256 {
        code.extend([0x7e00_02ff | register << 17, value()]); // v_mov_b32
    }
    let rgba8 = if isa.is_rdna() { 56 << 20 } else { 10 << 20 };
    for (register, word) in (0..).zip([0x100, rgba8, value(), value() | 1 << 31]) {
        code.extend([0xbe80_03ff | register << 16, word]);
    }
    code.extend(instruction.iter().chain(&[END]));
    let format = Format::from_name("R8G8B8A8_UNORM").unwrap();
    let image =
        Image { address: 0x1_0000, format, extent: [4, 4, 1], layers: 6, levels: 1, samples: 1, bytes: vec![7; 384] };
    Capture { images: vec![image], ..dispatch(isa, &code, 1, 3) }
}

#[test]
fn every_opcode_runs_or_is_refused_by_name() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut refused = BTreeSet::new();
    for isa in Isa::ALL {
        let mut samples = BTreeMap::<_, Vec<_>>::new();
        for _ in 0..6_000_000 {
            // Half of the operand fields are cleared, so that ranges fit and images use s[0:7].
            let words = [rng.u32(..), rng.u32(..) & if rng.bool() { 0x001f_ffff >> 5 } else { !0 }, rng.u32(..), 0, 0];
            if let Ok(inst) = decode(isa, WaveSize::W64, &words) {
                let found = samples.entry(inst.op.name()).or_default();
                if found.len() < 4 {
                    found.push(words[..inst.len.into()].to_vec());
                }
            }
        }
        for op in Op::ALL.into_iter().filter(|op| op.exists_in(isa) && *op != Op::v_illegal) {
            for words in &samples[op.name()] {
                let result = run_observed(&with_operands(isa, words, &mut rng), 1000, &mut |_| {});
                if matches!(result, Err(Error::Wave { fault: Fault::Instruction(name), offset: 2880, .. }) if name == op.name())
                {
                    refused.insert(op.name());
                }
            }
        }
    }
    // These need the rasteriser, a trap handler, a debugger, or waves of other workgroups to wait for.
    let families = ["exp", "v_interp_", "ds_gws_", "s_code_end", "s_rfe_", "s_sethalt", "s_setkill"];
    let others = ["s_sendmsghalt", "s_get_waveid_in_workgroup"];
    refused.retain(|name| !families.iter().chain(&others).any(|known| name.starts_with(known)));
    assert_eq!(refused, BTreeSet::new());
}

#[test]
fn limits_are_refusals() {
    let refusal = |capture| run(&capture).unwrap_err().to_string();
    assert!(refusal(dispatch(Isa::Gfx7, &[END], 1, 1025)).contains("limit of 1024"));
    assert!(refusal(dispatch(Isa::Gfx7, &[END], u32::MAX, 1024)).contains("waves, and the limit is"));
    assert!(refusal(dispatch(Isa::Gfx7, &[0xbf80_0000], 1, 64)).contains("at +0x4: no code is mapped at 0x1004"));
    let endless = run_observed(&dispatch(Isa::Gfx7, &[0xbf82_ffff], 1, 64), 100, &mut |_| {});
    assert!(matches!(endless, Err(Error::Wave { fault: Fault::StepLimit(100), .. })));
}
