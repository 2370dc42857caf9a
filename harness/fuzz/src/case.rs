//! A draw or dispatch as a fuzzer's input: the registers, and the memory that its translation reads.

use std::collections::BTreeMap;
use std::path::Path;

use emu_gpu::cache::{self, Cache};
use emu_gpu::record::{Snapshot, describe};
use emu_guest::{Stage, reg};
use emu_shader::isa::Isa;
use emu_shader::{Host, Options, Part, Translator};
use fastrand::Rng;
use gcn2vk::memory::Memory;
use gcn2vk::translation::GuestState;
use gcn2vk_capture::{Capture, Command, Region};
use libfuzzer_sys::fuzzer_mutate;
use serde::{Deserialize, Serialize};

use crate::change;

/// Larger cases take so long that they find less.
const SEED_BYTES: usize = 8000;

/// Guest state, and the host to translate it for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Case {
    /// The instruction set.
    pub isa: Isa,
    /// The one part that is translated.
    pub part: Part,
    /// Seeds the choice of a host and options.
    pub setting: u64,
    /// The registers that the first translation read or that were not 0, and those changed since.
    pub registers: BTreeMap<u32, u32>,
    /// The bytes at each address.
    pub memory: Vec<(u64, Vec<u8>)>,
}

impl Case {
    /// The parts of the bundled captures that are small.
    pub fn bundled() -> Vec<Self> {
        let (mut translator, mut cases) = (Translator::new(), Vec::new());
        for folder in crate::captures() {
            let state = GuestState::new(&Capture::load(folder).unwrap());
            let shaders = state.translate(&mut translator, &Host::desktop(32), &Options::default());
            for shader in shaders.iter().flatten() {
                let cache = Cache::in_memory(Default::default());
                let keys = Vec::from_iter(describe(&state.guest(), &[shader]).iter().map(|it| cache.put_record(it)));
                let read = shader.plan.registers().map(|offset| (offset, state.registers.get(offset)));
                cases.push(Self {
                    isa: state.isa,
                    part: shader.part,
                    setting: cases.len() as u64,
                    registers: state.registers.iter().chain(read).collect(),
                    memory: Snapshot::load(&cache, keys[keys.len() - 1]).unwrap().memory,
                });
            }
        }
        cases.retain(|case| case.to_bytes().len() <= SEED_BYTES);
        cases
    }

    /// None unless the bytes are a case whose memory is in order and within 48 bits.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let case: Self = cache::decode(bytes)?;
        let follows = |end, (address, bytes): &(u64, Vec<u8>)| {
            (end..1 << 48).contains(address).then(|| address + bytes.len() as u64)
        };
        case.memory.iter().try_fold(0, follows).map(|_| case)
    }

    /// What [`Self::from_bytes`] reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        cache::encode(self)
    }

    /// The host and the options.
    pub fn setting(&self) -> (Host, Options) {
        let rng = &mut Rng::with_seed(self.setting);
        (change::host(rng), change::options(rng))
    }

    /// The state, as the translator takes it.
    pub fn state(&self) -> GuestState {
        let region = |(address, bytes): &(u64, Vec<u8>)| Region { address: *address, bytes: bytes.clone() };
        GuestState {
            isa: self.isa,
            registers: self.registers.iter().map(|(&offset, &value)| (offset, value)).collect(),
            memory: Memory::new(&Vec::from_iter(self.memory.iter().map(region))),
            parts: match self.part {
                Part::Compute => &[Part::Compute],
                Part::Geometry => &[Part::Geometry],
                Part::Pixel => &[Part::Pixel],
            },
        }
    }

    /// With `SAVE_IN` set, saves the case there as a capture, and prints its setting.
    pub fn save(&self, name: &str) {
        let Some(folder) = std::env::var_os("SAVE_IN") else { return };
        let state = self.state();
        let get = |offset| state.registers.get(offset);
        let command = match self.part {
            Part::Compute => Command::Dispatch {
                groups: [0, 1, 2].map(|axis| get(reg::COMPUTE_DIM_X + axis)),
                initiator: get(reg::COMPUTE_DISPATCH_INITIATOR),
                indirect: None,
            },
            _ => Command::Draw {
                count: get(reg::VGT_NUM_INDICES),
                instances: get(reg::VGT_NUM_INSTANCES),
                index: None,
                indirect: None,
            },
        };
        let (origin, images, expect) = (format!("{:?} {:?}", self.part, self.setting()), Vec::new(), Vec::new());
        eprintln!("{name}: {origin}");
        let (registers, memory) = (self.registers.clone(), state.memory.regions().to_vec());
        let capture = Capture { isa: self.isa, origin, registers, command, memory, images, expect };
        capture.save(Path::new(&folder).join(name)).unwrap();
    }

    /// Makes one random change. `change_bytes` is the fuzzer's own, which knows the values that the code compares with.
    fn change(&mut self, rng: &mut Rng, change_bytes: impl FnOnce(&mut [u8])) {
        let register = rng.choice(self.registers.keys()).copied().unwrap_or(Stage::Cs.pgm_lo());
        let dwords = rng.choice(&mut self.memory).map_or(&mut [][..], |(_, bytes)| bytes.as_chunks_mut::<4>().0);
        let first = rng.usize(..dwords.len().max(1));
        match rng.u32(..32) {
            0 => self.isa = rng.choice(Isa::ALL).unwrap(),
            1..4 => self.setting = rng.u64(..),
            4..10 => {
                let near = if rng.u32(..4) == 0 { rng.i32(-4..5) } else { 0 };
                let value = self.registers.entry(register.wrapping_add_signed(near)).or_default();
                *value = change::changed_word(rng, *value);
            }
            10..14 if first < dwords.len() => {
                dwords[first] = change::changed_word(rng, u32::from_le_bytes(dwords[first])).to_le_bytes();
            }
            14..16 if first < dwords.len() => {
                let end = dwords.len().min(first + rng.usize(1..8));
                change_bytes(dwords[first..end].as_flattened_mut());
            }
            _ => {
                let mut state = self.state();
                let programs = state.programs().into_iter().filter(|program| Part::of(program.stage) == self.part);
                if let Some(program) = rng.choice(Vec::from_iter(programs)) {
                    change::change_code(rng, &mut state, program);
                    self.memory = state.memory.regions().iter().map(|it| (it.address, it.bytes.clone())).collect();
                }
            }
        }
    }
}

/// Changes the case in the first `size` bytes of `input`, and gives its new size, which is at most `room`.
pub fn mutate(input: &mut [u8], size: usize, room: usize, seed: u32) -> usize {
    let Some(mut case) = Case::from_bytes(&input[..size]) else { return fuzzer_mutate(input, size, room) };
    let rng = &mut Rng::with_seed(seed.into());
    for _ in 0..1 << rng.u32(..3) {
        case.change(rng, |bytes| _ = fuzzer_mutate(bytes, bytes.len(), bytes.len()));
    }
    let bytes = case.to_bytes();
    input[..room].get_mut(..bytes.len()).map(|start| start.copy_from_slice(&bytes)).map_or(size, |()| bytes.len())
}
