//! The hull shader, as a control shader whose invocations are the lanes of one patch.
//!
//! A merged program may pass a vertex from its first half to its second in registers, so it runs whole. Where
//! its lanes cannot run apart, one invocation carries them all.

use emu_guest::Stage;
use emu_guest::reg::{self, SPI_SHADER_PGM_RSRC2_HS as rsrc2, VGT_LS_HS_CONFIG as config};
use emu_spirv::Id;
use emu_spirv::spv::{BuiltIn, ExecutionMode, ExecutionModel};

use super::ring::{Lanes, Ring, Rings};
use super::source::{Domain, Source};
use super::vertex::{Role, Vertex};
use super::{Abi, Shape, relay};
use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::{Builder, Op, Value};
use crate::job::Job;
use crate::lift::Lifter;
use crate::translator::Translator;
use crate::{Error, HostStage, WaveForm};

/// The most control points of a patch.
const MOST_POINTS: u32 = 32;
const MOST_FACTOR: f32 = 64.0;

/// Translates the stages up to the tessellator.
pub(super) fn translate(translator: &mut Translator, job: &mut Job<'_>) -> Result<Source, Error> {
    let program = job.program(Stage::Hs);
    let [inputs, outputs] = [config::HS_NUM_INPUT_CP, config::HS_NUM_OUTPUT_CP].map(|field| job.field(field));
    let (mut domain, factors) = Domain::new(job).map_err(|fault| translator.refuse(job, program, fault))?;
    if inputs.min(outputs) == 0 || inputs.max(outputs) > MOST_POINTS {
        let fault = unsupported(format!("a patch of {inputs} input and {outputs} output points"));
        return Err(translator.refuse(job, program, fault));
    }
    let points = if program.merged {
        relay::add(job, &Source::Draw, Stage::Hs, inputs).map_err(|fault| translator.refuse(job, program, fault))?
    } else {
        let (program, mut local) = (job.program(Stage::Ls), Vertex::new(&Source::Draw, Role::Local(inputs)));
        translator.compile(job, program, &mut local)?;
        local.rings.outputs()
    };
    let keeps_lds = !program.merged && !job.flag(reg::VGT_SHADER_STAGES_EN::DYNAMIC_HS);
    let [mut hull, serial] = [false, true].map(|serial| {
        let mut rings = Rings::new(points.clone(), Lanes::Patch { lanes: inputs.max(outputs), factors, serial });
        rings.keeps_lds = keeps_lds;
        Hull { inputs, outputs, serial, needs_wave: false, rings }
    });
    let before = job.checkpoint();
    match translator.compile(job, program, &mut hull) {
        Err(_) if hull.needs_wave => {
            job.restart(before);
            hull = serial;
            translator.compile(job, program, &mut hull)?;
        }
        outcome => outcome?,
    }
    domain.patch = hull.rings.outputs();
    Ok(Source::Tessellator(domain))
}

/// The range that the tessellator clamps factors to, unless it is the whole range. A maximum of 0 was never written.
fn factor_range(lifter: &mut Lifter<'_, '_>) -> Result<Option<[Value; 2]>> {
    let b = &mut *lifter.b;
    let [least, most] = [reg::VGT_HOS_MIN_TESS_LEVEL, reg::VGT_HOS_MAX_TESS_LEVEL].map(|offset| b.register(offset));
    // The bits of positive floats are in the order of their values.
    let unwritten = b.eq(most, 0);
    let most = b.select(unwritten, MOST_FACTOR, most);
    let most = b.smax(most, 1.0);
    let least = b.smin(least, most);
    let (raises, lowers) = (b.slt(1.0, least), b.slt(most, MOST_FACTOR));
    let narrows = b.either(raises, lowers);
    Ok((lifter.job.guard(b, narrows, 1)? != 0).then(|| [least, most].map(|end| b.op(Op::Pushed, &[end]))))
}

struct Hull {
    /// The numbers of control points.
    inputs: u32,
    outputs: u32,
    serial: bool,
    /// It was tried with an invocation for each lane, and that is not exact.
    needs_wave: bool,
    rings: Rings,
}

impl Hull {
    fn lanes(&self) -> u32 {
        self.inputs.max(self.outputs)
    }

    fn invocations(&self) -> u32 {
        if self.serial { 1 } else { self.lanes() }
    }
}

impl Abi for Hull {
    fn shape(&self) -> Shape {
        if self.serial { Shape::Serial(self.lanes()) } else { Shape::Workgroup([self.lanes(), 1, 1]) }
    }

    fn least_form(&self, _: WaveForm) -> WaveForm {
        if self.serial { WaveForm::Subgroup } else { WaveForm::Lane }
    }

    fn launch(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        lifter.rings.lds = Some([Ring::Lds; 2]);
        lifter.rings.factor_range = factor_range(lifter)?;
        lifter.b.decide_votes_by_lane();
        let sgpr = lifter.load_user_data();
        let [off_chip, factors] = [Ring::OffChip, Ring::Factors].map(|ring| lifter.ring_base(ring));
        let (lane, patch) = (lifter.b.lane_id(), lifter.b.built_in(BuiltIn::PrimitiveId));
        let point = lifter.b.shl(lane, 8);
        lifter.pass_vectors(0, [patch, point]);
        if lifter.program.merged {
            let vertex = relay::host_vertex(lifter, lane);
            let [index, .., instance] = Source::Draw.vectors(lifter, vertex);
            lifter.pass_vectors(2, [index, lane, Value::ZERO, instance]);
            let counts = lifter.b.constant(self.inputs | self.outputs << 8 | 1 << 28);
            lifter.pass_scalars(2, [off_chip, counts, factors, Value::ZERO]);
            return Ok(());
        }
        let off_chip = lifter.job.flag(rsrc2::OC_LDS_EN).then_some(off_chip);
        let one_wave = lifter.job.flag(rsrc2::TG_SIZE_EN).then(|| lifter.b.constant(1 | 1 << 31));
        lifter.pass_scalars(sgpr, off_chip.into_iter().chain(one_wave).chain([factors, Value::ZERO]));
        let [has_input, has_output] = [self.inputs, self.outputs].map(|count| lifter.b.ult(lane, count));
        lifter.b.op(Op::ForwardInputs, &[has_input]);
        lifter.set_exec(has_output);
        Ok(())
    }

    fn finish(&mut self, b: &mut Builder, job: &mut Job<'_>) -> Result {
        // The tessellation factors count towards the limit for a whole patch.
        let most = job.host.stage_limits.patch_components.min(4088 / self.invocations() / 4 * 4);
        self.rings.resolve(b, job, most)
    }

    fn emit(&mut self, emitter: &mut Emitter<'_, '_>, value: Value) -> Result {
        if emitter.function[value].op == Op::Input {
            emitter.emit_input(value)
        } else {
            self.rings.emit(emitter, value)
        }
    }

    fn declare(&mut self, emitter: &mut Emitter<'_, '_>, main: Id) -> Result<HostStage> {
        if !self.serial && emitter.waves.form != WaveForm::Lane {
            self.needs_wave = true;
            return Err(unsupported("a hull shader whose lanes cannot run apart"));
        }
        self.rings.declare(emitter.spirv);
        emitter.spirv.entry_point(ExecutionModel::TessellationControl, main, "main");
        emitter.spirv.execution_mode(main, ExecutionMode::OutputVertices, &[self.invocations()]);
        Ok(HostStage::TessControl)
    }
}
