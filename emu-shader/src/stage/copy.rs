//! The copy shader, which says what each dword that a geometry shader emits is. It runs at the end of that.

use emu_guest::reg;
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

pub(super) struct Copy {
    /// The ring is in LDS.
    on_chip: bool,
    points: bool,
    pub outputs: Outputs,
    steps: Vec<Step>,
    /// The addresses of the first vertex's dwords, in order.
    addresses: Vec<u32>,
    /// Bytes from one vertex to the next.
    stride: u32,
}

impl Copy {
    pub fn new(job: &mut Job<'_>, on_chip: bool, points: bool) -> Self {
        let stride = if on_chip { 4 * job.field(reg::VGT_GS_VERT_ITEMSIZE::ITEMSIZE) } else { 1 << INTERLEAVED_SHIFT };
        Self { on_chip, points, outputs: Outputs::default(), steps: Vec::new(), addresses: Vec::new(), stride }
    }

    /// The address of a primitive's first dword, and the shift from bytes to its dwords.
    pub fn ring(&self) -> (u32, u32) {
        (self.addresses.first().copied().unwrap_or(0), if self.on_chip { 2 } else { INTERLEAVED_SHIFT })
    }

    /// The vertices that the ring has room for, of the `most` that a register promises, and their dwords.
    pub fn capacity(&self, most: u32) -> (u32, u32) {
        let gaps = self.addresses.windows(2).map(|pair| (pair[1] - pair[0]) / self.stride.max(1));
        let vertices = gaps.filter(|_| !self.on_chip).fold(most, u32::min).max(1);
        let (first, shift) = self.ring();
        let extent = self.addresses.last().map_or(0, |last| last - first).saturating_add((vertices - 1) * self.stride);
        (vertices, (extent >> shift) + 1)
    }

    /// Runs it on the vertex with this number.
    pub fn replay(&self, lifter: &mut Lifter<'_, '_>, vertex: Value) {
        let offset = lifter.b.mul(vertex, self.stride);
        let mut values: Vec<Value> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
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
    }

    fn record(&mut self, b: &Builder, value: Value, operands: &[Value], numbers: &[Option<u32>]) -> Result {
        let (inst, mut imm) = (&b[value], b[value].imm);
        if inst.op == Op::RingLoad {
            let address = super::ring::fixed_address(b, b.arg(value, 1));
            imm = address.ok_or_else(|| unsupported("a copy shader that computes its addresses"))?;
            self.addresses.push(imm);
        } else if matches!(inst.op, Op::Phi | Op::RingStore) {
            return Err(unsupported("a copy shader that does more than copy"));
        }
        let args = operands.iter().filter_map(|&arg| numbers[b.resolve(arg).index()]).collect();
        self.steps.push(Step { op: inst.op, imm, is_boolean: inst.has(flag::BOOL), args });
        Ok(())
    }
}

impl Abi for Copy {
    fn shape(&self) -> Shape {
        Shape::Single
    }

    fn launch(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        self.outputs = Outputs::new(lifter, self.points);
        let sgpr = lifter.load_user_data();
        stream_out::pass_scalars(lifter, &Source::Draw, sgpr, None)?;
        let vertex = if self.on_chip { Value::ZERO } else { lifter.ring_base(Ring::Emitted) };
        lifter.rings.lds = Some([Ring::Emitted; 2]);
        lifter.set(Reg::vgpr(0), vertex);
        Ok(())
    }

    fn lift(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        if let Fields::Export(export) = lifter.inst.fields { self.outputs.lift(lifter, export) } else { Ok(()) }
    }

    fn finish(&mut self, b: &mut Builder, _: &mut Job<'_>) -> Result {
        remove_needless_phis(b);
        if b.blocks.iter().any(|block| matches!(block.exit, Exit::Branch(..))) {
            return Err(unsupported("a copy shader that branches"));
        }
        let mut numbers = vec![None; b.value_count()];
        let mut pending = Vec::from_iter(b.effects.iter().rev().copied());
        while let Some(&value) = pending.last() {
            let operands = if matches!(b[value].op, Op::RingLoad | Op::Phi) { &[] } else { b.args(value) };
            match operands.iter().map(|&arg| b.resolve(arg)).find(|arg| numbers[arg.index()].is_none()) {
                Some(missing) => pending.push(missing),
                None => {
                    numbers[value.index()] = Some(self.steps.len() as u32);
                    self.record(b, value, operands, &numbers)?;
                    pending.pop();
                }
            }
        }
        self.addresses.sort_unstable();
        self.addresses.dedup();
        Ok(())
    }

    fn declare(&mut self, _: &mut Emitter<'_, '_>, _: Id) -> Result<HostStage> {
        Err(unsupported("a copy shader without its geometry shader"))
    }
}
