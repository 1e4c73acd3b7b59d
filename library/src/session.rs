//! What one piece of work has to itself: the texts that it has read, its limits, and the listener of its messages.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

use pahub_base::Budget;
use pahub_source::text::{decode, require_decoded};
use pahub_source::{Diagnostic, FileId, Severity, Sources, read_bounded};

use crate::membership::Membership;
use crate::outcome::{Failure, Outcome};
use crate::patterns::WatchedPatterns;

/// Trees as deep as the parsers allow are compared and dropped by recursion.
pub(crate) const STACK_BYTES: usize = 64 << 20;

/// Whoever has asked for some work, and is told how it goes. It may be called from any thread.
pub trait Listener: Send + Sync {
    fn diagnostic(&self, diagnostic: &Diagnostic, sources: &Sources);

    /// Takes lines that belong to an error or a limit, such as the trace that leads to it.
    fn detail(&self, lines: &str);

    /// Takes a line about a step of the work.
    fn log(&self, line: &str);

    /// Takes a text that is saved under the name `-`.
    fn output(&self, text: &str) -> Outcome;
}

/// Work that meets a limit is inconclusive.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub threads: Option<usize>,
    pub max_states: Option<u64>,
    pub max_memory: Option<u64>,
    pub timeout: Option<Duration>,
}

/// A Petri net that a session has read.
pub(crate) struct ReadNet {
    pub file: FileId,
    pub root: Option<String>,
    pub model: Arc<pahub_ir::Model>,
}

/// What a session has done with files. Those that a front end has included by itself are in its sources.
#[derive(Default)]
pub struct Files {
    pub read: Vec<PathBuf>,
    /// These are the session's own, so it may replace them even after reading them.
    pub written: Vec<PathBuf>,
    /// The files that the shell lines of a script have written since this time are its own too.
    pub script_start: Option<SystemTime>,
    /// The outputs that have been tried, and are still to be written.
    pub planned: Vec<PathBuf>,
}

pub struct Session {
    pub sources: Sources,
    pub budget: Budget,
    /// Whether the listener is told of errors only.
    pub is_quiet: bool,
    /// Whether it is told of a pattern that matches nothing even then.
    pub tells_unmatched: bool,
    /// Whether a result that may differ from the model's own is accepted, with a warning.
    pub is_inexact: bool,
    /// Whether the process ends with this session, so that freeing a large model would only delay that.
    pub ends_process: bool,
    /// Whether evidence comes with its states, which can take much more memory than its steps.
    pub(crate) keeps_states: bool,
    /// The model that was read last, if it is a Petri net, so that a page can draw it.
    pub(crate) net: Option<ReadNet>,
    pub(crate) limits: Limits,
    pub(crate) membership: Option<Membership>,
    pub(crate) patterns: WatchedPatterns,
    pub(crate) listener: Arc<dyn Listener>,
    files: Mutex<Files>,
    /// The texts of the warnings so far, so that none is given twice.
    warnings: Mutex<HashSet<String>>,
}

/// Whether a path stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

impl Session {
    /// The time limit counts from now.
    pub fn new(limits: Limits, listener: Arc<dyn Listener>) -> Session {
        let mut budget = Budget::default();
        budget.max_states = limits.max_states;
        budget.max_memory = limits.max_memory.or(budget.max_memory);
        budget.deadline = limits.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        Session {
            sources: Sources::default(),
            budget,
            is_quiet: false,
            tells_unmatched: false,
            is_inexact: false,
            ends_process: false,
            keeps_states: false,
            net: None,
            limits,
            membership: None,
            patterns: WatchedPatterns::default(),
            listener,
            files: Mutex::default(),
            warnings: Mutex::default(),
        }
    }

    /// Does some work on threads of its own. In a shared pool, one session could hold up the limits of another.
    pub fn run<T: Send>(&mut self, work: impl FnOnce(&mut Session) -> Outcome<T> + Send) -> Outcome<T> {
        let threads = self.limits.threads.unwrap_or(0);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        let pool = pool.map_err(|error| Failure::error(format!("cannot start the threads: {error}")))?;
        pool.install(|| work(self))
    }

    /// Shares the searches from now on with other processes, or keeps a checkpoint of them.
    pub fn join(&mut self, membership: Membership) {
        self.is_quiet |= membership.process > 0;
        if self.limits.max_memory.is_none() {
            self.budget.max_memory = self.budget.max_memory.map(|bytes| bytes / membership.neighbours as u64);
        }
        self.membership = Some(membership);
    }

    /// Whether its searches are shared with other processes, or kept in a checkpoint.
    pub fn has_joined(&self) -> bool {
        self.membership.is_some()
    }

    /// Whether another process gives the results and writes the outputs, perhaps on another machine.
    pub fn is_helper(&self) -> bool {
        self.membership.as_ref().is_some_and(|membership| membership.process > 0)
    }

    pub(crate) fn discard<T>(&self, value: T) {
        if self.ends_process {
            std::mem::forget(value);
        }
    }

    pub fn files(&self) -> MutexGuard<'_, Files> {
        self.files.lock().expect("no thread panics with the lock")
    }

    /// Keeps a file from being replaced by an output.
    pub fn note_read(&self, path: &Path) {
        let mut files = self.files();
        files.read.push(path.to_owned());
        files.read.extend(pahub_lts::parts_of(path));
    }

    pub fn read(&mut self, path: &Path) -> Outcome<FileId> {
        self.read_with(path, |bytes| Ok(decode(bytes)))
    }

    /// Reads a file of lines, which no lexer will see.
    pub fn read_lines(&mut self, path: &Path) -> Outcome<Arc<str>> {
        let file = self.read(path)?;
        let text = self.sources.text(file);
        require_decoded(&text).map_err(|error| Failure::of_file(path, error))?;
        Ok(text)
    }

    pub(crate) fn read_with(
        &mut self,
        path: &Path,
        decode: fn(&[u8]) -> io::Result<String>,
    ) -> Outcome<FileId> {
        let (name, bytes) = match is_standard(path) {
            true => (Path::new("stdin"), read_bounded(io::stdin())),
            false => (path, std::fs::File::open(path).and_then(read_bounded)),
        };
        let text = bytes.and_then(|bytes| decode(&bytes)).map_err(|error| Failure::of_file(name, error))?;
        self.note_read(path);
        Ok(self.sources.add(name.display().to_string(), &text))
    }

    pub fn report(&self, diagnostic: &Diagnostic) {
        if diagnostic.is_error() || !self.is_quiet {
            self.show(diagnostic);
        }
    }

    /// Reports a pattern that matches nothing.
    pub(crate) fn report_unmatched(&self, diagnostic: &Diagnostic) {
        if self.tells_unmatched { self.show(diagnostic) } else { self.report(diagnostic) }
    }

    fn show(&self, diagnostic: &Diagnostic) {
        let mut warnings = self.warnings.lock().expect("no thread panics with the lock");
        if diagnostic.severity != Severity::Warning
            || warnings.insert(diagnostic.render(&self.sources, false))
        {
            self.listener.diagnostic(diagnostic, &self.sources);
        }
    }

    /// Reports diagnostics, and gives the result of the work that made them if none is an error.
    pub(crate) fn accept<T>(&self, result: Option<T>, diagnostics: Vec<Diagnostic>) -> Outcome<T> {
        let mut has_errors = false;
        for mut diagnostic in diagnostics {
            if diagnostic.is_doubt && !self.is_inexact {
                diagnostic.severity = Severity::Error;
                diagnostic = diagnostic.with_note("`--inexact` accepts that");
            }
            has_errors |= diagnostic.is_error();
            self.report(&diagnostic);
        }
        result.filter(|_| !has_errors).ok_or(Failure::Reported)
    }

    /// Tells of a step of the work, unless the session is quiet.
    pub fn log(&self, line: &str) {
        if !self.is_quiet {
            self.listener.log(line);
        }
    }

    /// Reports the patterns of relabellings that have matched nothing. It comes before any result is given or written.
    pub(crate) fn judge_patterns(&self) -> Outcome {
        if self.is_helper() {
            return Ok(());
        }
        self.complain_of_patterns(self.patterns.take_unmatched("label that the search met", |_| true))
    }

    pub(crate) fn complain_of_patterns(&self, complaints: Vec<Diagnostic>) -> Outcome {
        complaints.iter().for_each(|complaint| self.report_unmatched(complaint));
        if complaints.iter().any(Diagnostic::is_error) { Err(Failure::Reported) } else { Ok(()) }
    }
}
