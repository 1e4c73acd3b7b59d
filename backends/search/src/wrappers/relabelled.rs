//! Hiding, cutting and renaming.

use std::cell::RefCell;
use std::sync::{Mutex, MutexGuard};

use pahub_engine::{Evaluated, Preserved};
use pahub_ir::label::Label;
use pahub_lts::Relabelling;

use crate::alphabet::Alphabet;
use crate::space::{Event, Expansion, Gap, LabelId, NextState, Observer, Share, Space, Step, StepId};

/// A space under a relabelling. An empty relabelling costs nothing.
pub struct Relabelled<S> {
    pub inner: S,
    pub relabelling: Relabelling,
    alphabet: Mutex<Alphabet>,
}

impl<S: Space> Relabelled<S> {
    pub fn new(inner: S, relabelling: Relabelling) -> Relabelled<S> {
        // A relabelling never cuts the internal label, but may spell it in another way.
        let internal = inner.labels_from(0).swap_remove(0);
        let alphabet = Mutex::new(Alphabet::new(relabelling.apply(&internal).unwrap_or(internal)));
        Relabelled { inner, relabelling, alphabet }
    }

    /// The table, with all the labels that the inner space has made so far.
    fn alphabet(&self) -> MutexGuard<'_, Alphabet> {
        let mut alphabet = self.alphabet.lock().expect("no thread panics with the lock");
        alphabet.catch_up(&self.inner, |label| self.relabelling.apply(&label));
        alphabet
    }
}

impl<S: Space> Space for Relabelled<S> {
    fn initial(&self) -> Vec<u32> {
        self.inner.initial()
    }

    fn stepper(&self, spells_labels: bool) -> Box<dyn NextState + '_> {
        if self.relabelling.is_empty() {
            return self.inner.stepper(spells_labels);
        }
        Box::new(Stepper {
            inner: self.inner.stepper(true),
            translation: Translation { space: self, known: RefCell::default() },
            uncut: self.relabelling.cuts().then(Vec::new),
        })
    }

    fn first_process_slot(&self) -> usize {
        self.inner.first_process_slot()
    }

    fn labels_from(&self, first: usize) -> Vec<Label> {
        match self.relabelling.is_empty() {
            true => self.inner.labels_from(first),
            false => self.alphabet().labels()[first..].to_vec(),
        }
    }
}

/// One thread's copy of the alphabet's translation, which spares it the lock.
struct Translation<'s, S> {
    space: &'s Relabelled<S>,
    known: RefCell<Vec<Option<LabelId>>>,
}

impl<S: Space> Translation<'_, S> {
    fn of(&self, label: LabelId) -> Option<LabelId> {
        let mut known = self.known.borrow_mut();
        let first = known.len();
        if first <= label.index() {
            known.extend(&self.space.alphabet().translation[first..]);
        }
        known[label.index()]
    }
}

struct Stepper<'s, S> {
    inner: Box<dyn NextState + 's>,
    translation: Translation<'s, S>,
    /// The steps that remain, if the relabelling cuts.
    uncut: Option<Vec<StepId>>,
}

impl<S: Space> Stepper<'_, S> {
    fn cut(&mut self) {
        if let Some(uncut) = &mut self.uncut {
            let remains = |id: &&StepId| self.translation.of(self.inner.step(**id).label).is_some();
            uncut.clear();
            uncut.extend(self.inner.expansion().steps.iter().filter(remains));
        }
    }
}

impl<S: Space> NextState for Stepper<'_, S> {
    fn expand(&mut self, state: &[u32], may_reduce: bool) -> Result<(), Event> {
        self.inner.expand(state, may_reduce).map(|()| self.cut())
    }

    fn expansion(&self) -> Expansion<'_> {
        let inner = self.inner.expansion();
        let Some(steps) = &self.uncut else { return inner };
        let gap = if inner.gap == Gap::None { Gap::None } else { Gap::Targets };
        Expansion { steps, gap, ..inner }
    }

    fn step(&self, id: StepId) -> Step {
        let step = self.inner.step(id);
        Step { label: self.translation.of(step.label).expect("the step is not cut"), ..step }
    }

    fn writes(&self, id: StepId, writes: &mut Vec<(u32, u32)>) {
        self.inner.writes(id, writes);
    }

    /// A step that is cut cannot stand in for others.
    fn reduce(
        &mut self,
        state: &[u32],
        preserved: Preserved,
        passes: &mut dyn FnMut(LabelId) -> bool,
    ) -> Evaluated<bool> {
        // Fairness would count a process as able to move by a step that is cut.
        if preserved == Preserved::FairRuns && self.uncut.is_some() {
            return Ok(false);
        }
        let mut passes = |label| self.translation.of(label).is_some_and(&mut *passes);
        self.inner.reduce(state, preserved, &mut passes).inspect(|_| self.cut())
    }

    fn split(&mut self, state: &[u32], tell: &mut dyn FnMut(Share)) {
        if self.uncut.is_none() {
            self.inner.split(state, tell);
        }
    }

    fn defer_proviso(&mut self, is_deferred: bool) {
        self.inner.defer_proviso(is_deferred);
    }

    fn observer(&mut self) -> &mut dyn Observer {
        self.inner.observer()
    }
}
