//! `gcn2vk bench gpu`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Table, median, quantile};
use crate::commands::Global;
use crate::commands::translate::TranslatorArguments;
use crate::emulator::{Emulator, GpuTimes, SourceScene, Translation, time_on_gpu};

#[derive(clap::Args)]
pub struct Arguments {
    /// Captures, or folders that are searched for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The scenes' own shaders, from the recorder's export.py
    #[arg(long, value_name = "DIR", default_value = "shaders-corpus/sources")]
    sources: PathBuf,
    /// How many times each side is timed. The median counts
    #[arg(long, value_name = "N", default_value = "5")]
    rounds: NonZeroU32,
    /// Refuses a case that draws a message from the Vulkan validation layer
    #[arg(long)]
    validate: bool,
    #[command(flatten)]
    translator: TranslatorArguments,
}

pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let emulator = Emulator::new(&global.device(arguments.validate), None)?;
    let translation = Translation { options: arguments.translator.options(), host: None };
    let table = Table::measure(&arguments.paths, global, |path, capture| {
        let name = std::path::absolute(path)?.file_prefix().unwrap_or_default().to_string_lossy().into_owned();
        let scene = SourceScene::load(&arguments.sources, &name)?;
        let GpuTimes { repeats, ours, source } = emulator.with_service(&translation, |service| {
            time_on_gpu(emulator.device(), service, capture, scene.as_ref(), arguments.rounds.get())
        })?;
        let (ours, source) = (median(ours), median(source));
        let mut row = json!({ "microseconds": ours, "repeats": repeats });
        if source > 0.0 {
            row["source_microseconds"] = json!(source);
            row["ratio"] = json!(ours / source);
        }
        Ok(vec![row])
    })?;
    let ratios = table.column("ratio");
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len().max(1) as f64).exp();
    let [middle, p90, worst] = [0.5, 0.9, 1.0].map(|share| quantile(ratios.clone(), share));
    let name = &emulator.device().name;
    table.conclude(match ratios.len() {
        0 => format!("no source to compare with, on {name}"),
        count => format!("our time over the source's, for {count} cases on {name}: geometric mean {mean:.2}, median {middle:.2}, 90th percentile {p90:.2}, worst {worst:.2}"),
    })
}
