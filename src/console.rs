//! What a command writes to its standard output and its standard error, and the status with which it ends.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use pahub_base::{Activity, Budget};
use pahub_library::{Failure, Listener, Omission, Outcome, Session, Size};
use pahub_source::text::printable;
use pahub_source::{Diagnostic, Sources};
use serde::Serialize;

use crate::watch::Watch;

const UNPOISONED: &str = "no thread panics with the lock";

/// The exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// The work is done, the properties hold or the models are equivalent.
    Success,
    Violation,
    Error,
    Inconclusive,
}

/// How a command ends. Unless it is a failure, the user has been told all there is.
pub type Ending = Outcome<Status>;

impl Status {
    pub const ALL: [Status; 4] = [Status::Success, Status::Violation, Status::Error, Status::Inconclusive];

    pub fn of(holds: bool) -> Status {
        if holds { Status::Success } else { Status::Violation }
    }

    /// The status of several pieces of work. An error goes before a violation, and that before a limit.
    pub fn worst(statuses: impl IntoIterator<Item = Status>) -> Status {
        const ORDER: [Status; 4] = [Status::Success, Status::Inconclusive, Status::Violation, Status::Error];
        let rank = |status: &Status| ORDER.iter().position(|known| known == status);
        statuses.into_iter().max_by_key(rank).unwrap_or(Status::Success)
    }

    pub fn from_code(code: i32) -> Option<Status> {
        Status::ALL.into_iter().find(|&status| status as i32 == code)
    }

    /// How a result in text or in JSON spells it.
    pub fn word(self) -> &'static str {
        ["holds", "violated", "error", "inconclusive"][self as usize]
    }
}

/// The result of `check`, `run` or `regress` in JSON.
#[derive(Serialize)]
pub struct ChecksJson<T> {
    pub verdict: &'static str,
    pub checks: Vec<T>,
}

#[derive(Serialize)]
struct ErrorJson<'a> {
    verdict: &'static str,
    diagnostics: &'a [DiagnosticJson],
}

#[derive(Serialize)]
struct DiagnosticJson {
    severity: String,
    message: String,
    places: Vec<PlaceJson>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct PlaceJson {
    file: String,
    line: u32,
    column: u32,
    caption: String,
}

#[derive(Serialize)]
struct InconclusiveJson<'a> {
    verdict: &'static str,
    reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<f64>,
    #[serde(flatten)]
    size: Option<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    checks: Option<serde_json::Value>,
}

#[derive(Default)]
pub struct Console {
    /// Whether the result is printed as JSON.
    pub json: bool,
    json_diagnostics: bool,
    pub watch: Watch,
    /// Whether a result was lost in a closed pipe.
    is_unheard: AtomicBool,
    /// Those reported so far.
    diagnostics: Mutex<Vec<DiagnosticJson>>,
}

fn json_line(object: &impl Serialize) -> String {
    serde_json::to_string(object).expect("its keys are texts") + "\n"
}

impl Listener for Console {
    fn diagnostic(&self, diagnostic: &Diagnostic, sources: &Sources) {
        let places = diagnostic.labels.iter().filter_map(|(span, caption)| {
            let at = sources.locate(*span)?;
            Some(PlaceJson {
                file: at.file.to_owned(),
                line: at.line,
                column: at.column,
                caption: caption.clone(),
            })
        });
        let described = DiagnosticJson {
            severity: format!("{:?}", diagnostic.severity).to_lowercase(),
            message: diagnostic.message.clone(),
            places: places.collect(),
            notes: diagnostic.notes.clone(),
        };
        if self.json_diagnostics {
            self.tell(&json_line(&described));
        } else {
            let has_colour = io::stderr().is_terminal()
                && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
            self.tell_as_it_is(&format!("{}\n", diagnostic.render(sources, has_colour).trim_end()));
        }
        self.diagnostics.lock().expect(UNPOISONED).push(described);
    }

    fn detail(&self, lines: &str) {
        self.tell(lines);
    }

    fn log(&self, line: &str) {
        self.tell(&format!("{line}\n"));
    }

    fn output(&self, text: &str) -> Outcome {
        let _paused = self.watch.pause_for_result();
        pahub_lts::write_whole(None, text.as_bytes())
            .map_err(|error| Failure::of_file(Path::new("standard output"), error))
    }
}

impl Console {
    pub fn new(json: bool, json_diagnostics: bool) -> Console {
        Console { json, json_diagnostics, ..Console::default() }
    }

    /// Shows progress from now on. If the command `is_batch`, it is also ended where it overlooks a limit or Ctrl-C.
    pub fn start_watching(&self, session: &Session, is_batch: bool) {
        // The watch holds its own lock when it ends the command, so it speaks through another console.
        let stand_in = Console::new(self.json, false);
        let budget = session.budget.clone();
        let end = move |limit| stand_in.give_up(&budget, Omission::Limit(limit), None, &[], None) as u8;
        self.watch.start(session.budget.clone(), !session.is_quiet, is_batch.then_some(end));
    }

    /// The message of the latest error that has been reported.
    pub fn last_error(&self) -> String {
        let diagnostics = self.diagnostics.lock().expect(UNPOISONED);
        diagnostics.iter().rfind(|it| it.severity == "error").map(|it| it.message.clone()).unwrap_or_default()
    }

    /// Writes to standard error.
    pub fn tell(&self, text: &str) {
        self.tell_as_it_is(&printable(text));
    }

    fn tell_as_it_is(&self, text: &str) {
        let _paused = self.watch.pause();
        _ = io::stderr().write_all(text.as_bytes());
    }

    /// Writes to standard output.
    pub fn print(&self, text: &str) -> Outcome {
        self.output(&printable(text))
    }

    /// Writes to standard output, unless that is kept for one JSON object.
    pub fn say(&self, text: &str) -> Outcome {
        if self.json { Ok(()) } else { self.print(text) }
    }

    /// Prints a result in the form that was asked for, and passes its status on. A violation is still one if nobody
    /// reads it to its end.
    pub fn answer(&self, status: Status, text: &str, object: &impl Serialize) -> Ending {
        match if self.json { self.print(&json_line(object)) } else { self.print(text) } {
            Err(Failure::ClosedPipe) => self.is_unheard.store(true, Ordering::Relaxed),
            printed => printed?,
        }
        Ok(status)
    }

    /// Tells the user of a failure, if the command has ended in one.
    pub fn status(&self, session: &Session, ending: Ending) -> Status {
        self.watch.stop();
        match ending {
            Ok(Status::Success) if self.is_unheard.load(Ordering::Relaxed) => Status::Error,
            Ok(status) => status,
            Err(Failure::ClosedPipe) => Status::Error,
            Err(Failure::Reported) => {
                let diagnostics = &self.diagnostics.lock().expect(UNPOISONED);
                _ = self.answer(Status::Error, "", &ErrorJson { verdict: Status::Error.word(), diagnostics });
                Status::Error
            }
            Err(Failure::Error(diagnostic)) => {
                session.report(&diagnostic);
                self.status(session, Err(Failure::Reported))
            }
            Err(Failure::Inconclusive(omission, size)) => {
                self.give_up(&session.budget, omission, size, &[], None)
            }
        }
    }

    /// Says why there is no verdict, how far the work has come, and which checks were `skipped` after it.
    pub fn give_up(
        &self,
        budget: &Budget,
        omission: Omission,
        mut size: Option<Size>,
        skipped: &[&str],
        checks: Option<serde_json::Value>,
    ) -> Status {
        let reason = match skipped {
            [] => omission.to_string(),
            names => format!("not checked: {}; {omission}", names.join(", ")),
        };
        if let Some(Activity::Searching(counts)) = budget.activity() {
            size = size.or(Some(counts));
        }
        let progress = match (size, budget.activity()) {
            (Some(size), _) => format!(", after {} states and {} transitions", size.states, size.transitions),
            _ if omission == Omission::Unbounded => String::new(),
            (_, Some(Activity::Working(doing, Some((done, units))))) => {
                format!(" while {doing}, after {done} {units}")
            }
            (_, Some(Activity::Working(doing, None))) => format!(" while {doing}"),
            _ => String::new(),
        };
        self.tell(&format!("inconclusive: {reason}{progress}\n"));
        let coverage =
            if let Omission::MissedStates { coverage, .. } = omission { Some(coverage) } else { None };
        let object = InconclusiveJson {
            verdict: Status::Inconclusive.word(),
            reason: &reason,
            coverage,
            size,
            checks,
        };
        _ = self.answer(Status::Inconclusive, "", &object);
        Status::Inconclusive
    }
}
