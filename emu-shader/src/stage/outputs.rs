//! The exports of the last stage before the rasterizer: position, parameters and what steers the rasterizer.

use emu_guest::reg::{self, PA_CL_VS_OUT_CNTL as control, PA_SU_POINT_MINMAX as bounds, PA_SU_POINT_SIZE as point};
use emu_isa::Export;
use emu_spirv::Id;
use emu_spirv::spv::{BuiltIn, Decoration, ExecutionMode, StorageClass};

use super::interface::Sink;
use crate::emit::Emitter;
use crate::error::{Result, past_limit, unsupported};
use crate::ir::{Builder, Class, Op, Value};
use crate::lift::Lifter;

/// Targets below this one are parameters.
pub(super) const POSITION: u8 = 32;
/// The point size, an unused component, the layer and the viewport.
pub(super) const MISC: u8 = 33;
/// Two targets of clip and cull distances.
const DISTANCES: u8 = 34;
/// From this target on, each component is a dword for stream-out.
const STREAMED: u8 = 36;
/// The vectors that every desktop GPU lets a stage write, the position among them.
const MOST_VECTORS: u32 = 32;
pub(super) const TARGETS: usize = STREAMED as usize + MOST_VECTORS as usize;

/// The export target of NGG's primitives.
pub(super) const PRIMITIVE_EXPORT: u8 = 20;

/// Where stream-out puts a dword of each vertex. The stride and the offset count bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Streamed {
    pub stream: u32,
    pub buffer: u32,
    pub stride: u32,
    pub offset: u32,
}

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
    /// By component from [`STREAMED`] on, with its variable. No two streams share a vector.
    streamed: Vec<Option<(Streamed, Id)>>,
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
            streamed: Vec::new(),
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
                let [width, height] = [point::WIDTH, point::HEIGHT].map(|field| b.register_field(field));
                let is_square = b.eq(width, height);
                if lifter.job.guard(b, is_square, 1)? == 0 {
                    lifter.job.approximate(lifter.program.stage, 0, "a point is as high as it is wide");
                }
                let size = point_size(b, point::WIDTH);
                self.write(b, mask, Sink { target: MISC, enable: 1 }, [size; 4]);
            }
            MISC => {
                if lifter.isa.is_rdna() {
                    (values[3], enable) = (b.shr(values[2], 16), enable & 7 | enable << 1 & 8);
                }
                (values[2], values[3]) = (b.and(values[2], 0x1fff), b.and(values[3], 15));
                enable &= self.misc;
                if enable & 1 != 0 {
                    let [least, most] = [bounds::MIN_SIZE, bounds::MAX_SIZE].map(|field| point_size(b, field));
                    let raised = b.op(Op::FMax, &[values[0], least]);
                    // A maximum of 0 was never written.
                    let (lowered, unwritten) = (b.op(Op::FMin, &[raised, most]), b.eq(most, 0));
                    values[0] = b.select(unwritten, raised, lowered);
                }
            }
            DISTANCES.. => enable &= ((self.distances[0] | self.distances[1]) >> (4 * (target - DISTANCES))) as u8,
            _ => {}
        }
        self.write(b, mask, Sink { target, enable }, values);
        Ok(())
    }

    /// Hands a dword of the vertex to stream-out. Those of one stream come together.
    pub fn stream(&mut self, b: &mut Builder, place: Streamed, data: Value) -> Result {
        let mut known = self.streamed.iter().flatten().map(|&(known, _)| known);
        if known.any(|known| known.buffer == place.buffer && known.stream != place.stream) {
            return Err(unsupported("a stream-out buffer that two streams write"));
        } else if self.streamed.iter().flatten().all(|(known, _)| known.stream != place.stream) {
            self.streamed.resize(self.streamed.len().next_multiple_of(4), None);
        }
        let slot = self.streamed.iter().position(|&known| known == Some((place, 0))).unwrap_or_else(|| {
            self.streamed.push(Some((place, 0)));
            self.streamed.len() - 1
        });
        if self.components() > 4 * MOST_VECTORS {
            return Err(past_limit("dwords that a vertex exports and streams out", 4 * MOST_VECTORS));
        }
        self.write(b, b.present(), Sink { target: STREAMED + (slot / 4) as u8, enable: 1 << (slot % 4) }, [data; 4]);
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
        let distances = self.distances.iter().map(|bits| bits.count_ones().div_ceil(4)).sum::<u32>();
        4 * (self.vectors() + self.scalars() + distances)
    }

    fn vectors(&self) -> u32 {
        1 + self.parameters + self.streamed.len().div_ceil(4) as u32
    }

    fn scalars(&self) -> u32 {
        (self.misc | u8::from(self.fixed_size)).count_ones()
    }

    /// The same as a geometry shader's total counts them: built-ins take only the components that they have.
    pub fn emitted_components(&self) -> u32 {
        4 * self.vectors() + self.scalars() + (self.distances[0] | self.distances[1]).count_ones()
    }

    /// The class that a component of a target is stored in.
    pub fn class(target: u8, component: usize) -> Class {
        if target == MISC && component >= 2 || target >= STREAMED { Class::U } else { Class::F }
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
            if let Some(vector) = sink.target.checked_sub(STREAMED) {
                let variable = self.streamed_variable(emitter, 4 * u32::from(vector) + component as u32);
                variable.inspect(|&variable| emitter.spirv.store(variable, ids[component]));
                continue;
            }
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

    fn streamed_variable(&mut self, emitter: &mut Emitter<'_, '_>, slot: u32) -> Option<Id> {
        let is_first = self.streamed.iter().flatten().all(|&(_, variable)| variable == 0);
        let (Streamed { stream, buffer, stride, offset }, variable) = self.streamed.get_mut(slot as usize)?.as_mut()?;
        if is_first {
            emitter.spirv.execution_mode(emitter.main, ExecutionMode::Xfb, &[]);
        }
        if *variable == 0 {
            let uint = emitter.spirv.u32();
            *variable = emitter.located(StorageClass::Output, uint, self.parameters + slot / 4);
            let decorations = [
                (Decoration::Component, slot % 4),
                (Decoration::XfbBuffer, *buffer),
                (Decoration::XfbStride, *stride),
                (Decoration::Offset, *offset),
            ];
            for (decoration, number) in
                decorations.into_iter().chain((*stream != 0).then_some((Decoration::Stream, *stream)))
            {
                emitter.spirv.decorate(*variable, decoration, &[number]);
            }
        }
        Some(*variable)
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

/// A register has half of a size, with four bits of fraction.
fn point_size(b: &mut Builder, field: emu_guest::Field) -> Value {
    let size = b.register_field(field);
    let size = b.op(Op::UToF, &[size]);
    b.fmul(size, 0.125)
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
