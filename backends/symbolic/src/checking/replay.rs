//! Takes the hops of a walk once more, in the engine. So no evidence rests on the diagrams alone.

use pahub_search::{Event, Evidence, EvidenceStep, NextState, Shape, Space, StateId, StepId, fold_lasso};

use super::product::Edge;
use super::walks::Walk;
use crate::diagrams::{Fallible, Halt, Set};
use crate::reached::{Hop, Reached};
use crate::setback::{Outcome, Setback};

fn target(stepper: &dyn NextState, source: &[u32], step: StepId) -> Vec<u32> {
    let mut writes = Vec::new();
    stepper.writes(step, &mut writes);
    let mut target = source.to_vec();
    for (slot, code) in writes {
        target.resize(target.len().max(slot as usize + 1), 0);
        target[slot as usize] = code;
    }
    target
}

pub(super) fn disagreement() -> Setback {
    Setback::Refused(
        "the engine cannot take a trace that the decision diagrams have; this is a defect of pahub".into(),
    )
}

/// A walk that has grown too long is none.
pub(super) fn unless_too_long<T>(walk: Fallible<T>) -> Fallible<Option<T>> {
    match walk {
        Err(Halt::Abandoned) => Ok(None),
        walk => walk.map(Some),
    }
}

/// A walk from the initial state to one of some states, which must be reachable. It passes no run-time error.
pub(super) fn walk_to(reached: &mut Reached, targets: &Set) -> Fallible<Option<Walk>> {
    let states = reached.states.clone();
    let edge = Edge { from: 0, to: 0, guard: states.clone(), steps: Some(reached.steps.clone()) };
    let mut walk = Walk::new(reached, 0);
    let is_found = unless_too_long(walk.go(reached, &[edge], &vec![targets.clone()], &vec![states]))?;
    Ok((is_found == Some(true)).then_some(walk))
}

/// The evidence of some hops from the initial state. The shape of a lasso counts in those hops.
pub(super) fn evidence(
    space: &dyn Space,
    reached: &mut Reached,
    mut hops: Vec<Hop>,
    mut shape: Shape,
    is_deadlock: bool,
) -> Outcome<Evidence> {
    if let Shape::Lasso(start) = shape {
        let sources = [&reached.initial].into_iter().chain(hops.iter().map(|hop| &hop.target));
        let mut stem: Vec<_> = sources.zip(&hops).collect();
        let mut cycle = stem.split_off(start);
        fold_lasso(&mut stem, &mut cycle);
        shape = Shape::Lasso(stem.len());
        let length = stem.len() + cycle.len();
        hops.truncate(length);
    }
    let mut evidence = Evidence { shape, states: vec![space.initial()], steps: Vec::new() };
    let mut stepper = space.stepper(true);
    let mut labels = Vec::new();
    for (index, hop) in (0..).zip(reached.encoding.completed(hops, is_deadlock)) {
        reached.forest.budget.check()?;
        let source = &evidence.states[index as usize];
        stepper.expand(source, false).map_err(|_| disagreement())?;
        labels.extend(space.labels_from(labels.len()));
        let note = reached.notes[hop.note as usize];
        let label = &reached.labels[note.label.expect("a step that is cut is on no walk") as usize];
        let is_alike = |id: &&StepId| {
            stepper.step(**id).fails == note.fails && labels[stepper.step(**id).label.index()] == *label
        };
        let alike = stepper.expansion().steps.iter().filter(is_alike);
        let mut targets = alike.map(|&id| (stepper.step(id).label, target(&*stepper, source, id)));
        let (own, target) =
            targets.find(|(_, it)| reached.encoding.is_hop(source, it, &hop)).ok_or_else(disagreement)?;
        let label = labels[own.index()].clone();
        evidence.steps.push(EvidenceStep { source: StateId(index), label, target: StateId(index + 1) });
        evidence.states.push(target);
    }
    if let (Shape::Lasso(start), Some(last)) = (shape, evidence.steps.last_mut()) {
        last.target = StateId(start as u32);
        evidence.states.pop();
    }
    Ok(evidence)
}

/// The run-time error of the state in which some evidence ends.
pub(super) fn fault(space: &dyn Space, evidence: &Evidence) -> Outcome<Box<pahub_data::Fault>> {
    match space.stepper(false).expand(&evidence.states[evidence.states.len() - 1], false) {
        Err(Event::ModelFault(fault)) => Ok(fault),
        _ => Err(disagreement()),
    }
}

/// Has the engine confirm that some evidence ends in a deadlock.
pub(super) fn require_deadlock(space: &dyn Space, evidence: &Evidence) -> Outcome {
    let mut stepper = space.stepper(true);
    stepper.expand(&evidence.states[evidence.states.len() - 1], false).map_err(|_| disagreement())?;
    if stepper.expansion().steps.is_empty() && !stepper.expansion().is_end {
        Ok(())
    } else {
        Err(disagreement())
    }
}

/// The same path in another engine of the same model. Their codes differ, but they list the steps of a state in one order.
pub fn retold(evidence: &Evidence, from: &dyn Space, to: &dyn Space) -> Option<Evidence> {
    let mut old = from.stepper(true);
    let mut new = to.stepper(true);
    let mut labels = Vec::new();
    let mut states = vec![to.initial()];
    let length = |state: &[u32]| state.iter().rposition(|&code| code != 0).map_or(0, |last| last + 1);
    for (index, step) in evidence.steps.iter().enumerate() {
        let source = &evidence.states[index];
        let wanted = &evidence.states[step.target.0 as usize];
        old.expand(source, false).ok()?;
        new.expand(&states[index], false).ok()?;
        labels.extend(to.labels_from(labels.len()));
        let is_wanted = |&(&known, &own): &(&StepId, &StepId)| {
            labels[new.step(own).label.index()] == step.label && {
                let target = target(&*old, source, known);
                target[..length(&target)] == wanted[..length(wanted)]
            }
        };
        let (_, &own) = old.expansion().steps.iter().zip(new.expansion().steps).find(is_wanted)?;
        states.push(target(&*new, &states[index], own));
    }
    states.truncate(evidence.states.len());
    Some(Evidence { states, ..evidence.clone() })
}
