//! The bundled captures with random changes, on random hosts. `SEEDS=100..400` tries other seeds.

use std::cell::RefCell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use emu_guest::{GuestMemory, Unreadable};
use emu_shader::{Guest, Host, Options, Translator};
use fastrand::Rng;
use gcn2vk::memory::Memory;
use gcn2vk::translation::GuestState;
use gcn2vk_capture::Capture;

use crate::change::{change_code, changed_word, host, options};
use crate::{Modules, serves, with_peak_bytes};

/// How often a seed changes its capture. Each change that still translates is kept, so the code drifts far.
const STEPS: usize = 24;
const MOST_BYTES: u64 = 64 << 20;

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
