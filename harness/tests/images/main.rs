//! Image instructions on the device, against the reference interpreter and against values worked out by hand.

mod descriptors;
#[path = "../device/mod.rs"]
mod device;
mod faults;
mod kernel;
#[path = "../../../emu-shader/isa/tests/isa/llvm.rs"]
#[allow(dead_code)]
mod llvm;
mod opcodes;
mod rays;
mod texture;
