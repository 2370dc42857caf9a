//! `run`, `translate` and the benchmarks, on good and bad input.

use std::fs;

use emu_guest::reg;
use gcn2vk_capture::Command;

use crate::{Workspace, break_code};

const SAXPY: &str = "compute/saxpy.gfx7-aco";
const TRIANGLE: &str = "graphics/textured_triangle.gfx10-aco-w32";

#[test]
fn changed_expected_bytes_fail_with_the_place_and_the_difference() {
    let workspace = Workspace::with(&["console/descriptors-in-user-data.gfx7"]);
    workspace.succeeds("run cases --validate");
    let mut target = None;
    workspace.edit("descriptors-in-user-data.gfx7", |capture| {
        capture.expect[0].bytes[11] ^= 0x40;
        target = Some(capture.expect[0].target);
    });
    let finished = workspace.exits(1, "run cases");
    assert_eq!(finished.statuses(), ["fail"]);
    for part in [&*target.unwrap().to_string(), "1 of ", "by up to ", "element 2 (byte 0x8)"] {
        assert!(finished.stdout.contains(part), "{part:?} is not in {}", finished.stdout);
    }
}

fn add_triangle_source(workspace: &Workspace) {
    fs::create_dir(workspace.path("sources")).unwrap();
    for file in ["json", "bin", "vert.spv", "frag.spv"].map(|end| format!("textured_triangle.{end}")) {
        fs::copy(crate::bundled("../sources").join(&file), workspace.path("sources").join(&file)).unwrap();
    }
}

#[test]
fn a_wrong_picture_is_compared_with_that_of_the_source() {
    let (workspace, name) = (Workspace::with(&[TRIANGLE]), "textured_triangle.gfx10-aco-w32");
    add_triangle_source(&workspace);
    workspace.edit(name, |capture| capture.expect[0].bytes.fill(0x55));
    assert!(workspace.exits(1, "run cases --sources sources --validate").stdout.contains("own shaders draw the same"));
    // The guest's texture is changed, and the source's is not.
    workspace.edit(name, |capture| capture.images.iter_mut().for_each(|image| image.bytes.reverse()));
    assert!(workspace.exits(1, "run cases --sources sources").stdout.contains("beside the scene's own shaders"));
}

#[test]
fn each_bad_case_names_its_cause_and_the_run_goes_on() {
    let workspace = Workspace::with(&[SAXPY, TRIANGLE]);
    let spoil = |name: &str, source: &str, change: &dyn Fn(&mut gcn2vk_capture::Capture)| {
        let mut capture = gcn2vk_capture::Capture::load(crate::bundled(source)).unwrap();
        change(&mut capture);
        capture.save(workspace.path("cases").join(name)).unwrap();
    };
    spoil("a", SAXPY, &break_code);
    spoil("b", SAXPY, &|capture| capture.registers.extend([(reg::COMPUTE_PGM_LO, 0x77)]));
    spoil("c", SAXPY, &|_| {});
    fs::write(workspace.path("cases/c/case.json"), "{\"version\": 1, \"isa\": \"gfx99\"}").unwrap();
    spoil("d", SAXPY, &|_| {});
    fs::write(workspace.path("cases/d/data.bin"), "short").unwrap();
    spoil("e", SAXPY, &|capture| {
        capture.command = Command::Dispatch { groups: [1, u32::MAX, 1], initiator: 0x45, indirect: None }
    });
    spoil("f", TRIANGLE, &|capture| capture.registers.extend([(reg::CB_COLOR0_BASE, 0x55)]));
    spoil("g", TRIANGLE, &|capture| capture.registers.extend([(reg::VGT_PRIMITIVE_TYPE, 0x3f)]));

    let finished = workspace.exits(1, "run cases missing");
    let causes: [&[&str]; 10] = [
        &["cs shader ", " at +0x0: ", "ffffffff"],
        &["cs shader ", "0x7700", "not mapped"],
        &["case.json", "gfx99"],
        &["data.bin has 5"],
        &["4294967295", "workgroups"],
        &["image 0x5500", "does not have it"],
        &["VGT_PRIMITIVE_TYPE is 0x3f"],
        &[],
        &[],
        &["missing"],
    ];
    assert_eq!(finished.rows.len(), causes.len());
    for (row, causes) in finished.rows.iter().zip(causes) {
        assert_eq!(row["status"], if causes.is_empty() { "pass" } else { "error" }, "{row}");
        assert!(causes.iter().all(|cause| row["message"].as_str().unwrap().contains(cause)), "{row}");
    }
}

#[test]
fn wrong_usage_and_a_missing_device_exit_with_2() {
    let workspace = Workspace::with(&[SAXPY]);
    workspace.exits(2, "run");
    workspace.exits(2, "translate cases --out out --subgroup-size 3");
    workspace.exits(2, "bench translate cases --repeat 0");
    assert!(workspace.exits(2, "run cases --device no-such-gpu").stderr.contains("no usable Vulkan 1.3 device"));
    assert!(workspace.exits(2, "bench lookup cases --without wings").stderr.contains("mesh_shader"));
}

#[test]
fn a_drawn_image_is_saved_as_a_picture() {
    let workspace = Workspace::with(&[TRIANGLE]);
    workspace.succeeds("run cases --png pictures");
    let file = fs::read(workspace.path("pictures/textured_triangle.gfx10-aco-w32.color0.png")).unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    let mut pixels = vec![0; 64 * 64 * 3];
    reader.next_frame(&mut pixels).unwrap();
    let capture = gcn2vk_capture::Capture::load(crate::bundled(TRIANGLE)).unwrap();
    let centre = 32 * 64 + 32;
    let want = &capture.expect[0].bytes[4 * centre..][..3];
    assert!(pixels[3 * centre..].iter().zip(want).all(|(got, want)| got.abs_diff(*want) <= 3));
    assert_ne!(pixels[..3], pixels[3 * centre..][..3]);
}

#[test]
fn translate_writes_valid_modules_and_their_bindings() {
    let workspace = Workspace::with(&[TRIANGLE]);
    workspace.succeeds("translate cases --out out --subgroup-size 64");
    let parts: serde_json::Value = fs::read_to_string(workspace.path("out/bindings.json")).unwrap().parse().unwrap();
    for (set, file) in ["gs.vertex.spv", "ps.fragment.spv"].into_iter().enumerate() {
        assert_eq!(parts[set]["modules"][0]["file"], file);
        assert_eq!(parts[set]["bindings"][0]["set"], set);
        let words = emu_shader::spirv::words_from_bytes(&fs::read(workspace.path("out").join(file)).unwrap()).unwrap();
        emu_spirv_check::validate_with(&words, &["--scalar-block-layout"]);
    }
}

#[test]
fn each_benchmark_gives_its_keys() {
    let workspace = Workspace::with(&[SAXPY, TRIANGLE]);
    let check = |line: &str, rows: usize, keys: &[&str]| {
        let finished = workspace.succeeds(line);
        assert_eq!(finished.rows.len(), rows, "{line}");
        let last = finished.rows.last().unwrap();
        assert!(last["case"].is_string() && keys.iter().all(|key| last[key].as_f64() > Some(0.0)), "{line}: {last}");
        finished
    };
    let stages = check(
        "bench translate cases --repeat 2 --through-c",
        3,
        &["guest_instructions", "microseconds", "spirv_words"],
    );
    assert_eq!(Vec::from_iter(stages.rows.iter().map(|row| &row["stage"])), ["cs", "gs", "ps"]);
    assert!(check("bench lookup cases --pipelines 20", 2, &["nanoseconds"]).stdout.contains("22 pipelines known"));
    check("bench frames cases --frames 4 --draws 10", 3, &["median_ms", "p99_ms", "worst_ms", "pipelines"]);

    add_triangle_source(&workspace);
    check("bench gpu cases --sources sources --validate --rounds 1", 2, &["copies", "source_microseconds"]);
    assert_eq!(workspace.succeeds("bench gpu cases --jobs 2 --rounds 1").rows.len(), 2);
    check("bench compile cases --sources sources", 2, &["first_draw_ms", "new_state_ms", "whole_ms", "source_ms"]);
    // A software driver has no statistics to give.
    let code = workspace.run("bench code cases --sources sources");
    match code.code {
        Some(0) => assert_eq!(code.rows.len(), 2),
        _ => assert!(code.stderr.contains("lacks VK_KHR_pipeline_executable_properties"), "{}", code.stderr),
    }
}

#[test]
fn a_refused_draw_is_saved_as_a_capture_that_is_refused_alike() {
    let workspace = Workspace::with(&[SAXPY, TRIANGLE]);
    workspace.edit("saxpy.gfx7-aco", break_code);
    let played = workspace.exits(1, "run cases --cache c");
    assert_eq!(workspace.succeeds("cache extract --cache c --out report").rows.len(), 1);
    assert_eq!(workspace.exits(1, "run report").rows[0]["message"], played.rows[0]["message"]);
    assert_eq!(workspace.succeeds("cache extract --cache c --out all --all").rows.len(), 2);
    assert_eq!(workspace.exits(1, "bench translate all --repeat 1").rows.len(), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_damaged_size_gives_a_message_within_2_gb_of_address_space() {
    let workspace = Workspace::with(&["compute/saxpy.gfx7-aco"]);
    let path = workspace.path("cases/saxpy.gfx7-aco/case.json");
    let mut case: serde_json::Value = std::fs::read_to_string(&path).unwrap().parse().unwrap();
    for size in [1_u64 << 30, 6 << 30] {
        case["memory"][0] = serde_json::json!({ "address": "0x800000000000", "size": size });
        std::fs::write(&path, case.to_string()).unwrap();
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", r#"ulimit -v 2000000; exec "$0" inspect "$1""#, env!("CARGO_BIN_EXE_gcn2vk")]);
        let output = shell.arg(path.parent().unwrap()).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("no room"));
    }
}
