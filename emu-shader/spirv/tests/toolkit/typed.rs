//! The result types that the generated helpers choose, which the grammar cannot confirm.

use emu_spirv::spv::GroupOperation;
use emu_spirv::{Builder, Id};
use emu_spirv_check::{Words, compute, dispatch, validate};

#[test]
fn every_result_rule_gives_a_valid_type() {
    validate(&compute(1, |b| {
        let (float, word, int) = (b.const_f32(0.5), b.const_u32(1), b.const_i32(1));
        let (floats, words, ints) =
            (b.const_vector(&[float; 3]), b.const_vector(&[word; 3]), b.const_vector(&[int; 3]));
        let vec3 = b.type_of(floats);
        let (mat3, vec2) = (b.matrix(vec3, 3), b.vector(b.type_of(float), 2));

        let matrix = b.outer_product(mat3, floats, floats);
        let matrix = b.matrix_times_scalar(matrix, float);
        let matrix = b.glsl_matrix_inverse(matrix);
        b.glsl_determinant(matrix);
        b.matrix_times_vector(vec3, matrix, floats);
        b.vector_times_scalar(floats, float);
        b.vector_extract_dynamic(floats, word);
        b.vector_insert_dynamic(floats, float, word);
        b.quantize_to_f16(floats);
        b.glsl_refract(floats, floats, float);
        b.glsl_ldexp(floats, ints);
        b.glsl_modf_struct(floats);
        b.bit_field_insert(words, words, word, word);
        b.i_sub_borrow(words, words);

        let packed = b.const_vector(&[float; 2]);
        let packed = b.glsl_pack_half2x16(packed);
        b.glsl_unpack_half2x16(vec2, packed);

        let masks = [b.is_nan(floats), b.f_unord_greater_than_equal(floats, floats)];
        let mask = b.logical_and(masks[0], masks[1]);
        b.select(mask, ints, ints);
        let any = b.any(mask);
        let ballot = b.subgroup_ballot(any);
        b.subgroup_inverse_ballot(ballot);
        b.subgroup_ballot_bit_extract(ballot, word);
        b.subgroup_ballot_bit_count(GroupOperation::ExclusiveScan, ballot);
        b.subgroup_ballot_find_msb(ballot);
        b.subgroup_logical_xor(GroupOperation::Reduce, any);
    }));
}

#[test]
fn operands_keep_their_order() {
    type Helper = fn(&mut Builder, [Id; 3]) -> Id;
    let cases: [(Helper, u32); 5] = [
        (|b, [x, y, _]| b.i_sub(x, y), 0xabc - 4),
        (|b, [x, y, _]| b.shift_left_logical(x, y), 0xabc0),
        (|b, [x, y, z]| b.bit_field_u_extract(x, y, z), 0x2b),
        (|b, [x, y, z]| b.glsl_u_clamp(x, y, z), 6),
        (
            |b, [x, y, z]| {
                let less = b.u_less_than(x, y);
                b.select(less, y, z)
            },
            6,
        ),
    ];
    let module = compute(1, |b| {
        let words = Words::new(b);
        let inputs = [0, 1, 2].map(|index| words.get(b, index));
        for (index, (helper, _)) in (0..).zip(cases) {
            let result = helper(b, inputs);
            words.set(b, index, result);
        }
    });
    assert_eq!(dispatch(&module, &[0xabc, 4, 6, 0, 0]), cases.map(|(_, expected)| expected));
}
