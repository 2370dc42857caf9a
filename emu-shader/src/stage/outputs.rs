//! The exports of the last stage before the rasterizer: position, parameters and what steers the rasterizer.

use emu_guest::reg::{self, PA_CL_VS_OUT_CNTL as control};
use emu_isa::Export;
use emu_spirv::Id;
use emu_spirv::spv::{BuiltIn, Decoration, StorageClass};

use super::interface::Sink;
use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::{Builder, Class, Op, Value};
use crate::lift::Lifter;

/// Targets below this one are parameters.
pub(super) const POSITION: u8 = 32;
/// The point size, an unused component, the layer and the viewport.
pub(super) const MISC: u8 = 33;
/// Two targets of clip and cull distances.
const DISTANCES: u8 = 34;
pub(super) const TARGETS: usize = 36;

/// The export target of NGG's primitives.
pub(super) const PRIMITIVE_EXPORT: u8 = 20;

pub(super) struct Outputs {
    parameters: u32,
    /// The targets of the position exports, which leave no gaps.
    positions: [Option<u8>; 4],
    /// The components of [`MISC`] that count.
    misc: u8,
    /// Which of the eight distances clip, and which only cull.
    distances: [u32; 2],
    /// The distances are those from the user clip planes.
    from_planes: bool,
    /// Points take their size from a register.
    fixed_size: bool,
    /// By target, the components that some export writes.
    pub written: [u8; TARGETS],
    /// The length of the arrays that a mesh shader's outputs are.
    pub mesh_vertices: Option<u32>,
    /// The thread that exports, where an invocation exports for several.
    pub thread: Value,
    variables: [Id; POSITION as usize + 1],
}

impl Default for Outputs {
    fn default() -> Self {
        let (parameters, positions, misc, distances, from_planes, fixed_size, mesh_vertices, thread) =
            Default::default();
        let (written, variables) = ([0; _], [0; _]);
        Self {
            parameters,
            positions,
            misc,
            distances,
            from_planes,
            fixed_size,
            written,
            mesh_vertices,
            thread,
            variables,
        }
    }
}

impl Outputs {
    /// The outputs that the registers ask for, given whether the primitives are points.
    pub fn new(lifter: &mut Lifter<'_, '_>, points: bool) -> Self {
        let job = &mut *lifter.job;
        let vectors = [control::VS_OUT_MISC_VEC_ENA, control::VS_OUT_CCDIST0_VEC_ENA, control::VS_OUT_CCDIST1_VEC_ENA];
        let [misc, low, high] = vectors.map(|field| job.flag(field));
        let mut targets = (POSITION..).zip([true, misc, low, high]).filter_map(|(target, on)| on.then_some(target));
        let sized = points && misc && job.flag(control::USE_VTX_POINT_SIZE);
        let steering = [control::USE_VTX_RENDER_TARGET_INDX, control::USE_VTX_VIEWPORT_INDX];
        let [layer, viewport] = steering.map(|field| misc && job.flag(field));
        let exported = (u32::from(low) * 0x0f) | (u32::from(high) * 0xf0);
        let [mut clip, mut cull] =
            [control::CLIP_DIST_ENA, control::CULL_DIST_ENA].map(|field| job.field(field) & exported);
        let planes = if exported == 0 { job.field(reg::PA_CL_CLIP_CNTL::UCP_ENA) } else { 0 };
        if planes != 0 {
            *if job.flag(reg::PA_CL_CLIP_CNTL::UCP_CULL_ONLY_ENA) { &mut cull } else { &mut clip } = planes;
        }
        Self {
            from_planes: planes != 0,
            parameters: job.parameter_count(),
            positions: std::array::from_fn(|_| targets.next()),
            misc: u8::from(sized) | u8::from(layer) << 2 | u8::from(viewport) << 3,
            distances: [clip, cull & !clip],
            fixed_size: points && !sized,
            ..Self::default()
        }
    }

    /// Lifts an export of a vertex.
    pub fn lift(&mut self, lifter: &mut Lifter<'_, '_>, export: Export) -> Result {
        let (mut values, mut enable) = (lifter.export_sources(export), export.enable);
        let target = match export.target {
            position @ 12..16 => self.positions[usize::from(position - 12)],
            parameter @ 32.. => Some(parameter - 32).filter(|&parameter| u32::from(parameter) < self.parameters),
            9 | 16 => None,
            other => return Err(unsupported(format!("export target {other} before the rasterizer"))),
        };
        let Some(target) = target else { return Ok(()) };
        let (mask, b) = (lifter.filled_and_active(), &mut *lifter.b);
        if export.compressed {
            values = [0, 1, 2, 3].map(|component| half_to_float(b, values[component / 2], component % 2));
        }
        if target == POSITION {
            values = clip_position(b, values, lifter.job.register(reg::PA_CL_VTE_CNTL, VERTEX_FORMAT));
            self.measure_planes(b, mask, values);
        }
        match target {
            POSITION if self.fixed_size => {
                // The register has half the size, with four bits of fraction.
                let size = b.register_field(reg::PA_SU_POINT_SIZE::WIDTH);
                let size = b.op(Op::UToF, &[size]);
                let size = b.fmul(size, 0.125);
                self.write(b, mask, Sink { target: MISC, enable: 1 }, [size; 4]);
            }
            MISC => {
                if lifter.isa.is_rdna() {
                    (values[3], enable) = (b.shr(values[2], 16), enable & 7 | enable << 1 & 8);
                }
                (values[2], values[3]) = (b.and(values[2], 0x1fff), b.and(values[3], 15));
                enable &= self.misc;
            }
            DISTANCES.. => enable &= ((self.distances[0] | self.distances[1]) >> (4 * (target - DISTANCES))) as u8,
            _ => {}
        }
        self.write(b, mask, Sink { target, enable }, values);
        Ok(())
    }

    fn measure_planes(&mut self, b: &mut Builder, mask: Value, position: [Value; 4]) {
        let planes = if self.from_planes { self.distances[0] | self.distances[1] } else { 0 };
        for plane in (0..6).filter(|plane| planes >> plane & 1 != 0) {
            let distance = (0..).zip(position).fold(Value::ZERO, |sum, (axis, coordinate)| {
                let factor = b.register(reg::PA_CL_UCP_0_X + 4 * plane + axis);
                b.op(Op::Fma, &[coordinate, factor, sum])
            });
            self.write(b, mask, Sink { target: DISTANCES + plane as u8 / 4, enable: 1 << (plane % 4) }, [distance; 4]);
        }
    }

    fn write(&mut self, b: &mut Builder, mask: Value, sink: Sink, values: [Value; 4]) {
        self.written[usize::from(sink.target)] |= sink.enable;
        sink.write_for(b, mask, values, self.thread);
    }

    /// The components of a vertex, counted in whole vectors.
    pub fn components(&self) -> u32 {
        let misc = (self.misc | u8::from(self.fixed_size)).count_ones();
        4 * (1 + self.parameters + misc + self.distances.iter().map(|bits| bits.count_ones().div_ceil(4)).sum::<u32>())
    }

    /// The class that a component of a target is stored in.
    pub fn class(target: u8, component: usize) -> Class {
        if target == MISC && component >= 2 { Class::U } else { Class::F }
    }

    /// Emits an [`Op::Output`] that goes straight to the host's outputs.
    pub fn emit(&mut self, emitter: &mut Emitter<'_, '_>, value: Value) {
        let (sink, args) = (Sink::of(emitter.function[value].imm), emitter.function.args(value));
        let ids = [0, 1, 2, 3].map(|component| emitter.id(args[1 + component], Self::class(sink.target, component)));
        let vertex = self.mesh_vertices.map(|_| emitter.uint(args[5]));
        self.store(emitter, vertex, sink, ids);
    }

    /// Writes outputs; in a mesh shader, those of the given vertex.
    pub fn store(&mut self, emitter: &mut Emitter<'_, '_>, vertex: Option<Id>, sink: Sink, ids: [Id; 4]) {
        if sink.target <= POSITION {
            let variable = self.vector(emitter, sink.target);
            let pointer = vertex.map_or(variable, |vertex| emitter.spirv.access_chain(variable, &[vertex]));
            return emitter.store_components(pointer, sink, ids, sink.enable == self.written[usize::from(sink.target)]);
        }
        for component in sink.components() {
            let mut ty = emitter.type_of(Self::class(sink.target, component));
            let (built_in, index) = match (sink.target, component) {
                (MISC, 0) => (BuiltIn::PointSize, None),
                (MISC, 2) => (BuiltIn::Layer, None),
                (MISC, _) => (BuiltIn::ViewportIndex, None),
                _ => {
                    let bit = 1 << (4 * usize::from(sink.target - DISTANCES) + component);
                    let culls = usize::from(self.distances[0] & bit == 0);
                    ty = emitter.spirv.array(ty, self.distances[culls].count_ones());
                    let index = emitter.spirv.const_u32((self.distances[culls] & (bit - 1)).count_ones());
                    ([BuiltIn::ClipDistance, BuiltIn::CullDistance][culls], Some(index))
                }
            };
            let ty = self.arrayed(emitter, ty);
            let variable = emitter.spirv.builtin(built_in, StorageClass::Output, ty);
            let path: smallvec::SmallVec<[Id; 2]> = vertex.into_iter().chain(index).collect();
            let pointer = if path.is_empty() { variable } else { emitter.spirv.access_chain(variable, &path) };
            emitter.spirv.store(pointer, ids[component]);
        }
    }

    fn arrayed(&self, emitter: &mut Emitter<'_, '_>, ty: Id) -> Id {
        self.mesh_vertices.map_or(ty, |vertices| emitter.spirv.array(ty, vertices))
    }

    /// The variable of a parameter or of the position.
    fn vector(&mut self, emitter: &mut Emitter<'_, '_>, target: u8) -> Id {
        if self.variables[usize::from(target)] == 0 {
            let ty = emitter.vector_type(Class::F, 4);
            let ty = self.arrayed(emitter, ty);
            self.variables[usize::from(target)] = if target == POSITION {
                let position = emitter.spirv.builtin(BuiltIn::Position, StorageClass::Output, ty);
                emitter.spirv.qualify(position, &[Decoration::Invariant])
            } else {
                emitter.located(StorageClass::Output, ty, target.into())
            };
        }
        self.variables[usize::from(target)]
    }

    /// Declares the parameters that are never exported, since the pixel stage may still read them.
    pub fn declare(&mut self, emitter: &mut Emitter<'_, '_>) {
        for parameter in 0..self.parameters {
            self.vector(emitter, parameter as u8);
        }
    }
}

/// One half of a compressed export.
pub(super) fn half_to_float(b: &mut Builder, pair: Value, half: usize) -> Value {
    if pair == Value::UNDEF {
        return pair;
    }
    let bits = b.shr(pair, 16 * half as u32);
    b.op(Op::HalfToF, &[bits])
}

/// The bits of PA_CL_VTE_CNTL that say how a position is given: the x and y scale enables, and the three formats.
const VERTEX_FORMAT: u32 = 0x705;

/// A position in Vulkan's clip space. The guest may give it already divided by w, or in pixels, and w as its reciprocal.
fn clip_position(b: &mut Builder, mut position: [Value; 4], format: u32) -> [Value; 4] {
    use reg::PA_CL_VTE_CNTL::{VTX_W0_FMT, VTX_XY_FMT, VTX_Z_FMT};
    if position.contains(&Value::UNDEF) {
        return position;
    }
    if VTX_W0_FMT.of(format) == 0 {
        position[3] = b.fdiv(1.0, position[3]);
    }
    for (axis, divided) in [VTX_XY_FMT, VTX_XY_FMT, VTX_Z_FMT].into_iter().enumerate() {
        if divided.of(format) != 0 {
            position[axis] = b.fmul(position[axis], position[3]);
        }
        if axis < 2 && format >> (2 * axis) & 1 == 0 {
            position[axis] = b.fmul(position[axis], 1.0 / emu_guest::UNSCALED_VIEWPORT);
        }
    }
    position
}
