//! Opcode tables, decoder and disassembler for GCN 2 and RDNA 2 machine code.

mod decode;
mod encode;
mod inst;
mod lookup;
mod op;
mod operand;
mod table;
mod target;
mod text;

pub use decode::{DecodeError, DecodeErrorKind, MAX_LENGTH, decode, decode_into, instructions, length};
pub use encode::{EncodeError, encode};
pub use inst::*;
pub use op::{Comparison, Condition, Family, ImageKind, ImageOp, NumberKind, Signature};
pub use operand::{Widths, constant};
pub use table::Op;
pub use target::{Isa, UnknownIsa, WaveSize};
pub use text::{Listing, Style};
