//! Cases of buffer, scalar and flat instructions. No two lanes of a case write the same byte.

use emu_guest::{BufferDescriptor as Descriptor, Format, Number};
use emu_shader::isa::Operand::{Sgpr, Vgpr};
use emu_shader::isa::{Buffer, Fields, Flat, Inst, Isa, Op, Operand, Policy, Segment, Type, Vector, sreg};
use fastrand::Rng;

use crate::program::*;

/// The bytes from one lane's data to the next's, where there is no stride.
const SLOT: u32 = 64;

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn shuffled_lanes(rng: &mut Rng) -> [u32; LANES] {
    let mut lanes = std::array::from_fn(|lane| lane as u32);
    rng.shuffle(&mut lanes);
    lanes
}

/// What the terms of an address are multiples of.
fn alignment(rng: &mut Rng, op: Op) -> u32 {
    if op.name().contains("atomic") { pick(rng, &[8, 16]) } else { pick(rng, &[1, 2, 4, 4, 16, 16]) }
}

/// The result and the data of an instruction, each of which it may lack.
fn data_operands(op: Op, glc: bool) -> (Operand, Operand) {
    let (signature, returns) = (op.signature(), glc || !op.name().contains("atomic"));
    let present = |ty: Type| if ty == Type::None { Operand::None } else { DATA };
    (if returns { present(signature.dst) } else { Operand::None }, present(signature.src[3]))
}

/// The code of a format that buffers have.
fn format_code(rng: &mut Rng, decode: impl Fn(u32) -> Option<Format>) -> u32 {
    let exists = |Format { layout, number }: Format| match (layout as u32, layout.bits().iter().min()) {
        (15.., _) | (_, None) => false,
        (_, Some(32)) => number.is_integer() || number == Number::Float,
        (_, Some(&width)) => number != Number::Float || width >= 10,
    };
    std::iter::repeat_with(|| rng.u32(..128)).find(|&code| decode(code).is_some_and(exists)).unwrap()
}

/// A formatted instruction of either family.
pub fn formatted(rng: &mut Rng, isa: Isa, typed: Op) -> Case {
    let untyped = Op::ALL.into_iter().find(|op| op.name() == &typed.name()[1..]).unwrap();
    let op = pick(rng, &[typed, untyped, untyped]);
    buffer(rng, isa, op)
}

pub fn buffer(rng: &mut Rng, isa: Isa, op: Op) -> Case {
    let (mut case, name, rdna) = (Case::new(rng), op.name(), isa.is_rdna());
    let (swizzled, addr64) = (rng.u32(..6) == 0 && !name.ends_with("_x2"), !rdna && rng.u32(..8) == 0);
    let unit = alignment(rng, op).max(if swizzled { 4 } else { 1 });
    let mut term = |most: u32| if rng.bool() { 0 } else { rng.u32(..=most) & !(unit - 1) };
    let (base, scalar_offset, immediate, within) = (term(100), term(48), term(16), term(16));
    let strided = !addr64 && (swizzled || rng.bool());
    let stride =
        if swizzled { SLOT } else { u32::from(strided) * pick(rng, &[16, 20, 36, SLOT]).next_multiple_of(unit.max(4)) };
    let adds_lane = strided && rng.u32(..5) == 0;
    let check = if strided { rng.u32(..if swizzled { 4 } else { 3 }) } else { pick(rng, &[2, 3, 3, 3]) };
    let counts_bytes = !strided || rdna && check == 3;
    // An access that is not aligned never lies across the end.
    let end = if name.contains("atomic") {
        8 * rng.u32(..4)
    } else if unit >= 4 {
        rng.u32(..32)
    } else {
        56 + scalar_offset
    };
    let records = if counts_bytes { rng.u32(20..34) * SLOT + end } else { pick(rng, &[0, 21, 29, 32, 40]) };
    // An access that leaves a wider element is not allowed, and has a meaning only where the CPU knows the V#.
    let element = if case.chosen_on_gpu { 1 } else { rng.u32(1..4) };
    let mut last = format_code(rng, |code| Format::of_buffer(isa, code)) << Descriptor::FORMAT.shift;
    last |= if rng.bool() {
        0o7654
    } else {
        (0..4).map(|component| pick(rng, &[0, 1, 4, 5, 6, 7]) << (3 * component)).sum()
    };
    last |= u32::from(adds_lane) << 23 | rng.u32(..4) << 21 | if rdna { check << 28 } else { element << 19 };
    case.descriptor = [base, stride << 16 | u32::from(swizzled && !addr64) << 31, records, last];

    let loads = name.contains("load");
    let whole_dword = ["load_dword", "load_format_x"].iter().any(|end| name.ends_with(end)) && !name.starts_with('t');
    let lds = whole_dword && immediate % 4 == 0 && rng.u32(..3) == 0;
    let fields = Buffer {
        offset: immediate as u16,
        idxen: strided && !adds_lane,
        offen: !addr64 && (!strided || rng.bool()),
        addr64,
        lds,
        tfe: loads && !lds && rng.u32(..6) == 0,
        format: if name.starts_with('t') {
            format_code(rng, |code| Format::of_instruction(isa, code)) as u8
        } else {
            0
        },
        policy: Policy { glc: rng.bool(), ..Policy::default() },
    };
    let checked = !addr64 && !swizzled && (!rdna || check != 2);
    for (registers, lane) in case.registers.iter_mut().zip(shuffled_lanes(rng)) {
        let far = checked && !adds_lane && rng.u32(..12) == 0;
        let place = if far {
            pick(rng, &[0x1000_0000, 0x8000_0000, 0xffff_ff80])
        } else if strided {
            lane
        } else {
            lane * SLOT + within
        };
        registers[..2].copy_from_slice(&[if adds_lane { within } else { place }, if addr64 { 0 } else { within }]);
        if name.contains("store_format") && rng.bool() {
            // These scale to any width without rounding.
            registers[4..8]
                .fill_with(|| (rng.i32(-200..200) as f32 / pick(rng, &[128.0, 128.0, 2.0, 0.003_906_25])).to_bits());
        }
    }
    if name.contains("format") && loads {
        case.window.fill_with(|| rng.u8(..));
    } else if name.contains("store_format") {
        let has_long_fraction = |word: &u32| word & 0xff != 0 && *word > 1 || name.contains("d16");
        case.registers
            .iter_mut()
            .flat_map(|registers| &mut registers[4..8])
            .filter(|word| has_long_fraction(word))
            .for_each(|word| *word &= 0xfff0_fff0 & if name.contains("d16") { !0 } else { 0xffff_0000 });
    }
    if (fields.offen || addr64) && rng.u32(..4) != 0 {
        case.align(Vgpr(4 + u8::from(fields.idxen)), unit);
    }
    case.set_scalar(SCALAR_OFFSET, scalar_offset);
    case.set_scalar(Sgpr(sreg::M0), 4 * rng.u32(..100));
    let (result, data) = data_operands(op, fields.policy.glc);
    let address = if fields.idxen || fields.offen || addr64 { ADDRESS } else { Operand::None };
    let result = if lds { Operand::None } else { result };
    case.code.push(Inst::new(op, result, &[address, DESCRIPTOR, SCALAR_OFFSET, data], Fields::Buffer(fields)));
    case
}

pub fn scalar(rng: &mut Rng, isa: Isa, op: Op) -> Case {
    let (mut case, name, signature) = (Case::new(rng), op.name(), op.signature());
    let unit = if name.contains("atomic") { 8 } else { pick(rng, &[4, 16, 256]) };
    let stride = if name.contains("buffer") { pick(rng, &[0, 0, 4, 16]) } else { 0 };
    let size = pick(rng, &[0, 64, 96, 104, 1024, 100_000]);
    case.descriptor = [unit * rng.u32(..4), stride << 16, size / stride.max(1), raw_word(isa)];
    let step = unit.min(16);
    let by_register = rng.bool();
    let immediate = if by_register && !isa.is_rdna() { 0 } else { step * rng.u32(..64 / step) };
    // Adding the workgroup's number, 0, hides the offset from the CPU.
    let hidden = if rng.bool() { Sgpr(6) } else { Operand::Int(0) };
    let literal = step * rng.u32(..64 / step);
    case.code
        .push(Inst { literal, ..Inst::new(Op::s_add_u32, SCALAR_OFFSET, &[hidden, Operand::Literal], Fields::Scalar) });
    (0..4).for_each(|index| case.set_scalar(Sgpr(16 + index as u8), case.registers[0][4 + index]));
    let (glc, loads) = (isa.is_rdna() && rng.bool(), name.contains("load"));
    let result = if loads || glc && name.contains("atomic") { SCALAR_DATA } else { Operand::None };
    let sources = [
        DESCRIPTOR,
        if by_register { SCALAR_OFFSET } else { Operand::None },
        if loads { Operand::None } else { SCALAR_DATA },
    ];
    case.code.push(scalar_memory(op, result, &sources, immediate.into(), glc));
    let dwords = signature.dst.dwords(emu_shader::isa::WaveSize::W64).max(1);
    for register in 8..16 {
        let source = Sgpr(16 + rng.u8(..dwords));
        case.code.push(Inst::new(Op::v_mov_b32, Vgpr(register), &[source], Fields::Vector(Vector::default())));
    }
    case
}

pub fn flat(rng: &mut Rng, isa: Isa, op: Op) -> Case {
    let (mut case, rdna) = (Case::new(rng), isa.is_rdna());
    let segments = [Segment::Flat, Segment::Global, Segment::Global, Segment::Scratch];
    let segment = pick(
        rng,
        &Vec::from_iter(
            segments.into_iter().filter(|&segment| op.has_segment(segment) && (rdna || segment == Segment::Flat)),
        ),
    );
    let unit = alignment(rng, op);
    let (within, offset) = (
        rng.u32(..16) & !(unit - 1),
        (rng.i32(if segment == Segment::Flat { 0 } else { -16 }..=16) & -(unit as i32)) * i32::from(rdna),
    );
    let by_lane = op.name().ends_with("addtid");
    let has_base = by_lane || segment == Segment::Global && rng.bool();
    case.descriptor[0] = 64 + unit * rng.u32(..4);
    case.has_pointer = !has_base && segment != Segment::Scratch;
    let in_lds = segment == Segment::Flat && rdna && rng.u32(..3) == 0;
    for (registers, lane) in case.registers.iter_mut().zip(shuffled_lanes(rng)) {
        let first = if segment == Segment::Scratch {
            16
        } else if in_lds {
            lane * SLOT
        } else {
            16 + lane * SLOT
        };
        registers[..2].copy_from_slice(&[first + within, 0x1000_0000 * u32::from(in_lds)]);
    }
    case.has_pointer &= !in_lds;
    if rng.bool() {
        case.code.push(vector(Op::v_and_b32, ADDRESS, if has_base { 0xffff } else { !0 } & !(unit - 1), ADDRESS));
    }
    let policy = Policy { glc: rng.bool() || op == Op::flat_atomic_csub, ..Policy::default() };
    let access = |op: Op, result, sources: [Operand; 4], offset: i32| {
        Inst::new(op, result, &sources, Fields::Flat(Flat { segment, offset: offset as i16, lds: false, policy }))
    };
    let whole =
        |op, result, data, offset| access(op, result, [Operand::None, Operand::None, Operand::None, data], offset);
    if segment == Segment::Scratch {
        case.code.extend([0, 16, 32, 48].map(|offset| whole(Op::flat_store_dwordx4, Operand::None, Vgpr(12), offset)));
    }
    let (result, data) = data_operands(op, policy.glc);
    let [address, base] = [(!by_lane, ADDRESS), (has_base, DESCRIPTOR)]
        .map(|(present, operand)| if present { operand } else { Operand::None });
    case.code.push(access(op, result, [address, base, Operand::None, data], offset));
    if segment == Segment::Scratch && data != Operand::None {
        case.code.extend(
            [(8, 16), (12, 32)]
                .map(|(register, offset)| whole(Op::flat_load_dwordx4, Vgpr(register), Operand::None, offset)),
        );
    }
    case
}
