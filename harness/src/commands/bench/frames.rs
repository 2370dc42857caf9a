//! `gcn2vk bench frames`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use emu_gpu::{Config, Error, Service, Wait};
use emu_guest::reg;
use emu_shader::{Options, Translator};
use serde_json::{Value, json};

use super::game::{Game, Processor};
use super::{Table, quantile};
use crate::commands::Global;
use crate::emulator::Emulator;
use crate::translation::GuestState;

#[derive(clap::Args)]
pub struct Arguments {
    /// Captures, or folders that are searched for them. They arrive evenly over the frames
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The frames to replay for each policy
    #[arg(long, value_name = "N", default_value = "1000")]
    frames: NonZeroUsize,
    /// The draws in each frame
    #[arg(long, value_name = "N", default_value = "2000")]
    draws: NonZeroUsize,
    /// The least time of a frame, in which the compile threads go on
    #[arg(long, value_name = "MS", default_value = "16")]
    frame_ms: u16,
    /// How far into a frame draws still wait, under the deadline policy
    #[arg(long, value_name = "MS", default_value = "4")]
    deadline_ms: u16,
}

/// Gives a draw a depth format and a logic operation that it has not had, for the first 47 `changes`.
fn change_state(draw: &mut GuestState, changes: u32) {
    draw.registers.set_field(reg::DB_Z_INFO::FORMAT, [0, 1, 3][changes as usize % 3]);
    draw.registers.set_field(reg::CB_COLOR_CONTROL::ROP3, (0xc + changes / 3) % 16 * 0x11);
}

/// Replays all frames. `policy` gives the wait for the frame that begins at a moment.
fn replay(
    service: &Service,
    mut draws: Vec<GuestState>,
    arguments: &Arguments,
    policy: &dyn Fn(Instant) -> Wait,
) -> Result<Value> {
    let frames = arguments.frames.get();
    let (mut processor, mut changes, mut times) = (Processor::new(service), vec![0; draws.len()], Vec::new());
    for frame in 0..frames {
        let arrived = (draws.len() * (frame + 1)).div_ceil(frames);
        let changed = frame % arrived;
        changes[changed] += 1;
        change_state(&mut draws[changed], changes[changed]);
        let started = Instant::now();
        let wait = policy(started);
        for draw in draws[..arrived].iter().cycle().take(arguments.draws.get()) {
            match processor.prepare(draw, wait) {
                Ok(()) | Err(Error::Pending) => {}
                Err(error) => return Err(error.into()),
            }
        }
        service.end_frame();
        times.push(started.elapsed().as_secs_f64() * 1e3);
        std::thread::sleep(Duration::from_millis(arguments.frame_ms.into()).saturating_sub(started.elapsed()));
    }
    let [median, p99, worst] = [0.5, 0.99, 1.0].map(|share| quantile(times.clone(), share));
    let counters = service.counters();
    Ok(json!({
        "median_ms": median, "p99_ms": p99, "worst_ms": worst,
        "skipped_draws": counters.pending, "pipelines": counters.pipelines,
    }))
}

pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let emulator = Emulator::new(&global.device(false), None)?;
    let (host, mut translator) = (emulator.host(), Translator::new());
    let game = Game::load(&arguments.paths, |state| {
        Ok(state.translate(&mut translator, &host, &Options::default()).map(drop)?)
    })?;
    let budget = Duration::from_millis(arguments.deadline_ms.into());
    let policies: [(&str, &dyn Fn(Instant) -> Wait); 3] = [
        ("wait", &|_| Wait::Forever),
        ("deadline", &|start| Wait::Until(start + budget)),
        ("pending", &|_| Wait::Never),
    ];
    let mut table = Table::new(global, policies.len())?;
    table.complete = game.complete;
    for (name, policy) in policies {
        let config = Config::new(emulator.device().features);
        table.add(
            name,
            emulator.with_new_service(config, |service| replay(service, game.draws.clone(), arguments, policy))?,
        )?;
        table.bar.inc(1);
    }
    let Arguments { frames, draws, .. } = arguments;
    table.conclude(format_args!(
        "time in the service for each of {frames} frames of {draws} draws, on {}",
        emulator.device().name
    ))
}
