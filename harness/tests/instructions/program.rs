//! A dispatch that runs many instructions on the same inputs, and stores all that each leaves.

use emu_shader::isa::Op::*;
use emu_shader::isa::Operand::{self, Int, Literal, Sgpr, Vgpr};
use emu_shader::isa::{
    Buffer, Fields, Form, Inst, Isa, Op, Policy, ScalarMemory, Type, Vector, WaveSize, encode, sreg,
};
use gcn2vk_capture::{Capture, Command, Region};

use crate::cases::named;
use crate::values::{ACTIVE, CONDITION, OFFSETS, Record, place};

pub const VCC: Operand = Sgpr(sreg::VCC_LO);
pub const MASK_RESULT: Operand = Sgpr(16);
pub const SCALAR_RESULT: Operand = Sgpr(FIRST_SCALAR_RESULT);
pub const VECTOR_RESULT: u8 = 4;
/// The thread's record, and that of the first thread of its wave.
pub const VECTOR_INPUTS: u8 = 16;
pub const SCALAR_INPUTS: u8 = 32;
/// Round to nearest, f32 denormals flushed, others kept, DX10 clamp on and IEEE off.
pub const USUAL_MODE: u32 = 0x1c0;

const FIRST_SCALAR_RESULT: u8 = 20;
const NONE: Operand = Operand::None;
const EXEC: Operand = Sgpr(sreg::EXEC_LO);
const ALL_LANES: Operand = Sgpr(10);
const SOME_LANES: Operand = Sgpr(12);
const TEMPORARY: Operand = Sgpr(14);
/// Four results wait here to be stored together.
const STAGED: u8 = 8;
const CODE: u64 = 0x1_0000_0000;
const OUTPUT: u64 = 0x2_0000_0000;
const INPUT: u64 = 0x3_0000_0000;
/// The most that an instruction's offset reaches.
const OUTPUT_DWORDS: usize = 1024;

#[derive(Clone, Copy)]
pub struct Setting {
    pub isa: Isa,
    pub wave: WaveSize,
    /// The MODE register.
    pub mode: u32,
    /// In each workgroup: one, or a wave.
    pub threads: u32,
}

/// A dispatch of `code`, with the V#s of two buffers in `s[0:7]` and the workgroup's number in `s8`.
pub fn dispatch(setting: Setting, code: &[u32], groups: u32, buffers: [Vec<u8>; 2]) -> Capture {
    let Setting { isa, wave, mode, threads } = setting;
    let [output, input] = buffers;
    let memory = [(OUTPUT, output), (INPUT, input), (CODE, bytemuck::cast_slice(code).to_vec())];
    let raw = if isa.is_rdna() { 0x3101_6fac } else { 0x0002_7fac };
    let descriptors =
        memory[..2].iter().flat_map(|(address, bytes)| [0, (address >> 32) as u32, bytes.len() as u32, raw]);
    let vgprs = if wave == WaveSize::W32 { 5 } else { 11 };
    let rsrc1 = vgprs | 12 << 6 | (mode & 0xff) << 12 | (mode >> 8 & 1) << 21 | (mode >> 9) << 23;
    let launch =
        [(0x2e07, threads), (0x2e08, 1), (0x2e09, 1), (0x2e0c, (CODE >> 8) as u32), (0x2e12, rsrc1), (0x2e13, 0x90)];
    Capture {
        isa,
        origin: "instruction test".into(),
        registers: launch.into_iter().chain((0x2e40..).zip(descriptors)).collect(),
        command: Command::Dispatch {
            groups: [groups, 1, 1],
            initiator: 0x45 | u32::from(wave == WaveSize::W32) << 15,
            indirect: None,
        },
        memory: memory.map(|(address, bytes)| Region { address, bytes }).into(),
        images: Vec::new(),
        expect: Vec::new(),
    }
}

pub struct Program {
    pub setting: Setting,
    code: Vec<u32>,
    /// For each dword of a thread's output, the instruction that made it and the type that starts there.
    pub results: Vec<(Inst, Type)>,
}

impl Program {
    pub fn new(setting: Setting) -> Self {
        let mut program = Self { setting, code: Vec::new(), results: Vec::new() };
        program.scalar(s_lshl_b32, TEMPORARY, &[Sgpr(8), Int(setting.threads.ilog2() as i8)]);
        program.vector(v_or_b32, Vgpr(1), &[TEMPORARY, Vgpr(0)]);
        program.vector(v_lshlrev_b32, Vgpr(2), &[Int(12), Vgpr(1)]);
        program.vector(v_lshlrev_b32, Vgpr(1), &[Int(7), Vgpr(1)]);
        program.scalar(s_lshl_b32, TEMPORARY, &[TEMPORARY, Int(7)]);
        for first in (0..32).step_by(4) {
            program.buffer(
                buffer_load_dwordx4,
                Vgpr(VECTOR_INPUTS + first),
                [Vgpr(1), Sgpr(4), Int(0), NONE],
                first.into(),
            );
            let fields = Fields::ScalarMemory(ScalarMemory { offset: 0, policy: Policy::default() });
            program.push(Inst::new(s_buffer_load_dwordx4, Sgpr(SCALAR_INPUTS + first), &[Sgpr(4), TEMPORARY], fields));
            program.scalar(s_add_u32, TEMPORARY, &[TEMPORARY, Int(16)]);
        }
        program.scalar(s_waitcnt, NONE, &[]);
        program.move_mask(ALL_LANES, EXEC);
        program.vector(v_cmp_ne_u32, SOME_LANES, &[Int(0), Vgpr(VECTOR_INPUTS + ACTIVE)]);
        program
    }

    pub fn push(&mut self, inst: Inst) {
        self.code.extend(encode(self.setting.isa, self.setting.wave, &inst).unwrap());
    }

    fn scalar(&mut self, op: Op, dst: Operand, sources: &[Operand]) {
        self.push(Inst::new(op, dst, sources, Fields::Scalar));
    }

    pub fn vector(&mut self, op: Op, dst: Operand, sources: &[Operand]) {
        self.push(Inst::new(op, dst, sources, Fields::Vector(Vector { form: Form::Long, ..Vector::default() })));
    }

    fn buffer(&mut self, op: Op, dst: Operand, sources: [Operand; 4], dword: u16) {
        let fields = Fields::Buffer(Buffer { offset: 4 * dword, offen: true, ..Buffer::default() });
        self.push(Inst::new(op, dst, &sources, fields));
    }

    fn move_mask(&mut self, dst: Operand, source: Operand) {
        self.scalar(if self.setting.wave == WaveSize::W32 { s_mov_b32 } else { s_mov_b64 }, dst, &[source]);
    }

    /// Adds a dword to the output: a register, or the lane's bit of a mask.
    fn keep(&mut self, inst: Inst, ty: Type, source: Operand) {
        let staged = Vgpr(STAGED + (self.results.len() % 4) as u8);
        match ty {
            Type::Mask => self.vector(v_cndmask_b32, staged, &[Int(0), Int(1), source]),
            _ => self.vector(v_mov_b32, staged, &[source]),
        }
        self.results.push((inst, ty));
        if self.results.len().is_multiple_of(4) {
            self.buffer(
                buffer_store_dwordx4,
                NONE,
                [Vgpr(2), Sgpr(0), Int(0), Vgpr(STAGED)],
                self.results.len() as u16 - 4,
            );
        }
    }

    /// Runs an instruction in some of the lanes, on a destination that holds the third operand of its type.
    pub fn add(&mut self, inst: Inst) {
        let (op, wave) = (inst.op, self.setting.wave);
        let (signature, is_scalar) = (op.signature(), op.name().starts_with('s'));
        let dwords = match signature.dst {
            Type::Mask => 0,
            _ if named(op, &["movrel", "swap"]) => 4,
            ty => ty.dwords(wave),
        };
        let result = |index| {
            if inst.dst == SCALAR_RESULT { Sgpr(FIRST_SCALAR_RESULT + index) } else { Vgpr(VECTOR_RESULT + index) }
        };
        for index in 0..dwords {
            let old = place(signature.dst, 2) + index;
            match result(index) {
                register @ Sgpr(_) => self.scalar(s_mov_b32, register, &[Sgpr(SCALAR_INPUTS + old)]),
                register => self.vector(v_mov_b32, register, &[Vgpr(VECTOR_INPUTS + old)]),
            }
        }
        if named(op, &["rel"]) {
            let literal = if named(op, &["_2_", "swap"]) {
                0x3_0003
            } else {
                0x83 & !u32::from(dwords > 0 && signature.dst == Type::B64)
            };
            let offsets = [Sgpr(SCALAR_INPUTS + OFFSETS), Literal];
            self.push(Inst { literal, ..Inst::new(s_and_b32, Sgpr(sreg::M0), &offsets, Fields::Scalar) });
        }
        if is_scalar {
            self.scalar(s_bitcmp1_b32, NONE, &[Sgpr(SCALAR_INPUTS + CONDITION), Int(0)]);
        } else if signature.src.contains(&Type::Mask) {
            self.vector(v_cmp_ne_u32, VCC, &[Int(0), Vgpr(VECTOR_INPUTS + CONDITION)]);
        }
        self.move_mask(EXEC, SOME_LANES);
        self.push(inst);
        self.move_mask(TEMPORARY, EXEC);
        self.move_mask(EXEC, ALL_LANES);
        for index in 0..dwords {
            self.keep(inst, if index == 0 { signature.dst } else { Type::None }, result(index));
        }
        let masks =
            [(signature.dst == Type::Mask, inst.dst), (true, inst.sdst), (named(op, &["cmpx", "exec"]), TEMPORARY)];
        for (_, mask) in masks.into_iter().filter(|&(written, mask)| written && mask != NONE) {
            self.keep(inst, Type::Mask, mask);
        }
        if is_scalar {
            self.keep(inst, Type::B32, Operand::Scc);
        }
    }

    pub fn capture(&mut self, records: &[Record]) -> Capture {
        while !self.results.len().is_multiple_of(4) {
            self.keep(Inst::new(s_nop, NONE, &[], Fields::Scalar), Type::B32, Int(0));
        }
        self.scalar(s_endpgm, NONE, &[]);
        let buffers = [vec![0; 4 * OUTPUT_DWORDS * records.len()], bytemuck::cast_slice(records).to_vec()];
        dispatch(self.setting, &self.code, records.len() as u32 / self.setting.threads, buffers)
    }

    /// The results of each thread.
    pub fn outputs(&self, memory: &[Region]) -> Vec<Vec<u32>> {
        let output = memory.iter().find(|region| region.address == OUTPUT).unwrap();
        let dwords =
            |bytes: &[u8]| bytes.chunks(4).take(self.results.len()).map(bytemuck::pod_read_unaligned).collect();
        output.bytes.chunks(4 * OUTPUT_DWORDS).map(dwords).collect()
    }
}
