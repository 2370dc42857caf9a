//! The dumps of shadPS4, KytyPS5, prosper, SharpEmu and fpPS4.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use emu_shader::guest::Stage;
use emu_shader::isa::Isa;
use emu_shader::limits::CODE_BYTES;

use super::console::Footer;
use super::{Dump, Purpose, code_len, file_name, read_file, words};

/// The PS5 has no VS stage: its vertex work runs as NGG.
fn stage(isa: Isa, name: &str) -> Option<Purpose> {
    Some(Purpose::Stage(match name {
        "cs" => Stage::Cs,
        "fs" | "ps" => Stage::Ps,
        "vs" | "depth-vs" | "es" | "gs" if isa.is_rdna() => Stage::Gs,
        "ls" if isa.is_rdna() => Stage::Hs,
        _ => Stage::GRAPHICS.into_iter().find(|stage| stage.name() == name)?,
    }))
}

fn is_hex(text: &str) -> bool {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).is_ok()
}

/// The dumps that are raw code, and that only their names tell apart.
pub(super) fn raw_code(path: &Path, bytes: &[u8]) -> Result<Option<Dump>> {
    let Some(stem) = file_name(path).strip_suffix(".bin") else { return Ok(None) };
    let (stem, extension) = stem.split_once('.').unwrap_or((stem, ""));
    let parts: Vec<_> = stem.split('_').collect();
    let (format, isa, name) = match parts[..] {
        [name, hash] | [name, hash, _] if hash.starts_with("0x") && is_hex(hash) => ("shadPS4 dump", Isa::Gfx7, name),
        [_, "new", "shader", name, hash] if is_hex(hash) => ("KytyPS5 dump", Isa::Ps5, name),
        ["exec", name, hash] | ["success", name, hash, _] if is_hex(hash) => ("prosper dump", Isa::Ps5, name),
        _ => return Ok(None),
    };
    let purpose = match (extension, stage(isa, name)) {
        ("fetch", Some(_)) => Purpose::Fetch,
        ("copy", Some(_)) => Purpose::Copy,
        ("", Some(purpose)) => purpose,
        _ => return Ok(None),
    };
    let mut dump = Dump::new(format, isa, purpose, words(bytes)?);
    dump.code_len = code_len(&dump.words);
    let fetch = path.with_file_name(format!("vs_{}.fetch.bin", parts[1]));
    if matches!(purpose, Purpose::Stage(Stage::Vs | Stage::Es | Stage::Ls)) && fetch.is_file() {
        dump.fetch = Some(words(&read_file(&fetch)?).with_context(|| fetch.display().to_string())?);
    }
    Ok(Some(dump))
}

/// SharpEmu's listing: two header lines, then a line for each instruction that starts `0x<pc> <word>_<word>`.
pub(super) fn sharpemu(stem: &str, bytes: &[u8]) -> Result<Option<Dump>> {
    const S_NOP: u32 = 0xbf80_0000;
    let Some(purpose) = stem.rsplit_once('.').and_then(|(_, name)| stage(Isa::Ps5, name)) else { return Ok(None) };
    let mut code = Vec::new();
    for (index, line) in str::from_utf8(bytes)?.lines().enumerate().skip(2).filter(|(_, line)| !line.trim().is_empty())
    {
        let (at, words) =
            listed_instruction(line).with_context(|| format!("line {} has no address and words", index + 1))?;
        ensure!(at < CODE_BYTES && at % 4 == 0, "line {} has the impossible address {at:#x}", index + 1);
        let range = at as usize / 4..at as usize / 4 + words.len();
        // Code that is never reached is not listed.
        code.resize(code.len().max(range.end), S_NOP);
        code[range].copy_from_slice(&words);
    }
    ensure!(!code.is_empty(), "the listing has no instruction");
    Ok(Some(Dump::new("SharpEmu listing", Isa::Ps5, purpose, code)))
}

fn listed_instruction(line: &str) -> Option<(u32, Vec<u32>)> {
    let hex = |text| u32::from_str_radix(text, 16).ok();
    let mut columns = line.split_whitespace();
    let at = hex(columns.next()?.strip_prefix("0x")?.trim_end_matches(':'))?;
    Some((at, columns.next()?.split('_').map(hex).collect::<Option<_>>()?))
}

/// fpPS4's records, each a register and its value or, for a pointer, what it points to.
pub(super) fn fpps4(bytes: &[u8]) -> Result<Dump> {
    let all = words(bytes)?;
    let mut records = Vec::new();
    let mut rest = &all[..];
    while let [head, tail @ ..] = rest {
        let at = (all.len() - rest.len()) * 4;
        let data;
        (data, rest) = tail
            .split_at_checked((head >> 16) as usize + 1)
            .with_context(|| format!("the record at {at:#x} is cut off"))?;
        records.push((head & 0xffff, data));
    }
    let holds_code = |&(register, data): &(u32, &[u32])| {
        let stage = [Stage::Cs, Stage::Vs, Stage::Ps].into_iter().find(|stage| stage.pgm_lo() == register)?;
        Some((stage, data.to_vec()))
    };
    let (stage, code) = records.iter().find_map(holds_code).context("no record holds code")?;
    let mut dump = Dump::new("fpPS4 dump", Isa::Gfx7, Purpose::Stage(stage), code);
    if let Some(footer) = Footer::find(&dump.words)? {
        dump.code_len = footer.code_len;
    }
    for (register, data) in records.into_iter().filter(|&(register, _)| register != stage.pgm_lo()) {
        match *data {
            [value] => drop(dump.registers.insert(register, value)),
            _ => drop(dump.pointees.insert(register, data.to_vec())),
        }
    }
    Ok(dump)
}
