//! What comes before and after the body: values for the registers that it reads, and stores of those that it leaves.

use std::collections::BTreeSet;

use emu_isa::Op::*;
use emu_isa::Operand::{self, Int, Sgpr, Vgpr};
use emu_isa::{Fields, WaveSize};

use crate::Program;
use crate::builder::{Builder, END};
use crate::layout::*;
use crate::tree::{Node, Part, flatten};

const NONE: Operand = Operand::None;

impl Builder {
    /// Looking at a scalar or a mask limits how a program can be translated, so only some are stored.
    pub fn results(&mut self) -> Vec<Node> {
        let mut registers = Vec::from_iter(VECTORS.map(|index| (Vgpr(index), false)));
        registers.extend(SCALARS.map(|index| (Sgpr(index), false)).filter(|_| self.rng.bool()));
        for mask in MASKS.step_by(2).map(Sgpr).chain([VCC]) {
            if self.freedoms.masks_as_data && self.rng.bool() {
                registers.extend([(mask, false), (next(mask), false)]);
            } else if self.freedoms.masks && self.rng.bool() {
                registers.push((mask, true));
            }
        }
        let store = |((register, as_mask), dword)| {
            self.statement(|builder| {
                match register {
                    Vgpr(_) => return builder.store(dword, register),
                    _ if as_mask => builder.vector(v_cndmask_b32, VECTOR_TEMP, &[Int(0), Int(1), register]),
                    _ => builder.vector(v_mov_b32, VECTOR_TEMP, &[register]),
                }
                builder.store(dword, VECTOR_TEMP);
            })
        };
        registers.into_iter().zip(FREE_DWORDS..).map(store).collect()
    }

    /// Defines only what `parts` mention, which keeps a shrunk program short.
    fn prologue(&mut self, parts: &[Part]) {
        let (mut vgprs, mut sgprs, mut uses_lds) = (BTreeSet::new(), BTreeSet::new(), false);
        for part in parts {
            let Part::Inst(inst) = part else { continue };
            uses_lds |= matches!(inst.fields, Fields::Ds(_));
            if matches!(inst.op, v_movrels_b32 | v_movreld_b32) {
                vgprs.extend(VECTORS);
            }
            for operand in inst.src.into_iter().chain([inst.dst, inst.sdst]) {
                match operand {
                    Vgpr(index) => vgprs.extend([index]),
                    Sgpr(index) => sgprs.extend([index]),
                    _ => {}
                }
            }
        }
        self.mask(s_mov_b64, LAUNCH_MASK, &[EXEC]);
        if self.setting.sees_absent_lanes() {
            self.vector(v_readfirstlane_b32, SCALAR_TEMP, &[THREAD_ID]);
            self.mask(s_mov_b64, EXEC, &[Int(-1)]);
            self.count_below(THREAD_ID, Int(-1));
            self.add(THREAD_ID, SCALAR_TEMP, THREAD_ID);
        }
        self.scalar_with(s_mul_i32, SCALAR_TEMP, &[GROUP_ID, Operand::Literal], self.setting.slots());
        self.add(RECORD, SCALAR_TEMP, THREAD_ID);
        self.vector(v_lshlrev_b32, VECTOR_TEMP, &[Int(2), RECORD]);
        self.vector(v_lshlrev_b32, RECORD, &[Int(RECORD_BYTES.ilog2() as i8), RECORD]);
        for index in VECTORS.filter(|index| vgprs.contains(index)) {
            self.buffer(buffer_load_dword, Vgpr(index), NONE, INPUT, VECTOR_TEMP, 260 * u16::from(index));
        }
        for index in COUNTERS.filter(|index| vgprs.contains(index)) {
            self.vector(v_mov_b32, Vgpr(index), &[Int(0)]);
        }
        for index in SCALARS.filter(|index| sgprs.contains(index)) {
            self.scalar_load(Sgpr(index), NONE, 4 * i64::from(index));
        }
        self.scalar(s_mov_b32, M0, &[Int(-1)]);
        if uses_lds && (self.freedoms.lds || self.freedoms.barriers) {
            self.vector(v_lshlrev_b32, VECTOR_TEMP, &[Int(2), THREAD_ID]);
            self.ds(ds_write_b32, NONE, &[VECTOR_TEMP, RECORD], 0);
            self.ds(ds_write_b32, NONE, &[VECTOR_TEMP, THREAD_ID], EXCHANGE);
        }
        if self.setting.sees_absent_lanes() {
            self.mask(s_mov_b64, EXEC, &[LAUNCH_MASK]);
        }
        let pairs = MASKS.step_by(2).filter(|&index| sgprs.contains(&index) || sgprs.contains(&(index + 1)));
        for (mask, bound) in pairs.map(|index| (Sgpr(index), (7 * index % 64) as i8)).chain([(VCC, 21), (MASK_TEMP, 5)])
        {
            self.vector(v_cmp_lt_u32, mask, &[Int(bound), THREAD_ID]);
            if self.setting.wave == WaveSize::W32 && self.freedoms.masks_as_data {
                self.scalar(s_mov_b32, next(mask), &[Int(bound)]);
            }
        }
        self.scalar(s_add_u32, FUEL, &[GROUP_ID, Int(6)]);
    }
}

impl Program {
    /// The whole program, flattened.
    pub(crate) fn parts(&self) -> Vec<Part> {
        let mut builder = Builder::new(self.setting, fastrand::Rng::with_seed(0));
        let rest = builder.statement(|builder| {
            builder.node.push(Part::Block(self.body.clone()));
            builder.place(END);
            builder.mask(s_mov_b64, EXEC, &[LAUNCH_MASK]);
            builder.node.push(Part::Block(self.results.clone()));
            builder.scalar(s_endpgm, NONE, &[]);
        });
        let rest = flatten(&[rest]);
        [builder.statement(|builder| builder.prologue(&rest)), rest].concat()
    }
}
