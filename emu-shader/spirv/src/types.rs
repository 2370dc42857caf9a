//! Types, and the interning that they share with constants.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::builder::IdInfo;
use crate::spv::{Capability, Dim, ImageFormat, Op, StorageClass};
use crate::words::{joined, leading_instruction};
use crate::{BuildError, Builder, Id};

const RECENT_POINTERS: usize = 16;

/// The ids asked for most often; zero until first used.
#[derive(Default)]
pub(crate) struct Cache {
    void: Id,
    bool: Id,
    u32: Id,
    i32: Id,
    f32: Id,
    /// Vectors of two to four `u32`, `i32`, `f32` and `bool`.
    vectors: [[Id; 3]; 4],
    /// Some pointer types, each after its storage class and pointee.
    pointers: [([u32; 2], Id); RECENT_POINTERS],
    pub glsl: Id,
    pub bools: [Id; 2],
    pub small_u32s: [Id; 32],
}

/// The operands of `OpTypeImage`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageType {
    /// The scalar type of a texel's components.
    pub component: Id,
    /// Its dimensions.
    pub dim: Dim,
    /// Whether it holds depth.
    pub depth: bool,
    /// Whether it has layers.
    pub arrayed: bool,
    /// Whether it has several samples a texel.
    pub multisampled: bool,
    /// Whether it is read and written without a sampler.
    pub storage: bool,
    /// Its texel format, or `Unknown`.
    pub format: ImageFormat,
}

impl ImageType {
    /// A colour image for sampling, with one layer and one sample.
    pub fn sampled(component: Id, dim: Dim) -> Self {
        let format = ImageFormat::Unknown;
        Self { component, dim, depth: false, arrayed: false, multisampled: false, storage: false, format }
    }

    /// A storage image with one layer and one sample.
    pub fn storage(component: Id, dim: Dim, format: ImageFormat) -> Self {
        Self { storage: true, format, ..Self::sampled(component, dim) }
    }

    /// An input attachment.
    pub fn subpass_input(component: Id) -> Self {
        Self::storage(component, Dim::DimSubpassData, ImageFormat::Unknown)
    }
}

macro_rules! cached_scalars {
    ($($(#[$doc:meta])* $name:ident = $opcode:ident $operands:tt;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(&mut self) -> Id {
            if self.cache.$name == 0 {
                self.cache.$name = self.declare(Op::$opcode, 0, &$operands);
            }
            self.cache.$name
        }
    )*};
}

impl Builder {
    /// Adds any instruction with a result to the types, constants and globals. `ty` is zero if it has no result type.
    #[inline]
    pub fn declare(&mut self, opcode: Op, ty: Id, operands: &[u32]) -> Id {
        self.ids.push(IdInfo { ty, declared: self.declarations.words.len() as u32 + 1 });
        let id = self.ids.len() as Id;
        if ty != 0 {
            self.declarations.push(opcode, &[ty, id], operands);
        } else {
            self.declarations.push(opcode, &[id], operands);
            self.note_narrow_scalars(id, opcode, operands);
        }
        id
    }

    /// Like [`declare`](Self::declare), but equal instructions share one id.
    ///
    /// Scalars, vectors and scalar constants have caches of their own: make them with their own methods.
    pub fn intern(&mut self, opcode: Op, ty: Id, operands: &[u32]) -> Id {
        let hash = FxBuildHasher.hash_one((opcode as u32, ty, operands));
        let is_same = |&(other_hash, id): &(u64, Id)| {
            other_hash == hash
                && self.type_of(id) == ty
                && self.declared_words(id).is_some_and(|(own, words)| own == opcode as u32 && words.iter().eq(operands))
        };
        if let Some(&(_, id)) = self.interned.find(hash, is_same) {
            return id;
        }
        let id = self.declare(opcode, ty, operands);
        self.interned.insert_unique(hash, (hash, id), |entry| entry.0);
        id
    }

    /// The opcode of a type, constant or global, and its operands after the result id.
    pub fn declaration(&self, id: Id) -> Option<(Op, &[u32])> {
        let (opcode, operands) = self.declared_words(id)?;
        // The search through all opcodes is slow, and these are asked about most.
        let common = [Op::TypeVector, Op::TypePointer, Op::TypeInt, Op::TypeFloat, Op::TypeStruct, Op::TypeImage];
        Some((common.into_iter().find(|&op| op as u32 == opcode).or_else(|| Op::from_u32(opcode))?, operands))
    }

    #[inline]
    fn declared_words(&self, id: Id) -> Option<(u32, &[u32])> {
        let info = self.info(id);
        let words = leading_instruction(self.declarations.words.get(info.declared.checked_sub(1)? as usize..)?);
        let operands = words.get(if info.ty == 0 { 2 } else { 3 }..)?;
        Some((words[0] & 0xffff, operands))
    }

    /// Tracks which types hold 8-bit and 16-bit scalars, since pointers to those need capabilities.
    fn note_narrow_scalars(&mut self, id: Id, opcode: Op, operands: &[u32]) {
        let widths_of = |ty: &Id| self.narrow_widths.get(ty).copied().unwrap_or(0);
        let widths = match (opcode, operands) {
            (Op::TypeInt | Op::TypeFloat, &[width @ (8 | 16), ..]) => width,
            _ if self.narrow_widths.is_empty() => 0,
            (Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray, [element, ..]) => {
                widths_of(element)
            }
            (Op::TypeStruct, members) => members.iter().fold(0, |all, member| all | widths_of(member)),
            _ => 0,
        };
        if widths != 0 {
            self.narrow_widths.insert(id, widths);
        }
    }

    cached_scalars! {
        /// The result type of a function that returns nothing.
        void = TypeVoid [];
        /// The Boolean type.
        bool = TypeBool [];
        /// The unsigned 32-bit integer type.
        u32 = TypeInt [32, 0];
        /// The signed 32-bit integer type.
        i32 = TypeInt [32, 1];
        /// The 32-bit float type.
        f32 = TypeFloat [32];
    }

    /// An integer type of 8, 16, 32 or 64 bits.
    #[inline]
    pub fn int(&mut self, width: u32, signed: bool) -> Id {
        match (width, signed) {
            (32, false) => return self.u32(),
            (32, true) => return self.i32(),
            (8, _) => self.capability(Capability::Int8),
            (16, _) => self.capability(Capability::Int16),
            _ => self.capability(Capability::Int64),
        }
        self.intern(Op::TypeInt, 0, &[width, signed.into()])
    }

    /// A float type of 16, 32 or 64 bits.
    #[inline]
    pub fn float(&mut self, width: u32) -> Id {
        match width {
            32 => return self.f32(),
            16 => self.capability(Capability::Float16),
            _ => self.capability(Capability::Float64),
        }
        self.intern(Op::TypeFloat, 0, &[width])
    }

    /// A vector of `count` scalars. A count of one gives the scalar itself.
    #[inline]
    pub fn vector(&mut self, component: Id, count: u32) -> Id {
        let Cache { u32, i32, f32, bool, .. } = self.cache;
        match ([u32, i32, f32, bool].iter().position(|&scalar| scalar == component), count) {
            (_, 1) => component,
            (Some(row), 2..=4) => {
                let column = count as usize - 2;
                if self.cache.vectors[row][column] == 0 {
                    self.cache.vectors[row][column] = self.declare(Op::TypeVector, 0, &[component, count]);
                }
                self.cache.vectors[row][column]
            }
            _ => self.intern(Op::TypeVector, 0, &[component, count]),
        }
    }

    /// A matrix of `columns` vectors of type `column`.
    pub fn matrix(&mut self, column: Id, columns: u32) -> Id {
        self.intern(Op::TypeMatrix, 0, &[column, columns])
    }

    /// An array of `length` elements (a number, not an id).
    pub fn array(&mut self, element: Id, length: u32) -> Id {
        let length = self.const_u32(length);
        self.intern(Op::TypeArray, 0, &[element, length])
    }

    /// An array whose length is the specialisation constant `length`.
    pub fn spec_array(&mut self, element: Id, length: Id) -> Id {
        self.intern(Op::TypeArray, 0, &[element, length])
    }

    /// An array type of its own, for decorating.
    pub fn unique_array(&mut self, element: Id, length: u32) -> Id {
        let length = self.const_u32(length);
        self.declare(Op::TypeArray, 0, &[element, length])
    }

    /// An array whose length is known only when the shader runs.
    pub fn runtime_array(&mut self, element: Id) -> Id {
        self.intern(Op::TypeRuntimeArray, 0, &[element])
    }

    /// A runtime array type of its own, for decorating.
    pub fn unique_runtime_array(&mut self, element: Id) -> Id {
        self.declare(Op::TypeRuntimeArray, 0, &[element])
    }

    /// A struct.
    pub fn structure(&mut self, members: &[Id]) -> Id {
        self.intern(Op::TypeStruct, 0, members)
    }

    /// A struct type of its own, for decorating or naming.
    pub fn unique_structure(&mut self, members: &[Id]) -> Id {
        self.declare(Op::TypeStruct, 0, members)
    }

    /// A pointer.
    pub fn pointer(&mut self, storage: StorageClass, pointee: Id) -> Id {
        let (key, place) = ([storage as u32, pointee], (storage as u32 + 5 * pointee) as usize % RECENT_POINTERS);
        if self.cache.pointers[place].0 != key {
            self.require_for_pointer(storage, pointee);
            self.cache.pointers[place] = (key, self.intern(Op::TypePointer, 0, &key));
        }
        self.cache.pointers[place].1
    }

    /// A pointer type of its own, for decorating with `ArrayStride`.
    pub fn unique_pointer(&mut self, storage: StorageClass, pointee: Id) -> Id {
        self.require_for_pointer(storage, pointee);
        self.declare(Op::TypePointer, 0, &[storage as u32, pointee])
    }

    /// A device address whose pointee is given later by [`define_pointer`](Self::define_pointer), so that a struct
    /// can point to its own type.
    pub fn forward_pointer(&mut self) -> Id {
        self.declare(Op::TypeForwardPointer, 0, &[StorageClass::PhysicalStorageBuffer as u32])
    }

    /// Completes a [`forward_pointer`](Self::forward_pointer).
    pub fn define_pointer(&mut self, pointer: Id, pointee: Id) {
        let Some((Op::TypeForwardPointer, &[storage])) = self.declaration(pointer) else {
            return self.fail(BuildError::WrongType(pointer));
        };
        self.require_for_pointer(StorageClass::PhysicalStorageBuffer, pointee);
        self.ids[pointer as usize - 1].declared = self.declarations.words.len() as u32 + 1;
        self.declarations.push(Op::TypePointer, &[pointer, storage, pointee], &[]);
    }

    /// The type of a function.
    pub fn function_type(&mut self, result: Id, parameters: &[Id]) -> Id {
        self.intern(Op::TypeFunction, 0, &joined(&[result], parameters))
    }

    /// An image, texel buffer or input attachment.
    pub fn image(&mut self, image: ImageType) -> Id {
        self.require_for_image(&image);
        let ImageType { component, dim, depth, arrayed, multisampled, storage, format } = image;
        let sampled = 1 + u32::from(storage);
        let operands =
            [component, dim as u32, depth.into(), arrayed.into(), multisampled.into(), sampled, format as u32];
        self.intern(Op::TypeImage, 0, &operands)
    }

    /// The sampler type.
    pub fn sampler(&mut self) -> Id {
        self.intern(Op::TypeSampler, 0, &[])
    }

    /// An image type combined with a sampler.
    pub fn sampled_image(&mut self, image: Id) -> Id {
        self.intern(Op::TypeSampledImage, 0, &[image])
    }

    /// The operands of an image type.
    pub fn image_type(&self, ty: Id) -> Option<ImageType> {
        let (Op::TypeImage, &[component, dim, depth, arrayed, multisampled, sampled, format]) = self.declaration(ty)?
        else {
            return None;
        };
        Some(ImageType {
            component,
            dim: Dim::from_u32(dim)?,
            depth: depth == 1,
            arrayed: arrayed == 1,
            multisampled: multisampled == 1,
            storage: sampled == 2,
            format: ImageFormat::from_u32(format)?,
        })
    }

    /// The storage class and pointee of a pointer type.
    pub fn pointee(&self, ty: Id) -> Option<(StorageClass, Id)> {
        let (Op::TypePointer, &[storage, pointee]) = self.declaration(ty)? else { return None };
        Some((StorageClass::from_u32(storage)?, pointee))
    }

    /// The type of a composite's part, if it has one at `index`.
    pub fn part_type(&self, ty: Id, index: u32) -> Option<Id> {
        match self.declaration(ty)? {
            (Op::TypeStruct, members) => members.get(index as usize).copied(),
            (Op::TypeVector | Op::TypeMatrix, &[part, count]) => (index < count).then_some(part),
            (Op::TypeArray | Op::TypeRuntimeArray, &[element, ..]) => Some(element),
            _ => None,
        }
    }

    /// The scalar type and component count of a vector type; any other type with a count of one.
    pub fn shape(&self, ty: Id) -> (Id, u32) {
        match self.declaration(ty) {
            Some((Op::TypeVector, &[scalar, count])) => (scalar, count),
            _ => (ty, 1),
        }
    }

    /// The type that the value `pointer` points to, or zero.
    pub(crate) fn target_type(&self, pointer: Id) -> Id {
        self.pointee(self.type_of(pointer)).map_or(0, |(_, pointee)| pointee)
    }

    /// What is left of `ty` without its arrays, matrices and vectors.
    pub(crate) fn innermost(&self, mut ty: Id) -> Id {
        while let Some((Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray, &[element, ..])) =
            self.declaration(ty)
            && element < ty
        {
            ty = element;
        }
        ty
    }
}
