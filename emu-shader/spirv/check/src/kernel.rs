//! The parts that most test shaders share.

use emu_spirv::spv::{ExecutionMode, ExecutionModel, StorageClass};
use emu_spirv::{Builder, Exit, Id, Layout, Member};

/// The buffer that [`dispatch`](crate::dispatch) binds, as an array of words.
#[derive(Clone, Copy)]
pub struct Words(pub Id);

impl Words {
    /// Declares the buffer.
    pub fn new(b: &mut Builder) -> Self {
        let word = b.u32();
        let array = b.runtime_array(word);
        let block = b.block(Layout::Std430, &[Member::new("words", array)]);
        Self(b.resource(StorageClass::StorageBuffer, block.ty, 0, 0))
    }

    /// A pointer to a word.
    pub fn at(self, b: &mut Builder, index: u32) -> Id {
        b.member(self.0, &[0, index])
    }

    /// Loads a word.
    pub fn get(self, b: &mut Builder, index: u32) -> Id {
        let pointer = self.at(b, index);
        b.load(pointer)
    }

    /// Stores a word.
    pub fn set(self, b: &mut Builder, index: u32, value: Id) {
        let pointer = self.at(b, index);
        b.store(pointer, value);
    }
}

fn entry(b: &mut Builder, model: ExecutionModel, body: impl FnOnce(&mut Builder)) -> Id {
    let void = b.void();
    let main = b.function(void, &[], |b, _| {
        body(b);
        Exit::NEXT
    });
    b.entry_point(model, main, "main");
    main
}

/// A finished compute shader with one row of `threads`.
pub fn compute(threads: u32, body: impl FnOnce(&mut Builder)) -> Vec<u32> {
    let mut b = Builder::new();
    let main = entry(&mut b, ExecutionModel::GLCompute, body);
    b.execution_mode(main, ExecutionMode::LocalSize, &[threads, 1, 1]);
    b.finish()
}

/// A finished fragment shader.
pub fn fragment(body: impl FnOnce(&mut Builder)) -> Vec<u32> {
    let mut b = Builder::new();
    let main = entry(&mut b, ExecutionModel::Fragment, body);
    b.execution_mode(main, ExecutionMode::OriginUpperLeft, &[]);
    b.finish()
}
