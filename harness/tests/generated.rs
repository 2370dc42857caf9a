//! Generated programs give the interpreter's bytes on the GPU, in every wave form.

use std::collections::BTreeSet;

use emu_shader::{Host, Options, Translator, WaveForm};
use gcn2vk::emulator::{Emulator, Translation};
use gcn2vk::translation::GuestState;
use gcn2vk_capture::{Capture, find};
use gcn2vk_generator::Program;

/// Runs each capture with undefined values poisoned, in its cheapest form and in each dearer one.
fn forms_that_agree(captures: impl Iterator<Item = (String, Capture)>) -> BTreeSet<WaveForm> {
    let emulator = Emulator::validating().unwrap();
    let (mut seen, mut failures) = (BTreeSet::new(), Vec::new());
    for (name, capture) in captures {
        let mut last = None;
        for least_form in [WaveForm::Lane, WaveForm::Subgroup, WaveForm::Folded] {
            if last >= Some(least_form) {
                continue;
            }
            let translation =
                Translation { options: Options { least_form, poison: true, ..Options::default() }, host: None };
            let outcome = emulator.run_with(&capture, &translation).unwrap_or_else(|error| panic!("{name}: {error}"));
            let form = outcome.shaders[0].modules[0].form;
            assert!(form >= least_form, "{name} is in {form:?} form");
            failures.extend(outcome.check(&capture).err().map(|mismatch| format!("{name}, {form:?}: {mismatch}")));
            seen.insert(form);
            last = Some(form);
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
    seen
}

#[test]
fn seeded_programs_agree_in_every_form() {
    let programs = (0..30).map(Program::generate).map(|program| (program.name(), program.capture().unwrap()));
    let forms = forms_that_agree(programs);
    assert!(forms.contains(&WaveForm::Lane) && forms.contains(&WaveForm::Folded), "{forms:?}");
}

#[test]
fn programs_that_once_failed_agree_in_every_form() {
    let paths = find(concat!(env!("CARGO_MANIFEST_DIR"), "/../shaders-corpus/captures/generated")).unwrap();
    let forms = forms_that_agree(paths.iter().map(|path| (path.display().to_string(), Capture::load(path).unwrap())));
    assert!(forms.contains(&WaveForm::Folded));
}

#[test]
fn compiled_reductions_and_scans_become_those_of_the_host() {
    let paths = find(concat!(env!("CARGO_MANIFEST_DIR"), "/../shaders-corpus/captures/compute")).unwrap();
    let scans = Vec::from_iter(paths.iter().filter(|path| path.file_stem().is_some_and(|stem| stem == "wave_scans")));
    assert_eq!(scans.len(), 6);
    for path in scans {
        let state = GuestState::new(&Capture::load(path).unwrap());
        for subgroup_arithmetic in [true, false] {
            let host = Host { subgroup_arithmetic, ..Host::desktop(32) };
            let shaders = state.translate(&mut Translator::new(), &host, &Options::default()).unwrap();
            let text = emu_shader::spirv::disassemble(&shaders[0].modules[0].words).unwrap();
            for op in ["IAdd", "IMul", "SMax", "UMin", "BitwiseAnd", "BitwiseOr", "BitwiseXor"] {
                assert_eq!(text.contains(&format!("OpGroupNonUniform{op} ")), subgroup_arithmetic, "{op} in {path:?}");
            }
        }
    }
}
