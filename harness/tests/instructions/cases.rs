//! An instruction for each row of the opcode table, plain or with random modifiers and constants.

use emu_shader::isa::Operand::{self, Float, Int, Literal, Sgpr, Vgpr};
use emu_shader::isa::{Dpp8, Dpp16, Family, Fields, Form, Inst, Isa, Op, Sdwa, Type, Vector, WaveSize, encode};
use fastrand::Rng;

use crate::program::{MASK_RESULT, SCALAR_INPUTS, SCALAR_RESULT, VCC, VECTOR_INPUTS, VECTOR_RESULT};
use crate::values::place;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variety {
    Plain,
    Modified,
    Dpp,
}

/// How an instruction must be launched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// A wave for each record.
    Scalar,
    /// A lane for each record.
    Vector,
    /// The same, but its shader needs whole waves.
    Wave,
}

pub fn named(op: Op, parts: &[&str]) -> bool {
    parts.iter().any(|part| op.name().contains(part))
}

/// `None` for what is not arithmetic: control flow, counters, hardware registers and memory.
pub fn group(op: Op) -> Option<Group> {
    let control = ["pc_b64", "s_call", "s_rfe", "s_cbranch", "reg_", "s_waitcnt", "s_version", "vskip", "s_subvector"];
    match op.family() {
        _ if named(op, &control) || op == Op::v_illegal => None,
        Family::Sop1 | Family::Vop1 | Family::Vop3 if named(op, &["exec", "lane", "mbcnt"]) => Some(Group::Wave),
        Family::Sop1 | Family::Sop2 | Family::Sopc | Family::Sopk => Some(Group::Scalar),
        Family::Vop1 | Family::Vop2 | Family::Vopc | Family::Vop3 | Family::Vop3p => Some(Group::Vector),
        _ => None,
    }
}

pub fn uses_floats(op: Op) -> bool {
    op.signature().dst.is_float() || op.signature().src[0].is_float()
}

pub struct Maker<'a> {
    pub isa: Isa,
    pub wave: WaveSize,
    pub rng: &'a mut Rng,
}

impl Maker<'_> {
    pub fn instruction(&mut self, op: Op, variety: Variety) -> Inst {
        let found = (0..1000).find_map(|_| {
            let inst = if op.name().starts_with('s') { self.scalar(op) } else { self.vector(op, variety) };
            let inst = if variety == Variety::Plain { inst } else { self.with_constant(inst) };
            self.fit(inst)
        });
        found.unwrap_or_else(|| panic!("no form of {} can be encoded for {}", op.name(), self.isa))
    }

    /// Tries the ways in which an opcode may tie its operands.
    fn fit(&self, inst: Inst) -> Option<Inst> {
        let ([a, b, c, d], lane, dst) = (inst.src, Sgpr(SCALAR_INPUTS + 1), inst.dst);
        let ties = [
            (dst, [a, b, c, d]),
            (dst, [a, b, dst, d]),
            (dst, [a, b, Literal, d]),
            (dst, [a, Literal, c, d]),
            (dst, [if inst.op.family() == Family::Sopk { dst } else { a }, b, c, d]),
            (dst, [a, lane, Sgpr(SCALAR_INPUTS + 2), d]),
            (dst, [Sgpr(SCALAR_INPUTS), lane, dst, d]),
            (SCALAR_RESULT, [a, b, c, d]),
            (SCALAR_RESULT, [a, lane, c, d]),
        ];
        let fits = |inst: &Inst| encode(self.isa, self.wave, inst).is_ok();
        ties.into_iter().map(|(dst, src)| Inst { dst, src, ..inst }).find(fits)
    }

    fn scalar(&mut self, op: Op) -> Inst {
        let signature = op.signature();
        let source = |index: u8| match signature.src[usize::from(index)] {
            Type::None => Operand::None,
            ty => Sgpr(SCALAR_INPUTS + place(ty, index)),
        };
        let dst = if signature.dst == Type::None { Operand::None } else { SCALAR_RESULT };
        let immediate = [0, 1, 0x7fff, 0x8000, 0xffff, self.rng.u32(..1 << 16)][self.rng.usize(..6)];
        let literal = if op.family() == Family::Sopk { immediate } else { 0 };
        Inst { literal, ..Inst::new(op, dst, &[source(0), source(1)], Fields::Scalar) }
    }

    fn vector(&mut self, op: Op, variety: Variety) -> Inst {
        let (signature, modifiers) = (op.signature(), self.modifiers(op, variety));
        let mask = if modifiers.form == Form::Long { MASK_RESULT } else { VCC };
        let mut sources = [0, 1, 2, 3].map(|index| match signature.src[usize::from(index)] {
            Type::None => Operand::None,
            Type::Mask => VCC,
            _ if named(op, &["_mix"]) && modifiers.op_sel_hi >> index & 1 != 0 => {
                Vgpr(VECTOR_INPUTS + place(Type::F16, index))
            }
            _ if named(op, &["v_swap"]) => Vgpr(VECTOR_RESULT + 1),
            ty => Vgpr(VECTOR_INPUTS + place(ty, index)),
        });
        if named(op, &["div_scale"]) {
            sources[0] = sources[self.rng.usize(1..3)];
        }
        let dst = match signature.dst {
            Type::None => Operand::None,
            Type::Mask if self.isa.is_rdna() && named(op, &["cmpx"]) => Operand::None,
            Type::Mask => mask,
            _ => Vgpr(VECTOR_RESULT),
        };
        let sdst = if signature.sdst == Type::Mask { mask } else { Operand::None };
        let literal = if named(op, &["mk_f", "ak_f"]) { self.literal(signature.dst) } else { 0 };
        Inst { sdst, literal, ..Inst::new(op, dst, &sources, Fields::Vector(modifiers)) }
    }

    /// Only those that an assembler accepts for the opcode.
    fn modifiers(&mut self, op: Op, variety: Variety) -> Vector {
        let (signature, rng) = (op.signature(), &mut *self.rng);
        let sources =
            |test: fn(Type) -> bool| (0..3).map(|index| u8::from(test(signature.src[index])) << index).sum::<u8>();
        let (floats, words) = (sources(Type::is_float), sources(|ty| matches!(ty, Type::B16 | Type::F16)));
        let packed = sources(|ty| matches!(ty, Type::PkB16 | Type::PkF16));
        let signed = match op {
            Op::v_cndmask_b32 => 0b11,
            Op::v_div_scale_f32 | Op::v_div_scale_f64 => 0,
            _ => floats,
        };
        let (family, is_mix) = (op.family(), named(op, &["_mix"]));
        let op_sel_hi = if (family == Family::Vop3p || op == Op::v_pk_fmac_f16) && !is_mix { 0b111 } else { 0 };
        let plain = Vector { form: if rng.bool() { Form::Short } else { Form::Long }, op_sel_hi, ..Vector::default() };
        if variety == Variety::Plain || named(op, &["movrel", "swap"]) {
            return plain;
        }
        let saturating = ["_co_", "_nc_", "mad_", "mul_i32", "mul_u32", "sad_", "dot", "pk_add", "pk_sub"];
        let is_float = signature.dst.is_float() && !named(op, &["v_pack"]);
        let saturates = is_float || self.isa != Isa::Gfx7 && named(op, &saturating);
        let (clamp, neg, abs) = (saturates && rng.u8(..3) == 0, rng.u8(..8) & signed, rng.u8(..8) & signed);
        if family == Family::Vop3p {
            let selectable = if is_mix { 0b111 } else { packed };
            let (op_sel, op_sel_hi) = (rng.u8(..8) & selectable, rng.u8(..8) | 0b111 & !selectable);
            let op_sel = if is_mix { op_sel & op_sel_hi } else { op_sel };
            return Vector { neg, neg_hi: abs & selectable, op_sel, op_sel_hi, clamp, ..plain };
        }
        let omod = if is_float && signature.dst != Type::PkF16 && rng.bool() { rng.u8(1..4) } else { 0 };
        let modified = Vector { abs, neg, clamp, omod, form: Form::Long, ..plain };
        if named(op, &["dot", "v_pk_"]) || variety == Variety::Dpp {
            let form = if variety == Variety::Dpp { self.dpp() } else { Form::Short };
            return Vector { form, neg: if matches!(form, Form::Dpp16(_)) && packed == 0 { neg } else { 0 }, ..plain };
        }
        match rng.u8(..4) {
            0 => plain,
            1 | 2 if op.has_extended_forms(self.isa) => Vector { form: Form::Sdwa(self.sdwa(op)), ..modified },
            _ if family == Family::Vop3 && self.isa != Isa::Gfx7 => {
                let selectable = words | u8::from(matches!(signature.dst, Type::B16 | Type::F16)) << 3;
                Vector { op_sel: rng.u8(..16) & if named(op, &["permlane"]) { 3 } else { selectable }, ..modified }
            }
            _ => modified,
        }
    }

    /// A float is selected only whole.
    fn sdwa(&mut self, op: Op) -> Sdwa {
        let signature @ emu_shader::isa::Signature { src: [first, second, ..], .. } = op.signature();
        let [a, b, dst_sel] = [first, second, signature.dst].map(|ty| match ty {
            Type::F16 => self.rng.u8(4..7),
            Type::B16 | Type::B32 | Type::PkB16 => self.rng.u8(..7),
            _ => 6,
        });
        let integers = u8::from(!first.is_float()) | u8::from(!second.is_float() && second != Type::None) << 1;
        let dst_unused = match signature.dst {
            Type::Mask => 0,
            Type::F16 => 2 * self.rng.u8(..2),
            _ => self.rng.u8(..3),
        };
        Sdwa { src_sel: [a, b], sext: self.rng.u8(..4) & integers, dst_sel, dst_unused }
    }

    fn dpp(&mut self) -> Form {
        let (rng, fetch_inactive) = (&mut *self.rng, false);
        if rng.u8(..4) == 0 {
            return Form::Dpp8(Dpp8 { selects: rng.u32(..1 << 24), fetch_inactive });
        }
        let (control, row_mask, bank_mask) = (rng.u16(0xe0..0x170), rng.u8(8..16), rng.u8(8..16));
        Form::Dpp16(Dpp16 { control, row_mask, bank_mask, bound_ctrl: rng.bool(), fetch_inactive })
    }

    fn literal(&mut self, ty: Type) -> u32 {
        match ty {
            Type::F32 | Type::F64 => (self.rng.f32() * 8.0 - 4.0).to_bits(),
            Type::F16 | Type::PkF16 => self.rng.u32(0x3000..0x4800),
            _ => self.rng.u32(..) >> [0, 8, 22][self.rng.usize(..3)],
        }
    }

    /// Often replaces a source by a constant or a scalar register, which the translator treats apart.
    fn with_constant(&mut self, mut inst: Inst) -> Inst {
        let index = self.rng.usize(..3);
        let ty = inst.op.signature().src[index];
        let is_tied = named(inst.op, &["movrel", "swap", "div_scale", "_mix", "mk_f", "ak_f", "lane"]);
        if is_tied || matches!(ty, Type::None | Type::Mask | Type::Dwords(_)) || inst.op.family() == Family::Sopk {
            return inst;
        }
        inst.src[index] = match self.rng.u8(..6) {
            0 if ty.is_float() => Float(self.rng.u8(240..248)),
            0 => Int(self.rng.i8(-16..=64)),
            1 => Int(0),
            2 => {
                inst.literal = self.literal(ty);
                Literal
            }
            3 => Sgpr(SCALAR_INPUTS + place(ty, index as u8)),
            _ => inst.src[index],
        };
        inst
    }
}
