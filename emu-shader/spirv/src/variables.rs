//! Global variables and built-ins.

use crate::spv::{BuiltIn, Capability, Decoration, Op, StorageClass};
use crate::{Builder, Id};

#[derive(Clone, Copy)]
pub(crate) struct BuiltInVariable {
    pub built_in: BuiltIn,
    pub storage: StorageClass,
    pub pointee: Id,
    pub id: Id,
    pub flat: bool,
}

/// The members of a per-vertex block. `Position` is first, and those that are present follow in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PerVertex {
    /// Whether it has `PointSize`.
    pub point_size: bool,
    /// The length of `ClipDistance`, or zero.
    pub clip_distances: u32,
    /// The length of `CullDistance`, or zero.
    pub cull_distances: u32,
    /// Whether `Position` is `Invariant`.
    pub invariant: bool,
}

impl Builder {
    /// A global variable.
    pub fn global(&mut self, storage: StorageClass, pointee: Id) -> Id {
        self.declare_global(storage, pointee, &[storage as u32])
    }

    /// A global variable that starts as the constant `initializer`.
    pub fn global_with(&mut self, storage: StorageClass, initializer: Id) -> Id {
        self.declare_global(storage, self.type_of(initializer), &[storage as u32, initializer])
    }

    fn declare_global(&mut self, storage: StorageClass, pointee: Id, operands: &[u32]) -> Id {
        match (storage, self.declaration(pointee)) {
            (_, Some((Op::TypeRuntimeArray, _))) => self.capability(Capability::RuntimeDescriptorArray),
            (StorageClass::TaskPayloadWorkgroupEXT, _) => self.capability(Capability::MeshShadingEXT),
            _ => {}
        }
        let ty = self.pointer(storage, pointee);
        let id = self.declare(Op::Variable, ty, operands);
        self.globals.push(id);
        id
    }

    /// The `Input` or `Output` variable of a built-in, declared on first use.
    ///
    /// A fragment shader's integer built-ins become `Flat`, and `FragDepth` brings `DepthReplacing`.
    pub fn builtin(&mut self, built_in: BuiltIn, storage: StorageClass, pointee: Id) -> Id {
        let key = (built_in, storage, pointee);
        if let Some(known) = self.built_in_variables.iter().find(|v| (v.built_in, v.storage, v.pointee) == key) {
            return known.id;
        }
        let id = self.global(storage, pointee);
        self.decorate(id, Decoration::BuiltIn, &[built_in as u32]);
        self.built_in_variables.push(BuiltInVariable { built_in, storage, pointee, id, flat: false });
        id
    }

    /// The type of the per-vertex block, for an `Input` or `Output` variable or an array of one for each vertex.
    pub fn per_vertex_block(&mut self, members: PerVertex) -> Id {
        let float = self.f32();
        let mut present = vec![(BuiltIn::Position, self.vector(float, 4))];
        present.extend(members.point_size.then_some((BuiltIn::PointSize, float)));
        for (built_in, length) in
            [(BuiltIn::ClipDistance, members.clip_distances), (BuiltIn::CullDistance, members.cull_distances)]
        {
            present.extend((length > 0).then(|| (built_in, self.array(float, length))));
        }
        let (built_ins, types): (Vec<_>, Vec<_>) = present.into_iter().unzip();
        let block = self.unique_structure(&types);
        self.decorate(block, Decoration::Block, &[]);
        for (member, built_in) in (0..).zip(built_ins) {
            self.decorate_member(block, member, Decoration::BuiltIn, &[built_in as u32]);
        }
        if members.invariant {
            self.decorate_member(block, 0, Decoration::Invariant, &[]);
        }
        block
    }
}
