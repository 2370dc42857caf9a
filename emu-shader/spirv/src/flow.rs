//! Structured control flow.
//!
//! Each body is a closure that returns how it ends. The builder writes the terminator afterwards, so nothing can
//! follow it, and makes phis of the values that the exits carry.

use crate::spv::{LoopControl, Op, SelectionControl};
use crate::words::Operands;
use crate::{BuildError, Builder, Function, Id};

/// How a body ends.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Exit {
    /// Goes on after the `if` or `switch` with these results, or to the loop's next turn, or out of the function with
    /// at most one result.
    Next(Vec<Id>),
    /// Leaves the innermost loop with these results.
    Break(Vec<Id>),
    /// Starts the innermost loop's next turn with these carried values.
    Continue(Vec<Id>),
    /// Leaves the innermost switch with these results. No loop may lie between.
    BreakSwitch(Vec<Id>),
    /// Goes from a case to the one after it.
    FallThrough,
    /// Leaves the function, with its result if it has one.
    Return(Option<Id>),
    /// Ends a fragment shader's invocation.
    Discard,
    /// Is never reached.
    Unreachable,
}

impl Exit {
    /// [`Next`](Self::Next) with no values.
    pub const NEXT: Self = Self::Next(Vec::new());
    /// [`Break`](Self::Break) with no values.
    pub const BREAK: Self = Self::Break(Vec::new());
    /// [`Continue`](Self::Continue) with no values.
    pub const CONTINUE: Self = Self::Continue(Vec::new());
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Selection,
    Switch,
    LoopMerge,
    LoopContinue,
}

/// A block that has not been opened yet, and the branches to it so far.
pub(crate) struct Join {
    kind: Kind,
    label: Id,
    /// How many functions were open, since a nested function cannot branch to it.
    functions: usize,
    edges: Vec<(Id, Vec<Id>)>,
}

impl Builder {
    /// Writes a whole function and returns its id.
    pub fn function(&mut self, result: Id, parameters: &[Id], body: impl FnOnce(&mut Self, Function) -> Exit) -> Id {
        let function = self.begin_function(result, parameters);
        let exit = match body(self, function) {
            Exit::Next(values) if values.len() <= 1 => Exit::Return(values.first().copied()),
            exit => exit,
        };
        self.leave(exit);
        self.end_function();
        function.id
    }

    /// Runs `then` if `condition` holds.
    pub fn if_then(&mut self, condition: Id, then: impl FnOnce(&mut Self) -> Exit) {
        let (taken, merge) = (self.id(), self.open_selection(Kind::Selection));
        self.add_edge(|_| true, Vec::new());
        self.op_void(Op::BranchConditional, &[condition, taken, merge]);
        self.arm(taken, then);
        self.close_join();
    }

    /// Runs one of two bodies, and returns the values of the one that ran.
    pub fn if_else(
        &mut self,
        condition: Id,
        then: impl FnOnce(&mut Self) -> Exit,
        otherwise: impl FnOnce(&mut Self) -> Exit,
    ) -> Vec<Id> {
        let (taken, not_taken) = (self.id(), self.id());
        self.open_selection(Kind::Selection);
        self.op_void(Op::BranchConditional, &[condition, taken, not_taken]);
        self.arm(taken, then);
        self.arm(not_taken, otherwise);
        self.close_join()
    }

    /// Runs the case that lists the value of `selector`, and returns its values.
    ///
    /// `body` is called with each index into `cases` and then with `None` for the default.
    pub fn switch(
        &mut self,
        selector: Id,
        cases: &[&[u64]],
        mut body: impl FnMut(&mut Self, Option<usize>) -> Exit,
    ) -> Vec<Id> {
        let labels: Vec<Id> = (0..=cases.len()).map(|_| self.id()).collect();
        let is_wide = self.scalar_size(self.type_of(selector)) == Some(8);
        let mut operands = vec![selector, labels[cases.len()]];
        for (values, &label) in cases.iter().zip(&labels) {
            for &value in *values {
                operands.push(value as u32);
                operands.extend(is_wide.then_some((value >> 32) as u32));
                operands.push(label);
            }
        }
        self.open_selection(Kind::Switch);
        self.op_void(Op::Switch, &operands);
        for (index, &label) in labels.iter().enumerate() {
            self.label(label);
            let following = labels.get(index + 1);
            match (body(self, following.map(|_| index)), following) {
                (Exit::FallThrough, Some(&next)) => self.op_void(Op::Branch, &[next]),
                (exit, _) => self.leave(exit),
            }
        }
        self.close_join()
    }

    /// Runs `body` until it breaks, and returns the values that it broke with.
    ///
    /// `body` gets the carried values: `initial` on the first turn, then those that the turn before ended with.
    pub fn repeat(&mut self, initial: &[Id], body: impl FnOnce(&mut Self, &[Id]) -> Exit) -> Vec<Id> {
        self.repeat_with(LoopControl::NONE, initial, body)
    }

    /// Like [`repeat`](Self::repeat), with the hint `UNROLL` or `DONT_UNROLL`.
    pub fn repeat_with(
        &mut self,
        control: LoopControl,
        initial: &[Id],
        body: impl FnOnce(&mut Self, &[Id]) -> Exit,
    ) -> Vec<Id> {
        let (before, header, first) = (self.current_block(), self.id(), self.id());
        let (merge, latch) = (self.open_join(Kind::LoopMerge), self.open_join(Kind::LoopContinue));
        self.op_void(Op::Branch, &[header]);
        self.label(header);
        let mut back_edges = Vec::new();
        let phi = |&value: &Id| {
            back_edges.push(self.position() + 5);
            self.phi(&[(value, before), (value, latch)])
        };
        let carried: Vec<Id> = initial.iter().map(phi).collect();
        self.op_void(Op::LoopMerge, &[merge, latch, control.bits()]);
        self.op_void(Op::Branch, &[first]);
        self.arm(first, |builder| body(builder, &carried));

        let turns_again = self.joins.last().is_some_and(|latch| !latch.edges.is_empty());
        let next = self.close_join();
        if turns_again && !self.have_same_types(&next, initial) {
            self.fail(BuildError::MismatchedValues(header));
        }
        back_edges.into_iter().zip(next).for_each(|(position, value)| self.patch(position, value));
        self.op_void(Op::Branch, &[header]);
        self.close_join()
    }

    /// Leaves the innermost loop with `results` if `condition` holds.
    pub fn break_if(&mut self, condition: Id, results: &[Id]) {
        if let Some(merge) = self.add_edge(|kind| kind == Kind::LoopMerge, results.to_vec()) {
            let rest = self.id();
            self.op_void(Op::BranchConditional, &[condition, merge, rest]);
            self.label(rest);
        }
    }

    /// A phi of pairs of a value and the block that it comes from. The first value gives the type.
    pub fn phi(&mut self, incoming: &[(Id, Id)]) -> Id {
        let ty = self.known_type(incoming.first().map_or(0, |&(value, _)| value));
        let operands: Operands = incoming.iter().flat_map(|&(value, block)| [value, block]).collect();
        self.op(Op::Phi, ty, &operands)
    }

    fn open_join(&mut self, kind: Kind) -> Id {
        let label = self.id();
        self.joins.push(Join { kind, label, functions: self.frames.len(), edges: Vec::new() });
        label
    }

    fn open_selection(&mut self, kind: Kind) -> Id {
        let merge = self.open_join(kind);
        self.op_void(Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        merge
    }

    fn arm(&mut self, label: Id, body: impl FnOnce(&mut Self) -> Exit) {
        self.label(label);
        let exit = body(self);
        self.leave(exit);
    }

    fn leave(&mut self, exit: Exit) {
        let target = match exit {
            Exit::Next(values) => self.add_edge(|_| true, values),
            Exit::Break(values) => self.add_edge(|kind| kind == Kind::LoopMerge, values),
            Exit::Continue(values) => self.add_edge(|kind| kind == Kind::LoopContinue, values),
            Exit::BreakSwitch(values) => self.add_edge(|kind| kind == Kind::Switch, values),
            Exit::FallThrough => self.add_edge(|_| false, Vec::new()),
            Exit::Return(Some(value)) => return self.op_void(Op::ReturnValue, &[value]),
            Exit::Return(None) => return self.op_void(Op::Return, &[]),
            Exit::Discard => return self.op_void(Op::TerminateInvocation, &[]),
            Exit::Unreachable => return self.op_void(Op::Unreachable, &[]),
        };
        self.op_void(Op::Branch, target.as_slice());
    }

    /// Records a branch from the current block to the innermost join that is `wanted`, and returns its label.
    fn add_edge(&mut self, wanted: impl Fn(Kind) -> bool, values: Vec<Id>) -> Option<Id> {
        let (from, functions) = (self.current_block(), self.frames.len());
        // No branch may pass a loop's merge block on its way out.
        let join = self.joins.iter_mut().rfind(|join| wanted(join.kind) || join.kind == Kind::LoopMerge);
        let Some(join) = join.filter(|join| wanted(join.kind) && join.functions == functions) else {
            self.fail(BuildError::MisplacedExit(from));
            return None;
        };
        join.edges.push((from, values));
        Some(join.label)
    }

    /// Opens the innermost join's block, and returns the values that arrive there: none if nothing does.
    fn close_join(&mut self) -> Vec<Id> {
        let Some(Join { label, edges, .. }) = self.joins.pop() else { return Vec::new() };
        self.label(label);
        let Some((_, first)) = edges.first() else { return Vec::new() };
        if !edges.iter().all(|(_, values)| self.have_same_types(values, first)) {
            self.fail(BuildError::MismatchedValues(label));
            return first.clone();
        }
        let merged = |(index, &value): (usize, &Id)| {
            let incoming: Vec<_> = edges.iter().map(|(from, values)| (values[index], *from)).collect();
            if incoming.iter().all(|&(other, _)| other == value) { value } else { self.phi(&incoming) }
        };
        first.iter().enumerate().map(merged).collect()
    }

    fn have_same_types(&self, left: &[Id], right: &[Id]) -> bool {
        let type_of = |&value: &Id| self.type_of(value);
        left.iter().map(type_of).eq(right.iter().map(type_of))
    }
}
