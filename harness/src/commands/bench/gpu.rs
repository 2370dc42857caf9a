//! `gcn2vk bench gpu`.

use std::num::NonZeroU32;
use std::sync::Mutex;

use anyhow::Result;
use emu_gpu::Config;
use serde_json::json;

use super::scenes::{SceneArguments, describe_groups, half};
use super::{Table, median};
use crate::commands::Global;
use crate::commands::translate::TranslatorArguments;
use crate::emulator::{Emulator, GpuTimes, RunError, time_on_gpu};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    scenes: SceneArguments,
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
    let (emulator, gpu) = (Emulator::new(&global.device(arguments.validate), None)?, Mutex::new(()));
    let (device, scenes) = (emulator.device(), &arguments.scenes);
    let config = Config { options: arguments.translator.options(), threads: 1, ..Config::new(device.features) };
    let table = Table::measure_at_once(&scenes.paths, scenes.jobs, global, |path, capture| {
        let scene = scenes.source(path)?;
        let GpuTimes { copies, form, ours, source } = emulator.with_new_service(config.clone(), |service| {
            time_on_gpu((device, &gpu), service, capture, scene.as_ref(), arguments.rounds.get())
        })?;
        let messages = device.take_messages();
        anyhow::ensure!(messages.is_empty(), RunError::Validation(messages));
        let (ours, source) = (median(ours), median(source));
        let mut row = json!({ "microseconds": ours, "copies": copies, "form": form, "half": half(path)? });
        if source > 0.0 {
            row["source_microseconds"] = json!(source);
            row["ratio"] = json!(ours / source);
        }
        Ok(vec![row])
    })?;
    let label = format!("our time over the source's on {}", device.name);
    table.conclude(match describe_groups(&label, &table.rows, "ratio", &["form", "half"]) {
        lines if lines.is_empty() => format!("no source to compare with, on {}", device.name),
        lines => lines.join("\n"),
    })
}
