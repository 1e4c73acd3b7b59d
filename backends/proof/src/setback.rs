//! Why a method stops without an answer.

use pahub_base::{Limit, Stop};
use pahub_ir::Pos;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setback {
    /// A construct that has no exact or safe encoding. Its name completes "a proof cannot treat ..".
    Refused {
        construct: String,
        pos: Pos,
    },
    Limit(Limit),
}

pub(crate) type Done<T = ()> = Result<T, Setback>;

impl Setback {
    pub(crate) fn refused(construct: impl Into<String>, pos: Pos) -> Setback {
        Setback::Refused { construct: construct.into(), pos }
    }
}

impl From<Stop> for Setback {
    fn from(stop: Stop) -> Setback {
        match stop {
            Stop::Limit(limit) => Setback::Limit(limit),
            Stop::Fault { .. } => unreachable!("a budget has no faults"),
        }
    }
}
