//! The successor function.

use pahub_data::Evaluated;
use pahub_ir::Mark;

use crate::engine::Engine;
use crate::firings::{Effect, notice};
use crate::join::{Enabled, Joiner};
use crate::labels::Labeller;
use crate::lists::{Interval, NumberList};
use crate::moves::MoveTable;
use crate::narration::{Account, Narration};
use crate::rule_table::RuleTable;
use crate::runs::{Path, Runs};
use crate::slots::FIRST_CELL;
use crate::steps::{FIRST_PASSING_STEP, Marks, Step, Steps};

/// The joins are forgotten when they take about so many bytes, by how much the search has gained from them.
const JOIN_BYTES: std::ops::Range<usize> = 4 << 20..96 << 20;

/// One thread's means to find successors, with its own memo tables.
pub struct Stepper<'p> {
    pub(crate) runs: Runs<'p>,
    /// The steps of the state last expanded.
    numbers: NumberList,
    /// All of them, if a reduction has dropped some.
    unreduced: NumberList,
    pub(crate) enabled: Enabled,
    expansions: usize,
    /// The number of expansions when the joins were last forgotten.
    forgotten_at: usize,
    covers: bool,
}

impl<'p> Stepper<'p> {
    pub fn new(engine: &'p Engine) -> Stepper<'p> {
        let joiner =
            Joiner::new(MoveTable::new(&engine.compiled), Labeller::new(&engine.compiled, &engine.labels));
        Stepper {
            runs: Runs::new(engine, joiner),
            numbers: NumberList::default(),
            unreduced: NumberList::default(),
            enabled: Enabled::default(),
            expansions: 0,
            forgotten_at: 0,
            covers: engine.compiled.options.covers,
        }
    }

    /// A stepper that gives [`Self::accounts`] of its steps, at some cost.
    pub fn describing(engine: &'p Engine) -> Stepper<'p> {
        let mut stepper = Stepper::new(engine);
        stepper.runs.narration = Some(Narration::default());
        stepper.moves().interpreter.is_describing = true;
        stepper
    }

    /// Makes every label 0, for a search that does not look at them.
    pub fn without_labels(mut self) -> Self {
        self.runs.joiner.labels.is_on = false;
        self
    }

    #[inline]
    pub(crate) fn moves(&mut self) -> &mut MoveTable<'p> {
        &mut self.runs.joiner.moves
    }

    /// Replaces the contents of `steps` by the transitions of a state.
    pub fn successors(&mut self, state: &[u32], steps: &mut Steps) -> Evaluated<()> {
        self.expand(state).map(|()| self.copy_steps(steps))
    }

    /// The transitions of a state with, if this stepper is describing, an account of each.
    pub fn accounts(&mut self, state: &[u32], steps: &mut Steps) -> Evaluated<Vec<Account>> {
        if let Some(narration) = &mut self.runs.narration {
            *narration = Narration::of(state.len() as u32 - self.runs.engine.compiled.first_component);
        }
        self.successors(state, steps)?;
        Ok(self
            .runs
            .narration
            .as_mut()
            .map(|narration| std::mem::take(&mut narration.accounts))
            .unwrap_or_default())
    }

    /// Replaces the contents of `steps` by the transitions of the state last expanded.
    pub fn copy_steps(&self, steps: &mut Steps) {
        steps.clear();
        steps.marks = self.marks();
        for &number in self.step_numbers() {
            let (step, writes) = self.step(number);
            let first = steps.writes.len();
            steps.writes.extend(writes.iter().copied());
            steps.list.push(Step { writes: Interval::between(first, steps.writes.len()), ..*step });
        }
    }

    /// The steps of the state last expanded. Within an epoch, a number below [`FIRST_PASSING_STEP`] always
    /// means the same step, so its user can remember what it does to a packed state.
    #[inline]
    pub fn step_numbers(&self) -> &[u32] {
        &self.numbers
    }

    /// The steps that the state last expanded had before a reduction. There are none if it was not reduced.
    #[inline]
    pub fn unreduced_numbers(&self) -> &[u32] {
        &self.unreduced
    }

    #[inline]
    pub fn epoch(&self) -> u64 {
        self.runs.joiner.firings.epoch
    }

    /// The marks of the state last expanded.
    #[inline]
    pub fn marks(&self) -> Marks {
        self.runs.passing.marks
    }

    /// Whether the state last expanded has an atomic run with infinitely many labels, of which some are left out.
    #[inline]
    pub fn lacks_labels(&self) -> bool {
        self.runs.lacks_labels
    }

    /// The private names that the state last expanded holds and that have shown in a label, as labels spell them.
    pub fn shown_names(&mut self) -> Vec<String> {
        let MoveTable { names, interpreter, .. } = self.moves();
        names.spell_shown(interpreter)
    }

    /// A step, and the slots that it may change with their new codes.
    #[inline]
    pub fn step(&self, number: u32) -> (&Step, &[(u32, u32)]) {
        let Runs { passing, joiner, .. } = &self.runs;
        let (step, writes) = match number.checked_sub(FIRST_PASSING_STEP) {
            Some(index) => (&passing.list[index as usize], &passing.writes),
            None => (&joiner.firings.list[number as usize].step, &joiner.firings.writes),
        };
        (step, step.writes.of(writes))
    }

    /// Finds the transitions of a state, and leaves them in [`Self::step_numbers`].
    pub fn expand(&mut self, state: &[u32]) -> Evaluated<()> {
        let table = self.runs.rule_table(state)?;
        self.expansions += 1;
        self.runs.lacks_labels = false;
        if self.moves().has_grown {
            self.make_room(table);
        }
        let joiner = &mut self.runs.joiner;
        if joiner.moves.compiled.has_names {
            joiner.moves.names.set_source(state);
        }
        let enabled = &mut self.enabled;
        self.unreduced.clear();
        joiner.join::<false>(state, table, enabled)?;
        let unended = u8::from(enabled.ended < table.components.len()) << Mark::End as u8;
        self.runs.passing.marks = Marks(enabled.notices as u8 & !unended);
        match enabled.notices & (notice::INDIRECT | notice::UNLESS | notice::silent(table.has_stacks)) {
            0 => std::mem::swap(&mut self.numbers, &mut enabled.firings),
            _ => self.resolve(table, state)?,
        }
        if self.runs.joiner.firings.has_priorities {
            self.keep_most_urgent();
        }
        if self.covers {
            self.note_taken();
        }
        Ok(())
    }

    /// A step that is no single firing was noted while it was made.
    #[cold]
    fn note_taken(&self) {
        let remembered = self.numbers.iter().filter(|&&number| number < FIRST_PASSING_STEP);
        remembered.for_each(|&number| self.runs.joiner.note_taken(number));
    }

    /// Turns firings into steps.
    #[inline(never)]
    fn resolve(&mut self, table: &'p RuleTable, state: &[u32]) -> Evaluated<()> {
        let runs = &mut self.runs;
        let enabled = &mut self.enabled;
        self.numbers.clear();
        runs.start_state();
        if enabled.notices & notice::UNLESS != 0 {
            runs.select(enabled, Path::default());
        }
        // A run that cannot start must not be followed, since it might meet a run-time error.
        if runs.joiner.firings.has_priorities {
            let priority = |firing: &u32| runs.joiner.firings.list[*firing as usize].step.priority;
            let highest = enabled.firings.iter().map(priority).max();
            enabled.firings.retain(|firing| Some(priority(firing)) == highest);
        }
        for &firing in enabled.firings.iter() {
            self.numbers.add(match runs.joiner.firings.list[firing as usize].effect {
                Effect::Known => Interval { first: firing, count: 1 },
                Effect::Run(tree) => runs.remembered_steps(table, state, firing, tree)?,
                Effect::Varies => runs.steps_of(table, state, firing)?,
            });
        }
        if enabled.notices & notice::silent(table.has_stacks) != 0 {
            self.numbers
                .add(runs.passing_steps(|runs| runs.expand_silently(table, state, state, Path::default()))?);
        }
        Ok(())
    }

    fn keep_most_urgent(&mut self) {
        let priorities = self.numbers.iter().map(|&number| self.step(number).0.priority);
        let (lowest, highest) =
            priorities.fold((i32::MAX, i32::MIN), |(low, high), own| (low.min(own), high.max(own)));
        if lowest >= highest {
            return;
        }
        if let Some(Narration { accounts, .. }) = &mut self.runs.narration {
            let mut steps = self.runs.passing.list.iter();
            accounts.retain(|_| steps.next().is_some_and(|step| step.priority == highest));
        }
        self.retain_steps(|step| step.priority == highest);
    }

    /// Leaves only some of the steps, for a reduction.
    pub(crate) fn keep_numbers(&mut self, numbers: &[u32]) {
        std::mem::swap(&mut self.numbers, &mut self.unreduced);
        self.numbers.clear();
        numbers.iter().for_each(|&first| self.numbers.add(Interval { first, count: 1 }));
    }

    fn retain_steps(&mut self, keep: impl Fn(&Step) -> bool) {
        let mut numbers = std::mem::take(&mut self.numbers);
        numbers.retain(|&number| keep(self.step(number).0));
        self.numbers = numbers;
    }

    /// Empties the memo tables if they are large. Nothing may refer to them while this runs.
    #[cold]
    fn make_room(&mut self, table: &RuleTable) {
        let joiner = &mut self.runs.joiner;
        joiner.moves.has_grown = false;
        let is_alone = table.components.len() == 1 && joiner.moves.compiled.first_component == FIRST_CELL;
        let bytes = joiner.bytes();
        let recent = self.expansions - self.forgotten_at;
        // Joins that took long to fill their room are cheap to make again.
        let earned = if recent > bytes / 8 { 0 } else { 4 * self.expansions };
        let limit = earned.clamp(JOIN_BYTES.start, JOIN_BYTES.end).max(joiner.moves.bytes());
        if joiner.moves.make_room(is_alone, self.expansions) || bytes > limit {
            self.forgotten_at = self.expansions;
            joiner.forget();
        }
    }
}
