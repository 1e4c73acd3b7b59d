//! The algebra of sets.

use rustc_hash::FxHashSet;

use super::cache::{Key, Operation};
use super::forest::{Edge, Fallible, Forest, Node, Set};
use super::patterns::Pattern;

impl Forest {
    pub fn singleton(&mut self, vector: &[u32]) -> Set {
        let mut node = Node::LEAF;
        for (level, &value) in vector.iter().enumerate().rev() {
            node = self.node(level as u32, [(value, node)]);
        }
        self.hold(node)
    }

    /// Whether a set has a vector. If the set begins below the top, the values above it are ignored.
    pub fn contains(&self, set: &Set, vector: &[u32]) -> bool {
        let mut node = set.node();
        while let Some(&value) = vector.get(self.level(node) as usize) {
            node = self.child(node, value);
        }
        node != Node::EMPTY
    }

    /// By level: the values that some vector of a set has there, in order.
    pub fn values_by_level(&mut self, set: &Set) -> Fallible<Vec<Vec<u32>>> {
        let mut all = Vec::new();
        let mut nodes = vec![set.node()];
        for _ in 0..self.levels() {
            self.spend(nodes.len())?;
            let mut values = FxHashSet::default();
            let mut children = FxHashSet::default();
            for edge in nodes.iter().flat_map(|&node| self.edges(node)) {
                values.insert(edge.value);
                children.insert(edge.child);
            }
            let mut values = Vec::from_iter(values);
            values.sort_unstable();
            all.push(values);
            nodes = Vec::from_iter(children);
        }
        Ok(all)
    }

    pub fn union(&mut self, left: &Set, right: &Set) -> Fallible<Set> {
        self.holding(|forest| forest.or(left.node(), right.node()))
    }

    /// If the vectors of one set are longer, it gives those that begin with a vector of the other.
    pub fn intersection(&mut self, left: &Set, right: &Set) -> Fallible<Set> {
        self.holding(|forest| forest.and(left.node(), right.node()))
    }

    pub fn difference(&mut self, left: &Set, right: &Set) -> Fallible<Set> {
        self.holding(|forest| forest.without(left.node(), right.node()))
    }

    /// The vectors of a set that pass the tests of no path of a pattern.
    pub fn disabling(&mut self, set: &Set, pattern: Pattern) -> Fallible<Set> {
        let tests = self.patterns.tests(pattern);
        self.holding(|forest| forest.disabled(set.node(), tests))
    }

    /// The vectors of a set that pass the tests of some path of a pattern.
    pub fn enabling(&mut self, set: &Set, pattern: Pattern) -> Fallible<Set> {
        let others = self.disabling(set, pattern)?;
        self.difference(set, &others)
    }

    #[inline]
    pub fn or(&mut self, left: Node, right: Node) -> Fallible<Node> {
        if left == right || right == Node::EMPTY {
            return Ok(left);
        } else if left == Node::EMPTY {
            return Ok(right);
        }
        let key = Key::new(Operation::Union, [left.min(right).0, left.max(right).0], 0, 0);
        self.cache.get(key).map_or_else(|| self.merge(left, right, key), |known| Ok(Node(known)))
    }

    fn merge(&mut self, left: Node, right: Node, key: Key) -> Fallible<Node> {
        let mut lefts = self.places(left);
        let mut rights = self.places(right);
        self.spend(lefts.len() + rights.len())?;
        let start = self.building.len();
        while !lefts.is_empty() && !rights.is_empty() {
            let one = self.edge_at(lefts.start);
            let other = self.edge_at(rights.start);
            lefts.start += usize::from(one.value <= other.value);
            rights.start += usize::from(other.value <= one.value);
            let edge = match one.value.cmp(&other.value) {
                std::cmp::Ordering::Less => one,
                std::cmp::Ordering::Greater => other,
                std::cmp::Ordering::Equal => Edge { child: self.or(one.child, other.child)?, ..one },
            };
            self.building.push(edge);
        }
        for place in lefts.chain(rights) {
            self.building.push(self.edge_at(place));
        }
        let result = self.finish(self.level(left), start);
        self.cache.put(key, result.0);
        Ok(result)
    }

    pub(super) fn and(&mut self, left: Node, right: Node) -> Fallible<Node> {
        if left == right || right == Node::LEAF || left == Node::EMPTY {
            return Ok(left);
        } else if left == Node::LEAF || right == Node::EMPTY {
            return Ok(right);
        }
        let key = Key::new(Operation::Intersection, [left.min(right).0, left.max(right).0], 0, 0);
        self.map_children(left, key, |forest, edge| forest.and(edge.child, forest.child(right, edge.value)))
    }

    fn without(&mut self, left: Node, right: Node) -> Fallible<Node> {
        if left == right || left == Node::EMPTY {
            return Ok(Node::EMPTY);
        } else if right == Node::EMPTY {
            return Ok(left);
        }
        let key = Key::new(Operation::Difference, [left.0, right.0], 0, 0);
        self.map_children(left, key, |forest, edge| {
            forest.without(edge.child, forest.child(right, edge.value))
        })
    }

    fn disabled(&mut self, node: Node, tests: Pattern) -> Fallible<Node> {
        if tests == Pattern::END || node == Node::EMPTY {
            return Ok(Node::EMPTY);
        } else if tests == Pattern::NONE {
            return Ok(node);
        }
        let level = self.level(node);
        let view = self.patterns.view(tests, level);
        let key = Key::new(Operation::Disabled, [node.0, 0], tests.number(), 0);
        self.map_children(node, key, |forest, Edge { value, child }| {
            let mut rest = forest.disabled(child, view.rest)?;
            let mut arcs = forest.patterns.arcs_for(view, value);
            while let Some(arc) = arcs.next(&forest.patterns) {
                rest = forest.disabled(rest, arc.next)?;
            }
            Ok(rest)
        })
    }

    /// The node with another child for each value, remembered under a key.
    #[inline]
    fn map_children(
        &mut self,
        node: Node,
        key: Key,
        mut map: impl FnMut(&mut Forest, Edge) -> Fallible<Node>,
    ) -> Fallible<Node> {
        if let Some(known) = self.cache.get(key) {
            return Ok(Node(known));
        }
        let places = self.places(node);
        self.spend(places.len())?;
        let start = self.building.len();
        for place in places {
            let edge = self.edge_at(place);
            let child = map(self, edge)?;
            self.push(edge.value, child);
        }
        let result = self.finish(self.level(node), start);
        self.cache.put(key, result.0);
        Ok(result)
    }
}
