//! The bundled captures with random changes, on random hosts. `SEEDS=100..400` tries other seeds.

use std::cell::RefCell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use emu_guest::{GuestMemory, Program, Unreadable};
use emu_shader::isa::{self, Isa, WaveSize};
use emu_shader::{CodeHash, Guest, Host, Options, Translator, WaveForm};
use fastrand::Rng;
use gcn2vk::memory::Memory;
use gcn2vk::translation::GuestState;
use gcn2vk_capture::Capture;

use crate::{Modules, serves, with_peak_bytes};

/// How often a seed changes its capture. Each change that still translates is kept, so the code drifts far.
const STEPS: usize = 24;
const MOST_BYTES: u64 = 64 << 20;

fn host(rng: &mut Rng) -> Host {
    let mut host = Host::desktop(4 << rng.u32(..5));
    host.subgroup_sizes[1] = (host.subgroup_sizes[0] << rng.u32(..3)).min(64);
    host.shared_memory_bytes = [16, 32, 48, 64][rng.usize(..4)] << 10;
    host.push_constant_bytes = 128 << rng.u32(..2);
    host.storage_buffer_alignment = 4 << rng.u32(..7);
    host.uniform_buffer_alignment = 4 << rng.u32(..7);
    // Going through JSON reaches every feature, however many there come to be.
    let (mut fields, odds) = (serde_json::to_value(host).unwrap(), [2, 6, 1000][rng.usize(..3)]);
    for field in fields.as_object_mut().unwrap().values_mut() {
        if let serde_json::Value::Bool(feature) = field {
            *feature ^= rng.u32(..odds) == 0;
        }
    }
    serde_json::from_value(fields).unwrap()
}

fn options(rng: &mut Rng) -> Options {
    let [fuse_mad, debug_info, poison, spreads] = [(); 4].map(|()| rng.u32(..8) == 0);
    let least_form = if spreads { [WaveForm::Subgroup, WaveForm::Folded][rng.usize(..2)] } else { WaveForm::Lane };
    Options { fuse_mad, debug_info, poison, least_form, ..Options::default() }
}

/// A word with a bit or a field changed, or an extreme one.
fn changed_word(rng: &mut Rng, word: u32) -> u32 {
    match rng.u32(..8) {
        0 => [0, u32::MAX, 1 << 31, rng.u32(..)][rng.usize(..4)],
        1 => word | 0xff << rng.u32(..32),
        2 => word & !(0xff << rng.u32(..32)),
        3 | 4 => word ^ rng.u32(1..64) << rng.u32(..32),
        _ => word ^ 1 << rng.u32(..32),
    }
}

/// The first words from `make` that are an instruction of at most `room` dwords.
fn valid(isa: Isa, wave: WaveSize, room: usize, mut make: impl FnMut() -> Vec<u32>) -> Vec<u32> {
    let fitting = |words: Vec<u32>| {
        let len = isa::decode(isa, wave, &words).ok()?.len.into();
        (len <= room).then(|| words[..len].to_vec())
    };
    (0..200).map(|_| make()).find_map(fitting).unwrap_or_else(|| vec![S_NOP])
}

const S_NOP: u32 = 0xbf80_0000;

/// Every family of encodings is about as likely, and so are the low registers that the code around uses.
fn random_words(rng: &mut Rng) -> Vec<u32> {
    let family = match rng.u32(..8) {
        0 => rng.u32(..) & 0x7fff_0000,
        1 => [0x7c00_0000, 0x7e00_0000][rng.usize(..2)] | rng.u32(..) & 0x01fe_fe00,
        2 => 0x8000_0000 | rng.u32(..) & 0x3f80_0000,
        3 => 0xbe80_0000 + (rng.u32(..3) << 23) + (rng.u32(..) & 0x003f_7f00),
        _ => 0xc000_0000 | rng.u32(..) & 0x3fff_0000,
    };
    let mut sparse = || rng.u32(..) & rng.u32(..) & [u32::MAX, 0x0f0f_0f0f, 0x041f_ff0f][rng.usize(..3)];
    let mut words = Vec::from_iter((0..isa::MAX_LENGTH).map(|_| sparse()));
    words[0] = family | words[0] & 0xffff;
    words
}

fn change_code(rng: &mut Rng, state: &mut GuestState, program: Program) {
    let (isa, wave) = (state.isa, program.wave);
    let mut code = vec![0; CodeHash::of_program(isa, &state.memory, program.address).1 as usize / 4];
    if code.is_empty() || state.memory.read(program.address, &mut code).is_err() {
        return;
    }
    let next = |&at: &usize| Some(at + isa::length(isa, &code[at..])).filter(|&next| next < code.len());
    let mut starts = Vec::from_iter(std::iter::successors(Some(0), next));
    starts.push(code.len());
    let (kind, first) = (rng.u32(..8), rng.usize(..starts.len() - 1));
    let count = if kind == 0 { rng.usize(2..12) } else { 1 };
    let (mut at, end) = (starts[first], starts[(first + count).min(starts.len() - 1)]);
    while at < end {
        let words = valid(isa, wave, end - at, || match kind {
            0 | 1 => random_words(rng),
            // A branch to another instruction.
            2 => {
                let distance = starts[rng.usize(..starts.len() - 1)].wrapping_sub(at + 1) as u16;
                vec![S_NOP | [2, 4, 5, 6, 7, 8, 9][rng.usize(..7)] << 16 | u32::from(distance)]
            }
            3 => code[starts[rng.usize(..starts.len() - 1)]..].iter().copied().take(isa::MAX_LENGTH).collect(),
            _ if at > starts[first] => vec![S_NOP],
            _ => {
                let (mut words, index) = (code[at..end].to_vec(), rng.usize(..end - at));
                words[index] = changed_word(rng, words[index]);
                words
            }
        });
        code[at..at + words.len()].copy_from_slice(&words);
        at += words.len();
    }
    if rng.u32(..40) == 0 {
        let index = rng.usize(..code.len());
        code[index] = rng.u32(..);
    }
    state.memory.write(program.address, bytemuck::cast_slice(&code)).unwrap();
}

/// Memory that notes the addresses of the dwords that are read.
struct Watched<'a>(&'a Memory, RefCell<Vec<u64>>);

impl GuestMemory for Watched<'_> {
    fn read(&self, address: u64, out: &mut [u32]) -> Result<(), Unreadable> {
        self.0.read(address, out)?;
        self.1.borrow_mut().extend((address..).step_by(4).take(out.len()));
        Ok(())
    }

    fn mapped_len(&self, address: u64) -> u64 {
        self.0.mapped_len(address)
    }
}

/// A capture, with the registers and the dwords of memory that its plans read.
struct Subject {
    state: GuestState,
    registers: Vec<u32>,
    dwords: Vec<u64>,
}

impl Subject {
    fn new(folder: &Path) -> Self {
        let state = GuestState::new(&Capture::load(folder).unwrap());
        let shaders = state.translate(&mut Translator::new(), &Host::desktop(32), &Options::default());
        let watched = Watched(&state.memory, RefCell::default());
        let mut registers = Vec::new();
        for shader in shaders.iter().flatten() {
            assert!(serves(shader, &Guest { memory: &watched, ..state.guest() }), "{}", folder.display());
            registers.extend(shader.plan.registers());
        }
        Self { dwords: watched.1.into_inner(), state, registers }
    }

    fn changed(&self, rng: &mut Rng) -> GuestState {
        let (mut state, programs) = (self.state.clone(), self.state.programs());
        for _ in 0..1 << rng.u32(..4) {
            match (rng.u32(..4), rng.choice(&self.registers), rng.choice(&self.dwords)) {
                (0, Some(&offset), _) => state.registers.set(offset, changed_word(rng, state.registers.get(offset))),
                (1, _, Some(&address)) => {
                    let mut word = [0];
                    state.memory.read(address, &mut word).unwrap();
                    state.memory.write(address, &changed_word(rng, word[0]).to_le_bytes()).unwrap();
                }
                _ => {
                    if let Some(&program) = rng.choice(&programs) {
                        change_code(rng, &mut state, program);
                    }
                }
            }
        }
        state
    }
}

fn seeds() -> Range<u64> {
    let text = std::env::var("SEEDS").unwrap_or("0..24".into());
    let (first, end) = text.split_once("..").expect("SEEDS is a range");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn changed_captures_give_valid_modules_or_an_error() {
    let folders =
        gcn2vk_capture::find(Path::new(env!("CARGO_MANIFEST_DIR")).join("../shaders-corpus/captures")).unwrap();
    let (modules, mut translator) = (Modules::new(), Translator::new());
    let (mut faults, mut translated) = (Vec::new(), 0);
    for seed in seeds() {
        let rng = &mut Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let folder = rng.choice(&folders).unwrap();
        let mut subject = Subject::new(folder);
        for step in 0..STEPS {
            let (state, host, options) = (subject.changed(rng), host(rng), options(rng));
            let name = format!("{seed}.{step}.{}", folder.file_name().unwrap().display());
            println!("{name}");
            let translate = AssertUnwindSafe(|| state.translate(&mut translator, &host, &options));
            let (outcome, reserved) = with_peak_bytes(|| catch_unwind(translate));
            faults.extend((reserved > MOST_BYTES).then(|| format!("{name}: {reserved} bytes")));
            match outcome {
                Ok(Ok(shaders)) => {
                    for shader in &shaders {
                        // spirv-val takes seconds for each of the largest, so it sees only one step in a seed.
                        if step == 0 || shader.modules.iter().all(|module| module.words.len() < 40_000) {
                            modules.add(&name, shader);
                        }
                        faults.extend((!serves(shader, &state.guest())).then(|| format!("{name}: the plan refuses")));
                    }
                    (subject.state, translated) = (state, translated + 1);
                }
                // Whatever the SPIR-V builder objects to is reported in these words.
                Ok(Err(error)) if error.to_string().contains("a module this large") => {
                    faults.push(format!("{name}: {error}"))
                }
                Ok(Err(error)) => println!("  {error}"),
                Err(_) => {
                    faults.push(format!("{name}: a panic"));
                    translator = Translator::new();
                }
            }
        }
    }
    faults.extend(modules.faults());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(translated >= seeds().count() * STEPS / 4, "only {translated} changes translate, which tests too little");
}
