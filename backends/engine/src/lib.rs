//! The one successor function of a model, compiled from its linear form.
//!
//! A state is a vector of *slots*, each with a small *code* that stands for a value. Slot 0 has the shape, the next
//! have the cells of the shared variables, and the others have one component each. For `a!1 | a?x`, a thread finds
//! the successors with these objects, each of which owns the one above it:
//!
//! | Object | Job | For `a!1 \| a?x` |
//! |---|---|---|
//! | `Interpreter` | Runs one component through its silent nodes, to find its *moves*. | The *closed* move `a!1`, and the *open* move `a?x`, whose offer is a *hole*. |
//! | `MoveTable` | Is the memo table of moves, by a component's code and the cells that it read. | |
//! | `Joiner` | Joins moves into *firings* by the rules of the shape, and remembers each join. | Both moves, with `x` = 1. |
//! | `Runs` | Follows a firing through an atomic run or a change of shape, which gives a *step*. | The firing is a step already. |
//! | [`Stepper`] | Keeps the steps of the highest priority, and bounds the memo tables. | One step: a label, and new codes for two slots. |
//!
//! So the usual state is expanded by walking a few decision trees and copying numbers, and no expression is evaluated.
//! A [`Reducer`] drops steps by partial-order reduction, and an [`Inspector`] reads a state in the source's terms.
//! [`standings`] says why the components of a state cannot move.
//! [`groups`] gives the same successors piece by piece, for decision diagrams.
//! All threads share one [`Engine`].
//!
//! Internal to pahub: any release may change this interface.

mod ample;
mod compile;
mod compiled;
mod conditions;
mod confluent;
mod decisions;
mod dependencies;
mod engine;
mod firings;
mod footprints;
pub mod groups;
mod guards;
mod inspect;
mod instructions;
mod interpreter;
mod join;
mod labels;
mod legend;
mod lists;
mod matching;
mod moves;
mod names;
mod narration;
mod outlook;
mod reduce;
mod rule_table;
mod runs;
mod showing;
mod silent;
mod slots;
mod split;
mod stepper;
mod steps;
mod stubborn;
mod switch;
mod trace;
mod tree;
mod usage;
mod versions;
mod waiting;
mod walk;

pub use compiled::{Options, Usage};
pub use conditions::Lack;
pub use engine::Engine;
pub use inspect::{Inspector, Running};
pub use instructions::Said;
pub use moves::Story;
pub use narration::{Account, Participant};
pub use pahub_data::{Evaluated, Fault};
pub use reduce::Reducer;
pub use showing::Held;
pub use stepper::Stepper;
pub use steps::{FIRST_PASSING_STEP, Marks, Preserved, Step, Steps};
pub use usage::Idle;
pub use waiting::{Standing, Wait, standings};
