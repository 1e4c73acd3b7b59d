//! What a driver is asked, and what it answers.

use std::path::Path;

use pahub_base::{Budget, Limit, Progress, Stop};
use pahub_lts::FileError;
use serde::{Deserialize, Serialize};

use crate::evidence::Evidence;
use crate::expander::{Expander, Tally, Targets, Task, Wanted};
use crate::packed::Sample;
use crate::space::{Event, Gap, Space};

/// A reduction that has applied to fewer than 1 in 32 of so many first states is not tried on the others.
pub(crate) const TRIAL_STATES: u64 = 1 << 16;

pub(crate) fn does_reduction_pay(reduced: u64) -> bool {
    reduced >= TRIAL_STATES / 32
}

/// What one search is for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Goal {
    pub wanted: Wanted,
    /// The search stops with [`Limit::Labels`] at a state that has a larger gap.
    pub tolerated: Gap,
    /// Whether it is [`Outcome::Exhausted`] only if no state has had any gap.
    pub needs_all_labels: bool,
    /// Whether transitions that differ in their labels alone must be counted apart.
    pub counts_exactly: bool,
    /// Whether a reduction goes on even if it gains little on the first states. A product with a monitor needs that.
    pub always_reduces: bool,
    /// Whether the search may then start again without the reduction.
    pub may_start_unreduced: bool,
    /// The search stops with [`Limit::States`] when it has more states. Unlike the budget's limit, this one does not
    /// end the run of a cluster.
    pub most_states: Option<u64>,
    /// Random walks start once the search has expanded more states than this, if the driver has them.
    pub walks_after: Option<u64>,
}

impl Goal {
    /// The goal of a search that looks at states, and not at labels.
    pub fn finding(wanted: Wanted) -> Goal {
        Goal { wanted, tolerated: Gap::Labels, ..Goal::default() }
    }

    /// The goal of a search that counts transitions, or else keeps them.
    pub fn transitions(keeps_them: bool) -> Goal {
        let tolerated = if keeps_them { Gap::None } else { Gap::Labels };
        Goal { tolerated, needs_all_labels: true, counts_exactly: true, ..Goal::default() }
    }

    /// How to expand the state of this number, when so many have been reduced before.
    #[inline]
    pub fn task(self, number: u64, reduced: u64) -> Task {
        let may_reduce = self.always_reduces || number < TRIAL_STATES || does_reduction_pay(reduced);
        Task { wanted: self.wanted, tolerated: self.tolerated, may_reduce, ..Task::default() }
    }

    /// Whether the targets must be made again by an expander that spells labels. Only their labels can tell whether two
    /// steps with one target count as one transition.
    #[inline]
    pub fn needs_spelling(self, expander: &Expander, targets: &Targets) -> bool {
        targets.has_repetition && self.counts_exactly && !expander.spells_labels
    }

    /// The outcome of a search that has expanded every state.
    pub fn at_the_end(self, lacks_labels: bool) -> Outcome {
        if self.needs_all_labels && lacks_labels {
            Outcome::Incomplete(Omission::Labels)
        } else {
            Outcome::Exhausted
        }
    }
}

#[derive(Clone, Debug)]
pub struct Report {
    pub outcome: Outcome,
    pub figures: Figures,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// No state has an event, and nothing that the goal needs was left out.
    Exhausted,
    /// An event, with a trace to its state. Unless the driver is lossy or a walk has found it, that is a shortest one in the space.
    Found(Event, Evidence),
    Incomplete(Omission),
}

impl Outcome {
    /// The outcome of a search that an event has ended. `path` gives the states from the initial one to the event's.
    pub fn of(event: Event, space: &dyn Space, path: impl FnOnce() -> Vec<Vec<u32>>) -> Outcome {
        if let Event::Limit(limit) = event {
            return Outcome::Incomplete(Omission::Limit(limit));
        }
        let trace = Evidence::along(space, path(), &event);
        Outcome::Found(event, trace)
    }
}

/// Why a search that has found nothing proves nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Omission {
    Limit(Limit),
    /// Every state was expanded, but an atomic run has infinitely many labels. So the transitions are only some of all.
    Labels,
    /// A lossy table may have taken new states for known ones.
    Lossy {
        /// The share of the states met that the table is expected to have told from earlier ones.
        coverage: f64,
        table_bytes: u64,
        /// Whether memory ran out before the search ended.
        is_full: bool,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Figures {
    /// A search for events may count transitions that differ in their labels alone as one.
    pub counts: Progress,
    /// The most steps by which the search has reached a state, if the driver knows that.
    pub depth: Option<u64>,
    /// Whether a reduction has left out steps.
    pub is_reduced: bool,
    /// Whether the evidence comes from a random walk, and so need not be shortest.
    pub is_walked: bool,
    /// Whether an assertion or an invariant has failed on the way, which need not have been wanted.
    pub has_met_failure: bool,
    /// Some of the states, if a limit was reached. They hint at what has grown.
    pub sample: Sample,
}

impl Figures {
    pub fn new(states: u64, Tally { transitions, reduced, has_met_failure, .. }: Tally) -> Figures {
        let counts = Progress { states, transitions };
        Figures { counts, is_reduced: reduced > 0, has_met_failure, ..Figures::default() }
    }
}

/// Why a worker of a cluster cannot go on. It tells the others, and all of them end with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Trouble {
    /// With the counts so far, if they are known.
    Limit(Limit, Option<Progress>),
    Error(String),
}

impl Trouble {
    pub fn of_file(path: &Path, error: impl Into<FileError>) -> Trouble {
        match error.into() {
            FileError::Stopped(stop) => stop.into(),
            error => Trouble::Error(format!("{}: {error}", path.display())),
        }
    }
}

impl From<Stop> for Trouble {
    fn from(stop: Stop) -> Trouble {
        match stop {
            Stop::Limit(limit) => Trouble::Limit(limit, None),
            Stop::Fault { message, .. } => Trouble::Error(message),
        }
    }
}

/// A way to visit the states of a space.
pub trait Driver {
    /// Searches until there is an event, or no state is left.
    fn search(&mut self, space: &dyn Space, goal: Goal) -> Result<Report, Trouble>;

    fn budget(&self) -> &Budget;

    /// Whether all the work is done in this process. Small searches then cost nothing, and a graph can be kept.
    fn is_local(&self) -> bool {
        true
    }
}
