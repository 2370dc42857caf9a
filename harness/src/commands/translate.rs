//! `gcn2vk translate`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use emu_shader::{Host, Options, Outcome, Resource, Shader, Slot, Source, Translator, WaveForm};
use gcn2vk_capture::Capture;
use serde_json::{Value, json};

use super::Global;
use crate::dumps::Dump;
use crate::translation::GuestState;

/// Writes one capture's SPIR-V modules and their bindings. Needs no GPU
#[derive(clap::Args)]
pub struct Arguments {
    /// A capture, a console's shader file or another emulator's dump
    path: PathBuf,
    /// The folder for the modules and bindings.json
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    host: HostArguments,
    #[command(flatten)]
    translator: TranslatorArguments,
}

/// The host to translate for, where there is no device.
#[derive(clap::Args)]
pub struct HostArguments {
    /// The host's subgroup size
    #[arg(long, value_name = "N", default_value = "32", value_parser = subgroup_sizes())]
    subgroup_size: u32,
}

fn subgroup_sizes() -> impl TypedValueParser<Value = u32> {
    PossibleValuesParser::new(["4", "8", "16", "32", "64"]).try_map(|size| size.parse::<u32>())
}

impl HostArguments {
    /// A desktop GPU with the chosen subgroup size.
    pub fn host(&self) -> Host {
        Host::desktop(self.subgroup_size)
    }
}

/// The translator's [`Options`].
#[derive(clap::Args)]
pub struct TranslatorArguments {
    /// Lets the driver fuse multiply-adds, which is faster and not exact
    #[arg(long)]
    fuse_mad: bool,
    /// Marks the SPIR-V with guest addresses
    #[arg(long)]
    debug_info: bool,
    /// Reads at most N entries of a table of image or sampler descriptors [default: 65535]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    table_entries: Option<u32>,
    /// For testing: uses no cheaper wave form than this
    #[arg(long, value_name = "FORM", default_value = "lane", value_parser = wave_forms())]
    least_form: WaveForm,
    /// For testing: gives junk to whatever the guest leaves undefined
    #[arg(long)]
    poison: bool,
}

fn wave_forms() -> impl TypedValueParser<Value = WaveForm> {
    PossibleValuesParser::new(["lane", "subgroup", "folded"]).try_map(|name| serde_json::from_value(name.into()))
}

impl TranslatorArguments {
    /// The options that were chosen.
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        Self {
            fuse_mad: options.fuse_mad,
            debug_info: options.debug_info,
            table_entries: options.table_entries,
            least_form: options.least_form,
            poison: options.poison,
        } = *self;
        options
    }
}

/// Loads the one capture at or below `path`.
pub fn load_one(path: &Path) -> Result<Capture> {
    match &gcn2vk_capture::find(path)?[..] {
        [only] => Ok(Capture::load(only)?),
        many => bail!("{} holds {} captures; name one, such as {}", path.display(), many.len(), many[0].display()),
    }
}

/// The state of a capture, or of a dump. What a dump lacks is assumed, and reported on standard error.
pub fn load_state(path: &Path) -> Result<GuestState> {
    let Some(dump) = path.is_file().then(|| Dump::open(path)).transpose()?.flatten() else {
        return Ok(GuestState::new(&load_one(path)?));
    };
    let assumed = dump.assume()?;
    assumed.assumptions.iter().for_each(|assumption| eprintln!("assumed: {assumption}"));
    Ok(assumed.state())
}

fn hex(words: &[Slot], slots: &[u32]) -> Value {
    words.iter().map(|slot| format!("{:#010x}", slot.get(slots))).collect()
}

/// A shader's bindings, with the values that they have in this capture.
pub fn bindings(shader: &Shader, state: &GuestState, host: &Host) -> Result<Value> {
    let mut slots = vec![0; shader.plan.slots()];
    if shader.plan.run(&state.guest(), &mut slots) != Outcome::Match {
        bail!("internal error: a translation does not match the state that it was made from");
    }
    let address = |halves| format!("{:#x}", Slot::address(halves, &slots));
    let mut resources = Vec::new();
    for (binding, resource) in shader.resources.iter().enumerate() {
        let value = match resource {
            Resource::Buffer(buffer) => json!({ "address": address(buffer.address), "size": buffer.size.get(&slots) }),
            Resource::Image(image) => match &image.source {
                Source::One(words) => hex(words, &slots),
                Source::Table { address: first, .. } => json!({ "table": address(*first) }),
            },
            Resource::Sampler(sampler) => match &sampler.source {
                Source::One(words) => hex(words, &slots),
                Source::Table { address: first, .. } => json!({ "table": address(*first) }),
            },
            Resource::Constants(words) => hex(words, &slots),
            _ => Value::Null,
        };
        resources.push(json!({ "set": shader.part.set(), "binding": binding, "resource": resource, "value": value }));
    }
    Ok(json!({
        "part": shader.part,
        "bindings": resources,
        "push_constants": { "offset": shader.part.push_constants(host).0, "value": hex(&shader.push_constants, &slots) },
        "approximations": shader.approximations,
    }))
}

/// Writes `<stage>.<host stage>.spv` for each module, and `bindings.json`.
pub fn run(arguments: &Arguments, global: &Global) -> Result<()> {
    let state = load_state(&arguments.path)?;
    let (host, out) = (arguments.host.host(), &arguments.out);
    let shaders = state.translate(&mut Translator::new(), &host, &arguments.translator.options())?;
    let write = |name: &str, bytes: &[u8]| {
        let path = out.join(name);
        let written = fs::create_dir_all(out).and_then(|()| fs::write(&path, bytes));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        Ok::<_, anyhow::Error>(writeln!(std::io::stdout(), "{}", path.display())?)
    };
    let (mut parts, mut json) = (Vec::new(), global.json()?);
    for shader in &shaders {
        let mut modules = Vec::new();
        for module in &shader.modules {
            let file = format!("{}.{:?}.spv", module.guest_stage, module.stage).to_lowercase();
            write(&file, bytemuck::cast_slice(&module.words))?;
            modules.push(json!({
                "file": file, "stage": module.guest_stage, "form": module.form, "subgroup_size": module.subgroup_size,
            }));
        }
        let part = parts.push_mut(bindings(shader, &state, &host)?);
        part["modules"] = modules.into();
        json.write(part)?;
    }
    write("bindings.json", (serde_json::to_string_pretty(&parts)? + "\n").as_bytes())
}
