//! Builds modules, checks them with SPIRV-Tools and runs them. `docs/spirv.md` holds one example of each feature.

mod disassembly;
mod flow;
mod inference;
mod layout;
mod module;
mod typed;

use emu_spirv::{BuildError, Builder, Exit};

/// The error that a function with this body gives.
fn mistake(body: impl FnOnce(&mut Builder) -> Exit) -> BuildError {
    let mut b = Builder::new();
    let void = b.void();
    b.function(void, &[], |b, _| body(b));
    b.try_finish().unwrap_err()
}
