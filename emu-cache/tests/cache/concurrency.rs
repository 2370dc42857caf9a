//! Several processes at once, and processes that are killed.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use emu_cache::RecordKind;
use tempfile::tempdir;

use crate::{assert_holds, child_process, child_task, fill, open, rounds};

#[test]
fn a_killed_writer_loses_nothing_that_it_flushed() {
    if let Some((cache, first)) = child_task() {
        for batch in (first..first + 1_000_000).step_by(4) {
            fill(&cache, batch..batch + 4);
            cache.flush().unwrap();
            println!("\nflushed {}.", batch + 4);
        }
        return;
    }
    let mut random = fastrand::Rng::with_seed(1);
    let (mut folder, mut flushed) = (tempdir().unwrap(), 0);
    for round in 0..rounds(24) {
        // A fresh folder now and then, so that creating the files is interrupted too.
        let fresh = round % 8 == 0;
        if fresh {
            (folder, flushed) = (tempdir().unwrap(), 0);
        }
        let name = "concurrency::a_killed_writer_loses_nothing_that_it_flushed";
        let mut child = child_process(name, folder.path(), flushed).spawn().unwrap();
        let mut reports = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .filter_map(|line| line.unwrap().strip_prefix("flushed ")?.strip_suffix('.')?.parse().ok());
        if !fresh {
            flushed = reports.next().expect("the writer opens the cache and flushes");
        }
        std::thread::sleep(Duration::from_micros(random.u64(..20_000)));
        child.kill().unwrap();
        child.wait().unwrap();
        flushed = reports.last().unwrap_or(flushed);

        let cache = open(folder.path());
        assert_holds(&cache, 0..flushed);
        let verified = cache.verify().unwrap();
        assert_eq!((verified.guest.repaired, verified.derived.repaired), (None, None), "round {round}");
    }
}

#[test]
fn three_processes_share_a_new_cache_and_lose_nothing() {
    if let Some((cache, first)) = child_task() {
        for batch in (first..first + 200).step_by(10) {
            fill(&cache, batch..batch + 10);
            cache.flush().unwrap();
            assert_holds(&cache, batch..batch + 10);
        }
        return;
    }
    for _ in 0..rounds(3) {
        let folder = tempdir().unwrap();
        let name = "concurrency::three_processes_share_a_new_cache_and_lose_nothing";
        let children = [0, 100, 200].map(|first| child_process(name, folder.path(), first).spawn().unwrap());
        for child in children {
            assert!(child.wait_with_output().unwrap().status.success());
        }
        let cache = open(folder.path());
        assert_holds(&cache, 0..400);
        assert_eq!(cache.record_keys(RecordKind::Pipeline).unwrap().len(), 400);
    }
}
