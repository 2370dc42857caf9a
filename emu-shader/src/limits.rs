//! The limits past which a shader is refused. `docs/limits.md` explains them.

/// Bytes of one piece of code.
pub const CODE_BYTES: u32 = 4 << 20;
/// Instructions of one stage, with calls inlined.
pub const INSTRUCTIONS: u32 = 500_000;
/// Basic blocks of one stage.
pub const BLOCKS: u32 = 100_000;
/// Nested branches and loops. SPIR-V allows 1,023.
pub const NESTING: u32 = 1_000;
/// Branches to one place. One `OpPhi` has room for 32,766.
pub const JOINING_WAYS: u32 = 16_000;
/// Nested calls.
pub const CALL_DEPTH: u32 = 16;
/// Targets of one computed jump.
pub const JUMP_TARGETS: u32 = 256;
/// Computed jumps that are each found only behind another.
pub const JUMP_ROUNDS: u32 = 64;
/// Values of the intermediate code, with folded lanes counted one by one.
pub const VALUES: u32 = 3_000_000;
/// Dwords that the binding plan computes.
pub const PLAN_SLOTS: u32 = 60_000;
/// Loops with several entries.
pub const IRREDUCIBLE_LOOPS: u32 = 256;
/// Entries of a table of T#s or S#s that a shader indexes. Later ones are null.
pub const TABLE_ENTRIES: u32 = 65_535;
/// Classes of T# in one such table: each shape and number class is one, and for a store each swizzle too.
pub const TABLE_CLASSES: u32 = 48;
/// Choices, one within another, between the sources of one T# or S#.
pub const DESCRIPTOR_NESTING: u32 = 128;
/// Choices on all paths to one T# or S#.
pub const DESCRIPTOR_FORKS: u32 = 1_024;
