//! `gcn2vk bench compile`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use anyhow::Result;
use emu_gpu::state::FixedState;
use emu_gpu::{Config, Context, Features, Service, Wait};
use emu_guest::reg;
use emu_shader::Options;
use serde_json::json;

use super::scenes::{SceneArguments, describe_groups, half};
use super::{Table, median};
use crate::commands::{Global, find_cases, load_case, scene_name};
use crate::emulator::Emulator;
use crate::translation::GuestState;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    scenes: SceneArguments,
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
    let config = |features| Config { optimize: false, threads: 2, ..Config::new(features) };
    // The driver's first compile also sets it up. Debug information keeps this one apart from the one that is timed.
    if let Some(Ok(capture)) = find_cases(&arguments.scenes.paths).first().map(|path| load_case(path)) {
        let (state, options) = (GuestState::new(&capture), Options { debug_info: true, ..Options::default() });
        let warm_up = |service: &Service| wait(&mut service.context(state.isa), &state);
        emulator.with_new_service(Config { options, ..config(features) }, warm_up).ok();
    }
    // A scene's source is compiled once, as a driver may remember it.
    let (scenes, sources) = (&arguments.scenes, Mutex::new(HashMap::<String, Arc<OnceLock<_>>>::new()));
    let table = Table::measure_at_once(&scenes.paths, scenes.jobs, global, |path, capture| {
        let state = GuestState::new(capture);
        let (first_draw, fixed, new_state) = emulator.with_new_service(config(features), |service| {
            let mut context = service.context(state.isa);
            let (first_draw, fixed) = wait(&mut context, &state)?;
            let new_state = fixed.map(|_| wait(&mut context, &with_new_state(&state))).transpose()?;
            anyhow::Ok((first_draw, fixed, new_state))
        })?;
        let mut row = json!({ "first_draw_ms": first_draw, "half": half(path)? });
        row["command"] = json!(if fixed.is_some() { "draw" } else { "dispatch" });
        let mut whole = first_draw;
        if let Some((new_state, _)) = new_state {
            let config = config(Features { pipeline_libraries: false, ..features });
            whole = emulator.with_new_service(config, |service| wait(&mut service.context(state.isa), &state))?.0;
            row["new_state_ms"] = json!(new_state);
        }
        row["whole_ms"] = json!(whole);
        if let Some(scene) = scenes.source(path)? {
            let known =
                sources.lock().unwrap_or_else(PoisonError::into_inner).entry(scene_name(path)?).or_default().clone();
            let source = (*known.get_or_init(|| scene.compile(emulator.device(), fixed.as_ref())))?.as_secs_f64() * 1e3;
            row["source_ms"] = json!(source);
            row["ratio"] = json!(first_draw / source);
            row["whole_ratio"] = json!(whole / source);
        }
        Ok(vec![row])
    })?;
    let labels = [
        ("first_draw_ms", "ms for a first draw"),
        ("new_state_ms", "ms for new state"),
        ("whole_ms", "ms for a whole pipeline"),
        ("source_ms", "ms for the source's"),
    ];
    let columns =
        labels.into_iter().map(|(key, label)| (table.column(key), label)).filter(|(values, _)| !values.is_empty());
    let medians = Vec::from_iter(columns.map(|(values, label)| format!("{:.2} {label}", median(values))));
    let mut lines = vec![format!("medians on {}: {}", emulator.device().name, medians.join(", "))];
    for (label, key) in [("a first draw", "ratio"), ("a whole pipeline", "whole_ratio")] {
        lines.extend(describe_groups(&format!("{label} over the source's"), &table.rows, key, &["command", "half"]));
    }
    table.conclude(lines.join("\n"))
}
