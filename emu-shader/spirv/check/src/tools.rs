//! SPIRV-Tools as the outside reference.

use std::io::{Seek, Write};
use std::process::Command;

use emu_spirv::{IdStyle, Listing, words_from_bytes};

fn run_tool(tool: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).unwrap();
    file.rewind().unwrap();
    let output = Command::new(tool).args(arguments).arg("-").stdin(file).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {tool}: {error}"));
    if output.status.success() { Ok(output.stdout) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

fn bytes(module: &[u32]) -> Vec<u8> {
    module.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Asserts that `spirv-val` accepts a module for Vulkan 1.3, and returns its disassembly.
#[track_caller]
pub fn validate(module: &[u32]) -> String {
    validate_with(module, &[])
}

/// Like [`validate`], with more options for `spirv-val`.
#[track_caller]
pub fn validate_with(module: &[u32], options: &[&str]) -> String {
    let text = emu_spirv::disassemble(module).unwrap();
    if let Err(message) = run_tool("spirv-val", &[&["--target-env", "vulkan1.3"], options].concat(), &bytes(module)) {
        panic!("{text}\n{message}");
    }
    assert_disassembles_like_spirv_dis(module);
    text
}

/// The module that `spirv-as` makes of `text`. Numbered ids keep their numbers.
pub fn assemble(text: &str) -> Vec<u32> {
    let binary = run_tool("spirv-as", &["--preserve-numeric-ids", "-o", "-"], text.as_bytes());
    words_from_bytes(&binary.unwrap_or_else(|message| panic!("{text}\n{message}"))).unwrap()
}

/// Asserts that we print the instructions and operands that `spirv-dis` prints.
///
/// A float may be spelt with fewer digits, so its exact value is checked by assembling our text again.
#[track_caller]
pub fn assert_disassembles_like_spirv_dis(module: &[u32]) {
    let theirs = run_tool("spirv-dis", &["--raw-id", "--no-header", "--no-indent", "--no-color"], &bytes(module));
    let theirs = String::from_utf8(theirs.unwrap()).unwrap();
    let listing = Listing::new(module, IdStyle::Numbered).unwrap();
    let mut their_tokens = theirs.split_whitespace();
    for line in &listing.lines {
        for ours in line.text.split_whitespace() {
            let theirs = their_tokens.next().unwrap_or_default();
            let is_same_number = ours.parse::<f32>().is_ok_and(|value| theirs.parse() == Ok(value));
            assert!(ours == theirs || is_same_number, "spirv-dis has {theirs} for {ours} in: {}", line.text);
        }
    }
    assert_eq!(their_tokens.next(), None, "spirv-dis prints more");
    assert!(assemble(&listing.to_string())[5..] == module[5..], "the listing assembles to other words:\n{listing}");
}
