//! Where vertices come from, the draw or the tessellator, and which primitives they form.

use emu_guest::reg::{self, DRAW_INDIRECT as indirect, VGT_TF_PARAM as parameters};
use emu_spirv::Id;
use emu_spirv::spv::{BuiltIn, ExecutionMode, ExecutionModel};

use super::interface::input;
use super::ring::{Layout, Ring};
use super::{Shape, relay};
use crate::HostStage;
use crate::error::{Result, unsupported};
use crate::ir::{Op, Value};
use crate::job::Job;
use crate::lift::{Lifter, Reg};

/// What [`Source::host_vertex`] gives of a draw's vertex.
pub(super) const DRAW_INPUTS: [BuiltIn; 4] =
    [BuiltIn::VertexIndex, BuiltIn::InstanceIndex, BuiltIn::BaseVertex, BuiltIn::BaseInstance];
const MOST_USER_SGPRS: u32 = 32;

/// A kind of primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Primitive {
    Point,
    Line,
    Triangle,
    /// Three of its corners.
    Rectangle,
    Quad,
    LineAdjacency,
    TriangleAdjacency,
}

impl Primitive {
    /// What a geometry shader emits.
    pub fn emitted(job: &mut Job<'_>) -> Result<Self> {
        match job.field(reg::VGT_GS_OUT_PRIM_TYPE::OUTPRIM_TYPE) {
            0 => Ok(Self::Point),
            1 => Ok(Self::Line),
            2 => Ok(Self::Triangle),
            other => Err(unsupported(format!("a geometry shader that emits primitive type {other}"))),
        }
    }

    pub const fn vertices(self) -> u32 {
        match self {
            Self::Point => 1,
            Self::Line => 2,
            Self::Triangle | Self::Rectangle => 3,
            Self::Quad | Self::LineAdjacency => 4,
            Self::TriangleAdjacency => 6,
        }
    }

    /// What it is drawn as, with its first vertex that is not just adjacent and the step to the next.
    pub const fn drawn(self) -> (Self, u32, u32) {
        match self {
            Self::LineAdjacency => (Self::Line, 1, 1),
            Self::TriangleAdjacency => (Self::Triangle, 0, 2),
            Self::Rectangle | Self::Quad => (Self::Triangle, 0, 1),
            plain => (plain, 0, 1),
        }
    }

    pub const fn input_mode(self) -> ExecutionMode {
        match self {
            Self::Point => ExecutionMode::InputPoints,
            Self::Line => ExecutionMode::InputLines,
            Self::Triangle | Self::Rectangle => ExecutionMode::Triangles,
            Self::LineAdjacency | Self::Quad => ExecutionMode::InputLinesAdjacency,
            Self::TriangleAdjacency => ExecutionMode::InputTrianglesAdjacency,
        }
    }
}

/// The tessellator's settings, and what the hull shader leaves for the domain shader.
pub(super) struct Domain {
    pub modes: [ExecutionMode; 3],
    pub primitive: Primitive,
    pub patch: Layout,
}

impl Domain {
    /// The settings, without a patch so far, and the number of outer and of inner factors.
    pub fn new(job: &mut Job<'_>) -> Result<(Self, [u32; 2])> {
        let (shape, factors, primitive) = match job.field(parameters::TYPE) {
            0 => (ExecutionMode::Isolines, [2, 0], Primitive::Line),
            1 => (ExecutionMode::Triangles, [3, 1], Primitive::Triangle),
            2 => (ExecutionMode::Quads, [4, 2], Primitive::Triangle),
            other => return Err(unsupported(format!("tessellation domain {other}"))),
        };
        let spacing = match job.field(parameters::PARTITIONING) {
            0 => ExecutionMode::SpacingEqual,
            1 => {
                job.approximate(emu_guest::Stage::Hs, 0, "tessellation factors are not rounded to powers of two");
                ExecutionMode::SpacingEqual
            }
            2 => ExecutionMode::SpacingFractionalOdd,
            3 => ExecutionMode::SpacingFractionalEven,
            other => return Err(unsupported(format!("tessellation partitioning {other}"))),
        };
        let (order, primitive) = match job.field(parameters::TOPOLOGY) {
            0 => (ExecutionMode::PointMode, Primitive::Point),
            1 | 2 => (ExecutionMode::VertexOrderCw, primitive),
            3 => (ExecutionMode::VertexOrderCcw, primitive),
            other => return Err(unsupported(format!("tessellation topology {other}"))),
        };
        Ok((Self { modes: [shape, spacing, order], primitive, patch: Layout::default() }, factors))
    }
}

pub(super) enum Source {
    Draw,
    Tessellator(Domain),
}

impl Source {
    /// What the first stage after it can load.
    pub fn inputs(&self) -> Layout {
        match self {
            Self::Draw => Layout::default(),
            Self::Tessellator(domain) => domain.patch.clone(),
        }
    }

    pub fn primitive(&self, job: &mut Job<'_>) -> Result<Primitive> {
        let Self::Tessellator(domain) = self else {
            return match job.field(reg::VGT_PRIMITIVE_TYPE::PRIM_TYPE) {
                1 => Ok(Primitive::Point),
                2 | 3 => Ok(Primitive::Line),
                4..=6 | 20 | 21 => Ok(Primitive::Triangle),
                7 | 17 => Ok(Primitive::Rectangle),
                19 => Ok(Primitive::Quad),
                10 | 11 => Ok(Primitive::LineAdjacency),
                12 | 13 => Ok(Primitive::TriangleAdjacency),
                other => Err(unsupported(format!("primitive type {other} before a program that reads primitives"))),
            };
        };
        Ok(domain.primitive)
    }

    pub fn makes_points(&self, job: &mut Job<'_>) -> bool {
        match self {
            Self::Draw => job.field_is(reg::VGT_PRIMITIVE_TYPE::PRIM_TYPE, 1),
            Self::Tessellator(domain) => domain.primitive == Primitive::Point,
        }
    }

    /// What names a vertex on the host: its index, its instance and their bases, or two coordinates and its patch.
    pub fn host_vertex(&self, lifter: &mut Lifter<'_, '_>) -> [Value; 4] {
        let b = &mut *lifter.b;
        match self {
            Self::Draw => DRAW_INPUTS.map(|input| b.built_in(input)),
            Self::Tessellator(_) => {
                let [u, v] = [0, 1].map(|axis| b.op_with(Op::Input, input::DOMAIN + axis, &[]));
                [u, v, b.built_in(BuiltIn::PrimitiveId), Value::ZERO]
            }
        }
    }

    /// The four VGPRs of the vertex that these values name. Also fills the user SGPRs that an indirect draw writes.
    pub fn vectors(&self, lifter: &mut Lifter<'_, '_>, vertex: [Value; 4]) -> [Value; 4] {
        let [mut index, mut instance, third, _] = vertex;
        if let Self::Tessellator(_) = self {
            return [index, instance, Value::ZERO, third];
        } else if lifter.job.flag(indirect::ENABLE) {
            [index, instance] = split_bases(lifter, vertex);
        }
        let (rdna, b) = (lifter.isa.is_rdna(), &mut *lifter.b);
        let [slow, slower] = [reg::VGT_INSTANCE_STEP_RATE_0, reg::VGT_INSTANCE_STEP_RATE_1].map(|offset| {
            if rdna {
                return Value::ZERO;
            }
            let rate = b.register(offset);
            let rate = b.umax(rate, 1);
            b.udiv(instance, rate)
        });
        [index, slow, slower, instance]
    }

    /// The SGPR that locates the off-chip buffer.
    pub fn off_chip(&self, lifter: &mut Lifter<'_, '_>) -> Value {
        if let Self::Tessellator(_) = self { lifter.ring_base(Ring::OffChip) } else { Value::ZERO }
    }

    /// Declares the entry point of the first stage after it.
    pub fn declare(&self, spirv: &mut emu_spirv::Builder, main: Id) -> HostStage {
        let Self::Tessellator(domain) = self else {
            spirv.entry_point(ExecutionModel::Vertex, main, "main");
            return HostStage::Vertex;
        };
        spirv.entry_point(ExecutionModel::TessellationEvaluation, main, "main");
        domain.modes.iter().for_each(|&mode| spirv.execution_mode(main, mode, &[]));
        HostStage::TessEvaluation
    }
}

impl Lifter<'_, '_> {
    /// The user SGPRs that an indirect draw writes: its base vertex, its first instance and its number.
    fn indirect_sgprs(&mut self) -> [Option<Reg>; 3] {
        [indirect::BASE_VTX_LOC, indirect::START_INST_LOC, indirect::DRAW_INDEX_LOC].map(|field| {
            let place = self.job.field(field);
            self.user_sgpr_at(place, self.program.first_user_sgpr() + MOST_USER_SGPRS)
        })
    }

    /// Has the second half of a merged program refused if it reads what an indirect draw writes.
    pub(super) fn hide_indirect_arguments(&mut self) {
        if self.job.flag(indirect::ENABLE) {
            let unseen = self.b.op_with(Op::Input, input::UNSEEN, &[]);
            self.indirect_sgprs().into_iter().flatten().for_each(|sgpr| self.set(sgpr, unseen));
        }
    }
}

/// The host adds an indirect draw's bases to the vertex and the instance. The guest gets them in user SGPRs instead.
fn split_bases(lifter: &mut Lifter<'_, '_>, [index, instance, bases @ ..]: [Value; 4]) -> [Value; 2] {
    let number = match lifter.shape {
        Shape::Single => lifter.b.built_in(BuiltIn::DrawIndex),
        _ => relay::draw_number(lifter),
    };
    for (sgpr, value) in lifter.indirect_sgprs().into_iter().zip([bases[0], bases[1], number]) {
        sgpr.inspect(|&sgpr| lifter.set(sgpr, value));
    }
    let b = &mut *lifter.b;
    let offset = b.register(if lifter.isa.is_rdna() { reg::GE_INDX_OFFSET } else { reg::VGT_INDX_OFFSET });
    let index = b.sub(index, bases[0]);
    [b.add(index, offset), b.sub(instance, bases[1])]
}
