//! Directed graphs in flat arrays: their components and shortest paths.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::tables::{NONE, make_room};

/// A list of numbers for each number below a bound.
pub(crate) struct Rows {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Default for Rows {
    fn default() -> Rows {
        Rows { starts: vec![0], items: Vec::new() }
    }
}

impl Rows {
    /// From (row, item) pairs in any order.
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
    pub fn places(&self, row: u32) -> std::ops::Range<u32> {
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

    /// The strongly connected components, each after all those that it reaches (Tarjan, 1972, without
    /// recursion). Items that have no row are ignored.
    pub fn components(&self) -> Rows {
        self.components_among(|_| true)
    }

    /// Those of the part that has only some of the rows.
    pub fn components_among(&self, is_member: impl Fn(u32) -> bool) -> Rows {
        const DONE: u32 = NONE - 1;
        let mut low: Vec<u32> =
            (0..self.count()).map(|row| if is_member(row) { NONE } else { DONE }).collect();
        let mut components = Rows::default();
        let mut open = Vec::new();
        let mut path = Vec::new();
        for root in 0..self.count() {
            let mut entered = (low[root as usize] == NONE).then_some(root);
            loop {
                if let Some(vertex) = entered.take() {
                    low[vertex as usize] = open.len() as u32;
                    path.push((vertex, open.len() as u32, self.places(vertex)));
                    open.push(vertex);
                }
                let Some((vertex, height, places)) = path.last_mut() else { break };
                if places.start < places.end {
                    match low.get(self.item(places.start) as usize).copied().unwrap_or(DONE) {
                        NONE => entered = Some(self.item(places.start)),
                        reached => {
                            low[*vertex as usize] = reached.min(low[*vertex as usize]);
                            places.start += 1;
                        }
                    }
                    continue;
                }
                if low[*vertex as usize] == *height {
                    components
                        .push(open.drain(*height as usize..).inspect(|&member| low[member as usize] = DONE));
                }
                path.pop();
            }
        }
        components
    }
}

/// The edges of a shortest path that ends with an edge that `is_goal` accepts. `edges` gives (edge, target).
pub(crate) fn shortest_path<V: Copy + Eq + Hash, I: Iterator<Item = (u32, V)>>(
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
