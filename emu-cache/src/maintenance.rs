//! Looking after a cache: statistics, verifying, merging, exporting and trimming.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use crate::cache::rows_between;
use crate::database::Database;
use crate::error::At;
use crate::row::{DERIVED_KIND, Role, Row};
use crate::salvage::RawFile;
use crate::store::{Store, lock};
use crate::writer::{BATCH_ROWS, evict};
use crate::{Cache, Error, Record, RecordKind, Result, limits};

/// Bounds the memory that a merge takes.
const MERGE_BATCH_BYTES: usize = 32 << 20;

/// What a cache holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stats {
    /// Records of [`RecordKind::Shader`].
    pub shaders: u64,
    /// Records of [`RecordKind::Pipeline`].
    pub pipelines: u64,
    /// Records of [`RecordKind::Host`].
    pub hosts: u64,
    /// Entries of derived data.
    pub derived_entries: u64,
    /// The room that guest records take on disk.
    pub guest_bytes: u64,
    /// The room that derived data takes on disk.
    pub derived_bytes: u64,
}

/// The state of one file after [`Cache::verify`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    /// The entries that it holds, all intact.
    pub entries: u64,
    /// The damage that was repaired since the cache was opened or last verified.
    pub repaired: Option<String>,
}

/// What [`Cache::verify`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verified {
    /// The file of guest records.
    pub guest: Health,
    /// The file of derived data.
    pub derived: Health,
}

/// What [`Cache::merge`] did with the other file's records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Merged {
    /// Records that were new.
    pub added: u64,
    /// Records that the cache had already.
    pub known: u64,
    /// Records that were damaged, malformed or past a limit.
    pub refused: u64,
}

impl Cache {
    fn flushed_stores(&self) -> Result<(&Store, &Store)> {
        self.flush()?;
        self.shared.guest.store.as_ref().zip(self.shared.derived.store.as_ref()).ok_or(Error::InMemory)
    }

    /// Counts what is on disk.
    pub fn stats(&self) -> Result<Stats> {
        let (guest, derived) = self.flushed_stores()?;
        let records = |kind: RecordKind| guest.write(|database| database.count(kind as u8));
        Ok(Stats {
            shaders: records(RecordKind::Shader)?,
            pipelines: records(RecordKind::Pipeline)?,
            hosts: records(RecordKind::Host)?,
            derived_entries: derived.write(|database| database.count(DERIVED_KIND))?,
            guest_bytes: guest.write(Database::used_bytes)?,
            derived_bytes: derived.write(Database::used_bytes)?,
        })
    }

    /// Checks every page and blob, and repairs a damaged file. It fails if another process holds a damaged file.
    pub fn verify(&self) -> Result<Verified> {
        let (guest, derived) = self.flushed_stores()?;
        let check = |store: &Store| {
            store.write(Database::check).map(|entries| Health { entries, repaired: lock(&store.repaired).take() })
        };
        Ok(Verified { guest: check(guest)?, derived: check(derived)? })
    }

    /// Takes the shaders and pipelines of `source`: an exported file or another cache's folder.
    ///
    /// The source is untrusted. It is only read, never by SQLite, and every record must match its key. It must not be
    /// open as another `Cache` in this process.
    pub fn merge(&self, source: &Path) -> Result<Merged> {
        let (guest, _) = self.flushed_stores()?;
        let path = if source.is_dir() { source.join(Role::Guest.file_name()) } else { source.to_owned() };
        if fs::canonicalize(&path).at(&path)? == fs::canonicalize(&guest.path).at(&guest.path)? {
            return self.stats().map(|stats| Merged { known: stats.shaders + stats.pipelines, ..Merged::default() });
        }
        let file = open_foreign(&path)?;
        let (mut merged, mut malformed) = (Merged::default(), 0);
        let (mut batch, mut batch_bytes) = (Vec::new(), 0);
        let damaged = file.visit(Role::Guest, |row| {
            match Record::from_row(&row) {
                None => malformed += 1,
                Some(record) if record.kind == RecordKind::Host => {}
                Some(_) => {
                    batch_bytes += row.data.len();
                    batch.push(row);
                }
            }
            if batch.len() == BATCH_ROWS || batch_bytes >= MERGE_BATCH_BYTES {
                batch_bytes = 0;
                merge_batch(guest, &std::mem::take(&mut batch), &mut merged)?;
            }
            Ok(())
        })?;
        merge_batch(guest, &batch, &mut merged)?;
        Ok(Merged { refused: damaged + malformed, ..merged })
    }

    /// Writes the shaders and pipelines to a new file that [`merge`](Self::merge) reads, and counts them.
    pub fn export(&self, destination: &Path) -> Result<u64> {
        let (guest, _) = self.flushed_stores()?;
        File::create_new(destination).at(destination)?;
        let copy = |source: &Database, exported: &Database| {
            source.visit_all(|row| if row.kind == RecordKind::Host as u8 { Ok(()) } else { exported.put(&row) })
        };
        let outcome = Database::open(destination, Role::Guest, Duration::ZERO).and_then(|exported| {
            guest.write(|source| exported.transaction(|| copy(source, &exported)))?;
            Ok(exported.count(RecordKind::Shader as u8)? + exported.count(RecordKind::Pipeline as u8)?)
        });
        if outcome.is_err() {
            fs::remove_file(destination).ok();
        }
        outcome
    }

    /// Drops derived data, least recently used first, until it takes at most `bytes`. Counts the entries dropped.
    pub fn trim_derived(&self, bytes: u64) -> Result<u64> {
        let (_, derived) = self.flushed_stores()?;
        let dropped = derived.write(|database| evict(database, bytes))?;
        derived.write(Database::compact).map(|()| dropped)
    }

    /// Drops all pipeline records but the `keep` newest, and the shaders that no other pipeline has. They cannot be
    /// rebuilt. Counts the records dropped.
    pub fn trim_records(&self, keep: usize) -> Result<u64> {
        let (guest, _) = self.flushed_stores()?;
        let dropped = guest.write(|database| database.transaction(|| drop_old_records(database, keep)))?;
        guest.write(Database::compact).map(|()| dropped)
    }
}

fn open_foreign(path: &Path) -> Result<RawFile> {
    let not_records = || Error::NotGuestRecords { path: path.to_owned() };
    let file = if path.is_file() { RawFile::open(path)? } else { return Err(not_records()) };
    if file.bytes > limits::MERGED_FILE_BYTES {
        let what = path.display().to_string();
        return Err(Error::TooLarge { what, bytes: file.bytes, limit: limits::MERGED_FILE_BYTES });
    }
    if file.has_role(Role::Guest)? { Ok(file) } else { Err(not_records()) }
}

fn merge_batch(guest: &Store, batch: &[Row], merged: &mut Merged) -> Result<()> {
    let put_all = |database: &Database| {
        batch.iter().try_fold(0, |known, row| {
            let is_known = database.contains(row.key)?;
            database.put(row).map(|()| known + u64::from(is_known))
        })
    };
    let known = guest.write(|database| database.transaction(|| put_all(database)))?;
    merged.known += known;
    merged.added += batch.len() as u64 - known;
    Ok(())
}

fn drop_old_records(database: &Database, keep: usize) -> Result<u64> {
    let pipelines = database.oldest(RecordKind::Pipeline as u8, u32::MAX)?;
    let (old, kept) = pipelines.split_at(pipelines.len().saturating_sub(keep));
    let mut needed = HashSet::new();
    for &(_, key) in kept {
        let rows = rows_between(database, key, key)?;
        needed.extend(rows.iter().filter_map(Record::from_row).flat_map(|record| record.parts));
    }
    let shaders = database.oldest(RecordKind::Shader as u8, u32::MAX)?;
    let unwanted = old.iter().chain(shaders.iter().filter(|(_, key)| !needed.contains(key)));
    unwanted.map(|&(_, key)| database.remove(key).map(|count| count as u64)).sum()
}
