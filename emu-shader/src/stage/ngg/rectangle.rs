//! The fourth corner of a rectangle, of which a rect list gives three.

use emu_spirv::spv::GlslStd450Op;
use emu_spirv::{Builder, Id};

use super::{NULL_PRIMITIVE, unpack};
use crate::stage::outputs::{MISC, POSITION};

/// The vertex that is added.
const FOURTH: u32 = 3;

/// Turns the first primitive into two triangles. `targets` are arrays by vertex, and `words` one by primitive.
///
/// Both triangles start with the first vertex, so that flat parameters and the layer come from it.
pub(super) fn complete(spirv: &mut Builder, targets: &[Option<Id>], words: Id) {
    let Some(positions) = targets[usize::from(POSITION)] else { return };
    let first = spirv.member(words, &[0]);
    let word = spirv.load(first);
    let (uint, [last, fourth, null]) = (spirv.u32(), [2, FOURTH, NULL_PRIMITIVE].map(|number| spirv.const_u32(number)));
    let (indices, hidden) = unpack(spirv, word);
    let [a, b, c] = indices.map(|index| spirv.glsl(GlslStd450Op::UMin, uint, &[index, last]));
    let load = |spirv: &mut Builder, array, index| {
        let pointer = spirv.access_chain(array, &[index]);
        spirv.load(pointer)
    };

    let points = [a, b, c].map(|index| {
        let position = load(spirv, positions, index);
        spirv.swizzle(position, &[0, 1])
    });
    let [at_a, at_b, at_c] = [0, 1, 2].map(|corner| {
        let [one, other] = [1, 2].map(|step| spirv.f_sub(points[(corner + step) % 3], points[corner]));
        let (float, product) = (spirv.f32(), spirv.dot(one, other));
        spirv.glsl(GlslStd450Op::FAbs, float, &[product])
    });
    let [b_beats_a, c_beats_a, c_beats_b] =
        [[at_b, at_a], [at_c, at_a], [at_c, at_b]].map(|[one, other]| spirv.f_ord_less_than(one, other));
    let right_at_c = spirv.logical_and(c_beats_a, c_beats_b);
    // One of three things, by where the right angle is.
    let choose = |spirv: &mut Builder, [for_a, for_b, for_c]: [Id; 3]| {
        let other = spirv.select(b_beats_a, for_b, for_a);
        spirv.select(right_at_c, for_c, other)
    };

    let [corner, next, after] = [[a, b, c], [b, c, a], [c, a, b]].map(|choices| choose(spirv, choices));
    for (target, array) in (0..).zip(targets).filter_map(|(target, &array)| Some((target, array?))) {
        let mut value = load(spirv, array, if target == MISC { a } else { next });
        if target != MISC {
            let [after, corner] = [after, corner].map(|index| load(spirv, array, index));
            let side = spirv.f_sub(after, corner);
            value = spirv.f_add(value, side);
        }
        let pointer = spirv.access_chain(array, &[fourth]);
        spirv.store(pointer, value);
    }
    let triangles = [[[b, b, fourth], [fourth, c, b]], [[fourth, c, b], [c, fourth, c]]];
    for (number, others) in (0..).zip(triangles) {
        let word = others.into_iter().zip([10, 20]).fold(a, |word, (choices, shift)| {
            let (index, shift) = (choose(spirv, choices), spirv.const_u32(shift));
            let field = spirv.shift_left_logical(index, shift);
            spirv.bitwise_or(word, field)
        });
        let (word, pointer) = (spirv.select(hidden, null, word), spirv.member(words, &[number]));
        spirv.store(pointer, word);
    }
}
