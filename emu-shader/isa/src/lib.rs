//! Opcode tables, decoder and disassembler for GCN 2 and RDNA 2 machine code.

mod inst;
mod target;

pub use inst::*;
pub use target::{Isa, WaveSize};

/// One operation, whatever its number and encoding in each instruction set.
#[allow(non_camel_case_types)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    s_nop,
}
