//! Breadth-first search on all cores, in rounds and without locks.
//!
//! In a round, threads first expand a stretch of the queue. Then each looks up the successors whose hashes it
//! owns, in a table of its own and with the probes prefetched. Last, the new states are numbered in the order in
//! which one thread would have met them, so no result depends on the number of threads.

use pahub_base::{Budget, Limit, Stop};
use pahub_engine::{Fault, Network, Preserved, Stepper, Steps};
use pahub_ir::label::Label;
use pahub_lts::{Edge, FileError, Lts, Relabelling, Transition};

use crate::alphabet::{Alphabet, CUT};
use crate::expand::Task;
use crate::round::{CHUNK_STATES, Rounds};
use crate::visited::Visited;

/// For each thread.
const MAX_ROUND_STATES: usize = 2560;
/// A round's successors should take about so many words for each thread, which stay in the cache.
const ROUND_WORDS: usize = 1 << 15;

/// A reduction that has applied to few of so many first states is not tried on the others.
pub const TRIAL_STATES: u32 = 1 << 16;
pub const WORTHWHILE: u64 = 1 << 11;

pub use pahub_base::Progress as Counts;

/// What ends a search as soon as it is found.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted {
    pub deadlocks: bool,
    pub failures: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    Deadlock,
    /// The state has a step in which an assertion fails.
    Failure,
}

/// States one after another, from the initial one.
pub type Path = Vec<Vec<u32>>;

/// Why a search has no answer.
#[derive(Debug)]
pub enum Halt {
    Limit(Limit),
    /// With the states of a shortest path to the one whose successors cannot be computed.
    Fault(Fault, Path),
    Sink(FileError),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Halt {
        match stop {
            Stop::Limit(limit) => Halt::Limit(limit),
            fault => Halt::Sink(fault.into()),
        }
    }
}

/// Takes transitions in the order of their sources, with all the labels so far.
pub type Sink<'s> = &'s mut dyn FnMut(&[Transition], &[Label]) -> Result<(), FileError>;

/// When a search spells labels, which can cost as much as all else.
#[derive(Clone, Copy, PartialEq)]
enum Labels {
    Never,
    /// Once two steps of a state have one target, since only their labels can tell whether they are one transition.
    ToCount,
    Always,
}

pub struct Search<'n> {
    network: &'n Network,
    alphabet: Alphabet<'n>,
    budget: &'n Budget,
    visited: Visited,
    /// For each round, its first source and its first new state: enough to find any state's parent again.
    history: Vec<(u32, u32)>,
    transitions: u64,
    has_relabelling: bool,
    /// Whether labels decide which transitions there are.
    cuts: bool,
    preserved: Option<Preserved>,
    reduced: u64,
}

impl<'n> Search<'n> {
    /// It runs on the threads of the present pool.
    pub fn new(network: &'n Network, relabelling: &'n Relabelling, budget: &'n Budget) -> Search<'n> {
        Search {
            network,
            alphabet: Alphabet::new(network, relabelling),
            budget,
            visited: Visited::new(network.initial()),
            history: Vec::new(),
            transitions: 0,
            preserved: None,
            reduced: 0,
            has_relabelling: !relabelling.is_empty(),
            cuts: relabelling.cuts(),
        }
    }

    /// Lets the search leave out interleavings, as long as so much is preserved.
    pub fn reduce(&mut self, preserved: Option<Preserved>) -> &mut Self {
        self.preserved = preserved;
        self
    }

    pub fn has_reduced(&self) -> bool {
        self.reduced > 0
    }

    pub fn counts(&self) -> Counts {
        Counts { states: self.visited.store.count().into(), transitions: self.transitions }
    }

    /// One of those found so far, by its number.
    pub fn state(&self, number: u32) -> Vec<u32> {
        self.visited.store.state(number)
    }

    /// Visits every state. A sink gets all the transitions, or else the search fails with [`Limit::Labels`].
    pub fn explore(&mut self, sink: Option<Sink>) -> Result<Counts, Halt> {
        self.run(
            Wanted::default(),
            if sink.is_some() || self.has_relabelling { Labels::Always } else { Labels::ToCount },
            sink,
        )
        .map(|_| self.counts())
    }

    /// The first thing wanted that there is, with the states of a shortest path to it. Transitions that differ in
    /// their labels alone may be counted as one.
    pub fn find(&mut self, wanted: Wanted) -> Result<Option<(Finding, Path)>, Halt> {
        self.run(wanted, if self.has_relabelling { Labels::Always } else { Labels::Never }, None)
    }

    pub fn collect(&mut self) -> Result<Lts, Halt> {
        let mut offsets = Vec::new();
        let mut edges = Vec::<Edge>::new();
        let counts = self.explore(Some(&mut |transitions, _| {
            if u32::try_from(edges.len() + transitions.len()).is_err() {
                return Err(Stop::Limit(Limit::Size).into());
            }
            for &(source, label, target) in transitions {
                offsets.resize(source as usize + 1, edges.len() as u32);
                edges.push(Edge { label, target });
            }
            Ok(())
        }))?;
        offsets.resize(counts.states as usize + 1, edges.len() as u32);
        self.visited.close();
        Ok(Lts::from_rows(0, std::mem::take(&mut self.alphabet.labels), offsets, edges))
    }

    fn run(
        &mut self,
        wanted: Wanted,
        mut labels: Labels,
        mut sink: Option<Sink>,
    ) -> Result<Option<(Finding, Path)>, Halt> {
        let mut rounds = self.rounds(labels);
        let mut next = 0;
        let mut size = CHUNK_STATES;
        let mut transitions = Vec::new();
        while next < self.visited.store.count() {
            let first_new = self.visited.store.count();
            let last = if next < TRIAL_STATES { TRIAL_STATES } else { u32::MAX };
            let end = first_new.min(next.saturating_add(size)).min(last);
            self.preserved = self.preserved.filter(|_| next < TRIAL_STATES || self.reduced >= WORTHWHILE);
            let task = Task { listed: None, wanted, preserved: self.preserved, budget: self.budget };
            rounds.expand(&mut self.visited, &mut self.alphabet, next..end, task);
            if (sink.is_some() || self.cuts) && self.network.lacks_labels() {
                return Err(Halt::Limit(Limit::Labels));
            }
            if let Some((state, event)) = rounds.chunks_mut().iter_mut().find_map(|chunk| chunk.event.take())
            {
                return match event {
                    Ok(finding) => Ok(Some((finding, self.path_to(state)))),
                    Err(Halt::Fault(fault, _)) => Err(Halt::Fault(fault, self.path_to(state))),
                    Err(halt) => Err(halt),
                };
            }
            let more = self.visited.largest_share(rounds.chunks());
            if let Some(misfits) = rounds.misfits() {
                self.visited.widen(&misfits);
                continue;
            } else if labels == Labels::ToCount && rounds.chunks().iter().any(|chunk| chunk.has_repetition) {
                drop(rounds);
                (labels, rounds) = (Labels::Always, self.rounds(Labels::Always));
                continue;
            } else if self.visited.make_room(more, self.is_ebbing(), self.budget).map_err(Halt::Limit)? {
                continue;
            }
            self.history.push((next, first_new));
            self.visited.add_targets(rounds.chunks(), sink.is_some());
            self.transitions += rounds.transitions() as u64;
            self.reduced += rounds.reduced();
            if let Some(sink) = &mut sink {
                self.visited.list_transitions(rounds.chunks(), first_new, &mut transitions);
                sink(&transitions, &self.alphabet.labels).map_err(Halt::Sink)?;
            }
            self.budget.poll(self.counts().states, self.transitions)?;
            (next, size) = (end, self.round_size(rounds.transitions(), (end - next) as usize));
        }
        Ok(None)
    }

    fn rounds(&self, labels: Labels) -> Rounds<'n> {
        Rounds::new(self.visited.owners(), || match labels {
            Labels::Always => Stepper::new(self.network),
            _ => Stepper::new(self.network).without_labels(),
        })
    }

    /// The states of the next round, after one with so many transitions of so many states.
    fn round_size(&self, transitions: usize, states: usize) -> u32 {
        let words_a_state = transitions * (self.visited.store.packing.words() + 2) / states + 1;
        let left = self.budget.max_states.map_or(u64::MAX, |max| max - self.counts().states);
        let threads = self.visited.owners();
        (ROUND_WORDS * threads / words_a_state).min(left as usize / 4).clamp(1, MAX_ROUND_STATES * threads)
            as u32
    }

    fn is_ebbing(&self) -> bool {
        let queue = |round: usize| self.history.get(round).map_or(0, |&(next, end)| end - next);
        let now = queue(self.history.len().saturating_sub(1));
        let before = queue(self.history.len() * 3 / 4);
        now <= before + before / 16
    }

    fn path_to(&mut self, mut state: u32) -> Path {
        let mut stepper = Stepper::new(self.network);
        let mut steps = Steps::default();
        let mut path = vec![self.visited.store.state(state)];
        while state > 0 {
            let round = self.history.partition_point(|&(_, first_new)| first_new <= state) - 1;
            let child = &path[path.len() - 1];
            let mut is_parent = |&candidate: &u32| {
                let source = self.visited.store.state(candidate);
                stepper.successors(&source, &mut steps).is_ok()
                    && steps.list.iter().any(|step| {
                        steps.target(&source, step) == *child && self.alphabet.translate(step.label) != CUT
                    })
            };
            state =
                (self.history[round].0..state).find(&mut is_parent).expect("a state of that round found it");
            path.push(self.visited.store.state(state));
        }
        path.reverse();
        path
    }
}
