//! List decision diagrams (Blom and van de Pol, "Symbolic reachability for process algebras with recursive data types", 2008).
//!
//! A [`Set`] holds vectors of numbers. Each position of a vector is a *level*, counted from 0 at the top. A *node* lists the
//! values that its level can have, each with the node of what may follow. No level is skipped and no bound is declared. The
//! lists lie in one array, and equal nodes are one.
//!
//! A [`Pattern`] holds *paths*, each of which tests and changes some levels and leaves the others alone. It serves as a
//! transition relation, as a condition, and as a set of questions.

mod answers;
mod cache;
mod counting;
mod forest;
mod frames;
mod patterns;
mod saturation;
mod schedule;
mod sets;
mod sums;

pub(crate) use counting::{Table, Weights};
pub(crate) use forest::{Fallible, Forest, Halt, Node, Referee, Set};
pub(crate) use patterns::{Effect, MOVERS, NOTES, Path, Pattern, Patterns, Test, Touch};
pub(crate) use saturation::Teacher;
pub(crate) use schedule::Schedule;
pub(crate) use sums::Sum;
