//! Launches the waves of a dispatch and takes turns among those of a workgroup.

use std::collections::HashMap;

use emu_isa::{Fields, Inst, Operand, WaveSize, sreg};
use gcn2vk_capture::{Capture, Command, Image, Region};

use crate::control::{self, Status};
use crate::float::Mode;
use crate::memory::{self, Memory};
use crate::{Error, Fault, Wave, field, image, ones, scalar, vector};

/// How many instructions [`run`] lets one workgroup execute.
pub const STEP_LIMIT: u64 = 1 << 24;
/// The most waves that a dispatch may have.
pub const MAX_WAVES: u32 = 1 << 22;
/// Waves take turns, so that one may wait in a loop for another.
const TURN: usize = 4096;

const COMPUTE_START_X: u32 = 0x2e04;
const COMPUTE_NUM_THREAD_X: u32 = 0x2e07;
const COMPUTE_PGM_LO: u32 = 0x2e0c;
const COMPUTE_PGM_RSRC1: u32 = 0x2e12;
const COMPUTE_PGM_RSRC2: u32 = 0x2e13;
const COMPUTE_TMPRING_SIZE: u32 = 0x2e18;
const COMPUTE_PGM_RSRC3: u32 = 0x2e28;
const COMPUTE_USER_DATA_0: u32 = 0x2e40;
const TA_CS_BC_BASE_ADDR: u32 = 0xc380;
/// The capture format's: the user data register that takes an indirect dispatch's dimensions, less 0x2c00.
const DISPATCH_INDIRECT: u32 = 0xc3fe;

const PARTIAL_TG_EN: u32 = 1 << 1;
const FORCE_START_AT_000: u32 = 1 << 2;
const USE_THREAD_DIMENSIONS: u32 = 1 << 5;
const CS_W32_EN: u32 = 1 << 15;

/// What a dispatch leaves behind. Give it to [`Capture::check`].
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Guest memory, in the capture's order.
    pub memory: Vec<Region>,
    /// The images, in the capture's order.
    pub images: Vec<Image>,
    /// The instructions executed, summed over all waves.
    pub steps: u64,
    /// The first address that was accessed but is not in the capture.
    pub first_unmapped: Option<u64>,
}

/// An instruction that has just been executed.
#[derive(Debug)]
pub struct Step<'a> {
    /// The workgroup's id.
    pub group: [u32; 3],
    /// The wave's number in the workgroup.
    pub wave_index: usize,
    /// The instruction's distance in bytes from the start of the shader.
    pub offset: i64,
    /// The instruction.
    pub inst: &'a Inst,
    /// The lanes that were active before it.
    pub exec: u64,
    /// The registers after it.
    pub wave: &'a Wave,
}

/// How to run a dispatch.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How many instructions one workgroup may execute.
    pub step_limit: u64,
    /// Runs workgroups and waves last first, and starts registers and LDS as junk. A result that changes with this
    /// depends on a race or on something undefined.
    pub contrary: bool,
}

impl Options {
    fn order(self, count: usize) -> impl Iterator<Item = usize> {
        (0..count).map(move |index| if self.contrary { count - 1 - index } else { index })
    }

    /// Every byte of what is undefined.
    fn junk(self) -> u8 {
        if self.contrary { 0xa5 } else { 0 }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self { step_limit: STEP_LIMIT, contrary: false }
    }
}

/// Runs a capture's dispatch.
pub fn run(capture: &Capture) -> Result<Outcome, Error> {
    run_observed(capture, STEP_LIMIT, &mut |_| {})
}

/// Runs a capture's dispatch, with at most `step_limit` instructions a workgroup, and shows each to `observer`.
pub fn run_observed(capture: &Capture, step_limit: u64, observer: &mut dyn FnMut(&Step)) -> Result<Outcome, Error> {
    run_with(capture, Options { step_limit, ..Options::default() }, observer)
}

/// Runs a capture's dispatch, and shows each instruction to `observer`.
pub fn run_with(capture: &Capture, options: Options, observer: &mut dyn FnMut(&Step)) -> Result<Outcome, Error> {
    capture.validate()?;
    let launch = Launch::new(capture)?;
    let memory = Memory::new(capture, address(capture, TA_CS_BC_BASE_ADDR));
    let mut machine = Machine { memory, decoded: HashMap::new(), steps: 0, options, observer };
    let [width, height, _] = launch.groups.clone().map(|range| range.len() as u32);
    for number in options.order(launch.group_count) {
        let steps = [number as u32 % width, number as u32 / width % height, number as u32 / width / height];
        machine.run_group(&launch, [0, 1, 2].map(|axis| launch.groups[axis].start + steps[axis]))?;
    }
    let Memory { regions, images, first_unmapped, .. } = machine.memory;
    Ok(Outcome { memory: regions, images, steps: machine.steps, first_unmapped: first_unmapped.get() })
}

/// The address in a pair of registers that count 256 bytes.
fn address(capture: &Capture, low: u32) -> u64 {
    u64::from(capture.register(low + 1) & 0xff) << 40 | u64::from(capture.register(low)) << 8
}

/// What the registers say about the waves to start.
struct Launch<'a> {
    capture: &'a Capture,
    entry: u64,
    size: WaveSize,
    groups: [std::ops::Range<u32>; 3],
    group_count: usize,
    threads: [u32; 3],
    /// The threads of the last workgroup along each axis.
    last_threads: [u32; 3],
}

impl<'a> Launch<'a> {
    fn user_data(&self, slot: u32) -> u32 {
        let (capture, offset) = (self.capture, COMPUTE_USER_DATA_0 + slot);
        let axis = offset.wrapping_sub(0x2c00 + field(capture.register(DISPATCH_INDIRECT), 0, 10));
        match capture.command {
            Command::Dispatch { indirect: Some(_), .. } if axis < 3 => capture.dimensions()[axis as usize],
            _ => capture.register(offset),
        }
    }

    fn new(capture: &'a Capture) -> Result<Self, Error> {
        let Command::Dispatch { initiator, .. } = capture.command else { return Err(Error::NotADispatch) };
        let mut ends = capture.dimensions();
        let by_axis = |first: u32| [0, 1, 2].map(|axis| capture.register(first + axis));
        let threads = by_axis(COMPUTE_NUM_THREAD_X).map(|value| (value & 0xffff).max(1));
        let mut last_threads = threads;
        for axis in 0..3 {
            let mut partial =
                if initiator & PARTIAL_TG_EN != 0 { by_axis(COMPUTE_NUM_THREAD_X)[axis] >> 16 } else { 0 };
            if initiator & USE_THREAD_DIMENSIONS != 0 {
                (ends[axis], partial) = (ends[axis].div_ceil(threads[axis]), ends[axis] % threads[axis]);
            }
            if partial != 0 {
                last_threads[axis] = partial.min(threads[axis]);
            }
        }
        let thread_count: u128 = threads.map(u128::from).iter().product();
        if thread_count > 1024 {
            return Err(Error::GroupSize(threads));
        }
        let starts = if initiator & FORCE_START_AT_000 != 0 { [0; 3] } else { by_axis(COMPUTE_START_X) };
        let groups = [0, 1, 2].map(|axis| starts[axis]..ends[axis]);
        let size = if capture.isa.is_rdna() && initiator & CS_W32_EN != 0 { WaveSize::W32 } else { WaveSize::W64 };
        let group_count: u128 = groups.iter().map(|range| range.len() as u128).product();
        let waves = group_count * thread_count.div_ceil(size.lanes().into());
        if waves > MAX_WAVES.into() {
            return Err(Error::TooManyWaves(waves));
        }
        Ok(Self {
            capture,
            entry: address(capture, COMPUTE_PGM_LO),
            size,
            groups,
            group_count: group_count as usize,
            threads,
            last_threads,
        })
    }

    fn lds_bytes(&self) -> usize {
        (field(self.capture.register(COMPUTE_PGM_RSRC2), 15, 9) as usize * 512).min(1 << 16)
    }

    fn waves(&self, group: [u32; 3], junk: u8) -> Vec<Wave> {
        let register = |offset| self.capture.register(offset);
        let (rsrc1, rsrc2, isa) = (register(COMPUTE_PGM_RSRC1), register(COMPUTE_PGM_RSRC2), self.capture.isa);
        let overflow = if isa.is_rdna() { field(rsrc1, 26, 1) * Mode::FP16_OVERFLOW } else { 0 };
        let flags = (field(rsrc1, 21, 1) * Mode::DX10_CLAMP) | (field(rsrc1, 23, 1) * Mode::IEEE);
        let mode = Mode(field(rsrc1, 12, 8) | flags | overflow);
        let [width, height, depth] = [0, 1, 2].map(|axis| {
            if group[axis] + 1 == self.groups[axis].end { self.last_threads[axis] } else { self.threads[axis] }
        });
        let (threads, lanes) = (width * height * depth, self.size.lanes());
        let count = threads.div_ceil(lanes);
        let launch_wave = |index: u32| {
            let mut wave = Wave::new(isa, self.size, self.entry, mode, junk);
            if isa.is_rdna() && self.size == WaveSize::W64 {
                let private = 4 * (field(rsrc1, 0, 6) as usize + 1);
                wave.shared_vgprs = private..private + 8 * field(register(COMPUTE_PGM_RSRC3), 0, 4) as usize;
            }
            let user = (0..field(rsrc2, 1, 5).min(16)).map(|slot| self.user_data(slot));
            let number = if isa.is_rdna() { index << 20 } else { 0 };
            let group_size = count | index << 6 | number | u32::from(index == 0) << 31;
            // Workgroups run one after another, so they can all use the first slots of the scratch ring.
            let scratch_offset = index * field(register(COMPUTE_TMPRING_SIZE), 12, 13) * 1024;
            let system = [(7, group[0]), (8, group[1]), (9, group[2]), (10, group_size), (0, scratch_offset)];
            let enabled = system.into_iter().filter(|&(bit, _)| field(rsrc2, bit, 1) != 0).map(|(_, value)| value);
            for (sgpr, value) in user.chain(enabled).enumerate() {
                wave.sgprs[sgpr] = value;
            }
            let live = (threads - index * lanes).min(lanes);
            wave.set_register(Operand::Sgpr(sreg::EXEC_LO), 2, 0, ones(live).into());
            for lane in 0..live {
                let thread = index * lanes + lane;
                let id = [thread % width, thread / width % height, thread / width / height];
                for (vgpr, &value) in id.iter().enumerate().take(field(rsrc2, 11, 2) as usize + 1) {
                    wave.set_vgpr(vgpr, lane as usize, value);
                }
            }
            wave
        };
        (0..count).map(launch_wave).collect()
    }
}

struct Machine<'a> {
    memory: Memory,
    /// By address. Like the hardware's instruction cache, it does not see stores.
    decoded: HashMap<u64, Inst>,
    steps: u64,
    options: Options,
    observer: &'a mut dyn FnMut(&Step),
}

impl Machine<'_> {
    fn run_group(&mut self, launch: &Launch, group: [u32; 3]) -> Result<(), Error> {
        self.memory.lds = vec![self.options.junk(); launch.lds_bytes()];
        let mut waves = launch.waves(group, self.options.junk());
        let mut statuses = vec![Status::Running; waves.len()];
        let first_step = self.steps;
        while statuses.iter().any(|&status| status != Status::Ended) {
            // A barrier waits only for the waves that have not ended.
            let release = !statuses.contains(&Status::Running);
            for wave_index in self.options.order(waves.len()) {
                let (wave, status) = (&mut waves[wave_index], &mut statuses[wave_index]);
                if release && *status == Status::AtBarrier {
                    *status = Status::Running;
                }
                for _ in 0..TURN {
                    if *status != Status::Running {
                        break;
                    }
                    let (offset, exec) = (wave.pc.wrapping_sub(launch.entry) as i64, wave.exec());
                    let stop = |fault| Error::Wave { group, wave: wave_index, offset, fault };
                    if self.steps - first_step >= self.options.step_limit {
                        return Err(stop(Fault::StepLimit(self.options.step_limit)));
                    }
                    let inst = self.fetch(wave).map_err(stop)?;
                    *status = execute(wave, &mut self.memory, &inst).map_err(stop)?;
                    self.steps += 1;
                    (self.observer)(&Step { group, wave_index, offset, inst: &inst, exec, wave });
                }
            }
        }
        Ok(())
    }

    fn fetch(&mut self, wave: &Wave) -> Result<Inst, Fault> {
        let pc = wave.pc;
        if let Some(&inst) = self.decoded.get(&pc) {
            return Ok(inst);
        }
        let bytes = self.memory.rest_of_region(pc).ok_or(Fault::NoCode(pc))?;
        let words =
            Vec::from_iter(bytes.as_chunks().0.iter().take(emu_isa::MAX_LENGTH).map(|&word| u32::from_le_bytes(word)));
        let inst = emu_isa::decode(wave.isa, wave.size, &words)?;
        self.decoded.insert(pc, inst);
        Ok(inst)
    }
}

fn execute(wave: &mut Wave, memory: &mut Memory, inst: &Inst) -> Result<Status, Fault> {
    wave.pc = wave.pc.wrapping_add(4 * u64::from(inst.len));
    wave.clock += 1;
    match inst.fields {
        Fields::Scalar => match control::execute(wave, inst)? {
            Some(status) => return Ok(status),
            None => scalar::execute(wave, inst)?,
        },
        Fields::ScalarMemory(fields) => memory::scalar::execute(wave, memory, inst, fields)?,
        _ if wave.mode.has(Mode::VSKIP) => {}
        Fields::Vector(fields) => vector::execute(wave, &memory.lds, inst, fields)?,
        Fields::Buffer(fields) => memory::buffer::execute(wave, memory, inst, fields)?,
        Fields::Flat(fields) => memory::flat::execute(wave, memory, inst, fields)?,
        Fields::Ds(fields) => memory::ds::execute(wave, memory, inst, fields)?,
        Fields::Image(fields) => image::execute(wave, memory, inst, &fields)?,
        Fields::Interp(_) | Fields::Export(_) => return Err(Fault::instruction(inst)),
    }
    Ok(Status::Running)
}
