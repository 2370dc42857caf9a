//! Interning, reuse, slots and limits.

use emu_spirv::spv::{Decoration, ExecutionMode, ExecutionModel, Op, SourceLanguage, StorageClass};
use emu_spirv::{BuildError, Builder, Exit, Layout, Member, ModuleSection, PerVertex};
use emu_spirv_check::{Words, compute, validate};

use crate::mistake;

#[test]
fn constants_stay_distinct_and_shared_as_the_tables_grow() {
    let mut b = Builder::new();
    let mut all = || -> Vec<_> {
        (0..20_000).flat_map(|n| [b.const_u32(n), b.const_i32(n as i32), b.const_u64(n.into())]).collect()
    };
    let mut first = all();
    assert_eq!(first, all());
    first.sort_unstable();
    first.dedup();
    assert_eq!(first.len(), 60_000);
}

#[test]
fn a_reset_builder_keeps_nothing_of_an_abandoned_module() {
    let build = |b: &mut Builder| {
        let (void, short) = (b.void(), b.int(16, false));
        let block = b.block(Layout::Std140, &[Member::new("short", short)]);
        let binding = b.next_binding(0);
        b.resource(StorageClass::Uniform, block.ty, 0, binding);
        let main = b.function(void, &[], |b, _| {
            let half = b.const_f32(0.5);
            b.glsl_sin(half);
            Exit::NEXT
        });
        b.entry_point(ExecutionModel::Vertex, main, "main");
        b.finish()
    };
    let mut b = Builder::new();
    let first = build(&mut b);
    validate(&first);
    assert_eq!(b.finish(), first);
    let double = b.float(64);
    b.begin_function(double, &[]);
    b.label(1);
    b.next_binding(0);
    b.reset();
    assert_eq!(build(&mut b), first);
}

#[test]
fn each_entry_point_lists_what_its_calls_reach() {
    let mut b = Builder::new();
    let (void, word) = (b.void(), b.u32());
    let [direct, called, _] = ["direct", "called", "unused"].map(|name| {
        let variable = b.global(StorageClass::Private, word);
        b.name(variable, name);
        variable
    });
    let callee = b.function(word, &[], |b, _| Exit::Return(Some(b.load(called))));
    for name in ["both", "none"] {
        let main = b.function(void, &[], |b, _| {
            if name == "both" {
                let value = b.call(callee, &[]);
                b.store(direct, value);
            }
            // A literal that equals a global's id is no use of it.
            let array = b.array(word, 64);
            let array = b.const_null(array);
            b.extract(array, &[direct]);
            Exit::NEXT
        });
        b.entry_point(ExecutionModel::Vertex, main, name);
    }
    let text = validate(&b.finish());
    assert!(text.contains("\"both\" %direct %called\n") && text.contains("\"none\"\n"), "{text}");
}

#[test]
fn locations_count_the_whole_of_each_type() {
    use StorageClass::{Input, Output};
    let mut b = Builder::new();
    let (void, float, double) = (b.void(), b.f32(), b.float(64));
    let (vec4, dvec2, dvec3) = (b.vector(float, 4), b.vector(double, 2), b.vector(double, 3));
    let (matrix, array) = (b.matrix(dvec3, 3), b.array(vec4, 5));
    let record = b.structure(&[float, array]);
    let mut expected = 0;
    for (ty, count) in [(float, 1), (dvec2, 1), (dvec3, 2), (matrix, 6), (array, 5), (record, 6)] {
        b.varying(Output, ty, expected);
        b.arrayed_varying(Input, ty, 3, expected);
        expected += count;
        assert_eq!([b.next_location(Input), b.next_location(Output)], [expected; 2]);
    }
    let block =
        b.per_vertex_block(PerVertex { point_size: true, clip_distances: 2, cull_distances: 1, invariant: false });
    let blocks = b.array(block, 3);
    b.global(Input, blocks);
    let main = b.function(void, &[], |_, _| Exit::NEXT);
    b.entry_point(ExecutionModel::Geometry, main, "main");
    b.execution_mode(main, ExecutionMode::Triangles, &[]);
    b.execution_mode(main, ExecutionMode::OutputPoints, &[]);
    b.execution_mode(main, ExecutionMode::OutputVertices, &[1]);
    b.execution_mode(main, ExecutionMode::Invocations, &[1]);
    assert!(validate(&b.finish()).contains("OpCapability GeometryPointSize"));
}

#[test]
fn raw_decorations_take_their_slots_in_any_order() {
    let mut b = Builder::new();
    let sampler = b.sampler();
    let variable = b.global(StorageClass::UniformConstant, sampler);
    b.raw(ModuleSection::Annotations, Op::Decorate, &[variable, Decoration::Binding as u32, 6]);
    assert_eq!(b.next_binding(2), 0);
    b.decorate(variable, Decoration::DescriptorSet, &[2]);
    b.resource(StorageClass::UniformConstant, sampler, 2, 1);
    assert_eq!([b.next_binding(2), b.next_binding(0)], [7, 0]);
}

#[test]
fn a_struct_can_point_to_its_own_type() {
    let text = validate(&compute(1, |b| {
        let (word, link) = (b.u32(), b.forward_pointer());
        let node = b.block(Layout::Std430, &[Member::new("value", word), Member::new("next", link)]);
        assert_eq!((node.offsets, node.size), (vec![0, 8], 16));
        b.define_pointer(link, node.ty);
        let address = b.const_u64(0x1000);
        let head = b.convert_u_to_ptr(link, address);
        let next = b.member(head, &[1]);
        let next = b.load(next);
        let (value, seven) = (b.member(next, &[0]), b.const_u32(7));
        b.store(value, seven);
    }));
    assert!(text.contains("PhysicalStorageBuffer64") && text.contains("Aligned 8") && text.contains("Aligned 4"));
}

#[test]
fn long_source_text_is_split_between_characters() {
    let text = validate(&compute(1, |b| {
        b.source_file(SourceLanguage::HLSL, 600, "long", &"é€".repeat(120_000));
    }));
    assert_eq!((text.matches("OpSourceContinued").count(), text.matches('€').count()), (2, 120_000));
}

#[test]
fn limits_give_errors() {
    let mut b = Builder::new();
    let word = b.u32();
    b.structure(&vec![word; 65_534]);
    assert_eq!(b.try_finish(), Err(BuildError::InstructionTooLong(Op::TypeStruct)));
    b.reset();
    b.string(&"x".repeat(1 << 18));
    assert_eq!(b.try_finish(), Err(BuildError::InstructionTooLong(Op::String)));
    b.reset();
    while b.id() < 4_194_302 {}
    assert!(b.try_finish().is_ok());
    b.id();
    assert_eq!(b.try_finish(), Err(BuildError::TooManyIds));
    b.reset();
    b.op_void(Op::Return, &[]);
    assert_eq!(b.try_finish(), Err(BuildError::UnbalancedFunction));
}

#[test]
fn a_typed_helper_reports_an_operand_that_gives_no_type() {
    let uses: [fn(&mut Builder, u32) -> u32; 5] = [
        |b, value| b.load(value),
        |b, value| b.extract(value, &[2]),
        |b, value| b.call(value, &[]),
        |b, value| b.image_of(value),
        |b, _| {
            let words = Words::new(b);
            b.member(words.0, &[1])
        },
    ];
    for misuse in uses {
        let error = mistake(|b| {
            let pair = b.const_f32s(&[1.0, 2.0]);
            misuse(b, pair);
            Exit::NEXT
        });
        assert!(matches!(error, BuildError::WrongType(_)), "{error}");
    }
}
