//! Many captures as the draws of one game.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use emu_gpu::{Context, Error, Prepared, Service, Wait};
use emu_shader::isa::Isa;

use crate::commands::{describe, find_cases, load_case};
use crate::translation::GuestState;

/// Above all that the recorder maps.
const CODE_BASE: u64 = 0x80_0000_0000;

/// Draws whose code lies at different addresses, so that one service can hold them all.
pub(super) struct Game {
    pub names: Vec<String>,
    pub draws: Vec<GuestState>,
    /// No capture was refused.
    pub complete: bool,
}

impl Game {
    /// Loads the captures below `paths`, and reports and leaves out those that `accept` refuses.
    pub fn load(paths: &[PathBuf], mut accept: impl FnMut(&GuestState) -> Result<()>) -> Result<Self> {
        let mut game = Self { names: Vec::new(), draws: Vec::new(), complete: true };
        let mut free = CODE_BASE;
        for path in find_cases(paths) {
            let loaded = load_case(&path).map_err(Into::into).and_then(|capture| {
                let mut state = GuestState::new(&capture);
                free = state.move_code(free);
                accept(&state).map(|()| state)
            });
            match loaded {
                Ok(state) => {
                    game.names.push(path.display().to_string());
                    game.draws.push(state);
                }
                Err(error) => {
                    game.complete = false;
                    eprintln!("error: {}: {}", path.display(), describe(&error));
                }
            }
        }
        ensure!(!game.draws.is_empty(), "no capture can be measured");
        Ok(game)
    }
}

/// One thread's contexts, one for each instruction set.
pub(super) struct Processor([Context; 4]);

impl Processor {
    pub fn new(service: &Service) -> Self {
        Self([Isa::Gfx7, Isa::Neo, Isa::Gfx10_3, Isa::Ps5].map(|isa| service.context(isa)))
    }

    /// Asks for a command's pipeline, state and bindings.
    #[inline]
    pub fn prepare(&mut self, state: &GuestState, wait: Wait) -> Result<(), Error> {
        let prepared: Prepared<'_> = state.prepare(&mut self.0[state.isa as usize], wait)?;
        std::hint::black_box((
            prepared.pipeline(),
            prepared.state(),
            prepared.buffers(),
            prepared.images(),
            prepared.samplers(),
        ));
        Ok(())
    }
}
