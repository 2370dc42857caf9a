//! Writes the intermediate code as SPIR-V, once the passes have left only what one invocation can do.

mod alu;
mod barriers;
mod blocks;
mod constants;
mod image;
mod memory;
mod values;
mod wave;

use emu_guest::Program;
use emu_spirv::{Id, spv};

use self::values::Ids;
use crate::HostStage;
use crate::error::{Result, unsupported};
use crate::flow::Decoded;
use crate::ir::{Class, Dominators, Emit, Function, Op, Owner, Value, barrier, flag, nature};
use crate::job::Job;
use crate::passes::{Schedule, Waves};
use crate::stage::Abi;

/// What the emitter keeps from one module to the next.
#[derive(Default)]
pub(crate) struct Buffers {
    ids: Vec<Ids>,
    /// The parts of vectors, each vector's side by side.
    parts: Vec<Ids>,
    dominators: Dominators,
    blocks: blocks::Blocks,
}

pub(crate) struct Emitter<'a, 'j> {
    pub spirv: &'a mut emu_spirv::Builder,
    pub function: &'a Function,
    pub schedule: &'a Schedule,
    pub job: &'a mut Job<'j>,
    pub program: Program,
    pub waves: Waves,
    /// The entry point.
    pub main: Id,
    /// The guest instruction of the value being emitted.
    pub origin: u32,
    buffers: &'a mut Buffers,
    /// The `if` around the masked operations being emitted.
    masked: Option<blocks::Masked>,
    /// How many ifs and loops are open that the intermediate code does not have. What they hold dominates no block.
    pub nesting: u32,
    barrier_counts: Option<barriers::Counts>,
    /// The name of the program, if the module carries guest addresses.
    source: Option<Id>,
    addresses: &'a [Decoded],
    /// What the stage keeps in private arrays, beside LDS and scratch.
    stage_private_bytes: u32,
    constants: constants::Constants,
    alu: alu::Alu,
    memory: memory::Memory,
    images: image::Images,
}

impl<'a, 'j> Emitter<'a, 'j> {
    pub fn new(
        spirv: &'a mut emu_spirv::Builder,
        buffers: &'a mut Buffers,
        (function, schedule, addresses): (&'a Function, &'a Schedule, &'a [Decoded]),
        job: &'a mut Job<'j>,
        program: Program,
        waves: Waves,
    ) -> Self {
        spirv.reset();
        buffers.ids.clear();
        buffers.ids.resize(function.value_count(), Ids::NONE);
        buffers.parts.clear();
        buffers.dominators.reset(function.blocks.len());
        let source = job.options.debug_info.then(|| spirv.string(&format!("{} shader, by byte offset", program.stage)));
        let void = spirv.void();
        let main = spirv.begin_function(void, &[]).id;
        let (constants, alu, memory, images) = Default::default();
        Self {
            spirv,
            function,
            schedule,
            job,
            program,
            waves,
            main,
            origin: 0,
            buffers,
            masked: None,
            nesting: 0,
            barrier_counts: None,
            source,
            addresses,
            stage_private_bytes: 0,
            constants,
            alu,
            memory,
            images,
        }
    }

    /// Writes the whole module.
    pub fn run(&mut self, abi: &mut dyn Abi) -> Result<(HostStage, Vec<u32>)> {
        self.stage_private_bytes = abi.own_private_bytes();
        self.survey_memory()?;
        self.start_counting_barriers();
        self.blocks(abi)?;
        self.spirv.end_function();
        let stage = abi.declare(self, self.main)?;
        self.declare_modes();
        let words = self.spirv.try_finish().map_err(|error| unsupported(format!("a module this large: {error}")))?;
        Ok((stage, words))
    }

    /// Says which guest instruction the code that follows comes from.
    #[inline]
    fn attribute_to(&mut self, origin: u32) {
        self.origin = origin;
        if let Some(source) = self.source {
            self.spirv.line(source, 4 * self.addresses[origin as usize].location.at, 0);
        }
    }

    fn declare_modes(&mut self) {
        self.declare_float_modes();
        if self.reconverges() {
            self.spirv.execution_mode(self.main, spv::ExecutionMode::MaximallyReconvergesKHR, &[]);
        }
    }

    #[inline(always)]
    fn value(&mut self, value: Value, abi: &mut dyn Abi) -> Result {
        let inst = &self.function[value];
        if self.masked.is_none() && self.source.is_none() {
            if !matches!(inst.op.row().emit, Emit::Own(_)) {
                self.direct(value);
                return Ok(());
            } else if inst.op == Op::Extract {
                self.extract(value, inst.held[0], inst.imm);
                return Ok(());
            }
        }
        self.any_value(value, abi)
    }

    #[inline(never)]
    fn any_value(&mut self, value: Value, abi: &mut dyn Abi) -> Result {
        let inst = &self.function[value];
        let row = inst.op.row();
        self.attribute_to(inst.origin);
        if inst.has(flag::FENCED) {
            self.leave_mask(None);
            self.barrier(barrier::LDS | barrier::GLOBAL);
        }
        if row.nature & nature::MASKED != 0 {
            self.enter_mask(self.function.arg(value, 0));
        } else if self.masked.is_some() {
            self.leave_mask(None);
        }
        match row.emit {
            Emit::Core(_) | Emit::Glsl(_) => self.direct(value),
            Emit::Own(Owner::Basic) => self.emit_basic(value)?,
            Emit::Own(Owner::Wave) => self.emit_wave(value)?,
            Emit::Own(Owner::Alu) => self.emit_alu(value)?,
            Emit::Own(Owner::Memory) => self.emit_memory(value)?,
            Emit::Own(Owner::Image) => self.emit_image(value)?,
            Emit::Own(Owner::Stage) => abi.emit(self, value)?,
        }
        if self.masked.is_some() && self.buffers.ids[value.index()].class != Class::N {
            self.leave_mask(Some(value));
        }
        Ok(())
    }

    /// An operation that is one SPIR-V instruction.
    #[inline(always)]
    fn direct(&mut self, value: Value) {
        let inst = &self.function[value];
        let (row, [a, b, c]) = (inst.op.row(), inst.held);
        let ty = self.type_of(row.result);
        let id = match (row.emit, inst.count) {
            // Most instructions are of this kind, and with a fixed length nothing is copied in a loop.
            (Emit::Core(opcode), 2) => {
                let operands = [self.id(a, row.args[0]), self.id(b, row.args[1])];
                self.spirv.op(opcode, ty, &operands)
            }
            (Emit::Glsl(instruction), 3) => {
                let operands = [self.id(a, row.args[0]), self.id(b, row.args[1]), self.id(c, row.args[2])];
                self.spirv.glsl(instruction, ty, &operands)
            }
            (emit, _) => self.rarer_direct(emit, ty, self.function.args(value), &row.args),
        };
        if row.nature & nature::ROUNDS != 0 {
            self.forbid_contraction(id);
        }
        self.alu.widths |= if row.args[0] == Class::F { 32 } else { 0 };
        self.define(value, id, row.result);
    }

    #[inline(never)]
    fn rarer_direct(&mut self, emit: Emit, ty: Id, args: &[Value], classes: &[Class]) -> Id {
        let mut operands = [0; 4];
        for ((operand, &arg), &class) in operands.iter_mut().zip(args).zip(classes) {
            *operand = self.id(arg, class);
        }
        match emit {
            Emit::Glsl(instruction) => self.spirv.glsl(instruction, ty, &operands[..args.len()]),
            Emit::Core(opcode) => self.spirv.op(opcode, ty, &operands[..args.len()]),
            Emit::Own(_) => operands[0],
        }
    }

    /// A field at a place that is not a constant, which NVIDIA's driver can extract wrongly from a uniform value.
    fn field_at(&mut self, bits: Id, place: Id, width: u32) -> Id {
        let moved = self.op(spv::Op::ShiftRightLogical, Class::U, &[bits, place]);
        self.with_constant(spv::Op::BitwiseAnd, Class::U, moved, u32::MAX >> (32 - width))
    }

    /// Whether a value is the constant 0 or -0.
    fn is_zero(&self, value: Value) -> bool {
        self.function.as_const(value).is_some_and(|bits| bits << 1 == 0)
    }

    fn emit_basic(&mut self, value: Value) -> Result {
        let (inst, args) = (&self.function[value], self.function.args(value));
        let (id, class) = match inst.op {
            Op::Select => {
                // NVIDIA's driver takes the floats 0 and -0 for one constant.
                let zeros = self.is_zero(args[1]) && self.is_zero(args[2]);
                let class = if zeros { Class::U } else { self.choose_class(value, &args[1..]) };
                let operands = [self.boolean(args[0]), self.id(args[1], class), self.id(args[2], class)];
                (self.op(spv::Op::Select, class, &operands), class)
            }
            Op::Extract => {
                self.extract(value, args[0], inst.imm);
                return Ok(());
            }
            Op::Register | Op::Pushed if self.function.is_planned(value) => {
                let slot = self.job.slot(self.function, value)?;
                (self.pushed(slot)?, Class::U)
            }
            // The cast of a vector is shorter, but crashes lavapipe at this subgroup size.
            Op::Double if self.job.host.int64 && self.job.host.subgroup_sizes == [16; 2] => {
                let bits = self.join_halves(args[0], args[1]);
                (self.op(spv::Op::Bitcast, Class::D, &[bits]), Class::D)
            }
            Op::Double => {
                let (halves, pair) = ([self.uint(args[0]), self.uint(args[1])], self.vector_type(Class::U, 2));
                let bits = self.spirv.op(spv::Op::CompositeConstruct, pair, &halves);
                (self.op(spv::Op::Bitcast, Class::D, &[bits]), Class::D)
            }
            Op::UMulHi | Op::SMulHi => {
                let (factors, uint) = ([self.uint(args[0]), self.uint(args[1])], self.spirv.u32());
                let halves = self.spirv.structure(&[uint, uint]);
                let opcode = if inst.op == Op::UMulHi { spv::Op::UMulExtended } else { spv::Op::SMulExtended };
                let product = self.spirv.op(opcode, halves, &factors);
                (self.op(spv::Op::CompositeExtract, Class::U, &[product, 1]), Class::U)
            }
            _ => {
                let class = self.choose_class(value, args);
                (self.id(args[0], class), class)
            }
        };
        self.define(value, id, class);
        Ok(())
    }
}
