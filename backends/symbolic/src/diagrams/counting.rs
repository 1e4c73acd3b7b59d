//! The exact numbers of the vectors of a set, and of their transitions.

use dashu_int::UBig;
use rustc_hash::FxHashMap;

use super::forest::{Edge, Fallible, Forest, Node, Set};
use super::patterns::{Effect, NOTES, Pattern};

/// What each value of a level counts for. One that is missing counts for nothing.
pub(crate) type Table = FxHashMap<u32, UBig>;

/// A vector counts for the product of what its values count for.
#[derive(Default)]
pub(crate) struct Weights {
    /// By level. Where there is no table, each value counts for one.
    pub levels: Vec<Option<Table>>,
    /// The tables that a path can put in the place of that of a level, by setting the level to an index of these.
    pub others: Vec<Table>,
    /// What a path counts for, by its note.
    pub notes: Vec<UBig>,
}

fn weighed(table: Option<&Table>, value: u32, count: UBig) -> UBig {
    match table.map(|table| table.get(&value)) {
        None => count,
        Some(None) => UBig::ZERO,
        Some(Some(weight)) if weight.is_one() => count,
        Some(Some(weight)) => weight * count,
    }
}

struct Counter<'a> {
    forest: &'a mut Forest,
    weights: &'a Weights,
    sizes: FxHashMap<Node, UBig>,
    known: FxHashMap<(Node, Pattern), UBig>,
}

impl Counter<'_> {
    fn table(&self, level: u32) -> Option<&Table> {
        self.weights.levels.get(level as usize)?.as_ref()
    }

    fn size(&mut self, node: Node) -> Fallible<UBig> {
        if node <= Node::LEAF {
            return Ok(UBig::from(node == Node::LEAF));
        } else if let Some(size) = self.sizes.get(&node) {
            return Ok(size.clone());
        }
        let mut size = UBig::ZERO;
        self.forest.spend(4 * self.forest.edges(node).len())?;
        for place in self.forest.places(node) {
            let Edge { value, child } = self.forest.edge_at(place);
            let below = self.size(child)?;
            size += weighed(self.table(self.forest.level(node)), value, below);
        }
        self.sizes.insert(node, size.clone());
        Ok(size)
    }

    fn remembered(
        &mut self,
        key: (Node, Pattern),
        mut of_edge: impl FnMut(&mut Self, Edge) -> Fallible<UBig>,
    ) -> Fallible<UBig> {
        if let Some(count) = self.known.get(&key) {
            return Ok(count.clone());
        }
        let mut count = UBig::ZERO;
        self.forest.spend(4 * self.forest.edges(key.0).len())?;
        for place in self.forest.places(key.0) {
            count += of_edge(self, self.forest.edge_at(place))?;
        }
        self.known.insert(key, count.clone());
        Ok(count)
    }

    /// Paths that agree on the target so far go on together, so that equal transitions count once.
    fn transitions(&mut self, node: Node, relation: Pattern) -> Fallible<UBig> {
        if relation == Pattern::NONE {
            return Ok(UBig::ZERO);
        } else if self.forest.patterns.top(relation) >= NOTES {
            let notes = self.forest.patterns.notes(relation).count();
            return Ok(self.size(node)? * notes);
        }
        let view = self.forest.patterns.view(relation, self.forest.level(node));
        let mut ways = Vec::new();
        self.remembered((node, relation), |counter, Edge { value, child }| {
            ways.clear();
            ways.push((Some(value), view.rest));
            let mut arcs = counter.forest.patterns.arcs_for(view, value);
            while let Some(arc) = arcs.next(&counter.forest.patterns) {
                ways.push((arc.effect.apply(value), arc.next));
            }
            ways.sort_unstable();
            let mut count = UBig::ZERO;
            for alike in ways.chunk_by(|one, other| one.0 == other.0) {
                let below = match alike {
                    [(_, only)] => *only,
                    _ => counter.forest.patterns.union(alike.iter().map(|&(_, next)| next).collect()),
                };
                count += counter.transitions(child, below)?;
            }
            Ok(count)
        })
    }

    fn matches(&mut self, node: Node, pattern: Pattern) -> Fallible<UBig> {
        if pattern == Pattern::NONE {
            return Ok(UBig::ZERO);
        } else if self.forest.patterns.top(pattern) >= NOTES {
            let paths: UBig =
                self.forest.patterns.notes(pattern).map(|note| &self.weights.notes[note as usize]).sum();
            return Ok(self.size(node)? * paths);
        }
        let view = self.forest.patterns.view(pattern, self.forest.level(node));
        let weights = self.weights;
        self.remembered((node, pattern), |counter, Edge { value, child }| {
            let below = counter.matches(child, view.rest)?;
            let mut count = weighed(counter.table(view.level), value, below);
            let mut arcs = counter.forest.patterns.arcs_for(view, value);
            while let Some(arc) = arcs.next(&counter.forest.patterns) {
                let Effect::Set(table) = arc.effect else { unreachable!("such a path names a table") };
                count +=
                    weighed(Some(&weights.others[table as usize]), value, counter.matches(child, arc.next)?);
            }
            Ok(count)
        })
    }
}

impl Forest {
    fn counter<'a>(&'a mut self, weights: &'a Weights) -> Counter<'a> {
        Counter { forest: self, weights, sizes: FxHashMap::default(), known: FxHashMap::default() }
    }

    pub fn size(&mut self, set: &Set, weights: &Weights) -> Fallible<UBig> {
        self.counter(weights).size(set.node())
    }

    /// The number of the distinct triples of a source in the set, a note and a target. The relation has no movers.
    pub fn transition_count(&mut self, set: &Set, relation: Pattern) -> Fallible<UBig> {
        if set.is_empty() {
            return Ok(UBig::ZERO);
        }
        self.counter(&Weights::default()).transitions(set.node(), relation)
    }

    /// What the pairs of a vector and a path that it passes count for in all.
    pub fn match_count(&mut self, set: &Set, pattern: Pattern, weights: &Weights) -> Fallible<UBig> {
        self.counter(weights).matches(set.node(), pattern)
    }
}
