//! Breadth-first search on all cores. The log of the states is also the queue, since they lie in the order of their numbers.

mod verdicts;

use pahub_base::{Budget, Limit, Stop};
use pahub_ir::label::Label;
use pahub_lts::{Edge, FileError, Lts, Transition};

use crate::expander::{Tally, Task};
use crate::packed::Keeping;
use crate::report::{Driver, Figures, Goal, Omission, Outcome, Report, TRIAL_STATES, Trouble};
use crate::rounds::{CHUNK_STATES, Order, Rounds, Visited};
use crate::space::{Event, Space, StateId};
use crate::walks::Walks;

/// A round has at most so many states for each thread.
const MAX_ROUND_STATES: usize = 2560;
/// A round's targets should take about so many words for each thread, which stay in the cache.
const ROUND_WORDS: usize = 1 << 15;

/// See [`Threads::runs_away`].
const MOST_REDUCED_LEVELS: u64 = 1 << 10;

/// It takes transitions in the order of their sources, with all the labels so far.
pub type Sink<'s> = &'s mut dyn FnMut(&[Transition], &[Label]) -> Result<(), FileError>;

/// The driver that runs each search on the threads of the present pool.
pub struct Local<'b>(&'b Budget);

impl<'b> Local<'b> {
    pub fn new(budget: &'b Budget) -> Local<'b> {
        Local(budget)
    }
}

impl Driver for Local<'_> {
    fn search(&mut self, space: &dyn Space, goal: Goal) -> Result<Report, Trouble> {
        let plan = Plan { defers_proviso: !goal.counts_exactly, ..Plan::keeping(Keeping::OnDisk) };
        Ok(Threads::new(space, &self.0.within(goal.most_states)).without_sink(goal, plan))
    }

    fn budget(&self) -> &Budget {
        self.0
    }
}

/// Where a round started. That is enough to find the parent of any state again.
struct RoundStart {
    first_source: u64,
    first_new: u64,
}

/// The hopes with which a search starts. If one fails, it starts again without it.
#[derive(Clone, Copy)]
struct Plan {
    /// A count needs its finished states only for the trail to a run-time error.
    keeping: Keeping,
    /// That a reduction pays, and that it needs no proviso.
    reduces: bool,
    defers_proviso: bool,
}

impl Plan {
    fn keeping(keeping: Keeping) -> Plan {
        Plan { keeping, reduces: true, defers_proviso: false }
    }
}

enum Ending {
    With(Outcome),
    /// The plan has changed.
    Again,
}

/// One search of a space.
pub struct Threads<'s> {
    space: &'s dyn Space,
    budget: &'s Budget,
    plan: Plan,
    visited: Visited,
    history: Vec<RoundStart>,
    tally: Tally,
    /// The distance from the initial state of the states that are being expanded.
    depth: u64,
    /// The labels that the sink has been given.
    labels: Vec<Label>,
    walks: Option<Walks<'s>>,
    has_walked_there: bool,
    /// A bit for each state that was reduced to steps of which one goes back.
    suspects: Vec<u64>,
    /// The depth and the end of the last level in which a state was expanded in full.
    last_in_full: (u64, u64),
}

impl<'s> Threads<'s> {
    pub fn new(space: &'s dyn Space, budget: &'s Budget) -> Threads<'s> {
        Threads::planned(space, budget, Plan::keeping(Keeping::InMemory), false)
    }

    fn planned(space: &'s dyn Space, budget: &'s Budget, plan: Plan, is_numbered: bool) -> Threads<'s> {
        Threads {
            space,
            budget,
            plan,
            visited: Visited::new(space, is_numbered, plan.keeping),
            history: Vec::new(),
            tally: Tally::default(),
            depth: 0,
            labels: Vec::new(),
            walks: None,
            has_walked_there: false,
            suspects: Vec::new(),
            last_in_full: (0, 0),
        }
    }

    /// The codes of a state that has been [collected](Self::collect).
    pub fn state(&self, number: StateId) -> Vec<u32> {
        self.visited.state(number.0.into())
    }

    /// Counts all states and transitions.
    pub fn count(&mut self) -> Report {
        self.without_sink(Goal::transitions(false), Plan::keeping(Keeping::Dropped))
    }

    /// Hands all transitions to a sink. Only the sink's own errors are errors here.
    pub fn stream(&mut self, sink: Sink) -> Result<Report, FileError> {
        self.report(Goal::transitions(true), Plan::keeping(Keeping::OnDisk), Some(sink))
    }

    /// The whole LTS, or else the report that says why there is none.
    pub fn collect(&mut self) -> Result<(Lts, Figures), Box<Report>> {
        let mut offsets = Vec::new();
        let mut edges = Vec::<Edge>::new();
        let sink: Sink = &mut |transitions, _| {
            if u32::try_from(edges.len() + transitions.len()).is_err() {
                return Err(Stop::Limit(Limit::Size).into());
            }
            for &(source, label, target) in transitions {
                offsets.resize(source as usize + 1, edges.len() as u32);
                edges.push(Edge { label, target });
            }
            Ok(())
        };
        let report = self.report(Goal::transitions(true), Plan::keeping(Keeping::InMemory), Some(sink));
        let report = report.expect("this sink stops only at a limit");
        if report.outcome != Outcome::Exhausted {
            return Err(Box::new(report));
        }
        offsets.resize(report.figures.counts.states as usize + 1, edges.len() as u32);
        Ok((Lts::from_rows(0, std::mem::take(&mut self.labels), offsets, edges), report.figures))
    }

    fn without_sink(&mut self, goal: Goal, plan: Plan) -> Report {
        self.report(goal, plan, None).expect("only a sink has errors")
    }

    fn report(&mut self, goal: Goal, plan: Plan, mut sink: Option<Sink>) -> Result<Report, FileError> {
        self.plan = plan;
        let outcome = loop {
            *self = Threads::planned(self.space, self.budget, self.plan, sink.is_some());
            match self.run(goal, &mut sink) {
                Ok(Ending::Again) => {}
                Ok(Ending::With(outcome)) => break outcome,
                Err(FileError::Stopped(Stop::Limit(limit))) => {
                    break Outcome::Incomplete(Omission::Limit(limit));
                }
                Err(error) => return Err(error),
            }
        };
        self.visited.close();
        let mut figures = Figures::new(self.visited.count(), self.tally);
        figures.depth = Some(self.depth);
        figures.is_walked = self.has_walked_there;
        if let Outcome::Incomplete(Omission::Limit(_)) = outcome {
            figures.sample = self.visited.sample();
        }
        Ok(Report { outcome, figures })
    }

    /// How to expand the state of a number.
    fn task(&self, goal: Goal, number: u64) -> Task {
        let task = goal.task(number, self.tally.reduced);
        Task {
            may_reduce: task.may_reduce && self.plan.reduces,
            defers_proviso: self.plan.defers_proviso,
            ..task
        }
    }

    fn run(&mut self, goal: Goal, sink: &mut Option<Sink>) -> Result<Ending, FileError> {
        let threads = self.visited.owners();
        let mut rounds = Rounds::new(self.space, threads, sink.is_some());
        let mut transitions = Vec::new();
        let mut next = 0;
        let mut level_end = 1;
        let mut size = CHUNK_STATES;
        let mut pause = 1;
        while next < self.visited.count() {
            if next == pause {
                pause *= 2;
                if let Some(ending) = self.pause(next, goal, &mut rounds).transpose() {
                    return Ok(self.or_event(ending));
                }
            }
            let first_new = self.visited.count();
            if next == level_end {
                if self.plan.defers_proviso && self.runs_away() {
                    self.plan.defers_proviso = false;
                    return Ok(Ending::Again);
                }
                level_end = first_new;
                self.depth += 1;
            }
            // The search pauses at the same states, however large the rounds are. The trial of a reduction ends at one of them.
            const { assert!(TRIAL_STATES.is_power_of_two()) };
            let end = level_end.min(next + size).min(pause);
            let task = Task { needs_only_targets: true, ..self.task(goal, next) };
            let order = Order { task, budget: self.budget, listed: None };
            rounds.expand(&mut self.visited, next..end, order);
            if let Some((chunk, event)) =
                rounds.chunks().iter().find_map(|chunk| Some((chunk, chunk.event.clone()?)))
            {
                let state = chunk.sources.start + chunk.ends.len() as u64;
                if state == next {
                    self.tally.add(chunk.targets.tally);
                    return Ok(self.ending_at(state, event, goal, &mut rounds).map_err(Stop::Limit)?);
                }
                // The states before it come first, so that the counts do not depend on where the round started.
                size = state - next;
                continue;
            }
            if let Some(misfits) = rounds.misfits() {
                self.visited.widen(misfits, self.budget).map_err(Stop::Limit)?;
                continue;
            }
            if rounds.targets().any(|targets| goal.needs_spelling(&rounds.expanders[0], targets)) {
                rounds = Rounds::new(self.space, threads, true);
                continue;
            }
            let demand = self.visited.demand(rounds.chunks(), || self.states_to_come());
            if self.visited.make_room(demand, self.budget).map_err(Stop::Limit)? {
                continue;
            }
            self.history.push(RoundStart { first_source: next, first_new });
            let reduced = self.tally.reduced;
            self.add_round(&rounds);
            if self.tally.reduced - reduced < end - next {
                self.last_in_full = (self.depth, level_end);
            }
            if let Some(sink) = sink {
                self.list_transitions(&rounds, &mut transitions);
                self.labels.extend(self.space.labels_from(self.labels.len()));
                sink(&transitions, &self.labels)?;
            }
            self.budget.poll_uncapped(self.visited.count(), self.tally.transitions)?;
            size = self.round_size(rounds.transitions(), (end - next) as usize);
            next = end;
            self.visited.log.release(next);
        }
        let ending = self.conclude(goal, &mut rounds);
        Ok(self.or_event(ending))
    }

    /// An event that belongs to no state of the queue ends the search too.
    fn or_event(&self, ending: Result<Ending, Event>) -> Ending {
        ending.unwrap_or_else(|event| {
            Ending::With(Outcome::of(event, self.space, || vec![self.space.initial()]))
        })
    }

    fn ending_at(
        &mut self,
        state: u64,
        event: Event,
        goal: Goal,
        rounds: &mut Rounds,
    ) -> Result<Ending, Limit> {
        if let Event::Limit(limit) = event {
            return Err(limit);
        } else if self.visited.log.has_dropped_states() {
            self.plan.keeping = Keeping::OnDisk;
            return Ok(Ending::Again);
        }
        let path = self.path_to(state, goal, rounds)?;
        Ok(Ending::With(Outcome::of(event, self.space, || path)))
    }

    /// Whether all states have been reduced for so long that steps may be put off on an endless path, which no cycle would show.
    fn runs_away(&self) -> bool {
        let (depth, states) = self.last_in_full;
        !self.suspects.is_empty()
            && self.depth > depth
            && (self.depth > depth + MOST_REDUCED_LEVELS || self.visited.count() > 16 * states + TRIAL_STATES)
    }

    fn add_round(&mut self, rounds: &Rounds) {
        self.visited.add_targets(rounds.chunks());
        rounds.targets().for_each(|targets| self.tally.add(targets.tally));
        for &number in rounds.chunks().iter().flat_map(|chunk| &chunk.suspects) {
            let word = (number / 64) as usize;
            self.suspects.resize(word + 1, 0);
            self.suspects[word] |= 1 << (number % 64);
        }
    }

    fn list_transitions(&self, rounds: &Rounds, transitions: &mut Vec<Transition>) {
        transitions.clear();
        for chunk in rounds.chunks() {
            let mut start = 0;
            for (source, &end) in chunk.sources.clone().zip(&chunk.ends) {
                let labels = &chunk.targets.labels[start..end as usize];
                transitions.extend(labels.iter().map(|label| (source as u32, label.0, 0)));
                start = end as usize;
            }
        }
        self.visited.answers().for_each(|(position, target)| transitions[position].2 = target);
    }

    /// The count of states for the next round, after one that had so many transitions and states.
    fn round_size(&self, transitions: usize, states: usize) -> u64 {
        let words_a_state = transitions * (self.visited.codec.packing.words() + 2) / states + 1;
        let left = self.budget.max_states.map_or(u64::MAX, |max| max - self.visited.count());
        let threads = self.visited.owners();
        (ROUND_WORDS * threads / words_a_state).min(left as usize / 4).clamp(1, MAX_ROUND_STATES * threads)
            as u64
    }

    /// About how many more states will be found, if the queue has begun to shrink and goes on at that pace.
    fn states_to_come(&self) -> Option<u64> {
        let now = self.history.last()?;
        let before = &self.history
            [self.history.partition_point(|start| start.first_source < now.first_source * 7 / 8)];
        let queue = |start: &RoundStart| start.first_new - start.first_source;
        let fall = queue(before).checked_sub(queue(now)).filter(|&fall| fall > 0)?;
        Some(
            (u128::from(now.first_new - before.first_new) * u128::from(queue(now)) / u128::from(fall)) as u64,
        )
    }
}
