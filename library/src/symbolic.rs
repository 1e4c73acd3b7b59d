//! Counts, describes and minimises a state space on decision diagrams. The fields are the keys of the commands' JSON.

use std::fmt;

use pahub_ir::{Process, Relabel};
use pahub_lts::{Equivalence, Lts};
use pahub_source::Diagnostic;
use pahub_symbolic::{Setback, Settings, UBig};
use serde::{Serialize, Serializer};

use crate::cluster::refuse_if;
use crate::generation::prepare;
use crate::input::Input;
use crate::narration::ModelSpace;
use crate::outcome::{Failure, Outcome};
use crate::question::Options;
use crate::session::Session;
use crate::slips;
use crate::subject::Subject;

/// A number of states or of transitions, however large. It prints in decimal. In JSON it is a number up to 2^53, which any
/// reader takes exactly, and a decimal string beyond.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Natural(pub(crate) UBig);

impl Natural {
    /// None if it does not fit.
    pub fn to_u64(&self) -> Option<u64> {
        u64::try_from(&self.0).ok()
    }
}

impl From<u64> for Natural {
    fn from(number: u64) -> Natural {
        Natural(number.into())
    }
}

impl fmt::Display for Natural {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Serialize for Natural {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.to_u64().filter(|&number| number <= 1 << f64::MANTISSA_DIGITS) {
            Some(number) => serializer.serialize_u64(number),
            None => serializer.collect_str(self),
        }
    }
}

/// The size of a state space, as `pahub explore --symbolic` counts it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Count {
    pub states: Natural,
    pub transitions: Natural,
    /// Whether an atomic run has infinitely many labels, so that all states were counted but not all transitions.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lacks_labels: bool,
}

impl From<pahub_symbolic::Count> for Count {
    fn from(count: pahub_symbolic::Count) -> Count {
        let pahub_symbolic::Count { states, transitions, lacks_labels } = count;
        Count { states: Natural(states), transitions: Natural(transitions), lacks_labels }
    }
}

/// What `pahub info --symbolic` tells of a model.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Info {
    #[serde(flatten)]
    pub count: Count,
    /// The number of the states without a transition.
    pub deadlocks: Natural,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub net: Option<NetInfo>,
}

/// The facts about a Petri net itself, in which no transition is hidden.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NetInfo {
    pub places: Vec<Bounds>,
    /// Whether the initial marking can be reached from every marking.
    pub reversible: bool,
    pub dead_transitions: Vec<String>,
    pub live_transitions: Vec<String>,
}

/// The fewest and the most tokens that a place holds, whatever their colours.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Bounds {
    pub name: String,
    pub least: Natural,
    pub most: Natural,
}

impl From<pahub_symbolic::NetFacts> for NetInfo {
    fn from(facts: pahub_symbolic::NetFacts) -> NetInfo {
        let natural = |tokens: i128| Natural(tokens.unsigned_abs().into());
        let bounds = |(name, least, most)| Bounds { name, least: natural(least), most: natural(most) };
        NetInfo {
            places: facts.bounds.into_iter().map(bounds).collect(),
            reversible: facts.is_reversible,
            dead_transitions: facts.dead_transitions,
            live_transitions: facts.live_transitions,
        }
    }
}

pub(crate) fn settings(budget: &pahub_base::Budget) -> Settings<'_> {
    Settings { budget, threads: rayon::current_num_threads(), max_bytes: None }
}

/// Diagrams need to know which parts of a state each step depends on, and only a model tells that.
pub(crate) fn space<'s>(session: &Session, subject: &'s Subject) -> Outcome<&'s ModelSpace> {
    refuse_if(session.membership.is_some(), "--symbolic")?;
    subject
        .engine()
        .ok_or_else(|| refusal("decision diagrams cannot treat a stored LTS, or a system in Rust".to_owned()))
}

pub(crate) fn refusal(message: String) -> Failure {
    Diagnostic::error(message).with_note("without `--symbolic`, the states are visited one by one").into()
}

/// Reports a run-time error with its trace.
pub(crate) fn failure(session: &Session, subject: &Subject, setback: Setback) -> Failure {
    match setback {
        Setback::Limit(limit) => limit.into(),
        Setback::Refused(message) => refusal(message),
        Setback::Fault(fault, trace) => subject.fault(session, None, &fault, trace),
    }
}

/// Does some work on the diagram of a subject.
fn on_diagrams<T>(
    session: &Session,
    subject: &Subject,
    work: impl FnOnce(&ModelSpace, &Settings) -> Result<T, Setback>,
) -> Outcome<T> {
    let result = work(space(session, subject)?, &settings(&session.budget));
    subject.note_leaks(session);
    result.map_err(|setback| failure(session, subject, setback))
}

#[doc(hidden)]
pub fn count(session: &Session, input: Input, options: &Options) -> Outcome<Count> {
    let subject = prepare(session, input, options.exact)?;
    slips::of_partners(session, &subject);
    let count = Count::from(on_diagrams(session, &subject, pahub_symbolic::count)?);
    if count.lacks_labels {
        slips::of_missing_labels(session);
    }
    session.judge_patterns().map(|()| count)
}

#[doc(hidden)]
pub fn info(session: &Session, input: Input, options: &Options) -> Outcome<Info> {
    let subject = prepare(session, input, options.exact)?;
    let space = space(session, &subject)?;
    let model = space.inner.model();
    let is_plain =
        space.relabelling.is_empty() && !matches!(model.init, Process::Relabel(Relabel::Hide(_), _));
    let facts = |subject, is_net| {
        on_diagrams(session, subject, |space, own| pahub_symbolic::facts(space, is_net, own))
    };
    let mut found = facts(&subject, model.has_places() && is_plain)?;
    if model.has_places() && !is_plain {
        let unhidden =
            Subject::new(session, Input::of_ir(crate::info::unhidden(model)), &Default::default())?;
        found.net = facts(&unhidden, true)?.net;
    }
    session.judge_patterns()?;
    Ok(Info {
        count: found.count.into(),
        deadlocks: Natural(found.deadlocks),
        net: found.net.map(NetInfo::from),
    })
}

/// A quotient that keeps an equivalence: that modulo branching bisimulation if this is enough, and else modulo strong.
pub(crate) fn quotient(session: &Session, subject: &Subject, equivalence: Equivalence) -> Outcome<Lts> {
    let is_branching =
        !matches!(equivalence, Equivalence::Strong | Equivalence::Trace | Equivalence::DivBranching);
    on_diagrams(session, subject, |space, settings| pahub_symbolic::quotient(space, is_branching, settings))
}
