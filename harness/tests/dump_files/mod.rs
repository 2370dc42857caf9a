//! A small file in each format that users bring. The fuzz targets start from them too.

use emu_shader::guest::{Stage, reg};
use emu_shader::isa::Isa;

pub const END: u32 = 0xbf81_0000;
/// The same on every instruction set.
pub const CODE: [u32; 3] = [0x7e00_02ff, 0x1234, END];
pub const HASH: &str = "0123456789abcdef";

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Code, two dwords of usage slots, and a footer.
fn with_footer(code: &[u32], kind: u32) -> Vec<u8> {
    let fields = (code.len() as u32 * 4) << 8 | kind << 2;
    [&bytes(code)[..], &[0xff; 8], b"OrbShdr\x07", &bytes(&[fields, 0, 1, 2, 3])].concat()
}

fn shader_binary(kind: u8, modes: u8, code: &[u8]) -> Vec<u8> {
    let header = [&[0; 36][..], b"Shdr\x07\0\x02\0", &[kind, 10, 0, modes, 0, 0, 0, 0]].concat();
    [&header[..], &bytes(&[code.len() as u32]), &[0; 36], code].concat()
}

pub fn ps5_shader() -> Vec<u8> {
    let mut file = vec![0; 0x100];
    let mut put = |at: usize, words: &[u32]| file[at..][..4 * words.len()].copy_from_slice(&bytes(words));
    put(0, &[0x3433_3231, 0x18]);
    put(0x10, &[0x100 - 0x10]);
    put(0x20, &[0x80 - 0x20]);
    put(0x40, &[0x100, 12]);
    put(0x5c, &[1]);
    put(0x80, &[reg::COMPUTE_NUM_THREAD_X - 0x2c00, 32]);
    [file, bytes(&CODE)].concat()
}

pub fn record(register: u32, data: &[u8]) -> Vec<u8> {
    [&bytes(&[(data.len() as u32 / 4 - 1) << 16 | register]), data].concat()
}

/// A name, the contents, and what must be read from them.
pub fn files() -> Vec<(String, Vec<u8>, Isa, Stage)> {
    let listing = "address=0x1000\npc words opcode\n0x0000 7E0002FF_00001234 VMovB32 v0\n0x0008 BF810000 SEndpgm\n";
    let records =
        [record(reg::COMPUTE_PGM_LO, &with_footer(&CODE, 4)), record(reg::COMPUTE_NUM_THREAD_X, &bytes(&[64]))];
    vec![
        ("memory".into(), with_footer(&CODE, 0), Isa::Gfx7, Stage::Ps),
        ("base.sb".into(), shader_binary(1, 3, &with_footer(&CODE, 1)), Isa::Gfx7, Stage::Vs),
        ("pro.sb".into(), shader_binary(4, 2, &bytes(&CODE)), Isa::Neo, Stage::Cs),
        ("header".into(), ps5_shader(), Isa::Ps5, Stage::Cs),
        (format!("fs_0x{HASH}_0.bin"), bytes(&CODE), Isa::Gfx7, Stage::Ps),
        (format!("hs_0x{HASH}_2.bin"), bytes(&CODE), Isa::Gfx7, Stage::Hs),
        (format!("0007_new_shader_vs_{HASH}.bin"), bytes(&CODE), Isa::Ps5, Stage::Gs),
        (format!("success_ps_{HASH}_{HASH}.bin"), bytes(&CODE), Isa::Ps5, Stage::Ps),
        (format!("{HASH}-{HASH}.depth-vs.ir.txt"), listing.into(), Isa::Ps5, Stage::Gs),
        ("GAME00001_cs_0BADF00D.dump".into(), records.concat(), Isa::Gfx7, Stage::Cs),
    ]
}
