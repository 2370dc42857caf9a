//! Finds the first guest instruction whose result differs between the GPU and the interpreter.
//!
//! The guest code itself is rewritten so that each thread logs every result. Both engines run that program, and the
//! logs are compared in the order in which the interpreter wrote them. The translator plays no part in this, so the
//! search does not share its faults.

mod probe;

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use anyhow::{Context, Result};
use emu_shader::isa::{Fields, Inst, Operand, Type};
use gcn2vk_capture::{Capture, Region, Target};
use gcn2vk_interpreter::{Options, Step, run_with};

use probe::{CURSOR, Probed};

/// One result of one lane.
#[derive(Debug, serde::Serialize)]
pub struct Difference {
    /// The instruction's distance in bytes from the start of the shader.
    pub offset: i64,
    /// Its text.
    pub instruction: String,
    /// The workgroup.
    pub group: [u32; 3],
    /// The wave's number in it.
    pub wave: usize,
    /// The lane.
    pub lane: usize,
    /// Which dword of the result it is. A carry comes last, and a mask counts as the lane's bit.
    pub dword: u8,
    /// What the GPU computed.
    pub gpu: u32,
    /// What the interpreter computed.
    pub interpreter: u32,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { offset, instruction, group, wave, lane, dword, gpu, interpreter } = self;
        writeln!(f, "  {offset:+#x}: {instruction}")?;
        writeln!(f, "  workgroup {group:?}, wave {wave}, lane {lane}, dword {dword} of the result")?;
        writeln!(f, "  GPU         {gpu:#010x} ({:e})", f32::from_bits(*gpu))?;
        write!(f, "  interpreter {interpreter:#010x} ({:e})", f32::from_bits(*interpreter))
    }
}

/// What [`locate`] found.
#[derive(Debug, Default, serde::Serialize)]
pub struct Report {
    /// How many results were compared. Those that depend on a race or on an undefined register are not.
    pub compared: u64,
    /// The first float that differs only a little, as approximate instructions may.
    pub rounding: Option<Difference>,
    /// The first result that differs by more.
    pub difference: Option<Difference>,
}

/// Compares the interpreter with `run`, which returns the memory that a dispatch leaves.
pub fn locate(capture: &Capture, scalars: bool, run: impl FnOnce(&Capture) -> Result<Vec<Region>>) -> Result<Report> {
    let probed = Probed::new(capture, scalars)?;
    // Logging makes a program many times longer.
    let options = Options { step_limit: 32 * gcn2vk_interpreter::STEP_LIMIT, contrary: false };
    let contrary = run_with(&probed.capture, Options { contrary: true, ..options }, &mut |_| {})?.memory;
    let memory = run(&probed.capture)?;
    let log = |memory| Target::Memory(probed.log).bytes(memory, &[]).context("the run returned no log");
    let (gpu_log, contrary_log) = (log(&memory)?, log(&contrary)?);

    let mut report = Report::default();
    // Threads in which rounding has set the two apart, so that any later value may be a float that is a little off.
    let mut drifting = HashSet::new();
    let mut observe = |step: &Step| {
        let Some(site) = probed.sites.get(&step.offset).filter(|_| report.difference.is_none()) else { return };
        for lane in (0..64).filter(|lane| step.exec >> lane & 1 != 0) {
            let (cursor, interpreter) =
                (step.wave.vgprs[usize::from(CURSOR)][lane], step.wave.vgprs[usize::from(site.value)][lane]);
            let entry = |log: &[u8]| Some(u32::from_le_bytes(*log.get(cursor as usize..)?.first_chunk()?));
            // Lanes that were not launched all write to the first record.
            let thread = cursor / probed.record_bytes;
            let Some(gpu) = entry(gpu_log).filter(|_| thread != 0 && entry(contrary_log) == Some(interpreter)) else {
                continue;
            };
            report.compared += 1;
            if gpu == interpreter {
                continue;
            }
            let small = is_rounding(&site.inst, site.dword, [gpu, interpreter], drifting.contains(&thread));
            let found = if small { &mut report.rounding } else { &mut report.difference };
            found.get_or_insert_with(|| Difference {
                offset: site.offset,
                instruction: site.inst.display(capture.isa, step.wave.size).to_string(),
                group: step.group,
                wave: step.wave_index,
                lane,
                dword: site.dword,
                gpu,
                interpreter,
            });
            drifting.insert(thread);
        }
    };
    run_with(&probed.capture, options, &mut observe)?;
    Ok(report)
}

/// Whether two results are the same float but for its last bits.
fn is_rounding(inst: &Inst, dword: u8, values: [u32; 2], drifting: bool) -> bool {
    let close = |[a, b]: [f32; 2], error: f32| {
        (a.is_nan() && b.is_nan()) || a == b || (a - b).abs() <= error * b.abs().max(1.0)
    };
    let halves = |first: u32| close(values.map(|bits| half::f16::from_bits((bits >> first) as u16).to_f32()), 1e-2);
    let singles = values.map(f32::from_bits);
    // A small integer looks like a denormal.
    let may_be_floats = singles.iter().any(|value| value.is_normal());
    match (inst.op.signature().dst, inst.fields) {
        // Filters have about eight bits.
        (_, Fields::Image(_)) => may_be_floats && close(singles, 1e-2),
        (Type::F32, _) => close(singles, if drifting { 1e-2 } else { 1e-5 }),
        (Type::F16 | Type::PkF16, _) => halves(0) && halves(16),
        (Type::F64, _) => dword == 0 || values[0].abs_diff(values[1]) <= 1,
        _ => (drifting || inst.op.name().contains("_format_")) && may_be_floats && close(singles, 1e-2),
    }
}

/// What one plain run shows of a program.
#[derive(Default)]
struct Survey {
    /// The instructions that ran, by offset.
    code: BTreeMap<i64, Inst>,
    /// The most results that any wave would log.
    longest_log: u64,
    /// The first instruction is inside a loop.
    repeats_entry: bool,
    /// The highest VGPR that an instruction names first in an operand.
    highest_vgpr: u8,
}

impl Survey {
    fn new(capture: &Capture, scalars: bool) -> Result<Self> {
        let (mut survey, mut lengths) = (Self::default(), BTreeMap::new());
        run_with(capture, Options::default(), &mut |step| {
            let wave = (step.group, step.wave_index);
            survey.repeats_entry |= step.offset == 0 && lengths.contains_key(&wave);
            let length = lengths.entry(wave).or_insert(0);
            *length += probe::results(step.inst, capture.isa, step.wave.size, scalars).len() as u64;
            survey.longest_log = survey.longest_log.max(*length);
            survey.code.insert(step.offset, *step.inst);
            for operand in step.inst.src.into_iter().chain([step.inst.dst]) {
                if let Operand::Vgpr(index) = operand {
                    survey.highest_vgpr = survey.highest_vgpr.max(index);
                }
            }
        })?;
        Ok(survey)
    }
}
