//! Any words decode or are refused, can be listed, and what decodes encodes again. The first byte is the target.

#![no_main]

use emu_guest::GuestMemory;
use emu_shader::isa::{self, Isa, Listing, Style, WaveSize};
use gcn2vk_fuzz::case::Case;
use gcn2vk_fuzz::{attempt, start, words};
use libfuzzer_sys::fuzz_target;

fn seed(case: Case) -> Option<Vec<u8>> {
    let (state, mut code) = (case.state(), [0; 16]);
    state.memory.read(state.programs().last()?.address, &mut code).ok()?;
    Some([&[Isa::ALL.iter().position(|&isa| isa == case.isa)? as u8], bytemuck::cast_slice(&code)].concat())
}

fn check(target: u8, words: &[u32]) {
    let isa = Isa::ALL[usize::from(target) % Isa::ALL.len()];
    let wave = if target & 0x10 == 0 { WaveSize::W64 } else { WaveSize::W32 };
    for inst in isa::instructions(isa, wave, words).filter_map(|(_, decoded)| decoded.ok()) {
        assert_eq!(isa::decode(isa, wave, &isa::encode(isa, wave, &inst).unwrap()), Ok(inst));
    }
    let style = if target & 0x20 == 0 { Style::Labelled } else { Style::Plain };
    let lines = Listing { isa, wave, words, style }.to_string().lines().count();
    assert!(lines >= words.len().div_ceil(isa::MAX_LENGTH));
}

fuzz_target!(init: start("decode", || Case::bundled().into_iter().filter_map(seed)), |input: &[u8]| {
    if let [target, code @ ..] = input {
        attempt("decode", input, || check(*target, &words(code)));
    }
});
