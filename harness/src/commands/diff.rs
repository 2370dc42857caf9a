//! `gcn2vk diff`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::Global;
use super::translate::{TranslatorArguments, load_one};
use crate::difference::{Report, locate};
use crate::emulator::{Emulator, Translation};

/// Finds the first guest instruction of a dispatch where the GPU and the interpreter differ
#[derive(clap::Args)]
pub struct Arguments {
    /// A capture
    path: PathBuf,
    /// Also compares scalar results, which can change how the shader is translated
    #[arg(long)]
    scalars: bool,
    #[command(flatten)]
    translator: TranslatorArguments,
}

/// Prints the difference, and says whether there was none beyond rounding.
pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let (capture, mut json) = (load_one(&arguments.path)?, global.json()?);
    let emulator = Emulator::new(&global.device(false), None)?;
    let translation = Translation { options: arguments.translator.options(), host: None };
    let report = locate(&capture, arguments.scalars, |probed| Ok(emulator.run_with(probed, &translation)?.memory))?;
    json.write(&report)?;
    let Report { compared, rounding, difference } = &report;
    let mut out = std::io::stdout();
    if let Some(rounding) = rounding {
        writeln!(out, "first difference in rounding:\n{rounding}")?;
    }
    match difference {
        Some(difference) => writeln!(out, "first difference:\n{difference}")?,
        None => {
            writeln!(out, "no difference in {compared} results")?;
            if let Err(mismatch) = emulator.run_with(&capture, &translation)?.check(&capture) {
                writeln!(out, "but the capture fails: {mismatch}")?;
                writeln!(out, "the fault is in a store, in the capture, or in code that watching each result changes")?;
                return Ok(false);
            }
        }
    }
    Ok(difference.is_none())
}
