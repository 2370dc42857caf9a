//! `gcn2vk run`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use emu_gpu::cache::Cache;
use gcn2vk_capture::{Capture, Target};

use super::translate::TranslatorArguments;
use super::{Global, describe, find_cases, load_case, print, progress};
use crate::emulator::{Emulator, Outcome, RunError, Translation};
use crate::picture;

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

/// How a case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The output is as expected.
    Pass,
    /// It ran, and the output differs or the validation layer found fault.
    Fail,
    /// It could not be run.
    Error,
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
                Ok(Outcome { memory, images, written: written.collect(), shaders: Vec::new(), translated: 0 })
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

/// Runs every case, and says whether all passed.
pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let engine = arguments.engine(global)?;
    let (cases, mut json) = (find_cases(&arguments.paths), global.json()?);
    let bar = progress(cases.len());
    let mut counts = [0; 3];
    for path in &cases {
        let name = path.display().to_string();
        bar.set_message(name.clone());
        let Case { status, message, run } = engine.run_case(path);
        if let (Some(folder), Some((capture, outcome))) = (&arguments.png, &run) {
            save_pictures(folder, path, capture, outcome)
                .with_context(|| format!("cannot write {}", folder.display()))?;
        }
        let translated = run.map_or(0, |(_, outcome)| outcome.translated);
        json.write(
            &serde_json::json!({ "case": name, "status": status, "message": message, "translated": translated }),
        )?;
        match status {
            Status::Pass => print(&bar, format_args!("pass  {name}"))?,
            Status::Fail => print(&bar, format_args!("FAIL  {name}: {message}"))?,
            Status::Error => print(&bar, format_args!("ERROR {name}: {message}"))?,
        }
        counts[status as usize] += 1;
        bar.inc(1);
    }
    bar.finish_and_clear();
    let [passed, failed, errors] = counts;
    let on = match &engine {
        Engine::Gpu(emulator, _) => &emulator.device().name,
        Engine::Interpreter => "the interpreter",
    };
    print(&bar, format_args!("{passed} passed, {failed} failed, {errors} could not run, on {on}"))?;
    Ok(passed == cases.len())
}
