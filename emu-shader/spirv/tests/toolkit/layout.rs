//! Layouts against the rules' worked values, and random types against `spirv-val`.

use emu_spirv::spv::StorageClass;
use emu_spirv::{BuildError, Builder, Exit, Id, Layout, Member};
use emu_spirv_check::{compute, validate_with};

use crate::mistake;

/// The expected offsets are glslang's for the same block.
#[test]
fn nested_members_get_glslangs_offsets() {
    for (layout, offsets) in [
        (Layout::Std140, [0, 16, 80, 96, 128, 160, 184, 192, 224, 288]),
        (Layout::Std430, [0, 16, 80, 96, 128, 160, 184, 188, 200, 232]),
        (Layout::Scalar, [0, 4, 44, 48, 72, 96, 120, 124, 132, 164]),
    ] {
        let mut b = Builder::new();
        let (float, double, half) = (b.f32(), b.float(64), b.float(16));
        let (vec2, vec3, dvec3) = (b.vector(float, 2), b.vector(float, 3), b.vector(double, 3));
        let (light, mat2, mat2x3) = (b.structure(&[vec2, vec3]), b.matrix(vec2, 2), b.matrix(vec3, 2));
        let (lights, floats, mat2s, vec3s) = (b.array(light, 2), b.array(float, 2), b.array(mat2, 2), b.array(vec3, 2));
        let members = [float, lights, half, mat2x3, vec3s, dvec3, half, floats, mat2s, float];
        assert_eq!(b.block(layout, &members.map(|ty| Member::new("", ty))).offsets, offsets, "{layout:?}");
    }
}

fn random_type(b: &mut Builder, rng: &mut fastrand::Rng, depth: u32) -> Id {
    let (integer, float) = (b.int(8 << rng.u32(..4), rng.bool()), b.float(16 << rng.u32(..3)));
    match rng.u32(..if depth == 0 { 3 } else { 6 }) {
        0 => b.vector(integer, rng.u32(1..5)),
        1 => b.vector(float, rng.u32(1..5)),
        2 => {
            let column = b.vector(float, rng.u32(2..5));
            b.matrix(column, rng.u32(2..5))
        }
        3 | 4 => {
            let element = random_type(b, rng, depth - 1);
            b.array(element, rng.u32(1..4))
        }
        _ => {
            let members: Vec<_> = (0..rng.u32(1..4)).map(|_| random_type(b, rng, depth - 1)).collect();
            b.structure(&members)
        }
    }
}

#[test]
fn random_blocks_follow_their_rules() {
    let mut rng = fastrand::Rng::with_seed(2);
    for (layout, storage, options) in [
        (Layout::Std140, StorageClass::Uniform, &[][..]),
        (Layout::Std430, StorageClass::StorageBuffer, &[]),
        (Layout::Scalar, StorageClass::StorageBuffer, &["--scalar-block-layout"]),
    ] {
        let module = compute(1, |b| {
            for binding in 0..100 {
                let member = |_| Member { ty: random_type(b, &mut rng, 3), row_major: rng.bool(), ..Member::default() };
                let members: Vec<_> = (0..4).map(member).collect();
                let block = b.block(layout, &members);
                b.resource(storage, block.ty, 0, binding);
                // The originals must stay free of layout decorations.
                b.local(members[0].ty);
            }
        });
        validate_with(&module, options);
    }
}

#[test]
fn a_laid_out_struct_is_nested_as_it_is() {
    let mut b = Builder::new();
    let float = b.f32();
    let inner = b.lay_out_struct(Layout::Std430, &[Member::new("late", float).at(20)]);
    let outer = b.block(Layout::Std430, &[Member::new("inner", inner.ty), Member::new("after", float)]);
    assert_eq!((b.part_type(outer.ty, 0), outer.offsets, outer.size), (Some(inner.ty), vec![0, 24], 28));
}

#[test]
fn what_cannot_be_laid_out_is_refused() {
    let cases: [fn(&mut Builder, Id) -> Member<'static>; 6] = [
        |b, _| Member::new("boolean", b.bool()),
        |b, float| Member::new("huge", b.array(float, 1 << 30)),
        |b, float| Member::new("not last", b.runtime_array(float)),
        |b, float| Member::new("deep", (0..10_000).fold(float, |ty, _| b.structure(&[ty]))),
        |_, float| Member::new("misaligned", float).at(6),
        |_, float| Member::new("overlapping", float).at(0),
    ];
    for case in cases {
        let error = mistake(|b| {
            let float = b.f32();
            let members = [Member::new("first", float), case(b, float), Member::new("last", float)];
            b.block(Layout::Std430, &members);
            Exit::NEXT
        });
        assert!(matches!(error, BuildError::NoLayout(_)), "{error}");
    }
}
