//! The intermediate code as text.

use std::fmt::Write;

use super::{Block, Exit, Function, Merge, Op, Value, flag};

impl Function {
    fn name(&self, value: Value) -> String {
        match self[value] {
            inst if inst.op == Op::Const && inst.has(flag::BOOL) => (inst.imm != 0).to_string(),
            inst if inst.op == Op::Const => format!("{:#x}", inst.imm),
            inst if inst.op == Op::Undef => "undef".into(),
            _ => format!("%{}", value.0),
        }
    }

    /// Such as `%9 = Add %7, 0x4`.
    pub fn print_value(&self, value: Value) -> String {
        let inst = &self[value];
        let args: Vec<_> = self.args(value).iter().map(|&arg| self.name(arg)).collect();
        let imm = if inst.imm == 0 { String::new() } else { format!(".{:#x}", inst.imm) };
        format!("%{} = {:?}{imm} {}", value.0, inst.op, args.join(", "))
    }

    /// Such as `b3: from b1, b2; loop until b9`.
    pub fn print_label(&self, block: Block) -> String {
        let mut text = format!("b{}:", block.0);
        for (index, from) in self.predecessors(block).iter().enumerate() {
            let _ = write!(text, "{} b{}", if index == 0 { " from" } else { "," }, from.0);
        }
        let _ = match self[block].merge {
            Merge::None => Ok(()),
            Merge::If(end) => write!(text, "; if until b{}", end.0),
            Merge::Loop(end) => write!(text, "; loop until b{}", end.0),
            Merge::Scope(end) => write!(text, "; scope until b{}", end.0),
        };
        text
    }

    pub fn print_exit(&self, block: Block) -> String {
        match self[block].exit {
            Exit::Unreachable => "unreachable".into(),
            Exit::Goto(target) => format!("goto b{}", target.0),
            Exit::Branch(condition, [set, clear]) => format!("branch {} b{} b{}", self.name(condition), set.0, clear.0),
            Exit::Return => "return".into(),
        }
    }
}
