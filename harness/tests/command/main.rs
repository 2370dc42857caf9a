//! The `gcn2vk` command, run as a user runs it.

mod cache;
mod corpus;
mod counts;
mod forms;
mod regression;
mod replay;
mod stages;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use gcn2vk_capture::Capture;
use serde_json::Value;

/// The bundled capture with this folder and name.
fn bundled(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shaders-corpus/captures").join(name)
}

/// An empty folder to run the command in.
struct Workspace(tempfile::TempDir);

/// What a command did.
struct Finished {
    code: Option<i32>,
    stdout: String,
    stderr: String,
    /// The lines of its `--json`.
    rows: Vec<Value>,
}

impl Workspace {
    /// Has a copy of each of these bundled captures in `cases`.
    fn with(captures: &[&str]) -> Self {
        let workspace = Self(tempfile::tempdir().unwrap());
        for source in captures.iter().map(|name| bundled(name)) {
            Capture::load(&source).unwrap().save(workspace.path("cases").join(source.file_name().unwrap())).unwrap();
        }
        workspace
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Changes the capture `cases/<name>`.
    fn edit(&self, name: &str, change: impl FnOnce(&mut Capture)) {
        let path = self.path("cases").join(name);
        let mut capture = Capture::load(&path).unwrap();
        change(&mut capture);
        capture.save(path).unwrap();
    }

    fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gcn2vk"));
        command.current_dir(self.0.path()).args(arguments);
        command
    }

    /// Runs a command line, whose JSON is left in `last.json`.
    fn run(&self, line: &str) -> Finished {
        let json = self.path("last.json");
        std::fs::write(&json, "").unwrap();
        let Output { status, stdout, stderr } =
            self.command(line.split(' ')).arg("--json").arg(&json).output().unwrap();
        let rows = std::fs::read_to_string(json).unwrap().lines().map(|row| row.parse().unwrap()).collect();
        let [stdout, stderr] = [stdout, stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
        Finished { code: status.code(), stdout, stderr, rows }
    }

    #[track_caller]
    fn exits(&self, code: i32, line: &str) -> Finished {
        let finished = self.run(line);
        assert_eq!(finished.code, Some(code), "gcn2vk {line}\n{}{}", finished.stdout, finished.stderr);
        finished
    }

    #[track_caller]
    fn succeeds(&self, line: &str) -> Finished {
        self.exits(0, line)
    }
}

impl Finished {
    fn total(&self, key: &str) -> u64 {
        self.rows.iter().map(|row| row[key].as_u64().unwrap()).sum()
    }

    fn statuses(&self) -> Vec<&str> {
        self.rows.iter().map(|row| row["status"].as_str().unwrap()).collect()
    }
}

/// Overwrites the first instruction of a dispatch with one that no instruction set has.
fn break_code(capture: &mut Capture) {
    let address = u64::from(capture.register(emu_guest::reg::COMPUTE_PGM_LO)) << 8;
    for region in &mut capture.memory {
        if let Some(range) = region.range(address, 4) {
            region.bytes[range].fill(0xff);
        }
    }
}
