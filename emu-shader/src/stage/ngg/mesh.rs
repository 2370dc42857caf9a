//! An NGG program as a mesh shader. A workgroup takes a run of the draw's primitives and fetches their indices itself.
//!
//! Vertices are not shared between primitives. Each thread owns one output vertex and one output primitive. A
//! primitive that is not drawn names only the last vertex, since lavapipe cannot compile a store to `CullPrimitiveEXT`.

use emu_guest::Program;
use emu_guest::reg::{self, PA_CL_VS_OUT_CNTL as control, VGT_GS_ONCHIP_CNTL as room};
use emu_spirv::Id;
use emu_spirv::spv::{self, BuiltIn, ExecutionMode, ExecutionModel, StorageClass};

use super::{Group, NULL_PRIMITIVE, PRIMITIVE, unpack, write_primitive};
use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::{Op, Value};
use crate::job::Job;
use crate::lift::{Lifter, Place, Space};
use crate::stage::geometry::Amplification;
use crate::stage::interface::{Sink, at_most};
use crate::stage::outputs::{Outputs, POSITION};
use crate::stage::source::{Primitive, Source};
use crate::stage::{Abi, Shape};
use crate::{HostStage, WaveForm};

/// What every host with mesh shaders allows. Workgroups are limited along one axis, and in all.
const MOST_THREADS: u32 = 256;
const MOST_INVOCATIONS: u32 = 128;
const MOST_GROUPS: [u32; 2] = [65_535, 1 << 22];
const SHARED_BYTES: u32 = 28 << 10;
const OUTPUT_BYTES: u32 = 32 << 10;
const SHARED_AND_OUTPUT_BYTES: u32 = 47 << 10;

pub(super) struct Mesh {
    shape: Amplification,
    has_geometry: bool,
    /// Indices from one primitive to the next.
    advance: u32,
    /// The primitives that a workgroup takes, and its threads.
    primitives: u32,
    threads: u32,
    outputs: Outputs,
    /// The draw, or what the program exports, is past the limits of a mesh shader.
    pub is_too_large: bool,
}

impl Mesh {
    /// `None` where a mesh shader cannot do the work.
    pub fn new(job: &mut Job<'_>, program: Program, source: &Source, has_geometry: bool) -> Result<Option<Self>> {
        // A mesh shader has a layer and a viewport for each primitive, where the guest has them for each vertex.
        if !job.host.mesh_shaders
            || !program.ngg
            || !matches!(source, Source::Draw)
            || job.flag(reg::DRAW_INDIRECT::ENABLE)
            || job.flag(control::USE_VTX_RENDER_TARGET_INDX)
            || job.flag(control::USE_VTX_VIEWPORT_INDX)
            || has_geometry && job.flag(reg::VGT_GS_INSTANCE_CNT::EN_MAX_VERT_OUT_PER_GS_INSTANCE)
        {
            return Ok(None);
        }
        let shape = Amplification::new(job, source, has_geometry)?;
        let corners = shape.input.vertices();
        let advance = match job.field(reg::VGT_PRIMITIVE_TYPE::PRIM_TYPE) {
            _ if !has_geometry && shape.input != shape.output => return Ok(None),
            1 | 2 | 4 | 10 | 12 => corners,
            3 | 6 | 11 => 1,
            _ => return Ok(None),
        };
        let (lanes, each) = (program.wave.lanes(), corners.max(shape.instances * shape.vertices));
        let allowed = (job.field(room::ES_VERTS_PER_SUBGRP) / corners).min(job.field(room::GS_PRIMS_PER_SUBGRP));
        let primitives = (lanes / each).min(allowed).max(1);
        let (threads, [least, most]) = ((primitives * each).next_multiple_of(lanes), job.host.subgroup_sizes);
        let fits = threads <= MOST_THREADS && threads / lanes * lanes.min(most).max(least) <= MOST_INVOCATIONS;
        let (outputs, is_too_large) = Default::default();
        Ok(fits.then_some(Self { shape, has_geometry, advance, primitives, threads, outputs, is_too_large }))
    }

    fn require(&mut self, fits: bool) -> Result {
        self.is_too_large = !fits;
        if fits { Ok(()) } else { Err(unsupported("this draw as a mesh shader")) }
    }

    /// Plans the numbers of workgroups, and returns the primitives of one instance.
    fn plan_draw(&mut self, lifter: &mut Lifter<'_, '_>) -> Result<Value> {
        let (b, job) = (&mut *lifter.b, &mut *lifter.job);
        let [count, instances] = [reg::VGT_NUM_INDICES, reg::VGT_NUM_INSTANCES].map(|offset| b.register(offset));
        let shared = self.shape.input.vertices() - self.advance;
        let enough = b.umax(count, shared);
        let own = b.sub(enough, shared);
        let total = b.udiv(own, self.advance);
        let padded = b.add(total, self.primitives - 1);
        let groups = b.udiv(padded, self.primitives);

        // An emulator need not give the counts.
        let (smaller, all) = (b.umin(count, instances), b.mul(groups, instances));
        let larger = [groups, instances].into_iter().fold(b.shr(count, 15), |larger, it| b.umax(larger, it));
        let conditions = [b.ne(smaller, 0), b.ult(larger, MOST_GROUPS[0] + 1), b.ult(all, MOST_GROUPS[1] + 1)];
        let fits = conditions.into_iter().fold(Value::TRUE, |all, it| b.both(all, it));
        self.require(job.guard(b, fits, 1)? != 0)?;
        job.shader.mesh_groups = Some([job.slot(b, groups)?, job.slot(b, instances)?]);
        Ok(b.op(Op::Pushed, &[total]))
    }

    /// The vertex at a corner of one of the draw's primitives.
    fn fetch(&mut self, lifter: &mut Lifter<'_, '_>, primitive: Value, mut corner: Value) -> Result<Value> {
        let (b, job) = (&mut *lifter.b, &mut *lifter.job);
        if self.shape.input == Primitive::Triangle && self.advance == 1 {
            // Every other triangle of a strip swaps the two vertices that do not provoke.
            let order: u32 =
                if job.flag(reg::PA_SU_SC_MODE_CNTL::PROVOKING_VTX_LAST) { 0b10_00_01 } else { 0b01_10_00 };
            let (odd, shift) = (b.and(primitive, 1), b.shl(corner, 1));
            let (even, swapped) = (b.eq(odd, 0), b.ubfe(order, shift, 2));
            corner = b.select(even, corner, swapped);
        }
        let [low, high, count, offset] =
            [reg::VGT_DMA_BASE, reg::VGT_DMA_BASE_HI, reg::VGT_NUM_INDICES, reg::GE_INDX_OFFSET]
                .map(|offset| b.register(offset));
        let (first, address) = (b.mul(primitive, self.advance), b.or(low, high));
        let (mut index, indexed) = (b.add(first, corner), b.ne(address, 0));
        if job.guard(b, indexed, 1)? != 0 {
            // After a restart, no thread can tell where its primitive is.
            self.require(!job.flag(reg::GE_MULTI_PRIM_IB_RESET_EN::RESET_EN))?;
            let bytes: u32 = [2, 4, 1, 4][job.field(reg::VGT_INDEX_TYPE::INDEX_TYPE) as usize];
            let size = b.mul(count, bytes);
            let (buffer, address) = (b.op(Op::Buffer, &[low, high, size]), b.mul(index, bytes));
            index = lifter.load(&Place::new(Space::Global(buffer), address, 0), bytes)[0];
        }
        Ok(lifter.b.add(index, offset))
    }

    fn emit_primitive(&self, emitter: &mut Emitter<'_, '_>, thread: Value, word: Value) {
        let built_in = match self.shape.output {
            Primitive::Point => BuiltIn::PrimitivePointIndicesEXT,
            Primitive::Line => BuiltIn::PrimitiveLineIndicesEXT,
            _ => BuiltIn::PrimitiveTriangleIndicesEXT,
        };
        let (thread, word, corners) = (emitter.uint(thread), emitter.uint(word), self.shape.output.vertices() as usize);
        let spirv = &mut *emitter.spirv;
        let (indices, null) = unpack(spirv, word);
        let hidden = spirv.const_u32(self.vertices() - 1);
        let indices = Vec::from_iter(indices[..corners].iter().map(|&index| {
            let index = at_most(spirv, index, self.vertices() - 1);
            spirv.select(null, hidden, index)
        }));
        let indices = if corners == 1 { indices[0] } else { spirv.concatenate(&indices) };
        let ty = spirv.array(spirv.type_of(indices), self.threads);
        let variable = spirv.builtin(built_in, StorageClass::Output, ty);
        let pointer = spirv.access_chain(variable, &[thread]);
        spirv.store(pointer, indices);
    }

    /// One for each thread, and if there is room one more that is out of sight.
    fn vertices(&self) -> u32 {
        (self.threads + 1).min(MOST_THREADS)
    }

    fn reserve(&mut self, emitter: &mut Emitter<'_, '_>) {
        let [vertices, threads] = [self.vertices(), self.threads].map(|count| emitter.spirv.const_u32(count));
        emitter.spirv.op_void(spv::Op::SetMeshOutputsEXT, &[vertices, threads]);
        if self.vertices() > self.threads {
            let position = [65_536.0, 65_536.0, 0.0, 1.0].map(|coordinate| emitter.spirv.const_f32(coordinate));
            self.outputs.store(emitter, Some(threads), Sink { target: POSITION, enable: 15 }, position);
        }
    }
}

impl Abi for Mesh {
    fn shape(&self) -> Shape {
        Shape::Workgroup([self.threads, 1, 1])
    }

    fn least_form(&self, asked: WaveForm) -> WaveForm {
        asked.max(WaveForm::Subgroup)
    }

    fn launch(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        self.outputs = Outputs::new(lifter, self.shape.output == Primitive::Point);
        // Memory for outputs is counted in vectors, and a primitive takes two.
        let output_bytes = self.vertices().next_multiple_of(32) * (4 * self.outputs.components() + 32);
        let lds_bytes = lifter.job.lds_bytes(lifter.program.stage).unwrap_or(0);
        let most_lds = SHARED_BYTES.min(SHARED_AND_OUTPUT_BYTES.saturating_sub(output_bytes));
        self.require(output_bytes <= OUTPUT_BYTES && lds_bytes < most_lds)?;
        if self.vertices() == self.threads {
            // With no vertex to spare, only a filled triangle can be made to vanish.
            self.require(
                self.shape.output == Primitive::Triangle && !lifter.job.flag(reg::PA_SU_SC_MODE_CNTL::POLY_MODE),
            )?;
        }
        let total = self.plan_draw(lifter)?;
        lifter.load_user_data();
        let (Amplification { input, instances, vertices, .. }, b) = (self.shape, &mut *lifter.b);
        let (corners, waves) = (input.vertices(), self.threads / b.lanes);
        let thread = if waves == 1 { b.lane_id() } else { b.op(Op::ThreadIndex, &[]) };
        let thread = b.bounded(thread, self.threads.next_power_of_two() - 1);
        (self.outputs.mesh_vertices, self.outputs.thread) = (Some(self.vertices()), thread);
        b.op(Op::ReserveOutputs, &[]);
        write_primitive(b, &self.outputs, Value::TRUE, NULL_PRIMITIVE);

        let [number, instance] = [0, 1].map(|axis| b.op_with(Op::GroupId, axis, &[]));
        let first = b.mul(number, self.primitives);
        let left = b.sub(total, first);
        let taken = b.umin(left, self.primitives);
        let [of_vertex, of_primitive] = [corners, instances].map(|each| b.udiv(thread, each));
        let group = Group {
            wave: None,
            vertices: b.mul(taken, corners),
            primitives: b.mul(taken, instances),
            exported: b.mul(taken, instances * vertices),
            waves,
            off_chip: Value::ZERO,
            fixed_corner: None,
            first_vertex: b.mul(of_primitive, corners),
            primitive: b.add(first, of_primitive),
            instance: b.umod(thread, instances),
            step: if self.has_geometry { lifter.job.field(reg::VGT_ESGS_RING_ITEMSIZE::ITEMSIZE) } else { 1 },
        };
        let (primitive, corner) = (b.add(first, of_vertex), b.umod(thread, corners));
        let index = self.fetch(lifter, primitive, corner)?;
        let vertex = Source::Draw.vectors(lifter, [index, instance, Value::ZERO, Value::ZERO]);
        group.launch(lifter, corners, vertex);
        Ok(())
    }

    fn lift(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        super::lift(lifter, &mut self.outputs)
    }

    fn emit(&mut self, emitter: &mut Emitter<'_, '_>, value: Value) -> Result {
        let (inst, args) = (&emitter.function[value], emitter.function.args(value));
        if inst.op == Op::ReserveOutputs {
            self.reserve(emitter);
        } else if Sink::of(inst.imm).target == PRIMITIVE {
            self.emit_primitive(emitter, args[5], args[1]);
        } else {
            self.outputs.emit(emitter, value);
        }
        Ok(())
    }

    fn declare(&mut self, emitter: &mut Emitter<'_, '_>, main: Id) -> Result<HostStage> {
        self.outputs.declare(emitter);
        let (size, spirv) = (emitter.workgroup_size(), &mut *emitter.spirv);
        let output = match self.shape.output {
            Primitive::Point => ExecutionMode::OutputPoints,
            Primitive::Line => ExecutionMode::OutputLinesEXT,
            _ => ExecutionMode::OutputTrianglesEXT,
        };
        spirv.entry_point(ExecutionModel::MeshEXT, main, "main");
        spirv.execution_mode(main, ExecutionMode::LocalSize, &size);
        spirv.execution_mode(main, output, &[]);
        spirv.execution_mode(main, ExecutionMode::OutputVertices, &[self.vertices()]);
        spirv.execution_mode(main, ExecutionMode::OutputPrimitivesEXT, &[self.threads]);
        Ok(HostStage::Mesh)
    }
}
