//! The part of a state space that explains a verdict.

use pahub_ir::label::Label;
use pahub_lts::{Graph, Transition};
use rustc_hash::FxHashMap;

use crate::space::{Colour, Event, LabelId, NextState, Space, StateId, StepId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Trace,
    /// A trace that is a whole run, because its last state has no step.
    EndedRun,
    /// The steps from this index on are a cycle.
    Lasso(usize),
    /// Each source is the initial state or the target of an earlier step.
    Subgraph,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EvidenceStep {
    pub source: StateId,
    pub label: Label,
    pub target: StateId,
}

/// It needs no graph to be read. A path that passes a state twice lists it twice, so that it does not become a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence {
    pub shape: Shape,
    /// The codes of each state, by the numbers in the steps. The first is the initial state.
    pub states: Vec<Vec<u32>>,
    pub steps: Vec<EvidenceStep>,
}

impl Evidence {
    /// Makes evidence of transitions of a graph, of which the first leaves its initial state.
    pub fn of(shape: Shape, transitions: &[Transition], graph: &dyn Graph) -> Evidence {
        let mut evidence = Evidence { shape, states: vec![graph.codes(graph.initial())], steps: Vec::new() };
        let mut numbers = FxHashMap::from_iter([(graph.initial(), StateId(0))]);
        for (index, &(source, label, target)) in transitions.iter().enumerate() {
            let next = StateId(evidence.states.len() as u32);
            let number = match shape {
                Shape::Subgraph => *numbers.entry(target).or_insert(next),
                Shape::Lasso(start) if index + 1 == transitions.len() => StateId(start as u32),
                _ => next,
            };
            evidence.states.extend((number == next).then(|| graph.codes(target)));
            let source = if shape == Shape::Subgraph { numbers[&source] } else { StateId(index as u32) };
            evidence.steps.push(EvidenceStep { source, label: graph.label(label).clone(), target: number });
        }
        evidence
    }

    /// Labels the path of states along which a search came to an event, by taking its steps once more. The trace to a
    /// failed assertion gets the step in which it fails.
    pub fn along(space: &dyn Space, path: Vec<Vec<u32>>, event: &Event) -> Evidence {
        let mut stepper = space.stepper(true);
        let mut states = vec![path[0].clone()];
        let mut labels = Vec::new();
        for pair in path.windows(2) {
            let mut step = |may_reduce| step_between(&mut *stepper, &pair[0], &pair[1], may_reduce);
            let id = step(false).or_else(|| step(true)).expect("there is one successor function");
            let label = stepper.step(id).label;
            if label != LabelId::STUTTER {
                states.push(pair[1].clone());
                labels.push(label);
            }
        }
        let last = &path[path.len() - 1];
        if *event == Event::Failure
            && stepper.expand(last, false).is_ok()
            && !stepper.expansion().is_failure
            && let Some(&id) = stepper.expansion().steps.iter().find(|&&id| stepper.step(id).fails)
        {
            let mut writes = Vec::new();
            stepper.writes(id, &mut writes);
            states.push(written(last, &writes));
            labels.push(stepper.step(id).label);
        }
        let spellings = space.labels_from(0);
        let step = |(index, label): (u32, LabelId)| EvidenceStep {
            source: StateId(index),
            label: spellings[label.index()].clone(),
            target: StateId(index + 1),
        };
        Evidence { shape: Shape::Trace, states, steps: (0..).zip(labels).map(step).collect() }
    }

    /// The run that passes the states of the stem, and then takes the steps of the cycle for ever. Each of those has its
    /// label and its target.
    pub(crate) fn lasso(space: &dyn Space, stem: Vec<Vec<u32>>, cycle: Vec<(LabelId, Vec<u32>)>) -> Evidence {
        let mut lasso = Evidence::along(space, stem, &Event::Settled);
        if cycle[0].0 == LabelId::STUTTER {
            return Evidence { shape: Shape::EndedRun, ..lasso };
        }
        let spellings = space.labels_from(0);
        let start = lasso.steps.len();
        lasso.extend(cycle.into_iter().map(|(label, target)| (spellings[label.index()].clone(), target)));
        lasso.closed_at(start)
    }

    /// The run that passes the states of the stem, and then those of the cycle for ever. The stem ends with the first of
    /// these. Each step of the cycle is one whose colour passes a test, given its index. None if a colour is not known exactly.
    pub fn lasso_through(
        space: &dyn Space,
        stem: Vec<Vec<u32>>,
        cycle: &[Vec<u32>],
        may_reduce: bool,
        fits: impl Fn(usize, Colour) -> bool,
    ) -> Option<Evidence> {
        let mut stepper = space.stepper(true);
        let mut steps = Vec::new();
        for (index, (source, target)) in cycle.iter().zip(cycle.iter().cycle().skip(1)).enumerate() {
            let mut colours = Vec::new();
            stepper.expand(source, may_reduce).ok()?;
            stepper.observer().colours(source, &mut colours).then_some(())?;
            let is_it = |&(&id, colour): &(&StepId, Colour)| {
                let mut writes = Vec::new();
                stepper.writes(id, &mut writes);
                fits(index, colour) && trimmed(&written(source, &writes)) == trimmed(target)
            };
            let (&id, _) = stepper.expansion().steps.iter().zip(colours).find(is_it)?;
            steps.push((stepper.step(id).label, target.clone()));
        }
        Some(Evidence::lasso(space, stem, steps))
    }

    fn extend(&mut self, steps: impl Iterator<Item = (Label, Vec<u32>)>) {
        for (label, state) in steps {
            let source = self.steps.len() as u32;
            self.steps.push(EvidenceStep { source: StateId(source), label, target: StateId(source + 1) });
            self.states.push(state);
        }
    }

    /// Makes a lasso of a trace whose last state is the one after so many steps.
    fn closed_at(mut self, start: usize) -> Evidence {
        self.states.pop();
        self.steps.last_mut().expect("a cycle has a step").target = StateId(start as u32);
        Evidence { shape: Shape::Lasso(start), ..self }
    }

    /// Writes a lasso in the shortest way that gives the same run.
    pub(crate) fn fold_lasso(&mut self) {
        let Shape::Lasso(start) = self.shape else { return };
        let state = |id: StateId| &self.states[id.0 as usize];
        let told = self
            .steps
            .iter()
            .map(|step| (trimmed(state(step.source)), &step.label, trimmed(state(step.target))));
        let mut stem: Vec<_> = told.collect();
        let mut cycle = stem.split_off(start);
        fold_lasso(&mut stem, &mut cycle);
        // The folded run starts as this one does.
        let start = stem.len();
        let length = start + cycle.len();
        self.steps.truncate(length);
        self.states.resize(length + 1, Vec::new());
        *self = self.clone().closed_at(start);
    }
}

/// Shortens the stem and the cycle as far as leaves their endless run the same.
pub fn fold_lasso<T: PartialEq>(stem: &mut Vec<T>, cycle: &mut Vec<T>) {
    let length = cycle.len();
    let is_period =
        |&period: &usize| length.is_multiple_of(period) && cycle[period..] == cycle[..length - period];
    cycle.truncate((1..length).find(is_period).unwrap_or(length));
    let shared = stem.iter().rev().zip(cycle.iter().rev().cycle()).take_while(|(a, b)| a == b).count();
    stem.truncate(stem.len() - shared);
    let turn = shared % cycle.len().max(1);
    cycle.rotate_right(turn);
}

/// Zeros at the end of a state do not change it.
pub(crate) fn trimmed(state: &[u32]) -> &[u32] {
    &state[..state.iter().rposition(|&code| code != 0).map_or(0, |last| last + 1)]
}

pub(crate) fn written(source: &[u32], writes: &[(u32, u32)]) -> Vec<u32> {
    let mut target = source.to_vec();
    for &(slot, code) in writes {
        target.resize(target.len().max(slot as usize + 1), 0);
        target[slot as usize] = code;
    }
    target
}

/// The first step from one state to another, if there is any. No driver stores parents: each finds them by this.
pub fn step_between(
    stepper: &mut dyn NextState,
    source: &[u32],
    target: &[u32],
    may_reduce: bool,
) -> Option<StepId> {
    stepper.expand(source, may_reduce).ok()?;
    let code = |state: &[u32], slot: usize| state.get(slot).copied().unwrap_or(0);
    let first_difference = |state: &[u32]| {
        (0..state.len().max(target.len())).find(|&slot| code(state, slot) != code(target, slot))
    };
    // Most steps fail to make this one write, which takes no copy of the state to see.
    let needed = first_difference(source).map(|slot| (slot as u32, code(target, slot)));
    let mut writes = Vec::new();
    stepper.expansion().steps.iter().copied().find(|&id| {
        writes.clear();
        stepper.writes(id, &mut writes);
        needed.is_none_or(|write| writes.contains(&write))
            && first_difference(&written(source, &writes)).is_none()
    })
}
