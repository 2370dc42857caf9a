//! The widths and constant values of operands, and the targets of branches.

use crate::op::Role;
use crate::{Fields, Image, ImageKind, ImageOp, Inst, Isa, Op, Operand, Segment, Signature, Type, WaveSize};

impl Type {
    /// The number of registers that hold a value.
    pub const fn dwords(self, wave: WaveSize) -> u8 {
        match self {
            Self::None => 0,
            Self::B16 | Self::F16 | Self::PkB16 | Self::PkF16 | Self::B32 | Self::F32 => 1,
            Self::B64 | Self::I64 | Self::F64 => 2,
            Self::Mask => (wave.lanes() / 32) as u8,
            Self::Dwords(count) => count,
        }
    }

    /// Whether the value is one or two floats.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::PkF16 | Self::F32 | Self::F64)
    }
}

/// The inline floats as f16, f32 and f64, from code 240.
const FLOATS: [(u16, u32, u64); 9] = [
    (0x3800, 0x3f00_0000, 0x3fe0_0000_0000_0000),
    (0xb800, 0xbf00_0000, 0xbfe0_0000_0000_0000),
    (0x3c00, 0x3f80_0000, 0x3ff0_0000_0000_0000),
    (0xbc00, 0xbf80_0000, 0xbff0_0000_0000_0000),
    (0x4000, 0x4000_0000, 0x4000_0000_0000_0000),
    (0xc000, 0xc000_0000, 0xc000_0000_0000_0000),
    (0x4400, 0x4080_0000, 0x4010_0000_0000_0000),
    (0xc400, 0xc080_0000, 0xc010_0000_0000_0000),
    (0x3118, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882),
];

/// The bits of an inline constant or `null`; `None` for any other operand. A mask counts as 64 bits.
///
/// For a type of 32 bits or fewer this is a whole dword, to be read like a register: integers are sign-extended to
/// it, an f16 has zeros above it, and a 16-bit integer operand sees the f32 encoding of a float.
pub const fn constant(operand: Operand, ty: Type) -> Option<u64> {
    let wide = matches!(ty, Type::B64 | Type::I64 | Type::F64 | Type::Mask | Type::Dwords(_));
    Some(match operand {
        Operand::Null => 0,
        Operand::Int(value) if wide => value as i64 as u64,
        Operand::Int(value) => value as i32 as u32 as u64,
        Operand::Float(code @ 240..=248) => {
            let (half, single, double) = FLOATS[code as usize - 240];
            match ty {
                Type::F16 | Type::PkF16 => half as u64,
                _ if wide => double,
                _ => single as u64,
            }
        }
        _ => return None,
    })
}

/// The number of registers that each operand of an instruction covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Widths {
    /// Of [`Inst::dst`], with any status dword.
    pub dst: u8,
    /// Of [`Inst::sdst`].
    pub sdst: u8,
    /// Of [`Inst::src`]. An image address counts all its VGPRs on RDNA; on gfx7, where the T# decides, the fewest.
    pub src: [u8; 4],
}

impl Inst {
    /// As [`constant`], and also the instruction's literal, extended as the type says.
    pub const fn constant(&self, operand: Operand, ty: Type) -> Option<u64> {
        match (operand, ty) {
            (Operand::Literal, Type::F64) => Some((self.literal as u64) << 32),
            (Operand::Literal, Type::I64) => Some(self.literal as i32 as i64 as u64),
            (Operand::Literal, _) => Some(self.literal as u64),
            _ => constant(operand, ty),
        }
    }

    /// Where a relative branch or call at dword index `at` goes, as a dword index. It may lie outside the code.
    pub const fn branch_target(&self, at: usize) -> Option<i64> {
        match self.op.row().role {
            Role::Branch => Some(at as i64 + 1 + self.literal as i16 as i64),
            _ => None,
        }
    }

    /// The widths of the operands: those of the signature, corrected by what the fields say.
    #[inline(always)]
    pub fn widths(&self, isa: Isa, wave: WaveSize) -> Widths {
        let signature @ Signature { src: [a, b, c, d], .. } = self.op.signature();
        let mut widths = Widths {
            dst: signature.dst.dwords(wave),
            sdst: signature.sdst.dwords(wave),
            src: [a.dwords(wave), b.dwords(wave), c.dwords(wave), d.dwords(wave)],
        };
        match (self.fields, self.op.image()) {
            (Fields::Buffer(buffer), _) => {
                widths.src[0] = if buffer.addr64 { 2 } else { u8::from(buffer.idxen) + u8::from(buffer.offen) };
                widths.dst += u8::from(buffer.tfe && widths.dst != 0);
            }
            (Fields::Flat(flat), _) if flat.segment == Segment::Scratch => widths.src[..2].fill(1),
            (Fields::Flat(_), _) if self.src[1] != Operand::None => widths.src[0] = widths.src[0].min(1),
            (Fields::Image(image), Some(op)) => {
                let data = image_data_dwords(&image, op);
                widths.dst *= data + u8::from(image.tfe || image.lwe);
                widths.src[3] *= data;
                widths.src[0] = image_address_dwords(isa, self.op, &image, op);
                if image.r128 {
                    widths.src[1] = 4;
                }
            }
            _ => {}
        }
        widths
    }
}

fn image_data_dwords(image: &Image, op: ImageOp) -> u8 {
    let channels = match op.kind {
        ImageKind::Gather | ImageKind::Bvh => 4,
        _ => image.dmask.count_ones().max(1) as u8,
    };
    if image.d16 { channels.div_ceil(2) } else { channels }
}

fn image_address_dwords(isa: Isa, opcode: Op, image: &Image, op: ImageOp) -> u8 {
    /// By DIM: 1D, 2D, 3D, cube, 1D array, 2D array, 2D MSAA, 2D MSAA array.
    const COORDINATES_AND_GRADIENTS: [(u8, u8); 8] = [(1, 1), (2, 2), (3, 3), (3, 2), (2, 1), (3, 2), (3, 2), (4, 2)];
    let (coordinates, gradients) = COORDINATES_AND_GRADIENTS[if isa.is_rdna() { image.dim as usize & 7 } else { 0 }];
    let pack = |count: u8, packed: bool| if packed { count.div_ceil(2) } else { count };
    match op.kind {
        ImageKind::Bvh => 5 + pack(6, image.a16) + u8::from(opcode == Op::image_bvh64_intersect_ray),
        ImageKind::ResInfo => 1,
        _ => {
            let leading = u8::from(op.o) + u8::from(op.b) + u8::from(op.c);
            let derivatives = if op.d || op.cd { 2 * pack(gradients, op.g16) } else { 0 };
            leading + derivatives + pack(coordinates + u8::from(op.l || op.cl || op.mip), image.a16)
        }
    }
}
