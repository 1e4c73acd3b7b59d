//! Partial-order reduction and confluence. The inner space knows which steps are independent, and this wrapper knows
//! which labels the question can see.

use std::sync::Mutex;

use pahub_engine::Preserved;
use pahub_ir::label::Label;

use crate::space::{Event, Expansion, LabelId, NextState, Observer, Share, Space, Step, StepId};

/// A space without the interleavings that are not needed for what is preserved.
pub struct Reduced<'v, S> {
    inner: S,
    preserved: Option<Preserved>,
    visibility: Mutex<Visibility<'v>>,
}

struct Visibility<'v> {
    sees: Box<dyn Fn(&Label) -> bool + Send + 'v>,
    by_label: Vec<bool>,
}

impl<'v, S: Space> Reduced<'v, S> {
    /// With None, it is the inner space.
    pub fn new(inner: S, preserved: Option<Preserved>) -> Self {
        Reduced::seeing(inner, preserved, |_| true)
    }

    /// The labels that fail the test count as internal.
    pub fn seeing(inner: S, preserved: Option<Preserved>, sees: impl Fn(&Label) -> bool + Send + 'v) -> Self {
        let visibility = Visibility { sees: Box::new(sees), by_label: vec![false] };
        Reduced { inner, preserved, visibility: Mutex::new(visibility) }
    }

    /// `known` is one thread's copy of the answers, which spares it the lock.
    fn is_visible(&self, label: LabelId, known: &mut Vec<bool>) -> bool {
        if known.len() <= label.index() {
            let Visibility { sees, by_label } =
                &mut *self.visibility.lock().expect("no thread panics with the lock");
            by_label.extend(self.inner.labels_from(by_label.len()).iter().map(sees));
            known.extend(&by_label[known.len()..]);
        }
        known[label.index()]
    }
}

impl<S: Space> Space for Reduced<'_, S> {
    fn initial(&self) -> Vec<u32> {
        self.inner.initial()
    }

    fn stepper(&self, spells_labels: bool) -> Box<dyn NextState + '_> {
        let Some(preserved) = self.preserved else { return self.inner.stepper(spells_labels) };
        let inner = self.inner.stepper(spells_labels || preserved == Preserved::Branching);
        Box::new(Stepper { space: self, inner, preserved, visible: Vec::new(), may_reduce: false })
    }

    fn first_process_slot(&self) -> usize {
        self.inner.first_process_slot()
    }

    fn labels_from(&self, first: usize) -> Vec<Label> {
        self.inner.labels_from(first)
    }
}

struct Stepper<'s, 'v, S> {
    space: &'s Reduced<'v, S>,
    inner: Box<dyn NextState + 's>,
    preserved: Preserved,
    visible: Vec<bool>,
    may_reduce: bool,
}

impl<S: Space> NextState for Stepper<'_, '_, S> {
    fn expand(&mut self, state: &[u32], may_reduce: bool) -> Result<(), Event> {
        self.inner.expand(state, may_reduce)?;
        // Only an invisible step keeps branching bisimilarity when it is taken in place of others.
        let mut passes = |label| {
            self.preserved != Preserved::Branching || !self.space.is_visible(label, &mut self.visible)
        };
        self.may_reduce = may_reduce;
        if may_reduce {
            self.inner.reduce(state, self.preserved, &mut passes).map_err(Event::ModelFault)?;
        }
        Ok(())
    }

    fn expansion(&self) -> Expansion<'_> {
        self.inner.expansion()
    }

    fn step(&self, id: StepId) -> Step {
        self.inner.step(id)
    }

    fn writes(&self, id: StepId, writes: &mut Vec<(u32, u32)>) {
        self.inner.writes(id, writes);
    }

    /// Whether a state is reduced depends on all of it.
    fn split(&mut self, state: &[u32], tell: &mut dyn FnMut(Share)) {
        if !self.may_reduce {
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
