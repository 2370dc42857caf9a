//! Any bytes are disassembled or refused, and the text stays in proportion to them.

#![no_main]

use emu_shader::{Translator, spirv};
use gcn2vk_fuzz::case::Case;
use gcn2vk_fuzz::{attempt, start};
use libfuzzer_sys::fuzz_target;

const SEED_WORDS: usize = 600;
const TEXT_BYTES_A_BYTE: usize = 200;

fn seeds(case: Case) -> impl Iterator<Item = Vec<u8>> {
    let (host, options) = case.setting();
    let shader = Translator::new().translate(case.part, &case.state().guest(), &host, &options);
    let modules = shader.into_iter().flat_map(|shader| shader.modules);
    modules.filter(|module| module.words.len() <= SEED_WORDS).map(|module| bytemuck::cast_slice(&module.words).to_vec())
}

fuzz_target!(init: start("spirv", || Case::bundled().into_iter().flat_map(seeds)), |input: &[u8]| {
    attempt("spirv", input, || {
        let text = spirv::words_from_bytes(input).and_then(|words| spirv::disassemble(&words));
        let text = text.unwrap_or_else(|error| error.to_string());
        assert!(text.len() <= TEXT_BYTES_A_BYTE * (input.len() + 1), "the text is out of proportion");
    });
});
