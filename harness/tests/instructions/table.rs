//! Translates one instruction for each row of the opcode table, and lists the outcomes in `docs/instructions.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use emu_guest::{Stage, reg};
use emu_shader::isa::Operand::{self, Int, Literal, Sgpr, Vgpr};
use emu_shader::isa::*;
use emu_shader::{Host, Options, Part, Translator};
use fastrand::Rng;
use gcn2vk::translation::GuestState;
use gcn2vk_capture::Region;

use crate::cases::{Maker, Variety};
use crate::program::{Setting, USUAL_MODE, VECTOR_RESULT, dispatch};

const WAVE: WaveSize = WaveSize::W64;
const NONE: Operand = Operand::None;
const BUFFER: Operand = Sgpr(0);
const SAMPLER: Operand = Sgpr(4);
const IMAGE: Operand = Sgpr(8);
const RESULT: Operand = Vgpr(VECTOR_RESULT);
/// The rest of the page is generated.
const HEADING: &str = "## Coverage\n";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Exact,
    Approximate(String),
    Refused(String),
}

/// The ways in which an opcode of a memory, image or stage family may be filled in.
fn candidates(isa: Isa, op: Op) -> Vec<Inst> {
    let (policy, address, data, name) = (Policy::default(), Vgpr(0), Vgpr(20), op.name());
    let (fields, sources) = match op.family() {
        Family::Smem => (Fields::ScalarMemory(ScalarMemory { offset: 0, policy }), [BUFFER, NONE, Sgpr(32), NONE]),
        Family::Mubuf | Family::Mtbuf => {
            let format = if op.family() == Family::Mubuf { 0 } else { [0x7e, 77][usize::from(isa.is_rdna())] };
            (Fields::Buffer(Buffer { format, ..Buffer::default() }), [NONE, BUFFER, Int(0), data])
        }
        Family::Flat => {
            let segment = if isa.is_rdna() { Segment::Global } else { Segment::Flat };
            let base = if isa.is_rdna() { BUFFER } else { NONE };
            (Fields::Flat(Flat { segment, offset: 0, lds: false, policy }), [address, base, NONE, data])
        }
        Family::Ds => {
            let gds = name.contains("gws") || name.contains("ordered");
            (Fields::Ds(Ds { offset: 0, gds }), [address, data, data, NONE])
        }
        Family::Mimg => {
            let kind = op.image().unwrap().kind;
            let is_bvh = kind == ImageKind::Bvh;
            let dmask = if is_bvh { 15 } else { 1 | u8::from(name.contains("cmpswap")) << 1 };
            let dim = if !isa.is_rdna() || is_bvh { 0 } else { 1 + 5 * u8::from(kind == ImageKind::MsaaLoad) };
            let (da, a16, d16, tfe, lwe, adjust, address, nsa) = Default::default();
            let image =
                Image { address, nsa, dmask, dim, da, unorm: is_bvh, r128: is_bvh, a16, d16, tfe, lwe, adjust, policy };
            (Fields::Image(image), [Vgpr(32), IMAGE, SAMPLER, data])
        }
        Family::Vintrp => {
            let plain = Interp {
                attribute: 0,
                channel: 0,
                select: 2 * u8::from(op == Op::v_interp_mov_f32),
                high: false,
                modifiers: Vector::default(),
            };
            let form = if name.ends_with("f16") { Form::Long } else { Form::Short };
            (
                Fields::Interp(Interp { modifiers: Vector { form, ..plain.modifiers }, ..plain }),
                [Vgpr(name.contains("p2").into()), RESULT, NONE, NONE],
            )
        }
        Family::Exp => (
            Fields::Export(Export { target: 0, enable: 15, compressed: false, done: true, valid_mask: true }),
            [data; 4],
        ),
        Family::Vop1 | Family::Vop2 => (Fields::Vector(Vector::default()), [NONE; 4]),
        _ if op == Op::s_setreg_imm32_b32 => (Fields::Scalar, [Literal, NONE, NONE, NONE]),
        _ => (Fields::Scalar, [Sgpr(24), Sgpr(26), NONE, NONE]),
    };
    let (hwreg, literal) = if name.contains("reg_") { (1, 0) } else { (0, u32::from(name.contains("sendmsg"))) };
    let variant = |present: u8, dst| {
        let sources: [_; 4] =
            std::array::from_fn(|index| if present >> index & 1 != 0 { sources[index] } else { NONE });
        Inst { hwreg, literal, ..Inst::new(op, dst, &sources, fields) }
    };
    (0..16).rev().flat_map(|present| [RESULT, Sgpr(32), Sgpr(24), NONE].map(|dst| variant(present, dst))).collect()
}

/// The instruction, between code that gives it a target to jump to and code that uses its result.
fn code(isa: Isa, op: Op) -> Vec<u32> {
    let words = |inst: Inst| encode(isa, WAVE, &inst).ok();
    let scalar = |op, dst, sources: &[Operand]| words(Inst::new(op, dst, sources, Fields::Scalar)).unwrap();
    let subject = match crate::cases::group(op) {
        Some(_) => words(Maker { isa, wave: WAVE, rng: &mut Rng::with_seed(0) }.instruction(op, Variety::Plain)),
        None => candidates(isa, op).into_iter().find_map(words),
    };
    // An interpolation has a meaning only with both its steps.
    let (before, after) = match op {
        Op::v_interp_p1_f32 => (None, Some(Op::v_interp_p2_f32)),
        Op::v_interp_p1ll_f16 | Op::v_interp_p1lv_f16 => (None, Some(Op::v_interp_p2_f16)),
        Op::v_interp_p2_f32 => (Some(Op::v_interp_p1_f32), None),
        Op::v_interp_p2_f16 => (Some(Op::v_interp_p1ll_f16), None),
        _ => (None, None),
    };
    let step = |op: Option<Op>| op.and_then(|op| candidates(isa, op).into_iter().find_map(words)).unwrap_or_default();
    let store =
        Inst::new(Op::buffer_store_dword, NONE, &[NONE, BUFFER, Int(0), RESULT], Fields::Buffer(Buffer::default()));
    [
        scalar(Op::s_mov_b32, Sgpr(sreg::M0), &[Int(0)]),
        scalar(Op::s_getpc_b64, Sgpr(24), &[]),
        scalar(Op::s_add_u32, Sgpr(24), &[Sgpr(24), Int(12)]),
        scalar(Op::s_addc_u32, Sgpr(25), &[Sgpr(25), Int(0)]),
        step(before),
        subject.unwrap_or_else(|| panic!("no form of {} can be encoded for {isa}", op.name())),
        step(after),
        words(store).unwrap(),
        scalar(Op::s_endpgm, NONE, &[]),
    ]
    .concat()
}

/// Valid descriptors of a buffer, a sampler and a 2D image of one channel.
fn user_data(isa: Isa, op: Op) -> [u32; 16] {
    let is_float = op.image().is_none_or(|image| image.kind != ImageKind::Atomic) || op.name().contains("atomic_f");
    let (buffer, format) = match isa.is_rdna() {
        true => (0x3101_6fac, if is_float { 22 } else { 20 } << 20),
        false => (0x0002_7fac, 4 << 20 | if is_float { 7 } else { 4 } << 26),
    };
    let kind = match op {
        Op::image_msaa_load => 14 << 28 | 2 << 16,
        _ => 9 << 28,
    };
    [0, 2, 4096, buffer, 0, 0, 0, 0, 0x100, format, 0x0003_c003, kind | 0xfac, 0, 0, 0, 0]
}

fn outcome(translator: &mut Translator, isa: Isa, op: Op) -> Outcome {
    let setting = Setting { isa, wave: WAVE, mode: USUAL_MODE, threads: 64 };
    let mut capture = dispatch(setting, &code(isa, op), 1, [vec![0; 4096], vec![0; 16]]);
    capture.memory.push(Region { address: 0x1_0000, bytes: vec![0; 4096] });
    let mut state = GuestState::new(&capture);
    let compute = state.programs()[0];
    let in_pixels = matches!(op.family(), Family::Vintrp | Family::Exp | Family::Mimg);
    let (part, stage) = if in_pixels { (Part::Pixel, Stage::Ps) } else { (Part::Compute, Stage::Cs) };
    let program = emu_guest::Program::new(isa, &state.registers, stage);
    let launch = [
        (program.pgm_lo, capture.register(compute.pgm_lo)),
        (program.rsrc1, capture.register(compute.rsrc1)),
        (program.rsrc2, 16 << 1 | 1 | if in_pixels { 0 } else { 1 << 15 }),
        (reg::SPI_PS_INPUT_ENA, 2),
        (reg::SPI_PS_INPUT_ADDR, 2),
    ];
    for (offset, value) in launch.into_iter().chain((program.user_data..).zip(user_data(isa, op))) {
        state.registers.set(offset, value);
    }
    let host = Host { flush_denormals: true, keep_denormals: true, keep_wide_denormals: true, ..Host::desktop(64) };
    match translator.translate(part, &state.guest(), &host, &Options::default()) {
        Ok(shader) => {
            shader.approximations.first().map_or(Outcome::Exact, |first| Outcome::Approximate(first.reason.clone()))
        }
        Err(error) => Outcome::Refused(error.kind.to_string()),
    }
}

fn coverage() -> String {
    let mut translator = Translator::new();
    let mut text = String::from(
        "\n| instruction set | opcodes | exact | approximate | refused |\n| --- | --- | --- | --- | --- |\n",
    );
    let mut exceptions = BTreeMap::<_, BTreeMap<_, BTreeSet<_>>>::new();
    for isa in Isa::ALL {
        let mut counts = [0; 3];
        for op in Op::ALL.into_iter().filter(|op| op.exists_in(isa)) {
            let outcome = outcome(&mut translator, isa, op);
            counts[usize::from(outcome != Outcome::Exact) + usize::from(matches!(outcome, Outcome::Refused(_)))] += 1;
            exceptions.entry(outcome).or_default().entry(op.name()).or_default().insert(isa as usize);
        }
        let [exact, approximate, refused] = counts;
        writeln!(text, "| `{isa}` | {} | {exact} | {approximate} | {refused} |", exact + approximate + refused)
            .unwrap();
    }
    text += "\n| outcome | reason | opcodes | in |\n| --- | --- | --- | --- |\n";
    for (outcome, ops) in exceptions {
        let (kind, reason) = match outcome {
            Outcome::Exact => continue,
            Outcome::Approximate(reason) => ("approximate", reason),
            Outcome::Refused(reason) => ("refused", reason),
        };
        for isas in BTreeSet::from_iter(ops.values()) {
            let names = Vec::from_iter(ops.iter().filter(|(_, own)| *own == isas).map(|(name, _)| format!("`{name}`")));
            let isas = Vec::from_iter(isas.iter().map(|&isa| Isa::ALL[isa].to_string()));
            writeln!(text, "| {kind} | {reason} | {} | {} |", names.join(", "), isas.join(", ")).unwrap();
        }
    }
    text
}

#[test]
fn the_documented_coverage_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/instructions.md");
    let committed = std::fs::read_to_string(path).unwrap().replace('\r', "");
    let current = [committed.split_once(HEADING).unwrap().0, HEADING, &coverage()].concat();
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(committed == current, "{path} is stale: run this test with UPDATE_GENERATED=1");
}
