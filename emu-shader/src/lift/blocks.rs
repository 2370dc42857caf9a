//! Lifts the structured nodes in order, carrying the register file along their edges. That is all SSA needs.

use std::ops::Range;

use emu_isa::{Operand, sreg};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::written::RegSet;
use super::{Lifter, Reg};
use crate::error::{Result, past_limit};
use crate::flow::{Condition, Next, Node, Steer};
use crate::ir::{Block, Builder, Dominators, Exit, Merge, Op, Projection, Value};
use crate::limits::VALUES;
use crate::passes::remove_needless_phis;
use crate::stage::{Abi, Shape};

const NO_EDGE: u32 = u32::MAX;

/// The register file on an edge that has been lifted, to a block that has not.
struct Edge {
    from: Block,
    registers: Vec<Value>,
    earlier: u32,
}

#[derive(Default)]
pub(super) struct Walk {
    edges: Vec<Edge>,
    last_edge: Vec<u32>,
    pub spare: Vec<Vec<Value>>,
    /// What each loop seems to write, by header.
    written: Vec<(Block, RegSet)>,
    /// What loops turned out to write as well, without naming it.
    pub also_written: RegSet,
    /// The register file at the header of each open loop.
    headers: Vec<(Block, Vec<Value>)>,
    /// The headers, in order, of the loops that an emptied quad may never leave.
    traps: Vec<Block>,
    phis: Vec<(Value, Reg)>,
    /// By header: the scalar registers, and the lanes of vector registers, that its loop leaves as it found them.
    pub unchanged: FxHashSet<(Block, Reg, Option<u32>)>,
    pub missed_write: bool,
}

impl Lifter<'_, '_> {
    fn launch(&mut self, abi: &mut dyn Abi) -> Result {
        self.registers.clear();
        let mode = self.initial_mode();
        let steering = [Steer::Jump, Steer::Entry, Steer::Path].map(|steer| (Reg::steer(steer), Value::ZERO));
        let flags =
            [(Reg::SCC, Value::FALSE), (Reg::VSKIP, Value::FALSE), (Reg::MODE, mode), (Reg::sgpr(127), Value::ZERO)];
        steering.into_iter().chain(flags).for_each(|(register, value)| self.set(register, value));
        self.bases[0] = Some(self.program_address());
        let (index, count) = match self.shape {
            Shape::Workgroup(size) => {
                (Op::ThreadIndex, size.iter().fold(1u32, |threads, &size| threads.saturating_mul(size)))
            }
            Shape::Quad => (Op::LaneId, 4),
            Shape::Single => (Op::LaneId, 1),
            Shape::Serial(lanes) => (Op::LaneId, lanes),
        };
        let index = self.b.op(if count <= self.b.lanes { Op::LaneId } else { index }, &[]);
        let present = if count % self.b.lanes == 0 { Value::TRUE } else { self.b.ult(index, count) };
        self.b.set_launch(present, present);
        self.set_exec(present);
        abi.launch(self)
    }

    /// Sets one wave's registers aside, and takes up or launches another. Each turn dominates all later ones.
    fn hand_over(&mut self, wave: u32, abi: &mut dyn Abi) -> Result {
        self.waiting.resize(abi.turns() as usize, Vec::new());
        self.waiting[self.turn as usize] = std::mem::take(&mut self.registers);
        (self.turn, self.registers) = (wave, std::mem::take(&mut self.waiting[wave as usize]));
        if self.registers.is_empty() {
            self.launch(abi)?;
        }
        self.update_active();
        Ok(())
    }

    fn code(&mut self, node: &Node, nodes: &[Node], abi: &mut dyn Abi) -> Result {
        if let Some((Steer::Wave, wave)) = node.steer {
            self.hand_over(wave, abi)?;
        } else if let Some((steer, number)) = node.steer {
            let value = self.b.constant(number);
            self.set(Reg::steer(steer), value);
        }
        (self.frame, self.code_end) = (node.frame, node.code.end);
        let tail = self.tail_of(node, nodes);
        self.instructions(node.code.start..tail, abi)?;
        if self.ended {
            return Ok(());
        } else if self.shared.is_empty() {
            self.writes_whole = self.active;
        }
        self.instructions(tail..node.code.end, abi)
    }

    #[inline(never)]
    fn instructions(&mut self, indices: Range<u32>, abi: &mut dyn Abi) -> Result {
        for index in indices {
            let decoded = &self.discovery.insts[index as usize];
            (self.inst, self.location, self.b.origin) = (decoded.inst, decoded.location, index);
            match self.instruction(abi) {
                Err(_) if self.deferred == Some(index) => self.write_unknown(),
                outcome => outcome?,
            }
            if self.ended {
                break;
            }
            if self.b.value_count() > VALUES as usize {
                return Err(past_limit("values", VALUES));
            }
        }
        Ok(())
    }

    /// Stands in for an instruction that waits for the next round.
    fn write_unknown(&mut self) {
        for index in 0..self.inst.widths(self.isa, self.program.wave).dst {
            let unknown = self.b.loop_phi(Value::UNDEF, false);
            self.b.args_mut(unknown)[1] = Value::ZERO;
            self.write(self.inst.dst, index.into(), unknown);
        }
    }

    fn condition(&mut self, condition: Condition, may_trap: bool) -> Value {
        let mask = match condition {
            Condition::Scc => return self.get(Reg::SCC),
            Condition::Equals(steer, number) => return self.b.eq(self.get(Reg::steer(steer)), number),
            Condition::AnyVcc => self.read_mask(Operand::Sgpr(sreg::VCC_LO)),
            Condition::AnyExec => self.exec(),
        };
        if may_trap
            && condition == Condition::AnyVcc
            && let Some(uniform) = self.uniform_beside_exec(mask)
        {
            return uniform;
        }
        self.b.any(mask)
    }
}

impl Walk {
    pub fn run(&mut self, lifter: &mut Lifter<'_, '_>, nodes: &[Node], abi: &mut dyn Abi) -> Result {
        self.spare.extend(self.edges.drain(..).map(|edge| edge.registers).filter(|spare| spare.capacity() != 0));
        self.spare.extend(self.headers.drain(..).map(|(_, registers)| registers));
        self.last_edge.clear();
        self.last_edge.resize(nodes.len(), NO_EDGE);
        self.phis.clear();
        self.traps.clear();
        self.missed_write = false;
        self.find_written(lifter, nodes);
        lifter.launch(abi)?;
        for (block, node) in (0..).map(Block).zip(nodes) {
            if block != Block::ENTRY && !self.enter(lifter, block, node) {
                continue;
            }
            if matches!(node.merge, Merge::Loop(_)) && lifter.may_trap_empty_quad(nodes, block) {
                self.traps.push(block);
            }
            let found_before = std::mem::take(&mut lifter.found_code);
            lifter.code(node, nodes, abi).inspect_err(|_| lifter.found_code |= found_before)?;
            let exit = match node.next {
                _ if std::mem::take(&mut lifter.ended) || lifter.found_code && !node.steps_over_call => Exit::Return,
                Next::End => abi.end(lifter).map(|()| Exit::Return)?,
                Next::Goto(target) => Exit::Goto(Block(target)),
                Next::Branch(condition, targets) => match lifter.condition(condition, self.may_trap()) {
                    Value::TRUE => Exit::Goto(Block(targets[0])),
                    Value::FALSE | Value::UNDEF => Exit::Goto(Block(targets[1])),
                    condition => Exit::Branch(condition, targets.map(Block)),
                },
                Next::Invalid(fault) => {
                    let (location, fault) = lifter.discovery.faults[fault as usize].clone();
                    lifter.location = if location.at == u32::MAX { lifter.location } else { location };
                    lifter.found_code = found_before;
                    return Err(fault);
                }
            };
            lifter.found_code |= found_before;
            let folded = matches!((node.merge, exit), (Merge::If(_), Exit::Goto(_) | Exit::Return));
            let origin = lifter.b.origin;
            let data = &mut lifter.b[block];
            (data.exit, data.merge, data.origin) = (exit, if folded { Merge::None } else { node.merge }, origin);
            self.leave(lifter, block, exit);
        }
        lifter.b.finish_projections();
        Ok(())
    }

    fn may_trap(&self) -> bool {
        self.headers.last().is_some_and(|(header, _)| self.traps.binary_search(header).is_ok())
    }

    fn find_written(&mut self, lifter: &Lifter<'_, '_>, nodes: &[Node]) {
        self.written.clear();
        let mut open: SmallVec<[(Block, usize); 8]> = SmallVec::new();
        for (block, node) in (0..).map(Block).zip(nodes) {
            if let Some(&(end, inner)) = open.last()
                && end == block
            {
                open.pop();
                let written = self.written[inner].1;
                open.last().inspect(|&&(_, outer)| self.written[outer].1.add(&written));
            }
            if let Merge::Loop(end) = node.merge {
                open.push((end, self.written.len()));
                self.written.push((block, self.also_written));
            } else if let Some(&(_, inner)) = open.last() {
                lifter.named_results(node, &mut self.written[inner].1);
            }
        }
    }

    fn copy(&mut self, registers: &[Value]) -> Vec<Value> {
        let mut copy = self.spare.pop().unwrap_or_default();
        copy.clear();
        copy.extend_from_slice(registers);
        copy
    }

    fn leave(&mut self, lifter: &mut Lifter<'_, '_>, from: Block, exit: Exit) {
        let mut targets = exit.targets().iter().peekable();
        while let Some(&target) = targets.next() {
            if target < from {
                return self.close_loop(lifter, target);
            }
            let registers = match targets.peek() {
                Some(_) => self.copy(&lifter.registers),
                None => std::mem::take(&mut lifter.registers),
            };
            let earlier = std::mem::replace(&mut self.last_edge[target.index()], self.edges.len() as u32);
            self.edges.push(Edge { from, registers, earlier });
        }
    }

    /// Makes the register file at the start of a block. Says whether anything leads there.
    fn enter(&mut self, lifter: &mut Lifter<'_, '_>, block: Block, node: &Node) -> bool {
        let mut incoming: SmallVec<[(Block, Vec<Value>); 4]> = SmallVec::new();
        let mut next = self.last_edge[block.index()];
        while let Some(edge) = self.edges.get_mut(next as usize) {
            incoming.push((edge.from, std::mem::take(&mut edge.registers)));
            next = edge.earlier;
        }
        let sources = incoming.iter().map(|(from, _)| *from);
        let Some(dominator) = sources.clone().reduce(|one, other| Dominators::common(lifter.b, one, other)) else {
            return false;
        };
        let back = if let Merge::Loop(end) = node.merge { Some(Block(end.0 - 1)) } else { None };
        lifter.b.set_predecessors(block, sources.chain(back));
        lifter.b[block].dominator = dominator;
        lifter.b.move_to(block);
        if incoming.len() > 1 {
            join(lifter.b, &mut incoming);
        }
        std::mem::swap(&mut lifter.registers, &mut incoming[0].1);
        self.spare.extend(incoming.into_iter().map(|(_, spare)| spare).filter(|spare| spare.capacity() != 0));
        if back.is_some() {
            lifter.b[block].merge = node.merge;
            self.open_loop(lifter, block);
        }
        lifter.in_loop = !self.headers.is_empty();
        lifter.update_active();
        true
    }

    fn open_loop(&mut self, lifter: &mut Lifter<'_, '_>, header: Block) {
        let written = self.written[self.written.partition_point(|&(block, _)| block < header)].1;
        for register in written.iter().filter(|register| usize::from(register.0) < Reg::COUNT) {
            let entry = lifter.get(register);
            if !self.unchanged.is_empty() && self.unchanged.contains(&(header, register, None)) {
                continue;
            }
            let phi = lifter.b.loop_phi(entry, register.is_scalar());
            lifter.b[phi].imm = register.0.into();
            lifter.set(register, phi);
            self.phis.push((phi, register));
            for lane in (0..64).take_while(|_| !self.unchanged.is_empty() && !register.is_scalar()) {
                if self.unchanged.contains(&(header, register, Some(lane))) {
                    let number = lifter.b.constant(lane);
                    let spilled = lifter.b.op(Op::ReadLane, &[entry, number]);
                    lifter.b.assume(Projection::Lane(phi, lane), spilled);
                }
            }
        }
        let registers = self.copy(&lifter.registers);
        self.headers.push((header, registers));
    }

    fn close_loop(&mut self, lifter: &mut Lifter<'_, '_>, header: Block) {
        // Loops above this one never came round.
        let mut at_header = Vec::new();
        while let Some((block, registers)) = self.headers.pop_if(|(block, _)| *block >= header) {
            if block == header { at_header = registers } else { self.spare.push(registers) }
        }
        at_header.resize(lifter.registers.len().max(at_header.len()), Value::UNDEF);
        for (register, (&before, &now)) in (0..).map(Reg).zip(at_header.iter().zip(&lifter.registers)) {
            if before == now {
                continue;
            } else if lifter.b[before].op == Op::Phi
                && lifter.b[before].block == header
                && lifter.b[before].imm == register.0.into()
            {
                lifter.b.args_mut(before)[1] = now;
            } else if !self.unchanged.contains(&(header, register, None)) {
                self.also_written.insert(register);
                self.missed_write = true;
            }
        }
        self.spare.push(at_header);
    }

    fn register_of(&self, phi: Value) -> Option<Reg> {
        self.phis.binary_search_by_key(&phi, |&(phi, _)| phi).ok().map(|index| self.phis[index].1)
    }

    /// Says whether anything new was learnt.
    pub fn learn_unchanged(&mut self, b: &mut Builder) -> bool {
        let scalars = self.phis.iter().filter(|(_, register)| register.is_scalar());
        let mut candidates: Vec<_> = scalars.map(|&(phi, register)| (phi, (b[phi].block, register, None))).collect();
        for (projection, value) in b.projections() {
            if let Projection::Lane(phi, lane) = projection
                && let Some(register) = self.register_of(phi)
            {
                candidates.push((value, (b[phi].block, register, Some(lane))));
            }
        }
        remove_needless_phis(b);
        let before = self.unchanged.len();
        self.unchanged.extend(candidates.into_iter().filter(|&(phi, _)| b[phi].op == Op::Alias).map(|(_, key)| key));
        self.unchanged.len() > before
    }
}

/// Leaves in the first register file a phi wherever they differ.
fn join(b: &mut Builder, incoming: &mut [(Block, Vec<Value>)]) {
    const STRIDE: usize = 8;
    let len = incoming.iter().map(|(_, registers)| registers.len()).max().unwrap_or(0);
    incoming.iter_mut().for_each(|(_, registers)| registers.resize(len, Value::UNDEF));
    let Some(((_, first), others)) = incoming.split_first_mut() else { return };
    if let [(_, second)] = others {
        let chunks = first.as_chunks_mut::<STRIDE>().0.iter_mut().zip(second.as_chunks::<STRIDE>().0);
        for (values, others) in chunks.filter(|(values, others)| values.map(|it| it.0) != others.map(|it| it.0)) {
            let mut differing = (0..STRIDE).fold(0u32, |bits, at| bits | u32::from(values[at] != others[at]) << at);
            while differing != 0 {
                let at = differing.trailing_zeros() as usize % STRIDE;
                values[at] = b.phi(&[values[at], others[at]]);
                differing &= differing - 1;
            }
        }
        return;
    }
    let mut args: SmallVec<[Value; 4]> = SmallVec::new();
    for (chunk, values) in first.as_chunks_mut::<STRIDE>().0.iter_mut().enumerate() {
        if others.iter().all(|(_, other)| other.as_chunks::<STRIDE>().0[chunk] == *values) {
            continue;
        }
        for (index, value) in (chunk * STRIDE..).zip(values) {
            if others.iter().any(|(_, other)| other[index] != *value) {
                args.clear();
                args.push(*value);
                others.iter().for_each(|(_, other)| args.push(other[index]));
                *value = b.phi(&args);
            }
        }
    }
}
