//! Any file is merged or refused, any cache's own file is opened and repaired, and any record is read or refused.
//!
//! An input that begins with a zero is a pipeline record with no parts or one, since no changed record in a file would
//! pass its checksum. Any other is a file.

#![no_main]

use std::fs;

use emu_gpu::cache::{Cache, Error, Record, RecordKind};
use emu_gpu::record::{Profile, Snapshot, describe};
use emu_shader::{Part, Translator};
use gcn2vk_fuzz::case::Case;
use gcn2vk_fuzz::{attempt, start};
use libfuzzer_sys::fuzz_target;
use tempfile::TempDir;

fn seeds(case: Case) -> Option<[Vec<u8>; 2]> {
    let (state, (host, options), folder) = (case.state(), case.setting(), TempDir::new().unwrap());
    let shader = Translator::new().translate(case.part, &state.guest(), &host, &options).ok()?;
    let records = describe(&state.guest(), &[&shader]);
    let cache = Cache::open(folder.path(), Default::default()).unwrap();
    // One that does not fit in a page.
    let long = Record { kind: RecordKind::Shader, parts: Vec::new(), data: vec![1; 5000] };
    records.iter().chain((case.part == Part::Pixel).then_some(&long)).for_each(|record| _ = cache.put_record(record));
    drop(cache);
    Some([fs::read(folder.path().join("guest.db")).unwrap(), [&[0], &records.last()?.data[..]].concat()])
}

fn check_record(data: &[u8]) {
    let cache = Cache::in_memory(Default::default());
    let code = cache.put_record(&Record { kind: RecordKind::Shader, parts: Vec::new(), data: vec![0; 64] });
    for parts in [vec![], vec![code]] {
        let key = cache.put_record(&Record { kind: RecordKind::Pipeline, parts, data: data.to_vec() });
        if let Ok(snapshot) = Snapshot::load(&cache, key) {
            assert!(snapshot.memory.is_sorted_by_key(|(address, _)| *address));
        }
    }
}

fn read_all(cache: &Cache) {
    for key in cache.record_keys(RecordKind::Pipeline).unwrap_or_default() {
        assert!(cache.record(key).is_none_or(|record| record.key() == key), "a wrong record");
        Snapshot::load(cache, key).ok();
    }
    Profile::remembered(cache).ok();
}

fn check_file(bytes: &[u8]) {
    let [own, other] = [(); 2].map(|()| TempDir::new().unwrap());
    fs::write(own.path().join("guest.db"), bytes).unwrap();
    let merged = Cache::open(other.path(), Default::default()).unwrap();
    merged.merge(own.path()).ok();
    read_all(&merged);
    let cache = match Cache::open(own.path(), Default::default()) {
        Err(Error::NewerVersion { .. }) => return,
        opened => opened.unwrap(),
    };
    read_all(&cache);
    cache.verify().unwrap();
    assert_eq!(cache.verify().unwrap().guest.repaired, None, "a repaired file is still damaged");
    for key in merged.record_keys(RecordKind::Shader).unwrap() {
        assert_eq!(cache.record(key), merged.record(key), "an intact record is lost");
    }
}

fuzz_target!(
    init: start("cache", || Case::bundled().into_iter().step_by(40).filter_map(seeds).flatten()),
    |input: &[u8]| {
        attempt("cache", input, || match input {
            [0, record @ ..] => check_record(record),
            file => check_file(file),
        });
    }
);
