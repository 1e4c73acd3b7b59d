//! Replays a run that another method has found, of which only the labels are known.
//!
//! The engine gathers the states that those labels lead through. The task's own search then runs inside them, so a verdict
//! and its evidence are the engine's.

use std::collections::HashSet;

use pahub_base::Budget;
use pahub_check::Verdict;
use pahub_ir::label::Label;
use pahub_search::{Event, Expansion, LabelId, Local, NextState, Observer, Space, Step, StepId};

use super::decision::{Finding, Inquiry};
use crate::narration::ModelSpace;
use crate::question::Options;

/// Internal steps look alike, so one label may lead to many states. Only so many of them are followed.
const WIDEST: usize = 20_000;

type State = Vec<u32>;

/// Zeros at the end of a state do not change it.
fn trimmed(state: &[u32]) -> &[u32] {
    &state[..state.iter().rposition(|&code| code != 0).map_or(0, |last| last + 1)]
}

/// The target of a step of the state that a stepper has last expanded.
pub fn target(stepper: &dyn NextState, source: &[u32], step: StepId) -> State {
    let mut writes = Vec::new();
    stepper.writes(step, &mut writes);
    let mut target = source.to_vec();
    for (slot, code) in writes {
        target.resize(target.len().max(slot as usize + 1), 0);
        target[slot as usize] = code;
    }
    target
}

/// The states on the way, and those one step after the last, in which a failing step or a run-time error may end.
fn states_along(space: &dyn Space, labels: &[Label], budget: &Budget) -> HashSet<State> {
    let mut stepper = space.stepper(true);
    let mut spellings = Vec::new();
    let mut layer = vec![space.initial()];
    let mut all = HashSet::from([trimmed(&layer[0]).to_vec()]);
    for wanted in labels.iter().map(Some).chain([None]).take_while(|_| budget.check().is_ok()) {
        let mut next = Vec::new();
        let mut seen = HashSet::new();
        for state in layer.iter().take(WIDEST) {
            if stepper.expand(state, false).is_err() {
                continue;
            }
            spellings.extend(space.labels_from(spellings.len()));
            let steps = stepper.expansion().steps.iter();
            for &step in steps.filter(|&&step| {
                wanted.is_none_or(|label| spellings[stepper.step(step).label.index()] == *label)
            }) {
                let target = target(&*stepper, state, step);
                next.extend(seen.insert(trimmed(&target).to_vec()).then_some(target));
            }
        }
        all.extend(seen);
        layer = next;
    }
    all
}

/// A space in which each state outside a set only takes an internal step to itself.
struct Fenced<'a> {
    inner: &'a dyn Space,
    inside: HashSet<State>,
}

struct Stepper<'a> {
    inner: Box<dyn NextState + 'a>,
    inside: &'a HashSet<State>,
    is_inside: bool,
}

impl Space for Fenced<'_> {
    fn initial(&self) -> Vec<u32> {
        self.inner.initial()
    }

    fn stepper(&self, spells_labels: bool) -> Box<dyn NextState + '_> {
        Box::new(Stepper { inner: self.inner.stepper(spells_labels), inside: &self.inside, is_inside: true })
    }

    fn labels_from(&self, first: usize) -> Vec<Label> {
        self.inner.labels_from(first)
    }
}

impl NextState for Stepper<'_> {
    fn expand(&mut self, state: &[u32], _: bool) -> Result<(), Event> {
        self.is_inside = self.inside.contains(trimmed(state));
        if self.is_inside { self.inner.expand(state, false) } else { Ok(()) }
    }

    fn expansion(&self) -> Expansion<'_> {
        const IDLING: &[StepId] = &[StepId::passing(0)];
        let inner = self.inner.expansion();
        if self.is_inside {
            inner
        } else {
            Expansion { steps: IDLING, epoch: inner.epoch, ..Expansion::default() }
        }
    }

    fn step(&self, id: StepId) -> Step {
        if self.is_inside { self.inner.step(id) } else { Step { label: LabelId::INTERNAL, fails: false } }
    }

    fn writes(&self, id: StepId, writes: &mut Vec<(u32, u32)>) {
        if self.is_inside {
            self.inner.writes(id, writes);
        }
    }

    fn observer(&mut self) -> &mut dyn Observer {
        self.inner.observer()
    }
}

/// What the task's search finds along some labels of the model, if that has a trace which stays inside the fence. The task
/// must be one that a finite run settles.
pub fn replay(inquiry: Inquiry, space: &ModelSpace, labels: &[Label]) -> Option<Finding> {
    let fenced = Fenced { inner: space, inside: states_along(&space.inner, labels, inquiry.budget) };
    let options =
        &Options { all_interleavings: true, shortest: true, full_evidence: false, ..*inquiry.options };
    let finding = Inquiry { options, ..inquiry }.search(&mut Local::new(inquiry.budget), &fenced).ok()?;
    let evidence =
        finding.evidence.as_ref().filter(|evidence| evidence.shape != pahub_search::Shape::Subgraph)?;
    let is_real = evidence
        .steps
        .iter()
        .all(|step| fenced.inside.contains(trimmed(&evidence.states[step.source.0 as usize])))
        && (inquiry.task.check().is_none()
            || evidence.states.iter().all(|state| fenced.inside.contains(trimmed(state))));
    (is_real && !matches!(finding.verdict, Verdict::Unknown(_) | Verdict::NeedsGraph)).then_some(finding)
}
