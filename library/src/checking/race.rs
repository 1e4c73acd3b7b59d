//! A search that goes on for long gets *rivals*: other methods, on threads of their own. The first sure answer wins.
//!
//! The search is alone for its first seconds, so a small model costs nothing more. Then each rival gets a short turn
//! whenever the time has doubled, which slows the search by less than a fifth. In the *final*, all run side by side.
//!
//! A model may have both a violation and a run-time error, and a search reports the one that it meets first. So a rival's
//! trail is held back until a proof has ruled out all errors, the search has ended, or the final has begun.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use pahub_base::{Budget, Limit};
use pahub_check::Verdict;
use pahub_proof::Setback;
use pahub_search::{Local, Omission, Outcome, Trouble};
use pahub_symbolic::{Settings, Told};

use super::by_proof::{PATIENCE, Proving, Stall};
use super::decision::{Finding, Inquiry};
use super::{by_diagrams, in_parts};
use crate::narration::ModelSpace;
use crate::session::STACK_BYTES;

/// The turns begin after so many seconds, and each takes this part of that time.
const TURNS: [u32; 3] = [3, 6, 12];
const PART_OF_A_TURN: u32 = 8;
const FINAL: Duration = Duration::from_secs(18);
/// Once the search has run out of room, the rivals have so many times as long as it has taken, and at least so long.
const OVERTIME: (u32, Duration) = (4, Duration::from_secs(10));
pub const TICK: Duration = Duration::from_millis(10);
pub const UNPOISONED: &str = "no thread panics with the lock";

/// A budget with the same limits, which a flag of its own stops, and whose progress nobody is shown.
pub fn aside(budget: &Budget, stop: &Arc<AtomicBool>) -> Budget {
    let mut own = Budget::default();
    own.max_states = budget.max_states;
    own.max_memory = budget.max_memory;
    own.deadline = budget.deadline;
    own.interrupt = stop.clone();
    own
}

/// The same budget, for no longer than some time from now.
pub fn for_time(budget: &Budget, time: Duration) -> Budget {
    let mut own = budget.clone();
    own.deadline = budget.deadline.into_iter().chain([Instant::now() + time]).min();
    own
}

/// Starts a thread whose parallel work stays off the search's pool. Without one, the others go on alone.
pub fn spawn<'scope>(
    threads: &'scope Scope<'scope, '_>,
    cores: usize,
    work: impl FnOnce() + Send + 'scope,
) -> bool {
    let in_own_pool = move || {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(cores).stack_size(STACK_BYTES).build();
        pool.into_iter().next().map(|pool| pool.install(work))
    };
    thread::Builder::new().spawn_scoped(threads, in_own_pool).is_ok()
}

/// The answer of one method.
pub enum Win {
    Found(Box<Finding>),
    /// That of the diagrams, which are put into words in their own way.
    Told(Box<Told>),
}

impl Win {
    /// Whether it rests on one run, so that the model may still have a run-time error which the search would meet first.
    fn is_run(&self) -> bool {
        match self {
            Win::Found(finding) => {
                finding.evidence.is_some() || finding.verdict != Verdict::Holds && finding.proof.is_none()
            }
            Win::Told(told) => match &told.finding {
                pahub_symbolic::Finding::Safety(report) => !matches!(report.outcome, Outcome::Exhausted),
                pahub_symbolic::Finding::Property(answer) => {
                    answer.evidence.is_some() || answer.verdict != Verdict::Holds
                }
                _ => true,
            },
        }
    }
}

impl From<Finding> for Win {
    fn from(finding: Finding) -> Win {
        Win::Found(Box::new(finding))
    }
}

#[derive(Default)]
struct Standing {
    /// The answer that ends the race, and one that is held back.
    winner: Option<Win>,
    held: Option<Win>,
    has_no_errors: bool,
    /// When the search ran out of room.
    search_ended: Option<Instant>,
    is_over: bool,
    /// For each rival that has given up, how far it came and what to try.
    accounts: Vec<(String, Option<&'static str>)>,
}

struct Race<'a> {
    inquiry: Inquiry<'a>,
    space: &'a ModelSpace,
    start: Instant,
    /// When the final begins.
    last_round: Duration,
    cores: usize,
    standing: Mutex<Standing>,
    news: Condvar,
    /// One rival at a time has a turn.
    turn: Mutex<()>,
    stops_search: Arc<AtomicBool>,
    stops_rivals: Arc<AtomicBool>,
}

/// One rival's time.
struct Turn<'a> {
    budget: Budget,
    is_final: bool,
    _alone: Option<MutexGuard<'a, ()>>,
}

impl Race<'_> {
    fn standing(&self) -> MutexGuard<'_, Standing> {
        self.standing.lock().expect(UNPOISONED)
    }

    fn update(&self, change: impl FnOnce(&mut Standing)) {
        change(&mut self.standing());
        self.news.notify_all();
    }

    /// Waits for a rival's next turn, of which it has had so many. None if the race is over.
    fn next_turn(&self, taken: usize) -> Option<Turn<'_>> {
        let start = TURNS
            .get(taken)
            .map(|&seconds| Duration::from_secs(seconds.into()))
            .filter(|&start| start < self.last_round);
        let wait = start.unwrap_or(self.last_round).saturating_sub(self.start.elapsed());
        let is_waiting = |standing: &mut Standing| !standing.is_over && standing.search_ended.is_none();
        let (standing, _) =
            self.news.wait_timeout_while(self.standing(), wait, is_waiting).expect(UNPOISONED);
        let start = start.filter(|_| standing.search_ended.is_none());
        (!standing.is_over).then_some(())?;
        drop(standing);
        let _alone = start.map(|_| self.turn.lock().expect(UNPOISONED));
        let budget = aside(self.inquiry.budget, &self.stops_rivals);
        let budget = start.map_or_else(|| budget.clone(), |start| for_time(&budget, start / PART_OF_A_TURN));
        Some(Turn { budget, is_final: start.is_none(), _alone })
    }

    /// Whether a rival that has met a limit should try again. Memory comes free when the search ends.
    fn may_retry(&self, turn: Turn, limit: Limit) -> bool {
        let is_final = turn.is_final;
        drop(turn);
        let standing = self.standing();
        if limit != Limit::Memory || standing.search_ended.is_some() && is_final {
            return !is_final;
        }
        let is_waiting = |standing: &mut Standing| !standing.is_over && standing.search_ended.is_none();
        !self.news.wait_while(standing, is_waiting).expect(UNPOISONED).is_over
    }

    fn offer(&self, win: Win) {
        self.update(|standing| {
            _ = if win.is_run() { &mut standing.held } else { &mut standing.winner }.get_or_insert(win)
        });
    }

    fn give_up(&self, method: &str, account: String, advice: Option<&'static str>) {
        self.standing().accounts.push((format!("{method}: {account}"), advice));
    }

    fn prove(&self) {
        let mut proving = Proving::new(self.inquiry, self.space, true);
        let mut patience = PATIENCE.into_iter().peekable();
        let mut last = None;
        let mut taken = 0;
        while self.standing().held.is_none()
            && let Some(&own) = patience.peek()
            && let Some(turn) = self.next_turn(taken)
        {
            taken += 1;
            let goes_on = match last.insert(proving.attempt(own, &turn.budget)) {
                Err(Stall::Setback(Setback::Limit(limit))) => self.may_retry(turn, *limit),
                Err(Stall::Open(_, true)) => patience.next().is_some(),
                _ => false,
            };
            if !goes_on {
                break;
            }
        }
        match last {
            Some(Ok(finding)) => self.offer(finding.into()),
            Some(Err(stall)) => self.give_up("proof", proving.account(&stall), proving.advice(&stall)),
            None => {}
        }
    }

    /// Diagrams keep nothing from one turn to the next. While the search runs, they have half of the memory.
    fn draw_diagrams(&self) {
        use pahub_symbolic::{Finding, Setback};
        let Some(question) = by_diagrams::question(&self.inquiry.task.goal) else { return };
        let options = pahub_symbolic::Options { is_fair: self.inquiry.options.fair, wants_evidence: true };
        let mut last = None;
        for taken in 0.. {
            let is_wanted = self.standing().held.is_none();
            let Some(turn) = is_wanted.then(|| self.next_turn(taken)).flatten() else { break };
            let is_alone = self.standing().search_ended.is_some();
            let threads = if is_alone {
                self.cores
            } else if turn.is_final {
                self.cores.div_ceil(2)
            } else {
                1
            };
            let max_bytes = turn.budget.max_memory.filter(|_| !is_alone).map(|bytes| bytes / 2);
            let mut found = None;
            let settings = Settings { budget: &turn.budget, threads, max_bytes };
            let ending = pahub_symbolic::decide(self.space, &[question], options, &settings, &mut |told| {
                found = Some(told)
            });
            let setback = match (found, ending) {
                (Some(Told { finding: Finding::Open(setback), .. }), _) | (None, Err(setback)) => setback,
                (Some(told), _) => return self.offer(Win::Told(Box::new(told))),
                (None, Ok(())) => return,
            };
            match setback {
                // The diagrams see every reachable error, and the search only those that the formula leads it to.
                Setback::Fault(..) if self.inquiry.task.check().is_some() => {
                    return self.give_up("symbolic", "the model can reach a run-time error".to_owned(), None);
                }
                Setback::Fault(..) => {
                    let finding = Finding::Open(setback);
                    let told =
                        Told { index: 0, finding, states: None, labels: Vec::new(), is_shortest: false };
                    return self.offer(Win::Told(Box::new(told)));
                }
                Setback::Refused(message) => return self.give_up("symbolic", message, None),
                Setback::Limit(limit) => {
                    last = Some(limit);
                    if !self.may_retry(turn, limit) {
                        break;
                    }
                }
            }
        }
        let account = |limit| {
            if limit == Limit::Memory {
                "the diagrams outgrew the memory"
            } else {
                "the diagrams were still growing"
            }
        };
        last.inspect(|&limit| self.give_up("symbolic", account(limit).to_owned(), None));
    }

    /// Frees a trail that is held back, if the model is quickly proved to have no run-time error.
    fn rule_out_errors(&self) {
        let budget = for_time(&aside(self.inquiry.budget, &self.stops_rivals), PATIENCE[0]);
        let is_proved = Proving::of_errors(self.inquiry, self.space).attempt(PATIENCE[0], &budget).is_ok();
        self.update(|standing| standing.has_no_errors = is_proved);
    }

    fn reduce_in_parts(&self) {
        let Some(turn) = self.next_turn(TURNS.len()) else { return };
        match in_parts::attempt(Inquiry { budget: &turn.budget, ..self.inquiry }, self.space) {
            Ok(finding) => self.offer(finding.into()),
            Err(account) => self.give_up("compositional", account, None),
        }
    }

    /// Starts the rivals when it is time, passes on Ctrl-C, and ends the race.
    fn referee<'scope>(&'scope self, threads: &'scope Scope<'scope, '_>, running: &'scope Arc<()>) {
        let enter = |rival: fn(&Self), cores| {
            let token = running.clone();
            spawn(threads, cores, move || {
                rival(self);
                drop(token);
            })
        };
        let mut has_rivals = false;
        let mut has_sought_errors = false;
        let mut standing = self.standing();
        while !standing.is_over {
            let elapsed = self.start.elapsed();
            if !has_rivals && (elapsed.as_secs() >= TURNS[0].into() || standing.search_ended.is_some()) {
                has_rivals = true;
                enter(Race::prove, 1);
                enter(Race::draw_diagrams, self.cores);
                enter(Race::reduce_in_parts, 1);
            }
            if standing.held.is_some() && !std::mem::replace(&mut has_sought_errors, true) {
                enter(Race::rule_out_errors, 1);
            }
            let is_due =
                !self.inquiry.options.shortest && (standing.has_no_errors || elapsed >= self.last_round);
            if standing.winner.is_none() && (is_due || standing.search_ended.is_some()) {
                standing.winner = standing.held.take();
            }
            let has_nobody_left = standing.search_ended.is_some_and(|end| {
                Arc::strong_count(running) == 1
                    || end.elapsed() > (OVERTIME.0 * (end - self.start)).max(OVERTIME.1)
            });
            standing.is_over = standing.winner.is_some()
                || has_nobody_left
                || self.inquiry.budget.interrupt.load(Ordering::Relaxed);
            if !standing.is_over {
                standing = self.news.wait_timeout(standing, TICK).expect(UNPOISONED).0;
            }
        }
        drop(standing);
        [&self.stops_search, &self.stops_rivals]
            .into_iter()
            .for_each(|stop| stop.store(true, Ordering::Relaxed));
        self.news.notify_all();
    }
}

/// Runs the task's search, and the rivals if it takes long.
pub fn decide(inquiry: Inquiry, space: &ModelSpace) -> Result<Win, Trouble> {
    let start = Instant::now();
    let time_limit = inquiry.budget.deadline.map(|deadline| deadline.saturating_duration_since(start));
    let race = Race {
        inquiry,
        space,
        start,
        last_round: time_limit
            .map_or(FINAL, |time| (time / 3).clamp(Duration::from_secs(TURNS[0].into()), FINAL)),
        cores: rayon::current_num_threads(),
        standing: Mutex::default(),
        news: Condvar::new(),
        turn: Mutex::new(()),
        stops_search: Arc::default(),
        stops_rivals: Arc::default(),
    };
    let running = Arc::new(());
    let searched = thread::scope(|threads| {
        let mut budget = inquiry.budget.clone();
        let has_referee =
            thread::Builder::new().spawn_scoped(threads, || race.referee(threads, &running)).is_ok();
        if has_referee && !budget.interrupt.load(Ordering::Relaxed) {
            budget.interrupt = race.stops_search.clone();
        }
        // Even a panic of the search must end the race, or its threads would be waited for in vain.
        let mut end = End { race: &race, lacks_room: false };
        let searched = Inquiry { budget: &budget, ..inquiry }.search(&mut Local::new(&budget), space);
        end.lacks_room = searched.as_ref().is_ok_and(|finding| {
            matches!(finding.verdict, Verdict::Unknown(Omission::Limit(Limit::Memory | Limit::Size)))
        });
        searched
    })?;
    let Standing { winner, held, mut accounts, .. } = race.standing.into_inner().expect(UNPOISONED);
    let Verdict::Unknown(Omission::Limit(limit)) = searched.verdict else { return Ok(searched.into()) };
    if let Some(win) = winner.or(held) {
        return Ok(win);
    }
    if !accounts.is_empty() && limit != Limit::Interrupt {
        accounts.sort_by(|left, right| right.0.cmp(&left.0));
        let counts = searched.figures.as_ref().map(|figures| figures.counts).unwrap_or_default();
        let mut text =
            format!("search: it met {} states and {} transitions\n", counts.states, counts.transitions);
        text.extend(accounts.iter().map(|(account, _)| format!("{account}\n")));
        let advice = accounts.iter().filter_map(|account| account.1).chain([GENERAL_ADVICE]);
        text.extend(advice.map(|advice| format!("try: {advice}\n")));
        inquiry.session.listener.detail(&text);
    }
    Ok(searched.into())
}

const GENERAL_ADVICE: &str =
    "`--method` gives one method the whole machine, and `--bitstate` looks further for a violation";

/// Tells the race that the search has ended.
struct End<'a> {
    race: &'a Race<'a>,
    lacks_room: bool,
}

impl Drop for End<'_> {
    fn drop(&mut self) {
        self.race.update(|standing| match self.lacks_room {
            true => standing.search_ended = Some(Instant::now()),
            false => standing.is_over = true,
        });
    }
}
