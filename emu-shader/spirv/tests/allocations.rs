//! A warm builder allocates only the words that it returns.

use emu_spirv::spv::{BuiltIn, ExecutionMode, ExecutionModel, Op, StorageClass};
use emu_spirv::{Builder, Exit};

fn build(b: &mut Builder) -> Vec<u32> {
    b.reset();
    let (void, word, half) = (b.void(), b.u32(), b.float(16));
    let main = b.function(void, &[], |b, _| {
        let index = b.builtin(BuiltIn::SubgroupLocalInvocationId, StorageClass::Input, word);
        let (mut value, total) = (b.load(index), b.local(word));
        for step in 0..1000 {
            let constant = b.const_u32(step);
            value = b.glsl_u_max(value, constant);
            b.op(Op::ConvertUToF, half, &[value]);
        }
        b.name(total, "total");
        b.store(total, value);
        Exit::NEXT
    });
    b.entry_point(ExecutionModel::Fragment, main, "main");
    b.execution_mode(main, ExecutionMode::OriginUpperLeft, &[]);
    b.finish()
}

#[test]
fn a_warm_builder_allocates_once() {
    let mut b = Builder::new();
    emu_spirv_check::validate(&build(&mut b));
    assert_eq!(allocation_counter::measure(|| drop(build(&mut b))).count_total, 1);
}
