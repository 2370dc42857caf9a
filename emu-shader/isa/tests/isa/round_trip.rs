//! Every opcode in every form, with seeded operands: our text, assembled by LLVM, gives the same words.
//!
//! LLVM refuses many random operands (two SGPRs on gfx7's constant bus, a modifier on an integer), so a refusal alone
//! is no failure. It is one if no sample of a form is accepted, or if LLVM can round-trip those words itself.

use std::collections::BTreeMap;

use emu_isa::{
    DecodeErrorKind, Fields, Form, Image, ImageKind, Inst, Isa, Listing, Op, Operand, Policy, Sdwa, Style, Type,
    Vector, WaveSize, decode, encode,
};
use fastrand::Rng;

use crate::{llvm, samples};

const SAMPLES: usize = 10;
/// A form that has no accepted sample yet gets more in the next round.
const ROUNDS: [usize; 3] = [SAMPLES, 4 * SAMPLES, 30 * SAMPLES];

/// Clears what an instruction holds but its text does not say.
fn without_ignored_fields(mut inst: Inst, isa: Isa, wave: WaveSize) -> Inst {
    let widths = inst.widths(isa, wave);
    let has_no_operands = !inst.display(isa, wave).to_string().contains(' ');
    if inst.src.into_iter().zip(inst.op.signature().src).any(|source| source == (Operand::Literal, Type::F16)) {
        inst.literal &= 0xffff;
    }
    match &mut inst.fields {
        Fields::Export(export) => {
            let masks = if export.compressed { [3, 12, 0, 0] } else { [1, 2, 4, 8] };
            if export.compressed {
                export.enable = masks.iter().filter(|&&mask| export.enable & mask != 0).sum();
            }
            for (source, _) in inst.src.iter_mut().zip(masks).filter(|(_, mask)| export.enable & mask == 0) {
                *source = Operand::Vgpr(0);
            }
        }
        Fields::Image(image) => {
            if image.nsa != 0 {
                image.address[widths.src[0].into()..].fill(0);
            }
            if inst.op.image().unwrap().kind == ImageKind::Bvh {
                let policy = Policy::default();
                *image = Image {
                    dmask: 15,
                    dim: 0,
                    unorm: true,
                    r128: true,
                    d16: false,
                    tfe: false,
                    lwe: false,
                    policy,
                    ..*image
                };
            }
        }
        Fields::Buffer(buffer) if inst.op.name().contains("atomic") => buffer.policy.dlc = false,
        Fields::Vector(vector @ Vector { form: Form::Sdwa(_), .. }) if inst.op == Op::v_nop => {
            let form = Form::Sdwa(Sdwa { src_sel: [0, 6], sext: 0, dst_sel: 0, dst_unused: 0 });
            *vector = Vector { form, ..Vector::default() };
        }
        Fields::Scalar if has_no_operands => inst.literal = 0,
        _ => {}
    }
    inst
}

#[derive(Default)]
struct Findings {
    failures: Vec<String>,
    /// Words that we or LLVM's assembler refused, with the reason.
    refused: Vec<(Vec<u32>, String)>,
    /// For each operation and form: `None` once a sample was accepted, and until then LLVM's last message.
    forms: BTreeMap<(Op, &'static str), Option<String>>,
}

fn sample_all(isa: Isa, wave: WaveSize, count: usize, rng: &mut Rng, findings: &mut Findings) {
    let (mut cases, mut lines) = (Vec::new(), Vec::new());
    let is_first_round = findings.forms.is_empty();
    for layout in samples::layouts(isa) {
        let form = layout.name;
        for opcode in 0..layout.opcodes {
            for attempt in 0..count {
                let mut words = layout.sample(opcode, rng);
                let inst = match decode(isa, wave, &words) {
                    Ok(inst) if findings.forms.get(&(inst.op, form)) == Some(&None) => break,
                    Ok(inst) => without_ignored_fields(inst, isa, wave),
                    Err(error) => {
                        words.truncate(error.len.into());
                        findings.refused.extend(is_first_round.then(|| (words, error.to_string())));
                        if error.kind == DecodeErrorKind::UnknownOpcode && attempt > 1 {
                            break;
                        }
                        continue;
                    }
                };
                let Ok(words) = encode(isa, wave, &inst) else {
                    assert!(inst.op.image().is_some_and(|op| op.kind == ImageKind::Bvh), "{inst:?}");
                    continue;
                };
                let line = Listing { isa, wave, words: &words, style: Style::Plain }.to_string().trim_end().to_owned();
                if line.starts_with(".long") {
                    findings.refused.push((words, line));
                } else {
                    cases.push((inst.op, form, words));
                    lines.push(line);
                }
            }
        }
    }
    for (((op, form, words), line), assembled) in cases.into_iter().zip(&lines).zip(llvm::assemble(isa, wave, &lines)) {
        match assembled {
            Ok(theirs) if theirs == words => drop(findings.forms.insert((op, form), None)),
            Ok(theirs) => findings.failures.push(format!("{line}: {words:08x?} became {theirs:08x?}")),
            Err(error) => {
                let reason = format!("{line}: {error}");
                findings.forms.entry((op, form)).or_insert(Some(reason.clone()));
                findings.refused.push((words, reason));
            }
        }
    }
}

/// Fails the refusals of words that LLVM disassembles and assembles back unchanged.
fn check_refusals(isa: Isa, wave: WaveSize, findings: &mut Findings) {
    let words: Vec<_> = findings.refused.iter().map(|(words, _)| &words[..]).collect();
    let texts = llvm::disassemble(isa, wave, &words);
    let (cases, lines): (Vec<_>, Vec<_>) =
        findings.refused.iter().zip(texts).filter_map(|(case, text)| Some((case, text?))).unzip();
    for (((words, reason), line), assembled) in cases.into_iter().zip(&lines).zip(llvm::assemble(isa, wave, &lines)) {
        // LLVM's assembler does not count the status dword of `lwe`, and so lets it lie past the last VGPR.
        let overflows = reason.starts_with("invalid operand") && line.contains(" lwe") && line.contains("255");
        if assembled.as_ref() == Ok(words) && !overflows {
            findings.failures.push(format!("{reason}, but LLVM reads `{line}`"));
        }
    }
}

fn check(isa: Isa, wave: WaveSize) {
    let mut rng = Rng::with_seed(u64::from(wave.lanes()) + isa as u64);
    let mut findings = Findings::default();
    for count in ROUNDS {
        sample_all(isa, wave, count, &mut rng, &mut findings);
    }
    if isa.is_rdna() {
        check_refusals(isa, wave, &mut findings);
    }

    for ((op, form), refusal) in &findings.forms {
        // We decode more than any one LLVM target, and some opcodes cannot take a literal.
        let is_expected = |reason: &String| {
            reason.contains("variant of this instruction is not supported")
                || (isa.is_rdna() && reason.contains("not supported"))
                || *form == "literal"
        };
        if let Some(reason) = refusal.as_ref().filter(|reason| !is_expected(reason)) {
            findings.failures.push(format!("no {form} form of {op} was accepted: {reason}"));
        }
    }
    for op in Op::ALL.into_iter().filter(|op| op.exists_in(isa)) {
        if !findings.forms.keys().any(|&(decoded, _)| decoded == op) {
            findings.failures.push(format!("{op} was never decoded"));
        }
    }
    assert!(findings.failures.is_empty(), "{} failures:\n{}", findings.failures.len(), findings.failures.join("\n"));
}

#[test]
fn bonaire() {
    check(Isa::Gfx7, WaveSize::W64);
}

#[test]
fn gfx1030() {
    check(Isa::Gfx10_3, WaveSize::W32);
    check(Isa::Gfx10_3, WaveSize::W64);
}

#[test]
fn gfx1013() {
    check(Isa::Ps5, WaveSize::W32);
    check(Isa::Ps5, WaveSize::W64);
}
