//! Files that a command writes.

use std::path::Path;

use pahub_lts::{Format, Lts, WriteOptions, Written};
use pahub_source::Diagnostic;
use serde_json::json;

use crate::commands::arguments::LtsOutput;
use crate::session::{Failure, Outcome, Session, is_standard};

/// Like [`rewrite_text`], but never over a text that the command has read: a slip must not cost a model.
pub fn write_text(session: &Session, path: Option<&Path>, text: &str) -> Outcome<()> {
    if let Some(path) = path
        && let Ok(target) = path.canonicalize()
        && target.is_file()
        && session.sources.names().any(|name| Path::new(name).canonicalize().is_ok_and(|read| read == target))
    {
        return Err(Failure::error(format!("{}: it is an input, and would be overwritten", path.display())));
    }
    rewrite_text(session, path, text)
}

/// Writes a text to standard output, or beside its file and then in its place.
pub fn rewrite_text(session: &Session, path: Option<&Path>, text: &str) -> Outcome<()> {
    let Some(path) = path.filter(|path| !is_standard(path)) else { return session.print(text) };
    pahub_lts::write_whole(path, text.as_bytes()).map_err(|error| Failure::of_file(path, error))
}

/// Where an LTS goes.
pub struct Destination<'a> {
    pub name: &'a Path,
    pub format: Format,
    pub options: WriteOptions,
}

impl<'a> Destination<'a> {
    pub fn of(output: &'a LtsOutput) -> Outcome<Option<Destination<'a>>> {
        let Some(name) = output.output.as_deref() else { return Ok(None) };
        let format =
            output.format.or_else(|| Format::of_path(name)).or(is_standard(name).then_some(Format::Aut));
        let unknown = || {
            format!(
                "{}: the extension should be .aut, .plts, .dot or .seq, or else give --format",
                name.display()
            )
        };
        let options = WriteOptions { internal: output.write_internal.clone() };
        Ok(Some(Destination { name, format: format.ok_or_else(|| Failure::error(unknown()))?, options }))
    }

    /// None for standard output.
    pub fn file(&self) -> Option<&'a Path> {
        Some(self.name).filter(|name| !is_standard(name))
    }

    pub fn write(&self, session: &Session, lts: &Lts) -> Outcome<()> {
        self.close(session, lts.write(self.file(), self.format, &self.options, &session.budget))
    }

    pub fn close(&self, session: &Session, written: Result<Written, pahub_lts::FileError>) -> Outcome<()> {
        let written = written.map_err(|error| Failure::of_file(self.name, error))?;
        written.note.into_iter().for_each(|note| session.report(&Diagnostic::note(note)));
        Ok(())
    }
}

/// Prints the size of an LTS, unless standard output carries the LTS itself.
pub fn print_size(
    session: &Session,
    destination: Option<&Destination>,
    states: u64,
    transitions: u64,
) -> Outcome<()> {
    if destination.is_some_and(|destination| destination.file().is_none()) {
        return Ok(());
    }
    session.answer(
        &format!("{states} states, {transitions} transitions\n"),
        json!({ "states": states, "transitions": transitions }),
    )
}

/// Writes an LTS if that was asked for, and prints its size.
pub fn deliver(session: &Session, destination: Option<&Destination>, lts: &Lts) -> Outcome<()> {
    destination.map_or(Ok(()), |destination| destination.write(session, lts))?;
    print_size(session, destination, lts.state_count() as u64, lts.transition_count() as u64)
}
