//! Cube coordinates. The guest projects a direction onto a face before it samples, and Vulkan wants the direction.

use super::Lifter;
use super::sample::{Detail, Lookup};
use crate::ir::{IntoValue, Op, Value};

/// Makes the major axis win over a coordinate on the face's edge.
const MAJOR: f32 = 0.5 + f32::EPSILON;

impl Lifter<'_, '_> {
    /// From coordinates between 1 and 2 and `8 * cube + face`: the direction, the cube if it may be another than the
    /// first, and the gradients of the direction.
    pub(super) fn cube_direction(&mut self, lookup: &Lookup) -> ([Value; 3], Option<Value>, Detail) {
        let slice = self.between(lookup.layer.unwrap_or(Value::ZERO), 0.0, 65536.0);
        let slice = self.b.op(Op::RoundEven, &[slice]);
        let slice = self.b.op(Op::FToU, &[slice]);
        let (face, cube) = (self.b.and(slice, 7), self.b.shr(slice, 3));
        let face = self.b.umin(face, 5);
        let [s, t] = [0, 1].map(|axis| self.b.fsub(lookup.position[axis], 1.5));
        let major = MAJOR.into_value(self.b);
        let detail = match lookup.detail {
            Detail::Gradients(both) => {
                Detail::Gradients(both.map(|[s, t, _]| self.off_face(face, [s, t, Value::ZERO])))
            }
            detail => detail,
        };
        (self.off_face(face, [s, t, major]), Some(self.b.op(Op::UToF, &[cube])), detail)
    }

    /// A vector along a face's s, t and outward axes, along x, y and z. The faces are +x, -x, +y, -y, +z and -z.
    fn off_face(&mut self, face: Value, [s, t, out]: [Value; 3]) -> [Value; 3] {
        let (odd, on_x, before_z) = (self.b.and(face, 1), self.b.ult(face, 2), self.b.ult(face, 4));
        let positive = self.b.eq(odd, 0);
        let [minus_s, minus_t, minus_out] = [s, t, out].map(|value| self.b.op(Op::FNeg, &[value]));
        let [signed_s, signed_t, signed_out, opposed_s] = [(s, minus_s), (t, minus_t), (out, minus_out), (minus_s, s)]
            .map(|(plain, negated)| self.b.select(positive, plain, negated));
        [[signed_out, s, signed_s], [minus_t, signed_out, minus_t], [opposed_s, signed_t, signed_out]].map(
            |[x, y, z]| {
                let not_x = self.b.select(before_z, y, z);
                self.b.select(on_x, x, not_x)
            },
        )
    }
}
