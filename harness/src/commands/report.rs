//! `gcn2vk report`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::Global;
use crate::report::{self, ReportOptions, Reports};

/// Merges the --json results of shards into one report
#[derive(clap::Args)]
pub struct Arguments {
    /// Files that `run --json` wrote. Where several have a case, the last counts
    #[arg(required = true, value_name = "FILE")]
    results: Vec<PathBuf>,
    #[command(flatten)]
    reports: ReportOptions,
}

/// Gives the verdict that one run of all the cases would have given.
pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let reports = Reports::prepare(&arguments.reports)?;
    let mut cases = BTreeMap::new();
    for path in &arguments.results {
        cases.extend(report::read(path)?.into_iter().map(|case| (case.case.clone(), case)));
    }
    let mut json = global.json()?;
    cases.values().try_for_each(|case| json.write(case))?;
    reports.finish(cases.into_values().collect(), "")
}
