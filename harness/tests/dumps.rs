//! `disasm` and `scan` on files written in the formats that users bring, and on the code of every capture.

mod dump_files;

use std::path::{Path, PathBuf};
use std::process::Command;

use emu_shader::guest::{GuestMemory, Program, Stage, reg};
use emu_shader::isa::{Op, Operand, WaveSize, decode};
use gcn2vk::dumps::{Dump, Purpose};
use gcn2vk::memory::{Memory, registers};
use gcn2vk_capture::{Capture, Command as Packet};
use tempfile::TempDir;

use crate::dump_files::{CODE, END, HASH, bytes, files, ps5_shader, record};

const TEXT: &str = "v_mov_b32_e32 v0, 0x1234\ns_endpgm\n";
const CALL_FETCH: u32 = 0xbe80_2100;
const RETURN: u32 = 0xbe80_2000;

fn write(dir: &TempDir, name: &str, contents: &[u8]) -> PathBuf {
    let path = dir.path().join(name);
    std::fs::write(&path, contents).unwrap();
    path
}

/// The exit status, standard output and standard error.
fn gcn2vk(subcommand: &str, path: &Path, options: &[&str]) -> (i32, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_gcn2vk")).arg(subcommand).arg(path).args(options).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn every_format_is_recognised() {
    let dir = TempDir::new().unwrap();
    for (name, contents, isa, stage) in files() {
        let path = write(&dir, &name, &contents);
        assert_eq!(gcn2vk("disasm", &path, &["--plain"]), (0, TEXT.into(), String::new()), "{name}");
        let dump = Dump::open(&path).unwrap().unwrap();
        assert_eq!((dump.isa, dump.purpose), (isa, Purpose::Stage(stage)), "{name}");
        let capture = dump.assume().unwrap().capture;
        let registers = registers(&capture);
        assert!(stage == Stage::Cs || stage.is_active(isa, &registers), "{name}");
        assert!(capture.memory_from(Program::new(isa, &registers, stage).address).unwrap().starts_with(&bytes(&CODE)));
    }
}

#[test]
fn damaged_files_are_read_or_refused_without_a_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for (name, contents, ..) in files() {
        for _ in 0..300 {
            let mut damaged =
                contents[..if rng.bool() { contents.len() } else { rng.usize(1..contents.len()) }].to_vec();
            for _ in 0..rng.u8(..4) {
                let at = rng.usize(..damaged.len());
                damaged[at] = rng.u8(..);
            }
            match Dump::recognise(Path::new(&name), &damaged) {
                Ok(Some(dump)) => drop(dump.assume()),
                Ok(None) => {}
                Err(error) => refused += usize::from(format!("{error:#}").starts_with(&name)),
            }
        }
    }
    assert!(refused > 300, "{refused}");
}

#[test]
fn raw_code_needs_an_instruction_set() {
    let dir = TempDir::new().unwrap();
    let compare = write(&dir, "code.bin", &bytes(&[0x7c02_0501, 0xbf82_fffe]));
    let (status, _, message) = gcn2vk("disasm", &compare, &[]);
    assert!(status == 1 && message.contains("--isa"), "{message}");
    assert_eq!(gcn2vk("disasm", &compare, &["--isa", "gfx8"]).0, 2);
    let plain = |wave| gcn2vk("disasm", &compare, &["--isa", "gfx10.3", "--plain", "--wave", wave]).1;
    assert_eq!(plain("64"), "v_cmp_lt_f32_e32 vcc, v1, v2\ns_branch 65534\n");
    assert_eq!(plain("32"), "v_cmp_lt_f32_e32 vcc_lo, v1, v2\ns_branch 65534\n");
    assert!(gcn2vk("disasm", &compare, &["--isa", "gfx7"]).1.contains("s_branch label_0000"));
    assert_eq!(gcn2vk("disasm", &write(&dir, "odd.bin", &[0; 5]), &["--isa", "gfx7"]).0, 1);
}

#[test]
fn a_spirv_module_is_printed_or_refused() {
    let dir = TempDir::new().unwrap();
    let module = bytes(&[0x0723_0203, 0x0001_0600, 0, 1, 0, 0x0002_0011, 1]);
    let (status, text, _) = gcn2vk("disasm", &write(&dir, "module", &module), &[]);
    assert!(status == 0 && text.contains("OpCapability Shader"), "{text}");
    assert_eq!(gcn2vk("disasm", &write(&dir, "cut.spv", &module[..24]), &[]).0, 1);
}

/// The first words behind the pointer in a vertex shader's first two user SGPRs.
fn fetch_shader(path: &Path) -> ([u32; 2], Vec<String>) {
    let assumed = Dump::open(path).unwrap().unwrap().assume().unwrap();
    let [low, high] = [0, 1].map(|index| u64::from(assumed.capture.register(reg::SPI_SHADER_USER_DATA_VS_0 + index)));
    let code = assumed.capture.memory_from(high << 32 | low).unwrap();
    let word = |index: usize| code.as_chunks().0.get(index).copied().map_or(0, u32::from_le_bytes);
    ([word(0), word(1)], assumed.assumptions)
}

#[test]
fn a_vertex_shader_finds_its_fetch_shader() {
    let dir = TempDir::new().unwrap();
    let (caller, fetch) = (bytes(&[CALL_FETCH, END]), [0x7e08_0280, RETURN]);
    let path = write(&dir, &format!("vs_0x{HASH}_0.bin"), &caller);
    let (code, assumptions) = fetch_shader(&path);
    assert!(code == [RETURN, 0] && assumptions.iter().any(|text| text.contains("fetch shader")));
    write(&dir, &format!("vs_0x{HASH}.fetch.bin"), &bytes(&fetch));
    assert_eq!(fetch_shader(&path).0, fetch);
    let records = [record(reg::SPI_SHADER_PGM_LO_VS, &caller), record(reg::SPI_SHADER_USER_DATA_VS_0, &bytes(&fetch))];
    assert_eq!(fetch_shader(&write(&dir, "GAME_vs_00000000.dump", &records.concat())).0, fetch);
}

#[test]
fn registers_in_a_file_are_not_assumed() {
    let assumed = Dump::recognise(Path::new("header"), &ps5_shader()).unwrap().unwrap().assume().unwrap();
    assert_eq!(assumed.capture.register(reg::COMPUTE_NUM_THREAD_X), 32);
}

#[test]
fn the_wave_size_follows_from_how_exec_is_saved() {
    let name = format!("0000_new_shader_cs_{HASH}.bin");
    for (save_exec, wave) in [(0xbe80_3c6a, WaveSize::W32), (0xbe80_246a, WaveSize::W64)] {
        let dump = Dump::recognise(Path::new(&name), &bytes(&[save_exec, END])).unwrap().unwrap();
        assert_eq!(dump.likely_wave(), wave);
    }
}

/// Decodes a program up to the end that no branch passes, and any fetch shader that it calls.
fn decode_program(capture: &Capture, memory: &Memory, program: &Program, address: u64) -> Result<usize, String> {
    let mut words = vec![0; memory.mapped_len(address).min(1 << 20) as usize / 4];
    memory.read(address, &mut words).unwrap();
    let (mut at, mut furthest, mut count) = (0, 0, 0);
    loop {
        let inst =
            decode(capture.isa, program.wave, &words[at..]).map_err(|error| format!("+{:#x}: {error}", at * 4))?;
        assert!(!inst.display(capture.isa, program.wave).to_string().contains("invalid"), "{inst:?}");
        furthest = furthest.max(inst.branch_target(at).unwrap_or(0));
        (at, count) = (at + usize::from(inst.len), count + 1);
        if let (Op::s_swappc_b64, Operand::Sgpr(first), Stage::Vs) = (inst.op, inst.src[0], program.stage) {
            let [low, high] = [0, 1].map(|half| capture.register(program.user_data + u32::from(first) + half));
            count += decode_program(capture, memory, program, u64::from(high) << 32 | u64::from(low))?;
        }
        let returns = inst.op == Op::s_setpc_b64 && address != program.address;
        if (returns || matches!(inst.op, Op::s_endpgm | Op::s_branch | Op::s_code_end)) && furthest < at as i64 {
            return Ok(count);
        }
    }
}

#[test]
fn the_code_of_every_capture_has_no_unknown_word() {
    let (mut instructions, mut failures) = (0, Vec::new());
    for folder in gcn2vk_capture::find(concat!(env!("CARGO_MANIFEST_DIR"), "/../shaders-corpus/captures")).unwrap() {
        let capture = Capture::load(&folder).unwrap();
        let (registers, memory) = (registers(&capture), Memory::new(&capture.memory));
        let programs = match capture.command {
            Packet::Dispatch { .. } => vec![Program::of_dispatch(capture.isa, &registers)],
            Packet::Draw { .. } => Program::of_draw(capture.isa, &registers).collect(),
        };
        for program in programs {
            match decode_program(&capture, &memory, &program, program.address) {
                Ok(count) => instructions += count,
                Err(error) => failures.push(format!("{} {}: {error}", folder.display(), program.stage)),
            }
        }
    }
    assert!(failures.is_empty() && instructions > 100_000, "{instructions} instructions: {failures:#?}");
}

#[test]
fn scan_ranks_the_reasons() {
    let dir = TempDir::new().unwrap();
    write(&dir, "cs_0x1_0.bin", &bytes(&[END]));
    write(&dir, "cs_0x2_0.bin", &bytes(&[0xd3fe_0000, 1, END]));
    write(&dir, "cs_0x3_0.bin", &bytes(&[0xd3fe_0000, 2, END]));
    write(&dir, "cs_0x4_0.bin", &[0; 3]);
    write(&dir, "notes.txt", b"not a shader");
    let json = dir.path().join("rows.json");
    let (status, text, _) = gcn2vk("scan", dir.path(), &["--json", json.to_str().unwrap()]);
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| line.starts_with(char::is_numeric)).collect();
    let expected =
        ["1 of 4 shaders translate; 1 other files", "2  unknown gfx7 VOP3 opcode 0x1ff", "1  the file cannot be read"];
    assert_eq!((status, &lines[..]), (1, &expected[..]));
    let rows = std::fs::read_to_string(json).unwrap();
    let statuses: Vec<_> =
        rows.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["status"].clone()).collect();
    assert_eq!(statuses, ["pass", "fail", "fail", "error"]);
}
