//! `gcn2vk bench lookup`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Barrier;
use std::time::Instant;

use anyhow::{Context, Result};
use emu_gpu::{Config, Error, Service, Wait};
use emu_guest::reg;
use emu_shader::Part;
use serde_json::json;

use super::game::{Game, Processor};
use super::through_c;
use super::{Table, median};
use crate::commands::{Global, progress};
use crate::emulator::Emulator;
use crate::translation::GuestState;

const BATCHES: usize = 15;
const DRAWS_A_BATCH: usize = 2000;
const DRAWS_A_THREAD: usize = 500_000;
/// The first colour target whose format tells the extra pipelines apart.
const FIRST_EXTRA_TARGET: u32 = 2;
/// CB_COLOR_INFO of ten formats that all take the same exports.
const EXTRA_FORMATS: [u32; 10] = [0x004, 0x008, 0x00c, 0x014, 0x024, 0x028, 0x030, 0x828, 0x1040, 0x844];

#[derive(clap::Args)]
pub struct Arguments {
    /// Captures, or folders that are searched for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// First makes this many other pipelines known
    #[arg(long, value_name = "N", default_value = "0", value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    pipelines: u32,
    /// Also compares the throughput of N threads with that of one
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Also compares a draw through the C interface with one through Rust
    #[arg(long)]
    through_c: bool,
}

/// The time of a draw in nanoseconds, over `count` of `draws` in turn.
fn time(processor: &mut Processor, draws: &[GuestState], count: usize) -> Result<f64, Error> {
    let started = Instant::now();
    for state in draws.iter().cycle().take(count) {
        processor.prepare(std::hint::black_box(state), Wait::Forever)?;
    }
    Ok(started.elapsed().as_secs_f64() * 1e9 / count as f64)
}

fn median_time(processor: &mut Processor, draws: &[GuestState]) -> Result<f64, Error> {
    (0..BATCHES).map(|_| time(processor, draws, DRAWS_A_BATCH)).collect::<Result<_, _>>().map(median)
}

/// Draws a second, of `threads` threads together.
fn throughput(service: &Service, draws: &[GuestState], threads: usize) -> Result<f64, Error> {
    let start = Barrier::new(threads);
    let work = || {
        let mut processor = Processor::new(service);
        let warmed = time(&mut processor, draws, draws.len());
        start.wait();
        warmed.and_then(|_| time(&mut processor, draws, DRAWS_A_THREAD))
    };
    std::thread::scope(|scope| {
        let running = Vec::from_iter((0..threads).map(|_| scope.spawn(work)));
        running.into_iter().map(|thread| Ok(1e9 / thread.join().expect("a lookup does not panic")?)).sum()
    })
}

/// Makes `count` pipelines from the draws, which differ in the formats of six more targets.
fn add_pipelines(processor: &mut Processor, draws: &[GuestState], count: u32) -> Result<()> {
    let mut seeds: Vec<GuestState> = Vec::new();
    for draw in draws.iter().filter(|draw| draw.parts.contains(&Part::Pixel)) {
        if !seeds.iter().any(|seed| seed.isa == draw.isa) {
            seeds.push(draw.clone());
        }
    }
    for number in progress(count as usize).wrap_iter(0..count) {
        let index =
            (number as usize).checked_rem(seeds.len()).context("--pipelines needs a draw with a pixel shader")?;
        let registers = &mut seeds[index].registers;
        for (register, nibbles) in
            [(reg::CB_TARGET_MASK, !0), (reg::CB_SHADER_MASK, !0), (reg::SPI_SHADER_COL_FORMAT, 0x9999_9999)]
        {
            let extra = u32::MAX << (4 * FIRST_EXTRA_TARGET);
            registers.set(register, registers.get(register) & !extra | nibbles & extra);
        }
        registers.set_field(reg::CB_COLOR_CONTROL::MODE, 1);
        for target in FIRST_EXTRA_TARGET..8 {
            let digit = number / 10_u32.pow(target - FIRST_EXTRA_TARGET) % 10;
            registers.set(reg::CB_COLOR0_INFO + target * reg::COLOR_TARGET_STRIDE, EXTRA_FORMATS[digit as usize]);
        }
        processor.prepare(&seeds[index], Wait::Forever)?;
    }
    Ok(())
}

pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let emulator = Emulator::new(&global.device(false), None)?;
    let config = Config { optimize: false, ..Config::new(emulator.device().features) };
    emulator.with_new_service(config, |service| {
        let mut processor = Processor::new(service);
        let game = Game::load(&arguments.paths, |state| Ok(processor.prepare(state, Wait::Forever)?))?;
        add_pipelines(&mut processor, &game.draws, arguments.pipelines)?;
        service.wait_idle();

        let mut table = Table::new(global, game.draws.len())?;
        table.complete = game.complete;
        for (name, draw) in game.names.iter().zip(&game.draws) {
            table.add(name, json!({ "nanoseconds": median_time(&mut processor, std::slice::from_ref(draw))? }))?;
            table.bar.inc(1);
        }
        let mut summary = format!(
            "{} pipelines known: median {:.0} ns for a draw repeated, {:.0} ns for all draws in turn",
            service.counters().pipelines,
            median(table.column("nanoseconds")),
            median_time(&mut processor, &game.draws)?,
        );
        if let Some(threads) = arguments.threads {
            let gain = |_| Ok(throughput(service, &game.draws, threads.get())? / throughput(service, &game.draws, 1)?);
            let gains = (0..3).map(gain).collect::<Result<_, Error>>()?;
            summary += &format!("; {threads} threads give {:.2} times the throughput of one", median(gains));
        }
        if arguments.through_c {
            let mut c = through_c::Processor::new(emulator.device())?;
            let mut ratio = |draw: &GuestState| {
                let mut command = c.load(draw)?;
                // Batches alternate, so that a change in the machine's load falls on both.
                let batch = |_| {
                    let rust = time(&mut processor, std::slice::from_ref(draw), DRAWS_A_BATCH)?;
                    Ok(command.time(DRAWS_A_BATCH)? / rust)
                };
                (0..BATCHES).map(batch).collect::<Result<_>>().map(median)
            };
            let ratios = game.draws.iter().map(&mut ratio).collect::<Result<_>>()?;
            summary += &format!("; through C a draw takes {:.2} times as long", median(ratios));
        }
        table.conclude(summary)
    })
}
