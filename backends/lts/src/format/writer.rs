//! Writes LTS files, from a stored LTS or as a stream. A file appears whole or not at all.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

use pahub_base::Budget;
use pahub_ir::label::Label;
use rustc_hash::FxHashMap;

use super::aut::looks_internal;
use super::ordered::pipeline;
use super::sink::Sink;
use super::text::{Lines, dot_header, sequences};
use super::{FileError, Format, plts};
use crate::{Edge, INTERNAL, Lts, Transition};

#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    /// The text of the internal action; by default, that of its own label.
    pub internal: Option<String>,
}

/// What the user should know about a file that was written.
#[derive(Clone, Debug, Default)]
pub struct Written {
    /// Names the flag that is needed to read the file back as the same LTS, if one is.
    pub note: Option<String>,
}

/// The text in a file of each label that is on a transition, watched for what would not read back.
struct Alphabet {
    format: Format,
    internal: Option<String>,
    has_internal: bool,
    /// Whether `i` is written as it is and is visible, which a reader must be told unless `tau` occurs.
    has_plain_i: bool,
    /// The visible labels that a reader could take for the internal action.
    lookalikes: Vec<String>,
}

impl Alphabet {
    fn new(format: Format, options: &WriteOptions) -> Alphabet {
        Alphabet {
            format,
            internal: options.internal.clone(),
            has_internal: false,
            has_plain_i: false,
            lookalikes: Vec::new(),
        }
    }

    fn text<'a>(&'a mut self, label: &'a Label) -> Result<Cow<'a, str>, FileError> {
        let text = label.text();
        if label.is_internal() {
            self.has_internal = true;
            return Ok(Cow::from(&*self.internal.get_or_insert_with(|| text.to_owned())));
        }
        if text.contains('\n') {
            return Err(FileError::invalid(format!("the label {text:?} has a line break")));
        }
        if self.format == Format::Aut
            && text == "i"
            && self.internal.get_or_insert_with(|| "tau".into()) == "tau"
        {
            self.has_plain_i = true;
            return Ok(text.into());
        }
        if self.format == Format::Aut && looks_internal(text) {
            return Ok(format!("{text} ").into());
        }
        if matches!(text, "i" | "tau") || self.internal.as_deref() == Some(text) {
            self.lookalikes.push(text.to_owned());
        }
        Ok(text.into())
    }

    /// A zero before the initial state says that the internal action is `tau`. Other tools read the same number.
    fn aut_header(&self, initial: u32, transitions: u64, states: u64) -> String {
        let zero = if self.has_plain_i && !self.has_internal { "0" } else { "" };
        format!("des ({zero}{initial}, {transitions}, {states})")
    }

    fn verdict(&self) -> Result<Written, FileError> {
        let Some(internal) = self.internal.as_deref().filter(|_| self.has_internal) else {
            return Ok(Written::default());
        };
        if self.lookalikes.iter().any(|label| label == internal) {
            let other = if internal == "i" { "tau" } else { "i" };
            return Err(FileError::invalid(format!(
                "`{internal}` would be both a visible label and the internal action; \
                 name the latter otherwise, as with `--write-internal {other}`"
            )));
        }
        let needs_flag = self.format == Format::Aut && !matches!(internal, "i" | "tau");
        let note = || format!("to read this file back as the same LTS, give `--internal {internal}`");
        Ok(Written { note: needs_flag.then(note) })
    }
}

/// The room that a streamed `.aut` file keeps for its header, which is known only at the end.
const HEADER_ROOM: usize = 48;
const BUFFER_BYTES: usize = 1 << 18;

/// Writes an LTS whose initial state is 0 while it is being explored. Dropping it leaves no file.
pub struct Writer {
    format: Format,
    sink: Sink,
    alphabet: Alphabet,
    lines: Lines,
    /// For each of the caller's label ids that was used, its id in `lines`.
    line_ids: Vec<Option<u32>>,
    buffer: Vec<u8>,
    flushed: bool,
    /// The body of an `.aut` file that is bound for a stream, which cannot go back for the header.
    spool: Option<File>,
    pending: Pending,
    transitions: u64,
    /// It sums up the checksums of the blocks so far.
    checksums: crc32fast::Hasher,
}

/// Rows that wait to be written together: a block of `.plts`, or all of a `.seq` file.
#[derive(Default)]
struct Pending {
    first: u32,
    starts: Vec<u32>,
    edges: Vec<Edge>,
    labels: Vec<Label>,
    ids: FxHashMap<u32, u32>,
}

impl Pending {
    /// The rows up to `end`. Their targets keep the numbers of the whole LTS.
    fn take(&mut self, end: u32) -> (u32, Lts) {
        let Pending { first, mut starts, edges, labels, .. } =
            std::mem::replace(self, Pending { first: end, ..Pending::default() });
        starts.resize((end - first) as usize + 1, edges.len() as u32);
        (first, Lts::from_rows(0, labels, starts, edges))
    }
}

impl Writer {
    /// Begins a file, or standard output for `None`.
    pub fn create(path: Option<&Path>, format: Format, options: &WriteOptions) -> Result<Writer, FileError> {
        Ok(Writer::of(Sink::open(path)?, format, options))
    }

    fn of(sink: Sink, format: Format, options: &WriteOptions) -> Writer {
        Writer {
            format,
            sink,
            alphabet: Alphabet::new(format, options),
            lines: Lines::new(format),
            line_ids: Vec::new(),
            buffer: preamble(format, 0),
            flushed: false,
            spool: None,
            pending: Pending::default(),
            transitions: 0,
            checksums: crc32fast::Hasher::new(),
        }
    }

    /// Begins a part of a sharded `.plts` file, for the states from a number on. It gets the mode of the index.
    pub fn create_part(path: &Path, index: &Path, first: u32) -> Result<Writer, FileError> {
        let writer = Writer::of(Sink::open_like(path, index)?, Format::Plts, &WriteOptions::default());
        Ok(Writer { pending: Pending { first, ..Pending::default() }, ..writer })
    }

    /// Completes a part with the states before a number, and gives its checksum.
    pub fn finish_part(mut self, end: u32) -> Result<u32, FileError> {
        self.encode_pending(end)?;
        self.flush()?;
        self.sink.close()?;
        Ok(self.checksums.finalize())
    }

    /// Adds distinct transitions, whose sources never decrease. `labels` may grow from call to call.
    pub fn push(&mut self, transitions: &[Transition], labels: &[Label]) -> Result<(), FileError> {
        self.transitions += transitions.len() as u64;
        self.line_ids.resize(labels.len(), None);
        for row in transitions.chunk_by(|a, b| a.0 == b.0) {
            match self.format {
                Format::Aut | Format::Dot => self.print(row, labels)?,
                Format::Plts | Format::Seq => self.hold(row, labels)?,
            }
            if self.buffer.len() >= BUFFER_BYTES {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn print(&mut self, row: &[Transition], labels: &[Label]) -> Result<(), FileError> {
        for &(_, label, _) in row {
            if self.line_ids[label as usize].is_none() {
                self.line_ids[label as usize] = Some(self.lines.label_count() as u32);
                self.lines.add_label(&self.alphabet.text(&labels[label as usize])?);
            }
        }
        let edge =
            |&(_, label, target): &Transition| Some(Edge { label: self.line_ids[label as usize]?, target });
        self.lines.print(row[0].0, row.iter().filter_map(edge), &mut self.buffer);
        Ok(())
    }

    fn hold(&mut self, row: &[Transition], labels: &[Label]) -> Result<(), FileError> {
        let source = row[0].0;
        let begins_row = (source - self.pending.first) as usize >= self.pending.starts.len();
        if self.format == Format::Plts && begins_row && self.pending.edges.len() >= plts::BLOCK_TRANSITIONS {
            self.encode_pending(source)?;
        }
        let Pending { first, starts, edges, labels: used, ids } = &mut self.pending;
        starts.resize((source - *first) as usize + 1, edges.len() as u32);
        edges.extend(row.iter().map(|&(_, label, target)| {
            let label = *ids.entry(label).or_insert_with(|| {
                used.push(labels[label as usize].clone());
                used.len() as u32 - 1
            });
            Edge { label, target }
        }));
        Ok(())
    }

    fn encode_pending(&mut self, end: u32) -> io::Result<()> {
        let (first, rows) = self.pending.take(end);
        plts::write_block(&rows, rows.states(), first, &mut self.buffer)?;
        self.checksums.update(&self.buffer[self.buffer.len() - 4..]);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        if !std::mem::replace(&mut self.flushed, true) && self.format == Format::Aut {
            match &mut self.sink {
                Sink::Beside(file, _) => writeln!(file, "{:HEADER_ROOM$}", "")?,
                Sink::Stream(_) => self.spool = Some(tempfile::tempfile()?),
            }
        }
        match &mut self.spool {
            Some(spool) => spool.write_all(&self.buffer)?,
            None => self.sink.out().write_all(&self.buffer)?,
        }
        self.buffer.clear();
        Ok(())
    }

    /// Completes the file and puts it in place.
    pub fn finish(mut self, states: u32) -> Result<Written, FileError> {
        match self.format {
            Format::Aut => self.finish_aut(states)?,
            Format::Dot => self.buffer.extend_from_slice(b"}\n"),
            Format::Plts => {
                self.encode_pending(states)?;
                plts::write_end(0, states, &mut self.buffer);
            }
            Format::Seq => self.buffer = sequence_text(&self.pending.take(states).1, &mut self.alphabet)?,
        }
        let written = self.alphabet.verdict()?;
        self.sink.out().write_all(&self.buffer)?;
        self.sink.close()?;
        Ok(written)
    }

    fn finish_aut(&mut self, states: u32) -> io::Result<()> {
        let header = self.alphabet.aut_header(0, self.transitions, states.into());
        if let (Sink::Beside(file, _), true) = (&mut self.sink, self.flushed) {
            file.rewind()?;
            file.write_all(header.as_bytes())?;
            return file.seek(io::SeekFrom::End(0)).map(drop);
        }
        writeln!(self.sink.out(), "{header}")?;
        if let Some(spool) = &mut self.spool {
            spool.rewind()?;
            io::copy(spool, self.sink.out())?;
        }
        Ok(())
    }
}

fn preamble(format: Format, initial: u32) -> Vec<u8> {
    match format {
        Format::Dot => dot_header(initial).into_bytes(),
        Format::Plts => plts::preamble(),
        Format::Aut | Format::Seq => Vec::new(),
    }
}

fn sequence_text(lts: &Lts, alphabet: &mut Alphabet) -> Result<Vec<u8>, FileError> {
    Ok(sequences(lts, &alphabet.text(&lts.labels[INTERNAL as usize])?)?.into_bytes())
}

impl Lts {
    /// Writes a file, or standard output for `None`, on all threads.
    pub fn write(
        &self,
        path: Option<&Path>,
        format: Format,
        options: &WriteOptions,
        budget: &Budget,
    ) -> Result<Written, FileError> {
        budget.begin("writing");
        let mut sink = Sink::open(path)?;
        let mut head = preamble(format, self.initial);
        let mut tail = Vec::new();
        let mut written = Written::default();
        let mut lines = Lines::new(format);
        let mut alphabet = Alphabet::new(format, options);
        if matches!(format, Format::Aut | Format::Dot) {
            self.spell_labels(&mut alphabet, &mut lines)?;
            written = alphabet.verdict()?;
        }
        match format {
            Format::Aut => {
                writeln!(
                    head,
                    "{}",
                    alphabet.aut_header(self.initial, self.edges.len() as u64, self.state_count() as u64)
                )?;
            }
            Format::Dot => tail.extend_from_slice(b"}\n"),
            Format::Plts => plts::write_end(self.initial, self.state_count() as u32, &mut tail),
            Format::Seq => head = sequence_text(self, &mut alphabet)?,
        }
        sink.out().write_all(&head)?;
        if format != Format::Seq {
            self.write_rows(format, &lines, sink.out(), budget)?;
        }
        sink.out().write_all(&tail)?;
        sink.close()?;
        Ok(written)
    }

    fn spell_labels(&self, alphabet: &mut Alphabet, lines: &mut Lines) -> Result<(), FileError> {
        let mut used = vec![false; self.labels.len()];
        self.edges.iter().for_each(|edge| used[edge.label as usize] = true);
        if self.labels[1..].iter().any(|label| label.text() == "i") {
            alphabet.internal.get_or_insert_with(|| "tau".into());
        }
        for (label, used) in self.labels.iter().zip(used) {
            lines.add_label(&if used { alphabet.text(label)? } else { Cow::default() });
        }
        Ok(())
    }

    fn write_rows(
        &self,
        format: Format,
        lines: &Lines,
        out: &mut (dyn Write + Send),
        budget: &Budget,
    ) -> Result<(), FileError> {
        let size = if format == Format::Plts { plts::BLOCK_TRANSITIONS } else { BUFFER_BYTES / 16 };
        let mut next = 0;
        pipeline(
            |(states, _): &mut (std::ops::Range<u32>, Vec<u8>)| {
                let enough = self.offsets[next] as usize + size;
                let end = self
                    .offsets
                    .partition_point(|&offset| (offset as usize) < enough)
                    .min(self.state_count());
                *states = std::mem::replace(&mut next, end) as u32..end as u32;
                budget.advance("writing", self.offsets[states.start as usize] as usize, "transitions")?;
                Ok(states.start < states.end)
            },
            |(states, bytes)| {
                bytes.clear();
                if format == Format::Plts {
                    return Ok(plts::write_block(self, states.clone(), states.start, bytes)?);
                }
                states.for_each(|state| lines.print(state, self.outgoing(state).iter().copied(), bytes));
                Ok(())
            },
            |(_, bytes)| Ok(out.write_all(bytes)?),
        )
    }
}
