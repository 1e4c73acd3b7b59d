use std::io::{IsTerminal, stdin};
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use clap::Args;
use pahub_engine::Options;
use rustyline::error::ReadlineError;

use super::arguments::ModelInput;
use crate::evidence::{Evidence, Story};
use crate::replay;
use crate::session::{Failure, Outcome, Session, Verdict, is_standard};
use crate::simulation::Simulation;

#[derive(Args)]
pub struct Arguments {
    /// Start at the end of a saved trace, or of the evidence of `check`
    #[arg(long, alias = "replay", value_name = "FILE")]
    load: Option<PathBuf>,
    /// Take so many steps at random, show them and stop
    #[arg(long, alias = "steps", value_name = "N")]
    random: Option<usize>,
    /// The seed of the random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// At the end, save the trace as .json, .seq, .aut, .plts or .dot
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: ModelInput,
}

pub fn run(session: &mut Session, arguments: &Arguments) -> Outcome {
    arguments.output.iter().try_for_each(|path| Story::plan(session, path))?;
    if is_standard(&arguments.input.model) && arguments.random.is_none() {
        return Err(Failure::error("standard input carries the commands, so the model must be a file"));
    }
    let subject = arguments.input.load(session, &Options { exact: true, ..Options::default() })?;
    let session = &*session;
    let mut simulation = Simulation::new(session, subject.view_of_paths(&session.budget), arguments.seed);
    if let Some(path) = &arguments.load {
        simulation.trace = replay::load(session, &mut simulation.view, path)?.transitions;
    }
    let tell =
        |simulation: &mut Simulation| Evidence::trace(simulation.trace.clone()).tell(&mut simulation.view);
    let show = |text: &str| if session.json { Ok(()) } else { session.print(text) };
    simulation.wander(arguments.random.unwrap_or(0), None)?;
    if arguments.random.is_some() || arguments.load.is_some() {
        show(&tell(&mut simulation).text())?;
    }
    if arguments.random.is_none() {
        show(&simulation.menu()?)?;
        match stdin().is_terminal() {
            true => converse(session, &mut simulation)?,
            false => simulation.follow_script(stdin().lock(), show)?,
        }
    }
    if session.json || arguments.output.is_some() {
        let story = tell(&mut simulation);
        arguments.output.as_ref().map_or(Ok(()), |path| story.save(session, path))?;
        session.answer("", story.json())?;
    }
    Ok(Verdict::Holds)
}

/// At a terminal, a mistake or a Ctrl-C ends only the command in hand.
fn converse(session: &Session, simulation: &mut Simulation) -> Outcome<()> {
    let failed = |error: ReadlineError| Failure::error(format!("cannot read from the terminal: {error}"));
    let mut editor = rustyline::DefaultEditor::new().map_err(failed)?;
    session.tell("type the number of a step, or `help`\n");
    loop {
        let line = match editor.readline("> ") {
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            line => line.map_err(failed)?,
        };
        editor.add_history_entry(&line).map_err(failed)?;
        match simulation.execute(&line) {
            Ok(Some(text)) => session.print(&text)?,
            Ok(None) => return Ok(()),
            Err(failure) => _ = session.exit_status(Err(failure)),
        }
        session.budget.interrupt.store(false, Ordering::Relaxed);
    }
}
