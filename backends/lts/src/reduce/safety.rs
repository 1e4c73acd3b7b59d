//! The quotient by simulation equivalence, which on a `tau* . a` saturated LTS is safety equivalence.

use pahub_base::{Budget, Stop};

use crate::compare::{Pair, Simulation};
use crate::lts::offset;
use crate::{Edge, Lts};

/// Keeps, of a state's transitions with one label, those whose target no other target simulates
/// (Bustan and Grumberg, 2003). Among the states that remain, strong bisimulation is simulation equivalence.
pub(super) fn quotient(lts: &Lts, budget: &Budget) -> Result<Lts, Stop> {
    let mut left = lts;
    let mut right = lts;
    let mut pair = Pair::new(&mut left, &mut right, budget);
    let mut simulation = Simulation::new(false);
    let mut below = |small: Edge, large: Edge| simulation.holds(&mut pair, small.target, large.target);
    let mut offsets = vec![0];
    let mut edges = Vec::new();
    for state in lts.states() {
        for rivals in lts.outgoing(state).chunk_by(|a, b| a.label == b.label) {
            let mut greatest: Vec<Edge> = Vec::new();
            'rivals: for &edge in rivals {
                let mut kept = vec![edge];
                for &rival in &greatest {
                    if below(edge, rival)? {
                        continue 'rivals;
                    }
                    if !below(rival, edge)? {
                        kept.push(rival);
                    }
                }
                greatest = kept;
            }
            greatest.sort_unstable();
            edges.extend(greatest);
        }
        offsets.push(offset(edges.len())?);
    }
    Ok(Lts { initial: lts.initial, labels: lts.labels.clone(), offsets, edges })
}
