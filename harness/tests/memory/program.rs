//! A shader that runs some cases one after another, each with registers and a window of memory of its own.

use emu_shader::isa::Operand::{Int, Literal, Sgpr, Vgpr};
use emu_shader::isa::{
    Buffer, Ds, Fields, Inst, Isa, Op, Operand, Policy, ScalarMemory, Vector, WaveSize, encode, sreg,
};
use gcn2vk::emulator::{Emulator, Translation};
use gcn2vk_capture::{Capture, Command, Region};

pub const LANES: usize = 32;
pub const WINDOW_BYTES: usize = 8192;
pub const LDS_BYTES: u32 = 2048;
/// The registers of a case: two for its address, five for its data, its descriptor and its scalar offset.
pub const ADDRESS: Operand = Vgpr(4);
pub const DATA: Operand = Vgpr(8);
pub const DESCRIPTOR: Operand = Sgpr(12);
pub const SCALAR_OFFSET: Operand = Sgpr(10);
pub const SCALAR_DATA: Operand = Sgpr(16);

const CODE: u64 = 0x1_0000_0000;
const TABLE: u64 = 0x2_0010_0000;
const REGISTERS: u64 = 0x2_0020_0000;
/// The first window straddles a page of the page table, and a change of the address's high half.
pub const WINDOWS: u64 = 0x3_ffff_fc00;
/// The bytes of v4 to v15 in each lane, with padding.
const RECORD: usize = 64;

/// One instruction and what it starts from.
#[derive(Clone)]
pub struct Case {
    /// The last is the one under test.
    pub code: Vec<Inst>,
    /// v4 to v15 of each lane.
    pub registers: [[u32; 12]; LANES],
    /// Its address counts from the case's window.
    pub descriptor: [u32; 4],
    /// The descriptor is at a place that only the shader knows.
    pub chosen_on_gpu: bool,
    /// v4 and v5 are an address that counts from the case's window.
    pub has_pointer: bool,
    pub exec: u32,
    pub window: Vec<u8>,
}

impl Case {
    pub fn new(rng: &mut fastrand::Rng) -> Self {
        // Few distinct values, so that comparisons go both ways. None is a NaN, even in halves.
        let mut word =
            || [0, 1, 0x3f80_0000, 0x8000_0000, 0xc020_0000, rng.u32(..) & 0xbbff_bbff | 0x3000_0000][rng.usize(..6)];
        Self {
            code: Vec::new(),
            registers: std::array::from_fn(|_| std::array::from_fn(|_| word())),
            descriptor: [0; 4],
            window: (0..WINDOW_BYTES / 4).flat_map(|_| word().to_le_bytes()).collect(),
            chosen_on_gpu: rng.u32(..4) == 0,
            has_pointer: false,
            exec: rng.u32(..) | rng.u32(..),
        }
    }

    pub fn set_scalar(&mut self, register: Operand, number: u32) {
        self.code.push(move_scalar(register, number));
    }

    /// Clears the lowest bits of a VGPR, which tells the translator that they are clear.
    pub fn align(&mut self, register: Operand, bytes: u32) {
        self.code.push(vector(Op::v_and_b32, register, !(bytes - 1), register));
    }
}

pub fn move_scalar(register: Operand, literal: u32) -> Inst {
    Inst { literal, ..Inst::new(Op::s_mov_b32, register, &[Literal], Fields::Scalar) }
}

pub fn vector(op: Op, result: Operand, literal: u32, source: Operand) -> Inst {
    Inst { literal, ..Inst::new(op, result, &[Literal, source], Fields::Vector(Vector::default())) }
}

pub fn scalar_memory(op: Op, result: Operand, sources: &[Operand], offset: i64, glc: bool) -> Inst {
    Inst::new(
        op,
        result,
        sources,
        Fields::ScalarMemory(ScalarMemory { offset, policy: Policy { glc, ..Policy::default() } }),
    )
}

/// The last word of a V# of raw bytes.
pub fn raw_word(isa: Isa) -> u32 {
    if isa.is_rdna() { 0x3101_6fac } else { 0x0002_7fac }
}

/// Moves four VGPRs from or to the lane's record at `first`, through the V# in s[0:3].
fn exchange(stores: bool, register: u8, first: usize, offset: u16) -> [Inst; 2] {
    let fields = Fields::Buffer(Buffer { offset, offen: true, ..Buffer::default() });
    let access = match stores {
        true => {
            Inst::new(Op::buffer_store_dwordx4, Operand::None, &[Vgpr(1), Sgpr(0), Sgpr(11), Vgpr(register)], fields)
        }
        false => Inst::new(Op::buffer_load_dwordx4, Vgpr(register), &[Vgpr(1), Sgpr(0), Sgpr(11)], fields),
    };
    [move_scalar(Sgpr(11), first as u32), access]
}

/// Moves all of LDS from or to the records at `first`.
fn exchange_lds(stores: bool, first: usize) -> Vec<Inst> {
    let quarter = |offset: u16| {
        let (fields, [place, access]) = (Fields::Ds(Ds { offset, gds: false }), exchange(stores, 8, first, offset));
        match stores {
            true => [Inst::new(Op::ds_read_b128, DATA, &[Vgpr(1)], fields), place, access],
            false => [place, access, Inst::new(Op::ds_write_b128, Operand::None, &[Vgpr(1), DATA], fields)],
        }
    };
    [move_scalar(Sgpr(sreg::M0), u32::MAX)].into_iter().chain([0, 16, 32, 48].into_iter().flat_map(quarter)).collect()
}

fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn halves(address: u64) -> [u32; 2] {
    [address as u32, (address >> 32) as u32]
}

pub struct Program<'a> {
    pub capture: Capture,
    cases: &'a [Case],
}

impl<'a> Program<'a> {
    pub fn new(isa: Isa, cases: &'a [Case]) -> Self {
        let wave = if isa.is_rdna() { WaveSize::W32 } else { WaveSize::W64 };
        let (mut table, mut records, mut windows) = (Vec::new(), Vec::new(), Vec::new());
        let lds_at = cases.len() * LANES * RECORD;
        let uses_lds = cases.iter().flat_map(|case| &case.code).any(|inst| match inst.fields {
            Fields::Buffer(fields) => fields.lds,
            fields => matches!(fields, Fields::Ds(_) | Fields::Flat(_)),
        });
        let mut code =
            vec![Inst::new(Op::v_lshlrev_b32, Vgpr(1), &[Int(6), Vgpr(0)], Fields::Vector(Vector::default()))];
        if uses_lds {
            code.extend(exchange_lds(false, lds_at));
        }
        for case in cases {
            let (window, first) = (WINDOWS + windows.len() as u64, 4 * records.len());
            let located = |low: u32, high: u32| halves(window.wrapping_add(u64::from(high) << 32 | u64::from(low)));
            // s6 is the workgroup's number, which is 0.
            code.push(Inst {
                literal: 4 * table.len() as u32,
                ..Inst::new(
                    Op::s_add_u32,
                    Sgpr(11),
                    &[if case.chosen_on_gpu { Sgpr(6) } else { Int(0) }, Literal],
                    Fields::Scalar,
                )
            });
            code.push(scalar_memory(Op::s_load_dwordx4, DESCRIPTOR, &[Sgpr(4), Sgpr(11)], 0, false));
            table.extend(
                located(case.descriptor[0], case.descriptor[1]).into_iter().chain(case.descriptor[2..].iter().copied()),
            );
            code.extend(
                [0, 1, 2].into_iter().flat_map(|part| exchange(false, 4 + 4 * part, first, 16 * u16::from(part))),
            );
            code.push(move_scalar(Sgpr(sreg::EXEC_LO), case.exec));
            code.extend(&case.code);
            code.push(move_scalar(Sgpr(sreg::EXEC_LO), u32::MAX));
            code.extend([1, 2].into_iter().flat_map(|part| exchange(true, 4 + 4 * part, first, 16 * u16::from(part))));
            for mut registers in case.registers {
                if case.has_pointer {
                    let pointer = located(registers[0], registers[1]);
                    registers[..2].copy_from_slice(&pointer);
                }
                records.extend(registers.into_iter().chain([0; 4]));
            }
            windows.extend(&case.window);
        }
        if uses_lds {
            code.extend(exchange_lds(true, lds_at));
        }
        code.push(Inst::new(Op::s_endpgm, Operand::None, &[], Fields::Scalar));
        let mut records = bytes(records);
        records.extend(&cases[0].window[..LDS_BYTES as usize]);
        let words = code
            .iter()
            .flat_map(|inst| encode(isa, wave, inst).unwrap_or_else(|error| panic!("{error}: {inst:?}")).to_vec());
        let user_data = [halves(REGISTERS), [records.len() as u32, raw_word(isa)], halves(TABLE)].concat();
        let registers = [
            (0x2e07, LANES as u32),                                  // COMPUTE_NUM_THREAD_X
            (0x2e0c, (CODE >> 8) as u32),                            // COMPUTE_PGM_LO
            (0x2e12, 0x002f_01c7),                                   // COMPUTE_PGM_RSRC1: 32 VGPRs, and denormals kept
            (0x2e13, (LDS_BYTES / 512) << 15 | 1 << 7 | 6 << 1 | 1), // COMPUTE_PGM_RSRC2: the group's x, and scratch
            (0x2e18, 16 << 12 | 1),                                  // COMPUTE_TMPRING_SIZE
        ];
        let memory =
            [(CODE, bytes(words.chain([0; 64]))), (TABLE, bytes(table)), (REGISTERS, records), (WINDOWS, windows)];
        let capture = Capture {
            isa,
            origin: String::new(),
            registers: registers.into_iter().chain((0x2e40..).zip(user_data)).collect(),
            command: Command::Dispatch {
                groups: [1; 3],
                initiator: 0x45 | u32::from(isa.is_rdna()) << 15,
                indirect: None,
            },
            memory: memory.map(|(address, bytes)| Region { address, bytes }).into(),
            images: Vec::new(),
            expect: Vec::new(),
        };
        Self { capture, cases }
    }

    /// Fails with the first dword that differs. One NaN is as good as another.
    pub fn compare(&self, emulator: &Emulator, translation: &Translation) -> Result<(), String> {
        let describe = |problem: String| {
            let Case { code, descriptor, chosen_on_gpu, .. } = &self.cases[0];
            let (form, lesser) = (translation.options.least_form, translation.host.is_some());
            let scalars = Vec::from_iter(code.iter().filter(|inst| inst.src[0] == Literal).map(|inst| inst.literal));
            let Inst { op, fields, .. } =
                code.iter().rfind(|inst| !matches!(inst.fields, Fields::Scalar | Fields::Vector(_))).unwrap();
            format!(
                "{problem}: {} case(s) from {:?} {op} {fields:?}, literals {scalars:x?}, descriptor {descriptor:x?}, \
                 chosen on the GPU {chosen_on_gpu}, {form:?}, lesser host {lesser}",
                self.cases.len(),
                self.capture.isa,
            )
        };
        let wanted = gcn2vk_interpreter::run(&self.capture).map_err(|error| describe(error.to_string()))?.memory;
        let got = emulator.run_with(&self.capture, translation).map_err(|error| describe(error.to_string()))?.memory;
        let converts = self.cases.iter().flat_map(|case| &case.code).any(|inst| inst.op.name().contains("format"));
        let alike = |got: u32, wanted: u32| {
            let same_half = |shift: u32| {
                let halves = [got, wanted].map(|bits| (bits >> shift) as u16);
                halves[0] == halves[1] || halves.iter().all(|&half| half::f16::from_bits(half).is_nan())
            };
            got == wanted
                || converts
                    && (same_half(0) && same_half(16)
                        || [got, wanted].iter().all(|&bits| f32::from_bits(bits).is_nan()))
        };
        for wanted in &wanted {
            let got = got.iter().find(|region| region.address == wanted.address).unwrap();
            let dwords =
                [got, wanted].map(|region| region.bytes.as_chunks().0.iter().map(|&dword| u32::from_le_bytes(dword)));
            let [got, expected] = dwords;
            if let Some((index, (got, expected))) =
                got.zip(expected).enumerate().find(|&(_, (got, wanted))| !alike(got, wanted))
            {
                return Err(describe(format!("{:#x}+{:#x} is {got:#x}, not {expected:#x}", wanted.address, 4 * index)));
            }
        }
        Ok(())
    }
}
