//! The rows that wait in memory, and the thread that writes them in batches.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use dashmap::{DashMap, DashSet};

use crate::database::Database;
use crate::key::Prefix;
use crate::row::{DERIVED_KIND, Row};
use crate::store::{Store, lock};
use crate::{Error, Key, Result};

/// Short enough that a write is on disk within a second.
const BATCH_INTERVAL: Duration = Duration::from_millis(200);

/// Bounds how long other processes wait for the write lock, and the work wasted on a full disk.
pub(crate) const BATCH_ROWS: usize = 4096;

/// The rows of one file: those on disk, and those still in memory.
#[derive(Default)]
pub(crate) struct Shelf {
    pub store: Option<Store>,
    /// A row leaves only once it is committed, so after a failed write the process goes on from here.
    pub pending: DashMap<Prefix, Vec<Row>>,
    pub pending_bytes: AtomicU64,
}

impl Shelf {
    pub fn add(&self, row: Row) {
        let mut rows = self.pending.entry(row.key.prefix()).or_default();
        self.retain(&mut rows, |other| other.key != row.key);
        self.pending_bytes.fetch_add(row.data.len() as u64, Ordering::Relaxed);
        rows.push(row);
    }

    fn retain(&self, rows: &mut Vec<Row>, keep: impl Fn(&Row) -> bool) {
        for row in rows.extract_if(.., |row| !keep(row)) {
            self.pending_bytes.fetch_sub(row.data.len() as u64, Ordering::Relaxed);
        }
    }

    pub fn pending_row(&self, key: Key) -> Option<Row> {
        self.pending.get(&key.prefix())?.iter().find(|row| row.key == key).cloned()
    }

    pub fn pending_rows(&self) -> Vec<Row> {
        self.pending.iter().flat_map(|rows| rows.value().clone()).collect()
    }

    /// Commits the pending rows in their order of arrival, which puts a record after its parts.
    fn commit(&self, store: &Store) -> Result<()> {
        let mut rows = self.pending_rows();
        rows.sort_unstable_by_key(|row| row.stamp);
        if store.is_damaged() {
            store.write(|_| Ok(()))?;
        }
        for batch in rows.chunks(BATCH_ROWS) {
            store.write(|database| database.transaction(|| batch.iter().try_for_each(|row| database.put(row))))?;
            for written in batch {
                self.pending.remove_if_mut(&written.key.prefix(), |_, rows| {
                    self.retain(rows, |row| row.stamp != written.stamp);
                    rows.is_empty()
                });
            }
        }
        Ok(())
    }
}

/// What a cache shares with its writing thread.
#[derive(Default)]
pub(crate) struct Shared {
    pub guest: Shelf,
    pub derived: Shelf,
    pub derived_limit: u64,
    /// Derived entries that were read, and whose time of last use is to be renewed.
    pub used: DashSet<Key>,
    pub fault: OnceLock<Error>,
    pub last_stamp: AtomicI64,
    pub flushing: Mutex<()>,
}

impl Shared {
    /// The time in microseconds, but never the same twice, so that stamps keep the order of events.
    pub fn stamp(&self) -> i64 {
        let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_micros() as i64);
        self.last_stamp.fetch_max(now, Ordering::Relaxed);
        self.last_stamp.fetch_add(1, Ordering::Relaxed)
    }

    /// Logs the first fault, and only that one.
    pub fn report(&self, error: Error) {
        self.fault.get_or_init(|| {
            tracing::warn!(%error, "the cache cannot be written; going on from memory");
            error
        });
    }

    pub fn flush(&self) -> Result<()> {
        let (Some(guest), Some(derived)) = (&self.guest.store, &self.derived.store) else { return Ok(()) };
        let _alone = lock(&self.flushing);
        let _span = tracing::trace_span!("cache_flush").entered();
        let outcome = self.guest.commit(guest).and(self.flush_derived(derived));
        outcome.inspect_err(|error| self.report(error.clone()))
    }

    fn flush_derived(&self, store: &Store) -> Result<()> {
        let grows = !self.derived.pending.is_empty();
        let used: Vec<Key> = self.used.iter().map(|key| *key).collect();
        for batch in used.chunks(BATCH_ROWS) {
            let stamp = self.stamp();
            let renew = |database: &Database| batch.iter().try_for_each(|key| database.restamp(*key, stamp));
            store.write(|database| database.transaction(|| renew(database)))?;
            for key in batch {
                self.used.remove(key);
            }
        }
        self.derived.commit(store)?;
        if grows && store.write(Database::used_bytes)? > self.derived_limit {
            // Some room is left, so that not every batch has to evict.
            store.write(|database| evict(database, self.derived_limit / 10 * 9))?;
        }
        Ok(())
    }
}

/// Drops the least recently used derived data until the rest takes at most `bytes`, and counts what it dropped.
pub(crate) fn evict(database: &Database, bytes: u64) -> Result<u64> {
    let mut dropped = 0;
    loop {
        let in_batch = database.transaction(|| {
            let mut count = 0;
            for (_, key) in database.oldest(DERIVED_KIND, BATCH_ROWS as u32)? {
                if database.used_bytes()? <= bytes {
                    break;
                }
                count += database.remove(key)?;
            }
            Ok(count)
        })?;
        dropped += in_batch as u64;
        if in_batch < BATCH_ROWS {
            return Ok(dropped);
        }
    }
}

/// The writing thread. Dropping it writes what is left.
pub(crate) struct Writer {
    stop: mpsc::Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub fn start(shared: Arc<Shared>) -> std::io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new().name("cache writer".to_owned()).spawn(move || {
            let mut interval = BATCH_INTERVAL;
            loop {
                let last = stopped.recv_timeout(interval) != Err(RecvTimeoutError::Timeout);
                // A full disk or a lock may go away, so a failed batch is tried again, but seldom.
                interval = if shared.flush().is_ok() { BATCH_INTERVAL } else { BATCH_INTERVAL * 25 };
                if last {
                    break;
                }
            }
        })?;
        Ok(Self { stop, thread: Some(thread) })
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.stop.send(()).ok();
        self.thread.take().map(JoinHandle::join);
    }
}
