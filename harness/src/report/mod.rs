//! The results of a run, and the reports made from them.

mod baseline;
mod evidence;
mod html;
mod junit;

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use self::baseline::Baseline;
pub use self::evidence::Evidence;

/// How a case ended. Reports list them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It ran, and its output is wrong.
    Fail,
    /// It could not be run.
    Error,
    /// Its output is right.
    Pass,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["fail", "error", "pass"][*self as usize])
    }
}

/// All of a case's SPIR-V.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spirv {
    /// Its size.
    pub words: usize,
    /// The start of its hash, in hex.
    pub hash: String,
}

impl Spirv {
    /// Sums up some modules.
    pub fn of(modules: &[&[u32]]) -> Self {
        let hash = format!("{:.16}", emu_gpu::cache::Key::of("spirv", modules));
        Self { words: modules.iter().map(|words| words.len()).sum(), hash }
    }
}

/// The result of one case: a line of `--json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CaseReport {
    /// Its path.
    pub case: String,
    /// How it ended.
    pub status: Status,
    /// Why it did not pass.
    #[serde(default)]
    pub message: String,
    /// The stages that were translated for it.
    #[serde(default)]
    pub translated: u64,
    /// How long it took.
    #[serde(default)]
    pub seconds: f64,
    /// How much of that it waited for its pipeline.
    #[serde(default)]
    pub pipeline_seconds: f64,
    /// Its SPIR-V, if it got that far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spirv: Option<Spirv>,
    /// The outputs that are wrong.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
}

impl CaseReport {
    /// A result with no details.
    pub fn new(case: &Path, status: Status, message: String) -> Self {
        let case = case.display().to_string();
        Self {
            case,
            status,
            message,
            translated: 0,
            seconds: 0.0,
            pipeline_seconds: 0.0,
            spirv: None,
            evidence: Vec::new(),
        }
    }
}

/// Reads a file that `--json` wrote.
pub fn read(path: &Path) -> Result<Vec<CaseReport>> {
    let read = || -> Result<_> {
        let cases = serde_json::Deserializer::from_reader(BufReader::new(File::open(path)?)).into_iter();
        Ok(cases.collect::<Result<_, _>>()?)
    };
    read().with_context(|| format!("cannot read the results in {}", path.display()))
}

fn count(cases: &[CaseReport], status: Status) -> usize {
    cases.iter().filter(|case| case.status == status).count()
}

fn summary(cases: &[CaseReport]) -> String {
    let [passed, failed, errors] = [Status::Pass, Status::Fail, Status::Error].map(|status| count(cases, status));
    format!("{passed} passed, {failed} failed, {errors} could not run")
}

// Which reports to write. A doc comment would become the help of the subcommands that flatten this.
#[allow(missing_docs)]
#[derive(Clone, Debug, Default, clap::Args)]
pub struct ReportOptions {
    /// Compares with an earlier run's --json, and fails only for what got worse
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Writes a self-contained page, with pictures of what differs
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Writes JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

/// The reports of one run.
pub struct Reports<'a> {
    options: &'a ReportOptions,
    baseline: Option<Baseline>,
}

impl<'a> Reports<'a> {
    /// Reads the baseline now: a bad one is then refused before the run, and `--json` may replace it.
    pub fn prepare(options: &'a ReportOptions) -> Result<Self> {
        Ok(Self { options, baseline: options.baseline.as_deref().map(read).transpose()?.map(Baseline::new) })
    }

    /// Writes the files and prints the summary, with `suffix` behind its counts. Says whether all is well.
    pub fn finish(&self, mut cases: Vec<CaseReport>, suffix: &str) -> Result<bool> {
        cases.sort_by(|a, b| a.case.cmp(&b.case));
        write_file(self.options.junit.as_deref(), |file| junit::write(&cases, file))?;
        write_file(self.options.html.as_deref(), |file| {
            file.write_all(html::page(&cases, self.baseline.as_ref()).as_bytes())
        })?;

        let mut output = io::stdout().lock();
        let Some(baseline) = &self.baseline else {
            writeln!(output, "{}{suffix}", summary(&cases))?;
            return Ok(count(&cases, Status::Pass) == cases.len());
        };
        let mut changes: Vec<_> =
            cases.iter().flat_map(|case| baseline.changes(case).map(move |change| (case, change))).collect();
        changes.sort_by_key(|(_, change)| change.is_worse());
        for (case, change) in &changes {
            writeln!(output, "{}: {change}", case.case)?;
        }
        let worse = changes.iter().filter(|(_, change)| change.is_worse()).count();
        writeln!(output, "{}{suffix}; {worse} worse than the baseline", summary(&cases))?;
        Ok(worse == 0)
    }
}

fn write_file(path: Option<&Path>, fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let outcome =
        File::create(path).map(BufWriter::new).and_then(|mut file| fill(&mut file).and_then(|()| file.flush()));
    outcome.with_context(|| format!("cannot write {}", path.display()))
}
