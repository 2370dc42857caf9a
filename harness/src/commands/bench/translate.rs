//! `gcn2vk bench translate`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use emu_shader::{Shader, Translator};
use serde_json::{Value, json};

use super::{Table, median, through_c};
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
    /// Also compares a translation through the C interface with one through Rust
    #[arg(long, conflicts_with_all = ["least_form", "poison"])]
    through_c: bool,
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
    let (mut translator, mut ratios) = (Translator::new(), Vec::new());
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
            if arguments.through_c {
                let time = through_c::time_translation(&state, part, &host, &options, arguments.repeat.get())?;
                ratios.push(time.div_duration_f64(least));
            }
            measured.extend(rows(&shader, least));
        }
        Ok(measured)
    })?;
    let [instructions, microseconds, words] =
        ["guest_instructions", "microseconds", "spirv_words"].map(|key| table.column(key).iter().sum::<f64>());
    let in_c = arguments.through_c.then(|| format!("; through C it takes {:.2} times as long", median(ratios)));
    table.conclude(format_args!(
        "{} stages, {instructions} instructions, {words} words: median {:.1} us a stage, {:.0} ns an instruction{}",
        table.rows.len(),
        median(table.column("microseconds")),
        1e3 * microseconds / instructions,
        in_c.unwrap_or_default(),
    ))
}
