//! Which host stages a draw becomes, and that each route draws the same picture.

use emu_guest::reg;
use emu_shader::HostStage::{self, Geometry, Mesh, TessControl, TessEvaluation, Vertex};
use emu_shader::{Error, ErrorKind, Host, Options, StageLimits, Translator};
use gcn2vk::emulator::{Emulator, Translation};
use gcn2vk::translation::GuestState;
use gcn2vk_capture::{Capture, Command};

use crate::{Workspace, bundled};

const NGG: [&str; 3] = [
    "graphics/instanced_culling.gfx10-aco-w32",
    "geometry/point_sprites.gfx10-llvm-w64",
    "field/two-piece-ngg.gfx10-w32",
];
const STREAMS: &str = "stages/streamed_particles.gfx7-aco";

fn stages(name: &str, host: &Host, registers: &[(u32, u32)]) -> Result<Vec<HostStage>, Error> {
    let mut capture = Capture::load(bundled(name)).unwrap();
    capture.registers.extend(registers.iter().copied());
    if let Command::Draw { indirect, .. } = &mut capture.command {
        *indirect = capture.registers.get(&reg::DRAW_INDIRECT).map(|_| 0);
    }
    let shaders = GuestState::new(&capture).translate(&mut Translator::new(), host, &Options::default())?;
    Ok(shaders[0].modules.iter().map(|module| module.stage).collect())
}

fn without_mesh_shaders() -> Host {
    Host { mesh_shaders: false, ..Host::desktop(32) }
}

#[test]
fn each_draw_takes_the_cheapest_route() {
    let routes: [(&str, &[HostStage]); 6] = [
        ("graphics/textured_triangle.gfx10-aco-w64", &[Vertex]),
        ("geometry/fur_shells.gfx7-aco", &[Vertex, Geometry]),
        ("geometry/cube_layered.gfx10-aco-w64", &[Vertex, Geometry]),
        ("geometry/tess_isolines.gfx10-llvm-w32", &[Vertex, TessControl, TessEvaluation]),
        ("geometry/tess_geometry_grass.gfx10-aco-w64", &[Vertex, TessControl, TessEvaluation, Geometry]),
        ("console/rect-list.gfx7", &[Vertex, Geometry]),
    ];
    for (name, route) in routes {
        assert_eq!(stages(name, &Host::desktop(32), &[]).unwrap(), route, "{name}");
    }
    for name in NGG {
        assert_eq!(stages(name, &Host::desktop(32), &[]).unwrap(), [Mesh], "{name}");
        assert_eq!(stages(name, &without_mesh_shaders(), &[]).unwrap(), [Vertex, Geometry], "{name}");
    }
}

#[test]
fn a_mesh_shader_gives_way_to_restart_indirect_draws_and_too_much_lds() {
    let rsrc2 = Capture::load(bundled(NGG[0])).unwrap().register(reg::SPI_SHADER_PGM_RSRC2_GS);
    let more_lds = (reg::SPI_SHADER_PGM_RSRC2_GS, reg::SPI_SHADER_PGM_RSRC2_GS::LDS_SIZE.with(rsrc2, 64));
    for register in [(reg::GE_MULTI_PRIM_IB_RESET_EN, 1), (reg::DRAW_INDIRECT, 1 << 31), more_lds] {
        assert_eq!(stages(NGG[0], &Host::desktop(32), &[register]).unwrap(), [Vertex, Geometry], "{register:x?}");
    }
}

#[test]
fn what_the_host_has_no_room_for_is_refused() {
    let limit = |name, host, registers: &[(u32, u32)]| match stages(name, &host, registers).unwrap_err().kind {
        ErrorKind::Limit { limit, .. } => limit,
        other => panic!("{name}: {other}"),
    };
    let vertices = [(reg::VGT_GS_MAX_VERT_OUT, 257)];
    assert_eq!(limit("stages/strip_bar_charts.gfx10-aco-w32", without_mesh_shaders(), &vertices), 256);
    let stage_limits = StageLimits { patch_components: 4, ..Host::desktop(32).stage_limits };
    assert_eq!(limit("geometry/tess_pn_triangles.gfx7-aco", Host { stage_limits, ..Host::desktop(32) }, &[]), 4);
}

#[test]
fn impossible_patches_are_refused() {
    for config in [0, 33 << 8 | 4 << 14, 4 << 8 | 63 << 14] {
        let outcome = stages("geometry/tess_isolines.gfx7-aco", &Host::desktop(32), &[(reg::VGT_LS_HS_CONFIG, config)]);
        assert!(outcome.unwrap_err().to_string().contains("a patch of"), "{config:#x}");
    }
}

/// The other tests run them with the device's own features and subgroup size.
#[test]
fn both_ngg_routes_pass_with_subgroups_of_four() {
    let workspace = Workspace::with(&NGG);
    for options in [&[][..], &["--without", "mesh_shader"]] {
        let mut command = workspace.command(["run", "--validate", "cases"]);
        command.args(options).env("LP_NATIVE_VECTOR_WIDTH", "128").env("MESA_SHADER_CACHE_DISABLE", "true");
        let output = command.output().unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && stdout.contains("3 passed"), "{options:?}\n{stdout}");
    }
}

#[test]
fn stream_out_needs_the_feature_and_a_vertex_that_fits() {
    let host = |stream_out_stride| Host {
        stage_limits: StageLimits { stream_out_stride, ..Host::desktop(32).stage_limits },
        ..Host::desktop(32)
    };
    let error = |stride, registers: &[(u32, u32)]| stages(STREAMS, &host(stride), registers).unwrap_err().to_string();
    assert_eq!(stages("field/stream-out.gfx7", &host(8), &[]).unwrap(), [Vertex]);
    assert!(error(0, &[]).contains("lacks transform feedback"));
    assert!(error(16, &[]).contains("more than 16 bytes of a vertex"));
    assert!(error(512, &[(reg::VGT_STRMOUT_VTX_STRIDE_0, 3)]).contains("past the end of a vertex"));
    assert!(error(512, &[(reg::VGT_GS_OUT_PRIM_TYPE, 2)]).contains("several streams of lines or triangles"));
    assert!(stages(STREAMS, &host(0), &[(reg::VGT_STRMOUT_CONFIG, 0)]).is_ok());
}

/// NVIDIA's driver refuses the pipeline otherwise.
#[test]
fn private_lds_is_paged_to_fit_the_host() {
    let emulator = Emulator::validating().unwrap();
    let stage_limits = StageLimits { private_bytes: 2048, ..emulator.host().stage_limits };
    let translation = Translation { host: Some(Host { stage_limits, ..emulator.host() }), ..Translation::default() };
    for name in ["stages/counted_points.gfx10-aco-w32", "geometry/cube_layered.gfx10-llvm-w64"] {
        let capture = Capture::load(bundled(name)).unwrap();
        let outcome = emulator.run_with(&capture, &translation).unwrap();
        outcome.check(&capture).unwrap();
        assert!(outcome.shaders[0].approximations.iter().any(|it| it.reason.contains("only 2048 bytes")), "{name}");
    }
}

/// Each fails as it is, and passes once the instructions that LLVM got wrong are put right.
#[test]
fn miscompiled_pixel_shaders_pass_once_they_are_mended() {
    let mends: [(&str, &[(u32, u32)]); 2] = [
        // s_xor_b32 s15, condition, exec_lo becomes s_andn2_b32 s15, exec_lo, condition.
        ("random_frag_7140.gfx10-llvm-w32", &[(0x890f_7e00, 0x8a0f_007e), (0x890f_7e6a, 0x8a0f_6a7e)]),
        // v_mul_hi_i32_i24 v6, -1, v5 becomes v_mov_b32 v6, v5, whose top bit is all that is read.
        ("random_partial_7112.gfx10-llvm-w64", &[(0x140c_0ac1, 0x7e0c_0305)]),
    ];
    let emulator = Emulator::validating().unwrap();
    for (name, words) in mends {
        let mut capture = Capture::load(bundled("../miscompiled").join(name)).unwrap();
        assert!(emulator.run(&capture).unwrap().check(&capture).is_err(), "{name}");
        let address = u64::from(capture.register(reg::SPI_SHADER_PGM_LO_PS)) << 8;
        let code = capture.memory.iter_mut().find(|region| region.range(address, 4).is_some()).unwrap();
        for word in code.bytes.as_chunks_mut().0 {
            let mend = words.iter().find(|(wrong, _)| wrong.to_le_bytes() == *word);
            *word = mend.map_or(*word, |(_, right)| right.to_le_bytes());
        }
        emulator.run(&capture).unwrap().check(&capture).unwrap();
    }
}

#[test]
fn values_at_the_corners_need_barycentrics() {
    const CORNERS: &str = "../barycentrics/corner-values.gfx10-w64";
    let refusal = stages(CORNERS, &Host { barycentrics: false, ..Host::desktop(32) }, &[]).unwrap_err();
    assert!(refusal.to_string().contains("lacks fragment barycentrics"), "{refusal}");
    assert_eq!(stages(CORNERS, &Host::desktop(32), &[]).unwrap(), [Vertex]);
    let (emulator, capture) = (Emulator::validating().unwrap(), Capture::load(bundled(CORNERS)).unwrap());
    let drawn = emulator.run(&capture).map(|outcome| outcome.check(&capture).unwrap());
    assert_eq!(drawn.is_ok(), emulator.host().barycentrics);
}

#[test]
fn the_copy_shader_gives_the_layout_whatever_the_registers_promise() {
    let mut capture = Capture::load(bundled("geometry/silhouette_adjacency.gfx7-aco")).unwrap();
    capture.registers.extend([(reg::VGT_GS_MAX_VERT_OUT, 44), (reg::VGT_GS_VERT_ITEMSIZE, 3)]);
    Emulator::validating().unwrap().run(&capture).unwrap().check(&capture).unwrap();
}

#[test]
fn a_wave_asks_for_its_subgroup_size_where_the_host_has_two() {
    let host = Host { subgroup_sizes: [32, 64], ..Host::desktop(32) };
    for (name, size) in [("compute/wave_scans.gfx10-aco-w64", 64), ("compute/wave_scans.gfx10-aco-w32", 32)] {
        let state = GuestState::new(&Capture::load(bundled(name)).unwrap());
        let shaders = state.translate(&mut Translator::new(), &host, &Options::default()).unwrap();
        assert_eq!(shaders[0].modules[0].subgroup_size, Some(size), "{name}");
    }
}

/// A name with a slash is a capture's, and any other a test's.
#[test]
fn each_known_fault_names_captures_and_tests_that_exist() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let files = [
        "emu-shader/isa/tests/isa/faults.rs",
        "harness/tests/command/stages.rs",
        "harness/tests/images/descriptors.rs",
        "harness/tests/images/faults.rs",
        "harness/tests/instructions/faults.rs",
    ];
    let tests = files.map(|file| std::fs::read_to_string(root.join(file)).unwrap()).concat();
    let page = std::fs::read_to_string(root.join("docs/faults.md")).unwrap();
    let passing = include_str!("../passing.txt");
    for number in 1..=56 {
        let row = page.lines().find(|line| line.starts_with(&format!("| {number} |"))).unwrap();
        let names = Vec::from_iter(row.rsplit('|').nth(1).unwrap().split('`').skip(1).step_by(2));
        let exists = |name: &&str| passing.contains(&format!("{name}.")) || tests.contains(&format!("fn {name}("));
        assert!(!names.is_empty() && names.iter().all(exists), "{row}");
    }
}

#[test]
fn invocations_share_the_vertices_that_one_cannot_emit() {
    let (emulator, mut shared) = (Emulator::validating().unwrap(), 0);
    for scene in ["fur_shells", "silhouette_adjacency", "tess_geometry_grass", "cube_layered"] {
        let capture = Capture::load(bundled(&format!("geometry/{scene}.gfx7-aco"))).unwrap();
        let whole = emulator.run_with(&capture, &Translation::default()).unwrap();
        for geometry_output_components in [64, 80, 96] {
            let mut host = emulator.host();
            host.stage_limits = StageLimits { geometry_output_components, ..host.stage_limits };
            let outcome =
                emulator.run_with(&capture, &Translation { host: Some(host), ..Translation::default() }).unwrap();
            let [own, plain] = [&outcome, &whole].map(|outcome| &outcome.shaders[0]);
            assert_eq!(own.approximations, plain.approximations, "{scene}");
            outcome
                .check(&capture)
                .unwrap_or_else(|mismatch| panic!("{scene}, {geometry_output_components}: {mismatch}"));
            shared += usize::from(own.modules.last().unwrap().words != plain.modules.last().unwrap().words);
        }
    }
    assert!(shared >= 6, "{shared}");
}
