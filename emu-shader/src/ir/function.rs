//! Values and blocks, in flat arrays.

use std::ops::{Index, IndexMut, Range};

use super::{Op, nature};

/// An instruction, and its result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    pub const UNDEF: Self = Self(0);
    pub const FALSE: Self = Self(1);
    pub const TRUE: Self = Self(2);
    pub const ZERO: Self = Self(3);
    pub const ONES: Self = Self(4);

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub const fn boolean(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }
}

/// What is known of a value from the moment it is made.
pub mod flag {
    /// It is a boolean.
    pub const BOOL: u8 = 1;
    /// The CPU can compute it before the draw.
    pub const PLANNED: u8 = 1 << 1;
    /// It is the same in all lanes.
    pub const UNIFORM: u8 = 1 << 2;
    /// It is half of a lane mask, on some path and in some lanes at least.
    pub const MASK: u8 = 1 << 3;
    /// It depends on a phi whose loop was not yet lifted to its end.
    pub const OPEN: u8 = 1 << 4;
    /// A barrier goes just before it.
    pub const FENCED: u8 = 1 << 5;
    /// It is a `Select`.
    pub const CHOICE: u8 = 1 << 6;
    /// An operand may be a boolean or a `Select`.
    pub const ON_LOGIC: u8 = 1 << 7;

    /// What a value takes from the flags that any of its operands has.
    #[inline(always)]
    pub const fn inherited(any: u8) -> u8 {
        any & OPEN | if any & (BOOL | CHOICE) != 0 { ON_LOGIC } else { 0 }
    }
}

/// The most operands that an instruction holds itself.
pub const HELD: usize = 3;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Inst {
    pub op: Op,
    pub flags: u8,
    pub count: u16,
    pub imm: u32,
    /// The operands, padded with `UNDEF`. Of a longer list, where it starts.
    pub held: [Value; HELD],
    pub block: Block,
    /// The guest instruction that made it, as an index into the decoded code.
    pub origin: u32,
    /// For a boolean, its [`Bdd`](super::Bdd). Otherwise, the bits that may be set.
    pub(super) known: u32,
}

const _: () = assert!(size_of::<Inst>() == 32);

impl Inst {
    #[inline]
    pub fn has(&self, flags: u8) -> bool {
        self.flags & flags != 0
    }

    /// Whether masks can change it.
    #[inline]
    pub fn is_logical(&self) -> bool {
        self.has(flag::BOOL | flag::CHOICE | flag::ON_LOGIC)
    }

    /// Where the operands are in the function's list, if they are too many to hold.
    #[inline]
    pub fn listed(&self) -> Option<Range<usize>> {
        let (first, count) = (self.held[0].index(), usize::from(self.count));
        (count > HELD).then(|| first..first + count)
    }
}

/// A basic block. Blocks are numbered in the order of structured code: only a loop's last block branches backwards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(pub u32);

impl Block {
    pub const ENTRY: Self = Self(0);

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    /// Nothing reaches the block.
    #[default]
    Unreachable,
    Goto(Block),
    /// To the first block if the value holds.
    Branch(Value, [Block; 2]),
    Return,
}

impl Exit {
    #[inline]
    pub fn targets(&self) -> &[Block] {
        match self {
            Self::Goto(target) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
            Self::Return | Self::Unreachable => &[],
        }
    }
}

/// The construct that a block opens, with the block where it ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Merge {
    #[default]
    None,
    If(Block),
    /// The block before the merge is the only one that branches back. The header has no code but its phis.
    Loop(Block),
    /// Runs once, and can be left from within nested `If`s.
    Scope(Block),
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub exit: Exit,
    pub merge: Merge,
    pub dominator: Block,
    /// The guest instruction that ends it.
    pub origin: u32,
    pub(super) predecessors: Range<u32>,
}

#[derive(Default)]
pub struct Function {
    pub(super) insts: Vec<Inst>,
    pub(super) operands: Vec<Value>,
    pub blocks: Vec<BlockData>,
    pub(super) edges: Vec<Block>,
    /// The values that are kept whether or not they are used.
    pub effects: Vec<Value>,
    pub phis: Vec<Value>,
    /// The values that stand for others.
    pub aliases: Vec<Value>,
}

impl Function {
    /// The number of values, dead ones included.
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    #[inline(always)]
    pub fn args(&self, value: Value) -> &[Value] {
        let inst = &self[value];
        match inst.listed() {
            None => &inst.held[..inst.count.into()],
            Some(range) => &self.operands[range],
        }
    }

    #[inline]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        let inst = &mut self.insts[value.index()];
        inst.flags |= flag::ON_LOGIC;
        match inst.listed() {
            None => &mut inst.held[..inst.count.into()],
            Some(range) => &mut self.operands[range],
        }
    }

    /// All instructions, and the longer lists of operands.
    #[inline]
    pub fn split(&mut self) -> (&mut [Inst], &mut [Value]) {
        (&mut self.insts, &mut self.operands)
    }

    #[inline(always)]
    pub fn arg(&self, value: Value, index: usize) -> Value {
        let inst = &self[value];
        inst.listed().map_or_else(|| inst.held[index], |range| self.operands[range.start + index])
    }

    /// The first operand that is not a mask: the resource or the address of an access.
    #[inline]
    pub fn arg_after_mask(&self, value: Value) -> Value {
        self.arg(value, usize::from(self[value].op.is(nature::MASKED)))
    }

    /// The first `N` operands, if the value is the result of `op`.
    #[inline(always)]
    pub fn match_op<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        let inst = &self[value];
        match inst.held.first_chunk() {
            _ if inst.op != op => None,
            Some(&held) if op.has_fixed_operands() => Some(held),
            _ => self.args(value).first_chunk().copied(),
        }
    }

    /// The first operand and the constant second one, if the value is such a result of `op`.
    #[inline]
    pub fn match_const(&self, value: Value, op: Op) -> Option<(Value, u32)> {
        let [first, second] = self.match_op(value, op)?;
        Some((first, self.as_const(second)?))
    }

    /// The other operand, if the value is the result of a commuting `op` on `known`.
    #[inline]
    pub fn beside(&self, value: Value, op: Op, known: Value) -> Option<Value> {
        let [a, b] = self.match_op(value, op)?;
        (a == known).then_some(b).or((b == known).then_some(a))
    }

    #[inline]
    pub fn as_const(&self, value: Value) -> Option<u32> {
        let inst = &self[value];
        (inst.op == Op::Const).then_some(inst.imm)
    }

    /// The bits of an integer that may be set, which is also a bound on it.
    #[inline]
    pub fn possible_bits(&self, value: Value) -> u32 {
        self[value].known
    }

    #[inline]
    pub fn is_planned(&self, value: Value) -> bool {
        self[value].has(flag::PLANNED)
    }

    /// Makes `value` stand for `target`. The next sweep for dead code redirects its users.
    pub fn replace(&mut self, value: Value, target: Value) {
        let inst = &mut self[value];
        (inst.op, inst.imm, inst.count, inst.held) = (Op::Alias, target.0, 0, [Value::UNDEF; HELD]);
        self.aliases.push(value);
    }

    /// Has `value` computed in another way, from one operand or none.
    pub fn redefine(&mut self, value: Value, op: Op, imm: u32, operand: Option<Value>) {
        let inst = &mut self[value];
        (inst.op, inst.imm, inst.count) = (op, imm, operand.is_some().into());
        inst.held = [operand.unwrap_or_default(), Value::UNDEF, Value::UNDEF];
    }

    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while self[value].op == Op::Alias {
            value = Value(self[value].imm);
        }
        value
    }

    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        let Range { start, end } = self[block].predecessors;
        &self.edges[start as usize..end as usize]
    }

    /// Which of its predecessors a block is entered from. The latest comes first, except at a loop's header.
    #[inline]
    pub fn edge(&self, from: Block, to: Block) -> Option<usize> {
        let ways = self.predecessors(to);
        let edge = match ways {
            [_, second] => usize::from(*second == from),
            _ => ways.partition_point(|&block| block > from),
        };
        (ways.get(edge) == Some(&from)).then_some(edge)
    }

    /// Gives a block its predecessors, in the order of its phis' operands.
    pub fn set_predecessors(&mut self, block: Block, predecessors: impl Iterator<Item = Block>) {
        let start = self.edges.len() as u32;
        self.edges.extend(predecessors);
        self[block].predecessors = start..self.edges.len() as u32;
    }

    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len() as u32).map(Block)
    }
}

macro_rules! index_by {
    ($key:ty, $field:ident, $item:ty) => {
        impl Index<$key> for Function {
            type Output = $item;

            #[inline]
            fn index(&self, key: $key) -> &$item {
                &self.$field[key.index()]
            }
        }

        impl IndexMut<$key> for Function {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $item {
                &mut self.$field[key.index()]
            }
        }
    };
}

index_by!(Value, insts, Inst);
index_by!(Block, blocks, BlockData);
