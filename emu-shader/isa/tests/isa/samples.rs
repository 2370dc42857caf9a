//! Seeded words for every opcode number of every encoding, written from the manuals' layouts and not from our table.

use emu_isa::Isa;
use fastrand::Rng;

/// How a field is filled.
#[derive(Clone, Copy)]
enum Fill {
    /// A register number, often aligned.
    Register,
    /// A scalar or vector source.
    Source,
    /// Zero more often than not.
    Modifier,
    /// Any value but the highest, which is reserved and stops LLVM's disassembler.
    Select,
    Any,
}
use Fill::{Any, Modifier, Register, Select, Source};

/// The lowest bit in the first two dwords, the width, and the filling.
type Field = (u32, u32, Fill);

/// One form of one encoding.
pub struct Layout {
    pub name: &'static str,
    /// The bits that all instructions of this form share.
    fixed: u64,
    /// The lowest bit and the width of each part of the opcode number, from its low end.
    opcode: &'static [(u32, u32)],
    pub opcodes: u32,
    fields: Vec<Field>,
}

pub fn layouts(isa: Isa) -> Vec<Layout> {
    let layout = |name, fixed, opcode, opcodes, fields: &[&[Field]]| Layout {
        name,
        fixed,
        opcode,
        opcodes,
        fields: fields.concat(),
    };
    let bytes: &[Field] = &[(32, 8, Register), (40, 8, Register), (56, 8, Register)];
    let flags = |bits: &[u32]| bits.iter().map(|&bit| (bit, 1, Modifier)).collect::<Vec<_>>();
    let buffer: &[Field] = &[(0, 12, Any), (32, 8, Register), (40, 8, Register), (48, 5, Any), (56, 8, Select)];
    let buffer = &[buffer, &flags(&[12, 13, 14, 15, 54, 55])].concat();
    let long: &[Field] =
        &[(0, 8, Register), (32, 9, Source), (41, 9, Source), (50, 9, Source), (59, 2, Modifier), (61, 3, Modifier)];
    let image: &[Field] = &[(8, 4, Any), (32, 8, Register), (40, 8, Register), (48, 5, Any), (53, 5, Any)];
    let image = &[image, &flags(&[12, 13, 15, 16, 17, 25])].concat();
    let mut all = vec![
        layout("sop1", 0xbe80_0000, &[(8, 8)], 256, &[&[(0, 8, Source), (16, 7, Register)]]),
        layout("sop2", 0x8000_0000, &[(23, 7)], 96, &[&[(0, 8, Source), (8, 8, Source), (16, 7, Register)]]),
        layout("sopk", 0xb000_0000, &[(23, 5)], 29, &[&[(0, 16, Any), (16, 7, Register)]]),
        layout("sopc", 0xbf00_0000, &[(16, 7)], 128, &[&[(0, 8, Source), (8, 8, Source)]]),
        layout("sopp", 0xbf80_0000, &[(16, 7)], 128, &[&[(0, 6, Modifier), (8, 2, Modifier), (0, 16, Modifier)]]),
        layout("vintrp", 0xc800_0000, &[(16, 2)], 4, &[&[(0, 8, Modifier), (8, 8, Any), (18, 8, Any)]]),
        layout("ds", 0xd800_0000, &[(18, 8)], 256, &[bytes, &[(48, 8, Register), (0, 16, Modifier), (17, 1, Any)]]),
        layout("exp", 0xf800_0000, &[], 1, &[&[(0, 13, Any), (32, 32, Any)]]),
    ];
    let sdwa: &[Field] =
        &[(32, 8, Register), (40, 3, Select), (43, 2, Select), (48, 3, Select), (56, 3, Select), (46, 2, Modifier)];
    let sdwa = &[sdwa, &flags(&[45, 51, 52, 53, 55, 59, 60, 61, 63])].concat();
    let dpp = &[&[(32, 17, Any), (50, 2, Any), (56, 8, Any)][..], &flags(&[52, 53, 54, 55])].concat();
    let mut forms: Vec<(_, _, &[Field])> = vec![("e32", 0, &[(0, 9, Source)]), ("literal", 0xff, &[])];
    if isa.is_rdna() {
        forms.extend([("sdwa", 0xf9, &sdwa[..]), ("dpp16", 0xfa, dpp), ("dpp8", 0xe9, &[(32, 32, Any)])]);
        forms.push(("dpp8 fi", 0xea, &[(32, 32, Any)]));
    }
    for (name, source, fields) in forms {
        all.push(layout(name, 0x7e00_0000 | source, &[(9, 8)], 256, &[fields, &[(17, 8, Register)]]));
        all.push(layout(name, source, &[(25, 6)], 62, &[fields, &[(9, 8, Register), (17, 8, Register)]]));
        all.push(layout(name, 0x7c00_0000 | source, &[(17, 8)], 256, &[fields, &[(9, 8, Register)]]));
    }
    if !isa.is_rdna() {
        all.extend([
            layout(
                "smrd",
                0xc000_0000,
                &[(22, 5)],
                32,
                &[&[(0, 8, Source), (8, 1, Any), (8, 7, Register), (15, 7, Register)]],
            ),
            layout("smrd", 0xc000_0100, &[(22, 5)], 32, &[&[(0, 8, Any), (10, 5, Any), (15, 7, Register)]]),
            layout(
                "e64",
                0xd000_0000,
                &[(17, 9)],
                512,
                &[long, &[(8, 3, Modifier), (11, 1, Modifier), (8, 7, Modifier)]],
            ),
            layout("mubuf", 0xe000_0000, &[(18, 7)], 128, &[buffer, &flags(&[16])]),
            layout("mtbuf", 0xe800_0000, &[(16, 3)], 8, &[buffer, &[(19, 7, Any)]]),
            layout("flat", 0xdc00_0000, &[(18, 7)], 128, &[bytes, &[(16, 2, Any)]]),
            layout("mimg", 0xf000_0000, &[(18, 7)], 128, &[image, &flags(&[14])]),
        ]);
        return all;
    }
    let flat = &[bytes, &[(0, 12, Modifier), (12, 1, Modifier), (13, 1, Modifier), (16, 2, Any)]].concat();
    let image = &[image, &flags(&[7, 62, 63])[..], &[(3, 3, Any)]].concat();
    let smem: &[Field] = &[(1, 5, Any), (6, 7, Register), (14, 1, Modifier), (16, 1, Modifier), (32, 21, Any)];
    let (no_base, no_offset) = (0x7d << 48, 0x7d << 57);
    all.extend([
        layout("smem", 0xf400_0000 | no_offset, &[(18, 8)], 256, &[smem]),
        layout("smem soffset", 0xf400_0000, &[(18, 8)], 256, &[smem, &[(57, 7, Any)]]),
        layout(
            "e64",
            0xd400_0000,
            &[(16, 10)],
            1024,
            &[long, &[(8, 3, Modifier), (11, 4, Modifier), (15, 1, Modifier)]],
        ),
        layout(
            "vop3p",
            0xcc00_0000,
            &[(16, 7)],
            128,
            &[long, &[(8, 3, Modifier), (11, 4, Modifier), (15, 1, Modifier)]],
        ),
        layout("vop3p", 0x1800_0000_cc00_4000, &[(16, 7)], 128, &[&long[..4]]),
        layout("e64", 0xd600_0000, &[(16, 2)], 4, &[&[(0, 8, Any), (32, 8, Any), (41, 2, Any), (49, 1, Any)]]),
        layout("zero", 0, &[], 1, &[]),
        layout("mubuf", 0xe000_0000, &[(18, 8)], 256, &[buffer, &flags(&[16])]),
        layout("mtbuf", 0xe800_0000, &[(16, 3), (53, 1)], 16, &[buffer, &[(19, 7, Any)]]),
        layout("flat", 0xdc00_0000 | no_base, &[(18, 7)], 128, &[flat]),
        layout("scratch", 0xdc00_4000 | no_base, &[(18, 7)], 128, &[flat]),
        layout("scratch saddr", 0xdc00_4000, &[(18, 7)], 128, &[flat, &[(48, 7, Register)]]),
        layout("global", 0xdc00_8000 | no_base, &[(18, 7)], 128, &[flat]),
        layout("global saddr", 0xdc00_8000, &[(18, 7)], 128, &[flat, &[(48, 7, Register)]]),
        layout("mimg", 0xf000_0000, &[(18, 7), (0, 1)], 256, &[image]),
        layout("nsa", 0xf000_0000, &[(18, 7), (0, 1)], 256, &[image, &[(1, 2, Any)]]),
    ]);
    all
}

impl Layout {
    /// An instruction with random fields, and more random words than it can need.
    pub fn sample(&self, opcode: u32, rng: &mut Rng) -> Vec<u32> {
        let (mut bits, mut rest) = (self.fixed, u64::from(opcode));
        for &(low, width) in self.opcode {
            bits |= (rest & ((1 << width) - 1)) << low;
            rest >>= width;
        }
        for &(low, width, fill) in &self.fields {
            // As a scalar, 255 is the literal, which stops the disassembler where it expects a register.
            let register = rng.u64(..255) & !rng.choice([0, 1, 3, 3]).unwrap();
            let value = match (fill, rng.u8(..8)) {
                (Register, _) => register,
                (Source, 0) => rng.u64(..256),
                (Source, 1) => rng.choice([rng.clone().u64(128..=208), rng.clone().u64(240..=248), 255]).unwrap(),
                (Source, 2) => register % 128,
                (Source, _) if width == 9 => 256 + register,
                (Source, _) => register % 128,
                (Select, _) => rng.u64(..(1 << width) - 1),
                (Modifier, 2..) => 0,
                (Modifier | Any, _) => rng.u64(..),
            };
            bits |= (value & ((1 << width) - 1)) << low;
        }
        let mut words = vec![bits as u32];
        if self.fields.iter().any(|&(low, ..)| low >= 32) {
            words.push((bits >> 32) as u32);
        }
        let literals = [
            rng.u32(..),
            rng.u32(..),
            rng.u32(..0x10000),
            rng.u32(..80),
            0x3f80_0000,
            0x3c00,
            rng.u32(0xffff_8000..),
            u32::MAX,
        ];
        words.extend([rng.choice(literals).unwrap(), rng.u32(..), rng.u32(..)]);
        words
    }
}
