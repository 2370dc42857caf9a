//! Generates compute shaders that no compiler would write, and shrinks those that show a fault.
//!
//! A program uses masks as data, moves values between lanes under divergent flow, lets scalars leave masked regions,
//! and jumps into the middle of loops. It still has one right result: it ends, reads nothing undefined, and has no
//! race. The interpreter supplies that result.

mod builder;
mod capture;
mod flow;
mod frame;
mod layout;
mod reduction;
mod statements;
mod tree;

use emu_isa::{Isa, WaveSize};

use builder::{Builder, Scope};
use tree::Node;

/// A fault of the generator itself.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It made an instruction that does not exist.
    #[error(transparent)]
    Encode(#[from] emu_isa::EncodeError),
    /// It made a program that does not run.
    #[error(transparent)]
    Run(#[from] gcn2vk_interpreter::Error),
}

/// What a program may do. Each seed allows a few of these, so that most programs are nearly ordinary.
#[derive(Clone, Copy, Debug)]
struct Freedoms {
    /// Masks live on in registers and are combined.
    masks: bool,
    /// Masks are read and written as numbers.
    masks_as_data: bool,
    /// Scalars change inside masked regions.
    scalar_leaks: bool,
    lane_operations: bool,
    /// EXEC is set outside any region's discipline.
    sets_exec: bool,
    /// Multi-level exits, irreducible loops, far jumps and calls.
    jumps: bool,
    lds: bool,
    barriers: bool,
}

/// The machine and the dispatch that a program is written for.
#[derive(Clone, Copy, Debug)]
struct Setting {
    seed: u64,
    isa: Isa,
    wave: WaveSize,
    threads: u32,
    groups: u32,
    freedoms: Freedoms,
}

impl Setting {
    /// The threads of a workgroup, counting the lanes that its last wave lacks.
    fn slots(&self) -> u32 {
        self.threads.next_multiple_of(self.wave.lanes())
    }

    /// Whether the program can see lanes that were not launched, and so must give them values.
    fn sees_absent_lanes(&self) -> bool {
        let Freedoms { lane_operations, sets_exec, lds, barriers, .. } = self.freedoms;
        self.threads != self.slots() && (lane_operations || sets_exec || lds || barriers)
    }
}

/// A generated program.
#[derive(Clone, Debug)]
pub struct Program {
    setting: Setting,
    body: Vec<Node>,
    /// Stores of the registers that the body leaves.
    results: Vec<Node>,
}

impl Program {
    /// The program of a seed. Seeds take turns at gfx7, gfx10.3 wave32 and gfx10.3 wave64.
    pub fn generate(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let machines = [(Isa::Gfx7, WaveSize::W64), (Isa::Gfx10_3, WaveSize::W32), (Isa::Gfx10_3, WaveSize::W64)];
        let (isa, wave) = machines[(seed % 3) as usize];
        let odds = rng.u32(2..8);
        let [masks, masks_as_data, scalar_leaks, lane_operations, sets_exec, jumps, lds, barriers] =
            [(); 8].map(|()| rng.u32(..odds) == 0);
        let freedoms =
            Freedoms { masks, masks_as_data, scalar_leaks, lane_operations, sets_exec, jumps, lds, barriers };
        let threads = wave.lanes() * rng.u32(1..=3) - if rng.u32(..4) == 0 { rng.u32(1..wave.lanes()) } else { 0 };
        let setting = Setting { seed, isa, wave, threads, groups: rng.u32(1..=2), freedoms };
        let mut builder = Builder::new(setting, rng);
        let mut body = Vec::new();
        while builder.budget > 0 {
            body.extend(builder.block(&Scope::top()));
        }
        Self { setting, body, results: builder.results() }
    }

    /// A name for its folder, such as `generated_0007.gfx10-w32`.
    pub fn name(&self) -> String {
        let Setting { seed, isa, wave, .. } = self.setting;
        let machine = if isa.is_rdna() { format!("gfx10-w{}", wave.lanes()) } else { "gfx7".into() };
        format!("generated_{seed:04}.{machine}")
    }

    /// The smallest program found, by leaving things out, for which `fails` still holds.
    pub fn shrink(mut self, mut fails: impl FnMut(&Self) -> bool) -> Self {
        let (mut next, mut untried) = (0, usize::MAX);
        loop {
            // Going on from the last success spares the many attempts before it that would fail again.
            let mut candidates = self.simplifications();
            untried = untried.min(candidates.len());
            if untried == 0 {
                return self;
            }
            next %= candidates.len();
            let candidate = candidates.swap_remove(next);
            if fails(&candidate) {
                (self, untried) = (candidate, usize::MAX);
            } else {
                (next, untried) = (next + 1, untried - 1);
            }
        }
    }

    fn simplifications(&self) -> Vec<Self> {
        let Setting { threads, groups, wave, .. } = self.setting;
        let mut found = Vec::new();
        found.extend(tree::simplifications(&self.results).into_iter().map(|results| Self { results, ..self.clone() }));
        found.extend(tree::simplifications(&self.body).into_iter().map(|body| Self { body, ..self.clone() }));
        // An exchange between waves names slots of the whole workgroup, so those programs keep their waves.
        let fewest = if self.setting.freedoms.barriers { self.setting.slots() } else { wave.lanes() };
        for (fewer_threads, fewer_groups) in [(threads, 1), (fewest, groups)] {
            if (fewer_threads, fewer_groups) != (threads, groups) {
                let setting = Setting { threads: fewer_threads, groups: fewer_groups, ..self.setting };
                found.push(Self { setting, ..self.clone() });
            }
        }
        found
    }
}
