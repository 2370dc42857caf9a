//! `gcn2vk bench`.

mod cache;
mod compile;
mod frames;
mod game;
mod gpu;
mod lookup;
mod through_c;
mod translate;

use std::path::{Path, PathBuf};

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
            let case = path.display().to_string();
            match load_case(path).map_err(Into::into).and_then(|capture| measure(path, &capture)) {
                Ok(rows) => rows.into_iter().try_for_each(|row| table.add(&case, row))?,
                Err(error) => {
                    table.complete = false;
                    table.bar.suspend(|| eprintln!("error: {case}: {}", describe(&error)));
                }
            }
            table.bar.inc(1);
        }
        Ok(table)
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
