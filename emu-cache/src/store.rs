//! One file of a cache, as this process holds it: its connections, its lock and its repair.
//!
//! Every holder has a shared lock on a lock file. A repair replaces the file, so it needs that lock alone; a process
//! that finds damage while others hold the file leaves a note, and the next sole holder repairs it.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::database::{Database, retry_locked};
use crate::error::At;
use crate::row::Role;
use crate::salvage::{RawFile, companion};
use crate::{Error, Result};

/// Locks a mutex whose data stays valid if a holder panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct Store {
    pub path: PathBuf,
    role: Role,
    patience: Duration,
    /// A connection of its own, so that a read never waits for a write. It is absent during a repair.
    reader: Mutex<Option<Database>>,
    writer: Mutex<Option<Database>>,
    damaged: AtomicBool,
    /// The damage that this process has repaired.
    pub repaired: Mutex<Option<String>>,
    /// Last, so that it is released after the connections are closed.
    holders: File,
}

impl Store {
    pub fn open(folder: &Path, role: Role, patience: Duration) -> Result<Self> {
        let path = folder.join(role.file_name());
        if fs::metadata(&path).is_ok_and(|file| file.permissions().readonly()) {
            return Err(Error::read_only(&path));
        }
        let lock_path = companion(&path, ".lock");
        let holders = File::options().create(true).truncate(false).write(true).open(&lock_path).at(&lock_path)?;
        let (reader, writer, repaired) = Default::default();
        let damaged = AtomicBool::new(companion(&path, ".repair").exists());
        let store = Self { path, role, patience, reader, writer, damaged, repaired, holders };
        store.write(|_| Ok(()))?;
        Ok(store)
    }

    /// Runs a query. Damage that it meets is repaired by the next [`write`](Self::write).
    pub fn read<T>(&self, query: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
        let reader = lock(&self.reader);
        let outcome = query(reader.as_ref().ok_or_else(|| Error::Locked { path: self.path.clone() })?);
        if let Err(error) = &outcome
            && error.is_damage()
        {
            self.note_damage(error);
        }
        outcome
    }

    /// Like [`read`](Self::read), but waits for a repair and then asks again.
    pub fn read_patiently<T>(&self, query: impl Fn(&Database) -> Result<T>) -> Result<T> {
        self.read(&query).or_else(|_| self.write(&query))
    }

    /// Runs `body` on the writing connection, and once more after a repair if it meets damage.
    pub fn write<T>(&self, mut body: impl FnMut(&Database) -> Result<T>) -> Result<T> {
        let mut writer = lock(&self.writer);
        let mut attempt = || {
            if self.is_damaged() {
                self.repair(&mut writer)?;
            }
            match &*writer {
                Some(database) => body(database),
                None => body(writer.insert(self.connect()?)),
            }
        };
        match attempt() {
            Err(error) if error.is_damage() => {
                self.note_damage(&error);
                attempt()
            }
            outcome => outcome,
        }
    }

    pub fn is_damaged(&self) -> bool {
        self.damaged.load(Ordering::Relaxed)
    }

    pub fn note_damage(&self, error: &Error) {
        tracing::debug!(%error, "cache file needs repair");
        self.damaged.store(true, Ordering::Relaxed);
        if let Error::Damaged { reason, .. } = error {
            // Without the note, the damage is only found again later.
            fs::write(companion(&self.path, ".repair"), reason).ok();
        }
    }

    fn connect(&self) -> Result<Database> {
        retry_locked(self.patience, || self.locked(self.holders.try_lock_shared()))?;
        let open = || {
            let database = Database::open(&self.path, self.role, self.patience)?;
            database.share(self.patience).map(|()| database)
        };
        let (writer, reader) = (open()?, open()?);
        *lock(&self.reader) = Some(reader);
        Ok(writer)
    }

    fn locked(&self, outcome: std::result::Result<(), TryLockError>) -> Result<()> {
        match outcome {
            Ok(()) => Ok(()),
            Err(TryLockError::WouldBlock) => Err(Error::Locked { path: self.path.clone() }),
            Err(TryLockError::Error(error)) => Err(error).at(&self.path),
        }
    }

    /// Closes the connections and, unless another process holds the file, rebuilds it.
    fn repair(&self, writer: &mut Option<Database>) -> Result<()> {
        let reader = lock(&self.reader).take();
        drop((reader, writer.take()));
        self.damaged.store(false, Ordering::Relaxed);
        // At the first opening there is no lock to release yet.
        self.holders.unlock().ok();
        if self.holders.try_lock().is_err() {
            return Ok(());
        }
        let outcome = if self.path.exists() { self.rebuild() } else { Ok(()) };
        self.holders.unlock().at(&self.path)?;
        outcome.and_then(|()| remove_if_present(&companion(&self.path, ".repair")))
    }

    /// Copies the intact rows into a new file and renames it into place, so a kill at any moment loses nothing.
    fn rebuild(&self) -> Result<()> {
        let damaged = RawFile::open(&self.path)?;
        let fresh_path = companion(&self.path, ".new");
        remove_if_present(&fresh_path)?;
        remove_if_present(&companion(&fresh_path, "-journal"))?;
        let fresh = Database::open(&fresh_path, self.role, self.patience)?;
        let lost = fresh.transaction(|| damaged.visit(self.role, |row| fresh.put(&row)))?;
        drop(fresh);
        if self.role == Role::Guest {
            self.keep_original()?;
        }
        for suffix in ["-wal", "-shm", "-journal"] {
            remove_if_present(&companion(&self.path, suffix))?;
        }
        fs::rename(&fresh_path, &self.path).at(&self.path)?;
        let reason = fs::read_to_string(companion(&self.path, ".repair")).unwrap_or_default();
        tracing::warn!(file = %self.path.display(), reason, lost, "repaired a damaged cache file");
        *lock(&self.repaired) = Some(reason);
        Ok(())
    }

    fn keep_original(&self) -> Result<()> {
        let mut number = 1;
        let kept = loop {
            let name = companion(&self.path, &format!(".damaged-{number}"));
            if !name.exists() {
                break name;
            }
            number += 1;
        };
        fs::copy(&self.path, &kept).at(&kept)?;
        let log = companion(&self.path, "-wal");
        if log.exists() {
            fs::copy(&log, companion(&kept, "-wal")).at(&log)?;
        }
        Ok(())
    }
}

fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome.at(path),
    }
}
