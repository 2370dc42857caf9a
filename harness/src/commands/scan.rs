//! `gcn2vk scan`: which of a folder of dumps translate, and why the others do not.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use emu_shader::isa::Isa;
use emu_shader::{Error, ErrorKind, Options, Translator};
use serde::Serialize;

use super::translate::HostArguments;
use super::{Global, describe};
use crate::dumps::{Dump, Purpose};

/// Reports which dumps in a folder translate, and ranks the reasons for the rest
#[derive(clap::Args)]
pub struct Arguments {
    /// A folder of shader files or of another emulator's dumps
    dir: PathBuf,
    /// The instruction set, in place of the one that each file's format implies
    #[arg(long)]
    isa: Option<Isa>,
    #[command(flatten)]
    host: HostArguments,
}

/// What became of one shader.
#[derive(Serialize)]
struct Row {
    file: String,
    /// `pass`, `fail` if the translator refused it, or `error` if the file is unsound.
    status: &'static str,
    /// The cause, without what differs between shaders that share it.
    reason: String,
    message: String,
    assumptions: Vec<String>,
}

/// Prints the report, and returns whether every shader translated.
pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let mut translator = Translator::new();
    let (mut rows, mut others) = (Vec::new(), 0);
    for entry in walkdir::WalkDir::new(&arguments.dir).sort_by_file_name() {
        let path = entry?.into_path();
        if path.is_file() {
            match examine(&path, arguments, &mut translator) {
                Some(row) => rows.push(row),
                None => others += 1,
            }
        }
    }
    ensure!(!rows.is_empty(), "{} holds no shader in a known format", arguments.dir.display());
    let mut json = global.json()?;
    rows.iter().try_for_each(|row| json.write(row))?;
    report(&mut std::io::stdout().lock(), &rows, others)?;
    Ok(rows.iter().all(|row| row.status == "pass"))
}

/// `None` for a file that is no shader, and for a fetch shader, which counts with its caller.
fn examine(path: &Path, arguments: &Arguments, translator: &mut Translator) -> Option<Row> {
    let mut row = Row {
        file: path.display().to_string(),
        status: "pass",
        reason: String::new(),
        message: String::new(),
        assumptions: Vec::new(),
    };
    let opened = Dump::open(path).transpose()?.map(|dump| Dump { isa: arguments.isa.unwrap_or(dump.isa), ..dump });
    if opened.as_ref().is_ok_and(|dump| dump.purpose == Purpose::Fetch) {
        return None;
    }
    match opened.and_then(|dump| dump.assume()) {
        Err(error) => {
            (row.status, row.reason, row.message) = ("error", "the file cannot be read".into(), describe(&error))
        }
        Ok(assumed) => {
            if let Err(error) = assumed.state().translate(translator, &arguments.host.host(), &Options::default()) {
                (row.status, row.reason, row.message) = ("fail", reason(&error), error.to_string());
            }
            row.assumptions = assumed.assumptions;
        }
    }
    Some(row)
}

fn reason(error: &Error) -> String {
    let without_words = |text: &str| text.rsplit_once(" (").map_or(text, |(before, _)| before).to_owned();

    match &error.kind {
        ErrorKind::Decode(text) => without_words(text),
        ErrorKind::Unreadable { .. } => "the code leads to memory that the file does not hold".into(),
        kind => format!("{kind}{}", without_words(&error.instruction)),
    }
}

fn report(out: &mut impl Write, rows: &[Row], others: usize) -> std::io::Result<()> {
    let mut by_reason: BTreeMap<&str, Vec<&Row>> = BTreeMap::new();
    for row in rows.iter().filter(|row| row.status != "pass") {
        by_reason.entry(&row.reason).or_default().push(row);
    }
    let passed = rows.len() - by_reason.values().map(Vec::len).sum::<usize>();
    writeln!(out, "{passed} of {} shaders translate; {others} other files", rows.len())?;
    writeln!(out, "State that a file lacks was assumed; --json lists it for each.")?;
    let mut ranked = Vec::from_iter(by_reason);
    ranked.sort_by_key(|(_, rows)| std::cmp::Reverse(rows.len()));
    for (reason, rows) in ranked {
        writeln!(out, "{:>6}  {reason}\n        such as {}: {}", rows.len(), rows[0].file, rows[0].message)?;
    }
    Ok(())
}
