//! Why there is no result.

use pahub_base::{Limit, Stop};
use pahub_data::Fault;
use pahub_search::Evidence;

use crate::diagrams::Halt;

#[derive(Clone, Debug)]
pub enum Setback {
    Limit(Limit),
    /// The model or the question cannot be treated on diagrams. The text names what is in the way.
    Refused(String),
    /// A run-time error of the model, with a trace to it unless that is too long.
    Fault(Box<Fault>, Option<Evidence>),
}

pub(crate) type Outcome<T = ()> = Result<T, Setback>;

impl Setback {
    pub(crate) fn refused(what: &str) -> Setback {
        Setback::Refused(format!("decision diagrams cannot treat {what}"))
    }
}

impl From<Halt> for Setback {
    /// Every other reason to abandon an attempt leaves another one in the race.
    fn from(halt: Halt) -> Setback {
        match halt {
            Halt::Limit(limit) => Setback::Limit(limit),
            Halt::Abandoned => Setback::refused("a model that starts ever more processes"),
        }
    }
}

impl From<Stop> for Setback {
    fn from(stop: Stop) -> Setback {
        match stop {
            Stop::Limit(limit) => Setback::Limit(limit),
            Stop::Fault { message, .. } => Setback::Refused(message),
        }
    }
}
