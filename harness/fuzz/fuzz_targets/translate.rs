//! Any code, registers and memory, for any host, give valid SPIR-V or a typed error.

#![no_main]

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use emu_gpu::cache::Key;
use emu_shader::{Outcome, Translator, spirv};
use gcn2vk_fuzz::case::{Case, mutate};
use gcn2vk_fuzz::{attempt, start, validator};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

thread_local! {
    /// It is kept between inputs, as in the service, so that stale buffers show.
    static TRANSLATOR: Cell<Translator> = Cell::default();
    static VALID: RefCell<HashSet<Key>> = RefCell::default();
}

fn check(case: &Case) {
    case.save("input");
    let (state, (host, options), mut translator) = (case.state(), case.setting(), TRANSLATOR.take());
    let outcome = translator.translate(case.part, &state.guest(), &host, &options);
    TRANSLATOR.set(translator);
    let shader = match outcome {
        Ok(shader) => shader,
        // Whatever the SPIR-V builder objects to is reported in these words.
        Err(error) => return assert!(!error.to_string().contains("a module this large"), "{}\n{error}", error.kind),
    };
    let served = shader.plan.run(&state.guest(), &mut vec![0; shader.plan.slots()]);
    assert_eq!(served, Outcome::Match, "the plan refuses the state that it was made from");
    for module in &shader.modules {
        let key = Key::of_bytes("module", bytemuck::cast_slice(&module.words));
        if VALID.with_borrow_mut(|valid| valid.insert(key)) {
            let listing = || spirv::disassemble(&module.words).unwrap_or_else(|error| error.to_string());
            validator::validate(&module.words).unwrap_or_else(|fault| panic!("{fault}\n{}", listing()));
        }
    }
}

fuzz_target!(
    init: start("translate", || Case::bundled().into_iter().map(|case| case.to_bytes())),
    |input: &[u8]| {
        if let Some(case) = Case::from_bytes(input) {
            attempt("translate", input, || check(&case));
        }
    }
);

fuzz_mutator!(|input: &mut [u8], size: usize, room: usize, seed: u32| { mutate(input, size, room, seed) });
