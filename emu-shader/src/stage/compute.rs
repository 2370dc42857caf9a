//! The compute stage.

use emu_guest::reg::COMPUTE_DISPATCH_INITIATOR::{FORCE_START_AT_000, PARTIAL_TG_EN, USE_THREAD_DIMENSIONS};
use emu_guest::reg::{self, COMPUTE_PGM_RSRC2 as rsrc2};
use emu_spirv::{Id, spv};
use smallvec::SmallVec;

use super::{Abi, Shape};
use crate::HostStage;
use crate::emit::Emitter;
use crate::error::{Result, past_limit};
use crate::ir::{Builder, Op, Value};
use crate::job::Job;
use crate::lift::{Lifter, Reg};

/// The most that the hardware launches in one workgroup.
const MOST_THREADS: u32 = 1024;

pub(super) struct Compute {
    size: [u32; 3],
    /// The host dispatches a workgroup for each unit of the packet's dimensions, which only the GPU knows.
    is_indirect: bool,
}

impl Compute {
    pub fn new(job: &mut Job<'_>) -> Self {
        let size = [0, 1, 2].map(|axis| job.field(reg::COMPUTE_NUM_THREAD_X::NUM_THREAD_FULL.plus(axis)).max(1));
        Self { size, is_indirect: job.flag(reg::DISPATCH_INDIRECT::ENABLE) }
    }

    /// One of the packet's dimensions.
    fn dimension(&self, b: &mut Builder, axis: u32) -> Value {
        if self.is_indirect { b.op_with(Op::GroupCount, axis, &[]) } else { b.register(reg::COMPUTE_DIM_X + axis) }
    }

    /// The host counts workgroups from 0, and the guest from where the dispatch starts.
    fn group_id(&self, lifter: &mut Lifter<'_, '_>, axis: u32) -> Result<Value> {
        let (b, job) = (&mut *lifter.b, &mut *lifter.job);
        let (group, mut start) = (b.op_with(Op::GroupId, axis, &[]), Value::ZERO);
        if !job.flag(FORCE_START_AT_000) {
            let given = b.register(reg::COMPUTE_START_X + axis);
            let from_zero = b.eq(given, 0);
            start = if job.guard(b, from_zero, 1)? == 1 { start } else { given };
        }
        if !self.is_indirect {
            return Ok(b.add(group, start));
        }
        let mut surplus = b.ult(group, start);
        if job.flag(USE_THREAD_DIMENSIONS) {
            let threads = self.dimension(b, axis);
            let last_thread = b.sub(threads, 1);
            let last = b.udiv(last_thread, self.size[axis as usize]);
            let beyond = b.ult(last, group);
            surplus = b.either(surplus, beyond);
        }
        if surplus != Value::FALSE {
            b.op(Op::EndGroup, &[surplus]);
        }
        Ok(group)
    }

    /// The threads' ids, and how many there are.
    fn whole_group(&self, lifter: &mut Lifter<'_, '_>) -> ([Value; 3], Value) {
        let ids = [0, 1, 2].map(|axis| match self.size[axis as usize] {
            1 => Value::ZERO,
            size => {
                let id = lifter.b.op_with(Op::ThreadId, axis, &[]);
                lifter.b.bounded(id, size.next_power_of_two() - 1)
            }
        });
        (ids, lifter.b.constant(self.size.iter().product()))
    }

    /// The same where the last workgroup along an axis may be smaller. Its threads are packed into the first lanes.
    fn partial_group(&self, lifter: &mut Lifter<'_, '_>, groups: &[Value]) -> ([Value; 3], Value) {
        let (in_threads, exec) = (lifter.job.flag(USE_THREAD_DIMENSIONS), lifter.exec());
        let b = &mut *lifter.b;
        let index = b.op(Op::ThreadIndex, &[]);
        let (mut rest, mut count) = (index, b.constant(1));
        let ids = [0, 1, 2].map(|axis| {
            let (full, end) = (self.size[axis as usize], self.dimension(b, axis));
            let (last, partial) = if in_threads {
                (b.udiv(end, full), b.umod(end, full))
            } else {
                let sizes = b.register(reg::COMPUTE_NUM_THREAD_X + axis);
                (b.sub(end, 1), b.shr(sizes, 16))
            };
            let (whole, fewer) = (b.eq(partial, 0), b.umin(partial, full));
            let last_size = b.select(whole, full, fewer);
            let is_last = b.eq(groups[axis as usize], last);
            let size = b.select(is_last, last_size, full);
            let id = b.umod(rest, size);
            (rest, count) = (b.udiv(rest, size), b.mul(count, size));
            id
        });
        let launched = b.ult(index, count);
        let exec = b.both(exec, launched);
        lifter.set_exec(exec);
        (ids, count)
    }
}

impl Abi for Compute {
    fn shape(&self) -> Shape {
        Shape::Workgroup(self.size)
    }

    fn launch(&mut self, lifter: &mut Lifter<'_, '_>) -> Result {
        let threads = self.size.iter().fold(1u32, |threads, &size| threads.saturating_mul(size));
        if threads > MOST_THREADS {
            return Err(past_limit("threads in a workgroup", MOST_THREADS));
        }
        let groups = [0, 1, 2].map(|axis| self.group_id(lifter, axis));
        let groups = groups.into_iter().collect::<Result<SmallVec<[Value; 3]>>>()?;
        let partial =
            lifter.job.register(reg::COMPUTE_DISPATCH_INITIATOR, PARTIAL_TG_EN.mask() | USE_THREAD_DIMENSIONS.mask())
                != 0;
        let (ids, launched) = if partial { self.partial_group(lifter, &groups) } else { self.whole_group(lifter) };
        for (axis, id) in (0..=lifter.job.field(rsrc2::TIDIG_COMP_CNT)).zip(ids) {
            lifter.set(Reg::vgpr(axis), id);
        }
        let mut sgpr = lifter.load_user_data();
        if self.is_indirect {
            let place = lifter.job.field(reg::DISPATCH_INDIRECT::NUM_GROUPS_LOC);
            for axis in 0..3 {
                let Some(register) = lifter.user_sgpr_at(place + axis, sgpr) else { continue };
                let count = self.dimension(lifter.b, axis);
                lifter.set(register, count);
            }
        }
        let mut pass = |lifter: &mut Lifter<'_, '_>, value| {
            lifter.set(Reg::sgpr(sgpr), value);
            sgpr += 1;
        };
        for (&group, enabled) in groups.iter().zip([rsrc2::TGID_X_EN, rsrc2::TGID_Y_EN, rsrc2::TGID_Z_EN]) {
            if lifter.job.flag(enabled) {
                pass(lifter, group);
            }
        }
        if lifter.job.flag(rsrc2::TG_SIZE_EN) {
            let word = group_size_word(lifter, threads.div_ceil(lifter.b.lanes), launched);
            pass(lifter, word);
        }
        if lifter.job.flag(rsrc2::SCRATCH_EN) {
            // Scratch is private memory on the host, so every wave's offset into it is 0.
            pass(lifter, Value::ZERO);
        }
        if lifter.isa.is_rdna() && lifter.b.lanes == 64 {
            let count = lifter.job.field(reg::COMPUTE_PGM_RSRC3::SHARED_VGPR_CNT);
            lifter.share_vgprs(count);
        }
        Ok(())
    }

    fn emit(&mut self, emitter: &mut Emitter<'_, '_>, value: Value) -> Result {
        let ends = emitter.boolean(emitter.function.arg(value, 0));
        emitter.return_if(ends);
        Ok(())
    }

    fn declare(&mut self, emitter: &mut Emitter<'_, '_>, main: Id) -> Result<HostStage> {
        let size = emitter.workgroup_size();
        emitter.spirv.entry_point(spv::ExecutionModel::GLCompute, main, "main");
        emitter.spirv.execution_mode(main, spv::ExecutionMode::LocalSize, &size);
        Ok(HostStage::Compute)
    }
}

/// The number of waves, the wave's number in bits 11:6 (on RDNA also 24:20), and bit 31 for the first wave.
fn group_size_word(lifter: &mut Lifter<'_, '_>, most_waves: u32, threads: Value) -> Value {
    let (lanes, b) = (lifter.b.lanes, &mut *lifter.b);
    let wave = if most_waves == 1 { Value::ZERO } else { b.op(Op::WaveId, &[]) };
    let wave = b.bounded(wave, most_waves.next_power_of_two() - 1);
    let (first, rounded_up) = (b.eq(wave, 0), b.add(threads, lanes - 1));
    let (mark, waves) = (b.select(first, 1 << 31, 0), b.udiv(rounded_up, lanes));
    let mut word = b.or(mark, waves);
    for shift in [6, 20].into_iter().take(1 + usize::from(lifter.isa.is_rdna())) {
        let field = b.shl(wave, shift);
        word = b.or(word, field);
    }
    word
}
