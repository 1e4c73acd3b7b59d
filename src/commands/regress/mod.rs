//! Each case is a run of this very program, so that a crash of one leaves the others their answers.

mod answer;
mod report;
mod run;
mod suite;

use std::path::{Path, PathBuf};

use clap::Args;
use pahub_base::Limit;
use pahub_library::output::{plan, update_text, write_text};
use pahub_library::{Failure, Outcome, Session};
use rayon::prelude::*;

use crate::console::{Console, Ending, Status};
use run::{Run, Standing, path_of, run_case};
use suite::{FILE_NAME, Suite};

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

pub fn run(session: &mut Session, console: &Console, arguments: &Arguments) -> Ending {
    let suites = Suite::all_in(&arguments.folder)?;
    suites.iter().flat_map(Suite::files).for_each(|file| session.note_read(&file));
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
    let runs = cases
        .into_par_iter()
        .with_max_len(1)
        .map(|(suite, model, case)| run_case(&program, budget, is_inexact, suite, model, case));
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
    let has = |standing| runs.iter().any(|run| run.standing == standing);
    if has(Standing::Inconclusive) && !has(Standing::Changed) {
        console.say(&report::text(&runs))?;
        return Err(Limit::States.into());
    }
    let status = Status::of(!has(Standing::Changed));
    console.answer(status, &report::text(&runs), &report::json(status, &runs))
}

fn bless(suite: &Suite, runs: &mut [Run]) -> Outcome {
    let own = runs.iter_mut().filter(|run| std::ptr::eq(run.suite, suite));
    let blessed: Vec<_> =
        own.filter(|run| run.standing != Standing::Same && run.case.can_expect(run.answer)).collect();
    if !blessed.is_empty() {
        let text = suite.blessed(blessed.iter().map(|run| (run.model, run.case, run.answer)));
        update_text(&suite.folder.join(FILE_NAME), &text)?;
        blessed.into_iter().for_each(|run| run.standing = Standing::Blessed);
    }
    Ok(())
}
