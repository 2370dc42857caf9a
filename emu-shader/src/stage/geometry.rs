//! The legacy geometry stage: the export shader before it, and the copy shader within it.

use emu_guest::reg::{self, VGT_GS_INSTANCE_CNT as instancing};
use emu_guest::{Program, Stage};
use emu_isa::Fields;
use emu_spirv::Id;
use emu_spirv::spv::{self, BuiltIn, ExecutionMode, ExecutionModel};

use super::copy::Copy;
use super::ngg::Group;
use super::outputs::Outputs;
use super::ring::{Lanes, Layout, Ring, Rings};
use super::source::{Primitive, Source};
use super::vertex::{Role, Vertex};
use super::{Abi, Shape};
use crate::emit::Emitter;
use crate::error::{Result, past_limit, unsupported};
use crate::ir::{Builder, Class, Op, Value, nature};
use crate::job::Job;
use crate::lift::{Lifter, Reg};
use crate::translator::Translator;
use crate::{Error, HostStage};

/// The vertices emitted so far to a stream of the host.
fn count_of(stream: usize) -> Reg {
    Reg::stage(stream as u16)
}

/// What Vulkan promises of a geometry shader, and the dwords that the hardware's ring holds for one primitive.
const MOST_INSTANCES: u32 = 32;
const MOST_VERTICES: u32 = 256;
const MOST_DWORDS: u32 = 1 << 15;

/// What a program makes of each primitive.
#[derive(Clone, Copy)]
pub(super) struct Amplification {
    pub input: Primitive,
    pub output: Primitive,
    pub instances: u32,
    /// The most that one instance emits.
    pub vertices: u32,
}

impl Amplification {
    pub fn new(job: &mut Job<'_>, source: &Source, has_geometry: bool) -> Result<Self> {
        let input = source.primitive(job)?;
        if !has_geometry {
            let output = input.drawn().0;
            let vertices = if input == Primitive::Quad { 4 } else { output.vertices() };
            return Ok(Self { input, output, instances: 1, vertices });
        } else if input == Primitive::Quad {
            return Err(unsupported("quads before a geometry shader"));
        }
        let instances = if job.flag(instancing::ENABLE) { job.field(instancing::CNT).max(1) } else { 1 };
        let vertices = job.field(reg::VGT_GS_MAX_VERT_OUT::MAX_VERT_OUT).max(1);
        Ok(Self { input, output: Primitive::emitted(job)?, instances, vertices })
    }

    /// Declares a geometry shader that emits up to `vertices`.
    pub fn declare(
        self,
        emitter: &mut Emitter<'_, '_>,
        main: Id,
        outputs: &Outputs,
        vertices: u32,
    ) -> Result<HostStage> {
        if self.instances > MOST_INSTANCES {
            return Err(past_limit("instances of a geometry shader", MOST_INSTANCES));
        }
        let room = room(emitter.job, outputs);
        if vertices > room {
            let reason = format!("the host's geometry shader emits at most {room} vertices of this size");
            emitter.job.approximate(emitter.program.stage, 0, &reason);
        }
        let output = match self.output {
            Primitive::Point => ExecutionMode::OutputPoints,
            Primitive::Line => ExecutionMode::OutputLineStrip,
            _ => ExecutionMode::OutputTriangleStrip,
        };
        let spirv = &mut *emitter.spirv;
        spirv.entry_point(ExecutionModel::Geometry, main, "main");
        spirv.execution_mode(main, self.input.input_mode(), &[]);
        spirv.execution_mode(main, ExecutionMode::Invocations, &[self.instances]);
        spirv.execution_mode(main, output, &[]);
        spirv.execution_mode(main, ExecutionMode::OutputVertices, &[vertices.min(room)]);
        Ok(HostStage::Geometry)
    }
}

/// The vertices of this size that a geometry shader of the host can emit.
pub(super) fn room(job: &Job<'_>, outputs: &Outputs) -> u32 {
    (job.host.stage_limits.geometry_output_components / outputs.emitted_components()).min(MOST_VERTICES)
}

/// Translates an export shader, or the first half of a merged program. Returns what one vertex leaves in the ring.
pub(super) fn export(
    translator: &mut Translator,
    job: &mut Job<'_>,
    program: Program,
    source: &Source,
    ring: Ring,
) -> Result<Layout, Error> {
    let mut vertex = Vertex::new(source, Role::Export(ring));
    translator.compile(job, program, &mut vertex)?;
    Ok(vertex.rings.outputs())
}

pub(super) fn translate(translator: &mut Translator, job: &mut Job<'_>, source: &Source) -> Result<(), Error> {
    let program = job.program(Stage::Gs);
    let mut shape = Amplification::new(job, source, true).map_err(|fault| translator.refuse(job, program, fault))?;
    // A merged program always has its inputs in LDS and its outputs in memory.
    let on_chip = if program.merged { 1 } else { job.field(reg::VGT_GS_MODE::ONCHIP) };
    let (ring, step) = match on_chip {
        0 => (Ring::Exported, 1),
        _ => (Ring::Lds, job.field(reg::VGT_ESGS_RING_ITEMSIZE::ITEMSIZE)),
    };
    let first = if program.merged { program } else { job.program(Stage::Es) };
    let inputs = export(translator, job, first, source, ring)?.repeated(shape.input.vertices(), 4 * step);

    let (last, copy) = (job.program(Stage::Vs), Copy::new(job, on_chip == 3, shape.output == Primitive::Point));
    let mut copy = copy.map_err(|fault| translator.refuse(job, program, fault))?;
    (0..copy.streams.len()).try_for_each(|_| translator.lift(job, last, &mut copy))?;
    let mut rings = Rings::new(inputs, Lanes::One);
    (shape.vertices, rings.emitted) = copy.capacity(shape.vertices);
    if rings.emitted > MOST_DWORDS {
        return Err(translator.refuse(job, last, past_limit("dwords emitted for one primitive", MOST_DWORDS)));
    }
    translator.compile(
        job,
        program,
        &mut Geometry { shape, on_chip, step, copy, rings, round: Round::default(), shared_by: None },
    )
}

struct Geometry {
    shape: Amplification,
    /// VGT_GS_MODE.ONCHIP: 1 with the inputs in LDS, and 3 with the outputs there too.
    on_chip: u32,
    /// Dwords from one input vertex to the next.
    step: u32,
    copy: Copy,
    rings: Rings,
    round: Round,
    /// The invocations of the host that each emit a share of the vertices.
    shared_by: Option<u32>,
}

impl Geometry {
    /// The registers with a bit for each vertex that starts a strip, each with the number of its first vertex.
    /// Points form no strips, and only they come in several streams.
    fn cut_words(&self) -> impl Iterator<Item = (u32, Reg)> + use<> {
        let vertices = if self.shape.output == Primitive::Point { 0 } else { self.shape.vertices.min(MOST_VERTICES) };
        (0..vertices).step_by(32).zip((1..).map(Reg::stage))
    }

    /// Where one invocation of the host cannot emit all vertices, several run the program and each emits a share.
    /// Gives the vertices from one share to the next, and those that a share needs of the next to end its primitives.
    fn shares(&self, lifter: &Lifter<'_, '_>) -> Option<(u32, u32)> {
        let (room, overlap) = (room(lifter.job, &self.copy.outputs), self.shape.output.vertices() - 1);
        let step = room.checked_sub(overlap + overlap / 2).filter(|&step| step > 0)?;
        let is_plain = self.shape.instances == 1 && self.copy.streams.len() == 1 && !has_effects(lifter.b);
        let most = if overlap == 0 { MOST_INSTANCES * step } else { MOST_VERTICES.min(MOST_INSTANCES * step) };
        (is_plain && (room + 1..=most).contains(&self.shape.vertices)).then_some((step, overlap))
    }

    /// The vertex at which a share starts. In a strip of triangles it must be an even one, or they would all turn over.
    fn start_of_share(&self, lifter: &mut Lifter<'_, '_>, vertex: Value) -> Value {
        let mut strip = Value::ZERO;
        for (first, register) in self.cut_words().filter(|_| self.shape.output.vertices() == 3) {
            let (word, b) = (lifter.b.narrow(lifter.get(register), lifter.b.present()), &mut *lifter.b);
            let (place, is_later) = (b.sub(vertex, first), b.ult(vertex, first));
            let place = b.umin(place, 31);
            let past = b.sub(31, place);
            let earlier = b.shr(Value::ONES, past);
            let cuts = b.and(word, earlier);
            let (is_empty, last) = (b.eq(cuts, 0), b.op(Op::FindMsb, &[cuts]));
            let unchanged = b.either(is_later, is_empty);
            strip = b.select(unchanged, strip, last);
        }
        let odd = lifter.b.xor(vertex, strip);
        let odd = lifter.b.and(odd, u32::from(self.shape.output.vertices() == 3));
        lifter.b.add(vertex, odd)
    }

    fn send_share(&self, lifter: &mut Lifter<'_, '_>, step: u32, overlap: u32) {
        let share = lifter.b.built_in(BuiltIn::InvocationId);
        let first = lifter.b.mul(share, step);
        let next = lifter.b.add(first, step);
        let [first, next] = [first, next].map(|vertex| self.start_of_share(lifter, vertex));
        let (count, b) = (lifter.b.narrow(lifter.get(count_of(0)), lifter.b.present()), &mut *lifter.b);
        let (count, end) = (b.umin(count, self.shape.vertices), b.add(next, overlap));
        let end = b.umin(end, count);
        let end = b.umax(end, first);
        let count = b.sub(end, first);
        self.send(lifter, 0, first, count);
    }

    /// Runs the copy shader on some vertices of a stream of the host.
    fn send(&self, lifter: &mut Lifter<'_, '_>, stream: usize, first: Value, count: Value) {
        let (present, vertex) = (lifter.b.present(), lifter.b.op(Op::EachVertex, &[count]));
        let vertex = lifter.b.add(vertex, first);
        let mut cuts = Value::ZERO;
        for (first, register) in self.cut_words() {
            let (word, earlier) = (lifter.b.narrow(lifter.get(register), present), lifter.b.ult(vertex, first));
            cuts = lifter.b.select(earlier, cuts, word);
        }
        let place = lifter.b.and(vertex, 31);
        let bit = lifter.b.ubfe(cuts, place, 1);
        let starts = if cuts == Value::ZERO { Value::FALSE } else { lifter.b.ne(bit, 0) };
        let starts = lifter.b.both(present, starts);
        lifter.b.op(Op::EndStrip, &[starts]);
        self.copy.replay(lifter, stream, vertex);
        lifter.b.op_with(Op::NextVertex, stream as u32, &[]);
    }
}

/// Whether the code so far writes to memory, which must not happen once for each share.
fn has_effects(b: &Builder) -> bool {
    b.effects.iter().any(|&effect| b[effect].op.is(nature::GLOBAL))
}

impl Abi for Geometry {
    fn shape(&self) -> Shape {
        Shape::Single
    }

    fn launch(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        (0..self.copy.streams.len()).for_each(|stream| lifter.set(count_of(stream), Value::ZERO));
        self.cut_words().for_each(|(_, register)| lifter.set(register, Value::ZERO));
        self.shared_by = None;
        self.copy.describe_ring(lifter);
        lifter.rings.lds = (self.on_chip != 0).then_some([Ring::Lds, Ring::Emitted]);
        let sgpr = lifter.load_user_data();
        let inputs = if self.on_chip == 0 { lifter.ring_base(Ring::Exported) } else { Value::ZERO };
        let outputs = if self.on_chip == 3 { Value::ZERO } else { lifter.ring_base(Ring::Emitted) };
        let [primitive, instance] = [BuiltIn::PrimitiveId, BuiltIn::InvocationId].map(|it| lifter.b.built_in(it));
        let instance = if self.shape.instances == 1 { Value::ZERO } else { instance };
        if lifter.program.merged {
            let group =
                Group { primitives: lifter.b.constant(1), primitive, instance, step: self.step, ..Group::default() };
            group.launch(lifter, self.shape.input.vertices(), [Value::UNDEF; 4]);
            lifter.set(Reg::sgpr(2), outputs);
            lifter.hide_indirect_arguments();
            return Ok(());
        }
        let [a, b, c, d, e, f] = [0, 1, 2, 3, 4, 5].map(|vertex| lifter.b.add(inputs, vertex * self.step));
        lifter.pass_vectors(0, [a, b, primitive, c, d, e, f, instance]);
        // After the ring's offset come the wave's number and the scratch offset.
        lifter.pass_scalars(sgpr, [outputs, Value::ZERO, Value::ZERO]);
        Ok(())
    }

    fn lift(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        if lifter.inst.fields != Fields::Scalar {
            return Err(unsupported("an export or an interpolation in a geometry shader"));
        }
        let message = lifter.inst.literal;
        let (cuts, emits) = (message & 0x10 != 0, message & 0x20 != 0);
        let stream = self.copy.streams.iter().position(|&stream| stream == message >> 8 & 3);
        let Some(counter) = stream.filter(|_| matches!(message & 15, 2 | 3)).map(count_of) else { return Ok(()) };
        let active = lifter.filled_and_active();
        let mut count = lifter.b.narrow(lifter.get(counter), active);
        if emits {
            count = lifter.b.add(count, 1);
            lifter.write_lanes(counter, active, count);
        }
        for (first, register) in self.cut_words().filter(|_| cuts) {
            let (before, b) = (lifter.b.narrow(lifter.get(register), active), &mut *lifter.b);
            let place = b.sub(count, first);
            let (here, place) = (b.ult(place, 32), b.and(place, 31));
            let bit = b.one_if(here);
            let bit = b.shl(bit, place);
            let marked = b.or(before, bit);
            lifter.write_lanes(register, active, marked);
        }
        Ok(())
    }

    /// A message may come before the stores of its vertex, so the vertices are only sent on now.
    fn end(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        if let Some((step, overlap)) = self.shares(lifter) {
            self.shared_by = Some(self.shape.vertices.div_ceil(step));
            self.send_share(lifter, step, overlap);
            return Ok(());
        }
        // The most vertices count for all streams together.
        let mut left = lifter.b.constant(self.shape.vertices.min(room(lifter.job, &self.copy.outputs)));
        for stream in 0..self.copy.streams.len() {
            let count = lifter.b.narrow(lifter.get(count_of(stream)), lifter.b.present());
            if count != Value::ZERO {
                let count = lifter.b.umin(count, left);
                left = lifter.b.sub(left, count);
                self.send(lifter, stream, Value::ZERO, count);
            }
        }
        Ok(())
    }

    fn finish(&mut self, b: &mut Builder, job: &mut Job<'_>) -> Result {
        if self.shared_by.is_some() && has_effects(b) {
            return Err(unsupported("stores in a geometry shader that emits more than the host's can"));
        }
        self.rings.resolve(b, job, 0)
    }

    fn emit(&mut self, emitter: &mut Emitter<'_, '_>, value: Value) -> Result {
        match emitter.function[value].op {
            Op::EachVertex => self.round = open_loop(emitter, value),
            Op::NextVertex => close_loop(
                emitter,
                self.round,
                Some(emitter.function[value].imm).filter(|_| self.copy.streams.len() > 1),
            ),
            Op::EndStrip => emitter.spirv.op_void(spv::Op::EndPrimitive, &[]),
            Op::Output => self.copy.outputs.emit(emitter, value),
            Op::Input => emitter.emit_input(value)?,
            _ => self.rings.emit(emitter, value)?,
        }
        Ok(())
    }

    fn declare(&mut self, emitter: &mut Emitter<'_, '_>, main: Id) -> Result<HostStage> {
        self.copy.outputs.declare(emitter);
        self.rings.declare(emitter.spirv);
        let (instances, vertices) = match self.shared_by {
            Some(instances) => (instances, room(emitter.job, &self.copy.outputs)),
            None => (self.shape.instances, self.shape.vertices),
        };
        Amplification { instances, ..self.shape }.declare(emitter, main, &self.copy.outputs, vertices)
    }
}

/// The labels of the loop over the vertices, its counter, and the id for the counter's next value.
#[derive(Clone, Copy, Default)]
struct Round {
    header: Id,
    last: Id,
    after: Id,
    vertex: Id,
    next: Id,
}

fn open_loop(emitter: &mut Emitter<'_, '_>, value: Value) -> Round {
    let (count, spirv) = (emitter.uint(emitter.function.arg(value, 0)), &mut *emitter.spirv);
    let [header, body, last, after, next] = std::array::from_fn(|_| spirv.id());
    let (before, uint, zero) = (spirv.current_block(), spirv.u32(), spirv.const_u32(0));
    spirv.op_void(spv::Op::Branch, &[header]);
    spirv.label(header);
    let vertex = spirv.op(spv::Op::Phi, uint, &[zero, before, next, last]);
    let goes_on = spirv.u_less_than(vertex, count);
    spirv.op_void(spv::Op::LoopMerge, &[after, last, 0]);
    spirv.op_void(spv::Op::BranchConditional, &[goes_on, body, after]);
    spirv.label(body);
    emitter.nesting += 1;
    emitter.define(value, vertex, Class::U);
    Round { header, last, after, vertex, next }
}

fn close_loop(emitter: &mut Emitter<'_, '_>, Round { header, last, after, vertex, next }: Round, stream: Option<u32>) {
    emitter.nesting -= 1;
    let spirv = &mut *emitter.spirv;
    let (uint, one) = (spirv.u32(), spirv.const_u32(1));
    if let Some(stream) = stream {
        let stream = spirv.const_u32(stream);
        spirv.emit_stream_vertex(stream);
    } else {
        spirv.op_void(spv::Op::EmitVertex, &[]);
    }
    spirv.op_void(spv::Op::Branch, &[last]);
    spirv.label(last);
    spirv.op_with_id(spv::Op::IAdd, uint, next, &[vertex, one]);
    spirv.op_void(spv::Op::Branch, &[header]);
    spirv.label(after);
}
