//! Turns a function into its lane form: votes become the lane's own bit, and what the facts decide disappears.

use smallvec::SmallVec;

use super::{LaneForm, Vote};
use crate::ir::{Bdd, Block, Builder, Exit, Function, Op, Value, flag, nature};
use crate::passes::Schedule;

impl LaneForm {
    /// Says whether there was anything to change.
    pub fn rewrite(&mut self, b: &mut Builder, schedule: &Schedule) -> bool {
        if b.present() == Value::TRUE
            && b.blocks.iter().all(|block| !matches!(block.exit, Exit::Branch(..)))
            && schedule.natures & (nature::WAVE | nature::QUAD) == 0
        {
            return false;
        }
        self.changing.clear();
        self.changing.extend(schedule.all.values.iter().filter(|&&value| b[value].is_logical()));
        let crosses = |&&value: &&Value| b[value].op.is(nature::WAVE | nature::QUAD) && !b[value].is_logical();
        self.changing.extend(schedule.notable.values.iter().filter(crosses));
        let function = &mut b.function;
        // The facts are about the function as it was, so its operands change first and its values only then.
        let changing = std::mem::take(&mut self.changing);
        let (mut joining, mut edges) = (Block::ENTRY, SmallVec::<[Bdd; 4]>::new());
        for &value in &changing {
            let block = function[value].block;
            if function[value].op != Op::Phi {
                self.simplify_operands(function, value, self.facts.path(block));
                continue;
            }
            if block != joining {
                joining = block;
                edges.clear();
                edges.extend(function.predecessors(block).iter().map(|&from| self.facts.edge(function, from, block)));
            }
            for (index, &edge) in edges.iter().enumerate() {
                let arg = function.arg(value, index);
                if function[arg].has(flag::BOOL | flag::CHOICE) {
                    function.args_mut(value)[index] = self.facts.simplify(function, arg, edge);
                }
            }
        }
        for &value in &changing {
            if let Some(same) = self.replacement(function, value) {
                function.replace(value, same);
            }
        }
        for block in function.block_ids() {
            if let Exit::Branch(condition, targets) = function[block].exit
                && let Some(holds) = self.facts.decide(condition, self.facts.path(block))
            {
                function[block].exit = Exit::Branch(Value::boolean(holds), targets);
            }
        }
        self.changing = changing;
        true
    }

    #[inline]
    fn simplify_operands(&mut self, function: &mut Function, value: Value, mut given: Bdd) {
        let op = function[value].op;
        if function.is_planned(value) {
            return;
        }
        for index in 0..function.args(value).len() {
            let arg = function.arg(value, index);
            if function[arg].has(flag::BOOL | flag::CHOICE) {
                function.args_mut(value)[index] = self.facts.simplify(function, arg, given);
                if index == 0
                    && (op == Op::ReadFirst && self.votes[value.index()] != Vote::Alone || op.is(nature::MASKED))
                {
                    given = self.facts.and(given, self.facts.of(arg));
                }
            }
        }
    }

    #[inline]
    fn replacement(&mut self, function: &mut Function, value: Value) -> Option<Value> {
        let op = function[value].op;
        if function[value].has(flag::BOOL) && self.facts.of(value).is_const() && !op.is(nature::EFFECT) {
            return Some(Value::boolean(self.facts.of(value) == Bdd::TRUE));
        }
        let arg = |index| function.resolve(function.arg(value, index));
        let unless =
            |neutral: Value| (arg(0) == neutral).then(|| arg(1)).or_else(|| (arg(1) == neutral).then(|| arg(0)));
        match op {
            Op::Any | Op::QuadAny if self.votes[value.index()] == Vote::Quad => {
                function[value].op = Op::QuadAny;
                None
            }
            Op::Any | Op::QuadAny => Some(arg(0)),
            Op::ReadFirst => Some(arg(1)),
            // The proof has shown that nothing depends on these.
            Op::Ballot | Op::ReadLane | Op::Shuffle => Some(Value::UNDEF),
            Op::QuadShuffle if !self.has_quads => Some(Value::UNDEF),
            Op::Select if arg(0) == Value::TRUE || arg(1) == arg(2) => Some(arg(1)),
            Op::Select if arg(0) == Value::FALSE => Some(arg(2)),
            Op::BoolAnd => unless(Value::TRUE),
            Op::BoolOr | Op::BoolXor => unless(Value::FALSE),
            Op::BoolNot => function.match_op(arg(0), Op::BoolNot).map(|[inner]| inner),
            // A fence outlives its access.
            _ if op.is(nature::MASKED) && arg(0) == Value::FALSE && !function[value].has(flag::FENCED) => {
                Some(Value::UNDEF)
            }
            _ => None,
        }
    }
}
