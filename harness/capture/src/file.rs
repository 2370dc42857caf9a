//! `case.json` and `data.bin`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use emu_isa::Isa;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::validate::image_shape;
use crate::{Capture, Command, Element, Error, Expect, Format, Image, IndexBuffer, Problem, Region, Target};
use crate::{MAX_CASE_BYTES, MAX_TOTAL_BYTES};

const CASE: &str = "case.json";
const DATA: &str = "data.bin";
/// The capture, the guest's memory, and what comes out.
const COPIES: usize = 3;

/// The captures at or below `path`, in order of their names. Finding none is an error.
pub fn find(path: impl AsRef<Path>) -> Result<Vec<PathBuf>, Error> {
    let path = path.as_ref();
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        match entry {
            Ok(entry) if entry.file_name() == CASE => found.extend(entry.path().parent().map(Path::to_owned)),
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(path).to_owned();
                // A link back to an ancestor has no I/O error, and leads to nothing new.
                if let Some(error) = error.into_io_error() {
                    return Err(Error { path, problem: error.into() });
                }
            }
        }
    }
    if found.is_empty() { Err(at(path)(Problem::NoCaptures)) } else { Ok(found) }
}

impl Capture {
    /// Reads and validates the capture in a folder.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let (case_path, data_path) = (folder.as_ref().join(CASE), folder.as_ref().join(DATA));
        let case = read(&case_path, MAX_CASE_BYTES).and_then(|text| parse(&text)).map_err(at(&case_path))?;
        let data = read(&data_path, MAX_TOTAL_BYTES).map_err(at(&data_path))?;
        case.resolve(&data).map_err(at(&case_path))
    }

    /// Writes the capture into a folder, which is made if need be.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        let folder = folder.as_ref();
        let write = || {
            self.validate()?;
            let (case, data) = Case::describe(self);
            fs::create_dir_all(folder)?;
            fs::write(folder.join(DATA), data)?;
            Ok(fs::write(folder.join(CASE), serde_json::to_string_pretty(&case)? + "\n")?)
        };
        write().map_err(at(folder))
    }
}

fn at(path: &Path) -> impl Fn(Problem) -> Error {
    |problem| Error { path: path.to_owned(), problem }
}

fn within(what: &'static str, size: u64, limit: u64) -> Result<(), Problem> {
    if size > limit { Err(Problem::TooLarge { what, size, limit }) } else { Ok(()) }
}

fn read(path: &Path, limit: u64) -> Result<Vec<u8>, Problem> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(Problem::NotAFile);
    }
    within("the file", metadata.len(), limit)?;
    Ok(fs::read(path)?)
}

fn parse(text: &[u8]) -> Result<Case, Problem> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = text {
        return Err(Problem::Utf16);
    }
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    // Another version may have other keys, so its number is read alone.
    match serde_json::from_slice::<Header>(text)?.version {
        1 => Ok(serde_json::from_slice(text)?),
        other => Err(Problem::Version(other)),
    }
}

/// A number written as a hex string.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Hex<T>(T);

impl<T: std::fmt::LowerHex> Serialize for Hex<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:#x}", self.0))
    }
}

impl<'de, T: TryFrom<u64>> Deserialize<'de> for Hex<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(&text);
        let value = u64::from_str_radix(digits, 16).ok().and_then(|value| T::try_from(value).ok());
        value
            .map(Hex)
            .ok_or_else(|| de::Error::custom(format!("{text:?} is not a {}-bit hex number", 8 * size_of::<T>())))
    }
}

/// An offset and a length in `data.bin`.
type Span = [u64; 2];

#[derive(Serialize, Deserialize)]
struct Case {
    version: u64,
    isa: Isa,
    #[serde(default)]
    origin: String,
    registers: BTreeMap<Hex<u32>, Hex<u32>>,
    command: CommandEntry,
    memory: Vec<RegionEntry>,
    #[serde(default)]
    images: Vec<ImageEntry>,
    #[serde(default)]
    expect: Vec<ExpectEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum CommandEntry {
    Dispatch {
        groups: [u32; 3],
        initiator: Hex<u32>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        indirect: Option<Hex<u64>>,
    },
    Draw {
        count: u32,
        instances: u32,
        index: Option<IndexEntry>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        indirect: Option<Hex<u64>>,
    },
}

#[derive(Serialize, Deserialize)]
struct IndexEntry {
    address: Hex<u64>,
    bits: u32,
}

#[derive(Serialize, Deserialize)]
struct RegionEntry {
    address: Hex<u64>,
    size: u64,
    #[serde(default)]
    data: Span,
}

#[derive(Serialize, Deserialize)]
struct ImageEntry {
    address: Hex<u64>,
    format: Format,
    extent: [u32; 3],
    layers: u32,
    levels: u32,
    samples: u32,
    #[serde(default)]
    data: Span,
}

#[derive(Serialize, Deserialize)]
struct ExpectEntry {
    #[serde(skip_serializing_if = "Option::is_none")]
    memory: Option<Hex<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<Hex<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    data: Span,
    element: Element,
    #[serde(default)]
    abs: f64,
    #[serde(default)]
    rel: f64,
    #[serde(default)]
    outliers: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    unordered: Option<usize>,
}

/// The bytes of a span, with zeros up to `size`.
fn padded(data: &[u8], [offset, length]: Span, size: u64, list: &str, index: usize) -> Result<Vec<u8>, Problem> {
    let Some(stored) = offset.checked_add(length).and_then(|end| data.get(offset as usize..end as usize)) else {
        return Err(Problem::DataRange { entry: format!("{list}[{index}]"), offset, length, available: data.len() });
    };
    if length > size {
        return Err(Problem::entry(list, index, format!("has {length} bytes of data, but its size is {size}")));
    }
    let mut bytes = vec![0; size as usize];
    bytes[..stored.len()].copy_from_slice(stored);
    Ok(bytes)
}

impl Case {
    fn resolve(self, data: &[u8]) -> Result<Capture, Problem> {
        let mut images = Vec::new();
        for (index, entry) in self.images.iter().enumerate() {
            let ImageEntry { address: Hex(address), format, extent, layers, levels, samples, .. } = *entry;
            let image = Image { address, format, extent, layers, levels, samples, bytes: Vec::new() };
            image_shape(&image).map_err(|reason| Problem::entry("images", index, reason))?;
            images.push(image);
        }
        let sizes = (self.memory.iter().map(|region| region.size))
            .chain(images.iter().map(|image| image.size() as u64))
            .chain(self.expect.iter().map(|expect| expect.data[1]));
        let total = sizes.fold(0, u64::saturating_add);
        within("the sum of memory, images and expectations", total, MAX_TOTAL_BYTES)?;
        // A damaged size must give a message here, and not end the process at one of the copies that a replay makes.
        let mut room = Vec::<u8>::new();
        room.try_reserve_exact(COPIES * total as usize).map_err(|_| Problem::NoRoom(total))?;
        drop(std::hint::black_box(room));

        for (index, (image, entry)) in images.iter_mut().zip(&self.images).enumerate() {
            image.bytes = padded(data, entry.data, image.size() as u64, "images", index)?;
        }
        let memory = self.memory.iter().enumerate().map(|(index, entry)| {
            Ok(Region { address: entry.address.0, bytes: padded(data, entry.data, entry.size, "memory", index)? })
        });
        let expect = self.expect.into_iter().enumerate().map(|(index, entry)| {
            let ExpectEntry { name, element, abs, rel, outliers, unordered, .. } = entry;
            let target = match (entry.memory, entry.image) {
                (Some(Hex(address)), None) => Target::Memory(address),
                (None, Some(Hex(address))) => Target::Image(address),
                _ => return Err(Problem::entry("expect", index, "needs exactly one of `memory` and `image`")),
            };
            let bytes = padded(data, entry.data, entry.data[1], "expect", index)?;
            Ok(Expect { target, name, bytes, element, abs, rel, outliers, unordered })
        });
        let capture = Capture {
            isa: self.isa,
            origin: self.origin,
            registers: self.registers.into_iter().map(|(offset, value)| (offset.0, value.0)).collect(),
            command: match self.command {
                CommandEntry::Dispatch { groups, initiator, indirect } => {
                    Command::Dispatch { groups, initiator: initiator.0, indirect: indirect.map(|address| address.0) }
                }
                CommandEntry::Draw { count, instances, index, indirect } => {
                    let index = index.map(|index| IndexBuffer { address: index.address.0, bits: index.bits });
                    Command::Draw { count, instances, index, indirect: indirect.map(|address| address.0) }
                }
            },
            memory: memory.collect::<Result<_, Problem>>()?,
            images,
            expect: expect.collect::<Result<_, _>>()?,
        };
        capture.validate()?;
        Ok(capture)
    }

    fn describe(capture: &Capture) -> (Self, Vec<u8>) {
        fn trimmed(bytes: &[u8]) -> &[u8] {
            &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
        }
        let mut data = Vec::new();
        let mut store = |bytes: &[u8]| {
            data.extend_from_slice(bytes);
            [(data.len() - bytes.len()) as u64, bytes.len() as u64]
        };
        let memory = Vec::from_iter(capture.memory.iter().map(|Region { address, bytes }| RegionEntry {
            address: Hex(*address),
            size: bytes.len() as u64,
            data: store(trimmed(bytes)),
        }));
        let images = Vec::from_iter(capture.images.iter().map(|image| {
            let Image { address, format, extent, layers, levels, samples, ref bytes } = *image;
            ImageEntry { address: Hex(address), format, extent, layers, levels, samples, data: store(trimmed(bytes)) }
        }));
        let expect = Vec::from_iter(capture.expect.iter().map(|expect| {
            let Expect { target, ref name, ref bytes, element, abs, rel, outliers, unordered } = *expect;
            let (memory, image) = match target {
                Target::Memory(address) => (Some(Hex(address)), None),
                Target::Image(address) => (None, Some(Hex(address))),
            };
            ExpectEntry {
                memory,
                image,
                name: name.clone(),
                data: store(bytes),
                element,
                abs,
                rel,
                outliers,
                unordered,
            }
        }));
        let command = match capture.command {
            Command::Dispatch { groups, initiator, indirect } => {
                CommandEntry::Dispatch { groups, initiator: Hex(initiator), indirect: indirect.map(Hex) }
            }
            Command::Draw { count, instances, index, indirect } => {
                let index = index.map(|index| IndexEntry { address: Hex(index.address), bits: index.bits });
                CommandEntry::Draw { count, instances, index, indirect: indirect.map(Hex) }
            }
        };
        let registers = capture.registers.iter().map(|(&offset, &value)| (Hex(offset), Hex(value))).collect();
        let origin = capture.origin.clone();
        (Self { version: 1, isa: capture.isa, origin, registers, command, memory, images, expect }, data)
    }
}
