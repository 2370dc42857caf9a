//! Guest memory, LDS and GDS, and what loads, stores and atomics have in common.

pub mod atomic;
pub mod buffer;
pub mod ds;
pub mod flat;
pub mod format;
pub mod scalar;
pub mod transfer;

use std::cell::Cell;

use gcn2vk_capture::{Capture, Image, Region};

use crate::ones;

/// Flat addresses with this high dword are in LDS.
pub const SHARED_APERTURE: u64 = 0x1000 << 48;
/// Flat addresses with this high dword are in the lane's scratch.
pub const PRIVATE_APERTURE: u64 = 0x2000 << 48;

/// Everything that waves share.
pub struct Memory {
    pub regions: Vec<Region>,
    pub images: Vec<Image>,
    /// Of the workgroup that is running.
    pub lds: Vec<u8>,
    pub gds: Vec<u8>,
    /// The guest address of the table of border colours.
    pub border_colours: u64,
    pub first_unmapped: Cell<Option<u64>>,
    /// The indices of the regions that have bytes, by address.
    order: Vec<usize>,
}

impl Memory {
    pub fn new(capture: &Capture, border_colours: u64) -> Self {
        let (regions, images) = (capture.memory.clone(), capture.images.clone());
        let mut order = Vec::from_iter((0..regions.len()).filter(|&index| !regions[index].bytes.is_empty()));
        order.sort_by_key(|&index| regions[index].address);
        let (lds, gds) = (Vec::new(), vec![0; 1 << 16]);
        Self { regions, images, lds, gds, border_colours, first_unmapped: Cell::new(None), order }
    }

    pub fn note_unmapped(&self, address: u64) {
        self.first_unmapped.set(self.first_unmapped.get().or(Some(address)));
    }

    /// The region and the offset in it of `size` bytes. An address has 48 bits.
    fn locate(&self, address: u64, size: usize) -> Option<(usize, usize)> {
        let address = address & ones(48);
        let before = self.order.partition_point(|&index| self.regions[index].address <= address);
        let index = *self.order[..before].last()?;
        Some((index, self.regions[index].range(address, size)?.start))
    }

    pub fn rest_of_region(&self, address: u64) -> Option<&[u8]> {
        self.locate(address, 1).map(|(index, offset)| &self.regions[index].bytes[offset..])
    }

    /// Up to eight bytes, which may lie in two regions.
    pub fn read(&self, address: u64, size: usize) -> u64 {
        match self.locate(address, size) {
            Some((index, offset)) => load(&self.regions[index].bytes, offset as u64, size),
            None if size > 1 => (0..size as u64).map(|at| self.read(address.wrapping_add(at), 1) << (8 * at)).sum(),
            None => {
                self.note_unmapped(address);
                0
            }
        }
    }

    pub fn write(&mut self, address: u64, size: usize, value: u64) {
        match self.locate(address, size) {
            Some((index, offset)) => store(&mut self.regions[index].bytes, offset as u64, size, value),
            None if size > 1 => {
                (0..size as u64).for_each(|at| self.write(address.wrapping_add(at), 1, value >> (8 * at)))
            }
            None => self.note_unmapped(address),
        }
    }
}

/// Up to eight bytes; 0 if any is out of range.
pub fn load(bytes: &[u8], offset: u64, size: usize) -> u64 {
    let found = bytes.get(offset as usize..).and_then(|rest| rest.get(..size)).unwrap_or_default();
    found.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Up to eight bytes; dropped if any is out of range.
pub fn store(bytes: &mut [u8], offset: u64, size: usize, value: u64) {
    if let Some(found) = bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..size)) {
        found.copy_from_slice(&value.to_le_bytes()[..size]);
    }
}
