//! Several waves in one invocation: they take turns, each running its own copy of the code up to the next barrier.

use emu_isa::Op;

use super::{Condition, Decoded, Next, Node, Steer};
use crate::error::{Result, past_limit, unsupported};
use crate::limits::BLOCKS;

/// Rewrites the graph for this many waves. A node that steers [`Steer::Wave`] starts each turn but the first.
pub fn take_turns(nodes: &mut Vec<Node>, insts: &[Decoded], waves: u32) -> Result {
    let mut code = Code { nodes: std::mem::take(nodes), insts };
    code.end_nodes_at_barriers();
    let (mut start, mut passed) = (0, Vec::new());
    loop {
        let barrier = code.next_barrier(start)?;
        if barrier.is_some_and(|barrier| passed.contains(&barrier)) {
            return Err(unsupported("a barrier in a loop, where waves take turns"));
        }
        let turn = code.reached(start);
        for wave in 0..waves {
            let is_last = barrier.is_none() && wave + 1 == waves;
            code.copy(&turn, (!is_last).then_some((wave + 1) % waves), nodes);
        }
        if nodes.len() > BLOCKS as usize {
            return Err(past_limit("blocks", BLOCKS));
        }
        let Some(barrier) = barrier else { return Ok(()) };
        passed.push(barrier);
        start = code.nodes[barrier as usize].next.targets()[0];
    }
}

struct Code<'a> {
    nodes: Vec<Node>,
    insts: &'a [Decoded],
}

impl Code<'_> {
    fn end_nodes_at_barriers(&mut self) {
        for first in 0..self.nodes.len() {
            let mut node = first;
            while let Some(at) =
                self.nodes[node].code.clone().find(|&at| self.insts[at as usize].inst.op == Op::s_barrier)
            {
                let (whole, rest) = (self.nodes[node].clone(), self.nodes.len());
                let (code, next) = (whole.code.start..at + 1, Next::Goto(rest as u32));
                self.nodes[node] = Node { steer: whole.steer, code, frame: whole.frame, ..Node::going(next) };
                self.nodes.push(Node { steer: None, code: at + 1..whole.code.end, ..whole });
                node = rest;
            }
        }
    }

    fn last(&self, node: u32) -> Option<&Decoded> {
        self.nodes[node as usize].code.clone().next_back().map(|at| &self.insts[at as usize])
    }

    fn is_barrier(&self, node: u32) -> bool {
        self.last(node).is_some_and(|last| last.inst.op == Op::s_barrier)
    }

    /// A jump whose target is not yet known ends a node in the same way.
    fn ends_wave(&self, node: u32) -> bool {
        let jumps = self.last(node).is_some_and(|last| matches!(last.inst.op, Op::s_setpc_b64 | Op::s_swappc_b64));
        self.nodes[node as usize].next == Next::End && !jumps
    }

    /// `start`, and then the nodes that it leads to without passing a barrier.
    fn reached(&self, start: u32) -> Vec<u32> {
        let (mut seen, mut found, mut pending) = (vec![false; self.nodes.len()], Vec::new(), vec![start]);
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut seen[node as usize], true) {
                found.push(node);
                pending.extend(self.nodes[node as usize].next.targets().iter().filter(|_| !self.is_barrier(node)));
            }
        }
        found
    }

    /// The barrier that every wave comes to next, unless they all end.
    fn next_barrier(&mut self, start: u32) -> Result<Option<u32>> {
        let (turn, place) = (self.reached(start), |last: &Decoded| (last.location.segment, last.location.at));
        let barriers = turn.iter().copied().filter(|&node| self.is_barrier(node));
        let Some(barrier) = barriers.min_by_key(|&node| self.last(node).map(place)) else { return Ok(None) };
        // LLVM has one lane of each wave meet a barrier, and skips that for an empty EXEC, which no wave has.
        let after = self.nodes[barrier as usize].next.targets()[0];
        for node in turn {
            if let Next::Branch(Condition::AnyExec, [any, none]) = self.nodes[node as usize].next
                && any == barrier
                && self.nodes[after as usize].next == Next::Goto(none)
            {
                self.nodes[node as usize].next = Next::Goto(any);
            }
        }
        if self.reached(start).into_iter().any(|node| node != barrier && self.is_barrier(node) || self.ends_wave(node))
        {
            return Err(unsupported("a barrier that a branch may skip, where waves take turns"));
        }
        Ok(Some(barrier))
    }

    /// Adds one turn to `copies`. It ends in that of the wave `following`, which must be added next.
    fn copy(&self, turn: &[u32], following: Option<u32>, copies: &mut Vec<Node>) {
        let mut numbers = vec![0; self.nodes.len()];
        turn.iter().zip(copies.len() as u32..).for_each(|(&node, number)| numbers[node as usize] = number);
        let handover = (copies.len() + turn.len()) as u32;
        for &node in turn {
            let copy = copies.push_mut(self.nodes[node as usize].clone());
            copy.next.targets_mut().iter_mut().for_each(|target| *target = numbers[*target as usize]);
            if following.is_some() && (self.is_barrier(node) || self.ends_wave(node)) {
                (copy.next, copy.is_short_ending) = (Next::Goto(handover), false);
            }
        }
        if let Some(wave) = following {
            copies.push(Node { steer: Some((Steer::Wave, wave)), ..Node::going(Next::Goto(handover + 1)) });
        }
    }
}
