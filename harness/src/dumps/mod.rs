//! The shader files that users bring: the consoles' own, and the dumps of other emulators.

mod assume;
mod console;
mod emulators;

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use emu_shader::guest::Stage;
use emu_shader::isa::{Isa, Operand, Type, WaveSize, instructions, sreg};

pub use assume::Assumed;

/// The largest file that is read.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// What a program is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It runs as a hardware stage.
    Stage(Stage),
    /// It runs as the VS stage behind a geometry shader, and exports what that wrote.
    Copy,
    /// A vertex shader calls it to load its attributes.
    Fetch,
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Stage(stage) => stage.name(),
            Self::Copy => "copy",
            Self::Fetch => "fetch",
        })
    }
}

/// One program, with as much of its state as its file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dump {
    /// The kind of file, for people.
    pub format: &'static str,
    /// The console's instruction set.
    pub isa: Isa,
    /// What the program is for.
    pub purpose: Purpose,
    /// The code, and any constants stored after it.
    pub words: Vec<u32>,
    /// How many of the words are code.
    pub code_len: usize,
    /// Register values by dword offset.
    pub registers: BTreeMap<u32, u32>,
    /// What pointers in user data lead to, by the offset of the pointer's first register.
    pub pointees: BTreeMap<u32, Vec<u32>>,
    /// The fetch shader, if it came in a file of its own.
    pub fetch: Option<Vec<u32>>,
}

impl Dump {
    /// Reads a file; `None` if it is in no known format.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        Self::recognise(path, &read_file(path)?)
    }

    /// Recognises the contents of a file, by their signatures or by the file's name.
    pub fn recognise(path: &Path, bytes: &[u8]) -> Result<Option<Self>> {
        let parse = || match Self::unpack(path, bytes)? {
            Some(dump) => Ok(Some(dump)),
            // The name knows more than a footer: which console, and where the fetch shader is.
            None => emulators::raw_code(path, bytes)
                .transpose()
                .or_else(|| console::with_footer(bytes).transpose())
                .transpose(),
        };
        parse().with_context(|| path.display().to_string())
    }

    /// Recognises only the formats that are not raw code from their first byte.
    pub fn unpack(path: &Path, bytes: &[u8]) -> Result<Option<Self>> {
        let name = file_name(path);
        if let Some(stem) = name.strip_suffix(".ir.txt") {
            emulators::sharpemu(stem, bytes)
        } else if name.ends_with(".dump") {
            emulators::fpps4(bytes).map(Some)
        } else {
            console::shader_binary(bytes).transpose().or_else(|| console::ps5_header(bytes).transpose()).transpose()
        }
    }

    fn new(format: &'static str, isa: Isa, purpose: Purpose, words: Vec<u32>) -> Self {
        let (registers, pointees) = Default::default();
        Self { format, isa, purpose, code_len: words.len(), words, registers, pointees, fetch: None }
    }

    /// The code alone.
    pub fn code(&self) -> &[u32] {
        &self.words[..self.code_len]
    }

    /// The wave size that the code suggests, since no dump records it: wave32 if it treats EXEC as one register.
    pub fn likely_wave(&self) -> WaveSize {
        let mut balance = 0;
        for inst in instructions(self.isa, WaveSize::W32, self.code()).filter_map(|(_, decoded)| decoded.ok()) {
            let signature = inst.op.signature();
            let saves_exec = inst.op.name().contains("exec_b").then_some((Operand::Sgpr(sreg::EXEC_LO), signature.dst));
            let operands = inst.src.into_iter().zip(signature.src).chain([(inst.dst, signature.dst)]).chain(saves_exec);
            for operand in operands {
                match operand {
                    (Operand::Sgpr(sreg::EXEC_HI), _) | (Operand::Sgpr(sreg::EXEC_LO), Type::B64) => balance -= 1,
                    (Operand::Sgpr(sreg::EXEC_LO), Type::B32) => balance += 1,
                    // Only a mask of one register can start at an odd one.
                    (Operand::Sgpr(first), Type::Mask) if first % 2 == 1 => balance += 1,
                    _ => {}
                }
            }
        }
        if self.isa.is_rdna() && balance > 0i64 { WaveSize::W32 } else { WaveSize::W64 }
    }
}

/// Reads a file of at most [`MAX_FILE_BYTES`].
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "{} is larger than {} MiB", path.display(), MAX_FILE_BYTES >> 20);
    Ok(bytes)
}

/// Raw code as dwords.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let (whole, rest) = bytes.as_chunks();
    ensure!(rest.is_empty(), "{} bytes of code are not a whole number of dwords", bytes.len());
    Ok(whole.iter().copied().map(u32::from_le_bytes).collect())
}

/// How many of the words are code, by the PS4 footer if there is a sound one.
pub fn code_len(words: &[u32]) -> usize {
    console::Footer::find(words).ok().flatten().map_or(words.len(), |footer| footer.code_len)
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or("")
}
