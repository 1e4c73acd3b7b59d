//! What a checker on diagrams comes to, before the engine has seen it.

use pahub_data::Fault;
use pahub_search::Shape;

use super::walks::Walk;
use crate::diagrams::Set;

pub(super) struct Trail {
    pub walk: Walk,
    pub shape: Shape,
}

/// A run-time error in the evaluation of a property.
#[derive(Clone)]
pub(super) struct Error {
    pub fault: Box<Fault>,
    pub states: Set,
    /// Whether it is in an expression over the variables of the model.
    pub is_of_model: bool,
}

/// A violation does not depend on any run-time error. A property that holds may, if the error is the model's own.
pub(super) enum Judgement {
    Holds(Option<Trail>),
    Violated(Option<Trail>),
    Error(Error),
}
