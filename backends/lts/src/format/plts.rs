//! The records of a `.plts` file, as `docs/plts.md` specifies them.

use std::io;
use std::ops::Range;
use std::sync::Mutex;

use pahub_base::Budget;
use pahub_base::memory::zeroed;
use pahub_ir::label::{Label, Spelling};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::FileError;
use super::plts_block::{self, Scratch, Section};
use crate::lts::{canonical_labels, offset};
use crate::{Edge, Lts};

pub(super) const MAGIC: [u8; 8] = *b"PLTS\r\n\x1a\n";
const VERSION: u32 = 1;
/// A block ends with the state that brings it to this many transitions.
pub(super) const BLOCK_TRANSITIONS: usize = 1 << 17;
const BLOCK: u32 = 1;
pub(super) const END: u32 = 2;
pub(super) const PART: u32 = 3;
const COMPRESSION_LEVEL: i32 = 3;
/// Zstandard spends at least four bytes on 128 KiB.
const BEST_COMPRESSION: usize = 1 << 15;

pub(super) fn preamble() -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes()].concat()
}

fn put(word: u32, out: &mut Vec<u8>) {
    out.extend_from_slice(&word.to_le_bytes());
}

fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    put(bytes.len() as u32, out);
    out.extend_from_slice(bytes);
}

pub(super) fn put_record(kind: u32, payload: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    put(kind, out);
    put_bytes(payload, out);
    put(crc32fast::hash(&out[start..]), out);
}

/// Writes the rows of some states of `lts`, the first of which is state `first` of the file.
pub(super) fn write_block(lts: &Lts, states: Range<u32>, first: u32, out: &mut Vec<u8>) -> io::Result<()> {
    let offsets = &lts.offsets[states.start as usize..=states.end as usize];
    let edges = &lts.edges[offsets[0] as usize..offsets[offsets.len() - 1] as usize];
    let (used, columns) = plts_block::encode(offsets, edges, lts.labels.len());
    let mut table = Vec::new();
    for label in used.iter().map(|&id| &lts.labels[id as usize]) {
        put(label.is_internal().into(), &mut table);
        put_bytes(label.text().as_bytes(), &mut table);
    }
    let mut payload = Vec::new();
    [first, states.len() as u32, edges.len() as u32].into_iter().for_each(|word| put(word, &mut payload));
    for section in [table].iter().chain(&columns) {
        put(section.len() as u32, &mut payload);
        put_bytes(&zstd::bulk::compress(section, COMPRESSION_LEVEL)?, &mut payload);
    }
    put_record(BLOCK, &payload, out);
    Ok(())
}

pub(super) fn write_end(initial: u32, states: u32, out: &mut Vec<u8>) {
    put_record(END, &[initial.to_le_bytes(), states.to_le_bytes()].concat(), out);
}

pub(super) fn word(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?))
}

fn counted<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = word(bytes)?;
    bytes.split_off(..length as usize)
}

pub(super) fn damaged(cause: &str) -> FileError {
    FileError::invalid(format!("the .plts file is damaged: {cause}"))
}

pub(super) fn record<'a>(bytes: &mut &'a [u8]) -> Result<(u32, &'a [u8]), FileError> {
    let start = *bytes;
    let mut fields = || Some((word(bytes)?, counted(bytes)?, word(bytes)?));
    let (kind, payload, checksum) = fields().ok_or_else(|| damaged("it is cut off"))?;
    if crc32fast::hash(&start[..8 + payload.len()]) != checksum {
        return Err(damaged("a checksum is wrong"));
    }
    Ok((kind, payload))
}

struct Block<'a> {
    first: u32,
    states: usize,
    transitions: usize,
    table: Section<'a>,
    columns: [Section<'a>; 4],
}

fn block(mut payload: &[u8]) -> Option<Block<'_>> {
    let bytes = &mut payload;
    let first = word(bytes)?;
    let states = word(bytes)? as usize;
    let transitions = word(bytes)? as usize;
    let mut section = || Some(Section { length: word(bytes)? as usize, frame: counted(bytes)? });
    let table = section()?;
    let columns = [section()?, section()?, section()?, section()?];
    // The counts size arrays, so they must be no more than the compressed bytes can hold.
    let [degrees, _, codes, _] = columns;
    let fits = |section: Section| section.length / BEST_COMPRESSION <= section.frame.len();
    let is_plausible = states <= degrees.length
        && transitions == codes.length
        && fits(table)
        && columns.into_iter().all(fits);
    (payload.is_empty() && is_plausible).then_some(Block { first, states, transitions, table, columns })
}

/// What follows the first bytes of a file.
pub(super) fn after_preamble(bytes: &[u8]) -> Result<&[u8], FileError> {
    let mut bytes = bytes.strip_prefix(&MAGIC).ok_or_else(|| damaged("its first bytes are wrong"))?;
    let version = word(&mut bytes).ok_or_else(|| damaged("it is cut off"))?;
    if version != VERSION {
        let message =
            format!("the file has version {version} of .plts, and this pahub reads version {VERSION}");
        return Err(FileError::invalid(message));
    }
    Ok(bytes)
}

/// The initial state in an end record, which comes after the blocks of so many states.
pub(super) fn initial_state(mut payload: &[u8], states: usize) -> Result<u32, FileError> {
    match (word(&mut payload), word(&mut payload)) {
        (Some(initial), Some(count)) if initial < count && count as usize == states => Ok(initial),
        _ => Err(damaged("its last record disagrees with its blocks")),
    }
}

fn next_block(kind: u32, payload: &[u8], first: usize) -> Result<Block<'_>, FileError> {
    let block = block(payload).filter(|block| kind == BLOCK && block.first as usize == first);
    block.ok_or_else(|| damaged("a block is out of place, or of an impossible size"))
}

/// The blocks of a file, its initial state and its number of states.
fn records(bytes: &[u8]) -> Result<(Vec<Block<'_>>, u32, usize), FileError> {
    let mut bytes = after_preamble(bytes)?;
    let mut blocks = Vec::new();
    let mut states = 0;
    loop {
        match record(&mut bytes)? {
            (END, _) if !bytes.is_empty() => return Err(damaged("there are bytes after its end")),
            (END, payload) => return Ok((blocks, initial_state(payload, states)?, states)),
            (kind, payload) => blocks.push(next_block(kind, payload, states)?),
        }
        states += blocks[blocks.len() - 1].states;
    }
}

/// The labels of all blocks, and for each block the indices of its own among them.
fn label_tables(blocks: &[Block]) -> Option<(Vec<Label>, Vec<Vec<u32>>)> {
    let mut decompressor = zstd::bulk::Decompressor::default();
    let mut table = Vec::new();
    let mut labels = Vec::new();
    let mut known = FxHashMap::<Vec<u8>, u32>::default();
    let mut tables = Vec::new();
    for block in blocks {
        block.table.expand(&mut decompressor, &mut table)?;
        let mut bytes = table.as_slice();
        let mut ids = Vec::new();
        while !bytes.is_empty() {
            let entry = bytes;
            let internal = word(&mut bytes)?;
            let text = counted(&mut bytes)?;
            let entry = &entry[..entry.len() - bytes.len()];
            if !known.contains_key(entry) {
                known.insert(entry.to_vec(), labels.len() as u32);
                labels.push(match (internal, text) {
                    (0, _) => Label::parse(str::from_utf8(text).ok()?),
                    (1, b"i") => Label::internal(Spelling::Cadp),
                    (1, _) => Label::internal(Spelling::Mcrl2),
                    _ => return None,
                });
            }
            ids.push(known[entry]);
        }
        tables.push(ids);
    }
    Some((labels, tables))
}

pub(super) fn read(bytes: &[u8], budget: &Budget) -> Result<Lts, FileError> {
    let (blocks, initial, states) = records(bytes)?;
    Ok(Lts { initial, ..decode(&blocks, states as u32, budget)? })
}

/// The rows of a record that should be a block from this state on. Their targets are those of the whole file.
pub(super) fn rows(kind: u32, payload: &[u8], first: usize, budget: &Budget) -> Result<Lts, FileError> {
    decode(&[next_block(kind, payload, first)?], u32::MAX, budget)
}

/// All targets must be below the bound.
fn decode(blocks: &[Block], bound: u32, budget: &Budget) -> Result<Lts, FileError> {
    let states: usize = blocks.iter().map(|block| block.states).sum();
    let transitions = offset(blocks.iter().map(|block| block.transitions).sum())?;
    budget.reserve(8 * u64::from(transitions) + 4 * states as u64)?;
    let (labels, tables) = label_tables(blocks).ok_or_else(|| damaged("a table of labels is malformed"))?;
    let (labels, ids) = canonical_labels(labels.into_iter().map(Some).collect());
    let mut offsets: Vec<u32> = zeroed(states + 1);
    let mut edges: Vec<Edge> = zeroed(transitions as usize);
    let mut free_ends = &mut offsets[1..];
    let mut free_edges = edges.as_mut_slice();
    let mut base = 0;
    let mut tasks = Vec::new();
    for (block, table) in blocks.iter().zip(tables) {
        let table: Vec<u32> = table.into_iter().map(|index| ids[index as usize]).collect();
        let room = free_ends.split_off_mut(..block.states).zip(free_edges.split_off_mut(..block.transitions));
        tasks.push((block.columns, table, base, room.expect("the totals are sums over the blocks")));
        base += block.transitions as u32;
    }
    // Each thread keeps one set of buffers, since a new one costs as much as a block.
    let helpers = tasks.len().min(rayon::current_num_threads());
    let tasks = Mutex::new(tasks.into_iter());
    (0..helpers).into_par_iter().try_for_each(|_| {
        let mut scratch = Scratch::default();
        while let Some((columns, table, base, (ends, edges))) =
            { tasks.lock().expect("no thread panics with the lock").next() }
        {
            budget.advance("reading", base as usize, "transitions")?;
            let decoded = scratch.decode(columns, &table, bound, base, ends, edges);
            decoded.ok_or_else(|| damaged("a block is malformed"))?;
        }
        Ok::<_, FileError>(())
    })?;
    Ok(Lts { initial: 0, labels, offsets, edges })
}
