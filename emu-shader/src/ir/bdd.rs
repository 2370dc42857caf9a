//! Binary decision diagrams, which make equal lane masks equal and decide whether one lies within another.
//!
//! The newest variable is on top, so narrowing a mask by a fresh compare, and restoring it, take one step.

use std::ops::Not;

/// A boolean function. The low bit negates it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bdd(pub u32);

impl Bdd {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub const fn is_const(self) -> bool {
        self.0 < 2
    }
}

impl Not for Bdd {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    variable: u32,
    set: Bdd,
    clear: Bdd,
    /// The node before it in its bucket, or 0.
    earlier: u32,
}

/// The steps that one operation may take. It bounds the time and the depth of recursion, whatever the guest does.
const FUEL: u32 = 600;
const QUANTIFIED_DEPTH: u32 = 24;
/// The buckets that there are at first.
const BUCKETS: usize = 64;
const MOST_REMEMBERED: usize = 4096;

/// All operations give `None` where they would take too long.
#[derive(Default)]
pub struct Bdds {
    nodes: Vec<Node>,
    /// By hash, the latest node.
    buckets: Vec<u32>,
    /// Recent conjunctions, each after its operands. It grows with the buckets.
    memo: Vec<[Bdd; 3]>,
    fuel: u32,
}

impl Bdds {
    pub fn reset(&mut self) {
        self.nodes.clear();
        self.nodes.push(Node::default());
        self.buckets.clear();
        self.buckets.resize(BUCKETS, 0);
        self.memo.clear();
        self.memo.resize(BUCKETS, [Bdd::FALSE; 3]);
    }

    /// A bound on the numbers of all functions so far.
    pub fn count(&self) -> usize {
        2 * self.nodes.len()
    }

    /// The function that is one variable. Variables count from 1.
    pub fn variable(&mut self, variable: u32) -> Bdd {
        self.node(variable, Bdd::TRUE, Bdd::FALSE)
    }

    /// The newest variable of a function; 0 for a constant.
    #[inline]
    pub fn top(&self, function: Bdd) -> u32 {
        self.nodes[function.0 as usize / 2].variable
    }

    #[inline(always)]
    pub fn and(&mut self, a: Bdd, b: Bdd) -> Option<Bdd> {
        self.fuel = FUEL;
        self.conjoin(a, b)
    }

    #[inline]
    pub fn or(&mut self, a: Bdd, b: Bdd) -> Option<Bdd> {
        self.and(!a, !b).map(Not::not)
    }

    pub fn xor(&mut self, a: Bdd, b: Bdd) -> Option<Bdd> {
        let (one, other) = (self.and(a, !b)?, self.and(!a, b)?);
        self.or(one, other)
    }

    /// Whether `b` is known to hold wherever `a` does.
    #[inline]
    pub fn implies(&mut self, a: Bdd, b: Bdd) -> bool {
        self.and(a, !b) == Some(Bdd::FALSE)
    }

    /// What holds for some value of each variable that is `chosen`. Variables below `oldest` are not chosen.
    /// It may hold in more cases: what lies deep in a long chain of conditions is forgotten.
    pub fn exists(&mut self, function: Bdd, oldest: u32, chosen: &impl Fn(u32) -> bool) -> Option<Bdd> {
        self.fuel = FUEL;
        self.quantify(function, oldest, QUANTIFIED_DEPTH, chosen)
    }

    fn quantify(&mut self, function: Bdd, oldest: u32, depth: u32, chosen: &impl Fn(u32) -> bool) -> Option<Bdd> {
        let variable = self.top(function);
        if variable < oldest.max(1) {
            return Some(function);
        }
        let Some(depth) = depth.checked_sub(1) else { return Some(Bdd::TRUE) };
        self.fuel = self.fuel.checked_sub(1)?;
        let (set, clear) = self.split(function, variable);
        let (set, clear) = (self.quantify(set, oldest, depth, chosen)?, self.quantify(clear, oldest, depth, chosen)?);
        if chosen(variable) { self.conjoin(!set, !clear).map(Not::not) } else { Some(self.node(variable, set, clear)) }
    }

    #[inline(always)]
    fn conjoin(&mut self, a: Bdd, b: Bdd) -> Option<Bdd> {
        let (a, b) = (Bdd(a.0.min(b.0)), Bdd(a.0.max(b.0)));
        if a == Bdd::TRUE || a == b {
            Some(b)
        } else if a == Bdd::FALSE || a == !b {
            Some(Bdd::FALSE)
        } else {
            self.conjoin_known(a, b)
        }
    }

    #[inline(never)]
    fn conjoin_known(&mut self, a: Bdd, b: Bdd) -> Option<Bdd> {
        let place = (a.0.wrapping_mul(37) ^ b.0) as usize & (self.memo.len() - 1);
        match self.memo[place] {
            [x, y, result] if (x, y) == (a, b) => Some(result),
            _ => self.conjoin_nodes(a, b, place),
        }
    }

    #[inline(never)]
    fn conjoin_nodes(&mut self, a: Bdd, b: Bdd, place: usize) -> Option<Bdd> {
        self.fuel = self.fuel.checked_sub(1)?;
        let variable = self.top(a).max(self.top(b));
        let (a_parts, b_parts) = (self.split(a, variable), self.split(b, variable));
        let (set, clear) = (self.conjoin(a_parts.0, b_parts.0)?, self.conjoin(a_parts.1, b_parts.1)?);
        let result = match (set, clear) {
            parts if parts == a_parts => a,
            parts if parts == b_parts => b,
            _ => self.node(variable, set, clear),
        };
        self.memo[place] = [a, b, result];
        Some(result)
    }

    #[inline]
    fn split(&self, function: Bdd, variable: u32) -> (Bdd, Bdd) {
        let (node, negated) = (self.nodes[function.0 as usize / 2], function.0 & 1);
        if node.variable == variable {
            (Bdd(node.set.0 ^ negated), Bdd(node.clear.0 ^ negated))
        } else {
            (function, function)
        }
    }

    #[inline]
    fn node(&mut self, variable: u32, set: Bdd, clear: Bdd) -> Bdd {
        if set == clear {
            return set;
        }
        let negated = clear.0 & 1;
        let mut node = Node { variable, set: Bdd(set.0 ^ negated), clear: Bdd(clear.0 ^ negated), earlier: 0 };
        let bucket = self.bucket(&node);
        let mut at = self.buckets[bucket];
        node.earlier = at;
        while at != 0 {
            let known = &self.nodes[at as usize];
            if (known.variable, known.set, known.clear) == (variable, node.set, node.clear) {
                return Bdd((2 * at) ^ negated);
            }
            at = known.earlier;
        }
        at = self.nodes.len() as u32;
        self.buckets[bucket] = at;
        self.nodes.push(node);
        if self.nodes.len() > 2 * self.buckets.len() {
            self.add_buckets();
        }
        Bdd((2 * at) ^ negated)
    }

    #[inline]
    fn bucket(&self, node: &Node) -> usize {
        let key =
            u64::from(node.set.0.wrapping_add(node.variable << 16)) << 32 | u64::from(node.clear.0 ^ node.variable);
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15).swap_bytes() as usize) & (self.buckets.len() - 1)
    }

    #[cold]
    fn add_buckets(&mut self) {
        self.buckets.clear();
        self.buckets.resize((4 * self.nodes.len()).next_power_of_two() / 2, 0);
        self.memo.resize((2 * self.buckets.len()).min(MOST_REMEMBERED), [Bdd::FALSE; 3]);
        for at in 1..self.nodes.len() {
            let bucket = self.bucket(&self.nodes[at]);
            self.nodes[at].earlier = std::mem::replace(&mut self.buckets[bucket], at as u32);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_truth_tables_are_equal_diagrams() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut bdds = Bdds::default();
        bdds.reset();
        let tables = [0xaaaa_u16, 0xcccc, 0xf0f0, 0xff00];
        let mut made: Vec<_> = (1..).zip(tables).map(|(variable, table)| (bdds.variable(variable), table)).collect();
        for _ in 0..600 {
            let [(a, x), (b, y)] = [(); 2].map(|()| made[random.usize(..made.len())]);
            assert_eq!(bdds.implies(a, b), x & !y == 0);
            let (function, table) = match random.u8(..4) {
                0 => (bdds.and(a, !b), x & !y),
                1 => (bdds.or(a, b), x | y),
                2 => (bdds.xor(a, b), x ^ y),
                _ => (bdds.exists(a, 4, &|_| true), x | x.rotate_left(8)),
            };
            let function = function.unwrap();
            assert!(made.iter().all(|&(other, other_table)| (other == function) == (other_table == table)));
            made.push((function, table));
        }
    }
}
