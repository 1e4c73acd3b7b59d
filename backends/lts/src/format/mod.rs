//! LTS files. `docs/lts.md` describes the formats, and `docs/plts.md` specifies our own.

mod aut;
mod ordered;
mod parts;
mod plts;
mod plts_block;
mod sink;
mod text;
mod writer;

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub use parts::{Part, parts_of, scan, write_index};
pub use sink::try_remove_unfinished;
pub use sink::{remove_output, remove_unfinished, try_writing, write_whole};
pub use writer::{WriteOptions, Writer, Written};

use crate::Lts;
use pahub_base::{Budget, Stop};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Aut,
    Plts,
    Dot,
    Seq,
}

impl Format {
    /// The format that a file's extension names.
    pub fn of_path(path: &Path) -> Option<Format> {
        Format::named(path.extension()?.to_str()?)
    }

    pub fn named(name: &str) -> Option<Format> {
        match name.to_ascii_lowercase().as_str() {
            "aut" => Some(Format::Aut),
            "plts" => Some(Format::Plts),
            "dot" => Some(Format::Dot),
            "seq" => Some(Format::Seq),
            _ => None,
        }
    }
}

/// Why an LTS file could not be read or written. The caller adds the file's name.
#[derive(Debug)]
pub enum FileError {
    Io(io::Error),
    /// The file is not a valid LTS, or the LTS does not fit the format.
    Invalid {
        line: Option<u64>,
        message: String,
    },
    Stopped(Stop),
}

impl FileError {
    fn invalid(message: impl Into<String>) -> FileError {
        FileError::Invalid { line: None, message: message.into() }
    }

    fn at(line: u64, message: impl Into<String>) -> FileError {
        FileError::Invalid { line: Some(line), message: message.into() }
    }
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> FileError {
        FileError::Io(error)
    }
}

impl From<Stop> for FileError {
    fn from(stop: Stop) -> FileError {
        FileError::Stopped(stop)
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            FileError::Io(error) => error.fmt(f),
            FileError::Invalid { line: Some(line), message } => write!(f, "line {line}: {message}"),
            FileError::Invalid { line: None, message } => f.write_str(message),
            FileError::Stopped(stop) => stop.fmt(f),
        }
    }
}

impl std::error::Error for FileError {}

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The label of an `.aut` file that is internal; by default `tau` if it occurs, else `i`.
    pub internal: Option<String>,
}

impl Lts {
    /// Reads an `.aut` or `.plts` file, or standard input for `None`. The first bytes tell the format.
    pub fn read(path: Option<&Path>, options: &ReadOptions, budget: &Budget) -> Result<Lts, FileError> {
        let Some(path) = path else { return Lts::read_from(io::stdin(), 0, options, budget) };
        // A script keeps `.plts` data under the `.bcg` names that it uses.
        let is_bcg = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bcg"));
        let mut start = [0; 4];
        if is_bcg && (File::open(path)?.read_exact(&mut start).is_err() || !plts::MAGIC.starts_with(&start)) {
            return Err(FileError::invalid(format!(
                "BCG is CADP's own binary format; convert the file with `bcg_io {} {}`",
                path.display(),
                path.with_extension("aut").display()
            )));
        }
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        Lts::read_beside(Some(path), file, length, options, budget)
    }

    /// Reads from any stream. `length` is its size in bytes if that is known, else 0.
    pub fn read_from(
        input: impl Read + Send,
        length: u64,
        options: &ReadOptions,
        budget: &Budget,
    ) -> Result<Lts, FileError> {
        Lts::read_beside(None, input, length, options, budget)
    }

    /// The path tells where the parts of a sharded file are.
    fn read_beside(
        path: Option<&Path>,
        mut input: impl Read + Send,
        length: u64,
        options: &ReadOptions,
        budget: &Budget,
    ) -> Result<Lts, FileError> {
        budget.begin("reading");
        let mut start = Vec::new();
        input.by_ref().take(plts::MAGIC.len() as u64).read_to_end(&mut start)?;
        let lts = if start.starts_with(&plts::MAGIC[..4]) {
            budget.reserve(length)?;
            start.reserve(length as usize);
            pahub_base::memory::prefer_huge_pages(&start);
            input.read_to_end(&mut start)?;
            plts::read(&parts::joined(start, path, budget)?, budget)?
        } else {
            aut::read(&mut start.as_slice().chain(input), length, options, budget)?
        };
        budget.admit(lts.state_count() as u64)?;
        Ok(lts)
    }
}
