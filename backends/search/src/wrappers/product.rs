//! A space in step with a monitor, so that a search which keeps no graph can check a safety property.
//!
//! Slot 0 of the product holds the monitor's position, and the slots of the inner space follow. Each thread has a
//! monitor of its own, which numbers its positions as it meets them. So the slot holds a code from a shared table.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use pahub_base::{Limit, Numbering};
use pahub_ir::Mark;
use pahub_ir::label::{Datum, Label};
use rustc_hash::FxHashMap;

use crate::report::{Outcome, Report};
use crate::space::{Event, Expansion, Gap, LabelId, NextState, Observer, Space, Step, StepId};

type Codes = Numbering<Arc<[u64]>>;

/// One monitor's number for a state of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position(pub u32);

/// A way for a monitor to go on.
#[derive(Clone, Copy)]
pub struct Move {
    /// Which of the state's steps it follows. With None, a run that has ended repeats its state.
    pub step: Option<usize>,
    pub target: Position,
}

/// An automaton that looks for a finite run which settles a property.
pub trait Monitor: Send {
    fn initial(&mut self) -> Position;

    /// Adds the ways to go on, or else raises [`Event::Settled`] or another event.
    fn advance(
        &mut self,
        position: Position,
        current: &mut Current,
        moves: &mut Vec<Move>,
    ) -> Result<(), Event>;

    /// A position by its contents, which any other monitor of the property can import. It is never `[u64::MAX]`.
    fn export(&self, position: Position) -> Vec<u64>;

    fn import(&mut self, words: &[u64]) -> Position;
}

/// The state of the inner space that a monitor is looking at.
pub struct Current<'a> {
    state: &'a [u32],
    observer: &'a mut dyn Observer,
    /// The run may settle the property before its steps matter, so an error is raised only if they are asked for.
    labels: Result<&'a [LabelId], Event>,
    spellings: &'a boxcar::Vec<Label>,
}

impl<'a> Current<'a> {
    /// The label of each step.
    pub fn labels(&self) -> Result<&'a [LabelId], Event> {
        self.labels.clone()
    }

    pub fn label(&self, id: LabelId) -> &'a Label {
        &self.spellings[id.index()]
    }

    /// See [`Observer::key`].
    pub fn key(&mut self) -> Option<u64> {
        self.labels.as_ref().ok().and_then(|_| self.observer.key(self.state))
    }

    pub fn value(&mut self, index: usize) -> Result<Datum, Event> {
        self.observer.value(self.state, index).map_err(Event::ModelFault)
    }

    pub fn has_mark(&self, mark: Mark) -> Result<bool, Event> {
        self.labels().map(|_| self.observer.has_mark(mark))
    }
}

/// What a monitor needs of the labels of a state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LabelNeed {
    /// It tells no two labels apart.
    None,
    /// It follows them, so a run that it finds among some of them is real.
    Some,
    /// It also draws conclusions from a label that is absent.
    All,
}

/// A property as the threads share it.
pub trait Monitored: Sync {
    fn monitor(&self) -> Box<dyn Monitor + '_>;

    fn label_need(&self) -> LabelNeed;
}

pub struct Product<'m, S> {
    inner: S,
    property: &'m dyn Monitored,
    need: LabelNeed,
    /// The exported positions, by their codes. The initial position has code 0 and is never exported, so words
    /// that no monitor gives hold its place.
    codes: Mutex<Codes>,
    /// The labels of the inner space. They are added under the lock of `codes`, and read without it.
    spellings: boxcar::Vec<Label>,
    has_choice: AtomicBool,
}

impl<'m, S: Space> Product<'m, S> {
    pub fn new(inner: S, property: &'m dyn Monitored) -> Self {
        let codes = Mutex::new(Numbering::of([u64::MAX].into()));
        let spellings = boxcar::Vec::new();
        Product { inner, property, need: property.label_need(), codes, spellings, has_choice: false.into() }
    }

    /// Whether any state so far has had more than one step. If not, the product is a single run.
    pub fn has_choice(&self) -> bool {
        self.has_choice.load(Ordering::Relaxed)
    }

    /// Whether the monitor has been in more than one position, so that a state of the inner space may count twice.
    pub fn has_several_positions(&self) -> bool {
        self.codes().len() > 1
    }

    /// Turns the states in a report on the product into states of the inner space.
    pub fn project(&self, report: &mut Report) {
        report.figures.sample.drop_first_slot();
        if let Outcome::Found(_, trace) = &mut report.outcome {
            trace.states.iter_mut().for_each(|state| _ = state.remove(0));
        }
    }

    fn codes(&self) -> MutexGuard<'_, Codes> {
        self.codes.lock().expect("no thread panics with the lock")
    }

    /// Copies the labels that are new, and gives the count of all.
    fn catch_up(&self) -> usize {
        let _lock = self.codes();
        for label in self.inner.labels_from(self.spellings.count()) {
            self.spellings.push(label);
        }
        self.spellings.count()
    }
}

impl<S: Space> Space for Product<'_, S> {
    fn initial(&self) -> Vec<u32> {
        [vec![0], self.inner.initial()].concat()
    }

    fn stepper(&self, spells_labels: bool) -> Box<dyn NextState + '_> {
        let mut monitor = self.property.monitor();
        let initial = monitor.initial();
        Box::new(Stepper {
            space: self,
            inner: self.inner.stepper(spells_labels || self.need != LabelNeed::None),
            monitor,
            positions: vec![Some(initial)],
            codes: FxHashMap::from_iter([(initial, 0)]),
            spelled: 0,
            labels: Vec::new(),
            moves: Vec::new(),
            steps: Vec::new(),
            passing: Vec::new(),
        })
    }

    fn labels_from(&self, first: usize) -> Vec<Label> {
        self.inner.labels_from(first)
    }
}

struct Stepper<'s, S> {
    space: &'s Product<'s, S>,
    inner: Box<dyn NextState + 's>,
    monitor: Box<dyn Monitor + 's>,
    /// This monitor's positions by their shared codes, and the other way round.
    positions: Vec<Option<Position>>,
    codes: FxHashMap<Position, u32>,
    /// So many labels are known to be among the spellings.
    spelled: usize,
    labels: Vec<LabelId>,
    moves: Vec<Move>,
    /// A remembered step that leaves the monitor where it is keeps its name, and so stays remembered.
    steps: Vec<StepId>,
    /// All other steps: that of the inner space, if any, and the code of the monitor's next position.
    passing: Vec<(Option<StepId>, u32)>,
}

impl<S: Space> Stepper<'_, S> {
    fn position(&mut self, code: u32) -> Position {
        self.positions.resize(self.positions.len().max(code as usize + 1), None);
        *self.positions[code as usize]
            .get_or_insert_with(|| self.monitor.import(self.space.codes().list(code)))
    }

    fn inner_step(&self, id: StepId) -> Option<StepId> {
        id.passing_index().map_or(Some(id), |index| self.passing[index].0)
    }

    /// Lets the monitor look at a state of the inner space, and leaves its answer in `moves`.
    fn advance(&mut self, position: Position, state: &[u32], may_reduce: bool) -> Result<(), Event> {
        self.labels.clear();
        let expanded = self.inner.expand(state, may_reduce).and_then(|()| {
            let Expansion { steps, gap, .. } = self.inner.expansion();
            let tolerated = if self.space.need == LabelNeed::All { Gap::None } else { Gap::Labels };
            self.labels.extend(steps.iter().map(|&id| self.inner.step(id).label));
            if gap > tolerated { Err(Event::Limit(Limit::Labels)) } else { Ok(()) }
        });
        if self.labels.iter().any(|label| label.index() >= self.spelled) {
            self.spelled = self.space.catch_up();
        }
        let labels = expanded.map(|()| &self.labels[..]);
        let mut current =
            Current { state, observer: self.inner.observer(), labels, spellings: &self.space.spellings };
        self.moves.clear();
        self.monitor.advance(position, &mut current, &mut self.moves)
    }
}

impl<S: Space> NextState for Stepper<'_, S> {
    fn expand(&mut self, state: &[u32], may_reduce: bool) -> Result<(), Event> {
        let position = self.position(state[0]);
        self.advance(position, &state[1..], may_reduce)?;
        self.steps.clear();
        self.passing.clear();
        let inner_steps = self.inner.expansion().steps;
        for &Move { step, target } in &self.moves {
            match step.map(|index| inner_steps[index]) {
                Some(id) if target == position && id.passing_index().is_none() => self.steps.push(id),
                id => {
                    let new_code = || self.space.codes().number_list(&self.monitor.export(target));
                    self.steps.push(StepId::passing(self.passing.len()));
                    self.passing.push((id, *self.codes.entry(target).or_insert_with(new_code)));
                }
            }
        }
        if self.steps.len() > 1 && !self.space.has_choice() {
            self.space.has_choice.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn expansion(&self) -> Expansion<'_> {
        Expansion { steps: &self.steps, ..self.inner.expansion() }
    }

    fn step(&self, id: StepId) -> Step {
        self.inner_step(id).map_or(Step { label: LabelId::STUTTER, fails: false }, |id| self.inner.step(id))
    }

    fn writes(&self, id: StepId, writes: &mut Vec<(u32, u32)>) {
        let first = writes.len();
        if let Some(id) = self.inner_step(id) {
            self.inner.writes(id, writes);
        }
        writes[first..].iter_mut().for_each(|(slot, _)| *slot += 1);
        writes.extend(id.passing_index().map(|index| (0, self.passing[index].1)));
    }

    fn observer(&mut self) -> &mut dyn Observer {
        self
    }
}

impl<S: Space> Observer for Stepper<'_, S> {
    fn export(&mut self, slot: u32, code: u32) -> Option<Vec<u64>> {
        if slot == 0 {
            Some(self.space.codes().list(code).to_vec())
        } else {
            self.inner.observer().export(slot - 1, code)
        }
    }

    fn import(&mut self, slot: u32, words: &[u64]) -> u32 {
        if slot == 0 {
            self.space.codes().number_list(words)
        } else {
            self.inner.observer().import(slot - 1, words)
        }
    }
}
