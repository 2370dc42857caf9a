//! A program as a tree, from which any statement can be cut without making it hang or race.

use std::collections::HashMap;

use emu_isa::{EncodeError, Inst, Isa, WaveSize, encode};

/// A place in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

/// A piece of a statement.
#[derive(Clone, Debug)]
pub enum Part {
    Inst(Inst),
    Label(Label),
    /// A branch. It is left out if its label has been cut.
    Branch(Inst, Label),
    /// An instruction whose literal is the distance in bytes from its own start to a label.
    Distance(Inst, Label),
    Block(Vec<Node>),
}

/// A statement.
pub type Node = Vec<Part>;

/// Every list that is one step simpler, the larger steps first.
pub fn simplifications(nodes: &[Node]) -> Vec<Vec<Node>> {
    let replaced = |index: usize, with: &[Node]| [&nodes[..index], with, &nodes[index + 1..]].concat();
    let mut found = Vec::new();
    if nodes.len() > 3 {
        let (first, second) = nodes.split_at(nodes.len() / 2);
        found.extend([first.to_vec(), second.to_vec()]);
    }
    found.extend((0..nodes.len()).map(|index| replaced(index, &[])));
    for (index, node) in nodes.iter().enumerate() {
        for (position, part) in node.iter().enumerate() {
            let Part::Block(block) = part else { continue };
            if !block.is_empty() {
                found.push(replaced(index, block));
            }
            for simpler in simplifications(block) {
                let mut node = node.clone();
                node[position] = Part::Block(simpler);
                found.push(replaced(index, &[node]));
            }
        }
    }
    found
}

/// The parts in order, with the blocks opened.
pub fn flatten(nodes: &[Node]) -> Vec<Part> {
    let open = |part: &Part| if let Part::Block(block) = part { flatten(block) } else { vec![part.clone()] };
    nodes.iter().flatten().flat_map(open).collect()
}

/// Encodes flattened parts.
pub fn assemble(isa: Isa, wave: WaveSize, parts: &[Part]) -> Result<Vec<u32>, EncodeError> {
    let mut labels = HashMap::new();
    let mut words = Vec::new();
    // The first pass finds which labels exist, the second where they are, and the third has the distances.
    for _ in 0..3 {
        words.clear();
        for part in parts {
            let here = words.len() as u32;
            let distance = |label| labels.get(label).map(|target: &u32| target.wrapping_sub(here));
            let inst = match part {
                Part::Inst(inst) => Some(*inst),
                Part::Branch(inst, label) => {
                    distance(label).map(|to| Inst { literal: to.wrapping_sub(1) & 0xffff, ..*inst })
                }
                Part::Distance(inst, label) => distance(label).map(|to| Inst { literal: to.wrapping_mul(4), ..*inst }),
                Part::Label(label) => labels.insert(*label, here).and(None),
                Part::Block(_) => None,
            };
            if let Some(inst) = inst {
                words.extend(encode(isa, wave, &inst)?);
            }
        }
    }
    Ok(words)
}
