//! Trace inclusion and failures-divergences refinement, breadth first with antichains
//! (Laveaux, Groote and Willemse, "Correct and Efficient Antichain Algorithms for Refinement Checking").
//!
//! The search pairs a left state with the set of right states after the same trace. A pair is skipped if
//! one with the same left state and a smaller set was visited: that one fails no later.

use std::rc::Rc;

use pahub_base::{Numbering, Stop};
use pahub_ir::label::Label;
use rustc_hash::FxHashMap;

use super::pair::labelled;
use super::{Difference, Formula, Node, Pair, Side};
use crate::graph::grown;
use crate::{Edge, INTERNAL};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Observation {
    #[default]
    Traces,
    WeakTraces,
    FailuresDivergences,
}

#[derive(Clone, Copy)]
struct Visit {
    state: u32,
    set: usize,
    /// The earlier visit and the letter that led here, apart from invisible steps.
    origin: Option<(usize, u32)>,
}

#[derive(Default)]
pub(super) struct Inclusion {
    observation: Observation,
    max_length: usize,
    sets: Numbering<Rc<[u32]>>,
    set_moves: FxHashMap<(usize, u32), usize>,
    /// The minimal sets visited with each left state, by their least member.
    antichains: FxHashMap<(u32, u32), Vec<usize>>,
    /// Whether some state of a set diverges, after which the right side allows anything.
    chaotic: Vec<Option<bool>>,
    visits: Vec<Visit>,
}

fn is_subset(small: &[u32], large: &[u32]) -> bool {
    small.len() <= large.len() && small.iter().all(|state| large.binary_search(state).is_ok())
}

impl Inclusion {
    pub(super) fn new(observation: Observation) -> Inclusion {
        Inclusion { observation, max_length: usize::MAX, ..Inclusion::default() }
    }

    pub(super) fn up_to(self, max_length: usize) -> Inclusion {
        Inclusion { max_length, ..self }
    }

    /// Looks for a behaviour of the left side alone, for at most `effort` steps.
    pub(super) fn search(mut self, pair: &mut Pair, effort: usize) -> Result<Option<Difference>, Stop> {
        let weak = self.observation != Observation::Traces;
        let (left, right) = pair.initial();
        let last_step = pair.steps.saturating_add(effort);
        let mut candidates = vec![Visit { state: left, set: self.number(pair, vec![right])?, origin: None }];
        for _ in 0..self.max_length {
            let mut next = self.visits.len();
            candidates.drain(..).for_each(|visit| self.offer(visit, pair));
            if next == self.visits.len() {
                break;
            }
            while let Some(&visit) = self.visits.get(next).filter(|_| pair.steps < last_step) {
                next += 1;
                let row = pair.row(Side::Left, visit.state)?;
                if self.observation == Observation::FailuresDivergences {
                    if self.is_chaotic(pair, visit.set)? {
                        continue;
                    }
                    if let Some(end) = self.failure(pair, visit, &row)? {
                        return Ok(Some(Difference::of_formula(Formula::after(
                            &self.trace(pair, visit.origin),
                            true,
                            end,
                        ))));
                    }
                }
                for edge in row.iter() {
                    if weak && edge.label == INTERNAL {
                        self.offer(Visit { state: edge.target, ..visit }, pair);
                        continue;
                    }
                    let set = self.step(pair, visit.set, edge.label)?;
                    let origin = Some((next - 1, edge.label));
                    if self.sets[set].is_empty() {
                        return Ok(Some(Difference::of_trace(self.trace(pair, origin), weak)));
                    }
                    candidates.push(Visit { state: edge.target, set, origin });
                }
            }
            if pair.steps >= last_step {
                break;
            }
        }
        Ok(None)
    }

    fn number(&mut self, pair: &mut Pair, states: Vec<u32>) -> Result<usize, Stop> {
        let states = if self.observation == Observation::Traces { states } else { pair.closure(states)? };
        Ok(self.sets.number(states.into()) as usize)
    }

    fn step(&mut self, pair: &mut Pair, set: usize, letter: u32) -> Result<usize, Stop> {
        if let Some(&known) = self.set_moves.get(&(set, letter)) {
            return Ok(known);
        }
        let targets = pair.after(&self.sets[set], letter)?;
        let next = self.number(pair, targets)?;
        self.set_moves.insert((set, letter), next);
        Ok(next)
    }

    fn offer(&mut self, visit: Visit, pair: &mut Pair) {
        let set = &self.sets[visit.set];
        let mut rivals = set.iter().filter_map(|&least| self.antichains.get(&(visit.state, least))).flatten();
        if rivals.any(|&rival| {
            pair.steps += 1;
            rival == visit.set || is_subset(&self.sets[rival], set)
        }) {
            return;
        }
        let antichain = self.antichains.entry((visit.state, set[0])).or_default();
        antichain.retain(|&rival| !is_subset(set, &self.sets[rival]));
        antichain.push(visit.set);
        self.visits.push(visit);
    }

    fn is_chaotic(&mut self, pair: &mut Pair, set: usize) -> Result<bool, Stop> {
        if let Some(known) = *grown(&mut self.chaotic, set as u32, None) {
            return Ok(known);
        }
        let mut states = self.sets[set].iter();
        let chaotic = states
            .try_fold(false, |found, &state| Ok::<_, Stop>(found || pair.diverges(Side::Right, state)?))?;
        self.chaotic[set] = Some(chaotic);
        Ok(chaotic)
    }

    /// A divergence or a refusal of the left state that no state of the set matches.
    fn failure(&self, pair: &mut Pair, visit: Visit, row: &[Edge]) -> Result<Option<Node>, Stop> {
        if !labelled(row, INTERNAL).is_empty() {
            return Ok(pair.diverges(Side::Left, visit.state)?.then_some(Node::Diverges { within: 0 }));
        }
        for &state in self.sets[visit.set].iter() {
            if pair.row(Side::Right, state)?.iter().all(|edge| !labelled(row, edge.label).is_empty()) {
                return Ok(None);
            }
        }
        let offered = row.chunk_by(|a, b| a.label == b.label).map(|group| pair.label(group[0].label));
        Ok(Some(Node::OffersOnly(offered.collect())))
    }

    fn trace(&self, pair: &Pair, last: Option<(usize, u32)>) -> Vec<Label> {
        let steps = std::iter::successors(last, |&(earlier, _)| self.visits[earlier].origin);
        let mut labels: Vec<Label> = steps.map(|(_, letter)| pair.label(letter)).collect();
        labels.reverse();
        labels
    }
}
