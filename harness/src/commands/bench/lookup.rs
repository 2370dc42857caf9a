//! `gcn2vk bench lookup`.

use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use emu_gpu::{Context, Error, Wait};
use serde_json::json;

use super::{Table, median};
use crate::commands::Global;
use crate::emulator::{Emulator, Translation};
use crate::translation::GuestState;

const BATCHES: usize = 15;
const DRAWS_A_BATCH: u32 = 2000;

#[derive(clap::Args)]
pub struct Arguments {
    /// Captures, or folders that are searched for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

/// The median time of a draw, in nanoseconds.
fn time(context: &mut Context, state: &GuestState) -> Result<f64, Error> {
    let batches = (0..BATCHES).map(|_| {
        let started = Instant::now();
        for _ in 0..DRAWS_A_BATCH {
            let prepared = black_box(state).prepare(context, Wait::Forever)?;
            black_box((
                prepared.pipeline(),
                prepared.state(),
                prepared.buffers(),
                prepared.images(),
                prepared.samplers(),
            ));
        }
        Ok(started.elapsed().as_secs_f64() * 1e9 / f64::from(DRAWS_A_BATCH))
    });
    batches.collect::<Result<_, _>>().map(median)
}

pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let emulator = Emulator::new(&global.device(false), None)?;
    let table = Table::measure(&arguments.paths, global, |capture| {
        let state = GuestState::new(capture);
        let nanoseconds = emulator.with_service(&Translation::default(), |service| {
            let mut context = service.context(state.isa);
            state.prepare(&mut context, Wait::Forever)?;
            service.wait_idle();
            Ok(time(&mut context, &state)?)
        })?;
        Ok(vec![json!({ "nanoseconds": nanoseconds })])
    })?;
    table.conclude(format_args!("median {:.0} ns a draw", median(table.column("nanoseconds"))))
}
