//! Where an access goes on the host, and the arithmetic that finds each of its dwords.

use emu_spirv::Id;
use emu_spirv::spv::{self, GlslStd450Op, StorageClass};

use super::Request;
use super::alignment::MOST_ZEROS;
use crate::Slot;
use crate::emit::Emitter;
use crate::error::Result;
use crate::ir::{Block, Class};

/// An offset past every buffer, with room to add to it.
const FAR: u32 = 0xfffc_0000;

/// An integer: a part that the shader computes, if any, plus a constant.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    pub id: Option<Id>,
    pub constant: u32,
}

impl Sum {
    pub fn of(id: Id) -> Self {
        Self { id: Some(id), constant: 0 }
    }

    pub fn constant(constant: u32) -> Self {
        Self { id: None, constant }
    }

    pub fn plus(self, constant: u32) -> Self {
        Self { constant: self.constant.wrapping_add(constant), ..self }
    }

    pub fn is_zero(self) -> bool {
        self.id.is_none() && self.constant == 0
    }
}

#[derive(Clone, Copy)]
pub(super) enum Home {
    /// The binding at this place in the module's list, from the byte that `first` gives.
    Buffer { binding: usize, first: Option<Id> },
    /// An array of dwords, from the dword that `first` gives. Stores that are out of range go to the byte `dump`.
    Array { array: Dwords, dump: Option<u32> },
}

#[derive(Clone, Copy)]
pub(super) struct Dwords {
    pub variable: Id,
    pub storage: StorageClass,
    pub first: Option<Id>,
    /// For a sparse array, the function that finds a dword.
    pub pages: Option<Id>,
    /// The array is the member of a block, which has other views too.
    pub in_block: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Site {
    pub home: Home,
    /// The first byte, counted from the start of the home.
    pub byte: Sum,
    /// How many of the lowest bits of `byte.id` are zero.
    pub zeros: u32,
    /// The bytes that come before it in its dword.
    pub skew: Sum,
    /// Where the memory ends, in bytes from the start of the home, if nothing else checks that.
    pub limit: Option<Sum>,
}

/// Results that later accesses are likely to need again.
#[derive(Default)]
pub(super) struct Known {
    entries: [Entry; 32],
}

#[derive(Clone, Copy, Default)]
struct Entry {
    key: [u32; 3],
    id: Id,
    label: Id,
    /// The block that has it, unless it is inside an `if` there.
    block: Option<Block>,
}

impl Emitter<'_, '_> {
    /// Finds or makes the result that `key` names: an opcode, or a number below 4 that is none of ours, and two operands.
    #[inline]
    fn remembered(&mut self, key: [u32; 3], make: impl FnOnce(&mut Self) -> Result<Id>) -> Result<Id> {
        let place = (key[0].wrapping_add(7 * key[1]).wrapping_add(3 * key[2])) as usize % 32;
        let (entry, label) = (self.memory.known.entries[place], self.spirv.current_block());
        if entry.key == key
            && (entry.label == label || entry.block.is_some_and(|block| self.buffers.dominators.reach(block)))
        {
            return Ok(entry.id);
        }
        let id = make(self)?;
        let block = (self.nesting == 0).then(|| self.buffers.dominators.current());
        self.memory.known.entries[place] = Entry { key, id, label, block };
        Ok(id)
    }

    /// An operation on two integers, unless its result is at hand.
    pub(super) fn once(&mut self, opcode: spv::Op, class: Class, first: Id, second: Id) -> Id {
        self.remembered([opcode as u32, first, second], |this| Ok(this.op(opcode, class, &[first, second])))
            .unwrap_or(0)
    }

    pub(super) fn once_with(&mut self, opcode: spv::Op, first: Id, number: u32) -> Id {
        let number = self.spirv.const_u32(number);
        self.once(opcode, Class::U, first, number)
    }

    pub(super) fn pushed_once(&mut self, slot: Slot) -> Result<Id> {
        self.remembered([1, slot.0.into(), 0], |this| this.pushed(slot))
    }

    /// A pointer of type `ty` to an element of a storage buffer, unless it is at hand.
    pub(super) fn element_once(&mut self, ty: Id, chain: &[Id]) -> Id {
        self.remembered([3, chain[0], chain[2]], |this| Ok(this.spirv.op(spv::Op::AccessChain, ty, chain))).unwrap_or(0)
    }

    pub(super) fn least(&mut self, first: Id, second: Id) -> Id {
        let uint = self.spirv.u32();
        let make = |this: &mut Self| Ok(this.spirv.glsl(GlslStd450Op::UMin, uint, &[first, second]));
        self.remembered([2, first, second], make).unwrap_or(0)
    }

    #[inline]
    pub(super) fn total(&mut self, sum: Sum) -> Id {
        match sum {
            Sum { id: None, constant } => self.spirv.const_u32(constant),
            Sum { id: Some(id), constant: 0 } => id,
            Sum { id: Some(id), constant } => self.once_with(spv::Op::IAdd, id, constant),
        }
    }

    /// Shifts each part, so one of them must lose no bits.
    #[inline]
    pub(super) fn shifted(&mut self, sum: Sum, count: u32) -> Sum {
        let id = sum.id.map(|id| if count == 0 { id } else { self.once_with(spv::Op::ShiftRightLogical, id, count) });
        Sum { id, constant: sum.constant >> count }
    }

    pub(super) fn added(&mut self, sum: Sum, other: Option<Id>) -> Sum {
        match (sum.id, other) {
            (Some(first), Some(second)) => Sum { id: Some(self.once(spv::Op::IAdd, Class::U, first, second)), ..sum },
            (first, second) => Sum { id: first.or(second), ..sum },
        }
    }

    /// The site of a request in a home where its memory starts `lead` bytes in. The lead has that many zero bits.
    #[inline]
    pub(super) fn site(&mut self, request: &Request<'_>, home: Home, lead: Option<(Id, u32)>) -> Site {
        let access = request.access;
        let (mut byte, mut zeros) = match self.function.as_const(request.address) {
            Some(address) => (Sum::constant(address.saturating_add(access.offset).min(FAR)), MOST_ZEROS),
            None => {
                let wide = access.bytes > 4 && !matches!(home, Home::Array { dump: None, .. });
                let wanted = if wide { 3 } else { 2 * u32::from(access.unaligned) };
                let id = Some(self.uint(request.address));
                (Sum { id, constant: access.offset }, self.low_zeros(request.address, wanted))
            }
        };
        if let Some((lead, lead_zeros)) = lead {
            if let Some(id) = byte.id.filter(|_| request.extent > FAR) {
                let far = self.spirv.const_u32(FAR);
                byte.id = Some(self.least(id, far));
            }
            (byte, zeros) = (self.added(byte, Some(lead)), zeros.min(lead_zeros));
        }
        if zeros < 2 && byte.constant % 4 != 0 {
            (byte, zeros) = (Sum::of(self.total(byte)), zeros.min(byte.constant.trailing_zeros()));
        }
        Site { home, byte, zeros, skew: self.skew(request, byte, zeros), limit: None }
    }

    /// The low bits of an address that count. If the computed part has any, the constant has none.
    fn skew(&mut self, request: &Request<'_>, byte: Sum, zeros: u32) -> Sum {
        let counted = if request.access.unaligned { 3 } else { 4u32.saturating_sub(request.access.bytes) };
        match byte.id {
            Some(id) if zeros < 2 && counted != 0 => Sum::of(self.once_with(spv::Op::BitwiseAnd, id, counted)),
            _ => Sum::constant(byte.constant & counted),
        }
    }

    /// The number of one of a site's dwords in its memory.
    pub(super) fn dword_index(&mut self, site: &Site, dword: u32) -> Sum {
        self.shifted(site.byte, 2).plus(dword)
    }

    /// Whether the first accessed byte of a dword is within the limit; `None` if it surely is.
    pub(super) fn within_limit(&mut self, site: &Site, dword: u32) -> Option<Id> {
        let limit = site.limit?;
        let (position, end) = if dword == 0 && !site.skew.is_zero() && (limit.id.is_some() || limit.constant % 4 != 0) {
            (site.byte, limit)
        } else if limit.id.is_some() {
            let rounded = Sum::of(self.total(limit.plus(3)));
            (self.dword_index(site, dword), self.shifted(rounded, 2))
        } else {
            (self.dword_index(site, dword), Sum::constant(limit.constant.div_ceil(4)))
        };
        if position.id.is_none() && end.id.is_none() {
            return (position.constant >= end.constant).then(|| self.spirv.const_bool(false));
        }
        let (position, end) = (self.total(position), self.total(end));
        Some(self.once(spv::Op::ULessThan, Class::B, position, end))
    }

    /// Runs `body` if the condition holds, or if there is none. Its result is otherwise `fallback`, or zero.
    pub(super) fn only_if(
        &mut self,
        condition: Option<Id>,
        fallback: Option<Id>,
        body: impl FnOnce(&mut Self) -> Option<Id>,
    ) -> Option<Id> {
        let Some(condition) = condition else { return body(self) };
        let (before, after) = self.begin_if(condition);
        let result = body(self);
        let inside = self.end_if(after);
        result.map(|result| {
            let fallback = fallback.unwrap_or_else(|| self.spirv.const_null(self.spirv.type_of(result)));
            self.spirv.phi(&[(result, inside), (fallback, before)])
        })
    }

    /// Runs `body` on a pointer to an integer of 32 or 64 bits, if that is in range. Its result is otherwise zero.
    pub(super) fn with_pointer(
        &mut self,
        site: &Site,
        dword: u32,
        element: Id,
        body: impl FnOnce(&mut Self, Id) -> Option<Id>,
    ) -> Option<Id> {
        let valid = self.within_limit(site, dword);
        self.only_if(valid, None, |this| {
            let pointer = this.pointer_to(site, dword, element);
            body(this, pointer)
        })
    }

    /// A pointer to a dword, or to the wider element that has it, in a binding or an array.
    pub(super) fn pointer_to(&mut self, site: &Site, dword: u32, element: Id) -> Id {
        match site.home {
            Home::Buffer { binding, first } => self.buffer_pointer(binding, first, site, dword, element),
            Home::Array { array, .. } if array.in_block && self.bytes_of(element) != 4 => {
                self.lds_pointer(site, element, self.bytes_of(element))
            }
            Home::Array { array, .. } => {
                let index = self.dword_index(site, dword);
                self.array_pointer(array, index)
            }
        }
    }

    pub(super) fn array_pointer(&mut self, array: Dwords, index: Sum) -> Id {
        let Dwords { variable, storage, first, pages, in_block } = array;
        let (index, uint) = (self.added(index, first), self.spirv.u32());
        let (index, pointer) = (self.total(index), self.spirv.pointer(storage, uint));
        let index = pages.map_or(index, |find| self.spirv.call(find, &[index]));
        if in_block {
            let member = self.spirv.const_u32(0);
            return self.spirv.op(spv::Op::AccessChain, pointer, &[variable, member, index]);
        }
        self.spirv.op(spv::Op::AccessChain, pointer, &[variable, index])
    }
}
