//! The opcode table: one row for each operation, from which [`Op`] and every look-up are derived.
//!
//! A row gives the opcode's shortest encoding on gfx7 and neo, the same on RDNA, the instruction sets that have it,
//! its signature, gfx7's spelling if that differs, and its [`Role`]. Long forms follow by rule, in `lookup`.

mod compare;
mod image;
mod memory;
mod scalar;
mod vector;

use compare::compare_rows;
use image::image_rows;
use memory::memory_rows;
use scalar::scalar_rows;
use vector::vector_rows;

use crate::lookup::Spans;
use crate::op::{Comparison, Condition, Family, ImageKind, ImageOp, NumberKind, Role, Signature};
use crate::{Isa, Type};

/// All that the table says of one operation.
pub(crate) struct Row {
    pub name: &'static str,
    pub gcn_name: &'static str,
    pub gcn: Option<(Family, u16)>,
    pub rdna: Option<(Family, u16)>,
    /// Bit `isa as u8` is set for each instruction set that has the operation.
    pub isas: u8,
    pub signature: Signature,
    pub spans: Spans,
    pub role: Role,
}

/// The words that rows are written in.
mod vocabulary {
    use super::{Comparison, Condition, ImageKind, ImageOp, Isa, NumberKind, Role, Type};
    pub(super) use super::{Condition::*, ImageKind::*, NumberKind::*};
    pub(super) use crate::Type::{B16, B32, B64, F16, F32, F64, I64, Mask, PkB16, PkF16};
    pub(super) use crate::op::Role::{
        Accumulate, Branch, ConstantAddend, ConstantFactor, HardwareRegister, Interpolate, Mix, NoImmediate,
        PermuteLanes, ReadLane, ReturnsIfGlc, Swap, TwoAddresses, WriteLane,
    };

    pub const NEO: u8 = 1 << Isa::Neo as u8;
    pub const DESKTOP: u8 = 1 << Isa::Gfx10_3 as u8;
    pub const PS5: u8 = 1 << Isa::Ps5 as u8;
    pub const GCN: u8 = 1 << Isa::Gfx7 as u8 | NEO;
    pub const RDNA: u8 = DESKTOP | PS5;
    pub const NEO_RDNA: u8 = NEO | RDNA;
    pub const GCN_PS5: u8 = GCN | PS5;
    pub const ALL: u8 = GCN | RDNA;

    pub const NO: Type = Type::None;
    pub const X3: Type = Type::Dwords(3);
    pub const X4: Type = Type::Dwords(4);
    pub const X8: Type = Type::Dwords(8);
    pub const X16: Type = Type::Dwords(16);

    pub const OFFSET: u16 = 1;
    pub const B: u16 = 1 << 1;
    pub const C: u16 = 1 << 2;
    pub const D: u16 = 1 << 3;
    pub const CD: u16 = 1 << 4;
    pub const L: u16 = 1 << 5;
    pub const LZ: u16 = 1 << 6;
    pub const CL: u16 = 1 << 7;
    pub const MIP: u16 = 1 << 8;
    pub const G16: u16 = 1 << 9;
    pub const PCK: u16 = 1 << 10;
    pub const SGN: u16 = 1 << 11;

    pub const fn cmp(condition: Condition, kind: NumberKind) -> Role {
        Role::Compare(Comparison { condition, kind, writes_exec: false })
    }

    pub const fn cmpx(condition: Condition, kind: NumberKind) -> Role {
        Role::Compare(Comparison { condition, kind, writes_exec: true })
    }

    pub const fn image(kind: ImageKind, flags: u16) -> Role {
        Role::Image(ImageOp {
            kind,
            o: flags & OFFSET != 0,
            b: flags & B != 0,
            c: flags & C != 0,
            d: flags & D != 0,
            cd: flags & CD != 0,
            l: flags & L != 0,
            lz: flags & LZ != 0,
            cl: flags & CL != 0,
            mip: flags & MIP != 0,
            g16: flags & G16 != 0,
            pck: flags & PCK != 0,
            sgn: flags & SGN != 0,
        })
    }
}

const fn signature(sources: &[Type], results: &[Type]) -> Signature {
    const fn nth(types: &[Type], index: usize) -> Type {
        if index < types.len() { types[index] } else { Type::None }
    }
    Signature {
        dst: nth(results, 0),
        sdst: nth(results, 1),
        src: [nth(sources, 0), nth(sources, 1), nth(sources, 2), nth(sources, 3)],
    }
}

/// The first of the expressions, so that an optional column can have a default.
macro_rules! first {
    ($first:expr $(, $rest:expr)?) => {
        $first
    };
}

macro_rules! opcodes {
    ([] $(
        $name:ident [$($gcn_family:ident $gcn:literal)?] [$($rdna_family:ident $rdna:literal)?] $isas:ident
        ($($source:ident),*) -> ($($result:ident),*) $(as $gcn_name:literal)? $(: $role:expr)?;
    )*) => {
        /// One operation, whatever its number and encoding in each instruction set. The names are LLVM's for gfx10.3.
        #[allow(non_camel_case_types, missing_docs)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum Op {
            $($name,)*
        }

        impl Op {
            /// The number of operations; `op as usize` is below it.
            pub const COUNT: usize = [$(Self::$name),*].len();
            /// Every operation, in the order of their values.
            pub const ALL: [Self; Self::COUNT] = [$(Self::$name),*];
        }

        pub(crate) static ROWS: [Row; Op::COUNT] = {
            use vocabulary::*;
            [$(Row {
                name: stringify!($name),
                gcn_name: first!($($gcn_name,)? stringify!($name)),
                gcn: first!($(Some((Family::$gcn_family, $gcn)),)? None),
                rdna: first!($(Some((Family::$rdna_family, $rdna)),)? None),
                isas: $isas,
                signature: signature(&[$($source),*], &[$($result),*]),
                spans: Spans::of(signature(&[$($source),*], &[$($result),*])),
                role: first!($($role,)? Role::Plain),
            },)*]
        };
    };
}

// Each file appends its rows and hands all of them to the next macro in the list.
scalar_rows!([vector_rows compare_rows memory_rows image_rows opcodes]);
