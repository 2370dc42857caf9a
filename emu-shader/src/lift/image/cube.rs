//! Cube coordinates. The guest projects a direction onto a face before it samples, and Vulkan wants the direction.

use super::Lifter;
use super::sample::{Detail, Lookup};
use crate::ir::{Function, IntoValue, Op, Value};

/// Makes the major axis win over a coordinate on the face's edge.
const MAJOR: f32 = 0.5 + f32::EPSILON;

/// Each way to read a value as `a * b + c`.
fn products_and_addends(b: &Function, value: Value) -> impl Iterator<Item = [Value; 3]> {
    let apart = |[product, addend]: [Value; 2]| b.match_op(product, Op::FMul).map(|[x, y]| [x, y, addend]);
    let sums = b.match_op(value, Op::FAdd).into_iter().flat_map(|[x, y]| [[x, y], [y, x]]).filter_map(apart);
    let fused = [Op::Fma, Op::FastFma].into_iter().filter_map(move |op| b.match_op(value, op));
    sums.chain(fused).flat_map(|[x, y, addend]| [[x, y, addend], [y, x, addend]])
}

/// Whether a float is known to be whole. Below 0 it names the first cube, and the face stays.
fn is_count(b: &Function, value: Value) -> bool {
    let rounded = b.match_const(value, Op::FMax).filter(|&(_, least)| least == 0).map_or(value, |(inner, _)| inner);
    matches!(b[rounded].op, Op::RoundEven | Op::Floor | Op::Ceil | Op::Trunc | Op::UToF | Op::SToF)
        || b.as_const(rounded).is_some_and(|bits| f32::from_bits(bits).fract() == 0.0)
}

impl Lifter<'_, '_> {
    /// From coordinates between 1 and 2 and `8 * cube + face`: the direction, the cube if it may be another than the
    /// first, and the gradients of the direction.
    pub(super) fn cube_direction(&mut self, lookup: &Lookup) -> ([Value; 3], Option<Value>, Detail) {
        if !matches!(lookup.detail, Detail::Gradients(_))
            && let Some((direction, cube)) = self.unprojected(lookup)
        {
            return (direction, cube, lookup.detail);
        }
        let slice = self.b.op(Op::RoundEven, &[lookup.layer.unwrap_or(Value::ZERO)]);
        let slice = self.b.op(Op::FToS, &[slice]);
        let (face, cube) = (self.b.and(slice, 7), self.b.sar(slice, 3));
        let face = self.b.umin(face, 5);
        let [s, t] = [0, 1].map(|axis| self.b.fsub(lookup.position[axis], 1.5));
        let major = MAJOR.into_value(self.b);
        let detail = match lookup.detail {
            Detail::Gradients(both) => {
                Detail::Gradients(both.map(|[s, t, _]| self.off_face(face, [s, t, Value::ZERO])))
            }
            detail => detail,
        };
        (self.off_face(face, [s, t, major]), Some(self.b.op(Op::SToF, &[cube])), detail)
    }

    /// The direction and the cube that the guest began with. It has `s = sc / |ma| + 1.5`, the same for `t`, and
    /// `8 * cube + id` for a whole `cube`, which is how Vulkan defines a cube's face and coordinates.
    fn unprojected(&self, lookup: &Lookup) -> Option<([Value; 3], Option<Value>)> {
        let b = &*self.b;
        let is = |value, real: f32| b.as_const(value) == Some(real.to_bits());
        let part =
            |value: Value, part| b.match_op(value, Op::Extract).filter(|_| b[value].imm == part).map(|[cube]| cube);
        let on_face = |value, axis| {
            let [numerator, reciprocal, _] = products_and_addends(b, value)
                .find(|&[numerator, _, middle]| is(middle, 1.5) && part(numerator, axis).is_some())?;
            let [one, size] = b.match_op(reciprocal, Op::FDiv)?;
            let masked = b.match_const(size, Op::And).filter(|&(_, kept)| kept == u32::MAX >> 1);
            let major = b.match_op(size, Op::FAbs).map(|[major]| major).or(masked.map(|(major, _)| major))?;
            part(major, 3).filter(|&cube| is(one, 1.0) && part(numerator, axis) == Some(cube))
        };
        let (projected, layer) = (on_face(lookup.position[0], 1)?, lookup.layer?);
        let direction =
            b.match_op(projected, Op::Cube).filter(|_| on_face(lookup.position[1], 2) == Some(projected))?;
        if part(layer, 0) == Some(projected) {
            return Some((direction, None));
        }
        let [cube, ..] = products_and_addends(b, layer)
            .find(|&[_, faces, face]| is(faces, 8.0) && part(face, 0) == Some(projected))?;
        is_count(b, cube).then_some((direction, Some(cube)))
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
