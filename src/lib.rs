//! A translation hub and model checker for concurrent systems.
//!
//! A [`Model`] comes from a file or a text in any language that the `pahub` command reads, or from a [`System`]
//! written in Rust. [`Settings`] say how it is read and what limits hold. [`ask`] puts a [`Question`] to it under some
//! [`Options`], and gives an [`Answer`]: a [`Conclusion`] with its [`Evidence`]. The commands run on the same code, so they
//! give the same answers.
//!
//! ```
//! use pahub::{Conclusion, Limit, Model, Omission, Options, Question, Settings};
//!
//! let text = "byte n; active proctype up() { do :: n < 200 -> n++ od }";
//! let model = Model::from_text(text, "promela")?;
//! let answer = pahub::ask(&model, Question::Ltl("[] (n < 100)"), &Options::default())?;
//! assert_eq!(answer.conclusion, Conclusion::Violated);
//! assert_eq!(answer.evidence.unwrap().states.last().unwrap().shared[0], ("n".into(), "100".into()));
//!
//! let limited = model.with_settings(Settings::default().max_states(50));
//! let answer = pahub::ask(&limited, Question::Deadlocks, &Options::default())?;
//! assert_eq!(answer.conclusion, Conclusion::Inconclusive(Omission::Limit(Limit::States)));
//! # Ok::<(), pahub::Error>(())
//! ```
//!
//! The usual calls have short forms, which take names as the commands spell them and treat a limit as an error.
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

mod commands;
mod console;
mod junit;
mod leftovers;
mod os;
mod signals;
mod watch;

#[doc(hidden)]
pub use commands::main as run_command;
pub use pahub_library::{
    Actor, Answer, Approach, Bisimilarity, Bound, Conclusion, Cost, Count, Coverage, Difference, Equivalence,
    Error, Evidence, Failures, Language, Limit, Logic, Method, Mode, Model, Omission, Options, Preorder,
    Proof, Question, Relabel, Relation, Settings, Shape, Size, Spelling, State, Step, Steps, Style, Summary,
    System, Target, Unreached, Verdict, Warning, ask, info, symbolic,
};
