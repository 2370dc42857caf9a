//! Prints a module in the syntax that `spirv-as` reads.

mod literals;
mod names;

use std::fmt;

use rspirv::binary::Disassemble;
use rspirv::dr::{ModuleHeader, Operand};
use rspirv::grammar::reflect::is_block_terminator;
use rustc_hash::FxHashMap;

use crate::parse::{Parsed, parse};
use crate::spv::Op;
use crate::{Id, ParseError};
use literals::{NumberTypes, quoted};
use names::Names;

/// Deeper nesting is not indented further, so that the text stays proportional to the module.
const MAX_INDENT: usize = 32;

/// How ids are printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IdStyle {
    /// By debug name, or by a name made from the type, constant or built-in; else by number.
    #[default]
    Named,
    /// By number.
    Numbered,
}

/// One instruction of a [`Listing`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Where it starts in the module, in words.
    pub offset: usize,
    /// Its opcode.
    pub opcode: Op,
    /// How many functions, blocks, selections and loops it is inside.
    pub depth: usize,
    /// The line number of the `OpLine` that applies to it.
    pub source_line: Option<u32>,
    /// Its text, without indentation.
    pub text: String,
}

/// A disassembled module. It prints as a header in comments and one indented instruction a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    header: ModuleHeader,
    /// The instructions, in order.
    pub lines: Vec<Line>,
}

/// The text of a module, with named ids.
pub fn disassemble(words: &[u32]) -> Result<String, ParseError> {
    Ok(Listing::new(words, IdStyle::Named)?.to_string())
}

impl Listing {
    /// Disassembles a module.
    pub fn new(words: &[u32], style: IdStyle) -> Result<Self, ParseError> {
        let module = parse(words)?;
        let numbers = NumberTypes::new(&module);
        let names = if style == IdStyle::Named { Names::new(&module, &numbers) } else { Names::default() };
        let mut nesting = Nesting::default();
        let mut active_line = None;
        let line = |parsed: &Parsed| {
            let opcode = parsed.opcode();
            match (opcode, parsed.instruction.operands.as_slice()) {
                (Op::Line, [_, Operand::LiteralBit32(line), _]) => active_line = Some(*line),
                (Op::NoLine, _) => active_line = None,
                _ => {}
            }
            let source_line = if is_block_terminator(opcode) { active_line.take() } else { active_line };
            let text = instruction_text(parsed, &names, &numbers);
            Line { offset: parsed.offset, opcode, depth: nesting.depth_of(parsed), source_line, text }
        };
        let header = ModuleHeader { version: words[1], generator: words[2], ..ModuleHeader::new(words[3]) };
        Ok(Self { header, lines: module.iter().map(line).collect() })
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ((major, minor), (tool, revision)) = (self.header.version(), self.header.generator());
        writeln!(f, "; SPIR-V\n; Version: {major}.{minor}\n; Generator: {tool}; {revision}")?;
        writeln!(f, "; Bound: {}\n; Schema: 0", self.header.bound)?;
        for line in &self.lines {
            let gap = if line.opcode == Op::Function { "\n" } else { "" };
            writeln!(f, "{gap}{:indent$}{}", "", line.text, indent = 2 * line.depth.min(MAX_INDENT))?;
        }
        Ok(())
    }
}

/// Follows structured control flow. A block's depth comes from the header that names it or else the first branch to
/// it, so blocks need not be stored in nesting order.
#[derive(Default)]
struct Nesting {
    depths: FxHashMap<Id, usize>,
    block: usize,
    /// The depth of the blocks that the current block branches to.
    targets: usize,
}

impl Nesting {
    fn depth_of(&mut self, parsed: &Parsed) -> usize {
        match parsed.opcode() {
            Op::Function | Op::FunctionEnd => {
                self.block = 0;
                return 0;
            }
            Op::FunctionParameter => return 1,
            Op::Label => {
                let known = parsed.instruction.result_id.and_then(|label| self.depths.get(&label));
                self.block = known.copied().unwrap_or(self.block.max(1));
                self.targets = self.block;
                return self.block;
            }
            Op::SelectionMerge | Op::LoopMerge => {
                self.targets = self.block + 1;
                self.depths.extend(parsed.references().zip([self.block, self.targets]));
            }
            Op::Branch | Op::BranchConditional | Op::Switch => {
                for target in parsed.references() {
                    self.depths.entry(target).or_insert(self.targets);
                }
            }
            _ => {}
        }
        self.block + usize::from(self.block > 0)
    }
}

fn instruction_text(parsed: &Parsed, names: &Names, numbers: &NumberTypes) -> String {
    let instruction = &parsed.instruction;
    let mut tokens: Vec<String> = instruction.result_id.iter().map(|&id| format!("%{} =", names.of(id))).collect();
    tokens.push(format!("Op{}", if parsed.is_spec_op { "SpecConstantOp" } else { instruction.class.opname }));
    tokens.extend(instruction.result_type.map(|ty| format!("%{}", names.of(ty))));
    tokens.extend(parsed.is_spec_op.then(|| instruction.class.opname.to_owned()));
    tokens.extend(instruction.operands.iter().map(|operand| match (operand, operand.id_ref_any(), parsed.extended) {
        (_, Some(id), _) => format!("%{}", names.of(id)),
        (Operand::LiteralString(text), ..) => quoted(text),
        (Operand::LiteralExtInstInteger(_), _, Some(grammar)) => grammar.opname.to_owned(),
        (Operand::LiteralBit32(bits), ..) => numbers.text(parsed, u64::from(*bits)),
        (Operand::LiteralBit64(bits), ..) => numbers.text(parsed, *bits),
        (Operand::CooperativeMatrixOperands(mask), ..) => mask.disassemble(),
        (Operand::CooperativeMatrixReduce(mask), ..) => mask.disassemble(),
        (Operand::MatrixMultiplyAccumulateOperands(mask), ..) => mask.disassemble(),
        (Operand::RawAccessChainOperands(mask), ..) => mask.disassemble(),
        (Operand::TensorAddressingOperands(mask), ..) => mask.disassemble(),
        (Operand::TensorOperands(mask), ..) => mask.disassemble(),
        _ => operand.disassemble(),
    }));
    tokens.join(" ")
}
