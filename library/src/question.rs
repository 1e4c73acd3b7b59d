//! Questions, the options that say how they are answered, and their answers.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use pahub_logic::Logic;
use pahub_proof::Proof;
use pahub_search::Summary;

use crate::evidence::Evidence;
use crate::outcome::{Omission, Size};
use crate::symbolic::Natural;

/// What `pahub check` can be asked. It holds if the model is free of what is named, or satisfies it.
///
/// ```
/// # use pahub_library as pahub;
/// use pahub::{Model, Question};
///
/// let text = "bit done; active proctype idle() { do :: skip od } active proctype work() { done = 1 }
///     ltl finishes { <> done }";
/// let model = Model::from_text(text, "promela")?;
/// assert!(model.ask(Question::Claim("finishes"))?.cycle_start.is_some());
/// assert!(model.ask_fairly(Question::Claim("finishes"))?.holds);
/// # Ok::<(), pahub::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Question<'a> {
    /// What `pahub check` asks by default: deadlocks, assertions, accepting states and the model's own claims.
    All,
    Deadlocks,
    /// Failed assertions, and the violated invariants of a [`System`](crate::System).
    Assertions,
    /// Deadlocks and failed assertions, in one search.
    Safety,
    Livelocks,
    AcceptanceCycles,
    NonProgressCycles,
    /// The model's own claim of this name.
    Claim(&'a str),
    Mcl(&'a str),
    /// A modal formula of mCRL2.
    Mcf(&'a str),
    Ltl(&'a str),
    Ctl(&'a str),
    /// The formula in a file, and its logic in case the extension names none. A file of the Model Checking Contest, which ends
    /// in `.xml`, has an answer for each of its properties.
    File(&'a Path, Option<Logic>),
    /// Whether some trace matches a SEQ pattern, as for `--find`. The text is the pattern, or the name of its file.
    Trace(&'a str),
    /// Whether a condition on the variables holds at first, and every step keeps it. If so, it also helps to prove the
    /// questions that are asked with it.
    Invariant(&'a str),
    /// Whether the places of a net can hold only so many tokens.
    Bounded,
}

impl<'a> Question<'a> {
    /// Whether the model satisfies a formula of this logic.
    pub fn formula(logic: Logic, text: &'a str) -> Question<'a> {
        match logic {
            Logic::Mcl => Question::Mcl(text),
            Logic::Mcf => Question::Mcf(text),
            Logic::Ltl => Question::Ltl(text),
            Logic::Ctl => Question::Ctl(text),
        }
    }
}

/// How one piece of work is done. Each heeds the fields that concern it. Write it with `..Options::default()`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// In LTL and in cycles, ignore the runs in which a process can always move and never does. A modal formula is refused.
    pub fair: bool,
    /// Search every interleaving: without partial-order reduction in a check, and without confluence in a reduction.
    pub all_interleavings: bool,
    /// Use partial-order reduction even on a small model, and where it gains little.
    pub always_reduces: bool,
    /// Give a shortest trace, even if that takes a search without reduction.
    pub shortest: bool,
    /// Keep only a summary of each state. That can find a violation, but cannot show that there is none.
    pub lossy: Option<Summary>,
    /// It picks the order and the hash functions of a search with summaries.
    pub seed: u64,
    /// The one method by which to check. Without one, a search that takes long is raced by the others.
    pub method: Option<Approach>,
    /// Reduce the model part by part first.
    pub compositional: bool,
    /// Check or reduce on decision diagrams, which hold state spaces that are far too large to list.
    pub symbolic: bool,
    /// Also give the evidence that costs more: a subgraph for a modal formula, a proof's script, and the steps of a
    /// comparison's trace.
    pub full_evidence: bool,
    /// When exploring, keep the source language's own notion of a state, and merge none that are equivalent.
    pub exact: bool,
    /// How far a search for deadlocks and failed assertions goes on after the first of them.
    pub failures: Failures,
    /// If a formula holds, find out whether that is only because a premise never occurs.
    pub vacuity: bool,
}

/// A method that a check can be told to use, as with `--method`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approach {
    Search,
    Symbolic,
    Proof,
    Compositional,
}

impl Approach {
    pub const ALL: &[Approach] =
        &[Approach::Search, Approach::Symbolic, Approach::Proof, Approach::Compositional];

    /// Its name in a command and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Approach::Search => "search",
            Approach::Symbolic => "symbolic",
            Approach::Proof => "proof",
            Approach::Compositional => "compositional",
        }
    }
}

impl Options {
    /// The method that they ask for, if any.
    pub(crate) fn approach(&self) -> Option<Approach> {
        self.method
            .or(self.compositional.then_some(Approach::Compositional))
            .or(self.symbolic.then_some(Approach::Symbolic))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Failures {
    /// It stops, and only that kind of failure has an answer.
    #[default]
    First,
    /// Deadlocks and assertions each get an answer, as in `pahub check`.
    EachKind,
    /// Each distinct failure gets an answer, as with `--all-errors`.
    All,
}

/// What an answer has taken. It differs from run to run, so it makes no two answers unequal.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Cost {
    pub time: Duration,
    /// The most bytes that the whole program had held by then, if the system tells.
    pub memory: Option<u64>,
}

impl PartialEq for Cost {
    fn eq(&self, _: &Cost) -> bool {
        true
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:.2} s", self.time.as_secs_f64())?;
        self.memory.iter().try_for_each(|bytes| write!(formatter, ", {} MiB", bytes.div_ceil(1 << 20)))
    }
}

/// What is known in the end. Work that has left something out can find a violation, but can never say [`Holds`](Self::Holds).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conclusion {
    Holds,
    Violated,
    Inconclusive(Omission),
}

impl Conclusion {
    pub(crate) fn of(holds: bool) -> Conclusion {
        if holds { Conclusion::Holds } else { Conclusion::Violated }
    }
}

/// How an answer was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// A search of every interleaving.
    Full,
    /// A search that left out interleavings which cannot change the conclusion.
    PartialOrder,
    /// A search that kept only a summary of each state.
    Lossy,
    /// A search of the model after it was reduced part by part.
    Compositional,
    /// Decision diagrams of all the reachable states.
    Symbolic,
    /// A random walk.
    Walk,
    /// An invariant that rules out a violation, or a run that a solver has found and the engine has replayed.
    Proof,
}

impl Method {
    pub fn approach(self) -> Approach {
        match self {
            Method::Full | Method::PartialOrder | Method::Lossy | Method::Walk => Approach::Search,
            Method::Compositional => Approach::Compositional,
            Method::Symbolic => Approach::Symbolic,
            Method::Proof => Approach::Proof,
        }
    }
}

/// The most tokens that some places hold together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Finite(u64),
    Infinite,
}

/// The answer to one question, or to one part of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// What was asked, such as `deadlock freedom` or `claim safe`.
    pub name: String,
    pub conclusion: Conclusion,
    pub evidence: Option<Evidence>,
    pub method: Method,
    pub proof: Option<Proof>,
    /// If the question was for a bound, which then [holds](Conclusion::Holds).
    pub bound: Option<Bound>,
    /// Lines that explain a verdict which no run shows, as for an invariant that is not inductive.
    pub remarks: Vec<String>,
    /// The states and transitions that the search met, if it counted them.
    pub size: Option<Size>,
    /// The number of all the reachable states, if decision diagrams have counted them.
    pub reachable: Option<Natural>,
    /// The most steps by which the search reached a state, if it knows.
    pub depth: Option<u64>,
    pub cost: Cost,
    /// Why a formula that holds says nothing, if [`Options::vacuity`] has found that out.
    pub vacuity: Option<String>,
    /// Whether the search came across an assertion that fails, whatever it was looking for.
    pub has_met_failed_assertion: bool,
}

impl Answer {
    pub fn holds(&self) -> bool {
        self.conclusion == Conclusion::Holds
    }

    pub fn is_violated(&self) -> bool {
        self.conclusion == Conclusion::Violated
    }

    /// What was left out, if the answer is inconclusive.
    pub fn omission(&self) -> Option<Omission> {
        if let Conclusion::Inconclusive(omission) = self.conclusion { Some(omission) } else { None }
    }

    /// The one that speaks for several: the first violation, or else the first inconclusive one, or else the last.
    pub fn decisive(answers: &[Answer]) -> Option<&Answer> {
        let first = |is_sought: fn(&Answer) -> bool| answers.iter().find(|answer| is_sought(answer));
        first(Answer::is_violated).or(first(|answer| !answer.holds())).or(answers.last())
    }
}
