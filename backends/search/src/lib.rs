//! The search of a state space.
//!
//! - A *state* is a vector of small numbers. Each position is a *slot*, and each number a *code*.
//! - A *step* leaves a state. It has a label, and *writes* new codes into some slots. Steps with the same label and
//!   the same target are one *transition*.
//! - A [`Space`] is an initial state and a way to find steps. Each thread gets a *stepper* of its own from it, a
//!   [`NextState`]. An `Engine` is a space, and so is the counter below.
//! - A *wrapper* makes a space of another: [`Relabelled`] hides, cuts and renames, [`Reduced`] leaves out
//!   interleavings, and [`Product`] runs a [`Monitor`] beside it, as in `Product::new(Reduced::new(..), ..)`.
//! - The [`Expander`] packs the targets of a state's steps into bits, and raises the [`Event`]s that end a search,
//!   such as a deadlock.
//! - A [`Driver`] decides in which order states are expanded and where they are kept: [`Local`] on the [`Threads`] of
//!   this process, [`Lossy`] in a table of hash bits, and `pahub_distributed::Worker` in a cluster.
//! - [`Local`] pauses now and then for walks, to look for a cycle that the monitor [accepts](Colour), and to solve a game.
//! - The [`Strategy`] decides which searches to run, so that reduction saves time and a trail is still a shortest one.
//! - A [`Report`] is all that a search has to say. It is [`Outcome::Exhausted`] only if nothing was left out.
//! - A [`ModelGraph`] makes states on demand and keeps them, for algorithms that choose their own order.
//!
//! ```
//! use pahub_base::Budget;
//! use pahub_ir::label::{Label, Spelling};
//! use pahub_search::*;
//!
//! /// It ticks from 0 to 3, and is then stuck. Its one slot holds the count.
//! struct Counter;
//! struct Ticker(u32);
//!
//! impl Space for Counter {
//!     fn initial(&self) -> Vec<u32> {
//!         vec![0]
//!     }
//!     fn stepper(&self, _spells_labels: bool) -> Box<dyn NextState + '_> {
//!         Box::new(Ticker(0))
//!     }
//!     fn labels_from(&self, first: usize) -> Vec<Label> {
//!         [Label::internal(Spelling::Cadp), Label::parse("TICK")][first..].to_vec()
//!     }
//! }
//!
//! impl NextState for Ticker {
//!     fn expand(&mut self, state: &[u32], _may_reduce: bool) -> Result<(), Event> {
//!         self.0 = state[0];
//!         Ok(())
//!     }
//!     fn expansion(&self) -> Expansion<'_> {
//!         const TICK: &[StepId] = &[StepId::passing(0)];
//!         Expansion { steps: if self.0 < 3 { TICK } else { &[] }, ..Expansion::default() }
//!     }
//!     fn step(&self, _: StepId) -> Step {
//!         Step { label: LabelId(1), fails: false }
//!     }
//!     fn writes(&self, _: StepId, writes: &mut Vec<(u32, u32)>) {
//!         writes.push((0, self.0 + 1));
//!     }
//! }
//!
//! let budget = Budget::default();
//! assert_eq!(Threads::new(&Counter, &budget).count().figures.counts.states, 4);
//!
//! let wanted = Wanted { deadlocks: true, failures: false };
//! let report = Strategy::default().find(&mut Local::new(&budget), &Counter, wanted).unwrap();
//! let Outcome::Found(Event::Deadlock, trail) = report.outcome else { panic!("it gets stuck") };
//! assert_eq!(trail.states, [[0], [1], [2], [3]]);
//! ```
//!
//! Internal to pahub: any release may change this interface.

mod alphabet;
mod cycles;
mod drivers;
mod engine;
mod evidence;
mod expander;
mod games;
mod graph;
mod markings;
mod monitor;
pub mod packed;
mod report;
mod rounds;
mod space;
mod strategy;
mod walks;
mod wrappers;

pub use alphabet::Alphabet;
pub use cycles::Acceptance;
pub use drivers::lossy::{Lossy, Summary};
pub use drivers::threads::{Local, Sink, Threads};
pub use engine::{Narrator, Told, private_names};
pub use evidence::{Evidence, EvidenceStep, Shape, fold_lasso, step_between};
pub use expander::{Expander, Tally, Targets, Task, Wanted};
pub use graph::ModelGraph;
pub use markings::{Markings, Multiset};
pub use monitor::{Along, Current, Cycles, LabelNeed, Monitor, Monitored, Move, Position};
pub use report::{Driver, Figures, Goal, Omission, Outcome, Report, Trouble};
pub use space::{
    Block, Colour, Event, Expansion, Gap, LabelId, NextState, Observer, Share, Space, StateId, Step, StepId,
};
pub use strategy::{Attempt, Strategy};
pub use wrappers::product::Product;
pub use wrappers::reduced::Reduced;
pub use wrappers::relabelled::Relabelled;
