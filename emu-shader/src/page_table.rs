//! The content of [`Resource::PageTable`](crate::Resource::PageTable): how a shader finds guest memory by address.
//!
//! It is a hash table with linear probing. A range has an entry for each page of 64 KiB that it touches, and a
//! shader takes the first entry that contains its address, each with one load. At most half of the entries are in use.

/// The bits of a guest address.
pub(crate) const ADDRESS_MASK: u64 = (1 << 48) - 1;
pub(crate) const PAGE_BITS: u32 = 16;
pub(crate) const OFFSET_MASK: u32 = (1 << PAGE_BITS) - 1;
pub(crate) const ENTRY_BYTES: u32 = size_of::<Entry>() as u32;
pub(crate) const HASH_FACTOR: u32 = 0x9e37_79b1;
pub(crate) const HASH_SHIFT: u32 = 10;

/// The page's number; the bytes of it that are mapped; and both halves of the device address that its start would have.
///
/// The second dword has the complement of the first byte's offset, and above that the last byte's. It is 0 in a free
/// entry, which so contains no address. A free entry has some mapped device address, since lavapipe may load from a
/// uniform pointer in a branch that no invocation takes.
pub type Entry = [u32; 4];

/// Guest memory that lies in one piece on the device. Both addresses have the same remainder by 8, and the
/// device's buffer holds the whole of each dword that the range touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// The first byte in the guest's address space.
    pub address: u64,
    /// The number of bytes.
    pub size: u64,
    /// The buffer device address of the first byte.
    pub device_address: u64,
}

/// The table for mappings that do not overlap. It takes about 512 bytes for each MiB that is mapped.
pub fn build(mappings: &[Mapping]) -> Vec<Entry> {
    let pages = |mapping: &Mapping| {
        let end = mapping.address.saturating_add(mapping.size).min(ADDRESS_MASK + 1);
        mapping.address >> PAGE_BITS..if mapping.size == 0 { 0 } else { end.div_ceil(1 << PAGE_BITS) }
    };
    let used: usize = mappings.iter().map(|mapping| pages(mapping).count()).sum();
    let spare = mappings.iter().max_by_key(|mapping| mapping.size).map_or(0, |mapping| mapping.device_address & !3);
    let mut table = vec![[0, 0, spare as u32, (spare >> 32) as u32]; (2 * used).next_power_of_two()];
    let last = table.len() - 1;
    for mapping in mappings {
        for page in pages(mapping) {
            let mut index = ((page as u32).wrapping_mul(HASH_FACTOR) >> HASH_SHIFT) as usize & last;
            while table[index][1] != 0 {
                index = (index + 1) & last;
            }
            let start = page << PAGE_BITS;
            let [first, last] = [mapping.address, mapping.address.saturating_add(mapping.size - 1)]
                .map(|address| address.saturating_sub(start).min(OFFSET_MASK.into()) as u32);
            let device = mapping.device_address.wrapping_add(start).wrapping_sub(mapping.address);
            let bounds = last << PAGE_BITS | first ^ OFFSET_MASK;
            table[index] = [page as u32, bounds, device as u32, (device >> 32) as u32];
        }
    }
    table
}
