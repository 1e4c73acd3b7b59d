//! Minimisation modulo each equivalence.

use pahub_base::{Budget, Stop};

use crate::compare::{Pair, Simulation};
use crate::lts::{DROPPED, Edge, INTERNAL, Lts, offset};
use crate::reduce::{Bisimulation, Closure, Equivalence, classes, determinise, minimise, saturate};

/// The minimal LTS equivalent to the reachable part of this one; its initial state is 0.
/// For the trace equivalences it is the minimal deterministic one.
pub fn reduce(lts: Lts, equivalence: Equivalence, budget: &Budget) -> Result<Lts, Stop> {
    let lts = minimise(lts.reachable(), equivalence.bisimulation(), budget)?;
    let strong = |lts: Lts| minimise(lts.reachable(), Bisimulation::Strong, budget);
    match equivalence {
        Equivalence::Strong | Equivalence::Branching | Equivalence::DivBranching => Ok(lts),
        Equivalence::Weak => weak(&lts, budget),
        Equivalence::Trace => strong(determinise(&lts, false, budget)?),
        Equivalence::WeakTrace => strong(determinise(&lts, true, budget)?),
        Equivalence::TauStarA => strong(saturate(&lts, Closure::Before, budget)?),
        Equivalence::Safety => {
            strong(by_simulation(&strong(saturate(&lts, Closure::Before, budget)?)?, budget)?)
        }
    }
}

/// The quotient by weak bisimulation, less the transitions that others imply.
fn weak(lts: &Lts, budget: &Budget) -> Result<Lts, Stop> {
    let (class, count) = classes(&saturate(lts, Closure::Around, budget)?, budget)?;
    let quotient = lts.merged(&class, count, |_| true, |_| false);
    let saturated = saturate(&quotient, Closure::Around, budget)?;
    let leads = |from, label, target| saturated.outgoing(from).binary_search(&Edge { label, target }).is_ok();
    let mut minimal = quotient.clone();
    minimal.rewrite_edges(|source, edge| {
        let implied = quotient.outgoing(source).iter().filter(|&&first| first != edge).any(|first| {
            (first.label == INTERNAL && leads(first.target, edge.label, edge.target))
                || (first.label == edge.label && leads(first.target, INTERNAL, edge.target))
        });
        if implied { Edge { label: DROPPED, ..edge } } else { edge }
    });
    Ok(minimal)
}

/// The quotient by simulation equivalence, which on a `tau* . a` saturated LTS is safety equivalence.
///
/// Of a state's transitions with one label, it keeps those whose target no other target simulates
/// (Bustan and Grumberg, 2003). Among the states that remain, strong bisimulation is simulation equivalence.
fn by_simulation(lts: &Lts, budget: &Budget) -> Result<Lts, Stop> {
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
