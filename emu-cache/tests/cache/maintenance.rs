//! Merging, exporting and trimming.

use std::fs;

use emu_cache::{Cache, Error, Merged, Options, Record, RecordKind};
use tempfile::{TempDir, tempdir};

use crate::{assert_holds, bytes, fill, key, open, record};

fn folder_with(numbers: impl IntoIterator<Item = u64>) -> TempDir {
    let folder = tempdir().unwrap();
    fill(&open(folder.path()), numbers);
    folder
}

#[test]
fn merging_is_idempotent_and_its_order_does_not_matter() {
    let sources = [folder_with(0..30), folder_with((20..50).rev()), folder_with([70, 25, 60])];
    let expected: Vec<_> = (0..30).chain((30..50).rev()).chain([70, 60]).map(|number| record(number).key()).collect();
    for order in [&[0, 1, 2][..], &[2, 1, 0], &[1, 2, 1, 0, 0, 2]] {
        let folder = tempdir().unwrap();
        let cache = open(folder.path());
        let added: u64 = order.iter().map(|index| cache.merge(sources[*index].path()).unwrap().added).sum();
        assert_eq!(added, 52);
        assert_eq!(cache.merge(folder.path()), Ok(Merged { added: 0, known: 52, refused: 0 }));
        assert_eq!(cache.record_keys(RecordKind::Pipeline).unwrap(), expected);
    }
}

#[test]
fn only_shaders_and_pipelines_are_exported_or_merged() {
    let source = folder_with(0..10);
    let exported = source.path().join("exported.db");
    let cache = open(source.path());
    cache.put_record(&Record { kind: RecordKind::Host, ..record(1) });
    assert_eq!(cache.export(&exported), Ok(10));
    assert!(matches!(cache.export(&exported), Err(Error::Io { .. })), "an existing file is not overwritten");
    drop(cache);

    for path in [source.path(), &exported] {
        let folder = tempdir().unwrap();
        let cache = open(folder.path());
        assert_eq!(cache.merge(path), Ok(Merged { added: 10, known: 0, refused: 0 }));
        let stats = cache.stats().unwrap();
        assert_eq!((stats.pipelines, stats.hosts, stats.derived_entries), (10, 0, 0));
    }
}

#[test]
fn merging_refuses_other_files_and_changed_records() {
    let (source, folder) = (folder_with(1..5), tempdir().unwrap());
    let cache = open(folder.path());
    fs::write(source.path().join("empty"), "").unwrap();
    for name in ["derived.db", "empty", "absent"] {
        assert!(cache.merge(&source.path().join(name)).is_err(), "{name}");
    }
    let other = rusqlite::Connection::open(source.path().join("guest.db")).unwrap();
    other.execute("UPDATE entries SET data = zeroblob(length(data)) WHERE key = ?1", [record(2).key().0]).unwrap();
    drop(other);
    assert_eq!(cache.merge(source.path()), Ok(Merged { added: 3, known: 0, refused: 1 }));
}

#[test]
fn trimming_drops_the_least_recently_used_derived_data_and_no_record() {
    let folder = folder_with(0..200);
    let cache = open(folder.path());
    assert_holds(&cache, 0..10);
    let limit = cache.stats().unwrap().derived_bytes / 2;
    let dropped = cache.trim_derived(limit).unwrap();
    assert!((50..150).contains(&dropped), "{dropped}");
    assert!((10..10 + dropped).all(|number| cache.derived(key(number)).is_none()));
    assert_holds(&cache, (0..10).chain(10 + dropped..200));
    assert!(fs::metadata(folder.path().join("derived.db")).unwrap().len() <= limit);
    assert_eq!(cache.stats().unwrap().pipelines, 200);
}

#[test]
fn derived_data_stays_within_its_limit() {
    let folder = tempdir().unwrap();
    let cache = Cache::open(folder.path(), Options { derived_limit: 200_000, ..Options::default() }).unwrap();
    fill(&cache, 0..500);
    assert!(cache.stats().unwrap().derived_bytes <= 200_000);
    assert_holds(&cache, 480..500);
}

#[test]
fn trimming_records_keeps_the_shaders_of_the_pipelines_that_stay() {
    let folder = tempdir().unwrap();
    let cache = open(folder.path());
    let shaders = [0, 1, 2].map(|number| cache.put_record(&Record { kind: RecordKind::Shader, ..record(number) }));
    let pipelines = [0, 1].map(|first| {
        let parts = shaders[first..first + 2].to_vec();
        cache.put_record(&Record { kind: RecordKind::Pipeline, parts, data: bytes(9) })
    });
    assert_eq!(cache.trim_records(1), Ok(2));
    assert_eq!(cache.record_keys(RecordKind::Pipeline).unwrap(), pipelines[1..]);
    assert_eq!(cache.record_keys(RecordKind::Shader).unwrap(), shaders[1..]);
}
