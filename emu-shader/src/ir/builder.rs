//! Makes values. Each is folded and numbered as it is made, so that junk and duplicates never exist.

use std::ops::{Deref, DerefMut, Range};

use super::masks::Masks;
use super::numbering::Numbering;
use super::projections::Projections;
use super::{Bdd, Block, BlockData, Class, Dominators, Function, HELD, Inst, Op, Value, flag, nature};

/// An operand: a value, or a number to be made a constant.
pub trait IntoValue: Copy {
    fn into_value(self, builder: &mut Builder) -> Value;
}

impl IntoValue for Value {
    #[inline]
    fn into_value(self, _: &mut Builder) -> Value {
        self
    }
}

impl IntoValue for u32 {
    #[inline]
    fn into_value(self, builder: &mut Builder) -> Value {
        builder.constant(self)
    }
}

impl IntoValue for f32 {
    #[inline]
    fn into_value(self, builder: &mut Builder) -> Value {
        builder.constant(self.to_bits())
    }
}

#[derive(Default)]
pub struct Builder {
    pub function: Function,
    /// The guest instruction being lifted.
    pub origin: u32,
    /// 32 or 64.
    pub lanes: u32,
    /// The code is a pixel shader.
    pub has_derivatives: bool,
    pub(super) dominators: Dominators,
    pub(super) masks: Masks,
    pub(super) projections: Projections,
    numbering: Numbering,
    small_constants: Vec<Value>,
    hoisting: Vec<Value>,
    /// Values that are not used again, though their block is reached.
    hidden: Range<Value>,
}

impl Deref for Builder {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        &self.function
    }
}

impl DerefMut for Builder {
    #[inline]
    fn deref_mut(&mut self) -> &mut Function {
        &mut self.function
    }
}

/// Each has its own copy of the code, in which nothing is left to look up about its operation.
macro_rules! shorthands {
    ($($name:ident = $op:ident($($arg:ident),*);)*) => {$(
        #[inline(always)]
        pub fn $name(&mut self, $($arg: impl IntoValue),*) -> Value {
            #[inline(never)]
            fn apply(builder: &mut Builder, $($arg: Value),*) -> Value {
                builder.apply_ordered(Op::$op, 0, [$($arg),*])
            }
            $(let $arg = $arg.into_value(self);)*
            apply(self, $($arg),*)
        }
    )*};
}

impl Builder {
    /// Starts a function of that many blocks, with room for about `values`.
    pub fn reset(&mut self, lanes: u32, blocks: usize, values: usize) {
        let function = &mut self.function;
        self.numbering.reset(function.value_count(), 64 + 2 * values);
        function.insts.clear();
        function.aliases.clear();
        function.operands.clear();
        function.edges.clear();
        function.effects.clear();
        function.phis.clear();
        function.blocks.clear();
        function.blocks.resize(blocks, BlockData::default());
        (self.lanes, self.origin, self.hidden) = (lanes, 0, Range::default());
        self.dominators.reset(blocks);
        self.small_constants.clear();
        self.small_constants.resize(66, Value::UNDEF);
        self.small_constants[..2].copy_from_slice(&[Value::ONES, Value::ZERO]);
        let constant = flag::PLANNED | flag::UNIFORM;
        self.push(Op::Undef, flag::UNIFORM, 0, u32::MAX, &[]);
        self.push(Op::Const, constant | flag::BOOL, 0, Bdd::FALSE.0, &[]);
        self.push(Op::Const, constant | flag::BOOL, 1, Bdd::TRUE.0, &[]);
        self.push(Op::Const, constant, 0, 0, &[]);
        self.push(Op::Const, constant, u32::MAX, u32::MAX, &[]);
        self.masks.reset();
        self.projections.reset();
    }

    #[inline]
    pub fn block(&self) -> Block {
        self.dominators.current()
    }

    /// Appends to `block` from now on. Its dominator must be set.
    pub fn move_to(&mut self, block: Block) {
        self.dominators.move_to(&self.function, block);
    }

    #[inline]
    pub fn constant(&mut self, bits: u32) -> Value {
        match self.small_constants.get(bits.wrapping_add(1) as usize) {
            Some(&value) if value != Value::UNDEF => value,
            _ => self.new_constant(bits),
        }
    }

    fn new_constant(&mut self, bits: u32) -> Value {
        let (place, found) = self.numbering.find(self, Op::Const, bits, &[]);
        if found != Value::UNDEF {
            return found;
        }
        let value = self.push(Op::Const, flag::PLANNED | flag::UNIFORM, bits, bits, &[]);
        self.function[value].block = Block::ENTRY;
        if let Some(small) = self.small_constants.get_mut(bits.wrapping_add(1) as usize) {
            *small = value;
        }
        self.number(place, value)
    }

    /// Applies an operation that has no immediate.
    #[inline(always)]
    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        match (op, args) {
            (Op::Add, &[a, b]) => self.add(a, b),
            (Op::Sub, &[a, b]) => self.sub(a, b),
            (Op::Shl, &[a, b]) => self.shl(a, b),
            (Op::Shr, &[a, b]) => self.shr(a, b),
            (Op::And, &[a, b]) => self.and(a, b),
            (Op::UBfe, &[a, offset, width]) => self.ubfe(a, offset, width),
            _ => self.op_with(op, 0, args),
        }
    }

    /// The usual numbers of operands each have their own copy of the code, in which no loop is left.
    #[inline(always)]
    pub fn op_with(&mut self, op: Op, imm: u32, args: &[Value]) -> Value {
        match *args {
            [] => self.apply_fixed(op, imm, []),
            [a] => self.apply_fixed(op, imm, [a]),
            [a, b] => self.apply_fixed(op, imm, [a, b]),
            [a, b, c] => self.apply_fixed(op, imm, [a, b, c]),
            _ => self.apply_any(op, imm, args),
        }
    }

    #[inline(never)]
    fn apply_fixed<const N: usize>(&mut self, op: Op, imm: u32, args: [Value; N]) -> Value {
        self.apply_ordered(op, imm, args)
    }

    #[inline(always)]
    fn apply_ordered<const N: usize>(&mut self, op: Op, imm: u32, mut args: [Value; N]) -> Value {
        if N > 1 && op.is(nature::COMMUTES) && self.rank(args[0]) > self.rank(args[1]) {
            args.swap(0, 1);
        }
        self.apply(op, imm, &args)
    }

    #[inline(never)]
    fn apply_any(&mut self, op: Op, imm: u32, args: &[Value]) -> Value {
        self.apply(op, imm, args)
    }

    /// A sum or product of floats. It is not numbered, since guest compilers leave none twice.
    #[inline(always)]
    pub fn arithmetic<const N: usize>(&mut self, op: Op, mut args: [Value; N]) -> Value {
        if op != Op::FSub && self[args[0]].op == Op::Const {
            args.swap(0, 1);
        }
        let (all, any) = self.flags_of(&args);
        self.push(op, all & flag::UNIFORM | flag::inherited(any), 0, u32::MAX, &args)
    }

    #[inline(always)]
    pub(super) fn apply(&mut self, op: Op, imm: u32, args: &[Value]) -> Value {
        if op.is(nature::MASKED) && args.first() == Some(&Value::FALSE) {
            return Value::UNDEF;
        }
        match self.fold(op, imm, args) {
            Some(value) => value,
            None => self.find_or_push(op, imm, args),
        }
    }

    /// Constants go last, so that folding looks in one place.
    #[inline]
    fn rank(&self, value: Value) -> u32 {
        value.0 | u32::from(self[value].op == Op::Const) << 31
    }

    /// Finds or makes a value without folding it.
    #[inline(never)]
    pub(super) fn make(&mut self, op: Op, imm: u32, args: &[Value]) -> Value {
        self.find_or_push(op, imm, args)
    }

    #[inline(always)]
    pub(super) fn find_or_push(&mut self, op: Op, imm: u32, args: &[Value]) -> Value {
        let is_pure = !op.is(nature::READS | nature::EFFECT);
        let (place, found) = if is_pure { self.numbering.find(self, op, imm, args) } else { (0, Value::UNDEF) };
        if found != Value::UNDEF && self.make_available(found) {
            return found;
        }
        let value = self.describe_and_push(op, imm, args);
        if op.is(nature::EFFECT) {
            self.function.effects.push(value);
            if op == Op::NextVertex {
                self.hide_vertex_loop();
            }
        }
        if is_pure { self.number(place, value) } else { value }
    }

    /// Whether a value can be used here. One that reads no lane's data is moved up to where it can, which also gives
    /// one descriptor one name on all paths.
    #[inline]
    pub fn make_available(&mut self, value: Value) -> bool {
        let inst = &self[value];
        if self.dominators.reach(inst.block) {
            return !self.hidden.contains(&value) || inst.op == Op::Const;
        }
        let movable = inst.has(flag::PLANNED) || inst.op == Op::LaneId;
        if movable {
            self.hoist(value);
        }
        movable
    }

    /// The loop over vertices lies within the current block, but nothing that is made in it exists after it.
    #[cold]
    fn hide_vertex_loop(&mut self) {
        let Some(&first) = self.effects.iter().rfind(|&&effect| self[effect].op == Op::EachVertex) else { return };
        let follows_another = !self.hidden.is_empty() && self[self.hidden.start].block == self.block();
        self.hidden = if follows_another { self.hidden.start } else { first }..Value(self.value_count() as u32);
    }

    #[cold]
    fn hoist(&mut self, value: Value) {
        self.hoisting.push(value);
        while let Some(value) = self.hoisting.pop() {
            let function = &mut self.function;
            if !self.dominators.reach(function[value].block) {
                function[value].block = Dominators::common(function, function[value].block, self.dominators.current());
                self.hoisting.extend(function.args(value));
            }
        }
    }

    #[inline(always)]
    fn describe_and_push(&mut self, op: Op, imm: u32, args: &[Value]) -> Value {
        let (flags, known) = self.describe(op, args);
        let known = if flags & flag::BOOL != 0 { self.masks.new_variable().0 } else { known };
        let value = self.push(op, flags, imm, known, args);
        if flags & flag::BOOL != 0 {
            self.masks.represent(Bdd(known), value);
        }
        value
    }

    /// The flags that all of the values have, and those that any has.
    #[inline(always)]
    fn flags_of(&self, values: &[Value]) -> (u8, u8) {
        values.iter().fold((u8::MAX, 0), |(all, any), &value| (all & self[value].flags, any | self[value].flags))
    }

    #[inline(always)]
    pub(super) fn describe(&self, op: Op, args: &[Value]) -> (u8, u32) {
        let row = op.row();
        let (all, any) = self.flags_of(args);
        let mut flags = all & (flag::PLANNED | flag::UNIFORM) | flag::inherited(any);
        if row.nature & nature::CPU == 0 {
            flags &= !flag::PLANNED;
            if row.nature & nature::VARIES != 0 {
                flags &= !flag::UNIFORM;
            }
            flags |= match op {
                Op::Ballot => flag::UNIFORM | flag::MASK,
                Op::Any
                | Op::ReadFirst
                | Op::ReadLane
                | Op::HostAny
                | Op::HostBallot
                | Op::HostBroadcast
                | Op::HostReduce => flag::UNIFORM,
                _ => 0,
            };
        } else if op == Op::Select {
            flags |= any & flag::MASK | flag::CHOICE;
        }
        if row.result == Class::B {
            return (flags | flag::BOOL, 0);
        }
        (flags, if row.result == Class::F { u32::MAX } else { self.bits_of(op, args) })
    }

    #[inline(always)]
    pub(super) fn push(&mut self, op: Op, flags: u8, imm: u32, known: u32, args: &[Value]) -> Value {
        let function = &mut self.function;
        let mut held = [Value::UNDEF; HELD];
        if args.len() <= HELD {
            held.iter_mut().zip(args).for_each(|(held, &arg)| *held = arg);
        } else {
            held[0] = Value(function.operands.len() as u32);
            function.operands.extend_from_slice(args);
        }
        let (block, origin, value) = (self.dominators.current(), self.origin, Value(function.insts.len() as u32));
        function.insts.push(Inst { op, flags, count: args.len() as u16, imm, held, block, origin, known });
        value
    }

    #[inline(always)]
    fn number(&mut self, place: usize, value: Value) -> Value {
        self.numbering.enter(&self.function, place, value);
        value
    }

    /// The same operation on other operands, if they give nothing new to fold. It is not numbered.
    #[inline(always)]
    pub fn duplicate(&mut self, value: Value, held: [Value; HELD]) -> Option<Value> {
        let inst = self[value];
        let alike = |(&old, new): (&Value, Value)| old == new || !self[new].has(flag::UNIFORM);
        if inst.has(flag::BOOL) || inst.op.is(nature::EFFECT | nature::HANDLE) || !inst.held.iter().zip(held).all(alike)
        {
            return None;
        } else if !inst.op.is(nature::READS) && inst.held == held {
            return Some(value);
        }
        let (flags, block) = (inst.flags & !(flag::FENCED | flag::MASK), self.block());
        self.function.insts.push(Inst { flags, held, block, ..inst });
        Some(Value(self.value_count() as u32 - 1))
    }

    /// Records that only these bits of a value can be set.
    pub fn bounded(&mut self, value: Value, bits: u32) -> Value {
        if value != Value::UNDEF {
            self.function[value].known &= bits;
        }
        value
    }

    /// Joins one value from each predecessor of the current block.
    #[inline(always)]
    pub fn phi(&mut self, args: &[Value]) -> Value {
        let mut defined = args.iter().copied().filter(|&arg| arg != Value::UNDEF);
        let Some(first) = defined.next() else { return Value::UNDEF };
        if defined.all(|arg| arg == first) && self.make_available(first) {
            return first;
        }
        let (mut all, mut any, mut bits) = (u8::MAX, 0, 0);
        for inst in args.iter().map(|&arg| &self[arg]) {
            (all, any, bits) = (all & inst.flags, any | inst.flags, bits | inst.known);
        }
        let flags = all & flag::UNIFORM | any & (flag::BOOL | flag::MASK) | flag::inherited(any);
        if flags & flag::BOOL != 0 {
            return self.boolean_phi(flags, args);
        }
        self.push_phi(flags, bits, args)
    }

    /// A phi of the current block, a loop's header. Its second operand is itself until the loop is closed.
    pub fn loop_phi(&mut self, entry: Value, uniform: bool) -> Value {
        let flags = self[entry].flags & (flag::BOOL | flag::MASK)
            | flag::OPEN
            | flag::ON_LOGIC
            | if uniform { flag::UNIFORM } else { 0 };
        let args = [entry, Value(self.value_count() as u32)];
        if flags & flag::BOOL != 0 { self.boolean_phi(flags, &args) } else { self.push_phi(flags, u32::MAX, &args) }
    }

    #[inline(always)]
    pub(super) fn push_phi(&mut self, flags: u8, known: u32, args: &[Value]) -> Value {
        let phi = self.push(Op::Phi, flags, 0, known, args);
        self.function.phis.push(phi);
        phi
    }

    #[inline(never)]
    pub fn extract(&mut self, vector: Value, index: u32) -> Value {
        self.apply(Op::Extract, index, &[vector])
    }

    shorthands! {
        select = Select(condition, set, clear);
        add = Add(a, b);
        sub = Sub(a, b);
        mul = Mul(a, b);
        udiv = UDiv(a, b);
        umod = UMod(a, b);
        and = And(a, b);
        or = Or(a, b);
        xor = Xor(a, b);
        not = Not(a);
        shl = Shl(a, count);
        shr = Shr(a, count);
        sar = Sar(a, count);
        umin = UMin(a, b);
        umax = UMax(a, b);
        smin = SMin(a, b);
        smax = SMax(a, b);
        ubfe = UBfe(a, offset, width);
        sbfe = SBfe(a, offset, width);
        eq = Eq(a, b);
        ult = ULt(a, b);
        slt = SLt(a, b);
        fadd = FAdd(a, b);
        fsub = FSub(a, b);
        fmul = FMul(a, b);
        fdiv = FDiv(a, b);
    }

    pub fn ne(&mut self, a: impl IntoValue, b: impl IntoValue) -> Value {
        let equal = self.eq(a, b);
        self.negate(equal)
    }

    /// A register, as it is at each draw.
    pub fn register(&mut self, offset: u32) -> Value {
        self.op_with(Op::Register, offset, &[])
    }

    /// Lets the CPU compute a value if it can, so that the shader need not load the descriptor.
    pub fn by_cpu(&mut self, value: Value) -> Value {
        if self.is_planned(value) && self.as_const(value).is_none() { self.op(Op::Pushed, &[value]) } else { value }
    }

    /// A field of a descriptor.
    pub fn field(&mut self, descriptor: &[Value], field: emu_guest::Field) -> Value {
        self.ubfe(descriptor[field.dword as usize], field.shift, field.width)
    }

    /// 1 where a boolean holds, otherwise 0.
    pub fn one_if(&mut self, condition: Value) -> Value {
        self.select(condition, 1, 0)
    }

    /// The sum of two 64-bit integers, low halves first.
    pub fn add64(&mut self, a: [Value; 2], b: [Value; 2]) -> [Value; 2] {
        let (low, high) = (self.add(a[0], b[0]), self.add(a[1], b[1]));
        let carried = self.ult(low, b[0]);
        let carry = self.one_if(carried);
        [low, self.add(high, carry)]
    }
}
