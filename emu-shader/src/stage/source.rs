//! Where vertices come from, the draw or the tessellator, and which primitives they form.

use emu_guest::reg::{self, VGT_TF_PARAM as parameters};
use emu_spirv::Id;
use emu_spirv::spv::{BuiltIn, ExecutionMode, ExecutionModel};

use super::interface::input;
use super::ring::{Layout, Ring};
use crate::HostStage;
use crate::error::{Result, unsupported};
use crate::ir::{Op, Value};
use crate::job::Job;
use crate::lift::Lifter;

/// A kind of primitive. Its number is that of its vertices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Primitive {
    Point = 1,
    Line = 2,
    Triangle = 3,
    LineAdjacency = 4,
    TriangleAdjacency = 6,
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
        self as u32
    }

    /// What is left of it without its adjacent vertices, with the first of the others and the step between them.
    pub const fn drawn(self) -> (Self, u32, u32) {
        match self {
            Self::LineAdjacency => (Self::Line, 1, 1),
            Self::TriangleAdjacency => (Self::Triangle, 0, 2),
            plain => (plain, 0, 1),
        }
    }

    pub const fn input_mode(self) -> ExecutionMode {
        match self {
            Self::Point => ExecutionMode::InputPoints,
            Self::Line => ExecutionMode::InputLines,
            Self::Triangle => ExecutionMode::Triangles,
            Self::LineAdjacency => ExecutionMode::InputLinesAdjacency,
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
                4..=7 | 20 | 21 => Ok(Primitive::Triangle),
                10 | 11 => Ok(Primitive::LineAdjacency),
                12 | 13 => Ok(Primitive::TriangleAdjacency),
                other => Err(unsupported(format!("primitive type {other} before a program that reads primitives"))),
            };
        };
        Ok(domain.primitive)
    }

    pub fn makes_points(&self, lifter: &mut Lifter<'_, '_>) -> Result<bool> {
        match self {
            Self::Draw => lifter.field_is(reg::VGT_PRIMITIVE_TYPE::PRIM_TYPE, 1),
            Self::Tessellator(domain) => Ok(domain.primitive == Primitive::Point),
        }
    }

    /// What names a vertex on the host: its index and instance, or its two coordinates and its patch.
    pub fn host_vertex(&self, lifter: &mut Lifter<'_, '_>) -> [Value; 3] {
        let b = &mut *lifter.b;
        match self {
            Self::Draw => [b.built_in(BuiltIn::VertexIndex), b.built_in(BuiltIn::InstanceIndex), Value::ZERO],
            Self::Tessellator(_) => {
                let [u, v] = [0, 1].map(|axis| b.op_with(Op::Input, input::DOMAIN + axis, &[]));
                [u, v, b.built_in(BuiltIn::PrimitiveId)]
            }
        }
    }

    /// The four VGPRs of the vertex that these values name.
    pub fn vectors(&self, lifter: &mut Lifter<'_, '_>, [first, second, patch]: [Value; 3]) -> [Value; 4] {
        if let Self::Tessellator(_) = self {
            return [first, second, Value::ZERO, patch];
        }
        let (rdna, b) = (lifter.isa.is_rdna(), &mut *lifter.b);
        let [slow, slower] = [reg::VGT_INSTANCE_STEP_RATE_0, reg::VGT_INSTANCE_STEP_RATE_1].map(|offset| {
            if rdna {
                return Value::ZERO;
            }
            let rate = b.register(offset);
            let rate = b.umax(rate, 1);
            b.udiv(second, rate)
        });
        [first, slow, slower, second]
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
