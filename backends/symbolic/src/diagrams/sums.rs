//! Sums with one term for each level. They are compared and bounded in one pass, where a list of their values would be long.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::forest::{Edge, Fallible, Forest, Node, Set};

#[derive(Clone, Default)]
pub(crate) struct Sum {
    pub constant: i128,
    /// By level: what each value adds. Each value that the sets have there must be listed.
    pub terms: BTreeMap<u32, FxHashMap<u32, i128>>,
}

impl Sum {
    /// Adds a multiple of another sum. It is None if a number grows so large that a later sum could overflow.
    pub fn plus(mut self, factor: i128, other: &Sum) -> Option<Sum> {
        let add = |own: &mut i128, more: i128| {
            *own = own.checked_add(factor.checked_mul(more)?)?;
            (own.unsigned_abs() < 1 << 96).then_some(())
        };
        add(&mut self.constant, other.constant)?;
        for (&level, term) in &other.terms {
            let own = self.terms.entry(level).or_default();
            term.iter().try_for_each(|(&value, &more)| add(own.entry(value).or_default(), more))?;
        }
        Some(self)
    }

    fn term(&self, level: u32, value: u32) -> i128 {
        self.terms.get(&level).map_or(0, |term| term[&value])
    }
}

struct Summation<'a> {
    forest: &'a mut Forest,
    sum: &'a Sum,
    /// No level from this one on has a term.
    depth: u32,
    ranges: FxHashMap<Node, (i128, i128)>,
    parts: FxHashMap<(Node, i128), Node>,
}

impl Summation<'_> {
    /// The least and the most that the levels of a node add.
    fn range(&mut self, node: Node) -> Fallible<(i128, i128)> {
        let level = self.forest.level(node);
        if level >= self.depth {
            return Ok((0, 0));
        } else if let Some(&known) = self.ranges.get(&node) {
            return Ok(known);
        }
        let mut range = (i128::MAX, i128::MIN);
        self.forest.spend(2 * self.forest.edges(node).len())?;
        for place in self.forest.places(node) {
            let Edge { value, child } = self.forest.edge_at(place);
            let (least, most) = self.range(child)?;
            let term = self.sum.term(level, value);
            range = (range.0.min(least + term), range.1.max(most + term));
        }
        self.ranges.insert(node, range);
        Ok(range)
    }

    fn at_most(&mut self, node: Node, bound: i128) -> Fallible<Node> {
        let (least, most) = self.range(node)?;
        if most <= bound {
            return Ok(node);
        } else if least > bound {
            return Ok(Node::EMPTY);
        } else if let Some(&known) = self.parts.get(&(node, bound)) {
            return Ok(known);
        }
        let level = self.forest.level(node);
        let start = self.forest.building.len();
        self.forest.spend(2 * self.forest.edges(node).len())?;
        for place in self.forest.places(node) {
            let Edge { value, child } = self.forest.edge_at(place);
            let child = self.at_most(child, bound - self.sum.term(level, value))?;
            self.forest.push(value, child);
        }
        let result = self.forest.finish(level, start);
        self.parts.insert((node, bound), result);
        Ok(result)
    }
}

impl Forest {
    fn summation<'a>(&'a mut self, sum: &'a Sum) -> Summation<'a> {
        let depth = sum.terms.last_key_value().map_or(0, |(level, _)| level + 1);
        Summation { forest: self, sum, depth, ranges: FxHashMap::default(), parts: FxHashMap::default() }
    }

    /// The vectors of a set for which a sum is at most a bound.
    pub fn at_most(&mut self, set: &Set, sum: &Sum, bound: i128) -> Fallible<Set> {
        self.holding(|forest| forest.summation(sum).at_most(set.node(), bound - sum.constant))
    }

    /// The least and the greatest value of a sum over a set that is not empty.
    pub fn range(&mut self, set: &Set, sum: &Sum) -> Fallible<(i128, i128)> {
        let (least, most) = self.summation(sum).range(set.node())?;
        Ok((least + sum.constant, most + sum.constant))
    }
}
