//! An NGG program as a geometry shader: one invocation carries the waves of one primitive, with private LDS. A legacy
//! vertex shader runs in the same way where a whole primitive is needed.
//!
//! The first half of a geometry program runs in the host stage before, and its results are put back in LDS.

use emu_guest::{Program, reg};
use emu_spirv::Id;
use emu_spirv::spv::BuiltIn;

use super::strips::Exported;
use super::{Group, write_primitive};
use crate::emit::Emitter;
use crate::error::{Result, past_limit, unsupported};
use crate::ir::{Builder, Op, Value};
use crate::job::Job;
use crate::lift::{Lifter, Place, Space};
use crate::stage::geometry::{self, Amplification};
use crate::stage::outputs::Outputs;
use crate::stage::ring::{Lanes, Ring, Rings};
use crate::stage::source::{Primitive, Source};
use crate::stage::{Abi, Shape, relay, stream_out};
use crate::translator::Translator;
use crate::{Error, HostStage, WaveForm};

/// The most lanes that the guest gives a group.
const GROUP_LANES: u32 = 256;

/// Translates a program that needs a whole primitive, and the stage that feeds it.
pub(super) fn translate(
    translator: &mut Translator,
    job: &mut Job<'_>,
    program: Program,
    source: &Source,
    has_geometry: bool,
) -> Result<(), Error> {
    let shape =
        Amplification::new(job, source, has_geometry).map_err(|fault| translator.refuse(job, program, fault))?;
    if shape.vertices > GROUP_LANES {
        let what = "vertices from one primitive of an NGG program";
        return Err(translator.refuse(job, program, past_limit(what, GROUP_LANES)));
    }
    let corners = shape.input.vertices();
    let step = has_geometry.then(|| job.field(reg::VGT_ESGS_RING_ITEMSIZE::ITEMSIZE));
    let inputs = match step {
        Some(step) => geometry::export(translator, job, program, source, Ring::Lds)?.repeated(corners, 4 * step),
        None => {
            relay::add(job, source, program.stage, corners).map_err(|fault| translator.refuse(job, program, fault))?
        }
    };
    let (outputs, exported, rings) = (Outputs::default(), Exported::default(), Rings::new(inputs, Lanes::Unfollowed));
    let lanes = shape.vertices.min(program.wave.lanes());
    translator.compile(job, program, &mut Serial { source, shape, lanes, step, outputs, exported, rings })
}

struct Serial<'a> {
    source: &'a Source,
    shape: Amplification,
    /// The lanes of the first wave that have a vertex to export.
    lanes: u32,
    /// For a geometry program, the dwords from one input vertex to the next.
    step: Option<u32>,
    outputs: Outputs,
    exported: Exported,
    rings: Rings,
}

impl Serial<'_> {
    /// The most primitives that it exports.
    fn primitives(&self) -> u32 {
        match self.shape.input {
            _ if self.step.is_some() => self.shape.vertices,
            Primitive::Rectangle | Primitive::Quad => 2,
            _ => 1,
        }
    }

    fn restore_lds(&self, lifter: &mut Lifter<'_, '_>, mask: Value) {
        for &(ring, address) in self.rings.inputs.cells.keys() {
            let address = lifter.b.constant(address);
            let data = lifter.ring_load(ring, address, 4);
            lifter.store(mask, &Place::new(Space::Lds, address, 0), 4, &data);
        }
    }
}

impl Abi for Serial<'_> {
    fn shape(&self) -> Shape {
        Shape::Serial(self.lanes)
    }

    fn turns(&self) -> u32 {
        self.shape.vertices.div_ceil(self.lanes)
    }

    fn own_private_bytes(&self) -> u32 {
        self.exported.bytes(&self.outputs)
    }

    fn least_form(&self, _: WaveForm) -> WaveForm {
        WaveForm::Subgroup
    }

    fn launch(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        if lifter.turn == 0 {
            let is_rectangle = self.step.is_none() && self.shape.input == Primitive::Rectangle;
            self.outputs = Outputs::new(lifter, self.shape.output == Primitive::Point);
            self.exported = Exported::new(self.shape.vertices, self.primitives(), is_rectangle);
        }
        lifter.b.decide_votes_by_lane();
        let (sgpr, b) = (lifter.load_user_data(), &mut *lifter.b);
        let [primitive, instance] = [BuiltIn::PrimitiveId, BuiltIn::InvocationId].map(|input| b.built_in(input));
        let (lane, exported, primitives) = (b.lane_id(), b.constant(self.shape.vertices), b.constant(1));
        let (first_lane, group) =
            (b.ult(lane, 1), Group { primitives, exported, primitive, instance, ..Group::default() });
        self.outputs.thread = lane;
        if let Some(step) = self.step {
            if lifter.turn == 0 {
                self.restore_lds(lifter, first_lane);
            }
            lifter.hide_indirect_arguments();
            Group { step, waves: self.turns(), wave: Some(lifter.turn), ..group }.launch(
                lifter,
                self.shape.input.vertices(),
                [Value::UNDEF; 4],
            );
            return Ok(());
        }
        let (_, first, step) = self.shape.input.drawn();
        let corner = b.mul(lane, step);
        let corner = b.add(corner, first);
        let vertex = relay::host_vertex(lifter, corner);
        let (mut vectors, corners) = (self.source.vectors(lifter, vertex), self.shape.output.vertices());
        let mut group = Group { vertices: exported, off_chip: self.source.off_chip(lifter), ..group };
        if self.shape.input == Primitive::Quad {
            // Both halves have the vertex that provokes.
            let last = lifter.job.flag(reg::PA_SU_SC_MODE_CNTL::PROVOKING_VTX_LAST);
            (group.primitives, group.first_vertex) = (lifter.b.constant(2), lane);
            group.fixed_corner = Some(if last { (2, 3) } else { (0, 0) });
        }
        if lifter.program.ngg {
            group.launch(lifter, corners, vectors);
            return Ok(());
        }
        if lifter.job.flag(reg::VGT_PRIMITIVEID_EN::PRIMITIVEID_EN) {
            vectors[2] = primitive;
        }
        lifter.pass_vectors(0, vectors);
        let (has_primitive, word) = (lifter.b.ult(lane, group.primitives), group.word(lifter.b, corners));
        write_primitive(lifter.b, &self.outputs, has_primitive, word);
        if matches!(self.shape.input, Primitive::Rectangle | Primitive::Quad) && lifter.job.streamed() & 1 != 0 {
            return Err(unsupported("stream-out of rectangles or quads"));
        }
        stream_out::pass_scalars(lifter, self.source, sgpr, 0, corners);
        Ok(())
    }

    fn end(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        stream_out::end(lifter, &mut self.outputs, 0, 0)
    }

    fn lift(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        let (first, lane, active) = (lifter.turn * self.lanes, lifter.b.lane_id(), lifter.active);
        self.outputs.thread = lifter.b.add(lane, first);
        if self.turns() > 1 {
            let has_room = lifter.b.ult(lane, self.shape.vertices - first);
            lifter.active = lifter.b.both(active, has_room);
        }
        let outcome = super::lift(lifter, &mut self.outputs);
        lifter.active = active;
        outcome
    }

    fn finish(&mut self, b: &mut Builder, job: &mut Job<'_>) -> Result {
        self.rings.resolve(b, job, 0)
    }

    fn emit(&mut self, emitter: &mut Emitter<'_, '_>, value: Value) -> Result {
        match emitter.function[value].op {
            Op::Output => self.exported.keep(emitter, &self.outputs, value),
            Op::Input => emitter.emit_input(value)?,
            _ => self.rings.emit(emitter, value)?,
        }
        Ok(())
    }

    fn before_return(&mut self, emitter: &mut Emitter<'_, '_>) -> Result {
        self.exported.draw(emitter, &mut self.outputs, self.shape.output);
        Ok(())
    }

    fn declare(&mut self, emitter: &mut Emitter<'_, '_>, main: Id) -> Result<HostStage> {
        self.outputs.declare(emitter);
        self.rings.declare(emitter.spirv);
        // Primitives that form strips take no more vertices than were exported, and others take more.
        let unjoined = self.primitives() * self.shape.output.vertices();
        let vertices = unjoined.min(geometry::room(emitter.job, &self.outputs)).max(self.shape.vertices);
        self.shape.declare(emitter, main, &self.outputs, vertices)
    }
}
