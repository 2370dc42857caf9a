//! Whole programs: labels, data, and words that are no instruction.

use emu_isa::{Isa, Listing, Style, WaveSize};

use crate::llvm;

/// Lists a program, checks that this assembles to the same words, and returns its lines without comments.
fn list(isa: Isa, source: &str, style: Style) -> Vec<String> {
    let wave = WaveSize::W64;
    let words = &llvm::program(isa, wave, source);
    let text = Listing { isa, wave, words, style }.to_string();
    assert_eq!(&llvm::program(isa, wave, &text), words);
    text.lines().map(|line| line.split(';').next().unwrap().trim().to_owned()).collect()
}

const LOOP: &str = "top: s_cbranch_execz done\n v_mov_b32 v0, 0x1234\n s_branch top\n done: s_endpgm";

#[test]
fn branches_get_labels() {
    let expected = [
        "label_0000:",
        "s_cbranch_execz label_0010",
        "v_mov_b32_e32 v0, 0x1234",
        "s_branch label_0000",
        "label_0010:",
        "s_endpgm",
    ];
    assert_eq!(list(Isa::Gfx7, LOOP, Style::Labelled), expected);
}

#[test]
fn plain_branches_are_numeric() {
    let expected = ["s_cbranch_execz 3", "v_mov_b32_e32 v0, 0x1234", "s_branch 65532", "s_endpgm"];
    assert_eq!(list(Isa::Gfx10_3, LOOP, Style::Plain), expected);
}

#[test]
fn a_branch_into_an_instruction_or_out_of_the_code_stays_numeric() {
    let lines = ["s_branch 1", "v_mov_b32_e32 v0, 0x1234", "s_branch 64000", "s_branch 100"];
    assert_eq!(list(Isa::Gfx7, &lines.join("\n"), Style::Labelled), lines);
}

#[test]
fn what_follows_the_end_of_the_code_is_data() {
    let source = "s_endpgm\n s_code_end\n s_code_end\n .long 0x7e000280";
    assert_eq!(list(Isa::Ps5, source, Style::Labelled), ["s_endpgm", "s_code_end", "s_code_end", ".long 0x7e000280"]);
    assert_eq!(list(Isa::Ps5, source, Style::Plain)[3], "v_mov_b32_e32 v0, 0");
}

#[test]
fn no_dword_is_lost() {
    let unknown_opcode = ".long 0xd3fe0000, 0x00020300";
    let needless_literal_offset = ".long 0xc00002ff, 0x00000004";
    let cut_off = ".long 0x7e0002ff";
    let load_into_vcc = ".long 0xc0b40100";
    let lines = [unknown_opcode, load_into_vcc, needless_literal_offset, "s_mov_b32 vcc_hi, lit(0x7)", cut_off];
    assert_eq!(list(Isa::Gfx7, &lines.join("\n"), Style::Plain), lines);
}
