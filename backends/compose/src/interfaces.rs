//! Derives an interface for a group from its neighbours (after Lang, "Refined interfaces for compositional
//! verification", 2006).
//!
//! The interface grows one part at a time, and only its visible traces are kept. A part that is left out allows
//! everything, so it is sound to stop at any time.

use pahub_lts::{Equivalence, Lts, reduce};

use crate::Workshop;
use crate::network::{Network, Vector};
use crate::workshop::Built;

/// Of the states of an interface before it is made deterministic.
const LARGEST: u64 = 1 << 11;

/// The part that shares most vectors with the one that has grown so far, or else has most visible ones.
fn next_part(environment: &Network, grown: Option<usize>) -> Option<usize> {
    let mut ties = vec![(0, 0); environment.parts.len()];
    for vector in &environment.vectors {
        let is_shared = vector.moves.iter().any(|&(part, _)| Some(part as usize) == grown);
        for &(part, _) in &vector.moves {
            let (shared, visible) = &mut ties[part as usize];
            (*shared, *visible) =
                (*shared + u32::from(is_shared), *visible + u32::from(!vector.result.is_internal()));
        }
    }
    let candidates = (0..ties.len()).filter(|&part| Some(part) != grown && ties[part] != (0, 0));
    candidates.max_by_key(|&part| (ties[part], std::cmp::Reverse(environment.parts[part].lts.state_count())))
}

impl Workshop<'_> {
    /// The minimal deterministic LTS of a network, and the number of states that it took.
    /// `None` if that is large, as a set of many states is slow to follow and seldom makes a good interface.
    fn traces(&self, network: Network, limit: u64) -> Built<Option<(Lts, u64)>> {
        let Some(lts) = self.within(limit, |budget| Ok(network.generate(budget)?))? else { return Ok(None) };
        let states = self.measure(&lts).states;
        let lts = reduce(lts, Equivalence::Branching, self.budget)?;
        if lts.state_count() as u64 > LARGEST {
            return Ok(None);
        }
        let most = 2 * lts.state_count() as u64 + 64;
        self.within(most, |budget| Ok((reduce(lts, Equivalence::WeakTrace, budget)?, states)))
    }

    /// An LTS with at least the visible traces of the environment, made with about `effort` states in all.
    /// `None` if it would allow everything.
    pub(crate) fn interface(&self, mut environment: Network, mut effort: u64) -> Built<Option<Lts>> {
        let mut grown = None;
        let piece = effort / 4;
        while let Some(next) = next_part(&environment, grown) {
            let group = environment.group(grown.into_iter().chain([next]).collect());
            let Some((lts, states)) = self.traces(group.inner.clone(), effort.min(piece))? else { break };
            environment = environment.replaced(vec![(group, lts)]);
            (grown, effort) =
                (Some(grown.map_or(next, |grown: usize| grown.min(next))), effort.saturating_sub(states));
        }
        let Some(grown) = grown else { return Ok(None) };
        let own = |vector: &Vector| {
            let moves = vector.moves.iter().filter(|&&(part, _)| part as usize == grown);
            Vector { moves: moves.map(|&(_, label)| (0, label)).collect(), result: vector.result.clone() }
        };
        let alone = Network::new(
            vec![environment.parts[grown].clone()],
            environment.vectors.iter().map(own).collect(),
        );
        Ok(self.traces(alone, piece)?.map(|(lts, _)| lts).filter(|lts| lts.state_count() > 1))
    }
}
