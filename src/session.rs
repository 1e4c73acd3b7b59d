//! What one run of a command shares: the texts read, the limits, and the ways in which it ends.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use pahub_base::{Activity, Budget, Limit, Progress, Stop};
use pahub_lts::FileError;
use pahub_source::text::{decode, printable, require_decoded};
use pahub_source::{Diagnostic, FileId, Severity, Sources, read_bounded};
use serde_json::{Value, json};

use crate::commands::arguments::Limits;
use crate::output::Files;
use crate::unmatched::Unmatched;
use crate::watch::Watch;

/// How a command ends that has its answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Holds,
    Violated,
}

/// How a command ends that has none.
pub enum Failure {
    /// Bad input or usage, which the user has been told of.
    Reported,
    Error(Diagnostic),
    /// With the counts so far, if there are any.
    Inconclusive(Limit, Option<Progress>),
    /// A search may have missed states. It comes with its counts, and the share that it is expected to have kept.
    Unproved {
        reason: String,
        coverage: Option<(Progress, f64)>,
    },
    /// Nobody reads the output any more.
    ClosedPipe,
    /// A script ended itself with this status.
    Exit(u8),
}

pub type Outcome<T = Verdict> = Result<T, Failure>;

impl Failure {
    pub fn error(message: impl Into<String>) -> Failure {
        Failure::Error(Diagnostic::error(message))
    }

    pub fn of_file(path: &Path, error: impl Into<FileError>) -> Failure {
        match error.into() {
            FileError::Io(error) if error.kind() == io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            FileError::Stopped(stop) => stop.into(),
            FileError::Invalid { line: Some(line), message } => {
                Failure::error(format!("{}:{line}: {message}", path.display()))
            }
            error => Failure::error(format!("{}: {error}", path.display())),
        }
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Failure {
        match stop {
            Stop::Limit(limit) => Failure::Inconclusive(limit, None),
            Stop::Fault { message, .. } => Failure::error(message),
        }
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Failure {
        Failure::Error(diagnostic)
    }
}

pub struct Session {
    pub sources: Sources,
    pub budget: Budget,
    pub json: bool,
    pub json_diagnostics: bool,
    pub quiet: bool,
    /// As the user gave it.
    pub threads: Option<usize>,
    /// Whether a search has met a step in which an assertion fails.
    pub has_met_failure: AtomicBool,
    /// Whether the user has chosen the limit on memory.
    pub has_own_memory_limit: bool,
    /// Whether a pattern that matches nothing is told of even if the session is quiet.
    pub tells_unmatched: bool,
    /// Whether the user accepts a result that may differ from the model's own.
    pub is_inexact: bool,
    pub files: Files,
    pub unmatched: Unmatched,
    /// Whether an answer was lost in a closed pipe.
    is_unheard: AtomicBool,
    watch: Watch,
    /// Those reported so far, as JSON shows them.
    diagnostics: Mutex<Vec<Value>>,
    withheld: Mutex<Vec<Diagnostic>>,
    /// What would have gone to standard error, if it is kept from there.
    transcript: Option<Mutex<String>>,
}

/// The path that stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

impl Session {
    pub fn new(limits: &Limits, json: bool, quiet: bool) -> Session {
        let mut budget = Budget::default();
        budget.max_states = limits.max_states;
        budget.max_memory = limits.max_memory.or(budget.max_memory);
        budget.deadline = limits.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        crate::signals::listen(budget.interrupt.clone());
        Session {
            budget,
            json,
            quiet,
            threads: limits.threads.map(usize::from),
            has_own_memory_limit: limits.max_memory.is_some(),
            transcript: None,
            ..Session::silent(None)
        }
    }

    /// One that prints nothing and leaves the signals alone.
    pub fn silent(max_states: Option<u64>) -> Session {
        let mut budget = Budget::default();
        let transcript = Some(Mutex::default());
        budget.max_states = max_states;
        Session {
            sources: Sources::default(),
            budget,
            json: false,
            quiet: true,
            threads: None,
            has_met_failure: AtomicBool::new(false),
            has_own_memory_limit: false,
            tells_unmatched: false,
            is_inexact: false,
            files: Files::default(),
            unmatched: Unmatched::default(),
            is_unheard: AtomicBool::new(false),
            watch: Watch::default(),
            json_diagnostics: false,
            diagnostics: Mutex::default(),
            withheld: Mutex::default(),
            transcript,
        }
    }

    /// Shows progress from now on. If the command `is_batch`, it is also ended where it overlooks a limit or Ctrl-C.
    pub fn start_watching(&self, is_batch: bool) {
        let stand_in = Session {
            budget: self.budget.clone(),
            json: self.json,
            transcript: None,
            ..Session::silent(None)
        };
        let end = move |limit| stand_in.exit_status(Err(Failure::Inconclusive(limit, None)));
        self.watch.start(self.budget.clone(), !self.quiet, is_batch.then_some(end));
    }

    /// To be called when a command goes on after it has given a result.
    pub fn resume(&self) {
        self.watch.resume();
    }

    pub fn transcript(&self) -> String {
        self.transcript
            .as_ref()
            .map(|text| text.lock().expect("no thread panics with the lock").clone())
            .unwrap_or_default()
    }

    pub fn read(&mut self, path: &Path) -> Outcome<FileId> {
        self.read_with(path, |bytes| Ok(decode(bytes)))
    }

    /// The text of a file of lines, which no lexer will see.
    pub fn read_lines(&mut self, path: &Path) -> Outcome<Arc<str>> {
        let file = self.read(path)?;
        let text = self.sources.text(file);
        require_decoded(&text).map_err(|error| Failure::of_file(path, error))?;
        Ok(text)
    }

    pub fn read_with(&mut self, path: &Path, decode: fn(&[u8]) -> io::Result<String>) -> Outcome<FileId> {
        let (name, bytes) = match is_standard(path) {
            true => (Path::new("stdin"), read_bounded(io::stdin())),
            false => (path, std::fs::File::open(path).and_then(read_bounded)),
        };
        let text = bytes.and_then(|bytes| decode(&bytes)).map_err(|error| Failure::of_file(name, error))?;
        self.files.note_read(path);
        Ok(self.sources.add(name.display().to_string(), &text))
    }

    pub fn report(&self, diagnostic: &Diagnostic) {
        if diagnostic.is_error() || !self.quiet {
            self.show(diagnostic);
        } else if self.transcript.is_some() && diagnostic.severity == Severity::Warning {
            self.withheld.lock().expect("no thread panics with the lock").push(diagnostic.clone());
        }
    }

    /// Those that a silent session has met.
    pub fn withheld_warnings(&self) -> Vec<Diagnostic> {
        self.withheld.lock().expect("no thread panics with the lock").clone()
    }

    /// Reports a pattern that matches nothing.
    pub fn report_unmatched(&self, diagnostic: &Diagnostic) {
        if self.tells_unmatched { self.show(diagnostic) } else { self.report(diagnostic) }
    }

    fn show(&self, diagnostic: &Diagnostic) {
        self.diagnostics.lock().expect("no thread panics with the lock").push(self.described(diagnostic));
        if self.json_diagnostics {
            return self.tell(&format!("{}\n", self.described(diagnostic)));
        }
        let colour = self.transcript.is_none()
            && io::stderr().is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        self.tell_as_it_is(&format!("{}\n", diagnostic.render(&self.sources, colour).trim_end()));
    }

    fn described(&self, diagnostic: &Diagnostic) -> Value {
        let places = diagnostic.labels.iter().filter_map(|(span, caption)| {
            let place = self.sources.locate(*span)?;
            Some(
                json!({ "file": place.file, "line": place.line, "column": place.column, "caption": caption }),
            )
        });
        json!({
            "severity": format!("{:?}", diagnostic.severity).to_lowercase(), "message": diagnostic.message,
            "places": places.collect::<Vec<_>>(), "notes": diagnostic.notes,
        })
    }

    /// Reports diagnostics, and gives the result of the work that made them if none is an error.
    pub fn accept<T>(&self, result: Option<T>, diagnostics: &[Diagnostic]) -> Outcome<T> {
        let judged = |diagnostic: &Diagnostic| match diagnostic.is_doubt && !self.is_inexact {
            true => Diagnostic { severity: Severity::Error, ..diagnostic.clone() }
                .with_note("`--inexact` accepts that"),
            false => diagnostic.clone(),
        };
        let diagnostics: Vec<Diagnostic> = diagnostics.iter().map(judged).collect();
        diagnostics.iter().for_each(|diagnostic| self.report(diagnostic));
        result.filter(|_| !diagnostics.iter().any(Diagnostic::is_error)).ok_or(Failure::Reported)
    }

    /// Tells of a step of the work, unless it should be quiet.
    pub fn log(&self, line: &str) {
        if !self.quiet {
            self.tell(&format!("{line}\n"));
        }
    }

    /// Writes to standard error.
    pub fn tell(&self, text: &str) {
        self.tell_as_it_is(&printable(text));
    }

    fn tell_as_it_is(&self, text: &str) {
        let _paused = self.watch.pause();
        match &self.transcript {
            Some(transcript) => transcript.lock().expect("no thread panics with the lock").push_str(text),
            None => _ = io::stderr().write_all(text.as_bytes()),
        }
    }

    /// Writes a message or a result to standard output.
    pub fn print(&self, text: &str) -> Outcome<()> {
        self.print_file(&printable(text))
    }

    /// Writes the contents of a file to standard output, as they are unless that is a terminal.
    pub fn print_file(&self, text: &str) -> Outcome<()> {
        let _paused = self.watch.pause_for_result(&self.budget);
        pahub_lts::write_whole(None, text.as_bytes())
            .map_err(|error| Failure::of_file(Path::new("standard output"), error))
    }

    /// Prints a result in the form that was asked for. A violation is still one if nobody reads it to its end.
    pub fn answer(&self, text: &str, object: Value) -> Outcome<()> {
        crate::unmatched::conclude(self)?;
        self.print_answer(text, object)
    }

    fn print_answer(&self, text: &str, object: Value) -> Outcome<()> {
        match self.print(&if self.json { format!("{object}\n") } else { text.to_owned() }) {
            Err(Failure::ClosedPipe) => self.is_unheard.store(true, Ordering::Relaxed),
            printed => printed?,
        }
        Ok(())
    }

    pub fn exit_status(&self, outcome: Outcome) -> u8 {
        self.watch.stop();
        match outcome {
            Ok(Verdict::Holds) if !self.is_unheard.load(Ordering::Relaxed) => 0,
            Ok(Verdict::Holds) | Err(Failure::ClosedPipe) => 2,
            Ok(Verdict::Violated) => 1,
            Err(Failure::Exit(status)) => status,
            Err(Failure::Reported) => {
                let diagnostics = self.diagnostics.lock().expect("no thread panics with the lock").clone();
                _ = self.print_answer("", json!({ "verdict": "error", "diagnostics": diagnostics }));
                2
            }
            Err(Failure::Error(diagnostic)) => {
                self.report(&diagnostic);
                self.exit_status(Err(Failure::Reported))
            }
            Err(Failure::Inconclusive(limit, counts)) => {
                self.give_up(&Stop::Limit(limit).to_string(), counts, None)
            }
            Err(Failure::Unproved { reason, coverage }) => {
                let (counts, coverage) = coverage.unzip();
                self.give_up(&reason, counts, coverage)
            }
        }
    }

    fn give_up(&self, reason: &str, counts: Option<Progress>, coverage: Option<f64>) -> u8 {
        let mut text = String::new();
        let mut object = json!({ "verdict": "inconclusive", "reason": reason });
        coverage.into_iter().for_each(|coverage| object["coverage"] = coverage.into());
        match counts.map(Activity::Searching).or(self.budget.activity()) {
            Some(Activity::Searching(Progress { states, transitions })) => {
                text = format!(", after {states} states and {transitions} transitions");
                (object["states"], object["transitions"]) = (states.into(), transitions.into());
            }
            Some(Activity::Working(doing, Some((done, units)))) => {
                text = format!(" while {doing}, after {done} {units}")
            }
            Some(Activity::Working(doing, None)) => text = format!(" while {doing}"),
            None => {}
        }
        self.tell(&format!("inconclusive: {reason}{text}\n"));
        _ = self.print_answer("", object);
        3
    }
}
