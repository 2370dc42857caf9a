//! The C interface, as C, C++ and C# programs use it. The C and C++ ones run under AddressSanitizer and LeakSanitizer.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const FLAGS: &str = "-fsanitize=address -Wall -Werror";

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn capture(name: &str) -> PathBuf {
    source("shaders-corpus/captures").join(name)
}

/// An empty folder, whose path has a space and another script.
fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("examples 例").join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// Cargo puts the libraries of a test's dependencies beside it.
fn libraries() -> String {
    std::env::current_exe().unwrap().parent().unwrap().display().to_string()
}

/// Switches on the validation layer, which prints to standard output, and keeps the driver's own leaks out.
fn checked(command: &mut Command) -> &mut Command {
    let suppressions = source("harness/tests/examples/driver-leaks.txt");
    command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
    // What an unloaded driver's globals pointed to would count as leaked.
    command.env("VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING", "1");
    command.env("LSAN_OPTIONS", format!("suppressions='{}'", suppressions.display()))
}

/// The standard output of a command that succeeds.
#[track_caller]
fn run(command: &mut Command) -> String {
    let output = checked(command).output();
    let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}; scripts/test installs the tools"));
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{command:?}\n{out}\n{errors}");
    out
}

/// Configures and builds a CMake project, and gives its build folder.
fn cmake(project: &str, name: &str, definition: String) -> PathBuf {
    let build = scratch(name);
    let mut configure = Command::new("cmake");
    configure.arg("-S").arg(source(project)).arg("-B").arg(&build).arg(definition);
    run(configure.env("CFLAGS", FLAGS).env("CXXFLAGS", FLAGS));
    run(Command::new("cmake").arg("--build").arg(&build));
    build
}

/// Where the libraries, the header and the package files are installed.
static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let build = cmake("emu-gpu/c", "library", format!("-DGCN2VK_PREBUILT_DIR={}", libraries()));
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gcn2vk-prefix");
    let _ = fs::remove_dir_all(&prefix);
    run(Command::new("cmake").arg("--install").arg(build).arg("--prefix").arg(&prefix));
    prefix
});

/// A C program, built with the flags that pkg-config gives.
fn c_program(file: &Path, folder: &Path) -> Command {
    let search = std::env::join_paths(["lib", "lib64"].map(|lib| PREFIX.join(lib).join("pkgconfig"))).unwrap();
    let query = |what: &str| run(Command::new("pkg-config").args([what, "gcn2vk"]).env("PKG_CONFIG_PATH", &search));
    assert_eq!(query("--modversion").trim(), env!("CARGO_PKG_VERSION"));
    let (flags, program) = (query("--cflags") + &query("--libs"), folder.join("program"));
    let mut compile = Command::new("cc");
    compile.args(["-std=c99", "-Wextra", "-pedantic"]).args(FLAGS.split(' ')).arg(file).arg("-o").arg(&program);
    run(compile.arg(format!("-Wl,-rpath,{}", libraries())).args(shlex::split(&flags).unwrap()));
    Command::new(program)
}

#[test]
fn every_function_refuses_null_arguments() {
    let header = fs::read_to_string(source("emu-gpu/c/include/gcn2vk.h")).unwrap();
    let mut calls = String::new();
    for declaration in header.split("\nenum Gcn2vkResult ").skip(1) {
        let (name, rest) = declaration.split_once('(').unwrap();
        let zeros = vec!["0"; rest.split_once(')').unwrap().0.split(',').count()].join(", ");
        // A null callback ends the log.
        let result = if name == "gcn2vk_set_log" { "OK" } else { "INVALID_ARGUMENT" };
        writeln!(calls, "if ({name}({zeros}) != GCN2VK_RESULT_{result}) puts(\"{name}\");").unwrap();
    }
    for declaration in header.split("\nvoid ").skip(1) {
        writeln!(calls, "{}(0);", declaration.split_once('(').unwrap().0).unwrap();
    }
    assert!(calls.lines().count() > 40);
    let folder = scratch("nulls");
    let file = folder.join("nulls.c");
    fs::write(&file, format!("#include <gcn2vk.h>\n#include <stdio.h>\nint main(void) {{\n{calls}}}\n")).unwrap();
    assert_eq!(run(&mut c_program(&file, &folder)), "");
}

#[test]
fn the_translator_works_without_a_device() {
    let folder = scratch("translator");
    let module = folder.join("module.spv");
    let printed = run(c_program(&source("harness/tests/examples/translator.c"), &folder).arg(&module));
    assert_eq!(printed, format!("pass {}\n", env!("CARGO_PKG_VERSION")));
    run(Command::new("spirv-val").args(["--target-env", "vulkan1.3", "--scalar-block-layout"]).arg(module));
}

#[test]
fn the_static_library_reports_each_kind_of_failure() {
    let build = cmake("harness/tests/examples", "service", format!("-DGCN2VK_PREBUILT_DIR={}", libraries()));
    assert_eq!(run(Command::new(build.join("service")).arg(build.join("CMakeCache.txt"))), "pass\n");
}

static CPP: LazyLock<PathBuf> = LazyLock::new(|| {
    cmake("examples/cpp", "cpp", format!("-DCMAKE_PREFIX_PATH={}", PREFIX.display())).join("draw_capture")
});

#[test]
fn the_cpp_example_draws_and_dispatches() {
    for (name, stages) in [
        ("graphics/textured_triangle.gfx7-aco", 2),
        ("graphics/textured_triangle.gfx10-llvm-w64", 2),
        ("console/ps4-fetch-shader.gfx7", 2),
        ("geometry/point_sprites.gfx10-aco-w32", 2),
        ("compute/saxpy.gfx10-aco-w32", 1),
        ("compute/pointer_chasing.gfx7-aco", 1),
    ] {
        assert_eq!(
            run(Command::new(&*CPP).arg(capture(name))),
            format!("pass, stages translated: {stages}\n"),
            "{name}"
        );
    }
}

#[test]
fn the_cpp_example_fails_a_wrong_picture() {
    let (mut wrong, folder) =
        (gcn2vk_capture::Capture::load(capture("graphics/textured_triangle.gfx7-aco")).unwrap(), scratch("wrong"));
    wrong.expect[0].bytes.reverse();
    wrong.save(&folder).unwrap();
    let output = checked(&mut Command::new(&*CPP)).arg(folder).output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b"fail, stages translated: 2\n"[..]));
}

#[test]
fn prewarm_builds_for_the_features_that_the_cpp_example_chose() {
    let cache = scratch("cache");
    let draw = || {
        let mut example = Command::new(&*CPP);
        example.arg(capture("graphics/textured_triangle.gfx7-aco")).args(["--without", "robust_buffers", "--cache"]);
        run(example.arg(&cache))
    };
    // As after an update or on a new GPU, only the guest records are of use.
    let lose_derived_data = || {
        let files = fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap());
        let derived = files.filter(|file| file.file_name().to_string_lossy().starts_with("derived"));
        derived.for_each(|file| fs::remove_file(file.path()).unwrap());
    };
    assert_eq!(draw(), "pass, stages translated: 2\n");
    lose_derived_data();
    run(Command::new(env!("CARGO_BIN_EXE_gcn2vk")).args(["prewarm", "--cache"]).arg(&cache));
    assert_eq!(draw(), "pass, stages translated: 0\n");
}

#[test]
fn the_csharp_example_dispatches() {
    let build = scratch("csharp");
    let dotnet = || {
        let mut dotnet = Command::new("dotnet");
        // It then sends nothing anywhere, and needs no ICU.
        dotnet.envs(["DOTNET_CLI_TELEMETRY_OPTOUT", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"].map(|name| (name, "1")));
        dotnet
            .env("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "true")
            .env("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false");
        dotnet.env("DOTNET_CLI_HOME", &build);
        dotnet
    };
    let mut compile = dotnet();
    compile
        .args(["build", "--disable-build-servers"])
        .arg(source("examples/csharp"))
        .arg("--artifacts-path")
        .arg(&build);
    run(compile.arg(format!("-p:Gcn2vkDir={}", libraries())));
    let program = build.join("bin/DispatchCapture/debug/DispatchCapture.dll");
    assert_eq!(run(dotnet().arg(program).arg(capture("compute/saxpy.gfx7-aco"))), "pass, stages translated: 1\n");
}

#[test]
fn bench_lookup_draws_through_c() {
    let mut bench = Command::new(env!("CARGO_BIN_EXE_gcn2vk"));
    bench.args(["bench", "lookup", "--through-c"]).arg(capture("graphics/textured_triangle.gfx7-aco"));
    assert!(run(&mut bench).contains("through C a draw takes"));
}
