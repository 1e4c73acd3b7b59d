//! The limits that every long computation polls, and the reasons for which one stops early.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::allowance::{default_limit, resident_memory};

/// A limit that was reached. It makes a result inconclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    States,
    Memory,
    Time,
    Interrupt,
    /// More states or transitions than 32 bits can number.
    Size,
    /// An atomic run can go round a loop of visible actions, so its labels cannot all be made.
    Labels,
    /// The answer depends on private names in a way that cannot be followed.
    Names,
}

/// Why a computation gave no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Limit(Limit),
    /// A run-time error of the model, met while computing the successors of a state.
    Fault {
        state: u32,
        message: String,
    },
}

impl From<Limit> for Stop {
    fn from(limit: Limit) -> Stop {
        Stop::Limit(limit)
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Stop::Limit(Limit::States) => "the limit on states was reached",
            Stop::Limit(Limit::Memory) => "the limit on memory was reached",
            Stop::Limit(Limit::Time) => "the time limit was reached",
            Stop::Limit(Limit::Interrupt) => "interrupted",
            Stop::Limit(Limit::Size) => "there are more than 2^32 states or transitions",
            Stop::Limit(Limit::Labels) => "an atomic run has infinitely many labels",
            Stop::Limit(Limit::Names) => "the answer depends on more private names than can be told apart",
            Stop::Fault { message, .. } => message,
        })
    }
}

impl std::error::Error for Stop {}

/// How far a computation has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub states: u64,
    pub transitions: u64,
}

/// What a run was last seen to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Searching(Progress),
    /// Such as "reading", with how many of what it has done.
    Working(&'static str, Option<(u64, &'static str)>),
}

/// What the threads of a run leave for one that watches it.
#[derive(Default)]
struct Feedback {
    /// When memory is next measured, in milliseconds after the start. Checks that report progress have a clock of their
    /// own, the second, so that the silent ones cannot take all their turns.
    next_measurement: [AtomicU64; 2],
    activity: Mutex<Option<Activity>>,
    has_stopped: AtomicBool,
}

/// Limits shared by all the threads and phases of one run. Start from [`Budget::default`] and set fields.
#[derive(Clone)]
pub struct Budget {
    pub max_states: Option<u64>,
    /// The most bytes that the process may have resident. By default, it is what the system and the control groups leave.
    pub max_memory: Option<u64>,
    pub deadline: Option<Instant>,
    /// Set it, from a signal handler or another thread, to stop the run.
    pub interrupt: Arc<AtomicBool>,
    started: Instant,
    feedback: Arc<Feedback>,
}

const MEASUREMENT_PERIOD: Duration = Duration::from_millis(20);

impl Default for Budget {
    fn default() -> Budget {
        Budget {
            max_states: None,
            max_memory: default_limit(),
            deadline: None,
            interrupt: Arc::default(),
            started: Instant::now(),
            feedback: Arc::default(),
        }
    }
}

impl Budget {
    /// The same budget, for a part of the run that may make no more than so many states.
    pub fn within(&self, states: Option<u64>) -> Budget {
        Budget { max_states: self.max_states.into_iter().chain(states).min(), ..self.clone() }
    }

    /// Checks every limit and reports progress. It reads the clock: call it every few hundred states.
    pub fn poll(&self, states: u64, transitions: u64) -> Result<(), Stop> {
        self.admit(states)?;
        self.check_with(Some(Activity::Searching(Progress { states, transitions })))
    }

    /// Like [`Self::poll`], for a search that gives its states no numbers, and so may meet any count of them.
    pub fn poll_uncapped(&self, states: u64, transitions: u64) -> Result<(), Stop> {
        match self.max_states.is_some_and(|max| states > max) {
            true => Err(Limit::States.into()),
            false => self.check_with(Some(Activity::Searching(Progress { states, transitions }))),
        }
    }

    /// Checks the limit on states alone, which is cheap enough for every state.
    pub fn admit(&self, states: u64) -> Result<(), Stop> {
        if self.max_states.is_some_and(|max| states > max) {
            return Err(Limit::States.into());
        }
        if states >= u64::from(u32::MAX) { Err(Limit::Size.into()) } else { Ok(()) }
    }

    /// Checks time, memory and the interrupt flag, for a phase that makes no states.
    pub fn check(&self) -> Result<(), Stop> {
        self.check_with(None)
    }

    /// Like [`Self::check`], and reports how many `units` the phase has done.
    pub fn advance(&self, doing: &'static str, done: usize, units: &'static str) -> Result<(), Stop> {
        self.check_with(Some(Activity::Working(doing, Some((done as u64, units)))))
    }

    /// Reports the start of a phase.
    pub fn begin(&self, doing: &'static str) {
        self.note(Some(Activity::Working(doing, None)));
    }

    pub fn activity(&self) -> Option<Activity> {
        *self.feedback.activity.lock().expect("no thread panics with the lock")
    }

    /// The limit on time or memory, or the interrupt, if it is due and no check has yet told the run so.
    pub fn unheeded(&self) -> Option<Limit> {
        let memory = || self.reserve(0).is_err().then_some(Limit::Memory);
        self.due(Instant::now())
            .or_else(memory)
            .filter(|_| !self.feedback.has_stopped.load(Ordering::Relaxed))
    }

    /// Checks that so many more bytes would fit, before a large allocation.
    pub fn reserve(&self, bytes: u64) -> Result<(), Stop> {
        match (self.max_memory, resident_memory()) {
            (Some(max), Some(used)) if used.saturating_add(bytes) > max => Err(Limit::Memory.into()),
            _ => Ok(()),
        }
    }

    fn due(&self, now: Instant) -> Option<Limit> {
        let is_late = self.deadline.is_some_and(|deadline| now >= deadline);
        self.interrupt.load(Ordering::Relaxed).then_some(Limit::Interrupt).or(is_late.then_some(Limit::Time))
    }

    fn note(&self, activity: Option<Activity>) {
        if activity.is_some() {
            *self.feedback.activity.lock().expect("no thread panics with the lock") = activity;
        }
    }

    fn check_with(&self, activity: Option<Activity>) -> Result<(), Stop> {
        let now = Instant::now();
        let due = self.due(now);
        let elapsed = now - self.started;
        let next = &self.feedback.next_measurement[usize::from(activity.is_some())];
        if due.is_none() && (elapsed.as_millis() as u64) < next.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.note(activity);
        let outcome = due.map_or_else(|| self.reserve(0), |limit| Err(limit.into()));
        match outcome {
            Ok(()) => next.store((elapsed + MEASUREMENT_PERIOD).as_millis() as u64, Ordering::Relaxed),
            Err(_) => self.feedback.has_stopped.store(true, Ordering::Relaxed),
        }
        outcome
    }
}
