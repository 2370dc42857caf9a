//! Vertex work that needs no other vertex: the legacy vertex stage, and NGG programs without lane traffic.

use emu_guest::reg::{self, SPI_SHADER_PGM_RSRC2_VS as rsrc2, VGT_SHADER_STAGES_EN as stages};
use emu_guest::{Program, Stage};
use emu_isa::Fields;
use emu_spirv::Id;
use emu_spirv::spv::{BuiltIn, ExecutionModel};

use super::outputs::{Outputs, PRIMITIVE_EXPORT};
use super::{Abi, Shape};
use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::{Op, Value};
use crate::job::Job;
use crate::lift::Lifter;
use crate::translator::Translator;
use crate::{Error, HostStage};

/// The primitive export of the vertices 0, 1 and 2.
const FIRST_TRIANGLE: u32 = 1 << 10 | 2 << 20;

pub(super) fn translate(translator: &mut Translator, job: &mut Job<'_>) -> Result<(), Error> {
    let rdna = job.guest.isa.is_rdna();
    let ngg = rdna && job.flag(stages::PRIMGEN_EN);
    if rdna {
        job.flag(if ngg { stages::GS_W32_EN } else { stages::VS_W32_EN });
    }
    let program = Program::new(job.guest.isa, job.guest.registers, if ngg { Stage::Gs } else { Stage::Vs });
    if job.flag(stages::HS_EN) || job.flag(stages::GS_EN) {
        return Err(translator.refuse(job, program, unsupported("tessellation and geometry stages")));
    }
    translator.compile(job, program, &mut Vertex::default())
}

#[derive(Default)]
struct Vertex {
    outputs: Outputs,
}

/// The four VGPRs of a vertex: its index, two that depend on the generation, and its instance.
fn vertex_inputs(lifter: &mut Lifter<'_, '_>) -> [Value; 4] {
    let b = &mut *lifter.b;
    let [vertex, instance] = [BuiltIn::VertexIndex, BuiltIn::InstanceIndex].map(|input| b.built_in(input));
    let [first, second] = [reg::VGT_INSTANCE_STEP_RATE_0, reg::VGT_INSTANCE_STEP_RATE_1].map(|offset| {
        if lifter.isa.is_rdna() {
            return Value::ZERO;
        }
        let rate = b.op_with(Op::Register, offset, &[]);
        let rate = b.umax(rate, 1);
        b.udiv(instance, rate)
    });
    [vertex, first, second, instance]
}

impl Abi for Vertex {
    fn shape(&self) -> Shape {
        Shape::Single
    }

    fn launch(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        let points = lifter.field_is(reg::VGT_PRIMITIVE_TYPE::PRIM_TYPE, 1)?;
        self.outputs = Outputs::new(lifter, points);
        let (sgpr, inputs) = (lifter.load_user_data(), vertex_inputs(lifter));
        if !lifter.program.ngg {
            if lifter.job.flag(rsrc2::SO_EN) {
                return Err(unsupported("stream-out"));
            }
            // Off-chip and scratch offsets, whichever are enabled.
            lifter.pass_scalars(sgpr, [Value::ZERO; 2]);
            lifter.pass_vectors(0, inputs);
            return Ok(());
        }
        let connectivity = if lifter.job.flag(stages::PRIMGEN_PASSTHRU_EN) { FIRST_TRIANGLE } else { 1 << 16 };
        let scalars = [1 << 12 | 1 << 22, 1 | 1 << 8 | 1 << 28, 0, 0].map(|word| lifter.b.constant(word));
        let primitive = [connectivity, 2, 0, 0, 0].map(|word| lifter.b.constant(word));
        lifter.pass_scalars(2, scalars);
        lifter.pass_vectors(0, primitive.into_iter().chain(inputs));
        Ok(())
    }

    fn lift(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        match lifter.inst.fields {
            Fields::Export(export) if export.target == PRIMITIVE_EXPORT => Ok(()),
            Fields::Export(export) => self.outputs.lift(lifter, export),
            Fields::Scalar => Ok(()),
            _ => Err(unsupported("interpolation before the rasterizer")),
        }
    }

    fn emit(&mut self, emitter: &mut Emitter<'_, '_>, value: Value) -> Result {
        match emitter.function[value].op {
            Op::Output => self.outputs.emit(emitter, value),
            _ => emitter.emit_built_in(value)?,
        }
        Ok(())
    }

    fn declare(&mut self, emitter: &mut Emitter<'_, '_>, main: Id) -> Result<HostStage> {
        self.outputs.declare(emitter);
        emitter.spirv.entry_point(ExecutionModel::Vertex, main, "main");
        Ok(HostStage::Vertex)
    }
}
