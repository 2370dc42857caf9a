//! Building composites and taking them apart.

use crate::spv::Op;
use crate::words::joined;
use crate::{Builder, Id};

impl Builder {
    /// A vector, matrix, array or struct of type `ty`.
    #[inline]
    pub fn construct(&mut self, ty: Id, parts: &[Id]) -> Id {
        self.op(Op::CompositeConstruct, ty, parts)
    }

    /// A vector of the components of `parts`, which are scalars or vectors. One part is returned as it is.
    pub fn concatenate(&mut self, parts: &[Id]) -> Id {
        if let [only] = *parts {
            return only;
        }
        let scalar = self.scalar_type(parts.first().copied().unwrap_or(0));
        let count = parts.iter().map(|&part| self.shape(self.type_of(part)).1).sum();
        let ty = self.vector(scalar, count);
        self.construct(ty, parts)
    }

    /// The part of `composite` at a path of literal indices.
    pub fn extract(&mut self, composite: Id, path: &[u32]) -> Id {
        let part = path.iter().try_fold(self.type_of(composite), |ty, &index| self.part_type(ty, index));
        let ty = self.expect_type(part, composite);
        self.op(Op::CompositeExtract, ty, &joined(&[composite], path))
    }

    /// A copy of `composite` with `part` at a path of literal indices.
    pub fn insert(&mut self, composite: Id, path: &[u32], part: Id) -> Id {
        let ty = self.known_type(composite);
        self.op(Op::CompositeInsert, ty, &joined(&[part, composite], path))
    }

    /// A vector of components picked from two, those of `second` being numbered after those of `first`.
    pub fn shuffle(&mut self, first: Id, second: Id, components: &[u32]) -> Id {
        let scalar = self.scalar_type(first);
        let ty = self.vector(scalar, components.len() as u32);
        self.op(Op::VectorShuffle, ty, &joined(&[first, second], components))
    }

    /// One or more components of a vector.
    pub fn swizzle(&mut self, vector: Id, components: &[u32]) -> Id {
        if components.len() == 1 { self.extract(vector, components) } else { self.shuffle(vector, vector, components) }
    }
}
