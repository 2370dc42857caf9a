//! Lays a reducible graph out as nested ifs and loops.
//!
//! The layout follows the dominator tree. A node with one way in goes inside the branch that leads to it; one where
//! ways join goes after its dominator. An edge then falls through, or breaks or continues the innermost loop. For
//! any other edge its target gets a scope to break out of, and a break across several levels sets [`Steer::Path`].

use smallvec::SmallVec;

use super::graph::NONE;
use super::{Condition, Graph, Next, Node, Steer};
use crate::error::{Result, past_limit};
use crate::ir::{Block, Merge};
use crate::limits::{JOINING_WAYS, NESTING};

/// The most edges that fall through to one node. Each may cost a level of nesting, where a break costs none.
const FALLING_WAYS: usize = 256;

/// Where an edge goes: to a node, or round the loop of a header.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Nowhere,
    Node(u32),
    Repeat(u32),
}

#[derive(Clone, Copy)]
struct Place {
    /// It is laid out inside the branch that leads to it.
    inline: bool,
    /// The first of the nodes that follow its code, inside and after its loop; and the one that follows this one.
    first_inside: u32,
    first_after: u32,
    sibling: u32,
    /// What running off the end of it and all that it dominates leads to.
    then: Target,
    /// The header of the loop that it is laid out in, not counting its own.
    enclosing: u32,
    needs_scope: bool,
    /// The construct that ends at it, and the one that is its loop.
    construct: u32,
    own_loop: u32,
    /// The nodes that it dominates, and the earliest dominator of anything that they branch to.
    size: u32,
    escape: u32,
    /// For a header: the ways out of the loop that lead on to other code, and the best exit to lay out after it.
    open_exits: u32,
    best_exit: u32,
}

const UNPLACED: Place = Place {
    inline: false,
    first_inside: NONE,
    first_after: NONE,
    sibling: NONE,
    then: Target::Nowhere,
    enclosing: NONE,
    needs_scope: false,
    construct: NONE,
    own_loop: NONE,
    size: 1,
    escape: NONE,
    open_exits: 0,
    best_exit: NONE,
};

/// A loop or scope that is open.
struct Construct {
    /// The labels that break out of it and that repeat it.
    labels: [u32; 2],
    header: u32,
    /// The outermost construct that a break out of this one is heading for.
    heading_for: u32,
    /// Whether something nested in it wants to break or repeat it.
    wanted: [bool; 2],
}

enum Way {
    Inline,
    FallThrough,
    /// To a label that can be branched to from here.
    Direct(u32),
    /// To a construct further out, and whether to repeat it.
    Far(u32, bool),
}

enum Task {
    Tree(u32),
    Edge(u32, u32),
    /// Ends an arm of the if with this merge label, and starts the block with the second.
    Arm(u32, u32),
    Close,
}

#[derive(Default)]
pub struct Structurizer {
    /// The result. Targets and merges are indices into it.
    pub nodes: Vec<Node>,
    places: Vec<Place>,
    constructs: Vec<Construct>,
    tasks: Vec<Task>,
    /// The node of each label.
    labels: Vec<u32>,
    /// Whether control runs on from the last node.
    open: bool,
    depth: u32,
}

impl Structurizer {
    pub fn run(&mut self, graph: &Graph) -> Result {
        if (0..graph.nodes.len() as u32).any(|node| graph.predecessors(node).len() > JOINING_WAYS as usize) {
            return Err(past_limit("branches to one place", JOINING_WAYS));
        }
        self.places.clear();
        self.places.resize(graph.nodes.len(), UNPLACED);
        self.choose_parents(graph);
        self.find_scopes(graph);
        self.nodes.clear();
        self.labels.clear();
        self.constructs.clear();
        self.tasks.clear();
        self.depth = 0;
        let entry = self.label();
        self.begin(entry);
        self.tasks.push(Task::Tree(0));
        while let Some(task) = self.tasks.pop() {
            match task {
                Task::Tree(node) => self.tree(graph, node),
                Task::Edge(from, to) => self.edge(graph, from, to),
                Task::Arm(merge, next) => {
                    self.depth -= u32::from(merge == next);
                    self.end(Next::Goto(merge));
                    self.begin(next);
                }
                Task::Close => self.close(),
            }
            if self.depth + self.constructs.len() as u32 > NESTING {
                return Err(past_limit("nested branches and loops", NESTING));
            }
        }
        for node in &mut self.nodes {
            node.next.targets_mut().iter_mut().for_each(|target| *target = self.labels[*target as usize]);
            if let Merge::If(end) | Merge::Loop(end) | Merge::Scope(end) = &mut node.merge {
                end.0 = self.labels[end.index()];
            }
        }
        Ok(())
    }

    fn place(&mut self, node: u32) -> &mut Place {
        &mut self.places[node as usize]
    }

    /// Whether nothing that a node dominates branches to anything else.
    fn is_closed(&self, node: u32) -> bool {
        self.places[node as usize].escape >= node
    }

    fn choose_parents(&mut self, graph: &Graph) {
        for node in (0..graph.nodes.len() as u32).rev() {
            self.place(node).inline = graph.predecessors(node).iter().filter(|&&from| from < node).count() == 1;
            for &to in graph.nodes[node as usize].next.targets() {
                let reach = if to <= node { to } else { graph.dominator[to as usize] };
                self.place(node).escape = self.place(node).escape.min(reach);
                let inline = to > node && self.place(to).inline;
                let (open, mut outermost) = (!inline || !self.is_closed(to), NONE);
                for header in graph.loops_left(node, to) {
                    self.place(header).open_exits += u32::from(open);
                    outermost = header;
                }
                if inline && outermost != NONE {
                    let rank = |this: &Self, exit: u32| (!this.is_closed(exit), this.places[exit as usize].size);
                    let best = self.place(outermost).best_exit;
                    if best == NONE || rank(self, to) > rank(self, best) {
                        self.place(outermost).best_exit = to;
                    }
                }
            }
            let Place { size, escape, .. } = *self.place(node);
            let parent = self.place(graph.dominator[node as usize]);
            (parent.size, parent.escape) = (parent.size + size, parent.escape.min(escape));
        }
        for node in (1..graph.nodes.len() as u32).rev() {
            let dominator = graph.dominator[node as usize];
            let left = graph.loops_left(dominator, node).last();
            // Where several exits lead on, they stay in the loop and it ends where they join.
            let follows =
                |header: &Place| header.best_exit == node && header.open_exits <= u32::from(!self.is_closed(node));
            if self.places[node as usize].inline && !left.is_some_and(|header| follows(&self.places[header as usize])) {
                continue;
            }
            let first = match left {
                Some(header) => &mut self.place(header).first_after,
                None => &mut self.place(dominator).first_inside,
            };
            let sibling = std::mem::replace(first, node);
            (self.place(node).sibling, self.place(node).inline) = (sibling, false);
        }
    }

    fn followers(&self, first: u32) -> SmallVec<[u32; 4]> {
        let known = |node: u32| (node != NONE).then_some(node);
        std::iter::successors(known(first), |&node| known(self.places[node as usize].sibling)).collect()
    }

    /// The innermost loop around a node's code, and where that code falls through to if nothing follows it.
    fn surroundings(&self, graph: &Graph, node: u32) -> (u32, Target) {
        let place = &self.places[node as usize];
        if graph.is_header(node) { (node, Target::Repeat(node)) } else { (place.enclosing, place.then) }
    }

    fn fall_through(&self, graph: &Graph, node: u32) -> Target {
        or_else(self.places[node as usize].first_inside, self.surroundings(graph, node).1)
    }

    /// For an edge that breaks or repeats the innermost loop: its header, and whether it repeats.
    fn loop_jump(&self, graph: &Graph, from: u32, target: Target) -> Option<(u32, bool)> {
        let header = self.surroundings(graph, from).0;
        let place = self.places.get(header as usize)?;
        let repeats = target == Target::Repeat(header);
        (repeats || target == or_else(place.first_after, place.then)).then_some((header, repeats))
    }

    fn find_scopes(&mut self, graph: &Graph) {
        for node in 0..graph.nodes.len() as u32 {
            let place = *self.place(node);
            let inside = self.surroundings(graph, node);
            for (first, (enclosing, last)) in
                [(place.first_inside, inside), (place.first_after, (place.enclosing, place.then))]
            {
                for follower in self.followers(first) {
                    let follower = self.place(follower);
                    (follower.enclosing, follower.then) = (enclosing, or_else(follower.sibling, last));
                }
            }
            let then = self.fall_through(graph, node);
            for &to in graph.nodes[node as usize].next.targets().iter().filter(|&&to| to > node) {
                if self.place(to).inline {
                    (self.place(to).enclosing, self.place(to).then) = (inside.0, then);
                } else if (Target::Node(to) != then || is_crowded(graph, to))
                    && self.loop_jump(graph, node, Target::Node(to)).is_none()
                {
                    self.place(to).needs_scope = true;
                }
            }
        }
    }

    fn label(&mut self) -> u32 {
        self.labels.push(NONE);
        self.labels.len() as u32 - 1
    }

    fn begin(&mut self, label: u32) -> &mut Node {
        self.labels[label as usize] = self.nodes.len() as u32;
        self.open = true;
        self.nodes.push_mut(Node::default())
    }

    fn end(&mut self, next: Next) {
        self.end_with(next, Merge::None);
    }

    fn end_with(&mut self, next: Next, merge: Merge) {
        if let (true, Some(node)) = (std::mem::take(&mut self.open), self.nodes.last_mut()) {
            (node.next, node.merge) = (next, merge);
        }
    }

    /// The open node if it is still empty, or else a new one after it.
    fn empty_node(&mut self) -> &mut Node {
        let last = self.nodes.len() - 1;
        if self.open && self.nodes[last].code.is_empty() && self.nodes[last].steer.is_none() {
            return &mut self.nodes[last];
        }
        let label = self.label();
        self.end(Next::Goto(label));
        self.begin(label)
    }

    fn open_construct(&mut self, is_loop: bool) -> u32 {
        let [header, body, exit, repeat] = [(); 4].map(|()| self.label());
        if is_loop {
            self.end(Next::Goto(header));
            self.begin(header);
        } else {
            self.empty_node();
        }
        self.end_with(Next::Goto(body), if is_loop { Merge::Loop(Block(exit)) } else { Merge::Scope(Block(exit)) });
        self.begin(body);
        let header = if is_loop { header } else { NONE };
        self.constructs.push(Construct { labels: [exit, repeat], header, heading_for: NONE, wanted: [false; 2] });
        self.tasks.push(Task::Close);
        self.constructs.len() as u32 - 1
    }

    fn tree(&mut self, graph: &Graph, node: u32) {
        let Place { first_after, first_inside, .. } = *self.place(node);
        for follower in self.followers(first_after).into_iter().rev() {
            self.follow_with(follower, follower != first_after);
        }
        if graph.is_header(node) {
            let construct = self.open_construct(true);
            self.place(node).own_loop = construct;
            if first_after != NONE {
                self.place(first_after).construct = construct;
            }
        }
        for follower in self.followers(first_inside).into_iter().rev() {
            self.follow_with(follower, true);
        }
        let source = &graph.nodes[node as usize];
        *self.empty_node() = Node { next: Next::End, ..source.clone() };
        match source.next {
            Next::Goto(to) => self.edge(graph, node, to),
            Next::Branch(condition, targets) => self.branch(graph, node, condition, targets),
            Next::End | Next::Invalid(_) => self.end(source.next),
        }
    }

    fn follow_with(&mut self, follower: u32, may_need_scope: bool) {
        self.tasks.push(Task::Tree(follower));
        if may_need_scope && self.place(follower).needs_scope {
            self.place(follower).construct = self.open_construct(false);
        }
    }

    fn way(&self, graph: &Graph, from: u32, to: u32) -> Way {
        let place = &self.places[to as usize];
        let target = if to <= from { Target::Repeat(to) } else { Target::Node(to) };
        if to > from && place.inline {
            Way::Inline
        } else if target == self.fall_through(graph, from) && !is_crowded(graph, to) {
            Way::FallThrough
        } else if let Some((header, repeats)) = self.loop_jump(graph, from, target) {
            Way::Direct(self.constructs[self.places[header as usize].own_loop as usize].labels[usize::from(repeats)])
        } else if to <= from {
            Way::Far(place.own_loop, true)
        } else if place.construct as usize + 1 == self.constructs.len() {
            Way::Direct(self.constructs[place.construct as usize].labels[0])
        } else {
            Way::Far(place.construct, false)
        }
    }

    fn edge(&mut self, graph: &Graph, from: u32, to: u32) {
        match self.way(graph, from, to) {
            Way::Inline => self.tasks.push(Task::Tree(to)),
            Way::FallThrough => {}
            Way::Direct(label) => self.end(Next::Goto(label)),
            Way::Far(construct, repeats) => {
                self.empty_node().steer = Some((Steer::Path, path(construct, repeats)));
                self.constructs[construct as usize].wanted[usize::from(repeats)] = true;
                let exit = self.head_for(construct);
                self.end(Next::Goto(exit));
            }
        }
    }

    /// The label that leaves the innermost construct, on the way to one further out.
    fn head_for(&mut self, construct: u32) -> u32 {
        let last = self.constructs.len() - 1;
        let innermost = &mut self.constructs[last];
        innermost.heading_for = innermost.heading_for.min(construct);
        innermost.labels[0]
    }

    fn branch(&mut self, graph: &Graph, node: u32, condition: Condition, targets: [u32; 2]) {
        let ways = targets.map(|to| self.way(graph, node, to));
        let merge = self.label();
        let mut labels = [merge; 2];
        // An arm that never comes back goes in an if of its own, which keeps the nesting flat.
        let leaving = |arm: usize| match ways[arm] {
            Way::Direct(_) => Some(0),
            Way::Far(..) => Some(1),
            Way::Inline if self.is_closed(targets[arm]) || graph.loops_left(node, targets[arm]).next().is_some() => {
                Some(1 + self.places[targets[arm] as usize].size)
            }
            Way::Inline | Way::FallThrough => None,
        };
        let leaves = (0..2).filter_map(|arm| Some((leaving(arm)?, arm))).min().map(|(_, arm)| arm);
        if let Some(arm) = leaves {
            self.tasks.push(Task::Edge(node, targets[1 - arm]));
            if let Way::Direct(label) = ways[arm] {
                labels[arm] = label;
                self.end(Next::Branch(condition, labels));
                self.begin(merge);
                return;
            }
        }
        let mut first = merge;
        for arm in [1, 0] {
            if leaves.map_or(!matches!(ways[arm], Way::FallThrough), |leaving| leaving == arm) {
                self.tasks.extend([Task::Arm(merge, first), Task::Edge(node, targets[arm])]);
                labels[arm] = self.label();
                first = labels[arm];
            }
        }
        if first != merge {
            self.depth += 1;
            self.end_with(Next::Branch(condition, labels), Merge::If(Block(merge)));
            self.begin(first);
        }
    }

    fn close(&mut self) {
        let Some(Construct { labels: [exit, repeat], header, heading_for, .. }) = self.constructs.pop() else { return };
        if header != NONE {
            self.end(Next::Goto(repeat));
            self.begin(repeat);
        }
        self.end(Next::Goto(if header == NONE { exit } else { header }));
        self.begin(exit);
        if heading_for != NONE {
            self.go_further(heading_for);
        }
    }

    /// Just after a construct, sends on whatever left it for one further out.
    fn go_further(&mut self, heading_for: u32) {
        let around = self.constructs.len() - 1;
        for repeats in [false, true] {
            let Construct { labels, wanted, .. } = &mut self.constructs[around];
            if std::mem::take(&mut wanted[usize::from(repeats)]) {
                let target = labels[usize::from(repeats)];
                let [arrived, other] = [(); 2].map(|()| self.label());
                let test = Condition::Equals(Steer::Path, path(around as u32, repeats));
                self.end_with(Next::Branch(test, [arrived, other]), Merge::If(Block(other)));
                self.begin(arrived).steer = Some((Steer::Path, 0));
                self.end(Next::Goto(target));
                self.begin(other);
            }
        }
        if (heading_for as usize) < around {
            let (stays, exit) = (self.label(), self.head_for(heading_for));
            self.end(Next::Branch(Condition::Equals(Steer::Path, 0), [stays, exit]));
            self.begin(stays);
        }
        self.empty_node().steer = Some((Steer::Path, 0));
    }
}

fn is_crowded(graph: &Graph, node: u32) -> bool {
    graph.predecessors(node).len() > FALLING_WAYS
}

fn or_else(node: u32, otherwise: Target) -> Target {
    if node == NONE { otherwise } else { Target::Node(node) }
}

fn path(construct: u32, repeats: bool) -> u32 {
    1 + 2 * construct + u32::from(repeats)
}
