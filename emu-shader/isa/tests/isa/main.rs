//! The decoder, encoder and disassembler against `llvm-mc` 22, the consoles' known encodings, and random words.

mod faults;
mod listing;
mod llvm;
mod random;
mod round_trip;
mod samples;
