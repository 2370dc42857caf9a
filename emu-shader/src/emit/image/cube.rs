//! The projection of a direction onto a cube, where the guest uses it for more than a sample.

use emu_spirv::Id;
use emu_spirv::spv::{GlslStd450Op as Gl, Op as Spv};

use super::Emitter;
use crate::ir::{Class, Value};

impl Emitter<'_, '_> {
    pub(super) fn emit_cube(&mut self, value: Value) {
        let ([x, y, z], float) = ([0, 1, 2].map(|at| self.float(self.function.arg(value, at))), self.spirv.f32());
        let sizes = [x, y, z].map(|axis| self.spirv.glsl(Gl::FAbs, float, &[axis]));
        let [z_over_x, z_over_y, y_over_x] =
            [(0, 2), (1, 2), (0, 1)].map(|(a, b)| self.op(Spv::FOrdLessThanEqual, Class::B, &[sizes[a], sizes[b]]));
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
        for part in (0..4).filter(|part| self.schedule.parts(value)[0] >> part & 1 != 0) {
            let faces = match part {
                0 => [0.0, 2.0, 4.0].map(|face| {
                    let [set, clear] = [face + 1.0, face].map(|face| self.spirv.const_f32(face));
                    select(self, negative, set, clear)
                }),
                1 => {
                    let (minus_x, minus_z) = (minus(self, x), minus(self, z));
                    [select(self, negative, z, minus_z), x, select(self, negative, minus_x, x)]
                }
                2 => {
                    let (minus_y, minus_z) = (minus(self, y), minus(self, z));
                    [minus_y, select(self, negative, minus_z, z), minus_y]
                }
                _ => [major; 3],
            };
            let id = if part == 3 { self.op(Spv::FAdd, Class::F, &[major, major]) } else { by_axis(self, faces) };
            self.define_part(value, part, id, Class::F);
        }
    }
}
