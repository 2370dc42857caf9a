//! `gcn2vk prewarm`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use emu_gpu::cache::{Cache, Key, Options, RecordKind, limits};
use emu_gpu::record::{Built, Profile, RecordError, Replayer};
use emu_gpu::{Service, Wait};
use emu_shader::Part;
use serde::{Deserialize, Serialize};

use super::cache::open_existing;
use super::{Global, describe, find_cases, load_case, print, progress};
use crate::children::{self, Children, Lost};
use crate::emulator::{Device, DeviceOptions, Emulator, Translation};
use crate::shard::Shard;
use crate::translation::GuestState;

/// A service keeps its pipelines, so a child starts a new one after this many.
const PIPELINES_A_SERVICE: usize = 256;

/// Compiles all that a cache, and any captures given, describe
#[derive(clap::Args)]
pub struct Arguments {
    /// The cache's folder
    #[arg(long, value_name = "DIR")]
    cache: PathBuf,
    /// Captures to add to it, or folders that are searched for them
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How many processes compile at once [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    /// Does only the Ith of N shares, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Gives up on a pipeline after this long
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = children::seconds)]
    time_limit: Duration,
}

/// Where a pipeline is described.
#[derive(Clone, Serialize, Deserialize)]
enum Source {
    Record(Key),
    Capture(OsString),
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Record(key) => write!(f, "pipeline {key:.16}"),
            Self::Capture(path) => path.display().fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Built,
    Cached,
    /// The record is sound, and this release or device cannot use it. The game could not draw it either.
    Skipped,
    Error,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    status: Status,
    message: String,
    translated: u64,
}

impl Answer {
    fn without_result(status: Status, message: String) -> Self {
        Self { status, message, translated: 0 }
    }
}

/// Builds every pipeline for each profile, and says whether none was lost.
pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    if global.child {
        return serve(arguments, global).map(|()| true);
    }
    let device = Device::open(&global.device(false))?.name;
    let (profiles, sources) = plan(arguments, global)?;
    let jobs = Vec::from_iter(profiles.iter().flat_map(|profile| sources.iter().map(move |source| (profile, source))));

    let count = arguments.jobs.map_or_else(std::thread::available_parallelism, Ok)?.get();
    let children = Children { command: children::same_command, count, time_limit: arguments.time_limit };
    let (bar, mut json, mut counts) = (progress(jobs.len()), global.json()?, [0; 4]);
    children.run(&jobs, |(_, source), answer: Result<Answer, Lost>| {
        let Answer { status, message, translated } =
            answer.unwrap_or_else(|lost| Answer::without_result(Status::Error, lost.to_string()));
        let case = source.to_string();
        match status {
            Status::Built | Status::Cached => {}
            Status::Skipped => print(&bar, format_args!("skip  {case}: {message}"))?,
            Status::Error => print(&bar, format_args!("ERROR {case}: {message}"))?,
        }
        counts[status as usize] += 1;
        bar.inc(1);
        json.write(&serde_json::json!({ "case": case, "status": status, "message": message, "translated": translated }))
    })?;
    bar.finish_and_clear();
    let [built, cached, skipped, errors] = counts;
    print(&bar, format_args!("{built} built, {cached} already cached, {skipped} skipped, {errors} lost, on {device}"))?;
    Ok(errors == 0)
}

/// The profiles to build for, and this shard's pipelines in the order of their first use.
fn plan(arguments: &Arguments, global: &Global) -> Result<(Vec<Profile>, Vec<Source>)> {
    let cache = match arguments.paths.is_empty() {
        true => open_existing(&arguments.cache)?,
        false => Cache::open(&arguments.cache, Default::default())?,
    };
    // Once the children hold the files, no one can repair them.
    if let Err(error) = cache.verify() {
        tracing::warn!("{error}");
    }
    let mut profiles = Profile::remembered(&cache)?;
    if profiles.is_empty() || !global.without.is_empty() {
        let derived_limit = profiles.first().and_then(|profile| profile.derived_limit);
        profiles = vec![Profile { without: global.without.clone(), derived_limit, ..Profile::default() }];
    }
    let records = Vec::from_iter(cache.record_keys(RecordKind::Pipeline)?.into_iter().map(Source::Record));
    let captures = Vec::from_iter(find_cases(&arguments.paths).into_iter().map(|path| Source::Capture(path.into())));
    let pick = |sources| Shard::pick(arguments.shard, sources);
    Ok((profiles, [pick(records), pick(captures)].concat()))
}

fn serve(arguments: &Arguments, global: &Global) -> Result<()> {
    let mut opened = None;
    let mut current: Option<(Profile, Emulator)> = None;
    let mut served = 0;
    Ok(children::serve(|(profile, source): (Profile, Source)| {
        served += 1;
        let mut attempt = || {
            let derived_limit = profile.derived_limit.unwrap_or(limits::DEFAULT_DERIVED_LIMIT);
            let open = || Cache::open(&arguments.cache, Options { derived_limit, ..Options::default() }).map(Arc::new);
            let cache = opened.take().map_or_else(open, Ok)?;
            let cache = &*opened.insert(cache);
            let (_, emulator) =
                match current.take().filter(|(open, _)| *open == profile && served % PIPELINES_A_SERVICE != 0) {
                    Some(open) => current.insert(open),
                    None => {
                        let options = DeviceOptions { without: profile.without.clone(), ..global.device(false) };
                        current.insert((profile.clone(), Emulator::new(&options, Some(Arc::clone(cache)))?))
                    }
                };
            let translation = Translation { options: profile.options.clone(), host: profile.host.clone() };
            let answer = emulator.with_service(&translation, |service| Ok(build(service, &source)))??;
            // A crash in the next pipeline must not cost this one.
            cache.flush()?;
            Ok(answer)
        };
        attempt().unwrap_or_else(|error| Answer::without_result(Status::Error, describe(&error)))
    })?)
}

fn build(service: &Service, source: &Source) -> Result<Answer> {
    use emu_gpu::Error::{Translation, Unsupported};
    let Built { translated, compiled } = match source {
        Source::Capture(path) => build_capture(service, path.as_ref())?,
        Source::Record(key) => match Replayer::new(service).build(*key) {
            Ok(built) => built,
            Err(error @ (RecordError::Incomplete(_) | RecordError::Build(Translation(_) | Unsupported(_)))) => {
                return Ok(Answer::without_result(Status::Skipped, error.to_string()));
            }
            Err(error) => return Err(anyhow!(error)),
        },
    };
    let status = if compiled || translated > 0 { Status::Built } else { Status::Cached };
    Ok(Answer { status, message: String::new(), translated })
}

fn build_capture(service: &Service, path: &Path) -> Result<Built> {
    let state = GuestState::new(&load_case(path)?);
    let mut context = service.context(state.isa);
    // Pre-warming makes the pipeline in its final form, and asking for it then gives the driver's verdict.
    match state.parts {
        [Part::Compute] => context.prewarm_dispatch(&state.registers, &state.memory)?,
        _ => context.prewarm_draw(&state.registers, &state.memory)?,
    }
    state.prepare(&mut context, Wait::Forever)?;
    Ok(Built { translated: context.counters().translated, compiled: true })
}
