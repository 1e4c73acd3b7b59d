//! From what a search has found to evidence in the model's own words: who does what in each step, which steps matter, and
//! a few sentences on what has gone wrong.

mod assertion;
mod cycle;
mod deadlock;
mod formula;
mod history;
mod lanes;
mod relevance;
mod retelling;

use pahub_check::{Check, Reason};
use pahub_search as search;

use crate::evidence::{Evidence, Shape};
use crate::narration::{Described, ModelSpace, bare_step};
use crate::session::Session;
pub use formula::quoted;
use history::History;

/// A subgraph can be as large as the model, and the account of a step takes kilobytes. Later steps have only their states and labels.
const TOLD_STEPS_OF_A_SUBGRAPH: usize = 2000;

/// What the evidence is meant to show.
#[derive(Clone, Copy)]
pub enum Focus<'a> {
    /// It is just a run, as a simulation has it.
    Run,
    Deadlock,
    Assertion,
    /// The run leads to a run-time error.
    Fault,
    /// It shows that a property holds.
    Witness,
    Violation {
        check: &'a Check,
        reason: Option<&'a Reason>,
        is_fair: bool,
    },
}

/// A stored LTS has no space, and then only its labels are known.
pub fn describe(
    session: &Session,
    space: Option<&dyn Described>,
    found: search::Evidence,
    focus: Focus,
) -> Evidence {
    let mut evidence = skeleton(&found, focus);
    let own = space.and_then(Described::engine);
    let retold = own.and_then(|own| retelling::retell(own, &found, &session.budget));
    let teller = retold.as_ref().map(|retold| &retold.space as &dyn Described).or(space);
    // For a path these are its states in turn, so the last state of a lasso is there twice.
    let path: Vec<&[u32]> = match &retold {
        Some(retold) => retold.states.iter().map(Vec::as_slice).collect(),
        None => {
            let targets = evidence.steps[..evidence.stem].iter().map(|step| step.target as usize);
            [0].into_iter().chain(targets).map(|state| &found.states[state][..]).collect()
        }
    };
    if let Some(teller) = teller {
        tell(&mut evidence, teller, &found, &path, session.keeps_states);
    }
    let engine = teller.and_then(Described::engine);
    let history = History { session, evidence: &evidence, path: &path, engine };
    let (explanation, causes) = explain(&history, focus, own, &found);
    evidence.explanation = explanation;
    if let (Some(engine), Some(causes)) = (engine, causes) {
        relevance::mark(&mut evidence, causes, engine.inner.model());
    }
    evidence
}

fn skeleton(found: &search::Evidence, focus: Focus) -> Evidence {
    let (shape, cycle_start) = match found.shape {
        search::Shape::Trace | search::Shape::EndedRun => (Shape::Trace, None),
        search::Shape::Lasso(start) => (Shape::Lasso, Some(start)),
        search::Shape::Subgraph => (Shape::Subgraph, None),
    };
    let steps: Vec<_> =
        found.steps.iter().map(|step| bare_step(step.source.0, step.label.clone(), step.target.0)).collect();
    let stem = match (shape, focus) {
        (Shape::Subgraph, Focus::Violation { reason: Some(reason), .. }) => {
            let goes_on = |&(index, step): &(usize, &crate::Step)| {
                step.source == index.checked_sub(1).map_or(0, |earlier| steps[earlier].target)
            };
            steps.iter().enumerate().take(reason.step).take_while(goes_on).count()
        }
        (Shape::Subgraph, _) => 0,
        _ => steps.len(),
    };
    Evidence {
        shape,
        steps,
        cycle_start,
        explanation: Vec::new(),
        last_state: None,
        is_witness: matches!(focus, Focus::Witness),
        ends: found.shape == search::Shape::EndedRun,
        states: Vec::new(),
        stem,
        lanes: Vec::new(),
    }
}

/// Fills in the steps, the states and the lanes.
fn tell(
    evidence: &mut Evidence,
    teller: &dyn Described,
    found: &search::Evidence,
    path: &[&[u32]],
    keeps_states: bool,
) {
    let mut narrator = teller.narrator();
    let is_path = evidence.shape != Shape::Subgraph;
    let codes =
        |state: u32, index: usize| if is_path { path[index] } else { &found.states[state as usize][..] };
    let told = if is_path { usize::MAX } else { evidence.stem + TOLD_STEPS_OF_A_SUBGRAPH };
    for (index, step) in evidence.steps.iter_mut().enumerate().take(told) {
        narrator.complete(step, codes(step.source, index), codes(step.target, index + 1));
    }
    if keeps_states {
        evidence.states =
            (0..found.states.len()).map(|state| narrator.state(codes(state as u32, state))).collect();
    }
    evidence.last_state = Some(narrator.state(path[path.len() - 1]));
    let stem = evidence.stem;
    evidence.lanes = lanes::assign(&mut evidence.steps[..stem], |index| narrator.state(path[index]));
    lanes::number_twins(evidence);
}

/// Gives the sentences, and what they speak of if the other steps may be folded.
fn explain(
    history: &History,
    focus: Focus,
    own: Option<&ModelSpace>,
    found: &search::Evidence,
) -> (Vec<String>, Option<relevance::Causes>) {
    let mut causes = relevance::Causes::default();
    let mut lines = Vec::new();
    match focus {
        Focus::Witness | Focus::Fault => return (lines, None),
        Focus::Run => {
            lines.extend(assertion::explain(history, &mut causes));
            lines.extend(deadlock::explain(history, &mut causes));
            return (lines, None);
        }
        Focus::Assertion => lines.extend(assertion::explain(history, &mut causes)),
        Focus::Deadlock => lines.extend(deadlock::explain(history, &mut causes)),
        Focus::Violation { check, reason, is_fair } => {
            let failure = formula::Failure { check, reason, own, found };
            lines.extend(failure.explain(history, &mut causes));
            lines.extend(cycle::explain(history, check.is_about_runs(), is_fair));
            // A run that has done something wrong may also happen to end in a deadlock, which is then beside the point.
            if history.evidence.ends || reason.is_none_or(|reason| reason.lacks_step) {
                lines.extend(deadlock::explain(history, &mut causes));
            }
        }
    }
    (lines, Some(causes))
}
