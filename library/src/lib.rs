//! The library below pahub's commands: it loads a model, and answers a typed question with a typed answer.
//!
//! It parses no arguments, prints no result and knows no exit status. The crate `pahub` re-exports a part of it as
//! its interface for Rust programs, and its commands call the rest, which any release may change.
//!
//! # Terms
//!
//! | Term | Meaning |
//! |---|---|
//! | [session](Session) | One piece of work, with its texts, its limits and the listener of its messages. A command is one session, and so is each call of a Rust program. |
//! | front end | How one language is parsed and translated, and how formulas are read against its models. |
//! | [input](Input) | A model as it was read: its IR with its symbols, an LTS, or a [`System`]; and the changes to its labels. |
//! | subject | An input that has been compiled, and is ready to be searched. |
//! | [question](Question), task | A *question* is what a user asks. A *task* is one of the searches that answer it. |
//! | [answer](Answer) | A conclusion, with its evidence, the method that reached it, and the size of the search. |
//! | [omission](Omission) | What the work had to leave out. An answer that has one is inconclusive. |
//! | [failure](Failure) | Why there is no result at all. |
//!
//! # One question, from text to answer
//!
//! ```
//! # use pahub_library as pahub;
//! use pahub::{Conclusion, Model, Options, Question};
//!
//! let model = Model::from_text("act coin, tea; init coin . tea . delta;", "mcrl2")?;
//! let answer = pahub::ask(&model, Question::Deadlocks, &Options::default())?;
//! assert_eq!(answer.conclusion, Conclusion::Violated);
//! assert_eq!(answer.evidence.unwrap().steps[1].label, "tea");
//! # Ok::<(), pahub::Error>(())
//! ```
//!
//! [`load`] has the front end of mCRL2 make an input of the text. [`checking::ask`] turns the question into one task,
//! compiles the input, and has a search look for a deadlock. The trace that it finds is then told in the model's words.
//! [`comparison`], [`Generation`], [`translation`], [`simulate`] and a script's [`Work`] take an input in the same way.

#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod api;
pub mod baseline;
pub mod checking;
mod cluster;
mod comments;
mod companions;
pub mod comparison;
mod confluence;
mod constants;
mod coverability;
pub mod coverage;
pub mod evidence;
mod explanation;
mod generation;
pub mod info;
mod input;
pub mod inventory;
mod languages;
pub mod load;
pub mod membership;
mod narration;
pub mod net_pages;
pub mod nets;
mod notation;
mod numbered;
mod outcome;
pub mod output;
mod parts;
mod patterns;
pub mod pictures;
mod question;
mod relabel;
mod renaming;
mod replay;
mod script;
mod session;
mod simulation;
mod slips;
mod spin;
mod subject;
pub mod sweep;
pub mod symbolic;
mod system;
mod trail;
pub mod translation;
mod view;
pub mod workbench;

pub use api::{Error, Model, Settings, Verdict, Warning, ask};
pub use comparison::Difference;
pub use coverage::{Coverage, Unreached};
pub use evidence::{Actor, Evidence, Shape, State, Step};
pub use generation::{Count, Generation};
pub use input::{Input, read_lts};
pub use languages::{FRONT_ENDS, Formula, Language, Reading, logic_of};
pub use membership::{Connection, Membership};
pub use outcome::{Failure, Omission, Outcome, Size};
pub use output::Destination;
pub use pahub_base::Limit;
pub use pahub_ir::label::Spelling;
pub use pahub_logic::Logic;
pub use pahub_lts::{Equivalence, Mode, Preorder, Relation};
pub use pahub_mobile::Bisimilarity;
pub use pahub_proof::Proof;
pub use pahub_search::Summary;
pub use question::{Answer, Approach, Bound, Conclusion, Cost, Failures, Method, Options, Question};
pub use relabel::Relabel;
pub use script::{Work, invalid_interface};
pub use session::{Limits, Listener, Session, is_standard};
pub use simulation::{Simulation, simulate};
pub use system::System;
pub use trail::Steps;
pub use translation::{Style, TARGETS, Target, Translation};
