//! The answers of `check`, as text and as JSON.

use std::fmt::Write;
use std::path::Path;

use clap::ValueEnum;
use pahub_library::symbolic::Natural;
use pahub_library::{Answer, Approach, Bound, Conclusion, Coverage, Evidence, Method, Proof, Steps};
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
    method: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    bound: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<ProofJson<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    remarks: &'a [String],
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

#[derive(Serialize)]
struct ProofJson<'a> {
    technique: &'a str,
    solver: Option<&'a str>,
    invariant: &'a [String],
}

/// A longer invariant is cut off, and so is a longer lemma.
const MOST_LEMMAS: usize = 24;
const LONGEST_LEMMA: usize = 400;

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

fn method_words(answer: &Answer) -> String {
    match (answer.method.approach(), answer.method) {
        (_, Method::Walk) => "by a random walk".to_owned(),
        (Approach::Compositional, _) => "by the compositional method".to_owned(),
        (Approach::Symbolic, _) => "by decision diagrams".to_owned(),
        (approach, _) => format!("by {}", approach.name()),
    }
}

fn proof_text(Proof { technique, solver, invariant, .. }: &Proof) -> String {
    let solver = solver.as_ref().map_or("no solver".to_owned(), String::clone);
    let mut text = format!("proved by {technique}, with {solver}; in every reachable state:\n");
    for lemma in invariant.iter().take(MOST_LEMMAS) {
        let shown = &lemma[..lemma.floor_char_boundary(LONGEST_LEMMA)];
        _ = writeln!(text, "  {shown}{}", if shown.len() < lemma.len() { " …" } else { "" });
    }
    if invariant.len() > MOST_LEMMAS {
        _ = writeln!(text, "  and {} more, which `--json` lists", invariant.len() - MOST_LEMMAS);
    }
    text
}

fn summary(answer: &Answer) -> String {
    let figures = [
        answer.evidence.as_ref().and_then(Evidence::failed_assertion).map(|place| format!("at {place}")),
        states_of(answer)
            .map(|states| format!("{states} state{}", if states == 1.into() { "" } else { "s" })),
        answer.depth.map(|depth| format!("depth {depth}")),
        Some(answer.cost.to_string()),
    ];
    let figures =
        [Some(method_words(answer))].into_iter().filter(|_| answer.omission().is_none()).chain(figures);
    let figures: Vec<String> = figures.flatten().collect();
    let verdict = match answer.bound {
        Some(Bound::Finite(most)) => most.to_string(),
        Some(Bound::Infinite) => "unbounded".to_owned(),
        None => status_of(answer).word().to_owned(),
    };
    let mut text = format!("{}: {verdict}  ({})\n", answer.name, figures.join(", "));
    answer.remarks.iter().for_each(|line| _ = writeln!(text, "  {line}"));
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
        // Deadlock freedom and the assertions share one proof.
        for shared in self.answers.chunk_by(|left, right| left.proof == right.proof) {
            let Some(proof) = shared[0].proof.as_ref().filter(|proof| !proof.invariant.is_empty()) else {
                continue;
            };
            text.push('\n');
            if shared.len() < self.answers.len() {
                let names: Vec<&str> = shared.iter().map(|answer| answer.name.as_str()).collect();
                _ = writeln!(text, "-- {}", names.join(", "));
            }
            text += &proof_text(proof);
        }
        text
    }

    pub fn json(&self, status: Status) -> VerdictsJson<'_> {
        VerdictsJson { verdict: status.word(), checks: self.checks(), coverage: self.coverage }
    }

    /// At a limit, the checks that were decided keep their verdicts.
    pub fn checks_at_limit(&self) -> Option<serde_json::Value> {
        serde_json::to_value(self.checks()).ok()
    }

    fn checks(&self) -> Vec<CheckJson<'_>> {
        let checks = self.answers.iter().map(|answer| CheckJson {
            name: &answer.name,
            verdict: status_of(answer).word(),
            method: answer.method.approach().name(),
            bound: answer
                .bound
                .map(|bound| if let Bound::Finite(most) = bound { most.into() } else { "inf".into() }),
            proof: answer.proof.as_ref().map(|Proof { technique, solver, invariant, .. }| ProofJson {
                technique,
                solver: solver.as_deref(),
                invariant,
            }),
            remarks: &answer.remarks,
            reason: answer.omission().map(|omission| omission.to_string()),
            vacuous: answer.vacuity.as_deref(),
            states: states_of(answer),
            transitions: answer.size.map(|size| size.transitions),
            depth: answer.depth,
            seconds: answer.cost.time.as_millis() as f64 / 1000.0,
            memory: answer.cost.memory,
            evidence: answer.evidence.as_ref(),
        });
        checks.collect()
    }
}
