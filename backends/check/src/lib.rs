//! Model checkers for the modal mu-calculus and for LTL, on the fly.
//!
//! Both search the product of a [`pahub_lts::Graph`] and a property breadth first, and look for cycles each time
//! the product has grown by a constant factor. So they take linear time, and answer on an infinite graph whenever a
//! finite part of it settles the question.
//!
//! Internal to pahub: any release may change this interface.

mod branching;
mod evidence;
mod lookahead;
mod ltl;
mod old_monitor;
mod probes;
pub mod question;
mod sequences;
mod sight;
mod tables;
mod vacuity;

use pahub_base::{Limit, Stop};
use pahub_data::Fault;
use pahub_lts::Transition;

pub use branching::{Witness, carries_names, check_formula, observed_by};
pub use evidence::Evidence;
pub use ltl::{Fairness, Movers, Observed, Runs, Unobserved, check_runs};
pub use old_monitor::{Advance, Monitor, Safety, Scene};
pub use sight::Sight;
pub use vacuity::{Miss, Patterns};

#[derive(Clone, Debug)]
pub struct Verdict {
    pub holds: bool,
    pub evidence: Option<Evidence>,
    /// How many of the graph's states were met.
    pub states: u64,
}

/// Why there is no verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// A limit, or a run-time error of the model.
    Stop(Stop),
    /// A run-time error of the property, and a trace to the state where it matters if it needs one.
    Property(Box<Fault>, Vec<Transition>),
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Failure {
        Failure::Stop(stop)
    }
}

impl From<Limit> for Failure {
    fn from(limit: Limit) -> Failure {
        Failure::Stop(limit.into())
    }
}

impl From<Box<Fault>> for Failure {
    fn from(fault: Box<Fault>) -> Failure {
        Failure::Property(fault, Vec::new())
    }
}
