//! A program as a capture.

use emu_isa::WaveSize;
use gcn2vk_capture::{Capture, Command, Expect, Region, Target};

use crate::layout::{INPUT_BYTES, RECORD_BYTES, USER_SGPRS};
use crate::tree::assemble;
use crate::{Error, Program, Setting};

const CODE: u64 = 0x1_0000_0000;
const OUTPUT: u64 = 0x2_0010_0000;
const INPUT: u64 = 0x2_0020_0000;
const TOTALS: u64 = 0x2_0030_0000;
/// Far more than loops four deep can take.
const STEP_LIMIT: u64 = 1 << 20;

impl Program {
    /// The dispatch, with the interpreter's results as its expectations.
    pub fn capture(&self) -> Result<Capture, Error> {
        let Setting { seed, isa, wave, threads, groups, freedoms } = self.setting;
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut code = assemble(isa, wave, &self.parts())?;
        // Hardware and tools fetch ahead.
        code.extend([0; 64]);
        let memory = [
            (OUTPUT, vec![0; (groups * self.setting.slots() * RECORD_BYTES) as usize]),
            (INPUT, (0..INPUT_BYTES).map(|_| rng.u8(..)).collect()),
            (TOTALS, vec![0; 16]),
            (CODE, code.iter().flat_map(|word| word.to_le_bytes()).collect()),
        ];
        let raw_dwords = if isa.is_rdna() { 0x3101_6fac } else { 0x0002_7fac };
        let descriptors = memory[..3]
            .iter()
            .flat_map(|(address, bytes)| [*address as u32, (address >> 32) as u32, bytes.len() as u32, raw_dwords]);
        let lds_blocks = if freedoms.lds || freedoms.barriers { 4 } else { 0 };
        let registers = [
            (0x2e07, threads), // COMPUTE_NUM_THREAD_X, Y and Z
            (0x2e08, 1),
            (0x2e09, 1),
            (0x2e0c, (CODE >> 8) as u32), // COMPUTE_PGM_LO
            (0x2e12, 0x002c_01c3),        // COMPUTE_PGM_RSRC1: 16 VGPRs, 64 SGPRs and the usual float mode
            (0x2e13, lds_blocks << 15 | 1 << 7 | u32::from(USER_SGPRS) << 1), // COMPUTE_PGM_RSRC2, with the group's x
        ];
        let mut capture = Capture {
            isa,
            origin: format!("gcn2vk generate, seed {seed}"),
            registers: registers.into_iter().chain((0x2e40..).zip(descriptors)).collect(),
            command: Command::Dispatch {
                groups: [groups, 1, 1],
                initiator: 0x45 | u32::from(wave == WaveSize::W32) << 15,
                indirect: None,
            },
            memory: memory.map(|(address, bytes)| Region { address, bytes }).into(),
            images: Vec::new(),
            expect: Vec::new(),
        };
        let outcome = gcn2vk_interpreter::run_observed(&capture, STEP_LIMIT, &mut |_| {})?;
        let written = outcome.memory.into_iter().filter(|region| [OUTPUT, TOTALS].contains(&region.address));
        capture.expect = written.map(|region| Expect::exact(Target::Memory(region.address), region.bytes)).collect();
        Ok(capture)
    }
}
