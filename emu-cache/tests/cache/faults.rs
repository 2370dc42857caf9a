//! Files that cannot be used.

use std::fs;
use std::time::Duration;

use emu_cache::{Cache, Error, FORMAT_VERSION, Options, Record, RecordKind, limits};
use rusqlite::Connection;
use tempfile::tempdir;

use crate::{assert_holds, fill, open};

#[test]
fn a_newer_version_is_refused_and_left_untouched() {
    for cut in [0, 5000] {
        let folder = tempdir().unwrap();
        let path = folder.path().join("guest.db");
        fill(&open(folder.path()), 0..10);
        Connection::open(&path).unwrap().pragma_update(None, "user_version", FORMAT_VERSION + 1).unwrap();
        let mut content = fs::read(&path).unwrap();
        content.truncate(content.len() - cut);
        fs::write(&path, &content).unwrap();

        let refusal = Error::NewerVersion { path: path.clone(), found: FORMAT_VERSION + 1 };
        let cache = Cache::open_or_memory(folder.path(), Options::default());
        fill(&cache, 10..20);
        assert_holds(&cache, 10..20);
        assert_eq!(cache.fault(), Some(&refusal));
        assert_eq!(open(tempdir().unwrap().path()).merge(folder.path()), Err(refusal));
        assert!(fs::read(&path).unwrap() == content);
    }
}

#[test]
fn a_folder_that_cannot_be_written_leaves_a_cache_in_memory() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("guest.db");
    drop(open(folder.path()));
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();

    for unusable in [folder.path(), &path.join("below a file")] {
        let cache = Cache::open_or_memory(unusable, Options::default());
        fill(&cache, 0..5);
        assert_holds(&cache, 0..5);
        assert!(matches!(cache.fault(), Some(Error::Io { .. })));
    }
}

#[test]
fn a_locked_file_is_reported_and_written_once_it_is_free() {
    let folder = tempdir().unwrap();
    let cache = Cache::open(folder.path(), Options { lock_timeout: Duration::ZERO, ..Options::default() }).unwrap();
    let other = Connection::open(folder.path().join("guest.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();

    fill(&cache, 0..5);
    assert!(matches!(cache.flush(), Err(Error::Locked { .. })));
    assert!(matches!(cache.fault(), Some(Error::Locked { .. })));
    assert_holds(&cache, 0..5);

    drop(other);
    cache.flush().unwrap();
    assert_holds(&open(folder.path()), 0..5);
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_reported_and_loses_nothing_stored() {
    if let Some((cache, first)) = crate::child_task() {
        fill(&cache, first..first + 1000);
        assert!(matches!(cache.flush(), Err(Error::Io { .. })));
        assert!(matches!(cache.fault(), Some(Error::Io { .. })));
        return assert_holds(&cache, 0..first + 1000);
    }
    let folder = tempdir().unwrap();
    fill(&open(folder.path()), 0..10);
    let child = crate::child_process("faults::a_full_disk_is_reported_and_loses_nothing_stored", folder.path(), 10);
    // A limit on file size fails writes as a full disk does.
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"trap '' XFSZ; ulimit -f 400; exec "$@""#, "sh"]).arg(child.get_program());
    shell.args(child.get_args()).envs(child.get_envs().map(|(name, value)| (name, value.unwrap())));
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_holds(&open(folder.path()), 0..10);
}

#[test]
fn a_record_past_the_limit_is_refused() {
    let cache = Cache::in_memory(Options::default());
    let data = vec![0; limits::RECORD_BYTES as usize + 1];
    let key = cache.put_record(&Record { kind: RecordKind::Shader, parts: Vec::new(), data });
    assert!(!cache.has_record(key));
    assert!(matches!(cache.fault(), Some(Error::TooLarge { .. })));
}
