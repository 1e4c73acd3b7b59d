//! Model checkers for the modal mu-calculus and for LTL.
//!
//! - A [`Check`] is a property with the model whose tables it uses. It chooses its own method, and gives an [`Answer`].
//! - A *safety property* is one that a finite run can violate. It runs as a *monitor*: an automaton beside the search,
//!   so that no graph is kept and any driver will do.
//! - Any other property is checked on a *graph* whose states are made on demand. A modal formula is then a *game*
//!   between a *verifier* and a *refuter*, whose *positions* are operators with the values of their variables. An LTL
//!   formula is an automaton that accepts the bad [`Runs`]. Both search their product with the graph breadth first, and
//!   look for cycles each time it has grown by a constant factor. So they answer on an infinite graph whenever a finite
//!   part of it settles the question.
//! - A formula's [`Visibility`] says which labels it can tell from the internal one, and so what may be reduced.
//! - A formula is *vacuous* as far as its [`Patterns`] match no label, or a [`Premise`] of it never occurs.
//! - The [`Reason`] for a violation names the subformula that fails.
//!
//! ```
//! use pahub_check::{Check, Options, Verdict};
//! use pahub_ir::label::{Label, Spelling};
//! use pahub_logic::Logic;
//! use pahub_lts::Lts;
//!
//! // 0 --SEND--> 1 --SEND--> 2
//! let mut lts = Lts::from_chunks(0, 3, vec![Label::parse("SEND")], vec![vec![(0, 0, 1), (1, 0, 2)]]).unwrap();
//!
//! let mut sources = pahub_source::Sources::default();
//! let file = sources.add("formula", "[true* . SEND . SEND] false");
//! let model = pahub_ir::Model::new("", Spelling::Cadp);
//! let formula = pahub_logic_to_ir::translate(&mut sources, file, Logic::Mcl, &model, None, &mut Vec::new()).unwrap();
//!
//! let check = Check::of_property(formula.model, formula.property);
//! let answer = check.on_graph(&mut lts, &Options::default(), &Default::default());
//! assert_eq!(answer.verdict, Verdict::Violated);
//! assert_eq!(answer.evidence.unwrap().steps.len(), 2);
//! ```
//!
//! Internal to pahub: any release may change this interface.

mod answer;
mod branching;
mod corridor;
mod decision;
mod lookahead;
mod ltl;
mod method;
mod premises;
mod probes;
mod question;
mod reason;
mod sequences;
mod tables;
mod vacuity;
mod visibility;

pub use answer::{Answer, Method, Verdict};
pub use branching::{Witness, check_formula, game};
pub use decision::{Decision, Explanation, Failure};
pub use ltl::{Fairness, RunAutomaton, Runs, as_modal, check_runs};
pub use method::Options;
pub use premises::Premise;
pub use question::Check;
pub use reason::{Excerpt, Reason};
pub use vacuity::{Miss, Patterns};
pub use visibility::Visibility;
