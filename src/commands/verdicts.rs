//! The answers of `check`, as text and as JSON.

use std::fmt::Write;
use std::path::Path;

use clap::ValueEnum;
use pahub_library::symbolic::Natural;
use pahub_library::{Answer, Conclusion, Coverage, Evidence, Steps};
use serde::Serialize;

use crate::console::Status;

/// The values of `--steps`.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Shown {
    /// Every step, in full
    All,
    /// The steps that are not internal
    Visible,
    /// Only what the model prints
    Printf,
}

impl Shown {
    pub fn or_relevant(shown: Option<Shown>) -> Steps {
        shown.map_or(Steps::Relevant, Steps::from)
    }
}

impl From<Shown> for Steps {
    fn from(shown: Shown) -> Steps {
        match shown {
            Shown::All => Steps::All,
            Shown::Visible => Steps::Visible,
            Shown::Printf => Steps::Printf,
        }
    }
}

pub struct Verdicts<'a> {
    pub answers: &'a [Answer],
    pub coverage: Option<&'a Coverage>,
    pub steps: Steps,
}

#[derive(Serialize)]
pub struct VerdictsJson<'a> {
    verdict: &'static str,
    checks: Vec<CheckJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<&'a Coverage>,
}

#[derive(Serialize)]
struct CheckJson<'a> {
    name: &'a str,
    verdict: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vacuous: Option<&'a str>,
    states: Option<Natural>,
    transitions: Option<u64>,
    depth: Option<u64>,
    seconds: f64,
    memory: Option<u64>,
    evidence: Option<&'a Evidence>,
}

pub fn status_of(answer: &Answer) -> Status {
    match answer.conclusion {
        Conclusion::Holds => Status::Success,
        Conclusion::Violated => Status::Violation,
        Conclusion::Inconclusive(_) => Status::Inconclusive,
    }
}

fn states_of(answer: &Answer) -> Option<Natural> {
    answer.size.map(|size| size.states.into()).or_else(|| answer.reachable.clone())
}

fn summary(answer: &Answer) -> String {
    let figures = [
        answer.evidence.as_ref().and_then(Evidence::failed_assertion).map(|place| format!("at {place}")),
        states_of(answer)
            .map(|states| format!("{states} state{}", if states == 1.into() { "" } else { "s" })),
        answer.depth.map(|depth| format!("depth {depth}")),
        Some(answer.cost.to_string()),
    ];
    let figures: Vec<String> = figures.into_iter().flatten().collect();
    let mut text = format!("{}: {}  ({})\n", answer.name, status_of(answer).word(), figures.join(", "));
    answer.omission().inspect(|omission| _ = writeln!(text, "  {omission}"));
    answer.vacuity.iter().for_each(|cause| _ = writeln!(text, "  but vacuously: {cause}"));
    text
}

fn unreached(coverage: &Coverage) -> String {
    let Coverage { total, unreached, .. } = coverage;
    let mut text = format!("coverage: {} of {total} happen\n", total - unreached.len());
    for own in unreached {
        let file = Path::new(&own.file).file_name().unwrap_or_default().display();
        let name =
            if own.text.is_empty() { "an internal step".to_owned() } else { format!("`{}`", own.text) };
        _ = writeln!(text, "  {file}:{}:{}: {name} {}", own.line, own.column, own.cause);
    }
    text
}

impl Verdicts<'_> {
    /// One line for each check comes first. Violations come before witnesses.
    pub fn text(&self) -> String {
        let mut text: String = self.answers.iter().map(summary).collect();
        text.extend(self.coverage.map(unreached));
        let mut told: Vec<_> =
            self.answers.iter().filter_map(|answer| Some((answer, answer.evidence.as_ref()?))).collect();
        told.retain(|(answer, evidence)| answer.is_violated() || !evidence.steps.is_empty());
        told.sort_by_key(|(answer, _)| !answer.is_violated());
        for (answer, evidence) in &told {
            text.push('\n');
            if told.len() > 1 || !std::ptr::eq(*answer, &self.answers[0]) {
                _ = writeln!(text, "-- {}", answer.name);
            }
            text += &evidence.text(self.steps);
        }
        text
    }

    pub fn json(&self, status: Status) -> VerdictsJson<'_> {
        let checks = self.answers.iter().map(|answer| CheckJson {
            name: &answer.name,
            verdict: status_of(answer).word(),
            reason: answer.omission().map(|omission| omission.to_string()),
            vacuous: answer.vacuity.as_deref(),
            states: states_of(answer),
            transitions: answer.size.map(|size| size.transitions),
            depth: answer.depth,
            seconds: answer.cost.time.as_millis() as f64 / 1000.0,
            memory: answer.cost.memory,
            evidence: answer.evidence.as_ref(),
        });
        VerdictsJson { verdict: status.word(), checks: checks.collect(), coverage: self.coverage }
    }
}
