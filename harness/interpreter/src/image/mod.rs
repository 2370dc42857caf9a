//! Image instructions: their address registers, their data registers, and those that need no sampler.

mod bvh;
mod filter;
mod sample;
mod view;

use emu_isa::{Image, Inst};

use crate::float::Format;
use crate::memory::atomic::Atomic;
use crate::memory::format::TexelFormat;
use crate::memory::transfer::Port;
use crate::memory::{Memory, load, store};
use crate::{Fault, Wave, lanes};
use view::{Dim, Texel, View};

/// Reads a lane's address registers in order.
struct Address<'a> {
    wave: &'a Wave,
    fields: &'a Image,
    lane: usize,
    /// How many halves of registers have been read.
    halves: usize,
}

impl<'a> Address<'a> {
    fn new(wave: &'a Wave, fields: &'a Image, lane: usize) -> Self {
        Self { wave, fields, lane, halves: 0 }
    }

    /// Skips the rest of a register that is half read.
    fn align(&mut self) {
        self.halves = self.halves.next_multiple_of(2);
    }

    fn bits(&mut self, narrow: bool) -> u32 {
        if !narrow {
            self.align();
        }
        let register =
            self.fields.address.get(self.halves / 2).map_or(0, |&vgpr| self.wave.vgpr(vgpr.into(), self.lane));
        let value = if narrow { register >> (16 * (self.halves % 2)) & 0xffff } else { register };
        self.halves += if narrow { 1 } else { 2 };
        value
    }

    fn real(&mut self, narrow: bool) -> f64 {
        if narrow { Format::HALF } else { Format::SINGLE }.decode(self.bits(narrow).into())
    }

    /// Integer coordinates. A multisampled image takes the last as the sample, also where it is called a level.
    fn texel(&mut self, dim: Dim, view: &View, has_level: bool) -> Texel {
        let mut next = |present: bool| if present { self.bits(self.fields.a16) } else { 0 };
        let mut position = [0, 1, 2].map(|axis| next(axis < dim.axes()));
        let mut layer = next(dim.has_layers());
        let last = next(dim.has_samples() || has_level);
        // The third coordinate is whichever of depth and layer the image has.
        if (dim == Dim::Volume) != (view.dim == Dim::Volume) {
            std::mem::swap(&mut position[2], &mut layer);
        }
        let layer = if view.dim.has_layers() { layer } else { 0 };
        let (level, sample) = match (view.dim.has_samples(), dim.has_samples()) {
            (true, _) => (0, last),
            (false, true) => (0, 0),
            (false, false) => (last, 0),
        };
        Texel { position, layer, level, sample }
    }
}

pub fn execute(wave: &mut Wave, memory: &mut Memory, inst: &Inst, fields: &Image) -> Result<(), Fault> {
    let name = inst.op.name();
    let mut words: [u32; 8] = wave.descriptor(inst.src[1]);
    if name.starts_with("image_bvh") {
        return bvh::execute(wave, memory, inst, fields);
    }
    if fields.r128 {
        words[4..].fill(0);
    }
    let view = View::new(wave.isa, words, memory)?;
    let gathers = name.contains("gather4") || name.contains("msaa");
    let mut results = Vec::new();
    for lane in lanes(wave.exec()) {
        let values = match &view {
            None => [0; 4],
            Some(view) => {
                let dim = if wave.isa.is_rdna() {
                    Dim::from_code(fields.dim.into())
                } else {
                    view.dim.with_layers(fields.da)
                };
                let mut port = Port { wave, memory, lane };
                access(&mut port, inst, fields, view, dim)?
            }
        };
        results.push((lane, values));
    }
    if name.contains("store") || (name.contains("atomic") && !fields.policy.glc) {
        return Ok(());
    }
    let enabled = if gathers { 15 } else { u64::from(fields.dmask).max(1) };
    let enabled = if name.contains("cmpswap") { enabled >> (enabled.count_ones() / 2) } else { enabled };
    for (lane, values) in results {
        let mut port = Port { wave, memory, lane };
        let mut dwords = 0;
        for (slot, component) in lanes(enabled).enumerate() {
            let (index, half) = data_register(fields, slot);
            let narrowing = view.as_ref().filter(|_| fields.d16);
            port.set_part(
                inst.dst,
                index,
                half,
                narrowing.map_or(values[component], |view| view.format.narrow(values[component]).into()),
            );
            dwords = index + 1;
        }
        // Every texel is resident.
        if fields.tfe || fields.lwe {
            wave.set_dword(inst.dst, dwords, lane, 0);
        }
    }
    Ok(())
}

/// The register of a value and, for 16-bit data, its first bit there.
fn data_register(fields: &Image, slot: usize) -> (usize, Option<u32>) {
    if fields.d16 { (slot / 2, Some(16 * (slot as u32 % 2))) } else { (slot, None) }
}

/// One lane's access, and the four components that it returns.
fn access(port: &mut Port, inst: &Inst, fields: &Image, view: &View, dim: Dim) -> Result<[u32; 4], Fault> {
    let name = inst.op.name();
    let mut address = Address::new(port.wave, fields, port.lane);
    if name == "image_get_resinfo" {
        return Ok(dimensions(view, address.bits(fields.a16), port.wave.isa.is_rdna()));
    }
    if ["image_sample", "image_gather4", "image_get_lod"].iter().any(|family| name.starts_with(family)) {
        return Ok(sample::execute(port, inst, fields, view, dim));
    }
    let texel = address.texel(dim, view, name.contains("_mip"));
    if let Some(operation) = name.strip_prefix("image_atomic_") {
        let size = 4 * fields.dmask.count_ones() as usize / if operation.contains("cmpswap") { 2 } else { 1 };
        let atomic = Atomic::new(operation, size.clamp(4, 8) & !3).ok_or(Fault::instruction(inst))?;
        let (data, second) = port.atomic_operands(atomic, inst.src[3]);
        let Some((image, offset)) = view.locate(port.memory, texel) else { return Ok([0; 4]) };
        let bytes = &mut port.memory.images[image].bytes;
        let old = load(bytes, offset as u64, atomic.size);
        store(bytes, offset as u64, atomic.size, atomic.apply(old, data, second));
        return Ok([old as u32, (old >> 32) as u32, 0, 0]);
    }
    let unconverted = name.contains("_pck");
    if name.contains("store") {
        if view.format.is_compressed() {
            return Err(Fault::Instruction("a store to a compressed image"));
        }
        let components = stored_components(port, inst, fields, view.format);
        let raw = components.iter().rev().fold(0, |element, &dword| element << 32 | u128::from(dword));
        view.store(
            port.memory,
            texel,
            if unconverted { raw } else { view.format.pack(view.swizzle.invert(components)) },
        );
        return Ok([0; 4]);
    }
    if unconverted {
        let Some((image, offset)) = view.locate(port.memory, texel) else { return Ok([0; 4]) };
        let (size, bytes) =
            (view.format.bytes().min(4), &port.memory.images[image].bytes[offset..][..view.format.bytes()]);
        let extend = |raw| if name.ends_with("sgn") { crate::signed(raw, 8 * size as u32) as u32 } else { raw as u32 };
        return Ok([0, 4, 8, 12].map(|at| extend(load(bytes, at, size))));
    }
    if name.contains("msaa") {
        let component = fields.dmask.trailing_zeros() as usize & 3;
        let sample =
            |at| view.swizzled(view.load(port.memory, Texel { sample: texel.sample & !3 | at, ..texel }))[component];
        return Ok([0, 1, 2, 3].map(sample));
    }
    Ok(view.swizzled(view.load(port.memory, texel)))
}

/// A component that DMASK leaves out is stored as 0.
fn stored_components(port: &Port, inst: &Inst, fields: &Image, format: TexelFormat) -> [u32; 4] {
    let mut components = [0; 4];
    for (slot, component) in lanes(u64::from(fields.dmask) & 15).enumerate() {
        let (index, half) = data_register(fields, slot);
        let bits = port.wave.dword(inst.src[3], index, port.lane);
        components[component] = half.map_or(bits, |first| format.widen((bits >> first) as u16));
    }
    components
}

/// The width, height, depth or layer count, and level count.
fn dimensions(view: &View, level: u32, rdna: bool) -> [u32; 4] {
    let [width, height, depth] = view.extent(level);
    match view.dim {
        _ if level >= view.levels => [0, 0, 0, view.levels],
        Dim::Volume => [width, height, depth, view.levels],
        Dim::Lines => [width, view.layers, if rdna { view.layers } else { 1 }, view.levels],
        _ => [width, height, view.layers, view.levels],
    }
}
