//! Pointers, loads and stores.

use crate::spv::{MemoryAccess, Op, StorageClass};
use crate::words::{Operands, joined};
use crate::{Builder, Id};

impl Builder {
    /// A pointer into what `base` points to. A struct's index must be a constant.
    pub fn access_chain(&mut self, base: Id, indices: &[Id]) -> Id {
        let step = |ty: Id, &index: &Id| match self.declaration(ty)? {
            (Op::TypeStruct, _) => self.part_type(ty, self.default_value(index)?),
            _ => self.part_type(ty, 0),
        };
        let pointee = self.pointee(self.type_of(base));
        let part = pointee.and_then(|(storage, ty)| Some((storage, indices.iter().try_fold(ty, step)?)));
        let pointer = part.map(|(storage, ty)| self.pointer(storage, ty));
        let ty = self.expect_type(pointer, base);
        self.op(Op::AccessChain, ty, &joined(&[base], indices))
    }

    /// Like [`access_chain`](Self::access_chain), with literal indices.
    pub fn member(&mut self, base: Id, path: &[u32]) -> Id {
        let indices: Operands = path.iter().map(|&index| self.const_u32(index)).collect();
        self.access_chain(base, &indices)
    }

    /// Reads what `pointer` points to. A device address is taken to be aligned to its scalars.
    pub fn load(&mut self, pointer: Id) -> Id {
        let ty = self.known_target(pointer);
        self.op(Op::Load, ty, &joined(&[pointer], &self.alignment_operands(pointer)))
    }

    /// Writes `value` where `pointer` points. A device address is taken to be aligned to its scalars.
    pub fn store(&mut self, pointer: Id, value: Id) {
        self.op_void(Op::Store, &joined(&[pointer, value], &self.alignment_operands(pointer)));
    }

    /// Vulkan wants an alignment on every access by device address.
    fn alignment_operands(&self, pointer: Id) -> Operands {
        let Some((StorageClass::PhysicalStorageBuffer, pointee)) = self.pointee(self.type_of(pointer)) else {
            return Operands::new();
        };
        let (mut largest, mut pending, mut seen) = (1, vec![pointee], rustc_hash::FxHashSet::default());
        while let Some(ty) = pending.pop().map(|ty| self.innermost(ty)) {
            match self.declaration(ty) {
                Some((Op::TypeStruct, members)) => pending.extend(members.iter().filter(|&&ty| seen.insert(ty))),
                _ => largest = self.scalar_size(ty).unwrap_or(1).max(largest),
            }
        }
        Operands::from_slice(&[MemoryAccess::ALIGNED.bits(), largest])
    }

    /// The length of the runtime array that is member `member` of the block that `block` points to.
    pub fn array_length(&mut self, block: Id, member: u32) -> Id {
        let ty = self.u32();
        self.op(Op::ArrayLength, ty, &[block, member])
    }
}
