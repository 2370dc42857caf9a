//! `gcn2vk inspect`: what became of each guest instruction.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use emu_shader::isa::instructions;
use emu_shader::spirv::{IdStyle, Listing, spv};
use emu_shader::{Module, Options, Shader, Slot, Translator};
use serde_json::json;

use super::Global;
use super::translate::{HostArguments, TranslatorArguments, bindings, load_state};
use crate::translation::GuestState;

/// The widths of the first two columns.
const COLUMNS: [usize; 2] = [64, 44];

/// Shows the guest code, IR, SPIR-V, bindings, wave form and approximations of a capture. Needs no GPU
#[derive(clap::Args)]
pub struct Arguments {
    /// A capture, a console's shader file or another emulator's dump
    path: PathBuf,
    /// Leaves out the code
    #[arg(long)]
    summary: bool,
    #[command(flatten)]
    host: HostArguments,
    #[command(flatten)]
    translator: TranslatorArguments,
}

/// Prints each module, then the plan and the bindings of its part.
pub fn run(arguments: &Arguments, global: &Global) -> Result<()> {
    let (state, host) = (load_state(&arguments.path)?, arguments.host.host());
    let options = Options { debug_info: !arguments.summary, ..arguments.translator.options() };
    let (mut out, mut json) = (BufWriter::new(std::io::stdout().lock()), global.json()?);
    for shader in state.translate(&mut Translator::new(), &host, &options)? {
        for module in &shader.modules {
            let form = serde_json::to_value(module.form)?;
            write!(out, "{} as {:?}: {} form", module.guest_stage, module.stage, form.as_str().unwrap_or_default())?;
            match &module.form_reason {
                Some((pc, reason)) => writeln!(out, ", because of +{pc:#x} {reason}")?,
                None => writeln!(out)?,
            }
            json.write(&json!({ "stage": module.guest_stage, "form": form, "reason": module.form_reason }))?;
            if !arguments.summary {
                side_by_side(&mut out, &state, &shader, module)?;
            }
        }
        for approximation in &shader.approximations {
            writeln!(out, "approximate: {} +{:#x}: {}", approximation.stage, approximation.pc, approximation.reason)?;
        }
        let bindings = bindings(&shader, &state, &host)?;
        writeln!(out, "binding plan:\n{}push constants: {}", shader.plan, bindings["push_constants"])?;
        for binding in bindings["bindings"].as_array().into_iter().flatten() {
            writeln!(out, "binding {}: {} = {}", binding["binding"], binding["resource"], binding["value"])?;
        }
        writeln!(out)?;
    }
    Ok(out.flush()?)
}

/// The instructions of a stage's program, by byte offset.
fn guest_code(state: &GuestState, shader: &Shader, module: &Module) -> Result<Vec<(u32, String)>> {
    let mut slots = vec![0; shader.plan.slots()];
    shader.plan.run(&state.guest(), &mut slots);
    let program = state.programs().into_iter().find(|program| program.stage == module.guest_stage);
    let (Some(program), Some(code)) = (program, shader.code.iter().find(|code| code.stage == module.guest_stage))
    else {
        return Ok(Vec::new());
    };
    let mut words = vec![0; code.bytes as usize / 4];
    state.guest().memory.read(Slot::address(code.address, &slots), &mut words)?;
    let lines = instructions(state.isa, program.wave, &words).map(|(at, inst)| {
        let text =
            inst.map_or_else(|error| error.to_string(), |inst| inst.display(state.isa, program.wave).to_string());
        (4 * at as u32, format!("{:05x}  {text}", 4 * at))
    });
    Ok(lines.collect())
}

fn side_by_side(out: &mut impl Write, state: &GuestState, shader: &Shader, module: &Module) -> Result<()> {
    let ir = shader.listing.iter().filter(|(stage, ..)| *stage == module.guest_stage);
    let mut spirv = Listing::new(&module.words, IdStyle::Named)?.lines;
    spirv.retain(|line| line.opcode != spv::Op::Line);
    let mut last = 0;
    let (code, declarations): (Vec<_>, Vec<_>) = spirv.into_iter().partition(|line| line.depth > 0);
    declarations.iter().try_for_each(|line| writeln!(out, "{:1$}{2}", "", COLUMNS[0] + COLUMNS[1] + 2, line.text))?;
    let code = code.into_iter().map(|line| {
        last = line.source_line.unwrap_or(last);
        (last, line.text)
    });
    let columns =
        [guest_code(state, shader, module)?, ir.map(|(_, pc, text)| (*pc, text.clone())).collect(), code.collect()];
    let mut columns = columns.map(|mut lines| {
        lines.sort_by_key(|&(pc, _)| pc);
        lines.into_iter().peekable()
    });
    while let Some(pc) = columns.iter_mut().filter_map(|lines| Some(lines.peek()?.0)).min() {
        let [guest, ir, spirv] =
            columns.each_mut().map(|lines| lines.next_if(|line| line.0 == pc).unwrap_or_default().1);
        writeln!(out, "{}", format!("{guest:0$} {ir:1$} {spirv}", COLUMNS[0], COLUMNS[1]).trim_end())?;
    }
    Ok(())
}
