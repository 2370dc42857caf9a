//! Runs `llvm-mc-22`, or the program that `LLVM_MC` names.

use std::collections::HashMap;
use std::io::{Seek, Write};
use std::process::Command;

use emu_isa::{Isa, WaveSize};

/// What LLVM makes of one line: words, or an error message.
pub type Assembled = Result<Vec<u32>, String>;

fn run(isa: Isa, wave: WaveSize, mode: &[&str], input: &str) -> (String, String) {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    file.rewind().unwrap();
    let cpu = match isa {
        Isa::Gfx7 | Isa::Neo => "bonaire",
        Isa::Gfx10_3 => "gfx1030",
        Isa::Ps5 => "gfx1013",
    };
    let output = Command::new(std::env::var_os("LLVM_MC").unwrap_or("llvm-mc-22".into()))
        .args(["-triple=amdgcn", &format!("-mcpu={cpu}"), &format!("-mattr=+wavefrontsize{}", wave.lanes())])
        .args(mode)
        .stdin(file)
        .output()
        .expect("llvm-mc-22 is installed, or LLVM_MC names it");
    assert!(output.status.code().is_some(), "llvm-mc ended with {}", output.status);
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// Assembles each line on its own.
pub fn assemble(isa: Isa, wave: WaveSize, lines: &[String]) -> Vec<Assembled> {
    let (output, messages) = run(isa, wave, &["-show-encoding"], &(lines.join("\n") + "\n"));
    let errors: HashMap<usize, &str> = messages
        .lines()
        .filter_map(|line| line.strip_prefix("<stdin>:")?.split_once(": error: "))
        .map(|(place, message)| (place.split(':').next().unwrap().parse().unwrap(), message))
        .collect();
    let mut encodings = output.lines().filter_map(|line| line.split_once("encoding: [")).map(|(_, list)| {
        let bytes =
            list.trim_end_matches(']').split(',').map(|byte| u8::from_str_radix(byte.trim_start_matches("0x"), 16));
        let bytes: Vec<u8> = bytes.collect::<Result<_, _>>().map_err(|_| "an operand was taken for a symbol")?;
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    });
    (1..=lines.len())
        .map(|number| errors.get(&number).map_or_else(|| encodings.next().unwrap(), |&error| Err(error.to_owned())))
        .collect()
}

/// Assembles a program, which may have labels and data.
pub fn program(isa: Isa, wave: WaveSize, source: &str) -> Vec<u32> {
    const START: [u8; 8] = *b"<<code<<";
    let object = tempfile::NamedTempFile::new().unwrap();
    let source = format!(".ascii \"<<code<<\"\n.long .Lend - .Lstart\n.Lstart:\n{source}\n.Lend:\n");
    let (_, errors) = run(isa, wave, &["-filetype=obj", "-o", object.path().to_str().unwrap()], &source);
    assert_eq!(errors, "", "{source}");
    let bytes = std::fs::read(object).unwrap();
    let start = bytes.windows(START.len()).position(|window| window == START).unwrap() + START.len();
    let mut words = bytes[start..].as_chunks().0.iter().copied().map(u32::from_le_bytes);
    let size = words.next().unwrap() as usize;
    words.take(size / 4).collect()
}

/// LLVM's text for each list of words that it reads as exactly one instruction. It has no disassembler for gfx7.
pub fn disassemble(isa: Isa, wave: WaveSize, instructions: &[&[u32]]) -> Vec<Option<String>> {
    const SEPARATOR: &str = "s_nop 0xfedc\n";
    let block = |words: &[u32]| format!("{:?}\n", words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    let input: String = instructions.iter().map(|words| block(words) + &block(&[0xbf80_fedc])).collect();
    let (output, _) = run(isa, wave, &["--disassemble"], &input);
    let texts: Vec<_> = output.split(SEPARATOR).take(instructions.len()).map(str::trim).collect();
    assert_eq!(texts.len(), instructions.len());
    texts.into_iter().map(|text| (text.lines().count() == 1 && !text.contains("/*")).then(|| text.to_owned())).collect()
}
