//! The projection of a direction onto a cube, where the guest uses it for more than a sample.

use emu_spirv::Id;
use emu_spirv::spv::{GlslStd450Op as Gl, Op as Spv};

use super::Emitter;
use crate::ir::{Class, Value};

impl Emitter<'_, '_> {
    pub(super) fn emit_cube(&mut self, value: Value) {
        let ([x, y, z], float) = ([0, 1, 2].map(|at| self.float(self.function.arg(value, at))), self.spirv.f32());
        let is_zero = [0, 1, 2].map(|at| self.is_zero(self.function.arg(value, at)));
        let sizes = [x, y, z].map(|axis| self.spirv.glsl(Gl::FAbs, float, &[axis]));
        let [z_over_x, z_over_y, y_over_x] = [(0, 2), (1, 2), (0, 1)].map(|(a, b)| {
            if !is_zero[a] {
                return self.op(Spv::FOrdLessThanEqual, Class::B, &[sizes[a], sizes[b]]);
            }
            // NVIDIA's driver takes even the size of a NaN to be at least zero.
            let is_nan = self.op(Spv::IsNan, Class::B, &[sizes[b]]);
            self.op(Spv::LogicalNot, Class::B, &[is_nan])
        });
        let on_z = self.op(Spv::LogicalAnd, Class::B, &[z_over_x, z_over_y]);
        let select =
            |emitter: &mut Self, condition, set, clear| emitter.op(Spv::Select, Class::F, &[condition, set, clear]);
        let by_axis = |emitter: &mut Self, [x, y, z]: [Id; 3]| {
            let minor = select(emitter, y_over_x, y, x);
            select(emitter, on_z, z, minor)
        };
        let (major, zero) = (by_axis(self, [x, y, z]), self.spirv.const_f32(0.0));
        let negative = self.op(Spv::FOrdLessThan, Class::B, &[major, zero]);
        let minus = |emitter: &mut Self, axis| emitter.op(Spv::FNegate, Class::F, &[axis]);
        // An axis with one sign on the negative face and the other on the positive one.
        let flipped = |emitter: &mut Self, at: usize, on_negative: bool| {
            let axis = [x, y, z][at];
            if is_zero[at] {
                // NVIDIA's driver would take the two zeros for one constant, so the sign comes from the major axis.
                let zero = emitter.function.as_const(emitter.function.arg(value, at)).unwrap_or(0);
                let (bits, none) = (emitter.op(Spv::Bitcast, Class::U, &[major]), emitter.spirv.const_u32(0));
                let bits = emitter.op(Spv::Select, Class::U, &[negative, bits, none]);
                let sign = emitter.with_constant(Spv::BitwiseAnd, Class::U, bits, 1 << 31);
                let bits = emitter.with_constant(Spv::BitwiseXor, Class::U, sign, zero ^ u32::from(!on_negative) << 31);
                return emitter.op(Spv::Bitcast, Class::F, &[bits]);
            }
            let opposite = minus(emitter, axis);
            let [set, clear] = if on_negative { [opposite, axis] } else { [axis, opposite] };
            select(emitter, negative, set, clear)
        };
        for part in (0..4).filter(|part| self.schedule.parts(value)[0] >> part & 1 != 0) {
            let faces = match part {
                0 => [0.0, 2.0, 4.0].map(|face| {
                    let [set, clear] = [face + 1.0, face].map(|face| self.spirv.const_f32(face));
                    select(self, negative, set, clear)
                }),
                1 => [flipped(self, 2, false), x, flipped(self, 0, true)],
                2 => {
                    let minus_y = minus(self, y);
                    [minus_y, flipped(self, 2, true), minus_y]
                }
                _ => [major; 3],
            };
            let id = if part == 3 {
                // The doubled major axis is never -0.
                let unsigned_zero = self.op(Spv::FAdd, Class::F, &[major, zero]);
                self.op(Spv::FAdd, Class::F, &[major, unsigned_zero])
            } else {
                by_axis(self, faces)
            };
            self.define_part(value, part, id, Class::F);
        }
    }
}
