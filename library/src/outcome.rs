//! The ways in which work ends without its result.

use std::path::Path;
use std::{fmt, io};

use pahub_base::{Limit, Stop};
use pahub_lts::{FileError, Lts};
use pahub_source::Diagnostic;

/// The size of a state space, or of the part of it that a search has met.
pub use pahub_base::Progress as Size;

pub(crate) fn size_of(lts: &Lts) -> Size {
    Size { states: lts.state_count() as u64, transitions: lts.transition_count() as u64 }
}

/// What was left out, so that a question has no answer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Omission {
    /// All that lies beyond a limit.
    Limit(Limit),
    /// The states that a lossy table took for others. It is expected to have kept the share `coverage` of those met.
    MissedStates { coverage: f64, table_bytes: u64, ran_out_of_memory: bool },
    /// Which private names of the pi-calculus are new. A stored LTS does not tell that.
    PrivateNames,
    /// The whole question, since an earlier one was inconclusive.
    Skipped,
    /// All that lies beyond a run-time error of the model, which the search met after another failure.
    RunTimeError,
    /// The states that the invariants which were found do not rule out.
    Unproved,
    /// All but finitely many markings of a net that has been shown to be unbounded.
    Unbounded,
}

impl fmt::Display for Omission {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Omission::Limit(limit) => Stop::Limit(limit).fmt(formatter),
            Omission::MissedStates { coverage, table_bytes, ran_out_of_memory } => write!(
                formatter,
                "nothing was found{}; a table of {} is expected to have kept {:.6}% of those met",
                if ran_out_of_memory { " before memory ran out" } else { ", but states may have been missed" },
                in_binary_units(table_bytes),
                100.0 * coverage
            ),
            Omission::PrivateNames => formatter.write_str(
                "the question is about private names, which an LTS does not keep; ask it of the agents themselves, \
                with no generation, reduction or composition",
            ),
            Omission::RunTimeError => formatter.write_str("the search met a run-time error"),
            Omission::Unproved => formatter.write_str("no proof was found, and no counterexample"),
            Omission::Unbounded => formatter.write_str("the net has infinitely many markings; `--max-states` takes some of them"),
            Omission::Skipped => formatter.write_str("an earlier question was inconclusive"),
        }
    }
}

fn in_binary_units(bytes: u64) -> String {
    let power = (bytes.max(1).ilog(1024) as usize).clamp(1, 4);
    format!("{:.2} {}", bytes as f64 / 1024f64.powi(power as i32), ["KiB", "MiB", "GiB", "TiB"][power - 1])
}

/// Why there is no result.
pub enum Failure {
    /// Bad input or a run-time error of the model, of which the listener has been told.
    Reported,
    Error(Diagnostic),
    /// It comes with the counts so far, if there are any.
    Inconclusive(Omission, Option<Size>),
    /// Nobody reads the output any more.
    ClosedPipe,
}

pub type Outcome<T = ()> = Result<T, Failure>;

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

impl From<Limit> for Failure {
    fn from(limit: Limit) -> Failure {
        Failure::Inconclusive(Omission::Limit(limit), None)
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Failure {
        match stop {
            Stop::Limit(limit) => limit.into(),
            Stop::Fault { message, .. } => Failure::error(message),
        }
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Failure {
        Failure::Error(diagnostic)
    }
}
