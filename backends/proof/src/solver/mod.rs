//! Solvers, which tell whether some conditions can all hold.

mod builtin;
mod external;
pub mod smtlib;

pub use builtin::Builtin;
pub use external::{External, Program};
use pahub_base::Budget;

use crate::setback::Done;
use crate::term::{Term, Terms, Valuation};

pub enum Reply {
    Satisfiable(Valuation),
    /// With some of the facts, which are enough to contradict the goal.
    Unsatisfiable(Vec<Term>),
    /// It has given up, run out of time, or died.
    Unknown,
}

pub trait Solver {
    /// Whether the variables have values, within their ranges, that satisfy all the facts and the goal. The facts are
    /// those that the next question is likely to have too.
    fn solve(&mut self, terms: &Terms, facts: &[Term], goal: Term, budget: &Budget) -> Done<Reply>;
}

#[cfg(test)]
mod tests;
