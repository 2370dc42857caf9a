//! Compute shaders written instruction by instruction.

use emu_shader::isa::Operand::{Int, Literal, Sgpr, Vgpr};
use emu_shader::isa::{
    Buffer, Ds, Fields, Inst, Isa, Op, Operand, Policy, ScalarMemory, Vector, WaveSize, encode, sreg,
};
use emu_shader::{Error, Host, Options, Part, Shader, Translator};
use gcn2vk::translation::GuestState;
use gcn2vk_capture::{Capture, Command, Region};

const CODE: u64 = 0x1_0000_0000;
const TABLE: u64 = 0x2_0000_0000;
const DATA: u64 = 0x3_0000_0000;
const RAW_DWORDS: u32 = 0x0002_7fac;

/// The V# of the results, the address of the table, and the workgroup's number.
pub const OUTPUT: Operand = Sgpr(0);
pub const POINTER: Operand = Sgpr(4);
pub const GROUP: Operand = Sgpr(6);
/// The lane's offset in bytes, and the value that is stored at the end.
pub const OFFSET: Operand = Vgpr(1);
pub const SUM: Operand = Vgpr(2);
pub const VCC: Operand = Sgpr(sreg::VCC_LO);
pub const EXEC: Operand = Sgpr(sreg::EXEC_LO);

/// A gfx7 program and its table of descriptors and constants.
pub struct Program {
    pub words: Vec<u32>,
    pub table: Vec<u32>,
    pub instructions: usize,
    pub threads: u32,
}

impl Program {
    pub fn new() -> Self {
        let mut program = Self { words: Vec::new(), table: vec![0], instructions: 0, threads: 128 };
        program.scalar(Op::s_mov_b32, Sgpr(sreg::M0), &[Int(-1)], 0);
        program.vector(Op::v_lshlrev_b32, OFFSET, &[Int(2), Vgpr(0)], 0);
        program.buffer(Op::buffer_load_dword, SUM, OUTPUT, 0);
        program
    }

    pub fn push(&mut self, inst: Inst) {
        self.words.extend(encode(Isa::Gfx7, WaveSize::W64, &inst).unwrap());
        self.instructions += 1;
    }

    pub fn scalar(&mut self, op: Op, result: Operand, sources: &[Operand], literal: u32) {
        self.push(Inst { literal, ..Inst::new(op, result, sources, Fields::Scalar) });
    }

    pub fn control(&mut self, op: Op) {
        self.scalar(op, Operand::None, &[], 0);
    }

    pub fn vector(&mut self, op: Op, result: Operand, sources: &[Operand], literal: u32) {
        self.push(Inst { literal, ..Inst::new(op, result, sources, Fields::Vector(Vector::default())) });
    }

    /// A number that differs from one instruction to the next, so that nothing folds.
    pub fn fresh(&self) -> u32 {
        self.instructions as u32 + 100
    }

    /// Two instructions that change the sum.
    pub fn work(&mut self) {
        self.vector(Op::v_mul_u32_u24, Vgpr(3), &[Literal, SUM], self.fresh());
        self.vector(Op::v_xor_b32, SUM, &[Vgpr(3), SUM], 0);
    }

    pub fn compare_lanes(&mut self) {
        self.vector(Op::v_cmp_lt_u32, VCC, &[Literal, SUM], self.fresh());
    }

    pub fn compare_group(&mut self) {
        self.scalar(Op::s_cmp_eq_u32, Operand::None, &[GROUP, Literal], self.fresh());
    }

    pub fn buffer(&mut self, op: Op, data: Operand, descriptor: Operand, offset: u16) {
        let fields = Fields::Buffer(Buffer { offset, offen: true, ..Buffer::default() });
        self.push(match op {
            Op::buffer_load_dword => Inst::new(op, data, &[OFFSET, descriptor, Int(0)], fields),
            _ => Inst::new(op, Operand::None, &[OFFSET, descriptor, Int(0), data], fields),
        });
    }

    pub fn lds(&mut self, op: Op, result: Operand, sources: &[Operand], offset: u16) {
        self.push(Inst::new(op, result, sources, Fields::Ds(Ds { offset, gds: false })));
    }

    /// Adds dwords to the table, and loads them.
    pub fn load(&mut self, op: Op, result: Operand, dwords: &[u32]) {
        let fields = ScalarMemory { offset: 4 * self.table.len() as i64, policy: Policy::default() };
        self.table.extend(dwords);
        self.push(Inst::new(op, result, &[POINTER], Fields::ScalarMemory(fields)));
    }

    pub fn load_new_buffer(&mut self, result: Operand) {
        self.load(Op::s_load_dwordx4, result, &[self.fresh() << 12, (DATA >> 32) as u32, 4096, RAW_DWORDS]);
    }

    /// Loads the T# of a 2D image of bytes.
    pub fn load_new_image(&mut self, result: Operand) {
        self.load(
            Op::s_load_dwordx8,
            result,
            &[self.fresh() << 8, 10 << 20, 15 << 14 | 15, 9 << 28 | 0xfac, 0, 0, 0, 0],
        );
    }

    /// A branch whose target [`Self::aim`] or [`Self::land`] gives later.
    pub fn branch(&mut self, op: Op) -> usize {
        self.control(op);
        self.words.len() - 1
    }

    pub fn aim(&mut self, branch: usize, target: usize) {
        self.words[branch] |= u32::from(i16::try_from(target as isize - branch as isize - 1).unwrap() as u16);
    }

    pub fn land(&mut self, branch: usize) {
        self.aim(branch, self.words.len());
    }

    pub fn branch_back(&mut self, op: Op, target: usize) {
        let branch = self.branch(op);
        self.aim(branch, target);
    }

    /// Puts an address in s[8:9]: that of the dword which [`Self::land_far`] gives later.
    pub fn far_address(&mut self) -> usize {
        self.scalar(Op::s_getpc_b64, Sgpr(8), &[], 0);
        self.scalar(Op::s_add_u32, Sgpr(8), &[Sgpr(8), Literal], 0x1000);
        let literal = self.words.len() - 1;
        self.scalar(Op::s_addc_u32, Sgpr(9), &[Sgpr(9), Int(0)], 0);
        literal
    }

    pub fn land_far(&mut self, literal: usize) {
        self.words[literal] = 4 * (self.words.len() - literal + 1) as u32;
    }

    pub fn jump(&mut self, address: Operand) {
        self.scalar(Op::s_setpc_b64, Operand::None, &[address], 0);
    }

    /// Runs `body` in the lanes that pass a compare.
    pub fn masked(&mut self, saved: Operand, body: impl FnOnce(&mut Self)) {
        self.compare_lanes();
        self.scalar(Op::s_and_saveexec_b64, saved, &[VCC], 0);
        let skip = self.branch(Op::s_cbranch_execz);
        body(self);
        self.land(skip);
        self.scalar(Op::s_or_b64, EXEC, &[EXEC, saved], 0);
    }

    /// Runs `body` until every lane has failed a compare.
    pub fn masked_loop(&mut self, saved: Operand, body: impl FnOnce(&mut Self)) {
        self.scalar(Op::s_mov_b64, saved, &[EXEC], 0);
        let top = self.words.len();
        body(self);
        self.compare_lanes();
        self.scalar(Op::s_and_b64, EXEC, &[EXEC, VCC], 0);
        self.branch_back(Op::s_cbranch_execnz, top);
        self.scalar(Op::s_mov_b64, EXEC, &[saved], 0);
    }

    pub fn end(&mut self) {
        self.buffer(Op::buffer_store_dword, SUM, OUTPUT, 0);
        self.control(Op::s_endpgm);
    }

    /// The dispatch of the program, which ends after its last instruction.
    pub fn capture(mut self) -> Capture {
        self.end();
        let user_data = [0, (DATA >> 32) as u32, 4096, RAW_DWORDS, 0, (TABLE >> 32) as u32];
        let registers = [
            (0x2e07, self.threads),               // COMPUTE_NUM_THREAD_X
            (0x2e0c, (CODE >> 8) as u32),         // COMPUTE_PGM_LO
            (0x2e12, 0x002c_033f),                // COMPUTE_PGM_RSRC1: all registers
            (0x2e13, 32 << 15 | 1 << 7 | 6 << 1), // COMPUTE_PGM_RSRC2: 16 KiB of LDS, and the group's x
        ];
        let data = Vec::from_iter((0..2048).map(|index: u32| index.wrapping_mul(0x9e37_79b9) >> (index % 24)));
        let memory = [(CODE, self.words), (TABLE, self.table), (DATA, data)]
            .map(|(address, words)| Region { address, bytes: bytemuck::cast_slice(&words).to_vec() });
        Capture {
            isa: Isa::Gfx7,
            origin: String::new(),
            registers: registers.into_iter().chain((0x2e40..).zip(user_data)).collect(),
            command: Command::Dispatch { groups: [1; 3], initiator: 0x45, indirect: None },
            memory: memory.into(),
            images: Vec::new(),
            expect: Vec::new(),
        }
    }

    pub fn state(self) -> GuestState {
        GuestState::new(&self.capture())
    }
}

pub fn translate(state: &GuestState) -> Result<Shader, Error> {
    Translator::new().translate(Part::Compute, &state.guest(), &Host::desktop(32), &Options::default())
}
