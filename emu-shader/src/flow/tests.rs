//! Random graphs run the same code in the same order once they are structured.

use super::{Condition, Graph, Next, Node, Structurizer};
use crate::ir::Merge;

/// The code that runs when a seed decides the guest's branches.
fn trace(nodes: &[Node], seed: u64) -> Vec<u32> {
    let (mut random, mut steering, mut trace, mut at) = (fastrand::Rng::with_seed(seed), [0; 3], Vec::new(), 0);
    while trace.len() < 200 {
        let node = &nodes[at as usize];
        node.steer.inspect(|&(steer, value)| steering[steer as usize] = value);
        trace.extend(node.code.clone().take(1));
        at = match node.next {
            Next::End | Next::Invalid(_) => break,
            Next::Goto(target) => target,
            Next::Branch(Condition::Equals(steer, value), targets) => {
                targets[usize::from(steering[steer as usize] != value)]
            }
            Next::Branch(_, targets) => targets[usize::from(random.bool())],
        };
    }
    trace
}

/// Each edge goes on within its construct, or leaves it in a way that SPIR-V allows.
fn assert_structured(nodes: &[Node]) {
    let mut open: Vec<(u32, Merge, u32)> = Vec::new();
    for (at, node) in (0..).zip(nodes) {
        open.pop_if(|&mut (.., end)| end == at);
        if let Merge::If(end) | Merge::Loop(end) | Merge::Scope(end) = node.merge {
            assert!(open.last().is_none_or(|&(.., outer)| end.0 < outer), "constructs nest");
            open.push((at, node.merge, end.0));
        }
        let innermost_loop = open.iter().rfind(|(_, merge, _)| matches!(merge, Merge::Loop(_)));
        let breakable = open.iter().rfind(|(_, merge, _)| !matches!(merge, Merge::If(_)));
        for &target in node.next.targets() {
            let allowed = target == at + 1
                || matches!(node.merge, Merge::If(end) if (at..end.0).contains(&target))
                || [open.last(), breakable].into_iter().flatten().any(|&(.., end)| target == end)
                || innermost_loop.is_some_and(|&(header, _, end)| {
                    target + 1 >= end && target <= end || (target, at + 1) == (header, end)
                });
            assert!(allowed, "{at} -> {target} in {nodes:#?}");
        }
    }
}

#[test]
fn any_graph_is_structured_and_keeps_its_paths() {
    let (mut graph, mut structurizer) = (Graph::default(), Structurizer::default());
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (count, backwards) = (random.u32(2..30), random.u32(0..40));
        let nodes = (0..count).map(|at| {
            let far = if at + 1 == count || random.u32(0..100) < backwards {
                random.u32(0..=at)
            } else {
                random.u32(at + 1..count)
            };
            let next = match random.u32(0..10) {
                _ if at + 1 == count => Next::End,
                0 => Next::End,
                1 => Next::Goto(far),
                2 => Next::Goto(at + 1),
                _ if far == at + 1 => Next::Goto(far),
                _ => Next::Branch(Condition::Scc, [far, at + 1]),
            };
            let len = random.u32(1..9);
            Node { code: 10 * at..10 * at + len, is_short_ending: next == Next::End && len <= 4, ..Node::going(next) }
        });
        let nodes: Vec<_> = nodes.collect();
        graph.build(&mut nodes.clone()).unwrap();
        structurizer.run(&graph).unwrap();
        assert_structured(&structurizer.nodes);
        for choices in 0..8 {
            assert_eq!(trace(&structurizer.nodes, choices), trace(&nodes, choices), "seed {seed}");
        }
    }
}
