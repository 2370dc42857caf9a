//! Storing and finding.

use emu_cache::{Cache, Key, Options, RecordKind, decode, encode};
use tempfile::tempdir;

use crate::{assert_holds, bytes, fill, key, open, record};

#[test]
fn entries_are_found_at_once_and_after_reopening() {
    let folder = tempdir().unwrap();
    let cache = open(folder.path());
    fill(&cache, 0..50);
    assert_holds(&cache, 0..50);
    drop(cache);

    let cache = open(folder.path());
    assert_holds(&cache, 0..50);
    assert!(cache.has_record(record(7).key()) && !cache.has_record(record(50).key()));
    assert_eq!((cache.derived(key(50)), cache.fault()), (None, None));
}

#[test]
fn writes_reach_the_disk_without_a_flush() {
    let folder = tempdir().unwrap();
    let (writer, reader) = (open(folder.path()), open(folder.path()));
    fill(&writer, [1]);
    let arrived = (0..3000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        reader.derived(key(1)).is_some()
    });
    assert!(arrived);
    assert_holds(&reader, [1]);
}

#[test]
fn derived_data_is_replaced() {
    let folder = tempdir().unwrap();
    let cache = open(folder.path());
    for number in [1, 2] {
        cache.put_derived(key(0), bytes(number));
        cache.flush().unwrap();
    }
    assert_eq!(open(folder.path()).derived(key(0)).unwrap()[..], bytes(2));
}

#[test]
fn variants_from_two_holders_and_from_memory_add_up() {
    let folder = tempdir().unwrap();
    let (first, second) = (open(folder.path()), open(folder.path()));
    first.add_variant(key(0), b"a".to_vec());
    first.add_variant(key(1), b"other code".to_vec());
    first.flush().unwrap();
    second.add_variant(key(0), b"a".to_vec());
    second.add_variant(key(0), b"b".to_vec());
    assert_eq!(second.variants(key(0)).concat(), b"ba");
}

#[test]
fn records_are_listed_in_the_order_of_first_use() {
    let folder = tempdir().unwrap();
    fill(&open(folder.path()), [5, 3, 9]);
    let cache = open(folder.path());
    fill(&cache, [1, 5, 1]);
    let expected = [5, 3, 9, 1].map(|number| record(number).key());
    assert_eq!(cache.record_keys(RecordKind::Pipeline).unwrap(), expected);
    cache.flush().unwrap();
    assert_eq!(cache.record_keys(RecordKind::Pipeline).unwrap(), expected);
    assert_eq!(cache.record_keys(RecordKind::Shader).unwrap(), []);
}

#[test]
fn a_cache_in_memory_keeps_its_entries() {
    let cache = Cache::in_memory(Options::default());
    fill(&cache, 0..10);
    cache.flush().unwrap();
    assert_holds(&cache, 0..10);
}

#[test]
fn keys_tell_domains_and_fields_apart() {
    assert_ne!(Key::of_bytes("ab", b"c"), Key::of_bytes("a", b"bc"));
    assert_ne!(Key::of("", &("ab", "c")), Key::of("", &("a", "bc")));
    assert_eq!(key(1).to_string().parse::<Key>().unwrap(), key(1));
}

#[test]
fn decoding_takes_exactly_one_value() {
    let encoded = encode(&(300_u32, "text"));
    assert_eq!(decode(&encoded), Some((300_u32, "text")));
    assert_eq!(decode::<u32>(&encoded), None);
    assert_eq!(decode::<(u32, &str)>(&encoded[..4]), None);
}

#[test]
fn a_record_counts_only_with_its_parts() {
    let cache = Cache::in_memory(Options::default());
    let whole = cache.put_record(&emu_cache::Record { parts: vec![record(2).key()], ..record(1) });
    assert!(!cache.has_record(whole));
    cache.put_record(&record(2));
    assert!(cache.has_record(whole));
}
