//! Any two files are read as a capture or refused. An input is `case.json`, a zero and `data.bin`.

#![no_main]

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use gcn2vk::translation::GuestState;
use gcn2vk_capture::Capture;
use gcn2vk_fuzz::{attempt, captures, halves, start};
use libfuzzer_sys::fuzz_target;
use tempfile::TempDir;

const FILES: [&str; 2] = ["case.json", "data.bin"];
/// A capture may declare gigabytes of zeros, which cost nothing until they are touched.
const TOUCHED_BYTES: usize = 1 << 16;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// A capture's entries, with few registers and little data.
fn seed(folder: &Path) -> Vec<u8> {
    let mut capture = Capture::load(folder).unwrap();
    capture.registers = capture.registers.into_iter().take(3).collect();
    let regions = capture.memory.iter_mut().map(|region| &mut region.bytes);
    for bytes in regions.chain(capture.images.iter_mut().map(|image| &mut image.bytes)) {
        bytes.iter_mut().skip(8).for_each(|byte| *byte = 0);
    }
    for expect in &mut capture.expect {
        expect.bytes.truncate(expect.unordered.unwrap_or(16));
    }
    capture.save(FOLDER.path()).unwrap();
    let [case, data] = FILES.map(|name| fs::read(FOLDER.path().join(name)).unwrap());
    let case: serde_json::Value = serde_json::from_slice(&case).unwrap();
    [case.to_string().as_bytes(), &[0], &data].concat()
}

fn check(contents: [&[u8]; 2]) {
    FILES.iter().zip(contents).for_each(|(name, bytes)| fs::write(FOLDER.path().join(name), bytes).unwrap());
    let Ok(capture) = Capture::load(FOLDER.path()) else { return };
    if let Err(mismatch) = capture.check(&capture.memory, &capture.images) {
        assert!(!mismatch.to_string().is_empty());
    }
    if capture.memory.iter().all(|region| region.bytes.len() <= TOUCHED_BYTES) {
        assert!(!GuestState::new(&capture).parts.is_empty());
    }
}

fuzz_target!(init: start("capture", || captures().into_iter().step_by(8).map(|it| seed(&it))), |input: &[u8]| {
    attempt("capture", input, || check(halves(input).into()));
});
