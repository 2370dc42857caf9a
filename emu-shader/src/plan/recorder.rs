//! The translator's only way to guest state. It records each answer that it gives, as a step or a guard of the plan.

use emu_guest::Field;

use super::{Guard, Plan, Question, Slot, Step, Survey};
use crate::Guest;
use crate::error::{ErrorKind, Result, past_limit};
use crate::ir::{Function, Op, Value, evaluate};
use crate::limits::PLAN_SLOTS;

/// A plan under construction, and its results for the draw at hand.
#[derive(Default)]
pub(crate) struct Recorder {
    plan: Plan,
    results: Vec<u32>,
    /// By value of the current function.
    slots: Vec<Option<Slot>>,
    pending: Vec<Value>,
}

/// A point that a recorder can return to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Checkpoint([usize; 3]);

impl Recorder {
    pub fn reset(&mut self) {
        self.plan.register_guards.clear();
        self.plan.register_exclusions.clear();
        self.restart(Checkpoint::default());
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint([self.results.len(), self.plan.steps.len(), self.plan.slot_guards.len()])
    }

    /// Forgets the function, and what was planned since the checkpoint.
    pub fn restart(&mut self, Checkpoint([slots, steps, guards]): Checkpoint) {
        self.results.truncate(slots);
        self.plan.initial.truncate(slots);
        self.plan.steps.truncate(steps);
        self.plan.slot_guards.truncate(guards);
        self.slots.clear();
    }

    pub fn finish(&self) -> Plan {
        self.plan.arranged()
    }

    /// The bits `mask` of a register, which the code then depends on.
    pub fn register(&mut self, guest: &Guest<'_>, offset: u32, mask: u32) -> u32 {
        add_guard(&mut self.plan.register_guards, offset, mask, guest.registers.get(offset))
    }

    pub fn field(&mut self, guest: &Guest<'_>, field: Field) -> u32 {
        field.of(self.register(guest, field.dword, field.mask()))
    }

    /// Whether a register's field has this value. The code then depends on the answer, and not on the field.
    pub fn field_is(&mut self, guest: &Guest<'_>, field: Field, value: u32) -> bool {
        let equal = guest.registers.field(field) == value;
        let guard = Guard { index: field.dword, mask: field.mask(), bits: field.with(0, value) };
        if equal {
            self.field(guest, field);
        } else if !self.plan.register_exclusions.contains(&guard) {
            self.plan.register_exclusions.push(guard);
        }
        equal
    }

    /// The low and high half of the address in a PGM_LO register and the PGM_HI after it.
    pub fn program_address(&mut self, guest: &Guest<'_>, pgm_lo: u32) -> Result<[Slot; 2]> {
        let to = Slot(self.results.len() as u16);
        self.append(guest, Some(Step::Address { to, pgm_lo }), 2, 0)?;
        Ok([to, Slot(to.0 + 1)])
    }

    /// The bits `mask` of a planned value, which the code then depends on.
    pub fn guard(&mut self, guest: &Guest<'_>, function: &Function, value: Value, mask: u32) -> Result<u32> {
        if let Some(bits) = function.as_const(value) {
            return Ok(bits & mask);
        }
        let slot = self.slot(guest, function, value)?;
        Ok(add_guard(&mut self.plan.slot_guards, slot.0.into(), mask, slot.get(&self.results)))
    }

    /// The class of the descriptor that begins with these planned dwords, which the code then depends on.
    pub fn classify(
        &mut self,
        guest: &Guest<'_>,
        function: &Function,
        question: Question,
        head: [Value; 4],
    ) -> Result<u32> {
        if let [Some(a), Some(b), Some(c), Some(d)] = head.map(|dword| function.as_const(dword)) {
            return Ok(question.answer([a, b, c, d]));
        }
        let mut dwords = [Slot::default(); 4];
        for (slot, dword) in dwords.iter_mut().zip(head) {
            *slot = self.slot(guest, function, dword)?;
        }
        let to = Slot(self.results.len() as u16);
        self.append(guest, Some(Step::Classify { to, question, dwords }), 1, 0)?;
        Ok(self.guard_slot(to))
    }

    /// The first slot of a survey's results. The code then depends on all but the number of entries in use.
    pub fn survey(&mut self, guest: &Guest<'_>, survey: Survey) -> Result<Slot> {
        let to = Slot(self.results.len() as u16);
        self.append(guest, Some(Step::Survey { to, survey: Box::new(survey) }), Survey::RESULTS, 0)?;
        (Survey::COUNT..Survey::RESULTS).find(|&at| self.guard_slot(Slot(to.0 + at as u16)) == 0);
        Ok(to)
    }

    fn guard_slot(&mut self, slot: Slot) -> u32 {
        let bits = self.peek(slot);
        self.plan.slot_guards.push(Guard { index: slot.0.into(), mask: u32::MAX, bits });
        bits
    }

    /// What a slot holds at this draw. The code must not depend on it without a guard.
    pub fn peek(&self, slot: Slot) -> u32 {
        slot.get(&self.results)
    }

    /// The same for the address in a pair of slots.
    pub fn peek_address(&self, halves: [Slot; 2]) -> u64 {
        Slot::address(halves, &self.results)
    }

    /// Whether the bits `mask` of a slot are zero. The code may depend on that if they are, but not if they are not.
    pub fn guard_if_zero(&mut self, slot: Slot, mask: u32) -> bool {
        let zero = self.peek(slot) & mask == 0;
        if zero {
            add_guard(&mut self.plan.slot_guards, slot.0.into(), mask, 0);
        }
        zero
    }

    /// Whether the first `written` ranges lie apart from all others. The code may depend on that if they do.
    pub fn guard_if_apart(&mut self, guest: &Guest<'_>, written: u8, ranges: Box<[([Slot; 2], Slot)]>) -> Result<bool> {
        self.guard_if_false(guest, |to| Step::Overlap { to, written, ranges })
    }

    /// Whether memory is mapped at an address. The code may depend on that if it is.
    pub fn guard_if_mapped(&mut self, guest: &Guest<'_>, address: [Slot; 2]) -> Result<bool> {
        let asks = |step: &Step| matches!(step, Step::Unmapped { address: asked, .. } if *asked == address);
        Ok(self.plan.steps.iter().any(asks) || self.guard_if_false(guest, |to| Step::Unmapped { to, address })?)
    }

    fn guard_if_false(&mut self, guest: &Guest<'_>, question: impl FnOnce(Slot) -> Step) -> Result<bool> {
        let to = Slot(self.results.len() as u16);
        self.append(guest, Some(question(to)), 1, 0)?;
        let is_false = self.guard_if_zero(to, 1);
        if !is_false {
            self.plan.steps.pop();
        }
        Ok(is_false)
    }

    /// A new slot that holds a number.
    pub fn constant(&mut self, number: u32) -> Result<Slot> {
        if self.results.len() >= PLAN_SLOTS as usize {
            return Err(past_limit("dwords of descriptors and constants", PLAN_SLOTS));
        }
        self.results.push(number);
        self.plan.initial.push(number);
        Ok(Slot(self.results.len() as u16 - 1))
    }

    /// A new slot that is computed from two others.
    pub fn combine(&mut self, op: Op, first: Slot, second: Slot) -> Result<Slot> {
        let to = self.constant(evaluate(op, [self.peek(first), self.peek(second), 0]).unwrap_or(0))?;
        self.plan.initial[usize::from(to.0)] = 0;
        self.plan.steps.push(Step::Compute { to, op, args: [first, second, to] });
        Ok(to)
    }

    /// A new slot that is computed from another and a number.
    pub fn derive(&mut self, op: Op, first: Slot, number: u32) -> Result<Slot> {
        let second = self.constant(number)?;
        self.combine(op, first, second)
    }

    /// The slot in which the plan computes a planned value. Fails with `NeedsFlush` if it reads what the GPU wrote.
    #[inline]
    pub fn slot(&mut self, guest: &Guest<'_>, function: &Function, value: Value) -> Result<Slot> {
        match self.slots.get(value.index()) {
            Some(&Some(slot)) => Ok(slot),
            _ => self.slice(guest, function, value),
        }
    }

    fn slice(&mut self, guest: &Guest<'_>, function: &Function, root: Value) -> Result<Slot> {
        debug_assert!(function.is_planned(root), "{}", function.print_value(root));
        self.slots.resize(function.value_count(), None);
        self.pending.clear();
        let mut value = root;
        loop {
            if let Some(&missing) = function.args(value).iter().find(|arg| self.slots[arg.index()].is_none()) {
                self.pending.push(std::mem::replace(&mut value, missing));
                continue;
            }
            let slot = self.add(guest, function, value)?;
            self.slots[value.index()] = Some(slot);
            match self.pending.pop() {
                Some(user) => value = user,
                None => return Ok(slot),
            }
        }
    }

    /// Plans a value whose operands are planned.
    fn add(&mut self, guest: &Guest<'_>, function: &Function, value: Value) -> Result<Slot> {
        let (inst, args) = (&function[value], function.args(value));
        let to = Slot(self.results.len() as u16);
        let slots = |args: &[Value]| {
            std::array::from_fn(|index| args.get(index).and_then(|arg| self.slots[arg.index()]).unwrap_or(to))
        };
        let (step, count) = match inst.op {
            Op::Const => (None, 1),
            Op::Buffer => return Ok(to),
            Op::Pushed => return Ok(slots(args)[0]),
            Op::Extract => return Ok(Slot(slots(args)[0].0 + inst.imm as u16)),
            Op::Register => (Some(Step::Register { to, offset: inst.imm }), 1),
            Op::ScalarLoad => {
                let ([low, high, size], offset) = (slots(function.args(args[0])), slots(args)[1]);
                (Some(Step::Read { to, count: inst.imm as u8, address: [low, high], offset, size }), inst.imm)
            }
            op => (Some(Step::Compute { to, op, args: slots(args) }), 1),
        };
        let initial = if step.is_some() { 0 } else { inst.imm };
        self.append(guest, step, count as usize, initial)
    }

    /// Adds `count` slots, and runs the step that fills them.
    fn append(&mut self, guest: &Guest<'_>, step: Option<Step>, count: usize, initial: u32) -> Result<Slot> {
        let (to, len) = (Slot(self.results.len() as u16), self.results.len() + count);
        if len > PLAN_SLOTS as usize {
            return Err(past_limit("dwords of descriptors and constants", PLAN_SLOTS));
        }
        self.results.resize(len, initial);
        self.plan.initial.resize(len, initial);
        if let Some(step) = step {
            step.run(guest, &mut self.results, len).map_err(|(address, len)| ErrorKind::NeedsFlush { address, len })?;
            self.plan.steps.push(step);
        }
        Ok(to)
    }
}

fn add_guard(guards: &mut Vec<Guard>, index: u32, mask: u32, value: u32) -> u32 {
    // Guards on one dword come close together; a repeated one further back would only be checked twice.
    match guards.iter_mut().rev().take(24).find(|guard| guard.index == index) {
        Some(guard) => (guard.mask, guard.bits) = (guard.mask | mask, guard.bits | value & mask),
        None => guards.push(Guard { index, mask, bits: value & mask }),
    }
    value & mask
}
