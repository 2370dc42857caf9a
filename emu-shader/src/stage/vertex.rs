//! Work on one vertex that needs no other: a vertex or domain shader, whichever hardware stage it runs in.

use emu_guest::reg;
use emu_isa::Fields;
use emu_spirv::Id;

use super::interface::input;
use super::ngg::{self, Group};
use super::outputs::{Outputs, PRIMITIVE_EXPORT};
use super::ring::{Lanes, Ring, Rings};
use super::source::Source;
use super::{Abi, Shape, stream_out};
use crate::HostStage;
use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::{Builder, Op, Value, nature};
use crate::job::Job;
use crate::lift::Lifter;

/// What a vertex's results are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The rasterizer.
    Raster,
    /// A hull shader, as one of that many points.
    Local(u32),
    /// A geometry shader, through this ring. Of a merged program, only the first half runs.
    Export(Ring),
}

pub(super) struct Vertex<'a> {
    source: &'a Source,
    role: Role,
    is_ngg: bool,
    outputs: Outputs,
    pub rings: Rings,
    /// It was refused since it cannot run without the rest of its primitive.
    pub needs_primitive: bool,
}

impl<'a> Vertex<'a> {
    pub fn new(source: &'a Source, role: Role) -> Self {
        let mut rings = Rings::new(
            source.inputs(),
            if let Role::Local(points) = role { Lanes::Points(points) } else { Lanes::One },
        );
        rings.keeps_lds = true;
        Self { source, role, is_ngg: false, outputs: Outputs::default(), rings, needs_primitive: false }
    }

    /// The SGPRs after the user data. The last is the scratch offset, if that is enabled.
    fn pass_scalars(&self, lifter: &mut Lifter<'_, '_>, mut sgpr: u32) {
        match self.role {
            Role::Raster => return stream_out::pass_scalars(lifter, self.source, sgpr, 0, 1),
            Role::Local(_) => {}
            Role::Export(ring) => {
                if lifter.job.flag(reg::SPI_SHADER_PGM_RSRC2_ES::OC_LDS_EN) {
                    let off_chip = [self.source.off_chip(lifter), lifter.b.constant(1)];
                    sgpr = lifter.pass_scalars(sgpr, off_chip);
                }
                let base = if ring == Ring::Lds { Value::ZERO } else { lifter.ring_base(ring) };
                sgpr = lifter.pass_scalars(sgpr, [base]);
            }
        }
        lifter.pass_scalars(sgpr, [Value::ZERO]);
    }

    fn ask_for_primitive(&mut self) -> Result {
        self.needs_primitive = true;
        Err(unsupported("this program as a vertex shader"))
    }
}

/// Vulkan has no rectangles or quads, and its vertex shaders do not know which primitive they are part of.
fn draw_needs_primitive(lifter: &mut Lifter<'_, '_>) -> Result<bool> {
    const RECTANGLES_AND_QUADS: u32 = 1 << 7 | 1 << 17 | 1 << 19;
    let (b, job) = (&mut *lifter.b, &mut *lifter.job);
    let kind = b.register(reg::VGT_PRIMITIVE_TYPE);
    let kind = b.and(kind, 31);
    let listed = b.shr(RECTANGLES_AND_QUADS, kind);
    let numbered = !lifter.program.ngg && job.flag(reg::VGT_PRIMITIVEID_EN::PRIMITIVEID_EN);
    Ok(numbered || job.guard(b, listed, 1)? != 0)
}

impl Abi for Vertex<'_> {
    fn shape(&self) -> Shape {
        Shape::Single
    }

    fn launch(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        let (sgpr, vertex) = (lifter.load_user_data(), self.source.host_vertex(lifter));
        let mut vectors = self.source.vectors(lifter, vertex);
        let rasterized = self.role == Role::Raster;
        if rasterized {
            if matches!(self.source, Source::Draw) && draw_needs_primitive(lifter)? {
                return self.ask_for_primitive();
            }
            let points = self.source.makes_points(lifter.job);
            self.outputs = Outputs::new(lifter, points);
        }
        if !rasterized || !lifter.program.ngg && matches!(self.source, Source::Tessellator(_)) {
            lifter.rings.lds = Some([Ring::Lds; 2]);
        }
        self.is_ngg = rasterized && lifter.program.ngg;
        if lifter.program.merged {
            lifter.ends_at_barrier = !rasterized;
            let (one, off_chip) = (lifter.b.constant(1), self.source.off_chip(lifter));
            let primitives = if rasterized { one } else { Value::ZERO };
            let group = Group { vertices: one, primitives, exported: primitives, off_chip, ..Group::default() };
            group.launch(lifter, 3, vectors);
            return Ok(());
        } else if let Role::Local(_) = self.role {
            let point = lifter.b.op_with(Op::Input, input::POINT, &[]);
            (vectors[1], vectors[2]) = (lifter.b.bounded(point, 31), vectors[1]);
        }
        lifter.pass_vectors(0, vectors);
        self.pass_scalars(lifter, sgpr);
        Ok(())
    }

    fn lift(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        match lifter.inst.fields {
            Fields::Export(_) if self.role != Role::Raster => Ok(()),
            Fields::Export(export) if export.target == PRIMITIVE_EXPORT => {
                let word = lifter.export_sources(export)[0];
                let untouched = lifter.b.as_const(word).is_some_and(ngg::is_first_primitive);
                let always = lifter.b.within(lifter.b.present(), lifter.active);
                if untouched && !always {
                    // A mask that was spilled across a loop is known only once the loop is seen to leave it alone.
                    lifter.wait_for_loops(&[lifter.active])?;
                }
                if untouched && always { Ok(()) } else { self.ask_for_primitive() }
            }
            Fields::Export(export) => self.outputs.lift(lifter, export),
            Fields::Scalar => Ok(()),
            _ => Err(unsupported("interpolation before the rasterizer")),
        }
    }

    fn end(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        stream_out::end(lifter, &mut self.outputs, 0, 0)
    }

    fn finish(&mut self, b: &mut Builder, job: &mut Job<'_>) -> Result {
        if self.is_ngg && b.effects.iter().any(|&effect| b[effect].op.is(nature::LDS)) {
            return self.ask_for_primitive();
        } else if self.role == Role::Raster && matches!(self.source, Source::Draw) {
            return Ok(());
        } else if self.role == Role::Raster && b.effects.iter().any(|&effect| b[effect].op == Op::RingStore) {
            return Err(unsupported("a domain shader that writes to its patch"));
        }
        let limits = job.host.stage_limits;
        let most =
            if let Role::Local(_) = self.role { limits.patch_components } else { limits.geometry_input_components };
        self.rings.resolve(b, job, most)
    }

    fn emit(&mut self, emitter: &mut Emitter<'_, '_>, value: Value) -> Result {
        match emitter.function[value].op {
            Op::Output => self.outputs.emit(emitter, value),
            Op::Input => emitter.emit_input(value)?,
            _ => self.rings.emit(emitter, value)?,
        }
        Ok(())
    }

    fn declare(&mut self, emitter: &mut Emitter<'_, '_>, main: Id) -> Result<HostStage> {
        self.outputs.declare(emitter);
        self.rings.declare(emitter.spirv);
        Ok(self.source.declare(emitter.spirv, main))
    }
}
