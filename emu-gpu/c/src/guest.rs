//! The guest's registers and memory.

use std::ffi::c_void;

use emu_gpu::guest::{GuestMemory, Registers, Unreadable};
use emu_gpu::shader::Part;
use emu_gpu::shader::isa::Isa;

use crate::arguments::{destroy, given, list, new_handle, nth, output, sized};
use crate::result::{Failure, Gcn2vkResult, boundary};

/// An instruction set: one of `GCN2VK_ISA_*`.
pub type Gcn2vkIsa = u32;
/// GCN 2, the PS4.
pub const GCN2VK_ISA_GFX7: Gcn2vkIsa = 0;
/// The PS4 Pro.
pub const GCN2VK_ISA_NEO: Gcn2vkIsa = 1;
/// Desktop RDNA 2.
pub const GCN2VK_ISA_GFX10_3: Gcn2vkIsa = 2;
/// The PS5.
pub const GCN2VK_ISA_PS5: Gcn2vkIsa = 3;

pub(crate) fn to_isa(isa: Gcn2vkIsa) -> Result<Isa, Failure> {
    nth([Isa::Gfx7, Isa::Neo, Isa::Gfx10_3, Isa::Ps5], isa, "instruction set")
}

/// The part of a pipeline that is translated as one: one of `GCN2VK_PART_*`.
pub type Gcn2vkPart = u32;
/// A dispatch.
pub const GCN2VK_PART_COMPUTE: Gcn2vkPart = 0;
/// All stages of a draw before the rasterizer.
pub const GCN2VK_PART_GEOMETRY: Gcn2vkPart = 1;
/// The pixel shader.
pub const GCN2VK_PART_PIXEL: Gcn2vkPart = 2;

pub(crate) fn to_part(part: Gcn2vkPart) -> Result<Part, Failure> {
    nth([Part::Compute, Part::Geometry, Part::Pixel], part, "part")
}

/// The answer to a read of guest memory: one of `GCN2VK_READ_*`. Any other value counts as unmapped.
pub type Gcn2vkRead = u32;
/// The dwords have been copied.
pub const GCN2VK_READ_OK: Gcn2vkRead = 0;
/// Some of the range is not mapped.
pub const GCN2VK_READ_UNMAPPED: Gcn2vkRead = 1;
/// The GPU has written to the range, and the CPU's copy is stale.
pub const GCN2VK_READ_GPU_NEWER: Gcn2vkRead = 2;

/// The guest's address space. Its functions are called only during a call that is given it, on the same thread.
#[repr(C)]
pub struct Gcn2vkMemory {
    /// `sizeof(Gcn2vkMemory)`.
    pub struct_size: u32,
    /// The first argument of each function.
    pub user: *mut c_void,
    /// Copies `count` dwords from `address`. The address comes from the guest, and can be anything.
    pub read:
        Option<unsafe extern "C" fn(user: *mut c_void, address: u64, dwords: *mut u32, count: usize) -> Gcn2vkRead>,
    /// How many bytes are mapped from `address` onwards without a gap; 0 if it is not mapped.
    pub mapped_size: Option<unsafe extern "C" fn(user: *mut c_void, address: u64) -> u64>,
}

/// A [`Gcn2vkMemory`] that has been checked.
pub(crate) struct Memory {
    user: *mut c_void,
    read: unsafe extern "C" fn(*mut c_void, u64, *mut u32, usize) -> Gcn2vkRead,
    mapped_size: unsafe extern "C" fn(*mut c_void, u64) -> u64,
}

impl Memory {
    /// # Safety
    /// The crate's conditions, for as long as the result lives.
    #[inline]
    pub unsafe fn new(memory: *const Gcn2vkMemory) -> Result<Self, Failure> {
        // SAFETY: the caller's promise.
        let memory = unsafe { sized!(memory) }?;
        Ok(Self { user: memory.user, read: given!(memory.read)?, mapped_size: given!(memory.mapped_size)? })
    }
}

impl GuestMemory for Memory {
    fn read(&self, address: u64, out: &mut [u32]) -> Result<(), Unreadable> {
        // SAFETY: the function is the emulator's for this purpose, and `out` has room for the count.
        match unsafe { (self.read)(self.user, address, out.as_mut_ptr(), out.len()) } {
            GCN2VK_READ_OK => Ok(()),
            GCN2VK_READ_GPU_NEWER => Err(Unreadable::GpuNewer),
            _ => Err(Unreadable::Unmapped),
        }
    }

    fn mapped_len(&self, address: u64) -> u64 {
        // SAFETY: the function is the emulator's for this purpose.
        unsafe { (self.mapped_size)(self.user, address) }
    }
}

/// The shader, context and user config registers of one queue, by dword offset (byte address / 4).
pub struct Gcn2vkRegisters(pub(crate) Registers);

/// Makes a register file of zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_registers_create(registers: *mut *mut Gcn2vkRegisters) -> Gcn2vkResult {
    boundary(|| {
        // SAFETY: the crate's conditions.
        unsafe { output!(registers) }?.write(new_handle(Gcn2vkRegisters(Registers::new())));
        Ok(())
    })
}

/// Writes `count` consecutive registers, as a SET_*_REG packet does. Those that no pipeline depends on are dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_registers_write(
    registers: Option<&mut Gcn2vkRegisters>,
    offset: u32,
    values: *const u32,
    count: u32,
) -> Gcn2vkResult {
    boundary(|| {
        // SAFETY: the caller gives `count` values.
        let (registers, values) = (given!(registers)?, unsafe { list(values, count, "values") }?);
        (offset..=u32::MAX).zip(values).for_each(|(offset, &value)| registers.0.set(offset, value));
        Ok(())
    })
}

/// Writes the registers that a draw packet sets. `index_bits` is 8, 16 or 32, or 0 for a draw without indices.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_registers_set_draw(
    registers: Option<&mut Gcn2vkRegisters>,
    count: u32,
    instances: u32,
    index_address: u64,
    index_bits: u32,
) -> Gcn2vkResult {
    boundary(|| {
        given!(registers)?.0.set_draw(count, instances, indices(index_address, index_bits)?);
        Ok(())
    })
}

#[inline]
fn indices(address: u64, bits: u32) -> Result<Option<(u64, u32)>, Failure> {
    match bits {
        0 => Ok(None),
        8 | 16 | 32 => Ok(Some((address, bits))),
        _ => Err(Failure::invalid(format_args!("index_bits is {bits}, not 0, 8, 16 or 32"))),
    }
}

/// The same for an indirect draw, given its packet's BASE_VTX_LOC, START_INST_LOC and DRAW_INDEX_LOC, or 0 for one that
/// it lacks. Pass the guest's arguments to `vkCmdDrawIndirect` or `vkCmdDrawIndexedIndirect` as they are.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_registers_set_indirect_draw(
    registers: Option<&mut Gcn2vkRegisters>,
    base_vertex_place: u32,
    first_instance_place: u32,
    draw_index_place: u32,
    index_address: u64,
    index_bits: u32,
) -> Gcn2vkResult {
    boundary(|| {
        let places = [base_vertex_place, first_instance_place, draw_index_place];
        given!(registers)?.0.set_indirect_draw(places, indices(index_address, index_bits)?);
        Ok(())
    })
}

/// Writes the registers that a dispatch packet sets.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_registers_set_dispatch(
    registers: Option<&mut Gcn2vkRegisters>,
    x: u32,
    y: u32,
    z: u32,
    initiator: u32,
) -> Gcn2vkResult {
    boundary(|| given!(registers).map(|registers| registers.0.set_dispatch([x, y, z], initiator)))
}

/// The same for an indirect dispatch. If the command stream loads its dimensions into three user data registers,
/// `counts_place` is the first of those less 0x2c00, and otherwise 0. Pass the guest's arguments to
/// `vkCmdDispatchIndirect` as they are.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_registers_set_indirect_dispatch(
    registers: Option<&mut Gcn2vkRegisters>,
    initiator: u32,
    counts_place: u32,
) -> Gcn2vkResult {
    boundary(|| given!(registers).map(|registers| registers.0.set_indirect_dispatch(initiator, counts_place)))
}

/// Reads a register.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_registers_read(
    registers: Option<&Gcn2vkRegisters>,
    offset: u32,
    value: *mut u32,
) -> Gcn2vkResult {
    boundary(|| {
        // SAFETY: the crate's conditions.
        unsafe { output!(value) }?.write(given!(registers)?.0.get(offset));
        Ok(())
    })
}

/// Turns the three dimensions of a dispatch packet into the arguments of `vkCmdDispatch`, in place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcn2vk_workgroups(registers: Option<&Gcn2vkRegisters>, dimensions: *mut u32) -> Gcn2vkResult {
    boundary(|| {
        // SAFETY: the caller gives three values.
        let dimensions = unsafe { dimensions.cast::<[u32; 3]>().as_mut() };
        let dimensions = given!(dimensions)?;
        *dimensions = emu_gpu::workgroups(&given!(registers)?.0, *dimensions);
        Ok(())
    })
}

/// Frees a register file.
#[unsafe(no_mangle)]
pub extern "C" fn gcn2vk_registers_destroy(registers: Option<Box<Gcn2vkRegisters>>) {
    destroy(registers);
}
