//! What the library gives back.

use std::fmt;

use crate::evidence::Shape;
use crate::property::Report;
use crate::session::{Outcome, Session};

/// What [`Model::explore`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Size {
    pub states: u64,
    pub transitions: u64,
}

/// The answer to a check.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    pub holds: bool,
    /// The labels of the trace, lasso or subgraph that shows it.
    pub evidence: Vec<String>,
    /// The evidence as `pahub check` prints it.
    pub explanation: String,
    /// One for each label of the evidence.
    pub steps: Vec<Step>,
    /// If the evidence is a lasso: the position of the first step of its cycle.
    pub cycle_start: Option<usize>,
}

/// One transition of some evidence. Its states are numbered from 0, which is the initial one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    pub source: u32,
    pub label: String,
    pub target: u32,
    /// The names of the processes that take part.
    pub processes: Vec<String>,
    /// The shared variables that change, each with its new value.
    pub changes: Vec<(String, String)>,
}

/// What tells two models apart.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// Whether it is the first of the two that has the trace, and satisfies the formula.
    pub is_of_first: bool,
    /// A shortest trace that only one side has, if there is one.
    pub trace: Option<Vec<String>>,
    /// A formula in MCL that holds on one side only, if one was found within the limits.
    pub formula: Option<String>,
}

/// Something in a model or a question that is allowed, but is likely to be a slip.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    pub message: String,
    /// The file and the line that it is about.
    pub place: Option<(String, u32)>,
}

/// Bad input, a run-time error of the model, or a limit. It prints as the command's message.
#[derive(Clone, Debug)]
pub struct Error {
    message: String,
    is_inconclusive: bool,
}

impl Error {
    /// Whether a limit was reached.
    pub fn is_inconclusive(&self) -> bool {
        self.is_inconclusive
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

pub(super) fn finish<T>(session: &Session, outcome: Outcome<T>) -> Result<T, Error> {
    outcome.map_err(|failure| {
        let is_inconclusive = session.exit_status(Err(failure)) == 3;
        Error { message: session.transcript().trim_end().to_owned(), is_inconclusive }
    })
}

impl Verdict {
    pub(super) fn of(report: &Report) -> Verdict {
        let story = report.story.as_ref();
        let steps = story.iter().flat_map(|story| &story.steps).map(|step| Step {
            source: step.source,
            label: step.label.to_string(),
            target: step.target,
            processes: step.details.actors.iter().map(|actor| actor.process.clone()).collect(),
            changes: step.details.changes.clone(),
        });
        let steps: Vec<Step> = steps.collect();
        Verdict {
            holds: report.holds,
            evidence: steps.iter().map(|step| step.label.clone()).collect(),
            explanation: story.map(|story| story.text()).unwrap_or_default(),
            steps,
            cycle_start: story
                .and_then(|story| if let Shape::Lasso(start) = story.shape { Some(start) } else { None }),
        }
    }
}

impl Difference {
    pub(super) fn of(difference: &pahub_lts::Difference) -> Difference {
        let (side, formula) = difference.formula().unzip();
        let trace = match difference {
            pahub_lts::Difference::Trace { labels, .. } => {
                Some(labels.iter().map(ToString::to_string).collect())
            }
            _ => None,
        };
        Difference {
            is_of_first: side != Some(pahub_lts::Side::Right),
            trace,
            formula: formula.map(|it| it.to_string()),
        }
    }
}
