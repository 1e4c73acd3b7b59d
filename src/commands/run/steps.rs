//! One statement of a script.

use std::path::Path;

use clap::ValueEnum;
use pahub_compose::{Size, Workshop, refused_labels};
use pahub_lts::{Format, Lts, Pattern, WriteOptions};
use pahub_plan::{Plan, StoredNetwork, Task};
use pahub_source::{Diagnostic, Ident};
use pahub_svl::ast::{Statement, StatementKind};
use pahub_svl_to_plan::{Variables, shell};
use serde_json::json;

use super::notebook::Notebook;
use super::questions;
use crate::compose;
use crate::load::Context;
use crate::output::{self, Destination};
use crate::session::{Outcome, Session};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Phase {
    Run,
    /// Of a property.
    Begin,
    End,
}

/// Gives the statement's result, if it has one.
pub fn perform(
    session: &mut Session,
    notebook: &Notebook,
    statement: &Statement,
    phase: Phase,
    variables: &Variables,
) -> Outcome<String> {
    session.resume();
    output::forget_plans(session);
    if let StatementKind::Property(property) = &statement.kind {
        let text = if phase == Phase::Begin {
            let values: Vec<String> =
                property.parameters.iter().map(|name| variables.get(&name.text)).collect();
            let values = if values.is_empty() { String::new() } else { format!(" ({})", values.join(", ")) };
            let comments =
                property.comments.iter().map(|comment| format!("   {}\n", variables.expanded(comment).text));
            format!("property {}{values}\n{}", property.name.text, comments.collect::<String>())
        } else {
            summary(&notebook.tally()?)
        };
        notebook.note(if phase == Phase::Begin { "begin" } else { "end" }, json!(true))?;
        return say(session, &text).map(|()| String::new());
    }
    let (result, evidence) = match pahub_svl_to_plan::task(&mut session.sources, &statement.kind, variables)?
    {
        Some(Task::Write(file, plan)) => {
            return write(session, notebook, &file, &plan).map(|()| String::new());
        }
        Some(Task::WriteNetwork(file, network)) => {
            return write_network(session, notebook, &file, &network).map(|()| String::new());
        }
        Some(Task::Ask(question, file)) => {
            let destination = file.as_ref().map(|file| destination(session, file)).transpose()?;
            let (holds, evidence) = questions::answer(session, notebook, &question, destination.as_ref())?;
            (if holds { "TRUE" } else { "FALSE" }.to_owned(), evidence)
        }
        None => (variables.get(shell::OUTPUT), String::new()),
    };
    let expected = statement.expected.as_ref().map(|word| variables.expanded(word.ident()));
    let passed = expected.as_ref().map(|expected| is_expected(&result, expected)).transpose()?;
    let place = session.sources.locate(statement.span).map(|place| (place.file.to_owned(), place.line));
    let (file, line) = place.unwrap_or_default();
    notebook.note("check", json!({ "line": line, "result": result, "passed": passed }))?;
    match expected.filter(|_| passed == Some(false)) {
        Some(expected) => {
            say(session, &format!("{file}:{line}: {result}, but {} was expected\n{evidence}", expected.text))?
        }
        None => say(session, &format!("{file}:{line}: {result}\n"))?,
    }
    Ok(result)
}

fn say(session: &Session, text: &str) -> Outcome<()> {
    if session.json { Ok(()) } else { session.print(text) }
}

fn is_expected(result: &str, expected: &Ident) -> Result<bool, Diagnostic> {
    let pattern = Pattern::new(&expected.text);
    Ok(pattern
        .map_err(|error| Diagnostic::error(error.message).at(expected.span, "written here"))?
        .matches(result))
}

fn summary(met: &[bool]) -> String {
    let passed = met.iter().filter(|&&met| met).count();
    let (word, count) = if passed == met.len() { ("PASS", passed) } else { ("FAIL", met.len() - passed) };
    match met.len() {
        0 => "\n".to_owned(),
        1 => format!("{word}\n\n"),
        all => format!("{word} ({count}/{all})\n\n"),
    }
}

/// A `.bcg` file gets the compact format.
fn destination<'f>(session: &Session, file: &'f Ident) -> Outcome<Destination<'f>> {
    let name = Path::new(&file.text);
    let format = Format::of_path(name).or(file.text.to_lowercase().ends_with(".bcg").then_some(Format::Plts));
    let unknown = || {
        Diagnostic::error(format!("{}: the extension should be .bcg, .plts, .aut, .dot or .seq", file.text))
            .at(file.span, "written here")
    };
    let format = format.ok_or_else(unknown)?;
    output::plan(session, name)?;
    Ok(Destination { name, format, options: WriteOptions::default() })
}

pub struct Built<T> {
    pub result: T,
    /// Whether a file that was read was waiting for its interface to be validated.
    was_doubtful: bool,
    /// Of the formulas of the last model that was read.
    pub context: Context,
}

/// Runs the work of one statement on its plans, and notes what it used and built.
pub fn build<T>(
    session: &mut Session,
    notebook: &Notebook,
    plans: &[&Plan],
    work: impl FnOnce(&Workshop, &pahub_compose::Operands) -> Result<T, pahub_compose::Error>,
) -> Outcome<Built<T>> {
    let (operands, mut files) = compose::operands(session, plans)?;
    let (result, Size { states, transitions }) =
        compose::work(session, notebook.cache.clone(), |workshop| work(workshop, &operands))?;
    notebook.note("largest", json!([states, transitions]))?;
    let used: Vec<_> = notebook
        .doubtful_files()?
        .into_iter()
        .filter(|(file, _)| files.iter().any(|(read, _)| read == file))
        .collect();
    used.iter().try_for_each(|(file, _)| notebook.note("used", json!(file)))?;
    let context = files.pop().map_or(Context::None, |(_, context)| context);
    Ok(Built { result, was_doubtful: !used.is_empty(), context })
}

/// A few of the steps that guessed interfaces removed.
pub fn refusals(lts: &Lts) -> Option<String> {
    const MOST_SHOWN: usize = 5;
    let refused = refused_labels(lts);
    (!refused.is_empty()).then(|| refused[..refused.len().min(MOST_SHOWN)].join(", "))
}

/// Whether it puts something beside the systems that it restricts.
fn composes(plan: &Plan) -> bool {
    match plan {
        Plan::Parallel(..) => true,
        Plan::Restrict(_) => false,
        _ => plan.operands().into_iter().any(composes),
    }
}

fn write_network(
    session: &mut Session,
    notebook: &Notebook,
    file: &Ident,
    network: &StoredNetwork,
) -> Outcome<()> {
    let path = Path::new(&file.text);
    network.operands.iter().for_each(|operand| session.files.note_read(Path::new(&operand.text)));
    output::plan(session, path)?;
    for (part, _) in &network.parts {
        output::plan_unnamed(session, Path::new(&part.text), |bytes| bytes.starts_with(b"PLTS"))?;
    }
    network.parts.iter().try_for_each(|(part, plan)| write(session, notebook, part, plan))?;
    output::write_text(session, Some(path), &network.text)
}

fn write(session: &mut Session, notebook: &Notebook, file: &Ident, plan: &Plan) -> Outcome<()> {
    let destination = destination(session, file)?;
    let Built { result: lts, was_doubtful, .. } = build(session, notebook, &[plan], |workshop, operands| {
        workshop.lts(workshop.system(plan, operands)?, None)
    })?;
    destination.write(session, &lts)?;
    session.log(&format!("wrote {}: {}", file.text, Size::of(&lts)));
    notebook.note("used", json!(file.text))?;
    let Some(steps) = refusals(&lts) else { return Ok(()) };
    session
        .log(&format!("{} has steps `:fail: ..` until its user interface is validated: {steps}", file.text));
    if was_doubtful || composes(plan) { notebook.note("doubtful", json!([file.text, steps])) } else { Ok(()) }
}
