//! Minimisation by signature refinement (Blom and Orzan, "Distributed state space minimization", 2005).
//!
//! A state's signature is the set of its moves, each a label and the block that it leads to. In a round, states with
//! the same block and the same fingerprint of their signatures get one new block, which the owner of that pair
//! numbers. Fingerprints that collide only put off a split, and each round has new ones. So the result is wrong only
//! if all that should split in the last round collide, which has a chance of 2^-64.

use crate::closure::Inert;
use crate::partition::Partition;
use crate::{Done, Mesh, Shard};

/// The quotient by strong or by branching bisimulation, of a graph whose states are all reachable.
pub fn minimise(mesh: &mut Mesh, graph: Shard, is_branching: bool) -> Done<Shard> {
    mesh.budget.begin("reducing");
    let mut partition = Partition::new(mesh, graph, is_branching)?;
    let states = partition.graph.counts(mesh)?.states;
    let mut hashes = Vec::new();
    let mut is_exact = !partition.is_branching;
    while partition.count < states {
        let fingerprints = match (partition.is_branching, is_exact) {
            (true, false) => Inert::of(mesh, &partition)?.sketches(mesh, &partition)?,
            (true, true) => Inert::of(mesh, &partition)?.fingerprints(mesh, &partition)?,
            _ => partition.graph.states().map(|state| partition.fingerprint(state, &mut hashes)).collect(),
        };
        is_exact = match partition.split(mesh, fingerprints)? {
            true => !partition.is_branching,
            false if is_exact => break,
            false => true,
        };
    }
    partition.into_quotient(mesh)
}

#[cfg(test)]
mod tests {
    use pahub_base::Budget;
    use pahub_ir::label::{Label, Spelling};
    use pahub_lts::{Equivalence, Lts, Relabelling, compare, reduce};

    use super::*;
    use crate::Cluster;

    /// Few labels give large blocks, and many give signatures that fill a sketch.
    fn random_lts(random: &mut fastrand::Rng) -> Lts {
        let states = random.u32(1..60);
        let visible = [1, 2, 3, 400][random.usize(..4)];
        let degree = if visible > 3 { 12 } else { random.u32(1..4) };
        let is_acyclic = random.bool();
        let transition = |_| {
            let source = random.u32(..states);
            let label = random.u32(1..=visible) * u32::from(random.bool());
            (source, label, random.u32(if is_acyclic && label == 0 { source } else { 0 }..states))
        };
        let transitions = (0..states * degree).map(transition).collect();
        let labels = (1..=visible).map(|label| Label::parse(&format!("a{label}")));
        let labels = [Label::internal(Spelling::Cadp)].into_iter().chain(labels).collect();
        Lts::from_chunks(random.u32(..states), states, labels, vec![transitions]).unwrap()
    }

    #[test]
    fn quotients_are_those_of_one_machine() {
        let mut random = fastrand::Rng::with_seed(7);
        let budget = Budget::default();
        let graphs: Vec<Lts> = (0..120).map(|_| random_lts(&mut random)).collect();
        let cases =
            || graphs.iter().flat_map(|lts| [(lts, Equivalence::Strong), (lts, Equivalence::Branching)]);
        let alone =
            Cluster { door: None, addresses: vec![String::new()], process: 0, threads: 3, fingerprint: 0 };
        let quotients = alone.run(&budget, |mesh| {
            let mut minimal = |(lts, equivalence): (&Lts, _)| {
                let graph = Shard::of_rows(mesh, &Relabelling::default(), |visit| {
                    Ok(visit(0, lts).map(|()| lts.initial())?)
                })?;
                minimise(mesh, graph, equivalence == Equivalence::Branching)?.gather(mesh)
            };
            cases().map(&mut minimal).collect::<Done<Vec<_>>>()
        });
        for ((lts, equivalence), found) in cases().zip(quotients.unwrap()) {
            let expected = reduce(lts.clone(), equivalence, &budget).unwrap();
            let found = found.unwrap();
            let size = |lts: &Lts| (lts.state_count(), lts.transition_count());
            assert_eq!(size(&found), size(&expected), "{equivalence:?} of {lts:?}");
            assert!(compare(found, expected, Equivalence::Strong, &budget).unwrap().is_none(), "{lts:?}");
        }
    }
}
