//! What each guest instruction means, as intermediate code.

mod alu;
mod blocks;
mod control;
mod elected;
mod emptied;
mod image;
mod jumps;
mod lanes;
mod masks;
mod memory;
mod registers;
mod rounds;
mod tail;
mod written;

use emu_guest::Program;
use emu_isa::{Family, Inst, Isa, Op};

pub(crate) use self::image::Notes as ImageNotes;
pub(crate) use self::memory::{Place, Space};
pub(crate) use self::registers::Reg;
pub(crate) use self::rounds::Lifting;
use crate::error::{Result, unsupported};
use crate::flow::{Discovery, Location};
use crate::ir::{Builder, Value, flag};
use crate::job::Job;
use crate::stage::{Abi, RingTags, Shape};

/// The state of the wave at one instruction.
pub(crate) struct Lifter<'a, 'j> {
    pub b: &'a mut Builder,
    pub job: &'a mut Job<'j>,
    pub isa: Isa,
    pub program: Program,
    pub shape: Shape,
    /// The instruction being lifted.
    pub inst: Inst,
    /// The lanes that a vector instruction runs in: EXEC, unless vector instructions are being skipped.
    pub active: Value,
    pub rings: RingTags,
    /// The wave ends at a barrier, since what follows runs in a later stage of the host.
    pub ends_at_barrier: bool,
    ended: bool,
    /// A pixel shader's helpers are launched as if they were live.
    pub runs_helpers: bool,
    /// A pixel has read its quad while the helpers were off.
    misses_helpers: bool,
    location: Location,
    /// Where the decoded instructions of the block end.
    code_end: u32,
    frame: u32,
    registers: Vec<Value>,
    /// Where waves take turns: the one that runs, and the register files of the others.
    pub turn: u32,
    waiting: Vec<Vec<Value>>,
    /// The registers in which lanes 32 apart are one and the same.
    shared: std::ops::Range<u16>,
    discovery: &'a mut Discovery,
    /// The address of each segment of code that has been entered.
    bases: Vec<Option<[Value; 2]>>,
    /// Whether a loop's phis may yet turn out to be needless, and the last instruction that waits for that.
    may_defer: bool,
    deferred: Option<u32>,
    found_code: bool,
    written: memory::Written,
    /// The low address of each V# that is bound as an entry of a table.
    entries: Vec<(Value, memory::Usage)>,
    /// The pointers that loops are taken to advance, each with the instruction that uses it.
    advancing: Vec<(u32, [Value; 2])>,
    handles: memory::Handles,
    modes: alu::Modes,
    /// The start of an integer division has been seen, so that its end is worth looking for.
    divides: bool,
    /// While `active` is this, a write may replace a VGPR in all lanes.
    writes_whole: Value,
    /// No register holds anything in the lanes that were not launched. Within a loop that is not known.
    absent_are_blank: bool,
    in_loop: bool,
    /// The last mask of which it was asked whether it has at most one lane, and the answer.
    elected: (Value, bool),
}

impl Lifter<'_, '_> {
    /// Most instructions are plain arithmetic, which is spared the questions that only the others raise.
    #[inline(always)]
    fn instruction(&mut self, abi: &mut dyn Abi) -> Result {
        match self.inst.op.family() {
            Family::Vop2 if self.plain_float() => Ok(()),
            Family::Vop1 | Family::Vop2 | Family::Vop3 if self.plain_integer() => Ok(()),
            _ if matches!(self.inst.op, Op::s_waitcnt | Op::s_clause) => Ok(()),
            _ => self.any_instruction(abi),
        }
    }

    #[inline(never)]
    fn any_instruction(&mut self, abi: &mut dyn Abi) -> Result {
        match self.inst.op.family() {
            Family::Sop1 | Family::Sop2 | Family::Sopc | Family::Sopk => {
                if self.mask_instruction() || self.scalar_control()? { Ok(()) } else { self.scalar_alu() }
            }
            Family::Sopp if matches!(self.inst.op, Op::s_sendmsg | Op::s_sendmsghalt) => abi.lift(self),
            Family::Sopp => self.program_control(),
            Family::Vop1 | Family::Vop2 | Family::Vopc | Family::Vop3 | Family::Vop3p => {
                if self.lane_instruction()? {
                    Ok(())
                } else {
                    self.vector_alu()
                }
            }
            Family::Ds if self.lane_instruction()? => Ok(()),
            Family::Smem | Family::Ds | Family::Mubuf | Family::Mtbuf | Family::Flat => self.memory(),
            Family::Mimg => self.image(),
            Family::Vintrp | Family::Exp => abi.lift(self),
        }
    }

    /// Call before giving up on values that the CPU cannot compute, and pass on the error.
    ///
    /// Inside a loop, a register that the loop saves and restores looks as if it changed. The lifter then skips
    /// the instruction, learns which registers do not change, and starts over.
    pub fn wait_for_loops(&mut self, values: &[Value]) -> Result {
        if self.may_defer && values.iter().any(|&value| self.b[value].has(flag::OPEN)) {
            self.deferred = Some(self.b.origin);
            return Err(unsupported("a descriptor that changes in a loop"));
        }
        Ok(())
    }

    /// Reports that the host cannot give this instruction's exact result.
    pub fn approximate(&mut self, reason: &str) {
        self.job.approximate(self.program.stage, 4 * self.location.at, reason);
    }
}
