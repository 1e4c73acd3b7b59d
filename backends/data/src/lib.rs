//! Values, and the compiled evaluation of the IR's expressions.
//!
//! A [`Compiler`] turns expressions into [`Code`] over numbered slots and ends in a [`Program`], which threads
//! share. Each thread runs it on an [`Evaluator`] of its own.
//!
//! Internal to pahub: any release may change this interface.

mod clause;
mod code;
mod collections;
mod compile;
mod datum;
mod decision;
mod domain;
mod eval;
mod evaluator;
mod heap;
mod laws;
mod layout;
mod narrowing;
mod numbers;
mod pointwise;
mod portable;
mod solve;
mod unfold;
mod value;

pub use clause::{Clause, Operand, Unknown};
pub use code::{Code, Program};
pub use compile::{Compiler, Frame};
pub use decision::Matcher;
pub use domain::cardinality;
pub use evaluator::{Cause, Evaluated, Evaluator, Fault};
pub use heap::{Heap, Node, Tag};
pub use layout::Address;
pub use solve::{Effort, Flow, Goal, Problem};
pub use unfold::unfolded;
pub use value::{Name, Value};
