//! Comparison of systems that pass names, under the early semantics of the pi-calculus.
//!
//! A graph spells each private name by itself, and reuses the spelling of one that it has forgotten. So a spelling is
//! only a *register*, and the graph is a history-dependent [`automaton`] (Montanari and Pistore, 1998). The names
//! that fill the registers are chosen for each pair of states, in [`moves`]. The [`game`] decides simulations and
//! bisimulations on such pairs, [`explain`] turns a lost one into a formula, and [`traces`] decides the rest.

mod automaton;
mod explain;
mod game;
mod moves;
mod traces;

use pahub_base::{Budget, Limit, Stop};

use super::inclusion::Observation;
use super::{Difference, Preorder, Relation, length, trace_effort};
use crate::graph::Unfolding;
use crate::reduce::Bisimulation;
use crate::{Equivalence, Graph};
use automaton::Automaton;
use game::{Answering, Game, Rules};
use moves::Pair;
use traces::{Ending, TraceSearch};

/// Trace inclusion is undecidable for automata with registers (Neven, Schwentick and Vianu, 2004). So its search keeps
/// at most this many names besides those of one pair of states.
const SPARE_NAMES: usize = 6;

/// Takes the graphs with all that they can reach.
pub(super) fn decide(
    sides: [(&dyn Graph, Unfolding); 2],
    relation: Relation,
    budget: &Budget,
) -> Result<Option<Difference>, Stop> {
    let bisimulation = match relation {
        Relation::Equivalence(equivalence) => equivalence.bisimulation(),
        Relation::Preorder(Preorder::Simulation | Preorder::Trace) => Bisimulation::Strong,
        Relation::Preorder(Preorder::WeakSimulation | Preorder::WeakTrace) => Bisimulation::Branching,
        Relation::Preorder(Preorder::FailuresDivergences) => Bisimulation::DivBranching,
    };
    let (automaton, [left, right]) = Automaton::of(sides, bisimulation, budget)?;
    budget.begin("comparing");
    let judge = Judge { automaton: &automaton, budget };
    let pair = Pair::initial(left, right);
    let both_ways = |preorder| {
        let forth = judge.preorder(&pair, preorder);
        let back = judge.preorder(&pair.mirrored(), preorder).map(|found| found.map(Difference::mirrored));
        let found = [&forth, &back].into_iter().flatten().flatten().min_by_key(|it| length(it)).cloned();
        if found.is_some() { Ok(found) } else { forth.and(back) }
    };
    let answering = match relation {
        Relation::Preorder(preorder) => return judge.preorder(&pair, preorder),
        Relation::Equivalence(Equivalence::Trace) => return both_ways(Preorder::Trace),
        Relation::Equivalence(Equivalence::WeakTrace) => return both_ways(Preorder::WeakTrace),
        Relation::Equivalence(Equivalence::Safety) => return both_ways(Preorder::WeakSimulation),
        Relation::Equivalence(Equivalence::Strong) => Answering::Strong,
        Relation::Equivalence(Equivalence::Branching) => Answering::Branching { sees_divergence: false },
        Relation::Equivalence(Equivalence::DivBranching) => Answering::Branching { sees_divergence: true },
        Relation::Equivalence(Equivalence::Weak) => Answering::Weak,
        Relation::Equivalence(Equivalence::TauStarA) => Answering::TauStarA,
    };
    judge.play(&pair, Rules { answering, is_symmetric: true })
}

struct Judge<'a> {
    automaton: &'a Automaton,
    budget: &'a Budget,
}

impl Judge<'_> {
    fn preorder(&self, pair: &Pair, preorder: Preorder) -> Result<Option<Difference>, Stop> {
        let simulation = |answering| Rules { answering, is_symmetric: false };
        let (observation, stronger) = match preorder {
            Preorder::Simulation => return self.play(pair, simulation(Answering::Strong)),
            Preorder::WeakSimulation => return self.play(pair, simulation(Answering::Delayed)),
            Preorder::Trace => (Observation::Traces, simulation(Answering::Strong)),
            Preorder::WeakTrace => (Observation::WeakTraces, simulation(Answering::Delayed)),
            Preorder::FailuresDivergences => {
                let answering = Answering::Branching { sees_divergence: true };
                (Observation::FailuresDivergences, Rules { answering, is_symmetric: true })
            }
        };
        let mut ending = self.search(pair, observation, 0, usize::MAX)?;
        if let Ending::Unfinished = ending {
            if Game::new(self.automaton, stronger).is_won(pair, self.budget)? {
                return Ok(None);
            }
            ending = self.search(pair, observation, SPARE_NAMES, usize::MAX)?;
        }
        match ending {
            Ending::Included => Ok(None),
            Ending::Excess(difference) => Ok(Some(difference)),
            Ending::Unfinished => Err(Limit::Names.into()),
        }
    }

    fn search(
        &self,
        pair: &Pair,
        observation: Observation,
        spare: usize,
        effort: usize,
    ) -> Result<Ending, Stop> {
        let most_names = 2 * self.automaton.most_registers() + spare;
        TraceSearch::new(self.automaton, observation, most_names).run(pair, effort, self.budget)
    }

    /// A trace explains a lost game best, if there is one.
    fn play(&self, pair: &Pair, rules: Rules) -> Result<Option<Difference>, Stop> {
        let mut game = Game::new(self.automaton, rules);
        if game.is_won(pair, self.budget)? {
            return Ok(None);
        }
        let is_strong = rules.answering == Answering::Strong;
        let observation = if is_strong { Observation::Traces } else { Observation::WeakTraces };
        let trace = |pair: &Pair| match self.search(pair, observation, 0, trace_effort(game.size()) / 16) {
            Ok(Ending::Excess(difference)) => Some(difference),
            _ => None,
        };
        let back = rules.is_symmetric.then(|| trace(&pair.mirrored())).flatten().map(Difference::mirrored);
        let shortest = trace(pair).into_iter().chain(back).min_by_key(length);
        Ok(Some(shortest.unwrap_or_else(|| explain::difference(&game, pair))))
    }
}
