//! Buffer instructions: the V#, its address formula and its range checks.

use emu_isa::{Buffer, Inst, Isa};

use super::Memory;
use super::format::{Swizzle, TexelFormat};
use super::transfer::{Place, Port, Transfer};
use crate::{Fault, Wave, field, lanes, ones};

/// Which accesses are out of range, in the order of RDNA's OOB_SELECT.
#[derive(Clone, Copy)]
enum Check {
    IndexAndOffset,
    Index,
    Empty,
    Bytes,
}

/// A V#.
pub struct Descriptor {
    pub base: u64,
    pub stride: u32,
    pub records: u32,
    /// The bytes of a record that stay together, and the number of records that are interleaved.
    swizzle: Option<(u32, u32)>,
    adds_lane: bool,
    last_word: u32,
    isa: Isa,
}

impl Descriptor {
    pub fn new(isa: Isa, [low, high, records, last_word]: [u32; 4]) -> Self {
        let element = if isa.is_rdna() { 4 } else { 2 << field(last_word, 19, 2) };
        Self {
            base: u64::from(high & 0xffff) << 32 | u64::from(low),
            stride: field(high, 16, 14),
            records,
            swizzle: (high >> 31 != 0).then_some((element, 8 << field(last_word, 21, 2))),
            adds_lane: field(last_word, 23, 1) != 0,
            last_word,
            isa,
        }
    }

    fn check(&self, indexed: bool) -> Check {
        if self.isa.is_rdna() {
            [Check::IndexAndOffset, Check::Index, Check::Empty, Check::Bytes][field(self.last_word, 28, 2) as usize]
        } else if self.stride == 0 {
            Check::Bytes
        } else if indexed || self.adds_lane {
            Check::IndexAndOffset
        } else {
            Check::Index
        }
    }

    /// The distance from the base of a byte of a record.
    fn position(&self, index: u32, offset: u32) -> u64 {
        let [index, offset, stride] = [index, offset, self.stride].map(u64::from);
        let position = match self.swizzle.map(|(element, group)| (u64::from(element), u64::from(group))) {
            None => index * stride + offset,
            Some((element, group)) => {
                (index / group * stride + offset / element * element) * group
                    + index % group * element
                    + offset % element
            }
        };
        position & ones(32)
    }

    fn contains(&self, check: Check, index: u32, offset: u32, scalar_offset: u32) -> bool {
        match check {
            Check::IndexAndOffset => index < self.records && offset < self.stride,
            Check::Index => index < self.records,
            Check::Empty => self.records != 0,
            Check::Bytes if self.swizzle.is_some() => self.position(index, offset) < self.records.into(),
            Check::Bytes => u64::from(offset) + u64::from(scalar_offset) < self.records.into(),
        }
    }
}

/// What an instruction does for each lane.
#[derive(Clone, Copy)]
enum Access {
    Plain(Transfer),
    /// The format is `None` if the V# has none, which makes it read as zeros.
    Formatted {
        format: Option<TexelFormat>,
        swizzle: Swizzle,
        channels: usize,
    },
}

fn access(inst: &Inst, fields: Buffer, buffer: &Descriptor) -> Result<Access, Fault> {
    let name = inst.op.name();
    if !name.contains("_format_") {
        return Transfer::parse(name).map(Access::Plain).ok_or(Fault::instruction(inst));
    }
    let (typed, word) = (name.starts_with('t'), buffer.last_word);
    let format = match (buffer.isa.is_rdna(), typed) {
        (true, true) => TexelFormat::unified(fields.format.into()),
        (true, false) => TexelFormat::unified(field(word, 12, 7)),
        (false, true) => TexelFormat::split(u32::from(fields.format) & 15, u32::from(fields.format) >> 4),
        (false, false) => TexelFormat::split(field(word, 15, 4), field(word, 12, 3)),
    }?;
    let swizzle = if typed { Swizzle::IDENTITY } else { Swizzle(word) };
    Ok(Access::Formatted { format, swizzle, channels: name.rsplit('_').next().map_or(1, str::len) })
}

pub fn execute(wave: &mut Wave, memory: &mut Memory, inst: &Inst, fields: Buffer) -> Result<(), Fault> {
    let name = inst.op.name();
    if name.contains("inv") {
        return Ok(());
    }
    let [address, descriptor, scalar_offset, data] = inst.src;
    let buffer = Descriptor::new(wave.isa, wave.descriptor(descriptor));
    let (access, check) = (access(inst, fields, &buffer)?, buffer.check(fields.idxen));
    let scalar_offset = wave.read_scalar(inst, scalar_offset)?;
    // GCN drops the low bits of an address that is not aligned.
    let alignment = match access {
        Access::Plain(transfer) if !wave.isa.is_rdna() => transfer.unit().min(4) as u64,
        _ => 1,
    };
    for lane in lanes(wave.exec()) {
        let vgpr = |present: bool, index: usize| if present { wave.dword(address, index, lane) } else { 0 };
        let index = vgpr(fields.idxen, 0).wrapping_add(if buffer.adds_lane { lane as u32 } else { 0 });
        let offset = vgpr(fields.offen, fields.idxen.into()).wrapping_add(fields.offset.into());
        let pointer = if fields.addr64 { wave.register(address, 2, lane) as u64 } else { 0 };
        let base = (buffer.base + u64::from(scalar_offset)).wrapping_add(pointer);
        let in_range = |at: u32| fields.addr64 || buffer.contains(check, index, offset.wrapping_add(at), scalar_offset);
        let unchecked = |at: u32| {
            Place::Global(base.wrapping_add(buffer.position(index, offset.wrapping_add(at))) & !(alignment - 1))
        };
        let checked = |at: u32| if in_range(at) { unchecked(at) } else { Place::Nowhere };
        let lds_base = (wave.m0() & 0xffff) + u32::from(fields.offset);
        let mut port = Port { wave, memory, lane };
        let result_dwords = match access {
            Access::Plain(transfer) if fields.lds => {
                port.forward_to_lds(lds_base, port.read(checked(0), transfer.unit()));
                continue;
            }
            Access::Plain(transfer) => {
                port.transfer(transfer, inst, data, checked);
                if let Transfer::Load(shape) = transfer { shape.bytes.div_ceil(4) } else { continue }
            }
            // An element is in range or not as a whole.
            Access::Formatted { format, swizzle, channels } if name.contains("_store_") => {
                if let Some(format) = format.filter(|_| in_range(0)) {
                    let mut values = [0; 4];
                    for (channel, value) in values.iter_mut().enumerate().take(channels) {
                        let (index, half) = channel_register(name, channel);
                        let bits = port.wave.dword(data, index, lane);
                        *value = half.map_or(bits, |first| format.widen((bits >> first) as u16));
                    }
                    let bits = format.pack(swizzle.invert(values));
                    for at in (0..format.bytes()).step_by(4) {
                        port.write(unchecked(at as u32), format.bytes().min(4), (bits >> (8 * at)) as u64);
                    }
                }
                continue;
            }
            Access::Formatted { format, swizzle, channels } => {
                let values = format.map_or([0; 4], |format| {
                    let dword =
                        |at: usize| u128::from(port.read(unchecked(at as u32), format.bytes().min(4))) << (8 * at);
                    let unpack = if buffer.isa.is_rdna() { TexelFormat::unpack } else { TexelFormat::unpack_on_gcn };
                    let stored = in_range(0).then(|| unpack(format, (0..format.bytes()).step_by(4).map(dword).sum()));
                    swizzle.apply(stored.unwrap_or_default(), format.one())
                });
                if fields.lds {
                    port.forward_to_lds(lds_base, values[0].into());
                    continue;
                }
                for (channel, &value) in values.iter().enumerate().take(channels) {
                    let (index, half) = channel_register(name, channel);
                    let narrowed =
                        format.filter(|_| half.is_some()).map_or(value, |format| format.narrow(value).into());
                    port.set_part(inst.dst, index, half, narrowed);
                }
                channel_register(name, channels - 1).0 + 1
            }
        };
        if fields.tfe {
            wave.set_dword(inst.dst, result_dwords, lane, 0);
        }
    }
    Ok(())
}

/// The register that holds a channel and, for 16-bit data, its first bit there.
fn channel_register(name: &str, channel: usize) -> (usize, Option<u32>) {
    match name {
        _ if name.contains("_d16_hi") => (0, Some(16)),
        _ if name.contains("_d16") => (channel / 2, Some(16 * (channel as u32 % 2))),
        _ => (channel, None),
    }
}
