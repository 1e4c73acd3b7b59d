//! Constructions that turn a weaker equivalence into strong bisimulation.

use std::rc::Rc;

use pahub_base::{Budget, Numbering, Stop};
use rustc_hash::FxHashSet;

use crate::lts::offset;
use crate::{Edge, INTERNAL, Lts};

/// Where a saturated transition may take internal steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Closure {
    /// `tau* . a`, for visible `a` only.
    Before,
    /// `tau* . a . tau*`, and `tau*` as the internal transition.
    Around,
}

/// Adds to distinct states all that they reach by internal steps, and sorts them.
fn close(lts: &Lts, states: &mut Vec<u32>) {
    let mut seen: FxHashSet<u32> = states.iter().copied().collect();
    let mut next = 0;
    while let Some(&state) = states.get(next) {
        states.extend(lts.internal_successors(state).filter(|&target| seen.insert(target)));
        next += 1;
    }
    states.sort_unstable();
}

/// For each label, the targets from a set of states. `weak` leaves out the internal action.
fn moves(lts: &Lts, states: &[u32], weak: bool) -> Vec<(u32, Vec<u32>)> {
    let edges = states.iter().flat_map(|&state| lts.outgoing(state));
    let mut edges: Vec<Edge> = edges.filter(|edge| !weak || edge.label != INTERNAL).copied().collect();
    edges.sort_unstable();
    edges.dedup();
    let groups = edges.chunk_by(|a, b| a.label == b.label);
    groups.map(|group| (group[0].label, group.iter().map(|edge| edge.target).collect())).collect()
}

pub(crate) fn saturate(lts: &Lts, closure: Closure, budget: &Budget) -> Result<Lts, Stop> {
    let mut offsets = vec![0];
    let mut edges = Vec::new();
    for state in lts.states() {
        budget.advance("saturating", edges.len(), "transitions")?;
        let mut before = vec![state];
        close(lts, &mut before);
        if closure == Closure::Around {
            edges.extend(before.iter().map(|&target| Edge { label: INTERNAL, target }));
        }
        for (label, mut targets) in moves(lts, &before, true) {
            if closure == Closure::Around {
                close(lts, &mut targets);
            }
            edges.extend(targets.into_iter().map(|target| Edge { label, target }));
        }
        offsets.push(offset(edges.len())?);
    }
    Ok(Lts { initial: lts.initial, labels: lts.labels.clone(), offsets, edges })
}

/// The subset construction. `weak` makes internal steps invisible.
pub(crate) fn determinise(lts: &Lts, weak: bool, budget: &Budget) -> Result<Lts, Stop> {
    let subset = |mut states: Vec<u32>| {
        if weak {
            close(lts, &mut states);
        }
        Rc::<[u32]>::from(states)
    };
    let mut subsets = Numbering::of(subset(vec![lts.initial]));
    let mut offsets = vec![0];
    let mut edges = Vec::new();
    while let Some(states) = subsets.get(offsets.len() - 1) {
        for (label, targets) in moves(lts, states, weak) {
            edges.push(Edge { label, target: subsets.number(subset(targets)) });
        }
        offsets.push(offset(edges.len())?);
        budget.poll(subsets.len() as u64, edges.len() as u64)?;
    }
    Ok(Lts { initial: 0, labels: lts.labels.clone(), offsets, edges })
}
