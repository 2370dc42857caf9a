//! Barriers. The guest's do not wait for waves that have ended, but a host's may: such waves keep answering them.

use emu_spirv::Id;
use emu_spirv::spv::{self, MemorySemantics, Scope, StorageClass};

use super::Emitter;
use crate::ir::{Class, barrier};

/// The barriers that this wave has met, and the most that any wave has met while it ran.
#[derive(Clone, Copy)]
pub(super) struct Counts {
    own: Id,
    most: Id,
}

impl Emitter<'_, '_> {
    pub(super) fn barrier(&mut self, orders: u32) {
        if let Some(counts) = self.barrier_counts.filter(|_| orders & barrier::SUBGROUP == 0) {
            let (count, [scope, relaxed]) = (self.count_barrier(counts), self.relaxed_in_group());
            self.op(spv::Op::AtomicUMax, Class::U, &[counts.most, scope, relaxed, count]);
        }
        let shared = self.next_barrier_orders();
        self.control_barrier(orders, shared);
    }

    /// `shared` says which of buffers and images have anything to order.
    fn control_barrier(&mut self, orders: u32, shared: MemorySemantics) {
        if self.program.stage == emu_guest::Stage::Hs {
            // A control shader's barrier orders its outputs without being asked to.
            let operands = [Scope::Workgroup as u32, Scope::Invocation as u32, 0].map(|it| self.spirv.const_u32(it));
            return self.spirv.op_void(spv::Op::ControlBarrier, &operands);
        }
        let mut semantics = MemorySemantics::ACQUIRE_RELEASE;
        semantics.set(MemorySemantics::WORKGROUP_MEMORY, orders & barrier::LDS != 0);
        semantics.set(MemorySemantics::UNIFORM_MEMORY, self.lds_is_in_buffer());
        if orders & barrier::GLOBAL != 0 {
            semantics |= shared;
        }
        let scope = if orders & barrier::SUBGROUP != 0 { Scope::Subgroup } else { Scope::Workgroup };
        let operands = [scope as u32, scope as u32, semantics.bits()].map(|number| self.spirv.const_u32(number));
        if scope == Scope::Subgroup && !self.job.host.subgroup_barriers {
            self.spirv.op_void(spv::Op::MemoryBarrier, &operands[1..]);
        } else {
            self.spirv.op_void(spv::Op::ControlBarrier, &operands);
        }
    }

    fn relaxed_in_group(&mut self) -> [Id; 2] {
        [Scope::Workgroup as u32, 0].map(|number| self.spirv.const_u32(number))
    }

    fn count_barrier(&mut self, counts: Counts) -> Id {
        let operands = [self.op(spv::Op::Load, Class::U, &[counts.own]), self.spirv.const_u32(1)];
        let count = self.op(spv::Op::IAdd, Class::U, &operands);
        self.spirv.op_void(spv::Op::Store, &[counts.own, count]);
        count
    }

    pub(super) fn start_counting_barriers(&mut self) {
        if self.waves.may_end_early {
            let (uint, zero, [scope, relaxed]) = (self.spirv.u32(), self.spirv.const_u32(0), self.relaxed_in_group());
            let counts =
                Counts { own: self.spirv.local_with(zero), most: self.spirv.global(StorageClass::Workgroup, uint) };
            self.spirv.op_void(spv::Op::AtomicStore, &[counts.most, scope, relaxed, zero]);
            self.control_barrier(barrier::LDS, MemorySemantics::empty());
            self.barrier_counts = Some(counts);
        }
    }

    /// Meets the others until there is a barrier that no running wave came to, which all then see alike.
    pub(super) fn answer_remaining_barriers(&mut self) {
        let Some(counts) = self.barrier_counts else { return };
        let [header, body, done] = [(); 3].map(|()| self.spirv.id());
        self.spirv.op_void(spv::Op::Branch, &[header]);
        self.spirv.label(header);
        self.spirv.op_void(spv::Op::LoopMerge, &[done, body, 0]);
        self.spirv.op_void(spv::Op::Branch, &[body]);
        self.spirv.label(body);
        let (count, [scope, relaxed]) = (self.count_barrier(counts), self.relaxed_in_group());
        self.control_barrier(barrier::LDS | barrier::GLOBAL, self.barrier_orders(0));
        let most = self.op(spv::Op::AtomicLoad, Class::U, &[counts.most, scope, relaxed]);
        let all_ended = self.op(spv::Op::ULessThan, Class::B, &[most, count]);
        self.spirv.op_void(spv::Op::BranchConditional, &[all_ended, done, header]);
        self.spirv.label(done);
    }
}
