//! Reads a module with rspirv's parser, which trusts the framing and reports no word offsets.

use rspirv::binary::{Consumer, ParseAction, ParseState, parse_words};
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use rspirv::grammar::{ExtInstOp, ExtendedInstruction, InstructionTable, OperandKind, ext_inst_table};
use rustc_hash::FxHashMap;

use crate::spv::{MAGIC_NUMBER, Op};
use crate::{Id, ParseError, ParseErrorKind as Kind};

pub(crate) const HEADER_WORDS: usize = 5;

/// An instruction and where it starts.
pub(crate) struct Parsed {
    pub offset: usize,
    pub instruction: Instruction,
    /// Whether `instruction` is the operation inside an `OpSpecConstantOp`.
    pub is_spec_op: bool,
    /// The grammar of an extended instruction from a known set.
    pub extended: Option<&'static ExtendedInstruction<'static>>,
}

impl Parsed {
    /// The opcode as it is in the module.
    pub fn opcode(&self) -> Op {
        if self.is_spec_op { Op::SpecConstantOp } else { self.instruction.class.opcode }
    }

    /// The ids among the operands.
    pub fn references(&self) -> impl Iterator<Item = Id> {
        self.instruction.operands.iter().filter_map(Operand::id_ref_any)
    }
}

/// Whether `bytes` start with SPIR-V's magic number, in either byte order.
pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// The words of a module that was stored in either byte order.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>, ParseError> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let read = if bytes.starts_with(&MAGIC_NUMBER.to_be_bytes()) { u32::from_be_bytes } else { u32::from_le_bytes };
    let words: Vec<u32> = chunks.iter().copied().map(read).collect();
    if rest.is_empty() {
        return Ok(words);
    }
    // A fault in the whole words says more than the stray bytes do.
    parse(&words)?;
    Err(Kind::PartialWord.at(words.len()))
}

fn check_header(words: &[u32]) -> Result<(), ParseError> {
    match *words {
        [magic, ..] if magic != MAGIC_NUMBER => Err(Kind::BadMagic(magic).at(0)),
        [_, _, _, _, 0, ..] => Ok(()),
        [_, _, _, _, schema, ..] => Err(Kind::BadSchema(schema).at(4)),
        _ => Err(Kind::CutOffHeader.at(words.len())),
    }
}

/// A module split into instructions.
struct Framed {
    /// The module with each `OpSpecConstantOp` replaced by its operation: rspirv misreads those with operand lists.
    words: Vec<u32>,
    /// Each instruction's offset in the original, and whether it was replaced.
    starts: Vec<(usize, bool)>,
}

fn frame(words: &[u32]) -> Result<Framed, ParseError> {
    const SPEC_OP: u32 = Op::SpecConstantOp as u32;
    check_header(words)?;
    let mut framed = Framed { words: words[..HEADER_WORDS].to_vec(), starts: Vec::new() };
    let mut offset = HEADER_WORDS;
    while let Some(&first) = words.get(offset) {
        let (needed, left) = ((first >> 16) as usize, words.len() - offset);
        let is_spec_op = first & 0xffff == SPEC_OP;
        match words[offset..].get(..needed) {
            None => return Err(Kind::CutOffInstruction { needed, left }.at(offset)),
            Some([]) => return Err(Kind::EmptyInstruction.at(offset)),
            Some(instruction) if !is_spec_op => framed.words.extend(instruction),
            Some(&[_, ty, id, operation @ ..=0xffff, ref operands @ ..]) if operation != SPEC_OP => {
                framed.words.extend([(needed as u32 - 1) << 16 | operation, ty, id]);
                framed.words.extend(operands);
            }
            Some(_) => return Err(Kind::BadOperands(Op::SpecConstantOp).at(offset)),
        }
        framed.starts.push((offset, is_spec_op));
        offset += needed;
    }
    Ok(framed)
}

struct Collector(Vec<Instruction>);

impl Consumer for Collector {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        self.0.push(instruction);
        ParseAction::Continue
    }
}

/// The instructions of a module, with every id inside its bound.
pub(crate) fn parse(words: &[u32]) -> Result<Vec<Parsed>, ParseError> {
    let framed = frame(words)?;
    let mut collector = Collector(Vec::with_capacity(framed.starts.len()));
    if let Err(state) = parse_words(&framed.words, &mut collector) {
        let (offset, _) = framed.starts[collector.0.len()];
        let number = words[offset] as u16;
        let kind = match (state, Op::from_u32(number.into())) {
            (ParseState::OpcodeUnknown(_, _, opcode), _) => Kind::UnknownOpcode(opcode),
            (_, Some(opcode)) => Kind::BadOperands(opcode),
            (_, None) => Kind::UnknownOpcode(number),
        };
        return Err(kind.at(offset));
    }

    let bound = words[3];
    let mut sets = FxHashMap::default();
    let check = |(instruction, (offset, is_spec_op))| {
        let mut parsed = Parsed { offset, instruction, is_spec_op, extended: None };
        resolve_extended(&mut parsed, &mut sets);
        let Instruction { result_type, result_id, .. } = parsed.instruction;
        if is_spec_op && result_type.is_none() {
            return Err(Kind::BadOperands(Op::SpecConstantOp).at(offset));
        }
        let stray =
            result_type.into_iter().chain(result_id).chain(parsed.references()).find(|&id| id == 0 || id >= bound);
        stray.map_or(Ok(parsed), |id| Err(Kind::IdOutOfBounds { id, bound }.at(offset)))
    };
    collector.0.into_iter().zip(framed.starts).map(check).collect()
}

/// Looks up an extended instruction. The parser takes all its operands for ids, but some sets have literals.
fn resolve_extended(parsed: &mut Parsed, sets: &mut FxHashMap<Id, &'static InstructionTable<ExtInstOp>>) {
    let instruction = &mut parsed.instruction;
    match (instruction.class.opcode, instruction.result_id, instruction.operands.as_mut_slice()) {
        (Op::ExtInstImport, Some(id), [Operand::LiteralString(name)]) => {
            sets.extend(ext_inst_table(name).map(|table| (id, table)));
        }
        (_, _, [Operand::IdRef(set), Operand::LiteralExtInstInteger(number), operands @ ..]) => {
            parsed.extended = sets.get(set).and_then(|table| table.lookup_opcode(*number));
            let Some(grammar) = parsed.extended else { return };
            let kinds = grammar.operands.iter().chain(grammar.operands.last().into_iter().cycle());
            for (operand, logical) in operands.iter_mut().zip(kinds) {
                if let Operand::IdRef(word) = *operand
                    && !matches!(logical.kind, OperandKind::IdRef | OperandKind::PairIdRefIdRef)
                {
                    *operand = Operand::LiteralBit32(word);
                }
            }
        }
        _ => {}
    }
}
