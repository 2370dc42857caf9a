//! `gcn2vk disasm`: guest code or a SPIR-V module as text.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use emu_shader::isa::{Isa, Listing, Style, WaveSize};
use emu_shader::spirv;

use crate::dumps::{self, Dump};

/// Prints guest code in LLVM's syntax, or a SPIR-V module
#[derive(clap::Args)]
pub struct Arguments {
    /// Raw code, a SPIR-V module, a console's shader file or another emulator's dump
    file: PathBuf,
    /// The instruction set: gfx7, neo, gfx10.3 or ps5. Raw code needs it
    #[arg(long)]
    isa: Option<Isa>,
    /// The wave size, 32 or 64 [default: 64, or what a dump's code suggests]
    #[arg(long, value_parser = wave_size)]
    wave: Option<WaveSize>,
    /// One instruction a line, with numeric branch offsets and no labels
    #[arg(long)]
    plain: bool,
}

fn wave_size(lanes: &str) -> Result<WaveSize> {
    match lanes {
        "32" => Ok(WaveSize::W32),
        "64" => Ok(WaveSize::W64),
        _ => bail!("expected 32 or 64"),
    }
}

/// Prints the file to standard output.
pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { file, isa, wave, plain } = arguments;
    let name = || file.display().to_string();
    let bytes = dumps::read_file(file)?;
    let mut out = BufWriter::new(std::io::stdout().lock());
    let dump = match isa {
        None if spirv::is_spirv(&bytes) || file.extension().is_some_and(|extension| extension == "spv") => {
            let text =
                spirv::words_from_bytes(&bytes).and_then(|words| spirv::disassemble(&words)).with_context(name)?;
            out.write_all(text.as_bytes())?;
            return Ok(out.flush()?);
        }
        None => Dump::recognise(file, &bytes)?,
        Some(_) => Dump::unpack(file, &bytes).with_context(name)?,
    };
    let raw;
    let (isa, wave, words) = match (&dump, *isa) {
        (Some(dump), isa) => (isa.unwrap_or(dump.isa), wave.unwrap_or_else(|| dump.likely_wave()), dump.code()),
        (None, Some(isa)) => {
            raw = dumps::words(&bytes).with_context(name)?;
            (isa, wave.unwrap_or(WaveSize::W64), if *plain { &raw } else { &raw[..dumps::code_len(&raw)] })
        }
        (None, None) => {
            bail!("{}: not SPIR-V (no magic number at word 0) nor a known dump; for raw code, give --isa", name())
        }
    };
    let wave = if isa.is_rdna() { wave } else { WaveSize::W64 };
    if let (Some(dump), false) = (&dump, plain) {
        writeln!(out, "; {}: {}, {isa}, wave{}", dump.format, dump.purpose, wave.lanes())?;
    }

    write!(out, "{}", Listing { isa, wave, words, style: if *plain { Style::Plain } else { Style::Labelled } })?;
    Ok(out.flush()?)
}
