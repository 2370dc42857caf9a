//! Cases of LDS and GDS instructions. No two lanes of a case write the same byte.

use emu_shader::isa::Operand::{Sgpr, Vgpr};
use emu_shader::isa::{Ds, Fields, Inst, Isa, Op, Operand, Type, sreg};
use fastrand::Rng;

use crate::buffers::{pick, shuffled_lanes};
use crate::program::*;

pub fn share(rng: &mut Rng, _: Isa, op: Op) -> Case {
    let (mut case, name, signature) = (Case::new(rng), op.name(), op.signature());
    let stem = name.split('_').nth(1).unwrap();
    let (far_apart, counts) =
        (stem.ends_with("st64"), matches!(op, Op::ds_append | Op::ds_consume | Op::ds_ordered_count));
    let two = far_apart || stem.ends_with('2') && stem != "condxchg32";
    let plain = (stem == "read" || stem == "write") && !name.contains("src2");
    let gds = op == Op::ds_ordered_count || !far_apart && !name.contains("addtid") && rng.u32(..4) == 0;
    let unit = if plain { pick(rng, &[1, 2, 4, 16]) } else { 8 };
    let offset = match () {
        () if two => rng.u16(..2) | rng.u16(2..4) << 8,
        () if name.contains("src2") => pick(rng, &[2, 4]),
        () if counts => 4 * rng.u16(..8),
        () => rng.u16(..=16) & !(unit as u16 - 1),
    };
    // Lanes keep to their own part of GDS, since nothing orders two stores there.
    let lanes = if gds { std::array::from_fn(|lane| lane as u32) } else { shuffled_lanes(rng) };
    let within = rng.u32(..16) & !(unit - 1);
    for (registers, lane) in case.registers.iter_mut().zip(lanes) {
        let beyond = if rng.u32(..10) == 0 { pick(rng, &[LDS_BYTES, 0x1_0000]) } else { 0 };
        registers[0] = beyond + if far_apart { 8 * lane } else { 64 * lane + within };
    }
    if rng.u32(..3) != 0 {
        case.align(ADDRESS, unit);
    }
    let m0 = match () {
        () if gds => (if counts { 4096 } else { 512 }) << 16 | pick(rng, &[1280, 2048]),
        () if counts || name.contains("addtid") => 4 * rng.u32(..100),
        () => pick(rng, &[u32::MAX, u32::MAX, 1280]),
    };
    case.set_scalar(Sgpr(sreg::M0), m0);
    if name.starts_with("ds_add") && name.ends_with("f32") {
        // Whether a sum keeps a denormal is up to the host.
        case.registers.iter_mut().flat_map(|registers| &mut registers[4..8]).for_each(|word| *word |= 0x3000_0000);
        let fill =
            |offset| Inst::new(Op::ds_write_b128, Operand::None, &[ADDRESS, DATA], Fields::Ds(Ds { offset, gds }));
        case.code.extend([0, 16, 32].map(fill));
    }
    let present = |ty: Type, operand| if ty == Type::None { Operand::None } else { operand };
    let sources =
        [(0, ADDRESS), (1, DATA), (2, Vgpr(12))].map(|(index, operand)| present(signature.src[index], operand));
    case.code.push(Inst::new(op, present(signature.dst, DATA), &sources, Fields::Ds(Ds { offset, gds })));
    if gds && !counts {
        case.code.push(Inst::new(Op::ds_read_b128, Vgpr(12), &[Vgpr(1)], Fields::Ds(Ds { offset: 16, gds })));
    }
    case
}
