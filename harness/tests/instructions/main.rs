//! Every arithmetic opcode, on the GPU and in the interpreter. `INSTRUCTIONS_SEED` changes the random choices.

mod cases;
#[path = "../device/mod.rs"]
mod device;
mod drivers;
mod faults;
mod idioms;
mod judge;
mod program;
mod table;
mod values;

use std::sync::LazyLock;

use cases::{Group, Maker, Variety, group, uses_floats};
use emu_shader::Host;
use emu_shader::isa::{Inst, Isa, Op, Type, WaveSize};
use fastrand::Rng;
use gcn2vk::emulator::{Emulator, Translation};
use judge::Trial;
use program::{Program, Setting, USUAL_MODE};
use values::Record;

/// Enough for few pipelines, and few enough that the driver's compile stays quick.
const BATCH: usize = 160;
/// All denormals flushed, which lets the output multiplier work at every width.
const FLUSHING_MODE: u32 = 0x100;
/// All denormals kept, DX10 clamp off and IEEE on.
const IEEE_MODE: u32 = 0x2f0;

static EMULATOR: LazyLock<Emulator> = LazyLock::new(|| device::open(&[]));

fn seed() -> u64 {
    std::env::var("INSTRUCTIONS_SEED").map_or(0, |seed| seed.parse().unwrap())
}

/// Describes each instruction on which the two engines disagree.
fn disagreements(mut program: Program, records: &[Record], translation: &Translation) -> Vec<String> {
    let (capture, setting) = (program.capture(records), program.setting);
    let outcome = EMULATOR.run_with(&capture, translation).unwrap_or_else(|error| panic!("{error}"));
    let (found, wanted) = (outcome.memory, gcn2vk_interpreter::run(&capture).unwrap().memory);
    let (found, wanted) = (program.outputs(&found), program.outputs(&wanted));
    let reasons = &outcome.shaders[0].approximations;
    let loose = [(Type::F32, "f32 denormals"), (Type::F64, "f64 denormals")]
        .map(|(ty, start)| if reasons.iter().any(|known| known.reason.starts_with(start)) { ty } else { Type::None });
    let check = |(at, &(inst, ty)): (usize, &(Inst, Type))| {
        // The translation flushes doubles itself, but this opcode reads denormals in every mode.
        let flushes_doubles = setting.mode == FLUSHING_MODE && inst.op != Op::v_div_fmas_f64;
        let loose = &loose[..if flushes_doubles { 1 } else { 2 }];
        let trial = |thread: usize| {
            let first = thread - thread % setting.threads as usize;
            Trial { inst, records: [&records[thread], &records[first]], loose }
        };
        let is_wrong = |&thread: &usize| !trial(thread).accepts(ty, &found[thread][at..], &wanted[thread][at..]);
        let wrong = Vec::from_iter((0..records.len()).filter(is_wrong));
        let examples = [wrong.first()?, wrong.last()?].map(|&thread| {
            let sources = Vec::from_iter(trial(thread).sources().map(|(_, bits)| bits));
            let [found, wanted] =
                [&found, &wanted].map(|outputs| &outputs[thread][at..=at + usize::from(ty == Type::F64)]);
            format!("{sources:x?} gives {found:x?}, not {wanted:x?}")
        });
        let Setting { isa, wave, mode, .. } = setting;
        Some(format!(
            "{isa} mode {mode:x}, result {at}: {} in {} threads: {}",
            inst.display(isa, wave),
            wrong.len(),
            examples.join("; ")
        ))
    };
    program.results.iter().enumerate().filter_map(check).collect()
}

/// Checks an instruction of a variety for each opcode that `wanted` accepts.
fn check(variety: Variety, mode: u32, wanted: impl Fn(Op, Isa) -> bool) {
    check_with(&Translation::default(), variety, mode, wanted);
}

fn check_with(translation: &Translation, variety: Variety, mode: u32, wanted: impl Fn(Op, Isa) -> bool) {
    let mut rng = Rng::with_seed(seed() << 16 | u64::from(mode) << 2 | variety as u64);
    let (records, mut failures, mut checked) = (values::records(&mut rng), Vec::new(), 0);
    for isa in Isa::ALL {
        let wave = if isa == Isa::Gfx10_3 { WaveSize::W32 } else { WaveSize::W64 };
        for launch in [Group::Scalar, Group::Vector, Group::Wave] {
            let ops =
                Op::ALL.into_iter().filter(|&op| op.exists_in(isa) && group(op) == Some(launch) && wanted(op, isa));
            let mut maker = Maker { isa, wave, rng: &mut rng };
            let instructions = Vec::from_iter(ops.map(|op| maker.instruction(op, variety)));
            let setting = Setting { isa, wave, mode, threads: if launch == Group::Scalar { 1 } else { wave.lanes() } };
            for batch in instructions.chunks(BATCH) {
                let mut program = Program::new(setting);
                batch.iter().for_each(|&inst| program.add(inst));
                failures.extend(disagreements(program, &records, translation));
            }
            checked += instructions.len();
        }
    }
    println!("{checked} instructions in {} threads on {}", records.len(), EMULATOR.device().name);
    assert!(checked > 0 && failures.is_empty(), "{} results differ:\n{}", failures.len(), failures.join("\n"));
}

/// Picks one instruction set for each opcode, so that the rounds that depend little on it stay short.
fn once(op: Op, isa: Isa) -> bool {
    [Isa::Gfx10_3, Isa::Gfx7, Isa::Neo, Isa::Ps5].into_iter().find(|&isa| op.exists_in(isa)) == Some(isa)
}

#[test]
fn every_opcode_agrees_with_the_interpreter() {
    check(Variety::Plain, USUAL_MODE, once);
}

#[test]
fn every_opcode_of_every_instruction_set_agrees_with_modifiers_and_constants() {
    check(Variety::Modified, USUAL_MODE, |_, _| true);
}

#[test]
fn floats_agree_with_denormals_flushed() {
    check(Variety::Modified, FLUSHING_MODE, |op, isa| uses_floats(op) && once(op, isa));
}

#[test]
fn floats_agree_in_ieee_mode() {
    check(Variety::Modified, IEEE_MODE, |op, isa| uses_floats(op) && once(op, isa));
}

#[test]
fn halves_agree_on_a_host_without_them_or_float_controls() {
    let host = Some(Host { float16: false, float_controls2: false, ..EMULATOR.host() });
    let wanted = |op: Op, isa| op.name().contains("f16") && op.comparison().is_none() && once(op, isa);
    check_with(&Translation { host, ..Translation::default() }, Variety::Modified, USUAL_MODE, wanted);
}

#[test]
fn normalised_integers_agree_on_a_host_that_fuses() {
    let host = Some(Host { fusing_hardware: true, ..EMULATOR.host() });
    let wanted = |op: Op, isa| op.name().contains("norm_") && once(op, isa);
    check_with(&Translation { host, ..Translation::default() }, Variety::Modified, USUAL_MODE, wanted);
}

#[test]
fn sources_from_other_lanes_agree() {
    let sample =
        [Op::v_mov_b32, Op::v_sub_f16, Op::v_cndmask_b32, Op::v_add_co_ci_u32, Op::v_min_i32, Op::v_cvt_f32_i32];
    check(Variety::Dpp, USUAL_MODE, |op, isa| op.has_extended_forms(isa) && sample.contains(&op));
}
