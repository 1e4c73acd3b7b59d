//! Proofs that need no search, and so work on infinite models.
//!
//! ```text
//! Fast(f) = tick . Fast(f + 1) + show(f) . Fast(f)      Slow(s) = tock . Slow(s + 1)
//! Lead(d) = (d < 3) -> tick . Lead(d + 1) + (d > 0) -> tock . Lead(d - 1)
//! ```
//!
//! | Term | Meaning | Above |
//! |---|---|---|
//! | [`System`] | A model as one linear process: integer variables, their initial values, and summands. | `f`, `s`, `d` |
//! | summand | One kind of transition of the whole model: inputs, a guard, a label, and updates. | if `d < 3`: `tick`, `f + 1`, `d + 1` |
//! | hazard | A condition that no reachable state may satisfy: a violation, a run-time error, or a value for which the variables have no room. | `f < s` |
//! | lemma | A condition that holds in every reachable state. | `d >= 0` |
//! | inductive | Said of lemmas that hold at first, and that every summand keeps if all of them held before it. | `d >= 0` and `f == s + d` |
//! | [`Proof`] | Inductive lemmas, the *invariant*, that contradict every hazard. | those two |
//!
//! A system has every step of its model up to the first hazard, and may have more. So a proof about it is one about the
//! model, and a run of it is only a suspicion until the engine has replayed it. What cannot be encoded in that way is refused
//! by name. A [`Prover`] looks for lemmas, first by techniques that are built in, and then with z3 or cvc5.
//!
//! Internal to pahub: any release may change this interface.

mod certificate;
mod confluence;
mod data;
mod encode;
mod expression;
mod horn;
mod invariants;
mod linear;
mod prover;
mod setback;
mod simulation;
mod solver;
mod stated;
mod system;
mod term;
mod unrolling;
mod value;
mod wording;

pub use certificate::Proof;
pub use encode::Goal;
pub use expression::Mistake;
pub use prover::{Aim, Effort, Finding, Prover};
pub use setback::Setback;
pub use solver::Program;
pub use stated::{Judgement, Stated};
pub use system::System;
