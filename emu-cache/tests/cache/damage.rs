//! Flipped bytes, cut files and missing logs.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use emu_cache::{Cache, Error, Options, RecordKind};
use tempfile::tempdir;

use crate::{assert_holds, bytes, fill, key, open, record, rounds};

const ENTRIES: u64 = 60;

/// A cache's files by name.
type Files = BTreeMap<String, Vec<u8>>;

/// The files as a crash leaves them, logs included.
fn crashed_cache() -> Files {
    let folder = tempdir().unwrap();
    let cache = open(folder.path());
    for first in (0..ENTRIES).step_by(20) {
        fill(&cache, first..first + 20);
        cache.flush().unwrap();
    }
    let names = ["guest.db", "guest.db-wal", "derived.db", "derived.db-wal"];
    names.map(|name| (name.to_owned(), fs::read(folder.path().join(name)).unwrap())).into()
}

fn write(files: &Files, folder: &Path) {
    for (name, content) in files {
        fs::write(folder.join(name), content).unwrap();
    }
}

/// Damages one file, and gives the most guest records that this may cost.
fn damage(files: &mut Files, random: &mut fastrand::Rng) -> u64 {
    if random.bool() {
        files.retain(|name, _| !name.ends_with("-wal"));
    }
    let name = random.choice(files.keys()).unwrap().clone();
    let content = files.get_mut(&name).unwrap();
    let at_risk = match random.u8(..4) {
        0 => {
            let cut = random.usize(..content.len());
            // Pages are handed out in order, so a cut reaches back no further than the last leaf's records.
            let survivors = (cut.saturating_sub(6 * 4096) as u64 * ENTRIES / content.len() as u64).saturating_sub(20);
            content.truncate(cut);
            ENTRIES - survivors
        }
        // Headers and cell pointers are a small part of a file, so they are aimed at.
        1 => {
            let page = if random.bool() { 0 } else { random.usize(..content.len() / 4096) };
            content[page * 4096 + random.usize(..120)] ^= random.u8(1..);
            1
        }
        _ => {
            let flips = random.u64(1..5);
            for _ in 0..flips {
                let offset = random.usize(..content.len());
                content[offset] ^= random.u8(1..);
            }
            flips
        }
    };
    if name == "guest.db" { at_risk } else { 0 }
}

/// Plays every entry as a game would: what is found must be right, and what is missing is stored again.
fn play(cache: &Cache) {
    for number in 0..ENTRIES {
        match cache.derived(key(number)) {
            Some(found) => assert!(found[..] == bytes(number), "wrong derived entry {number}"),
            None => cache.put_derived(key(number), bytes(number)),
        }
        if !cache.has_record(record(number).key()) {
            cache.put_record(&record(number));
        }
    }
}

#[test]
fn random_damage_gives_no_wrong_answer_and_heals() {
    let original = crashed_cache();
    for seed in 0..rounds(80) {
        let mut files = original.clone();
        let at_risk = damage(&mut files, &mut fastrand::Rng::with_seed(seed));
        println!("seed {seed}");

        let (verified, played) = (tempdir().unwrap(), tempdir().unwrap());
        write(&files, verified.path());
        let cache = match Cache::open(verified.path(), Options::default()) {
            // A flip that raises the version cannot be told from a newer release's file.
            Err(Error::NewerVersion { .. }) => {
                assert!(["guest.db", "derived.db"].iter().any(|name| files[*name][62..64] != [0, 1]));
                continue;
            }
            outcome => outcome.unwrap(),
        };
        cache.verify().unwrap();
        let kept = (0..ENTRIES).filter(|number| cache.record(record(*number).key()) == Some(record(*number))).count();
        assert!(kept as u64 + at_risk >= ENTRIES, "{kept} records kept");
        assert_eq!(cache.record_keys(RecordKind::Pipeline).unwrap().len(), kept);

        write(&files, played.path());
        play(&open(played.path()));
        assert_holds(&open(played.path()), 0..ENTRIES);
    }
}

fn guest_file_after(change: impl FnOnce(&mut Vec<u8>)) -> (tempfile::TempDir, Vec<u8>) {
    let folder = tempdir().unwrap();
    fill(&open(folder.path()), 0..ENTRIES);
    let mut content = fs::read(folder.path().join("guest.db")).unwrap();
    change(&mut content);
    fs::write(folder.path().join("guest.db"), &content).unwrap();
    (folder, content)
}

#[test]
fn a_file_without_header_and_root_pages_keeps_every_record_and_its_original() {
    let (folder, damaged) = guest_file_after(|content| content[..4 * 4096].fill(0xee));
    let cache = open(folder.path());
    assert_eq!(cache.record_keys(RecordKind::Pipeline).unwrap(), Vec::from_iter((0..ENTRIES).map(|n| record(n).key())));
    assert_holds(&cache, 0..ENTRIES);
    assert!(cache.verify().unwrap().guest.repaired.is_some());
    assert!(fs::read(folder.path().join("guest.db.damaged-1")).unwrap() == damaged);
}

#[test]
fn a_repair_waits_until_no_one_else_holds_the_file() {
    let (folder, _) = guest_file_after(|content| {
        let start = content.windows(16).position(|window| window == &bytes(31)[..16]).unwrap();
        content[start] ^= 1;
    });
    let (first, second) = (open(folder.path()), open(folder.path()));
    assert_eq!(first.record(record(31).key()), None);
    assert!(matches!(first.verify(), Err(Error::Damaged { .. })));
    assert_holds(&second, 0..31);
    assert!(!folder.path().join("guest.db.damaged-1").exists());
    drop((first, second));

    let cache = open(folder.path());
    assert!(folder.path().join("guest.db.damaged-1").exists());
    assert_eq!(cache.verify().unwrap().guest.entries, ENTRIES - 1);
}
