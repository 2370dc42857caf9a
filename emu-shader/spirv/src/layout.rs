//! Offsets and strides for data that the host can see.

use crate::spv::{Decoration, Op, StorageClass};
use crate::{BuildError, Builder, Id};

/// SPIR-V's limit on nested structs.
const MAX_DEPTH: u32 = 255;

/// A set of rules for placing data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// Like `Std430`, but arrays, matrices and structs align to 16 bytes.
    Std140,
    /// Vectors align to their size, or to four components if they have three.
    Std430,
    /// Everything aligns to its scalars. The device needs `scalarBlockLayout`.
    Scalar,
}

impl Layout {
    fn aggregate_alignment(self, alignment: u32) -> u32 {
        if self == Self::Std140 { alignment.max(16) } else { alignment }
    }

    fn vector(self, scalar: u32, count: u32) -> Extent {
        let alignment = if self == Self::Scalar { scalar } else { scalar * count.next_power_of_two() };
        Extent { size: scalar * count, alignment, matrix_stride: None }
    }

    /// The stride and extent of `count` elements.
    fn repeat(self, element: Extent, count: u32) -> Option<(u32, Extent)> {
        let alignment = self.aggregate_alignment(element.alignment);
        let stride = element.size.checked_next_multiple_of(alignment)?;
        let last = if self == Self::Scalar { element.size } else { stride };
        let size = count.checked_sub(1).map_or(Some(0), |before| stride.checked_mul(before)?.checked_add(last))?;
        Some((stride, Extent { size, alignment, ..element }))
    }
}

/// A member of a struct to be laid out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Member<'a> {
    /// Its debug name, or the empty string.
    pub name: &'a str,
    /// Its type. Arrays and structs are copied to carry their strides and offsets.
    pub ty: Id,
    /// Whether the matrices in it are stored by rows.
    pub row_major: bool,
    /// Its offset, if it is not to take the first free one.
    pub offset: Option<u32>,
}

impl<'a> Member<'a> {
    /// A member at the first free offset, with column-major matrices.
    pub fn new(name: &'a str, ty: Id) -> Self {
        Self { name, ty, ..Self::default() }
    }

    /// Stores its matrices by rows.
    pub fn row_major(self) -> Self {
        Self { row_major: true, ..self }
    }

    /// Places it at `offset`, which must be aligned and past the member before it.
    pub fn at(self, offset: u32) -> Self {
        Self { offset: Some(offset), ..self }
    }
}

/// A struct that has been laid out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StructLayout {
    /// The decorated type.
    pub ty: Id,
    /// Its bytes, taking a runtime array to be empty.
    pub size: u32,
    /// The offset of each member.
    pub offsets: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Extent {
    size: u32,
    alignment: u32,
    /// Set for a matrix or an array of them: the member that holds it carries the stride.
    matrix_stride: Option<u32>,
}

/// A type, the rules and whether matrices are row-major.
pub(crate) type LayoutKey = (Id, Layout, bool);

impl Builder {
    /// The `Block` type of a uniform, storage or push-constant buffer.
    pub fn block(&mut self, layout: Layout, members: &[Member]) -> StructLayout {
        let block = self.lay_out_struct(layout, members);
        self.decorate(block.ty, Decoration::Block, &[]);
        block
    }

    /// A struct with offsets and strides. As a member of another with the same layout, it is used as it is.
    pub fn lay_out_struct(&mut self, layout: Layout, members: &[Member]) -> StructLayout {
        match self.place_members(layout, members, 0) {
            Ok((placed, _)) => placed,
            Err(ty) => {
                self.fail(BuildError::NoLayout(ty));
                let ty = self.unique_structure(&members.iter().map(|member| member.ty).collect::<Vec<_>>());
                StructLayout { ty, size: 0, offsets: vec![0; members.len()] }
            }
        }
    }

    /// The copy of `ty` that carries its strides and offsets, or `ty` itself if it needs none.
    pub fn lay_out(&mut self, layout: Layout, ty: Id) -> Id {
        let placed = self.place((ty, layout, false), 0).map(|(placed, _)| placed);
        placed.inspect_err(|&culprit| self.fail(BuildError::NoLayout(culprit))).unwrap_or(ty)
    }

    /// Fails with the type that has no layout.
    fn place_members(&mut self, layout: Layout, members: &[Member], depth: u32) -> Result<(StructLayout, Extent), Id> {
        let placed = members.iter().map(|member| self.place((member.ty, layout, member.row_major), depth + 1));
        let (types, extents): (Vec<Id>, Vec<Extent>) = placed.collect::<Result<_, _>>()?;
        let ty = self.unique_structure(&types);
        let (mut end, mut alignment, mut offsets) = (0u32, layout.aggregate_alignment(1), Vec::new());
        for (index, (member, extent)) in (0..).zip(members.iter().zip(extents)) {
            let offset = member.offset.or(end.checked_next_multiple_of(extent.alignment)).ok_or(member.ty)?;
            let is_open_ended = matches!(self.declaration(member.ty), Some((Op::TypeRuntimeArray, _)));
            let is_last = index as usize == members.len() - 1;
            if offset < end || !offset.is_multiple_of(extent.alignment) || is_open_ended && !is_last {
                return Err(member.ty);
            }
            end = offset.checked_add(extent.size).ok_or(member.ty)?;
            alignment = alignment.max(extent.alignment);
            offsets.push(offset);
            self.annotate_member(ty, index, member, offset, extent);
        }
        let size = if layout == Layout::Scalar { end } else { end.checked_next_multiple_of(alignment).ok_or(ty)? };
        let extent = Extent { size, alignment, matrix_stride: None };
        self.layouts.extend([false, true].map(|row_major| ((ty, layout, row_major), (ty, extent))));
        Ok((StructLayout { ty, size, offsets }, extent))
    }

    fn annotate_member(&mut self, structure: Id, index: u32, member: &Member, offset: u32, extent: Extent) {
        self.decorate_member(structure, index, Decoration::Offset, &[offset]);
        if let Some(stride) = extent.matrix_stride {
            let order = if member.row_major { Decoration::RowMajor } else { Decoration::ColMajor };
            self.decorate_member(structure, index, order, &[]);
            self.decorate_member(structure, index, Decoration::MatrixStride, &[stride]);
        }
        if !member.name.is_empty() {
            self.name_member(structure, index, member.name);
        }
    }

    fn place(&mut self, key: LayoutKey, depth: u32) -> Result<(Id, Extent), Id> {
        if let Some(&known) = self.layouts.get(&key) {
            return Ok(known);
        }
        let (ty, layout, row_major) = key;
        let (opcode, operands) = self.declaration(ty).filter(|_| depth <= MAX_DEPTH).ok_or(ty)?;
        let mut operands = operands.to_vec();
        let placed = match (opcode, operands.as_mut_slice()) {
            (Op::TypeArray | Op::TypeRuntimeArray, [element, length @ ..]) => {
                let count = length.first().map_or(Some(0), |&length| self.default_value(length)).ok_or(ty)?;
                let (placed_element, extent) = self.place((*element, layout, row_major), depth + 1)?;
                let (stride, extent) = layout.repeat(extent, count).ok_or(ty)?;
                *element = placed_element;
                let array = self.declare(opcode, 0, &operands);
                self.decorate(array, Decoration::ArrayStride, &[stride]);
                (array, extent)
            }
            (Op::TypeStruct, types) => {
                let members: Vec<_> = types.iter().map(|&ty| Member { ty, row_major, ..Member::default() }).collect();
                let (placed, extent) = self.place_members(layout, &members, depth)?;
                (placed.ty, extent)
            }
            (Op::TypeMatrix, &mut [column, columns]) => {
                let (scalar, rows) = self.shape(column);
                let (length, count) = if row_major { (columns, rows) } else { (rows, columns) };
                let vector = layout.vector(self.scalar_size(scalar).ok_or(ty)?, length);
                let (stride, extent) = layout.repeat(vector, count).ok_or(ty)?;
                (ty, Extent { matrix_stride: Some(stride), ..extent })
            }
            _ => {
                let (scalar, count) = self.shape(ty);
                (ty, layout.vector(self.scalar_size(scalar).ok_or(ty)?, count))
            }
        };
        self.layouts.insert(key, placed);
        Ok(placed)
    }

    /// The bytes of a number or a device address.
    pub(crate) fn scalar_size(&self, ty: Id) -> Option<u32> {
        const ADDRESS: u32 = StorageClass::PhysicalStorageBuffer as u32;
        match self.declaration(ty)? {
            (Op::TypeInt | Op::TypeFloat, [width, ..]) => Some(width / 8),
            (Op::TypePointer, [ADDRESS, _]) | (Op::TypeForwardPointer, _) => Some(8),
            _ => None,
        }
    }

    /// The value of an integer constant, or the default of a specialisation constant.
    pub(crate) fn default_value(&self, constant: Id) -> Option<u32> {
        match self.declaration(constant)? {
            (Op::Constant | Op::SpecConstant, &[value] | &[value, 0]) => Some(value),
            _ => None,
        }
    }
}
