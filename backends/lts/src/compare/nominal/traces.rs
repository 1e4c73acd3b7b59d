//! Trace inclusion and failures-divergences refinement, breadth first with antichains as in [`crate::compare::inclusion`].
//!
//! The set of the right side's configurations may hold ever more names. A visit with too many is left out, so the
//! search may end without a verdict.

use pahub_base::{Budget, Stop};
use pahub_ir::label::Label;
use rustc_hash::FxHashMap;

use super::automaton::Automaton;
use super::moves::{Action, Configuration, Known, Move, Name, Pair, Spellings, renumber};
use crate::compare::inclusion::Observation;
use crate::compare::{Difference, Formula, Node};

pub(super) enum Ending {
    Included,
    Excess(Difference),
    Unfinished,
}

/// The left side's configuration, and all those in which the right side can be after the same trace.
struct Visit {
    left: Configuration,
    right: Vec<Configuration>,
    /// The earlier visit, the action that led here, and each name's number after that action.
    origin: Option<(usize, Action, Vec<Name>)>,
}

pub(super) struct TraceSearch<'a> {
    automaton: &'a Automaton,
    observation: Observation,
    most_names: usize,
    visits: Vec<Visit>,
    /// The visits of each left configuration.
    rivals: FxHashMap<Configuration, Vec<usize>>,
    is_whole: bool,
    steps: usize,
}

impl<'a> TraceSearch<'a> {
    pub fn new(automaton: &'a Automaton, observation: Observation, most_names: usize) -> TraceSearch<'a> {
        TraceSearch {
            automaton,
            observation,
            most_names,
            visits: Vec::new(),
            rivals: FxHashMap::default(),
            is_whole: true,
            steps: 0,
        }
    }

    /// Looks for a behaviour of the left side alone, for at most `effort` steps.
    pub fn run(mut self, Pair([left, right]): &Pair, effort: usize, budget: &Budget) -> Result<Ending, Stop> {
        let right = self.settled(vec![right.clone()], &Known::default());
        self.visits.push(Visit { left: left.clone(), right, origin: None });
        let mut next = 0;
        while next < self.visits.len() {
            // Internal steps add to the visits of this length, and visible ones wait until those are done.
            let mut longer = Vec::new();
            while next < self.visits.len() {
                budget.advance("comparing", self.visits.len(), "pairs")?;
                if self.steps > effort {
                    return Ok(Ending::Unfinished);
                } else if let Some(difference) = self.expand(next, &mut longer) {
                    return Ok(Ending::Excess(difference));
                }
                next += 1;
            }
            longer.into_iter().for_each(|(source, step, right)| self.offer(source, step, right));
        }
        Ok(if self.is_whole { Ending::Included } else { Ending::Unfinished })
    }

    fn is_weak(&self) -> bool {
        self.observation != Observation::Traces
    }

    fn settled(&self, configurations: Vec<Configuration>, known: &Known) -> Vec<Configuration> {
        if self.is_weak() { self.automaton.closure(configurations, known) } else { configurations }
    }

    fn expand(
        &mut self,
        visit: usize,
        longer: &mut Vec<(usize, Move, Vec<Configuration>)>,
    ) -> Option<Difference> {
        let automaton = self.automaton;
        let Visit { left, right, .. } = &self.visits[visit];
        let right = right.clone();
        let known = automaton.known([left].into_iter().chain(&right));
        let moves = automaton.moves(left, &known);
        let replies: Vec<Vec<Move>> = right.iter().map(|source| automaton.moves(source, &known)).collect();
        if self.observation == Observation::FailuresDivergences {
            if right.iter().any(|source| automaton.diverges[source.state as usize]) {
                return None;
            } else if let Some(difference) = self.failure(visit, &moves, &replies) {
                return Some(difference);
            }
        }
        for (action, target) in moves {
            self.steps += right.len();
            if self.is_weak() && action.is_internal() {
                self.offer(visit, (action, target), right.clone());
                continue;
            }
            let alike = replies.iter().flatten().filter(|(own, _)| *own == action);
            let after = self.settled(alike.map(|(_, reply)| reply.clone()).collect(), &known.after(&action));
            if after.is_empty() {
                let (mut labels, mut spellings) = self.trace(visit);
                labels.push(spellings.label(automaton, &action));
                return Some(Difference::of_trace(labels, self.is_weak()));
            }
            longer.push((visit, (action, target), after));
        }
        None
    }

    /// A visit is skipped if one with fewer configurations on the right was made: that one fails no later.
    fn offer(&mut self, source: usize, (action, mut left): Move, mut right: Vec<Configuration>) {
        if right.contains(&left) {
            return;
        }
        right.sort_unstable();
        let old = renumber([&mut left].into_iter().chain(&mut right));
        right.sort_unstable();
        right.dedup();
        let rivals = self.rivals.entry(left.clone()).or_default();
        self.steps += rivals.len();
        let is_smaller =
            |&rival: &usize| self.visits[rival].right.iter().all(|it| right.binary_search(it).is_ok());
        if rivals.iter().any(is_smaller) {
        } else if old.len() > self.most_names {
            self.is_whole = false;
        } else {
            rivals.push(self.visits.len());
            self.visits.push(Visit { left, right, origin: Some((source, action, old)) });
        }
    }

    /// A divergence or a refusal of the left side that the right side lacks.
    fn failure(&self, visit: usize, moves: &[Move], replies: &[Vec<Move>]) -> Option<Difference> {
        let offers = |action: &Action| moves.iter().any(|(own, _)| own == action);
        let diverges = self.automaton.diverges[self.visits[visit].left.state as usize];
        let is_stable = !offers(&Action::default());
        let refuses_more = || !replies.iter().any(|moves| moves.iter().all(|(action, _)| offers(action)));
        (diverges || is_stable && refuses_more()).then_some(())?;
        let (labels, spellings) = self.trace(visit);
        let mut offered: Vec<Label> =
            moves.iter().map(|(it, _)| spellings.clone().label(self.automaton, it)).collect();
        offered.dedup();
        let end = if diverges { Node::Diverges { within: 0 } } else { Node::OffersOnly(offered) };
        Some(Difference::of_formula(Formula::after(&labels, true, end)))
    }

    /// The labels that lead to a visit, and the spellings of its names.
    fn trace(&self, visit: usize) -> (Vec<Label>, Spellings) {
        let origin = |visit: usize| self.visits[visit].origin.as_ref();
        let path: Vec<_> = std::iter::successors(origin(visit), |(earlier, ..)| origin(*earlier)).collect();
        let mut labels = Vec::new();
        let mut spellings = Spellings::default();
        for (_, action, old) in path.into_iter().rev() {
            if !(self.is_weak() && action.is_internal()) {
                labels.push(spellings.label(self.automaton, action));
            }
            spellings = spellings.renumbered(old);
        }
        (labels, spellings)
    }
}
