//! One case, run as a command of its own.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use pahub_base::Budget;
use pahub_library::{Failure, Outcome};

use super::answer::Answer;
use super::suite::{Case, Model, Suite};
use crate::console::Status;
use crate::leftovers::{self, Scratch};

/// This limit keeps a model without an end from holding up the others.
const DEFAULT_MAX_STATES: u64 = 1_000_000;

/// How an answer stands to its expectation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Same,
    /// Nothing was expected.
    New,
    Blessed,
    /// A limit stood in the way.
    Inconclusive,
    Changed,
}

pub struct Run<'s> {
    pub suite: &'s Suite,
    pub model: &'s Model,
    pub case: &'s Case,
    pub answer: Answer,
    pub standing: Standing,
    /// The warnings about patterns that match nothing, by which a check may pass for no good reason.
    pub warnings: String,
    /// What the command said, and how long it took.
    pub messages: String,
    pub time: Duration,
}

pub fn path_of(suite: &Suite, model: &Model) -> String {
    suite.folder.join(&model.file).display().to_string()
}

pub fn run_case<'s>(
    program: &Path,
    budget: &Budget,
    is_inexact: bool,
    suite: &'s Suite,
    model: &'s Model,
    case: &'s Case,
) -> Outcome<Run<'s>> {
    budget.poll(0, 0)?;
    let started = Instant::now();
    let mut command = Command::new(program);
    let failed = |error| Failure::of_file(program, error);
    command.current_dir(&suite.folder).stdin(Stdio::null());
    command
        .arg(&case.words[0])
        .arg(Path::new(".").join(&model.file))
        .args(&case.words[1..])
        .args(&model.flags);
    let limits = [
        ("--threads", Some(1)),
        ("--max-states", budget.max_states.or(Some(DEFAULT_MAX_STATES))),
        ("--max-memory", budget.max_memory.map(|bytes| bytes / rayon::current_num_threads() as u64)),
        (
            "--timeout",
            budget.deadline.map(|deadline| deadline.saturating_duration_since(started).as_secs() + 1),
        ),
    ];
    for (flag, value) in limits {
        if !case.words.iter().chain(&model.flags).any(|word| word.starts_with(flag)) {
            command.args(value.map(|value| format!("{flag}={value}")));
        }
    }
    // `--verify` shows whether a translation that may differ does.
    if (is_inexact || case.is_translation())
        && !case.words.iter().chain(&model.flags).any(|word| word == "--inexact")
    {
        command.arg("--inexact");
    }
    let scratch = case.is_translation().then(Scratch::new).transpose().map_err(failed)?;
    match &scratch {
        Some(folder) => command.arg("--verify").arg("--output").arg(folder.path().join("translation")),
        None if ["explore", "reduce"].contains(&case.words[0].as_str()) => command.arg("--json"),
        None => &mut command,
    };
    command.args(["--quiet", "--warn-unmatched"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let output = leftovers::spawn(&mut command).and_then(Child::wait_with_output).map_err(failed)?;
    let answer = Answer::of(&case.words[0], output.status.code(), &output.stdout);
    let standing = match case.expected {
        Some(expected) if answer.meets(expected) => Standing::Same,
        _ if answer == Answer::Status(Status::Inconclusive) => Standing::Inconclusive,
        None if !matches!(answer, Answer::Status(Status::Error)) && case.can_expect(answer) => Standing::New,
        _ => Standing::Changed,
    };
    let told = if let Answer::Size(..) = answer { &[][..] } else { &output.stdout };
    let messages = String::from_utf8_lossy(&[&output.stderr, told].concat()).into_owned();
    let warnings = match answer {
        Answer::Size(..) | Answer::Status(Status::Success | Status::Violation)
            if output.stderr.starts_with(b"warning") =>
        {
            String::from_utf8_lossy(&output.stderr).into_owned()
        }
        _ => String::new(),
    };
    Ok(Run { suite, model, case, answer, standing, messages, warnings, time: started.elapsed() })
}
