//! Directed graphs in flat arrays: their components and shortest paths.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::memory::{make_room, zeroed};

/// It stands where there is no state, vertex or other number.
pub const NONE: u32 = u32::MAX;

/// A list of *items* for each number below a bound, all in one array. As a graph, a row lists a vertex's successors.
pub struct Rows {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Default for Rows {
    fn default() -> Rows {
        Rows { starts: vec![0], items: Vec::new() }
    }
}

impl Rows {
    /// Gathers (row, item) pairs that come in any order.
    pub fn grouped(count: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Rows {
        let mut starts = vec![0; count + 2];
        pairs.clone().for_each(|(row, _)| starts[row as usize + 2] += 1);
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        let mut items = vec![0; starts[count + 1] as usize];
        pairs.for_each(|(row, item)| {
            items[starts[row as usize + 1] as usize] = item;
            starts[row as usize + 1] += 1;
        });
        starts.pop();
        Rows { starts, items }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = u32>) {
        row.into_iter().for_each(|item| self.extend_row(item));
        self.end_row();
    }

    #[inline]
    pub fn extend_row(&mut self, item: u32) {
        make_room(&mut self.items);
        self.items.push(item);
    }

    #[inline]
    pub fn end_row(&mut self) {
        self.starts.push(self.items.len() as u32);
    }

    pub fn item_count(&self) -> usize {
        self.items.len()
    }

    pub fn count(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    /// The places of a row's items among all items. A row that was not pushed yet has none.
    #[inline]
    pub fn places(&self, row: u32) -> Range<u32> {
        self.starts.get(row as usize + 1).map_or(0..0, |&end| self.starts[row as usize]..end)
    }

    #[inline]
    pub fn item(&self, place: u32) -> u32 {
        self.items[place as usize]
    }

    #[inline]
    pub fn row(&self, row: u32) -> &[u32] {
        let places = self.places(row);
        &self.items[places.start as usize..places.end as usize]
    }

    /// For each number below a bound, the row that has it, or `NONE`.
    pub fn rows_by_item(&self, bound: usize) -> Vec<u32> {
        let mut rows = vec![NONE; bound];
        (0..self.count()).for_each(|row| self.row(row).iter().for_each(|&item| rows[item as usize] = row));
        rows
    }

    pub fn transposed(&self) -> Rows {
        let pairs = (0..self.count()).flat_map(|row| self.row(row).iter().map(move |&item| (item, row)));
        Rows::grouped(self.count() as usize, pairs)
    }

    /// The strongly connected components, each after all those that it reaches. Items that have no row are ignored.
    pub fn components(&self) -> Rows {
        self.components_among(|_| true)
    }

    /// The components of the part of the graph that has only some of the rows.
    pub fn components_among(&self, is_member: impl Fn(u32) -> bool) -> Rows {
        let mut components = Rows::default();
        let mut search = ComponentSearch::new(self.count(), |row| self.places(row), |place| self.item(place));
        (0..self.count()).filter(|&row| !is_member(row)).for_each(|row| search.leave_out(row));
        (0..self.count())
            .for_each(|root| search.visit(root, |members| components.push(members.iter().copied())));
        components
    }
}

/// Finds strongly connected components (Tarjan, "Depth-first search and linear graph algorithms", 1972), with one
/// number for each vertex and without recursion.
pub struct ComponentSearch<E, T> {
    /// They give the numbers of a vertex's edges, and the target of an edge.
    edges: E,
    target: T,
    /// By vertex: 0 until it is met, `NONE` once its component is known, and between those the least height in `open`
    /// that it reaches.
    low: Vec<u32>,
    /// The vertices that have been met, and whose components are not yet known.
    open: Vec<u32>,
    /// Each vertex on the way from the root, with its height in `open` and its edges that are still to be followed.
    path: Vec<(u32, u32, Range<u32>)>,
}

impl<E: Fn(u32) -> Range<u32>, T: Fn(u32) -> u32> ComponentSearch<E, T> {
    /// Edges to vertices beyond the count are ignored.
    pub fn new(vertices: u32, edges: E, target: T) -> Self {
        ComponentSearch { edges, target, low: zeroed(vertices as usize), open: Vec::new(), path: Vec::new() }
    }

    pub fn leave_out(&mut self, vertex: u32) {
        self.low[vertex as usize] = NONE;
    }

    /// Hands over the new components that a root reaches, each after all those that it reaches itself.
    #[inline]
    pub fn visit(&mut self, root: u32, mut found: impl FnMut(&[u32])) {
        let ComponentSearch { edges, target, low, open, path } = self;
        let mut entering = (low[root as usize] == 0).then_some(root);
        loop {
            if let Some(vertex) = entering.take() {
                open.push(vertex);
                low[vertex as usize] = open.len() as u32;
                path.push((vertex, open.len() as u32, edges(vertex)));
            }
            let Some((vertex, height, rest)) = path.last_mut() else { break };
            let vertex = *vertex as usize;
            if rest.start < rest.end {
                let next = target(rest.start);
                match low.get(next as usize).copied().unwrap_or(NONE) {
                    0 => entering = Some(next),
                    reached => {
                        low[vertex] = low[vertex].min(reached);
                        rest.start += 1;
                    }
                }
                continue;
            }
            if low[vertex] == *height {
                let first = *height as usize - 1;
                found(&open[first..]);
                open.drain(first..).for_each(|member| low[member as usize] = NONE);
            }
            path.pop();
        }
    }
}

/// The edges of a shortest path, each after its source, that ends with an edge that `is_goal` accepts. `edges` gives (edge, target).
pub fn shortest_path<V: Copy + Eq + Hash, I: Iterator<Item = (u32, V)>>(
    start: V,
    edges: impl Fn(V) -> I,
    is_goal: impl Fn(u32, V) -> bool,
) -> Option<Vec<(V, u32)>> {
    let mut parents = FxHashMap::from_iter([(start, (start, NONE))]);
    let mut queue = VecDeque::from([start]);
    while let Some(source) = queue.pop_front() {
        for (edge, target) in edges(source) {
            if is_goal(edge, target) {
                let back = |&(vertex, _): &(V, u32)| (vertex != start).then(|| parents[&vertex]);
                let mut path: Vec<_> = std::iter::successors(Some((source, edge)), back).collect();
                path.reverse();
                return Some(path);
            }
            if let Entry::Vacant(parent) = parents.entry(target) {
                parent.insert((source, edge));
                queue.push_back(target);
            }
        }
    }
    None
}
