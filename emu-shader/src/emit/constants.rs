//! Dwords that the CPU hands over at each draw: push constants, and a uniform buffer for what does not fit.

use emu_spirv::Id;
use emu_spirv::spv::{self, Decoration, StorageClass};

use super::Emitter;
use crate::error::{Result, past_limit};
use crate::{Resource, Slot};

/// The dwords of the smallest uniform buffer that Vulkan promises.
const OVERFLOW_DWORDS: u32 = 4096;

#[derive(Default)]
pub(super) struct Constants {
    pushed: Option<Id>,
    overflow: Option<Id>,
}

/// The index of a slot in a list, added if there is room.
fn place(list: &mut Vec<Slot>, slot: Slot, room: u32) -> Option<u32> {
    if !list.contains(&slot) && list.len() < room as usize {
        list.push(slot);
    }
    list.iter().position(|&listed| listed == slot).map(|index| index as u32)
}

impl Emitter<'_, '_> {
    /// Loads what the plan computes in a slot, as an integer.
    pub fn pushed(&mut self, slot: Slot) -> Result<Id> {
        let (offset, bytes) = self.job.shader.part.push_constants(self.job.host);
        let Some(index) = place(&mut self.job.shader.push_constants, slot, bytes / 4) else {
            return self.overflowed(slot);
        };
        let uint = self.spirv.u32();
        let block = self
            .constants
            .pushed
            .unwrap_or_else(|| self.array_block(StorageClass::PushConstant, uint, 4, Some(bytes / 4), offset));
        self.constants.pushed = Some(block);
        Ok(self.load_dword(StorageClass::PushConstant, block, &[0, index]))
    }

    fn overflowed(&mut self, slot: Slot) -> Result<Id> {
        let known = self.job.shader.resources.iter().position(|resource| matches!(resource, Resource::Constants(_)));
        let binding = known.map_or_else(|| self.job.bind(Resource::Constants(Vec::new())), |binding| binding as u32);
        let index = match &mut self.job.shader.resources[binding as usize] {
            Resource::Constants(slots) => place(slots, slot, OVERFLOW_DWORDS),
            _ => None,
        };
        let index = index.ok_or_else(|| past_limit("constants", OVERFLOW_DWORDS))?;
        let block = self.constants.overflow.unwrap_or_else(|| {
            let quad = self.vector_type(crate::ir::Class::U, 4);
            let block = self.array_block(StorageClass::Uniform, quad, 16, Some(OVERFLOW_DWORDS / 4), 0);
            self.decorate_binding(block, binding);
            block
        });
        self.constants.overflow = Some(block);
        Ok(self.load_dword(StorageClass::Uniform, block, &[0, index / 4, index % 4]))
    }

    /// A variable whose block is one array, of run-time length if none is given.
    fn array_block(&mut self, storage: StorageClass, element: Id, stride: u32, len: Option<u32>, offset: u32) -> Id {
        let block = self.array_block_type(element, stride, len, offset);
        self.spirv.global(storage, block)
    }

    pub fn array_block_type(&mut self, element: Id, stride: u32, len: Option<u32>, offset: u32) -> Id {
        let array = match len {
            Some(len) => self.spirv.unique_array(element, len),
            None => self.spirv.unique_runtime_array(element),
        };
        let block = self.spirv.unique_structure(&[array]);
        self.spirv.decorate(array, Decoration::ArrayStride, &[stride]);
        self.spirv.decorate(block, Decoration::Block, &[]);
        self.spirv.decorate_member(block, 0, Decoration::Offset, &[offset]);
        block
    }

    pub fn decorate_binding(&mut self, variable: Id, binding: u32) {
        self.spirv.decorate(variable, Decoration::DescriptorSet, &[self.job.shader.part.set()]);
        self.spirv.decorate(variable, Decoration::Binding, &[binding]);
    }

    /// Loads the integer at a constant path into a variable.
    pub fn load_dword(&mut self, storage: StorageClass, variable: Id, path: &[u32]) -> Id {
        let mut chain = [variable; 4];
        chain[1..].iter_mut().zip(path).for_each(|(id, &index)| *id = self.spirv.const_u32(index));
        let uint = self.spirv.u32();
        let pointer_type = self.spirv.pointer(storage, uint);
        let pointer = self.spirv.op(spv::Op::AccessChain, pointer_type, &chain[..=path.len()]);
        self.spirv.op(spv::Op::Load, uint, &[pointer])
    }
}
