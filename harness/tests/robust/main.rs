//! Damaged, random and very large shaders give valid SPIR-V or a typed error.

mod change;
mod changed;
mod found;
mod large;
mod limits;
mod pieces;
mod program;

use std::process::Command;

use emu_shader::{Guest, Outcome, Shader};
use tempfile::TempDir;

/// Modules that wait for one call of `spirv-val`.
struct Modules(TempDir);

impl Modules {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn add(&self, name: &str, shader: &Shader) {
        for module in &shader.modules {
            let path = self.0.path().join(format!("{name}.{:?}.spv", module.stage));
            std::fs::write(path, bytemuck::cast_slice(&module.words)).unwrap();
        }
    }

    /// What `spirv-val` objects to. The modules are kept if there is anything.
    fn faults(self) -> Option<String> {
        let options = ["--target-env", "vulkan1.3", "--scalar-block-layout"];
        let output = Command::new("spirv-val").args(options).arg(self.0.path()).output().expect("spirv-val runs");
        let message = String::from_utf8_lossy(&output.stderr);
        (!output.status.success()).then(|| format!("{message}\nThe modules are in {}", self.0.keep().display()))
    }
}

/// Whether a shader's plan accepts a state.
fn serves(shader: &Shader, guest: &Guest<'_>) -> bool {
    shader.plan.run(guest, &mut vec![0; shader.plan.slots()]) == Outcome::Match
}

/// The result of `work`, and the most that it had allocated at one time.
fn with_peak_bytes<T>(work: impl FnOnce() -> T) -> (T, u64) {
    let mut result = None;
    let peak = allocation_counter::measure(|| result = Some(work())).bytes_max;
    (result.unwrap(), peak)
}
