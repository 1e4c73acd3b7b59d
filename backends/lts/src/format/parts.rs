//! A sharded `.plts` file: an index, and beside it the parts that hold its blocks.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use pahub_base::Budget;

use super::plts::{self, END, PART, damaged};
use super::{FileError, write_whole};
use crate::Lts;

/// One worker's share of a `.plts` file.
pub struct Part {
    /// The name of its file, which lies in the folder of the index.
    pub name: String,
    /// The checksum of the checksums of its blocks.
    pub checksum: u32,
}

impl Part {
    fn of(mut payload: &[u8]) -> Result<Part, FileError> {
        let checksum = plts::word(&mut payload);
        let name =
            str::from_utf8(payload).ok().filter(|name| Path::new(name).file_name() == Some(name.as_ref()));
        let (checksum, name) =
            checksum.zip(name).ok_or_else(|| damaged("the name of a part is malformed"))?;
        Ok(Part { name: name.to_owned(), checksum })
    }
}

type Visit<'v> = &'v mut dyn FnMut(u32, &[u8]) -> Result<(), FileError>;

/// Visits the kind and the payload of each record, and gives the checksum of their checksums.
fn for_each_record(mut input: impl Read, visit: Visit) -> Result<u32, FileError> {
    let mut bytes = Vec::new();
    let mut checksums = crc32fast::Hasher::new();
    let mut read = |length: u64, bytes: &mut Vec<u8>| input.by_ref().take(length).read_to_end(bytes);
    read(plts::preamble().len() as u64, &mut bytes)?;
    plts::after_preamble(&std::mem::take(&mut bytes))?;
    while read(8, &mut bytes)? > 0 {
        let length = bytes.get(4..).and_then(|mut length| plts::word(&mut length)).unwrap_or(0);
        read(u64::from(length) + 4, &mut bytes)?;
        let (kind, payload) = plts::record(&mut bytes.as_slice())?;
        visit(kind, payload)?;
        checksums.update(&bytes[bytes.len() - 4..]);
        bytes.clear();
    }
    Ok(checksums.finalize())
}

/// Like [`for_each_record`], with the blocks of each part in its place.
fn for_each_in_parts(index: impl Read, path: Option<&Path>, visit: Visit) -> Result<(), FileError> {
    let mut follow = |kind, payload: &[u8]| {
        if kind != PART {
            return visit(kind, payload);
        }
        let part = Part::of(payload)?;
        let path = path.and_then(|path| path.canonicalize().ok());
        let path =
            path.ok_or_else(|| FileError::invalid("a sharded .plts file must be given by its name"))?;
        let file = File::open(path.with_file_name(&part.name)).map_err(FileError::Io);
        match file.and_then(|file| for_each_record(BufReader::new(file), visit)) {
            Ok(checksum) if checksum == part.checksum => Ok(()),
            Ok(_) => Err(damaged(&format!("its part {} is cut off, or of another file", part.name))),
            Err(stop @ FileError::Stopped(_)) => Err(stop),
            Err(error) => Err(FileError::invalid(format!("in its part {}: {error}", part.name))),
        }
    };
    for_each_record(index, &mut follow).map(drop)
}

/// The bytes of a file, as they would be if it were not sharded.
pub(super) fn joined(bytes: Vec<u8>, path: Option<&Path>, budget: &Budget) -> Result<Vec<u8>, FileError> {
    if plts::word(&mut plts::after_preamble(&bytes)?) != Some(PART) {
        return Ok(bytes);
    }
    let mut whole = plts::preamble();
    for_each_in_parts(bytes.as_slice(), path, &mut |kind, payload| {
        plts::put_record(kind, payload, &mut whole);
        Ok(budget.check()?)
    })?;
    Ok(whole)
}

/// Reads a `.plts` file block by block, and gives its initial state. Each block comes with its first state, as rows
/// whose targets are those of the whole file.
pub fn scan(
    path: &Path,
    budget: &Budget,
    mut visit: impl FnMut(u32, &Lts) -> Result<(), FileError>,
) -> Result<u32, FileError> {
    let mut states = 0;
    let mut largest = 0;
    let mut initial = None;
    for_each_in_parts(BufReader::new(File::open(path)?), Some(path), &mut |kind, payload| {
        if initial.is_some() {
            return Err(damaged("there are bytes after its end"));
        } else if kind == END {
            initial = Some(plts::initial_state(payload, states)?);
            return Ok(());
        }
        let rows = plts::rows(kind, payload, states, budget)?;
        largest = rows.edges.iter().fold(largest, |largest, edge| largest.max(edge.target));
        budget.admit((states + rows.state_count()) as u64)?;
        visit(states as u32, &rows).map(|()| states += rows.state_count())
    })?;
    match initial {
        None => Err(damaged("it is cut off")),
        Some(_) if largest as usize >= states => Err(damaged("a block is malformed")),
        Some(initial) => Ok(initial),
    }
}

/// The files that an index names. Any other file has none.
pub fn parts_of(path: &Path) -> Vec<PathBuf> {
    let mut parts = Vec::new();
    if let Ok(index) = path.canonicalize()
        && index.is_file()
        && let Ok(file) = File::open(&index)
    {
        _ = for_each_record(BufReader::new(file), &mut |kind, payload| match kind {
            PART => Part::of(payload).map(|part| parts.push(index.with_file_name(part.name))),
            _ => Err(damaged("it lists no more parts")),
        });
    }
    parts
}

/// Writes the index of some parts, whose initial state is 0. The parts of the file that it replaces are removed,
/// if they are named after it.
pub fn write_index(path: &Path, parts: &[Part], states: u32) -> Result<(), FileError> {
    let old = parts_of(path);
    let mut bytes = plts::preamble();
    for part in parts {
        plts::put_record(PART, &[&part.checksum.to_le_bytes(), part.name.as_bytes()].concat(), &mut bytes);
    }
    plts::write_end(0, states, &mut bytes);
    write_whole(Some(path), &bytes)?;
    for part in old.iter().filter(|part| part.file_stem() == path.file_name()) {
        _ = std::fs::remove_file(part);
    }
    Ok(())
}
