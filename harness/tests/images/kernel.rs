//! One wave of 64 lanes with a table of descriptors, images, and a buffer of inputs and results.

use std::fmt::Write;
use std::sync::LazyLock;

use emu_isa::{Isa, WaveSize};
use emu_shader::{Options, WaveForm};
use gcn2vk::emulator::{Emulator, Outcome, RunError, Translation};
use gcn2vk_capture::{Capture, Command, Image, Region, Target};

use crate::llvm;
use crate::texture::Texture;

pub const LANES: u32 = 64;
pub const BOTH: [Isa; 2] = [Isa::Gfx7, Isa::Ps5];
const CODE: u64 = 0x1_0000;
pub const TABLE: u64 = 0x10_0000;
const DATA: u64 = 0x20_0000;
const IMAGES: u64 = 0x100_0000;

pub static EMULATOR: LazyLock<Emulator> = LazyLock::new(|| crate::device::open(&[]));

/// `s[0:3]` is the V# of the data, `s[4:5]` points to the table, and `v0` is the lane. `s6` and `v1` are taken.
pub struct Kernel {
    pub isa: Isa,
    source: String,
    pub table: Vec<u32>,
    data: Vec<u32>,
    pub images: Vec<Image>,
}

fn region(address: u64, dwords: &[u32]) -> Region {
    Region { address, bytes: bytemuck::cast_slice(dwords).to_vec() }
}

impl Kernel {
    pub fn new(isa: Isa) -> Self {
        Self {
            isa,
            source: "v_lshlrev_b32 v1, 4, v0\n".into(),
            table: vec![0; 4],
            data: Vec::new(),
            images: Vec::new(),
        }
    }

    /// Appends instructions, one on a line or between bars. RDNA's `dim:` may be short, and is dropped for GCN.
    pub fn code(&mut self, lines: &str) {
        for line in lines.split(['\n', '|']) {
            let (line, dim) = line.split_once(" dim:").unwrap_or((line, ""));
            let suffix = match dim {
                "" => String::new(),
                _ if self.isa.is_rdna() => format!(" dim:SQ_RSRC_IMG_{dim}"),
                _ if dim.ends_with("ARRAY") || dim == "CUBE" => " da".into(),
                _ => String::new(),
            };
            writeln!(self.source, "{line}{suffix}").unwrap();
        }
    }

    /// Adds dwords to the table, and returns their offset in bytes.
    pub fn entry(&mut self, dwords: &[u32]) -> usize {
        self.table.extend(dwords);
        4 * (self.table.len() - dwords.len())
    }

    /// Adds a descriptor to the table, and loads it into the SGPRs from `first`.
    pub fn load(&mut self, first: usize, dwords: &[u32]) {
        let (offset, count) = (self.entry(dwords), dwords.len());
        self.code(&format!(
            "s_mov_b32 s6, {offset} | s_load_dwordx{count} s[{first}:{}], s[4:5], s6",
            first + count - 1
        ));
    }

    /// Adds an image, and returns its T#.
    pub fn image(&mut self, texture: Texture, dword: impl FnMut(u32) -> u32) -> [u32; 8] {
        let address = IMAGES + 0x1_0000 * self.images.len() as u64;
        self.images.push(texture.image(address, dword));
        texture.descriptor(self.isa, address)
    }

    fn transfer(&mut self, verb: &str, first: usize, dwords: impl Iterator<Item = u32>) -> Target {
        let offset = 4 * self.data.len();
        self.data.extend(dwords);
        self.code(&format!(
            "s_mov_b32 s6, {offset} | buffer_{verb}_dwordx4 v[{first}:{}], v1, s[0:3], s6 offen",
            first + 3
        ));
        Target::Memory(DATA + offset as u64)
    }

    /// Fills four VGPRs from `first` with what each lane is given.
    pub fn input(&mut self, first: usize, lane: impl FnMut(u32) -> [u32; 4]) {
        self.transfer("load", first, (0..LANES).flat_map(lane));
    }

    /// Stores four VGPRs from `first`, and returns where.
    pub fn output(&mut self, first: usize) -> Target {
        self.transfer("store", first, (0..4 * LANES).map(|_| 0))
    }

    pub fn capture(&self) -> Capture {
        let code = llvm::program(self.isa, WaveSize::W64, &format!("{}s_endpgm", self.source));
        let format = if self.isa.is_rdna() { 0x3101_6fac } else { 0x0002_7fac };
        let user_data = (0x2e40..).zip([DATA as u32, 0, 4 * self.data.len() as u32, format, TABLE as u32, 0]);
        let program = [
            (0x2e07, LANES),
            (0x2e08, 1),
            (0x2e09, 1),
            (0x2e0c, CODE as u32 >> 8),
            (0x2e12, 0xc_000f),
            (0x2e13, 6 << 1),
        ];
        Capture {
            isa: self.isa,
            origin: String::new(),
            registers: user_data.chain(program).collect(),
            command: Command::Dispatch { groups: [1; 3], initiator: 1, indirect: None },
            memory: vec![region(CODE, &code), region(TABLE, &self.table), region(DATA, &self.data)],
            images: self.images.clone(),
            expect: Vec::new(),
        }
    }

    pub fn run_with(&self, translation: &Translation) -> Result<Outcome, RunError> {
        EMULATOR.run_with(&self.capture(), translation)
    }

    /// Stores the VGPRs from `first`, and checks the first `N` of each lane on the device and in the interpreter.
    #[track_caller]
    pub fn expect<const N: usize>(&mut self, first: usize, lane: impl Fn(u32) -> [u32; N]) -> Outcome {
        let (target, wanted) = (self.output(first), Vec::from_iter((0..LANES).map(lane)));
        let found = |memory: &[Region], images: &[Image]| {
            let dwords = quads(&target.bytes(memory, images).unwrap()[..1024]);
            Vec::from_iter(dwords.iter().map(|dwords| *dwords.first_chunk::<N>().unwrap()))
        };
        let capture = self.capture();
        let (reference, outcome) = (gcn2vk_interpreter::run(&capture).unwrap(), EMULATOR.run(&capture).unwrap());
        assert_eq!(found(&reference.memory, &reference.images), wanted, "the interpreter, {:?}", self.isa);
        assert_eq!(found(&outcome.memory, &outcome.images), wanted, "the device, {:?}", self.isa);
        if self.isa.is_rdna() {
            let options = Options { least_form: WaveForm::Folded, poison: true, ..Options::default() };
            let folded = EMULATOR.run_with(&capture, &Translation { options, host: None }).unwrap();
            assert_eq!(found(&folded.memory, &folded.images), wanted, "the device, folded");
        }
        outcome
    }
}

/// Groups of four dwords.
pub fn quads(bytes: &[u8]) -> Vec<[u32; 4]> {
    bytes.chunks_exact(16).map(bytemuck::pod_read_unaligned).collect()
}
