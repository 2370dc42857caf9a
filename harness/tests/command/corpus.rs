//! The captures in `passing.txt` keep passing.
//!
//! To renew the list, in `shaders-corpus/captures`: `gcn2vk run --validate * | sed -n 's/^pass  //p'`.

use emu_shader::{Host, Options, Translator};
use gcn2vk::translation::GuestState;
use gcn2vk_capture::Capture;

use crate::{Workspace, bundled};

fn listed() -> Vec<&'static str> {
    include_str!("../passing.txt").lines().collect()
}

#[test]
fn the_listed_captures_pass_without_a_validation_message() {
    let workspace = Workspace::with(&[]);
    let jobs = std::thread::available_parallelism().unwrap().to_string();
    let mut command = workspace.command(["run", "--validate", "--jobs", &jobs]);
    let output = command.args(listed().into_iter().map(bundled)).output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    let (passed, rest): (Vec<_>, Vec<_>) = stdout.lines().partition(|line| line.starts_with("pass "));
    assert!(output.status.success(), "{}\n{}", rest.join("\n"), String::from_utf8_lossy(&output.stderr));
    assert_eq!(passed.len(), listed().len());
}

/// The validation layer has checked the modules for this machine's device. These are for a desktop GPU.
#[test]
fn their_modules_for_a_desktop_gpu_are_valid_and_disassemble() {
    let folder = tempfile::tempdir().unwrap();
    let mut translator = Translator::new();
    for name in listed() {
        let state = GuestState::new(&Capture::load(bundled(name)).unwrap());
        let shaders = state.translate(&mut translator, &Host::desktop(32), &Options::default());
        let shaders = shaders.unwrap_or_else(|error| panic!("{name}: {error}"));
        for module in shaders.iter().flat_map(|shader| &shader.modules) {
            emu_spirv_check::assert_disassembles_like_spirv_dis(&module.words);
            let file = format!("{}.{:?}.spv", name.replace('/', "."), module.stage);
            std::fs::write(folder.path().join(file), bytemuck::cast_slice(&module.words)).unwrap();
        }
    }
    let options = ["--target-env", "vulkan1.3", "--scalar-block-layout"];
    let output = std::process::Command::new("spirv-val").args(options).arg(folder.path()).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    assert!(output.status.success(), "{stdout}{stderr}");
}
