//! What the vector ALU decoders need to know of an operation.
//!
//! Most instructions have one of four shapes. The decoders are inlined with each of those as a constant, which
//! halves their work.

use crate::lookup::{MODIFIABLE, Span, Spans};
use crate::op::Role;
use crate::{Op, Type};

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub spans: Spans,
    pub role: Role,
    /// A bit for each source that takes modifiers.
    pub modifiable: u8,
    /// Outside VOP3P, each half of a packed source serves the same half of the result.
    pub op_sel_hi: u8,
}

/// The frequent shapes, in which every operand is one unpacked register.
#[derive(Clone, Copy)]
pub(super) enum Frequent {
    Unary,
    Binary,
    Ternary,
    Accumulating,
}

static FREQUENT: [Option<Frequent>; Op::COUNT] = {
    let (mut table, mut index, all) = ([None; Op::COUNT], 0, &Op::ALL);
    while index < Op::COUNT {
        if let Shape { spans: Spans { dst: Span::One, sdst: Span::None, src }, role, op_sel_hi: 0, .. } =
            Shape::of(all[index])
        {
            table[index] = match (role, src) {
                (Role::Plain, [Span::One, Span::None, ..]) => Some(Frequent::Unary),
                (Role::Plain, [Span::One, Span::One, Span::None, _]) => Some(Frequent::Binary),
                (Role::Plain, [Span::One, Span::One, Span::One, Span::None]) => Some(Frequent::Ternary),
                (Role::Accumulate, _) => Some(Frequent::Accumulating),
                _ => None,
            };
        }
        index += 1;
    }
    table
};

impl Frequent {
    #[inline(always)]
    pub fn of(op: Op) -> Option<Self> {
        FREQUENT[op as usize]
    }
}

impl Shape {
    pub const UNARY: Self = Self::of(Op::v_mov_b32);
    pub const BINARY: Self = Self::of(Op::v_add_f32);
    pub const TERNARY: Self = Self::of(Op::v_fma_f32);
    pub const ACCUMULATING: Self = Self::of(Op::v_mac_f32);

    #[inline(always)]
    pub const fn of(op: Op) -> Self {
        let row = op.row();
        let op_sel_hi = if matches!(row.signature.src[0], Type::PkF16) { 0b111 } else { 0 };
        Self { spans: row.spans, role: row.role, modifiable: MODIFIABLE[op as usize], op_sel_hi }
    }
}
