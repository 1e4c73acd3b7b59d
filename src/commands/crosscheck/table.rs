//! The answers of pahub and of a peer, side by side.

use std::fmt;

use serde::Serialize;

use super::tools::Reply;
use crate::console::{Console, Ending, Status};

pub struct Table {
    peer: &'static str,
    rows: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(untagged)]
enum Cell {
    Count(u64),
    Verdict(&'static str),
}

impl fmt::Display for Cell {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cell::Count(count) => count.fmt(formatter),
            Cell::Verdict(word) => word.fmt(formatter),
        }
    }
}

#[derive(Serialize)]
struct Row {
    question: String,
    pahub: Cell,
    peer: &'static str,
    /// The peer's answer, or else the reason why it has none.
    answer: Option<Cell>,
    reason: Option<String>,
}

#[derive(Serialize)]
struct TablesJson<'a> {
    verdict: &'static str,
    answers: Vec<&'a Row>,
}

impl Table {
    pub fn new(peer: &'static str) -> Table {
        Table { peer, rows: Vec::new() }
    }

    fn add(&mut self, question: &str, pahub: Cell, theirs: Reply<Cell>) {
        let answer = theirs.as_ref().ok().copied();
        self.rows.push(Row {
            question: question.to_owned(),
            pahub,
            peer: self.peer,
            answer,
            reason: theirs.err(),
        });
    }

    pub fn count(&mut self, question: &str, ours: u64, theirs: Reply<u64>) {
        self.add(question, Cell::Count(ours), theirs.map(Cell::Count));
    }

    pub fn verdict(&mut self, question: &str, ours: bool, theirs: Reply<bool>) {
        let word = |holds| Cell::Verdict(Status::of(holds).word());
        self.add(question, word(ours), theirs.map(word));
    }

    fn text(&self) -> String {
        let mut lines = vec![[String::new(), "pahub".to_owned(), self.peer.to_owned(), String::new()]];
        for row in &self.rows {
            let theirs = row.answer.map_or("no answer".to_owned(), |answer| answer.to_string());
            let remark =
                if row.differs() { "DIFFERENT".to_owned() } else { row.reason.clone().unwrap_or_default() };
            lines.push([row.question.clone(), row.pahub.to_string(), theirs, remark]);
        }
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
        let [first, second, third] = [0, 1, 2].map(width);
        let line = |[question, ours, theirs, remark]: &[String; 4]| {
            format!("{question:first$}  {ours:>second$}  {theirs:>third$}  {remark}").trim_end().to_owned()
                + "\n"
        };
        lines.iter().map(line).collect()
    }
}

impl Row {
    fn differs(&self) -> bool {
        self.answer.is_some_and(|theirs| theirs != self.pahub)
    }
}

/// They agree only if the peer has answered every question.
pub fn conclude(console: &Console, tables: &[Table]) -> Ending {
    let answers: Vec<&Row> = tables.iter().flat_map(|table| &table.rows).collect();
    let (verdict, last_line, status) = if answers.iter().any(|row| row.differs()) {
        ("different", "the answers differ", Status::Violation)
    } else if answers.iter().any(|row| row.answer.is_none()) {
        ("inconclusive", "inconclusive: the peer has not answered every question", Status::Inconclusive)
    } else {
        ("agree", "the answers agree", Status::Success)
    };
    let text: String = tables.iter().map(|table| table.text() + "\n").collect();
    console.answer(status, &format!("{text}{last_line}\n"), &TablesJson { verdict, answers })
}
