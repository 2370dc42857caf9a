//! `gcn2vk run`.

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use emu_gpu::cache::Cache;
use gcn2vk_capture::{Capture, Target};

use super::translate::TranslatorArguments;
use super::{Global, describe, find_cases, load_case, print, progress, scene_name};
use crate::children::{self, Children, Lost};
use crate::emulator::{Device, Emulator, Outcome, RunError, SourceScene, Translation, as_drawn_by_source};
use crate::picture;
pub use crate::report::Status;
use crate::report::{CaseReport, Evidence, ReportOptions, Reports, Spirv};
use crate::shard::Shard;

/// Replays captures and compares the output
#[derive(clap::Args)]
pub struct Arguments {
    /// Captures, or folders that are searched for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What runs the guest's code
    #[arg(long, default_value = "gpu")]
    engine: EngineKind,
    /// Keeps translations in DIR, and uses those that are there
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Fails a case that draws a message from the Vulkan validation layer
    #[arg(long)]
    validate: bool,
    /// Saves the images that each capture draws in DIR
    #[arg(long, value_name = "DIR")]
    png: Option<PathBuf>,
    /// Where a draw differs, also says whether its scene's own shaders, in DIR, differ alike on this device
    #[arg(long, value_name = "DIR")]
    sources: Option<PathBuf>,
    /// How many child processes run cases. With 0 they run in this one, for a debugger or a profiler
    #[arg(long, value_name = "N", default_value_t = 1)]
    jobs: usize,
    /// Runs only the Ith of N shares, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Gives up on a case after this long
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = children::seconds)]
    time_limit: Duration,
    #[command(flatten)]
    reports: ReportOptions,
    #[command(flatten)]
    translator: TranslatorArguments,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EngineKind {
    /// Translated shaders on a Vulkan device
    Gpu,
    /// The reference interpreter, which runs dispatches only
    Interpreter,
}

/// What runs the guest's code.
pub enum Engine {
    /// Translated shaders on a Vulkan device.
    Gpu(Box<Emulator>, Translation),
    /// The reference interpreter.
    Interpreter,
}

/// What became of one capture.
pub struct Case {
    /// How it ended.
    pub status: Status,
    /// Why it did not pass.
    pub message: String,
    /// The capture and what it left behind, if it ran.
    pub run: Option<(Capture, Outcome)>,
}

impl Engine {
    fn execute(&self, capture: &Capture) -> Result<Outcome> {
        match self {
            Self::Gpu(emulator, translation) => Ok(emulator.run_with(capture, translation)?),
            Self::Interpreter => {
                let gcn2vk_interpreter::Outcome { memory, images, .. } = gcn2vk_interpreter::run(capture)?;
                let written = capture.expect.iter().filter_map(|expect| match expect.target {
                    Target::Image(address) => Some(address),
                    Target::Memory(_) => None,
                });
                let (shaders, translated, waited) = Default::default();
                Ok(Outcome { memory, images, written: written.collect(), shaders, translated, waited })
            }
        }
    }

    /// Loads, runs and checks the capture in a folder.
    pub fn run_case(&self, path: &Path) -> Case {
        let attempt = || {
            let capture = load_case(path)?;
            self.execute(&capture).map(|outcome| (capture, outcome))
        };
        match catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| Err(anyhow!("internal error: a panic"))) {
            Ok((capture, outcome)) => {
                let (status, message) = match outcome.check(&capture) {
                    Ok(()) => (Status::Pass, String::new()),
                    Err(mismatch) => (Status::Fail, mismatch.to_string()),
                };
                Case { status, message, run: Some((capture, outcome)) }
            }
            Err(error) => {
                let invalid = matches!(error.downcast_ref(), Some(RunError::Validation(_)));
                Case {
                    status: if invalid { Status::Fail } else { Status::Error },
                    message: describe(&error),
                    run: None,
                }
            }
        }
    }
}

impl Arguments {
    fn engine(&self, global: &Global) -> Result<Engine> {
        Ok(match self.engine {
            EngineKind::Interpreter => Engine::Interpreter,
            EngineKind::Gpu => {
                let cache =
                    self.cache.as_ref().map(|folder| Arc::new(Cache::open_or_memory(folder, Default::default())));
                let emulator = Emulator::new(&global.device(self.validate), cache)?;
                Engine::Gpu(Box::new(emulator), Translation { options: self.translator.options(), host: None })
            }
        })
    }
}

/// Writes `<folder>/<case>.<image>.png` for each image that a case wrote.
fn save_pictures(folder: &Path, case: &Path, capture: &Capture, outcome: &Outcome) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    let case = std::path::absolute(case)?;
    for image in outcome.images.iter().filter(|image| outcome.written.contains(&image.address)) {
        let Some(png) = picture::png(image, &image.bytes) else { continue };
        let named = capture.expect.iter().find(|expect| expect.target == Target::Image(image.address));
        let name = named.and_then(|expect| expect.name.clone()).unwrap_or_else(|| format!("{:x}", image.address));
        let name = name.replace(|letter: char| !letter.is_alphanumeric(), "_");
        std::fs::write(folder.join(format!("{}.{name}.png", case.file_name().unwrap_or_default().display())), png)?;
    }
    Ok(())
}

/// Runs cases in this process.
struct Runner<'a> {
    arguments: &'a Arguments,
    global: &'a Global,
    engine: Option<Engine>,
}

impl Runner<'_> {
    fn report(&mut self, path: &Path) -> CaseReport {
        self.try_report(path).unwrap_or_else(|error| CaseReport::new(path, Status::Error, describe(&error)))
    }

    fn try_report(&mut self, path: &Path) -> Result<CaseReport> {
        let engine = self.engine.take().map_or_else(|| self.arguments.engine(self.global), Ok)?;
        let start = Instant::now();
        let Case { status, message, run } = engine.run_case(path);
        let mut report =
            CaseReport { seconds: start.elapsed().as_secs_f64(), ..CaseReport::new(path, status, message) };
        // A lost device must not cost the cases that follow.
        self.engine =
            Some(engine).filter(|engine| !matches!(engine, Engine::Gpu(emulator, _) if emulator.device().is_lost()));
        let Some((capture, outcome)) = run else { return Ok(report) };
        if let Some(folder) = &self.arguments.png {
            save_pictures(folder, path, &capture, &outcome)
                .with_context(|| format!("cannot write {}", folder.display()))?;
        }
        let modules =
            Vec::from_iter(outcome.shaders.iter().flat_map(|shader| &shader.modules).map(|module| &module.words[..]));
        report.spirv = (!modules.is_empty()).then(|| Spirv::of(&modules));
        report.translated = outcome.translated;
        report.pipeline_seconds = outcome.waited.as_secs_f64();
        if status == Status::Fail {
            report.evidence = Evidence::gather(&capture, &outcome);
            report.message += &self.beside_source(path, &capture, &outcome)?.unwrap_or_default();
        }
        Ok(report)
    }

    /// Tells a driver's own precision from a fault of the translation.
    fn beside_source(&self, path: &Path, capture: &Capture, outcome: &Outcome) -> Result<Option<String>> {
        let (Some(sources), Some(Engine::Gpu(emulator, translation))) = (&self.arguments.sources, &self.engine) else {
            return Ok(None);
        };
        let Some(scene) = SourceScene::load(sources, &scene_name(path)?)? else { return Ok(None) };
        let redrawn = emulator
            .with_service(translation, |service| as_drawn_by_source(emulator.device(), service, capture, &scene))?;
        Ok(redrawn.map(|redrawn| match outcome.check(&redrawn) {
            Ok(()) => "; the scene's own shaders draw the same on this device".to_owned(),
            Err(mismatch) => format!("; beside the scene's own shaders on this device: {mismatch}"),
        }))
    }
}

/// Runs every case, and says whether all passed or, with a baseline, whether none got worse.
pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let mut runner = Runner { arguments, global, engine: None };
    if global.child {
        children::serve(|path: OsString| runner.report(path.as_ref()))?;
        return Ok(true);
    }
    let on = match arguments.engine {
        EngineKind::Gpu => Device::open(&global.device(arguments.validate))?.name,
        EngineKind::Interpreter => "the interpreter".to_owned(),
    };
    let reports = Reports::prepare(&arguments.reports)?;
    let paths =
        Vec::from_iter(Shard::pick(arguments.shard, find_cases(&arguments.paths)).into_iter().map(OsString::from));
    let (bar, mut json, mut cases) = (progress(paths.len()), global.json()?, Vec::new());
    let mut finished = |report: CaseReport| {
        let CaseReport { case, message, .. } = &report;
        match report.status {
            Status::Pass => print(&bar, format_args!("pass  {case}"))?,
            Status::Fail => print(&bar, format_args!("FAIL  {case}: {message}"))?,
            Status::Error => print(&bar, format_args!("ERROR {case}: {message}"))?,
        }
        bar.inc(1);
        json.write(cases.push_mut(report))
    };
    if arguments.jobs == 0 {
        paths.iter().try_for_each(|path| finished(runner.report(path.as_ref())))?;
    } else {
        let children =
            Children { command: children::same_command, count: arguments.jobs, time_limit: arguments.time_limit };
        children.run(&paths, |path, answer: Result<CaseReport, Lost>| {
            finished(answer.unwrap_or_else(|lost| CaseReport::new(path.as_ref(), Status::Error, lost.to_string())))
        })?;
    }
    bar.finish_and_clear();
    reports.finish(cases, &format!(", on {on}"))
}
