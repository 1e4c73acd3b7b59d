//! Walks over a stored LTS, and the renumberings that follow from them.

use pahub_base::graph::ComponentSearch;
pub(crate) use pahub_base::graph::NONE;
use pahub_base::memory::zeroed;

use crate::lts::{DROPPED, accumulate};
use crate::{Edge, INTERNAL, Lts};

impl Lts {
    /// The part that the initial state reaches. If that is everything, the numbers stay as they are.
    pub fn reachable(self) -> Lts {
        if self.is_connected_in_order() {
            return self;
        }
        let order = self.breadth_first();
        if order.len() == self.state_count() {
            return self;
        }
        let mut number = vec![NONE; self.state_count()];
        (0..).zip(&order).for_each(|(new, &old)| number[old as usize] = new);
        self.merged(&number, order.len(), |_| true, |_| true)
    }

    /// Whether each state but the first has a predecessor with a lower number, as explorers ensure.
    fn is_connected_in_order(&self) -> bool {
        let mut seen = vec![false; self.state_count()];
        seen[self.initial as usize] = true;
        self.states().all(|state| {
            let reached = seen[state as usize];
            self.outgoing(state).iter().for_each(|edge| seen[edge.target as usize] = true);
            reached
        })
    }

    /// The reachable states, nearest first.
    pub(crate) fn breadth_first(&self) -> Vec<u32> {
        let mut seen = vec![false; self.state_count()];
        seen[self.initial as usize] = true;
        let mut order = vec![self.initial];
        let mut next = 0;
        while let Some(&state) = order.get(next) {
            next += 1;
            for edge in self.outgoing(state) {
                if !std::mem::replace(&mut seen[edge.target as usize], true) {
                    order.push(edge.target);
                }
            }
        }
        order
    }

    /// The LTS on classes of states, built in place from one delegate of each, in rising order.
    pub(crate) fn narrowed(mut self, class: &[u32], delegates: &[u32]) -> Lts {
        let mut kept = 0;
        for (new, &old) in delegates.iter().enumerate() {
            let row = self.offsets[old as usize] as usize..self.offsets[old as usize + 1] as usize;
            self.edges.copy_within(row.clone(), kept);
            self.offsets[new] = kept as u32;
            kept += row.len();
        }
        self.offsets.splice(delegates.len().., [kept as u32]);
        self.edges.truncate(kept);
        self.edges.shrink_to_fit();
        self.initial = class[self.initial as usize];
        self.rewrite_edges(|_, edge| Edge { target: class[edge.target as usize], ..edge });
        self
    }

    /// The LTS on classes of states. A class has the transitions of those of its members that `contribute`,
    /// but an internal loop only if it `keeps_loop`. States of class [`NONE`] must be unreachable.
    pub(crate) fn merged(
        &self,
        class: &[u32],
        classes: usize,
        contribute: impl Fn(u32) -> bool,
        keeps_loop: impl Fn(u32) -> bool + Sync,
    ) -> Lts {
        let members = || self.states().filter(|&state| class[state as usize] != NONE && contribute(state));
        let mut offsets: Vec<u32> = zeroed(classes + 1);
        members()
            .for_each(|state| offsets[class[state as usize] as usize] += self.outgoing(state).len() as u32);
        accumulate(&mut offsets);
        let mut edges: Vec<Edge> = zeroed(offsets[classes] as usize);
        for state in members() {
            let row = self.outgoing(state);
            let end = &mut offsets[class[state as usize] as usize];
            edges[*end as usize - row.len()..*end as usize].copy_from_slice(row);
            *end -= row.len() as u32;
        }
        let mut lts =
            Lts { initial: class[self.initial as usize], labels: self.labels.clone(), offsets, edges };
        lts.rewrite_edges(|source, edge| {
            let target = class[edge.target as usize];
            let dropped = edge.label == INTERNAL && target == source && !keeps_loop(source);
            Edge { label: if dropped { DROPPED } else { edge.label }, target }
        });
        lts
    }
}

/// The strongly connected components of some of the transitions.
pub(crate) struct Components {
    /// The component of each state. The transitions that count never lead to a component with a higher number.
    pub of: Vec<u32>,
    pub count: usize,
}

impl Lts {
    pub(crate) fn internal_components(&self) -> Components {
        self.components(|label| label == INTERNAL)
    }

    /// The labels that count must come first in each row.
    pub(crate) fn components(&self, counts: impl Fn(u32) -> bool) -> Components {
        let edges = |state: u32| {
            let first = self.offsets[state as usize];
            first..first + self.outgoing(state).iter().take_while(|edge| counts(edge.label)).count() as u32
        };
        let mut search =
            ComponentSearch::new(self.state_count() as u32, edges, |edge| self.edges[edge as usize].target);
        let mut components = Components { of: vec![NONE; self.state_count()], count: 0 };
        for root in self.states().rev() {
            search.visit(root, |members| {
                members.iter().for_each(|&member| components.of[member as usize] = components.count as u32);
                components.count += 1;
            });
        }
        components
    }

    pub(crate) fn has_internal_loop(&self, state: u32) -> bool {
        self.internal_successors(state).any(|target| target == state)
    }
}
