//! The text of `.aut`, `.dot` and `.seq` files.

use std::io::Write;

use super::{FileError, Format};
use crate::{Edge, Lts};

pub(super) fn dot_header(initial: u32) -> String {
    format!("digraph lts {{\n  node [shape = circle];\n  {initial} [peripheries = 2];\n")
}

/// Prints transitions as lines of `.aut` or `.dot`.
pub(super) struct Lines {
    format: Format,
    /// Each label with the punctuation around it.
    labels: Vec<Box<[u8]>>,
}

impl Lines {
    pub(super) fn new(format: Format) -> Lines {
        Lines { format, labels: Vec::new() }
    }

    pub(super) fn label_count(&self) -> usize {
        self.labels.len()
    }

    pub(super) fn add_label(&mut self, text: &str) {
        let framed = match self.format {
            Format::Dot => format!(" [label = \"{}\"];\n", text.replace('\\', r"\\").replace('"', "\\\"")),
            _ => format!(", \"{text}\", "),
        };
        self.labels.push(framed.into_bytes().into());
    }

    pub(super) fn print(&self, source: u32, edges: impl Iterator<Item = Edge>, out: &mut Vec<u8>) {
        let source = Digits::of(source);
        for edge in edges {
            let label = &self.labels[edge.label as usize];
            if self.format == Format::Dot {
                out.extend_from_slice(b"  ");
                source.append_to(out);
                out.extend_from_slice(b" -> ");
                Digits::of(edge.target).append_to(out);
                out.extend_from_slice(label);
            } else {
                out.push(b'(');
                source.append_to(out);
                out.extend_from_slice(label);
                Digits::of(edge.target).append_to(out);
                out.extend_from_slice(b")\n");
            }
        }
    }
}

/// A number in decimal. `write!` would take most of the time of writing a file.
#[derive(Clone, Copy)]
struct Digits {
    bytes: [u8; 16],
    length: usize,
}

impl Digits {
    #[inline]
    fn of(number: u32) -> Digits {
        if number >= 100_000_000 {
            let mut bytes = [0; 16];
            write!(&mut bytes[..], "{number}").expect("32 bits make ten digits");
            return Digits { bytes, length: number.ilog10() as usize + 1 };
        }
        // Divides four digits, then two, then one, in all the lanes of a word at once.
        let quads = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
        let hundreds = ((quads * 10_486) >> 20) & 0x7f_0000_007f;
        let pairs = hundreds | (quads - 100 * hundreds) << 16;
        let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
        let digits = tens | (pairs - 10 * tens) << 8;
        let zeroes = (digits | 1 << 56).trailing_zeros() / 8;
        let text = (digits | 0x3030_3030_3030_3030) >> (8 * zeroes);
        Digits { bytes: u128::from(text).to_le_bytes(), length: 8 - zeroes as usize }
    }

    #[inline]
    fn append_to(self, out: &mut Vec<u8>) {
        let end = out.len() + self.length;
        out.extend_from_slice(&self.bytes);
        out.truncate(end);
    }
}

/// The traces of an LTS that branches only in its initial state and has no cycle.
pub(super) fn sequences(lts: &Lts, internal: &str) -> Result<String, FileError> {
    let refuse = |cause: String| FileError::invalid(format!("a .seq file holds only sequences, and {cause}"));
    let mut traces = Vec::new();
    for &(mut edge) in lts.outgoing(lts.initial) {
        let mut trace = String::new();
        for length in 1.. {
            let label = &lts.labels[edge.label as usize];
            trace.extend(["\"", if label.is_internal() { internal } else { label.text() }, "\"\n"]);
            match lts.outgoing(edge.target) {
                [] => break,
                _ if length > lts.state_count() || edge.target == lts.initial => {
                    return Err(refuse("this LTS has a cycle".into()));
                }
                [next] => edge = *next,
                _ => return Err(refuse(format!("this LTS branches in state {}", edge.target))),
            }
        }
        traces.push(trace);
    }
    Ok(traces.join("[]\n"))
}
