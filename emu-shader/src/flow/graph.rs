//! Puts the nodes in order, finds their dominators and loops, and gives each irreducible loop a single entry.

use super::{Condition, Next, Node, Steer};
use crate::error::{Result, past_limit};
use crate::ir::common_dominator;
use crate::limits::IRREDUCIBLE_LOOPS;

pub const NONE: u32 = u32::MAX;

/// A reducible graph in reverse postorder: an edge to the same or an earlier node goes to a loop's header.
#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub dominator: Vec<u32>,
    /// The header of the innermost loop that holds a node. A header holds itself.
    pub innermost: Vec<u32>,
    /// For a header, that of the loop around its own.
    pub outer: Vec<u32>,
    first_edge: Vec<u32>,
    sources: Vec<u32>,
    number: Vec<u32>,
    postorder: Vec<u32>,
    stack: Vec<(u32, usize)>,
}

fn fill(vector: &mut Vec<u32>, len: usize, value: u32) {
    vector.clear();
    vector.resize(len, value);
}

impl Graph {
    /// Takes the nodes, leaving junk in their place.
    pub fn build(&mut self, nodes: &mut Vec<Node>) -> Result {
        copy_short_endings(nodes);
        for _ in 0..=IRREDUCIBLE_LOOPS {
            self.sort(nodes);
            self.find_dominators(false);
            if self.irreducible_edge().is_none() {
                self.find_loops();
                return Ok(());
            }
            while self.find_dominators(true) {}
            if let Some((from, to)) = self.irreducible_edge() {
                self.add_single_entry(to, self.common_dominator(from, to));
            }
            std::mem::swap(nodes, &mut self.nodes);
        }
        Err(past_limit("irreducible loops", IRREDUCIBLE_LOOPS))
    }

    pub fn predecessors(&self, node: u32) -> &[u32] {
        &self.sources[self.first_edge[node as usize] as usize..self.first_edge[node as usize + 1] as usize]
    }

    pub fn is_header(&self, node: u32) -> bool {
        self.innermost[node as usize] == node
    }

    /// The loops that hold `from` but not `to`, from the inside out.
    pub fn loops_left(&self, from: u32, to: u32) -> impl Iterator<Item = u32> {
        let known = |header: u32| (header != NONE).then_some(header);
        let mut around_target = self.innermost[to as usize];
        let around =
            std::iter::successors(known(self.innermost[from as usize]), move |&h| known(self.outer[h as usize]));
        around.take_while(move |&header| {
            while around_target != NONE && around_target > header {
                around_target = self.outer[around_target as usize];
            }
            around_target != header
        })
    }

    fn sort(&mut self, nodes: &[Node]) {
        fill(&mut self.number, nodes.len(), NONE);
        self.postorder.clear();
        self.number[0] = 0;
        self.stack.push((0, 0));
        while let Some((node, seen)) = self.stack.pop() {
            let Some(&target) = nodes[node as usize].next.targets().iter().rev().nth(seen) else {
                self.postorder.push(node);
                continue;
            };
            self.stack.push((node, seen + 1));
            if std::mem::replace(&mut self.number[target as usize], 0) == NONE {
                self.stack.push((target, 0));
            }
        }
        self.nodes.clear();
        for &node in self.postorder.iter().rev() {
            self.number[node as usize] = self.nodes.len() as u32;
            self.nodes.push(nodes[node as usize].clone());
        }
        fill(&mut self.first_edge, self.nodes.len() + 1, 0);
        for target in self.nodes.iter_mut().flat_map(|node| node.next.targets_mut()) {
            *target = self.number[*target as usize];
            self.first_edge[*target as usize] += 1;
        }
        let edges = self.first_edge.iter_mut().fold(0, |sum, count| {
            *count += sum;
            *count
        });
        fill(&mut self.sources, edges as usize, 0);
        for (source, node) in self.nodes.iter().enumerate().rev() {
            for &target in node.next.targets() {
                self.first_edge[target as usize] -= 1;
                self.sources[self.first_edge[target as usize] as usize] = source as u32;
            }
        }
        fill(&mut self.dominator, self.nodes.len(), 0);
    }

    fn common_dominator(&self, one: u32, other: u32) -> u32 {
        common_dominator(one, other, |node| self.dominator[node as usize])
    }

    /// One sweep; says whether anything changed. A reducible graph needs no edges that go backwards.
    fn find_dominators(&mut self, backwards_too: bool) -> bool {
        let mut changed = false;
        for node in 1..self.nodes.len() as u32 {
            let sources = self.predecessors(node).iter().rev().copied().filter(|&from| backwards_too || from < node);
            let dominator = sources.reduce(|one, other| self.common_dominator(one, other)).unwrap_or(0);
            changed |= std::mem::replace(&mut self.dominator[node as usize], dominator) != dominator;
        }
        changed
    }

    fn irreducible_edge(&self) -> Option<(u32, u32)> {
        let edges =
            (0..).zip(&self.nodes).flat_map(|(from, node)| node.next.targets().iter().map(move |&to| (from, to)));
        edges.filter(|&(from, to)| to <= from).find(|&(from, to)| self.common_dominator(from, to) != to)
    }

    /// The nodes that `start` reaches by `step` without passing `barred`.
    fn flood<'a>(&'a self, start: u32, barred: u32, step: impl Fn(u32) -> &'a [u32]) -> Vec<bool> {
        let (mut seen, mut pending) = (vec![false; self.nodes.len()], vec![start]);
        while let Some(node) = pending.pop() {
            if node != barred && !std::mem::replace(&mut seen[node as usize], true) {
                pending.extend(step(node));
            }
        }
        seen
    }

    /// Sends every edge to an entry of the cycles through `member` to a chain of tests instead.
    fn add_single_entry(&mut self, member: u32, dominator: u32) {
        let ahead = self.flood(member, dominator, |node| self.nodes[node as usize].next.targets());
        let behind = self.flood(member, dominator, |node| self.predecessors(node));
        let inside = |node: u32| ahead[node as usize] && behind[node as usize];
        let count = self.nodes.len() as u32;
        let is_entry = |&node: &u32| inside(node) && !self.predecessors(node).iter().all(|&from| inside(from));
        let entries: Vec<_> = (0..count).filter(is_entry).collect();
        for target in self.nodes.iter_mut().flat_map(|node| node.next.targets_mut()) {
            if let Ok(entry) = entries.binary_search(target) {
                *target = count + entry as u32;
            }
        }
        let tests = count + entries.len() as u32;
        // Edges from inside and outside must not share the block that names their entry, or it would be one itself.
        for entry in 0..entries.len() as u32 {
            self.nodes.push(Node { steer: Some((Steer::Entry, entry)), ..Node::going(Next::Goto(tests)) });
        }
        for (number, &entry) in (0..).zip(&entries) {
            let test = Next::Branch(Condition::Equals(Steer::Entry, number), [entry, tests + number + 1]);
            self.nodes.push(Node::going(if number as usize + 1 == entries.len() { Next::Goto(entry) } else { test }));
        }
        for source in 0..count as usize {
            let mut next = self.nodes[source].next;
            for target in next.targets_mut().iter_mut().filter(|target| **target >= count) {
                self.nodes.push(self.nodes[*target as usize].clone());
                *target = self.nodes.len() as u32 - 1;
            }
            self.nodes[source].next = next;
        }
    }

    fn find_loops(&mut self) {
        let count = self.nodes.len();
        fill(&mut self.innermost, count, NONE);
        fill(&mut self.outer, count, NONE);
        let mut pending = std::mem::take(&mut self.postorder);
        pending.clear();
        for header in (0..count as u32).rev() {
            pending.extend(self.predecessors(header).iter().filter(|&&from| from >= header));
            if !pending.is_empty() {
                self.innermost[header as usize] = header;
            }
            while let Some(mut node) = pending.pop() {
                if self.innermost[node as usize] == NONE {
                    self.innermost[node as usize] = header;
                } else {
                    node = self.innermost[node as usize];
                    while self.outer[node as usize] != NONE {
                        node = self.outer[node as usize];
                    }
                    if node == header {
                        continue;
                    }
                    self.outer[node as usize] = header;
                }
                pending.extend(self.predecessors(node).iter().filter(|&&from| from < node));
            }
        }
        self.postorder = pending;
    }
}

fn copy_short_endings(nodes: &mut Vec<Node>) {
    for source in 0..nodes.len() {
        let mut next = nodes[source].next;
        for target in next.targets_mut() {
            let ending = &nodes[*target as usize];
            if ending.is_short_ending {
                nodes.push(ending.clone());
                *target = nodes.len() as u32 - 1;
            }
        }
        nodes[source].next = next;
    }
}
