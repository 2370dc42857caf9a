//! Writes instructions into the statement being made, and draws their operands.

use emu_isa::Operand::{Int, Literal, Sgpr, Vgpr};
use emu_isa::{Buffer, Ds, Fields, Form, Inst, Op, Operand, Policy, ScalarMemory, Vector, WaveSize, encode};

use crate::layout::*;
use crate::tree::{Label, Node, Part};
use crate::{Freedoms, Setting};

/// Where the stores of the results begin.
pub const END: Label = Label(0);

/// What surrounds a statement.
#[derive(Clone)]
pub struct Scope {
    pub depth: u8,
    /// Every wave that has not ended gets here equally often, so a barrier is allowed.
    pub in_step: bool,
    /// The surrounding construct needs EXEC, and the program counter, to come through unchanged.
    pub sealed: bool,
    /// Labels further on to which it may jump.
    pub exits: Vec<Label>,
}

impl Scope {
    pub fn top() -> Self {
        Self { depth: 0, in_step: true, sealed: false, exits: vec![END] }
    }

    /// Inside a construct that waves may go through differently.
    pub fn inner(&self, exit: Label) -> Self {
        Self { depth: self.depth + 1, in_step: false, sealed: false, exits: [&self.exits[..], &[exit]].concat() }
    }
}

pub struct Builder {
    pub setting: Setting,
    pub freedoms: Freedoms,
    pub rng: fastrand::Rng,
    /// How many more statements to make.
    pub budget: i32,
    pub node: Node,
    labels: u32,
}

impl Builder {
    pub fn new(setting: Setting, mut rng: fastrand::Rng) -> Self {
        Self {
            setting,
            freedoms: setting.freedoms,
            budget: rng.i32(4..48).min(rng.i32(4..64)),
            rng,
            node: Vec::new(),
            labels: END.0,
        }
    }

    /// The statement that `write` makes.
    pub fn statement(&mut self, write: impl FnOnce(&mut Self)) -> Node {
        let outer = std::mem::take(&mut self.node);
        write(self);
        std::mem::replace(&mut self.node, outer)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// One of the operations that the instruction set has.
    pub fn pick_op(&mut self, choices: &[Op]) -> Op {
        let known = Vec::from_iter(choices.iter().copied().filter(|op| op.exists_in(self.setting.isa)));
        self.pick(&known)
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    pub fn is_rdna(&self) -> bool {
        self.setting.isa.is_rdna()
    }

    pub fn lanes(&self) -> u32 {
        self.setting.wave.lanes()
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    pub fn place(&mut self, label: Label) {
        self.node.push(Part::Label(label));
    }

    pub fn push(&mut self, inst: Inst) {
        self.node.push(Part::Inst(inst));
    }

    pub fn branch(&mut self, op: Op, target: Label) {
        self.node.push(Part::Branch(Inst::new(op, Operand::None, &[], Fields::Scalar), target));
    }

    pub fn scalar(&mut self, op: Op, dst: Operand, sources: &[Operand]) {
        self.scalar_with(op, dst, sources, 0);
    }

    pub fn scalar_with(&mut self, op: Op, dst: Operand, sources: &[Operand], literal: u32) {
        self.push(Inst { literal, ..Inst::new(op, dst, sources, Fields::Scalar) });
    }

    /// A scalar operation on whole masks, given in its 64-bit form.
    pub fn mask(&mut self, wide: Op, dst: Operand, sources: &[Operand]) {
        let name = wide.name().replace("b64", "b32");
        let narrow = Op::ALL.into_iter().find(|op| op.name() == name).filter(|_| self.setting.wave == WaveSize::W32);
        self.scalar(narrow.unwrap_or(wide), dst, sources);
    }

    pub fn vector(&mut self, op: Op, dst: Operand, sources: &[Operand]) {
        self.vector_with(Inst::new(op, dst, sources, Fields::Scalar));
    }

    /// In the short form if the operands fit it.
    pub fn vector_with(&mut self, inst: Inst) {
        let [short, long] = [Form::Short, Form::Long]
            .map(|form| Inst { fields: Fields::Vector(Vector { form, ..Vector::default() }), ..inst });
        self.push(if encode(self.setting.isa, self.setting.wave, &short).is_ok() { short } else { long });
    }

    /// `dst = op(literal, source)`.
    pub fn vector_literal(&mut self, op: Op, dst: Operand, literal: u32, source: Operand) {
        self.vector_with(Inst { literal, ..Inst::new(op, dst, &[Literal, source], Fields::Scalar) });
    }

    /// An addition that leaves VCC alone.
    pub fn add(&mut self, dst: Operand, a: Operand, b: Operand) {
        let (op, sdst) = if self.is_rdna() { (Op::v_add_nc_u32, Operand::None) } else { (Op::v_add_co_u32, MASK_TEMP) };
        self.vector_with(Inst { sdst, ..Inst::new(op, dst, &[a, b], Fields::Scalar) });
    }

    /// Leaves each lane's number in `dst`, or with a `mask` the number of its bits below the lane.
    pub fn count_below(&mut self, dst: Operand, mask: Operand) {
        self.vector(Op::v_mbcnt_lo_u32_b32, dst, &[mask, Int(0)]);
        if self.setting.wave == WaveSize::W64 {
            self.vector(Op::v_mbcnt_hi_u32_b32, dst, &[next(mask), dst]);
        }
    }

    fn wait(&mut self) {
        self.scalar(Op::s_waitcnt, Operand::None, &[]);
    }

    /// An access at `address + offset`. An atomic with a destination returns the old value.
    pub fn buffer(&mut self, op: Op, dst: Operand, data: Operand, descriptor: Operand, address: Operand, offset: u16) {
        let policy = Policy { glc: dst != Operand::None && descriptor != INPUT, ..Policy::default() };
        let offen = address != Operand::None;
        let fields = Buffer { offset, idxen: false, offen, addr64: false, lds: false, tfe: false, format: 0, policy };
        self.push(Inst::new(op, dst, &[address, descriptor, Int(0), data], Fields::Buffer(fields)));
        self.wait();
    }

    /// Stores a dword of the thread's record.
    pub fn store(&mut self, dword: u16, data: Operand) {
        self.buffer(Op::buffer_store_dword, Operand::None, data, OUTPUT, RECORD, 4 * dword);
    }

    pub fn scalar_load(&mut self, dst: Operand, register: Operand, offset: i64) {
        let fields = Fields::ScalarMemory(ScalarMemory { offset, policy: Policy::default() });
        self.push(Inst::new(Op::s_buffer_load_dword, dst, &[INPUT, register], fields));
        self.wait();
    }

    pub fn ds(&mut self, op: Op, dst: Operand, sources: &[Operand], offset: u16) {
        self.push(Inst::new(op, dst, sources, Fields::Ds(Ds { offset, gds: false })));
        self.wait();
    }

    pub fn barrier(&mut self) {
        self.scalar(Op::s_barrier, Operand::None, &[]);
    }

    pub fn any_vector(&mut self) -> Operand {
        Vgpr(self.rng.u8(VECTORS))
    }

    /// A mask that lives on between statements.
    pub fn any_mask(&mut self) -> Operand {
        if self.one_in(4) { VCC } else { Sgpr(self.rng.u8(MASKS) & !1) }
    }

    /// A scalar register that may be written.
    pub fn any_scalar(&mut self) -> Operand {
        if self.freedoms.masks_as_data && self.one_in(3) {
            let mask = self.any_mask();
            return self.pick(&[mask, next(mask)]);
        }
        Sgpr(self.rng.u8(SCALARS))
    }

    pub fn constant(&mut self) -> Operand {
        Int(if self.rng.bool() { self.rng.i8(-1..4) } else { self.rng.i8(-16..=64) })
    }

    pub fn scalar_source(&mut self) -> Operand {
        match self.rng.u32(..12) {
            0..3 => self.constant(),
            3 if self.freedoms.masks_as_data && self.setting.wave == WaveSize::W64 => self.pick(&[EXEC, next(EXEC)]),
            3 if self.freedoms.masks_as_data => EXEC,
            4 if self.freedoms.masks_as_data => self.pick(&[Operand::Scc, Operand::Vccz, Operand::Execz]),
            _ => self.any_scalar(),
        }
    }

    pub fn vector_source(&mut self) -> Operand {
        if self.one_in(10) { THREAD_ID } else { self.any_vector() }
    }

    /// An instruction reads at most one of these, as the hardware asks.
    pub fn any_source(&mut self) -> Operand {
        if self.rng.bool() { self.scalar_source() } else { self.vector_source() }
    }
}
