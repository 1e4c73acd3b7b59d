//! A script as a program for the Bourne shell, with each statement on the line that it has in the script.
//!
//! Shell lines stand as they are. Any other statement is a call `SVL_STEP PHASE OFFSET NAME=VALUE...`, which names
//! it by its place and passes the variables that it reads. So none of its texts is ever read by the shell.
//! The call leaves its result in the file `$SVL_RESULT_FILE`.

use std::collections::BTreeSet;

use pahub_source::Sources;
use pahub_svl::ast::{Statement, StatementKind as Kind, Word};

use crate::statuses::{Scanner, UNLESS_AN_ANSWER, may_answer};
use crate::variables::{Piece, SETTINGS, pieces};

/// The variable in which a step gets the output of its shell line.
pub const OUTPUT: &str = "SVL_OUTPUT";

/// It is meant to run under `set -e`.
pub fn program(sources: &Sources, script: &[Statement]) -> String {
    let mut writer = Writer { sources, text: String::new(), line: 1, scanner: Scanner::default() };
    writer.statements(script);
    writer.text + "\nexit 0\n"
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
            let next = match statements.get(at + 1).map(|next| &next.kind) {
                Some(Kind::Shell(line)) => Some(line.as_str()),
                _ => None,
            };
            self.statement(statement, next);
        }
    }

    /// `next` is the shell line after it, if there is one.
    fn statement(&mut self, statement: &Statement, next: Option<&str>) {
        while self.sources.locate(statement.span).is_some_and(|place| place.line > self.line) {
            self.end_line();
        }
        let code = match &statement.kind {
            Kind::Shell(line) if statement.result.is_none() && statement.expected.is_none() => {
                self.text += &self.scanner.tolerant(line, next);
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
    }
}
