//! Scalar and vector arithmetic.

mod bits;
mod compare;
mod convert;
mod division;
mod float;
mod floats;
mod halves;
mod idioms;
mod integer;
mod lookahead;
mod mode;
mod operands;
mod packed;
mod relative;
mod scalar;

use emu_isa::{Family, Fields, Form, Op as Guest, Operand, Type, Vector};

pub(super) use self::mode::Modes;
use super::Lifter;
use crate::error::{Result, unsupported};
use crate::ir::Value;

/// What a vector instruction adds to its opcode.
struct Context {
    modifiers: Vector,
    /// The first source, if DPP took it from another lane.
    fetched: Option<Value>,
    /// Sources and result are whole registers, though they may have signs and output modifiers.
    whole: bool,
}

impl Lifter<'_, '_> {
    pub(super) fn vector_alu(&mut self) -> Result {
        let Fields::Vector(modifiers) = self.inst.fields else { return Err(unsupported("this instruction")) };
        let whole = matches!(modifiers.form, Form::Short | Form::Long) && modifiers.op_sel == 0;
        let mut context = Context { modifiers, fetched: None, whole };
        // DPP leaves out the lanes that have no source, as if they were inactive.
        if !whole && let Some((fetched, writes)) = self.dpp_source(modifiers.form)? {
            (context.fetched, self.active) = (Some(fetched), writes);
        }
        let result = self.vector_operation(&context);
        if context.fetched.is_some() {
            self.update_active();
        }
        result
    }

    #[inline(always)]
    fn vector_operation(&mut self, context: &Context) -> Result {
        use Guest::*;
        let op = self.inst.op;
        let signature = op.signature();
        match op {
            v_mov_b32 => {
                let value = self.source_bits(context, 0, Type::B32);
                self.write_bits_of(context, Type::B32, value);
            }
            v_cndmask_b32 => {
                let [clear, set] = [0, 1].map(|index| self.source_bits(context, index, Type::B32));
                let condition = self.source_mask(2);
                let value = self.b.select(condition, set, clear);
                self.write_bits_of(context, Type::B32, value);
            }
            v_nop | v_pipeflush | v_clrexcp => {}
            v_illegal => return Err(unsupported("an instruction that only traps")),
            v_movreld_b32 | v_movrels_b32 | v_movrelsd_b32 | v_movrelsd_2_b32 | v_swap_b32 | v_swaprel_b32 => {
                self.relative_vector_move(context);
            }
            _ if signature.dst == Type::Mask => self.vector_compare(context)?,
            _ if op.family() == Family::Vop3p || matches!(op, v_pk_fmac_f16 | v_dot2c_f32_f16 | v_dot4c_i32_i8) => {
                self.packed(context)?;
            }
            _ if signature.dst == signature.src[0] && signature.dst.is_float() => self.float_operation(context)?,
            _ if signature.dst.is_float() || signature.src[0].is_float() => self.conversion(context)?,
            _ => self.integer_operation(context)?,
        }
        Ok(())
    }

    /// Writes the second result of a vector instruction, unless nothing can read it.
    fn write_carry(&mut self, carry: impl FnOnce(&mut Self) -> Value) {
        if self.inst.sdst != Operand::Null && !self.is_carry_overwritten() {
            let carry = carry(self);
            self.write_vector_mask(self.inst.sdst, carry);
        }
    }
}
