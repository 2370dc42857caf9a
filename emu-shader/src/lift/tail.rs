//! The last instructions of a wave, after which nothing looks at the lanes that are off. Their writes need no mask.

use emu_isa::{Family, Fields, Form, Inst, Op, Operand, sreg};

use super::Lifter;
use super::masks::writes_exec;
use crate::flow::{Next, Node};

/// How many blocks, of at most as many instructions, are followed to the end of the wave.
const REACH: usize = 4;

/// Whether an instruction neither switches lanes on nor reads those that are off.
#[inline]
fn keeps_to_its_lanes(inst: &Inst) -> bool {
    let names_exec = |operand| matches!(operand, Operand::Sgpr(sreg::EXEC_LO | sreg::EXEC_HI));
    let is_local = match inst.fields {
        Fields::Vector(vector) => {
            use Op::*;
            let crosses =
                matches!(inst.op, v_readlane_b32 | v_readfirstlane_b32 | v_permlane16_b32 | v_permlanex16_b32);
            let sets_exec = inst.op.family() == Family::Vopc && writes_exec(inst.op);
            matches!(vector.form, Form::Short | Form::Long) && !crosses && !sets_exec
        }
        Fields::Scalar => inst.op.family() == Family::Sopp || !writes_exec(inst.op) && !is_indirect(inst.op),
        Fields::Image(_) | Fields::Ds(_) => false,
        _ => true,
    };
    is_local && !names_exec(inst.dst) && !names_exec(inst.sdst)
}

fn is_indirect(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        s_setvskip | s_movreld_b32 | s_movreld_b64 | s_movrelsd_2_b32 | s_setpc_b64 | s_swappc_b64 | s_call_b64
    )
}

impl Lifter<'_, '_> {
    /// The first of a node's instructions that are the wave's last in this sense, or the end of its code.
    pub(super) fn tail_of(&self, node: &Node, nodes: &[Node]) -> u32 {
        let code = |node: &Node| self.discovery.insts[node.code.start as usize..node.code.end as usize].iter();
        let mut last = node;
        for _ in 0..REACH {
            let Next::Goto(next) = last.next else { break };
            let next = &nodes[next as usize];
            if next.steer.is_some() || next.code.len() > REACH || !code(next).all(|it| keeps_to_its_lanes(&it.inst)) {
                break;
            }
            last = next;
        }
        let kept = code(node).rev().take_while(|it| last.next == Next::End && keeps_to_its_lanes(&it.inst));
        node.code.end - kept.count() as u32
    }
}
