//! The one place that decides whether a file may be written.
//!
//! An output never replaces a file that the command has read, nor one that the user did not name and pahub did not write.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::SystemTime;

use pahub_lts::{FileError, Format, Lts, WriteOptions, Writer, Written};
use pahub_source::Diagnostic;
use same_file::Handle;
use serde_json::json;

use crate::commands::arguments::LtsOutput;
use crate::language::Language;
use crate::session::{Failure, Outcome, Session, is_standard};
use crate::unmatched;

/// What a command has done with files. The texts that its readers have loaded by themselves are in its sources.
#[derive(Default)]
pub struct Files(Mutex<Record>);

#[derive(Default)]
pub struct Record {
    pub read: Vec<PathBuf>,
    /// These are the command's own, and it may replace them even after reading them.
    pub written: Vec<PathBuf>,
    /// So are the files that the shell lines of a script have written since then.
    pub script_start: Option<SystemTime>,
    /// Whether another process writes the outputs, perhaps on another machine.
    pub is_helper: bool,
    planned: Vec<PathBuf>,
}

impl Files {
    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().expect("no thread panics with the lock")
    }

    pub fn note_read(&self, path: &Path) {
        let mut record = self.record();
        record.read.push(path.to_owned());
        record.read.extend(pahub_lts::parts_of(path));
    }
}

/// Only a regular file is opened, since a pipe would wait for its other end.
fn identity(path: &Path) -> Option<Handle> {
    match is_standard(path) {
        true => Handle::stdin().ok(),
        false => path.is_file().then(|| Handle::from_path(path).ok())?,
    }
}

/// Whether writing there is writing to standard output, which must go on where the shell has left it.
pub fn is_standard_output(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name))
        || identity(path).is_some_and(|file| Handle::stdout().is_ok_and(|output| output == file))
}

fn spare_inputs(session: &Session, path: &Path) -> Outcome<()> {
    let Some(target) = Some(path).filter(|path| !is_standard(path) && path.is_file()).and_then(identity)
    else {
        return Ok(());
    };
    let is_target = |other: &PathBuf| identity(other).is_some_and(|other| other == target);
    let record = session.files.record();
    let changed = path.metadata().and_then(|file| file.modified()).ok();
    let is_new =
        record.script_start.zip(changed).is_some_and(|(start, at)| start < at && at <= SystemTime::now());
    let is_read = record.read.iter().chain(session.sources.paths()).any(is_target);
    if is_read && !is_new && !record.written.iter().any(is_target) {
        let error =
            Diagnostic::error(format!("{}: it is an input, and would be overwritten", path.display()));
        return Err(error.with_note("give the output another name").into());
    }
    Ok(())
}

/// Tries an output before the work starts, so that no search is spent on a result that cannot be kept.
pub fn plan(session: &Session, path: &Path) -> Outcome<()> {
    if is_standard_output(path) || session.files.record().is_helper {
        return Ok(());
    }
    spare_inputs(session, path)?;
    pahub_lts::try_writing(path).map_err(|error| Failure::of_file(path, error))?;
    session.files.record().planned.push(path.to_owned());
    Ok(())
}

/// Like [`plan`], for a name that pahub has chosen. `is_ours` tells whether pahub wrote the text that is there.
pub fn plan_unnamed(session: &Session, path: &Path, is_ours: impl Fn(&[u8]) -> bool) -> Outcome<()> {
    let start = || {
        let mut bytes = Vec::new();
        let file = std::fs::File::open(path).ok()?;
        std::io::Read::read_to_end(&mut std::io::Read::take(file, LONGEST_RECOGNISED), &mut bytes).ok()?;
        Some(bytes)
    };
    if path.exists() && !(path.is_file() && start().is_some_and(|bytes| is_ours(&bytes))) {
        let error = Diagnostic::error(format!(
            "{}: it would be overwritten, and it is not as pahub wrote it",
            path.display()
        ));
        return Err(error.with_note("move it away, or give the output another name").into());
    }
    plan(session, path)
}

/// No source text is longer, and other files are known by their start.
const LONGEST_RECOGNISED: u64 = 128 << 20;

/// Holds the planned outputs against the files that have been read since. Every search starts with it.
pub fn confirm_plans(session: &Session) -> Outcome<()> {
    let planned = session.files.record().planned.clone();
    planned.iter().try_for_each(|path| spare_inputs(session, path))
}

/// For a script, whose next statement may well read what the last one has planned.
pub fn forget_plans(session: &Session) {
    session.files.record().planned.clear();
}

/// The file to write now, or `None` for standard output.
fn permit<'p>(session: &Session, path: &'p Path) -> Outcome<Option<&'p Path>> {
    spare_inputs(session, path)?;
    if is_standard_output(path) {
        return Ok(None);
    }
    session.files.record().written.push(path.to_owned());
    Ok(Some(path))
}

/// Writes a text beside its file and then in its place, or else to standard output.
pub fn write_text(session: &Session, path: Option<&Path>, text: &str) -> Outcome<()> {
    unmatched::conclude(session)?;
    match path.map(|path| permit(session, path)).transpose()?.flatten() {
        Some(path) => update_text(path, text),
        None => session.print_file(text),
    }
}

/// Replaces a file that the command has read in order to bring it up to date.
pub fn update_text(path: &Path, text: &str) -> Outcome<()> {
    pahub_lts::write_whole(Some(path), text.as_bytes()).map_err(|error| Failure::of_file(path, error))
}

/// For an output that has no contents this time. An earlier run's file would pass for this run's.
pub fn withdraw(session: &Session, path: &Path) -> Outcome<()> {
    unmatched::conclude(session)?;
    if let Some(path) = permit(session, path)?
        && pahub_lts::remove_output(path).map_err(|error| Failure::of_file(path, error))?
    {
        let message = format!("{} is removed, since there is no evidence this time", path.display());
        session.report(&Diagnostic::note(message));
    }
    Ok(())
}

/// Writes a model in LNT or the IR under a name that pahub has chosen. Its last line shows later whether anybody has edited it.
pub fn write_unnamed_module(session: &Session, path: &Path, text: &str) -> Outcome<()> {
    let seal = seal_for(path);
    let sealed = |text: &str| format!("{text}{seal} ({})\n", cksum(text.as_bytes()));
    plan_unnamed(session, path, |bytes| {
        let old = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        old == text || old.rsplit_once(&seal).is_some_and(|(contents, _)| sealed(contents) == old)
    })?;
    write_text(session, Some(path), &sealed(text))
}

/// What POSIX's `cksum` prints, since a script that carries its module makes the same line in the shell.
fn cksum(bytes: &[u8]) -> String {
    let length = bytes.len().to_le_bytes();
    let digits = length.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    let sum = crc::Crc::<u32>::new(&crc::CRC_32_CKSUM).checksum(&[bytes, &length[..digits]].concat());
    format!("{sum} {}", bytes.len())
}

/// The comment that starts such a last line.
pub fn seal_for(path: &Path) -> String {
    let comment = if Language::of_path(path) == Some(Language::Ir) { "#" } else { "--" };
    format!("{comment} pahub wrote this file, and will not replace it once it has been edited")
}

/// Where an LTS goes.
pub struct Destination<'a> {
    pub name: &'a Path,
    pub format: Format,
    pub options: WriteOptions,
}

impl<'a> Destination<'a> {
    /// The file is tried at once.
    pub fn of(session: &Session, output: &'a LtsOutput) -> Outcome<Option<Destination<'a>>> {
        let Some(name) = output.output.as_deref() else { return Ok(None) };
        let format = output
            .format
            .or_else(|| Format::of_path(name))
            .or(is_standard_output(name).then_some(Format::Aut));
        let unknown = || {
            format!(
                "{}: the extension should be .aut, .plts, .dot or .seq, or else give --format",
                name.display()
            )
        };
        let options = WriteOptions { internal: output.write_internal.clone() };
        let format = format.ok_or_else(|| Failure::error(unknown()))?;
        plan(session, name)?;
        Ok(Some(Destination { name, format, options }))
    }

    /// None for standard output.
    pub fn file(&self) -> Option<&'a Path> {
        Some(self.name).filter(|name| !is_standard_output(name))
    }

    pub fn write(&self, session: &Session, lts: &Lts) -> Outcome<()> {
        unmatched::conclude(session)?;
        self.close(session, lts.write(self.permit(session)?, self.format, &self.options, &session.budget))
    }

    /// The file to write now, or `None` for standard output.
    pub fn permit(&self, session: &Session) -> Outcome<Option<&'a Path>> {
        permit(session, self.name)
    }

    /// Begins an LTS that is written while it is explored.
    pub fn begin(&self, session: &Session) -> Outcome<Writer> {
        let writer = Writer::create(self.permit(session)?, self.format, &self.options);
        writer.map_err(|error| Failure::of_file(self.name, error))
    }

    pub fn finish(&self, session: &Session, writer: Writer, states: u32) -> Outcome<()> {
        unmatched::conclude(session)?;
        self.close(session, writer.finish(states))
    }

    pub fn close(&self, session: &Session, written: Result<Written, FileError>) -> Outcome<()> {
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

/// Prints the size of a graph that has all its states, but only some of an atomic run's infinitely many labels.
pub fn print_least_size(session: &Session, states: u64, transitions: u64) -> Outcome<()> {
    let warning = Diagnostic::warning("an atomic run can repeat visible actions any number of times");
    session
        .report(&warning.with_note("only some of its labels are made, so not all transitions are counted"));
    session.answer(
        &format!("{states} states, at least {transitions} transitions\n"),
        json!({ "states": states, "transitions": transitions, "lacks_labels": true }),
    )
}

/// Writes an LTS if that was asked for, and prints its size.
pub fn deliver(session: &Session, destination: Option<&Destination>, lts: &Lts) -> Outcome<()> {
    destination.map_or(Ok(()), |destination| destination.write(session, lts))?;
    print_size(session, destination, lts.state_count() as u64, lts.transition_count() as u64)
}
