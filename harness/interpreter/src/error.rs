//! Why a dispatch could not be interpreted.

/// A capture that the interpreter refuses, or a wave that cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The command is a draw.
    #[error("the interpreter runs dispatches, and this capture is a draw")]
    NotADispatch,
    /// The capture contradicts itself.
    #[error(transparent)]
    Capture(#[from] gcn2vk_capture::Problem),
    /// The workgroup is larger than the hardware's.
    #[error("a workgroup of {0:?} threads is past the limit of 1024")]
    GroupSize([u32; 3]),
    /// The dispatch is past [`crate::MAX_WAVES`].
    #[error("the dispatch has {0} waves, and the limit is {max}", max = crate::MAX_WAVES)]
    TooManyWaves(u128),
    /// A wave stopped, `offset` bytes from the start of the shader.
    #[error("workgroup {group:?}, wave {wave}, at {}{:#x}: {fault}", if *offset < 0 { '-' } else { '+' }, offset.unsigned_abs())]
    Wave {
        /// Its workgroup.
        group: [u32; 3],
        /// Its index in the workgroup.
        wave: usize,
        /// The instruction's byte offset from the program's first.
        offset: i64,
        /// What went wrong.
        fault: Fault,
    },
}

/// What stopped a wave.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The program counter left guest memory.
    #[error("no code is mapped at {0:#x}")]
    NoCode(u64),
    /// The words are no instruction.
    #[error(transparent)]
    Decode(#[from] emu_isa::DecodeError),
    /// The instruction needs hardware that a dispatch replayed alone does not have.
    #[error("{0} has no meaning in a replayed dispatch")]
    Instruction(&'static str),
    /// A field of the instruction or of a descriptor has a value with no known meaning.
    #[error("{0} {1:#x} is reserved or not supported")]
    Field(&'static str, u32),
    /// The workgroup ran more instructions than allowed, and probably never ends.
    #[error("the workgroup is still running after {0} instructions")]
    StepLimit(u64),
}

impl Fault {
    pub(crate) fn instruction(inst: &emu_isa::Inst) -> Self {
        Self::Instruction(inst.op.name())
    }
}
