//! `gcn2vk generate`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use anyhow::Result;
use emu_shader::{Translator, WaveForm};
use gcn2vk_generator::Program;

use super::translate::TranslatorArguments;
use super::{Global, print, progress};
use crate::emulator::{Emulator, Translation};
use crate::translation::GuestState;

/// Writes guest programs that no compiler would, as captures with the interpreter's results
#[derive(clap::Args)]
pub struct Arguments {
    /// Where the captures go
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The first seed
    #[arg(long, default_value = "0")]
    seed: u32,
    /// How many programs
    #[arg(long, value_name = "N", default_value = "100")]
    count: u32,
    /// Runs each program on the GPU, and writes only those that fail, shrunk
    #[arg(long)]
    check: bool,
    /// Skips the programs that are not translated in lane form, to try its proof on many more
    #[arg(long, requires = "check")]
    only_lane_form: bool,
    /// Writes failing programs whole, which is faster
    #[arg(long, requires = "check")]
    no_shrink: bool,
    /// Fails a program that draws a message from the Vulkan validation layer
    #[arg(long, requires = "check")]
    validate: bool,
    #[command(flatten)]
    translator: TranslatorArguments,
}

/// How a program fails. Shrinking keeps to the kind, so that it does not wander off to another fault.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Failure {
    Differs,
    Refused,
    Panics,
}

fn failure(emulator: &Emulator, translation: &Translation, program: &Program) -> Result<Option<(Failure, String)>> {
    let capture = program.capture()?;
    Ok(match catch_unwind(AssertUnwindSafe(|| emulator.run_with(&capture, translation))) {
        Ok(Ok(outcome)) => outcome.check(&capture).err().map(|mismatch| (Failure::Differs, mismatch.to_string())),
        Ok(Err(error)) => Some((Failure::Refused, error.to_string())),
        Err(_) => Some((Failure::Panics, "internal error: a panic".into())),
    })
}

/// A refusal counts, so that it is reported.
fn may_be_in_lane_form(emulator: &Emulator, translation: &Translation, program: &Program) -> Result<bool> {
    let shaders = GuestState::new(&program.capture()?).translate(
        &mut Translator::default(),
        &emulator.host(),
        &translation.options,
    );
    Ok(shaders.iter().flatten().flat_map(|shader| &shader.modules).all(|module| module.form == WaveForm::Lane))
}

/// Generates every program, and says whether none failed.
pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let emulator = arguments.check.then(|| Emulator::new(&global.device(arguments.validate), None)).transpose()?;
    let translation = Translation { options: arguments.translator.options(), host: None };
    let (bar, mut json, mut checked, mut failed) = (progress(arguments.count as usize), global.json()?, 0, 0);
    for seed in bar.wrap_iter((arguments.seed.into()..).take(arguments.count as usize)) {
        let mut program = Program::generate(seed);
        let folder = arguments.out.join(program.name());
        if let Some(emulator) = &emulator {
            tracing::info!(seed, "checking");
            if arguments.only_lane_form && !may_be_in_lane_form(emulator, &translation, &program)? {
                continue;
            }
            checked += 1;
            let Some((kind, mut message)) = failure(emulator, &translation, &program)? else { continue };
            if !arguments.no_shrink {
                program = program.shrink(|smaller| match failure(emulator, &translation, smaller) {
                    Ok(Some((same, latest))) if same == kind => {
                        message = latest;
                        true
                    }
                    _ => false,
                });
            }
            failed += 1;
            json.write(&serde_json::json!({ "case": folder.display().to_string(), "seed": seed, "message": message }))?;
            print(&bar, format_args!("FAIL  {}: {message}", folder.display()))?;
        }
        program.capture()?.save(folder)?;
    }
    bar.finish_and_clear();
    let summary = match &emulator {
        Some(emulator) => format!("{} agree, {failed} failed, on {}", checked - failed, emulator.device().name),
        None => format!("wrote {} captures to {}", arguments.count, arguments.out.display()),
    };
    print(&bar, summary)?;
    Ok(failed == 0)
}
