//! What a check answers. It can say "holds" only if nothing was left out.

use pahub_base::{Limit, Stop};
use pahub_data::Fault;
use pahub_ir::Pos;
use pahub_search::{Attempt, Event, Evidence, Figures, Omission, Outcome, Report};

use crate::reason::Reason;

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Holds,
    Violated,
    Unknown(Omission),
    /// A run-time error of the model. The evidence leads to it.
    ModelFault(Box<Fault>),
    /// A run-time error of the property. The evidence leads to it, if it depends on a state.
    PropertyFault(Box<Fault>),
    /// No monitor can follow the property, and the driver keeps no graph.
    NeedsGraph,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Monitor,
    Graph,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub verdict: Verdict,
    pub evidence: Option<Evidence>,
    /// Why it is violated.
    pub reason: Option<Reason>,
    pub figures: Figures,
    pub method: Method,
    /// Whether every state is known to have been expanded, so that the space has no labels but those made so far.
    pub has_seen_all: bool,
}

impl Answer {
    pub fn new(verdict: Verdict, evidence: Option<Evidence>, method: Method) -> Answer {
        Answer { verdict, evidence, reason: None, figures: Figures::default(), method, has_seen_all: false }
    }

    /// The answer of a check on a graph that has stopped, but not at a run-time error of the model.
    pub(crate) fn of_stop(stop: Stop) -> Answer {
        let verdict = match stop {
            Stop::Limit(limit) => Verdict::Unknown(Omission::Limit(limit)),
            Stop::Fault { message, .. } => Verdict::PropertyFault(Fault::error(message, Pos::default())),
        };
        Answer::new(verdict, None, Method::Graph)
    }

    /// `seeks_witness` tells whether a run that settles the property shows that it holds.
    pub(crate) fn of_report(
        Report { outcome, figures }: Report,
        seeks_witness: bool,
        method: Method,
    ) -> Answer {
        let settled =
            |is_found: bool| if is_found == seeks_witness { Verdict::Holds } else { Verdict::Violated };
        let (verdict, evidence) = match outcome {
            Outcome::Exhausted => (settled(false), None),
            Outcome::Incomplete(Omission::Labels) => (Verdict::Unknown(Omission::Limit(Limit::Labels)), None),
            Outcome::Incomplete(omission) => (Verdict::Unknown(omission), None),
            Outcome::Found(Event::Settled, trace) => (settled(true), Some(trace)),
            Outcome::Found(Event::ModelFault(fault), trace) => (Verdict::ModelFault(fault), Some(trace)),
            Outcome::Found(Event::PropertyFault(fault), trace) => {
                (Verdict::PropertyFault(fault), Some(trace))
            }
            Outcome::Found(..) => (Verdict::NeedsGraph, None),
        };
        Answer { figures, ..Answer::new(verdict, evidence, method) }
    }
}

impl Attempt for Answer {
    fn figures(&self) -> &Figures {
        &self.figures
    }

    fn has_evidence(&self) -> Option<bool> {
        matches!(self.verdict, Verdict::Holds | Verdict::Violated).then_some(self.evidence.is_some())
    }
}
