//! `gcn2vk bench code`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use emu_gpu::{Config, Features, Wait};
use emu_guest::{Field, reg};
use emu_shader::Shader;
use serde_json::{Value, json};

use super::Table;
use super::scenes::{SceneArguments, describe_groups, half};
use crate::commands::Global;
use crate::commands::translate::TranslatorArguments;
use crate::emulator::{DeviceOptions, Emulator, SourceScene};
use crate::translation::GuestState;

/// RADV's names for what can be compared with the guest's own code.
const INSTRUCTIONS: &str = "Instructions";
const VGPRS: &str = "VGPRs";
/// Those, and NVIDIA's nearest.
const COMPARED: [&str; 4] = [INSTRUCTIONS, VGPRS, "Binary Size", "Register Count"];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    scenes: SceneArguments,
    /// Saves each pipeline as the driver stores it in a pipeline cache, for the vendor's disassembler
    #[arg(long, value_name = "DIR")]
    binaries: Option<PathBuf>,
    #[command(flatten)]
    translator: TranslatorArguments,
}

/// The guest's own figures under RADV's names, summed over the stages.
fn guest_statistics(state: &GuestState, shaders: &[Shader]) -> [(&'static str, u32); 2] {
    let instructions = shaders.iter().flat_map(|shader| &shader.code).map(|code| code.instructions).sum();
    let vgprs = state.programs().into_iter().map(|program| {
        let blocks = state.registers.field(Field { dword: program.rsrc1, ..reg::rsrc1::VGPRS }) + 1;
        blocks * 256 / program.wave.lanes()
    });
    [(INSTRUCTIONS, instructions), (VGPRS, vgprs.sum())]
}

fn key(statistic: &str, suffix: &str) -> String {
    statistic.to_lowercase().replace(' ', "_") + suffix
}

fn measure(arguments: &Arguments, emulator: &Emulator, path: &Path, state: &GuestState) -> Result<Value> {
    let device = emulator.device();
    let features = Features { pipeline_libraries: false, ..device.features };
    let config = Config { options: arguments.translator.options(), threads: 1, ..Config::new(features) };
    let (shaders, fixed) = emulator.with_new_service(config, |service| {
        let mut context = service.context(state.isa);
        let prepared = state.prepare(&mut context, Wait::Forever)?;
        anyhow::Ok((Vec::from_iter(prepared.shaders().cloned()), prepared.state().map(|(fixed, _)| *fixed)))
    })?;
    let compile = |scene: SourceScene, side: &str| {
        let code = scene.machine_code(device, fixed.as_ref())?;
        if let Some(folder) = &arguments.binaries {
            let name = std::path::absolute(path)?.file_name().unwrap_or_default().display().to_string();
            let file = folder.join(format!("{name}.{side}.bin"));
            let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&file, &code.binary));
            written.with_context(|| format!("cannot write {}", file.display()))?;
        }
        anyhow::Ok(code.statistics)
    };
    let ours = compile(SourceScene::of_shaders(&shaders, &device.host()), "ours")?;
    let source = arguments.scenes.source(path)?.map(|scene| compile(scene, "source")).transpose()?.unwrap_or_default();
    let guest = guest_statistics(state, &shaders);
    let mut row = json!({ "half": half(path)? });
    for (name, &count) in COMPARED.into_iter().filter_map(|name| Some((name, ours.get(name)?))) {
        row[key(name, "")] = json!(count);
        let guest = guest.iter().find(|(known, _)| *known == name).map(|&(_, count)| count.into());
        for (suffix, other) in [("_over_guest", guest), ("_over_source", source.get(name).copied())] {
            if let Some(other) = other.filter(|&other| other > 0) {
                row[key(name, suffix)] = json!(count as f64 / other as f64);
            }
        }
    }
    Ok(row)
}

pub fn run(arguments: &Arguments, global: &Global) -> Result<bool> {
    let emulator = Emulator::new(&DeviceOptions { statistics: true, ..global.device(false) }, None)?;
    let scenes = &arguments.scenes;
    let table = Table::measure_at_once(&scenes.paths, scenes.jobs, global, |path, capture| {
        Ok(vec![measure(arguments, &emulator, path, &GuestState::new(capture))?])
    })?;
    let mut lines = vec![format!("our machine code on {}", emulator.device().name)];
    for (name, whose) in COMPARED.into_iter().flat_map(|name| [(name, "guest"), (name, "source")]) {
        let (label, key) = (format!("{name} over the {whose}'s"), key(name, &format!("_over_{whose}")));
        lines.extend(describe_groups(&label, &table.rows, &key, &["half"]));
    }
    table.conclude(lines.join("\n"))
}
