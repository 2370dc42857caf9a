//! A capture's registers and memory, as an emulator would hold them.

use emu_guest::reg::DISPATCH_INDIRECT::NUM_GROUPS_LOC;
use emu_guest::reg::DRAW_INDIRECT::{BASE_VTX_LOC, DRAW_INDEX_LOC, START_INST_LOC};
use emu_guest::{GuestMemory, Registers, Unreadable};
use gcn2vk_capture::{Capture, Command, Region};

/// The registers at a capture's command, with those that its packet writes.
pub fn registers(capture: &Capture) -> Registers {
    let mut registers = Registers::from_iter(capture.registers.iter().map(|(&offset, &value)| (offset, value)));
    match capture.command {
        Command::Dispatch { groups, initiator, indirect: None } => registers.set_dispatch(groups, initiator),
        Command::Dispatch { initiator, .. } => {
            registers.set_indirect_dispatch(initiator, registers.field(NUM_GROUPS_LOC))
        }
        Command::Draw { count, instances, index, indirect } => {
            let indices = index.map(|index| (index.address, index.bits));
            let places = [BASE_VTX_LOC, START_INST_LOC, DRAW_INDEX_LOC].map(|field| registers.field(field));
            match indirect {
                Some(_) => registers.set_indirect_draw(places, indices),
                None => registers.set_draw(count, instances, indices),
            }
        }
    }
    registers
}

/// Guest memory: regions in order of address, with those that touch joined.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    regions: Vec<Region>,
}

impl Memory {
    /// A copy of regions that do not overlap.
    pub fn new(regions: &[Region]) -> Self {
        let mut sorted = Vec::from_iter(regions.iter().filter(|region| !region.bytes.is_empty()));
        sorted.sort_by_key(|region| region.address);
        let mut regions: Vec<Region> = Vec::new();
        for region in sorted {
            match regions.last_mut() {
                Some(last) if last.address + last.bytes.len() as u64 == region.address => {
                    last.bytes.extend_from_slice(&region.bytes);
                }
                _ => regions.push(region.clone()),
            }
        }
        Self { regions }
    }

    /// Adds a region that neither overlaps nor touches another.
    pub fn map(&mut self, region: Region) {
        self.regions.insert(self.regions.partition_point(|known| known.address < region.address), region);
    }

    /// The joined regions.
    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// The index of the region that holds `address`, and the offset in it.
    #[inline]
    pub fn locate(&self, address: u64) -> Option<(usize, usize)> {
        let index =
            self.regions.iter().position(|region| address.wrapping_sub(region.address) < region.bytes.len() as u64)?;
        Some((index, (address - self.regions[index].address) as usize))
    }

    /// The bytes from `address` to the end of its region.
    #[inline]
    pub fn bytes(&self, address: u64) -> &[u8] {
        self.locate(address).map_or(&[], |(index, offset)| &self.regions[index].bytes[offset..])
    }

    /// Overwrites mapped bytes.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Unreadable> {
        let (index, offset) = self.locate(address).ok_or(Unreadable::Unmapped)?;
        let target = self.regions[index].bytes.get_mut(offset..offset + bytes.len());
        target.map(|target| target.copy_from_slice(bytes)).ok_or(Unreadable::Unmapped)
    }
}

impl GuestMemory for Memory {
    #[inline]
    fn read(&self, address: u64, out: &mut [u32]) -> Result<(), Unreadable> {
        let (dwords, _) = self.bytes(address).get(..4 * out.len()).ok_or(Unreadable::Unmapped)?.as_chunks();
        out.iter_mut().zip(dwords).for_each(|(out, &bytes)| *out = u32::from_le_bytes(bytes));
        Ok(())
    }

    #[inline]
    fn mapped_len(&self, address: u64) -> u64 {
        self.bytes(address).len() as u64
    }
}
