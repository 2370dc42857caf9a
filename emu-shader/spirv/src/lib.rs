//! A fast SPIR-V builder and disassembler.
