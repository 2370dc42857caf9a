//! The inputs: a record for each thread, with three operands of every type.

use emu_shader::isa::Type;
use fastrand::Rng;

/// The first threads have every pair of edge values, and the rest random ones.
pub const THREADS: usize = 1280;
const EDGES: usize = 28;

pub type Record = [u32; 32];

/// Nonzero in the lanes that run the instruction.
pub const ACTIVE: u8 = 7;
/// Offsets of up to 2 in both fields of M0.
pub const OFFSETS: u8 = 14;
/// Its low bit is SCC, or the lane's bit of a mask.
pub const CONDITION: u8 = 15;

/// Where a record has the operand with this number.
pub fn place(ty: Type, operand: u8) -> u8 {
    match ty {
        Type::F32 => 4 + operand,
        Type::F16 | Type::PkF16 => 8 + operand,
        Type::B16 | Type::PkB16 => 11 + operand,
        Type::F64 => 16 + 2 * operand,
        Type::B64 | Type::I64 => 22 + 2 * operand,
        Type::Dwords(_) => 28,
        _ => operand,
    }
}

#[rustfmt::skip]
const INTEGERS: [u32; EDGES] = [
    0, 1, 2, 7, 12, 16, 31, 32, 33, 63, 64, 127, 255, 0x3ff, 0xffff, 0x0008_0004, 0x0020_0010, 0x007f_ffff, 0x0080_0000,
    0x0d0b_0908, 0x7fff_ffff, 0x8000_0000, 0x8000_0001, 0xff00_ff00, 0xffff_fbd0, 0xffff_ff6c, 0xffff_fffe, 0xffff_ffff,
];
#[rustfmt::skip]
const WORDS: [u16; EDGES] = [
    0, 1, 2, 3, 8, 15, 16, 17, 24, 40, 127, 128, 255, 256, 257, 0x3ff, 0x4000, 0x7ffe, 0x7fff, 0x8000, 0x8001, 0xc000,
    0xff00, 0xff80, 0xffe7, 0xfff0, 0xfffe, 0xffff,
];
#[rustfmt::skip]
const HALVES: [u16; EDGES] = [
    0, 0x8000, 1, 0x8001, 0x3ff, 0x400, 0x8400, 0x1000, 0x3400, 0x3800, 0xb800, 0x3bff, 0x3c00, 0xbc00, 0x3c01, 0x3e00,
    0x4100, 0xc100, 0x5bf8, 0x6801, 0x7800, 0x7bff, 0xfbff, 0x7c00, 0xfc00, 0x7e00, 0xffff, 0x7c01,
];
#[rustfmt::skip]
const SINGLES: [u32; EDGES] = [
    0, 0x8000_0000, 1, 0x807f_ffff, 0x0080_0000, 0xb000_0000, 0x3300_0001, 0x387f_f000, 0x3eff_ffff, 0x3f00_0000,
    0xbf00_0000, 0x3f80_0000, 0xbf80_0000, 0x3f80_1000, 0x4020_0000, 0xc060_0000, 0x437f_8000, 0x477f_f000, 0x4b00_0001,
    0x4f00_0000, 0xcf00_0001, 0x4f80_0000, 0x7f7f_ffff, 0xff7f_ffff, 0x7f80_0000, 0xff80_0000, 0x7fc0_0000, 0xff80_0001,
];
#[rustfmt::skip]
const DOUBLES: [f64; EDGES] = [
    0.0, -0.0, 5e-324, -2e-308, f64::MIN_POSITIVE, 1e-300, 1e-40, -1e-20, 0.499_999_999_999_999_94, 0.5, -0.5, 1.0, -1.0,
    1.000_000_059_604_644_8, 2.5, -3.5, 2_147_483_647.5, -2_147_483_649.0, 4_294_967_295.5, 4_503_599_627_370_497.0, 1e39,
    1e290, f64::MAX, f64::MIN, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, f64::from_bits(0xfff0_0000_0000_0001),
];

fn integer(rng: &mut Rng) -> u32 {
    (rng.i32(..) >> if rng.bool() { 0 } else { rng.u32(..32) }) as u32
}

/// Mostly of moderate size, so that sums and comparisons depend on both operands.
fn float(rng: &mut Rng, widest: i32) -> f64 {
    let reach = [2, 10, 34, widest][rng.usize(..4)].min(widest);
    (rng.f64() * 4.0 - 2.0) * 2f64.powi(rng.i32(-reach..reach))
}

fn record(rng: &mut Rng, edges: Option<[usize; 3]>) -> Record {
    let mut record: Record = std::array::from_fn(|_| integer(rng));
    for operand in 0..3 {
        let mut set = |ty: Type, bits: u64| {
            let first = usize::from(place(ty, operand));
            record[first] = bits as u32;
            if matches!(ty, Type::F64 | Type::B64) {
                record[first + 1] = (bits >> 32) as u32;
            }
        };
        let Some(edge) = edges.map(|edges| edges[usize::from(operand)]) else {
            set(Type::F32, (float(rng, 60) as f32).to_bits().into());
            set(Type::F64, float(rng, 1020).to_bits());
            set(Type::F16, rng.u64(..));
            continue;
        };
        let other = if rng.bool() { edge } else { rng.usize(..EDGES) };
        set(Type::B32, INTEGERS[edge].into());
        set(Type::F32, SINGLES[edge].into());
        set(Type::F64, DOUBLES[edge].to_bits());
        set(Type::B64, u64::from(INTEGERS[edge]) << 32 | u64::from(INTEGERS[other]));
        set(Type::F16, u64::from(HALVES[other]) << 16 | u64::from(HALVES[edge]));
        set(Type::B16, u64::from(WORDS[other]) << 16 | u64::from(WORDS[edge]));
    }
    record[usize::from(ACTIVE)] = (edges.is_some() || rng.u8(..4) != 0).into();
    record[usize::from(OFFSETS)] = rng.u32(..3) << 16 | rng.u32(..3);
    record[usize::from(CONDITION)] = rng.u32(..2);
    record
}

pub fn records(rng: &mut Rng) -> Vec<Record> {
    let record = |thread: usize| {
        let edges = (thread < EDGES * EDGES).then(|| [thread % EDGES, thread / EDGES, rng.usize(..EDGES)]);
        record(rng, edges)
    };
    (0..THREADS).map(record).collect()
}
