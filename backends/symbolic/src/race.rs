//! Several attempts at one task, of which the first to finish counts.
//!
//! Each has a thread, but only so many run at a time. An attempt pauses after a slice of time and loses nothing by that.
//! The slices grow, and most of them go to the attempts that have found the most states. When memory runs short, the
//! attempt that has found the fewest is given up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use pahub_base::Limit;

use crate::diagrams::{Fallible, Halt, Referee};

const FIRST_SLICE: Duration = Duration::from_millis(25);

pub(crate) type Attempt<'a, T> = Box<dyn FnOnce(Arc<dyn Referee>) -> Fallible<T> + Send + 'a>;

#[derive(Clone, Copy, Default, PartialEq)]
enum Status {
    #[default]
    Waiting,
    Running,
    Out,
}

#[derive(Clone, Default)]
struct Runner {
    status: Status,
    spent: Duration,
    progress: f64,
    bytes: usize,
}

struct Board {
    runners: Mutex<Vec<Runner>>,
    changed: Condvar,
    is_over: AtomicBool,
    threads: usize,
    most_bytes: usize,
}

impl Board {
    fn runners(&self) -> MutexGuard<'_, Vec<Runner>> {
        self.runners.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Gives up what memory has no room for, and lets those run who have had the least of their share.
    fn deal(&self, runners: &mut [Runner]) {
        let mut ranking: Vec<usize> =
            (0..runners.len()).filter(|&it| runners[it].status != Status::Out).collect();
        ranking.sort_by(|&one, &other| runners[other].progress.total_cmp(&runners[one].progress));
        while ranking.len() > 1
            && ranking.iter().map(|&it| runners[it].bytes).sum::<usize>() > self.most_bytes / 3 * 2
        {
            runners[ranking.pop().expect("there are several")].status = Status::Out;
        }
        let debt = |rank: usize, index: usize| match runners[index].spent {
            Duration::ZERO => FIRST_SLICE * index as u32,
            spent => spent * (1 + rank * rank / 2) as u32,
        };
        let mut waiting: Vec<(Duration, usize)> = (0..)
            .zip(ranking)
            .filter(|&(_, index)| runners[index].status == Status::Waiting)
            .map(|(rank, index)| (debt(rank, index), index))
            .collect();
        waiting.sort_unstable();
        let running = runners.iter().filter(|runner| runner.status == Status::Running).count();
        for &(_, index) in waiting.iter().take(self.threads.saturating_sub(running)) {
            runners[index].status = Status::Running;
        }
        self.changed.notify_all();
    }

    fn end(&self) {
        let _runners = self.runners();
        self.is_over.store(true, Ordering::Relaxed);
        self.changed.notify_all();
    }
}

struct Ticket {
    board: Arc<Board>,
    index: usize,
    /// When its slice has begun, and how long that is.
    slice: Mutex<(Instant, Duration)>,
}

impl Ticket {
    fn slice(&self) -> MutexGuard<'_, (Instant, Duration)> {
        self.slice.lock().expect("only one thread takes the lock")
    }

    fn wait(&self, runners: MutexGuard<Vec<Runner>>) -> Fallible {
        let is_over = || self.board.is_over.load(Ordering::Relaxed);
        let waits = |runners: &mut Vec<Runner>| runners[self.index].status == Status::Waiting && !is_over();
        let runners = self.board.changed.wait_while(runners, waits).map_err(|_| Halt::Abandoned)?;
        let own = &runners[self.index];
        *self.slice() = (Instant::now(), FIRST_SLICE.max(own.spent / 3));
        if own.status == Status::Out || is_over() { Err(Halt::Abandoned) } else { Ok(()) }
    }
}

impl Referee for Ticket {
    fn is_due(&self) -> bool {
        let (start, length) = *self.slice();
        self.board.is_over.load(Ordering::Relaxed) || start.elapsed() >= length
    }

    fn report(&self, progress: f64, bytes: usize) -> Fallible {
        let mut runners = self.board.runners();
        let own = &mut runners[self.index];
        if own.status == Status::Running {
            let spent = own.spent + self.slice().0.elapsed();
            *own = Runner { status: Status::Waiting, spent, progress: progress.max(own.progress), bytes };
        }
        self.board.deal(&mut runners);
        self.wait(runners)
    }
}

/// Takes an attempt out of the race when its thread ends, however that comes about.
struct Leaving<'a>(&'a Ticket);

impl Drop for Leaving<'_> {
    fn drop(&mut self) {
        let Ticket { board, index, .. } = self.0;
        if std::thread::panicking() {
            board.end();
        }
        let mut runners = board.runners();
        runners[*index].status = Status::Out;
        board.deal(&mut runners);
    }
}

pub(crate) struct Race {
    pub threads: usize,
    /// For all attempts together.
    pub most_bytes: usize,
    pub stack_bytes: usize,
}

impl Race {
    /// The result of the first attempt that has one. The earlier ones start first.
    pub fn run<T: Send>(&self, attempts: Vec<Attempt<T>>) -> Fallible<T> {
        let board = Arc::new(Board {
            runners: Mutex::new(vec![Runner::default(); attempts.len()]),
            changed: Condvar::new(),
            is_over: AtomicBool::new(false),
            threads: self.threads.max(1),
            most_bytes: self.most_bytes,
        });
        board.deal(&mut board.runners());
        let outcomes = std::thread::scope(|scope| {
            let mut threads = Vec::new();
            for (index, attempt) in attempts.into_iter().enumerate() {
                let slice = Mutex::new((Instant::now(), FIRST_SLICE));
                let ticket = Arc::new(Ticket { board: board.clone(), index, slice });
                let spawned =
                    std::thread::Builder::new().stack_size(self.stack_bytes).spawn_scoped(scope, move || {
                        let _leaving = Leaving(&ticket);
                        ticket.wait(ticket.board.runners())?;
                        let outcome = attempt(ticket.clone());
                        if !matches!(outcome, Err(Halt::Abandoned | Halt::Limit(Limit::Memory))) {
                            ticket.board.end();
                        }
                        outcome
                    });
                threads.push(spawned.map_err(|_| {
                    board.end();
                    Halt::Limit(Limit::Memory)
                }));
            }
            let join = |thread: std::thread::ScopedJoinHandle<_>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().map(|thread| thread.and_then(join)).collect::<Vec<Fallible<T>>>()
        });
        let merit = |outcome: &Fallible<T>| match outcome {
            Ok(_) => 0,
            Err(Halt::Limit(Limit::Memory)) => 2,
            Err(Halt::Limit(_)) => 1,
            Err(Halt::Abandoned) => 3,
        };
        outcomes.into_iter().min_by_key(merit).unwrap_or(Err(Halt::Abandoned))
    }
}
