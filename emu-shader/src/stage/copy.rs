//! The copy shader, which says what each dword that a geometry shader emits is. It runs at the end of that.

use std::collections::BTreeSet;

use emu_guest::reg::{self, VGT_STRMOUT_CONFIG as config};
use emu_isa::Fields;
use emu_spirv::Id;
use smallvec::SmallVec;

use super::outputs::Outputs;
use super::ring::Ring;
use super::source::Source;
use super::{Abi, Shape, stream_out};
use crate::HostStage;
use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::ir::{Builder, Exit, Op, Value, flag};
use crate::job::Job;
use crate::lift::{Lifter, Reg};
use crate::passes::remove_needless_phis;

/// Off chip, the dwords of 16 primitives take turns.
const INTERLEAVED_SHIFT: u32 = 6;

/// One operation of the copy shader. Its operands are earlier steps.
struct Step {
    op: Op,
    imm: u32,
    is_boolean: bool,
    args: SmallVec<[u32; 5]>,
}

/// Operations without branches, kept to be made again in another function.
#[derive(Default)]
struct Recording(Vec<Step>);

impl Recording {
    /// Keeps `roots` and all that they need. `origin` is added to the address of each load from the ring.
    fn new(b: &Builder, roots: &[Value], origin: u32) -> Result<Self> {
        let (mut steps, mut numbers) = (Vec::new(), vec![None; b.value_count()]);
        let mut pending = Vec::from_iter(roots.iter().rev().map(|&root| b.resolve(root)));
        while let Some(&value) = pending.last() {
            let (inst, mut imm) = (&b[value], b[value].imm);
            if matches!(inst.op, Op::Phi | Op::RingStore) {
                return Err(unsupported("a copy shader that does more than copy"));
            }
            let operands = if inst.op == Op::RingLoad { &[] } else { b.args(value) };
            let operands = operands.iter().map(|&arg| b.resolve(arg));
            if let Some(missing) = operands.clone().find(|arg| numbers[arg.index()].is_none()) {
                pending.push(missing);
                continue;
            } else if inst.op == Op::RingLoad {
                let address = super::ring::fixed_address(b, b.arg(value, 1));
                imm = address.ok_or_else(|| unsupported("a copy shader that computes its addresses"))?;
                imm = imm.saturating_add(origin);
            }
            numbers[value.index()] = Some(steps.len() as u32);
            let args = operands.filter_map(|arg| numbers[arg.index()]).collect();
            steps.push(Step { op: inst.op, imm, is_boolean: inst.has(flag::BOOL), args });
            pending.pop();
        }
        Ok(Self(steps))
    }

    /// The addresses that it loads, in order.
    fn addresses(&self) -> BTreeSet<u32> {
        self.0.iter().filter(|step| step.op == Op::RingLoad).map(|step| step.imm).collect()
    }

    /// Runs it with its loads that many bytes further on, and returns the last root.
    fn replay(&self, lifter: &mut Lifter<'_, '_>, offset: Value) -> Option<Value> {
        let mut values: Vec<Value> = Vec::with_capacity(self.0.len());
        for step in &self.0 {
            let args: SmallVec<[Value; 8]> = step.args.iter().map(|&arg| values[arg as usize]).collect();
            values.push(match step.op {
                Op::Undef => Value::UNDEF,
                Op::Const if step.is_boolean => Value::boolean(step.imm != 0),
                Op::Const => lifter.b.constant(step.imm),
                Op::RingLoad => {
                    let address = lifter.b.add(offset, step.imm);
                    lifter.ring_load(Ring::Emitted, address, 4)[0]
                }
                op => lifter.b.op_with(op, step.imm, &args),
            });
        }
        values.pop()
    }
}

/// It is lifted once for each stream.
pub(super) struct Copy {
    /// The ring is in LDS.
    on_chip: bool,
    points: bool,
    pub outputs: Outputs,
    /// By stream of the host, that of the guest. The first is the one that is drawn.
    pub streams: SmallVec<[u32; 4]>,
    /// Of those that have been lifted.
    recordings: Vec<Recording>,
    /// The ring has room for several streams, whether or not they go anywhere.
    is_divided: bool,
    /// The low half of the ring's address, in the function being lifted and as it is kept.
    base: Option<Value>,
    kept_base: Recording,
    /// Bytes from one vertex to the next.
    stride: u32,
}

impl Copy {
    pub fn new(job: &mut Job<'_>, on_chip: bool, points: bool) -> Result<Self> {
        let item = reg::VGT_GS_VERT_ITEMSIZE::ITEMSIZE;
        let stride = if on_chip { 4 * job.field(item) } else { 1 << INTERLEAVED_SHIFT };
        let present = (1..4).fold(1, |bits, stream| bits | u32::from(job.flag(item.plus(stream))) << stream);
        let (drawn, streamed) = (job.field(config::RAST_STREAM), job.streamed() & present);
        let others = (0..4).filter(|&stream| stream != drawn && streamed >> stream & 1 != 0);
        let streams = SmallVec::from_iter([drawn].into_iter().chain(others));
        if drawn > 3 || job.flag(config::USE_RAST_STREAM_MASK) {
            return Err(unsupported("a geometry shader that draws no stream, or a set of streams"));
        } else if present != 1 && on_chip {
            return Err(unsupported("a geometry shader with several streams on chip"));
        } else if streams[..] != [0] && job.flag(reg::VGT_GS_OUT_PRIM_TYPE::UNIQUE_TYPE_PER_STREAM) {
            return Err(unsupported("a geometry shader whose streams have their own kinds of primitive"));
        } else if streams.len() > 1 && !points {
            return Err(unsupported("a geometry shader with several streams of lines or triangles"));
        }
        let (outputs, recordings, base, kept_base) = Default::default();
        Ok(Self { on_chip, points, outputs, streams, recordings, is_divided: present != 1, base, kept_base, stride })
    }

    fn addresses(&self) -> impl Iterator<Item = u32> {
        self.recordings.iter().flat_map(Recording::addresses)
    }

    /// The address of a primitive's first dword, and the shift from bytes to its dwords.
    fn ring(&self) -> (u32, u32) {
        (self.addresses().min().unwrap_or(0), if self.on_chip { 2 } else { INTERLEAVED_SHIFT })
    }

    /// Tells the geometry shader's lifter how the ring is laid out.
    pub fn describe_ring(&self, lifter: &mut Lifter<'_, '_>) {
        lifter.rings.emitted = self.ring();
        lifter.rings.first_stream = self.kept_base.replay(lifter, Value::ZERO);
    }

    /// The vertices that the ring has room for, of the `most` that a register promises, and their dwords.
    pub fn capacity(&self, most: u32) -> (u32, u32) {
        let addresses = Vec::from_iter(BTreeSet::from_iter(self.addresses()));
        let gaps = addresses.windows(2).map(|pair| (pair[1] - pair[0]) / self.stride.max(1));
        let vertices = gaps.filter(|_| !self.on_chip).fold(most, u32::min).max(1);
        let (first, shift) = self.ring();
        let extent = addresses.last().map_or(0, |last| last - first).saturating_add((vertices - 1) * self.stride);
        (vertices, (extent >> shift) + 1)
    }

    /// Runs it on the vertex with this number in a stream of the host.
    pub fn replay(&self, lifter: &mut Lifter<'_, '_>, stream: usize, vertex: Value) {
        let offset = lifter.b.mul(vertex, self.stride);
        self.recordings[stream].replay(lifter, offset);
    }

    /// The guest's stream that is being lifted.
    fn stream(&self) -> u32 {
        self.streams[self.recordings.len()]
    }
}

impl Abi for Copy {
    fn shape(&self) -> Shape {
        Shape::Single
    }

    fn launch(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        if self.recordings.is_empty() {
            self.outputs = Outputs::new(lifter, self.points);
        }
        let sgpr = lifter.load_user_data();
        stream_out::pass_scalars(lifter, &Source::Draw, sgpr, self.stream(), 1);
        let vertex = if self.on_chip { Value::ZERO } else { lifter.ring_base(Ring::Emitted) };
        lifter.rings.lds = Some([Ring::Emitted; 2]);
        lifter.set(Reg::vgpr(0), vertex);
        Ok(())
    }

    fn lift(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        match lifter.inst.fields {
            Fields::Export(export) if self.recordings.is_empty() => self.outputs.lift(lifter, export),
            _ => Ok(()),
        }
    }

    fn end(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        self.base = lifter.rings.emitted_base.filter(|_| self.is_divided);
        let stream = self.stream();
        stream_out::end(lifter, &mut self.outputs, stream, self.recordings.len() as u32)
    }

    fn finish(&mut self, b: &mut Builder, job: &mut Job<'_>) -> Result {
        remove_needless_phis(b);
        if b.blocks.iter().any(|block| matches!(block.exit, Exit::Branch(..))) {
            return Err(unsupported("a copy shader that branches"));
        }
        // The hardware adds a stream's place in the ring to the address of its vertices.
        let earlier = self.stream().checked_sub(1);
        let place = earlier.map_or(0, |earlier| job.field(reg::VGT_GSVS_RING_OFFSET_1::OFFSET.plus(earlier)));
        self.recordings.push(Recording::new(b, &b.effects, place << INTERLEAVED_SHIFT)?);
        if let Some(base) = self.base.take() {
            self.kept_base = Recording::new(b, &[base], 0)?;
        }
        Ok(())
    }

    fn declare(&mut self, _: &mut Emitter<'_, '_>, _: Id) -> Result<HostStage> {
        Err(unsupported("a copy shader without its geometry shader"))
    }
}
