//! Semi-composition (Krimm and Mounier, 1997): the states and transitions of a system that it reaches when it runs
//! with an interface. The states of the interface are not kept, so the result is a part of the system.

use std::ops::Range;

use pahub_base::{Budget, Stop};
use pahub_ir::label::Label;
use pahub_lts::{Graph, Lts};
use rustc_hash::FxHashSet;

use crate::product::labelled;
use crate::refusals::{refusal_of, subject};

pub(crate) struct Interface<'a> {
    /// All its visible steps are synchronised.
    pub lts: &'a Lts,
    pub synchronises: &'a dyn Fn(&Label) -> bool,
    pub is_guess: bool,
}

#[derive(Clone, Copy)]
enum Role {
    Free,
    /// With this label of the interface, if it has one.
    Bound(Option<u32>),
}

impl Interface<'_> {
    fn role(&self, label: &Label) -> Role {
        let label = subject(label);
        if label.is_internal() || !(self.synchronises)(&label) {
            return Role::Free;
        }
        let position = self.lts.labels()[1..].binary_search_by(|own| own.text().cmp(label.text()));
        Role::Bound(position.ok().map(|position| position as u32 + 1))
    }

    pub fn restrict(&self, graph: &mut dyn Graph, budget: &Budget) -> Result<Lts, Stop> {
        let start = (graph.initial(), self.lts.initial());
        let mut seen = FxHashSet::from_iter([start]);
        let mut pending = std::collections::VecDeque::from([start]);
        // By the graph's number for a state: the number that it gets, and its edges.
        let mut rows: Vec<Option<(u32, Range<usize>)>> = Vec::new();
        let mut edges = Vec::new();
        let mut kept = Vec::new();
        let mut roles = Vec::new();
        let mut out = Vec::new();
        let mut count = 0;
        while let Some((state, place)) = pending.pop_front() {
            rows.resize(rows.len().max(state as usize + 1), None);
            if rows[state as usize].is_none() {
                graph.successors(state, &mut out)?;
                roles.extend((roles.len()..graph.label_count()).map(|id| self.role(graph.label(id as u32))));
                rows[state as usize] = Some((count, edges.len()..edges.len() + out.len()));
                edges.extend_from_slice(&out);
                kept.resize(edges.len(), false);
                count += 1;
            }
            let mut reach = |pair| pending.extend(seen.insert(pair).then_some(pair));
            self.lts.internal_successors(place).for_each(|next| reach((state, next)));
            for index in rows[state as usize].iter().flat_map(|(_, row)| row.clone()) {
                let (label, target) = edges[index];
                let mut take = |next| {
                    kept[index] = true;
                    reach((target, next));
                };
                match roles[label as usize] {
                    Role::Free => take(place),
                    Role::Bound(None) => {}
                    Role::Bound(Some(own)) => {
                        labelled(self.lts.outgoing(place), own).iter().for_each(|edge| take(edge.target))
                    }
                }
            }
            match (seen.len() - pending.len()) % 256 {
                0 => budget.poll(seen.len() as u64, edges.len() as u64)?,
                _ => budget.admit(seen.len() as u64)?,
            }
        }
        let mut labels: Vec<Label> = (0..roles.len()).map(|id| graph.label(id as u32).clone()).collect();
        if self.is_guess {
            labels.extend((0..roles.len()).map(|id| refusal_of(graph.label(id as u32))));
        }
        let mut transitions = Vec::new();
        for (source, row) in rows.iter().flatten() {
            transitions.extend(row.clone().filter_map(|index| match edges[index] {
                (label, target) if kept[index] => Some((*source, label, rows[target as usize].as_ref()?.0)),
                (label, _) => self.is_guess.then_some((*source, roles.len() as u32 + label, *source)),
            }));
        }
        Lts::from_chunks(0, count, labels, vec![transitions])
    }
}
