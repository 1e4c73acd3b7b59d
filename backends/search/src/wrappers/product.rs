//! A space in step with a monitor, so that a search which keeps no graph can check a property.
//!
//! Slot 0 of the product holds the monitor's position, and the slots of the inner space follow. Each thread has a
//! monitor of its own, which numbers its positions as it meets them. So the slot holds a code from a shared table.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use pahub_base::graph::NONE;
use pahub_base::{Limit, Numbering};
use pahub_ir::label::Label;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::by_label::{ByLabel, Entry};
use super::neglect::Neglect;
use super::step_names::Names;
use crate::monitor::{Along, Current, Cycles, LabelNeed, Monitor, Monitored, Move, Position};
use crate::report::{Outcome, Report};
use crate::space::{
    Block, Colour, Event, Expansion, Gap, LabelId, NextState, Observer, Share, Space, Step, StepId,
};

type Codes = Numbering<Arc<[u64]>>;

const REPORTED: usize = 1 << 10;

pub struct Product<'m, S> {
    inner: S,
    property: &'m dyn Monitored,
    need: LabelNeed,
    sees_only_values: bool,
    may_be_stepwise: bool,
    /// The exported positions, by their codes. The initial position has code 0 and is never exported, so words
    /// that no monitor gives hold its place.
    codes: Mutex<Codes>,
    /// The labels of the inner space. They are added under the lock of `codes`, and read without it.
    spellings: boxcar::Vec<Label>,
    has_choice: AtomicBool,
    cycles: Option<Cycles>,
    moves: Mutex<FxHashSet<(u32, Colour)>>,
}

impl<'m, S: Space> Product<'m, S> {
    pub fn new(inner: S, property: &'m dyn Monitored) -> Self {
        let codes = Mutex::new(Numbering::of([u64::MAX].into()));
        let (spellings, has_choice, moves) = Default::default();
        let need = property.label_need();
        let cycles = property.cycles();
        let sees_only_values = property.sees_only_values();
        let may_be_stepwise = property.may_be_stepwise();
        Product {
            inner,
            property,
            need,
            sees_only_values,
            may_be_stepwise,
            codes,
            spellings,
            has_choice,
            cycles,
            moves,
        }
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
            trace.fold_lasso();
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
        // Those who move are told for the steps of a stepper that spells labels.
        let is_fair = self.cycles.is_some_and(|cycles| cycles.is_fair);
        Box::new(Stepper {
            space: self,
            inner: self.inner.stepper(spells_labels || is_fair || self.need != LabelNeed::None),
            monitor,
            positions: vec![Some(initial)],
            codes: vec![NONE; initial.0 as usize].into_iter().chain([0]).collect(),
            spelled: 0,
            expansion: Expansion::default(),
            inner_steps: Vec::new(),
            labels: Vec::new(),
            moves: Vec::new(),
            colours: Vec::new(),
            reported: vec![None; REPORTED],
            steps: Vec::new(),
            names: Names::default(),
            by_label: ByLabel::default(),
            neglect: Neglect::default(),
        })
    }

    fn first_process_slot(&self) -> usize {
        1 + self.inner.first_process_slot()
    }

    fn labels_from(&self, first: usize) -> Vec<Label> {
        self.inner.labels_from(first)
    }

    fn monitor_moves(&self) -> Vec<(u32, Colour)> {
        self.moves.lock().expect("no thread panics with the lock").iter().copied().collect()
    }

    fn blocks(&self) -> Vec<Block> {
        let mut monitor = self.property.monitor();
        let initial = monitor.initial();
        let block = |(code, words): (usize, &Arc<[u64]>)| {
            let position = if code == 0 { initial } else { monitor.import(words) };
            monitor.block(position)
        };
        self.codes().iter().enumerate().map_while(block).collect()
    }
}

#[repr(align(128))]
struct Stepper<'s, S> {
    space: &'s Product<'s, S>,
    inner: Box<dyn NextState + 's>,
    monitor: Box<dyn Monitor + 's>,
    /// This monitor's positions by their shared codes, and the other way round.
    positions: Vec<Option<Position>>,
    codes: Vec<u32>,
    /// So many labels are known to be among the spellings.
    spelled: usize,
    /// What the inner stepper has found, so that it is asked only once.
    expansion: Expansion<'static>,
    inner_steps: Vec<StepId>,
    labels: Vec<LabelId>,
    moves: Vec<Move>,
    /// By move, without the debts to processes. If the moves have come from the memo table, there are only their colours.
    colours: Vec<Colour>,
    /// A direct-mapped cache of the moves that the space has been told of.
    reported: Vec<Option<(u32, Colour)>>,
    steps: Vec<StepId>,
    names: Names,
    by_label: ByLabel,
    neglect: Neglect,
}

impl<S: Space> Stepper<'_, S> {
    #[inline]
    fn position(&mut self, code: u32) -> Position {
        if self.positions.len() <= code as usize {
            self.positions.resize(code as usize + 1, None);
        }
        *self.positions[code as usize]
            .get_or_insert_with(|| self.monitor.import(self.space.codes().list(code)))
    }

    #[inline]
    fn colour(&mut self, Move { target, priority, promises, .. }: Move) -> Colour {
        let position = match self.codes.get(target.0 as usize) {
            Some(&code) if code != NONE => code,
            _ => self.new_code(target),
        };
        Colour { position, priority, debts: promises << 1 }
    }

    #[cold]
    fn new_code(&mut self, position: Position) -> u32 {
        let code = self.space.codes().number_list(&self.monitor.export(position));
        self.codes.resize(self.codes.len().max(position.0 as usize + 1), NONE);
        self.codes[position.0 as usize] = code;
        code
    }

    #[inline]
    fn report(&mut self, taken: (u32, Colour)) {
        let known = &mut self.reported[FxBuildHasher.hash_one(taken) as usize % REPORTED];
        if known.replace(taken) != Some(taken) {
            self.space.moves.lock().expect("no thread panics with the lock").insert(taken);
        }
    }

    #[inline]
    fn goes_along_every_step(&self) -> bool {
        self.moves.first().is_some_and(|first| first.along == Along::Every)
    }

    /// Finds the steps of a state of the inner space, and their labels.
    #[inline]
    fn expand_inner(&mut self, state: &[u32], may_reduce: bool) -> Result<(), Event> {
        self.labels.clear();
        let expanded = self.inner.expand(state, may_reduce).and_then(|()| {
            let expansion @ Expansion { steps, gap, epoch, .. } = self.inner.expansion();
            // Only whether there are any matters of the unreduced steps, which have no names here.
            const SOME: &[StepId] = &[StepId::passing(0)];
            let unreduced = if expansion.is_reduced() { SOME } else { &[] };
            self.expansion = Expansion { steps: &[], unreduced, ..expansion };
            self.inner_steps.clear();
            self.inner_steps.extend_from_slice(steps);
            self.names.start_state(epoch);
            match self.space.need {
                LabelNeed::None => self.labels.resize(steps.len(), LabelId::INTERNAL),
                _ => self.labels.extend(steps.iter().map(|&id| self.names.label(&*self.inner, id))),
            }
            let tolerated = if self.space.need == LabelNeed::All { Gap::None } else { Gap::Labels };
            if gap > tolerated { Err(Event::Limit(Limit::Labels)) } else { Ok(()) }
        });
        if self.labels.iter().any(|label| label.index() >= self.spelled) {
            self.spelled = self.space.catch_up();
        }
        expanded
    }

    /// Lets the monitor look at a state of the product with some of its steps, and leaves its answer in `moves` and `colours`.
    #[inline]
    fn advance(&mut self, state: &[u32], steps: Result<Range<usize>, Event>) -> Result<(), Event> {
        let position = self.position(state[0]);
        let labels = steps.map(|steps| &self.labels[steps]);
        let mut current = Current {
            state: &state[1..],
            observer: self.inner.observer(),
            labels,
            spellings: &self.space.spellings,
        };
        self.moves.clear();
        self.colours.clear();
        self.monitor.advance(position, &mut current, &mut self.moves)?;
        // The memo table gives the moves in the order of the steps, and the order must not depend on what is remembered.
        if self.monitor.was_stepwise() {
            self.moves.sort_by_key(|taken| if let Along::Step(index) = taken.along { index } else { 0 });
        }
        for index in 0..self.moves.len() {
            let colour = self.colour(self.moves[index]);
            if self.space.cycles.is_some() && self.colours.last() != Some(&colour) {
                self.report((state[0], colour));
            }
            self.colours.push(colour);
        }
        Ok(())
    }

    /// Takes the steps of a state from the memo table. False if that lacks one of them.
    #[inline]
    fn follow_labels(&mut self, position: u32) -> bool {
        self.steps.clear();
        self.moves.clear();
        self.colours.clear();
        for (&id, &label) in self.inner_steps.iter().zip(&self.labels) {
            let Entry::Moves { first, count } = self.by_label.get(position, label) else { return false };
            for &colour in self.by_label.colours(first, count) {
                self.steps.push(self.names.of(id, Some(colour.position).filter(|&code| code != position)));
                self.colours.push(colour);
            }
        }
        !self.labels.is_empty()
    }

    /// Asks the monitor about each new label of a state, as if its step were the only one.
    #[inline(never)]
    fn learn_labels(&mut self, state: &[u32]) {
        for index in 0..self.labels.len() {
            let label = self.labels[index];
            if ByLabel::has_room(state[0], label) && self.by_label.get(state[0], label) == Entry::Unknown {
                let is_stepwise =
                    self.advance(state, Ok(index..index + 1)).is_ok() && self.monitor.was_stepwise();
                self.by_label.set(state[0], label, is_stepwise.then_some(&self.colours));
            }
        }
    }

    /// Takes the steps of a state from the monitor.
    #[inline]
    fn follow_monitor(&mut self, state: &[u32], expanded: Result<(), Event>) -> Result<(), Event> {
        self.advance(state, expanded.map(|()| 0..self.labels.len()))?;
        self.steps.clear();
        if self.goes_along_every_step() {
            self.names.of_all(&self.inner_steps, &self.colours, state[0], &mut self.steps);
            return Ok(());
        }
        for (taken, colour) in self.moves.iter().zip(&self.colours) {
            let code = Some(colour.position).filter(|&code| code != state[0]);
            self.steps.push(match taken.along {
                Along::Step(index) => self.names.of(self.inner_steps[index], code),
                Along::Every | Along::None => self.names.passing((None, code)),
            });
        }
        Ok(())
    }
}

impl<S: Space> NextState for Stepper<'_, S> {
    fn expand(&mut self, state: &[u32], may_reduce: bool) -> Result<(), Event> {
        let expanded = self.expand_inner(&state[1..], may_reduce);
        let may_be_stepwise = self.space.may_be_stepwise && expanded.is_ok();
        if !may_be_stepwise || !self.follow_labels(state[0]) {
            if may_be_stepwise {
                self.learn_labels(state);
            }
            self.follow_monitor(state, expanded)?;
        }
        if self.steps.len() > 1 && !self.space.has_choice() {
            self.space.has_choice.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn expansion(&self) -> Expansion<'_> {
        Expansion { steps: &self.steps, ..self.expansion }
    }

    fn step(&self, id: StepId) -> Step {
        let (inner, _) = self.names.meaning(id);
        inner.map_or(Step { label: LabelId::STUTTER, fails: false }, |id| self.inner.step(id))
    }

    fn writes(&self, id: StepId, writes: &mut Vec<(u32, u32)>) {
        let (inner, code) = self.names.meaning(id);
        let first = writes.len();
        inner.inspect(|&id| self.inner.writes(id, writes));
        writes[first..].iter_mut().for_each(|(slot, _)| *slot += 1);
        writes.extend(code.map(|code| (0, code)));
    }

    fn split(&mut self, state: &[u32], tell: &mut dyn FnMut(Share)) {
        let mut common = Vec::new();
        if !self.space.sees_only_values
            || !self.goes_along_every_step()
            || self.steps.iter().any(|id| id.passing_index().is_some())
            || !self.inner.observer().slots_observed(&state[1..], &mut common)
        {
            return;
        }
        let mut steps = Vec::new();
        self.inner.split(&state[1..], &mut |share| {
            let reads: Vec<u32> = common.iter().chain(share.reads).map(|slot| slot + 1).chain([0]).collect();
            steps.clear();
            self.names.of_all(share.steps, &self.colours, state[0], &mut steps);
            tell(Share { slot: share.slot + 1, reads: &reads, steps: &steps });
        });
    }

    fn defer_proviso(&mut self, is_deferred: bool) {
        self.inner.defer_proviso(is_deferred);
    }

    fn observer(&mut self) -> &mut dyn Observer {
        self
    }
}

impl<S: Space> Observer for Stepper<'_, S> {
    fn colours(&mut self, state: &[u32], colours: &mut Vec<Colour>) -> bool {
        let Some(Cycles { promises, is_fair }) = self.space.cycles else { return true };
        let mut is_exact = !is_fair || self.neglect.find(&mut *self.inner, &state[1..]);
        let first_process = 1 + promises;
        let mut of_step = |index: usize, colour: Colour| {
            let neglected = self.neglect.by_step.get(index).copied().unwrap_or(0);
            is_exact &= neglected.leading_zeros() >= first_process;
            Colour { debts: colour.debts | neglected.unbounded_shl(first_process), ..colour }
        };
        if self.goes_along_every_step() {
            for index in 0..self.inner_steps.len() {
                self.colours.iter().for_each(|&colour| colours.push(of_step(index, colour)));
            }
        } else if !is_fair {
            colours.extend(&self.colours);
        } else {
            colours.extend(self.moves.iter().zip(&self.colours).map(|(taken, &colour)| match taken.along {
                Along::Step(index) => of_step(index, colour),
                Along::Every | Along::None => colour,
            }));
        }
        is_exact
    }

    fn refuter_chooses(&self) -> bool {
        self.monitor.refuter_chooses()
    }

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
