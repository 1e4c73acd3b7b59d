//! The engine as a space, and its accounts of steps. No other part of the search calls the engine's stepper.

use pahub_engine::{Account, Engine, Evaluated, Inspector, Preserved, Reducer, Stepper, Steps};
use pahub_ir::label::{Datum, Label};
use pahub_ir::{FamilyId, Mark, Model};
use pahub_lts::{Movers, Naming, PrivateName};

use crate::space::{Event, Expansion, Gap, LabelId, NextState, Observer, Share, Space, Step, StepId};
use crate::wrappers::relabelled::Relabelled;

impl Space for Engine {
    fn initial(&self) -> Vec<u32> {
        self.initial().to_vec()
    }

    fn stepper(&self, spells_labels: bool) -> Box<dyn NextState + '_> {
        let stepper = if spells_labels { Stepper::new(self) } else { Stepper::new(self).without_labels() };
        Box::new(EngineStepper {
            engine: self,
            stepper,
            reducer: Reducer::default(),
            inspector: Inspector::new(self),
            describer: None,
            shown: Vec::new(),
            has_shown_names: false,
        })
    }

    fn first_process_slot(&self) -> usize {
        self.first_component()
    }

    fn labels_from(&self, first: usize) -> Vec<Label> {
        self.labels_from(first)
    }
}

/// Like all that threads write side by side, it has cache lines of its own.
#[repr(align(128))]
struct EngineStepper<'n> {
    engine: &'n Engine,
    stepper: Stepper<'n>,
    reducer: Reducer,
    inspector: Inspector<'n>,
    /// It is made when fairness first asks who moves.
    describer: Option<Stepper<'n>>,
    /// By label: the private names that it shows.
    shown: Vec<Vec<PrivateName>>,
    has_shown_names: bool,
}

impl NextState for EngineStepper<'_> {
    fn expand(&mut self, state: &[u32], _: bool) -> Result<(), Event> {
        self.stepper.expand(state).map_err(Event::ModelFault)
    }

    fn expansion(&self) -> Expansion<'_> {
        let unreduced = self.stepper.unreduced_numbers();
        Expansion {
            unreduced: bytemuck::cast_slice(unreduced),
            goes_back: !unreduced.is_empty() && self.reducer.goes_back(),
            steps: bytemuck::cast_slice(self.stepper.step_numbers()),
            epoch: self.stepper.epoch(),
            is_end: self.has_mark(Mark::End),
            gap: if self.stepper.lacks_labels() { Gap::Labels } else { Gap::None },
            ..Expansion::default()
        }
    }

    fn step(&self, id: StepId) -> Step {
        let (step, _) = self.stepper.step(id.0);
        Step { label: LabelId(step.label), fails: step.fails }
    }

    fn writes(&self, id: StepId, writes: &mut Vec<(u32, u32)>) {
        writes.extend_from_slice(self.stepper.step(id.0).1);
    }

    fn reduce(
        &mut self,
        state: &[u32],
        preserved: Preserved,
        passes: &mut dyn FnMut(LabelId) -> bool,
    ) -> Evaluated<bool> {
        self.reducer.reduce(&mut self.stepper, state, preserved, |label| passes(LabelId(label)))
    }

    fn split(&mut self, state: &[u32], tell: &mut dyn FnMut(Share)) {
        self.stepper.split(state, |slot, reads, steps| {
            tell(Share { slot, reads, steps: bytemuck::cast_slice(steps) })
        });
    }

    fn defer_proviso(&mut self, is_deferred: bool) {
        self.reducer.defers_proviso = is_deferred;
    }

    fn observer(&mut self) -> &mut dyn Observer {
        self
    }
}

impl Observer for EngineStepper<'_> {
    fn export(&mut self, slot: u32, code: u32) -> Option<Vec<u64>> {
        self.inspector.export(slot, code)
    }

    fn import(&mut self, slot: u32, words: &[u64]) -> u32 {
        self.inspector.import(slot, words)
    }

    fn value(&mut self, state: &[u32], index: usize) -> Evaluated<Datum> {
        self.inspector.observe(state, index)
    }

    fn has_mark(&self, mark: Mark) -> bool {
        self.stepper.marks().contains(mark)
    }

    fn key(&mut self, state: &[u32]) -> Option<u64> {
        self.inspector.observation(state, self.stepper.marks())
    }

    fn slots_observed(&self, state: &[u32], slots: &mut Vec<u32>) -> bool {
        self.inspector.slots_observed(state, slots)
    }

    fn movers(&mut self, state: &[u32], steps: &[StepId]) -> Vec<Movers> {
        let describer = self.describer.get_or_insert_with(|| Stepper::describing(self.engine));
        let accounts = describer.accounts(state, &mut Steps::default()).unwrap_or_default();
        // Both steppers find the steps in one order, and those that are asked about come in that order too.
        let mut asked = steps.iter().peekable();
        let all = match self.stepper.unreduced_numbers() {
            [] => self.stepper.step_numbers().iter().zip(accounts),
            unreduced => unreduced.iter().zip(accounts),
        };
        let wanted = all.filter(|&(&number, _)| asked.next_if_eq(&&StepId(number)).is_some());
        let movers = |(_, account): (_, Account)| {
            let origins = |is_passive| {
                account
                    .participants
                    .iter()
                    .filter(|own| own.is_passive == is_passive)
                    .filter_map(|own| own.origin)
                    .collect()
            };
            Movers { active: origins(false), passive: origins(true), shifts: account.shifts }
        };
        wanted.map(movers).collect()
    }

    fn has_shown_names(&mut self) -> bool {
        if self.engine.tracks_names() {
            for label in self.engine.labels_from(self.shown.len()) {
                let names = private_names(self.engine.model(), &label);
                self.has_shown_names |= !names.is_empty();
                self.shown.push(names);
            }
        }
        self.has_shown_names
    }

    fn naming(&mut self, id: StepId) -> Option<Naming> {
        let label = self.step(id).label.index();
        if self.shown.len() <= label {
            self.has_shown_names();
        }
        let shown = self.shown.get(label).filter(|shown| !shown.is_empty())?.clone();
        let held = self.stepper.shown_names();
        let (mut old, new): (Vec<_>, Vec<_>) = shown.into_iter().partition(|name| held.contains(&name.text));
        if !new.is_empty() {
            old = held.iter().filter_map(|text| private_name(self.engine.model(), text)).collect();
        }
        Some(Naming { new, old })
    }
}

/// The private names that a label of the model shows, each once.
pub fn private_names(model: &Model, label: &Label) -> Vec<PrivateName> {
    let mut names = Vec::new();
    for action in label.actions() {
        let values = action.values.iter().filter_map(|value| match value {
            Datum::Term { name, arguments } if arguments.is_empty() => Some(name),
            Datum::Raw(text) => Some(text),
            _ => None,
        });
        for name in [&action.gate].into_iter().chain(values).filter_map(|text| private_name(model, text)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names
}

fn private_name(model: &Model, text: &str) -> Option<PrivateName> {
    let binder = text.split_once('(').map_or(text, |(binder, _)| binder);
    let family = FamilyId(model.families.iter().position(|family| family.name == binder)? as u32);
    let is_received = model.outside == Some(family);
    Some(PrivateName { text: text.to_owned(), is_received, can_be_sent: model[family].extrudes })
}

/// A transition with who does what in it.
pub struct Told {
    pub account: Account,
    pub label: Label,
    /// The label before the user's changes.
    pub own_label: Label,
    /// Whether an assertion fails in it.
    pub fails: bool,
    step: pahub_engine::Step,
}

impl Told {
    /// Whether it happens only because no usual step can, as after a timeout.
    pub fn is_last_resort(&self) -> bool {
        self.step.priority < 0
    }
}

/// Tells the steps of evidence in the words of the model.
pub struct Narrator<'n> {
    space: &'n Relabelled<Engine>,
    stepper: Stepper<'n>,
    steps: Steps,
    /// It describes states: their components, their variables, and who holds which name.
    pub inspector: Inspector<'n>,
}

impl<'n> Narrator<'n> {
    pub fn new(space: &'n Relabelled<Engine>) -> Narrator<'n> {
        Narrator {
            space,
            stepper: Stepper::describing(&space.inner),
            steps: Steps::default(),
            inspector: Inspector::new(&space.inner),
        }
    }

    /// The transitions of a state that are not cut, in the order of the search. Also gives how many are cut.
    pub fn transitions(&mut self, source: &[u32]) -> Evaluated<(Vec<Told>, usize)> {
        let accounts = self.stepper.accounts(source, &mut self.steps)?;
        let all = accounts.len();
        let told = self.steps.list.iter().zip(accounts).filter_map(|(&step, account)| {
            let own_label = self.space.inner.label(step.label);
            let label = self.space.relabelling.apply(&own_label)?;
            Some(Told { account, label, own_label, fails: step.fails, step })
        });
        let told: Vec<Told> = told.collect();
        let cut = all - told.len();
        Ok((told, cut))
    }

    /// The target of one of the transitions that were asked for last. It has no zeros at its end.
    pub fn target(&self, source: &[u32], told: &Told) -> Vec<u32> {
        let mut target = self.steps.target(source, &told.step);
        target.truncate(length(&target).max(self.space.inner.first_component()));
        target
    }

    /// The transition with this label and this target. Of several, one that fails an assertion is preferred.
    pub fn account(&mut self, source: &[u32], label: &Label, target: &[u32]) -> Option<Told> {
        let is_target = |state: Vec<u32>| state[..length(&state)] == target[..length(target)];
        let (all, _) = self.transitions(source).ok()?;
        let matching =
            all.into_iter().filter(|told| told.label == *label && is_target(self.target(source, told)));
        matching.min_by_key(|told| !told.fails)
    }
}

fn length(state: &[u32]) -> usize {
    state.iter().rposition(|&code| code != 0).map_or(0, |last| last + 1)
}
