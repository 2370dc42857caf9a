//! A warm builder allocates only the words that it returns.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use emu_spirv::spv::{BuiltIn, ExecutionMode, ExecutionModel, Op, StorageClass};
use emu_spirv::{Builder, Exit};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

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
    ALLOCATIONS.set(0);
    build(&mut b);
    assert_eq!(ALLOCATIONS.get(), 1);
}
