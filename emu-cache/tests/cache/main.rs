//! The cache through its public interface, on real files.

mod concurrency;
mod damage;
mod faults;
mod maintenance;
mod storage;

use std::path::Path;
use std::process::{Command, Stdio};

use emu_cache::{Cache, Key, Options, Record, RecordKind};

fn open(folder: &Path) -> Cache {
    Cache::open(folder, Options::default()).unwrap()
}

/// Bytes that depend only on `number`. Most fit a page, and some span several.
fn bytes(number: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(number);
    let length = if number.is_multiple_of(5) { random.usize(3000..15000) } else { random.usize(16..900) };
    std::iter::repeat_with(|| random.u8(..)).take(length).collect()
}

fn record(number: u64) -> Record {
    Record { kind: RecordKind::Pipeline, parts: Vec::new(), data: bytes(number) }
}

fn key(number: u64) -> Key {
    Key::of("test", &number)
}

/// Stores a record and an entry of derived data for each number.
fn fill(cache: &Cache, numbers: impl IntoIterator<Item = u64>) {
    for number in numbers {
        cache.put_record(&record(number));
        cache.put_derived(key(number), bytes(number));
    }
}

#[track_caller]
fn assert_holds(cache: &Cache, numbers: impl IntoIterator<Item = u64>) {
    for number in numbers {
        assert!(cache.record(record(number).key()) == Some(record(number)), "record {number}");
        assert!(cache.derived(key(number)).as_deref() == Some(&bytes(number)[..]), "derived entry {number}");
    }
}

/// The number of rounds of a randomised test: `CACHE_TEST_ROUNDS`, or the short default.
fn rounds(default: u64) -> u64 {
    std::env::var("CACHE_TEST_ROUNDS").map_or(default, |rounds| rounds.parse().unwrap())
}

/// Runs `test` again in a process of its own, where [`child_task`] gives it `folder` and `first`.
fn child_process(test: &str, folder: &Path, first: u64) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([test, "--exact", "--nocapture"]).stdout(Stdio::piped());
    command.env("CACHE_TEST_FOLDER", folder).env("CACHE_TEST_FIRST", first.to_string());
    command
}

fn child_task() -> Option<(Cache, u64)> {
    let folder = std::env::var_os("CACHE_TEST_FOLDER")?;
    Some((open(folder.as_ref()), std::env::var("CACHE_TEST_FIRST").unwrap().parse().unwrap()))
}
