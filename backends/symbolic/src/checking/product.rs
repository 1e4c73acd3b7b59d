//! The product of the states with a small graph, such as an automaton or the positions of a game. It has a set of states for
//! each node of that graph.

use std::collections::VecDeque;

use pahub_base::graph::Rows;

use crate::diagrams::{Fallible, Set};
use crate::reached::{Reached, Steps};

/// By node.
pub(super) type Region = Vec<Set>;

#[derive(Clone)]
pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    /// The states in which it can be taken.
    pub guard: Set,
    /// Without any, it stays in its state.
    pub steps: Option<Steps>,
}

impl Edge {
    /// The states of a set from which it leads to a target.
    pub fn sources(&self, reached: &mut Reached, targets: &Set, within: &Set) -> Fallible<Set> {
        if targets.is_empty() {
            return Ok(Set::empty());
        }
        let within = reached.forest.intersection(within, &self.guard)?;
        match &self.steps {
            Some(steps) => reached.before(steps, targets, &within),
            None => reached.forest.intersection(targets, &within),
        }
    }
}

/// How a region has grown, one edge at a time.
pub(super) struct Growth<'g> {
    pub edge: &'g Edge,
    /// What the source of the edge had before, and what its target had. A loop has been taken any number of times.
    pub earlier: Set,
    pub targets: Set,
}

/// The strongly connected components of a graph, each after all those that it leads to.
pub(super) fn components<'e>(nodes: usize, edges: impl Iterator<Item = &'e Edge> + Clone) -> Vec<Vec<usize>> {
    let all = Rows::grouped(nodes, edges.map(|edge| (edge.from as u32, edge.to as u32))).components();
    (0..all.count()).map(|own| all.row(own).iter().map(|&node| node as usize).collect()).collect()
}

/// The states of a region from which one of some edges leads into another.
pub(super) fn before(
    reached: &mut Reached,
    edges: &[Edge],
    targets: &Region,
    within: &Region,
) -> Fallible<Region> {
    let mut region = vec![Set::empty(); within.len()];
    for edge in edges {
        let more = edge.sources(reached, &targets[edge.to], &within[edge.from])?;
        region[edge.from] = reached.forest.union(&region[edge.from], &more)?;
    }
    Ok(region)
}

/// Edges with the same ends and the same steps become one, so that one saturation follows them all.
pub(super) fn merged(reached: &mut Reached, edges: impl IntoIterator<Item = Edge>) -> Fallible<Vec<Edge>> {
    let mut edges: Vec<Edge> = edges.into_iter().filter(|edge| !edge.guard.is_empty()).collect();
    edges.sort_by_key(|edge| (edge.from, edge.to));
    let mut merged = Vec::<Edge>::new();
    for edge in edges {
        let mut alike =
            merged.iter_mut().rev().take_while(|other| (other.from, other.to) == (edge.from, edge.to));
        match alike.find(|other| other.steps == edge.steps) {
            Some(other) => other.guard = reached.forest.union(&other.guard, &edge.guard)?,
            None => merged.push(edge),
        }
    }
    Ok(merged)
}

/// The targets, and what leads to them by edges whose sources are all within a region. `watch` sees each growth, and may end
/// the search by returning true.
pub(super) fn leading_to<'g>(
    reached: &mut Reached,
    edges: &'g [Edge],
    mut region: Region,
    within: &Region,
    mut watch: impl FnMut(&Reached, &Region, Growth<'g>) -> bool,
) -> Fallible<Region> {
    let mut incoming = vec![Vec::new(); region.len()];
    edges.iter().for_each(|edge| incoming[edge.to].push(edge));
    incoming.iter_mut().for_each(|edges| edges.sort_by_key(|edge| edge.from != edge.to));
    let mut queue: VecDeque<usize> = (0..region.len()).filter(|&node| !region[node].is_empty()).collect();
    while let Some(node) = queue.pop_front() {
        for &edge in &incoming[node] {
            let earlier = region[edge.from].clone();
            let targets = region[node].clone();
            region[edge.from] = match &edge.steps {
                Some(steps) if edge.from == node => {
                    let within = reached.forest.intersection(&within[node], &edge.guard)?;
                    reached.leading_to(steps, &targets, &within)?
                }
                _ => {
                    let more = edge.sources(reached, &targets, &within[edge.from])?;
                    reached.forest.union(&earlier, &more)?
                }
            };
            if region[edge.from] == earlier {
                continue;
            } else if watch(reached, &region, Growth { edge, earlier, targets }) {
                return Ok(region);
            }
            // The first loop of a node has left nothing for itself to add, and the other edges are still to come.
            let is_first_loop = edge.from == node && std::ptr::eq(edge, incoming[node][0]);
            if !is_first_loop && !queue.contains(&edge.from) {
                queue.push_back(edge.from);
            }
        }
    }
    Ok(region)
}

/// Edges with conditions on the endless paths through them.
pub(super) struct Cycles {
    pub edges: Vec<Edge>,
    /// A path is *fair* if it takes some edge of each of these again and again.
    pub duties: Vec<Vec<Edge>>,
}

impl Cycles {
    /// The part of a region from which a fair path stays within it (Emerson and Lei, 1986). What has no successor is trimmed
    /// first, as in OWCTY, since that is far cheaper than a search.
    pub fn core(&self, reached: &mut Reached, mut region: Region) -> Fallible<Region> {
        loop {
            let trimmed = before(reached, &self.edges, &region, &region)?;
            if trimmed != region {
                region = trimmed;
                continue;
            }
            for duty in &self.duties {
                let sources = before(reached, duty, &region, &region)?;
                region = leading_to(reached, &self.edges, sources, &region, |_, _, _| false)?;
            }
            if region == trimmed {
                return Ok(region);
            }
        }
    }
}
