//! The answers of pahub and of a peer, side by side.

use serde_json::{Value, json};

use super::tools::Answer;
use crate::session::{Failure, Outcome, Session, Verdict};

pub struct Table {
    peer: &'static str,
    rows: Vec<Row>,
}

struct Row {
    question: String,
    ours: Value,
    theirs: Answer<Value>,
}

impl Table {
    pub fn new(peer: &'static str) -> Table {
        Table { peer, rows: Vec::new() }
    }

    pub fn count(&mut self, question: &str, ours: u64, theirs: Answer<u64>) {
        self.rows.push(Row {
            question: question.to_owned(),
            ours: ours.into(),
            theirs: theirs.map(Value::from),
        });
    }

    pub fn verdict(&mut self, question: &str, ours: bool, theirs: Answer<bool>) {
        let word = |holds| Value::from(if holds { "holds" } else { "violated" });
        self.rows.push(Row { question: question.to_owned(), ours: word(ours), theirs: theirs.map(word) });
    }

    fn text(&self) -> String {
        let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mut lines = vec![[String::new(), "pahub".to_owned(), self.peer.to_owned(), String::new()]];
        for row in &self.rows {
            let (theirs, remark) = match &row.theirs {
                Ok(theirs) => {
                    (shown(theirs), if row.differs() { "DIFFERENT".to_owned() } else { String::new() })
                }
                Err(reason) => ("no answer".to_owned(), reason.clone()),
            };
            lines.push([row.question.clone(), shown(&row.ours), theirs, remark]);
        }
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
        let [first, second, third] = [0, 1, 2].map(width);
        let line = |[question, ours, theirs, remark]: &[String; 4]| {
            format!("{question:first$}  {ours:>second$}  {theirs:>third$}  {remark}").trim_end().to_owned()
                + "\n"
        };
        lines.iter().map(line).collect()
    }

    fn json(&self) -> impl Iterator<Item = Value> {
        self.rows.iter().map(|row| {
            json!({
                "question": row.question, "pahub": row.ours, "peer": self.peer,
                "answer": row.theirs.as_ref().ok(), "reason": row.theirs.as_ref().err(),
            })
        })
    }
}

impl Row {
    fn differs(&self) -> bool {
        self.theirs.as_ref().is_ok_and(|theirs| *theirs != self.ours)
    }
}

/// They agree only if the peer has answered every question.
pub fn conclude(session: &Session, tables: &[Table]) -> Outcome {
    let rows = || tables.iter().flat_map(|table| &table.rows);
    let (verdict, last_line, outcome) = if rows().any(Row::differs) {
        ("different", "the answers differ", Ok(Verdict::Violated))
    } else if rows().any(|row| row.theirs.is_err()) {
        ("inconclusive", "inconclusive: the peer has not answered every question", Err(Failure::Exit(3)))
    } else {
        ("agree", "the answers agree", Ok(Verdict::Holds))
    };
    let text: String = tables.iter().map(|table| table.text() + "\n").collect();
    let answers: Vec<Value> = tables.iter().flat_map(Table::json).collect();
    session.answer(&format!("{text}{last_line}\n"), json!({ "verdict": verdict, "answers": answers }))?;
    outcome
}
