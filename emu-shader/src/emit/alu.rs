//! Emits the floating-point operations that are more than one SPIR-V instruction.

use emu_guest::{Field, reg};
use emu_spirv::Id;
use emu_spirv::spv::{self, GlslStd450Op as Gl};

use super::Emitter;
use crate::error::Result;
use crate::ir::{Class, Emit, Op, Value, nature};

/// What has been declared in the module so far.
#[derive(Default)]
pub(super) struct Alu {
    /// The operations that have been written out, with the function that later uses call.
    sequences: smallvec::SmallVec<[Sequence; 6]>,
    /// The sum of the widths of the floats that the module computes with.
    pub widths: u8,
    /// The pair of halves that each dword was cast from.
    pairs: rustc_hash::FxHashMap<Id, Id>,
}

struct Sequence {
    op: Op,
    inlined: u8,
    function: Option<Id>,
}

impl Emitter<'_, '_> {
    pub(super) fn emit_alu(&mut self, value: Value) -> Result {
        let (inst, args) = (&self.function[value], self.function.args(value));
        let row = inst.op.row();
        let mut operands = [0; 3];
        for ((operand, &arg), &class) in operands.iter_mut().zip(args).zip(&row.args) {
            *operand = self.id(arg, class);
        }
        let operands = &operands[..args.len()];
        self.alu.widths |= if row.args[0] == Class::F { 32 } else { 0 };
        let id = match inst.op {
            Op::OnDoubles | Op::TestDoubles | Op::Fma => {
                let (number, width) = if inst.op == Op::Fma { (Op::Fma as u32, 32) } else { (inst.imm, 64) };
                let ty = self.type_of(row.result);
                self.retyped(number, (ty, width), operands)
            }
            Op::OnHalves => self.on_halves(inst.imm, operands),
            Op::FToHalf if self.job.host.float16 => self.convert_to_half(operands[0]),
            Op::HalfToF => {
                let pair = self.vector_type(Class::F, 2);
                let halves = self.spirv.glsl(Gl::UnpackHalf2x16, pair, operands);
                self.spirv.extract(halves, &[0])
            }
            op => self.shared_sequence(op, operands),
        };
        self.define(value, id, row.result);
        Ok(())
    }

    /// The operation on singles with this number, on another type. Of those that this file owns, only `Fma` may be.
    fn retyped(&mut self, number: u32, (ty, width): (Id, u8), operands: &[Id]) -> Id {
        let row = Op::row_of(number);
        let id = match row.emit {
            Emit::Core(opcode) => self.spirv.op(opcode, ty, operands),
            Emit::Glsl(instruction) => self.spirv.glsl(instruction, ty, operands),
            Emit::Own(_) if self.job.host.fused_multiply_add => self.spirv.op(spv::Op::FmaKHR, ty, operands),
            // Without the extension a driver may round twice. Those of GPUs that can fuse do not.
            Emit::Own(_) => self.spirv.glsl(Gl::Fma, ty, operands),
        };
        if row.nature & nature::ROUNDS != 0 {
            self.forbid_contraction(id);
        }
        self.alu.widths |= width;
        id
    }

    fn on_halves(&mut self, number: u32, dwords: &[Id]) -> Id {
        let half = self.spirv.float(16);
        let (ty, mut pairs) = (self.spirv.vector(half, 2), [0; 3]);
        for (pair, &dword) in pairs.iter_mut().zip(dwords) {
            *pair =
                self.alu.pairs.get(&dword).copied().unwrap_or_else(|| self.spirv.op(spv::Op::Bitcast, ty, &[dword]));
        }
        let result = self.retyped(number, (ty, 16), &pairs[..dwords.len()]);
        let dword = self.op(spv::Op::Bitcast, Class::U, &[result]);
        self.alu.pairs.insert(dword, result);
        dword
    }

    fn convert_to_half(&mut self, x: Id) -> Id {
        let half = self.spirv.float(16);
        let (ty, halves) =
            (self.spirv.vector(half, 2), [self.spirv.op(spv::Op::FConvert, half, &[x]), self.spirv.const_null(half)]);
        let pair = self.spirv.construct(ty, &halves);
        self.alu.widths |= 16;
        self.op(spv::Op::Bitcast, Class::U, &[pair])
    }

    /// Forbids the driver to fuse or reorder a result, unless the module's float rules already do.
    #[inline]
    pub(super) fn forbid_contraction(&mut self, id: Id) {
        if !self.job.host.float_controls2 {
            self.spirv.decorate(id, spv::Decoration::NoContraction, &[]);
        }
    }

    /// Asks for IEEE arithmetic, and for the guest's treatment of denormals, as far as the host offers them.
    pub(super) fn declare_float_modes(&mut self) {
        use spv::ExecutionMode::*;
        let (host, widths) = (self.job.host, u32::from(self.alu.widths));
        for width in [16, 32, 64].into_iter().filter(|width| widths & width != 0) {
            if host.float_controls2 {
                let (float, strict) = (self.spirv.float(width), self.spirv.const_u32(0));
                self.spirv.execution_mode(self.main, FPFastMathDefault, &[float, strict]);
            }
            let denormals = match width {
                32 => self.single_denormals(),
                _ => (width == 16 || host.keep_wide_denormals).then_some(DenormPreserve),
            };
            let specials = (host.signed_zeros && !host.float_controls2).then_some(SignedZeroInfNanPreserve);
            for mode in [denormals, specials, (width == 16).then_some(RoundingModeRTE)].into_iter().flatten() {
                self.spirv.execution_mode(self.main, mode, &[width]);
            }
        }
    }

    fn single_denormals(&mut self) -> Option<spv::ExecutionMode> {
        let host = self.job.host;
        match self.job.field(Field { dword: self.program.rsrc1, ..reg::rsrc1::FLOAT_MODE }) >> 4 & 3 {
            0 if host.flush_denormals => Some(spv::ExecutionMode::DenormFlushToZero),
            3 if host.keep_denormals => Some(spv::ExecutionMode::DenormPreserve),
            _ => None,
        }
    }

    fn extended(&mut self, instruction: Gl, result: Class, operands: &[Id]) -> Id {
        let ty = self.type_of(result);
        self.spirv.glsl(instruction, ty, operands)
    }

    /// Writes a sequence in place while that is shorter than a function, and calls one from then on.
    fn shared_sequence(&mut self, op: Op, operands: &[Id]) -> Id {
        let known = &mut self.alu.sequences;
        let index = known.iter().position(|sequence| sequence.op == op).unwrap_or_else(|| {
            known.push(Sequence { op, inlined: 0, function: None });
            known.len() - 1
        });
        if known[index].inlined < 2 && !matches!(op, Op::PackHalfRtz | Op::FToHalf) {
            known[index].inlined += 1;
            return self.sequence(op, operands);
        }
        let function = known[index].function.unwrap_or_else(|| {
            let (result, float) = (self.type_of(op.row().result), self.spirv.f32());
            let function = self.spirv.begin_function(result, &[float; 2][..operands.len()]);
            let parameters = [0, operands.len() - 1].map(|index| function.parameter(index));
            let value = self.sequence(op, &parameters);
            self.spirv.op_void(spv::Op::ReturnValue, &[value]);
            self.spirv.end_function();
            function.id
        });
        self.alu.sequences[index].function = Some(function);
        let call = [function, operands[0], operands[operands.len() - 1]];
        self.op(spv::Op::FunctionCall, op.row().result, &call[..=operands.len()])
    }

    fn sequence(&mut self, op: Op, operands: &[Id]) -> Id {
        let x = operands[0];
        match op {
            Op::Fract => {
                let fraction = self.extended(Gl::Fract, Class::F, &[x]);
                let most = self.spirv.const_f32(1f32.next_down());
                self.replace_above(fraction, most, most, fraction, Class::F)
            }
            Op::SaturateToU => {
                let [zero, most] = [0.0, 4_294_967_040.0].map(|bound| self.spirv.const_f32(bound));
                let positive = self.extended(Gl::NMax, Class::F, &[x, zero]);
                let (whole, ones) = (self.op(spv::Op::ConvertFToU, Class::U, &[positive]), self.spirv.const_u32(!0));
                self.replace_above(x, most, ones, whole, Class::U)
            }
            Op::SaturateToS => {
                let [least, most] = [-2_147_483_648.0, 2_147_483_520.0].map(|bound| self.spirv.const_f32(bound));
                let [zero, greatest] = [0, u32::MAX >> 1].map(|number| self.spirv.const_u32(number));
                let bounded = self.extended(Gl::NMax, Class::F, &[x, least]);
                let whole = self.op(spv::Op::ConvertFToS, Class::U, &[bounded]);
                let whole = self.replace_above(x, most, greatest, whole, Class::U);
                let is_nan = self.op(spv::Op::IsNan, Class::B, &[x]);
                self.op(spv::Op::Select, Class::U, &[is_nan, zero, whole])
            }
            Op::PackHalfRtz => self.pack_towards_zero(operands),
            _ => self.round_to_half(x),
        }
    }

    fn replace_above(&mut self, x: Id, most: Id, above: Id, otherwise: Id, class: Class) -> Id {
        let is_above = self.op(spv::Op::FOrdGreaterThan, Class::B, &[x, most]);
        self.op(spv::Op::Select, class, &[is_above, above, otherwise])
    }

    /// The host may round either way, so each half that grew is stepped back.
    fn pack_towards_zero(&mut self, operands: &[Id]) -> Id {
        let [floats, tests, uints] = [Class::F, Class::B, Class::U].map(|class| self.vector_type(class, 2));
        let pair = self.spirv.construct(floats, operands);
        let packed = self.extended(Gl::PackHalf2x16, Class::U, &[pair]);
        // The signs go while they are bits: NVIDIA's driver takes unpacking to undo packing exactly.
        let unsigned = self.with_constant(spv::Op::BitwiseAnd, Class::U, packed, 0x7fff_7fff);
        let sizes =
            [self.spirv.glsl(Gl::UnpackHalf2x16, floats, &[unsigned]), self.spirv.glsl(Gl::FAbs, floats, &[pair])];
        let grew = self.spirv.op(spv::Op::FOrdGreaterThan, tests, &sizes);
        let steps = [1, 1 << 16].map(|step| self.spirv.const_u32(step));
        let (steps, none) = (self.spirv.const_composite(uints, &steps), self.spirv.const_null(uints));
        let steps = self.spirv.op(spv::Op::Select, uints, &[grew, steps, none]);
        (0..2).fold(packed, |packed, half| {
            let step = self.spirv.extract(steps, &[half]);
            self.op(spv::Op::ISub, Class::U, &[packed, step])
        })
    }

    /// Adding a number with the result's last place rounds to nearest even, and leaves the host's packing nothing
    /// to round.
    fn round_to_half(&mut self, x: Id) -> Id {
        let [exponent, least, most, places, sign] =
            [0x7f80_0000, 113 << 23, 143 << 23, 13 << 23, 1 << 31].map(|bits| self.spirv.const_u32(bits));
        let bits = self.op(spv::Op::Bitcast, Class::U, &[x]);
        let power = self.op(spv::Op::BitwiseAnd, Class::U, &[bits, exponent]);
        let power = self.extended(Gl::UClamp, Class::U, &[power, least, most]);
        let offset = self.op(spv::Op::IAdd, Class::U, &[power, places]);
        let offset = self.op(spv::Op::Bitcast, Class::F, &[offset]);
        let size = self.extended(Gl::FAbs, Class::F, &[x]);
        let size = [spv::Op::FAdd, spv::Op::FSub].into_iter().fold(size, |size, opcode| {
            let id = self.op(opcode, Class::F, &[size, offset]);
            self.forbid_contraction(id);
            id
        });
        let [zero, largest, infinity] = [0.0, 65504.0, f32::INFINITY].map(|number| self.spirv.const_f32(number));
        let size = self.replace_above(size, largest, infinity, size, Class::F);
        let size = self.op(spv::Op::Bitcast, Class::U, &[size]);
        let sign = self.op(spv::Op::BitwiseAnd, Class::U, &[bits, sign]);
        let signed = self.op(spv::Op::BitwiseOr, Class::U, &[size, sign]);
        let (signed, floats) = (self.op(spv::Op::Bitcast, Class::F, &[signed]), self.vector_type(Class::F, 2));
        let pair = self.spirv.construct(floats, &[signed, zero]);
        self.extended(Gl::PackHalf2x16, Class::U, &[pair])
    }
}
