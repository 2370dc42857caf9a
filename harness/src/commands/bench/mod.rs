//! `gcn2vk bench`.

mod cache;
mod code;
mod compile;
mod frames;
mod game;
mod gpu;
mod lookup;
mod scenes;
mod through_c;
mod translate;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, mpsc};

use anyhow::Result;
use gcn2vk_capture::Capture;
use indicatif::ProgressBar;
use serde_json::{Value, json};

use super::{Global, JsonLines, describe, find_cases, load_case, print, progress};

/// Measures speed
#[derive(clap::Subcommand)]
pub enum Command {
    /// Guest bytes to SPIR-V words, on one thread and without a cache
    Translate(translate::Arguments),
    /// A warm draw through the public interface, bindings included
    Lookup(lookup::Arguments),
    /// How long a draw waits for the driver, beside the scene's own shaders. Turn the driver's cache off
    Compile(compile::Arguments),
    /// The time that frames spend in the service while shaders and states arrive, for each policy of waiting
    Frames(frames::Arguments),
    /// The GPU's time for our pipeline, beside that for the scene's own shaders
    Gpu(gpu::Arguments),
    /// The size of the driver's machine code, beside the guest's code and the scene's own shaders
    Code(code::Arguments),
    /// Opening and reading a large cache
    Cache(cache::Arguments),
}

/// Runs a benchmark, and says whether every case could be measured.
pub fn run(command: &Command, global: &Global) -> Result<bool> {
    match command {
        Command::Translate(arguments) => translate::run(arguments, global),
        Command::Cache(arguments) => cache::run(arguments, global),
        Command::Lookup(arguments) => lookup::run(arguments, global),
        Command::Compile(arguments) => compile::run(arguments, global),
        Command::Gpu(arguments) => gpu::run(arguments, global),
        Command::Code(arguments) => code::run(arguments, global),
        Command::Frames(arguments) => frames::run(arguments, global),
    }
}

/// The rows that a benchmark measured.
struct Table {
    rows: Vec<Value>,
    /// No case was refused.
    complete: bool,
    bar: ProgressBar,
    json: JsonLines,
}

impl Table {
    fn new(global: &Global, cases: usize) -> Result<Self> {
        Ok(Self { rows: Vec::new(), complete: true, bar: progress(cases), json: global.json()? })
    }

    /// Prints and writes a row, which is a JSON object.
    fn add(&mut self, case: &str, mut row: Value) -> Result<()> {
        let cells = row.as_object().into_iter().flatten().map(|(key, value)| format!("{key}={}", cell(value)));
        print(&self.bar, format_args!("{case} {}", Vec::from_iter(cells).join(" ")))?;
        row["case"] = json!(case);
        self.json.write(self.rows.push_mut(row))
    }

    /// Adds the rows that `measure` gives for each capture below `paths`.
    fn measure(
        paths: &[PathBuf],
        global: &Global,
        mut measure: impl FnMut(&Path, &Capture) -> Result<Vec<Value>>,
    ) -> Result<Self> {
        let cases = find_cases(paths);
        let mut table = Self::new(global, cases.len())?;
        for path in &cases {
            table.add_case(path, load_case(path).map_err(Into::into).and_then(|capture| measure(path, &capture)))?;
        }
        Ok(table)
    }

    /// The same with `jobs` captures at a time, in the order in which they finish.
    fn measure_at_once(
        paths: &[PathBuf],
        jobs: NonZeroUsize,
        global: &Global,
        measure: impl Fn(&Path, &Capture) -> Result<Vec<Value>> + Sync,
    ) -> Result<Self> {
        /// Drivers' compilers recurse deeply on large shaders.
        const STACK_BYTES: usize = 16 << 20;
        let cases = find_cases(paths);
        let (mut table, waiting) = (Self::new(global, cases.len())?, Mutex::new(cases.iter()));
        let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).next();
        let measure = |path| load_case(path).map_err(Into::into).and_then(|capture| measure(path, &capture));
        std::thread::scope(|scope| {
            let (sender, finished) = mpsc::channel();
            for sender in std::iter::repeat_n(sender, jobs.get().min(cases.len())) {
                let work = move || std::iter::from_fn(next).all(|path| sender.send((path, measure(path))).is_ok());
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
            }
            finished.into_iter().try_for_each(|(path, rows)| table.add_case(path, rows))
        })?;
        Ok(table)
    }

    fn add_case(&mut self, path: &Path, rows: Result<Vec<Value>>) -> Result<()> {
        let case = path.display().to_string();
        self.bar.inc(1);
        match rows {
            Ok(rows) => rows.into_iter().try_for_each(|row| self.add(&case, row))?,
            Err(error) => {
                self.complete = false;
                self.bar.suspend(|| eprintln!("error: {case}: {}", describe(&error)));
            }
        }
        Ok(())
    }

    fn column(&self, key: &str) -> Vec<f64> {
        self.rows.iter().filter_map(|row| row[key].as_f64()).collect()
    }

    /// Prints the last line, and gives the benchmark's result.
    fn conclude(&self, summary: impl std::fmt::Display) -> Result<bool> {
        self.bar.finish_and_clear();
        if !self.rows.is_empty() {
            print(&self.bar, summary)?;
        }
        Ok(self.complete)
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => format!("{:.2}", number.as_f64().unwrap_or_default()),
        _ => value.to_string(),
    }
}

/// The value that a `share` of `values` is at or below; 0 if there are none.
fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    let rank = (share * values.len() as f64).ceil() as usize;
    values.get(rank.saturating_sub(1)).copied().unwrap_or_default()
}

fn median(values: Vec<f64>) -> f64 {
    quantile(values, 0.5)
}
