//! `run --cache`, `prewarm`, `cache` and the builds at start-up.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use emu_gpu::cache::{Cache, Record, RecordKind};
use emu_gpu::{Config, Wait};
use gcn2vk::emulator::{Device, DeviceOptions};
use gcn2vk::translation::GuestState;
use gcn2vk_capture::Capture;

use crate::{Workspace, break_code};

/// Two dispatches and two draws: six stages. `tests/cache-v1` was made from them.
const CASES: [&str; 4] = [
    "compute/saxpy.gfx7-aco",
    "compute/copy_clear.gfx10-llvm-w32",
    "graphics/textured_triangle.gfx7-llvm",
    "graphics/textured_triangle.gfx10-aco-w64",
];
const STAGES: u64 = 6;

/// A workspace whose cache `c` has been through one run.
fn played() -> Workspace {
    let workspace = Workspace::with(&CASES);
    assert_eq!(workspace.succeeds("run cases --cache c").total("translated"), STAGES);
    workspace
}

#[track_caller]
fn assert_warm(workspace: &Workspace, options: &str) {
    assert_eq!(workspace.succeeds(&format!("run cases {options}")).total("translated"), 0);
}

fn shaders_and_pipelines(workspace: &Workspace, cache: &str) -> (u64, u64) {
    let stats = workspace.succeeds(&format!("cache stats --cache {cache}"));
    (stats.total("shaders"), stats.total("pipelines"))
}

/// Makes a dispatch's record differ, and not its pipeline.
fn change_unused_constant(capture: &mut Capture) {
    capture.registers.insert(emu_guest::reg::COMPUTE_USER_DATA_0 + 15, 7);
}

fn open(workspace: &Workspace) -> Cache {
    Cache::open(&workspace.path("c"), Default::default()).unwrap()
}

#[test]
fn a_second_run_translates_and_records_nothing() {
    let workspace = played();
    workspace.edit("saxpy.gfx7-aco", change_unused_constant);
    assert_warm(&workspace, "--cache c --validate");
    assert_eq!(shaders_and_pipelines(&workspace, "c"), (STAGES, 4));
}

#[test]
fn prewarm_rebuilds_everything_from_guest_records_and_then_has_nothing_to_do() {
    let workspace = played();
    workspace.succeeds("cache trim --cache c --max-bytes 0");
    assert_eq!(workspace.succeeds("prewarm --cache c --shard 1/2").statuses(), ["built"; 2]);
    assert_eq!(workspace.succeeds("prewarm --cache c --jobs 1").statuses(), ["cached", "built", "cached", "built"]);
    assert_warm(&workspace, "--cache c --validate");
    assert_eq!(shaders_and_pipelines(&workspace, "c"), (STAGES, 4));
}

#[test]
fn prewarm_takes_captures() {
    let workspace = Workspace::with(&CASES);
    assert_eq!(workspace.succeeds("prewarm --cache c cases").total("translated"), STAGES);
    assert_warm(&workspace, "--cache c");
    assert_eq!(workspace.succeeds("prewarm --cache c").statuses(), ["cached"; 4]);
}

#[test]
fn prewarm_builds_for_the_features_and_options_that_the_emulator_used() {
    let workspace = Workspace::with(&CASES);
    let options = "--cache c --without float16,pipeline_libraries --poison";
    workspace.succeeds(&format!("run cases {options}"));
    fs::remove_file(workspace.path("c/derived.db")).unwrap();
    assert_eq!(workspace.succeeds("prewarm --cache c").total("translated"), STAGES);
    assert_warm(&workspace, options);
    assert_eq!(workspace.succeeds("run cases --cache c").total("translated"), STAGES);
}

#[test]
#[expect(unsafe_code, reason = "it starts a service as an emulator does")]
fn prewarm_keeps_to_the_limit_that_the_emulator_set() {
    let workspace = Workspace::with(&CASES);
    let options = emu_gpu::cache::Options { derived_limit: 1, ..Default::default() };
    let cache = Some(Arc::new(Cache::open(&workspace.path("c"), options).unwrap()));
    let device = Device::open(&DeviceOptions::default()).unwrap();
    // SAFETY: the service is dropped at once.
    unsafe { device.start_service(Config { cache, ..Config::new(device.features) }) }.unwrap();
    assert_eq!(workspace.succeeds("prewarm --cache c cases").total("translated"), STAGES);
    assert_eq!(workspace.succeeds("cache stats --cache c").total("derived_entries"), 0);
}

#[test]
fn prewarm_serves_another_device() {
    let workspace = played();
    // lavapipe with another subgroup size is another device, though its own disk cache does not tell them apart.
    let on_other_device = |line: &str| {
        let variables = [("LP_NATIVE_VECTOR_WIDTH", "128"), ("MESA_SHADER_CACHE_DISABLE", "true")];
        let output = workspace.command(line.split(' ')).envs(variables).output().unwrap();
        assert!(output.status.success(), "{line}");
    };
    on_other_device("prewarm --cache c");
    on_other_device("run cases --cache c --json other.json");
    let cases = gcn2vk::report::read(&workspace.path("other.json")).unwrap();
    assert_eq!(Vec::from_iter(cases.iter().map(|case| case.translated)), [0; 4]);
}

#[test]
fn prewarm_names_each_pipeline_that_it_loses() {
    let workspace = played();
    let lost = workspace.exits(1, "prewarm --cache c --time-limit 0.000001");
    assert_eq!(lost.statuses(), ["error"; 4]);
    for key in open(&workspace).record_keys(RecordKind::Pipeline).unwrap() {
        assert!(lost.stdout.contains(&format!("pipeline {key:.16}: no result within")), "{}", lost.stdout);
    }
}

#[test]
fn a_failed_translation_is_recorded_once() {
    let workspace = Workspace::with(&CASES[..1]);
    workspace.edit("saxpy.gfx7-aco", break_code);
    let refused = workspace.exits(1, "run cases cases --cache c");
    workspace.exits(1, "run cases --cache c");
    workspace.succeeds("cache trim --cache c --max-bytes 0");
    let skipped = workspace.succeeds("prewarm --cache c");
    assert_eq!(skipped.statuses(), ["skipped"]);
    assert_eq!(skipped.rows[0]["message"], refused.rows[0]["message"]);
    workspace.edit("saxpy.gfx7-aco", change_unused_constant);
    workspace.exits(1, "run cases --cache c");
    assert_eq!(shaders_and_pipelines(&workspace, "c"), (1, 1));
}

#[test]
fn changed_records_from_elsewhere_crash_nothing() {
    let workspace = played();
    let (cache, mut random) = (open(&workspace), fastrand::Rng::with_seed(7));
    for key in cache.record_keys(RecordKind::Pipeline).unwrap() {
        let record = cache.record(key).unwrap();
        cache.put_record(&Record { parts: Vec::new(), ..record.clone() });
        for _ in 0..25 {
            let mut changed = record.clone();
            changed.data[random.usize(..record.data.len())] ^= random.u8(1..);
            cache.put_record(&changed);
        }
    }
    drop(cache);
    let report = workspace.exits(1, "prewarm --cache c").stdout;
    assert!(
        report.contains("malformed") && !report.contains("crashed") && !report.contains("internal error"),
        "{report}"
    );
    assert_warm(&workspace, "--cache c");
}

#[test]
fn an_exported_file_warms_another_cache() {
    let workspace = played();
    assert_eq!(workspace.succeeds("cache export --cache c shared.db").total("records"), STAGES + 4);
    assert_eq!(workspace.succeeds("cache merge --cache other shared.db c").total("added"), STAGES + 4);
    assert_eq!(workspace.succeeds("cache stats --cache other").total("derived_entries"), 0);
    workspace.succeeds("prewarm --cache other");
    assert_warm(&workspace, "--cache other");

    assert!(
        workspace.exits(1, "cache merge --cache other c/derived.db").stdout.contains("not a file of guest records")
    );
    assert!(workspace.exits(1, "cache stats --cache mistyped").stderr.contains("no cache here"));
    workspace.succeeds("cache trim --cache other --keep-pipelines 1");
    assert_eq!(shaders_and_pipelines(&workspace, "other"), (2, 1));
}

#[test]
fn a_run_heals_damage_and_the_next_translates_nothing() {
    let workspace = played();
    let originals = ["c/guest.db", "c/derived.db"].map(|name| (name, fs::read(workspace.path(name)).unwrap()));
    for seed in 0..std::env::var("CACHE_TEST_ROUNDS").map_or(4, |rounds| rounds.parse().unwrap()) {
        let mut random = fastrand::Rng::with_seed(seed);
        fs::remove_dir_all(workspace.path("c")).and_then(|()| fs::create_dir(workspace.path("c"))).unwrap();
        for (name, mut content) in originals.clone() {
            // The header's version is spared: raising it is a refusal, not damage.
            for offset in Vec::from_iter((0..8).map(|_| random.usize(64..content.len()))) {
                content[offset] ^= random.u8(1..);
            }
            content.truncate(random.usize(..3 * content.len()));
            fs::write(workspace.path(name), content).unwrap();
        }
        workspace.succeeds("run cases --cache c");
        assert_eq!(workspace.succeeds("run cases --cache c").total("translated"), 0, "seed {seed}");
        workspace.run("cache verify --cache c");
        workspace.succeeds("cache verify --cache c");
    }
}

#[test]
fn verify_reports_damage_and_keeps_the_original() {
    let workspace = played();
    let mut content = fs::read(workspace.path("c/guest.db")).unwrap();
    content[..16].fill(0);
    fs::write(workspace.path("c/guest.db"), &content).unwrap();
    assert!(workspace.exits(1, "cache verify --cache c").stdout.contains("guest records: was damaged"));
    assert!(fs::read(workspace.path("c/guest.db.damaged-1")).unwrap() == content);
    assert_eq!(shaders_and_pipelines(&workspace, "c"), (STAGES, 4));
}

#[test]
fn an_unusable_folder_is_reported_once_and_the_run_goes_on() {
    let workspace = Workspace::with(&CASES);
    fs::write(workspace.path("file"), "").unwrap();
    assert_eq!(workspace.succeeds("run cases --cache file/c").stderr.matches("going on from memory").count(), 1);
}

#[test]
fn an_emulator_and_two_prewarm_runs_share_a_cache() {
    let workspace = Workspace::with(&CASES);
    let lines = ["run cases --cache c", "prewarm --cache c cases", "prewarm --cache c cases"];
    for mut child in lines.map(|line| workspace.command(line.split(' ')).stdout(Stdio::null()).spawn().unwrap()) {
        assert!(child.wait().unwrap().success());
    }
    workspace.succeeds("cache verify --cache c");
    assert_eq!(shaders_and_pipelines(&workspace, "c"), (STAGES, 4));
    assert_warm(&workspace, "--cache c");
}

#[test]
fn the_committed_cache_of_version_1_still_warms_its_draws() {
    let workspace = Workspace::with(&CASES);
    let committed = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cache-v1");
    fs::create_dir(workspace.path("c")).unwrap();
    for name in ["guest.db", "derived.db"] {
        fs::copy(committed.join(name), workspace.path("c").join(name)).unwrap();
    }
    workspace.succeeds("cache verify --cache c");
    assert_eq!(workspace.succeeds("prewarm --cache c").statuses().len(), 4);
    assert_warm(&workspace, "--cache c");
}

/// Draws each case without waiting, on a service that has had time for its start-up builds. Counts those that are ready.
#[expect(unsafe_code, reason = "it starts a service as an emulator does")]
fn ready_at_once(workspace: &Workspace) -> usize {
    let device = Device::open(&DeviceOptions::default()).unwrap();
    let config = Config { cache: Some(Arc::new(open(workspace))), ..Config::new(device.features) };
    // SAFETY: the service is dropped before the device, and no command is submitted.
    let service = unsafe { device.start_service(config) }.unwrap();
    service.wait_idle();
    let is_ready = |name: &&&str| {
        let state = GuestState::new(&Capture::load(crate::bundled(name)).unwrap());
        service.invalidate(0..u64::MAX);
        let mut context = service.context(state.isa);
        state.prepare(&mut context, Wait::Never).is_ok() && context.counters().translated == 0
    };
    CASES.iter().filter(is_ready).count()
}

#[test]
fn draws_that_never_wait_are_recorded_and_built_at_the_next_start() {
    let workspace = Workspace::with(&[]);
    assert_eq!(ready_at_once(&workspace), 0);
    assert_eq!(ready_at_once(&workspace), 4);
    assert_eq!(shaders_and_pipelines(&workspace, "c"), (STAGES, 4));
}

#[test]
fn the_benchmark_fills_and_reads_a_cache() {
    let measured = Workspace::with(&CASES).succeeds("bench cache cases --pipelines 50");
    assert_eq!(measured.total("pipelines"), 50);
    assert!(measured.total("guest_bytes_per_pipeline") > 0);
}

#[test]
fn names_in_other_scripts_and_names_like_uris_are_only_names() {
    let workspace = Workspace::with(&["compute/saxpy.gfx7-aco"]);
    workspace.exits(0, "prewarm --cache file:кэш?mode=memory cases");
    workspace.exits(0, "cache export --cache file:кэш?mode=memory file:記録%41.db");
    workspace.exits(0, "cache merge --cache ü#1 file:記録%41.db");
    assert_eq!(workspace.exits(0, "cache stats --cache ü#1").rows[0]["pipelines"], 1);
}
