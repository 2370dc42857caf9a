//! Looks through a table of descriptors that a shader indexes: where it ends, and which classes it holds.

use emu_guest::Unreadable;
use serde::{Deserialize, Serialize};

use super::{Question, Slot};
use crate::Guest;
use crate::limits::TABLE_CLASSES;

/// The shortest descriptor array, so that small tables share their shaders.
const LEAST_COUNT: u32 = 8;
/// Bits of the last dword that tell other descriptors from the S#s before them.
const UNUSED_SAMPLER_BITS: u32 = 0x1fff_f000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Survey {
    pub question: Question,
    pub address: [Slot; 2],
    /// The bytes from `address` that the guest can read.
    pub size: Slot,
    pub stride: u32,
    /// The most entries to look at.
    pub most: u32,
    /// The bits that the shader keeps of an entry's first dwords, and those that it sets.
    pub edit: [[Slot; 4]; 2],
}

impl Survey {
    /// Among the results: the number of entries up to the last that is not null.
    pub const LEN: usize = 0;
    /// The length of an array that holds them and a null one after.
    pub const COUNT: usize = 1;
    /// The classes in falling order, then zeros. One in the last place means that there are too many.
    pub const CLASSES: usize = 2;
    pub const RESULTS: usize = Self::CLASSES + TABLE_CLASSES as usize + 1;

    /// The table ends with its V#, or at the first entry that is not mapped.
    pub fn run(&self, guest: &Guest<'_>, slots: &mut [u32], to: Slot) -> Result<(), (u64, u32)> {
        let [keep, set] = self.edit.map(|dwords| dwords.map(|slot| slot.get(slots)));
        let first = Slot::address(self.address, slots);
        let within = self.size.get(slots).checked_sub(16).map_or(0, |room| room / self.stride + 1);
        let (sizes, classes) = slots[usize::from(to.0)..][..Self::RESULTS].split_at_mut(Self::CLASSES);
        for index in 0..within.min(self.most) {
            let (address, mut entry) = ((first + u64::from(index) * u64::from(self.stride)) & !3, [0; 4]);
            match guest.memory.read(address, &mut entry) {
                Ok(()) if entry == [0; 4] => continue,
                Ok(()) if self.question.dwords() == 4 && entry[3] & UNUSED_SAMPLER_BITS != 0 => continue,
                Ok(()) => {}
                Err(Unreadable::Unmapped) => break,
                Err(Unreadable::GpuNewer) => return Err((address, 4 * self.question.dwords() as u32)),
            }
            let class = self.question.answer(std::array::from_fn(|at| entry[at] & keep[at] | set[at]));
            if class != 0 {
                sizes[Self::LEN] = index + 1;
                if let Some(known) = classes.iter_mut().find(|known| **known == class || **known == 0) {
                    *known = class;
                }
            }
        }
        sizes[Self::COUNT] = (sizes[Self::LEN] + 1).next_power_of_two().max(LEAST_COUNT).min(self.most + 1);
        classes.sort_unstable_by(|a, b| b.cmp(a));
        Ok(())
    }
}
