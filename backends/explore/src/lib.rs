//! The search of a model's states: all of them on all cores, or on demand as a graph.
//!
//! Internal to pahub: any release may change this interface.

mod alphabet;
mod crew;
mod expand;
mod graph;
mod lossy;
mod markings;
mod naming;
mod owner;
mod packing;
mod patches;
mod round;
mod rows;
mod search;
mod store;
mod table;
mod tree;
mod visited;

pub use graph::ModelGraph;
pub use lossy::{LossySearch, Summary};
pub use markings::{Markings, Multiset};
pub use naming::private_names;
pub use search::{Counts, Finding, Halt, Path, Search, Sink, TRIAL_STATES, WORTHWHILE, Wanted};

/// What a search across machines shares with this one.
pub mod parts {
    pub use crate::alphabet::{Alphabet, CUT};
    pub use crate::packing::{Misfits, hash};
    pub use crate::patches::{Fields, Patches};
    pub use crate::rows::{Rows, Stride};
    pub use crate::table::{Demand, Table, owner};
}
