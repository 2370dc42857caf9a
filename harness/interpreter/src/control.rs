//! Scalar instructions that steer the wave or set its state, and those that only concern timing.

use emu_isa::{Inst, Op, Operand, Type, sreg};

use crate::float::Mode;
use crate::{Fault, Wave, field, ones};

/// What a wave does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    AtBarrier,
    Ended,
}

const HW_REG_MODE: u32 = 1;
const HW_REG_STATUS: u32 = 2;
const HW_REG_SH_MEM_BASES: u32 = 15;
/// Where MODE keeps the depth of the fork stack.
const STACK_SHIFT: u32 = 29;

/// Executes `inst` if it is one of these. The program counter is already past it.
pub fn execute(wave: &mut Wave, inst: &Inst) -> Result<Option<Status>, Fault> {
    use Op::*;
    let next = wave.pc;
    let target = next.wrapping_add_signed(4 * i64::from(inst.literal as i16));
    let wide = |wave: &Wave, index: usize| Ok::<_, Fault>(wave.read(inst, inst.src[index], Type::B64, 0)? as u64);
    let branch = |wave: &mut Wave, taken: bool| wave.pc = if taken { target } else { next };
    match inst.op {
        s_endpgm | s_endpgm_saved | s_endpgm_ordered_ps_done => return Ok(Some(Status::Ended)),
        s_barrier => return Ok(Some(Status::AtBarrier)),
        s_branch => branch(wave, true),
        s_cbranch_scc0 => branch(wave, !wave.scc),
        s_cbranch_scc1 => branch(wave, wave.scc),
        s_cbranch_vccz => branch(wave, wave.vcc() == 0),
        s_cbranch_vccnz => branch(wave, wave.vcc() != 0),
        s_cbranch_execz => branch(wave, wave.exec() == 0),
        s_cbranch_execnz => branch(wave, wave.exec() != 0),
        s_getpc_b64 | s_setpc_b64 | s_swappc_b64 | s_call_b64 => {
            wave.pc = match inst.op {
                s_getpc_b64 => next,
                s_call_b64 => target,
                _ => wide(wave, 0)? & ones(48) & !3,
            };
            wave.set_register(inst.dst, 2, 0, next.into());
        }
        s_cbranch_i_fork => fork(wave, wide(wave, 0)?, target),
        s_cbranch_g_fork => fork(wave, wide(wave, 0)?, wide(wave, 1)?),
        s_cbranch_join => join(wave, wave.read_scalar(inst, inst.src[0])?),
        s_subvector_loop_begin | s_subvector_loop_end => {
            let taken = subvector_loop(wave, inst);
            branch(wave, taken);
        }
        s_setvskip => {
            let (bits, index) = (wave.read_scalar(inst, inst.src[0])?, wave.read_scalar(inst, inst.src[1])?);
            wave.mode = wave.mode.with(Mode::VSKIP, field(bits, index & 31, 1) * Mode::VSKIP);
        }
        s_round_mode => wave.mode = wave.mode.with(Mode::ROUNDING, inst.literal),
        s_denorm_mode => wave.mode = wave.mode.with(Mode::DENORMALS, inst.literal << 4),
        s_getreg_b32 | s_setreg_b32 | s_setreg_imm32_b32 => hardware_register(wave, inst)?,
        // No debugger is attached, and without a trap handler a trap does nothing.
        s_cbranch_cdbgsys | s_cbranch_cdbguser | s_cbranch_cdbgsys_or_user | s_cbranch_cdbgsys_and_user | s_trap => {}
        s_nop | s_waitcnt | s_waitcnt_vscnt | s_waitcnt_vmcnt | s_waitcnt_expcnt | s_waitcnt_lgkmcnt
        | s_waitcnt_depctr | s_wait_idle | s_sleep | s_wakeup | s_setprio | s_clause | s_inst_prefetch
        | s_icache_inv | s_version | s_incperflevel | s_decperflevel | s_ttracedata | s_ttracedata_imm | s_sendmsg => {}
        _ => return Ok(None),
    }
    Ok(Some(Status::Running))
}

/// Runs the side with fewer lanes first, and pushes the other on the stack that begins at s0.
fn fork(wave: &mut Wave, condition: u64, target: u64) {
    let (pass, fail) = ((wave.exec() & condition, target), (wave.exec() & !condition, wave.pc));
    if fail.0 == 0 {
        wave.pc = target;
    } else if pass.0 != 0 {
        let (now, later) = if fail.0.count_ones() < pass.0.count_ones() { (fail, pass) } else { (pass, fail) };
        let entry = Operand::Sgpr(4 * (wave.mode.0 >> STACK_SHIFT) as u8);
        wave.set_register(entry, 4, 0, u128::from(later.1) << 64 | u128::from(later.0));
        wave.mode.0 = wave.mode.0.wrapping_add(1 << STACK_SHIFT);
        wave.set_exec(now.0);
        wave.pc = now.1;
    }
}

fn join(wave: &mut Wave, depth: u32) {
    if wave.mode.0 >> STACK_SHIFT != depth {
        wave.mode.0 = wave.mode.0.wrapping_sub(1 << STACK_SHIFT);
        let entry = 4 * (wave.mode.0 >> STACK_SHIFT) as u8;
        wave.pc = wave.pair(entry + 2);
        wave.set_exec(wave.pair(entry));
    }
}

/// Runs a loop body for each half of the wave. Returns whether the branch is taken.
fn subvector_loop(wave: &mut Wave, inst: &Inst) -> bool {
    let (low, high) = (wave.sgprs[usize::from(sreg::EXEC_LO)], wave.sgprs[usize::from(sreg::EXEC_HI)]);
    let saved = wave.dword(inst.dst, 0, 0);
    let (low, high, saved, taken) = match inst.op {
        Op::s_subvector_loop_begin if low | high == 0 => (0, 0, saved, true),
        Op::s_subvector_loop_begin if low == 0 => (0, high, 0, false),
        Op::s_subvector_loop_begin => (low, 0, high, false),
        _ if high != 0 => (saved, high, saved, false),
        _ if saved == 0 => (low, 0, 0, false),
        _ => (0, saved, low, true),
    };
    wave.set_exec(u64::from(high) << 32 | u64::from(low));
    wave.set_dword(inst.dst, 0, 0, saved);
    taken
}

fn hardware_register(wave: &mut Wave, inst: &Inst) -> Result<(), Fault> {
    let (selector, value) = (u32::from(inst.hwreg), wave.read_scalar(inst, inst.src[0])?);
    let (id, offset, size) = (field(selector, 0, 6), field(selector, 6, 5), field(selector, 11, 5) + 1);
    if inst.op == Op::s_getreg_b32 {
        let whole = match id {
            HW_REG_MODE => wave.mode.0,
            HW_REG_STATUS => u32::from(wave.scc) | u32::from(wave.exec() == 0) << 9 | u32::from(wave.vcc() == 0) << 10,
            HW_REG_SH_MEM_BASES => {
                (crate::memory::SHARED_APERTURE >> 32 | crate::memory::PRIVATE_APERTURE >> 48) as u32
            }
            _ => wave.hardware[id as usize],
        };
        wave.set_dword(inst.dst, 0, 0, field(whole, offset, size));
    } else {
        let register = if id == HW_REG_MODE { &mut wave.mode.0 } else { &mut wave.hardware[id as usize] };
        let mask = (ones(size) << offset) as u32;
        *register = *register & !mask | value << offset & mask;
    }
    Ok(())
}
