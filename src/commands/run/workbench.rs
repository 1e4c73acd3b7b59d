//! Runs a script for the Mobility Workbench.

use std::path::Path;

use pahub_library::workbench::{self, Reply};
use pahub_library::{Failure, Session};
use pahub_source::Diagnostic;
use serde::Serialize;

use crate::commands::compare::Comparison;
use crate::console::{ChecksJson, Console, Ending, Status};

#[derive(Serialize)]
struct CommandJson {
    line: u32,
    command: String,
    result: &'static str,
    /// The lines that explain a difference or a deadlock.
    explanation: String,
}

/// A command that fails or meets a limit leaves the later ones their answers.
pub fn run(session: &mut Session, console: &Console, path: &Path) -> Ending {
    let file = session.read(path)?;
    let requests = workbench::requests(session, file)?;
    if requests.is_empty() {
        let error = Diagnostic::error(format!("{}: there is no command to carry out", path.display()));
        return Err(error.with_note("add a line such as `weq A B` or `deadlocks A`").into());
    }
    let mut checks = Vec::new();
    let mut statuses = Vec::new();
    for request in requests {
        session.budget.check()?;
        console.watch.resume();
        let span = request.span;
        let text = session.sources.text(span.file.unwrap_or(file));
        let words =
            text[span.start as usize..span.end as usize].split_whitespace().filter(|&word| word != "\\");
        let command = words.collect::<Vec<_>>().join(" ");
        let (status, result, explanation) = match workbench::answer(session, request) {
            Ok(reply) => described(&reply),
            Err(Failure::Inconclusive(omission, _)) => {
                (Status::Inconclusive, "inconclusive", format!("{omission}\n"))
            }
            Err(Failure::ClosedPipe) => return Err(Failure::ClosedPipe),
            Err(failure) => {
                if let Failure::Error(error) = failure {
                    session.report(&error);
                }
                (Status::Error, "error", String::new())
            }
        };
        let (name, line) =
            session.sources.locate(span).map(|place| (place.file, place.line)).unwrap_or_default();
        console.say(&format!("{name}:{line}: {command}: {result}\n{explanation}"))?;
        checks.push(CommandJson { line, command, result, explanation });
        statuses.push(status);
    }
    let status = Status::worst(statuses);
    console.answer(status, "", &ChecksJson { verdict: status.word(), checks })
}

fn described(reply: &Reply) -> (Status, &'static str, String) {
    match reply {
        Reply::Comparison(bisimilarity, difference) => {
            let comparison = Comparison::of_agents(*bisimilarity, difference.as_deref(), ["", ""]);
            (Status::of(difference.is_none()), comparison.verdict, comparison.explanation())
        }
        Reply::Deadlocks(answer) if answer.holds() => (Status::Success, "deadlock-free", String::new()),
        Reply::Deadlocks(answer) => {
            let trace = answer.evidence.as_ref().filter(|evidence| !evidence.steps.is_empty());
            (
                Status::Violation,
                "deadlock",
                trace.map_or("in the initial state\n".to_owned(), ToString::to_string),
            )
        }
    }
}
