//! Reads `.aut` files, in chunks of lines that are parsed in parallel.

use std::io::{BufRead, BufReader, Read};
use std::sync::Mutex;

use pahub_base::Budget;
use pahub_base::memory::zeroed;
use pahub_ir::label::{Label, Spelling};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::ordered::pipeline;
use super::{FileError, ReadOptions};
use crate::lts::{accumulate, offset, row_tasks};
use crate::{Edge, Lts};

const CHUNK_BYTES: u64 = 1 << 18;
const SHORTEST_LINE: u64 = "(0,a,0)".len() as u64;
/// A header may count this many states beyond those that its transitions could mention.
const ISOLATED_STATES: u64 = 1 << 16;

struct Header {
    line: u64,
    initial: u32,
    transitions: u64,
    states: u64,
    /// Whether it is the header that pahub writes where `i` is visible and no `tau` occurs.
    has_visible_i: bool,
}

/// Consecutive transitions with one source.
#[derive(Clone, Copy)]
struct Run {
    source: u32,
    start: u32,
}

type LabelIds = Mutex<FxHashMap<String, u32>>;

/// One thread's piece of the file.
#[derive(Default)]
struct Chunk {
    text: Vec<u8>,
    lines: u64,
    /// What is wrong with the last of those lines.
    fault: Option<String>,
    edges: Vec<Edge>,
    runs: Vec<Run>,
    /// The thread's own cache of label ids, by the bytes between the commas.
    known: FxHashMap<Box<[u8]>, u32>,
}

pub(super) fn read(
    input: &mut (dyn Read + Send),
    length: u64,
    options: &ReadOptions,
    budget: &Budget,
) -> Result<Lts, FileError> {
    let mut input = BufReader::new(input);
    let header = header(&mut input)?;
    let ids = LabelIds::default();
    let mut edges: Vec<Edge> = zeroed(header.transitions.min(length / SHORTEST_LINE) as usize);
    edges.clear();
    let mut runs = Vec::new();
    let mut line = header.line;
    pipeline(
        |chunk: &mut Chunk| {
            chunk.text.clear();
            input.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk.text)?;
            input.read_until(b'\n', &mut chunk.text)?;
            Ok(!chunk.text.is_empty())
        },
        |chunk| {
            chunk.fault = chunk.parse(header.states, &ids).err();
            Ok(())
        },
        |chunk| {
            line += chunk.lines;
            if let Some(fault) = chunk.fault.take() {
                return Err(FileError::at(line, fault));
            }
            let base = edges.len() as u32;
            offset(edges.len() + chunk.edges.len())?;
            runs.extend(chunk.runs.iter().map(|run| Run { start: base + run.start, ..*run }));
            edges.extend_from_slice(&chunk.edges);
            Ok(budget.advance("reading", edges.len(), "transitions")?)
        },
    )?;
    header.agrees_with(edges.len() as u64)?;
    let (offsets, edges) = rows(header.states as usize, runs, edges, budget)?;
    let labels = labels(ids.into_inner().expect("parsing does not panic"), &header, options);
    Ok(Lts::from_rows(header.initial, labels, offsets, edges))
}

fn header(input: &mut impl BufRead) -> Result<Header, FileError> {
    let mut bytes = Vec::new();
    let mut line = 0;
    while bytes.trim_ascii().is_empty() {
        line += 1;
        if input.by_ref().take(CHUNK_BYTES).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
    }
    let text = String::from_utf8_lossy(&bytes);
    let fields = || {
        let rest = text.trim_start_matches('\u{feff}').trim().strip_prefix("des")?.trim_start();
        let fields = rest.strip_prefix('(')?.strip_suffix(')')?.split(',');
        fields.map(|field| field.trim().parse().ok()).collect::<Option<Vec<u64>>>()
    };
    let fault = match fields().as_deref() {
        Some(&[initial, transitions, states]) if initial < states.min(u32::MAX.into()) => {
            let has_visible_i = text.contains(&format!("(0{initial}, {transitions}, {states})"));
            return Ok(Header { line, initial: initial as u32, transitions, states, has_visible_i });
        }
        Some(&[initial, _, states]) => {
            format!("the header's initial state {initial} is not among its {states} states")
        }
        _ if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'd', 0, ..] | [0, b'd', ..]) => {
            "the file is in UTF-16; save it as UTF-8".into()
        }
        _ if bytes.contains(&0) => {
            "this is a binary file; if it is BCG, convert it with `bcg_io FILE.bcg FILE.aut`".into()
        }
        _ if text.trim().contains('\r') => "the lines end in CR alone, and not in LF or CRLF".into(),
        _ if text.contains('/') && text.starts_with("des") => PROBABILISTIC.into(),
        _ => "expected the header `des (initial state, transitions, states)`".into(),
    };
    Err(FileError::at(line, fault))
}

const PROBABILISTIC: &str = "probabilistic transition systems are not supported";

impl Header {
    fn agrees_with(&self, found: u64) -> Result<(), FileError> {
        let Header { transitions, states, .. } = *self;
        let claim = if found != transitions {
            format!("{transitions} transitions, and the body has {found}")
        } else if states > (2 * found + ISOLATED_STATES).min(u64::from(u32::MAX - 1)) {
            format!("{states} states, far more than its {found} transitions can connect")
        } else {
            return Ok(());
        };
        Err(FileError::at(self.line, format!("the header disagrees with the body: it announces {claim}")))
    }
}

impl Chunk {
    fn parse(&mut self, states: u64, ids: &LabelIds) -> Result<(), String> {
        let Chunk { text, lines, edges, runs, known, .. } = self;
        if text.last() != Some(&b'\n') {
            text.push(b'\n');
        }
        edges.clear();
        runs.clear();
        *lines = 0;
        let mut start = 0;
        let mut previous = u64::MAX;
        for end in memchr::memchr_iter(b'\n', text) {
            let line = &text[std::mem::replace(&mut start, end + 1)..end];
            *lines += 1;
            let (source, label, target) = match usual_line(line) {
                Some(fields) => fields,
                None if line.trim_ascii().is_empty() => continue,
                None => any_line(line)?,
            };
            if source.max(target) >= states {
                let state = source.max(target);
                return Err(format!(
                    "the header disagrees with the body: it announces {states} states, numbered from 0, and here is state {state}"
                ));
            }
            let label = match known.get(label) {
                Some(&id) => id,
                None => *known.entry(label.into()).or_insert(intern(label, ids)?),
            };
            if std::mem::replace(&mut previous, source) != source {
                runs.push(Run { source: source as u32, start: edges.len() as u32 });
            }
            edges.push(Edge { label, target: target as u32 });
        }
        Ok(())
    }
}

/// The fields of a line as tools write it, with each number read from one 64-bit word.
#[inline]
fn usual_line(line: &[u8]) -> Option<(u64, &[u8], u64)> {
    const ZEROES: u64 = 0x3030_3030_3030_3030;
    let not_digits = |word: u64| (word | word.wrapping_add(0x0606_0606_0606_0606)) & 0xf0f0_f0f0_f0f0_f0f0;
    let inner = line.strip_prefix(b"(")?.strip_suffix(b")")?;
    let head = u64::from_le_bytes(*inner.first_chunk()?) ^ ZEROES;
    let tail = u64::from_le_bytes(*inner.last_chunk()?) ^ ZEROES;
    let leading = not_digits(head).trailing_zeros() / 8;
    let trailing = not_digits(tail).leading_zeros() / 8;
    if leading == 0 || trailing == 0 {
        return None;
    }
    let middle = inner.get(leading as usize..inner.len() - trailing as usize)?;
    let label = middle.strip_prefix(b",")?;
    let label = label.strip_suffix(b" ").unwrap_or(label).strip_suffix(b",")?;
    Some((decimal(head << (64 - 8 * leading)), label, decimal(tail & (u64::MAX << (64 - 8 * trailing)))))
}

/// The value of eight digits, one to a byte, the most significant in the lowest.
fn decimal(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    quads.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Quotes inside a label need not pair up, so a line is cut at its first and last commas.
fn any_line(line: &[u8]) -> Result<(u64, &[u8], u64), String> {
    let cut = || {
        let inner = line.trim_ascii().strip_prefix(b"(")?.strip_suffix(b")")?;
        let first = memchr::memchr(b',', inner)?;
        let last = memchr::memrchr(b',', inner)?;
        Some((&inner[..first], inner.get(first + 1..last)?, &inner[last + 1..]))
    };
    let state = |field: &[u8]| {
        let field = String::from_utf8_lossy(field.trim_ascii());
        field.parse().map_err(|_| match field.contains('/') {
            true => PROBABILISTIC.to_owned(),
            false => format!("expected a state's number, found `{field:.40}`"),
        })
    };
    let (source, label, target) = cut().ok_or("expected a transition `(source, label, target)`")?;
    Ok((state(source)?, label, state(target)?))
}

#[cold]
fn intern(field: &[u8], ids: &LabelIds) -> Result<u32, String> {
    let field = str::from_utf8(field.trim_ascii()).map_err(|_| "the label is not UTF-8 text")?;
    let text = match field.strip_prefix('"') {
        Some(rest) => rest.strip_suffix('"').ok_or("the label lacks its closing quote")?,
        None if field.is_empty() => return Err("the label is missing".into()),
        None => field,
    };
    let mut ids = ids.lock().expect("parsing does not panic");
    let next = ids.len() as u32;
    Ok(*ids.entry(text.to_owned()).or_insert(next))
}

/// Whether a visible label needs a blank at its end, so that no reader takes it for the internal action.
pub(super) fn looks_internal(text: &str) -> bool {
    matches!(text.trim_end_matches(' '), "i" | "tau")
}

fn labels(ids: FxHashMap<String, u32>, header: &Header, options: &ReadOptions) -> Vec<Label> {
    let internal = options
        .internal
        .as_deref()
        .unwrap_or(if header.has_visible_i || ids.contains_key("tau") { "tau" } else { "i" });
    let mut texts: Vec<_> = ids.into_iter().collect();
    texts.sort_unstable_by_key(|&(_, id)| id);
    let label = |(text, _): (String, u32)| match text.as_str() {
        "i" if internal == "i" => Label::internal(Spelling::Cadp),
        text if text == internal => Label::internal(Spelling::Mcrl2),
        text if looks_internal(text) => Label::parse(text.strip_suffix(' ').unwrap_or(text)),
        text => Label::parse(text),
    };
    texts.into_par_iter().map(label).collect()
}

/// Groups the edges by source, which takes a copy only if the file was not in that order.
fn rows(
    states: usize,
    mut runs: Vec<Run>,
    edges: Vec<Edge>,
    budget: &Budget,
) -> Result<(Vec<u32>, Vec<Edge>), FileError> {
    let count = runs.len();
    runs.push(Run { source: u32::MAX, start: edges.len() as u32 });
    let span = |run: usize| runs[run].start as usize..runs[run + 1].start as usize;
    let mut offsets: Vec<u32> = zeroed(states + 1);
    (0..count).for_each(|run| offsets[runs[run].source as usize + 1] += span(run).len() as u32);
    accumulate(&mut offsets);
    if runs.is_sorted_by_key(|run| run.source) {
        return Ok((offsets, edges));
    }
    budget.reserve(size_of_val(edges.as_slice()) as u64)?;
    // Each state's runs, as a linked list; 0 ends it.
    let mut last: Vec<u32> = zeroed(states);
    let mut earlier: Vec<u32> = zeroed(count + 1);
    for (link, run) in (1..).zip(&runs[..count]) {
        earlier[link as usize] = std::mem::replace(&mut last[run.source as usize], link);
    }
    let mut grouped: Vec<Edge> = zeroed(edges.len());
    row_tasks(&offsets, &mut grouped).into_par_iter().for_each(|(first, offsets, mut free)| {
        for &(mut link) in &last[first as usize..][..offsets.len() - 1] {
            while link != 0 {
                let run = &edges[span(link as usize - 1)];
                free.split_off_mut(..run.len()).expect("the offsets count every run").copy_from_slice(run);
                link = earlier[link as usize];
            }
        }
    });
    Ok((offsets, grouped))
}
