//! What translates for the device is valid on it: the validation layer sees limits, layouts and the interfaces between
//! stages, which the SPIR-V validator does not. Each part is compiled, and nothing is run. Inputs are `translate`'s.

#![no_main]

use std::sync::LazyLock;

use emu_gpu::{Config, Error};
use gcn2vk::emulator::{DeviceOptions, Emulator};
use gcn2vk_fuzz::case::{Case, mutate};
use gcn2vk_fuzz::{attempt, start};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

static EMULATOR: LazyLock<Emulator> =
    LazyLock::new(|| Emulator::new(&DeviceOptions { validate: true, ..Default::default() }, None).unwrap());

fn check(case: &Case) {
    case.save("input");
    let (state, device) = (case.state(), EMULATOR.device());
    let config = Config { options: case.setting().1, threads: 1, ..Config::new(device.features) };
    let outcome = EMULATOR.with_new_service(config, |service| {
        service.context(state.isa).announce(case.part, &state.registers, &state.memory).map(|()| service.wait_idle())
    });
    let messages = device.take_messages();
    assert!(messages.is_empty(), "{}", messages.join("\n"));
    assert!(!matches!(outcome, Err(Error::Panic(_) | Error::Changed)), "{outcome:?}");
}

fuzz_target!(
    init: start("pipeline", || Case::bundled().into_iter().map(|case| case.to_bytes())),
    |input: &[u8]| {
        if let Some(case) = Case::from_bytes(input) {
            attempt("pipeline", input, || check(&case));
        }
    }
);

fuzz_mutator!(|input: &mut [u8], size: usize, room: usize, seed: u32| { mutate(input, size, room, seed) });
