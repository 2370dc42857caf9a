//! `gcn2vk bench compile`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use emu_gpu::state::FixedState;
use emu_gpu::{Config, Context, Features, Wait};
use emu_guest::reg;
use serde_json::json;

use super::{Table, median};
use crate::commands::Global;
use crate::emulator::{Emulator, SourceScene};
use crate::translation::GuestState;

#[derive(clap::Args)]
pub struct Arguments {
    /// Captures, or folders that are searched for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The scenes' own shaders, from the recorder's export.py
    #[arg(long, value_name = "DIR", default_value = "shaders-corpus/sources")]
    sources: PathBuf,
}

/// How many milliseconds a command waits for its pipeline, and a draw's state.
fn wait(context: &mut Context, state: &GuestState) -> Result<(f64, Option<FixedState>)> {
    let started = Instant::now();
    let prepared = state.prepare(context, Wait::Forever)?;
    Ok((started.elapsed().as_secs_f64() * 1e3, prepared.state().map(|(fixed, _)| *fixed)))
}

/// The same draw with another depth format, which no device has as dynamic state.
fn with_new_state(state: &GuestState) -> GuestState {
    let mut changed = state.clone();
    let format = if state.registers.field(reg::DB_Z_INFO::FORMAT) == 1 { 3 } else { 1 };
    changed.registers.set_field(reg::DB_Z_INFO::FORMAT, format);
    changed.registers.set(reg::DB_STENCIL_INFO, 0);
    changed
}

pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let emulator = Emulator::new(&global.device(false), None)?;
    let features = emulator.device().features;
    let config = |features| Config { optimize: false, ..Config::new(features) };
    // A scene's source is compiled once, as a driver may remember it.
    let mut sources = HashMap::new();
    let table = Table::measure(&arguments.paths, global, |path, capture| {
        let state = GuestState::new(capture);
        let (first_draw, fixed, new_state) = emulator.with_new_service(config(features), |service| {
            let mut context = service.context(state.isa);
            let (first_draw, fixed) = wait(&mut context, &state)?;
            let new_state = fixed.map(|_| wait(&mut context, &with_new_state(&state))).transpose()?;
            anyhow::Ok((first_draw, fixed, new_state))
        })?;
        let mut row = json!({ "first_draw_ms": first_draw });
        if let Some((new_state, _)) = new_state {
            let whole = config(Features { pipeline_libraries: false, ..features });
            row["whole_ms"] =
                json!(emulator.with_new_service(whole, |service| wait(&mut service.context(state.isa), &state))?.0);
            row["new_state_ms"] = json!(new_state);
        }
        let scene = std::path::absolute(path)?.file_prefix().unwrap_or_default().to_string_lossy().into_owned();
        if !sources.contains_key(&scene) {
            let source = SourceScene::load(&arguments.sources, &scene)?;
            let time = source.map(|source| source.compile(emulator.device(), fixed.as_ref())).transpose()?;
            sources.insert(scene.clone(), time.map(|time| time.as_secs_f64() * 1e3));
        }
        if let Some(source) = sources[&scene] {
            row["source_ms"] = json!(source);
            row["ratio"] = json!(first_draw / source);
        }
        Ok(vec![row])
    })?;
    let labels = [
        ("first_draw_ms", "ms for a first draw"),
        ("new_state_ms", "ms for new state"),
        ("whole_ms", "ms for a whole pipeline"),
        ("source_ms", "ms for the source's"),
        ("ratio", "for a first draw over the source's"),
    ];
    let columns =
        labels.into_iter().map(|(key, label)| (table.column(key), label)).filter(|(values, _)| !values.is_empty());
    let medians = Vec::from_iter(columns.map(|(values, label)| format!("{:.2} {label}", median(values))));
    table.conclude(format_args!("medians on {}: {}", emulator.device().name, medians.join(", ")))
}
