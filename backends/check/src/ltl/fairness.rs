//! Weak fairness, for processes whose positions change as their neighbours fork and end.
//!
//! An edge *neglects* a process that could have moved and did not. A run is unfair if it neglects one process for ever,
//! so that process is followed from edge to edge, as in the threaded graphs of Emerson and Sistla ("Utilizing symmetry
//! when model-checking under fairness assumptions", 1997).

use pahub_lts::Movers;

use crate::tables::{Lists, Narrow};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fairness {
    #[default]
    None,
    /// A run does not count if some process can move in all its states from some point on, and never does.
    Weak,
}

/// What each edge of a product neglects.
#[derive(Default)]
pub(super) struct Neglect {
    /// Each process by its position before the edge and after it, in order.
    lists: Lists<(u32, u32)>,
    by_edge: Narrow,
}

impl Neglect {
    /// A number for what one of a state's transitions neglects. A run that has ended neglects nothing.
    pub fn number(&mut self, all: &[Movers], transition: usize) -> u32 {
        let Some(own) = all.get(transition) else { return self.lists.number_list(&[]) };
        let able = all.iter().flat_map(|movers| &movers.active);
        let idle = able.filter(|process| !own.active.contains(process) && !own.passive.contains(process));
        let followed = |&from: &u32| match own.shifts.iter().find(|(shifted, _)| *shifted == from) {
            Some(&(_, to)) => Some((from, to?)),
            None => Some((from, from)),
        };
        let mut neglected: Vec<(u32, u32)> = idle.filter_map(followed).collect();
        neglected.sort_unstable();
        neglected.dedup();
        self.lists.number_list(&neglected)
    }

    pub fn push_edge(&mut self, number: u32) {
        self.by_edge.push(number);
    }

    fn of(&self, edge: u32) -> &[(u32, u32)] {
        self.lists.list(self.by_edge.get(edge))
    }

    /// The positions, before an edge, of the processes that it neglects.
    pub fn processes(&self, edge: u32) -> Vec<u32> {
        self.of(edge).iter().map(|&(from, _)| from).collect()
    }

    /// Where a process is after an edge that neglects it. None if the edge does not.
    pub fn after(&self, edge: u32, process: u32) -> Option<u32> {
        self.of(edge).iter().find(|&&(from, _)| from == process).map(|&(_, to)| to)
    }

    /// Whether all the edges neglect one process that stays in its place. That is the usual way to be unfair, and
    /// takes no search to see.
    pub fn is_constant(&self, mut edges: impl Iterator<Item = u32>) -> bool {
        let mut processes = edges.next().map_or(Vec::new(), |edge| self.of(edge).to_vec());
        processes.retain(|(from, to)| from == to);
        while let Some(edge) = edges.next().filter(|_| !processes.is_empty()) {
            processes.retain(|process| self.of(edge).contains(process));
        }
        !processes.is_empty()
    }
}
