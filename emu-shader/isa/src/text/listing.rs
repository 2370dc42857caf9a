//! Whole programs as text.

use std::fmt::{self, Display};

use super::joined;
use super::operand::spans_files;
use super::vector::has_wide_literal;

use crate::{DecodeError, Fields, Inst, Isa, Op, Operand, WaveSize, instructions};

/// How a program is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// With labels, and each instruction's byte offset and words in a comment. What follows `s_code_end` is data.
    Labelled,
    /// For `llvm-mc`: one instruction a line, with numeric branch offsets, and `.long` for what it has no syntax for.
    Plain,
}

/// A program that prints as assembly. Words that are no instruction print as `.long`, with the reason in a comment.
#[derive(Clone, Copy, Debug)]
pub struct Listing<'a> {
    /// The instruction set.
    pub isa: Isa,
    /// The wave size, which decides how lane masks are named.
    pub wave: WaveSize,
    /// The code.
    pub words: &'a [u32],
    /// The layout.
    pub style: Style,
}

/// The label of a dword index.
#[derive(Clone, Copy)]
pub(super) struct Label(usize);

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "label_{:04x}", self.0 * 4)
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.style == Style::Plain {
            return instructions(self.isa, self.wave, self.words)
                .try_for_each(|(at, decoded)| writeln!(f, "{}", self.line(at, decoded, None)));
        }
        let labelled = self.labelled();
        let (code, data) = self.words.split_at(labelled.len());
        for (at, decoded) in instructions(self.isa, self.wave, code) {
            if labelled[at] {
                writeln!(f, "{}:", Label(at))?;
            }
            let target = decoded.ok().and_then(|inst| target(&inst, at));
            let label = target.filter(|&target| labelled.get(target) == Some(&true)).map(Label);
            let words = self.words_of(at, decoded).iter().map(|word| fmt::from_fn(move |f| write!(f, "{word:08x}")));
            writeln!(f, "    {:<72} ; {:06x}: {}", self.line(at, decoded, label), at * 4, joined(words, " "))?;
        }
        data.chunks(4).try_for_each(|words| writeln!(f, "    {}", raw(words)))
    }
}

impl Listing<'_> {
    /// For each dword of code, whether it starts an instruction that is branched to.
    fn labelled(&self) -> Vec<bool> {
        let mut is_start = vec![false; self.words.len()];
        let mut is_target = is_start.clone();
        let (mut furthest_target, mut ended) = (0, false);
        for (at, decoded) in instructions(self.isa, self.wave, self.words) {
            let is_padding = decoded.is_ok_and(|inst| inst.op == Op::s_code_end);
            if ended && !is_padding && furthest_target < at {
                is_start.truncate(at);
                break;
            }
            (is_start[at], ended) = (true, is_padding);
            if let Some(target) = decoded.ok().and_then(|inst| target(&inst, at)).filter(|&t| t < is_target.len()) {
                is_target[target] = true;
                furthest_target = furthest_target.max(target);
            }
        }
        is_start.iter().zip(is_target).map(|(&start, target)| start && target).collect()
    }

    fn words_of(&self, at: usize, decoded: Result<Inst, DecodeError>) -> &[u32] {
        &self.words[at..][..decoded.map_or_else(|error| error.words().len(), |inst| inst.len.into())]
    }

    fn line(&self, at: usize, decoded: Result<Inst, DecodeError>, label: Option<Label>) -> String {
        let words = raw(self.words_of(at, decoded));
        match decoded {
            Ok(inst) if self.style == Style::Plain && self.lacks_syntax(&inst) => {
                format!("{words} ; {}", inst.display(self.isa, self.wave))
            }
            Ok(inst) => inst.display_with_label(self.isa, self.wave, label).to_string(),
            Err(error) => format!("{words} ; {error}"),
        }
    }

    /// LLVM's syntax cannot name every register range or literal, nor ask for a needless dword, whose loss would move the rest.
    fn lacks_syntax(&self, inst: &Inst) -> bool {
        let widths = inst.widths(self.isa, self.wave);
        let mut operands = inst.src.into_iter().zip(widths.src).chain([(inst.dst, widths.dst)]);
        if operands
            .any(|(operand, dwords)| matches!(operand, Operand::Sgpr(first) if spans_files(self.isa, first, dwords)))
        {
            return true;
        }
        match inst.fields {
            Fields::ScalarMemory(memory) => !self.isa.is_rdna() && inst.len == 2 && memory.offset / 4 < 0x100,

            Fields::Vector(vector) => has_wide_literal(inst, vector),
            Fields::Image(image) => image.nsa > (widths.src[0] - 1).div_ceil(4),
            _ => false,
        }
    }
}

fn target(inst: &Inst, at: usize) -> Option<usize> {
    inst.branch_target(at)?.try_into().ok()
}

fn raw(words: &[u32]) -> impl Display {
    let items = words.iter().map(|word| fmt::from_fn(move |f| write!(f, "{word:#010x}")));
    fmt::from_fn(move |f| write!(f, ".long {}", joined(items.clone(), ", ")))
}
