//! A capture's guest state, and the shaders that come from it.

use emu_gpu::{Context, Prepared, Wait};
use emu_guest::{Program, Registers, Stage};
use emu_shader::isa::Isa;
use emu_shader::{Error, Guest, Host, Options, Part, Shader, Translator};
use gcn2vk_capture::{Capture, Command, Region};

use crate::memory::{Memory, registers};

const PAGE: u64 = 4096;

/// The guest state at a capture's command.
#[derive(Clone)]
pub struct GuestState {
    /// The instruction set.
    pub isa: Isa,
    /// The registers.
    pub registers: Registers,
    /// The memory.
    pub memory: Memory,
    /// The parts that the command runs.
    pub parts: &'static [Part],
}

impl GuestState {
    /// Copies the state out of a capture.
    pub fn new(capture: &Capture) -> Self {
        let registers = registers(capture);
        let parts: &[_] = match capture.command {
            Command::Dispatch { .. } => &[Part::Compute],
            Command::Draw { .. } if Stage::Ps.is_active(capture.isa, &registers) => &[Part::Geometry, Part::Pixel],
            Command::Draw { .. } => &[Part::Geometry],
        };
        Self { isa: capture.isa, registers, memory: Memory::new(&capture.memory), parts }
    }

    /// The state, as the translator takes it.
    pub fn guest(&self) -> Guest<'_> {
        Guest { isa: self.isa, registers: &self.registers, memory: &self.memory }
    }

    /// The programs that the command runs.
    pub fn programs(&self) -> Vec<Program> {
        match self.parts {
            [Part::Compute] => vec![Program::of_dispatch(self.isa, &self.registers)],
            _ => Program::of_draw(self.isa, &self.registers).collect(),
        }
    }

    /// Runs the programs from copies of their regions, at or above the unmapped address `free`. Gives the next one.
    pub fn move_code(&mut self, mut free: u64) -> u64 {
        for program in self.programs() {
            let Some((index, offset)) = self.memory.locate(program.address) else { continue };
            let Region { address, bytes } = self.memory.regions()[index].clone();
            let address = free.next_multiple_of(PAGE) + address % PAGE;
            free = address + bytes.len() as u64 + PAGE;
            self.memory.map(Region { address, bytes });
            let moved = address + offset as u64;
            self.registers.set(program.pgm_lo, (moved >> 8) as u32);
            self.registers.set(program.pgm_lo + 1, (moved >> 40) as u32);
        }
        free
    }

    /// Asks a context for the command's pipeline and bindings.
    #[inline]
    pub fn prepare<'a>(&self, context: &'a mut Context, wait: Wait) -> Result<Prepared<'a>, emu_gpu::Error> {
        match self.parts {
            [Part::Compute] => context.dispatch(&self.registers, &self.memory, wait),
            _ => context.draw(&self.registers, &self.memory, wait),
        }
    }

    /// Translates every part.
    pub fn translate(&self, translator: &mut Translator, host: &Host, options: &Options) -> Result<Vec<Shader>, Error> {
        self.parts.iter().map(|&part| translator.translate(part, &self.guest(), host, options)).collect()
    }
}
