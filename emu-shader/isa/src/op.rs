//! What the opcode table says about an operation.

use std::fmt;

use crate::table::{ROWS, Row};
use crate::{Isa, Op, Segment, Type};

/// A family of encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// Scalar ALU with one source.
    Sop1,
    /// Scalar ALU with two sources.
    Sop2,
    /// Scalar ALU with a 16-bit immediate.
    Sopk,
    /// Scalar compares.
    Sopc,
    /// Program control.
    Sopp,
    /// Scalar memory; gfx7 calls it SMRD.
    Smem,
    /// Vector ALU with one source.
    Vop1,
    /// Vector ALU with two sources.
    Vop2,
    /// Vector compares.
    Vopc,
    /// Vector ALU with three sources and modifiers.
    Vop3,
    /// Packed vector ALU.
    Vop3p,
    /// Parameter interpolation.
    Vintrp,
    /// LDS and GDS.
    Ds,
    /// Buffers.
    Mubuf,
    /// Buffers, with the format in the instruction.
    Mtbuf,
    /// Flat, global and scratch memory.
    Flat,
    /// Images.
    Mimg,
    /// Exports.
    Exp,
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_uppercase())
    }
}

/// The types of an operation's operands, matching the fields of [`Inst`](crate::Inst).
///
/// Where the width also depends on the instruction's fields (addresses, image data, status dwords),
/// [`Inst::widths`](crate::Inst::widths) has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    /// The result.
    pub dst: Type,
    /// The second, scalar result.
    pub sdst: Type,
    /// The sources, implicit ones included.
    pub src: [Type; 4],
}

/// What a vector compare tests. Integers use `F` to `Ge` and `Tru`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// Never.
    F,
    /// Less.
    Lt,
    /// Equal.
    Eq,
    /// Less or equal.
    Le,
    /// Greater.
    Gt,
    /// Less or greater; `ne` for integers.
    Lg,
    /// Greater or equal.
    Ge,
    /// Neither is a NaN.
    O,
    /// Either is a NaN.
    U,
    /// Not `Ge`.
    Nge,
    /// Not `Lg`.
    Nlg,
    /// Not `Gt`.
    Ngt,
    /// Not `Le`.
    Nle,
    /// Not `Eq`.
    Neq,
    /// Not `Lt`.
    Nlt,
    /// Always.
    Tru,
    /// The first source is of a class in the second.
    Class,
}

/// How a compare reads its sources; the signature has their width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberKind {
    /// As floats.
    Float,
    /// As signed integers.
    Signed,
    /// As unsigned integers.
    Unsigned,
}

/// The meaning of a vector compare. gfx7's `v_cmps*` differ from `v_cmp*` only in the exceptions they raise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// What is tested.
    pub condition: Condition,
    /// How the sources are read.
    pub kind: NumberKind,
    /// The mask also goes to EXEC.
    pub writes_exec: bool,
}

/// What an image instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    /// Reads a texel.
    Load,
    /// Reads one channel of several samples.
    MsaaLoad,
    /// Writes a texel.
    Store,
    /// Changes a texel atomically.
    Atomic,
    /// Filters.
    Sample,
    /// Reads one channel of four texels.
    Gather,
    /// Returns the size of a mip level.
    ResInfo,
    /// Returns the level that a sample would use.
    Lod,
    /// Tests a ray against a BVH node.
    Bvh,
}

/// The kind of an image instruction and the suffixes of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageOp {
    /// What it does.
    pub kind: ImageKind,
    /// The address has texel offsets.
    pub o: bool,
    /// The address has a LOD bias.
    pub b: bool,
    /// The address has a depth to compare with.
    pub c: bool,
    /// The address has derivatives.
    pub d: bool,
    /// The address has derivatives, of which one lane's serve the quad.
    pub cd: bool,
    /// The address has a LOD.
    pub l: bool,
    /// The LOD is zero.
    pub lz: bool,
    /// The address has a LOD clamp.
    pub cl: bool,
    /// The address has a mip level.
    pub mip: bool,
    /// Derivatives are packed 16-bit values.
    pub g16: bool,
    /// Data is not converted.
    pub pck: bool,
    /// Unconverted data is sign-extended.
    pub sgn: bool,
}

/// What sets an operation apart from the others of its family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    /// The immediate is a signed distance in dwords.
    Branch,
    /// The immediate is ignored.
    NoImmediate,
    /// The offset is two, one for each address.
    TwoAddresses,
    /// The immediate names bits of a hardware register.
    HardwareRegister,
    /// The destination is also the third source.
    Accumulate,
    /// The second source is a literal.
    ConstantFactor,
    /// The third source is a literal.
    ConstantAddend,
    /// The destination and the lane number are scalar.
    ReadLane,
    /// The lane number is scalar, and the destination is also the third source.
    WriteLane,
    /// `op_sel` holds the fetch-inactive and bound-control bits.
    PermuteLanes,
    /// The source is a VGPR that is also written.
    Swap,
    /// `op_sel_hi` chooses between f32 and f16 sources.
    Mix,
    /// A source field holds an attribute.
    Interpolate,
    /// An atomic, which has a result only with `glc`.
    ReturnsIfGlc,
    Compare(Comparison),
    Image(ImageOp),
}

impl Op {
    pub(crate) const fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// The number of sources that a vector ALU instruction's text and long form name.
    pub(crate) const fn named_sources(self) -> usize {
        match self.row() {
            _ if matches!(self, Self::v_interp_p2_f32) => 1,
            Row { role: Role::Accumulate | Role::WriteLane, .. } => 2,
            Row { signature: Signature { src: [Type::None, ..], .. }, .. } => 0,
            Row { signature: Signature { src: [_, Type::None, ..], .. }, .. } => 1,
            Row { signature: Signature { src: [_, _, Type::None, _], .. }, .. } => 2,
            _ => 3,
        }
    }

    /// The name of the variant.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// LLVM's spelling in an instruction set, without any suffix for the form. `flat_*` stands for all segments.
    pub const fn mnemonic(self, isa: Isa) -> &'static str {
        if isa.is_rdna() { self.row().name } else { self.row().gcn_name }
    }

    /// The types of the operands.
    pub const fn signature(self) -> Signature {
        self.row().signature
    }

    /// The family of the shortest encoding, on RDNA if it exists there. All `v_interp_*` count as [`Family::Vintrp`].
    #[inline]
    pub const fn family(self) -> Family {
        const FAMILIES: [Family; Op::COUNT] = {
            let (mut families, mut index) = ([Family::Sop1; Op::COUNT], 0);
            while index < Op::COUNT {
                families[index] = Op::ALL[index].family_of_row();
                index += 1;
            }
            families
        };
        FAMILIES[self as usize]
    }

    const fn family_of_row(self) -> Family {
        match self.row() {
            Row { role: Role::Interpolate, .. } => Family::Vintrp,
            Row { rdna: Some((family, _)), .. } | Row { gcn: Some((family, _)), .. } => *family,
            _ => panic!("`lookup` fails to build if a row has no encoding"),
        }
    }

    /// Whether an instruction set has the operation.
    pub const fn exists_in(self, isa: Isa) -> bool {
        self.row().isas >> isa as u8 & 1 != 0
    }

    /// The family and opcode number of the shortest encoding in an instruction set.
    pub const fn encoding(self, isa: Isa) -> Option<(Family, u16)> {
        match (self.exists_in(isa), isa.is_rdna()) {
            (false, _) => None,
            (true, false) => self.row().gcn,
            (true, true) => self.row().rdna,
        }
    }

    /// The opcode number in the VOP3 encoding, which follows by rule from that of a short form.
    pub const fn long_opcode(self, isa: Isa) -> Option<u16> {
        if matches!(self.row().role, Role::ConstantFactor | Role::ConstantAddend) || matches!(self, Self::v_illegal) {
            return None;
        }
        match self.encoding(isa) {
            Some((Family::Vopc | Family::Vop3, number)) => Some(number),
            Some((Family::Vop2, number)) => Some(0x100 + number),
            Some((Family::Vop1, number)) => Some(0x180 + number),
            Some((Family::Vintrp, number)) if isa.is_rdna() => Some(0x200 + number),
            _ => None,
        }
    }

    /// Whether the operation has SDWA and DPP forms: it is short, works lane by lane, and has no wide operand.
    pub const fn has_extended_forms(self, isa: Isa) -> bool {
        let Row { signature: Signature { dst, src, .. }, role, .. } = self.row();
        !matches!(isa, Isa::Gfx7)
            && matches!(self.encoding(isa), Some((Family::Vop1 | Family::Vop2 | Family::Vopc, _)))
            && matches!(role, Role::Plain | Role::Accumulate | Role::Compare(_))
            && !matches!(dst, Type::F64)
            && (!matches!(src[0], Type::None | Type::B64 | Type::I64 | Type::F64) || matches!(self, Self::v_nop))
    }

    /// Whether a `flat_*` operation exists in a segment.
    pub const fn has_segment(self, segment: Segment) -> bool {
        match self {
            Self::flat_load_dword_addtid | Self::flat_store_dword_addtid | Self::flat_atomic_csub => {
                matches!(segment, Segment::Global)
            }
            _ => !matches!((self.row().role, segment), (Role::ReturnsIfGlc, Segment::Scratch)),
        }
    }

    /// The meaning of a `v_cmp*` operation.
    pub const fn comparison(self) -> Option<Comparison> {
        match self.row().role {
            Role::Compare(comparison) => Some(comparison),
            _ => None,
        }
    }

    /// The meaning of an `image_*` operation.
    pub const fn image(self) -> Option<ImageOp> {
        match self.row().role {
            Role::Image(image) => Some(image),
            _ => None,
        }
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
