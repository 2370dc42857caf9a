//! The decoder's arrays, built from the opcode table at compile time. A clash between two rows fails the build.

use crate::{Family, Isa, Op, Operand, Signature, Type, WaveSize, sreg};

/// The number of opcodes that each [`Family`] can hold.
const CAPACITY: [usize; 18] = [256, 128, 32, 128, 128, 256, 256, 64, 256, 1024, 128, 4, 256, 256, 16, 128, 256, 1];

/// Where the opcodes of a family start in [`Lookup::ops`].
const fn start(family: usize) -> usize {
    let (mut sum, mut index) = (0, 0);
    while index < family {
        sum += CAPACITY[index];
        index += 1;
    }
    sum
}

const STARTS: [usize; CAPACITY.len()] = {
    let (mut starts, mut family) = ([0; CAPACITY.len()], 0);
    while family < CAPACITY.len() {
        starts[family] = start(family);
        family += 1;
    }
    starts
};

/// The source codes that announce a further dword.
pub(crate) mod code {
    pub const DPP8: u32 = 0xe9;
    pub const DPP8_FETCH_INACTIVE: u32 = 0xea;
    pub const SDWA: u32 = 0xf9;
    pub const DPP16: u32 = 0xfa;
    pub const LITERAL: u32 = 0xff;
    /// RDNA's `null`, which is also how a scalar base is left out.
    pub const NULL: u32 = 0x7d;
    /// The scalar base of a scratch access that has no address register at all.
    pub const NO_SCRATCH_ADDRESS: u32 = 0x7f;
    /// The code of `v0`.
    pub const VGPR: u32 = 0x100;
}

/// The PS5 adds this to the opcode of a sample for its "adjust" form.
pub(crate) const ADJUST: u16 = 0x80;

/// For each vector ALU operation, a bit for each source that takes modifiers.
pub(crate) static MODIFIABLE: [u8; Op::COUNT] = {
    let (mut masks, mut index, all) = ([0; Op::COUNT], 0, &Op::ALL);
    while index < Op::COUNT {
        let op = all[index];
        masks[index] = if matches!(op.signature().src[2], Type::Mask) { 0b11 } else { (1 << op.named_sources()) - 1 };
        index += 1;
    }
    masks
};

/// How many registers an operand covers, which is all that the decoder needs of its type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Span {
    None,
    One,
    Two,
    Three,
    Four,
    Eight,
    Sixteen,
    Mask,
}

impl Span {
    /// A type of each span, in order.
    const TYPES: [Type; 8] = [
        Type::None,
        Type::B32,
        Type::B64,
        Type::Dwords(3),
        Type::Dwords(4),
        Type::Dwords(8),
        Type::Dwords(16),
        Type::Mask,
    ];

    const fn of(ty: Type) -> Self {
        match ty.dwords(WaveSize::W64) {
            _ if matches!(ty, Type::Mask) => Self::Mask,
            0 => Self::None,
            1 => Self::One,
            2 => Self::Two,
            3 => Self::Three,
            4 => Self::Four,
            8 => Self::Eight,
            16 => Self::Sixteen,
            _ => panic!("no operand is that wide"),
        }
    }
}

/// The spans of a [`Signature`].
#[derive(Clone, Copy)]
pub(crate) struct Spans {
    pub dst: Span,
    pub sdst: Span,
    pub src: [Span; 4],
}

impl Spans {
    pub const fn of(Signature { dst, sdst, src: [a, b, c, d] }: Signature) -> Self {
        Self { dst: Span::of(dst), sdst: Span::of(sdst), src: [Span::of(a), Span::of(b), Span::of(c), Span::of(d)] }
    }
}

/// The arrays of one instruction set and wave size.
pub(crate) struct Lookup {
    pub isa: Isa,
    pub wave: WaveSize,
    /// By the top nine bits of the first word.
    families: [Option<Family>; 512],
    ops: [Option<Op>; start(CAPACITY.len())],
    /// By span and source code; `None` where that is not valid.
    operands: [[Option<Operand>; 512]; Span::TYPES.len()],
}

static LOOKUPS: [[Lookup; 2]; 4] =
    [Lookup::both(Isa::Gfx7), Lookup::both(Isa::Neo), Lookup::both(Isa::Gfx10_3), Lookup::both(Isa::Ps5)];

impl Lookup {
    #[inline]
    pub fn of(isa: Isa, wave: WaveSize) -> &'static Self {
        &LOOKUPS[isa as usize][wave as usize]
    }

    #[inline]
    pub fn family(&self, word: u32) -> Option<Family> {
        self.families[(word >> 23) as usize]
    }

    #[inline(always)]
    pub fn op(&self, family: Family, number: u32) -> Option<Op> {
        self.ops[STARTS[family as usize] + number as usize]
    }

    /// The source with a nine-bit code.
    #[inline(always)]
    pub fn source(&self, code: u32, span: Span) -> Option<Operand> {
        self.operands[span as usize][code as usize & 511]
    }

    const fn both(isa: Isa) -> [Self; 2] {
        [Self::new(isa, WaveSize::W32), Self::new(isa, WaveSize::W64)]
    }

    const fn new(isa: Isa, wave: WaveSize) -> Self {
        let mut lookup = Self { isa, wave, families: [None; _], ops: [None; _], operands: [[None; _]; _] };
        let mut index = 0;
        while index < 512 {
            lookup.families[index] = family(isa, index as u16);
            let (operand, mut span) = (operand(isa, index as u16), 0);
            while span < Span::TYPES.len() {
                lookup.operands[span][index] = match (operand, Span::TYPES[span]) {
                    (Operand::Vgpr(_) | Operand::LdsDirect, Type::Mask) => None,
                    (_, ty) => range(operand, ty.dwords(wave)),
                };
                span += 1;
            }
            index += 1;
        }
        index = 0;
        let all = &Op::ALL;
        while index < Op::COUNT {
            let op = all[index];
            assert!(op.encoding(isa).is_some() == op.exists_in(isa), "a row lacks an opcode number");
            if let Some((family, number)) = op.encoding(isa) {
                lookup.insert(family, number, op);
                if let (Some(long), false) = (op.long_opcode(isa), matches!(family, Family::Vop3)) {
                    lookup.insert(Family::Vop3, long, op);
                }
                if has_adjust_form(isa, op) {
                    lookup.insert(family, number + ADJUST, op);
                }
            }
            index += 1;
        }
        lookup
    }

    const fn insert(&mut self, family: Family, number: u16, op: Op) {
        assert!((number as usize) < CAPACITY[family as usize], "an opcode number is too large");
        let slot = &mut self.ops[STARTS[family as usize] + number as usize];
        assert!(slot.is_none(), "two rows have the same opcode number");
        *slot = Some(op);
    }
}

/// The samples that choose their own LOD have an "adjust" form on the PS5.
pub(crate) const fn has_adjust_form(isa: Isa, op: Op) -> bool {
    match (isa, op.image()) {
        (Isa::Ps5, Some(image)) => {
            matches!(image.kind, crate::ImageKind::Sample) && !(image.d || image.cd || image.l || image.lz)
        }
        _ => false,
    }
}

const fn family(isa: Isa, top_nine_bits: u16) -> Option<Family> {
    Some(match (top_nine_bits, top_nine_bits >> 3, isa.is_rdna()) {
        (0x000..=0x0f7, ..) => Family::Vop2,
        (0x0f8..=0x0fb, ..) => Family::Vopc,
        (0x0fc..=0x0ff, ..) => Family::Vop1,
        (0x100..=0x15f, ..) => Family::Sop2,
        (0x160..=0x17c, ..) => Family::Sopk,
        (0x17d, ..) => Family::Sop1,
        (0x17e, ..) => Family::Sopc,
        (0x17f, ..) => Family::Sopp,
        (_, 0x30 | 0x31, false) | (_, 0x3d, true) => Family::Smem,
        (_, 0x32, _) => Family::Vintrp,
        (_, 0x33, _) if !matches!(isa, Isa::Gfx7) => Family::Vop3p,
        (_, 0x34, false) | (_, 0x35, true) => Family::Vop3,
        (_, 0x36, _) => Family::Ds,
        (_, 0x37, _) => Family::Flat,
        (_, 0x38, _) => Family::Mubuf,
        (_, 0x3a, _) => Family::Mtbuf,
        (_, 0x3c, _) => Family::Mimg,
        (_, 0x3e, _) => Family::Exp,
        _ => return None,
    })
}

const fn operand(isa: Isa, code: u16) -> Operand {
    match code {
        0..=124 | 126 | 127 => Operand::Sgpr(code as u8),
        125 if isa.is_rdna() => Operand::Null,
        128..=192 => Operand::Int((code - 128) as i8),
        193..=208 => Operand::Int(-((code - 192) as i8)),
        235..=239 if isa.is_rdna() => Operand::Special(code as u8),
        240..=247 => Operand::Float(code as u8),
        248 if !matches!(isa, Isa::Gfx7) => Operand::Float(code as u8),
        251 => Operand::Vccz,
        252 => Operand::Execz,
        253 => Operand::Scc,
        254 => Operand::LdsDirect,
        255 => Operand::Literal,
        256.. => Operand::Vgpr(code as u8),
        _ => Operand::None,
    }
}

/// The operand, if that many registers from it are aligned and lie in one register file. Zero make it absent.
#[inline(always)]
pub(crate) const fn range(operand: Operand, dwords: u8) -> Option<Operand> {
    let valid = match operand {
        _ if dwords == 0 => return Some(Operand::None),
        Operand::None => false,
        _ if dwords == 1 => true,
        Operand::Vgpr(first) => first.checked_add(dwords - 1).is_some(),
        Operand::Sgpr(first) if dwords == 2 => first % 2 == 0 && first != sreg::M0,
        // ACO loads `s[104:107]`, which runs on into VCC.
        Operand::Sgpr(first) => first % 4 == 0 && first + dwords <= sreg::M0,
        Operand::LdsDirect => false,
        _ => true,
    };
    if valid { Some(operand) } else { None }
}
