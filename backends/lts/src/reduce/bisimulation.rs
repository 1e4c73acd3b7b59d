//! Quotients by strong, branching and divergence-preserving branching bisimulation.

use pahub_base::{Budget, Stop};

use super::colours::colours;
use super::problem::Problem;
use super::refine::refine;
use crate::lts::DROPPED;
use crate::structure::NONE;
use crate::{Edge, INTERNAL, Lts};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bisimulation {
    Strong,
    Branching,
    DivBranching,
}

impl Problem<'_> {
    /// Each state's class and their number. Classes count from the initial state's, then by first member.
    fn solve(self, budget: &Budget) -> Result<(Vec<u32>, usize), Stop> {
        let mut class = refine(self, colours(self, budget)?, budget)?;
        let mut number = vec![NONE; class.len()];
        let mut count = 1;
        number[class[self.lts.initial as usize] as usize] = 0;
        for class in &mut class {
            if number[*class as usize] == NONE {
                number[*class as usize] = count;
                count += 1;
            }
            *class = number[*class as usize];
        }
        Ok((class, count as usize))
    }
}

/// The classes of strong bisimilarity, and their number.
pub(crate) fn classes(lts: &Lts, budget: &Budget) -> Result<(Vec<u32>, usize), Stop> {
    Problem { lts, rank: None }.solve(budget)
}

pub(crate) fn minimise(lts: Lts, kind: Bisimulation, budget: &Budget) -> Result<Lts, Stop> {
    kind.quotient(lts, &mut [], budget)
}

impl Bisimulation {
    /// The quotient, unreachable states included. Each `tracked` state is replaced by its class.
    pub(crate) fn quotient(self, mut lts: Lts, tracked: &mut [u32], budget: &Budget) -> Result<Lts, Stop> {
        budget.begin("reducing");
        let mut rank = None;
        if self != Bisimulation::Strong && lts.states().any(|s| lts.internal_successors(s).next().is_some()) {
            rank = Some(self.contract_cycles(&mut lts, tracked));
        }
        let (class, count) = Problem { lts: &lts, rank: rank.as_deref() }.solve(budget)?;
        tracked.iter_mut().for_each(|state| *state = class[*state as usize]);
        if count == lts.state_count() && lts.initial == 0 {
            return Ok(lts);
        }
        // A member without an inert step shows all that its class can do.
        let mut delegates = vec![NONE; count];
        for state in lts.states().rev() {
            let own = class[state as usize];
            let inert = |target: u32| target != state && class[target as usize] == own;
            if rank.is_none() || !lts.internal_successors(state).any(inert) {
                delegates[own as usize] = state;
            }
        }
        drop(rank);
        if delegates.is_sorted() {
            return Ok(lts.narrowed(&class, &delegates));
        }
        Ok(lts.merged(&class, count, |state| delegates[class[state as usize] as usize] == state, |_| true))
    }

    /// Merges each internal cycle into one state, which keeps a loop if divergence counts. Returns the ranks.
    fn contract_cycles(self, lts: &mut Lts, tracked: &mut [u32]) -> Vec<u32> {
        let keeps_loops = self == Bisimulation::DivBranching;
        let components = lts.internal_components();
        if components.count < lts.state_count() {
            tracked.iter_mut().for_each(|state| *state = components.of[*state as usize]);
            *lts = lts.merged(&components.of, components.count, |_| true, |_| keeps_loops);
            return lts.states().collect();
        }
        if !keeps_loops && lts.states().any(|state| lts.has_internal_loop(state)) {
            lts.rewrite_edges(|source, edge| match edge {
                Edge { label: INTERNAL, target } if target == source => Edge { label: DROPPED, target },
                _ => edge,
            });
        }
        components.of
    }
}
