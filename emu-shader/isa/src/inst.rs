//! A decoded instruction, the same for every instruction set and encoding.

use crate::Op;

/// Indices into the scalar register file, in gfx10's numbering for every instruction set.
pub mod sreg {
    /// gfx7's `flat_scratch_lo`; an ordinary SGPR on RDNA.
    pub const FLAT_SCRATCH_LO: u8 = 104;
    /// The low half of VCC.
    pub const VCC_LO: u8 = 106;
    /// The high half of VCC.
    pub const VCC_HI: u8 = 107;
    /// The first of 16 trap registers (on gfx7: TBA, TMA and 12 of them).
    pub const TTMP0: u8 = 108;
    /// M0.
    pub const M0: u8 = 124;
    /// The low half of EXEC.
    pub const EXEC_LO: u8 = 126;
    /// The high half of EXEC.
    pub const EXEC_HI: u8 = 127;
}

/// Where a value comes from or goes. A register names the first of as many as the type needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operand {
    /// Absent, or `off`.
    #[default]
    None,
    /// A scalar register; see [`sreg`].
    Sgpr(u8),
    /// A vector register.
    Vgpr(u8),
    /// RDNA's `null`: reads 0 and drops writes.
    Null,
    /// An inline integer, -16 to 64, sign-extended to the operand's width.
    Int(i8),
    /// An inline float in its encoding, 240 to 248: ±0.5, ±1, ±2, ±4 and 1/(2 pi), in the operand's width.
    Float(u8),
    /// The dword that follows the instruction, held in [`Inst::literal`].
    Literal,
    /// 1 if VCC is zero.
    Vccz,
    /// 1 if EXEC is zero.
    Execz,
    /// The scalar condition code.
    Scc,
    /// The LDS dword that M0 addresses.
    LdsDirect,
    /// Another source in its encoding, such as `src_shared_base`.
    Special(u8),
}

/// The type of an operand, which decides its width, its inline constants and its modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// No such operand.
    None,
    /// A 16-bit integer.
    B16,
    /// A 16-bit float.
    F16,
    /// Two 16-bit integers.
    PkB16,
    /// Two 16-bit floats.
    PkF16,
    /// A 32-bit integer, or plain bits.
    B32,
    /// A 32-bit float.
    F32,
    /// A 64-bit integer or plain bits; a literal is zero-extended.
    B64,
    /// A 64-bit signed integer; a literal is sign-extended.
    I64,
    /// A 64-bit float; a literal is its high dword.
    F64,
    /// A lane mask: one or two scalar registers by wave size.
    Mask,
    /// That many consecutive dwords, three or more.
    Dwords(u8),
}

/// A decoded instruction. Implicit operands (VCC of a short compare, the K of `v_madak_f32`, the
/// accumulator of `v_mac_f32`) are made explicit, so that all forms of an opcode look alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    /// The operation.
    pub op: Op,
    /// The length in dwords.
    pub len: u8,
    /// The result. For a compare it is the mask (`None` for RDNA's `v_cmpx`); for a load, the data.
    pub dst: Operand,
    /// A second, scalar result: a carry, or the mask of `v_div_scale`.
    pub sdst: Operand,
    /// ALU sources in the manual's order; for memory instructions see [`Fields`].
    pub src: [Operand; 4],
    /// The value of [`Operand::Literal`], or the zero-extended 16-bit immediate of SOPK and SOPP.
    pub literal: u32,
    /// The immediate of `s_getreg_b32` and `s_setreg_*`: register in bits 5:0, offset in 10:6, size - 1 in 15:11.
    pub hwreg: u16,
    /// What only some encodings have.
    pub fields: Fields,
}

impl Inst {
    /// An instruction for [`encode`](crate::encode), with no literal and no scalar result.
    pub fn new(op: Op, dst: Operand, sources: &[Operand], fields: Fields) -> Self {
        let src = std::array::from_fn(|index| sources.get(index).copied().unwrap_or_default());
        Self { op, len: 0, dst, sdst: Operand::None, src, literal: 0, hwreg: 0, fields }
    }
}

/// The fields of one family of encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fields {
    /// SOP1, SOP2, SOPK, SOPC and SOPP. SOPK's register is `dst` if written and `src[0]` if read.
    Scalar,
    /// VOP1, VOP2, VOPC, VOP3 and VOP3P.
    Vector(Vector),
    /// SMRD and SMEM: `src` is the base or V#, the offset register, and stored data.
    ScalarMemory(ScalarMemory),
    /// MUBUF and MTBUF: `src` is the address VGPRs, the V#, the scalar offset, and stored data.
    Buffer(Buffer),
    /// FLAT, GLOBAL and SCRATCH: `src` is the address VGPRs, the scalar base, `None`, and stored data.
    Flat(Flat),
    /// DS: `src` is the address, the first data and the second data.
    Ds(Ds),
    /// MIMG: `src` is the first address VGPR, the T#, the S#, and stored data.
    Image(Image),
    /// VINTRP: `src[0]` is the barycentric VGPR, and `src[1]` the value that a second step adds to.
    Interp(Interp),
    /// EXP: `src` is the four source fields as encoded, whether enabled or not.
    Export(Export),
}

/// Modifiers of a vector ALU instruction. Bit `i` of a mask belongs to source `i`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vector {
    /// Clears a source's sign bit.
    pub abs: u8,
    /// Flips a source's sign bit, after `abs`; in a packed instruction that of the low half.
    pub neg: u8,
    /// Flips the sign of a packed source's high half; `abs` for the `mix` instructions.
    pub neg_hi: u8,
    /// Takes a source's high half (for the low result, if packed); bit 3 writes the high half.
    pub op_sel: u8,
    /// Takes a packed source's high half for the high result.
    pub op_sel_hi: u8,
    /// Saturates the result.
    pub clamp: bool,
    /// Multiplies a float result by 1, 2, 4 or 0.5.
    pub omod: u8,
    /// The encoding, with what only it has.
    pub form: Form,
}

/// How a vector ALU instruction is encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// VOP1, VOP2 or VOPC.
    #[default]
    Short,
    /// VOP3 or VOP3P.
    Long,
    /// With sub-dword selection.
    Sdwa(Sdwa),
    /// The first source comes from another lane of the row.
    Dpp16(Dpp16),
    /// The first source comes from another lane of the group of eight.
    Dpp8(Dpp8),
}

/// Sub-dword selection. A select is 0 to 3 for a byte, 4 and 5 for a word, 6 for the dword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    /// The part of each source that is read.
    pub src_sel: [u8; 2],
    /// Sign-extends a source's part.
    pub sext: u8,
    /// The part of the destination that is written.
    pub dst_sel: u8,
    /// The rest of the destination: 0 zeros, 1 the sign above and zeros below, 2 kept.
    pub dst_unused: u8,
}

/// Data-parallel movement within rows of 16 lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp16 {
    /// DPP_CTRL as encoded.
    pub control: u16,
    /// The rows that are written.
    pub row_mask: u8,
    /// The banks that are written.
    pub bank_mask: u8,
    /// An invalid source reads 0, where otherwise the lane is not written.
    pub bound_ctrl: bool,
    /// Inactive lanes are valid sources.
    pub fetch_inactive: bool,
}

/// Any movement within groups of eight lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp8 {
    /// Three bits a lane.
    pub selects: u32,
    /// Inactive lanes are valid sources.
    pub fetch_inactive: bool,
}

/// Cache policy bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    /// Globally coherent; an atomic returns the old value.
    pub glc: bool,
    /// Streaming.
    pub slc: bool,
    /// Coherent across the device (RDNA).
    pub dlc: bool,
}

/// A scalar memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScalarMemory {
    /// The immediate offset in bytes, on gfx7 too.
    pub offset: i64,
    /// Cache policy.
    pub policy: Policy,
}

/// A buffer access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Buffer {
    /// The immediate offset in bytes.
    pub offset: u16,
    /// An index VGPR is present; it comes first.
    pub idxen: bool,
    /// An offset VGPR is present.
    pub offen: bool,
    /// The VGPRs are a 64-bit address that is added to the base (gfx7).
    pub addr64: bool,
    /// The load goes to LDS.
    pub lds: bool,
    /// A status dword follows the result.
    pub tfe: bool,
    /// MTBUF's format as encoded: on gfx7 data format | number format << 4, on RDNA the one number.
    pub format: u8,
    /// Cache policy.
    pub policy: Policy,
}

/// The address space of a FLAT-encoded access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    /// Chosen by the address.
    Flat,
    /// The lane's private memory.
    Scratch,
    /// Video memory.
    Global,
}

/// An access by address. All three segments share the `flat_*` opcodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flat {
    /// The address space.
    pub segment: Segment,
    /// The immediate offset in bytes.
    pub offset: i16,
    /// The load goes to LDS.
    pub lds: bool,
    /// Cache policy.
    pub policy: Policy,
}

/// An LDS or GDS access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ds {
    /// One 16-bit offset, or `offset0 | offset1 << 8` for the two-address forms.
    pub offset: u16,
    /// GDS in place of LDS.
    pub gds: bool,
}

/// An image access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// The address VGPRs in order. Without NSA, they count up from the first.
    pub address: [u8; 13],
    /// The number of NSA dwords.
    pub nsa: u8,
    /// The channels that are read or written.
    pub dmask: u8,
    /// RDNA's DIM field.
    pub dim: u8,
    /// gfx7: the address has a layer.
    pub da: bool,
    /// Coordinates count texels.
    pub unorm: bool,
    /// The T# has four dwords.
    pub r128: bool,
    /// Addresses are packed 16-bit values.
    pub a16: bool,
    /// Data is packed 16-bit values.
    pub d16: bool,
    /// A status dword follows the result.
    pub tfe: bool,
    /// LOD warnings are on.
    pub lwe: bool,
    /// The PS5's "adjust" form of a sample.
    pub adjust: bool,
    /// Cache policy.
    pub policy: Policy,
}

/// A step of parameter interpolation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interp {
    /// The parameter.
    pub attribute: u8,
    /// Its component.
    pub channel: u8,
    /// For `v_interp_mov_f32`: 0 is P10, 1 is P20 and 2 is P0.
    pub select: u8,
    /// The 16-bit forms: the parameter's high half.
    pub high: bool,
    /// The 16-bit forms: source and result modifiers.
    pub modifiers: Vector,
}

/// An export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    /// 0 to 7 colour, 8 depth, 9 null, 12 to 16 position, 20 primitive, 32 to 63 parameter.
    pub target: u8,
    /// The components that are written.
    pub enable: u8,
    /// The first two sources hold two 16-bit values each.
    pub compressed: bool,
    /// The last export of its kind.
    pub done: bool,
    /// EXEC says which pixels live.
    pub valid_mask: bool,
}
