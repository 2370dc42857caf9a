//! Reads rows out of a file's raw pages, without SQLite.
//!
//! SQLite gives up at the first bad page, and must not run the schema of someone else's file. This reader trusts no
//! header, tree or cell pointer: it tries every offset of every page as the start of a table cell, and keeps the rows
//! whose checksum holds. The layout is that of <https://www.sqlite.org/fileformat2.html>.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::database::{PAGE_BYTES, refuse_newer};
use crate::error::At;
use crate::row::{Checksum, Role, Row};
use crate::{Key, Result};

const PAGE: u64 = PAGE_BYTES as u64;
const LOG_HEADER_BYTES: u64 = 32;
const FRAME_HEADER_BYTES: u64 = 24;
const USER_VERSION_OFFSET: usize = 60;
const APPLICATION_ID_OFFSET: usize = 68;
const PAGE_NUMBER_BYTES: usize = 4;

/// How many times over the file's pages may be read as overflow. Cells that share a long chain would otherwise cost
/// quadratic time.
const OVERFLOW_PASSES: usize = 4;

/// `path` with `suffix` added to its name, as SQLite names a database's companions.
pub(crate) fn companion(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Where one version of a page lies.
#[derive(Clone, Copy)]
enum Place {
    Main { offset: u64 },
    Log { offset: u64 },
}

/// A database file and its write-ahead log.
///
/// No connection of this process may have the file open: on POSIX systems, closing it would drop SQLite's locks.
pub(crate) struct RawFile {
    path: PathBuf,
    main: File,
    log: Option<File>,
    places: Vec<Place>,
    latest_in_log: HashMap<u32, Place>,
    overflow_budget: usize,
    /// The size of both files.
    pub bytes: u64,
}

impl RawFile {
    /// Refuses a file of a newer version, whose rows may mean something else.
    pub fn open(path: &Path) -> Result<Self> {
        let main = File::open(path).at(path)?;
        let log = Some(companion(path, "-wal")).filter(|log| log.is_file()).and_then(|log| File::open(log).ok());
        let bytes = [Some(&main), log.as_ref()].into_iter().flatten().map(length).sum::<io::Result<u64>>().at(path)?;
        let (places, latest_in_log) = Default::default();
        let file = Self { path: path.to_owned(), main, log, places, latest_in_log, overflow_budget: 0, bytes };
        if file.has_role(Role::Guest)? || file.has_role(Role::Derived)? {
            refuse_newer(path, file.header_field(USER_VERSION_OFFSET)?)?;
        }
        Ok(file)
    }

    /// Whether the header says that this is a file of `role`.
    pub fn has_role(&self, role: Role) -> Result<bool> {
        Ok(self.header_field(APPLICATION_ID_OFFSET)? == role.application_id())
    }

    fn header_field(&self, offset: usize) -> Result<u32> {
        Ok(self.page(Place::Main { offset: 0 })?.get(offset..).and_then(big_endian_word).unwrap_or(0))
    }

    /// Visits every intact row once, and gives the number of rows that were found damaged or too large.
    pub fn visit(mut self, role: Role, mut visit: impl FnMut(Row) -> Result<()>) -> Result<u64> {
        self.list_pages().at(&self.path.clone())?;
        let (mut intact, mut broken) = (HashSet::new(), HashSet::new());
        for place in std::mem::take(&mut self.places) {
            let page = self.page(place)?;
            let mut offset = 0;
            while offset < page.len() {
                let Some(cell) = Cell::parse(&page[offset..]) else {
                    offset += 1;
                    continue;
                };
                if intact.contains(&(cell.key, cell.stamp)) {
                    offset += cell.bytes;
                } else if let Some(row) = self.row(&cell, role)? {
                    intact.insert((cell.key, cell.stamp));
                    offset += cell.bytes;
                    visit(row)?;
                } else {
                    broken.insert((cell.key, cell.stamp));
                    offset += 1;
                }
            }
        }
        Ok(broken.difference(&intact).count() as u64)
    }

    fn list_pages(&mut self) -> io::Result<()> {
        if let Some(log) = &self.log {
            let salt = |header: &[u8], at: usize| header.get(at..at + 8).map(<[u8]>::to_vec);
            let current_salt = salt(&read_at(log, 0, LOG_HEADER_BYTES)?, 16);
            for frame in (LOG_HEADER_BYTES..length(log)?).step_by((FRAME_HEADER_BYTES + PAGE) as usize) {
                let header = read_at(log, frame, FRAME_HEADER_BYTES)?;
                let place = Place::Log { offset: frame + FRAME_HEADER_BYTES };
                self.places.push(place);
                // Frames with another salt are left over from before the log was last restarted.
                if salt(&header, 8) == current_salt {
                    self.latest_in_log.extend(big_endian_word(&header).map(|number| (number, place)));
                }
            }
        }
        self.places.extend((0..length(&self.main)?).step_by(PAGE_BYTES).map(|offset| Place::Main { offset }));
        self.overflow_budget = self.places.len() * OVERFLOW_PASSES;
        Ok(())
    }

    /// A page that the end of its file cuts off comes back short.
    fn page(&self, place: Place) -> Result<Vec<u8>> {
        match (place, &self.log) {
            (Place::Main { offset }, _) => read_at(&self.main, offset, PAGE).at(&self.path),
            (Place::Log { offset }, Some(log)) => read_at(log, offset, PAGE).at(&self.path),
            (Place::Log { .. }, None) => Ok(Vec::new()),
        }
    }

    fn row(&mut self, cell: &Cell<'_>, role: Role) -> Result<Option<Row>> {
        if cell.data_bytes as u64 > role.blob_limit() {
            return Ok(None);
        }
        let sources: &[bool] = if self.latest_in_log.is_empty() { &[false] } else { &[false, true] };
        for &use_log in sources {
            let row = Row { key: cell.key, kind: cell.kind, stamp: cell.stamp, data: self.data(cell, use_log)?.into() };
            if row.has_checksum(cell.checksum) {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    /// Follows a cell's overflow pages as far as they go.
    fn data(&mut self, cell: &Cell<'_>, use_log: bool) -> Result<Vec<u8>> {
        let mut data = cell.local_data.to_vec();
        let mut number = cell.first_overflow_page;
        while data.len() < cell.data_bytes && number != 0 && self.overflow_budget > 0 {
            self.overflow_budget -= 1;
            let logged = self.latest_in_log.get(&number).filter(|_| use_log).copied();
            let page = self.page(logged.unwrap_or(Place::Main { offset: u64::from(number - 1) * PAGE }))?;
            number = big_endian_word(&page).unwrap_or(0);
            data.extend_from_slice(page.get(PAGE_NUMBER_BYTES..).unwrap_or_default());
        }
        data.truncate(cell.data_bytes);
        Ok(data)
    }
}

fn length(file: &File) -> io::Result<u64> {
    Ok(file.metadata()?.len())
}

fn read_at(mut file: &File, offset: u64, count: u64) -> io::Result<Vec<u8>> {
    file.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::with_capacity(count as usize);
    file.take(count).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn big_endian_word(bytes: &[u8]) -> Option<u32> {
    bytes.first_chunk().copied().map(u32::from_be_bytes)
}

/// A table leaf's cell that has the columns of `entries`.
struct Cell<'a> {
    key: Key,
    kind: u8,
    stamp: i64,
    checksum: Checksum,
    data_bytes: usize,
    local_data: &'a [u8],
    first_overflow_page: u32,
    /// The room that the cell takes in its page.
    bytes: usize,
}

impl<'a> Cell<'a> {
    fn parse(start: &'a [u8]) -> Option<Self> {
        let mut cursor = Cursor(start);
        let payload_bytes = cursor.varint()?;
        let _rowid = cursor.varint()?;
        let payload = cursor.0;
        let header_bytes = cursor.varint()?;
        if cursor.blob_type()? != size_of::<Key>() {
            return None;
        }
        let (kind_type, stamp_type) = (cursor.varint()?, cursor.varint()?);
        let (checksum_bytes, data_bytes) = (cursor.blob_type()?, cursor.blob_type()?);
        if checksum_bytes != size_of::<Checksum>() || payload.len() - cursor.0.len() != header_bytes {
            return None;
        }
        let key = Key(cursor.array()?);
        let (kind, stamp) = (cursor.integer(kind_type)?.try_into().ok()?, cursor.integer(stamp_type)?);
        let checksum = cursor.array()?;
        let before_data = payload.len() - cursor.0.len();
        if before_data + data_bytes != payload_bytes {
            return None;
        }
        let local_data = cursor.0.split_off(..local_payload_bytes(payload_bytes) - before_data)?;
        let first_overflow_page = if local_data.len() < data_bytes { u32::from_be_bytes(cursor.array()?) } else { 0 };
        let bytes = start.len() - cursor.0.len();
        Some(Self { key, kind, stamp, checksum, data_bytes, local_data, first_overflow_page, bytes })
    }
}

/// How much of a payload SQLite keeps in the leaf itself.
fn local_payload_bytes(payload: usize) -> usize {
    const MOST: usize = PAGE_BYTES - 35;
    const LEAST: usize = (PAGE_BYTES - 12) * 32 / 255 - 23;
    if payload <= MOST {
        return payload;
    }
    let remainder = LEAST + (payload - LEAST) % (PAGE_BYTES - PAGE_NUMBER_BYTES);
    if remainder <= MOST { remainder } else { LEAST }
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    /// Five bytes hold any length or row number of ours.
    fn varint(&mut self) -> Option<usize> {
        let mut value = 0;
        for _ in 0..5 {
            let byte = *self.0.split_off_first()?;
            value = value << 7 | usize::from(byte & 0x7f);
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    /// Reads a column's type, and gives its length if it is a blob.
    fn blob_type(&mut self) -> Option<usize> {
        self.varint()?.checked_sub(12).filter(|code| code % 2 == 0).map(|code| code / 2)
    }

    /// Reads an integer column. Ours are never negative.
    fn integer(&mut self, column_type: usize) -> Option<i64> {
        let bytes = match column_type {
            1..=4 => column_type,
            5 => 6,
            6 => 8,
            8 | 9 => return Some(i64::from(column_type == 9)),
            _ => return None,
        };
        Some(self.0.split_off(..bytes)?.iter().fold(0, |value, byte| value << 8 | i64::from(*byte)))
    }
}
