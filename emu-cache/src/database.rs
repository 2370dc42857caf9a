//! One connection to one of a cache's files, and all of the SQL.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::{Connection, Params, Transaction, TransactionBehavior, params};

use crate::error::At;
use crate::row::{Checksum, Role, Row};
use crate::{Error, Key, Result};

/// The version of the files that this release reads and writes: SQLite's `user_version`.
pub const FORMAT_VERSION: u32 = 1;

/// Fixed, so that salvage needs nothing from a file's header.
pub(crate) const PAGE_BYTES: usize = 4096;

/// Room in each connection for the inner pages of the trees of a million pipelines.
const CACHED_PAGES: u32 = 2048;

const SCHEMA: [&str; 2] = [
    "CREATE TABLE entries(key BLOB NOT NULL UNIQUE, kind INTEGER, stamp INTEGER, checksum BLOB, data BLOB)",
    "CREATE INDEX entries_by_stamp ON entries(kind, stamp, key)",
];

/// Refuses a later release's file. A number that no release will reach is damage instead.
pub(crate) fn refuse_newer(path: &Path, found: u32) -> Result<()> {
    if (FORMAT_VERSION + 1..=u16::MAX.into()).contains(&found) {
        return Err(Error::NewerVersion { path: path.to_owned(), found });
    }
    Ok(())
}

/// Repeats `attempt` while it answers [`Error::Locked`], for the locks that SQLite's busy handler does not cover.
pub(crate) fn retry_locked<T>(patience: Duration, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(Error::Locked { .. }) if start.elapsed() < patience => std::thread::sleep(Duration::from_millis(2)),
            outcome => return outcome,
        }
    }
}

pub(crate) struct Database {
    connection: Connection,
    path: PathBuf,
    role: Role,
}

impl Database {
    /// Opens the file or creates it, and reads nothing but its header and schema.
    pub fn open(path: &Path, role: Role, patience: Duration) -> Result<Self> {
        // SQLite takes a name that begins with `file:` for a URI, whatever the flags say.
        let connection = Connection::open(std::path::absolute(path).at(path)?).at(path)?;
        // SQLite falls back to reading a file that it may not write.
        if connection.is_readonly(rusqlite::MAIN_DB).at(path)? {
            return Err(Error::read_only(path));
        }
        connection.busy_timeout(patience).at(path)?;
        let database = Self { connection, path: path.to_owned(), role };
        if database.is_blank()? {
            database.create()?;
        }
        database.check_format()?;
        Ok(database)
    }

    /// Lets readers and a writer work at once. Each commit is copied into the main file straight away, so that a lost
    /// or damaged log loses nothing.
    pub fn share(&self, patience: Duration) -> Result<()> {
        // NORMAL syncs only when it copies, which a reader can put off. Derived data can bear that.
        let synchronous = if self.role == Role::Guest { "FULL" } else { "NORMAL" };
        let pragmas = format!(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = {synchronous}; PRAGMA wal_autocheckpoint = 1;
             PRAGMA journal_size_limit = 1048576; PRAGMA cache_size = {CACHED_PAGES}"
        );
        retry_locked(patience, || self.execute(&pragmas))
    }

    fn is_blank(&self) -> Result<bool> {
        let tables = self.column::<bool>("SELECT 1 FROM sqlite_schema", [])?;
        Ok(tables.is_empty() && self.header_field("user_version")? == 0)
    }

    fn create(&self) -> Result<()> {
        self.execute(&format!("PRAGMA page_size = {PAGE_BYTES}"))?;
        self.transaction(|| {
            // Another process may have got here first.
            if !self.is_blank()? {
                return Ok(());
            }
            let (schema, id) = (SCHEMA.join(";"), self.role.application_id());
            self.execute(&format!("{schema}; PRAGMA application_id = {id}; PRAGMA user_version = {FORMAT_VERSION}"))
        })
    }

    fn check_format(&self) -> Result<()> {
        let version = self.header_field("user_version")?;
        refuse_newer(&self.path, version)?;
        let schema: Vec<String> = self.column("SELECT sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY name", [])?;
        let id = self.header_field("application_id")?;
        if version != FORMAT_VERSION || id != self.role.application_id() || schema != SCHEMA {
            return Err(Error::damaged(&self.path, "wrong header or schema"));
        }
        Ok(())
    }

    fn header_field(&self, pragma: &str) -> Result<u32> {
        self.connection.pragma_query_value(None, pragma, |row| row.get(0)).map(i32::cast_unsigned).at(&self.path)
    }

    fn execute(&self, sql: &str) -> Result<()> {
        self.connection.execute_batch(sql).at(&self.path)
    }

    fn column<T: rusqlite::types::FromSql>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        let query = || self.connection.prepare_cached(sql)?.query_map(parameters, |row| row.get(0))?.collect();
        let values: rusqlite::Result<Vec<T>> = query();
        values.at(&self.path)
    }

    fn change(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        self.connection.prepare_cached(sql).and_then(|mut statement| statement.execute(parameters)).at(&self.path)
    }

    /// Runs `body` under the file's write lock, and keeps its changes only if it succeeds.
    pub fn transaction<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate).at(&self.path)?;
        let value = body()?;
        transaction.commit().at(&self.path)?;
        Ok(value)
    }

    /// Stores a row. A guest record keeps its earliest stamp, and derived data its latest.
    pub fn put(&self, row: &Row) -> Result<()> {
        let sql = "INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (key) DO UPDATE
                   SET kind = ?2, stamp = iif(?6, min(stamp, ?3), max(stamp, ?3)), checksum = ?4, data = ?5";
        let earliest = self.role == Role::Guest;
        self.change(sql, params![row.key.0, row.kind, row.stamp, row.checksum(), &row.data[..], earliest]).map(drop)
    }

    pub fn restamp(&self, key: Key, stamp: i64) -> Result<()> {
        self.change("UPDATE entries SET stamp = ?2 WHERE key = ?1", params![key.0, stamp]).map(drop)
    }

    /// Gives the number of rows removed.
    pub fn remove(&self, key: Key) -> Result<usize> {
        self.change("DELETE FROM entries WHERE key = ?1", [key.0])
    }

    pub fn contains(&self, key: Key) -> Result<bool> {
        Ok(!self.column::<bool>("SELECT 1 FROM entries WHERE key = ?1", [key.0])?.is_empty())
    }

    /// Visits the rows from key `first` to key `last`. A wrong checksum is damage.
    pub fn visit(&self, first: Key, last: Key, mut visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
        // The join takes the key from the row and not from the index, so that a row which salvage would drop is a miss.
        let sql = "SELECT stored.key, stored.kind, stored.stamp, stored.checksum, stored.data
                   FROM entries AS indexed_row CROSS JOIN entries AS stored ON stored.rowid = indexed_row.rowid
                   WHERE indexed_row.key BETWEEN ?1 AND ?2";
        let mut statement = self.connection.prepare_cached(sql).at(&self.path)?;
        let rows = statement.query_map([first.0, last.0], |columns| {
            let (key, kind, stamp) = (Key(columns.get(0)?), columns.get(1)?, columns.get(2)?);
            Ok((Row { key, kind, stamp, data: columns.get_ref(4)?.as_blob()?.into() }, columns.get::<_, Checksum>(3)?))
        });
        for row in rows.at(&self.path)? {
            let (row, checksum) = row.at(&self.path)?;
            if !row.has_checksum(checksum) || !(first..=last).contains(&row.key) {
                return Err(Error::damaged(&self.path, format_args!("entry {:.16} has a wrong checksum", row.key)));
            }
            visit(row)?;
        }
        Ok(())
    }

    pub fn visit_all(&self, visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
        self.visit(Key([0; 32]), Key([u8::MAX; 32]), visit)
    }

    /// The stamps and keys of the `limit` oldest rows of a kind, from the index alone.
    pub fn oldest(&self, kind: u8, limit: u32) -> Result<Vec<(i64, Key)>> {
        let sql = "SELECT stamp, key FROM entries WHERE kind = ?1 ORDER BY stamp, key LIMIT ?2";
        let mut statement = self.connection.prepare_cached(sql).at(&self.path)?;
        let rows = statement.query_map(params![kind, limit], |row| Ok((row.get(0)?, Key(row.get(1)?))));
        rows.and_then(Iterator::collect).at(&self.path)
    }

    pub fn count(&self, kind: u8) -> Result<u64> {
        let counts = self.column::<u32>("SELECT count(*) FROM entries WHERE kind = ?1", [kind])?;
        Ok(counts.into_iter().map(u64::from).sum())
    }

    /// The size of the pages in use.
    pub fn used_bytes(&self) -> Result<u64> {
        let pages = self.header_field("page_count")?.saturating_sub(self.header_field("freelist_count")?);
        Ok(u64::from(pages) * PAGE_BYTES as u64)
    }

    /// Checks the structure, the indices and every blob, and counts the rows.
    pub fn check(&self) -> Result<u64> {
        if let Some(finding) = self.column::<String>("PRAGMA integrity_check(1)", [])?.iter().find(|text| *text != "ok")
        {
            return Err(Error::damaged(&self.path, finding.replace('\n', " ")));
        }
        let mut rows = 0;
        self.visit_all(|_| {
            rows += 1;
            Ok(())
        })?;
        // Only an attempt to write shows damage to the header's write version.
        self.transaction(|| Ok(rows))
    }

    /// Gives free pages back to the system. No trace of a removed row stays for salvage to find.
    pub fn compact(&self) -> Result<()> {
        self.execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    }
}
