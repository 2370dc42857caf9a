//! What the fuzz targets share. `docs/fuzzing.md` says how to run them.

pub mod case;
#[path = "../../tests/robust/change.rs"]
pub mod change;
#[path = "../../tests/dump_files/mod.rs"]
pub mod dump_files;
pub mod validator;

use std::collections::HashSet;
use std::fs;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use emu_gpu::cache::Key;

fn here() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The folders of the bundled captures.
pub fn captures() -> Vec<PathBuf> {
    gcn2vk_capture::find(here().join("../../shaders-corpus/captures")).unwrap()
}

/// Fills a target's corpus if it is empty, and with `KEEP_GOING` set, makes a failure end only its input.
pub fn start<Seeds: IntoIterator<Item = Vec<u8>>>(target: &str, seeds: impl FnOnce() -> Seeds) {
    let corpus = here().join("corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    if fs::read_dir(&corpus).unwrap().next().is_none() {
        seeds().into_iter().for_each(|seed| fs::write(corpus.join(name(&seed)), seed).unwrap());
    }
    if std::env::var_os("KEEP_GOING").is_some() {
        panic::set_hook(Box::new(|failure| *FAILURE.lock().unwrap() = failure.to_string()));
    }
}

static FAILURE: Mutex<String> = Mutex::new(String::new());

fn name(bytes: &[u8]) -> String {
    format!("{:.16}", Key::of_bytes("input", bytes))
}

/// Runs one input. If a failure is survived, the first input with each message is saved among the artifacts.
pub fn attempt(target: &str, input: &[u8], check: impl FnOnce()) {
    static SEEN: LazyLock<Mutex<HashSet<String>>> = LazyLock::new(Mutex::default);
    if panic::catch_unwind(AssertUnwindSafe(check)).is_ok() {
        return;
    }
    let failure = FAILURE.lock().unwrap();
    let kind = failure.lines().take(2).flat_map(str::chars).filter(|letter| !letter.is_ascii_digit()).take(160);
    if SEEN.lock().unwrap().insert(kind.collect()) {
        let folder = here().join("artifacts").join(target);
        let path = folder.join(format!("failure-{}", name(input)));
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, input)).unwrap();
        eprintln!("FOUND {}: {failure}", path.display());
    }
}

/// Little-endian dwords, without a last one that is cut off.
pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// The bytes before the first zero, and those after it.
pub fn halves(input: &[u8]) -> (&[u8], &[u8]) {
    let mut halves = input.splitn(2, |&byte| byte == 0);
    (halves.next().unwrap_or_default(), halves.next().unwrap_or_default())
}
