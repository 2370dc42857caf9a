//! LDS and GDS instructions, and the lane permutations that use their hardware.

use emu_isa::{Ds, Inst, Op, Operand};

use super::Memory;
use super::atomic::Atomic;
use super::transfer::{Place, Port, Shape};
use crate::{Fault, Wave, field, lanes, signed};

/// The part of LDS or GDS that an instruction can reach.
#[derive(Clone, Copy)]
struct Window {
    gds: bool,
    base: u32,
    size: u32,
    /// GCN drops the low bits of an address that is not aligned.
    aligns: bool,
}

impl Window {
    fn new(wave: &Wave, gds: bool) -> Self {
        let (m0, rdna) = (wave.m0(), wave.isa.is_rdna());
        let (base, size) = match (gds, rdna) {
            (true, _) => (m0 >> 16, m0 & 0xffff),
            (false, true) => (0, u32::MAX),
            (false, false) => (0, m0),
        };
        Self { gds, base, size, aligns: !rdna }
    }

    /// Byte `at` of `bytes` at `address`.
    fn place(self, address: u32, bytes: usize, at: u32) -> Place {
        let start = if self.aligns { address & !(bytes.next_power_of_two() as u32 - 1) } else { address };
        match u64::from(start) + u64::from(at) {
            offset if offset >= self.size.into() => Place::Nowhere,
            offset if self.gds => Place::Gds(u64::from(self.base) + offset),
            offset => Place::Lds(offset),
        }
    }
}

pub fn execute(wave: &mut Wave, memory: &mut Memory, inst: &Inst, fields: Ds) -> Result<(), Fault> {
    let (offset, window) = (u32::from(fields.offset), Window::new(wave, fields.gds));
    match inst.op {
        Op::ds_nop => {}
        Op::ds_swizzle_b32 | Op::ds_permute_b32 | Op::ds_bpermute_b32 => permute(wave, inst, offset),
        Op::ds_append | Op::ds_consume => {
            let place = if fields.gds {
                Place::Gds((window.base + offset).into())
            } else {
                Place::Lds((offset + (wave.m0() & 0xffff)).into())
            };
            let count = wave.exec().count_ones();
            count_once(wave, memory, inst, place, if inst.op == Op::ds_append { "add" } else { "sub" }, count)?;
        }
        // Waves run in launch order, so the order needs no keeping.
        Op::ds_ordered_count => {
            let count = lanes(wave.exec()).next().map_or(0, |lane| wave.dword(inst.src[0], 0, lane));
            let place = Place::Gds(((window.base & !3) + (offset & 0xfc)).into());
            count_once(wave, memory, inst, place, if field(offset, 12, 2) == 1 { "swap" } else { "add" }, count)?;
        }
        _ => access(wave, memory, inst, offset, window).ok_or(Fault::instruction(inst))?,
    }
    Ok(())
}

/// One atomic for the whole wave, whose old value every active lane receives.
fn count_once(
    wave: &mut Wave,
    memory: &mut Memory,
    inst: &Inst,
    place: Place,
    name: &'static str,
    count: u32,
) -> Result<(), Fault> {
    let atomic = Atomic::new(name, 4).ok_or(Fault::instruction(inst))?;
    let old = Port { wave, memory, lane: 0 }.modify(atomic, place, count.into(), 0);
    lanes(wave.exec()).for_each(|lane| wave.set_dword(inst.dst, 0, lane, old as u32));
    Ok(())
}

/// Reads, writes and atomics, by the parts of a name such as `ds_wrxchg2st64_rtn_b64`.
fn access(wave: &mut Wave, memory: &mut Memory, inst: &Inst, offset: u32, window: Window) -> Option<()> {
    let name = inst.op.name();
    let stem = name.split('_').nth(1)?;
    let (domain, width) =
        name.split_once("_d16").map_or(name, |(plain, _)| plain).rsplit('_').next()?.split_at_checked(1)?;
    let bytes = width.parse::<usize>().ok()? / 8;
    let (verb, offsets) = match (stem.strip_suffix("2st64"), stem.strip_suffix('2').filter(|_| stem != "condxchg32")) {
        (Some(verb), _) => (verb, vec![(offset & 0xff) * 64 * bytes as u32, (offset >> 8) * 64 * bytes as u32]),
        (_, Some(verb)) => (verb, vec![(offset & 0xff) * bytes as u32, (offset >> 8) * bytes as u32]),
        _ => (stem, vec![offset]),
    };
    let in_memory = name.contains("_src2_");
    let operation = match (verb, domain) {
        ("min", "i") => "smin",
        ("max", "i") => "smax",
        ("min", "u") => "umin",
        ("max", "u") => "umax",
        ("min", "f") => "fmin",
        ("max", "f") => "fmax",
        ("add", "f") => "fadd",
        ("cmpst", "f") => "fcmpswap",
        ("cmpst", _) => "cmpswap",
        ("wrxchg" | "write" | "read", _) => "swap",
        _ => verb,
    };
    let (atomic, shape) = (Atomic::new(operation, bytes.min(8))?, Shape::new(name, bytes, domain == "i"));
    let dwords = bytes.div_ceil(4);
    for lane in lanes(wave.exec()) {
        let by_lane = (wave.m0() & 0xffff) + 4 * lane as u32;
        let address = if name.contains("addtid") { by_lane } else { wave.dword(inst.src[0], 0, lane) };
        let operands = [1, 2].map(|source| wave.register(inst.src[source], dwords.min(2), lane) as u64);
        let mut port = Port { wave, memory, lane };
        if in_memory {
            let (address, distance) = match offset >> 15 {
                0 => (address, signed(offset.into(), 15)),
                _ => (address & 0x1_ffff, signed((address >> 17).into(), 15)),
            };
            let data = port.read(window.place(address.wrapping_add_signed(4 * distance as i32), bytes, 0), bytes);
            port.modify(atomic, window.place(address, bytes, 0), data, 0);
            continue;
        }
        for (index, &offset) in offsets.iter().enumerate() {
            let place = |at| window.place(address.wrapping_add(offset), bytes, at);
            let result = match inst.dst {
                Operand::Vgpr(first) => Operand::Vgpr(first.wrapping_add((index * dwords) as u8)),
                none => none,
            };
            match verb {
                "read" => port.load(shape, result, place),
                "write" => port.store(shape, inst.src[1 + index], place),
                _ => {
                    // A DS compare-and-store has the value to compare with first.
                    let first = if verb == "cmpst" { 1 } else { index };
                    let old = port.modify(atomic, place(0), operands[first], operands[1 - first]);
                    port.wave.set_register(result, dwords, lane, old.into());
                }
            }
        }
    }
    Some(())
}

/// An inactive lane supplies 0. On RDNA no permutation crosses between the halves of a wave.
fn permute(wave: &mut Wave, inst: &Inst, offset: u32) {
    let (exec, span) = (wave.exec(), if wave.isa.is_rdna() { 32 } else { 64 });
    let data = if inst.op == Op::ds_swizzle_b32 { inst.src[0] } else { inst.src[1] };
    let addressed =
        |lane: usize| lane / span * span + (wave.dword(inst.src[0], 0, lane).wrapping_add(offset) / 4) as usize % span;
    let mut values = [0; 64];
    for lane in lanes(exec) {
        let (from, to) = match inst.op {
            Op::ds_permute_b32 => (lane, addressed(lane)),
            Op::ds_bpermute_b32 => (addressed(lane), lane),
            _ => (lane & 32 | swizzled_lane(offset, lane as u32 & 31, wave.isa.is_rdna()) as usize, lane),
        };
        if exec >> from & 1 != 0 {
            values[to] = wave.dword(data, 0, from);
        }
    }
    lanes(exec).for_each(|lane| wave.set_dword(inst.dst, 0, lane, values[lane]));
}

/// The source of a lane within its group of 32.
fn swizzled_lane(pattern: u32, lane: u32, rdna: bool) -> u32 {
    let [mask, second, third] = [0, 5, 10].map(|first| field(pattern, first, 5));
    match pattern {
        0xe000.. if rdna => (lane.reverse_bits() >> 27) >> mask.count_ones() | lane & mask,
        0xc000.. if rdna => {
            let rotated = if third & 1 != 0 { lane + 32 - second } else { lane + second };
            lane & mask | rotated & 31 & !mask
        }
        0x8000.. => lane & !3 | field(pattern, 2 * (lane & 3), 2),
        _ => (lane & mask | second) ^ third,
    }
}
