//! `gcn2vk bench`.

mod cache;
mod lookup;
mod translate;

use std::path::PathBuf;

use anyhow::Result;
use gcn2vk_capture::Capture;
use serde_json::{Value, json};

use super::{Global, describe, find_cases, load_case, print, progress};

/// Measures speed
#[derive(clap::Subcommand)]
pub enum Command {
    /// Guest bytes to SPIR-V words, on one thread and without a cache
    Translate(translate::Arguments),
    /// A warm draw through the public interface, bindings included
    Lookup(lookup::Arguments),
    /// Opening and reading a large cache
    Cache(cache::Arguments),
}

/// Runs a benchmark, and says whether every case could be measured.
pub fn run(command: &Command, global: &Global) -> Result<bool> {
    match command {
        Command::Translate(arguments) => translate::run(arguments, global),
        Command::Cache(arguments) => cache::run(arguments, global),
        Command::Lookup(arguments) => lookup::run(arguments, global),
    }
}

/// The rows that a benchmark measured.
struct Table {
    rows: Vec<Value>,
    /// No case was refused.
    complete: bool,
}

impl Table {
    /// Measures each capture below `paths`, and prints and writes the rows. `measure` gives JSON objects.
    fn measure(
        paths: &[PathBuf],
        global: &Global,
        mut measure: impl FnMut(&Capture) -> Result<Vec<Value>>,
    ) -> Result<Self> {
        let (cases, mut json) = (find_cases(paths), global.json()?);
        let bar = progress(cases.len());
        let mut table = Self { rows: Vec::new(), complete: true };
        for path in bar.wrap_iter(cases.iter()) {
            let case = path.display().to_string();
            match load_case(path).map_err(Into::into).and_then(|capture| measure(&capture)) {
                Ok(rows) => {
                    for mut row in rows {
                        let cells =
                            row.as_object().into_iter().flatten().map(|(key, value)| format!("{key}={}", cell(value)));
                        print(&bar, format_args!("{case} {}", Vec::from_iter(cells).join(" ")))?;
                        row["case"] = json!(case);
                        json.write(table.rows.push_mut(row))?;
                    }
                }
                Err(error) => {
                    table.complete = false;
                    bar.suspend(|| eprintln!("error: {case}: {}", describe(&error)));
                }
            }
        }
        bar.finish_and_clear();
        Ok(table)
    }

    fn column(&self, key: &str) -> Vec<f64> {
        self.rows.iter().filter_map(|row| row[key].as_f64()).collect()
    }

    /// Prints the last line, and gives the benchmark's result.
    fn conclude(&self, summary: impl std::fmt::Display) -> Result<bool> {
        if !self.rows.is_empty() {
            print(&indicatif::ProgressBar::hidden(), summary)?;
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
