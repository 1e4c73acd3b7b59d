//! A thread that shows progress, and ends a command that is in a phase which never looks at its limits.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{process, thread};

use indicatif::{HumanBytes, HumanCount, ProgressBar};
use pahub_base::{Activity, Budget, Limit, Progress, resident_memory};

const TICK: Duration = Duration::from_millis(100);
/// The progress is shown again this many ticks after any output.
const TICKS_OF_QUIET: u32 = 3;
/// A command that is past a limit has this many ticks to end by itself, which lets it say more.
const TICKS_OF_GRACE: u32 = 10;
/// A rate is the mean over this many ticks.
const TICKS_OF_RATE: usize = 30;

#[derive(Default)]
pub struct Screen {
    bar: Option<ProgressBar>,
    ticks_since_output: u32,
    /// What gave the last result. Until other work begins, the command is only tidying up, or waiting for its user.
    finished: Option<Activity>,
    is_over: bool,
    /// The budget that is watched, which knows the activity.
    budget: Option<Budget>,
}

#[derive(Default)]
pub struct Watch(Arc<Mutex<Screen>>);

fn lock(screen: &Mutex<Screen>) -> MutexGuard<'_, Screen> {
    screen.lock().expect("no thread panics with the lock")
}

impl Watch {
    /// `end` tells the user of a limit, and gives the exit status.
    pub fn start(&self, budget: Budget, is_shown: bool, end: Option<impl Fn(Limit) -> u8 + Send + 'static>) {
        lock(&self.0).budget = Some(budget.clone());
        let screen = self.0.clone();
        let mut rate = Rate::default();
        let mut overdue = 0;
        let mut last = None;
        // Without the thread there is no progress, and a second Ctrl-C still ends the command.
        _ = thread::Builder::new().spawn(move || {
            loop {
                thread::sleep(TICK);
                let mut screen = lock(&screen);
                let activity = budget.activity();
                if screen.is_over {
                    return;
                }
                if activity.is_some() && activity == screen.finished {
                    continue;
                }
                let limit = budget.unheeded();
                overdue = if limit.is_some() { overdue + 1 } else { 0 };
                if let (Some(limit), Some(end), TICKS_OF_GRACE) = (limit, &end, overdue) {
                    screen.clear();
                    crate::leftovers::remove_all();
                    process::exit(end(limit).into());
                }
                screen.ticks_since_output += 1;
                let is_at_work = end.is_some() || std::mem::replace(&mut last, activity) != activity;
                if let Some(activity) = activity.filter(|_| is_shown && is_at_work) {
                    screen.show(described(activity, &mut rate));
                }
            }
        });
    }

    /// Clears the progress, which stays away as long as the guard is kept.
    pub fn pause(&self) -> MutexGuard<'_, Screen> {
        let mut screen = lock(&self.0);
        screen.clear();
        screen
    }

    /// Like [`Self::pause`]. The progress also stays away afterwards, until other work begins.
    pub fn pause_for_result(&self) -> MutexGuard<'_, Screen> {
        let mut screen = self.pause();
        screen.finished = screen.budget.as_ref().and_then(Budget::activity);
        screen
    }

    /// Other work begins, even if it looks like that which gave the last result.
    pub fn resume(&self) {
        lock(&self.0).finished = None;
    }

    pub fn stop(&self) {
        self.pause().is_over = true;
    }
}

impl Screen {
    fn clear(&mut self) {
        self.bar.take().inspect(|bar| bar.finish_and_clear());
        self.ticks_since_output = 0;
    }

    fn show(&mut self, line: String) {
        if self.ticks_since_output >= TICKS_OF_QUIET {
            self.bar.get_or_insert_with(ProgressBar::new_spinner).set_message(line);
        }
    }
}

/// The latest counts of the phase in hand.
#[derive(Default)]
struct Rate {
    units: &'static str,
    samples: VecDeque<(Instant, u64)>,
}

impl Rate {
    fn after(&mut self, done: u64, units: &'static str) -> String {
        if std::mem::replace(&mut self.units, units) != units
            || self.samples.back().is_some_and(|last| last.1 > done)
        {
            self.samples.clear();
        }
        if self.samples.len() == TICKS_OF_RATE {
            self.samples.pop_front();
        }
        let rate =
            self.samples.front().map(|(then, before)| (done - before) as f64 / then.elapsed().as_secs_f64());
        self.samples.push_back((Instant::now(), done));
        rate.map(|rate| format!("{} {units}/s, ", HumanCount(rate as u64))).unwrap_or_default()
    }
}

fn described(activity: Activity, rate: &mut Rate) -> String {
    let counts = match activity {
        Activity::Searching(Progress { states, transitions }) => {
            format!(
                "{} states, {} transitions, {}",
                HumanCount(states),
                HumanCount(transitions),
                rate.after(states, "states")
            )
        }
        Activity::Working(doing, Some((done, units))) => {
            format!("{doing}: {} {units}, {}", HumanCount(done), rate.after(done, units))
        }
        Activity::Working(doing, None) => format!("{doing}: "),
    };
    format!("{counts}{}", HumanBytes(resident_memory().unwrap_or(0)))
}
