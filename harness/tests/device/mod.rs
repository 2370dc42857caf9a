//! The device that tests run on.

use gcn2vk::emulator::{DeviceOptions, Emulator};

/// The default device, less some features. `TESTS_UNVALIDATED` is for a machine that lacks the validation layer.
pub fn open(without: &[&str]) -> Emulator {
    let validate = std::env::var_os("TESTS_UNVALIDATED").is_none();
    let without = without.iter().map(|&feature| feature.into()).collect();
    Emulator::new(&DeviceOptions { validate, without, ..DeviceOptions::default() }, None).unwrap()
}
