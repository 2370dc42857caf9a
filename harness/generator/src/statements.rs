//! Statements without control flow. Only integer operations are used, so that every host must agree to the bit.

use emu_isa::Op::{self, *};
use emu_isa::Operand::{self, Int, Literal, Vgpr};
use emu_isa::{Dpp8, Dpp16, Fields, Form, Inst, Type, Vector, WaveSize};

use crate::builder::{Builder, Scope};
use crate::layout::*;

const NONE: Operand = Operand::None;

const VECTOR_OPS: &[Op] = &[
    v_mov_b32,
    v_not_b32,
    v_bfrev_b32,
    v_xor_b32,
    v_xor_b32,
    v_xor_b32,
    v_or_b32,
    v_and_b32,
    v_add_nc_u32,
    v_sub_nc_u32,
    v_min_u32,
    v_max_i32,
    v_lshrrev_b32,
    v_mul_lo_u32,
    v_mul_u32_u24,
    v_mad_u32_u24,
    v_mad_u32_u24,
    v_bfi_b32,
    v_alignbit_b32,
    v_bcnt_u32_b32,
    v_sad_u32,
    v_add3_u32,
    v_xad_u32,
];
const SCALAR_OPS: &[Op] = &[
    s_mov_b32,
    s_not_b32,
    s_brev_b32,
    s_add_u32,
    s_addc_u32,
    s_sub_i32,
    s_xor_b32,
    s_and_b32,
    s_or_b32,
    s_mul_i32,
    s_lshl_b32,
    s_lshr_b32,
    s_min_u32,
    s_cselect_b32,
    s_cmov_b32,
    s_bcnt1_i32_b32,
    s_ff1_i32_b32,
];
const MASK_OPS: &[Op] = &[
    s_mov_b64,
    s_not_b64,
    s_and_b64,
    s_or_b64,
    s_xor_b64,
    s_andn2_b64,
    s_orn2_b64,
    s_nand_b64,
    s_nor_b64,
    s_xnor_b64,
    s_cselect_b64,
    s_cmov_b64,
];

fn arity(op: Op) -> usize {
    op.signature().src.iter().filter(|&&kind| kind != Type::None).count()
}

impl Builder {
    /// Writes one statement, or nothing if the one drawn is not allowed here.
    pub fn simple(&mut self, scope: &Scope) {
        let free = self.freedoms;
        let writes_scalars = free.scalar_leaks || scope.depth == 0;
        match self.rng.u32(..30) {
            0..4 => self.vector_arithmetic(),
            4 => self.select(),
            5 | 6 => self.memory(),
            7..10 if writes_scalars => self.scalar_arithmetic(),
            10..13 if free.masks => self.mask_logic(),
            13..16 if free.masks_as_data => self.mask_as_number(),
            16 if free.lane_operations && free.sets_exec => self.wave_reduction(),
            16..21 if free.lane_operations => self.lane_operation(),
            21..23 if free.sets_exec && !scope.sealed => self.set_exec(),
            23..26 if free.lds => self.within_wave(),
            26..28 if free.barriers && scope.in_step => self.between_waves(),
            28 if self.one_in(3) => self.indexed_register(),
            29 if !scope.sealed && self.one_in(2) => self.few_lanes_count(),
            _ => {}
        }
    }

    fn vector_arithmetic(&mut self) {
        let (op, dst) = (self.pick_op(VECTOR_OPS), self.any_vector());
        let sources = [self.any_source(), self.vector_source(), self.vector_source()];
        self.vector(op, dst, &sources[..arity(op)]);
    }

    fn scalar_arithmetic(&mut self) {
        let (op, dst, literal) = (self.pick(SCALAR_OPS), self.any_scalar(), self.rng.u32(0x100..));
        let sources = [self.scalar_source(), if self.one_in(4) { Literal } else { self.scalar_source() }];
        if self.one_in(8) {
            self.scalar_with(s_and_b32, SCALAR_TEMP, &[sources[0], Literal], INPUT_BYTES - 4);
            return self.scalar_load(dst, SCALAR_TEMP, 0);
        }
        self.scalar_with(op, dst, &sources[..arity(op)], literal);
    }

    /// Compares so that half of the lanes pass, or very few, or none or all of some waves.
    pub fn compare(&mut self, dst: Operand) {
        let (a, b) = (self.any_source(), self.any_vector());
        let (op, sources) = match self.rng.u32(..4) {
            0 => (self.pick(&[v_cmp_lt_u32, v_cmp_ge_i32]), [a, b]),
            1 => (self.pick(&[v_cmp_lt_u32, v_cmp_gt_u32, v_cmp_eq_u32]), [Int(self.rng.i8(0..=64)), THREAD_ID]),
            _ => {
                let bits = self.pick(&[1, 3, 31, 63]);
                self.vector(v_and_b32, VECTOR_TEMP, &[Int(bits), b]);
                (self.pick(&[v_cmp_eq_u32, v_cmp_ne_u32]), [Int(1), VECTOR_TEMP])
            }
        };
        self.vector(op, dst, &sources);
    }

    /// A mask to act on: an old one if masks live on, or else a new one.
    pub fn condition(&mut self) -> Operand {
        if (self.freedoms.masks || self.freedoms.masks_as_data) && self.rng.bool() {
            return self.any_mask();
        }
        let mask = self.pick(&[VCC, MASK_TEMP]);
        self.compare(mask);
        mask
    }

    fn select(&mut self) {
        let sources = [self.vector_source(), self.vector_source(), self.condition()];
        let dst = self.any_vector();
        self.vector(v_cndmask_b32, dst, &sources);
    }

    fn mask_source(&mut self) -> Operand {
        if self.one_in(3) { self.pick(&[EXEC, EXEC, Int(0), Int(-1)]) } else { self.any_mask() }
    }

    fn mask_logic(&mut self) {
        let (dst, sources) = (self.any_mask(), [self.mask_source(), self.mask_source()]);
        match self.rng.u32(..8) {
            0 | 1 => self.compare(dst),
            6 | 7 => {
                // Assigns to the active lanes only, as compilers do for a boolean.
                let value = self.condition();
                self.mask(s_and_b64, MASK_TEMP, &[value, EXEC]);
                self.mask(s_andn2_b64, dst, &[dst, EXEC]);
                self.mask(s_or_b64, dst, &[dst, MASK_TEMP]);
            }
            2 => {
                let (sum, terms) = (self.any_vector(), [self.any_vector(), self.any_vector(), self.any_mask()]);
                let op = self.pick(&[v_add_co_u32, v_sub_co_u32, v_add_co_ci_u32]);
                self.vector_with(Inst { sdst: dst, ..Inst::new(op, sum, &terms[..arity(op)], Fields::Scalar) });
            }
            _ => {
                let op = self.pick(MASK_OPS);
                self.mask(op, dst, &sources[..arity(op)]);
            }
        }
    }

    fn mask_as_number(&mut self) {
        let (mask, other, scalar, vector) = (self.mask_source(), self.any_mask(), self.any_scalar(), self.any_vector());
        let amount = self.scalar_source();
        match self.rng.u32(..8) {
            0 => self.compare(other),
            7 => {
                self.vector(v_mov_b32, vector, &[mask]);
                let tested = self.any_vector();
                self.vector(v_cmp_eq_u32, other, &[Int(0), tested]);
            }
            1 => {
                let op = self.pick(&[s_bcnt1_i32_b64, s_bcnt0_i32_b64, s_ff1_i32_b64, s_flbit_i32_b64]);
                self.mask(op, scalar, &[mask]);
            }
            2 => {
                let op = self.pick(&[s_wqm_b64, s_brev_b64, s_quadmask_b64, s_lshl_b64, s_lshr_b64]);
                self.mask(op, other, &[mask, amount][..arity(op)]);
            }
            3 => {
                let op = self.pick(&[s_bfm_b64, s_bitset1_b64, s_bitset0_b64]);
                let offset = self.constant();
                self.mask(op, other, &[amount, offset][..arity(op)]);
            }
            4 => self.mask(s_bitcmp1_b64, NONE, &[mask, amount]),
            5 => self.count_below(vector, mask),
            _ => self.select(),
        }
    }

    fn lane_operation(&mut self) {
        let (dst, source, scalar) = (self.any_vector(), self.vector_source(), self.any_scalar());
        let lane = if self.rng.bool() { Int(self.rng.i8(0..self.lanes() as i8)) } else { self.any_scalar() };
        match self.rng.u32(..if self.is_rdna() { 10 } else { 5 }) {
            0 => self.vector(v_readfirstlane_b32, scalar, &[source]),
            1 => self.vector(v_readlane_b32, scalar, &[source, lane]),
            2 => {
                // GCN reads one scalar register at most.
                let value = if self.is_rdna() || matches!(lane, Int(_)) { scalar } else { self.constant() };
                self.vector(v_writelane_b32, dst, &[value, lane]);
            }
            3 => {
                let pattern = if self.rng.bool() { self.rng.u16(0x8000..0x8100) } else { self.rng.u16(..0x8000) };
                self.ds(ds_swizzle_b32, dst, &[source], pattern);
            }
            4 => self.first_lane_counts(dst),
            5 => {
                let address = self.any_vector();
                self.vector(v_lshlrev_b32, VECTOR_TEMP, &[Int(2), address]);
                let offset = 4 * self.rng.u16(..3);
                self.ds(ds_bpermute_b32, dst, &[VECTOR_TEMP, source], offset);
            }
            6 => {
                // No two lanes send to the same one.
                self.own_slot_or_partner();
                self.ds(ds_permute_b32, dst, &[VECTOR_TEMP, source], 0);
            }
            7 => {
                let op = self.pick(&[v_permlane16_b32, v_permlanex16_b32]);
                let fields = Vector { op_sel: self.rng.u8(..4), form: Form::Long, ..Vector::default() };
                self.push(Inst::new(op, dst, &[source, scalar, lane], Fields::Vector(fields)));
            }
            _ => self.data_parallel(dst, source),
        }
    }

    fn data_parallel(&mut self, dst: Operand, source: Operand) {
        let (count, quads) = (self.rng.u16(1..16), self.rng.u16(..0x100));
        let control = self.pick(&[
            quads,
            0x100 + count,
            0x110 + count,
            0x120 + count,
            0x140,
            0x141,
            0x150 + count,
            0x160 + count,
        ]);
        let [row_mask, bank_mask] = [(); 2].map(|()| if self.one_in(3) { self.rng.u8(..16) } else { 15 });
        let (bound_ctrl, fetch_inactive) = (self.rng.bool(), self.rng.bool());
        let form = if self.one_in(4) {
            Form::Dpp8(Dpp8 { selects: self.rng.u32(..1 << 24), fetch_inactive })
        } else {
            Form::Dpp16(Dpp16 { control, row_mask, bank_mask, bound_ctrl, fetch_inactive })
        };
        let (op, other) = (self.pick(&[v_mov_b32, v_add_nc_u32, v_xor_b32, v_min_u32]), self.any_vector());
        self.push(Inst::new(
            op,
            dst,
            &[source, other][..arity(op)],
            Fields::Vector(Vector { form, ..Vector::default() }),
        ));
    }

    /// The first active lane adds the number of active lanes to its own record, and each takes its share.
    fn first_lane_counts(&mut self, dst: Operand) {
        self.mask(s_bcnt1_i32_b64, SCALAR_TEMP, &[EXEC]);
        self.count_below(dst, EXEC);
        self.vector(v_mov_b32, VECTOR_TEMP, &[SCALAR_TEMP]);
        self.vector(v_cmp_eq_u32, MASK_TEMP, &[Int(0), dst]);
        self.mask(s_and_saveexec_b64, MASK_TEMP, &[MASK_TEMP]);
        self.buffer(buffer_atomic_add, VECTOR_TEMP, VECTOR_TEMP, OUTPUT, RECORD, 0);
        self.mask(s_mov_b64, EXEC, &[MASK_TEMP]);
        self.vector(v_readfirstlane_b32, SCALAR_TEMP, &[VECTOR_TEMP]);
        self.add(dst, SCALAR_TEMP, dst);
    }

    /// The same under a condition that one lane of a wave passes, or two.
    fn few_lanes_count(&mut self) {
        let (dst, shift, number) = (self.any_vector(), self.rng.i8(0..2), self.rng.i8(0..=64));
        self.vector(v_lshrrev_b32, VECTOR_TEMP, &[Int(shift), THREAD_ID]);
        self.vector(v_cmp_eq_u32, MASK_TEMP, &[Int(number), VECTOR_TEMP]);
        let [before, _] = saved(MAX_DEPTH);
        self.mask(s_and_saveexec_b64, before, &[MASK_TEMP]);
        self.first_lane_counts(dst);
        self.mask(s_mov_b64, EXEC, &[before]);
    }

    fn set_exec(&mut self) {
        let (mask, dst, value) = (self.condition(), self.any_mask(), self.any_vector());
        match self.rng.u32(..7) {
            0 => self.mask(s_mov_b64, EXEC, &[Int(-1)]),
            1 => self.mask(s_mov_b64, EXEC, &[LAUNCH_MASK]),
            2 => self.mask(s_wqm_b64, EXEC, &[EXEC]),
            3 => {
                let op = self.pick(&[s_or_b64, s_xor_b64, s_andn2_b64, s_orn2_b64]);
                self.mask(op, EXEC, &[EXEC, mask]);
            }
            4 => {
                let op =
                    self.pick_op(&[s_or_saveexec_b64, s_xor_saveexec_b64, s_orn2_saveexec_b64, s_andn1_wrexec_b64]);
                self.mask(op, dst, &[mask]);
            }
            5 if self.setting.wave == WaveSize::W64 => {
                let (half, source) = (self.pick(&[EXEC, next(EXEC)]), self.scalar_source());
                self.scalar(s_mov_b32, half, &[source]);
            }
            _ => self.vector(v_cmpx_lt_i32, if self.is_rdna() { NONE } else { dst }, &[Int(0), value]),
        }
    }

    fn memory(&mut self) {
        let (value, dword) = (self.any_vector(), self.rng.u16(..FREE_DWORDS));
        match self.rng.u32(..6) {
            0 | 1 => self.store(dword, value),
            2 => self.buffer(buffer_load_dword, value, NONE, OUTPUT, RECORD, 4 * dword),
            3 => {
                // Half of these addresses are out of range.
                let address = self.any_vector();
                self.vector_literal(v_and_b32, VECTOR_TEMP, 2 * INPUT_BYTES - 4, address);
                self.buffer(buffer_load_dword, value, NONE, INPUT, VECTOR_TEMP, 0);
            }
            4 => {
                let op = self.pick(&[buffer_atomic_add, buffer_atomic_swap, buffer_atomic_xor]);
                self.buffer(op, value, value, OUTPUT, RECORD, 4 * dword);
            }
            _ => {
                let (op, offset) =
                    self.pick(&[(buffer_atomic_add, 0), (buffer_atomic_xor, 4), (buffer_atomic_umax, 8)]);
                self.buffer(op, NONE, value, TOTALS, NONE, offset);
            }
        }
    }

    /// Puts into the temporary the address of a slot of this wave that no other lane gets.
    fn own_slot_or_partner(&mut self) {
        let flip = if self.rng.bool() { 0 } else { self.rng.i8(0..self.lanes() as i8) };
        self.vector(v_xor_b32, VECTOR_TEMP, &[Int(flip), THREAD_ID]);
        self.vector(v_lshlrev_b32, VECTOR_TEMP, &[Int(2), VECTOR_TEMP]);
    }

    /// The lanes of a wave run in step, so they share LDS without a barrier.
    fn within_wave(&mut self) {
        let (value, selector) = (self.any_vector(), self.any_vector());
        let op = self.pick(&[ds_write_b32, ds_write_b32, ds_add_rtn_u32, ds_read_b32, ds_read_b32, ds_add_u32]);
        if matches!(op, ds_write_b32 | ds_add_rtn_u32) {
            self.own_slot_or_partner();
        } else {
            self.vector(v_bfi_b32, VECTOR_TEMP, &[Int(self.lanes() as i8 - 1), selector, THREAD_ID]);
            self.vector(v_lshlrev_b32, VECTOR_TEMP, &[Int(2), VECTOR_TEMP]);
        }
        let dst = if op.signature().dst == Type::None { NONE } else { value };
        self.ds(op, dst, &[VECTOR_TEMP, value][..arity(op)], 0);
    }

    fn between_waves(&mut self) {
        let (value, selector, dst) = (self.any_vector(), self.any_vector(), self.any_vector());
        self.vector(v_lshlrev_b32, VECTOR_TEMP, &[Int(2), THREAD_ID]);
        self.barrier();
        self.ds(ds_write_b32, NONE, &[VECTOR_TEMP, value], EXCHANGE);
        self.barrier();
        self.vector(v_bfe_u32, VECTOR_TEMP, &[selector, Int(0), Int(8)]);
        self.vector_literal(v_mul_u32_u24, VECTOR_TEMP, self.setting.slots(), VECTOR_TEMP);
        self.vector(v_lshrrev_b32, VECTOR_TEMP, &[Int(8), VECTOR_TEMP]);
        self.vector(v_lshlrev_b32, VECTOR_TEMP, &[Int(2), VECTOR_TEMP]);
        self.ds(ds_read_b32, dst, &[VECTOR_TEMP], EXCHANGE);
    }

    fn indexed_register(&mut self) {
        let (index, other, first) = (self.any_scalar(), self.any_vector(), Vgpr(VECTORS.start));
        self.scalar(s_and_b32, M0, &[index, Int(3)]);
        if self.rng.bool() {
            self.vector(v_movrels_b32, other, &[first])
        } else {
            self.vector(v_movreld_b32, first, &[other])
        }
        self.scalar(s_mov_b32, M0, &[Int(-1)]);
    }
}
