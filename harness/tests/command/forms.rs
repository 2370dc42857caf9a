//! Waves take the cheapest exact form, and give the same results on any subgroup size.

use emu_shader::{Host, Options, Translator, WaveForm};
use gcn2vk::translation::GuestState;
use gcn2vk_capture::{Capture, find};

use crate::{Workspace, bundled};

/// The compute scenes that may miss lane form, with the start of the instruction that they must name.
const EXCEPTIONS: [(&str, &str); 8] = [
    // The source has subgroup operations.
    ("wave_", ""),
    ("mip_downsample", ""),
    // LDS atomics return in the order of a loop's rounds, which lanes leave at different times.
    ("tiled_lighting", "ds_"),
    ("lds_atomics", "ds_"),
    // One lane does an atomic for its whole wave, whose lanes then get consecutive results.
    ("hiz_culling", "s_bcnt1"),
    ("hiz_culling", "v_mbcnt"),
    ("particle_simulate", "s_bcnt1"),
    ("particle_simulate", "v_mbcnt"),
];

#[test]
fn compute_scenes_are_in_lane_form_or_name_the_reason() {
    let mut translator = Translator::new();
    for path in find(bundled("compute")).unwrap() {
        let name = path.file_name().unwrap().to_string_lossy();
        let state = GuestState::new(&Capture::load(&path).unwrap());
        let shaders = state.translate(&mut translator, &Host::desktop(32), &Options::default()).unwrap();
        let module = &shaders[0].modules[0];
        if module.form != WaveForm::Lane {
            let (_, reason) = module.form_reason.as_ref().unwrap();
            let expected =
                |(scene, instruction): (&str, &str)| name.starts_with(scene) && reason.starts_with(instruction);
            assert!(EXCEPTIONS.into_iter().any(expected), "{name}: {reason}");
        }
    }
}

#[test]
fn tiles_filled_by_rows_and_loops_with_counters_of_the_wave_are_in_lane_form() {
    let mut paths = find(bundled("mixed")).unwrap();
    paths.retain(|path| path.file_stem().is_some_and(|scene| scene == "apron_tiles" || scene == "marching_hits"));
    assert_eq!(paths.len(), 12);
    for path in paths {
        let state = GuestState::new(&Capture::load(&path).unwrap());
        let shaders = state.translate(&mut Translator::new(), &Host::desktop(32), &Options::default()).unwrap();
        assert_eq!(shaders[0].modules[0].form_reason, None, "{}", path.display());
    }
}

#[test]
fn lane_operations_and_lds_pass_on_narrow_and_wide_subgroups() {
    let cases = [
        "compute/wave_ballot.gfx7-aco",
        "compute/wave_scans.gfx10-aco-w64",
        "compute/wave_shuffles.gfx10-llvm-w32",
        "compute/lds_atomics.gfx7-llvm",
        "compute/bitonic_sort.gfx10-aco-w64",
        "field/lds-unequal-waves.gfx7",
        "field/lds-without-barrier.gfx10-w64",
        "field/masks-parked-in-vgpr.gfx7",
        "field/one-atomic-a-wave.gfx10-w64",
        "field/whole-wave-branches.gfx10-w32",
    ];
    let workspace = Workspace::with(&[]);
    for bits in ["128", "512"] {
        let mut command = workspace.command(["run", "--validate", "--poison"]);
        // lavapipe's own cache does not tell widths apart.
        command.env("LP_NATIVE_VECTOR_WIDTH", bits).env("MESA_SHADER_CACHE_DISABLE", "true");
        let output = command.args(cases.map(bundled)).output().unwrap();
        assert!(output.status.success(), "{bits}: {}", String::from_utf8_lossy(&output.stdout));
    }
}
