//! Statements that hold other statements, and jumps.

use emu_isa::Op::{self, *};
use emu_isa::Operand::{self, Int, Literal, Vgpr};
use emu_isa::{Fields, Inst};

use crate::builder::{Builder, Scope};
use crate::layout::*;
use crate::tree::{Label, Node, Part};

const NONE: Operand = Operand::None;

impl Builder {
    /// A few statements.
    pub fn block(&mut self, scope: &Scope) -> Vec<Node> {
        let mut nodes = Vec::new();
        for _ in 0..self.rng.u32(1..5) {
            self.budget -= 1;
            let nests = !scope.sealed && self.budget > 0 && self.one_in(3);
            nodes.push(self.statement(|builder| {
                while builder.node.is_empty() {
                    if nests && scope.depth < MAX_DEPTH { builder.compound(scope) } else { builder.simple(scope) }
                }
            }));
        }
        nodes
    }

    fn nest(&mut self, scope: &Scope) {
        let block = self.block(scope);
        self.node.push(Part::Block(block));
    }

    fn compound(&mut self, scope: &Scope) {
        let (free, end) = (self.freedoms, self.label());
        let inner = scope.inner(end);
        let sealed = Scope { sealed: true, ..inner.clone() };
        match self.rng.u32(..20) {
            0..4 => self.masked_if(scope, &inner),
            4 | 5 => self.whole_wave_if(&inner),
            6 => self.divergent_loop(scope, &inner),
            7 => self.loop_with_breaks(scope, &inner),
            8 => self.counted_loop(scope),
            9 if free.lane_operations || self.one_in(4) => self.waterfall(scope, &sealed),
            10..14 if free.jumps => self.tangle(&inner),
            14..17 if free.jumps => {
                let exit = self.pick(&scope.exits);
                return self.jump_maybe(exit);
            }
            17 if free.jumps => self.call(scope, &inner),
            18 if free.jumps && !self.is_rdna() => {
                let bits = self.any_scalar();
                self.scalar(s_setvskip, NONE, &[bits, Int(0)]);
                // The manual does not say whether reads of a lane into a scalar are skipped.
                self.freedoms.lane_operations = false;
                self.nest(&sealed);
                self.freedoms = free;
                self.scalar(s_setvskip, NONE, &[Int(0), Int(0)]);
            }
            19 if free.jumps => {
                self.jump_maybe(end);
                self.scalar(s_endpgm, NONE, &[]);
            }
            _ if free.lds && self.one_in(3) => self.reduction(scope),
            _ if free.lds => self.strided_loop(scope),
            _ => return,
        }
        self.place(end);
    }

    /// Jumps on a condition of the whole wave.
    fn jump_maybe(&mut self, target: Label) {
        let choices: &[Op] = match self.rng.u32(..if self.freedoms.masks { 6 } else { 4 }) {
            0 | 1 => {
                let sources = [self.any_scalar(), self.constant()];
                self.scalar(s_bitcmp1_b32, NONE, &sources);
                &[s_cbranch_scc0, s_cbranch_scc1]
            }
            2 => {
                self.compare(VCC);
                &[s_cbranch_vccz, s_cbranch_vccnz]
            }
            3 => {
                let (mask, op) = (self.condition(), self.pick(&[s_and_b64, s_andn2_b64]));
                self.mask(op, MASK_TEMP, &[EXEC, mask]);
                &[s_cbranch_scc0, s_cbranch_scc1]
            }
            _ => &[s_cbranch_scc0, s_cbranch_scc1, s_cbranch_vccz, s_cbranch_vccnz, s_cbranch_execz, s_cbranch_execnz],
        };
        let op = self.pick(choices);
        self.branch(op, target);
    }

    /// A body that the wave skips, or runs anyway, when no lane wants it.
    fn skippable(&mut self, inner: &Scope) {
        let after = self.label();
        if !self.one_in(3) {
            self.branch(s_cbranch_execz, after);
        }
        self.nest(inner);
        self.place(after);
    }

    fn masked_if(&mut self, scope: &Scope, inner: &Scope) {
        let ([before, others], condition) = (saved(scope.depth), self.condition());
        self.mask(s_and_saveexec_b64, before, &[condition]);
        match self.rng.u32(..4) {
            0 => {
                self.skippable(inner);
                self.mask(s_andn2_b64, EXEC, &[before, EXEC]);
                self.skippable(inner);
                self.mask(s_mov_b64, EXEC, &[before]);
            }
            1 => {
                self.mask(s_xor_b64, others, &[EXEC, before]);
                self.skippable(inner);
                self.mask(s_or_saveexec_b64, others, &[others]);
                self.mask(s_xor_b64, EXEC, &[EXEC, others]);
                self.skippable(inner);
                self.mask(s_or_b64, EXEC, &[EXEC, others]);
            }
            _ => {
                self.skippable(inner);
                self.mask(s_mov_b64, EXEC, &[before]);
            }
        }
    }

    fn whole_wave_if(&mut self, inner: &Scope) {
        let (otherwise, after) = (self.label(), self.label());
        self.jump_maybe(otherwise);
        self.nest(inner);
        let has_else = self.rng.bool();
        if has_else {
            self.branch(s_branch, after);
        }
        self.place(otherwise);
        if has_else {
            self.nest(inner);
        }
        self.place(after);
    }

    /// Each lane goes round up to three times, and may also leave in the middle.
    fn divergent_loop(&mut self, scope: &Scope, inner: &Scope) {
        let ([before, turn], counter) = (saved(scope.depth), Vgpr(COUNTERS.start + scope.depth));
        let (top, after, source, counts_in_sgpr) = (self.label(), self.label(), self.any_vector(), self.rng.bool());
        self.mask(s_mov_b64, before, &[EXEC]);
        self.vector(v_and_b32, counter, &[Int(3), source]);
        self.scalar(s_mov_b32, turn, &[Int(0)]);
        self.place(top);
        self.nest(inner);
        if self.one_in(3) {
            let leaving = self.condition();
            self.mask(s_andn2_b64, EXEC, &[EXEC, leaving]);
            let op = self.pick(&[s_cbranch_execz, s_cbranch_scc0]);
            self.branch(op, after);
            self.nest(inner);
        }
        if counts_in_sgpr {
            self.scalar(s_add_u32, turn, &[turn, Int(1)]);
        } else {
            self.add(counter, Int(-1), counter);
        }
        self.vector(v_cmp_lt_i32, MASK_TEMP, &[turn, counter]);
        self.mask(s_and_b64, EXEC, &[EXEC, MASK_TEMP]);
        self.branch(s_cbranch_execnz, top);
        self.place(after);
        self.mask(s_mov_b64, EXEC, &[before]);
        if self.freedoms.scalar_leaks && self.rng.bool() {
            self.vector(v_xor_b32, source, &[turn, source]);
        }
    }

    /// A loop as compilers write it, with a mask of the lanes that are still in it or of those that have left.
    fn loop_with_breaks(&mut self, scope: &Scope, inner: &Scope) {
        let ([before, lanes], counter) = (saved(scope.depth), Vgpr(COUNTERS.start + scope.depth));
        let (top, after, source, keeps_leavers) = (self.label(), self.label(), self.any_vector(), self.rng.bool());
        self.mask(s_mov_b64, before, &[EXEC]);
        self.mask(s_mov_b64, lanes, &[if keeps_leavers { Int(0) } else { EXEC }]);
        self.vector(v_and_b32, counter, &[Int(3), source]);
        let steps = self.one_in(3).then(|| self.any_scalar());
        self.place(top);
        for breaks_left in (0..self.rng.u32(1..3)).rev() {
            self.nest(inner);
            let mut leaving = MASK_TEMP;
            if breaks_left > 0 {
                leaving = steps.map(|steps| self.step_or_leave(steps)).unwrap_or_else(|| self.condition());
            } else {
                self.add(counter, Int(-1), counter);
                self.vector(v_cmp_ge_i32, leaving, &[Int(0), counter]);
                // Whatever the body does to EXEC, a lane that is off here does not come back.
                if self.freedoms.sets_exec || self.freedoms.jumps {
                    self.mask(s_orn2_b64, leaving, &[leaving, EXEC]);
                }
            }
            if keeps_leavers {
                self.mask(s_or_b64, lanes, &[leaving, lanes]);
                self.mask(s_andn2_b64, EXEC, &[EXEC, lanes]);
                self.branch(s_cbranch_execz, after);
            } else {
                self.mask(s_andn2_b64, lanes, &[lanes, leaving]);
                self.branch(s_cbranch_scc0, after);
                self.mask(s_mov_b64, EXEC, &[lanes]);
            }
        }
        self.branch(s_branch, top);
        self.place(after);
        self.mask(s_mov_b64, EXEC, &[before]);
        if let Some(steps) = steps.filter(|_| !self.freedoms.scalar_leaks) {
            self.scalar(s_mov_b32, steps, &[Int(7)]);
        }
    }

    /// As LLVM has it: a scalar counts only if some lane goes on. Returns the lanes that leave, mostly the others.
    fn step_or_leave(&mut self, steps: Operand) -> Operand {
        let (after, staying) = (self.label(), self.condition());
        self.mask(s_and_saveexec_b64, SCALAR_TEMP, &[staying]);
        let skipped = self.pick(&[-1, -1, -1, 0]);
        self.mask(s_mov_b64, MASK_TEMP, &[Int(skipped)]);
        self.branch(s_cbranch_execz, after);
        self.scalar(s_add_u32, steps, &[steps, Int(1)]);
        self.compare(MASK_TEMP);
        if !self.one_in(4) {
            self.mask(s_orn2_b64, MASK_TEMP, &[MASK_TEMP, EXEC]);
        }
        self.place(after);
        self.mask(s_mov_b64, EXEC, &[SCALAR_TEMP]);
        self.mask(s_and_b64, MASK_TEMP, &[MASK_TEMP, EXEC]);
        MASK_TEMP
    }

    /// All waves go round equally often, so barriers stay allowed.
    fn counted_loop(&mut self, scope: &Scope) {
        let ([left, _], top, turns) = (saved(scope.depth), self.label(), self.rng.i8(1..3));
        self.scalar(s_mov_b32, left, &[Int(turns)]);
        self.place(top);
        self.nest(&Scope { depth: scope.depth + 1, ..scope.clone() });
        self.scalar(s_sub_u32, left, &[left, Int(1)]);
        self.branch(s_cbranch_scc0, top);
    }

    /// Each lane counts from its own start to a limit, with addresses in LDS that may or may not meet another lane's.
    fn strided_loop(&mut self, scope: &Scope) {
        let ([before, _], counter) = (saved(scope.depth), Vgpr(COUNTERS.start + scope.depth));
        let (top, after, value) = (self.label(), self.label(), self.any_vector());
        let (step, limit, distance) = (self.pick(&[4, 8, 16]), self.pick(&[8, 12, 16]), self.pick(&[4, 8, 15, 16]));
        self.mask(s_mov_b64, before, &[EXEC]);
        // Only the first wave takes part, so that there is no race.
        self.vector(v_mov_b32, counter, &[THREAD_ID]);
        self.vector(v_cmp_gt_u32, MASK_TEMP, &[Int(step), THREAD_ID]);
        self.mask(s_and_b64, EXEC, &[EXEC, MASK_TEMP]);
        self.place(top);
        self.vector(v_cmp_gt_u32, MASK_TEMP, &[Int(limit), counter]);
        self.mask(s_and_b64, EXEC, &[EXEC, MASK_TEMP]);
        self.branch(s_cbranch_execz, after);
        // A Gray code is not linear, and still gives each count an address of its own.
        let shift = self.pick(&[1, 2, 31, 31]);
        self.vector(v_lshrrev_b32, VECTOR_TEMP, &[Int(shift), counter]);
        self.vector(v_xor_b32, VECTOR_TEMP, &[VECTOR_TEMP, counter]);
        self.vector(v_lshlrev_b32, VECTOR_TEMP, &[Int(2), if shift == 31 { counter } else { VECTOR_TEMP }]);
        self.ds(ds_write_b32, NONE, &[VECTOR_TEMP, value], 4 * distance);
        self.ds(ds_read_b32, value, &[VECTOR_TEMP], 0);
        self.add(counter, Int(step), counter);
        self.branch(s_branch, top);
        self.place(after);
        self.mask(s_mov_b64, EXEC, &[before]);
    }

    /// The threads below a count that halves swap values with others about that far on, which may be among them.
    fn reduction(&mut self, scope: &Scope) {
        let ([before, count], own) = (saved(scope.depth), Vgpr(COUNTERS.start + scope.depth));
        let (top, after, [stored, loaded]) = (self.label(), self.label(), [(); 2].map(|()| self.any_vector()));
        let (first, test) = (self.pick(&[3, 10, 12]), self.pick(&[v_cmp_gt_u32, v_cmp_gt_i32, v_cmp_ge_u32]));
        let offsets = [(); 2].map(|()| self.pick(&[0, 0, 4, 8]));
        self.scalar(s_mov_b32, count, &[Int(first)]);
        self.place(top);
        self.vector(test, MASK_TEMP, &[count, THREAD_ID]);
        self.mask(s_and_saveexec_b64, before, &[MASK_TEMP]);
        self.branch(s_cbranch_execz, after);
        self.add(VECTOR_TEMP, count, THREAD_ID);
        self.vector(v_lshlrev_b32, VECTOR_TEMP, &[Int(2), VECTOR_TEMP]);
        self.vector(v_lshlrev_b32, own, &[Int(2), THREAD_ID]);
        self.ds(ds_write_b32, NONE, &[own, stored], offsets[0]);
        self.ds(ds_read_b32, loaded, &[VECTOR_TEMP], offsets[1]);
        self.place(after);
        self.mask(s_mov_b64, EXEC, &[before]);
        self.scalar(s_lshr_b32, count, &[count, Int(1)]);
        self.branch(s_cbranch_scc1, top);
    }

    /// Runs the body once for each value that the active lanes have.
    fn waterfall(&mut self, scope: &Scope, sealed: &Scope) {
        let ([before, left], key) = (saved(scope.depth), Vgpr(COUNTERS.start + scope.depth));
        let (top, source, value) = (self.label(), self.any_vector(), self.any_scalar());
        self.mask(s_mov_b64, before, &[EXEC]);
        self.vector(v_and_b32, key, &[Int(3), source]);
        self.place(top);
        self.vector(v_readfirstlane_b32, value, &[key]);
        self.vector(v_cmp_eq_u32, MASK_TEMP, &[value, key]);
        self.mask(s_and_saveexec_b64, left, &[MASK_TEMP]);
        self.nest(sealed);
        self.mask(s_xor_b64, EXEC, &[EXEC, left]);
        self.branch(s_cbranch_execnz, top);
        self.mask(s_mov_b64, EXEC, &[before]);
    }

    /// Blocks that jump to one another at random, which mostly makes loops with several entries.
    fn tangle(&mut self, inner: &Scope) {
        let labels = Vec::from_iter((0..self.rng.u32(2..5)).map(|_| self.label()));
        let entry = self.pick(&labels[1..]);
        self.jump_maybe(entry);
        for (position, &label) in labels.iter().enumerate() {
            self.place(label);
            self.nest(inner);
            let (target, after) = (self.rng.usize(..labels.len()), self.label());
            if target <= position {
                self.scalar(s_sub_i32, FUEL, &[FUEL, Int(1)]);
                self.scalar(s_cmp_lt_i32, NONE, &[FUEL, Int(0)]);
                self.branch(s_cbranch_scc1, after);
            }
            self.jump_maybe(labels[target]);
            self.place(after);
        }
    }

    /// Computes the address of a label further on.
    fn address_of(&mut self, target: Label) {
        self.scalar(s_getpc_b64, SCALAR_TEMP, &[]);
        self.node
            .push(Part::Distance(Inst::new(s_add_u32, SCALAR_TEMP, &[SCALAR_TEMP, Literal], Fields::Scalar), target));
        self.scalar(s_addc_u32, next(SCALAR_TEMP), &[next(SCALAR_TEMP), Int(0)]);
    }

    /// Calls a subroutine once or twice, and passes over it by a far jump.
    fn call(&mut self, scope: &Scope, inner: &Scope) {
        let ([back, _], subroutine, after) = (saved(scope.depth), self.label(), self.label());
        for _ in 0..self.rng.u32(1..3) {
            self.address_of(subroutine);
            self.scalar(s_swappc_b64, back, &[SCALAR_TEMP]);
        }
        self.address_of(after);
        self.scalar(s_setpc_b64, NONE, &[SCALAR_TEMP]);
        self.place(subroutine);
        self.nest(&Scope { exits: vec![crate::builder::END], ..inner.clone() });
        self.scalar(s_setpc_b64, NONE, &[back]);
        self.place(after);
    }
}
