//! The consoles' own containers: the PS4's footer and `.sb` file, and the PS5's header.

use anyhow::{Context, Result, bail, ensure};
use emu_shader::guest::Stage;
use emu_shader::isa::Isa;

use super::{Dump, Purpose, words};

/// The `N` bytes at an offset.
fn field<const N: usize>(bytes: &[u8], at: usize) -> Result<[u8; N]> {
    bytes.get(at..).and_then(<[u8]>::first_chunk).copied().context("the header is cut off")
}

fn dword(bytes: &[u8], at: usize) -> Result<u32> {
    field(bytes, at).map(u32::from_le_bytes)
}

fn section<'a>(bytes: &'a [u8], start: usize, len: usize, what: &str) -> Result<&'a [u8]> {
    let section = bytes.get(start..).and_then(|rest| rest.get(..len));
    section.with_context(|| format!("the {what}, {len} bytes at {start:#x}, lies outside the file"))
}

/// What the 28 bytes after a PS4 program say.
pub(super) struct Footer {
    pub code_len: usize,
    purpose: Purpose,
}

impl Footer {
    const DWORDS: usize = 7;
    /// `s_mov_b32 vcc_hi, literal`, where the literal says how far away the footer is.
    const POINTER: u32 = 0xbeeb_03ff;

    pub fn find(words: &[u32]) -> Result<Option<Self>> {
        let is_footer = |&at: &usize| match words.get(at..).and_then(|rest| rest.get(..Self::DWORDS)) {
            Some(&[first, second, ..]) => first.to_le_bytes() == *b"OrbS" && second.to_le_bytes().starts_with(b"hdr"),
            _ => false,
        };
        let announced = match *words {
            [Self::POINTER, distance, ..] => (distance as usize).saturating_add(1).checked_mul(2),
            _ => None,
        };
        let Some(at) = announced.into_iter().chain(0..words.len()).find(is_footer) else { return Ok(None) };
        let (kind, bytes) = (words[at + 2] >> 2 & 15, words[at + 2] as usize >> 8);
        ensure!(bytes <= (at + Self::DWORDS) * 4, "the footer at {:#x} claims {bytes} bytes of code", at * 4);
        let purpose = match kind {
            0 => Purpose::Stage(Stage::Ps),
            1 | 8 => Purpose::Stage(Stage::Vs),
            2 | 9 => Purpose::Stage(Stage::Es),
            3 => Purpose::Stage(Stage::Ls),
            4 => Purpose::Stage(Stage::Cs),
            5 => Purpose::Stage(Stage::Gs),
            6 => Purpose::Copy,
            7 => Purpose::Stage(Stage::Hs),
            _ => bail!("the footer has the unknown shader type {kind}"),
        };
        Ok(Some(Self { code_len: at.min(bytes / 4), purpose }))
    }
}

/// PS4 code as it lies in memory.
pub(super) fn with_footer(bytes: &[u8]) -> Result<Option<Dump>> {
    let words = words(&bytes[..bytes.len() & !3])?;
    let Some(Footer { code_len, purpose }) = Footer::find(&words)? else { return Ok(None) };
    Ok(Some(Dump { code_len, ..Dump::new("PS4 code with a footer", Isa::Gfx7, purpose, words) }))
}

/// A PS4 `.sb` file, with or without its outer header.
pub(super) fn shader_binary(bytes: &[u8]) -> Result<Option<Dump>> {
    const FORMAT: &str = "PS4 shader binary";
    const NEO_ONLY: u8 = 2;
    let Some(block) = [36, 0].into_iter().filter_map(|at| bytes.get(at..)).find(|block| block.starts_with(b"Shdr"))
    else {
        return Ok(None);
    };
    let [kind, header_dwords, _, modes] = field(block, 8)?;
    let stages = [Stage::Vs, Stage::Ps, Stage::Gs, Stage::Cs, Stage::Es, Stage::Ls, Stage::Hs];
    let stage = stages.get(usize::from(kind).wrapping_sub(1)).with_context(|| format!("unknown shader type {kind}"))?;
    let start = bytes.len() - block.len() + 16 + 4 * usize::from(header_dwords);
    let size = section(bytes, start, (dword(block, 16)? & 0x7f_ffff) as usize, "code")?.len();
    // Whether the size counts the footer and the constants is not known, so keep all that follows.
    let words = words(&bytes[start..bytes.len() & !3])?;
    let code_len = Footer::find(&words)?.map_or(size / 4, |footer| footer.code_len);
    let isa = if modes == NEO_ONLY { Isa::Neo } else { Isa::Gfx7 };
    Ok(Some(Dump { code_len, ..Dump::new(FORMAT, isa, Purpose::Stage(*stage), words) }))
}

/// A PS5 shader header whose pointers lead to the rest of the file.
pub(super) fn ps5_header(bytes: &[u8]) -> Result<Option<Dump>> {
    if !bytes.starts_with(b"1234\x18\0\0\0") {
        return Ok(None);
    }
    // A pointer counts from its own position.
    let pointer = |at: usize| -> Result<usize> {
        let distance = isize::try_from(i64::from_le_bytes(field(bytes, at)?)).ok();
        distance.and_then(|distance| at.checked_add_signed(distance)).context("a pointer leads outside the file")
    };
    let [kind, context_registers, shader_registers] = field(bytes, 0x5a)?;
    let purpose = match kind {
        0 => Purpose::Stage(Stage::Cs),
        1 => Purpose::Stage(Stage::Ps),
        2 | 4 | 6 => Purpose::Stage(Stage::Gs),
        3 | 5 | 7 => Purpose::Stage(Stage::Hs),
        8 => Purpose::Fetch,
        _ => bail!("unknown shader type {kind}"),
    };
    ensure!(pointer(0x10)? != 0x10, "the PS5 shader header does not say where its code is");
    let code = section(bytes, pointer(0x10)?, dword(bytes, 0x44)? as usize, "code")?;
    let mut dump = Dump::new("PS5 shader", Isa::Ps5, purpose, words(code)?);
    for (at, count, bank) in [(0x18, context_registers, 0xa000), (0x20, shader_registers, 0x2c00)] {
        let list = words(section(bytes, pointer(at)?, 8 * usize::from(count), "register list")?)?;
        // Packets count from the start of a bank.
        let absolute = |&[offset, value]: &[u32; 2]| (if offset < 0x400 { bank + offset } else { offset }, value);
        dump.registers.extend(list.as_chunks().0.iter().map(absolute));
    }
    Ok(Some(dump))
}
