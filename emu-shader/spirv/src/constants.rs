//! Constants. Equal ones share an id, and floats are compared by their bits.

use crate::spv::{Decoration, Op};
use crate::words::{Operands, joined};
use crate::{Builder, Id};

impl Builder {
    /// `true` or `false`.
    #[inline]
    pub fn const_bool(&mut self, value: bool) -> Id {
        let index = usize::from(value);
        if self.cache.bools[index] == 0 {
            let ty = self.bool();
            self.cache.bools[index] = self.declare(if value { Op::ConstantTrue } else { Op::ConstantFalse }, ty, &[]);
        }
        self.cache.bools[index]
    }

    /// An unsigned 32-bit constant.
    #[inline]
    pub fn const_u32(&mut self, value: u32) -> Id {
        match self.cache.small_u32s.get(value as usize) {
            Some(&id) if id != 0 => id,
            _ => self.uncached_u32(value),
        }
    }

    fn uncached_u32(&mut self, value: u32) -> Id {
        let ty = self.u32();
        let id = self.word_constant(ty, value);
        if let Some(slot) = self.cache.small_u32s.get_mut(value as usize) {
            *slot = id;
        }
        id
    }

    /// A signed 32-bit constant.
    #[inline]
    pub fn const_i32(&mut self, value: i32) -> Id {
        let ty = self.i32();
        self.word_constant(ty, value.cast_unsigned())
    }

    /// A 32-bit float constant.
    #[inline]
    pub fn const_f32(&mut self, value: f32) -> Id {
        let ty = self.f32();
        self.word_constant(ty, value.to_bits())
    }

    /// An unsigned 64-bit constant.
    pub fn const_u64(&mut self, value: u64) -> Id {
        let ty = self.int(64, false);
        self.constant(ty, &[value as u32, (value >> 32) as u32])
    }

    /// A 64-bit float constant.
    pub fn const_f64(&mut self, value: f64) -> Id {
        let ty = self.float(64);
        self.constant(ty, &[value.to_bits() as u32, (value.to_bits() >> 32) as u32])
    }

    /// A scalar constant from its words, low word first. Narrow signed integers are sign-extended to a word.
    #[inline]
    pub fn constant(&mut self, ty: Id, words: &[u32]) -> Id {
        match *words {
            [word] => self.word_constant(ty, word),
            _ => self.intern(Op::Constant, ty, words),
        }
    }

    fn word_constant(&mut self, ty: Id, word: u32) -> Id {
        let key = u64::from(ty) << 32 | u64::from(word);
        // The declaration takes the next id.
        let next = self.ids.len() as Id + 1;
        let id = *self.word_constants.entry(key).or_insert(next);
        if id == next { self.declare(Op::Constant, ty, &[word]) } else { id }
    }

    /// A vector, matrix, array or struct of constants.
    pub fn const_composite(&mut self, ty: Id, parts: &[Id]) -> Id {
        self.intern(Op::ConstantComposite, ty, parts)
    }

    /// A vector of scalar constants, typed after the first. One component is returned as it is.
    pub fn const_vector(&mut self, components: &[Id]) -> Id {
        if let [only] = *components {
            return only;
        }
        let scalar = self.known_type(components.first().copied().unwrap_or(0));
        let ty = self.vector(scalar, components.len() as u32);
        self.const_composite(ty, components)
    }

    /// A vector of 32-bit floats.
    pub fn const_f32s(&mut self, values: &[f32]) -> Id {
        let components: Operands = values.iter().map(|&value| self.const_f32(value)).collect();
        self.const_vector(&components)
    }

    /// The zero of any type.
    pub fn const_null(&mut self, ty: Id) -> Id {
        self.intern(Op::ConstantNull, ty, &[])
    }

    /// An undefined value.
    pub fn undef(&mut self, ty: Id) -> Id {
        self.intern(Op::Undef, ty, &[])
    }

    /// A Boolean that the pipeline may override by `spec_id`.
    pub fn spec_bool(&mut self, spec_id: u32, default: bool) -> Id {
        let ty = self.bool();
        let id = self.declare(if default { Op::SpecConstantTrue } else { Op::SpecConstantFalse }, ty, &[]);
        self.decorate(id, Decoration::SpecId, &[spec_id]);
        id
    }

    /// A number that the pipeline may override by `spec_id`.
    pub fn spec_constant(&mut self, spec_id: u32, ty: Id, default: &[u32]) -> Id {
        let id = self.declare(Op::SpecConstant, ty, default);
        self.decorate(id, Decoration::SpecId, &[spec_id]);
        id
    }

    /// A composite with specialisation constants among its parts.
    pub fn spec_composite(&mut self, ty: Id, parts: &[Id]) -> Id {
        self.intern(Op::SpecConstantComposite, ty, parts)
    }

    /// An operation on constants, computed when the pipeline is specialised.
    pub fn spec_op(&mut self, opcode: Op, ty: Id, operands: &[u32]) -> Id {
        self.intern(Op::SpecConstantOp, ty, &joined(&[opcode as u32], operands))
    }
}
