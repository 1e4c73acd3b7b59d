//! The linear form of a model, and its one successor function.
//!
//! A state is a vector of small codes: its shape (the tree of running operators), the cells of the shared
//! variables, and the sequential components at the leaves of the shape. A component's moves are computed once for
//! each value of what it reads, and the synchronisation rules of the shape join them at run time.
//!
//! Internal to pahub: any release may change this interface.

mod ample;
mod analysis;
mod arcs;
mod build;
mod cache;
mod casting;
mod decisions;
mod describe;
mod filter;
mod firings;
mod footprints;
mod form;
mod guards;
mod join;
mod labels;
mod names;
mod network;
mod plan;
mod rules;
mod runs;
mod settle;
mod sight;
mod silent;
mod slots;
mod stepper;
mod steps;
mod stubborn;
mod tree;
mod usage;
mod walk;

pub use ample::Preserved;
pub use describe::{Account, Participant};
pub use network::{Network, Options};
pub use pahub_data::{Evaluated, Fault};
pub use stepper::{FIRST_PASSING_STEP, Stepper};
pub use steps::{Marks, Step, Steps};
pub use usage::Usage;
