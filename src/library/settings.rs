//! How a model is read, and the limits under which its questions are answered.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use pahub_base::{Activity, Budget};

use super::{Error, Size, Warning, finish};
use crate::commands::arguments::{Extrusion, Reading};
use crate::commands::thread_pool;
use crate::session::{Failure, Outcome, Session};

const PROGRESS_PERIOD: Duration = Duration::from_millis(100);

type Listener<T> = Option<Arc<dyn Fn(T) + Send + Sync>>;

/// What the flags of the command would say. Each method gives the settings with one thing changed.
///
/// ```
/// use pahub::{Model, Settings};
///
/// let text = "byte n; init { do :: n < LIMIT -> n++ od }";
/// let small = Model::from_text_with(text, "promela", Settings::default().define("LIMIT", "2"))?;
/// assert_eq!(small.explore()?.states, 5);
///
/// let large = Model::from_text_with(text, "promela", Settings::default().define("LIMIT", "200").max_states(50))?;
/// assert!(large.explore().is_err_and(|error| error.is_inconclusive()));
/// # Ok::<(), pahub::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Settings {
    pub(super) reading: Reading,
    max_states: Option<u64>,
    max_memory: Option<u64>,
    timeout: Option<Duration>,
    threads: Option<usize>,
    cancellation: Arc<AtomicBool>,
    on_warning: Listener<Warning>,
    on_progress: Listener<Size>,
}

impl Settings {
    /// The process to start with, as for `--root`.
    pub fn root(mut self, root: &str) -> Settings {
        self.reading.root = Some(root.to_owned());
        self
    }

    /// A macro of Promela, as for `-D`.
    pub fn define(mut self, name: &str, text: &str) -> Settings {
        self.reading.preprocessor.definitions.push(format!("{name}={text}"));
        self
    }

    /// A folder for Promela's `#include`, as for `-I`.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Settings {
        self.reading.preprocessor.folders.push(folder.into());
        self
    }

    /// Whether the environment may use a private name of the pi-calculus that is sent to it.
    pub fn extrusion(mut self, is_on: bool) -> Settings {
        self.reading.extrusion = Some(if is_on { Extrusion::On } else { Extrusion::Off });
        self
    }

    /// Each question is inconclusive after so many states.
    pub fn max_states(self, states: u64) -> Settings {
        Settings { max_states: Some(states), ..self }
    }

    /// Each question is inconclusive once the whole program has so many bytes resident.
    pub fn max_memory(self, bytes: u64) -> Settings {
        Settings { max_memory: Some(bytes), ..self }
    }

    /// Each question is inconclusive after so long.
    pub fn timeout(self, time: Duration) -> Settings {
        Settings { timeout: Some(time), ..self }
    }

    /// By default there is one for each core.
    pub fn threads(self, count: usize) -> Settings {
        Settings { threads: Some(count), ..self }
    }

    /// Each question is inconclusive as soon as this flag is set, from any thread.
    pub fn cancelled_by(self, flag: Arc<AtomicBool>) -> Settings {
        Settings { cancellation: flag, ..self }
    }

    /// The listener gets the warnings of each call, at its end. A model is read anew for each question.
    pub fn on_warning(self, listener: impl Fn(Warning) + Send + Sync + 'static) -> Settings {
        Settings { on_warning: Some(Arc::new(listener)), ..self }
    }

    /// The listener gets the counts so far, ten times a second while a search runs, on a thread of its own.
    pub fn on_progress(self, listener: impl Fn(Size) + Send + Sync + 'static) -> Settings {
        Settings { on_progress: Some(Arc::new(listener)), ..self }
    }

    /// Works under these limits, on threads whose stacks have room for the deepest model.
    pub(super) fn work<T: Send>(
        &self,
        task: impl FnOnce(&mut Session) -> Outcome<T> + Send,
    ) -> Result<T, Error> {
        static SHARED_POOL: OnceLock<Option<rayon::ThreadPool>> = OnceLock::new();
        let mut session = Session::silent(self.max_states);
        session.budget.max_memory = self.max_memory.or(session.budget.max_memory);
        session.budget.deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        session.budget.interrupt = self.cancellation.clone();
        let own_pool = self.threads.map(|count| thread_pool(count).ok());
        let outcome =
            match own_pool.as_ref().unwrap_or_else(|| SHARED_POOL.get_or_init(|| thread_pool(0).ok())) {
                Some(pool) => {
                    self.showing_progress(session.budget.clone(), || pool.install(|| task(&mut session)))
                }
                None => Err(Failure::error("cannot start the threads")),
            };
        if let Some(listener) = &self.on_warning {
            for warning in session.withheld_warnings() {
                let place = warning.labels.first().and_then(|(span, _)| session.sources.locate(*span));
                listener(Warning {
                    place: place.map(|it| (it.file.to_string(), it.line)),
                    message: warning.message,
                });
            }
        }
        finish(&session, outcome)
    }

    fn showing_progress<T>(&self, budget: Budget, work: impl FnOnce() -> T) -> T {
        let Some(listener) = &self.on_progress else { return work() };
        std::thread::scope(|scope| {
            // The watcher ends when the work does, which drops the sender.
            let (_sender, end) = channel::<()>();
            scope.spawn(move || {
                while end.recv_timeout(PROGRESS_PERIOD) == Err(RecvTimeoutError::Timeout) {
                    if let Some(Activity::Searching(counts)) = budget.activity() {
                        listener(Size { states: counts.states, transitions: counts.transitions });
                    }
                }
            });
            work()
        })
    }
}
