//! Where a generated program keeps what.

use std::ops::Range;

use emu_isa::Operand::{self, Sgpr, Vgpr};
use emu_isa::sreg;

/// The V# of the results.
pub const OUTPUT: Operand = Sgpr(0);
/// The V# of random words, which are never written.
pub const INPUT: Operand = Sgpr(4);
/// The V# of the words that many threads change, each by one commutative atomic.
pub const TOTALS: Operand = Sgpr(8);
pub const USER_SGPRS: u8 = 12;
pub const GROUP_ID: Operand = Sgpr(USER_SGPRS);
/// The EXEC that the program began with.
pub const LAUNCH_MASK: Operand = Sgpr(14);
pub const SCALARS: Range<u8> = 16..22;
/// Three pairs.
pub const MASKS: Range<u8> = 24..30;
/// How many backward jumps are left.
pub const FUEL: Operand = Sgpr(30);
/// These two pairs hold nothing from one statement to the next.
pub const SCALAR_TEMP: Operand = Sgpr(32);
pub const MASK_TEMP: Operand = Sgpr(34);
pub const VCC: Operand = Sgpr(sreg::VCC_LO);
pub const EXEC: Operand = Sgpr(sreg::EXEC_LO);
pub const M0: Operand = Sgpr(sreg::M0);

pub const THREAD_ID: Operand = Vgpr(0);
/// The offset of the thread's own record in the results.
pub const RECORD: Operand = Vgpr(1);
pub const VECTORS: Range<u8> = 2..8;
pub const VECTOR_TEMP: Operand = Vgpr(8);
/// One for each depth. They never hold more than 3, so that loops end.
pub const COUNTERS: Range<u8> = 10..10 + MAX_DEPTH;

pub const MAX_DEPTH: u8 = 4;
/// A record has 8 dwords for the program to use, and then one for each register.
pub const RECORD_BYTES: u32 = 128;
pub const FREE_DWORDS: u16 = 8;
pub const INPUT_BYTES: u32 = 4096;
/// LDS has a dword for each thread to share within its wave, and from here one to share with the workgroup.
pub const EXCHANGE: u16 = 1024;

/// Two pairs that belong to the construct at a depth.
pub fn saved(depth: u8) -> [Operand; 2] {
    [Sgpr(40 + 4 * depth), Sgpr(42 + 4 * depth)]
}

/// The register after this one.
pub fn next(register: Operand) -> Operand {
    match register {
        Sgpr(index) => Sgpr(index + 1),
        Vgpr(index) => Vgpr(index + 1),
        other => other,
    }
}
