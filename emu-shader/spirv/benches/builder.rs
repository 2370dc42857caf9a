//! Builds the same modules with our builder and with `rspirv::dr::Builder`, and prints the least time of each.

use std::hint::black_box;
use std::time::{Duration, Instant};

use emu_spirv::Builder;
use emu_spirv::spv::{
    AddressingModel, Capability, ExecutionMode, ExecutionModel, FunctionControl, MemoryModel, Op, StorageClass,
};
use rspirv::binary::Assemble;
use rspirv::dr::{self, Operand};

/// A compute shader of `steps` steps. Each loads a variable, mixes in one of `constants` values and stores it.
#[derive(Clone, Copy)]
struct Shader {
    steps: u32,
    constants: u32,
}

impl Shader {
    fn constant(self, step: u32) -> u32 {
        (step % self.constants).wrapping_mul(0x9e37_79b1)
    }

    fn ours(self, b: &mut Builder) -> Vec<u32> {
        b.reset();
        let (void, word) = (b.void(), b.u32());
        let state = b.global(StorageClass::Private, word);
        let main = b.begin_function(void, &[]).id;
        for step in 0..self.steps {
            let constant = b.const_u32(self.constant(step));
            let old = b.op(Op::Load, word, &[state]);
            let product = b.i_mul(old, constant);
            let sum = b.i_add(product, old);
            let new = b.bitwise_xor(sum, product);
            b.op_void(Op::Store, &[state, new]);
        }
        b.op_void(Op::Return, &[]);
        b.end_function();
        b.entry_point(ExecutionModel::GLCompute, main, "main");
        b.execution_mode(main, ExecutionMode::LocalSize, &[64, 1, 1]);
        b.finish()
    }

    /// rspirv does not intern constants, so it is given a hash map: the fastest way to the same module.
    fn theirs(self) -> Result<Vec<u32>, dr::Error> {
        let mut b = dr::Builder::new();
        let mut constants = rustc_hash::FxHashMap::default();
        b.set_version(1, 6);
        b.capability(Capability::Shader);
        b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        let (void, word) = (b.type_void(), b.type_int(32, 0));
        let pointer = b.type_pointer(None, StorageClass::Private, word);
        let state = b.variable(pointer, None, StorageClass::Private, None);
        let signature = b.type_function(void, []);
        let main = b.begin_function(void, None, FunctionControl::NONE, signature)?;
        b.begin_block(None)?;
        for step in 0..self.steps {
            let value = self.constant(step);
            let constant = *constants.entry(value).or_insert_with(|| b.constant_bit32(word, value));
            let old = b.load(word, None, state, None, [] as [Operand; 0])?;
            let product = b.i_mul(word, None, old, constant)?;
            let sum = b.i_add(word, None, product, old)?;
            let new = b.bitwise_xor(word, None, sum, product)?;
            b.store(state, new, None, [] as [Operand; 0])?;
        }
        b.ret()?;
        b.end_function()?;
        b.entry_point(ExecutionModel::GLCompute, main, "main", [state]);
        b.execution_mode(main, ExecutionMode::LocalSize, [64, 1, 1]);
        Ok(b.module().assemble())
    }
}

fn least_microseconds(mut build: impl FnMut() -> Vec<u32>) -> f64 {
    let (start, mut least, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 20 || start.elapsed() < Duration::from_millis(300) {
        let before = Instant::now();
        black_box(build());
        least = least.min(before.elapsed());
        runs += 1;
    }
    least.as_secs_f64() * 1e6
}

fn main() {
    println!("| steps | constants | warm (µs) | new (µs) | rspirv (µs) | rspirv / warm | rspirv / new | ns a step |");
    println!("|--:|--:|--:|--:|--:|--:|--:|--:|");
    for (steps, constants) in [(1_000, 50), (100, 100), (1_000, 1_000), (10_000, 10_000), (100_000, 100_000)] {
        let (shader, mut builder) = (Shader { steps, constants }, Builder::new());
        // Only the generator's number differs.
        assert!(shader.ours(&mut builder)[3..] == shader.theirs().unwrap()[3..], "the modules differ");
        let warm = least_microseconds(|| shader.ours(&mut builder));
        let new = least_microseconds(|| shader.ours(&mut Builder::new()));
        let theirs = least_microseconds(|| shader.theirs().unwrap());
        let (over_warm, over_new, step) = (theirs / warm, theirs / new, 1e3 * warm / f64::from(steps));
        println!(
            "| {steps} | {constants} | {warm:.1} | {new:.1} | {theirs:.1} | {over_warm:.1} | {over_new:.1} | {step:.0} |"
        );
    }
}
