//! Rewrites a dispatch so that each thread logs the result of every instruction.
//!
//! An instruction is replaced by a branch to a copy of it behind the code, which logs and branches back. Every address
//! that the program computes stays right. The added code changes neither SCC, VCC nor EXEC.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use emu_guest::reg;
use emu_shader::isa::Op::{self, *};
use emu_shader::isa::Operand::{self, Int, Literal, Sgpr, Vgpr};
use emu_shader::isa::{Buffer, Fields, Form, Inst, Isa, Policy, Type, Vector, WaveSize, encode, sreg};
use gcn2vk_capture::{Capture, Command, Region};

use super::Survey;

/// The VGPR with the offset in the log of the thread's next entry.
pub const CURSOR: u8 = 255;
/// The last offset that the thread may write, should it run longer than it ought to.
const LIMIT: Operand = Vgpr(254);
const VALUE: u8 = 253;
/// Four trap registers, for the V# of the log.
const LOG: u8 = sreg::TTMP0 + 8;
const MAX_LOG_BYTES: u64 = 1 << 30;

/// A store of one dword of a result.
pub struct Site {
    pub offset: i64,
    pub inst: Inst,
    pub dword: u8,
    /// The VGPR that is stored.
    pub value: u8,
}

/// A dispatch that logs.
pub struct Probed {
    pub capture: Capture,
    /// The guest address of the log.
    pub log: u64,
    /// Each thread's share of it.
    pub record_bytes: u32,
    /// By the offset of the store.
    pub sites: HashMap<i64, Site>,
}

/// The registers that an instruction writes, and whether each is a mask.
pub fn results(inst: &Inst, isa: Isa, wave: WaveSize, scalars: bool) -> Vec<(Operand, bool)> {
    let (signature, dwords) = (inst.op.signature(), 0..inst.widths(isa, wave).dst);
    let depends_on_place = inst.branch_target(0).is_some() || matches!(inst.op, s_getpc_b64 | s_swappc_b64);
    let mut found = match inst.dst {
        _ if inst.op.comparison().is_some_and(|comparison| comparison.writes_exec) => vec![(Sgpr(sreg::EXEC_LO), true)],
        Sgpr(_) if signature.dst == Type::Mask => vec![(inst.dst, true)],
        Vgpr(first) => dwords.map(|index| (Vgpr(first + index), false)).collect(),
        Sgpr(first) if scalars && !depends_on_place => dwords.map(|index| (Sgpr(first + index), false)).collect(),
        _ => Vec::new(),
    };
    if matches!(inst.sdst, Sgpr(_)) {
        found.push((inst.sdst, true));
    }
    found
}

/// The code region, as it grows.
struct Code {
    isa: Isa,
    wave: WaveSize,
    bytes: Vec<u8>,
}

impl Code {
    fn push(&mut self, inst: &Inst) -> Result<()> {
        self.bytes.extend(encode(self.isa, self.wave, inst)?.iter().flat_map(|word| word.to_le_bytes()));
        Ok(())
    }

    fn scalar(&mut self, op: Op, dst: u8, sources: &[Operand], literal: u32) -> Result<()> {
        self.push(&Inst { literal, ..Inst::new(op, Sgpr(dst), sources, Fields::Scalar) })
    }

    fn vector(&mut self, op: Op, dst: Operand, sources: &[Operand]) -> Result<()> {
        self.push(&Inst::new(op, dst, sources, Fields::Vector(Vector { form: Form::Long, ..Vector::default() })))
    }

    /// Writes a branch at one position to another.
    fn branch(&mut self, from: usize, to: usize) -> Result<()> {
        let distance = i16::try_from((to as i64 - from as i64) / 4 - 1).ok();
        let literal =
            u32::from(distance.context("the shader is too long for its log to be within a branch's reach")? as u16);
        let word =
            encode(self.isa, self.wave, &Inst { literal, ..Inst::new(s_branch, Operand::None, &[], Fields::Scalar) })?
                [0];
        self.bytes.resize(self.bytes.len().max(from + 4), 0);
        self.bytes[from..from + 4].copy_from_slice(&word.to_le_bytes());
        Ok(())
    }

    /// Stores a result, and returns the position of the store and the VGPR that it reads.
    fn log(&mut self, register: Operand, is_mask: bool) -> Result<(usize, u8)> {
        let value = if let Vgpr(index) = register { index } else { VALUE };
        if is_mask {
            self.vector(v_cndmask_b32, Vgpr(VALUE), &[Int(0), Int(1), register])?;
        } else if value == VALUE {
            self.vector(v_mov_b32, Vgpr(VALUE), &[register])?;
        }
        let (position, policy) = (self.bytes.len(), Policy::default());
        let fields =
            Buffer { offset: 0, idxen: false, offen: true, addr64: false, lds: false, tfe: false, format: 0, policy };
        let sources = [Vgpr(CURSOR), Sgpr(LOG), Int(0), Vgpr(value)];
        self.push(&Inst::new(buffer_store_dword, Operand::None, &sources, Fields::Buffer(fields)))?;
        self.vector(v_mad_u32_u24, Vgpr(CURSOR), &[Int(1), Int(4), Vgpr(CURSOR)])?;
        self.vector(v_min_u32, Vgpr(CURSOR), &[Vgpr(CURSOR), LIMIT])?;
        Ok((position, value))
    }

    /// Points the cursor at the thread's record. `ids` are the six registers that number it, with their ranges.
    fn open_log(&mut self, ids: [(Operand, u32); 6], record_bytes: u32, descriptor: [u32; 4]) -> Result<()> {
        // Every lane is given a cursor, in case the program switches on those that were not launched.
        let exec = Sgpr(sreg::EXEC_LO);
        let (save, mov) =
            if self.wave == WaveSize::W32 { (s_or_saveexec_b32, s_mov_b32) } else { (s_or_saveexec_b64, s_mov_b64) };
        self.scalar(save, LOG, &[Int(-1)], 0)?;
        self.vector(v_mov_b32, Vgpr(CURSOR), &[Int(0)])?;
        self.vector(v_mov_b32, LIMIT, &[Int(0)])?;
        self.push(&Inst::new(mov, exec, &[Sgpr(LOG)], Fields::Scalar))?;
        for (id, range) in ids {
            self.scalar(s_mov_b32, LOG, &[Literal], range)?;
            self.vector(v_mov_b32, Vgpr(VALUE), &[id])?;
            self.vector(v_mad_u32_u24, Vgpr(CURSOR), &[Vgpr(CURSOR), Sgpr(LOG), Vgpr(VALUE)])?;
        }
        self.scalar(s_mov_b32, LOG, &[Literal], record_bytes)?;
        self.vector(v_mad_u32_u24, Vgpr(CURSOR), &[Vgpr(CURSOR), Sgpr(LOG), Sgpr(LOG)])?;
        self.scalar(s_mov_b32, LOG, &[Literal], record_bytes - 4)?;
        self.vector(v_mad_u32_u24, LIMIT, &[Int(1), Sgpr(LOG), Vgpr(CURSOR)])?;
        (LOG..).zip(descriptor).try_for_each(|(register, word)| self.scalar(s_mov_b32, register, &[Literal], word))
    }
}

impl Probed {
    pub fn new(original: &Capture, scalars: bool) -> Result<Self> {
        let survey = Survey::new(original, scalars)?;
        let Command::Dispatch { initiator, .. } = original.command else { bail!("the capture is a draw") };
        let groups = original.dimensions();
        ensure!(!survey.code.is_empty(), "the dispatch has no workgroups");
        ensure!(survey.highest_vgpr < VALUE - 4, "the shader leaves no VGPRs free for a log");
        ensure!(
            !survey.repeats_entry,
            "the shader's first instruction is in a loop, which leaves no place to open a log"
        );
        let mut capture = original.clone();
        let threads = [0, 1, 2].map(|axis| (capture.register(reg::COMPUTE_NUM_THREAD_X + axis) & 0xffff).max(1));
        let record_bytes = 4 * (survey.longest_log + 1);
        let thread_count = threads.iter().chain(&groups).fold(1u64, |count, &side| count.saturating_mul(side.into()));
        let log_bytes = thread_count.saturating_add(1).saturating_mul(record_bytes);
        ensure!(
            log_bytes <= MAX_LOG_BYTES && thread_count.max(record_bytes) < 1 << 24,
            "a log of {thread_count} threads would take {log_bytes} bytes, which is too much; dispatch fewer workgroups"
        );

        let entry = u64::from(capture.register(reg::COMPUTE_PGM_HI) & 0xff) << 40
            | u64::from(capture.register(reg::COMPUTE_PGM_LO)) << 8;
        let end = capture.memory.iter().map(|region| region.address + region.bytes.len() as u64).max().unwrap_or(0);
        let log = (end + (1 << 20)).next_multiple_of(1 << 20);
        let region = capture.memory.iter_mut().find(|region| region.range(entry, 4).is_some()).context("no code")?;
        let start = (entry - region.address) as i64;
        let wave = if original.isa.is_rdna() && initiator >> 15 & 1 != 0 { WaveSize::W32 } else { WaveSize::W64 };
        let mut code = Code { isa: original.isa, wave, bytes: std::mem::take(&mut region.bytes) };
        let length = code.bytes.len().next_multiple_of(4);
        code.bytes.resize(length, 0);
        let unchanged = code.bytes.clone();

        // All three ids of the workgroup are switched on, and then those that the program asked for are moved down.
        let rsrc2 = original.register(reg::COMPUTE_PGM_RSRC2);
        let first_id = (rsrc2 >> 1 & 31).min(16) as u8;
        let group_id = |axis: u8| (Sgpr(first_id + axis), groups[usize::from(axis)]);
        let thread_id = |axis: u8| (Vgpr(axis), threads[usize::from(axis)]);
        let raw_dwords = if original.isa.is_rdna() { 0x3101_6fac } else { 0x0002_7fac };
        let ids = [group_id(2), group_id(1), group_id(0), thread_id(2), thread_id(1), thread_id(0)];
        code.open_log(ids, record_bytes as u32, [log as u32, (log >> 32) as u32, log_bytes as u32, raw_dwords])?;
        let supplied = [7, 8, 9, 10, 0].into_iter().filter(|bit| (rsrc2 | 7 << 7) >> bit & 1 != 0).zip(first_id..);
        for ((_, from), to) in supplied.filter(|(bit, _)| rsrc2 >> bit & 1 != 0).zip(first_id..) {
            code.scalar(s_mov_b32, to, &[Sgpr(from)], 0)?;
        }

        // The added code falls through to the copy of the instruction at `resume`, if that is logged too.
        let (mut sites, mut resume) = (HashMap::new(), start as usize);
        for (&offset, inst) in &survey.code {
            let registers = results(inst, code.isa, wave, scalars);
            let position = (start + offset) as usize;
            let Some(words) = unchanged.get(position..).and_then(|rest| rest.get(..4 * usize::from(inst.len))) else {
                continue;
            };
            if offset < 0 || (registers.is_empty() && offset != 0) {
                continue;
            }
            if position != resume {
                code.branch(code.bytes.len(), resume)?;
            }
            code.branch(position, if offset == 0 { length } else { code.bytes.len() })?;
            resume = position + words.len();
            match inst.branch_target(position / 4) {
                _ if let (s_getpc_b64, Sgpr(low)) = (inst.op, inst.dst) => {
                    code.scalar(s_mov_b32, low, &[Literal], (entry + 4) as u32)?;
                    code.scalar(s_mov_b32, low + 1, &[Literal], (entry >> 32) as u32)?;
                }
                _ if matches!(inst.op, s_swappc_b64 | s_call_b64) => bail!("the shader begins with a call"),
                Some(target) if inst.op == s_branch => resume = 4 * target as usize,
                Some(_) => bail!("the shader begins with a conditional branch"),
                None => code.bytes.extend(words),
            }
            for (dword, (register, is_mask)) in (0..).zip(registers) {
                let (store, value) = code.log(register, is_mask)?;
                sites.insert(store as i64 - start, Site { offset, inst: *inst, dword, value });
            }
        }
        code.branch(code.bytes.len(), resume)?;
        region.bytes = code.bytes;
        capture.memory.push(Region { address: log, bytes: vec![0; log_bytes as usize] });
        capture.registers.insert(reg::COMPUTE_PGM_RSRC2, rsrc2 & !(3 << 11) | 2 << 11 | 7 << 7);
        capture.validate().context("there is no room behind the code for the instructions that log")?;
        Ok(Self { capture, log, record_bytes: record_bytes as u32, sites })
    }
}
