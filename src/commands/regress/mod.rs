//! Each case is a run of this very program, so that a crash of one leaves the others their answers.

mod answer;
mod report;
mod suite;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use clap::Args;
use pahub_base::{Budget, Limit};
use rayon::prelude::*;

use crate::leftovers::{self, Scratch};
use crate::output::{plan, update_text, write_text};
use crate::session::{Failure, Outcome, Session, Verdict};
use answer::Answer;
use suite::{Case, FILE_NAME, Model, Suite};

/// So that a model without an end does not hold up the others.
const DEFAULT_MAX_STATES: u64 = 1_000_000;

#[derive(Args)]
pub struct Arguments {
    /// It is searched with the folders in it
    #[arg(default_value = "corpus", value_name = "DIR")]
    folder: PathBuf,
    /// Run only the models whose path holds this text
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Write the results that are new or have changed into the files of expectations
    #[arg(long)]
    bless: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Same,
    /// Nothing was expected.
    New,
    Blessed,
    /// A limit stood in the way.
    Inconclusive,
    Changed,
}

struct Run<'s> {
    suite: &'s Suite,
    model: &'s Model,
    case: &'s Case,
    answer: Answer,
    status: Status,
    /// Of the patterns that match nothing, by which a check may pass for no good reason.
    warnings: String,
    /// What the command said, and how long it took.
    messages: String,
    time: Duration,
}

fn path_of(suite: &Suite, model: &Model) -> String {
    suite.folder.join(&model.file).display().to_string()
}

pub fn run(session: &mut Session, arguments: &Arguments) -> Outcome {
    let suites = Suite::all_in(&arguments.folder)?;
    suites.iter().flat_map(Suite::files).for_each(|file| session.files.note_read(&file));
    arguments.junit.iter().try_for_each(|path| plan(session, path))?;
    let models = suites.iter().flat_map(|suite| suite.models.iter().map(move |model| (suite, model)));
    let chosen = models.filter(|(suite, model)| {
        arguments.only.as_ref().is_none_or(|text| path_of(suite, model).contains(text))
    });
    let cases: Vec<_> =
        chosen.flat_map(|(suite, model)| model.cases.iter().map(move |case| (suite, model, case))).collect();
    if cases.is_empty() {
        return Err(Failure::error(format!("{}: there is no model to run", arguments.folder.display())));
    }
    let program = std::env::current_exe().map_err(|error| Failure::of_file(Path::new("pahub"), error))?;
    let budget = &session.budget;
    let is_inexact = session.is_inexact;
    let runs = cases.into_par_iter().with_max_len(1).map(|case| run_case(&program, budget, is_inexact, case));
    let runs = runs.collect::<Outcome<Vec<Run>>>();
    // An interrupted run has answers that are none.
    budget.poll(0, 0)?;
    let mut runs = runs?;
    if arguments.bless {
        suites.iter().try_for_each(|suite| bless(suite, &mut runs))?;
    }
    if let Some(path) = &arguments.junit {
        write_text(session, Some(path), &report::junit(&runs))?;
    }
    let has = |status| runs.iter().any(|run| run.status == status);
    if has(Status::Inconclusive) && !has(Status::Changed) {
        session.print(&if session.json { String::new() } else { report::text(&runs) })?;
        return Err(Failure::Inconclusive(Limit::States, None));
    }
    session.answer(&report::text(&runs), report::json(&runs))?;
    Ok(if has(Status::Changed) { Verdict::Violated } else { Verdict::Holds })
}

fn run_case<'s>(
    program: &Path,
    budget: &Budget,
    is_inexact: bool,
    (suite, model, case): (&'s Suite, &'s Model, &'s Case),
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
    let status = match case.expected {
        Some(expected) if answer.meets(expected) => Status::Same,
        _ if answer == Answer::Inconclusive => Status::Inconclusive,
        None if !matches!(answer, Answer::Error) && case.can_expect(answer) => Status::New,
        _ => Status::Changed,
    };
    let told = if let Answer::Size(..) = answer { &[][..] } else { &output.stdout };
    let messages = String::from_utf8_lossy(&[&output.stderr, told].concat()).into_owned();
    let warnings = match answer {
        Answer::Size(..) | Answer::Holds | Answer::Violated if output.stderr.starts_with(b"warning") => {
            String::from_utf8_lossy(&output.stderr).into_owned()
        }
        _ => String::new(),
    };
    Ok(Run { suite, model, case, answer, status, messages, warnings, time: started.elapsed() })
}

fn bless(suite: &Suite, runs: &mut [Run]) -> Outcome<()> {
    let own = runs.iter_mut().filter(|run| std::ptr::eq(run.suite, suite));
    let blessed: Vec<_> =
        own.filter(|run| run.status != Status::Same && run.case.can_expect(run.answer)).collect();
    if !blessed.is_empty() {
        let text = suite.blessed(blessed.iter().map(|run| (run.model, run.case, run.answer)));
        update_text(&suite.folder.join(FILE_NAME), &text)?;
        blessed.into_iter().for_each(|run| run.status = Status::Blessed);
    }
    Ok(())
}
