//! A translation hub and model checker for concurrent systems.
//!
//! A [`Model`] comes from a file or a text in any language that the `pahub` command reads, or from a [`System`]
//! written in Rust. [`Settings`] say how it is read and what limits hold, and a [`Question`] gets a [`Verdict`].
//!
//! ```
//! use pahub::Model;
//!
//! let machine = Model::from_text("act coin, brew, tea; proc M = coin . brew . tea . M; init M;", "mcrl2")?;
//! assert_eq!(machine.explore()?.states, 3);
//! assert!(machine.check_safety()?.holds);
//!
//! let verdict = machine.check("mcl", "[ true* . tea ] false")?;
//! assert!(!verdict.holds);
//! assert_eq!(verdict.evidence, ["coin", "brew", "tea"]);
//!
//! let in_lnt = Model::from_text(&machine.translate("lnt")?, "lnt")?;
//! assert_eq!(in_lnt.reduce("strong")?.explore()?.transitions, 3);
//!
//! let service = Model::from_text("act coin, tea; proc S = coin . tea . S; init S;", "mcrl2")?;
//! assert!(machine.hide(&["brew"])?.equivalent(&service, "branching")?);
//!
//! let error = Model::from_text("init tea;", "mcrl2").unwrap_err();
//! assert!(error.to_string().contains("model:1:6"));
//! # Ok::<(), pahub::Error>(())
//! ```

mod cluster;
mod commands;
mod comparison;
mod compose;
mod evidence;
mod language;
mod leftovers;
mod library;
mod load;
mod net_report;
mod output;
mod pictures;
mod property;
mod replay;
mod safety;
mod session;
mod signals;
mod simulation;
mod slips;
mod translation;
mod unmatched;
mod watch;

#[doc(hidden)]
pub use commands::main as run_command;
pub use library::{Difference, Error, Model, Question, Settings, Size, Step, System, Verdict, Warning};
