//! A script as a program for the Bourne shell, with each statement on the line that it has in the script.
//!
//! Shell lines stand as they are. Any other statement is a call `SVL_STEP PHASE OFFSET NAME=VALUE...`, which names
//! it by its place and passes the variables that it reads. So none of its texts is ever read by the shell.
//! The call leaves its result in the file `$SVL_RESULT_FILE`.
//!
//! A block may run in a subshell, as a loop before a pipe does, and a failure then ends only that. So `SVL_AWAIT` comes
//! before the shell lines that lead to a statement of their block.

use std::collections::BTreeSet;

use pahub_source::{Diagnostic, Sources, Span};
use pahub_svl::ast::{Statement, StatementKind as Kind, Word};

use crate::statuses::{Scanner, UNLESS_AN_ANSWER, may_answer};
use crate::variables::{Piece, SETTINGS, pieces};

/// The variable in which a step gets the output of its shell line.
pub const OUTPUT: &str = "SVL_OUTPUT";

/// It is meant to run under `set -e`.
pub fn program(sources: &Sources, script: &[Statement]) -> Result<String, Diagnostic> {
    let mut writer = Writer {
        sources,
        text: String::new(),
        line: 1,
        scanner: Scanner::default(),
        opener: Span::default(),
    };
    writer.statements(script);
    match writer.scanner.document() {
        Some(end) => Err(Diagnostic::error(format!("no line `% {end}` ends this here-document"))
            .at(writer.opener, "it starts here")),
        None => Ok(writer.text + "\nexit 0\n"),
    }
}

fn opens_block(line: &str) -> bool {
    line.split_whitespace().next_back().is_some_and(|word| ["do", "{", "("].contains(&word))
        && !line.contains('#')
}

/// Whether these begin with shell lines, which lead to another statement before their block ends.
fn lead_to_a_statement(later: &[Statement]) -> bool {
    let mut depth = 0;
    for (at, statement) in later.iter().enumerate() {
        let Kind::Shell(line) = &statement.kind else { return at > 0 };
        let first = line.split([' ', '\t', ';', '|', '>', '<']).find(|word| !word.is_empty());
        depth -= i32::from(first.is_some_and(|word| ["done", "}", ")"].contains(&word)));
        if depth < 0 {
            return false;
        }
        depth += i32::from(opens_block(line));
    }
    false
}

pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "'\\''"))
}

fn argument(word: &Word) -> String {
    let piece = |piece| match piece {
        Piece::Text(text) => quoted(text),
        Piece::Variable(name) => format!("\"${{{name}-}}\""),
    };
    pieces(&word.ident().text.replace("\\\"", "\"")).into_iter().map(piece).collect()
}

struct Writer<'a> {
    sources: &'a Sources,
    text: String,
    line: u32,
    scanner: Scanner,
    /// The last shell line that was outside any here-document.
    opener: Span,
}

impl Writer<'_> {
    fn end_line(&mut self) {
        self.text.push('\n');
        self.line += 1;
    }

    fn step(&self, phase: &str, statement: &Statement, more: &[&str]) -> String {
        let span = statement.span;
        let source = span.file.map(|file| self.sources.text(file)).unwrap_or_default();
        let expected = statement.expected.iter().map(|word| &*word.ident().text);
        let read = expected.chain([&source[span.start as usize..span.end as usize]]).flat_map(pieces);
        let read = read.filter_map(|piece| if let Piece::Variable(name) = piece { Some(name) } else { None });
        let names: BTreeSet<&str> = read.chain(SETTINGS).chain(more.iter().copied()).collect();
        let values: String = names.iter().map(|name| format!(" \"{name}=${{{name}-}}\"")).collect();
        format!("SVL_STEP {phase} {}{values}; ", span.start)
    }

    fn statements(&mut self, statements: &[Statement]) {
        for (at, statement) in statements.iter().enumerate() {
            self.statement(statement, &statements[at + 1..]);
        }
    }

    fn statement(&mut self, statement: &Statement, later: &[Statement]) {
        let next = match later.first().map(|next| &next.kind) {
            Some(Kind::Shell(line)) => Some(line.as_str()),
            _ => None,
        };
        while self.sources.locate(statement.span).is_some_and(|place| place.line > self.line) {
            self.end_line();
        }
        let code = match &statement.kind {
            Kind::Shell(line) if statement.result.is_none() && statement.expected.is_none() => {
                if self.scanner.document().is_none() {
                    self.opener = statement.span;
                }
                self.text += &self.scanner.tolerant(line, next);
                if opens_block(line) && self.scanner.is_between_words() && lead_to_a_statement(later) {
                    self.text += " SVL_AWAIT";
                }
                return self.end_line();
            }
            Kind::Shell(line) => {
                self.text += &format!("{OUTPUT}=$( {line}");
                self.end_line();
                let tolerance = if may_answer(line) { UNLESS_AN_ANSWER } else { "" };
                format!("){tolerance}; {}", self.step("run", statement, &[OUTPUT]))
            }
            Kind::Assign(..) | Kind::Ask(..) => self.step("run", statement, &[]),
            Kind::Check(name, values) => {
                let values: Vec<String> = values.iter().map(argument).collect();
                format!("SVL_PROPERTY_{} {}; ", name.text, values.join(" "))
            }
            Kind::Property(property) => {
                let names: Vec<&str> = property.parameters.iter().map(|name| &*name.text).collect();
                if !names.is_empty() {
                    self.text += &format!("SVL_PROPERTY_{}() {{ ", property.name.text);
                    self.text.extend((1..).zip(&names).map(|(at, name)| format!("{name}=${{{at}}}; ")));
                }
                self.text += &self.step("begin", statement, &names);
                self.statements(&property.body);
                self.step("end", statement, &[]) + if names.is_empty() { "" } else { "}; " }
            }
        };
        self.text += &code;
        if let Some(variable) = &statement.result {
            self.text += &format!("{}=$(cat \"$SVL_RESULT_FILE\"); ", variable.text);
        }
        if lead_to_a_statement(later) {
            self.text += "SVL_AWAIT; ";
        }
    }
}
