//! The table through which shaders follow raw pointers.

use emu_gpu::shader::page_table::{self, Entry, Mapping};

use crate::arguments::{destroy, list, new_handle, output};
use crate::result::{Failure, Gcn2vkResult, boundary};

/// The most guest memory in a page table, in bytes: 1 TiB.
pub const GCN2VK_PAGE_TABLE_LIMIT: u64 = 0x100_0000_0000;

/// Guest memory that lies in one piece on the device. Both addresses have the same remainder by 8.
#[repr(C)]
pub struct Gcn2vkMapping {
    /// The first byte in the guest's address space.
    pub address: u64,
    /// The number of bytes.
    pub size: u64,
    /// The `VkDeviceAddress` of the first byte.
    pub device_address: u64,
}

/// The content of the buffer that the binder's `page_table` gives.
pub struct Gcn2vkPageTable {
    _entries: Vec<Entry>,
}

/// Makes the table for mappings that do not overlap, and gives its `size` bytes, which last as long as it does.
/// It takes about 512 bytes for each MiB that is mapped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_page_table_create(
    mappings: *const Gcn2vkMapping,
    count: u32,
    bytes: *mut *const u8,
    size: *mut usize,
    table: *mut *mut Gcn2vkPageTable,
) -> Gcn2vkResult {
    // SAFETY: the crate's conditions; the caller gives `count` mappings.
    boundary(|| unsafe {
        let (mappings, table, bytes, size) =
            (list(mappings, count, "mappings")?, output!(table)?, output!(bytes)?, output!(size)?);
        if mappings.iter().map(|mapping| mapping.size).fold(0, u64::saturating_add) > GCN2VK_PAGE_TABLE_LIMIT {
            return Err(Failure::invalid(format_args!("the mappings have more than 1 TiB")));
        }
        let convert = |&Gcn2vkMapping { address, size, device_address }: &_| Mapping { address, size, device_address };
        let entries = page_table::build(&Vec::from_iter(mappings.iter().map(convert)));
        bytes.write(entries.as_ptr().cast());
        size.write(size_of_val(&entries[..]));
        table.write(new_handle(Gcn2vkPageTable { _entries: entries }));
        Ok(())
    })
}

/// Frees a page table.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_page_table_destroy(table: Option<Box<Gcn2vkPageTable>>) {
    destroy(table);
}
