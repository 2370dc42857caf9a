//! The subcommands, one a file, and what they share.

pub mod bench;
pub mod cache;
pub mod completions;
pub mod diff;
pub mod disasm;
mod examples;
mod extract;
pub mod generate;
pub mod inspect;
pub mod prewarm;
pub mod report;
pub mod run;
pub mod scan;
pub mod translate;

use std::fs::File;
use std::io::{LineWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};

use crate::emulator::DeviceOptions;

/// Translates GCN 2 and RDNA 2 shaders to SPIR-V, and replays captured draws with them.
#[derive(clap::Parser)]
#[command(name = "gcn2vk", version, after_help = examples::overview())]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(after_help = examples::of("run"))]
    Run(run::Arguments),
    #[command(after_help = examples::of("translate"))]
    Translate(translate::Arguments),
    #[command(after_help = examples::of("disasm"))]
    Disasm(disasm::Arguments),
    #[command(after_help = examples::of("inspect"))]
    Inspect(inspect::Arguments),
    #[command(after_help = examples::of("scan"))]
    Scan(scan::Arguments),
    #[command(after_help = examples::of("diff"))]
    Diff(diff::Arguments),
    #[command(after_help = examples::of("generate"))]
    Generate(generate::Arguments),
    #[command(after_help = examples::of("prewarm"))]
    Prewarm(prewarm::Arguments),
    #[command(after_help = examples::of("cache"))]
    Cache(cache::Arguments),
    #[command(after_help = examples::of("report"))]
    Report(report::Arguments),
    #[command(subcommand)]
    #[command(after_help = examples::of("bench"))]
    Bench(bench::Command),
    #[command(after_help = examples::of("completions"))]
    Completions(completions::Arguments),
}

impl Cli {
    /// Runs the subcommand. `false` says that a case failed, and that this has been reported.
    pub fn run(&self) -> Result<bool> {
        match &self.command {
            Command::Run(arguments) => run::run(arguments, &self.global),
            Command::Translate(arguments) => translate::run(arguments, &self.global).map(|()| true),
            Command::Disasm(arguments) => disasm::run(arguments).map(|()| true),
            Command::Inspect(arguments) => inspect::run(arguments, &self.global).map(|()| true),
            Command::Scan(arguments) => scan::run(arguments, &self.global),
            Command::Diff(arguments) => diff::run(arguments, &self.global),
            Command::Generate(arguments) => generate::run(arguments, &self.global),
            Command::Prewarm(arguments) => prewarm::run(arguments, &self.global),
            Command::Cache(arguments) => cache::run(arguments, &self.global),
            Command::Report(arguments) => report::run(arguments, &self.global),
            Command::Bench(command) => bench::run(command, &self.global),
            Command::Completions(arguments) => completions::run(arguments).map(|()| true),
        }
    }
}

/// The options that every subcommand takes.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Global {
    /// Also writes the results to FILE, one JSON object a line
    #[arg(long, global = true, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// The GPU: its index, or a part of its name
    #[arg(long, global = true)]
    pub device: Option<String>,
    /// Leaves optional Vulkan features off, such as mesh_shader,pipeline_libraries
    #[arg(long, global = true, value_name = "FEATURES", value_delimiter = ',')]
    pub without: Vec<String>,
    /// Does the jobs of a parent `run` or `prewarm`
    #[arg(long, global = true, hide = true)]
    pub child: bool,
}

impl Global {
    /// The device that these options choose.
    pub fn device(&self, validate: bool) -> DeviceOptions {
        DeviceOptions { choice: self.device.clone(), validate, without: self.without.clone(), statistics: false }
    }

    /// Creates the file that `--json` names.
    pub fn json(&self) -> Result<JsonLines> {
        let create = |path: &PathBuf| File::create(path).with_context(|| format!("cannot write {}", path.display()));
        Ok(JsonLines(self.json.as_ref().map(create).transpose()?.map(LineWriter::new)))
    }
}

/// The file that `--json` names, if it was given.
pub struct JsonLines(Option<LineWriter<File>>);

impl JsonLines {
    /// Adds one object.
    pub fn write(&mut self, object: &impl serde::Serialize) -> Result<()> {
        let Some(file) = &mut self.0 else { return Ok(()) };
        writeln!(file, "{}", serde_json::to_string(object)?).context("cannot write the JSON file")
    }
}

/// An error and its causes on one line, without a cause that its parent has already spelt out.
pub fn describe(error: &anyhow::Error) -> String {
    error.chain().skip(1).fold(error.to_string(), |text, cause| match cause.to_string() {
        cause if text.contains(&cause) => text,
        cause => format!("{text}: {cause}"),
    })
}

/// The captures at or below each path. A path without any stays in the list, to be reported as a case of its own.
pub fn find_cases(paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().flat_map(|path| gcn2vk_capture::find(path).unwrap_or_else(|_| vec![path.clone()])).collect()
}

/// Loads one of [`find_cases`].
pub fn load_case(path: &Path) -> Result<gcn2vk_capture::Capture, gcn2vk_capture::Error> {
    gcn2vk_capture::find(path).and_then(|_| gcn2vk_capture::Capture::load(path))
}

/// A bar on standard error, shown only on a terminal.
pub fn progress(total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len}, {eta} left {wide_msg}");
    ProgressBar::new(total as u64).with_style(style.expect("the template is valid"))
}

/// Prints a line to standard output, clear of the bar.
pub fn print(bar: &ProgressBar, line: impl std::fmt::Display) -> Result<()> {
    Ok(bar.suspend(|| writeln!(std::io::stdout(), "{line}"))?)
}

/// A capture's folder is named `scene.variant`.
fn scene_name(capture: &Path) -> Result<String> {
    Ok(std::path::absolute(capture)?.file_prefix().unwrap_or_default().to_string_lossy().into_owned())
}
