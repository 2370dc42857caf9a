//! The SPIR-V id of each value, cast to the class that its user needs.

use emu_spirv::{Id, spv};

use super::Emitter;
use crate::ir::{Block, Class, Op, Value, flag};

/// What undefined values hold under [`Options::poison`](crate::Options::poison).
pub(super) const POISON: u32 = 0xdead_beef;

const NOWHERE: Block = Block(u32::MAX);

#[derive(Clone, Copy)]
pub(super) struct Ids {
    /// For a vector, where its parts start.
    pub id: Id,
    pub class: Class,
    /// The value as the other 32-bit class, and the block that has that.
    cast: Id,
    cast_in: Block,
}

impl Ids {
    pub const NONE: Self = Self::new(0, Class::N);

    pub const fn new(id: Id, class: Class) -> Self {
        Self { id, class, cast: 0, cast_in: NOWHERE }
    }
}

impl Emitter<'_, '_> {
    #[inline(always)]
    pub fn type_of(&mut self, class: Class) -> Id {
        match class {
            Class::B => self.spirv.bool(),
            Class::F => self.spirv.f32(),
            Class::D => self.spirv.float(64),
            _ => self.spirv.u32(),
        }
    }

    pub fn vector_type(&mut self, class: Class, count: u32) -> Id {
        let component = self.type_of(class);
        self.spirv.vector(component, count)
    }

    /// Writes an instruction whose result has a class.
    #[inline]
    pub fn op(&mut self, opcode: spv::Op, class: Class, operands: &[Id]) -> Id {
        let ty = self.type_of(class);
        self.spirv.op(opcode, ty, operands)
    }

    #[inline]
    pub fn define(&mut self, value: Value, id: Id, class: Class) {
        self.buffers.ids[value.index()] = Ids::new(id, class);
    }

    /// Defines one part of a vector. Only those that [`Schedule::parts`](crate::passes::Schedule::parts) lists count.
    pub fn define_part(&mut self, vector: Value, index: u32, id: Id, class: Class) {
        let (read, buffers) = (self.schedule.parts(vector)[0], &mut *self.buffers);
        if read >> index & 1 == 0 {
            return;
        } else if buffers.ids[vector.index()].class != Class::V {
            buffers.ids[vector.index()] = Ids::new(buffers.parts.len() as u32, Class::V);
            buffers.parts.resize(buffers.parts.len() + read.ilog2() as usize + 1, Ids::NONE);
        }
        buffers.parts[(buffers.ids[vector.index()].id + index) as usize] = Ids::new(id, class);
    }

    /// Defines the parts `first..first + count` of a vector from a SPIR-V vector, or a scalar, of a class.
    pub fn define_parts(&mut self, vector: Value, first: u32, count: u32, id: Id, class: Class) {
        let read = self.schedule.parts(vector)[0];
        for index in (0..count).filter(|index| read >> (first + index) & 1 != 0) {
            let part = if count == 1 { id } else { self.op(spv::Op::CompositeExtract, class, &[id, index]) };
            self.define_part(vector, first + index, part, class);
        }
    }

    pub(super) fn extract(&mut self, value: Value, vector: Value, index: u32) {
        let whole = self.buffers.ids[vector.index()];
        self.buffers.ids[value.index()] = match whole.class {
            Class::V => self.buffers.parts[(whole.id + index) as usize],
            Class::D => {
                let pair = self.vector_type(Class::U, 2);
                let bits = self.spirv.op(spv::Op::Bitcast, pair, &[whole.id]);
                Ids::new(self.op(spv::Op::CompositeExtract, Class::U, &[bits, index]), Class::U)
            }
            _ => Ids::NONE,
        };
    }

    /// The class that a value was made in; `N` for a constant.
    #[inline]
    pub fn class_of(&self, value: Value) -> Class {
        self.buffers.ids[value.index()].class
    }

    /// The class for a value that is just one of `inputs`: the one that takes the fewest casts, as far as is known.
    pub fn choose_class(&self, value: Value, inputs: &[Value]) -> Class {
        if self.function[value].has(flag::BOOL) {
            return Class::B;
        }
        let mut made =
            inputs.iter().filter(|&&input| self.function[input].op != Op::Const).map(|&input| self.class_of(input));
        match made.find(|&class| class != Class::N) {
            Some(Class::D) => Class::D,
            made => self.schedule.wanted(value).or(made).unwrap_or(Class::U),
        }
    }

    pub fn uint(&mut self, value: Value) -> Id {
        self.id(value, Class::U)
    }

    pub fn float(&mut self, value: Value) -> Id {
        self.id(value, Class::F)
    }

    pub fn boolean(&mut self, value: Value) -> Id {
        self.id(value, Class::B)
    }

    #[inline(always)]
    pub fn id(&mut self, value: Value, class: Class) -> Id {
        let ids = &self.buffers.ids[value.index()];
        if ids.class == class { ids.id } else { self.convert(value, class) }
    }

    #[inline(never)]
    fn convert(&mut self, value: Value, class: Class) -> Id {
        let (ids, inst) = (self.buffers.ids[value.index()], &self.function[value]);
        if ids.class == Class::N || inst.op == Op::Const {
            let junk = if self.job.options.poison { POISON } else { 0 };
            let bits = if inst.op == Op::Const { inst.imm } else { junk };
            let id = match class {
                Class::B => self.spirv.const_bool(bits != 0),
                Class::F => self.spirv.const_f32(f32::from_bits(bits)),
                Class::D => self.spirv.const_f64(f64::from_bits(bits.into())),
                _ => self.spirv.const_u32(bits),
            };
            if inst.op == Op::Const {
                self.define(value, id, class);
            }
            return id;
        } else if ids.cast_in != NOWHERE && self.buffers.dominators.reach(ids.cast_in) {
            return ids.cast;
        }
        let cast = self.op(spv::Op::Bitcast, class, &[ids.id]);
        if self.nesting == 0 {
            self.buffers.ids[value.index()] = Ids { cast, cast_in: self.buffers.dominators.current(), ..ids };
        }
        cast
    }
}
