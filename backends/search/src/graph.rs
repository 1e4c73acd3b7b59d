//! A space as a graph whose states are made when they are asked for, and then kept.

use pahub_base::{Budget, Progress, Stop};
use pahub_engine::Fault;
use pahub_ir::Mark;
use pahub_ir::label::{Datum, Label};
use pahub_lts::{Batch, Graph, Movers, Naming, Transition};
use rustc_hash::FxHashMap;

use crate::alphabet::Alphabet;
use crate::evidence::{Evidence, Shape};
use crate::expander::{Expander, Tally, Targets, Task};
use crate::packed::Keeping;
use crate::report::{Figures, Omission, Outcome, Report};
use crate::rounds::{Demand, Order, Rounds, Visited};
use crate::space::{Event, Gap, LabelId, Space, StepId};

pub struct ModelGraph<'s> {
    space: &'s dyn Space,
    budget: &'s Budget,
    task: Task,
    visited: Visited,
    /// It expands the states that are asked for one at a time.
    expander: Expander<'s>,
    /// The state that it has last expanded, and the transitions of that state.
    in_hand: Option<u32>,
    targets: Targets,
    /// Room for a source and a target.
    words: Vec<u64>,
    /// They expand the states that are asked for many at a time.
    rounds: Option<Rounds<'s>>,
    alphabet: Alphabet,
    /// A label that shows private names gets a copy for each way in which they are old or new.
    copies: FxHashMap<(LabelId, Naming), LabelId>,
    namings: FxHashMap<u32, Naming>,
    /// By state: the one from which it was first reached.
    parents: Vec<u32>,
    /// A bit for each state.
    expanded: Vec<u64>,
    expansions: u64,
    tally: Tally,
    fault: Option<Box<Fault>>,
}

impl<'s> ModelGraph<'s> {
    /// The limits of the budget hold for its states.
    pub fn new(space: &'s dyn Space, budget: &'s Budget) -> ModelGraph<'s> {
        ModelGraph {
            space,
            budget,
            task: Task { may_reduce: true, ..Task::default() },
            visited: Visited::new(space, true, Keeping::InMemory),
            expander: Expander::new(space, true),
            in_hand: None,
            targets: Targets::default(),
            words: Vec::new(),
            rounds: None,
            alphabet: Alphabet::of(space),
            copies: FxHashMap::default(),
            namings: FxHashMap::default(),
            parents: vec![0],
            expanded: Vec::new(),
            expansions: 0,
            tally: Tally::default(),
            fault: None,
        }
    }

    /// Lets it go on past states with such a gap. Otherwise it stops there with [`pahub_base::Limit::Labels`].
    pub fn tolerating(mut self, gap: Gap) -> Self {
        self.task.tolerated = gap;
        self
    }

    /// Lets it go on past any gap. Its paths are then real ones, but not all that there are.
    pub fn with_some_labels(self) -> Self {
        self.tolerating(Gap::Targets)
    }

    /// Whether it has gone on past a gap.
    pub fn lacks_labels(&self) -> bool {
        self.tally.lacks_labels
    }

    pub fn progress(&self) -> Progress {
        Progress { states: self.visited.count(), transitions: self.tally.transitions }
    }

    pub fn figures(&self) -> Figures {
        let parent = |&state: &u32| (state > 0).then(|| self.parents[state as usize]);
        let depth = std::iter::successors(Some(self.parents.len() as u32 - 1), parent).count() as u64 - 1;
        Figures { depth: Some(depth), ..Figures::new(self.progress().states, self.tally) }
    }

    /// The run-time error that last stopped it.
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_deref()
    }

    /// The report on some work that was stopped. A run-time error comes with the trace by which its state was reached.
    pub fn halt(&mut self, stop: Stop) -> Report {
        let mut figures = self.figures();
        let outcome = match stop {
            Stop::Limit(limit) => {
                figures.sample = self.visited.sample();
                Outcome::Incomplete(Omission::Limit(limit))
            }
            Stop::Fault { state, message } => {
                let event = Event::ModelFault(
                    self.fault.clone().unwrap_or_else(|| Fault::error(message, Default::default())),
                );
                let trace = self.trace_to(state).unwrap_or_default();
                Outcome::Found(event, Evidence::of(Shape::Trace, &trace, self))
            }
        };
        Report { outcome, figures }
    }

    pub fn state(&self, number: u32) -> Vec<u32> {
        self.visited.state(number.into())
    }

    /// Whether every state that it has met has been expanded, so that there are no others.
    pub fn is_complete(&self) -> bool {
        self.expanded.iter().map(|bits| u64::from(bits.count_ones())).sum::<u64>() == self.visited.count()
    }

    /// Whether a state is a valid end.
    pub fn is_end(&mut self, state: u32) -> bool {
        self.take_in_hand(state).is_ok() && self.expander.stepper.expansion().is_end
    }

    /// Whether an invariant fails in a state, and the indices of those of its transitions in which an assertion does.
    pub fn failures(&mut self, state: u32) -> Result<(bool, Vec<usize>), Stop> {
        self.take_in_hand(state)?;
        let stepper = &self.expander.stepper;
        let expansion = stepper.expansion();
        let failing = (0..expansion.steps.len()).filter(|&index| stepper.step(expansion.steps[index]).fails);
        Ok((expansion.is_failure, failing.collect()))
    }

    /// The transitions by which a state was first reached.
    pub fn trace_to(&mut self, state: u32) -> Result<Vec<Transition>, Stop> {
        let parent = |&state: &u32| (state > 0).then(|| self.parents[state as usize]);
        let mut path: Vec<u32> = std::iter::successors(Some(state), parent).collect();
        path.reverse();
        let mut out = Vec::new();
        let step = |pair: &[u32]| {
            self.successors(pair[0], &mut out)?;
            let taken = out.iter().find(|(_, target)| *target == pair[1]);
            Ok((pair[0], taken.expect("a parent leads to its child").0, pair[1]))
        };
        path.windows(2).map(step).collect()
    }

    fn stopped(&mut self, state: u32, event: Event) -> Stop {
        match event {
            Event::Limit(limit) => limit.into(),
            Event::ModelFault(fault) => {
                Stop::Fault { state, message: self.fault.insert(fault).message.clone() }
            }
            _ => unreachable!("a graph wants no event, and has no monitor"),
        }
    }

    /// Leaves one target for each step of a state in `targets`, with room for all of them in the tables.
    fn take_in_hand(&mut self, state: u32) -> Result<(), Stop> {
        while self.in_hand != Some(state) {
            self.in_hand = None;
            let Visited { codec, log, .. } = &self.visited;
            self.words.resize(2 * codec.packing.words(), 0);
            let (source, target) = self.words.split_at_mut(codec.packing.words());
            codec.decode(log.reader().key(state.into())?, source);
            self.targets.clear(1);
            let task = Task { keeps_repetitions: true, ..self.task };
            let expanded = self.expander.expand(&codec.packing, source, target, task, &mut self.targets);
            expanded.map_err(|event| self.stopped(state, event))?;
            if !self.targets.misfits.is_empty() {
                self.visited.widen(std::mem::take(&mut self.targets.misfits), self.budget)?;
            } else if !self.visited.make_room(Demand::of(self.targets.labels.len()), self.budget)? {
                self.in_hand = Some(state);
            }
        }
        Ok(())
    }

    /// The number of a label on a step that shows private names.
    fn label_with_names(&mut self, label: LabelId, step: StepId) -> LabelId {
        let is_internal = label == LabelId::INTERNAL;
        let naming = self.expander.stepper.observer().naming(step);
        let Some(naming) = naming.filter(|naming| !is_internal || !naming.new.is_empty()) else {
            return label;
        };
        *self.copies.entry((label, naming)).or_insert_with_key(|(_, naming)| {
            let copy = self.alphabet.copy(label);
            self.namings.insert(copy.0, naming.clone());
            copy
        })
    }

    fn note_expansion(&mut self, state: u32, transitions: &[(u32, u32)]) {
        self.expanded.resize(self.expanded.len().max(state as usize / 64 + 1), 0);
        self.expanded[state as usize / 64] |= 1 << (state % 64);
        for &(_, target) in transitions {
            if target as usize == self.parents.len() {
                self.parents.push(state);
            }
        }
    }

    /// Leaves the transitions of the states in the chunks, ready to be added. None if anything is in the way.
    fn expand_all(&mut self, rounds: &mut Rounds, states: &[u32]) -> Option<()> {
        let budget = self.budget;
        loop {
            rounds.expand(
                &mut self.visited,
                0..states.len() as u64,
                Order { task: self.task, budget, listed: Some(states) },
            );
            if rounds.chunks().iter().any(|chunk| chunk.event.is_some()) {
                return None;
            } else if let Some(misfits) = rounds.misfits() {
                self.visited.widen(misfits, budget).ok()?;
                continue;
            }
            budget.admit(self.visited.count() + rounds.transitions() as u64).ok()?;
            if !self.visited.make_room(self.visited.demand(rounds.chunks(), || None), budget).ok()? {
                return Some(());
            }
        }
    }

    fn add_all(&mut self, rounds: &Rounds, states: &[u32], batch: &mut Batch) {
        self.visited.add_targets(rounds.chunks());
        for chunk in rounds.chunks() {
            let labels = chunk.targets.labels.iter().map(|&label| self.alphabet.adopt(self.space, label));
            batch.ends.extend(chunk.ends.iter().map(|end| batch.transitions.len() as u32 + end));
            batch.transitions.extend(labels.map(|label| (label.0, 0)));
            batch.keys.extend(&chunk.keys);
            self.tally.add(chunk.targets.tally);
        }
        self.visited.answers().for_each(|(position, target)| batch.transitions[position].1 = target);
        for (index, &state) in states.iter().enumerate() {
            self.note_expansion(state, batch.transitions_of(index).unwrap_or_default());
        }
    }
}

impl Graph for ModelGraph<'_> {
    fn initial(&self) -> u32 {
        0
    }

    fn successors(&mut self, state: u32, out: &mut Vec<(u32, u32)>) -> Result<(), Stop> {
        self.take_in_hand(state)?;
        let width = self.visited.codec.packing.words();
        out.clear();
        for (&label, (hash, words)) in self.targets.labels.iter().zip(self.targets.iter(width)) {
            out.push((self.alphabet.adopt(self.space, label).0, self.visited.number(hash, words)));
        }
        if self.expander.stepper.observer().has_shown_names() {
            let steps = self.expander.stepper.expansion().steps.to_vec();
            for ((label, _), step) in out.iter_mut().zip(steps) {
                *label = self.label_with_names(LabelId(*label), step).0;
            }
        }
        self.tally.add(self.targets.tally);
        self.note_expansion(state, out);
        self.expansions += 1;
        let Progress { states, transitions } = self.progress();
        if self.expansions.is_multiple_of(256) {
            self.budget.poll(states, transitions)
        } else {
            self.budget.admit(states)
        }
    }

    fn expand_batch(&mut self, states: &[u32], batch: &mut Batch) {
        // A batch does not tell which names are new.
        let has_names = |graph: &mut Self| graph.expander.stepper.observer().has_shown_names();
        if has_names(self) {
            return;
        }
        self.in_hand = None;
        let mut rounds =
            self.rounds.take().unwrap_or_else(|| Rounds::new(self.space, self.visited.owners(), true));
        if self.expand_all(&mut rounds, states).is_some() && !has_names(self) {
            self.add_all(&rounds, states, batch);
        }
        self.rounds = Some(rounds);
    }

    fn observe(&mut self, state: u32, index: usize) -> Result<Datum, Stop> {
        let value = self.expander.stepper.observer().value(&self.visited.state(state.into()), index);
        value.map_err(|fault| self.stopped(state, Event::ModelFault(fault)))
    }

    fn has_mark(&mut self, state: u32, mark: Mark) -> Result<bool, Stop> {
        self.take_in_hand(state).map(|()| self.expander.stepper.observer().has_mark(mark))
    }

    fn movers(&mut self, state: u32) -> Result<Vec<Movers>, Stop> {
        self.take_in_hand(state)?;
        let steps = self.expander.stepper.expansion().steps.to_vec();
        Ok(self.expander.stepper.observer().movers(&self.visited.state(state.into()), &steps))
    }

    fn codes(&self, state: u32) -> Vec<u32> {
        self.state(state)
    }

    fn label(&self, id: u32) -> &Label {
        &self.alphabet.labels()[id as usize]
    }

    fn naming(&self, id: u32) -> Option<&Naming> {
        self.namings.get(&id)
    }

    fn label_count(&self) -> usize {
        self.alphabet.labels().len()
    }
}
