//! `gcn2vk bench translate`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use emu_shader::{Shader, Translator};
use serde_json::{Value, json};

use super::{Table, median};
use crate::commands::Global;
use crate::commands::translate::{HostArguments, TranslatorArguments};
use crate::translation::GuestState;

#[derive(clap::Args)]
pub struct Arguments {
    /// Captures, or folders that are searched for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How many times each stage is translated. The least time counts
    #[arg(long, value_name = "N", default_value = "10")]
    repeat: NonZeroU32,
    #[command(flatten)]
    host: HostArguments,
    #[command(flatten)]
    translator: TranslatorArguments,
}

/// A row for each stage. Stages that are translated together share the time by their instructions.
fn rows(shader: &Shader, time: Duration) -> impl Iterator<Item = Value> + use<> {
    let mut stages = BTreeMap::<_, (u32, usize)>::new();
    shader.code.iter().for_each(|code| stages.entry(code.stage).or_default().0 += code.instructions);
    shader.modules.iter().for_each(|module| stages.entry(module.guest_stage).or_default().1 += module.words.len());
    let total = stages.values().map(|&(instructions, _)| instructions).sum::<u32>().max(1);
    stages.into_iter().map(move |(stage, (instructions, words))| {
        let microseconds = time.as_secs_f64() * 1e6 * f64::from(instructions) / f64::from(total);
        json!({ "stage": stage, "guest_instructions": instructions, "microseconds": microseconds, "spirv_words": words })
    })
}

pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let (host, options) = (arguments.host.host(), arguments.translator.options());
    let mut translator = Translator::new();
    let table = Table::measure(&arguments.paths, global, |_, capture| {
        let state = GuestState::new(capture);
        let mut measured = Vec::new();
        for &part in state.parts {
            let mut timed = || {
                let started = Instant::now();
                translator.translate(part, &state.guest(), &host, &options).map(|shader| (shader, started.elapsed()))
            };
            let (shader, mut least) = timed()?;
            for _ in 1..arguments.repeat.get() {
                least = least.min(timed()?.1);
            }
            measured.extend(rows(&shader, least));
        }
        Ok(measured)
    })?;
    let [instructions, microseconds, words] =
        ["guest_instructions", "microseconds", "spirv_words"].map(|key| table.column(key).iter().sum::<f64>());
    table.conclude(format_args!(
        "{} stages, {instructions} instructions, {words} words: median {:.1} us a stage, {:.0} ns an instruction",
        table.rows.len(),
        median(table.column("microseconds")),
        1e3 * microseconds / instructions,
    ))
}
