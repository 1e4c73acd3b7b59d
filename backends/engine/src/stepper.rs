//! The successor function.

use pahub_data::{Evaluated, Machine};
use pahub_ir::Mark;

use crate::Network;
use crate::ample::Profiles;
use crate::cache::Cache;
use crate::casting::Casting;
use crate::describe::Narration;
use crate::firings::{Effect, Firings, Pile, Routed, Span, notice};
use crate::join::{Ports, Yield};
use crate::names::Names;
use crate::plan::Plan;
use crate::runs::{Run, Way};
use crate::settle::{NO_STACK, Place, Runner, Stack};
use crate::sight::Sights;
use crate::slots::{Coder, FIRST_CELL, SHAPE_SLOT};
use crate::steps::{Marks, Step, Steps};
use crate::stubborn::Sets;
use crate::tree::NO_POSITION;

/// Steps with numbers from this one on last only until the next state is expanded.
pub const FIRST_PASSING_STEP: u32 = 1 << 31;
/// Firings are forgotten when they take about so many bytes, by how much the search has gained from them.
const FIRINGS_BYTES: std::ops::Range<usize> = 1 << 20..96 << 20;

/// One thread's means to find successors, with its own caches.
pub struct Stepper<'p> {
    pub(crate) network: &'p Network,
    pub(crate) runner: Runner<'p>,
    pub(crate) coder: Coder<'p>,
    pub(crate) cache: Cache<'p>,
    pub(crate) firings: Firings,
    pub(crate) casting: Casting,
    pub(crate) ports: Ports,
    pub(crate) run: Run,
    pub(crate) profiles: Profiles,
    pub(crate) sets: Sets,
    pub(crate) sights: Sights,
    pub(crate) names: Names,
    pub(crate) has_names: bool,
    /// Whether any firing so far has had one.
    pub(crate) has_priorities: bool,
    /// Whether an assertion fails in any firing so far.
    pub(crate) has_failures: bool,
    /// Whether the caches have grown since their size was last looked at.
    pub(crate) has_grown: bool,
    pub(crate) needs_labels: bool,
    pub(crate) first_component: u32,
    /// The source state, if the model has names.
    pub(crate) source: Vec<u32>,
    /// If accounts of the steps are wanted.
    pub(crate) narration: Option<Narration>,
    /// The steps of the state in hand that are not remembered, and its marks.
    pub(crate) passing: Steps,
    pub(crate) spare_yields: Vec<Yield>,
    pub(crate) spare_positions: Vec<u32>,
    numbers: Pile,
    expansions: usize,
    forgotten_at: usize,
    plans: Vec<Option<&'p Plan>>,
}

impl<'p> Stepper<'p> {
    pub fn new(network: &'p Network) -> Stepper<'p> {
        let cells = &network.program.cells;
        Stepper {
            network,
            runner: Runner::new(&network.form, Machine::new(&network.program)),
            coder: Coder::new(&network.dictionaries, cells),
            cache: Cache::new(cells.len()),
            firings: Firings::default(),
            casting: Casting::default(),
            ports: Ports::default(),
            run: Run::default(),
            profiles: Profiles::default(),
            sets: Sets::default(),
            sights: Sights::default(),
            names: Names::default(),
            has_names: !network.model().families.is_empty() || !network.model().public_names.is_empty(),
            has_priorities: false,
            has_failures: false,
            has_grown: false,
            needs_labels: true,
            first_component: network.first_component(),
            source: Vec::new(),
            narration: None,
            passing: Steps::default(),
            spare_yields: Vec::new(),
            spare_positions: Vec::new(),
            numbers: Pile::default(),
            expansions: 0,
            forgotten_at: 0,
            plans: Vec::new(),
        }
    }

    /// Makes every label 0, for a search that does not look at them.
    pub fn without_labels(self) -> Self {
        Stepper { needs_labels: false, ..self }
    }

    pub(crate) fn first_state(&mut self) -> Evaluated<Vec<u32>> {
        let network = self.network;
        let machine = &mut self.runner.machine;
        machine.extend_to(network.frame_size);
        for (address, value) in &network.initial_values {
            machine.assign(address, value, 0, &mut Vec::new())?;
        }
        let mut state = vec![0];
        state.extend((FIRST_CELL..).zip(&machine.cells).map(|(slot, &value)| self.coder.encode(slot, value)));
        self.runner.reset(NO_POSITION);
        self.runner.machine.extend_to(network.form.instances[0].frame_size);
        let term = self.runner.settle(Place {
            node: network.form.instances[0].entry,
            base: 0,
            stack: Stack::Stored(NO_STACK),
        });
        self.plant(self.unfold(term, 0, None), true, &mut state)?;
        self.renumber(&mut state);
        Ok(state)
    }

    /// Replaces the contents of `steps` by the transitions of a state.
    pub fn successors(&mut self, state: &[u32], steps: &mut Steps) -> Evaluated<()> {
        self.expand(state).map(|()| self.copy_steps(steps))
    }

    /// Replaces the contents of `steps` by the transitions of the state last expanded.
    pub fn copy_steps(&self, steps: &mut Steps) {
        steps.clear();
        steps.marks = self.marks();
        for &number in self.step_numbers() {
            let ((step, writes), first) = (self.step(number), steps.writes.len());
            steps.writes.extend(writes.iter().copied());
            steps.list.push(Step { writes: Span::between(first, steps.writes.len()), ..*step });
        }
    }

    /// The steps of the state last expanded. Within an epoch, a number below [`FIRST_PASSING_STEP`] always
    /// means the same step, so its user can remember what it does to a packed state.
    #[inline]
    pub fn step_numbers(&self) -> &[u32] {
        &self.numbers
    }

    #[inline]
    pub fn epoch(&self) -> u64 {
        self.firings.epoch
    }

    #[inline]
    pub fn marks(&self) -> Marks {
        self.passing.marks
    }

    /// A step, and the slots that it may change with their new codes.
    #[inline]
    pub fn step(&self, number: u32) -> (&Step, &[(u32, u32)]) {
        let (step, writes) = match number.checked_sub(FIRST_PASSING_STEP) {
            Some(index) => (&self.passing.list[index as usize], &self.passing.writes),
            None => (&self.firings.list[number as usize].step, &self.firings.writes),
        };
        (step, step.writes.of(writes))
    }

    /// Finds the transitions of a state, and leaves them in [`Self::step_numbers`].
    pub fn expand(&mut self, state: &[u32]) -> Evaluated<()> {
        let plan = self.plan(state)?;
        self.expansions += 1;
        if self.has_grown {
            self.make_room(plan);
        }
        if self.has_names {
            self.source.clear();
            self.source.extend_from_slice(state);
            self.forget_source_names();
        }
        let mut found = self.spare_yields.pop().unwrap_or_default();
        self.join::<false>(state, plan, &mut found)?;
        let unended = u8::from(found.ended < plan.components.len()) << Mark::End as u8;
        self.passing.marks = Marks(found.notices as u8 & !unended);
        match found.notices & (notice::INDIRECT | notice::UNLESS | plan.silent_notices) {
            0 => std::mem::swap(&mut self.numbers, &mut found.firings),
            _ => self.resolve(plan, state, &mut found)?,
        }
        self.spare_yields.push(found);
        if self.has_priorities {
            self.keep_most_urgent();
        }
        if self.has_failures {
            self.note_failure();
        }
        Ok(())
    }

    #[cold]
    fn note_failure(&self) {
        if !self.network.has_met_failure() && self.numbers.iter().any(|&number| self.step(number).0.fails) {
            self.network.has_met_failure.store(true, std::sync::atomic::Ordering::Relaxed);
        }
    }

    /// Turns firings into steps.
    #[inline(never)]
    fn resolve(&mut self, plan: &'p Plan, state: &[u32], found: &mut Yield) -> Evaluated<()> {
        self.numbers.clear();
        self.passing.clear();
        self.run.start_state();
        if found.notices & notice::UNLESS != 0 {
            self.select(found, Way::default());
        }
        // A run that cannot start must not be followed, since it might meet a run-time error.
        if self.has_priorities {
            let priority = |firing: &u32| self.firings.list[*firing as usize].step.priority;
            let highest = found.firings.iter().map(priority).max();
            found.firings.retain(|firing| Some(priority(firing)) == highest);
        }
        for &firing in found.firings.iter() {
            let steps = match self.firings.list[firing as usize].effect {
                Effect::Known => Span { first: firing, count: 1 },
                Effect::Run(tree) => self.run_steps(plan, state, firing, tree)?,
                Effect::Varies => {
                    self.passing_steps(|stepper| stepper.fire(plan, state, state, firing, Way::default()))?
                }
            };
            self.numbers.add(steps);
        }
        if found.notices & plan.silent_notices != 0 {
            let steps =
                self.passing_steps(|stepper| stepper.expand_silently(plan, state, state, Way::default()))?;
            self.numbers.add(steps);
        }
        Ok(())
    }

    /// The numbers of the steps that something emits.
    pub(crate) fn passing_steps(&mut self, emit: impl FnOnce(&mut Self) -> Evaluated<()>) -> Evaluated<Span> {
        let first = self.passing.list.len();
        emit(self)?;
        let span = Span::between(first, self.passing.list.len());
        Ok(Span { first: FIRST_PASSING_STEP + span.first, ..span })
    }

    fn keep_most_urgent(&mut self) {
        let priority = |stepper: &Self, number: u32| stepper.step(number).0.priority;
        let priorities = self.numbers.iter().map(|&number| priority(self, number));
        let (lowest, highest) =
            priorities.fold((i32::MAX, i32::MIN), |(low, high), own| (low.min(own), high.max(own)));
        if lowest >= highest {
            return;
        }
        if let Some(Narration { accounts, .. }) = &mut self.narration {
            let mut steps = self.passing.list.iter();
            accounts.retain(|_| steps.next().is_some_and(|step| step.priority == highest));
        }
        self.retain_steps(|step| step.priority == highest);
    }

    pub(crate) fn keep_numbers(&mut self, numbers: &[u32]) {
        self.numbers.clear();
        numbers.iter().for_each(|&first| self.numbers.add(Span { first, count: 1 }));
    }

    pub(crate) fn retain_steps(&mut self, keep: impl Fn(&Step) -> bool) {
        let mut numbers = std::mem::take(&mut self.numbers);
        numbers.retain(|&number| keep(self.step(number).0));
        self.numbers = numbers;
    }

    /// Forgets what is remembered if it is much. To be called only while nothing refers to it.
    #[cold]
    fn make_room(&mut self, plan: &Plan) {
        self.has_grown = false;
        let is_alone = plan.components.len() == 1 && self.first_component == FIRST_CELL;
        let bytes = self.firings.bytes();
        let recent = self.expansions - self.forgotten_at;
        // Firings that took long to fill their room are cheap to make again.
        let earned = if recent > bytes / 8 { 0 } else { 4 * self.expansions };
        let limit = earned.clamp(FIRINGS_BYTES.start, FIRINGS_BYTES.end).max(self.cache.bytes());
        if self.cache.make_room(is_alone, self.expansions) || bytes > limit {
            self.forgotten_at = self.expansions;
            self.firings.clear();
            self.cache.routed.fill(Routed::NOT_YET);
        }
    }

    #[inline]
    pub(crate) fn plan(&mut self, state: &[u32]) -> Evaluated<&'p Plan> {
        let shape = state[SHAPE_SLOT as usize];
        if let Some(Some(plan)) = self.plans.get(shape as usize) {
            return Ok(plan);
        }
        self.plans.resize(self.plans.len().max(shape as usize + 1), None);
        Ok(self.plans[shape as usize].insert(self.network.plan(self.coder.decode(SHAPE_SLOT, shape))?))
    }
}
