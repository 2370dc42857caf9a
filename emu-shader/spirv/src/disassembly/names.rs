//! Readable, distinct names for ids.

use std::collections::{HashMap, HashSet};

use rspirv::dr::Operand::{self, IdRef, LiteralBit32, LiteralBit64, LiteralString};

use super::literals::NumberTypes;
use crate::Id;
use crate::parse::Parsed;
use crate::spv::Op;

/// Names are repeated at every use and nested in each other, so long ones are cut.
const MAX_NAME: usize = 64;

#[derive(Default)]
pub(super) struct Names {
    by_id: HashMap<Id, String>,
    taken: HashSet<String>,
}

impl Names {
    /// Debug names precede decorations and declarations in a module, so they win.
    pub fn new(module: &[Parsed], numbers: &NumberTypes) -> Self {
        let mut names = Self::default();
        for parsed in module {
            match (parsed.opcode(), parsed.instruction.operands.as_slice()) {
                (Op::Name, [IdRef(id), LiteralString(name)]) => names.assign(*id, name),
                (Op::Decorate, [IdRef(id), _, Operand::BuiltIn(built_in)]) => {
                    names.assign(*id, &format!("gl_{built_in:?}"));
                }
                _ => {
                    if let Some((id, name)) = parsed.instruction.result_id.zip(names.describe(parsed, numbers)) {
                        names.assign(id, &name);
                    }
                }
            }
        }
        names
    }

    pub fn of(&self, id: Id) -> String {
        self.by_id.get(&id).cloned().unwrap_or_else(|| id.to_string())
    }

    fn assign(&mut self, id: Id, wanted: &str) {
        if wanted.is_empty() || self.by_id.contains_key(&id) {
            return;
        }
        let legal = |character: char| if character.is_ascii_alphanumeric() { character } else { '_' };
        let mut name: String = wanted.chars().take(MAX_NAME).map(legal).collect();
        if name.starts_with(|first: char| first.is_ascii_digit()) {
            name.insert(0, '_');
        }
        while !self.taken.insert(name.clone()) {
            name = format!("{name}_{id}");
        }
        self.by_id.insert(id, name);
    }

    /// A name made from what an instruction declares.
    fn describe(&self, parsed: &Parsed, numbers: &NumberTypes) -> Option<String> {
        let ty = || parsed.instruction.result_type.map(|ty| self.of(ty));
        let constant = |bits| Some(format!("{}_{}", ty()?, numbers.text(parsed, bits).replace('-', "n")));
        Some(match (parsed.opcode(), parsed.instruction.operands.as_slice()) {
            (Op::ExtInstImport, [LiteralString(set)]) => set.clone(),
            (Op::TypeVoid, _) => "void".into(),
            (Op::TypeBool, _) => "bool".into(),
            (Op::TypeSampler, _) => "sampler".into(),
            (Op::TypeInt, [LiteralBit32(width), LiteralBit32(signed)]) => {
                format!("{}{}", if *signed == 0 { "uint" } else { "int" }, unless_32(*width))
            }
            (Op::TypeFloat, [LiteralBit32(width), ..]) => format!("float{}", unless_32(*width)),
            (Op::TypeVector, [IdRef(scalar), count]) => format!("v{count}{}", self.of(*scalar)),
            (Op::TypeMatrix, [IdRef(column), count]) => format!("mat{count}{}", self.of(*column)),
            (Op::TypeArray, [IdRef(item), IdRef(length)]) => format!("arr_{}_{}", self.of(*item), self.of(*length)),
            (Op::TypeRuntimeArray, [IdRef(item)]) => format!("arr_{}", self.of(*item)),
            (Op::TypeStruct, _) => format!("struct_{}", parsed.instruction.result_id?),
            (Op::TypePointer, [storage, IdRef(pointee)]) => format!("ptr_{storage}_{}", self.of(*pointee)),
            (Op::TypeFunction, [IdRef(result), ..]) => format!("fn_{}", self.of(*result)),
            (Op::TypeImage, [IdRef(scalar), dim, ..]) => format!("image{dim}_{}", self.of(*scalar)),
            (Op::TypeSampledImage, [IdRef(image)]) => format!("sampled_{}", self.of(*image)),
            (Op::ConstantTrue, _) => "true".into(),
            (Op::ConstantFalse, _) => "false".into(),
            (Op::ConstantNull, _) => format!("{}_null", ty()?),
            (Op::Undef, _) => format!("{}_undef", ty()?),
            (Op::Constant, [LiteralBit32(bits)]) => constant(u64::from(*bits))?,
            (Op::Constant, [LiteralBit64(bits)]) => constant(*bits)?,
            _ => return None,
        })
    }
}

fn unless_32(width: u32) -> String {
    if width == 32 { String::new() } else { width.to_string() }
}
