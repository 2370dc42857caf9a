//! The pixel stage.

mod barycentrics;
mod exports;
mod inputs;
mod interpolate;

use emu_guest::reg::{self, DB_SHADER_CONTROL as control};
use emu_guest::{Program, Stage};
use emu_isa::Fields;
use emu_spirv::Id;
use emu_spirv::spv::{ExecutionMode, ExecutionModel};

use self::exports::Exports;
use self::inputs::Inputs;
use super::{Abi, Shape};
use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::{Builder, Op, Value};
use crate::job::Job;
use crate::lift::Lifter;
use crate::translator::Translator;
use crate::{Error, HostStage};

pub(super) fn translate(translator: &mut Translator, job: &mut Job<'_>) -> Result<(), Error> {
    if job.guest.isa.is_rdna() {
        job.flag(reg::SPI_PS_IN_CONTROL::PS_W32_EN);
    }
    let program = Program::new(job.guest.isa, job.guest.registers, Stage::Ps);
    translator.compile(job, program, &mut Pixel::default())
}

#[derive(Default)]
struct Pixel {
    inputs: Inputs,
    exports: Exports,
}

impl Abi for Pixel {
    fn shape(&self) -> Shape {
        Shape::Quad
    }

    fn launch(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        let unusual = reg::SPI_PS_IN_CONTROL::PARAM_GEN.mask() | reg::SPI_PS_IN_CONTROL::NUM_PRIM_INTERP.mask();
        if lifter.job.register(reg::SPI_PS_IN_CONTROL, unusual) != 0 {
            return Err(unsupported("generated parameters (PARAM_GEN), or those of a primitive (NUM_PRIM_INTERP)"));
        }
        let sgpr = lifter.load_user_data();
        // The primitive mask, then the wave count and the scratch offset, whichever are enabled.
        lifter.pass_scalars(sgpr, [Value::ZERO; 3]);
        self.inputs = Inputs::launch(lifter);
        self.exports = Exports::launch(lifter);
        Ok(())
    }

    fn lift(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        match lifter.inst.fields {
            Fields::Export(export) => self.exports.lift(lifter, export),
            Fields::Interp(step) => self.inputs.interpolate(lifter, step),
            _ => Ok(()),
        }
    }

    fn end(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        self.exports.end(lifter);
        Ok(())
    }

    fn finish(&mut self, b: &mut Builder, _: &mut Job<'_>) -> Result {
        self.exports.finish(b);
        Ok(())
    }

    fn emit(&mut self, emitter: &mut Emitter<'_, '_>, value: Value) -> Result {
        if emitter.function[value].op != Op::Output {
            return self.inputs.emit(emitter, value);
        }
        self.exports.emit(emitter, value);
        Ok(())
    }

    fn before_return(&mut self, emitter: &mut Emitter<'_, '_>) -> Result {
        self.exports.kill_unmarked(emitter);
        Ok(())
    }

    fn declare(&mut self, emitter: &mut Emitter<'_, '_>, main: Id) -> Result<HostStage> {
        emitter.spirv.entry_point(ExecutionModel::Fragment, main, "main");
        emitter.spirv.execution_mode(main, ExecutionMode::OriginUpperLeft, &[]);
        if emitter.job.flag(control::DEPTH_BEFORE_SHADER) {
            emitter.spirv.execution_mode(main, ExecutionMode::EarlyFragmentTests, &[]);
        }
        self.exports.declare(emitter, main);
        Ok(HostStage::Fragment)
    }
}
