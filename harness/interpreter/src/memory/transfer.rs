//! Moves unformatted data between a lane's registers and any address space.

use emu_isa::{Inst, Operand};

use super::atomic::Atomic;
use super::{Memory, load, store};
use crate::{Wave, ones, signed};

/// The most scratch that a lane can have: the ring gives a wave up to 8 MiB.
const MAX_SCRATCH: u64 = 1 << 18;

/// Where some bytes are.
#[derive(Clone, Copy)]
pub enum Place {
    /// Out of range: reads give 0 and writes are dropped.
    Nowhere,
    Global(u64),
    Lds(u64),
    Gds(u64),
    Scratch(u64),
}

/// One lane's view of its registers and of memory.
pub struct Port<'a> {
    pub wave: &'a mut Wave,
    pub memory: &'a mut Memory,
    pub lane: usize,
}

/// The size of an access, and where a part of a dword lies in the register.
#[derive(Clone, Copy)]
pub struct Shape {
    pub bytes: usize,
    pub sign_extends: bool,
    /// The first bit of the half that is used, if the other half is left alone.
    pub half: Option<u32>,
}

impl Shape {
    /// Plain bytes, in the half that a name ending in `_d16` or `_d16_hi` asks for.
    pub fn new(name: &str, bytes: usize, sign_extends: bool) -> Self {
        let half = name.contains("_d16").then_some(if name.ends_with("_hi") { 16 } else { 0 });
        Self { bytes, sign_extends, half }
    }
}

/// What a scalar, buffer or flat instruction does.
#[derive(Clone, Copy)]
pub enum Transfer {
    Load(Shape),
    Store(Shape),
    Atomic(Atomic),
}

impl Transfer {
    /// From a name such as `buffer_load_sbyte_d16_hi`.
    pub fn parse(name: &'static str) -> Option<Self> {
        if let Some((_, operation)) = name.split_once("_atomic_") {
            return Atomic::parse(operation).map(Self::Atomic);
        }
        let (_, rest) = name.split_once("_load_").or(name.split_once("_store_"))?;
        let unit = rest.split('_').next()?;
        let bytes = match unit {
            "byte" | "ubyte" | "sbyte" => 1,
            "short" | "ushort" | "sshort" => 2,
            "dword" => 4,
            _ => 4 * unit.strip_prefix("dwordx")?.parse::<usize>().ok()?,
        };
        let shape = Shape::new(name, bytes, matches!(unit, "sbyte" | "sshort"));
        Some(if name.contains("_load_") { Self::Load(shape) } else { Self::Store(shape) })
    }

    /// The bytes that are accessed at once.
    pub fn unit(self) -> usize {
        match self {
            Self::Load(shape) | Self::Store(shape) => shape.bytes.min(4),
            Self::Atomic(atomic) => atomic.size,
        }
    }
}

impl Port<'_> {
    pub fn read(&self, place: Place, size: usize) -> u64 {
        match place {
            Place::Nowhere => 0,
            Place::Global(address) => self.memory.read(address, size),
            Place::Lds(offset) => load(&self.memory.lds, offset, size),
            Place::Gds(offset) => load(&self.memory.gds, offset, size),
            Place::Scratch(offset) => load(&self.wave.scratch[self.lane], offset, size),
        }
    }

    pub fn write(&mut self, place: Place, size: usize, value: u64) {
        match place {
            Place::Global(address) => self.memory.write(address, size, value),
            Place::Lds(offset) => store(&mut self.memory.lds, offset, size, value),
            Place::Gds(offset) => store(&mut self.memory.gds, offset, size, value),
            Place::Scratch(offset) if offset < MAX_SCRATCH => {
                let scratch = &mut self.wave.scratch[self.lane];
                scratch.resize(scratch.len().max(offset as usize + 16), 0);
                store(scratch, offset, size, value);
            }
            Place::Scratch(_) | Place::Nowhere => {}
        }
    }

    /// Loads into `registers`. `place` says where each byte offset of the data is.
    pub fn load(&mut self, shape: Shape, registers: Operand, place: impl Fn(u32) -> Place) {
        let size = shape.bytes.min(4);
        for index in 0..shape.bytes.div_ceil(4) {
            let raw = self.read(place(4 * index as u32), size);
            let value = if shape.sign_extends { signed(raw, 8 * size as u32) as u32 } else { raw as u32 };
            self.set_part(registers, index, shape.half, value);
        }
    }

    pub fn store(&mut self, shape: Shape, registers: Operand, place: impl Fn(u32) -> Place) {
        for index in 0..shape.bytes.div_ceil(4) {
            let value = self.wave.dword(registers, index, self.lane) >> shape.half.unwrap_or(0);
            self.write(place(4 * index as u32), shape.bytes.min(4), value.into());
        }
    }

    /// Returns the old value.
    pub fn modify(&mut self, atomic: Atomic, place: Place, data: u64, second: u64) -> u64 {
        let old = self.read(place, atomic.size);
        self.write(place, atomic.size, atomic.apply(old, data, second));
        old
    }

    /// Writes a register, or the half of it that begins at a bit.
    pub fn set_part(&mut self, registers: Operand, index: usize, half: Option<u32>, value: u32) {
        let old = self.wave.dword(registers, index, self.lane);
        let merged = half.map_or(value, |first| old & !(0xffff << first) | (value & 0xffff) << first);
        self.wave.set_dword(registers, index, self.lane, merged);
    }

    /// The data of an atomic and, after it, the value to compare with.
    pub fn atomic_operands(&self, atomic: Atomic, registers: Operand) -> (u64, u64) {
        let (both, width) = (self.wave.register(registers, atomic.size / 2, self.lane), 8 * atomic.size as u32);
        (both as u64 & ones(width), (both >> width) as u64)
    }

    pub fn transfer(&mut self, transfer: Transfer, inst: &Inst, data: Operand, place: impl Fn(u32) -> Place) {
        match transfer {
            Transfer::Load(shape) => self.load(shape, inst.dst, place),
            Transfer::Store(shape) => self.store(shape, data, place),
            Transfer::Atomic(atomic) => {
                let (data, second) = self.atomic_operands(atomic, data);
                let old = self.modify(atomic, place(0), data, second);
                self.wave.set_register(inst.dst, atomic.size / 4, self.lane, old.into());
            }
        }
    }

    /// Stores a loaded dword in this lane's slot after `base` in LDS.
    pub fn forward_to_lds(&mut self, base: u32, value: u64) {
        self.write(Place::Lds(u64::from(base) + 4 * self.lane as u64), 4, value);
    }
}
