//! The compute stage.

use emu_guest::reg::{self, COMPUTE_PGM_RSRC2 as rsrc2};
use emu_spirv::{Id, spv};

use super::{Abi, Shape};
use crate::HostStage;
use crate::emit::Emitter;
use crate::error::{Result, past_limit, unsupported};
use crate::ir::{Op, Value};
use crate::job::Job;
use crate::lift::{Lifter, Reg};

/// The most that the hardware launches in one workgroup.
const MOST_THREADS: u32 = 1024;

pub(super) struct Compute {
    size: [u32; 3],
}

impl Compute {
    pub fn new(job: &mut Job<'_>) -> Self {
        Self { size: [0, 1, 2].map(|axis| job.field(reg::COMPUTE_NUM_THREAD_X::NUM_THREAD_FULL.plus(axis)).max(1)) }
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
        } else if lifter.job.flag(reg::COMPUTE_DISPATCH_INITIATOR::PARTIAL_TG_EN) {
            return Err(unsupported("a dispatch with partial workgroups"));
        }
        let mut sgpr = lifter.load_user_data();
        let mut pass = |lifter: &mut Lifter<'_, '_>, value| {
            lifter.set(Reg::sgpr(sgpr), value);
            sgpr += 1;
        };
        for (axis, enabled) in (0..).zip([rsrc2::TGID_X_EN, rsrc2::TGID_Y_EN, rsrc2::TGID_Z_EN]) {
            if lifter.job.flag(enabled) {
                let group = lifter.b.op_with(Op::GroupId, axis, &[]);
                pass(lifter, group);
            }
        }
        if lifter.job.flag(rsrc2::TG_SIZE_EN) {
            let word = group_size_word(lifter, threads.div_ceil(lifter.b.lanes));
            pass(lifter, word);
        }
        if lifter.job.flag(rsrc2::SCRATCH_EN) {
            // Scratch is private memory on the host, so every wave's offset into it is 0.
            pass(lifter, Value::ZERO);
        }
        for axis in 0..=lifter.job.field(rsrc2::TIDIG_COMP_CNT).min(2) {
            // Lanes past the end of the workgroup count on along the last axis.
            let most = if threads % lifter.b.lanes == 0 { self.size[axis as usize] } else { MOST_THREADS };
            let id = match self.size[axis as usize] {
                1 => Value::ZERO,
                _ => lifter.b.op_with(Op::ThreadId, axis, &[]),
            };
            let id = lifter.b.bounded(id, most.next_power_of_two() - 1);
            lifter.set(Reg::vgpr(axis), id);
        }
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
fn group_size_word(lifter: &mut Lifter<'_, '_>, waves: u32) -> Value {
    let b = &mut *lifter.b;
    let wave = if waves == 1 { Value::ZERO } else { b.op(Op::WaveId, &[]) };
    let wave = b.bounded(wave, waves.next_power_of_two() - 1);
    let first = b.eq(wave, 0);
    let mut word = b.select(first, waves | 1 << 31, waves);
    for shift in [6, 20].into_iter().take(1 + usize::from(lifter.isa.is_rdna())) {
        let field = b.shl(wave, shift);
        word = b.or(word, field);
    }
    word
}
