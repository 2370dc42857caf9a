//! Reading and writing while a game runs.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::database::Database;
use crate::error::At;
use crate::row::{DERIVED_KIND, Role, Row};
use crate::store::Store;
use crate::writer::{Shared, Shelf, Writer};
use crate::{Error, Key, Record, RecordKind, Result, limits};

/// How a cache is opened.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The most bytes of derived data to keep. The least recently used goes first.
    pub derived_limit: u64,
    /// How long opening and the writing thread wait for another process's lock.
    pub lock_timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { derived_limit: limits::DEFAULT_DERIVED_LIMIT, lock_timeout: Duration::from_secs(5) }
    }
}

/// A cache of guest records and derived data. It is `Send + Sync`, and dropping it writes what is left.
///
/// Reads and writes do not fail: what cannot be read is a miss, and what cannot be written stays in memory and is
/// reported once, in the log and by [`fault`](Self::fault).
pub struct Cache {
    pub(crate) shared: Arc<Shared>,
    opened_at: i64,
    _writer: Option<Writer>,
}

impl Cache {
    /// Opens or creates the cache in `folder`. It reads no entry, so its time does not grow with the cache.
    pub fn open(folder: &Path, options: Options) -> Result<Self> {
        let _span = tracing::debug_span!("cache_open").entered();
        std::fs::create_dir_all(folder).at(folder)?;
        let shelf = |role| {
            Store::open(folder, role, options.lock_timeout)
                .map(|store| Shelf { store: Some(store), ..Shelf::default() })
        };
        let (guest, derived) = (shelf(Role::Guest)?, shelf(Role::Derived)?);
        let shared = Arc::new(Shared { guest, derived, derived_limit: options.derived_limit, ..Shared::default() });
        let writer = Writer::start(Arc::clone(&shared)).at(folder)?;
        Ok(Self { opened_at: shared.stamp(), shared, _writer: Some(writer) })
    }

    /// Whether `folder` holds a cache.
    pub fn exists(folder: &Path) -> bool {
        [Role::Guest, Role::Derived].iter().any(|role| folder.join(role.file_name()).is_file())
    }

    /// Like [`open`](Self::open), but if the folder cannot be used it reports that once and works from memory.
    pub fn open_or_memory(folder: &Path, options: Options) -> Self {
        Self::open(folder, options).unwrap_or_else(|error| {
            let cache = Self::in_memory(options);
            cache.shared.report(error);
            cache
        })
    }

    /// A cache that keeps nothing on disk.
    pub fn in_memory(options: Options) -> Self {
        let shared = Arc::new(Shared { derived_limit: options.derived_limit, ..Shared::default() });
        Self { shared, opened_at: 0, _writer: None }
    }

    /// Its [`Options::derived_limit`].
    pub fn derived_limit(&self) -> u64 {
        self.shared.derived_limit
    }

    /// The first failure to open or write the files, if there was one.
    pub fn fault(&self) -> Option<&Error> {
        self.shared.fault.get()
    }

    /// Waits until everything stored before the call is on disk, if the cache has files.
    pub fn flush(&self) -> Result<()> {
        self.shared.flush()
    }

    /// The derived data stored under `key` by [`put_derived`](Self::put_derived).
    pub fn derived(&self, key: Key) -> Option<Arc<[u8]>> {
        let row = self.shared.derived.pending_row(key).or_else(|| self.stored_derived(key, key).pop());
        row.map(|row| row.data)
    }

    /// Stores derived data under `key`, in place of what was there.
    pub fn put_derived(&self, key: Key, data: Vec<u8>) {
        let shelf = &self.shared.derived;
        let fits = shelf.pending_bytes.load(Ordering::Relaxed) < self.shared.derived_limit.max(limits::DERIVED_BYTES);
        if fits && self.accepts(Role::Derived, "derived data", data.len()) {
            shelf.add(Row { key, kind: DERIVED_KIND, stamp: self.shared.stamp(), data: data.into() });
        }
    }

    /// All that [`add_variant`](Self::add_variant) stored under `key`, in any process, most recently used first.
    pub fn variants(&self, key: Key) -> Vec<Arc<[u8]>> {
        // Memory is read first: a row that leaves it in the meantime is on disk by then.
        let mut rows = self.shared.derived.pending.get(&key.prefix()).map(|rows| rows.clone()).unwrap_or_default();
        rows.extend(self.stored_derived(key.with_suffix([0; 16]), key.with_suffix([u8::MAX; 16])));
        rows.sort_by_key(|row| row.key);
        rows.dedup_by_key(|row| row.key);
        rows.sort_by_key(|row| std::cmp::Reverse(row.stamp));
        rows.into_iter().map(|row| row.data).collect()
    }

    /// Adds derived data to the set under `key`, such as one more translation of the same code.
    pub fn add_variant(&self, key: Key, data: Vec<u8>) {
        self.put_derived(key.with_suffix(Key::of_bytes("variant", &data).prefix()), data);
    }

    fn stored_derived(&self, first: Key, last: Key) -> Vec<Row> {
        let Some(store) = &self.shared.derived.store else { return Vec::new() };
        let _span = tracing::trace_span!("cache_read").entered();
        let rows = store.read(|database| rows_between(database, first, last)).unwrap_or_default();
        // One renewal a run is enough to order the entries, and keeps reads from causing endless writes.
        for row in rows.iter().filter(|row| row.stamp < self.opened_at) {
            self.shared.used.insert(row.key);
        }
        rows
    }

    /// Stores a guest record and gives its key. The first time that a record is stored sets its place in the order.
    pub fn put_record(&self, record: &Record) -> Key {
        let row = record.to_row(self.shared.stamp());
        let key = row.key;
        if self.accepts(Role::Guest, "a guest record", row.data.len()) && self.shared.guest.pending_row(key).is_none() {
            self.shared.guest.add(row);
        }
        key
    }

    /// Whether the record with this key and its parts are all intact. It never waits for a write or a repair.
    pub fn has_record(&self, key: Key) -> bool {
        let find = |key| {
            let on_disk =
                || self.shared.guest.store.as_ref()?.read(|database| rows_between(database, key, key)).ok()?.pop();
            Record::from_row(&self.shared.guest.pending_row(key).or_else(on_disk)?)
        };
        find(key).is_some_and(|record| record.parts.into_iter().all(|part| find(part).is_some()))
    }

    /// The guest record with this key. If it meets damage, it waits for the repair.
    pub fn record(&self, key: Key) -> Option<Record> {
        let row = self.shared.guest.pending_row(key).or_else(|| {
            self.shared.guest.store.as_ref()?.read_patiently(|database| rows_between(database, key, key)).ok()?.pop()
        })?;
        Record::from_row(&row)
    }

    /// The keys of all records of a kind, in the order of their first use. It reads only an index.
    pub fn record_keys(&self, kind: RecordKind) -> Result<Vec<Key>> {
        let pending = self.shared.guest.pending_rows().into_iter().filter(|row| row.kind == kind as u8);
        let mut unwritten = BTreeMap::from_iter(pending.map(|row| (row.key, row.stamp)));
        let mut stamped = match &self.shared.guest.store {
            // The writer's connection, because draws need the reader's and this list may be long.
            Some(store) => store.write(|database| database.oldest(kind as u8, u32::MAX))?,
            None => Vec::new(),
        };
        stamped.iter().for_each(|(_, key)| _ = unwritten.remove(key));
        stamped.extend(unwritten.into_iter().map(|(key, stamp)| (stamp, key)));
        // All but the end is in order already, which the stable sort makes use of.
        stamped.sort();
        Ok(stamped.into_iter().map(|(_, key)| key).collect())
    }

    fn accepts(&self, role: Role, what: &str, bytes: usize) -> bool {
        let (bytes, limit) = (bytes as u64, role.blob_limit());
        if bytes > limit {
            self.shared.report(Error::TooLarge { what: what.to_owned(), bytes, limit });
        }
        bytes <= limit
    }
}

pub(crate) fn rows_between(database: &Database, first: Key, last: Key) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    database.visit(first, last, |row| {
        rows.push(row);
        Ok(())
    })?;
    Ok(rows)
}
