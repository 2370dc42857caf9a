//! What the benchmarks that compare with a scene's own shaders have in common.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::quantile;
use crate::commands::scene_name;
use crate::emulator::SourceScene;

#[derive(clap::Args)]
pub struct SceneArguments {
    /// Captures, or folders that are searched for them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The scenes' own shaders, from the recorder's export.py
    #[arg(long, value_name = "DIR", default_value = "shaders-corpus/sources")]
    sources: PathBuf,
    /// How many captures are compiled at a time
    #[arg(long, value_name = "N", default_value = "1")]
    pub jobs: NonZeroUsize,
}

impl SceneArguments {
    /// The shaders that a capture was compiled from, if they are there.
    pub fn source(&self, capture: &Path) -> Result<Option<SourceScene>> {
        SourceScene::load(&self.sources, &scene_name(capture)?)
    }
}

/// Splits the scenes in two by the sum of their names' bytes, so that tuning on one half can be checked on the other.
pub fn half(capture: &Path) -> Result<&'static str> {
    Ok(["tuning", "held-out"][scene_name(capture)?.bytes().map(usize::from).sum::<usize>() % 2])
}

/// One line on the ratios under `key`, if any of the rows has one.
pub fn describe_ratios<'a>(label: &str, rows: impl IntoIterator<Item = &'a Value>, key: &str) -> Option<String> {
    let mut ratios =
        Vec::from_iter(rows.into_iter().filter_map(|row| Some((row[key].as_f64()?, row["case"].as_str()?))));
    ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
    let &(worst, case) = ratios.last()?;
    let mean = (ratios.iter().map(|(ratio, _)| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let (count, median) = (ratios.len(), quantile(ratios.iter().map(|&(ratio, _)| ratio).collect(), 0.5));
    let case = Path::new(case).file_name().unwrap_or_default().display();
    Some(format!("{label}: {count} cases, geometric mean {mean:.2}, median {median:.2}, worst {worst:.2} ({case})"))
}

/// The same for all rows, and then for each value of each of `groups`.
pub fn describe_groups(label: &str, rows: &[Value], key: &str, groups: &[&str]) -> Vec<String> {
    let mut lines = Vec::from_iter(describe_ratios(label, rows, key));
    for &group in groups {
        for value in std::collections::BTreeSet::from_iter(rows.iter().filter_map(|row| row[group].as_str())) {
            let members = rows.iter().filter(|row| row[group] == value);
            lines.extend(describe_ratios(&format!("  {value} {group}"), members, key));
        }
    }
    lines
}
