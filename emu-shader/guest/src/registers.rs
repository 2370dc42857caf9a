//! The register file.

use std::fmt;

use crate::{Field, reg};

const BANK_LEN: usize = 0x400;
/// The first offset of the shader, context and user config registers.
const BANKS: [u32; 3] = [0x2c00, 0xa000, 0xc000];
/// One more bank stays zero and stands for all other offsets, so that a read needs no branch.
const LEN: usize = (BANKS.len() + 1) * BANK_LEN;

/// The shader, context and user config registers, by dword offset.
///
/// No other register means anything to a shader or a pipeline: those read as 0, and writes to them are dropped.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Registers([u32; LEN]);

/// The bank that holds each run of [`BANK_LEN`] offsets.
const BANK_OF: [u8; 64] = {
    let mut table = [BANKS.len() as u8; 64];
    let mut bank = 0;
    while bank < BANKS.len() {
        table[BANKS[bank] as usize / BANK_LEN] = bank as u8;
        bank += 1;
    }
    table
};

#[inline]
const fn slot(offset: u32) -> usize {
    let run = offset as usize / BANK_LEN;
    let bank = BANK_OF[if run < BANK_OF.len() { run } else { 0 }];
    (bank as usize * BANK_LEN + offset as usize % BANK_LEN) % LEN
}

/// Registers that are read together, located ahead of time.
pub struct Selection<const N: usize>([u16; N]);

impl<const N: usize> Selection<N> {
    /// The registers at these dword offsets.
    pub const fn new(offsets: [u32; N]) -> Self {
        let (mut slots, mut index) = ([0; N], 0);
        while index < N {
            slots[index] = slot(offsets[index]) as u16;
            index += 1;
        }
        Self(slots)
    }
}

impl Registers {
    /// All registers 0.
    pub const fn new() -> Self {
        Self([0; LEN])
    }

    /// The register at a dword offset.
    #[inline]
    pub fn get(&self, offset: u32) -> u32 {
        self.0[slot(offset)]
    }

    /// The selected registers, in order.
    #[inline(always)]
    pub fn gather<const N: usize>(&self, selection: &Selection<N>) -> [u32; N] {
        let mut values = [0; N];
        values.iter_mut().zip(&selection.0).for_each(|(value, &slot)| *value = self.0[usize::from(slot) % LEN]);
        values
    }

    /// Writes the register at a dword offset.
    #[inline]
    pub fn set(&mut self, offset: u32, value: u32) {
        if let Some(register) = self.0[..LEN - BANK_LEN].get_mut(slot(offset)) {
            *register = value;
        }
    }

    /// Up to `count` consecutive registers; fewer where their bank ends.
    #[inline]
    pub fn range(&self, offset: u32, count: usize) -> &[u32] {
        let start = slot(offset);
        &self.0[start..start + count.min(BANK_LEN - start % BANK_LEN)]
    }

    /// A field from [`crate::reg`].
    #[inline]
    pub fn field(&self, field: Field) -> u32 {
        field.of(self.get(field.dword))
    }

    /// Whether a field from [`crate::reg`] is not 0.
    #[inline]
    pub fn flag(&self, field: Field) -> bool {
        self.get(field.dword) & field.mask() != 0
    }

    /// Writes a field from [`crate::reg`].
    pub fn set_field(&mut self, field: Field, value: u32) {
        self.set(field.dword, field.with(self.get(field.dword), value));
    }

    /// Writes the registers that a dispatch packet sets.
    pub fn set_dispatch(&mut self, dimensions: [u32; 3], initiator: u32) {
        self.set(reg::DISPATCH_INDIRECT, 0);
        self.set(reg::COMPUTE_DISPATCH_INITIATOR, initiator);
        (reg::COMPUTE_DIM_X..).zip(dimensions).for_each(|(offset, count)| self.set(offset, count));
    }

    /// The same for a dispatch whose dimensions the GPU reads from memory. If the command stream loads them into three
    /// user data registers too, `counts` is the first of those, counted from [`reg::FIRST_SHADER_REGISTER`], and
    /// otherwise 0.
    pub fn set_indirect_dispatch(&mut self, initiator: u32, counts: u32) {
        use reg::DISPATCH_INDIRECT::{ENABLE, NUM_GROUPS_LOC};
        self.set_dispatch([0; 3], initiator);
        self.set(reg::DISPATCH_INDIRECT, NUM_GROUPS_LOC.with(ENABLE.mask(), counts));
    }

    /// Writes the registers that a draw packet sets. `indices` has the address of the first index, and the bits in
    /// each: 8, 16 or 32.
    pub fn set_draw(&mut self, count: u32, instances: u32, indices: Option<(u64, u32)>) {
        let (address, bits) = indices.unwrap_or((0, 16));
        self.set(reg::DRAW_INDIRECT, 0);
        self.set(reg::VGT_NUM_INDICES, count);
        self.set(reg::VGT_NUM_INSTANCES, instances);
        self.set(reg::VGT_DMA_BASE, address as u32);
        self.set(reg::VGT_DMA_BASE_HI, (address >> 32) as u32);
        let code = [16, 32, 8].iter().position(|&known| known == bits).unwrap_or_default();
        self.set_field(reg::VGT_INDEX_TYPE::INDEX_TYPE, code as u32);
    }

    /// The same for a draw whose counts the GPU reads from memory. `places` are the packet's BASE_VTX_LOC,
    /// START_INST_LOC and DRAW_INDEX_LOC, or 0 for one that it lacks.
    pub fn set_indirect_draw(&mut self, places: [u32; 3], indices: Option<(u64, u32)>) {
        use reg::DRAW_INDIRECT::{BASE_VTX_LOC, DRAW_INDEX_LOC, ENABLE, START_INST_LOC};
        self.set_draw(0, 0, indices);
        let fields = [BASE_VTX_LOC, START_INST_LOC, DRAW_INDEX_LOC].into_iter().zip(places);
        self.set(reg::DRAW_INDIRECT, fields.fold(ENABLE.mask(), |word, (field, place)| field.with(word, place)));
    }

    /// A register that holds a float.
    #[inline]
    pub fn float(&self, offset: u32) -> f32 {
        f32::from_bits(self.get(offset))
    }

    /// The byte address in a pair of registers that count in units of 256 bytes.
    #[inline]
    pub fn address(&self, low: u32, high: u32) -> u64 {
        u64::from(self.get(low)) << 8 | u64::from(self.get(high) & 0xff) << 40
    }

    /// The offset and value of each register that is not 0, in order.
    pub fn iter(&self) -> impl Iterator<Item = (u32, u32)> + '_ {
        let offsets = BANKS.into_iter().flat_map(|first| first..first + BANK_LEN as u32);
        offsets.zip(self.0.iter().copied()).filter(|&(_, value)| value != 0)
    }
}

impl Default for Registers {
    fn default() -> Self {
        Self::new()
    }
}

impl FromIterator<(u32, u32)> for Registers {
    fn from_iter<I: IntoIterator<Item = (u32, u32)>>(pairs: I) -> Self {
        let mut registers = Self::new();
        pairs.into_iter().for_each(|(offset, value)| registers.set(offset, value));
        registers
    }
}

impl fmt::Debug for Registers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|(at, value)| (format!("{at:#x}"), format!("{value:#x}")))).finish()
    }
}
